"""Marks guarded projects' folders, and looks for their marks elsewhere. Call these outside any transaction."""

import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from storage.file_paths import is_protected
from storage.folders.backends.base import Entry
from storage.folders.backends.kinds import is_local, open_backend
from storage.folders.backends.remembered import save_listings
from storage.folders.for_node import SecretOf, storage_options
from storage.folders.restricted.paths import (
    doubt_of,
    id_sign,
    mark_of,
    place_of,
    state_of,
    walls_of,
)
from storage.folders.scan import Listing
from storage.folders.time_limit import in_time
from storage.folders.way_in import is_anothers, require_in_place
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org

# Nearest first. A folder further down is still known by the marks above it, unless it is moved by itself.
MAX_MARKED_FOLDERS = 1_000
MAX_MARKED_REMOTE_FOLDERS = 50  # each costs a request at every scan
MAX_CHECKED_FOLDERS = 2_000
# How far a line's storage is searched, nearest first, for a folder that is not where it was.
MAX_SEARCHED_FOLDERS = 20_000
MAX_SEARCHED_REMOTE_FOLDERS = 200
MARK_TEXT = b"Loadpath keeps this folder shut to other projects, wherever it is moved or copied.\n"


Gap = Literal["", "moved", "missing", "unwritable", "partly"]


class Marked(NamedTuple):
    sign: str  # what the project's folder is now known by
    paths: tuple[str, ...] = ()  # the folders that bear its mark
    gap: Gap = ""  # why its own folder is not wholly marked where it was last seen
    astray: frozenset[str] = frozenset()  # the lines in which it was found outside its own folder
    was_bare: bool = False  # its own folder had no mark until now


class Suspect(NamedTuple):
    path: str
    keys: set[str]  # the guarded projects that it may belong to
    state: str
    by_content: bool  # and not by its name
    signs: tuple[str, ...] = ()


class Released(NamedTuple):
    states: list[tuple[str, str]]  # each place that would be shut even so, with its present state
    kept: list[str]  # the places in it that stay shut, and need an answer of their own


class _Question:
    """Keeps a scan or a watcher that has an older org from marking again what a lead has just opened."""

    def __init__(self) -> None:
        self.turn, self.opened_at = threading.Lock(), -1  # the org's revision


_questions: dict[tuple[str, ...], _Question] = {}


def _question(org: Org, line: Node, key: str, path: str) -> _Question:
    return _questions.setdefault((org.key, line.storage_root, key, path), _Question())


class _Folders:
    """A line's storage, with the credentials of one node. Paths are relative to the line's root."""

    def __init__(
        self, org: Org, line: Node, node: Node, secret_of: SecretOf, since: float | None = None
    ) -> None:
        """With `since`, it lists from the storage's feed of changes: see `Backend.as_of`."""
        self.root = line.storage_root
        self.backend = open_backend(self.root, storage_options(org, node, secret_of))
        if since is not None:
            self.backend = self.backend.as_of(since)

    def entries(self, path: str) -> list[Entry]:
        return in_time(self.root, path, partial(self.backend.entries_at, path))

    def entry(self, path: str) -> Entry | None:
        """None if nothing is there. If that cannot be told, the error is raised."""
        parent, _, name = path.rpartition("/")
        with suppress(FileNotFoundError, NotADirectoryError):
            return next((entry for entry in self.entries(parent) if entry.name == name), None)
        return None

    def id_sign(self, line: Node, path: str) -> str:
        entry = self.entry(path)
        return id_sign(line, entry) if entry else ""

    def is_anothers(self, org: Org, key: str, path: str) -> bool:
        return in_time(self.root, path, partial(is_anothers, self.backend, walls_of(org), key, path))

    def unmark(self, path: str, name: str) -> None:
        with suppress(OSError):
            in_time(self.root, path, partial(self.backend.remove, (*path.split("/"), name)))

    def mark(self, path: str, name: str) -> None:
        with suppress(FileExistsError):
            in_time(self.root, path, partial(self.backend.create, path.split("/"), (name,), MARK_TEXT))


