"""Whose a folder is, in any line, so that no project's folder is, holds or lies in another's."""

import posixpath
from collections.abc import Iterable, Iterator
from functools import lru_cache

from tree.errors import Refused
from tree.folder_layouts import layout_of
from tree.keys import fold
from tree.nodes import Node
from tree.org import Org

Address = tuple[str, ...]


def address(root: str, path: str = "") -> Address:
    """The names that lead to a folder, folded, since most shares take two spellings for one name."""
    whole = posixpath.normpath(f"{root.removeprefix('file://')}/{path}")
    return tuple(map(_compared, filter(None, whole.split("/"))))


@lru_cache(maxsize=1024)  # the names above the jobs' own come up again for every job
def _compared(name: str) -> str:
    return fold(name).rstrip(". ")


def holds(outer: Address, inner: Address) -> bool:
    return inner[: len(outer)] == outer


def overlap(one: Address, other: Address) -> bool:
    return holds(one, other) or holds(other, one)


def is_tracked(project: Node, line: Node) -> bool:
    """Whether its folder is known by its path and id, and not by a job number in its name."""
    return bool(project.named_folder) or not layout_of(line.key_pattern).numbered


class Owners:
    """Projects by their folders. Two that are both known by job numbers are left to the scan to tell apart."""

    def __init__(self, org: Org) -> None:
        self._at: dict[Address, list[tuple[str, bool]]] = {}
        self._below: dict[Address, list[tuple[str, bool]]] = {}
        for project in org.nodes:
            if project.folder and (line := org.folder_line(project)) and line.storage_root:
                self.add(line, project)

    def add(self, line: Node, project: Node) -> None:
        where, entry = address(line.storage_root, project.folder), (project.key, is_tracked(project, line))
        self._at.setdefault(where, []).append(entry)
        for depth in range(1, len(where)):
            self._below.setdefault(where[:depth], []).append(entry)

    def rival(self, line: Node, project: Node) -> str:
        """The key of another project whose folder is, holds or lies in this one's. Empty if there is none."""
        mine = is_tracked(project, line)
        near = self._near(address(line.storage_root, project.folder))
        return next((key for key, tracked in near if key != project.key and (mine or tracked)), "")

    def _near(self, where: Address) -> Iterator[tuple[str, bool]]:
        for depth in range(1, len(where) + 1):
            yield from self._at.get(where[:depth], ())
        yield from self._below.get(where, ())


def shared_folders(org: Org, projects: Iterable[Node]) -> Iterator[tuple[Node, Refused]]:
    """Each of these projects whose folder would open another's, with the refusal."""
    owners = None
    for project in projects:
        if project.folder and (line := org.folder_line(project)):
            owners = owners or Owners(org)
            if rival := owners.rival(line, project):
                cause = f"The folder of {project.key} is, holds or lies in that of {rival}."
                yield project, Refused(cause, "Give each project a folder of its own.")


def check_picked(org: Org, line: Node) -> None:
    """Refuses a root that was picked in chat if it is no longer permitted, or another line has it by now."""
    root = address(line.storage_root)
    if any(project.folder for project in org.stored_in(line)):
        raise Refused(f"{line.key} has gained a job folder since this was proposed.", "Propose it again.")
    if not any(holds(address(place), root) for place in org.root.places):
        raise Refused("That folder is no longer in a place that may be connected.", "Pick another.")
    others = (other for other in org.children(org.root, "line") if other.key != line.key)
    if any(other.storage_root and overlap(address(other.storage_root), root) for other in others):
        raise Refused("That folder is, holds or lies in another line's.", "Pick another.")
