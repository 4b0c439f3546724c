"""Proposal cards, forms and the prose check, in Slack."""

import asyncio
import json

from tests.fakes.claude import Fail, Use
from tests.support.world import CEDAR, CHECKER, HARBOR, INSIDER, LEAD, OWNER, QUALITY, TECH, in_days, verdict


async def checked(office, user, id="P-1"):
    card = await office.card(user, f"Proposal {id}")
    await office.slack.until(lambda: "is about to" not in card.shown)
    return card


async def test_a_card_shows_the_change_and_approval_reaches_a_running_thread(office):
    first = await office.ask(TECH, CEDAR, "Limit?")
    await office.command(
        TECH, CEDAR, "rule propose Écrivez en français —sets language=fr —reason “The client's wish”"
    )
    card = await checked(office, LEAD)
    for words in (
        "Add R-51 to project 26GT302  Écrivez en français (language=fr)",
        "Proposed by  tech",
        "The client's wish",
        "Overrides  R-02 (acme): Write in English.",
        "Affects  1 project: 26GT302",
        "Tokens  +",
        "Prose checked by Claude",
    ):
        assert words in card.shown
    assert card.buttons == ["Approve", "Reject", "Rehearse"] and office.slack.private(QUALITY) == []
    await office.slack.click(LEAD, card, "Approve")
    await office.slack.until(lambda: "Approved by geo-lead" in card.shown and not card.buttons)
    await office.card(TECH, "Proposal P-1: approved")
    second = await office.ask(TECH, CEDAR, "And now?", first.thread)
    assert "R-51" in office.system() and "R-02" not in office.system()
    assert "approved by geo-lead · exact and prose checks" in (await office.click(TECH, second, "Why?")).shown
    since, _, supplied = (await office.click(TECH, first, "Why?")).shown.partition("Supplied, not cited")
    assert "R-51 v1 now applies" in since
    assert "R-02" in supplied and "R-51" not in supplied


async def test_every_card_says_when_it_is_rejected_withdrawn_or_outdated(office):
    office.cli.ok("--as", "quality", "grant", "checker", "lead", "geo")
    for text in ("rule edit R-07 One.", "rule edit R-07 Two.", "rule propose Three.", "rule propose Four."):
        await office.command(TECH, CEDAR, text)
    cards = {
        (user, n): await checked(office, user, f"P-{n}") for user in (LEAD, CHECKER) for n in range(1, 5)
    }
    assert "Old: Flag any" in cards[LEAD, 1].shown and "New: One." in cards[LEAD, 1].shown
    form = await office.form(LEAD, cards[LEAD, 3], "Reject")
    await office.slack.submit(LEAD, form, {"Reason": "Too vague."})
    await office.command(TECH, CEDAR, "withdraw P-4")
    await office.slack.click(LEAD, cards[LEAD, 1], "Approve")
    await office.slack.until(lambda: not any(card.buttons for card in cards.values()))
    for (_, number), card in cards.items():
        assert ("approved", "outdated", "Rejected by geo-lead: Too vague.", "withdrawn")[
            number - 1
        ] in card.shown


async def test_a_shortcut_on_a_message_opens_the_form_and_a_refusal_keeps_it_open(office):
    said = await office.slack.say(TECH, CEDAR, "Densities in kg/m³ &lt;always&gt;.")
    await office.slack.shortcut(TECH, office.slack.channels[CEDAR].messages[said.ts], "propose")
    [form] = await office.slack.until(lambda: office.slack.modals(TECH))
    await office.slack.submit(TECH, form, {"Setting, such as units.density=US": "units.density"})
    assert list(form.errors) == ["Setting, such as units.density=US"]
    await office.slack.submit(TECH, form, {})
    assert "Densities in kg/m³ <always>." in (await checked(office, LEAD)).shown.replace("\u2060", "")


async def test_a_refusal_offers_an_exception_in_the_same_step(office):
    refusal = await office.command(TECH, CEDAR, "rule propose Use SI. --sets units.density=SI")
    form = await office.form(TECH, refusal, "Ask for an exception…")
    await office.slack.submit(
        TECH, form, {"Give rules in the way an exception until": in_days(30), "Reason": "Client"}
    )
    card = await checked(office, QUALITY)
    await office.slack.click(QUALITY, card, "Approve")
    await office.card(TECH, "approved")
    assert "R-51" in office.cli.rules("26GT302") and "R-01" not in office.cli.rules("26GT302")


