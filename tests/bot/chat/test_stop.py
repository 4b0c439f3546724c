"""A long answer says what Claude is doing, and its asker can stop it."""

from copy import copy

import pytest

from tests.fakes.claude import Say, Use
from tests.support.accounts import paused
from tests.support.world import CHECKER, GUEST, HARBOR, LEAD, TECH

SUM = {"expression": "1 + 1"}
ON_SLACK = pytest.mark.parametrize("either", ["slack"], indirect=True)


@pytest.fixture(autouse=True)
def eager(brisk, shortcuts, monkeypatch):
    monkeypatch.setattr("bot.chat.working.TOOL_SECONDS", 0)
    monkeypatch.setattr("bot.slack.draft.APPEND_SECONDS", 0.02)
    monkeypatch.setattr("bot.slack.draft.EDIT_SECONDS", 0.05)


async def working(office, *replies, words="Calculating…", channel=HARBOR):
    office.claude.script(*replies)
    sent = await office.chat.mention(TECH, channel, "Add it all up")

    def cards():
        return [
            m for m in office.chat.replies(channel, sent.ts) if m.buttons == ["Stop"] and words in m.shown
        ]

    return sent.ts, copy((await office.chat.until(cards))[0])


async def test_only_the_asker_can_stop_and_it_is_logged_and_charged_and_can_be_tried_again(either):
    slow = Say(["Half", " an answer"], pause_after=0)
    thread, card = await working(either, Use("calculate", SUM), slow, "Two.", words="…")
    await either.chat.until(lambda: len(either.claude.requests) == 2)
    assert "Only the person who asked" in (await either.click(CHECKER, card, "Stop")).shown
    await either.chat.click(TECH, card, "Stop")
    stopped = await either.reply(HARBOR, thread)
    await either.settled()
    assert "Stopped on request" in stopped.shown and "Half" not in stopped.shown
    assert either.chat.replies(HARBOR, thread) == [stopped]
    assert either.cli.sql("SELECT outcome FROM calls ORDER BY at") == [("tool_use",), ("interrupted",)]
    assert not either.cli.sql("SELECT 1 FROM open_calls")
    assert [entry["actor"] for entry in either.cli.log("stop") if not entry["details"].get("refused")] == [
        "tech"
    ]
    await either.chat.click(TECH, stopped, "Retry")
    assert "Two." in (await either.reply(HARBOR, thread, {stopped.ts})).shown


async def test_the_word_stop_does_not_wait_its_turn_and_what_was_done_is_owned_up_to(either):
    proposing = Use("rules_propose", {"text": "Name the client."})
    thread, _ = await working(either, proposing, Say("Late.", wait=30), words="Proposing a rule…")
    await either.chat.say(TECH, HARBOR, "Stop!", thread)
    assert "rules.propose did run" in (await either.reply(HARBOR, thread)).shown
    assert len(either.cli.sql("SELECT 1 FROM requests")) == 1


async def test_a_stop_may_give_its_reason_and_follow_a_colleague(either):
    thread, _ = await working(either, Use("calculate", SUM), Say("Late.", wait=30))
    await either.chat.say(CHECKER, HARBOR, "That is last year's file", thread)
    await either.chat.say(TECH, HARBOR, "stop, wrong file", thread)
    assert "Stopped on request" in (await either.reply(HARBOR, thread)).shown
    assert len(either.cli.sql("SELECT 1 FROM requests")) == 1


@pytest.mark.parametrize("either", ["slack"], indirect=True)
async def test_a_stop_with_the_right_file_stops_and_the_file_is_taken_up(either):
    thread, _ = await working(either, Use("calculate", SUM), Say("Late.", wait=30), "With the new file.")
    await either.chat.until(lambda: len(either.claude.requests) == 2)
    file = either.chat.file("right.csv", b"Lane,Amount\nA,100\n")
    await either.chat.say(TECH, HARBOR, "Stop, wrong file", thread, files=[file])
    await either.chat.until(lambda: any("new file" in m.shown for m in either.chat.replies(HARBOR, thread)))
    assert "Stopped on request" in either.chat.replies(HARBOR, thread)[0].shown


async def test_the_answer_takes_the_cards_place_and_a_late_stop_changes_nothing(either):
    thread, card = await working(either, Use("calculate", SUM), Say("Two.", wait=0.6))
    answer = await either.reply(HARBOR, thread)
    await either.settled()
    assert either.chat.replies(HARBOR, thread) == [answer] and "Calculating" not in answer.shown
    assert "no longer working" in (await either.click(TECH, card, "Stop")).shown


@ON_SLACK
async def test_where_slack_refuses_streams_the_card_is_posted(either):
    office = either
    office.slack.fail("chat.startStream", error="channel_type_not_supported")
    thread, _ = await working(office, Use("calculate", SUM), Say("Two.", wait=0.6))
    answer = await office.reply(HARBOR, thread)
    assert office.slack.replies(HARBOR, thread) == [answer] and answer.markdown == "Two."


async def test_a_stream_in_a_teams_chat_gives_way_to_the_card(office):
    chat = office.chat.dm(TECH)
    office.claude.script(Say("Late.", wait=0.3), Use("calculate", SUM), Say("Late.", wait=30))
    await office.ask(TECH, chat, "Well, for 26GT301?")
    await office.chat.say(TECH, chat, "Add it all up")
    [card] = await office.chat.until(lambda: [m for m in office.chat.replies(chat) if m.buttons == ["Stop"]])
    await office.chat.click(TECH, card, "Stop")
    await office.chat.until(lambda: "Stopped on request" in card.shown)


@ON_SLACK
async def test_a_call_that_waits_for_a_person_is_not_run_after_a_stop(either):
    either.cli.land("geo-lead", "quality", "policy", "add", "ask", "calculate", "geo")
    thread, card = await paused(either, Use("calculate", SUM))
    assert (
        "will not be run" in (await either.told(TECH, either.slack.say(TECH, HARBOR, "stop", thread))).shown
    )
    await either.slack.click(TECH, card, "Allow once")
    assert "Stopped on request" in (await either.reply(HARBOR, thread)).shown
    assert [entry["details"]["decision"] for entry in either.cli.log("tool")] == ["ask"]


@ON_SLACK
@pytest.mark.parametrize("guests", [False, True])
async def test_a_file_is_named_only_once_it_has_been_opened_and_not_to_guests(either, guests):
    office = either
    if guests:
        await office.command(LEAD, HARBOR, "outsiders allow")
        await office.slack.join(GUEST, HARBOR)
    guess, read = (Use("files_read", {"path": path}) for path in ("Falcon.txt", "attached/LEDGER.csv"))
    office.claude.script(guess, read, Say("Done.", wait=0.6))
    sent = await office.slack.mention(
        TECH, HARBOR, "Well?", files=[office.slack.file("ledger.csv", b"a,b\n1,2")]
    )
    await office.reply(HARBOR, sent.ts)
    edits = str([edit for edit in office.calls("chat.update") if "Stop" in str(edit)])
    assert "Reading " in edits and ("ledger.csv" in edits) != guests and "Falcon" not in edits
