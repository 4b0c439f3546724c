"""Finds job folders that were put where no scan looks, such as _Done. The files mounted in them went along."""

from collections import deque
from contextlib import suppress

from storage import file_limits
from storage.folders.backends.base import Backend
from tree.folder_lookup import folders_of
from tree.folder_owners import address
from tree.keys import fold
from tree.nodes import Node
from tree.org import Org

SEARCH_DEPTH = 4


def parked(org: Org, line: Node, backend: Backend, projects: list[Node], taken: set[str]) -> dict[str, str]:
    """Each project's folder by its id or, if none was recorded, by its whole name or its key.

    One that two folders could be is left out. It does not look into `taken`, or any other job's folder.
    """
    by_id = {one.folder_id: one.key for one in projects if one.folder_id}
    by_name = {
        fold(one.folder.rpartition("/")[2] or one.key): one.key for one in projects if not one.folder_id
    }
    found: dict[str, list[str]] = {}
    waiting, listed = deque[tuple[str, ...]]([()]), 0
    while waiting and (listed := listed + 1) <= file_limits.MAX_SCANNED_FOLDERS:
        parts = waiting.popleft()
        for name, id in _folders_in(backend, parts).items():
            path = "/".join((*parts, name))
            if path in taken:
                continue
            starts = (fold(name), *(fold(name.partition(gap)[0]) for gap in " _"))
            if key := by_id.get(id) or next((by_name[one] for one in starts if one in by_name), ""):
                found.setdefault(key, []).append(path)
            elif len(parts) + 1 < SEARCH_DEPTH and not folders_of(org).owner(
                address(line.storage_root, path)
            ):
                waiting.append((*parts, name))
    return {key: paths[0] for key, paths in found.items() if len(paths) == 1}


def _folders_in(backend: Backend, parts: tuple[str, ...]) -> dict[str, str]:
    """The id of each, by its name."""
    with suppress(OSError):
        entries = backend.entries_at("/".join(parts))
        ids = backend.folder_ids(parts, entries)
        names = (one.name for one in entries if one.kind == "folder" and not one.name.startswith("."))
        return {name: ids.get(name, "") for name in names}
    return {}