async def test_claude_proposes_in_the_askers_name_and_cannot_get_past_the_check(office):
    remember = Use(
        "rules_propose",
        {"text": "Use SI.", "sets": "units.density=SI"},
        also=[("rules_propose", {"text": "Be brief."})],
    )
    office.claude.script(remember)
    await office.ask(LEAD, CEDAR, "Remember that we use SI and like it brief")
    loop = next(r for r in office.claude.requests if len(r["messages"]) == 3)
    refused, opened = (block["content"] for block in loop["messages"][-1]["content"])
    assert "enforces US" in refused and "Proposed as P-1" in opened
    assert "geo-lead through Claude" in (await checked(office, QUALITY)).shown
    assert "own proposal" in (await office.command(LEAD, CEDAR, "approve P-1")).shown


async def test_a_suspicion_blocks_approval_until_it_is_settled_as_an_override(office):
    said = {
        "proposed_quote": "three points",
        "existing_quote": "not in the rule",
        "setting_key": "flag.margin",
    }
    office.claude.script(verdict(("R-51 v1", "R-07"), **said, proposed_value="3", existing_value="1"))
    await office.command(TECH, CEDAR, "rule propose Flag only results three points under.")
    card = await checked(office, LEAD)
    assert [rule["id"] for rule in office.checks()[0]["existing"]] == [
        "R-01 v1",
        "R-02 v1",
        "R-07 v1",
        "R-20 v1",
    ]
    assert "“three points”" in card.shown and "“Flag any result within one point of its limit.”" in card.shown
    assert "set flag.margin=3 on R-51 and flag.margin=1 on R-07" in card.shown
    stale = card.snapshot()
    assert "must be settled" in (await office.click(LEAD, card, "Approve")).shown
    assert "settled" in (await office.command(LEAD, CEDAR, "approve P-1 --unchecked")).shown
    await office.click(LEAD, card, "Override 1")
    await office.slack.click(LEAD, stale, "Approve")
    await office.card(LEAD, "has changed since that card")
    await office.slack.until(lambda: "Overrides  R-07" in card.shown)
    await office.slack.click(LEAD, card, "Approve")
    await office.card(TECH, "approved")
    assert office.cli.ok("rules", "26GT302")["set_aside"] == [{"id": "R-07", "by": "R-51"}]


async def test_an_override_lands_on_the_version_that_was_quoted_and_the_next_keeps_its_day(office):
    await office.command(TECH, CEDAR, f"rule edit R-07 Flag nothing. --effective {in_days(9)}")
    await office.click(LEAD, await checked(office, LEAD), "Approve")
    office.claude.default = lambda body: verdict(*[("R-51", "R-07 v1")] * ("one point" in json.dumps(body)))
    await office.command(QUALITY, CEDAR, "rule propose acme Flag results five points under.")
    await office.click(OWNER, await checked(office, OWNER, "P-2"), "Override 1")
    office.cli.ok("--as", "owner", "approve", "P-2", "--unchecked")
    assert office.cli.ok("rules", "geo")["set_aside"] == [{"id": "R-51", "by": "R-07"}]
    later = office.cli.ok("rules", "geo", "--at", in_days(9))
    assert later["set_aside"] == [] and "Flag nothing." in [rule["text"] for rule in later["rules"]]


async def test_only_the_enforced_rules_home_dismisses_a_suspicion_against_it(office):
    office.claude.script(verdict(("R-51", "R-01")))
    await office.command(TECH, CEDAR, "rule propose Add metric in brackets.")
    card = await checked(office, LEAD)
    assert "only an approver at acme" in (await office.click(LEAD, card, "Dismiss 1…")).shown
    assert "enforced" in (await office.click(LEAD, card, "Override 1")).shown
    form = await office.form(QUALITY, await checked(office, QUALITY), "Dismiss 1…")
    await office.slack.submit(QUALITY, form, {"Why is it no conflict?": "Both can be met."})
    await office.slack.until(lambda: "Dismissed by quality  R-01: Both can be met." in card.shown)
    assert "Approved P-1" in (await office.command(LEAD, CEDAR, "approve P-1")).shown


