"""The watcher sees job folders come, and does not look inside them."""

import asyncio
from contextlib import aclosing

import pytest
import watchfiles

from storage.folders.watch import watch
from tests.support.shares import HARBOR, PATTERN


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr("storage.folders.watch.TICK_MS", 50)
    monkeypatch.setattr("storage.folders.watch.RETRY_SECONDS", 0.1)


async def after(changes, act):
    waiting = asyncio.ensure_future(anext(changes))
    await asyncio.sleep(0.25)
    assert not waiting.done()
    act()
    return await asyncio.wait_for(waiting, 10)


async def test_new_folders_are_noticed_in_new_groups_too(disk, monkeypatch):
    watched, awatch = set(), watchfiles.awatch

    def spy(*paths, **options):
        assert not options["recursive"]
        watched.update(paths)
        return awatch(*paths, **options)

    monkeypatch.setattr(watchfiles, "awatch", spy)
    disk.add(f"{HARBOR}/Lab/a.txt")
    async with aclosing(watch({disk.root: PATTERN})) as changes:
        assert await anext(changes) == {disk.root}
        disk.add("2027/")  # while the caller is busy scanning
        assert await asyncio.wait_for(anext(changes), 10) == {disk.root}
        assert await after(changes, lambda: disk.add("2027/27GT001_Dam/")) == {disk.root}
        assert await after(changes, lambda: (disk.path / HARBOR).rename(disk.path / "26GT301")) == {disk.root}
    assert watched == {disk.root, f"{disk.root}/2026", f"{disk.root}/2027"}


async def test_a_root_that_is_mounted_later(disk):
    disk.path.rmdir()
    async with aclosing(watch({disk.root: PATTERN})) as changes:
        await anext(changes)
        assert await after(changes, lambda: disk.add(f"{HARBOR}/")) == {disk.root}


async def test_remote_roots_are_left_to_the_periodic_scan():
    assert [roots async for roots in watch({"s3://firm/Geo": PATTERN})] == []
