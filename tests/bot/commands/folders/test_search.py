"""`search`, `index`, Claude's search and the job behind them, with rights and erasure."""

import asyncio
from contextlib import closing

import pytest

from bot.jobs.search_index import FollowFolders
from storage.documents import isolation
from storage.search import erasure
from storage.search.store import index_of
from tests.fakes.claude import Cite, Use
from tests.support.stored_bytes import places_of
from tests.support.world import HARBOR, INSIDER, LEAD, TECH, database_of

LEDGER = b"Account,Amount\n" + b"Rent,5\n" * 200


@pytest.fixture
def share(share):
    for folder in share.root.glob("2026/*"):
        (folder / "loan.txt").write_text(f"The covenants of {folder.name}")
    return share


@pytest.fixture
def brisk_job(monkeypatch):
    monkeypatch.setattr(FollowFolders, "seconds", 0.05)


def found(cli, *words, who=()):
    return sorted((hit["project"], hit["path"]) for hit in cli.ok(*who, "search", *words)["hits"])


def indexed(home, key="26GT301"):
    with closing(database_of(home)) as database, index_of(database) as index, index.transaction() as tables:
        return set(tables.files("acme", [key])[key])


def test_a_search_covers_what_the_caller_may_read_and_a_restricted_project_only_by_name(scanned):
    both = [("26GT301", "loan.txt"), ("26GT302", "loan.txt")]
    assert scanned.ok("index")["files"] == 5 and scanned.ok("index")["indexed"] == 0
    assert (
        found(scanned, "acme", "covenant") == found(scanned, "geo", "covenant", who=("--as", "tech")) == both
    )
    assert found(scanned, "26GT399", "covenant", who=("--as", "insider")) == [("26GT399", "loan.txt")]
    assert "no project that you may" in scanned.refused("--as", "it", "search", "acme", "covenant")
    assert "26GT" not in scanned.refused("--as", "insider", "search", "acme", "covenant")
    assert "Falcon" not in scanned.refused("--as", "tech", "search", "26GT399", "covenant")
    scanned.ok("--as", "geo-lead", "grant", "insider", "viewer", "26GT302")
    assert found(scanned, "acme", "covenant", who=("--as", "insider")) == both[1:]
    assert scanned.ok("--as", "insider", "index", "geo")["files"] == 3
    assert scanned.ok("index", "26GT301", "--rebuild")["indexed"] == 2
    (hit,) = scanned.ok("search", "26GT301", "112.3", "--kind", "spreadsheet", "--since", "2020-01-01")[
        "hits"
    ]
    assert hit["text"] in scanned.ok("read", hit["project"], hit["path"], "--page", hit["page"])["text"]


async def test_claude_searches_the_folder_and_attachments_and_people_search_in_chat(office):
    office.claude.script(
        Use("files_search", {"query": ["covenant"], "since": "last week"}),
        Use("files_search", {"query": ["covenant", "guarantor"]}),
        Cite(("Yes.", "The covenants of")),
    )
    sent = await office.slack.mention(TECH, HARBOR, "Any?", files=[office.slack.file("n.txt", b"Guarantors")])
    answer = await office.reply(HARBOR, sent.ts)
    blocks = office.claude.requests[-1]["messages"][-1]["content"][0]["content"]
    assert [block["source"] for block in blocks] == ["attached/n.txt", "loan.txt", "Loadpath"]
    assert "loan.txt" in answer.shown and "did not read" not in answer.shown
    reply = await office.command(TECH, HARBOR, "search covenant")
    assert "The covenants of 26GT301" in (await office.click(TECH, reply, "Read loan.txt, p. 1")).shown


async def test_a_line_is_searched_from_a_projects_channel_with_roles_only_on_its_projects(office):
    for key in ("26GT301", "26GT302"):
        await office.command(LEAD, HARBOR, f"grant insider viewer {key}")
    shown = (await office.command(INSIDER, HARBOR, "search geo covenant")).shown
    assert "Search of geo" in shown and "covenants of 26GT302" in shown and "26GT399" not in shown
    assert "Search of 26GT301" in (await office.command(INSIDER, HARBOR, "search env covenant")).shown


