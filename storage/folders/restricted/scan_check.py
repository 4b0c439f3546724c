"""Decides, with no I/O, which job folders of a scan may be a guarded project's, and so stay shut."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from storage.folders.restricted.marks import Marked
from storage.folders.restricted.paths import is_id, place_of, walls_of
from storage.folders.scan import Listing, Skipped
from tree.folder_layouts import layout_of
from tree.keys import fold
from tree.nodes import Node
from tree.org import Org

MAX_FORMER_SIGNS = 10  # a mount that does not keep its inodes has new ones after each remount


class Sifted(NamedTuple):
    listing: Listing  # without the new job folders that are shut
    watched: tuple[Node, ...]  # the guarded projects whose `watch` has changed


def sift(
    org: Org, line: Node, listing: Listing, signs: Mapping[str, Sequence[str]], gone: Collection[str] = ()
) -> Sifted:
    """`signs` are those on the job folders that were looked into, and `gone` the places found empty."""
    walls = walls_of(org)
    if not listing.jobs or not walls.projects:
        return Sifted(listing, ())
    scan = _Scan(org, line, listing)
    suspected = {path: scan.suspected(path, signs.get(path, ())) for path in listing.jobs}
    for key in scan.just_gone - {key for keys in suspected.values() for key in keys}:
        # It has gone without a trace, so any folder that has turned up meanwhile may be it.
        for path in (one for one in scan.unlinked if listing.ids.get(one) not in walls.recorded_ids):
            suspected[path] |= walls.undecided({key}, line, path) - {scan.named_key(path)}
    shut = {path: keys for path, keys in suspected.items() if keys}
    held = {path for path in shut if path not in scan.owners}
    skipped = [Skipped(path, _reason(shut[path]), min(shut[path])) for path in sorted(held)]
    jobs = tuple(path for path in listing.jobs if path not in held)
    watched = (scan.watched(project, shut, gone) for project in walls.projects.values())
    return Sifted(
        replace(listing, jobs=jobs, skipped=(*listing.skipped, *skipped)),
        tuple(project for project in watched if project != org.nodes[project.key]),
    )


def with_marks(org: Org, marked: Mapping[str, Marked]) -> Org:
    """Records the sign that each guarded project's folder now bears, and the other jobs that got its mark."""
    changed = []
    for key, (sign, paths, _, astray, _) in marked.items():
        project = org.nodes[key]
        named = (org.find(job) for path in paths for job in walls_of(org).job_keys(path.rpartition("/")[2]))
        visitors = {*project.watch.visitors, *(node.key for node in named if node and node.key != key)}
        watch = replace(
            project.watch,
            sign=sign,
            former_signs=_former_signs(project, sign),
            visitors=tuple(sorted(visitors)),
            astray=tuple(sorted(astray)),
        )
        if watch != project.watch:
            changed.append(replace(project, watch=watch))
    return org.put(*changed) if changed else org


def _former_signs(project: Node, sign: str) -> tuple[str, ...]:
    """With no lasting id, nothing else remembers an unmarked folder once another has taken its place."""
    watch = project.watch
    known = (
        (*watch.former_signs, watch.sign)
        if is_id(watch.sign) and not project.folder_id
        else watch.former_signs
    )
    return tuple(one for one in known if one != sign)[-MAX_FORMER_SIGNS:]


def _reason(keys: set[str]) -> str:
    return f"It may be the folder of {min(keys)}. It stays shut until its lead decides."


