"""Makes what the index holds of one file: its pages and their terms, and why any of it is not searched."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

from storage import file_limits
from storage.documents import ocr, parsers
from storage.documents import pages as parsed_pages
from storage.documents.reader import Parsed, Reader
from storage.documents.spreadsheets.runner import Spreadsheets
from storage.restricted_documents import ShutDocument
from storage.search import terms
from storage.search.store import MAX_PAGES, File, Page
from tree.errors import Refused

# How many times a file's path counts among the words of its first page, and of each other.
NAME_WEIGHTS = 5, 2
SCAN_CHARS = 500  # a scan with more text than this has been through OCR already
LARGE_SPREADSHEET_BYTES = file_limits.MB  # a smaller one loads in a moment

_KINDS = {
    "pdf": "pdf",
    "photo": "picture",
    "slides": "slides",
    "text": "text",
    **dict.fromkeys(("workbook", "delimited"), "spreadsheet"),
    **dict.fromkeys(("eml", "msg"), "mail"),
    **dict.fromkeys(("word", "doc", "rtf", "opendocument", "html"), "document"),
}


class Stopped(Exception):
    """The indexer was told to stop in the middle of a file."""


@cache
def edition() -> str:
    """Changes with the parsers or the terms, so that a new release reads every file again."""
    code = Path(terms.__file__).read_bytes() + Path(__file__).read_bytes()
    return sha256(parsers.version().encode() + code).hexdigest()[:8]


def kind_for(path: str) -> str:
    try:
        return "slides" if path.lower().endswith(".odp") else _KINDS.get(parsers.kind_of(path), "")
    except Refused:
        return ""


@dataclass(frozen=True)
class Contents:
    reader: Reader
    ocr: bool = False
    stop: Callable[[], bool] = lambda: False
    tables: bool = False

    def of_answer(self, listed: File, text: str) -> File:
        return listed._replace(pages=[Page(text, terms.of_page(text), "an accepted answer")])

    def of_file(self, listed: File, size: int, read: Callable[[], bytes]) -> File:
        """A file that cannot be read is still found by its name, unless it is shut."""
        retry = ""
        try:
            parsers.kind_of(listed.path)
            retry = (
                "always" if size <= file_limits.MAX_FILE_BYTES else ""
            )  # the storage may be back next time
            data = read()
            retry = "asked"
            self._load_tables(listed, data)
            parsed = self.reader.parse(listed.path, data)
        except ShutDocument as refusal:
            return listed._replace(problem=refusal.cause, retry="always")
        except Refused as refusal:
            name_only = Page("", _name(listed.path, 1))
            return listed._replace(problem=refusal.cause, retry=retry, pages=[name_only])
        return self._parsed(listed, data, parsed)

    def _load_tables(self, listed: File, data: bytes) -> None:
        """Leaves a large spreadsheet's tables in the cache, so that its first query need not wait for them."""
        if self.tables and listed.kind == "spreadsheet" and len(data) > LARGE_SPREADSHEET_BYTES:
            with suppress(Refused):  # a query will say why
                Spreadsheets(self.reader, [(listed.path, data)])
            if self.stop():
                raise Stopped

    def _parsed(self, listed: File, data: bytes, parsed: Parsed) -> File:
        path, every = listed.path, parsed.document.pages
        pages, scans = [], []
        can_ocr = self.ocr and any(map(_is_scan, every)) and bool(ocr.program())
        for number, page in enumerate(every[:MAX_PAGES], 1):
            seen = self._recognized(data, parsed.kind, page) if can_ocr and _is_scan(page) else None
            if _is_scan(page) and seen is None:
                scans.append(number)
            text = "\n".join(filter(None, (page.text, seen)))
            caution = _caution(page, parsed.document.notes, bool(seen))
            pages.append(
                Page(text, terms.of_page(text) + _name(path, number), page.where, caution, bool(seen))
            )
        problems = [f"In {path}, {page.unread}" for page in every if page.unread]
        if every[MAX_PAGES:]:
            problems.append(f"{path} is searched only up to page {MAX_PAGES:,}.")
        if scans:
            problems.append(_unread_scans(path, scans, parsed.kind, can_ocr))
        retry = "" if not scans else "ocr" if not self.ocr and ocr.program() else "asked"
        return listed._replace(sha256=parsed.sha256, problem=" ".join(problems[:5]), retry=retry, pages=pages)

    def _recognized(self, data: bytes, kind: str, page: parsed_pages.Page) -> str | None:
        if self.stop():
            raise Stopped
        try:
            return "\n".join(ocr.read(data, kind, sight) for sight in page.sights).strip()
        except Refused:
            return None


def _is_scan(page: parsed_pages.Page) -> bool:
    return page.picture and len(page.text) <= SCAN_CHARS


def _name(path: str, page: int) -> Counter[str]:
    weight = NAME_WEIGHTS[0] if page == 1 else NAME_WEIGHTS[1]
    return Counter(dict.fromkeys(terms.of_page(path), weight))


def _caution(page: parsed_pages.Page, notes: list[str], seen: bool) -> str:
    if seen or page.picture:
        return "The page is a picture, and OCR can misread: read it before you rely on a value."
    doubt = f"The page has {page.doubt}: read it before you rely on these lines." if page.doubt else ""
    return " ".join(filter(None, dict.fromkeys((doubt, *page.notes, *notes))))


def _unread_scans(path: str, numbers: list[int], kind: str, tried: bool) -> str:
    why = "OCR failed" if tried else "no OCR yet" if ocr.program() else "OCR is not installed"
    if kind == "photo":
        return f"{path} is a picture, with no text to search ({why})."
    listed = ", ".join(map(str, numbers[:10])) + (f" and {len(numbers) - 10} more" if numbers[10:] else "")
    return f"{path} has pages that are pictures, with no text to search ({why}): {listed}."
