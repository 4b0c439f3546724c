"""Decides, with no I/O, which nodes a listing of job folders adds or changes. It never removes one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from unicodedata import normalize

from storage.folders.scan import Listing, Skipped, Status
from tree.errors import Refused
from tree.folder_patterns import key_pattern
from tree.keys import fold
from tree.nodes import Node, child_key
from tree.org import Org


@dataclass(frozen=True, slots=True)
class Plan:
    """Apply it with `org.put(*plan.nodes)`. Any status but "ok" is one for the admins to hear of."""

    status: Status = "ok"
    added: tuple[Node, ...] = ()
    updated: tuple[Node, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    missing: tuple[str, ...] = ()  # keys of projects whose folders were not found
    held: tuple[str, ...] = ()  # keys of projects left in place, as following the folder would change access
    problem: str = ""

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self.added + self.updated


def plan(org: Org, line: Node, listing: Listing) -> Plan:
    if listing.status != "ok":
        return Plan(listing.status, problem=listing.problem)
    draft = _Draft(org, line, listing)
    claims = draft.claims()
    for key, paths in claims.items():
        draft.settle(key, paths)
    found = set(listing.jobs)
    projects = (draft.nodes.get(fold(node.key), node) for node in org.stored_in(line))
    missing = [node.key for node in projects if node.folder and node.folder not in found]
    # A share can come back with its year folders and nothing in them.
    empty = bool(missing) and not found
    return Plan(
        "empty" if empty else "ok",
        tuple(node for node in draft.nodes.values() if node.key not in org.nodes),
        tuple(node for node in draft.nodes.values() if node.key in org.nodes),
        tuple(sorted([*listing.skipped, *draft.skipped, *_jobless(listing, line.key_pattern)])),
        tuple(missing),
        tuple(draft.held),
        "None of the line's job folders were found." if empty else "",
    )


class _Draft:
    def __init__(self, org: Org, line: Node, listing: Listing) -> None:
        self.org, self.line, self.listing = org, line, listing
        self.pattern = key_pattern(line.key_pattern)
        self.hidden = tuple(f"{path}/" for path in listing.unreadable)
        self.nodes: dict[str, Node] = {}
        self.chains: dict[str, list[Node]] = {}
        self.skipped: list[Skipped] = []
        self.held: list[str] = []

    def claims(self) -> dict[str, list[str]]:
        claims: dict[str, list[str]] = {}
        # A lead may have claimed a renumbered folder for a project whose key it no longer bears.
        owners = {node.folder: node.key for node in self.org.stored_in(self.line) if node.folder}
        for path in sorted(self.listing.jobs):
            if path in owners:
                claims.setdefault(owners[path], []).append(path)
            elif job := self.pattern.match(path.rpartition("/")[2]):
                other = self.pattern.match(job.name)
                # Under an all-digit pattern, a street number looks like a second key.
                if other and other.key != job.key and not other.key.isdigit():
                    self.skip([path], f"It names both {job.key} and {other.key}.", job.key)
                else:
                    claims.setdefault(job.key, []).append(path)
        return claims

    def skip(self, paths: list[str], reason: str, key: str) -> None:
        self.skipped += [Skipped(path, reason, key) for path in paths]

    def settle(self, key: str, paths: list[str]) -> None:
        known = self.org.find(key)
        stored_here = bool(known and self.org.is_stored_in(known, self.line))
        if known and (known.kind != "project" or not (stored_here or self.org.within(known, self.line.key))):
            self.skip(paths, f"The key {key} is taken elsewhere in the org.", known.key)
        elif known and stored_here and (known.folder in paths or known.folder.startswith(self.hidden)):
            others = [path for path in paths if path != known.folder]
            self.skip(others, f"{known.key} already has another folder.", known.key)
        elif len(paths) > 1:
            self.skip(paths, f"{len(paths)} folders have the key {key}. Rename all but one.", key)
        else:
            try:
                self.put(self.follow(known, paths[0]) if known else self.new(key, paths[0]))
            except Refused as refusal:
                self.skip(paths, str(refusal), key)

    def put(self, *nodes: Node) -> None:
        self.nodes.update((fold(node.key), node) for node in nodes if self.org.nodes.get(node.key) != node)

    def new(self, key: str, path: str) -> Node:
        chain = self.chain(path)
        self.put(*chain)
        return Node(key, "project", self.name_in(path) or key, chain[-1].key, folder=path)

    def follow(self, project: Node, path: str) -> Node:
        """A name or a place that a person chose stays; one that came from the old folder follows the new."""
        moved = replace(project, folder=path)
        if (
            project.folder_line
        ):  # it has left a line, where this is its folder still, or else has come after it
            return moved if project.folder_line == self.line.key else replace(moved, folder_line="")
        if project.state == "archived":
            return moved
        if project.name in (project.key, self.name_in(project.folder)):
            moved = replace(moved, name=self.name_in(path) or project.name)
        derived = "/".join([self.line.key, *map(_slug, project.folder.split("/")[:-1])])
        if not project.folder or fold(project.parent) != fold(derived):
            return moved
        chain = self.chain(path)
        crossed = {node.key for node in chain} ^ {node.key for node in self.org.path(project)[1:-1]}
        # Whoever can drag a folder on the share must not thereby change who can read the project.
        if any(self.org.grants.at(key) for key in crossed):
            self.held.append(project.key)
            return moved
        self.put(*chain)
        return replace(moved, parent=chain[-1].key)

    def name_in(self, path: str) -> str:
        job = self.pattern.match(path.rpartition("/")[2])
        return job.name if job else ""

    def chain(self, path: str) -> list[Node]:
        """The line, then a group for each folder above `path`."""
        above = path.rpartition("/")[0]
        if not above:
            return [self.line]
        if above not in self.chains:
            chain = self.chain(above)
            self.chains[above] = [*chain, self.group(above.rpartition("/")[2], chain[-1])]
        return self.chains[above]

    def group(self, name: str, parent: Node) -> Node:
        key = child_key("group", _slug(name), parent.key)
        group = self.nodes.get(fold(key)) or self.org.find(key)
        if not _slug(name) or (group and group.kind != "group"):
            raise Refused(f'The folder "{name}" above it cannot be a group.', "Rename that folder.")
        return group or Node(key, "group", normalize("NFC", name).strip()[:200], parent.key)


def _slug(name: str) -> str:
    return re.sub(r"[^\w.]+", "-", normalize("NFC", name)).strip("-.")[:64]


def _jobless(listing: Listing, pattern: str) -> Iterator[Skipped]:
    """The topmost folders that are not jobs and hold none."""
    holders = {""}
    for path in (*listing.jobs, *listing.unreadable):
        while (path := path.rpartition("/")[0]) not in holders:
            holders.add(path)
    for path in listing.others:
        if path not in holders and path.rpartition("/")[0] in holders:
            yield Skipped(path, f"Its name does not fit {pattern}, and it holds no job folder.")
