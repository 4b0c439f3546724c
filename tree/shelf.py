"""An immutable collection by id, with an index that is built once and only if it is used."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, Protocol, TypeVar, cast


class Item(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def home(self) -> str: ...


T = TypeVar("T", bound=Item)
View = TypeVar("View")


class Shelf(Generic[T]):
    __slots__ = ("_views", "by_id")

    def __init__(self, items: Iterable[T] = ()) -> None:
        self.by_id = {item.id: item for item in items}
        self._views: dict[object, Any] = {}

    def __iter__(self) -> Iterator[T]:
        return iter(self.by_id.values())

    def __len__(self) -> int:
        return len(self.by_id)

    def __contains__(self, id: str) -> bool:
        return id in self.by_id

    def __getitem__(self, id: str) -> T:
        return self.by_id[id]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shelf) and self.by_id == other.by_id

    def __repr__(self) -> str:
        return f"Shelf({list(self)!r})"

    def get(self, id: str) -> T | None:
        return self.by_id.get(id)

    def view(self, build: Callable[["Shelf[T]"], View]) -> View:
        """`build(self)`, remembered for as long as this shelf lives."""
        if build not in self._views:
            self._views[build] = build(self)
        return cast("View", self._views[build])

    def at(self, home: str) -> Sequence[T]:
        return self.view(_by_home).get(home, ())

    def put(self, *items: T) -> "Shelf[T]":
        if not items:
            return self
        changed = Shelf(items)
        changed.by_id = self.by_id | changed.by_id
        return changed

    def drop(self, *items: T) -> "Shelf[T]":
        gone = {item.id for item in items}
        return Shelf(item for id, item in self.by_id.items() if id not in gone) if gone else self

    def since(self, old: "Shelf[T]") -> tuple[list[T], list[T]]:
        """What is new or different here, and what `old` held that is gone or replaced."""
        if self is old:
            return [], []
        return self._unlike(old), old._unlike(self)

    def _unlike(self, other: "Shelf[T]") -> list[T]:
        theirs = other.by_id.get
        return [item for id, item in self.by_id.items() if theirs(id) is not item and theirs(id) != item]


def _by_home(shelf: Shelf[T]) -> dict[str, list[T]]:
    homes: dict[str, list[T]] = {}
    for item in shelf:
        homes.setdefault(item.home, []).append(item)
    return homes
