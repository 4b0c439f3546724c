"""Finds the folder of each line and project, and which of those folders lie inside which."""

import os
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.instruction_files.mount.parked import SEARCH_DEPTH, parked
from storage import file_limits
from storage.file_paths import shown
from storage.folders.backends.base import Backend, Options, trouble
from storage.folders.backends.kinds import is_local, open_backend
from storage.folders.backends.local import LocalBackend
from storage.folders.restricted.paths import walls_of
from storage.folders.scan import is_in_place, list_line
from storage.folders.scan_plan import plan
from storage.folders.way_in import require_own
from tree.errors import Refused
from tree.keys import fold
from tree.nodes import Node
from tree.org import Org

Address = tuple[str, ...]
OptionsOf = Callable[[Node], Options | None]


@dataclass(eq=False)
class Place:
    """One folder. It has several nodes where lines share a root."""

    backend: Backend
    parts: tuple[str, ...]
    name: str  # from the storage root's own name down, so that it tells nothing about the server
    nodes: list[Node] = field(default_factory=list)
    below: list[Node] = field(default_factory=list)  # every other node that loads its file
    above: "Place | None" = None

    @property
    def node(self) -> Node:
        return self.nodes[0]

    @property
    def projects(self) -> list[Node]:
        return [node for node in self.nodes if node.kind == "project"]


class Places:
    """The folders of the lines given, and of any other line whose root overlaps theirs."""

    def __init__(self, org: Org, lines: Collection[Node], options: OptionsOf) -> None:
        self.org = org
        self.at: dict[Address, Place] = {}
        self.of: dict[str, Place] = {}
        self.unplaced: list[Node] = []
        self.parked: set[str] = set()  # projects whose folder is not where the tree has it
        self._homes: dict[
            str, tuple[Node, Node]
        ] = {}  # the line of each project, and the project as placed in it
        self.offline: dict[str, str] = {}
        self.roots = {
            line.key: _address(line) for line in org.children(org.root, "line") if line.storage_root
        }
        wanted = [self.roots[line.key] for line in lines]
        for key, root in self.roots.items():
            if any(root[: len(other)] == other[: len(root)] for other in wanted):
                self._line(org.nodes[key], options)
        self.unplaced = [project for project in self.unplaced if project.key not in self.of]
        for root in (root for root in wanted if root[0] == "/" and len(root) > 1 and root in self.at):
            if root[:-1] not in self.at:
                self._put(root[:-1], LocalBackend(str(Path(*root[:-1]))), (), "", org.root)
        self._nest()

    def in_order(self) -> list[Place]:
        return [self.at[address] for address in sorted(self.at, key=len)]

    def require_own(self, place: Place) -> None:
        """Refuses a place in a job's folder from which its project could not read now. May raise an OSError."""
        for project in place.projects:
            self._enter(place.backend, *self._homes[project.key])

    def _enter(self, backend: Backend, line: Node, project: Node) -> None:
        require_own(backend, walls_of(self.org), line, project, backend.entries_at(project.folder))

    def _placed(self, line: Node, project: Node, backend: Backend, path: str) -> bool:
        """Notes where a project's files go. A folder that no scan has given it must pass the check at once."""
        id = project.folder_id if self.org.is_stored_in(project, line) else ""
        placed = replace(project, folder=path, folder_id=id)
        if path != project.folder:
            try:
                self._enter(backend, line, placed)
            except (OSError, Refused):
                self.parked.discard(project.key)
                return False
        self._homes[project.key] = line, placed
        return True

    def suits_the_org(self, place: Place) -> bool:
        """Whether the org's file may go here: in a folder that holds the lines' roots and no other folder."""
        lines = [self.org.nodes[key] for key in self.roots]
        parents = {root[:-1] for root in self.roots.values()}
        if len(parents) > 1 or self.offline or len({line.remount for line in lines}) > 1:
            return False
        parent, names = Path(*parents.pop()), {root[-1] for root in self.roots.values()}
        with suppress(OSError):
            others = (e for e in place.backend.entries(()) if e.kind != "file" and not e.name.startswith("."))
            ours = all(entry.name in names for entry in others)
            return ours and parent not in (Path.home(), parent.parent) and os.access(parent, os.W_OK)
        return False

    def _line(self, line: Node, options: OptionsOf) -> None:
        """A project that has changed lines is looked for in both, since its folder may or may not have followed."""
        stored = self.org.stored_in(line)
        joined = [node for node in self.org.subtree(line) if node.folder_line not in ("", line.key)]
        root = self.roots[line.key]
        try:
            backend = open_backend(line.storage_root, given := options(line))
            # A file proves nothing: an earlier mount may have left it on the bare mount point.
            if not any(entry.kind != "file" and entry.name[0] != "." for entry in backend.entries(())):
                raise Refused("It holds no folders, so its share may not be connected.")
            folders = _folders(self.org, line, [*stored, *joined], backend, given)
            if gone := [project for project in stored if project.key not in folders]:
                found = parked(self.org, line, backend, gone, set(folders.values()))
                self.parked |= found.keys()
                folders |= found
        except (OSError, Refused) as error:
            why = f"It could not be listed: {trouble(error)}." if isinstance(error, OSError) else str(error)
            self.offline[line.key] = why
            return
        self._put(root, backend, (), root[-1], line)
        for project in (*stored, *joined):
            parts = tuple(folders.get(project.key, "").split("/"))
            if all(map(backend.addressable, parts)) and self._placed(line, project, backend, "/".join(parts)):
                self._put((*root, *parts), backend, parts, "/".join((root[-1], *parts)), project)
            elif self.org.is_stored_in(project, line):
                self.unplaced.append(project)

    def _put(self, address: Address, backend: Backend, parts: tuple[str, ...], name: str, node: Node) -> None:
        self.of[node.key] = self.at.setdefault(address, Place(backend, parts, shown(name)))
        self.of[node.key].nodes.append(node)

    def _nest(self) -> None:
        for address, place in self.at.items():
            nearer = (address[:length] for length in range(len(address) - 1, 0, -1))
            place.above = next((self.at[above] for above in nearer if above in self.at), None)
        for place in self.at.values():
            for above in upwards(place.above):
                above.below += (node for node in place.nodes if node.kind != "org")
        # Its folder may appear at any time, and would then load the files above it.
        for project in self.unplaced:
            for above in upwards(self.of[project.folder_line or self.org.path(project)[1].key]):
                above.below.append(project)


