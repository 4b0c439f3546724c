"""The sample firm with job folders, a connector and an account for it on each of two projects."""

import asyncio
import io
import json

import pytest

from tests.fakes.claude import Use
from tests.fakes.connector import FakeConnector
from tests.support.world import FIRM, HARBOR, TECH

HARBOR_TOKEN, CEDAR_TOKEN = "harbor-token-1234", "cedar-token-5678"
MAIL = {"project": "26GT301", "to": "a@example.com", "body": "Hello"}
READ = ("files_read", {"path": "notes.txt"})


def call(tool, **arguments):
    return Use("connectors_call", {"tool": f"crm.{tool}", "arguments": arguments})


def results(office, index=-1):
    return [block["content"] for block in office.claude.requests[index]["messages"][-1]["content"]]


def last_turn(office):
    return json.dumps(office.claude.requests[-1]["messages"][-1], ensure_ascii=False)


async def paused(office, *script, user=TECH, thread=None):
    before = len(office.slack.private(user))
    office.claude.script(*script)
    sent = await office.slack.mention(TECH, HARBOR, "Do it", thread)
    cards = await office.slack.until(
        lambda: [m for m in office.slack.private(user)[before:] if "Allow once" in m.buttons]
    )
    await office.settled()
    return thread or sent.ts, cards[0]


def offered(office, index=-1):
    return {tool["name"] for tool in office.claude.requests[index]["tools"]}


def policy(office, *options):
    office.cli.land("tech", "geo-lead", "policy", "propose", "geo", *options)


@pytest.fixture
def firm_file(tmp_path):
    for project, text in (
        ("26GT301_Harbor Road", "Harbor notes"),
        ("26GT302_Cedar Bridge", "Cedar's own figures"),
    ):
        (tmp_path / "jobs" / project).mkdir(parents=True)
        (tmp_path / "jobs" / project / "notes.txt").write_text(text)
    text = FIRM.read_text().replace('"web.*", "documents', '"web.*", "crm.*", code.execute, "documents')
    storage = 'storage_root: jobs\n    key_pattern: "{YY}GT{NNN}_{Name}"\n    policy: {domains: [astm.org, usgs.gov]}'
    (tmp_path / "firm.yaml").write_text(text.replace('policy: {deny: ["web.*"]}', storage))
    return tmp_path / "firm.yaml"


@pytest.fixture
def give(cli, monkeypatch):
    def give(secret, *argv):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{secret}\n"))
        return cli(*argv[: 2 * (argv[0] == "--as")], "credential", "set", *argv[2 * (argv[0] == "--as") :])

    return give


@pytest.fixture
async def crm(acme, give):
    async with FakeConnector() as crm:
        crm.tokens |= {HARBOR_TOKEN, CEDAR_TOKEN}
        acme.ok("scan")
        acme.ok("connector", "add", "crm", crm.url)
        assert give(HARBOR_TOKEN, "26GT301", "crm").status == give(CEDAR_TOKEN, "26GT302", "crm").status == 0
        await asyncio.to_thread(acme.ok, "connector", "refresh", "crm")
        acme.ok("--as", "quality", "connector", "class", "crm.lookup", "read-only")
        yield crm