def mark_restricted(org: Org, *lines: Node, secret_of: SecretOf, only: str = "") -> dict[str, Marked]:
    """Marks every place in these lines that is, or may be, a guarded project's, or `only` that one's.

    Those are its own folder, the places that its lead is asked about and, once its folder has left its place,
    each folder that bears its key or its sign. Another folder may have taken that place.
    """
    projects = [project for project in walls_of(org).projects.values() if only in ("", project.key)]
    marked: dict[str, Marked] = {}
    since = None if only else time.monotonic()
    for line in lines:
        sought = set()
        for project in projects:
            known = marked.get(
                project.key, Marked(project.watch.sign, astray=frozenset(project.watch.astray))
            )
            if org.is_stored_in(project, line) and (project.folder or only):
                own = _mark_own(org, line, project, secret_of, since)
                known = own._replace(paths=(*known.paths, *own.paths), astray=known.astray)
            marked[project.key] = known._replace(astray=known.astray - {line.key})
            if _may_be_astray(org, line, project, known):
                sought.add(project.key)
        asked = {
            (project.key, place.partition(":")[2])
            for project in projects
            for place in project.watch.asked
            if place.partition(":")[0] == line.key
        }
        for key, path in sorted(asked):
            marked[key] = _mark_stray(org, line, key, path, marked[key], secret_of)
        for key, path in _search(org, line, sought, secret_of, since) if sought else ():
            marked[key] = _mark_stray(org, line, key, path, marked[key], secret_of)
            if not (org.is_stored_in(org.nodes[key], line) and path == org.nodes[key].folder):
                marked[key] = marked[key]._replace(astray=marked[key].astray | {line.key})
            if marked[key].gap == "missing" and path in marked[key].paths:
                marked[key] = marked[key]._replace(gap="moved")
    save_listings()
    return marked


def _may_be_astray(org: Org, line: Node, project: Node, known: Marked) -> bool:
    was_replaced = known.was_bare and project.watch.sign == known.sign
    is_lost_elsewhere = project.watch.lost and not org.is_stored_in(project, line)
    return known.gap == "missing" or was_replaced or is_lost_elsewhere or line.key in known.astray


def holder_of(org: Org, line: str, path: str) -> Node | None:
    """The project whose folder is, or holds, this path."""
    projects = org.stored_in(org.nodes[line]) if line in org.nodes else ()
    return next((node for node in projects if node.folder and f"{path}/".startswith(f"{node.folder}/")), None)


def _mark_own(org: Org, line: Node, project: Node, secret_of: SecretOf, since: float | None) -> Marked:
    with suppress(OSError, Refused):
        if project.folder:
            folders = _Folders(org, line, project, secret_of, since)
            # A folder that is shut for another's sake still needs its own mark, so only its id is checked.
            require_in_place(folders.backend, walls_of(org), line, project)
            return _mark(org, line, project.key, folders, project.folder, own=True)
    return Marked(project.watch.sign, gap="missing")


def _mark_stray(org: Org, line: Node, key: str, path: str, known: Marked, secret_of: SecretOf) -> Marked:
    question = _question(org, line, key, path)
    with question.turn, suppress(OSError, Refused):
        if org.revision <= question.opened_at:
            return known
        folders = _Folders(org, line, holder_of(org, line.key, path) or line, secret_of)
        if path not in known.paths and (entry := folders.entry(path)) and entry.kind == "folder":
            if folders.is_anothers(org, key, path) and key not in walls_of(org).by_question(line, path):
                return known
            return known._replace(paths=(*known.paths, *_mark(org, line, key, folders, path).paths))
    return known


def _mark(org: Org, line: Node, key: str, folders: _Folders, top: str, own: bool = False) -> Marked:
    """What is under question, and another job that has strayed into the project's `own` folder, get the doubt."""
    walls, mark, doubt = walls_of(org), mark_of(org.key, key), doubt_of(org.key, key)
    entries = folders.entries(top)
    was_bare = all(entry.name != mark for entry in entries)
    own = own or not was_bare  # work goes on in a folder that was moved

    def put(path: str, names: list[str]) -> None:
        jobs = (org.find(job) for name in path[len(top) :].split("/") for job in walls.job_keys(name))
        wanted = mark if own and not any(job and job.key != key for job in jobs) else doubt
        if mark not in names and wanted not in names:
            folders.mark(path, wanted)

    try:
        put(top, [entry.name for entry in entries])
    except (OSError, Refused):
        return Marked(folders.id_sign(line, top), gap="unwritable")
    claimants = {key} | walls.by_question(line, top)
    marked, waiting, failed = [top], deque(_inner(top, entries)), False
    for _ in range(MAX_MARKED_FOLDERS if is_local(line.storage_root) else MAX_MARKED_REMOTE_FOLDERS):
        if not waiting:
            break
        path = waiting.popleft()
        try:
            entries = folders.entries(path)
            names = [entry.name for entry in entries]
            if {mark, doubt}.isdisjoint(names) and walls.by_signs(line, path, names) - claimants:
                continue  # another guarded project's, which has strayed in
            waiting += _inner(path, entries)
            put(path, names)
            marked.append(path)
        except (OSError, Refused):
            failed = True
    return Marked(mark, tuple(marked), "partly" if failed or waiting else "", was_bare=was_bare)