async def test_an_unchecked_approval_is_explicit_and_the_check_reports_later(office, clock):
    office.claude.script(Fail(401, "authentication_error"))
    await office.command(TECH, CEDAR, "rule propose Use kilograms.")
    card = await checked(office, LEAD)
    assert "Prose not checked" in card.shown and card.buttons[0] == "Approve unchecked"
    await office.slack.click(LEAD, card, "Approve unchecked")
    await office.card(TECH, "without the prose check")
    assert office.cli.log("approve")[0]["details"]["args"]["unchecked"]
    office.claude.script(verdict(("R-51", "R-01")))
    clock(1)
    for home in (LEAD, QUALITY):
        assert "“Use kilograms.”" in (await office.card(home, "nobody has settled")).shown


async def test_a_malformed_verdict_is_no_check(office):
    office.claude.script(verdict(("R-51", "R-77")))
    await office.command(TECH, CEDAR, "rule propose Anything.")
    assert "not checked: Claude named a rule" in (await checked(office, LEAD)).shown


async def test_a_rule_that_lands_meanwhile_is_compared_too(office):
    await office.command(TECH, CEDAR, "rule propose Use tables.")
    first = await checked(office, LEAD, "P-1")
    office.claude.script(
        verdict(), *[verdict(("R-52", "R-51"))] * 2
    )  # standing rules, P-1 in advance, then R-51
    await office.command(TECH, CEDAR, "rule propose Use no tables.")
    second = await checked(office, LEAD, "P-2")
    await office.slack.click(LEAD, first, "Approve")
    await office.slack.until(lambda: "Possible conflict" in second.shown)
    assert [rule["id"] for rule in office.checks()[-1]["existing"]] == ["R-51 v1"]


async def test_the_check_looks_below_with_the_orgs_model_and_keeps_walls(office):
    pin = office.cli.ok("--as", "tech", "node", "propose", "geo", "--model", "claude-haiku-5-5")["proposal"]
    office.cli.ok("--as", "geo-lead", "approve", pin)
    office.claude.default = lambda body: verdict(
        *[("R-51", "R-50")] * ("Party A" in json.dumps(body)), why="Party A!"
    )
    await office.command(TECH, CEDAR, "rule propose geo Always name the client.")
    card = await checked(office, LEAD, "P-2")
    assert {request["model"] for request in office.claude.requests} == {"claude-sonnet-5-6"}
    assert sorted(len(call["existing"]) for call in office.checks()) == [1, 6]
    assert "1 with rules that you cannot see" in card.shown and "Party" not in card.shown
    await office.slack.click(LEAD, card, "Approve")
    assert "Party A" in (await office.card(INSIDER, "nobody has settled")).shown
    assert not any(
        "Party" in message.shown for user in (LEAD, TECH) for message in office.slack.private(user)
    )


async def test_lint_from_chat_and_from_the_command_line(office):
    office.claude.default = lambda body: verdict(*[("R-40", "R-07")] * ("Spanish" in json.dumps(body)))
    await office.command(LEAD, HARBOR, "lint geo")
    assert "1 possible conflict" in (await office.card(LEAD, "Prose check of geo")).shown
    assert "Party A" not in json.dumps(office.checks())
    result = await office.run("lint", "acme", "--json")
    assert (result.status, json.loads(result.out)["suspicions"]) == (1, [["R-40", "R-07"]])


async def test_the_command_line_runs_the_check_itself(acme, model, monkeypatch):
    for name, value in model.env().items():
        monkeypatch.setenv(name, value)
    result = await asyncio.to_thread(acme, "--as", "tech", "rule", "propose", "26GT302", "Be brief.")
    assert "Prose checked by Claude" in result.out
    assert (await asyncio.to_thread(acme, "--as", "geo-lead", "approve", "P-1")).status == 0
    assert acme.sql("SELECT node, subject FROM calls") == [("26GT302", "P-1")]
    model.default = lambda body: verdict(*[("R-99", "R-01")] * ("kg/m³" in body["messages"][0]["content"]))
    score = json.loads((await asyncio.to_thread(acme, "evaluate", "--json")).out)
    assert (score["found"], score["conflicts"], len(score["false_alarms"]), score["harmless"]) == (
        1,
        18,
        1,
        18,
    )


