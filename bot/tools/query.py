"""The tool that runs SQL on spreadsheets. Its engine is imported late: most requests need none."""

from base64 import b64encode
from hashlib import sha256
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from bot.json_object import Json
from bot.tools.base import Result, ToolContext
from bot.tools.file_access import POSTED, FileAccess
from bot.tools.files import ContentTool, attached_as
from bot.tools.query_rows import TITLE, units_line
from storage import file_limits
from storage.answers import FileRead
from storage.passages import Passage
from storage.query_runs import QueryRun, TableRead
from tree.errors import Refused
from tree.people import Action

if TYPE_CHECKING:
    from storage.documents.spreadsheets.runner import Rows, Source, Spreadsheets

_EARLIER = "In the file that it was made from: "
_TELL = "If a Check could change the answer, say so, or ask."


class QueryTables(ContentTool):
    """Runs one DuckDB SELECT on whole workbooks or CSVs. Use it to total, count, filter or join rows. With no
    `sql` it gives their tables, columns and first rows. The files' first sheets are `data`, `data2` and so on.
    """

    name = "files.query"
    needs: ClassVar[Action] = "read"
    changes = False
    reads_project_data = True
    sends_outside = False
    rehearsal = "recorded"
    only_reads = True

    paths: list[str] = Field(description="As for files_read")
    sql: str = ""
    send: str = Field(
        "",
        description="Posts all the rows under your answer, as NAME.xlsx, NAME.csv, or a chart TITLE.png of the "
        "first column against the others",
    )
    chart: Literal["bar", "line"] = "bar"

    @classmethod
    def is_repeatable(cls, arguments: Json) -> bool:
        return cls.only_reads and not arguments.get("send")

    @classmethod
    def on_failure(cls, ctx: ToolContext, arguments: Json, why: str) -> None:
        paths = arguments.get("paths")
        for path in paths[: file_limits.MAX_QUERY_FILES] if isinstance(paths, list) else ():
            meant = next(iter(attached_as(ctx, str(path), why)), str(path))
            ctx.files.gaps.skipped(meant, why.partition("\n")[0])

    def run(self, ctx: ToolContext) -> Result:
        from storage.documents.spreadsheets.runner import Spreadsheets, file_name

        files = ctx.files
        if not 0 < len(self.paths) <= file_limits.MAX_QUERY_FILES:
            raise Refused(f"Give 1 to {file_limits.MAX_QUERY_FILES} paths.")
        if self.send and not self.sql.strip():
            raise Refused("A file is made of a query's rows.", "Give `sql` too.")
        if self.send and len(files.sent | {file_name(self.send)}) > file_limits.MAX_MADE_FILES:
            raise Refused(f"An answer takes {file_limits.MAX_MADE_FILES} files.")
        sheets = Spreadsheets(files.reader, (self.read(ctx, path) for path in self.paths))
        return self._queried(ctx, sheets) if self.sql.strip() else _described(files, sheets)

    def _queried(self, ctx: ToolContext, sheets: "Spreadsheets") -> Result:
        from storage.documents.spreadsheets import as_text

        files = ctx.files
        rows, made = sheets.query(self.sql, self.send, self.chart)
        rows = _with_earlier_doubts(files, as_text.fitting(rows))
        run, text = self._record(sheets, rows, made), as_text.rows_text(rows)
        notes = units_line(rows.units) + "\n".join(as_text.note_lines(as_text.notes_of(rows, sheets.sources)))
        is_whole = len(rows.rows) == rows.total
        title = f"{TITLE} {run.id}" if is_whole else f"first rows of {TITLE} {run.id}"
        passages: list[Passage] = []
        for path, digest in dict.fromkeys((one.path, one.sha256) for one in rows.read):
            first = Passage("", path, 0, text, digest, title, notes.strip())
            passages.append(Passage("", path, 0, f"Also read by {run.id}.", digest) if passages else first)
        said = [as_text.counts(rows), "" if passages else text, _TELL if run.doubts else ""]
        said += [f"{run.file} will be posted under your answer. Do not retype its rows."] if made else []
        if made and run.file in files.sent:
            said.append(
                "It replaces your earlier file of that name. To post both, give them different names."
            )
        result = files.counted("\n".join(filter(None, said)), passages=passages)
        for one in passages:
            files.gaps.add(FileRead(one.path, one.sha256, queried=True))
        if passages:
            ctx.tasks.query_rows[title] = units_line(rows.units) + text
        if made:
            files.sent.add(run.file)
        return result._replace(query=run, file=b64encode(made).decode())

    def _record(self, sheets: "Spreadsheets", rows: "Rows", made: bytes) -> QueryRun:
        from storage.documents.spreadsheets.as_text import MAX_NOTES, alike_unused, notes_of
        from storage.documents.spreadsheets.runner import file_name

        tables = tuple(map(_table_read, rows.read))
        notes = notes_of(rows, sheets.sources)
        return QueryRun(
            f"Q{sha256(repr((self.sql, tables)).encode()).hexdigest()[:6].upper()}",
            self.sql,
            tables,
            rows.total,
            notes=tuple(one.text for one in notes if not one.doubt)[:MAX_NOTES],
            doubts=tuple(one.text for one in notes if one.doubt)[:MAX_NOTES],
            file=file_name(self.send) if made else "",
            file_sha256=sha256(made).hexdigest() if made else "",
            briefs=tuple(one.brief for one in notes if one.brief),
            unused=tuple(map(_table_read, alike_unused(rows, sheets.sources))),
            paths=sheets.paths,
        )


