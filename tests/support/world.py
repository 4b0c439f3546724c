"""The sample firm, its Slack workspace, and short ways to act in both."""

import asyncio
import json
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

from bot.jobs.dispatcher import Dispatcher
from bot.main import main
from storage.database import Database
from tree.times import DAY, day_of

FIRM = Path(__file__).parents[1] / "samples" / "firm.yaml"

OWNER, IT, QUALITY, AUDITOR = "U0OWNER", "U0IT", "U0QUALITY", "U0AUDITOR"
LEAD, CHECKER, TECH, INSIDER = "U0GEOLEAD", "U0CHECKER", "U0TECH", "U0INSIDER"
ENV_LEAD, CHEMIST, STRANGER, GUEST = "U0ENVLEAD", "U0CHEMIST", "U0STRANGER", "U0GUEST"
HARBOR, CEDAR, MILL, GEO, WELLS = "C0HARBOR", "C0CEDAR", "C0MILL", "C0GEO", "C0WELLS"
FALCON, LOBBY, BACKROOM = "G0FALCON", "C0LOBBY", "G0BACKROOM"

STAFF = {
    OWNER: "Olga Owner",
    IT: "Ivo Admin",
    QUALITY: "Quinn Quality",
    AUDITOR: "Aud Itor",
    LEAD: "Lena Lead",
    CHECKER: "Chen Checker",
    TECH: "Tomás Tech",
    INSIDER: "Ines Insider",
    ENV_LEAD: "Enzo Lead",
    CHEMIST: "Kim Chemist",
    STRANGER: "Sam Stranger",
}


def populate(slack):
    for user, name in STAFF.items():
        slack.add_user(user, name, admin=user == OWNER)
    slack.add_user(GUEST, "Gus Guest", guest=True)
    for channel in (HARBOR, CEDAR, MILL, GEO, WELLS, LOBBY):
        slack.add_channel(channel, channel[2:].lower(), set(STAFF))
    slack.add_channel(FALCON, "falcon", {INSIDER}, private=True)
    slack.add_channel(BACKROOM, "backroom", {LEAD, TECH, STRANGER, IT}, private=True)


def database_of(home):
    """The one that the program would open: PostgreSQL in a run with `--postgres`."""
    return Database(home, os.environ.get("LOADPATH_DATABASE_URL", ""), os.environ.get("LOADPATH_KEYS", ""))


COURTESY = '{%"courtesy":true%'
UNDER_WAY = "SELECT 1 FROM requests WHERE state IN ('pending', 'ready')"
BOTS = []  # the dispatchers of those that this test has started in this process


def note_running_bots(monkeypatch):
    async def noted(dispatcher):
        BOTS.append(dispatcher)
        await start(dispatcher)

    start = Dispatcher.start
    BOTS.clear()
    monkeypatch.setattr(Dispatcher, "start", noted)


def wake_bots():
    """Spares the wait of up to a second until they find what the command line has queued."""
    for dispatcher in BOTS:
        dispatcher.runtime.wake()


async def stop_periodic_jobs():
    """From here on, no scan or other periodic job overlaps what the test does."""
    for dispatcher in BOTS:
        dispatcher._schedule.tick = lambda: None
        await dispatcher._schedule.stop()


def in_days(days):
    return day_of(time.time() + days * DAY)


def verdict(*pairs, **said):
    """Claude's reply to a prose check: (proposed id, existing id) for each suspicion."""
    blank = dict.fromkeys(
        ("proposed_quote", "existing_quote", "setting_key", "proposed_value", "existing_value"), ""
    )
    found = [
        blank | {"proposed_id": new, "existing_id": old, "why": "They differ."} | said for new, old in pairs
    ]
    return json.dumps({"conflicts": found})


class Terminal:
    """Runs the command line in this process."""

    def __init__(self, home, capsys):
        self.home, self.capsys = home, capsys

    def __call__(self, *argv):
        self.capsys.readouterr()
        status = main([str(word) for word in argv])
        out, err = self.capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    def ok(self, *argv):
        result = self(*argv, "--json")
        assert result.status == 0, result.err
        return json.loads(result.out)

    def refused(self, *argv):
        result = self(*argv)
        assert (result.status, result.out) == (1, "")
        return result.err

    def land(self, author, approver, *argv):
        """Proposes and approves, with no prose check."""
        id = self.ok("--as", author, *argv)["proposal"]
        assert self.ok("--as", approver, "approve", id, "--unchecked")["state"] == "approved"
        return id

    def rules(self, node):
        return {rule["id"]: rule for rule in self.ok("rules", node)["rules"]}

    def sql(self, query, *parameters):
        if url := os.environ.get("LOADPATH_DATABASE_URL"):
            import psycopg

            with psycopg.connect(url) as database:
                rows = database.execute(query.replace("%", "%%").replace("?", "%s"), parameters)
                return rows.fetchall() if rows.description else []
        with closing(sqlite3.connect(self.home / "loadpath.db", timeout=10)) as database, database:
            return database.execute(query, parameters).fetchall()

    def log(self, action):
        return [json.loads(entry) for (entry,) in self.sql("SELECT entry FROM log WHERE action = ?", action)]


