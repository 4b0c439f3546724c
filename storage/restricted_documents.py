"""Knows a restricted project's documents by their bytes and their numbers, under any name."""

import re
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING

from sqlalchemy import select

from storage.database import Database
from storage.tables import deliverables, filings
from tree.errors import Refused

if TYPE_CHECKING:
    from storage.documents.reader import Reader

_NUMBER = re.compile(r"(.+)_r[0-9]+_")
_DASH = re.compile("[‐‑–—−]")


class RestrictedDocuments:
    """Those of the projects `keys`, looked up when the first file is checked. Use it outside any transaction."""

    def __init__(self, database: Database, reader: "Reader", org: str, keys: list[str]) -> None:
        self._database, self._reader, self._org, self._keys = database, reader, org, keys

    def check(self, path: str, data: bytes) -> None:
        """Refuses a file that is one of them, or bears one's number. So too one whose text cannot be read."""
        digests, numbers = self._known
        if data and (sha256(data).hexdigest() in digests or (numbers and self._bears_number(path, data))):
            raise Refused(f"{path} is shut.")

    def _bears_number(self, path: str, data: bytes) -> bool:
        pages, notes = self._reader.parse(path, data).document
        text = _plain("\n".join([*notes, *(part for page in pages for part in (page.text, *page.notes))]))
        return any(
            number in text and re.search(rf"(?<![^\W_]){re.escape(number)}(?![0-9])", text)
            for key, numbers in self._known[1].items()
            if key in text
            for number in numbers
        )

    @cached_property
    def _known(self) -> tuple[set[str], dict[str, set[str]]]:
        """The digests, and the numbers by key. A number without the key may be any project's, and is left out."""
        query = select(deliverables.c.node, filings.c.path, filings.c.sha256).join_from(deliverables, filings)
        query = query.where(deliverables.c.org == self._org, deliverables.c.node.in_(self._keys))
        with self._database.transaction(writes=False) as tx:
            rows = tx.execute(query).all()
        numbers: dict[str, set[str]] = {}
        for row in rows:
            key, match = _plain(row.node), _NUMBER.match(_plain(row.path.rpartition("/")[2]))
            if match and key in match[1]:
                numbers.setdefault(key, set()).add(match[1])
        return {row.sha256 for row in rows}, numbers


def _plain(text: str) -> str:
    """Without case, Markdown's escapes or the style of dashes."""
    return _DASH.sub("-", text.casefold().replace("\\", ""))
