"""A file as pages of bounded size, and how those travel from the worker and lie in the cache."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from storage import file_limits
from tree.errors import Refused


class Sight(NamedTuple):
    """Something that can be looked at: a PDF's page, a photo, or a picture in a document."""

    label: str  # such as "picture 3", as the text names it; empty for a whole page
    members: tuple[str, ...] = ()  # the way to it, through the files that hold it
    number: int = 0  # of the page or the frame, from 0


class Page(NamedTuple):
    where: str  # such as "sheet Lab" or "PDF page 14"
    text: str
    context: str = ""  # a table's first rows, repeated above its later pages and not searched
    sights: tuple[Sight, ...] = ()
    picture: bool = False  # it has to be looked at, not read
    doubt: str = ""  # what it has that its text may not carry, such as "a table"
    notes: tuple[str, ...] = ()  # what is missing or uncertain on this page
    unread: str = ""  # it stands for a file inside this one that could not be read, and this says why


class Document(NamedTuple):
    pages: list[Page]
    notes: list[str]  # what a reader should know is missing or uncertain

    def pack(self) -> bytes:
        return json.dumps(self, ensure_ascii=False).encode(errors="replace")

    @classmethod
    def unpack(cls, packed: bytes) -> "Document":
        pages, notes = json.loads(packed)
        return cls([_restored(Page(*page)) for page in pages], notes)


def _restored(page: Page) -> Page:
    sights = tuple(Sight(label, tuple(members), number) for label, members, number in page.sights)
    return page._replace(sights=sights, notes=tuple(page.notes))


def collect(pages: Iterable[Page], notes: list[str]) -> Document:
    kept, size = [], 0
    for page in pages:
        size += len(page.text)
        if size > file_limits.MAX_TEXT_CHARS:
            raise Refused(f"it holds over {file_limits.MAX_TEXT_CHARS:,} characters.", "Split it up.")
        kept.append(page)
    return Document(kept or [Page("", "")], notes if kept else [*notes, "The file holds no text."])


def paginate(where: str, lines: Iterable[str], headed: bool = False) -> Iterator[Page]:
    """Splits lines into pages. If `headed`, the first lines are repeated above each later page."""
    page: list[str] = []
    context = head = ""
    size = 0
    for line in lines:
        for piece in (line,) if len(line) <= file_limits.PAGE_CHARS else _pieces(line):
            if page and size + len(piece) > file_limits.PAGE_CHARS:
                yield Page(where, "\n".join(page), context)
                head = head or "\n".join(page[:6])[: file_limits.PAGE_CHARS // 8].rpartition("\n")[0]
                page, size, context = [], 0, head if headed else ""
            page.append(piece)
            size += len(piece) + 1
    if page:
        yield Page(where, "\n".join(page), context)


def _pieces(line: str) -> Iterator[str]:
    """Cuts a long line into pieces, at spaces where there are any, so that a value stays whole."""
    start = 0
    while len(line) - start > file_limits.PAGE_CHARS:
        end = start + file_limits.PAGE_CHARS
        cut = line.rfind(" ", end - file_limits.PAGE_CHARS // 2, end) + 1 or end
        yield line[start:cut]
        start = cut
    yield line[start:]
