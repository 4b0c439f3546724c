"""Finds the project that a folder belongs to, in a time that does not grow with the number of projects."""

from tree.collection import Collection
from tree.folder_owners import Address, address, is_tracked
from tree.nodes import Node
from tree.org import Org


def folders_of(org: Org) -> "Folders":
    return org.nodes.view(Folders)


class Folders:
    def __init__(self, nodes: Collection[Node]) -> None:
        self._at: dict[Address, list[Node]] = {}
        self._shut: dict[Address, set[str]] = {}  # until the lead of each of these projects decides
        self._below: dict[Address, set[str]] = {}
        for project in nodes:
            if project.folder and (home := _line_of(nodes, project)).storage_root:
                where = self._add(project, home.storage_root, project.folder)
                self._at.setdefault(where, []).append(project)
                if project.found_id:
                    self._shut.setdefault(where, set()).add("")  # it may be nobody's
            for key, _, path in (place.partition(":") for place in project.watch.asked):
                if line := nodes.get(key):
                    self._shut.setdefault(self._add(project, line.storage_root, path), set()).add(project.key)

    def owner(self, where: Address) -> str:
        """The key of the project whose folder is nearest above. Empty if there is none, or it is in doubt."""
        upwards = [where[:depth] for depth in range(len(where), 0, -1)]
        found = next((self._at[above] for above in upwards if above in self._at), [])
        keys = {node.key for node in [one for one in found if one.state != "archived"] or found}
        claims = keys.union(*(self._shut.get(above, ()) for above in upwards))
        return keys.pop() if len(claims) == len(keys) == 1 else ""

    def below(self, where: Address) -> set[str]:
        """The projects with a folder, or a place that is shut for them, somewhere inside this one."""
        return self._below.get(where, set())

    def _add(self, project: Node, root: str, path: str) -> Address:
        where = address(root, path)
        for depth in range(len(where)):
            self._below.setdefault(where[:depth], set()).add(project.key)
        return where


def tracked_ids(nodes: Collection[Node]) -> dict[str, Node]:
    """The projects that follow their folders by id, and not by a job number, by that id."""
    return {one.folder_id: one for one in nodes if one.folder_id and is_tracked(one, _line_of(nodes, one))}


def numbered_names(nodes: Collection[Node]) -> dict[Address, list[Node]]:
    """The projects that are known by a job number, by the name of their folder."""
    found: dict[Address, list[Node]] = {}
    for one in nodes:
        if one.folder and not is_tracked(one, _line_of(nodes, one)):
            found.setdefault(address("", one.folder)[-1:], []).append(one)
    return found


def recorded_ids(nodes: Collection[Node]) -> dict[str, list[Node]]:
    """Projects by their folder's id. An archived project's may have become a new job in another line."""
    found: dict[str, list[Node]] = {}
    for one in nodes:
        if one.folder_id:
            found.setdefault(one.folder_id, []).append(one)
    return found


def other_owners(org: Org, project: Node, id: str) -> list[Node]:
    """The other projects whose folder has, or had, this id. `project` can never be given it."""
    if id == project.folder_id:
        return []
    known = org.nodes.view(recorded_ids).get(id) or org.nodes.view(_former_ids).get(id, [])
    return [one for one in known if one.key != project.key]


def _former_ids(nodes: Collection[Node]) -> dict[str, list[Node]]:
    return {one.former_id: [one] for one in nodes if one.former_id}


def _line_of(nodes: Collection[Node], project: Node) -> Node:
    above = nodes[project.folder_line or project.parent]
    while above.kind == "group":
        above = nodes[above.parent]
    return above
