"""Tells what has changed in a project's folder. Whatever follows a folder asks here."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from storage.folders.backends.base import Entry
from storage.folders.project import Found, ProjectFolder
from storage.folders.restricted.paths import Shut
from tree.errors import Refused


@dataclass(slots=True)
class Changes:
    changed: list[Found] = field(default_factory=list)  # the files that are new, too
    gone: list[str] = field(default_factory=list)  # or shut
    seen: set[str] = field(default_factory=set)  # every file that was listed, and is not shut
    unlisted: list[str] = field(default_factory=list)  # why, for each folder that would not list
    shut: str = ""  # says so, if something was left out as another project's
    whole: bool = True  # False if it was stopped first


def stamp_of(entry: Entry) -> str:
    """What a listing tells of a file's version."""
    return f"{entry.size} {entry.modified}"


def changes_in(
    folder: ProjectFolder,
    known: Mapping[str, str],
    top: str = "",
    stop: Callable[[], bool] = lambda: False,
    since: float | None = None,
) -> Changes:
    """Compares what is at or below `top` with `known`, the stamp of each path. It opens no file.

    A file counts as gone only if its folder could be listed, so a share that is away loses nothing.
    A storage's feed of changes is read once for all calls with one `since`, a `time.monotonic()`.
    """
    folder = folder.as_of(time.monotonic() if since is None else since)
    changes, dark, last = Changes(), [], top
    try:
        for found in folder.walk(top):
            if isinstance(found, Shut):
                changes.shut = found.cause
            elif isinstance(found, Refused):
                changes.unlisted.append(found.cause)
                dark.append(f"{last}/")
            elif found.entry.kind == "file":
                changes.seen.add(path := found.path)
                if known.get(path) != stamp_of(found.entry):
                    changes.changed.append(found)
            elif found.parts and stop():
                changes.whole = False
                return changes
            else:
                last = found.path  # a refusal follows the folder that it is about
    except Shut as refusal:
        changes.shut = refusal.cause
    except Refused as refusal:
        changes.unlisted.append(refusal.cause)
        return changes
    inside = (path for path in known.keys() - changes.seen if not top or f"{path}/".startswith(f"{top}/"))
    changes.gone = [path for path in inside if not path.startswith(tuple(dark))]
    return changes