class _Scan:
    def __init__(self, org: Org, line: Node, listing: Listing) -> None:
        self.org, self.line, self.walls = org, line, walls_of(org)
        self.layout, self.jobs = layout_of(line.key_pattern), set(listing.jobs)
        self.hidden = tuple(f"{path}/" for path in listing.unreadable)
        self.owners = {node.folder: node.key for node in org.stored_in(line) if node.folder}
        self.renumbered = {node.renamed_to: node.key for node in org.stored_in(line) if node.renamed_to}
        self.unlinked = [path for path in listing.jobs if path not in self.owners]
        self.ours = {p.key: p for p in self.walls.projects.values() if org.is_stored_in(p, line)}
        renamed = {self.named_key(path) for path in self.unlinked}
        gone = {key for key, p in self.ours.items() if self.is_gone(p.folder) and key not in renamed}
        self.lost = {key for key in gone if not self.walls.is_safe_in(key, line)}
        self.just_gone = {key for key in self.lost if not self.ours[key].watch.lost or self.slipped(key)}

    def is_gone(self, path: str) -> bool:
        return bool(path) and path not in self.jobs and not path.startswith(self.hidden)

    def slipped(self, key: str) -> bool:
        """Whether a job folder that its lead was asked about has gone too, and may have been renamed again."""
        return any(self.is_gone(self.job_at(place)) for place in self.ours[key].watch.asked)

    def job_at(self, place: str) -> str:
        """The path, if the place is in this line and is not inside a job's folder."""
        line, _, path = place.partition(":")
        above = (str(parent) for parent in PurePosixPath(path).parents[:-1])
        inside = any(one in self.owners or self.layout.job_at(one) for one in above)
        return path if line == self.line.key and not inside else ""

    def named_key(self, path: str) -> str:
        """The key of the project that a folder's name gives it to."""
        job = self.layout.job_at(path)
        known = job and self.org.find(job.key)
        return known.key if known else job.key if job else ""

    def suspected(self, path: str, signs: Sequence[str]) -> set[str]:
        walls, line, name = self.walls, self.line, path.rpartition("/")[2]
        if path in self.renumbered and path not in self.owners:
            # Its id says whose it is, whichever number it bears. That project's own lead is asked, if it is guarded.
            keys, own = {self.renumbered[path]} & self.ours.keys(), ""
        elif path in self.owners:
            # A namesake that has long been a project of its own is doubted only once the other has gone.
            keys, own = walls.by_job_name(name) & self.lost if self.lost else set(), self.owners[path]
        else:
            keys, own = walls.by_key(path), self.named_key(path)
            known = self.org.nodes.get(own)
            namesakes = walls.by_any_word(known.name) - self.lost if known else set()
            named = (
                walls.by_job_name(name) | self.by_unnumbered_name(path) | self.by_other_year(path)
            ) - namesakes
            # Only a restricted project's name is a secret. Any other may be used again for a later job.
            keys |= {key for key in named if walls.projects[key].restricted or key in self.lost}
        keys = walls.undecided(keys, line, path) | walls.by_signs(line, path, signs)
        return (keys | walls.by_question(line, path)) - {own}

    def by_unnumbered_name(self, path: str) -> set[str]:
        """Where no key tells, one word is enough for a project that is without its folder."""
        if self.layout.numbered or not (job := self.layout.job_at(path)):
            return set()
        hinted = self.walls.by_any_word(job.name) | self.walls.by_any_word(path)
        return self.walls.by_name(job.name) | {
            key for key in hinted if key in self.lost or not self.walls.projects[key].folder
        }

    def by_other_year(self, path: str) -> set[str]:
        """The restricted projects of the same client that have the job's plain name."""
        if not (job := self.layout.job_at(path)):
            return set()
        keys = set()
        for key in self.walls.by_plain_name(job.name):
            project = self.walls.projects[key]
            own = self.layout.job_at(project.folder)  # a renamed client's folder may have its old name
            if fold(job.client) in (fold(project.client), fold(own.client if own else project.client)):
                keys.add(key)
        return keys

    def watched(self, project: Node, shut: Mapping[str, set[str]], gone: Collection[str]) -> Node:
        """With the places that its lead is now asked about, and whether its folder is lost."""
        kept = [p for p in project.watch.asked if p not in gone and not self.is_gone(self.job_at(p))]
        opened = tuple((place, state) for place, state in project.watch.opened if place not in gone)
        new = [place_of(self.line, path) for path, keys in shut.items() if project.key in keys]
        lost = project.key in self.lost if project.key in self.ours else project.watch.lost
        asked = tuple(dict.fromkeys((*kept, *new)))
        return replace(project, watch=replace(project.watch, asked=asked, opened=opened, lost=lost))
