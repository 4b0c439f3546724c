"""How a restricted project's folder is known: by name, and by its mark on disk and in a bucket."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from storage.file_paths import MARK
from storage.folders.backends.base import Entry
from storage.folders.backends.kinds import open_backend
from storage.folders.project import ProjectFolder
from storage.folders.restricted.marks import mark_restricted, signs_of_unlinked
from storage.folders.restricted.paths import Shut, walls_of
from storage.folders.restricted.scan_check import sift, with_marks
from storage.folders.scan import list_line
from tests.support.shares import HARBOR
from tree.nodes import Node, Watch
from tree.org import Org

FALCON = Node("26GT399", "project", "Falcon Takeover", "geo", restricted=True, folder="2026/26GT399_Falcon")
OPEN = Node("26GT301", "project", "Harbor", "geo", folder=HARBOR)


def firm(line, *projects):
    return Org("acme").put(Node("acme", "org", "Acme"), line, *projects)


@pytest.mark.parametrize(
    ("key", "name", "kind", "shut"),
    [
        ("26GT399", "Copy of 26-gt-399 (3)", "folder", True),
        ("26GT399", "bid_26GT399.xlsx", "file", True),
        ("26GT399", "27GT001 falcon", "folder", True),
        ("26GT399", "old FALCON_TAKEOVER", "folder", True),
        ("26GT399", "FalconTakeover.txt", "file", True),
        ("26GT399", "oldfalcontakeovernotes.txt", "file", True),
        ("26GT399", "FALCONTAKEOVER2.txt", "file", True),
        ("26GT399", "FalconTakeoff.txt", "file", False),
        ("26GT399", "26GT399-2-DR-001.docx", "file", False),
        ("26GT399", "26GT3990", "folder", False),
        ("26GT399", "Falcon nests", "folder", False),
        ("1001", "1001 Job", "folder", True),
        ("1001", "IMG_1001.jpg", "file", False),
        ("P1", "Proctor P-1", "folder", False),
    ],
)
def test_names_that_point_to_a_restricted_project(disk, key, name, kind, shut):
    walls = walls_of(firm(disk.line, replace(FALCON, key=key)))
    assert walls.by_entry(disk.line, f"{HARBOR}/{name}", Entry(name, kind), "26GT399-2") == (
        {key} if shut else set()
    )


def test_a_copy_under_any_name_bears_the_mark(share, monkeypatch):
    monkeypatch.setattr("storage.folders.restricted.marks.storage_options", lambda *_: share.options)
    share.add(f"{HARBOR}/own.txt", f"{FALCON.folder}/Bids/bid.txt")
    org, storage = firm(share.line, FALCON, OPEN), open_backend(share.root, share.options)
    first, again = (mark_restricted(org, share.line, secret_of=None)[FALCON.key] for _ in range(2))
    assert first.paths == again.paths != ()
    for inner in "", "/Bids":
        files = [entry.name for entry in storage.entries_at(FALCON.folder + inner) if entry.kind == "file"]
        for copy in (f"{HARBOR}/misc", "2026/27GT001_Quarry"):
            share.add(*(f"{copy}{inner}/{name}" for name in files))
    folder = ProjectFolder(share.line, OPEN, walls_of(org), share.options)
    assert [item.path for item in folder.list().items] == ["own.txt"]
    for reach in (folder.read, folder.list, lambda path: folder.create(path + ".new", b"x")):
        with pytest.raises(Shut):
            reach("misc/Bids/bid.txt")
    listing = list_line(share.line, share.options)
    sifted = sift(org, share.line, listing, signs_of_unlinked(org, share.line, listing, None))
    assert sifted.listing.jobs == (HARBOR, FALCON.folder)
    assert sifted.watched[0].watch.asked == ("geo:2026/27GT001_Quarry",)


@pytest.mark.parametrize("kind", ["file", "folder"])
def test_every_name_of_two_words_shuts_though_its_folder_is_marked(disk, kind):
    former = ("Osprey Merger", "Kite", "B2")
    walls = walls_of(firm(disk.line, replace(FALCON, former_names=former, watch=Watch(sign=MARK))))
    names = ("Falcon Takeover", "osprey-merger (2)", "Kite", "Boring B2", "Osprey nests")
    shut = [name for name in names if walls.by_entry(disk.line, name, Entry(name, kind), OPEN.key)]
    assert shut == ["Falcon Takeover", "osprey-merger (2)"]


@pytest.mark.parametrize("is_seen_missing", [True, False])
def test_a_moved_folder_is_still_marked_once_another_takes_its_place(disk, is_seen_missing):
    def marking(org):
        return with_marks(org, mark_restricted(org, disk.line, secret_of=None))

    disk.add(f"{HARBOR}/own.txt", f"{FALCON.folder}/Bids/bid.txt")
    org = marking(firm(disk.line, FALCON, OPEN))
    moved = Path(disk.root, FALCON.folder).rename(Path(disk.root, HARBOR, "misc"))
    if is_seen_missing:
        org = marking(org)
    disk.add(f"{FALCON.folder}/new.txt")
    org = marking(marking(org))
    (moved / "Offers").mkdir()
    org = marking(org)
    assert list((moved / "Offers").glob(f"{MARK}*"))
    shutil.rmtree(moved)
    assert marking(org).nodes[FALCON.key].watch.astray == ()


def test_a_job_is_not_followed_into_a_restricted_folder_that_was_moved(disk):
    disk.add(f"{HARBOR}/own.txt", f"{FALCON.folder}/Bids/bid.txt")
    org = firm(disk.line, FALCON, OPEN)
    mark_restricted(org, disk.line, secret_of=None)
    moved = Path(disk.root, FALCON.folder).rename(Path(disk.root, "2026/On hold"))
    Path(disk.root, HARBOR).rename(moved / Path(HARBOR).name)
    disk.add("2026/26GT305_Other/own.txt")
    org = org.put(replace(FALCON, watch=Watch(lost=True)))
    listing = list_line(disk.line)
    sifted = sift(org, disk.line, listing, signs_of_unlinked(org, disk.line, listing, None))
    assert sifted.listing.jobs == ("2026/26GT305_Other",)
