"""`python -m tests.replicas.saved` saves a small, used database, which every later release must open.

Run it once for each release, with a new FILE, and keep the older files.
"""

import asyncio
import gzip
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from tests.benchmarks.processes import loadpath
from tests.fakes.claude import FakeClaude
from tests.fakes.slack import FakeSlack
from tests.replicas.servers import servers
from tests.support.deliverable_firm import ASKING, Share, accept, cards, deliver, write_firm
from tests.support.world import CHECKER, HARBOR, LEAD, TECH, Office, Terminal, populate, verdict

FILE = Path(__file__).parents[1] / "samples" / "release-0.1.0.db.gz"


async def use(home):
    async with FakeSlack() as slack, FakeClaude() as claude:
        populate(slack)
        office = Office(slack, claude, Terminal(home, None))
        async with servers([home], slack.env() | claude.env()):
            await slack.connected()
            await office.ask(TECH, HARBOR, "What is the density that we need?")
            claude.script(deliver())
            [card] = await cards(office, HARBOR, (await slack.mention(TECH, HARBOR, ASKING)).ts)
            await accept(office, CHECKER, card, {"Reviewer's licence": "PE 1234"})
            await slack.until(lambda: "accepted.docx (SHA" in card.shown)
            claude.default = verdict()
            await office.command(LEAD, HARBOR, "rule propose Give depths in feet.")
            await office.settled()


def main():
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        loadpath(home, "apply", write_firm(home, Share(home / "share")))
        asyncio.run(use(home))
        with closing(sqlite3.connect(home / "loadpath.db")) as database:
            database.execute("VACUUM INTO ?", (str(home / "saved.db"),))
        FILE.write_bytes(gzip.compress((home / "saved.db").read_bytes(), mtime=0))
    print(f"Wrote {FILE}")


if __name__ == "__main__":
    main()