async def test_accepted_answers_are_found_until_they_are_erased_and_then_no_byte_is_left(office, share, home):
    cli = office.cli
    office.claude.script("Use zebrafish grout.")
    await office.ask(TECH, HARBOR, "Which?")
    await office.settled()
    ((id,),) = cli.sql("SELECT id FROM answers")
    assert found(cli, "26GT301", "grout") == []
    cli.ok("--as", "geo-lead", "accept", id)
    assert found(cli, "geo", "grout", "--kind", "accepted") == [("26GT301", id)]
    assert cli.ok("read", "26GT301", id)["text"] == "Use zebrafish grout."

    office.claude.script(Use("files_search", {"query": ["grout"]}), "As before.")
    await office.ask(LEAD, HARBOR, "And now?")
    await office.settled()
    ((later,),) = cli.sql("SELECT id FROM answers WHERE id != ?", id)
    assert f"may quote it: {later}" in cli.refused("--as", "owner", "erase", "--answer", id)

    (share.harbor / "gone.txt").write_text("zebracrossing")
    cli.ok("index")
    (share.harbor / "gone.txt").unlink()
    assert places_of(home, "zebra").keys() >= {"zebrafish", "zebracrossing"}
    cli.ok("--as", "owner", "erase", "26GT301", "--yes")
    await office.slack.until(lambda: not cli.sql("SELECT 1 FROM memos WHERE id LIKE 'unindex %'"))
    assert places_of(home, "ebra") == {} and found(cli, "26GT301", "grout") == []


async def test_retention_takes_answers_out_of_the_index_and_leaves_the_files(office, home):
    office.claude.script("Use grout.")
    await office.ask(TECH, HARBOR, "Which?")
    await office.settled()
    ((id,),) = office.cli.sql("SELECT id FROM answers")
    office.cli.ok("--as", "geo-lead", "accept", id)
    office.cli.ok("index")
    assert id in indexed(home)
    office.cli.sql("UPDATE answers SET text = ''")
    with closing(database_of(home)) as database, database.transaction() as tx:
        erasure.schedule(tx, "acme", ["26GT301"], files_too=False)
    assert indexed(home) == {"loan.txt", "Lab/results.csv"}


async def test_the_running_bot_follows_the_folders_unasked(brisk_job, office, home):
    async with asyncio.timeout(20):
        while indexed(home) != {"loan.txt", "Lab/results.csv"}:
            await asyncio.sleep(0.05)


@pytest.fixture
def table_loads(share, monkeypatch):
    """Lists each loading of a file's tables. The ledger counts as large."""
    loads, call = [], isolation.call

    def counting(function, data, *arguments, **rest):
        if function.endswith("load:packed"):
            loads.append(data)
        return call(function, data, *arguments, **rest)

    monkeypatch.setattr(isolation, "call", counting)
    monkeypatch.setattr("storage.search.contents.LARGE_SPREADSHEET_BYTES", 1_000)
    (folder,) = share.root.glob("2026/26GT301*")
    (folder / "ledger.csv").write_bytes(LEDGER)
    return loads


def test_indexing_loads_large_spreadsheets_for_their_first_query(scanned, share, table_loads):
    (ledger,) = share.root.glob("2026/*/ledger.csv")
    ledger.with_name("no-table.csv").write_bytes(blank := b" \n" * 600)
    scanned.ok("index")
    assert table_loads == [blank, LEDGER]
    assert scanned.ok("query", "26GT301", "ledger.csv", "select sum(amount) from data")["rows"] == [[1_000]]
    assert len(table_loads) == 2
    ledger.write_bytes(LEDGER + b"Fuel,7\n")
    assert found(scanned, "26GT301", "fuel") == [("26GT301", "ledger.csv")] and len(table_loads) == 2
    assert scanned.ok("query", "26GT301", "ledger.csv", "select sum(amount) from data")["rows"] == [[1_007]]


async def test_the_running_bot_loads_large_spreadsheets_unasked(table_loads, brisk_job, office, home):
    async with asyncio.timeout(20):
        while "ledger.csv" not in indexed(home):
            await asyncio.sleep(0.05)
    assert table_loads == [LEDGER]