async def test_reminders_climb_and_an_exceptions_end_is_announced(office, clock, monkeypatch):
    monkeypatch.setattr("bot.jobs.upkeep.EveryMinute.seconds", 0.05)
    monkeypatch.setattr("bot.jobs.dispatcher.POLL_SECONDS", 0.05)
    await office.command(TECH, HARBOR, f"exception request R-30 “Trial section” --until {in_days(20)}")
    await office.command(QUALITY, HARBOR, "approve P-1")
    await office.command(TECH, HARBOR, "rule propose geo Reach 95 %. --sets compaction.min=95")
    await checked(office, LEAD, "P-2")
    clock(2.1)
    await office.card(LEAD, "has waited 2 days")
    assert not any("P-2" in message.shown for message in office.slack.private(QUALITY))
    clock(3)
    await office.card(QUALITY, "has waited 5 days")
    await office.command(LEAD, HARBOR, "approve P-2")
    clock(9)
    assert (await office.card(TECH, "X-01 ends on")).buttons == ["Ask to renew…"]
    clock(7)
    for user in (TECH, LEAD, QUALITY):
        assert "checks on that setting stop" in (await office.card(user, "X-01 has ended")).shown
    assert sum("X-01 ends on" in message.shown for message in office.slack.private(TECH)) == 1
    assert office.slack.private(OWNER) == []


async def test_a_large_document_is_named_in_the_prompt_and_read_by_tool(office, tmp_path):
    (tmp_path / "spec.md").write_text("Filler. " * 3_000 + "The lift is 8 inches.")
    for argv in (
        ("doc", "load", "geo", "County spec", tmp_path / "spec.md"),
        ("doc", "propose", "geo", "Terms", "pcf: lb/ft³"),
    ):
        id = json.loads((await office.run("--as", "tech", *argv, "--json")).out)["proposal"]
        assert (await office.run("--as", "geo-lead", "approve", id)).status == 0
    reads = [("documents_read", {"id": "d-01", "page": 3}), ("documents_read", {"id": "D-09"})]
    office.claude.script(
        Use("documents_read", {"id": "D-01", "find": "LIFT"}, also=reads), "8 inches [D-01 v1]."
    )
    answer = await office.ask(TECH, CEDAR, "Lift?")
    assert (
        "County spec" in office.system() and "lb/ft³" in office.system() and "Filler" not in office.system()
    )
    found, page, missing = office.claude.requests[-1]["messages"][-1]["content"]
    assert found["content"][0]["title"] == "Page 3" and missing["is_error"]
    assert page["content"][0]["content"][-1]["text"].endswith("8 inches.")
    assert "cites D-01" in answer.shown


async def test_a_conflict_in_a_form_shows_its_ways_out_and_keeps_what_was_typed(office):
    refusal = await office.command(TECH, CEDAR, "rule propose Use SI. --sets units.density=SI")
    form = await office.form(TECH, refusal, "Change it…")
    again = await office.told(TECH, office.slack.submit(TECH, form, {"The rule": "Use SI units."}))
    assert "R-01 (org acme) enforces US" in again.shown
    assert await office.form(TECH, again, "Ask for an exception…")
    assert "Use SI units." in str((await office.form(TECH, again, "Change it…")).blocks)


async def test_a_suspicion_that_only_the_firm_can_dismiss_does_not_hold_up_a_restricted_projects_lead(office):
    office.cli.ok("--as", "owner", "grant", "tech", "member", "26GT399")
    office.claude.script(verdict(("R-50", "R-01")))
    await office.command(TECH, CEDAR, "promote R-50")
    await checked(office, INSIDER)
    await office.settled()
    assert not office.slack.private(QUALITY) and not office.slack.private(LEAD)
    assert "Your part" in (await office.command(INSIDER, CEDAR, "approve P-1")).shown
    assert "Dismiss 1…" in (await checked(office, QUALITY)).buttons
    assert "must be settled first" in (await office.command(LEAD, CEDAR, "approve P-1")).shown