class QueryProjects(QueryTables):
    """Like files_query, on the files of any projects."""

    name = "projects.query"
    needs = "ask"
    changes = False
    reads_project_data = True
    sends_outside = False
    rehearsal = "recorded"
    only_reads = True

    paths: list[str] = Field(description="Each as PROJECT KEY: PATH")
    send: str = ""

    def read(self, ctx: ToolContext, path: str) -> tuple[str, bytes]:
        project, colon, within = path.partition(":")
        if not (colon and project.strip()):
            raise Refused("Give each path as PROJECT KEY: PATH.")
        other, folder = ctx.projects.folder(project)
        name, data = folder.read(within.strip())
        return f"{other}: {name}" if other else name, data


def sheets_again(ctx: ToolContext, run: QueryRun) -> "Spreadsheets":
    """The tables that one of this request's queries ran on. Refuses if a file has changed since."""
    from storage.documents.spreadsheets.runner import Spreadsheets

    def read(name: str) -> bytes:
        project, colon, path = name.partition(": ")
        if colon and project in ctx.tasks.org.nodes:
            return ctx.projects.folder(project)[1].read(path)[1]
        return ctx.files.read(name)[1]

    sheets = Spreadsheets(ctx.files.reader, ((name, read(name)) for name in run.paths))
    if not {one.sha256 for one in run.tables} <= {one.sha256 for one in sheets.sources}:
        raise Refused("The file has changed since it was queried.")
    return sheets


def _with_earlier_doubts(files: FileAccess, rows: "Rows") -> "Rows":
    from storage.documents.spreadsheets import Note

    earlier = [
        (one, Note(_EARLIER + doubt.removeprefix(_EARLIER), doubt=True))
        for one in rows.read
        if one.path.startswith(POSTED)
        for doubt in files.doubts_of_posted(one.sha256)
    ]
    return rows._replace(notes=[*rows.notes, *earlier])


def _table_read(one: "Source") -> TableRead:
    table = one.table
    return TableRead(one.names[0], one.path, one.sha256, table.rows, len(table.left_out), table.sheet)


def _described(files: FileAccess, sheets: "Spreadsheets") -> Result:
    from storage.documents.spreadsheets import as_text

    firsts, passages = sheets.first_rows(), []
    for one, rows in zip(sheets.sources, firsts, strict=False):
        text = as_text.first_rows_text(rows)
        passages.append(Passage("", one.path, 0, text, one.sha256, "first rows", as_text.described(one)))
    others = [as_text.described(one, whole=False) for one in sheets.sources[len(firsts) :]]
    result = files.counted("\n".join([*others, as_text.MORE_TABLES]), passages=passages)
    for one in sheets.sources:
        files.gaps.add(FileRead(one.path, one.sha256, searched=True))
    return result
