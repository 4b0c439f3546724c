"""The folders inside a job's. Claude Code reads settings only where it starts, so each needs its own copy."""

from collections import deque
from typing import NamedTuple

from bot.instruction_files.mount.folder_map import Place
from bot.instruction_files.mount.mounted_file import RULES
from storage.file_paths import is_protected, shown
from storage.folders.backends.base import trouble
from storage.folders.project import strays_in
from storage.folders.restricted.paths import walls_of
from tree.org import Org

MAX_SUBFOLDERS = 2_000  # in one job


class Subfolders(NamedTuple):
    places: list[Place]
    with_rules: list[Place]  # those of `places` that hold a CLAUDE.md
    left_out: list[Place]  # as another project's. Their names may be restricted, so they bear the job's
    problem: str = ""  # why some are missing


def subfolders(org: Org, job: Place) -> Subfolders:
    """Nearest first. Hidden folders, links and whatever may be another project's are left out."""
    project, walls = job.projects[0], walls_of(org)
    line = org.folder_line(project)
    assert line  # a project has one
    others = {tuple(node.folder.split("/")) for node in job.below}
    found: list[Place] = []
    with_rules: list[Place] = []
    left_out: list[Place] = []
    waiting, problem = deque([job.parts]), ""
    while waiting:
        parts = waiting.popleft()
        try:
            entries = job.backend.entries(parts)
            strays = strays_in(job.backend, walls, line, project, parts, entries)
        except OSError as error:
            problem = f"A folder in it could not be listed: {trouble(error)}."
            continue
        path = "/".join(parts)
        if parts != job.parts:
            if walls.by_signs(line, path, walls.marks_in(line, path, entries)) - {project.key}:
                left_out.append(Place(job.backend, parts, job.name, job.nodes))
                continue
            if len(found) == MAX_SUBFOLDERS:
                problem = f"Only the nearest {MAX_SUBFOLDERS:,} folders in it get settings."
                break
            name = "/".join((job.name, *map(shown, parts[len(job.parts) :])))
            found.append(Place(job.backend, parts, name, job.nodes))
            if any(entry.name.lower() == RULES[0].lower() for entry in entries):
                with_rules.append(found[-1])
        folders = [
            entry
            for entry in entries
            if entry.kind == "folder"
            and not (entry.name.startswith(".") or is_protected(entry.name))
            and job.backend.addressable(entry.name)
            and (*parts, entry.name) not in others
        ]
        for entry in sorted(folders, key=lambda entry: entry.name):
            if entry.name in strays or walls.by_entry(line, f"{path}/{entry.name}", entry, project.key):
                left_out.append(Place(job.backend, (*parts, entry.name), job.name, job.nodes))
            else:
                waiting.append((*parts, entry.name))
    return Subfolders(found, with_rules, left_out, problem)
