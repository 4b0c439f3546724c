"""One project's folder, with no way out of it, and no way into a guarded project's that lies in it."""

import copy
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Self

from storage import file_limits
from storage.file_paths import check_new, is_protected, shown, split
from storage.folders.backends.base import Backend, Entry, Options, trouble
from storage.folders.backends.kinds import open_backend
from storage.folders.restricted.paths import Shut, Walls
from storage.folders.time_limit import in_time
from storage.folders.way_in import require_in_place, require_own
from tree.errors import Refused
from tree.keys import closest, fold, natural
from tree.nodes import Node

_CLUTTER = ("~$", "._", ".DS_Store", "Thumbs.db", "desktop.ini")
NOT_THERE = "is not in the project's folder."
_STRAY = (
    "Another project's folder has been put in here, and is left out. "
    "Move it back, or archive that project. If it is a copy, rename it."
)

Listed = list[Entry]  # inside the class, `list` is a method
Check = Callable[[str, bytes], None]  # given a file's path and bytes, it may refuse them


class Exists(Refused):
    """The name is taken, and what holds it was left alone."""


class Stray(Refused):
    """Another job's folder is there, or a link, which could lead to one."""


class Item(NamedTuple):
    path: str
    is_folder: bool
    size: int | None  # not known for a file that is exported when it is read
    modified: float


class Contents(NamedTuple):
    path: str
    items: tuple[Item, ...]
    page: int
    pages: int
    total: int
    shut: str = ""  # says how many more were left out, and why


class File(NamedTuple):
    path: str  # as the folder spells it
    data: bytes


@dataclass(frozen=True, slots=True)
class Found:
    """An entry, and the exact names that lead to it."""

    parts: tuple[str, ...] = ()
    entry: Entry = field(default=Entry("", "folder"))
    shut: bool = False

    @property
    def path(self) -> str:
        return "/".join(map(shown, self.parts))


