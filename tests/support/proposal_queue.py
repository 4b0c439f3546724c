"""A firm with many open proposals, driven through the gate, that counts Claude's calls and the cards' updates."""

import json
import time
from contextlib import asynccontextmanager, closing

from sqlalchemy import func, select

from bot import gate
from bot.commands.context import Caller
from bot.hosting import claude
from bot.jobs.prose_check import run_check
from bot.settings import Settings
from storage import orgs, proposals
from storage.database import Database
from storage.tables import notices
from storage.writer import AsyncDatabase
from tests.fakes.claude import FakeClaude
from tests.support.world import verdict
from tree.nodes import Node
from tree.org import Org
from tree.people import Grant, Person
from tree.rules import Rule

PER_AUTHOR = 10


def firm(size):
    authors = [f"tech{number}" for number in range(size // PER_AUTHOR + 1)]
    return Org("acme").put(
        Node("acme", "org", "acme"),
        *(Node(key, "line", key, "acme", token_budget=200_000) for key in ("geo", "env")),
        *(Node(key, "project", key, "geo") for key in ("P1", "P2")),
        *(Person(who, (f"slack:{who}",)) for who in ("lead", *authors)),
        *(Grant(who, "member", "acme") for who in authors),
        Grant("lead", "lead", "acme"),
        Rule("R-01", 1, "acme", "Write in English."),
    )


def tables_clash(body):
    """Claude's verdict: a rule that says "Always use tables" conflicts with one that says "Never use tables"."""
    given = json.loads(body["messages"][0]["content"])
    new, old = (
        [rule for rule in given[side] if "tables" in rule["text"]] for side in ("proposed", "existing")
    )
    return verdict(
        *((one["id"], other["id"]) for one in new for other in old if one["text"] != other["text"])
    )


class Queue:
    def __init__(self, database, db, fake, ask):
        self.database, self.db, self.claude, self.ask = database, db, fake, ask
        self.opened = 0

    def run(self, who, words, **args):
        with self.database.transaction() as tx:
            return gate.run(tx, gate.clicked(words, args), Caller(who, org="acme"), time.time())

    def propose(self, text="", node="geo", **args):
        author, self.opened = f"tech{self.opened // PER_AUTHOR}", self.opened + 1
        text = text or f"Record item number {self.opened} on each form."
        return self.run(author, "rule propose", node=node, text=text, **args).data["proposal"]

    def approve(self, id):
        return self.run("lead", "approve", id=id)

    async def check(self):
        """Runs the prose checks that are due, as the server would."""
        with self.database.transaction(writes=False) as tx:
            due = proposals.due_checks(tx, time.time())
        for org, id in due:
            await run_check(self.db, self.ask, org, id, "claude-sonnet-5-6")

    def counts(self):
        """The calls to Claude so far, and how often a card was sent or rewritten."""
        with self.database.transaction(writes=False) as tx:
            return len(self.claude.requests), tx.execute(select(func.sum(notices.c.edition))).scalar()


@asynccontextmanager
async def queue_of(home, size):
    async with FakeClaude() as fake, claude(Settings.load({"LOADPATH_HOME": str(home), **fake.env()})) as ask:
        fake.default = tables_clash
        with closing(Database(home)) as database, closing(AsyncDatabase(database)) as db:
            with database.transaction() as tx:
                orgs.save(tx, orgs.create(tx, "acme"), firm(size), time.time())
            yield Queue(database, db, fake, ask)
        assert fake.violations == []
