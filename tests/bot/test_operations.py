"""Logs, metrics, health and fairness."""

import asyncio
import json
import logging
import re
import sqlite3
from contextlib import closing

import aiohttp
import pytest

from bot.logs import Formatter, request_id
from bot.runtime.fair_queue import FairQueue
from tests.fakes.claude import Fail, Say
from tests.support.world import CEDAR, HARBOR, TECH


async def get(office, path):
    async with aiohttp.ClientSession() as http, http.get(office.address + path) as response:
        return response.status, await response.text()


async def test_log_lines_carry_the_request_and_no_words(office):
    lines = []
    handler = logging.Handler()
    handler.emit = lambda record: lines.append(Formatter().format(record))
    logging.getLogger("bot").addHandler(handler)
    office.claude.script(Fail(529, "overloaded_error"))
    await office.ask(TECH, HARBOR, "A private question")
    logging.getLogger("bot").removeHandler(handler)
    [(id,)] = office.cli.sql("SELECT id FROM requests")
    assert [(line["request"], line["level"]) for line in map(json.loads, lines)] == [(id, "warning")]
    assert request_id.get() == ""


def test_an_exception_or_a_library_gives_its_place_and_not_its_text():
    try:
        raise KeyError("a private question")
    except KeyError as error:
        raised = type(error), error, error.__traceback__
    for name, text in (("bot.requests.pipeline", "Could not finish"), ("slack_sdk", "Bearer xoxb-private")):
        line = Formatter().format(logging.LogRecord(name, logging.ERROR, "x.py", 1, text, (), raised))
        assert "private" not in line and "KeyError" in line and "test_operations.py" in line


async def test_metrics_count_questions_calls_and_tokens(office):
    def value(text, name):
        return sum(map(float, re.findall(rf"^{re.escape(name)} (\S+)$", text, re.MULTILINE)))

    _, before = await get(office, "/metrics")
    await office.ask(TECH, HARBOR, "Well?")
    await office.settled()
    _, after = await get(office, "/metrics")
    for name, rise in {
        'loadpath_requests_total{outcome="answered"}': 1,
        'loadpath_model_calls_total{outcome="end_turn"}': 1,
        'loadpath_model_tokens_total{kind="output"}': office.claude.usages[0]["output_tokens"],
    }.items():
        assert value(after, name) - value(before, name) == rise
    assert "26GT301" not in after and TECH not in after


async def test_a_quiet_workspace_is_healthy_and_a_dead_socket_or_stuck_database_is_not(
    office, home, monkeypatch, caplog
):
    monkeypatch.setattr("bot.health.PROBE_SECONDS", 1)
    assert await get(office, "/healthz") == (200, "ok")
    if (home / "loadpath.db").exists():
        with closing(sqlite3.connect(home / "loadpath.db", timeout=10)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert await get(office, "/healthz") == (503, "failing: database")
    office.slack.fail("apps.connections.open", error="invalid_auth", times=50)
    await office.slack.drop_socket(abrupt=True)
    await asyncio.sleep(0.2)
    status, text = await get(office, "/healthz")
    assert status == 503 and "Socket Mode" in text
    caplog.set_level(logging.CRITICAL)
    caplog.clear()


async def test_projects_take_turns_and_a_cancelled_wait_frees_nothing_twice():
    fair_queue, order, go = FairQueue(1), [], asyncio.Event()

    async def work(project):
        async with fair_queue.place(("acme", project), lambda: asyncio.sleep(0)):
            order.append(project)
            await go.wait()

    tasks = [asyncio.create_task(work(project)) for project in "aaaaXbc"]
    await asyncio.sleep(0.01)
    tasks.pop(4).cancel()
    assert order == ["a"]
    go.set()
    await asyncio.gather(*tasks)
    await work("z")
    assert "".join(order) == "aabcaaz"


@pytest.fixture
def one_at_a_time(monkeypatch):
    monkeypatch.setenv("LOADPATH_CONCURRENCY", "1")


async def test_someone_who_has_to_wait_is_told(one_at_a_time, office):
    slow = Say(["One", "."], pause_after=0)
    office.claude.script(slow, "Two.")
    await office.slack.mention(TECH, HARBOR, "First?")
    await slow.paused.wait()
    second = await office.slack.mention(TECH, CEDAR, "Second?")
    await office.card(TECH, "in the queue")
    assert len(office.claude.requests) == 1
    slow.resume()
    assert (await office.reply(CEDAR, second.ts)).markdown == "Two."
