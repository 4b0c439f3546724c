"""Knows a restricted project's documents by their bytes and their numbers, under any name."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING

from sqlalchemy import ColumnElement, insert, select

from storage.database import Database, Transaction
from storage.tables import deliverables, erased_documents, filings
from tree.errors import Refused
from tree.nodes import Node

if TYPE_CHECKING:
    from storage.documents.reader import Reader

_NUMBER = re.compile(r"(.+)_r[0-9]+_")
_DASH = re.compile("[‐‑–—−]")


class ShutDocument(Refused):
    """The file is a restricted project's."""


class RestrictedDocuments:
    """Those of these projects, looked up when the first file is checked. Use it outside any transaction."""

    def __init__(self, database: Database, reader: "Reader", org: str, projects: list[Node]) -> None:
        self._database, self._reader, self._org = database, reader, org
        self._released = {one.key: {state for _, state in one.watch.opened} for one in projects}

    @property
    def exist(self) -> bool:
        return bool(self._known[0])

    def check(self, path: str, data: bytes, as_text: bool = False) -> None:
        """Refuses a file that is one of them, or bears one's number. So too one whose text cannot be read.

        `as_text` takes the bytes for its text, as a search of plain files does, which needs no parser.
        """
        owners, numbers = self._known
        digest = sha256(data).hexdigest()
        keys = {key for key, released in self._released.items() if digest not in released}
        copied = keys & owners.get(digest, set())
        if data and (copied or (keys & numbers.keys() and self._bears_number(path, data, keys, as_text))):
            raise ShutDocument(
                f"{path} is shut.",
                "If it copies or cites a restricted project's document, that project's lead can open it "
                "with `folder release`.",
            )

    def _bears_number(self, path: str, data: bytes, keys: set[str], as_text: bool) -> bool:
        if as_text:
            is_wide = data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
            text = _plain(data.decode("utf-16" if is_wide else "utf-8", "replace"))
        else:
            pages, notes = self._reader.parse(path, data).document
            text = _plain("\n".join([*notes, *(part for page in pages for part in (page.text, *page.notes))]))
        return any(
            number in text and re.search(rf"(?<![^\W_]){re.escape(number)}(?![0-9])", text)
            for key, numbers in self._known[1].items()
            if key in keys and _plain(key) in text
            for number in numbers
        )

    @cached_property
    def _known(self) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
        """The keys by digest, and the numbers by key."""
        keys, row = list(self._released), erased_documents.c
        erased = select(row.node, row.sha256, row.number).where(row.org == self._org, row.node.in_(keys))
        with self._database.transaction(writes=False) as tx:
            # In this order, one that is erased between the two reads is still found.
            rows = [*_filed(tx, self._org, deliverables.c.node.in_(keys)), *tx.execute(erased)]
        numbers: dict[str, set[str]] = {}
        owners: dict[str, set[str]] = {}
        for node, digest, number in rows:
            owners.setdefault(digest, set()).add(node)
            if number:
                numbers.setdefault(node, set()).add(number)
        return owners, numbers


def remember(tx: Transaction, org: str, ids: Sequence[str]) -> None:
    """Keeps the digests and numbers of deliverables about to be erased. Any project may be restricted later."""
    rows = [
        {"org": org, "node": node, "sha256": digest, "number": number}
        for node, digest, number in _filed(tx, org, deliverables.c.id.in_(ids))
    ]
    if rows:
        tx.execute(insert(erased_documents), rows)


def _filed(tx: Transaction, org: str, which: ColumnElement[bool]) -> list[tuple[str, str, str]]:
    """Each filing's project, digest and number. A number without its key may be any project's: left empty."""
    query = select(deliverables.c.node, filings.c.path, filings.c.sha256).join_from(deliverables, filings)
    found = []
    for node, path, digest in tx.execute(query.where(deliverables.c.org == org, which)):
        match = _NUMBER.match(_plain(path.rpartition("/")[2]))
        found.append((node, digest, match[1] if match and _plain(node) in match[1] else ""))
    return found


def _plain(text: str) -> str:
    """Without case, Markdown's escapes or the style of dashes."""
    return _DASH.sub("-", text.casefold().replace("\\", ""))
