"""Lists the folders under a line's root, down to its job folders and never inside them."""

import re
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from storage import file_limits
from storage.file_paths import is_protected, shown
from storage.folders.backends.base import Backend, Entry, Options, trouble
from storage.folders.backends.kinds import open_backend
from storage.folders.backends.remembered import save_listings
from storage.folders.time_limit import in_time
from tree.errors import Refused
from tree.folder_layouts import Layout, as_named, layout_of
from tree.folder_owners import address, is_tracked, overlap
from tree.keys import fold
from tree.nodes import MAX_GROUP_DEPTH, Node

Status = Literal["ok", "empty", "offline"]

_UNNAMED = re.compile(r"(?i)(?:new|untitled) folder(?: \(?\d+\)?)?")
_SYSTEM = re.compile(r"(?i)[.$@].*|#recycle|#snapshot|~snapshot|lost\+found|system volume information")


class Skipped(NamedTuple):
    path: str
    reason: str
    key: str = ""  # of the project concerned, so that a restricted one's folder name can be withheld


@dataclass(frozen=True, slots=True)
class Listing:
    """Paths are relative to the root. `others` were looked into; `unreadable` ones may hide jobs."""

    status: Status = "ok"
    jobs: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    unreadable: tuple[str, ...] = ()
    problem: str = ""
    ids: Mapping[str, str] = field(default_factory=dict)  # of jobs, where the storage has them
    root_id: str = ""


class Known(NamedTuple):
    """The folders that are projects' whatever they are called."""

    paths: frozenset[str] = frozenset()
    ids: frozenset[str] = frozenset()
    strays: frozenset[str] = frozenset()  # the ids of other lines' roots, which do not belong in this one


def is_in_place(backend: Backend, project: Node) -> bool:
    """Whether the folder at a project's path is the one that was recorded, if one was. May raise an OSError."""
    if not project.folder_id:
        return not project.found_id
    return project.folder_id == backend.folder_id(project.folder.split("/"))


def is_ignored(name: str) -> bool:
    return bool(_SYSTEM.fullmatch(name)) or is_protected(name)


def list_line(
    line: Node, options: Options | None = None, projects: Iterable[Node] = (), lines: Iterable[Node] = ()
) -> Listing:
    """`projects` are those that are stored in the line, and `lines` all of its org's."""
    here = address(line.storage_root)
    apart = (one for one in lines if one.root_id and not overlap(address(one.storage_root), here))
    tracked = [project for project in projects if is_tracked(project, line)]
    known = Known(
        frozenset(project.folder for project in tracked if project.folder),
        frozenset(project.folder_id for project in tracked if project.folder_id),
        frozenset(one.root_id for one in apart),
    )
    if not line.storage_root or not (line.key_pattern or known.paths):
        raise Refused(f"The {line.label} has no job folders.", "Give it a storage_root and a key_pattern.")
    listing = list_root(line.storage_root, line.key_pattern, options, known)
    if line.root_id not in ("", listing.root_id) and listing.root_id in known.strays:
        return Listing("offline", problem="Another line's folder has taken the place of the storage root.")
    return listing


def list_root(root: str, pattern: str, options: Options | None = None, known: Known | None = None) -> Listing:
    backend = open_backend(root, options).as_of(time.monotonic())
    walk = _Walk(root, backend, layout_of(pattern), known or Known())
    root_id = ""
    try:
        walk.visit("")
        root_id = in_time(root, "", backend.root_id)
    except OSError as error:
        if not backend.is_empty_root(error):
            return Listing("offline", problem=f"The storage root could not be listed: {trouble(error)}.")
    if not (walk.jobs or walk.waiting or walk.skipped or walk.misfits):
        return Listing("empty", problem="The storage root holds no folders. It may not be mounted.")
    walk.finish()
    save_listings()
    found = tuple(walk.jobs), tuple(walk.others), tuple(walk.skipped), tuple(walk.unreadable)
    return Listing("ok", *found, ids=walk.ids, root_id=root_id)


