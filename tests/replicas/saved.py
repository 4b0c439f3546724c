"""`python -m tests.replicas.saved` saves a small, used database, which every later release must open.

Run it once for each release, and keep the older files.
"""

import asyncio
import gzip
import json
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from tests.benchmarks.processes import loadpath
from tests.fakes.claude import FakeClaude, Use
from tests.fakes.slack import FakeSlack
from tests.replicas.servers import servers
from tests.support.deliverable_firm import ASKING, Share, accept, attached, cards, deliver, write_firm
from tests.support.mcp_apps import App, in_chat, public_env
from tests.support.world import CHECKER, HARBOR, LEAD, TECH, Office, Terminal, populate, verdict

SAMPLES = Path(__file__).parents[1] / "samples"
TOTALS = {"paths": ["attached/loads.csv"], "sql": "select sum(tons) as tons from data", "send": "Totals.csv"}
SIGNED_NOTE = "{fields: [weather], review: [{name: Checker, by: reviewer}, {name: Lead, by: lead}]}"
COMMANDS = (
    ("geo-lead", "routine", "add", "26GT301", "Post the status.", "--cron", "0 9 29 2 *"),
    ("geo-lead", "budget", "set", "26GT301", "50"),
    ("geo-lead", "grant", "chemist", "viewer", "26GT302", "--until", "next Friday"),
    ("chemist", "request", "access", "26GT301"),
    ("owner", "hold", "place", "26GT302", "County claim"),
    ("owner", "break-glass", "viewer", "26GT399", "Checking the file for counsel"),
)


def file_of(release):
    return SAMPLES / f"release-{release}.db.gz"


async def use(home):
    async with FakeSlack() as slack, FakeClaude() as claude:
        populate(slack)
        office, public = Office(slack, claude, Terminal(home, None)), public_env()
        async with servers([home], slack.env() | claude.env() | public):
            await slack.connected()
            await ask_and_review(office)
            async with App(public["LOADPATH_PUBLIC_URL"], in_chat(office, TECH)).session() as app:
                await app.client.list_tools()
            claude.default = verdict()
            await office.command(LEAD, HARBOR, "rule propose Give depths in feet.")
            await office.settled()
            for command in COMMANDS:
                await asyncio.to_thread(loadpath, home, "--as", *command)
            await office.settled()


async def ask_and_review(office):
    slack, claude = office.slack, office.claude
    await office.ask(TECH, HARBOR, "What is the density that we need?")

    claude.script(deliver())
    [card] = await cards(office, HARBOR, (await slack.mention(TECH, HARBOR, ASKING)).ts)
    await accept(office, CHECKER, card, {"Reviewer's licence": "PE 1234"})
    await slack.until(lambda: "accepted.docx (SHA" in card.shown)

    claude.script(Use("files_query", TOTALS), "The loads come to 30.5 tons.")
    loads = slack.file("loads.csv", b"Truck,Tons\nA,14.2\nB,16.3\n")
    await attached(office, HARBOR, (await slack.mention(TECH, HARBOR, "Total?", files=[loads])).ts)
    await office.settled()


def sign_the_first_of_two_steps(home):
    def run(who, *command):
        return json.loads(loadpath(home, "--as", who, *command, "--json").out)

    proposal = run("geo-lead", "task", "define", "geo", "signed-note", SIGNED_NOTE)["proposal"]
    run("quality", "approve", proposal, "--unchecked")
    run("checker", "accept", run("tech", "fill", "signed-note", "26GT301", "{weather: Dry}")["answer"])


def main():
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        loadpath(home, "apply", write_firm(home, Share(home / "share")))
        loadpath(home, "scan")
        sign_the_first_of_two_steps(home)
        asyncio.run(use(home))
        with closing(sqlite3.connect(home / "loadpath.db")) as database:
            database.execute("VACUUM INTO ?", (str(home / "saved.db"),))
        file = file_of(version("loadpath"))
        file.write_bytes(gzip.compress((home / "saved.db").read_bytes(), mtime=0))
    print(f"Wrote {file}")


if __name__ == "__main__":
    main()
