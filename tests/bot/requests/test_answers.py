"""A mention's answer, what Claude is sent for it, and its buttons."""

import asyncio
from unittest.mock import AsyncMock

from tests.fakes.claude import Say, Use
from tests.support.world import (
    AUDITOR,
    CEDAR,
    CHECKER,
    CHEMIST,
    FALCON,
    HARBOR,
    INSIDER,
    IT,
    LEAD,
    STRANGER,
    TECH,
    WELLS,
)


async def test_a_quick_answer_is_posted_once_with_its_line_and_buttons(office):
    office.claude.script("Es 112.3 pcf [R-01 v1], [R-40].")
    answer = await office.ask(TECH, HARBOR, "What is the density?")
    assert answer.markdown == "Es 112.3 pcf [R-01 v1], [R-40]."
    assert "26GT301 Harbor Road · cites R-01, R-40 · " in answer.shown
    assert answer.buttons == ["Accept", "Return", "Why?", "Ask for review", "Make a document"]
    assert [method for method, _, _ in office.slack.calls if method.startswith("chat.")] == [
        "chat.postMessage"
    ]


async def test_claude_gets_the_compiled_layers_and_not_what_was_set_aside(office):
    await office.ask(TECH, HARBOR, "What is the density?")
    system = office.system()
    places = [system.index(f"[{rule} v1]") for rule in ("R-01", "R-07", "R-30", "R-40")]
    assert places == sorted(places)
    assert not any(absent in system for absent in ("R-02", "English", "R-20", "R-50", "Tomás"))


async def test_projects_share_the_cached_prefix_and_a_thread_caches_its_history(office):
    office.claude.cache_minimum = 1
    first = await office.ask(TECH, CEDAR, "First question. " * 200)
    await office.ask(INSIDER, FALCON, "Another project")
    await office.ask(TECH, CEDAR, "And then?", first.thread)
    cedar, falcon, _ = office.claude.requests
    assert (falcon["tools"], falcon["system"][:3]) == (cedar["tools"], cedar["system"][:3])
    assert "cache_control" in cedar["system"][2]
    written, shared, second_turn = office.claude.usages
    assert 0 < shared["cache_read_input_tokens"] < written["cache_creation_input_tokens"]
    assert second_turn["cache_read_input_tokens"] == written["cache_creation_input_tokens"]


async def test_why_is_private_and_keeps_supplied_cited_and_set_aside_apart(office):
    office.claude.script("Fine [R-07 v1], and see [R-99].")
    answer = await office.ask(TECH, HARBOR, "Is it fine?")
    assert "Claude named R-99, which it was not given." in answer.shown
    why = await office.click(AUDITOR, answer, "Why?")
    cited, rest = why.shown.split("Supplied, not cited")
    assert why.ephemeral
    assert "R-07 v1" in cited and "line geo · approved by firm file · exact check" in cited
    assert all(
        rule in rest for rule in ("R-01 v1", "R-30 v1", "R-40 v1", "R-02 v1  by R-40 v1", "R-99  invented")
    )


async def test_rights_are_checked_at_the_click(office):
    answer = await office.ask(CHECKER, HARBOR, "Is it fine?")
    assert "you cannot review it" in (await office.click(CHECKER, answer, "Accept")).shown
    assert "No grant allows review" in (await office.click(TECH, answer, "Accept")).shown
    assert "No grant allows read" in (await office.click(IT, answer, "Why?")).shown
    refusal = await office.click(STRANGER, answer, "Why?")
    assert "no role" in refusal.shown and "R-01" not in refusal.shown
    office.cli.ok("--as", "owner", "revoke", "geo-lead", "lead", "geo")
    assert "no role" in (await office.click(LEAD, answer, "Accept")).shown
    assert office.cli.sql("SELECT review FROM answers") == [("open",)]


async def test_of_many_clicks_one_counts_and_the_card_says_who(office):
    answer = await office.ask(TECH, HARBOR, "Is it fine?")
    stale = answer.snapshot()
    await asyncio.gather(*(office.slack.click(user, stale, "Accept") for user in [CHECKER, LEAD] * 5))
    await office.slack.until(lambda: answer.buttons == ["Why?", "Make a document"])
    [(reviewer,)] = office.cli.sql("SELECT reviewer FROM answers WHERE review = 'accepted'")
    assert f"Accepted by {reviewer}" in answer.shown and answer.markdown == stale.markdown
    assert sum("refused" not in entry["details"] for entry in office.cli.log("accept")) == 1
    await office.slack.click(LEAD, stale, "Return")
    await office.card(LEAD, "this answer is settled")
    assert office.slack.modals(LEAD) == []


