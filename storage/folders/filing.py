"""Puts a file in a project's folder exactly once, and never over another."""

from collections.abc import Iterator
from contextlib import suppress

from storage.folders.project import Exists, ProjectFolder
from tree.errors import Refused

MAX_NAMESAKES = 20


def file_once(folder: ProjectFolder, path: str, data: bytes) -> str:
    """Returns where it is. The same bytes under its name are an earlier try, which ended unrecorded."""
    stem, dot, extension = path.rpartition(".")
    for name in (path, *(f"{stem} ({n}){dot}{extension}" for n in range(2, MAX_NAMESAKES + 1))):
        try:
            return folder.create(name, data)
        except Exists:
            found = folder.find(name)
            if found.entry.size == len(data) and folder.read(found).data == data:
                return found.path
    raise Refused(f"{MAX_NAMESAKES} other files are called {path}.", "Move them away.")


def names_in(folder: ProjectFolder, path: str) -> Iterator[str]:
    """None if the folder is not there yet, or cannot be reached just now."""
    with suppress(Refused):
        first = folder.list(path)
        for page in range(1, first.pages + 1):
            items = first.items if page == 1 else folder.list(path, page).items
            yield from (item.path.rpartition("/")[2] for item in items)
