"""How an answer reaches a channel or a personal chat."""

import asyncio

import pytest

from tests.fakes.claude import Fail, Say
from tests.support.world import CHECKER, GUEST, HARBOR, TECH

LONG = "\n\n".join(f"Paragraph {number} of a long answer." for number in range(700))


async def paused(office, channel):
    """Asks, and returns once the first words are shown."""
    reply = Say(["Half an ", "answer, **whole**."], pause_after=0)
    office.claude.script(reply)
    sent = await office.chat.mention(TECH, channel, "Does 26GT301 pass?")
    await office.chat.until(lambda: any("Half an" in m.shown for m in office.chat.replies(channel, sent.ts)))
    return reply, sent


async def test_a_channel_gets_one_message_that_is_edited(brisk, office, teams):
    reply, sent = await paused(office, HARBOR)
    reply.resume()
    answer = await office.reply(HARBOR, sent.ts)
    assert teams.replies(HARBOR) == [answer] and answer.edits >= 2
    assert answer.shown.startswith("Half an answer, whole.\n26GT301")


async def test_a_personal_chat_gets_a_stream_whose_card_can_be_rewritten(brisk, office, teams):
    chat = teams.dm(TECH)
    reply, sent = await paused(office, chat)
    assert teams.replies(chat)[-1].streaming
    reply.resume()
    answer = await office.reply(chat, sent.ts)
    assert [m for m in teams.replies(chat) if "Half an" in m.shown] == [answer] and not answer.text
    await office.settled()
    [(id,)] = office.cli.sql("SELECT id FROM answers")
    await office.command(CHECKER, teams.dm(CHECKER), f"accept {id}")
    await teams.until(lambda: "Accepted by" in answer.shown)
    assert answer.shown.count("Half an answer, whole.") == 1


@pytest.mark.parametrize("trouble", ["forbidden", "timed out", "outlived"])
async def test_a_stream_that_fails_gives_way_to_edits(brisk, office, teams, trouble, monkeypatch):
    chat, teams.streams = teams.dm(TECH), trouble != "forbidden"
    if trouble == "outlived":
        monkeypatch.setattr("bot.teams.stream.LIFETIME_SECONDS", 0)
    reply, sent = await paused(office, chat)
    teams.stream_seconds = 0
    reply.resume()
    answer = await office.reply(chat, sent.ts)
    assert [m for m in teams.replies(chat) if "Half an" in m.shown] == [answer] and "whole" in answer.shown


async def test_a_guest_who_joins_stops_an_answer_and_removes_it(brisk, office, teams):
    await paused(office, HARBOR)
    await teams.join(GUEST, HARBOR)
    await office.card(TECH, "has guests")
    assert teams.replies(HARBOR) == []


async def test_a_long_answer_goes_on_in_order_within_the_rate_limit(office, teams, monkeypatch):
    monkeypatch.setattr("tests.fakes.teams.server.SENDS_IN_A_SECOND", 3)
    teams.limited, teams.checks_cards = True, False
    office.claude.script(LONG)
    answer = await office.ask(TECH, HARBOR, "At length")
    parts = teams.replies(HARBOR, answer.thread)
    assert len(parts) > 1 and [bool(part.buttons) for part in parts[:-1]] == [False] * (len(parts) - 1)
    assert "\n".join(part.shown for part in parts).startswith(LONG.replace("\n\n", "\n"))


@pytest.mark.parametrize(
    ("method", "fault"),
    [
        ("send", {"status": 429}),
        ("update", {"status": 429}),
        ("send", {"status": 502, "after_effect": True}),
        ("send", {"after_effect": True}),
        ("update", {"status": 502, "after_effect": True}),
        ("update", {"status": 412}),
    ],
)
async def test_a_failed_call_leaves_one_answer(office, teams, method, fault):
    teams.fail(method, **fault)
    answer = await office.ask(TECH, HARBOR, "Does it pass?")
    await office.settled()
    assert teams.replies(HARBOR) == [answer] and len(office.claude.requests) == 1


async def test_an_answer_whose_placeholder_was_deleted_is_posted_anew(brisk, office, teams):
    reply, sent = await paused(office, HARBOR)
    teams.replies(HARBOR)[0].deleted = True
    reply.resume()
    assert "whole" in (await office.reply(HARBOR, sent.ts)).shown


async def test_retry_replaces_a_failure(office, teams):
    office.claude.script(Fail(400, "invalid_request_error"), "Now it works.")
    failure = await office.ask(TECH, HARBOR, "Does it pass?")
    await office.settled()
    await office.click(TECH, failure, "Retry")
    answer = await office.reply(HARBOR, failure.thread, {failure.ts})
    assert teams.replies(HARBOR) == [answer] and "Now it works." in answer.shown


async def test_a_personal_chat_keeps_its_thread_until_something_ends_it(office, teams, clock):
    async def heard(text):
        await office.ask(TECH, teams.dm(TECH), text)
        await office.settled()
        return sum(role == "assistant" for role, _ in office.turns()), "Harbor" in office.system()

    assert await heard("Does 26GT301 pass?") == (0, True)
    assert await heard("And the next lift?") == (1, True)
    assert await heard("What about Cedar Bridge?") == (0, False)
    assert await heard("new: 26GT302 again") == (0, False)
    assert "new:" not in str(office.turns())
    clock(3 / 24)
    assert await heard("26GT302 after lunch") == (0, False)


async def test_a_long_thread_is_read_whole_and_a_slow_lookup_keeps_the_order(office, teams):
    first = await teams.say(CHECKER, HARBOR, "Remark 0")
    for number in range(1, 8):
        await teams.say(CHECKER, HARBOR, f"Remark {number} for <@{TECH}>", first.ts)
    held = teams.hold("message")
    slow = asyncio.create_task(teams.mention(TECH, HARBOR, f"Slow, about <@{HARBOR}>", first.ts))
    await held.reached
    quick = asyncio.create_task(teams.mention(TECH, HARBOR, "Quick", first.ts))
    await asyncio.sleep(0.1)
    held.release()
    await asyncio.gather(slow, quick)
    await office.settled()
    heard = str(office.claude.requests[0]["messages"])
    assert "Remark 0" in heard and "Remark 7 for @Tomás Tech" in heard and "Quick" not in heard


async def test_without_consent_the_answer_says_what_was_not_seen(office, teams):
    teams.consents.clear()
    first = await office.ask(TECH, HARBOR, "First question")
    assert "did not see any file" in first.shown and "all of this thread" not in first.shown
    await teams.say(CHECKER, HARBOR, "An aside", first.thread)
    second = await office.ask(TECH, HARBOR, "Second question", first.thread)
    heard = str(office.claude.requests[-1]["messages"])
    assert "could not read all of this thread" in second.shown
    assert "First question" in heard and "An aside" not in heard


async def test_an_unseen_file_is_owned_up_to_though_a_later_message_was_seen(brisk, office, teams):
    reply, first = await paused(office, HARBOR)
    teams.fail("message", 404)
    for text in ("With a file", "With none"):
        await teams.mention(TECH, HARBOR, text, first.ts)
    reply.resume()
    await office.settled()
    assert ["did not see any file" in m.shown for m in teams.replies(HARBOR)] == [False, True, False]


async def test_an_edit_marks_the_answer_even_if_it_drops_the_mention(office, teams):
    sent = await teams.mention(TECH, HARBOR, "Does 97 % pass?")
    answer = await office.reply(HARBOR, sent.ts)
    await office.settled()
    await teams.edit(sent, "Does 79 % pass?")
    await teams.until(lambda: "edited" in answer.shown)
    assert len(office.claude.requests) == 1