def upwards(place: Place | None) -> Iterator[Place]:
    while place:
        yield place
        place = place.above


def _address(line: Node) -> Address:
    if is_local(line.storage_root):
        return Path(os.path.realpath(line.storage_root.removeprefix("file://"))).parts
    return tuple(filter(None, line.storage_root.split("/")))


def _folders(
    org: Org, line: Node, projects: list[Node], backend: Backend, options: Options | None
) -> dict[str, str]:
    """Each project's folder: what a scan found or would find, or else the one with its key or name."""
    stored = [project for project in projects if org.is_stored_in(project, line)]
    folders = {project.key: project.folder for project in stored if project.folder}
    if len(folders) < len(projects) and line.key_pattern:
        found = plan(org, line, list_line(line, options))
        folders |= {node.key: node.folder for node in found.updated if node.folder}
    if missing := [project for project in projects if project.key not in folders]:
        folders |= _by_name(backend, missing, set(folders.values()))
    for project in [one for one in stored if one.key in folders]:
        if _has_gone(backend, replace(project, folder=folders[project.key])):
            del folders[project.key]
    return folders


def _has_gone(backend: Backend, project: Node) -> bool:
    """One that will not open is reported later. So is a remote one with no id, to save a call for each."""
    try:
        if not project.folder_id and (backend.is_local or project.folder_gone):
            return not backend.has_folder(project.folder.split("/"))
        return not is_in_place(backend, project)
    except OSError as error:
        return isinstance(error, FileNotFoundError)


def _by_name(backend: Backend, projects: list[Node], taken: set[str]) -> dict[str, str]:
    keys = {fold(project.key): project.key for project in projects}
    names: dict[str, list[str]] = {}
    for project in projects:
        names.setdefault(fold(project.name), []).append(project.key)
    by_key: dict[str, list[str]] = {}
    by_name: dict[str, list[str]] = {}
    waiting, listed = deque([""]), 0
    while waiting and len(by_key) < len(keys) and (listed := listed + 1) <= file_limits.MAX_SCANNED_FOLDERS:
        for path, name in _subfolders(backend, waiting.popleft(), taken):
            starts = [name, *(name[: gap.start()] for gap in reversed(list(re.finditer(r"[ _]", name))))]
            if key := next((keys[start] for start in starts if start in keys), None):
                by_key.setdefault(key, []).append(path)
            elif len(names.get(name, ())) == 1:
                by_name.setdefault(names[name][0], []).append(path)
            elif path.count("/") + 1 < SEARCH_DEPTH:
                waiting.append(path)
    return {key: paths[0] for key, paths in (by_name | by_key).items() if len(paths) == 1}


def _subfolders(backend: Backend, parent: str, taken: set[str]) -> Iterator[tuple[str, str]]:
    with suppress(OSError):
        for entry in backend.entries_at(parent):
            path = f"{parent}/{entry.name}" if parent else entry.name
            if entry.kind == "folder" and entry.name[0] not in "._~" and path not in taken:
                yield path, fold(entry.name)
