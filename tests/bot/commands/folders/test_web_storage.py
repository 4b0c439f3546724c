"""A line whose folders are on SharePoint or Google Drive: filing through the bot, the index, and the live test."""

import asyncio
import io

import docx
import pytest

from storage.documents.writers.workbook import Sheet, as_xlsx
from tests.fakes.claude import Use
from tests.support import quick_yaml
from tests.support.deliverable_firm import ASKING, DRAFT, accept, cards, deliver, write_firm
from tests.support.doctor import chat_only, doctor  # noqa: F401
from tests.support.folders import drive, library, web_share  # noqa: F401
from tests.support.shares import HARBOR as FOLDER
from tests.support.world import CHECKER, HARBOR, TECH


@pytest.fixture
def fake(web_share):  # noqa: F811
    web_share.add(f"{FOLDER}/Lab/a.txt", "2026/26GT399_Falcon Takeover/Bids/a.txt")
    return web_share.fake


@pytest.fixture
def scanned(cli, tmp_path, share, fake, monkeypatch):
    firm = quick_yaml.load((path := write_firm(tmp_path, share)).read_text())
    firm["lines"][0]["storage_root"] = fake.root("Jobs/Geo")
    path.write_text(quick_yaml.dump(firm))
    cli.ok("apply", path)
    monkeypatch.setattr("sys.stdin", io.StringIO(fake.secret()))
    cli.ok("credential", "set", "geo", "storage", "--url", fake.url)
    cli.ok("scan")
    return cli


async def test_a_card_links_to_the_filed_copy_which_can_be_accepted(office, fake):
    office.claude.script(deliver())
    sent = await office.slack.mention(TECH, HARBOR, ASKING)
    [card] = await cards(office, HARBOR, sent.ts)
    await office.slack.until(lambda: f"Filed as Reports/{DRAFT}" in card.shown, 20)
    filed = fake.find(f"Jobs/Geo/{FOLDER}/Reports/{DRAFT}")
    links = [part.partition("'")[0] for part in str(card.blocks).split("'url': '")[1:]]
    assert [link for link in links if link.endswith(DRAFT) or filed.id in link]
    await accept(office, CHECKER, card)
    await office.slack.until(lambda: "accepted.docx (SHA" in card.shown, 20)


def google_files(fake, density):
    document = docx.Document()
    document.add_paragraph(f"Peat at {density}")
    document.save(file := io.BytesIO())
    fake.add(f"Jobs/Geo/{FOLDER}/Log", file.getvalue(), "document")
    fake.add(
        f"Jobs/Geo/{FOLDER}/Tests", as_xlsx([Sheet("A", ["Soil"], [[f"Peat at {density}"]])]), "spreadsheet"
    )


@pytest.mark.parametrize("web_share", ["drive"], indirect=True)
async def test_a_google_file_has_changed_only_when_it_is_edited(office, fake):
    google_files(fake, 112.3)
    await asyncio.to_thread(office.cli.ok, "index")
    hits = (await asyncio.to_thread(office.cli.ok, "search", "26GT301", "peat"))["hits"]
    assert {hit["path"] for hit in hits if "Peat at 112.3" in hit["text"]} == {"Log.docx", "Tests.xlsx"}

    reads = (Use("files_read", {"path": path}) for path in ("Log.docx", "Tests.xlsx"))
    office.claude.script(*reads, deliver(), "It is peat.")
    sent = await office.slack.mention(TECH, HARBOR, ASKING)
    [card] = await cards(office, HARBOR, sent.ts)
    await office.slack.mention(TECH, HARBOR, "Which soil is it?", thread=sent.ts)
    await office.slack.until(lambda: len(office.claude.requests) == 4, 20)
    await office.settled()
    told = str(office.claude.requests[-1])
    assert "Log.docx" in told and "Changed since you read it" not in told

    held = (await accept(office, CHECKER, card)).shown
    assert "1 later message" in held and "has changed" not in held + card.shown

    google_files(fake, 101.3)
    held = (await accept(office, CHECKER, card)).shown
    assert "Log.docx has changed since" in held and "Tests.xlsx has changed since" in held


def test_the_scan_and_the_index_go_by_the_feed(scanned, fake):
    assert fake.ls("Jobs/Geo/2026/26GT399_Falcon Takeover")[0].startswith(".loadpath-restricted-")
    scanned.ok("index")
    scanned.ok("scan")
    fake.add(f"Jobs/Geo/{FOLDER}/Lab/Boring #1.txt", "Peat at nine feet")
    fake.calls.clear()
    scanned.ok("scan")
    assert len(fake.calls) <= 6
    scanned.ok("index")
    assert "Boring #1.txt" in scanned("search", "26GT301", "peat").out


async def test_the_live_test_files_and_leaves_nothing(scanned, fake, doctor, chat_only, monkeypatch):  # noqa: F811
    monkeypatch.setattr("sys.stdin", io.StringIO())
    before, checked = fake.ls("Jobs"), await doctor("--live")
    assert "not overwritten" in checked.passed["storage filing of geo"] and fake.ls("Jobs") == before
    assert "tells what has changed" in checked.passed["storage changes of geo"]
    fake.read_only = fake.no_feed = True
    checked = await doctor("--live")
    assert "access was denied" in checked.passed["storage filing of geo"]
    assert "lists every folder" in checked.passed["storage changes of geo"]