async def test_return_asks_for_a_reason_and_claude_revises(office):
    office.claude.script("97 %.", "97.0 %, which fails.")
    answer = await office.ask(TECH, HARBOR, "Compaction?")
    stale = answer.snapshot()
    form = await office.form(CHECKER, answer, "Return")
    await office.slack.submit(CHECKER, form, {"What should change?": "Give a verdict."})
    revision = await office.reply(HARBOR, answer.thread, {answer.ts})
    assert revision.markdown == "97.0 %, which fails."
    assert office.turns()[1] == ("assistant", "97 %.")
    assert '<review from="checker"' in office.turns()[2][1] and "Give a verdict." in office.turns()[2][1]
    await office.slack.until(lambda: "Returned by checker" in answer.shown)
    assert "settled" in (await office.click(LEAD, stale, "Accept")).shown
    assert (await office.click(CHECKER, revision, "Accept")).shown == "Accepted."


async def test_a_review_may_finish_from_the_command_line(office):
    answer = await office.ask(TECH, HARBOR, "Is it fine?")
    [(id,)] = office.cli.sql("SELECT id FROM answers")
    assert "--as" in office.cli.refused("accept", id)
    office.cli.ok("--as", "checker", "accept", id.lower())
    await office.slack.until(lambda: "Accepted by checker" in answer.shown)


async def test_calculate_runs_in_a_loop_that_replays_thinking(office):
    office.claude.script(Use("calculate", {"expression": "round(112.3 / 115.8 * 100, 1)"}), "It is 97.0 %.")
    answer = await office.ask(TECH, HARBOR, "Compaction?")
    result = office.claude.requests[1]["messages"][-1]["content"][0]
    assert (result["content"], result["is_error"]) == ("97.0", False)
    assert "→ 97.0" in (await office.click(TECH, answer, "Why?")).shown
    assert office.cli.sql("SELECT outcome FROM calls ORDER BY id") == [("tool_use",), ("end_turn",)]


async def test_a_denied_tool_is_not_offered(office):
    await office.ask(CHEMIST, WELLS, "1 + 1?")
    offered = [tool["name"] for tool in office.claude.requests[0]["tools"]]
    assert offered == ["loadpath_command"]  # no policy governs it, since it only hands the message back


async def test_policy_is_checked_at_each_call_with_the_rights_of_that_moment(office, monkeypatch):
    # The running bot would otherwise stop the answer first.
    monkeypatch.setattr("bot.requests.pipeline.RequestPipeline.recheck", AsyncMock())
    reply = Use("calculate", {"expression": "1 + 1"}, text=["One", " moment"], pause_after=0)
    office.claude.script(reply, "Two.")
    await office.slack.mention(TECH, HARBOR, "1 + 1?")
    await reply.paused.wait()
    office.cli.ok("--as", "geo-lead", "revoke", "tech", "member", "geo")
    reply.resume()
    await office.settled()
    await office.card(TECH, "no role")
    result = office.claude.requests[1]["messages"][-1]["content"][0]
    assert result["is_error"] and result["content"].startswith("Refused")
    assert office.cli.log("tool")[0]["details"]["decision"] == "deny"
    assert office.cli.sql("SELECT state FROM requests") == [("withheld",)]


async def test_usage_and_cost_are_recorded(office):
    office.claude.cache_minimum = 1
    await office.ask(TECH, HARBOR, "Is it fine?")
    [usage] = office.claude.usages
    [(fresh, written, out, usd)] = office.cli.sql("SELECT input, cache_write_5m, output, usd FROM calls")
    assert (fresh, written, out) == tuple(
        usage[kind] for kind in ("input_tokens", "cache_creation_input_tokens", "output_tokens")
    )
    assert round(usd * 1e6, 3) == fresh * 2 + written * 2.5 + out * 10


async def test_the_log_holds_no_message_text_and_survives_its_erasure(office):
    office.claude.script(Say("The secret reply."), "Another.")
    answer = await office.ask(TECH, HARBOR, "A secret question")
    [(id,)] = office.cli.sql("SELECT id FROM answers")
    office.cli.ok("--as", "checker", "return", id, "A secret reason")
    await office.reply(HARBOR, answer.thread, {answer.ts})
    assert not any("secret" in entry for (entry,) in office.cli.sql("SELECT entry FROM log"))
    await office.settled()
    office.cli.ok("--as", "owner", "erase", "26GT301", "--yes")
    assert not any(
        "secret" in text
        for (text,) in office.cli.sql("SELECT text FROM requests UNION SELECT text FROM answers")
    )
    assert office.cli.ok("audit", "verify")["entries"] >= 5