class Office:
    """People at work in the fake Slack, with a bot running against it."""

    def __init__(self, slack, claude, cli):
        self.slack, self.claude, self.cli = slack, claude, cli

    async def ask(self, user, channel, text, thread=None):
        """Returns the last message of the reply, once it is complete."""
        if thread:
            await self.delivered("request != ''")
        seen = {message.ts for message in self.slack.replies(channel, thread)} if thread else set()
        sent = await self.slack.mention(user, channel, text, thread)
        assert sent.acked
        return await self.reply(channel, thread or sent.ts, seen)

    async def reply(self, channel, thread, seen=(), timeout=10):
        """A reply ends with buttons. What follows it without any is an upload or news from the outbox."""

        def finished():
            new = [message for message in self.slack.replies(channel, thread) if message.ts not in seen]
            last = next((message for message in reversed(new) if message.buttons), None)
            if not last or last.buttons == ["Stop"] or last.streaming:
                return None
            return (last is new[-1] or not self.cli.sql(UNDER_WAY)) and last

        return await self.slack.until(finished, timeout)

    async def told(self, user, action, wanted=lambda message: True):
        """Does something, and returns the next thing that the user alone is shown.

        What was queued for them arrives first. Further pages of an earlier reply are passed over, and so is news
        of a role that could not be sent yet, as in Teams before its first call.
        """
        await self.delivered("reader = ?", self.account(user))
        late = self.cli.sql("SELECT message FROM notices WHERE due IS NOT NULL AND message LIKE ?", COURTESY)
        passed_over = ("Working on it", *(json.loads(stored)["text"] for (stored,) in late))
        before, began = len(self.slack.private(user)), time.monotonic()
        await action

        def news():
            shown = [m for m in self.slack.private(user)[before:] if getattr(m, "prompted", began) >= began]
            return [m for m in shown if not any(text in m.shown for text in passed_over) and wanted(m)]

        return (await self.slack.until(news))[0]

    async def delivered(self, which, *parameters):
        """Waits for these notices in the outbox, except any that have failed and will be tried again."""
        queued = f"SELECT 1 FROM notices WHERE due IS NOT NULL AND problem = '' AND {which}"
        if self.cli.sql(queued, *parameters):
            wake_bots()
            await self.slack.until(lambda: not self.cli.sql(queued, *parameters))

    def account(self, user):
        return f"slack:{user}"

    async def command(self, user, channel, text):
        """In Slack the reply is ephemeral, which tells it from a card that arrives at the same moment."""
        sent = self.slack.command(user, channel, text)
        return await self.told(user, sent, lambda message: getattr(message, "ephemeral", True))

    async def click(self, user, message, label):
        return await self.told(user, self.slack.click(user, message, label))

    async def refused(self, user, channel, text, thread=None):
        """A mention that gets a private word, no public one and no model call."""
        calls, posts = len(self.claude.requests), self.posts(channel)
        told = await self.told(user, self.slack.mention(user, channel, text, thread))
        await self.settled()
        assert (len(self.claude.requests), self.posts(channel)) == (calls, posts)
        return told

    async def form(self, user, message, label):
        before = len(self.slack.modals(user))
        await self.slack.click(user, message, label)
        return (await self.slack.until(lambda: self.slack.modals(user)[before:]))[0]

    async def card(self, user, words):
        """The latest private message to the user that holds these words."""

        def found():
            return [m for m in self.slack.private(user) if words in m.shown]

        if not found():
            wake_bots()
        return (await self.slack.until(found))[-1]

    async def settled(self):
        unfinished = f"{UNDER_WAY} UNION SELECT 1 FROM notices WHERE due IS NOT NULL"
        if self.cli.sql(unfinished):
            wake_bots()
            await self.slack.until(lambda: not self.cli.sql(unfinished))

    async def run(self, *argv):
        """The command line, in a thread: it may call the fake Claude, which lives on this loop."""
        return await asyncio.to_thread(self.cli, *argv)

    def posts(self, channel):
        public = ("chat.postMessage", "chat.startStream")
        return sum(method in public and args["channel"] == channel for method, args, _ in self.slack.calls)

    def calls(self, method):
        return [args for name, args, _ in self.slack.calls if name == method]

    def checks(self):
        """What Claude was asked to compare, call by call."""
        return [json.loads(r["messages"][0]["content"]) for r in self.claude.requests if "output_config" in r]

    def system(self, index=-1):
        return "\n".join(block["text"] for block in self.claude.requests[index]["system"])

    def turns(self, index=-1):
        return [(m["role"], m["content"][0].get("text")) for m in self.claude.requests[index]["messages"]]