class _Walk:
    def __init__(self, root: str, backend: Backend, layout: Layout, known: Known) -> None:
        self.root, self.backend, self.layout, self.known = root, backend, layout, known
        self.folded = set(map(fold, known.paths))
        self.ids: dict[str, str] = {}
        self.misfits: list[str] = []
        self.waiting: deque[str] = deque()
        self.jobs: list[str] = []
        self.others: list[str] = []
        self.skipped: list[Skipped] = []
        self.unreadable: list[str] = []

    def finish(self) -> None:
        while self.waiting:
            if len(self.jobs) + len(self.others) + len(self.waiting) > file_limits.MAX_SCANNED_FOLDERS:
                raise Refused(
                    f"The storage root holds over {file_limits.MAX_SCANNED_FOLDERS:,} folders.",
                    "Check the key pattern, or choose a root nearer to the job folders.",
                )
            path = self.waiting.popleft()
            try:
                self.visit(path)
                self.others.append(path)
            except OSError as error:
                self.unreadable.append(path)
                self.skipped.append(Skipped(path, f"It could not be listed: {trouble(error)}."))
        self.find_the_rest()
        holders = {path[:end] for path in self.jobs for end, mark in enumerate(path) if mark == "/"}
        reason = f"Its name does not fit {self.layout.text}."
        self.skipped += [
            Skipped(path, reason) for path in self.misfits if path not in holders and self.layout.text
        ]

    def visit(self, parent: str) -> None:
        entries, ids = self.look(parent)
        for entry in entries:
            if entry.kind == "file" or is_ignored(entry.name):
                continue
            path, id = f"{parent}/{entry.name}".lstrip("/"), ids.get(entry.name, "")
            job = self.layout.job_at(path)
            if self.is_known(entry, path, id):
                self.add(path, id)
            elif id in self.known.strays:
                self.skipped.append(Skipped(shown(path), "It holds another line's job folders."))
            elif reason := _passed_over(entry, path, bool(job)):
                self.skipped.append(Skipped(shown(path), reason, job.key if job else ""))
            elif not self.layout.numbered and _UNNAMED.fullmatch(as_named(entry.name)):
                self.skipped.append(Skipped(path, "It has not been given a name yet."))
            elif job:
                self.add(path, id)
            else:
                (self.waiting if self.layout.may_hold_jobs(path) else self.misfits).append(path)

    def is_known(self, entry: Entry, path: str, id: str) -> bool:
        known = id in self.known.ids or (bool(self.folded) and fold(path) in self.folded)
        return known and entry.kind == "folder" and shown(entry.name) == entry.name

    def find_the_rest(self) -> None:
        """Looks beside each known folder that lies where the pattern does not lead."""
        visited, found = {"", *self.others, *self.unreadable}, set(self.jobs)
        for parent in sorted({path.rpartition("/")[0] for path in self.known.paths - found} - visited):
            try:
                entries, ids = self.look(parent)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                self.unreadable.append(parent)
                continue
            for entry in entries:
                path, id = f"{parent}/{entry.name}", ids.get(entry.name, "")
                if path not in found and self.is_known(entry, path, id):
                    self.add(path, id)

    def look(self, parent: str) -> tuple[Sequence[Entry], Mapping[str, str]]:
        def listed() -> tuple[Sequence[Entry], Mapping[str, str]]:
            entries = sorted(self.backend.entries_at(parent))
            return entries, self.backend.folder_ids(parent.split("/") if parent else (), entries)

        return in_time(self.root, parent, listed)

    def add(self, path: str, id: str) -> None:
        self.jobs.append(path)
        if id:
            self.ids[path] = id


def _passed_over(entry: Entry, path: str, is_job: bool) -> str:
    if entry.kind == "other":
        return "It is a link, and links are not followed."
    if entry.name[0] in "_~":
        return f"Its name starts with {entry.name[0]}, which sets a folder aside."
    if shown(entry.name) != entry.name:
        return "Its name holds a backslash or a character that is not text."
    if not is_job and path.count("/") >= MAX_GROUP_DEPTH:
        return f"Groups nest at most {MAX_GROUP_DEPTH} deep."
    return ""
