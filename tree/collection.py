"""An immutable collection by id, with an index that is built once and only if it is used."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, Generic, Protocol, TypeVar


class Item(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def home(self) -> str: ...


T = TypeVar("T", bound=Item)
View = TypeVar("View")
_HOME = attrgetter("home")


class Collection(Generic[T]):
    __slots__ = ("_compared", "_groups", "_origin", "_views", "by_id")

    def __init__(self, items: Iterable[T] = ()) -> None:
        self.by_id = {item.id: item for item in items}
        self._views: dict[object, Any] = {}
        self._groups: dict[Callable[[T], str], dict[str, list[T]]] = {}
        self._origin: tuple[dict[str, T], list[T]] | None = None  # what it grew from, and by what
        self._compared: tuple[dict[str, T], list[T], list[T]] | None = None  # the last work of `since`

    def __iter__(self) -> Iterator[T]:
        return iter(self.by_id.values())

    def __len__(self) -> int:
        return len(self.by_id)

    def __contains__(self, id: str) -> bool:
        return id in self.by_id

    def __getitem__(self, id: str) -> T:
        return self.by_id[id]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Collection) and self.by_id == other.by_id

    def __repr__(self) -> str:
        return f"Collection({list(self)!r})"

    def get(self, id: str) -> T | None:
        return self.by_id.get(id)

    def view(self, build: Callable[["Collection[T]"], View]) -> View:
        """`build(self)`, remembered for as long as this collection lives."""
        try:
            built: View = self._views[build]
        except KeyError:
            built = self._views[build] = build(self)
        return built

    def grouped(self, key: Callable[[T], str]) -> dict[str, list[T]]:
        """The items by `key`. It is remembered, and `put` extends it, so one more item costs no new index."""
        if key not in self._groups:
            groups: dict[str, list[T]] = {}
            for item in self:
                groups.setdefault(key(item), []).append(item)
            self._groups[key] = groups
        return self._groups[key]

    def at(self, home: str) -> Sequence[T]:
        return self.grouped(_HOME).get(home, ())

    def put(self, *items: T) -> "Collection[T]":
        if not items:
            return self
        changed = Collection(items)
        added = list(changed)
        fresh = {key: changed.grouped(key) for key in list(self._groups)}
        changed.by_id, changed._groups = self.by_id | changed.by_id, {}
        if len(changed) == len(self) + len(added):
            changed._origin = self.by_id, added
            for key, more in fresh.items():
                old = self._groups[key]
                changed._groups[key] = old | {name: old.get(name, []) + some for name, some in more.items()}
        return changed

    def drop(self, *items: T) -> "Collection[T]":
        gone = {item.id for item in items}
        return Collection(item for id, item in self.by_id.items() if id not in gone) if gone else self

    def since(self, old: "Collection[T]") -> tuple[list[T], list[T]]:
        """What is new or different here, and what `old` held that is gone or replaced."""
        if self is old:
            return [], []
        if self._origin and self._origin[0] is old.by_id:
            return list(self._origin[1]), []
        compared = self._compared
        if compared is None or compared[0] is not old.by_id:
            compared = self._compared = old.by_id, self._unlike(old), old._unlike(self)
        return list(compared[1]), list(compared[2])

    def _unlike(self, other: "Collection[T]") -> list[T]:
        theirs = other.by_id.get
        return [item for id, item in self.by_id.items() if theirs(id) is not item and theirs(id) != item]
