"""Holds a CSV's cells by column, which takes far less memory and time than a list for each row."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import repeat, zip_longest
from typing import Any

MAX_SHARED = 5_000  # a column with more different texts than this hardly repeats them


class ByColumn(Sequence[Any]):
    """Reads as rows of one width. They are made when asked for, so add all first, and change none."""

    def __init__(self) -> None:
        self.columns: list[list[Any]] = []
        self._texts: list[dict[str, str]] = []  # by column, so that a text that repeats is held once
        self._length = 0
        self._row = lru_cache(8)(self._made)  # a row that is looked at is looked at many times

    def add(self, rows: Sequence[Sequence[str]]) -> None:
        for _ in range(max(map(len, rows)) - len(self.columns)):
            self.columns.append([""] * self._length)
            self._texts.append({})
        added = zip_longest(self.columns, self._texts, zip_longest(*rows, fillvalue=""))
        for column, texts, cells in added:
            if cells is None:
                column.extend(repeat("", len(rows)))
            else:
                column.extend(map(texts.setdefault, cells, cells) if len(texts) < MAX_SHARED else cells)
        self._length += len(rows)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, at: Any) -> Any:
        return list(map(self._row, range(self._length)[at])) if type(at) is slice else self._row(at)

    def _made(self, at: int) -> list[Any]:
        return [column[at] for column in self.columns]

    def __iter__(self) -> Iterator[list[Any]]:
        return map(self._made, range(self._length))
