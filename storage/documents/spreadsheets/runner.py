"""Describes and queries files as tables, through the limited process. It checks no rights: its callers do."""

import json
import re
from collections.abc import Iterable
from decimal import Decimal
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from storage import file_limits
from storage.documents import isolation, parsers
from storage.documents.spreadsheets import SECTION_COLUMN, WITH_PLACES, Note, quoted, unused
from storage.file_paths import check_new
from tree.errors import Refused

if TYPE_CHECKING:
    from storage.documents.reader import Reader

KINDS = ("delimited", "workbook")
FIRST_ROWS = 5
MAX_DESCRIBED = 12  # tables whose first rows are shown
_MADE = ("xlsx", "csv", "png")

Cell = str | int | Decimal | bool | None
Units = dict[str, list[tuple[str, float]]]  # by column: its unit in a file, and what a query multiplied it by


class Table(NamedTuple):
    """A table as `load` found it."""

    sheet: str
    hidden: bool
    rows: int
    columns: dict[str, str]  # their types
    notes: list[Note]
    left_out: list[tuple[int, str, str]]  # each row's number, why, and its cells
    size: int  # of its packed rows
    units: dict[str, str]  # of the columns whose cells or heading give one
    labels: dict[str, list[str]]  # the columns that may be labels, each with any two spellings of one number
    blanks: dict[str, int]  # how many, in each column that has any
    places: dict[str, int]  # the decimals shown, of the columns whose cells hold more


class Source(NamedTuple):
    """A table of one call."""

    names: tuple[str, ...]  # that SQL knows it by
    path: str
    sha256: str
    table: Table
    start: int  # of its packed rows


class Rows(NamedTuple):
    columns: list[str]
    rows: list[list[Cell]]  # the first ones
    total: int
    read: list[Source]
    notes: list[tuple[Source, Note]]  # on the tables and columns that it used
    units: Units
    account: list[Note]  # of the rows that it read
    losses: list[Note]  # what is surprising in that
    named: list[str] | None  # the columns that it used, in lower case, or None for all


class SourceRow(NamedTuple):
    table: int  # a key of `Trace.read`
    row: int  # on its sheet
    cells: dict[str, str | None]  # those that feed a checked column, and short texts, by name in lower case


class TracedRow(NamedTuple):
    values: dict[str, str]  # by name in lower case
    sources: list[SourceRow]


class Trace(NamedTuple):
    """See `provenance`."""

    read: dict[int, Source]
    given: list[TracedRow]  # the query's own rows
    possible: list[TracedRow]  # those that it would give if it dropped and merged none
    is_whole: bool  # `possible` has them all
    origins: dict[str, list[str]]  # the files' columns behind each checked one
    totals: set[str]  # the checked columns that are sums or counts
    trimmed: set[str]  # and those that are only rounded or capped


