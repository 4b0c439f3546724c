"""The index and the search over real folders. `--postgres` runs the same tests on PostgreSQL."""

import json
import os
import shutil
import time
from contextlib import closing

import pytest
from PIL import Image, ImageDraw, ImageFont

from bot.commands.slow import SlowContext
from storage import orgs
from storage.documents import ocr
from storage.folders.restricted.paths import mark_of
from storage.search.indexer import Indexer
from storage.search.searcher import search_files
from storage.search.sqlite import FILE_NAME
from storage.search.store import index_of
from storage.search.values import Query
from tests.support import sample_files
from tests.support.world import database_of
from tree.errors import Refused

KEYS = ["26GT301", "26GT302", "26GT399"]
HARBOR, CEDAR, FALCON = KEYS


class Firm:
    def __init__(self, root, database):
        self.root, self.database, self.slow_ctx = root, database, SlowContext(database)
        with database.transaction(writes=False) as tx:
            self.org = orgs.load(tx, "acme")

    def write(self, path, data, key=HARBOR):
        file = self.root / key / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data if isinstance(data, bytes) else data.encode())
        return file

    def search(self, *searches, keys=(HARBOR,), **narrowing):
        return self.slow_ctx.search(self.org, keys, Query(searches, **narrowing))

    def paths(self, *searches, **rest):
        return [hit.path for hit in self.search(*searches, **rest).hits]

    def gaps(self, **rest):
        return " ".join(why for _, why in self.search("anything", **rest).gaps)

    def index(self, **options):
        with index_of(self.database) as index:
            indexer = Indexer(index, self.slow_ctx.sources(self.org), ocr=True, **options)
            indexer.follow(KEYS)
        return indexer


@pytest.fixture
def firm(cli, home, tmp_path):
    for key in KEYS:
        (tmp_path / "jobs" / key).mkdir(parents=True)
    projects = [{"key": key, "restricted": key == FALCON} for key in KEYS]
    line = {"key": "geo", "storage_root": str(tmp_path / "jobs"), "key_pattern": "{YY}GT{NNN}"}
    (tmp_path / "firm.yaml").write_text(json.dumps({"key": "acme", "lines": [line | {"projects": projects}]}))
    cli.ok("apply", tmp_path / "firm.yaml")
    cli.ok("scan")
    with closing(database_of(home)) as database:
        yield Firm(tmp_path / "jobs", database)


@pytest.fixture
def large(monkeypatch):
    """As in a search of many projects, whose folders are not listed first."""
    monkeypatch.setattr("storage.search.searcher.PROJECTS_LOOKED_AT", 0)


def test_pages_are_ranked_with_no_index_made_first(firm):
    pages = ["Definitions of the loan.", "The loan bears interest.", "Financial covenants of the loan: 1.25."]
    firm.write("Legal/agreement.pdf", sample_files.pdf(*(page * 3 for page in pages)))
    firm.write("memo.txt", "Lunch on Friday")
    first, *others = firm.search("loan covenant").hits
    assert (first.project, first.path, first.page, len(others)) == (HARBOR, "Legal/agreement.pdf", 3, 2)
    assert "Financial covenants" in first.text and len(first.sha256) == 64
    assert set(firm.paths("interest", "lunch")) == {"Legal/agreement.pdf", "memo.txt"}
    assert [hit.page for hit in firm.search('"bears interest" loan').hits] == [2]
    assert firm.paths('"interest bears"') == firm.paths("absent") == []


def test_values_codes_and_unspaced_scripts_are_found_and_syntax_is_only_text(firm):
    firm.write("a.txt", "Job 26GT301-DR-7 gave 112.3 pcf\n借款人违约责任")
    firm.write("b.txt", "112, 3 and 约定")
    for words in ("112.3", "GT301", "违约", "pcf\" OR NEAR(* {terms}: \\ \0 % ' -"):
        assert firm.paths(words) == ["a.txt"]
    for searches in ((), ("?!",), ("x" * 201,), tuple("abcdefghi")):
        with pytest.raises(Refused):
            firm.search(*searches)


