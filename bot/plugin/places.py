"""Which project a path on somebody's machine belongs to, by the tree and by the names and marks on that machine.

A synced copy may hold what the share does not yet. What the share holds is for `share` to check.
"""

from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from storage.folders.backends.base import Entry
from storage.folders.restricted.paths import place_of, walls_of
from tree.folder_lookup import folders_of
from tree.folder_owners import Address, address
from tree.nodes import Node
from tree.org import Org

Text = Annotated[str, StringConstraints(max_length=4_096)]


class Place(BaseModel):
    """A path from a line's storage root. `marks` has, for each name in it, the marks that were found there."""

    line: Text
    path: Text
    marks: Annotated[list[list[Text]], Field(max_length=200)] = []

    def project(self, org: Org, is_file: bool = False) -> Node | None:
        """None if it is no project's, or may be another project's that has strayed there."""
        line = org.nodes.get(self.line)
        if line is None or not line.storage_root:
            return None
        key = folders_of(org).owner(self._address(org))
        if not key or self._claims(org, line, key, is_file) - {key} or self._strayed(org, line, key, is_file):
            return None
        return org.nodes[key]

    def inside(self, org: Org, project: Node) -> tuple[str, ...]:
        """The names that lead here from the folder of the project that it belongs to."""
        line = org.folder_line(project)
        assert line  # it has a folder
        names = self.path.split("/")
        below = len(self._address(org)) - len(address(line.storage_root, project.folder))
        return tuple(names[max(0, len(names) - below) :])

    def holds_others(self, org: Org, project: Node) -> bool:
        return bool(folders_of(org).below(self._address(org)) - {project.key})

    def holds_strays(self, org: Org, project: Node, inside: dict[str, list[str]]) -> bool:
        """Whether a name or a mark in this folder's listing points to another project."""
        line, walls = org.nodes[self.line], walls_of(org)
        for below, names in inside.items():
            folder = "/".join(filter(None, (self.path, below)))
            keys = walls.by_signs(line, folder, names)
            for name in names:
                entry = Entry(name.rstrip("/"), "folder" if name.endswith("/") else "file")
                if entry.kind == "folder" and walls.is_stray(line, project.key, entry.name):
                    return True
                keys |= _named(org, line, f"{folder}/{entry.name}", entry, project.key)
            if keys - {project.key}:
                return True
        return False

    def _address(self, org: Org) -> Address:
        return address(org.nodes[self.line].storage_root, self.path)

    def _strayed(self, org: Org, line: Node, owner: str, is_file: bool) -> bool:
        """Whether a folder on the way down from the owner's is another job's."""
        names, folders = self.path.split("/"), folders_of(org)
        return any(
            walls_of(org).is_stray(line, owner, name)
            and folders.owner(address(line.storage_root, "/".join(names[:depth]))) == owner
            for depth, name in enumerate(names[:-1] if is_file else names)
        )

    def _claims(self, org: Org, line: Node, owner: str, is_file: bool) -> set[str]:
        """The guarded projects that a name or a mark on the way points to, unless their lead has opened it."""
        walls, names, found = walls_of(org), self.path.split("/"), set[str]()
        for depth, name in enumerate(names if walls.projects else (), 1):
            path = "/".join(names[:depth])
            keys = walls.by_signs(line, path, self.marks[depth - 1] if depth <= len(self.marks) else ())
            if folders_of(org).owner(address(line.storage_root, "/".join(names[: depth - 1]))) == owner:
                entry = Entry(name, "file" if is_file and depth == len(names) else "folder")
                keys |= _named(org, line, path, entry, owner)
            found |= keys
        return found


def _named(org: Org, line: Node, path: str, entry: Entry, owner: str) -> set[str]:
    keys = walls_of(org).by_entry(line, path, entry, owner)
    return {key for key in keys if place_of(line, path) not in dict(org.nodes[key].watch.opened)}