def _search(
    org: Org, line: Node, sought: set[str], secret_of: SecretOf, since: float | None
) -> Iterator[tuple[str, str]]:
    """Each of these projects with each outermost folder that bears its key or sign. A name alone is too common."""
    walls, owners = walls_of(org), {node.folder: node.key for node in org.stored_in(line) if node.folder}
    try:
        folders = _Folders(org, line, line, secret_of, since)
    except (OSError, Refused):
        return
    waiting = deque([("", "", sought)])
    for _ in range(MAX_SEARCHED_FOLDERS if is_local(line.storage_root) else MAX_SEARCHED_REMOTE_FOLDERS):
        if not waiting:
            return
        path, owner, keys = waiting.popleft()
        entries: Sequence[Entry] = ()
        with suppress(OSError, Refused):
            entries = folders.entries(path)
        here = keys & walls.by_signs(line, path, walls.marks_in(line, path, entries)) if path else set()
        yield from ((key, path) for key in here)
        for entry in entries:
            if entry.kind == "folder" and not entry.name.startswith(".") and not is_protected(entry.name):
                inner = f"{path}/{entry.name}".lstrip("/")
                holder = owners.get(inner, owner)
                named = (keys - here) & walls.by_key_or_id(line, inner, entry, holder)
                with suppress(OSError, Refused):  # another job may have been given the project's number
                    named = {key for key in named if not folders.is_anothers(org, key, inner)}
                yield from ((key, inner) for key in named)
                if left := keys - here - named:
                    waiting.append((inner, holder, left))


def signs_of_unlinked(org: Org, line: Node, listing: Listing, secret_of: SecretOf) -> dict[str, list[str]]:
    """The signs on and above each job folder that is new, replaced, or has been inside a restricted one.

    One that will not list is checked when it is read.
    """
    walls = walls_of(org)
    if not any(project.folder for project in walls.projects.values()):
        return {}
    visitors = {key for project in walls.projects.values() for key in project.watch.visitors}
    linked = {
        node.folder
        for node in org.stored_in(line)
        if node.key not in visitors and node.folder_id in ("", listing.ids.get(node.folder))
    }
    unlinked = [path for path in listing.jobs if path not in linked]
    signs: dict[str, list[str]] = {path: [] for path in unlinked}
    if not unlinked:
        return signs
    folders = _Folders(org, line, line, secret_of, time.monotonic())
    marks: dict[str, list[str]] = {}
    for path in unlinked:
        for folder in map(str, (PurePosixPath(path), *PurePosixPath(path).parents[:-1])):
            with suppress(OSError):
                if folder not in marks:
                    marks[folder] = walls.marks_in(line, folder, folders.entries(folder))
                signs[path] += marks[folder]
    for parent in {path.rpartition("/")[0] for path in unlinked} if walls.has_ids else ():
        with suppress(OSError):
            for entry in folders.entries(parent):
                signs.get(f"{parent}/{entry.name}".lstrip("/"), []).extend(walls.id_signs(line, entry))
    return signs


def vanished(org: Org, line: Node, secret_of: SecretOf) -> frozenset[str]:
    """The places in this line that a lead was asked about or has opened, and where nothing is any more."""
    watches = [project.watch for project in walls_of(org).projects.values()]
    places = {place for watch in watches for place in (*watch.asked, *dict(watch.opened))}
    gone = set()
    for place in places:
        key, _, path = place.partition(":")
        with suppress(OSError):
            if key == line.key and _Folders(org, line, line, secret_of).entry(path) is None:
                gone.add(place)
    return frozenset(gone)


