"""Side effects are owned up to however a request ends, and neither a second try nor a mode escapes its guard."""

import json

import pytest

from tests.fakes.claude import Fail, Say, Use
from tests.support.accounts import MAIL, call, paused, results
from tests.support.accounts import crm as crm
from tests.support.accounts import firm_file as firm_file
from tests.support.accounts import give as give
from tests.support.world import CHECKER, HARBOR, LEAD, TECH

REWORDED = MAIL | {"body": "Hello again"}


@pytest.fixture
def mail(crm, acme):
    acme.ok("--as", "quality", "connector", "class", "crm.send_mail", "reversible", "--internal")
    return crm


async def give_back(office, answer):
    form = await office.form(CHECKER, answer, "Return")
    await office.slack.submit(CHECKER, form, {"What should change?": "Once more."})


async def test_a_budget_that_runs_out_in_the_loop_owns_up(mail, office):
    office.cli.ok("--as", "geo-lead", "budget", "set", "26GT301", "50")
    mail.gate.clear()
    office.claude.script(call("send_mail", **MAIL))
    await office.slack.mention(TECH, HARBOR, "Send it")
    await office.slack.until(lambda: mail.calls)
    office.cli.ok("--as", "geo-lead", "budget", "set", "26GT301", "0")
    mail.gate.set()
    await office.card(TECH, "too little left")
    await office.card(TECH, "crm.send_mail did run")
    assert office.cli.sql("SELECT * FROM loops") == []


@pytest.mark.parametrize(("answered", "words"), [(True, "did run"), (False, "took effect is unknown")])
async def test_a_pause_of_the_subtree_owns_up(mail, office, answered, words):
    slow = Say(["It is ", "sent."], pause_after=0)
    (mail.gate.set if answered else mail.gate.clear)()
    office.claude.script(call("send_mail", **MAIL), slow)
    await office.slack.mention(TECH, HARBOR, "Send it")
    await office.slack.until(lambda: slow.paused.is_set() if answered else mail.calls)
    await office.command(LEAD, HARBOR, "pause geo")
    await office.card(TECH, words)
    slow.resume()
    office.cli.ok("audit", "verify")
    assert len(office.cli.log("sending")) == 1 and office.cli.sql("SELECT * FROM loops") == []


async def test_a_reworded_call_asks_after_silence_a_failure_or_a_return(mail, office, monkeypatch):
    office.claude.script(call("send_mail", **MAIL), Fail(400, "api_error"), call("send_mail", **REWORDED))
    await office.slack.click(TECH, await office.ask(TECH, HARBOR, "Send it"), "Retry")
    await office.card(TECH, "before it was interrupted")
    office.claude.script(call("send_mail", **MAIL), "Sent.", call("send_mail", **REWORDED))
    await give_back(office, await office.ask(TECH, HARBOR, "Send it"))
    await office.card(TECH, "for the answer being revised")
    monkeypatch.setattr("bot.mcp_client.CALL_SECONDS", 0.2)
    mail.gate.clear()
    _, card = await paused(office, call("send_mail", **MAIL), call("send_mail", **REWORDED))
    assert "may already have run" in card.shown and [args for _, _, args in mail.calls] == [MAIL] * 3


async def test_the_card_warns_of_a_repeat_whatever_else_makes_it_ask(crm, office):
    _, card = await paused(office, call("send_mail", **MAIL), call("send_mail", **MAIL))
    await office.slack.click(TECH, card, "Allow once")
    assert "holds project data" in (await office.card(TECH, "has already run")).shown


async def test_long_and_marked_up_arguments_are_shown_whole(crm, office):
    body = "```<https://a.example|b> &amp; *c*" + "word " * 1_100 + "the end"
    _, card = await paused(office, call("send_mail", **MAIL | {"body": body}))
    shown = card.shown.replace("\n", "").replace("\u2060", "")  # the joiner stops Slack making a link
    assert json.loads(shown[shown.index("{") : shown.index("}") + 1]) == MAIL | {"body": body}


async def test_a_revision_keeps_the_mode_of_its_question(mail, office):
    office.claude.script("A plan.", call("send_mail", **MAIL))
    answer = await office.ask(TECH, HARBOR, "plan: how would you send it?")
    await give_back(office, answer)
    await office.reply(HARBOR, answer.thread, {answer.ts})
    assert results(office) == ["Refused: Plan mode changes nothing."] and mail.calls == []


async def test_claude_cannot_leave_a_task_types_policy_behind(cli, firm_file, bare_office):
    types = "    tasks:\n      - {key: look, policy: {mode: plan}}\n"
    firm_file.write_text(firm_file.read_text().replace("    tasks:\n", types))
    cli.ok("apply", firm_file)
    bare_office.claude.script(Use("tasks_start", {"type": "density-report"}))
    await bare_office.ask(TECH, HARBOR, "Have a look")
    assert "only a person can choose another type" in results(bare_office)[0]
