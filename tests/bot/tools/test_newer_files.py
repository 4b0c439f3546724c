"""An older file that is used although the thread has since been given a different one of its name."""

import os

import pytest

from bot.tool_calls.newer_files import NewerFiles, Use, Used
from storage.requests import Attachment
from tests.fakes import claude
from tests.support.deliverable_firm import cards, deliver
from tests.support.deliverables import firm_file as firm_file
from tests.support.deliverables import office as office
from tests.support.deliverables import scanned as scanned
from tests.support.deliverables import share as share
from tests.support.world import HARBOR, TECH

OLD, NEW = b"Wine,Cases\nRioja,7\n", b"Wine,Cases\nRioja,70\n"
NOTHING, TOLD, WARNED = (False, False), (True, False), (True, True)


def query(path, sql="select sum(cases) from data", **more):
    return claude.Use("files_query", {"paths": [path], "sql": sql, **more})


class Thread:
    def __init__(self, office):
        self.office, self.ts, self.count = office, None, 0

    async def turn(self, *calls, file=None, answer="Done."):
        """Whether a result of these calls told Claude of a newer file, and whether the card warns."""
        office, before = self.office, len(self.office.claude.requests)
        office.claude.script(*calls, answer)
        files = [office.slack.file(*file)] if file else None
        sent = await office.slack.mention(TECH, HARBOR, "Total?", files=files, thread=self.ts)
        self.ts, self.count = self.ts or sent.ts, self.count + 1
        card = (await cards(office, HARBOR, self.ts, self.count))[-1]
        await office.settled()
        self.results = str([one["messages"][-1] for one in office.claude.requests[before + 1 :]])
        return "may be out of date" in self.results, "sent later under the same name" in card.shown


async def test_only_a_turn_s_own_work_counts_and_a_comparison_raises_nothing(office):
    old, new, thread = "attached/r.csv", "attached/r (1).csv", Thread(office)
    assert await thread.turn(query(old, send="T.csv"), file=("r.csv", OLD)) == NOTHING
    assert await thread.turn(query(new), file=("r (1).csv", NEW)) == NOTHING
    assert await thread.turn(query(new, "select * from data limit 1"), query(old)) == WARNED
    assert await thread.turn(query(old), query(new)) == TOLD
    assert await thread.turn(query(new), query(old, send="U.csv")) == WARNED
    posted = query("attached/posted-1/T.csv", "from data")
    assert await thread.turn(posted, file=("T.csv", NEW + b"Cava,1\n")) == WARNED


async def test_the_folder_s_copy_is_older_unless_it_is_the_same_or_was_saved_since(office, share):
    [folder] = share.root.glob("2026/26GT301*")
    path, thread = folder / "cellar.csv", Thread(office)
    path.write_bytes(OLD)
    os.utime(path, (1e9, 1e9))
    read = claude.Use("files_read", {"path": "cellar.csv"})
    assert await thread.turn(read, file=("cellar.csv", OLD)) == NOTHING
    start = claude.Use("tasks_start", {"type": "density-report"})
    assert await thread.turn(read, file=("cellar.csv", NEW)) == WARNED
    os.utime(path, (4e9, 4e9))
    assert await thread.turn(read) == NOTHING
    os.utime(path, (1e9, 1e9))
    assert await thread.turn(query("cellar.csv"), start, answer=deliver()) == WARNED


async def test_a_citation_of_the_older_one_is_warned_of_and_the_thread_s_files_are_listed(office):
    thread = Thread(office)
    listing, gone = claude.Use("files_list", {"path": "attached"}), query("attached/gone.csv")
    await thread.turn(listing, gone, file=("terms.txt", b"Payment is due in 30 days."))
    assert "latest last: attached/terms.txt" in thread.results and "is not attached to" in thread.results
    search = claude.Use("files_search", {"query": ["payment"], "path": "attached"})
    cite = claude.Cite(("In 30 days.", "due in 30 days"))
    assert await thread.turn(search, file=("terms.txt", b"Payment is due at once."), answer=cite) == WARNED


@pytest.mark.parametrize(
    ("older", "sent", "alike"),
    [
        ("25GT100: Stock/cellar.csv", "Cellar (1).csv", True),
        ("25GT100: wine list.csv", "wine_list - Copy (2).csv", True),
        ("Sales (2025).csv", "Sales (2026).csv", False),
        ("week 1.csv", "week 2.csv", False),
        ("image.jpg", "image.jpg", False),
    ],
)
def test_which_names_are_alike(older, sent, alike):
    newer = NewerFiles({f"attached/{sent}": Attachment("F1", sent)}, {f"attached/{sent}": 1})
    assert newer.may_concern([Used(older, "", Use.OPENED)]) == alike
