"""A thread that is too long to read whole loses its oldest replies, and the answer says so."""

import asyncio

import pytest

from tests.support.world import HARBOR, LEAD, TECH


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr("bot.slack.long_threads.MAX_MESSAGES", 50)
    monkeypatch.setattr("bot.slack.long_threads.PAGE_MESSAGES", 10)


async def thread_with(slack, count):
    root = await slack.say(TECH, HARBOR, "The subject")
    for number in range(count):
        slack.store(slack.draft(slack.channels[HARBOR], root.ts, LEAD, text=f"note-{number}."))
        await asyncio.sleep(0.002)
    return root.ts


def notes_seen(office, count):
    sent = str(office.claude.requests[-1]["messages"])
    assert "The subject" in sent
    return [number for number in range(count) if f"note-{number}." in sent]


async def test_a_thread_of_several_pages_is_read_whole(office):
    answer = await office.ask(TECH, HARBOR, "What came last?", await thread_with(office.slack, 45))
    assert notes_seen(office, 45) == list(range(45))
    assert "could not read all" not in answer.shown


async def test_past_the_limit_the_first_message_and_the_newest_are_kept(office):
    answer = await office.ask(TECH, HARBOR, "What came last?", await thread_with(office.slack, 120))
    seen = notes_seen(office, 120)
    assert len(seen) >= 47
    assert seen == list(range(120 - len(seen), 120))
    assert "could not read all" in answer.shown


async def test_when_slack_fails_part_way_the_newest_have_been_read(office, monkeypatch):
    monkeypatch.setattr("bot.slack.long_threads.STRETCHES", (0.9, 1))
    thread = await thread_with(office.slack, 40)
    office.slack.fail("conversations.replies", error="ekm_access_denied", when=lambda args: "latest" in args)
    answer = await office.ask(TECH, HARBOR, "What came last?", thread)
    assert 39 in notes_seen(office, 40)
    assert "could not read all" in answer.shown
