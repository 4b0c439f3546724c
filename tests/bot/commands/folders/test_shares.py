"""A line whose folders are on S3, which sends no events: the periodic scan, and filing through the bot."""

import asyncio
import io

import pytest

from tests.support import quick_yaml
from tests.support.deliverable_firm import ASKING, DRAFT, accept, attached, cards, deliver, write_firm
from tests.support.doctor import chat_only, doctor  # noqa: F401
from tests.support.folders import bucket, no_machine_credentials, s3_endpoint  # noqa: F401  # noqa: F401
from tests.support.shares import HARBOR as FOLDER
from tests.support.world import CHECKER, HARBOR, TECH


@pytest.fixture
def scanned(cli, tmp_path, share, bucket, s3_endpoint, monkeypatch):  # noqa: F811
    monkeypatch.setattr("bot.jobs.folder_scan.ScanFolders.seconds", 0.3)
    bucket.add(f"{FOLDER}/Reports/26GT301-DR-000.pdf")
    firm = quick_yaml.load((path := write_firm(tmp_path, share)).read_text())
    firm["lines"][0]["storage_root"] = bucket.root
    path.write_text(quick_yaml.dump(firm))
    cli.ok("apply", path)
    monkeypatch.setattr("sys.stdin", io.StringIO("dummy-key:dummy-secret\n"))
    cli.ok("credential", "set", "geo", "storage", "--url", s3_endpoint)
    cli.ok("scan")
    return cli


async def test_a_new_folder_is_found_unasked_and_both_copies_are_filed(office, bucket):  # noqa: F811
    office.claude.script(deliver())
    sent = await office.slack.mention(TECH, HARBOR, ASKING)
    [card] = await cards(office, HARBOR, sent.ts)
    await office.slack.until(lambda: f"Filed as Reports/{DRAFT}" in card.shown, 20)
    await accept(office, CHECKER, card)
    await office.slack.until(lambda: "accepted.docx (SHA" in card.shown, 20)
    for file in await attached(office, HARBOR, sent.ts, 2):
        assert (await asyncio.to_thread(bucket.folder().read, f"Reports/{file.name}")).data == file.data

    await asyncio.to_thread(bucket.add, "2026/26GT305_Pier/Lab/a.txt")
    await office.slack.until(lambda: office.cli("rules", "26GT305").status == 0, 20)


async def test_the_live_test_finds_a_store_that_overwrites(scanned, doctor, chat_only, monkeypatch):  # noqa: F811
    assert "not overwritten" in (await doctor("--live")).passed["storage filing of geo"]

    def careless(self, existing, new, data):
        self.fs.pipe_file(self.address("/".join((*existing, *new))), data)

    monkeypatch.setattr("storage.folders.backends.s3.S3Backend._create", careless)
    assert "was overwritten" in (await doctor("--live")).failed["storage filing of geo"]
