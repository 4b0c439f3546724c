"""The checks that a folder is a project's, which every reader and writer makes just before it goes in."""

from collections.abc import Sequence
from functools import partial

from storage.folders.backends.base import Backend, Entry
from storage.folders.restricted.paths import Shut, Walls
from storage.folders.scan import is_in_place
from storage.folders.time_limit import in_time
from tree.errors import Refused
from tree.nodes import Node


def require_own(backend: Backend, walls: Walls, line: Node, project: Node, entries: Sequence[Entry]) -> None:
    """Refuses a folder that is shut, or is not the project's. `entries` are its own. May raise an OSError."""
    path, parts = project.folder, project.folder.split("/")
    signs = walls.marks_in(line, path, entries)
    if walls.has_ids:
        beside = in_time(line.storage_root, path, partial(backend.entries, parts[:-1]))
        signs += [sign for entry in beside if entry.name == parts[-1] for sign in walls.id_signs(line, entry)]
    if (walls.by_question(line, path) | walls.by_signs(line, path, signs)) - {project.key}:
        raise Shut("The project's folder is", project.key)
    require_in_place(backend, walls, line, project)


def require_in_place(backend: Backend, walls: Walls, line: Node, project: Node) -> None:
    """Refuses a path that now leads to another folder than the project's, whatever above it has changed."""

    if not (project.folder_id or project.found_id or walls.recorded_ids):
        return  # no id is recorded, so there is nothing to ask the storage

    def is_own() -> bool:
        if not is_in_place(backend, project):
            return False
        return bool(project.folder_id) or not is_anothers(backend, walls, project.key, project.folder)

    if not in_time(line.storage_root, project.folder, is_own):
        raise Refused(
            f"The folder of {project.key} has been moved or renamed, or replaced: another is in its place.",
            f"If that is the same job's, as after a restore, a lead can run `folder confirm {project.key}`."
            if project.found_id
            else "The next scan looks for it. A lead can run `scan` now.",
        )


def is_anothers(backend: Backend, walls: Walls, key: str, path: str) -> bool:
    """Whether the folder is known, by its id, to be that of another project than this one."""
    owners = walls.recorded_ids.get(backend.folder_id(path.split("/")), []) if walls.recorded_ids else []
    return bool(owners) and all(one.key != key for one in owners)
