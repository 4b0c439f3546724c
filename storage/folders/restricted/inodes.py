"""Tells a local folder that was moved to another line from one on another disk that has the same inode."""

from functools import partial

from storage.folders.backends.kinds import open_backend
from storage.folders.time_limit import in_time


def is_still_at(root: str, path: str, inode: str) -> bool:
    """Whether the folder at `path` has this inode, so that one elsewhere is not it. False if that cannot be told.

    Device numbers would not do: they change at a remount, and one share may be mounted twice.
    """
    parent, _, name = path.rpartition("/")
    try:
        beside = in_time(root, path, partial(open_backend(root).entries_at, parent))
    except OSError:
        return False
    return any(entry.name == name and entry.id == inode for entry in beside)
