"""The job list on each runner. A job is one class and one line there, and these tests add two."""

import asyncio
import time
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import replace

import pytest

from bot.chat.platform import Chats
from bot.cli import session
from bot.commands.base import Command
from bot.jobs import kinds
from bot.jobs.base import PeriodicJob, StoredJob
from bot.jobs.remount import Remount
from bot.messages import FollowUp, Message, Reply
from bot.runtime.runtime import Runtime
from bot.server import running
from bot.settings import Settings
from storage import key_values, orgs
from storage.writer import AsyncDatabase
from tests.support.world import FIRM, database_of

RUNS = []


class Stamp(StoredJob):
    name = "stamp"

    def due(self, tx, now):
        return [("acme", id) for id in key_values.under(tx, "to stamp ")]

    async def run(self, org, id):
        RUNS.append(f"stamped {org} {id}")
        await self.runtime.db.write(lambda tx: key_values.drop(tx, f"to stamp {id}"))


class Count(PeriodicJob):
    name, seconds = "count", 600

    async def run(self, org, id):
        RUNS.append(f"counted {org}")


class AskForStamp(Command):
    words = "stamp"
    writes = operator = True

    def needs(self, ctx):
        return []

    def apply(self, ctx):
        key_values.put(ctx.tx, "to stamp S-1", "S-1")
        return Reply(Message(text="Asked."), follow_ups=(FollowUp("stamp", "S-1"),))


@pytest.fixture(autouse=True)
def added(monkeypatch):
    monkeypatch.setattr(kinds, "JOBS", [*kinds.JOBS, Stamp, Count])
    RUNS.clear()


@pytest.fixture(params=["SQLite", "PostgreSQL"])
def servers(request, workspace, model, cli, home, monkeypatch):
    """Starts one server on SQLite, or two replicas on PostgreSQL. It gives the database."""
    shared = request.param == "PostgreSQL"
    url = request.getfixturevalue("postgres").new_database() if shared else ""
    for name, value in (workspace.env(socket=False) | model.env() | {"LOADPATH_DATABASE_URL": url}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("bot.jobs.dispatcher.POLL_SECONDS", 0.05)

    @asynccontextmanager
    async def start():
        async with AsyncExitStack() as stack:
            for _ in range(2 if shared else 1):
                database = stack.enter_context(closing(database_of(home)))
                await stack.enter_async_context(running(Settings.load(), database))
            yield database

    return start


def test_jobs_have_names_of_their_own():
    names = [kind.name for kind in kinds.JOBS] + ["request", "tidy", "chore"]
    assert len(set(names)) == len(names)


def test_the_command_line_runs_an_added_job(acme):
    assert session.run(AskForStamp(), Settings.load(), "", "").message.text == "Asked."
    assert RUNS == ["stamped acme S-1"]
    assert acme.sql("SELECT 1 FROM memos WHERE id = 'to stamp S-1'") == []


async def test_servers_run_added_jobs_and_the_stored_one_once(servers, workspace, cli):
    cli.ok("apply", FIRM)
    async with servers() as database:
        await workspace.until(lambda: "counted acme" in RUNS)
        with database.transaction() as tx:
            key_values.put(tx, "to stamp S-1", "S-1")
        await workspace.until(lambda: "stamped acme S-1" in RUNS)
        await asyncio.sleep(0.2)
    assert RUNS.count("stamped acme S-1") == 1


async def test_expired_key_values_are_deleted_even_with_no_org(servers, workspace, cli, home):
    with closing(database_of(home)) as database, database.transaction() as tx:
        key_values.put(tx, "code old", "1234", 1)
        key_values.put(tx, "code lasting", "1234")
    async with servers():
        left = "SELECT id FROM memos WHERE body = '1234'"
        await workspace.until(lambda: cli.sql(left) == [("code lasting",)])


async def test_a_change_is_mounted_once_however_many_servers_see_it(
    servers, workspace, cli, tmp_path, monkeypatch
):
    mounts = []

    def mount(before, after, secret_of):
        mounts.append((before and before.revision, after.revision))

    monkeypatch.setattr("bot.jobs.remount._remount", mount)
    firm = tmp_path / "firm.yaml"
    firm.write_text(FIRM.read_text().replace("  - key: geo\n", "  - key: geo\n    remount: levels\n"))
    cli.ok("apply", firm)
    mounts.clear()
    async with servers() as database:
        await workspace.until(lambda: mounts)
        await workspace.until(lambda: not database.shared or not cli.sql("SELECT 1 FROM procrastinate_jobs"))
        with database.transaction() as tx:
            org = orgs.load(tx, "acme")
            orgs.save(tx, org, org.put(replace(org.nodes["geo"], name="Soils")), time.time())
        noted = "SELECT body FROM memos WHERE id = 'mounted acme'"
        await workspace.until(lambda: cli.sql(noted) == [(str(org.revision + 1),)])
        # A replica that hears of the change later finds it done.
        with closing(AsyncDatabase(database)) as db:
            late = Runtime.build(db, Chats({}), "")
            await Remount(late).run_after_change("acme", "")
            await late.close(0)
    assert [mount for mount in mounts if mount[1] > org.revision] == [(org.revision, org.revision + 1)]