class Spreadsheets:
    """The tables of some files. A file's first is `data`, `data2` and so on, and each has its sheet's name."""

    def __init__(self, reader: "Reader", files: Iterable[tuple[str, bytes]]) -> None:
        self.sources: list[Source] = []
        self.paths: tuple[str, ...] = ()
        self._packed = b""
        taken = _with_views(
            {f"data{at if at > 1 else ''}" for at in range(1, file_limits.MAX_QUERY_FILES + 1)}
        )
        for number, (path, data) in enumerate(files, 1):
            self.paths += (path,)
            digest, packed = _loaded(reader, path, data)
            end = packed.index(b"\n")
            start = len(self._packed) + end + 1
            self._packed += packed
            for at, table in enumerate(Table(*one) for one in json.loads(packed[:end])):
                first = [] if at else [f"data{number if number > 1 else ''}"]
                own = table.sheet.strip() or ("data" if at else "")
                if own and [own.lower()] != first:
                    first.append(unused(own, taken))
                    taken |= _with_views({first[-1].lower()})
                table = table._replace(notes=[Note(*one) for one in table.notes])
                self.sources.append(Source(tuple(first), path, digest, table, start))
                start += table.size

    def first_rows(self) -> list[Rows]:
        some = self.sources[:MAX_DESCRIBED]
        return self._run([f"FROM {quoted(one.names[0])} LIMIT {FIRST_ROWS}" for one in some], [])[0]

    def query(self, sql: str, file: str = "", chart: str = "") -> tuple[Rows, bytes]:
        """Runs one SELECT. With `file`, which is a name, it also makes that of all the rows."""
        if len(sql) > file_limits.MAX_SQL_CHARS:
            raise Refused(f"The query is over {file_limits.MAX_SQL_CHARS:,} characters.", "Shorten it.")
        (rows,), made = self._run([sql], [file_name(file), chart] if file else [])
        if len(made) > file_limits.MAX_MADE_BYTES:
            most = file_limits.MAX_MADE_BYTES // file_limits.MB
            raise Refused(f"{file} would be over {most} MB.", "Ask for fewer rows or columns.")
        return rows, made

    def texts(self) -> list[str]:
        """The different texts in the tables' cells, with 0 for each run of digits that follows no letter."""
        selects = [
            f"SELECT unnest([{', '.join(columns)}]) AS cell FROM {quoted(one.names[0])}"
            for one in self.sources
            if (columns := [quoted(name) for name, kind in one.table.columns.items() if kind == "VARCHAR"])
        ]
        if not selects:
            return []
        shape = r"regexp_replace(cell, '(^|[^\pL])[0-9]+|[0-9]{2,}', '\10', 'g')"
        sql = f"SELECT string_agg(DISTINCT {shape}, chr(10)) FROM ({' UNION ALL '.join(selects)})"
        return str(self._run([sql], [])[0][0].rows[0][0] or "").split("\n")

    def trace(self, sql: str, checked: list[str], named: str) -> Trace:
        """Refuses a query whose rows cannot be followed back to the files."""
        job = f"{__package__}.provenance:run", self._packed, self._tables([sql]), sql, checked, named
        about, used, given, possible = json.loads(isolation.call(*job))
        return Trace(
            {at: self.sources[at] for at in used},
            _traced(*given[:2]),
            _traced(*possible[:2]),
            len(possible[1]) == possible[2],
            {name: columns for name, (columns, *_) in about.items()},
            {name for name, (_, is_total, _) in about.items() if is_total},
            {name for name, (*_, is_trimmed) in about.items() if is_trimmed},
        )

    def _tables(self, statements: list[str]) -> list[dict[str, Any]]:
        wants_left_out = any("_left_out" in sql.lower() for sql in statements)
        return [
            {"names": one.names, "start": one.start, "size": one.table.size, "columns": one.table.columns}
            | {"left_out": one.table.left_out if wants_left_out else None, "units": one.table.units}
            | {"labels": one.table.labels, "title": self._title(one), "places": one.table.places}
            | {"doubted": [row for note in one.table.notes for row in note.rows]}
            for one in self.sources
        ]

    def _title(self, source: Source) -> str:
        """Its file's name, and its own where that is not enough."""
        files = [one.path.rpartition("/")[2] for one in (source, *self.sources)]
        return files[0] if files[1:].count(files[0]) == 1 else f"{source.names[-1]} in {files[0]}"

    def _run(self, statements: list[str], make: list[str]) -> tuple[list[Rows], bytes]:
        tables = self._tables(statements)
        try:
            output = isolation.call(
                f"{__package__}.engine:run", self._packed, tables, statements, file_limits.SHOWN_ROWS, make
            )
        except Refused as refusal:
            if refusal.cause.startswith("it "):  # the worker's own words, which are about a file
                seconds = f"{file_limits.WORKER_SECONDS:g} seconds"
                raise Refused(
                    f"The query did not end within {seconds} and its memory.", "Ask for less."
                ) from None
            raise
        results, _, made = output.partition(b"\n")
        return [self._rows(sql, *one) for sql, one in zip(statements, json.loads(results), strict=True)], made

    def _rows(
        self,
        sql: str,
        columns: list[str],
        rows: list[list[Any]],
        total: int,
        used: list[int],
        named: list[str] | None,
        account: list[list[Any]],
        losses: list[list[Any]],
        unread: dict[str, list[int]],
        units: Units,
    ) -> Rows:
        read = [self.sources[at] for at in used]
        uses_sections = SECTION_COLUMN in columns or SECTION_COLUMN in sql.lower()  # a * alone may not
        notes = [
            (source, note._replace(doubt=False) if _is_dealt_with(note, source, sql, unread) else note)
            for source in read
            for note in source.table.notes
            if not note.column or named is None or note.column.lower() in named
            if not note.figures or named is None or not {"*", *map(str.lower, note.figures)}.isdisjoint(named)
            if note.column != SECTION_COLUMN or uses_sections
            if not note.unless or (named is not None and note.unless.lower() not in named)
        ]
        cells = [[Decimal(cell[0]) if isinstance(cell, list) else cell for cell in row] for row in rows]
        lines, doubts = ([Note(*one) for one in some] for some in (account, losses))
        return Rows(columns, cells, total, read, notes, units, lines, doubts, named)


def _is_dealt_with(note: Note, source: Source, sql: str, unread: dict[str, list[int]]) -> bool:
    """Whether the query has filtered out every row that a doubt is about, or named every cell."""
    if note.rows:
        names = (name.lower() + ending for name in source.names for ending in ("", WITH_PLACES))
        return {row for name in names for row in unread.get(name, ())}.issuperset(note.rows)
    literals = ["'" + cell.replace("'", "''") + "'" for cell in note.cells]
    is_read = f"{note.column} as written".lower() in sql.lower()
    return is_read and bool(literals) and all(one in sql for one in literals)


def _traced(heads: list[str], rows: list[list[Any]]) -> list[TracedRow]:
    def text(cell: Any) -> str:
        if isinstance(cell, bool):
            return "yes" if cell else "no"
        return "" if cell is None else str(cell[0] if isinstance(cell, list) else cell)

    return [
        TracedRow(
            {head.lower(): text(cell) for head, cell in zip(heads[:-1], cells, strict=True)},
            [SourceRow(*one) for one in json.loads(f"[{sources or ''}]")],
        )
        for *cells, sources in rows
    ]


def _with_views(names: set[str]) -> set[str]:
    return {f"{name}{ending}" for name in names for ending in ("", "_rows", "_left_out")}


def file_name(wanted: str) -> str:
    """Checks the name of a file to make, whose ending says what kind it is."""
    stem, _, ending = wanted.strip().rpartition(".")
    if ending.lower() not in _MADE or not re.fullmatch(r"\w[^/\\]{0,99}", stem):
        raise Refused(
            f"{wanted[:120]} cannot be made.", "Give a plain name that ends in .xlsx, .csv or .png."
        )
    check_new(name := f"{stem}.{ending.lower()}")
    return name


def _loaded(reader: "Reader", path: str, data: bytes) -> tuple[str, bytes]:
    kind = parsers.kind_of(path)
    if kind not in (*KINDS, "text"):
        raise Refused(f"{path} is not a workbook or a CSV.", "Read it instead.")
    digest = reader.digest(path, data)
    return digest, reader.cached(path, data, kind, [digest, _version()], f"{__package__}.load:packed", [kind])


@cache
def _version() -> str:
    """A digest of this package's source, so that a change to it loads every file afresh."""
    return sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))).hexdigest()