def test_narrowing_by_folder_kind_and_date(firm):
    os.utime(firm.write("Lab/old.csv", "Soil,Depth\nclay,1"), (1_000, 1_000))
    firm.write("Lab/new.txt", "clay")
    firm.write("Lab 2/other.txt", "clay")
    assert set(firm.paths("clay", folder="lab/")) == {"Lab/old.csv", "Lab/new.txt"}
    assert len(firm.paths("clay")) == 3 and firm.paths("clay", folder="Lab/new.txt") == ["Lab/new.txt"]
    assert firm.paths("clay", kind="spreadsheet") == firm.paths("clay", before=2_000) == ["Lab/old.csv"]
    assert firm.paths("clay", folder="Lab", after=2_000, keys=KEYS[:2]) == ["Lab/new.txt"]
    with pytest.raises(Refused, match="Did you mean Lab"):
        firm.search("clay", folder="Lba")


def test_other_projects_take_no_place_and_are_in_no_count(firm, large, monkeypatch):
    monkeypatch.setattr("storage.search.ranking.PAGES_KEPT", 2)
    firm.write("a.txt", "one mention of clay among many other words")
    for key in (CEDAR, FALCON):
        firm.write("b.txt", "clay clay", key)
        firm.write("plan.dwg", "x", key)
    firm.index()
    results = firm.search("clay")
    assert ([hit.path for hit in results.hits], results.files, results.gaps) == (["a.txt"], 1, [])
    assert firm.search("clay", keys=()).hits == []


@pytest.mark.parametrize("listed_first", [25, 0])
def test_what_changed_went_or_was_shut_is_never_quoted(firm, monkeypatch, listed_first):
    monkeypatch.setattr("storage.search.searcher.PROJECTS_LOOKED_AT", listed_first)
    fee, gone = firm.write("fee.txt", "The fee is 100"), firm.write("gone.txt", "fee")
    firm.write("Moved in/bid.txt", "The fee is secret")
    assert len(firm.paths("fee")) == 3
    was = fee.stat()
    fee.write_text("The fee is 200")
    os.utime(fee, ns=(was.st_atime_ns, was.st_mtime_ns))  # a listing shows no change
    gone.unlink()
    firm.write(f"Moved in/{mark_of('acme', FALCON)}", "")
    results = firm.search("fee")
    assert [hit.text for hit in results.hits] == ["1: The fee is 200"] and "bid" not in str(results)


def test_a_share_that_is_away_is_said_to_be_and_loses_nothing(firm):
    firm.write("a.txt", "clay")
    firm.write("Moved in/bid.docx", "x")
    firm.index()
    assert "bid.docx" in firm.gaps()
    firm.write(f"Moved in/{mark_of('acme', FALCON)}", "")
    firm.root.rename(away := firm.root.with_name("away"))
    assert firm.paths("clay") == [] and "could not be listed" in firm.gaps() and "bid" not in firm.gaps()
    away.rename(firm.root)
    assert (firm.index().indexed, firm.paths("clay")) == (0, ["a.txt"])


def test_it_says_when_it_is_behind(firm, monkeypatch, clock):
    firm.write("a.txt", "clay")
    monkeypatch.setattr("storage.search.searcher.CATCH_UP_SECONDS", -1)
    assert "behind: 1 new or changed file not searched" in firm.gaps()
    monkeypatch.setattr("storage.search.searcher.PROJECTS_LOOKED_AT", 0)
    assert "behind: 1 project of 3 not wholly" in firm.gaps(keys=KEYS)
    firm.index()
    assert firm.gaps(keys=KEYS) == ""
    clock(1)
    assert "the latest files of 3 projects may be missing" in firm.gaps(keys=KEYS)


def test_what_cannot_be_read_is_named_and_found_by_its_name(firm):
    firm.write("site plan.dwg", "x")
    firm.write("broken.docx", "x")
    (hit,) = firm.search("plans").hits
    assert (hit.path, hit.passages) == ("site plan.dwg", ())
    assert "broken.docx could not be read" in firm.gaps() and "not in a format" in firm.gaps()
    assert firm.index().indexed == 0 and firm.index(asked=True).indexed == 1