class ProjectFolder:
    """Only a name that came from a listing is ever opened, and errors name nothing above the folder."""

    def __init__(
        self,
        line: Node,
        project: Node,
        walls: Walls,
        options: Options | None = None,
        check: Check | None = None,
    ) -> None:
        self._check, self._spelt_right, self._hides = check, False, True
        self._strays: dict[tuple[str, ...], set[str]] = {}  # other projects' folders, by where they are
        self._line, self._project, self._walls = line, project, walls
        self._base = tuple(project.folder.split("/"))
        backend = open_backend(line.storage_root, options) if line.storage_root and project.folder else None
        if backend is None or not all(map(backend.addressable, self._base)):
            raise Refused(f"{project.key} has no folder.", "It gets one when a scan finds it.")
        self._backend = backend
        self._in_time = partial(in_time, line.storage_root, project.folder)

    def as_of(self, since: float) -> Self:
        """The same folder, listed from the storage's feed of changes if it has one. See `Backend.as_of`."""
        view = copy.copy(self)
        view._backend = self._backend.as_of(since)
        return view

    def list(self, path: str = "", page: int = 1) -> Contents:
        folder = self.find(path)
        if folder.entry.kind != "folder":
            raise Refused(f"{folder.path} is a file.", "Read it instead.")
        children = self._children(folder)
        pages = max(1, math.ceil(len(children) / file_limits.LISTING_ENTRIES))
        if not 1 <= page <= pages:
            raise Refused(f"The listing has no page {page}.", f"Ask for 1 to {pages}.")
        paged = children[(page - 1) * file_limits.LISTING_ENTRIES : page * file_limits.LISTING_ENTRIES]
        items = tuple(
            Item(
                child.path,
                child.entry.kind == "folder",
                None if child.entry.is_export else child.entry.size,
                child.entry.modified,
            )
            for child in paged
            if not self._is_shut(child)
        )
        shut = len(paged) - len(items)
        note = str(self._shut("1 more is" if shut == 1 else f"{shut:,} more are")) if shut else ""
        if self._strays.get(folder.parts):
            note = f"{note} {_STRAY}".strip()
        return Contents(folder.path, items, page, pages, len(children) - shut, note)

    def names(self, path: str) -> tuple[str, ...]:
        """All that is in a folder, from one listing. None if there is no such folder; an error is raised."""
        parts = split(path)
        folder = self._descend(parts)
        if len(folder.parts) < len(parts) or folder.entry.kind != "folder":
            return ()
        return tuple(shown(child.entry.name) for child in self._children(folder) if not child.shut)

    def read(self, path: str | Found, most: int = file_limits.MAX_FILE_BYTES) -> File:
        found = self.find(path) if isinstance(path, str) else path
        if found.entry.kind != "file":
            raise Refused(f"{found.path or 'That'} is a folder.", "List it instead.")
        data = b""
        if 0 < found.entry.size <= most:
            with _explained(found.path, "read"):
                if not isinstance(path, str):  # it may have been found long ago
                    require_in_place(self._backend, self._walls, self._line, self._project)
                read = partial(self._backend.read, self._base + found.parts, most + 1)
                data = self._in_time(read, found.entry.size)
        if max(found.entry.size, len(data)) > most:
            raise Refused(f"{found.path} is over the limit of {most / file_limits.MB:g} MB.", "Split it up.")
        if self._check:
            self._check(found.path, data)
        return File(found.path, data)

    def create(self, path: str, data: bytes) -> str:
        """Makes the folders on the way, and returns the path as filed. Raises `Exists` if it is taken."""
        parts = split(path)
        reached = self._descend(parts)
        new = parts[len(reached.parts) :]
        filed = "/".join(filter(None, (reached.path, *new)))
        taken = Exists(f"{filed or 'That'} already exists.", "Nothing is overwritten: choose another name.")
        if not new:
            raise taken
        if reached.entry.kind != "folder":
            raise Refused(f"{reached.path} is a file, not a folder.")
        for name in new:
            check_new(name)
        with _explained(filed, "written"):
            try:
                self._in_time(partial(self._backend.create, self._base + reached.parts, new, data), len(data))
            except FileExistsError:
                raise taken from None
        return filed

    def holds(self, path: str, data: bytes) -> bool:
        """Whether a file is as it was filed, but for what the storage itself writes in it."""
        found = self.find(path)
        if found.entry.kind != "file" or found.entry.size > file_limits.MAX_FILE_BYTES:
            return False
        return self.is_copy(self.read(found).data, data)

    def is_copy(self, stored: bytes, data: bytes) -> bool:
        return self._backend.is_copy(stored, data)

    def link(self, path: str) -> str:
        """Where a file that was just filed opens in a browser. Empty if there is no such address to be had."""
        with suppress(OSError):
            return self._in_time(partial(self._backend.link, (*self._base, *split(path))))
        return ""

    def walk(self, path: str = "") -> Iterator[Found | Refused]:
        """Everything at or below `path`, nearest first, with a refusal for each folder that will not list."""
        waiting = deque([self.find(path)])
        while waiting:
            found = waiting.popleft()
            try:
                if found.shut:
                    raise self._shut("Something in it is")
                waiting += self._children(found) if found.entry.kind == "folder" else ()
            except Refused as refusal:
                if not found.parts:
                    raise
                if not isinstance(refusal, Shut):
                    yield found
                yield refusal
            else:
                yield found

    def unfiltered(self, parts: Sequence[str], levels: float = 0) -> Iterator[Found]:
        """What is at `parts` and up to `levels` below, for a program that opens the storage itself.

        That program leaves nothing out, so hidden files count, and what would be left out here raises `Shut`
        or `Stray`. Links below `parts` are passed over, as a search does.
        """
        view = copy.copy(self)
        view._hides = False
        top = view._descend(parts)
        if top.entry.kind == "other":
            raise Stray(f"{top.path} is a link, and links are not followed.")
        waiting = deque([top] if len(top.parts) == len(parts) else [])
        while waiting:
            found = waiting.popleft()
            depth = len(found.parts) - len(parts)
            if found.shut or (0 < depth == levels and view._is_shut(found)):
                raise self._shut("Something in it is")
            if found.entry.kind == "folder" and depth < levels:
                waiting += view._children(found)
                if view._strays[found.parts]:
                    raise Stray(_STRAY)
            elif found.entry.kind == "folder" and not depth:
                view._entries(found)
            yield found

    def find(self, path: str) -> Found:
        parts = split(path)
        reached = self._descend(parts)
        if len(reached.parts) == len(parts):
            return reached
        beside = self._children(reached) if reached.entry.kind == "folder" else ()
        missing, names = parts[len(reached.parts)], {shown(near.entry.name): near for near in beside}
        near = closest(missing, names)
        hint = (
            f"Did you mean {near}?" if near and not self._is_shut(names[near]) else "List it to see what is."
        )
        raise Refused(f"{'/'.join(parts)} {NOT_THERE}", hint)

    def _descend(self, parts: Sequence[str]) -> Found:
        """As far along `parts` as there is something."""
        reached = Found()
        for name in parts:
            children = self._children(reached) if reached.entry.kind == "folder" else ()
            wanted = fold(name)
            alike = [child for child in children if fold(shown(child.entry.name)) == wanted]
            alike = [child for child in alike if child.entry.name == name] or alike
            alike = alike or [one for one in children if fold(self._backend.shared_name(one.entry)) == wanted]
            if any(child.shut for child in alike):
                raise self._shut("That is")
            if len(alike) > 1:
                names = " or ".join(child.path for child in alike)
                remedy = "Give the exact name."
                if all(child.entry.kind == "folder" for child in alike):
                    remedy = "Merge those folders, or rename all but one. To read one, give its exact name."
                raise Refused(f"{name} could be {names}.", remedy)
            if not alike and wanted in self._strays.get(reached.parts, ()):
                raise Stray(f"{'/'.join(parts)} {NOT_THERE}", _STRAY)
            if not alike:
                break
            reached = alike[0]
        return reached

    def _children(self, folder: Found) -> tuple[Found, ...]:
        entries, path = self._entries(folder), "/".join(self._base + folder.parts)
        entries.sort(key=lambda entry: (entry.kind != "folder", natural(fold(entry.name)), entry.name))
        return tuple(
            Found((*folder.parts, entry.name), entry, self._may_be_walled(path, entry))
            for entry in entries
            if not (self._hides and _is_hidden(entry))
        )

    def _entries(self, folder: Found) -> Listed:
        """Refuses a folder that bears another project's sign. Every way to a file passes through here."""
        parts = self._base + folder.parts
        with _explained(folder.path or "The project's folder", "listed"):
            entries = self._in_time(partial(self._backend.entries, parts))
            path = "/".join(parts)
            if not folder.parts:
                require_own(self._backend, self._walls, self._line, self._project, entries)
                self._check_spelling()
            keys = self._walls.by_signs(self._line, path, self._walls.marks_in(self._line, path, entries))
            look = partial(strays_in, self._backend, self._walls, self._line, self._project, parts, entries)
            strays = self._in_time(look) if any(entry.kind == "folder" for entry in entries) else set()
        if keys - {self._project.key}:
            raise self._shut("That is")
        self._strays[folder.parts] = {fold(shown(name)) for name in strays}
        return [entry for entry in entries if entry.name not in strays]

    def _check_spelling(self) -> None:
        project = self._project
        if project.named_folder and not project.folder_id and not self._spelt_right:
            for depth, name in enumerate(self._base):
                beside = self._in_time(partial(self._backend.entries, self._base[:depth]))
                if not any(entry.name == name for entry in beside):
                    raise FileNotFoundError
            self._spelt_right = True

    def _may_be_walled(self, parent: str, entry: Entry) -> bool:
        if not self._walls.projects:
            return False
        return bool(self._walls.by_entry(self._line, f"{parent}/{entry.name}", entry, self._project.key))

    def _is_shut(self, found: Found) -> bool:
        """Looks into a folder before it is named, since its name may give a project away."""
        if found.shut or found.entry.kind != "folder" or not self._walls.projects:
            return found.shut
        try:
            self._entries(found)
        except Refused as refusal:
            return isinstance(refusal, Shut)
        return False

    def _shut(self, what: str) -> Shut:
        return Shut(what, self._project.key)


def _is_hidden(entry: Entry) -> bool:
    return entry.kind == "other" or is_protected(entry.name) or entry.name.startswith(_CLUTTER)


def strays_in(
    backend: Backend, walls: Walls, line: Node, project: Node, parts: Sequence[str], entries: Listed
) -> set[str]:
    """The names of other jobs' folders in this listing of one of the project's. May raise an OSError."""
    ids = backend.folder_ids(parts, entries) if walls.recorded_ids else {}
    names = (entry.name for entry in entries if entry.kind == "folder")
    return {name for name in names if walls.is_stray(line, project.key, name, ids.get(name, ""))}


@contextmanager
def _explained(what: str, done: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "If that lasts, tell an admin."
        if isinstance(error, FileNotFoundError):
            remedy = f"If a folder was moved or renamed, a lead can run `scan`. {remedy}"
        raise Refused(f"{what} could not be {done}: {trouble(error)}.", remedy) from None
