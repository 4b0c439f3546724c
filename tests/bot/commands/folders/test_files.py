"""Scanning, reading, the file tools and attachments, through the command line and chat."""

import re
from hashlib import sha256

import pytest
from aiohttp import web

from tests.fakes.claude import Use
from tests.fakes.loopback import serve
from tests.support import sample_files
from tests.support.doctor import chat_only, doctor  # noqa: F401
from tests.support.world import CHEMIST, HARBOR, IT, LEAD, TECH, WELLS, stop_periodic_jobs

PHOTO = sample_files.saved(sample_files.noise().save, "PNG")


def results(office):
    return office.claude.requests[-1]["messages"][-1]["content"]


def test_scan_creates_once_and_leaves_the_firm_file_with_nothing_to_change(acme, share, firm_file):
    for name in ("26gt303 - Café Nord", "26GT304_A", "26GT304_B", "_old"):
        (share.root / "2026" / name).mkdir()
    assert acme.ok("scan", "--dry-run")["created"] == ["26GT303"] and acme("rules", "26GT303").status == 1
    found = acme.ok("scan")
    assert found["created"] == ["26GT303"] and "R-07" in acme.rules("26GT303")
    assert [one["folder"] for one in found["skipped"]] == ["2026/26GT304_A", "2026/26GT304_B", "2026/_old"]
    revision = acme.sql("SELECT revision FROM orgs")
    assert acme.ok("scan", "geo")["created"] == [] and acme.sql("SELECT revision FROM orgs") == revision
    assert acme.ok("plan", firm_file)["changes"] == []
    assert "You may not manage" in acme.refused("--as", "tech", "scan", "geo")


def test_a_name_that_came_from_a_folder_is_not_planned_away(cli, share, firm_file):
    firm_file.write_text(re.sub(r" *name: Harbor Road\n", "", firm_file.read_text()))
    cli.ok("apply", firm_file)
    cli.ok("scan")
    assert "Harbor Road" in cli("tree").out
    assert cli.ok("plan", firm_file)["changes"] == []


def test_a_restricted_projects_folder_is_not_named(scanned, share):
    (share.root / "2026/26GT399_Falcon copy").mkdir()
    for name in ("_26GT399_Falcon", "Copy of 26gt-399 Falcon", "26GT307 26GT399 Falcon"):
        (share.root / name).mkdir()
    assert "Falcon" in scanned("scan").out
    assert "Falcon" not in (out := scanned("--as", "geo-lead", "scan").out) and "26GT399" in out


def test_read_lists_pages_finds_and_stays_inside(scanned, share):
    assert [entry["path"] for entry in scanned.ok("read", "26GT301")["entries"]] == ["Lab"]
    (share.harbor / "long report.pdf").write_bytes(sample_files.pdf(*(f"Sheet {n} " * 20 for n in range(30))))
    assert "Sheet 29" in scanned.ok("read", "26GT301", "long report.pdf", "--page", "30")["text"]
    assert scanned.ok("read", "26GT301", "--find", "112.3")["hits"][0]["path"] == "Lab/results.csv"
    assert "Only the project's own" in scanned.refused(
        "read", "26GT301", "../26GT302_Cedar Bridge/secret.txt"
    )
    assert "may not read" in scanned.refused("--as", "it", "read", "26GT301", "Lab/results.csv")


@pytest.fixture
def unscanned(acme, share):
    (share.root / "2026/26GT303_Ring Road").mkdir()


async def test_a_lead_hears_once_what_a_lines_first_folders_became(acme, unscanned, bare_office, share):
    told = await bare_office.card(LEAD, "The job folders of geo are connected")
    assert "26GT303" in told.shown and "Ring Road" in told.shown and "Falcon" not in told.shown
    (share.root / "2026/26GT305_Pier").mkdir()
    await bare_office.slack.until(lambda: acme("rules", "26GT305").status == 0, 20)
    await bare_office.settled()
    assert sum("are connected" in one.shown for one in bare_office.slack.private(LEAD)) == 1


async def test_the_live_test_files_on_a_disk_and_leaves_nothing(scanned, share, doctor, chat_only):  # noqa: F811
    before = set(share.root.iterdir())
    assert "not overwritten" in (await doctor("--live")).passed["storage filing of geo"]
    assert set(share.root.iterdir()) == before


async def test_a_new_folder_becomes_a_project_and_admins_hear_once_of_an_outage(office, share):
    (share.root / "2026/26GT305_Pier").mkdir()
    await office.slack.until(lambda: office.cli("rules", "26GT305").status == 0)
    await stop_periodic_jobs()  # a scan that has seen the share before its outage would call it cleared
    share.root.rename(away := share.root.with_name("away"))
    for _ in range(2):
        assert "could not be listed" in (await office.command(LEAD, HARBOR, "scan")).shown
    assert (
        office.cli("scan").status == 1
        and office.cli.ok("can", "tech", "ask", "26GT305")["decision"] == "allow"
    )
    assert "cannot be read" in (await office.run("doctor")).out
    away.rename(share.root)
    await office.command(LEAD, HARBOR, "scan")
    await office.card(IT, "can be read again")
    assert ["is offline" in message.shown for message in office.slack.private(IT)] == [True, False]