def test_one_files_name_does_not_crowd_out_other_pages(firm, monkeypatch):
    monkeypatch.setattr("storage.search.ranking.PAGES_KEPT", 3)
    monkeypatch.setattr("storage.search.searcher.PAGES_KEPT", 3)
    firm.write("ledger.pdf", sample_files.pdf(*["Cash at the bank, and nothing else at all"] * 5))
    firm.write("memo.txt", "See the ledger. " + "Other words. " * 50)
    assert firm.paths("ledger") == ["ledger.pdf", "memo.txt"]


def test_in_a_large_index_the_best_page_is_among_those_scored(firm, monkeypatch):
    for name, value in (("PAGES_SCORED", 3), ("PAGES_KEPT", 2)):
        monkeypatch.setattr(f"storage.search.ranking.{name}", value)
    pages = ["clay soil"] * 4 + ["sand soil"] * 4 + ["peat soil", "peat clay sand"] + ["rock soil"] * 12
    firm.write("a.pdf", sample_files.pdf(*(f"{page} was met in the boring at depth" for page in pages)))
    for words in ("peat clay", "clay sand", "clay sand absent"):
        assert firm.search(words).hits[0].page == 10


def scan(words):
    image = Image.new("L", (700, 120), "white")
    ImageDraw.Draw(image).text((20, 30), words, font=ImageFont.load_default(44))
    return sample_files.saved(image.save, "PDF")


def test_scans_are_not_searched_without_tesseract(firm, monkeypatch):
    monkeypatch.setattr(ocr, "program", lambda: "")
    firm.write("scan.pdf", scan("Invoice for gravel"))
    firm.index()
    assert firm.paths("gravel") == [] and "(OCR is not installed): 1." in firm.gaps()


@pytest.mark.skipif(not shutil.which("tesseract"), reason="tesseract is not installed")
def test_scans_are_searched_once_the_index_has_read_them(firm):
    firm.write("scan.pdf", scan("Invoice for gravel"))
    assert "no OCR yet" in firm.gaps()
    firm.index()
    (hit,) = firm.search("gravel").hits
    assert hit.seen and "OCR can misread" in hit.caution and firm.gaps() == ""


def test_indexing_does_not_wait_for_the_bots_write_lock(firm):
    firm.write("a.txt", "clay")
    with firm.database.transaction():
        began = time.monotonic()
        assert firm.index().indexed == 1 and time.monotonic() - began < 20


@pytest.mark.sqlite
def test_the_file_can_be_deleted_or_damaged(firm, home):
    firm.write("a.txt", "clay")
    firm.index()
    assert (home / FILE_NAME).stat().st_mode & 0o077 == 0
    (home / FILE_NAME).unlink()
    assert firm.paths("clay") == ["a.txt"]
    (home / FILE_NAME).write_bytes(b"x" * 5_000)
    with pytest.raises(Refused, match="Nothing was searched"):
        firm.search("clay")
    assert firm.paths("clay") == ["a.txt"]


def test_files_in_no_folder_are_searched_alike(firm):
    files = {"attached/a.txt": lambda: b"The covenants", "attached/b.mp4": lambda: b""}
    results = search_files(firm.slow_ctx.reader, files, Query(("covenant",)))
    assert [hit.path for hit in results.hits] == ["attached/a.txt"] and results.gaps[0][0] == "attached/b.mp4"


def test_a_spreadsheets_rows_leave_room_for_documents(firm):
    ledger = "Item,Note\n" + "".join(f"{n},{'lift repair ' * 20}\n" for n in range(2_000))
    files = {
        "ledger.csv": ledger.encode(),
        "contract.txt": b"The lift is inspected. " + b"Other terms. " * 90,
    }
    for name, data in files.items():
        firm.write(name, data)
    readers = {name: (lambda data=data: data) for name, data in files.items()}
    attached = search_files(firm.slow_ctx.sources(firm.org).reader, readers, Query(("lift repair",)))
    for hits in firm.search("lift repair").hits, attached.hits:
        assert [hit.path for hit in hits] == ["ledger.csv", "ledger.csv", "contract.txt"]
        assert "More of its pages match" in hits[1].caution
    assert firm.paths("lift repair", folder="ledger.csv") == ["ledger.csv"] * 10
