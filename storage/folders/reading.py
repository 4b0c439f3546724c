"""Reads a file, from a folder or from chat, given its name and its bytes."""

import time
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from storage.folders import limits, worker
from storage.folders.cache import Cache
from storage.folders.documents import Document, Page
from storage.folders.formats import VERSION, kind_of
from tree.errors import Refused

_SMALL_TEXT_BYTES = 100_000
_FAILURE_SECONDS = 300
_MAX_FAILURES = 1_000


class Media(NamedTuple):
    type: str  # image/jpeg or application/pdf
    data: bytes


class Reading(NamedTuple):
    """Pages `page` to `last` of `pages`. The text says so too, along with anything that it lacks."""

    name: str
    sha256: str
    page: int
    last: int
    pages: int
    text: str
    media: Media | None = None


class Parsed(NamedTuple):
    kind: str
    sha256: str
    document: Document


class Reader:
    """Share one between threads. It checks no rights: whoever has the bytes may have their text."""

    def __init__(self, cache_directory: Path, cache_bytes: int = limits.CACHE_BYTES) -> None:
        self._cache = Cache(cache_directory, cache_bytes)
        self._failures: dict[str, tuple[float, str, str]] = {}

    def read(self, name: str, data: bytes, page: int = 1, look: bool = False) -> Reading:
        """As many pages from `page` on as fit. `look` attaches a PDF's pages even if they have text."""
        parsed = self.parse(name, data)
        every, notes = parsed.document
        if not 1 <= page <= len(every):
            raise Refused(f"{name} has no page {page}.", f"Ask for 1 to {len(every)}.")
        pages = _fitting(every[page - 1 :], 1 if parsed.kind == "photo" else limits.SCAN_PAGES)
        look = look and parsed.kind == "pdf"
        while (media := self._media(name, data, parsed, pages, look)) and _too_big(media):
            if len(pages) == 1:
                raise Refused(
                    f"Page {page} of {name} is over {limits.MAX_SCAN_BYTES / limits.MB:g} MB.",
                    "Scan it at a lower resolution.",
                )
            pages = pages[: len(pages) // 2]
        last = page + len(pages) - 1
        blocks = [_block(one, number, len(every), look) for number, one in enumerate(pages, page)]
        more = [f"There is more: read on from page {last + 1}."] if last < len(every) else []
        text = "\n\n".join([*blocks, *(f"[{note}]" for note in (*notes, *more))])
        return Reading(name, parsed.sha256, page, last, len(every), text, media)

    def parse(self, name: str, data: bytes) -> Parsed:
        kind = kind_of(name)
        if len(data) > limits.MAX_FILE_BYTES:
            most = limits.MAX_FILE_BYTES // limits.MB
            raise Refused(f"{name} is over the limit of {most} MB.", "Split it up.")
        if not data:
            raise Refused(f"{name} is empty.", "If it is still being saved or copied, ask again afterwards.")
        digest = sha256(data).hexdigest()
        return Parsed(kind, digest, Document.unpack(self._work(name, data, kind, digest)))

    def _media(self, name: str, data: bytes, parsed: Parsed, pages: list[Page], look: bool) -> Media | None:
        indexes = tuple(dict.fromkeys(page.source for page in pages if page.picture or look))
        if not indexes:
            return None
        rendered = self._work(name, data, parsed.kind, parsed.sha256, indexes)
        return Media("application/pdf" if parsed.kind == "pdf" else "image/jpeg", rendered)

    def _work(self, name: str, data: bytes, kind: str, digest: str, indexes: tuple[int, ...] = ()) -> bytes:
        """Failures are remembered for a while, or one slow file would hold up every search of its folder."""
        key = "-".join(map(str, (digest, kind, VERSION, *indexes)))
        if cached := self._cache.get(key):
            return cached
        until, cause, remedy = self._failures.get(key, (0, "", ""))
        if until <= time.monotonic():
            try:
                return self._produce(key, kind, data, indexes)
            except Refused as refusal:
                cause, remedy = refusal.cause, refusal.remedy
            if len(self._failures) >= _MAX_FAILURES:
                self._failures.clear()
            self._failures[key] = (time.monotonic() + _FAILURE_SECONDS, cause, remedy)
        raise Refused(f"{name} could not be read: {cause}", remedy)

    def _produce(self, key: str, kind: str, data: bytes, indexes: tuple[int, ...]) -> bytes:
        if kind == "text" and len(data) <= _SMALL_TEXT_BYTES:
            from storage.folders.formats import text

            return text.parse(data).pack()
        result = worker.run(kind, data, indexes)
        self._cache.put(key, result)
        return result


def _too_big(media: Media) -> bool:
    return len(media.data) > limits.MAX_SCAN_BYTES


def _fitting(pages: list[Page], most: int) -> list[Page]:
    size = 0
    for count, page in enumerate(pages[:most]):
        size += len(page.text) + len(page.context)
        if count and size > limits.PAGE_CHARS:
            return pages[:count]
    return pages[:most]


def _block(page: Page, number: int, pages: int, look: bool) -> str:
    where = "" if page.where == f"PDF page {number}" else page.where
    facts = (f"Page {number} of {pages}", where, "attached to be looked at" if page.picture or look else "")
    context = page.context and f"[The first rows again]\n{page.context}\n[Continued]"
    return "\n".join(filter(None, (f"[{', '.join(filter(None, facts))}]", context, page.text)))
