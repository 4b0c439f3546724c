"""The tools that list, search and read a project's files. The search is imported late: most requests need none."""

import re
from contextlib import suppress
from typing import Annotated

from pydantic import Field

from bot.json_object import Json
from bot.messages import listed
from bot.tools.base import Page, Result, Tool, ToolContext
from bot.tools.file_access import NOT_THERE
from bot.tools.search import SearchTool
from bot.tools.table_hits import tables_found
from storage.answers import FileRead
from storage.attachment_names import ATTACHED
from storage.documents.parsers import kind_of
from storage.file_paths import shown
from tree.errors import Refused
from tree.keys import fold

# A canvas or an email is part of its message, so its gaps are named under the answer.
_NOT_READ = re.compile(r"(?<!\\)\[[Nn]ot read: ([^\[\]\n:]{1,150})")
_PATH = f"From the project's folder, such as Notes/plan.docx, or {ATTACHED}NAME for a file in the chat"
QUERY_IT = "To total, count or filter all its rows, use files_query, and do not read page after page."
LARGE_TABLE_BYTES = 1_000_000
MAX_LISTED = 100
FilePath = Annotated[str, Field(description=_PATH)]


def attached_as(ctx: ToolContext, path: str, why: str) -> list[str]:
    """The paths of the attachments with this name, newest first, if `why` says that the project has no such file."""
    named = [known for known, one in ctx.files.attached.items() if fold(one.name) == fold(path)]
    return named[::-1] if why.endswith(NOT_THERE) else []


def _in_the_chat(ctx: ToolContext) -> str:
    paths = list(ctx.files.attached)[-MAX_LISTED:]
    return f"The thread's files, the latest last: {'; '.join(paths)}" if paths else "The thread has no files."


class ListFiles(Tool):
    """Lists the project's folder, or a folder in it."""

    name = "files.list"
    needs = "read"
    changes = False
    reads_project_data = True
    sends_outside = False
    rehearsal = "recorded"
    only_reads = True

    path: FilePath = ""
    page: Page = 1

    def run(self, ctx: ToolContext) -> Result:
        from storage.folders.as_text import listing_text

        files = ctx.files
        try:
            text = listing_text(files.folder().list(self.path, self.page), files.timezone)
        except Refused as refusal:
            if not (f"{fold(self.path)}/".startswith(ATTACHED) and refusal.cause.endswith(NOT_THERE)):
                raise
            text = _in_the_chat(ctx)
        return files.counted(text)


class ContentTool(Tool, abstract=True):
    """A tool that gives what files hold, so the answer says when it could not."""

    is_source = True

    @classmethod
    def on_failure(cls, ctx: ToolContext, arguments: Json, why: str) -> None:
        if isinstance(path := arguments.get("path", "The project's folder"), str):
            ctx.files.gaps.missed(next(iter(attached_as(ctx, path, why)), path), why)

    def read(self, ctx: ToolContext, path: str) -> tuple[str, bytes]:
        try:
            return ctx.files.read(path)
        except Refused as refusal:
            if meant := attached_as(ctx, path, refusal.cause):
                raise Refused(
                    refusal.cause, f"For the file in the chat, give {' or '.join(meant)}."
                ) from None
            raise


class SearchFiles(SearchTool, ContentTool):
    """Gives the ten best pages of the project's files, attachments and accepted answers, or of the folder or file
    at `path`. Give 1 to 8 searches at once, each a few words that the page itself would use, or a value or code.
    A "quoted phrase" must match exactly.
    """

    name = "files.search"
    needs = "read"
    changes = False
    reads_project_data = True
    sends_outside = False
    rehearsal = "recorded"
    only_reads = True

    @classmethod
    def on_failure(cls, ctx: ToolContext, arguments: Json, why: str) -> None:
        """A call that was badly worded is no gap in the files: Claude is told, and words it again."""
        from storage.search.ranking import searches_of

        with suppress(Refused):
            searches_of(cls.build(arguments).as_query(ctx.files.timezone))
            super().on_failure(ctx, arguments, why)

    def run(self, ctx: ToolContext) -> Result:
        from storage.search.as_text import passages_of, remarks

        files = ctx.files
        results = files.search(self.as_query(files.timezone))
        own = next((hit.project for hit in results.hits if hit.project), "")
        tables = tables_found(files.reader, results.hits, lambda hit: files.read(hit.path)[1], own)
        said = "\n".join([remarks(results, files.timezone, own), *tables])
        result = files.counted(said, passages=passages_of(results, own, files.timezone))
        for hit in results.hits:
            if hit.passages and hit.kind != "accepted":
                files.gaps.add(FileRead(hit.path, hit.sha256, searched=True))
        for name, why in results.gaps:
            files.gaps.missed(name, why)
        return result


class ReadFile(ContentTool):
    """Reads a file from `page` on: a document, a workbook, slides, mail, a ZIP, text or a photo. Scans, photos
    and PDF pages with tables or pictures come to be looked at. Set `look` to see any PDF page, or a
    document's pictures. Square brackets mark formatting and what is not read, and ^ raised text. Bold is not
    given. Struck-out text is cancelled, and is not a tracked change. People do not see what is hidden: it
    is no part of a document's terms, though hidden rows may be data. Say if it would change a result.
    [template text: …] is a template's own wording, usually a fixed label: people see it, but nobody typed
    it in. A number's exact value comes before its (shown as …).
    """

    name = "files.read"
    needs = "read"
    changes = False
    reads_project_data = True
    sends_outside = False
    rehearsal = "recorded"
    only_reads = True

    path: FilePath
    page: Page = 1
    look: bool = False

    def run(self, ctx: ToolContext) -> Result:
        files, gaps = ctx.files, ctx.files.gaps
        attachment, (name, data) = files.attachment(self.path), self.read(ctx, self.path)
        is_table = kind_of(name) in ("delimited", "workbook")
        try:
            reading = files.reader.read(name, data, self.page, self.look, files.room())
        except Refused as refusal:
            if is_table and len(data) > LARGE_TABLE_BYTES:
                raise Refused(refusal.cause, QUERY_IT) from None
            raise
        if is_table and reading.last - reading.page + 1 < reading.pages:
            reading = reading._replace(remarks=f"{reading.remarks}\n\n[{QUERY_IT}]".strip())
        result = files.pages(name, reading)
        pages = tuple(range(reading.page, reading.last + 1))
        gaps.add(FileRead(name, reading.sha256, pages=pages, page_count=reading.pages))
        gaps.looked(name, pages, reading.unseen)
        if attachment and attachment.kind and (parts := dict.fromkeys(_NOT_READ.findall(reading.text))):
            gaps.missed("", f"In {shown(name)}, {listed(list(parts))} could not be read.")
        for why in reading.unread:
            gaps.missed("", f"In {shown(name)}, {why}")
        return result
