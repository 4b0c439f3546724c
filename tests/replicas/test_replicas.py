"""Two replicas in this process, on one PostgreSQL. Events go to whichever a test chooses."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager, closing
from contextvars import copy_context

import pytest
from sqlalchemy import text

from bot.runtime.progress import Progress
from bot.server import running
from bot.settings import Settings
from bot.slack.posting import Posting
from storage import jobs, orgs
from storage.database import Database, Disconnected
from storage.documents.cache import Cache
from tests.fakes.claude import Say
from tests.support import routines
from tests.support.platforms import teams  # noqa: F401
from tests.support.teams_world import SlackOffice, TeamsOffice, teams_firm
from tests.support.world import CHECKER, FALCON, FIRM, HARBOR, INSIDER, LEAD, TECH, database_of

QUESTION = "What is the density that we need here?"


@pytest.fixture
def replicas(postgres, model, cli, home, monkeypatch):
    @asynccontextmanager
    async def replicas(office, values, firm, path):
        for name, value in (
            values | model.env() | {"LOADPATH_DATABASE_URL": postgres.new_database()}
        ).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("bot.jobs.dispatcher.DRAIN_SECONDS", 1)
        cli.ok("apply", firm)
        async with AsyncExitStack() as stack:
            office.homes = home, home.with_name("second")
            databases = [stack.enter_context(closing(database_of(one))) for one in office.homes]
            office.urls = [
                await stack.enter_async_context(running(Settings.load(), d)) + path for d in databases
            ]
            office.chat.events_url = office.urls[0]
            yield office

    return replicas


@pytest.fixture
async def pair(replicas, workspace, model, cli):
    office = SlackOffice(workspace, model, cli)
    async with replicas(office, workspace.env(socket=False), FIRM, "/slack/events"):
        yield office


@pytest.fixture
async def teams_pair(replicas, teams, model, cli, tmp_path):  # noqa: F811
    (firm := tmp_path / "teams.yaml").write_text(teams_firm())
    async with replicas(TeamsOffice(teams, model, cli), teams.env(), firm, "/api/messages") as office:
        yield office


async def idle(office):
    await office.chat.until(lambda: not office.cli.sql("SELECT 1 FROM procrastinate_jobs"))


def take_away(office):
    """What the others do to the jobs of a replica that has fallen silent."""
    office.cli.sql("UPDATE procrastinate_jobs SET worker_id = NULL WHERE status = 'doing'")


async def test_a_thread_is_answered_in_order_and_once(pair):
    first = Say(["One", "."], pause_after=0)
    pair.claude.script(first, "Two.", "Three.")
    sent = await pair.slack.mention(TECH, HARBOR, QUESTION)
    for url in reversed(pair.urls):
        pair.slack.events_url = url
        await pair.slack.redeliver(sent)
        await pair.slack.mention(TECH, HARBOR, QUESTION, sent.ts)
    await first.paused.wait()
    assert len(pair.claude.requests) == 1
    first.resume()
    await idle(pair)
    assert [message.markdown for message in pair.slack.replies(HARBOR, sent.ts)] == ["One.", "Two.", "Three."]


async def test_a_stop_reaches_whichever_replica_has_the_work(pair):
    for url in pair.urls:
        pair.claude.script(slow := Say(["One", "."], pause_after=0))
        sent = await pair.slack.mention(TECH, HARBOR, QUESTION)
        await slow.paused.wait()
        pair.slack.events_url = url
        await pair.slack.say(TECH, HARBOR, "stop", sent.ts)
        assert "Stopped on request" in (await pair.reply(HARBOR, sent.ts)).shown


async def test_an_erasure_empties_every_cache_even_of_a_machine_that_was_off(pair, home, monkeypatch):
    await pair.ask(TECH, HARBOR, QUESTION)
    await idle(pair)
    idle_home = home.with_name("third")
    caches = [Cache(one / "cache") for one in (*pair.homes, idle_home)]
    for cache in caches:
        cache.put("file", b"Its text")
    pair.cli.ok("--as", "owner", "erase", "26GT301", "--yes")
    await pair.slack.until(lambda: not any(cache.get("file") for cache in caches[:2]))
    monkeypatch.setenv("LOADPATH_HOME", str(idle_home))
    for expected in (None, b"Read since"):
        pair.cli.ok("tree")
        assert caches[2].get("file") == expected
        caches[2].put("file", b"Read since")


async def test_a_revoked_role_holds_everywhere_at_once(pair):
    await pair.ask(TECH, HARBOR, QUESTION)
    pair.cli.ok("--as", "geo-lead", "revoke", "tech", "member", "geo")
    for url in pair.urls:
        pair.slack.events_url = url
        assert "You have no role" in (await pair.refused(TECH, HARBOR, QUESTION)).shown


async def test_a_new_guest_is_known_to_the_replica_that_was_not_told(pair):
    await asyncio.gather(*(pair.ask(INSIDER, FALCON, QUESTION) for _ in range(8)))
    pair.slack.users[INSIDER].guest = True
    await pair.slack.emit({"type": "user_change", "user": pair.slack.users[INSIDER].wire()})
    calls = len(pair.claude.requests)
    await asyncio.gather(*(pair.slack.mention(INSIDER, FALCON, QUESTION) for _ in range(8)))
    await idle(pair)
    assert len(pair.claude.requests) == calls


async def test_a_replica_that_answers_late_loses(pair, brisk):
    late = Say(["Late ", "answer."], pause_after=0)
    pair.claude.script(late, "On time.")
    sent = await pair.slack.mention(TECH, HARBOR, QUESTION)
    await pair.slack.until(lambda: pair.slack.replies(HARBOR, sent.ts))
    take_away(pair)
    await pair.reply(HARBOR, sent.ts)
    late.resume()
    await pair.slack.until(lambda: pair.cli.sql("SELECT 1 FROM requests WHERE starts > 1"))
    await idle(pair)
    assert [message.markdown for message in pair.slack.replies(HARBOR, sent.ts)] == ["On time."]
    assert pair.cli.sql("SELECT text FROM answers") == [("On time.",)]


async def test_a_late_replica_leaves_the_winners_card_in_its_place_on_teams(teams_pair, brisk):
    office, late = teams_pair, Say(["Late ", "answer."], pause_after=0)
    office.claude.script(late, Say("On time.", wait=0.2))
    sent = await office.chat.mention(TECH, HARBOR, QUESTION)
    await office.chat.until(lambda: office.cli.sql("SELECT 1 FROM requests WHERE draft <> ''"))
    take_away(office)
    winner = await office.reply(HARBOR, sent.ts)
    await office.settled()
    late.resume()
    await office.chat.until(lambda: office.cli.sql("SELECT 1 FROM requests WHERE starts > 1"))
    await idle(office)
    assert office.chat.replies(HARBOR, sent.ts) == [winner] and "On time." in winner.shown


async def test_a_replica_that_wakes_without_its_job_shows_no_progress(pair, monkeypatch):
    timers, run_late = [], Progress._run_late
    monkeypatch.setattr("bot.runtime.progress.PATIENCE_SECONDS", 0)
    monkeypatch.setattr(Progress, "_run_late", lambda progress: timers.append((copy_context(), progress)))
    pair.claude.script(late := Say(["Late ", "answer."], pause_after=0), "On time.")
    sent = await pair.slack.mention(TECH, HARBOR, QUESTION)
    await late.paused.wait()
    take_away(pair)
    await pair.reply(HARBOR, sent.ts)
    context, progress = timers[0]
    context.run(run_late, progress)
    await asyncio.sleep(0.2)
    late.resume()
    await pair.slack.until(lambda: pair.cli.sql("SELECT 1 FROM requests WHERE starts > 1"))
    await idle(pair)
    assert not pair.calls("chat.startStream")


async def test_a_late_post_is_deleted_and_its_buttons_do_nothing(pair, monkeypatch):
    thawed, real, calls = asyncio.Event(), Posting.post, []

    async def frozen_the_first_time(*args):
        calls.append(args)
        if len(calls) == 1:
            await thawed.wait()
        return await real(*args)

    monkeypatch.setattr(Posting, "post", frozen_the_first_time)
    monkeypatch.setattr("bot.runtime.progress.PATIENCE_SECONDS", 30)
    sent = await pair.slack.mention(TECH, HARBOR, QUESTION)
    await pair.slack.until(lambda: calls)
    take_away(pair)
    winner = await pair.reply(HARBOR, sent.ts)
    await pair.settled()
    held = pair.slack.hold("chat.postMessage")
    thawed.set()
    await held.reached
    late = pair.slack.replies(HARBOR, sent.ts)[1]
    assert (await pair.slack.click(CHECKER, late, "Accept")).acked
    held.release()
    await pair.slack.until(lambda: pair.slack.replies(HARBOR, sent.ts) == [winner])
    await idle(pair)
    assert pair.slack.replies(HARBOR, sent.ts) == [winner] and not pair.slack.modals(CHECKER)
    assert pair.cli.sql("SELECT posted, review FROM answers") == [(winner.ts, "open")]
    assert len(pair.claude.requests) == 1


async def test_notices_and_prose_checks_run_once(pair):
    await pair.command(LEAD, HARBOR, "rule propose Give depths in feet.")
    await pair.slack.until(pair.checks)
    await pair.settled()
    await idle(pair)
    keys = [args["metadata"]["event_payload"]["key"] for args in pair.calls("chat.postMessage")]
    assert keys and len(set(keys)) == len(keys)
    assert len(set(map(str, pair.checks()))) == len(pair.checks())


def test_a_periodic_chore_is_queued_once_for_each_turn(postgres, home):
    with closing(Database(home, postgres.new_database())) as database, database.transaction() as tx:
        for turn in (1, 1, 1, 2, 2):
            jobs.defer_for_turn(tx, jobs.Job("chore", "upkeep", {"id": "upkeep"}), turn)
        assert tx.execute(text("SELECT count(*) FROM procrastinate_jobs")).scalar() == 2


def test_a_frozen_writer_loses_the_lock_and_its_changes(postgres, home):
    with closing(Database(home, postgres.new_database())) as database:
        with pytest.raises(Disconnected), database.transaction(idle_seconds=1) as frozen:
            orgs.create(frozen, "frozen")
            with database.transaction() as tx:
                orgs.create(tx, "awake")
        with database.transaction() as tx:
            assert orgs.keys(tx) == ["awake"]


async def test_a_routine_runs_once_though_its_replica_loses_the_job(pair):
    first = Say(["Lost", "."], pause_after=0)
    pair.claude.script(first, "Status.")
    id = routines.add(pair.cli, *routines.WEEKLY, "--channel", f"slack:{HARBOR}")
    pair.cli.sql("UPDATE routines SET due = due - 7 * 86400")
    await first.paused.wait()
    take_away(pair)
    [run] = await routines.ended(pair, id)
    first.resume()
    await idle(pair)
    assert (run["result"], pair.posts(HARBOR)) == ("answered", 2)
    assert pair.cli.sql("SELECT text FROM answers") == [("Status.",)]
