"""Notices job folders as they appear, are renamed or go, in local roots."""

import asyncio
import math
import os
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing, suppress

from storage import file_limits
from storage.folders.backends.kinds import is_local, open_backend
from storage.folders.scan import Listing, list_root
from tree.errors import Refused

TICK_MS = 500
RETRY_SECONDS = 15.0


async def watch(roots: Mapping[str, str]) -> AsyncGenerator[set[str], None]:
    """Given each root's key pattern, yields the roots whose folders changed: all of them at first.

    Only a root and its group folders are watched, never the inside of a job. Remote roots are left out,
    and a network mount sends no events for other machines' changes, so scan periodically as well.
    """
    local = {root: pattern for root, pattern in roots.items() if is_local(root)}
    known: dict[str, Listing] = {}
    while local:
        watched = await asyncio.to_thread(_watched, known)
        async with aclosing(_signals(watched, not known, _is_partial(known))) as signals:
            async for _ in signals:
                latest = {root: await asyncio.to_thread(_look, root, local[root]) for root in local}
                changed = {root for root in local if latest[root] != known.get(root)}
                known = latest
                if changed:
                    yield changed
                    break


async def keep_marked(root: str, mark: Callable[[], list[str]]) -> None:
    """Calls `mark` whenever a folder appears in one of those that it returned, since that may soon be dragged out."""
    from watchfiles import Change, awatch

    def is_new_folder(change: Change, path: str) -> bool:
        """Events go on bearing the old path of a watched folder that has been moved."""
        if change != Change.added:
            return path in folders and not os.path.isdir(path)
        return os.path.isdir(path) or not os.path.isdir(os.path.dirname(path))

    paths = await asyncio.to_thread(mark)
    while paths:
        folders = set(map(open_backend(root).address, paths[: file_limits.MAX_WATCHED_FOLDERS]))
        events = awatch(
            *folders, watch_filter=is_new_folder, recursive=False, rust_timeout=TICK_MS, yield_on_timeout=True
        )
        watched, looked = paths, False
        try:
            async with aclosing(events):
                async for changes in events:
                    if changes or not looked:  # one look covers the time before the watches were set
                        paths, looked = await asyncio.to_thread(mark), True
                    if changes or paths != watched:
                        break
        except (OSError, RuntimeError):  # a folder is gone already, or the system is out of watches
            paths = await asyncio.to_thread(mark)
            if paths == watched:
                await asyncio.sleep(RETRY_SECONDS)


async def _signals(folders: list[str], at_once: bool, retry: bool) -> AsyncGenerator[None, None]:
    """Yields whenever another look is due: once the watches are set, then on events and to retry."""
    from watchfiles import Change, awatch

    def about_folders(change: Change, path: str) -> bool:
        return change == Change.deleted or (change == Change.added and os.path.isdir(path))

    if at_once:
        yield
    clock, due = asyncio.get_running_loop().time, 0.0
    # A folder may be gone already, or the system out of watches.
    with suppress(OSError, RuntimeError):
        events = awatch(
            *folders, watch_filter=about_folders, recursive=False, rust_timeout=TICK_MS, yield_on_timeout=True
        )
        async with aclosing(events):
            async for changes in events:
                if changes or clock() >= due:
                    due = clock() + (RETRY_SECONDS if retry else math.inf)
                    yield
    await asyncio.sleep(RETRY_SECONDS)
    yield


def _look(root: str, pattern: str) -> Listing:
    try:
        return list_root(root, pattern)
    except Refused as refusal:
        return Listing("offline", problem=str(refusal))


def _is_partial(listings: dict[str, Listing]) -> bool:
    """Mounting a share sends no event."""
    return any(listing.status != "ok" for listing in listings.values())


def _watched(listings: dict[str, Listing]) -> list[str]:
    """Listings are breadth first, so the cap drops the deepest folders."""
    folders = (
        open_backend(root).address(path)
        for root, listing in listings.items()
        for path in ("", *listing.others[: file_limits.MAX_WATCHED_FOLDERS])
    )
    return [folder for folder in folders if os.path.isdir(folder)]