async def test_read_is_a_command_only_when_it_names_a_project_and_a_path(office):
    assert "112" in (await office.refused(TECH, HARBOR, "read 26GT301 Lab/results.csv")).shown
    for text in ("read Lab/results.csv", "read 26GT301 and tell me more", "fill in the gaps", "submit"):
        assert (await office.ask(TECH, HARBOR, text)).markdown == "Here is a short answer."


async def test_the_tools_record_what_they_read_and_name_what_they_could_not(office, share):
    (share.harbor / "scan.pdf").write_bytes(sample_files.pdf(sample_files.noise()))
    (share.harbor / "broken.xlsx").write_bytes(b"not a workbook")
    paths = ("Lab/results.csv", "scan.pdf", "broken.xlsx", "../26GT302_Cedar Bridge/secret.txt")
    office.claude.script(Use("files_list", {}, also=[("files_read", {"path": path}) for path in paths]))
    answer = await office.ask(TECH, HARBOR, "What is in the folder?")
    listing, table, scan, broken, outside = results(office)
    assert "scan.pdf" in listing["content"] and "112" in str(table["content"])
    assert scan["content"][1]["type"] == "document" and broken["is_error"] and outside["is_error"]
    assert "broken.xlsx could not be read" in answer.shown and "Cedar's own" not in str(
        office.claude.requests
    )
    digest = sha256((share.harbor / paths[0]).read_bytes()).hexdigest()
    assert digest in (await office.click(TECH, answer, "Why?")).shown and len(office.cli.log("tool")) == 5


async def test_policy_holds_for_the_tools_and_for_attachments(office):
    office.claude.script(Use("files_search", {"query": "a"}))
    sent = await office.slack.mention(
        CHEMIST, WELLS, "Look", files=[office.slack.file("a.txt", b"Attached words")]
    )
    answer = await office.reply(WELLS, sent.ts)
    assert "does not list files.search" in results(office)[0]["content"]
    assert "a.txt: Refused" in answer.shown and "Attached words" not in str(office.claude.requests)


async def test_a_photo_with_no_text_is_looked_at_and_stays_in_the_thread(office):
    sent = await office.slack.mention(TECH, HARBOR, "", files=[office.slack.file("image.png", PHOTO)])
    await office.reply(HARBOR, sent.ts)
    assert [block["type"] for block in results(office)] == ["text", "text", "image"]
    connect = {"id": office.slack.file("notes.txt", b"Shared words")["id"], "file_access": "check_file_info"}
    await office.slack.say(LEAD, HARBOR, "From the client", sent.ts, files=[connect])
    await office.ask(TECH, HARBOR, "And now?", sent.ts)
    assert "Shared words" in str(results(office))
    assert office.claude.requests[-1]["messages"][0]["content"][2]["type"] == "image"


async def test_one_request_is_kept_within_the_apis_limits(office, monkeypatch):
    monkeypatch.setattr("bot.tools.file_access.MAX_PICTURES", 2)
    photos = [office.slack.file("image.png", PHOTO) for _ in range(3)]
    answer = await office.reply(HARBOR, (await office.slack.mention(TECH, HARBOR, "These", files=photos)).ts)
    assert sum(block["type"] == "image" for block in results(office)) == 2
    assert "attached/image.png: One answer has no room for more pictures" in answer.shown


@pytest.mark.parametrize("trouble", ["elsewhere", "no scope", "too large"])
async def test_an_attachment_that_cannot_be_fetched_is_named(office, monkeypatch, trouble):
    visits = []

    async def visited(request):
        visits.append(request)
        return web.Response()

    runner, url = await serve([web.get("/data.csv", visited)])
    file = office.slack.file("data.csv", b"a,b\n1,2\n")
    if trouble == "elsewhere":
        file["url_private"] = file["url_private_download"] = f"{url}/data.csv"
    elif trouble == "no scope":
        office.slack.scopes.remove("files:read")
    else:
        monkeypatch.setattr("storage.file_limits.MAX_FILE_BYTES", 4)
    answer = await office.reply(HARBOR, (await office.slack.mention(TECH, HARBOR, "This", files=[file])).ts)
    await runner.cleanup()
    assert "Claude did not read everything" in answer.shown and "data.csv" in answer.shown
    assert visits == [] and "Sign in" not in str(office.claude.requests)