def find_asked(org: Org, line: Node, node: Node, path: str, secret_of: SecretOf) -> Entry:
    """What a lead is about to decide on. An answer about nothing would hold for whatever came there next."""
    try:
        entry = _Folders(org, line, node, secret_of).entry(path)
    except OSError:
        raise Refused("Nothing changed: I cannot reach that folder just now.", "Try again later.") from None
    if entry is None:
        raise Refused("Nothing changed: that is no longer there.", "The question ends at the next scan.")
    return entry


def contents_of(org: Org, line: Node, node: Node, top: str, secret_of: SecretOf) -> str:
    """Changes when what is shut at `top` does, so that a lead's answer holds only for what they were asked about."""
    entry = find_asked(org, line, node, top, secret_of)
    below = (
        Entry(one.path, "other", id=one.state) for one in shut_below(org, line, node, top, True, secret_of)
    )
    return state_of(entry, *below)


def release(org: Org, line: Node, node: Node, top: str, project: str, secret_of: SecretOf) -> Released:
    """Takes the project's marks out of `top`, which is in `node`'s storage, so that any later one shuts it again.

    The lead was asked about `top`, so what in it is the project's on evidence of its own is left as it is.
    """
    folders, marks = (
        _Folders(org, line, node, secret_of),
        {mark_of(org.key, project), doubt_of(org.key, project)},
    )
    question = _question(org, line, project, top)
    with question.turn:
        question.opened_at = org.revision
        found = [one for one in shut_below(org, line, node, top, True, secret_of) if project in one.keys]
        kept = _evident(found, top, mark_of(org.key, project), is_job=top == node.folder)
        inside = tuple(f"{path}/" for path in kept)
        for one in found:
            if not f"{one.path}/".startswith(inside):
                for mark in marks.intersection(one.signs):
                    folders.unmark(one.path, mark)
    entry = find_asked(
        org, line, node, top, secret_of
    )  # only now, since taking a mark out changes a folder's state
    states = [(top, state) for state in (state_of(entry), *walls_of(org).id_signs(line, entry))]
    left = (one for one in shut_below(org, line, node, top, True, secret_of) if project in one.keys)
    states += [(one.path, one.state) for one in left if not f"{one.path}/".startswith(inside)]
    return Released(
        [(place_of(line, path), state) for path, state in states], [place_of(line, path) for path in kept]
    )


def _evident(found: list[Suspect], top: str, mark: str, is_job: bool) -> list[str]:
    """The outermost paths below `top` that bear the project's key or name, or came from its folder without `top`."""
    came_whole = not is_job and any(one.path == top and mark in one.signs for one in found)
    paths = {one.path for one in found if not one.by_content or (mark in one.signs and not came_whole)} - {
        top
    }
    return sorted(path for path in paths if paths.isdisjoint(map(str, PurePosixPath(path).parents)))


def shut_below(
    org: Org, line: Node, node: Node, top: str, inner_too: bool, secret_of: SecretOf
) -> Iterator[Suspect]:
    """Each path at or below `top` that is shut to `node`."""
    walls, folders, waiting = walls_of(org), _Folders(org, line, node, secret_of), deque([top])
    for _ in range(MAX_CHECKED_FOLDERS):
        if not waiting:
            return
        path = waiting.popleft()
        try:
            entries = folders.entries(path)
        except OSError:
            if path == top and not inner_too:
                raise Refused(
                    f"The folder of {node.key} could not be listed.",
                    "If it was moved, run `scan`. If not, try again later.",
                ) from None
            continue
        signs = walls.marks_in(line, path, entries)
        if path == top and walls.has_ids:
            with suppress(OSError):
                if own := folders.entry(path):
                    signs += walls.id_signs(line, own)
        asked = walls.by_question(line, path) if path == top else set()
        if keys := (walls.by_signs(line, path, signs) | asked) - {node.key}:
            yield Suspect(path, keys, state_of(*entries), by_content=True, signs=tuple(signs))
            if not inner_too:
                continue
        for entry in entries:
            inner = f"{path}/{entry.name}"
            if keys := walls.by_entry(line, inner, entry, node.key):
                yield Suspect(inner, keys, state_of(entry), by_content=False)
            if entry.kind == "folder" and not is_protected(entry.name) and (inner_too or not keys):
                waiting.append(inner)


def _inner(path: str, entries: list[Entry]) -> list[str]:
    return [f"{path}/{e.name}" for e in sorted(entries) if e.kind == "folder" and not is_protected(e.name)]
