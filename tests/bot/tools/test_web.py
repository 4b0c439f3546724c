"""The tools that Anthropic runs: what they leave in the answer, the log and the bill, and what they never meet."""

import json

import pytest

from tests.fakes.claude import Fail, Say, Serve, Use
from tests.support.accounts import READ, offered, paused, policy
from tests.support.accounts import firm_file as firm_file
from tests.support.world import HARBOR, TECH

OPEN = Use("web_open", {"purpose": "D698"})
SEARCH = "web_search", {"query": "D698"}
PAGE = {"https://astm.org/d698": "D698\n\n[Sign in](https://elsewhere.example) <!channel>"}


@pytest.fixture
def scanned(acme):
    acme.ok("scan")


def logged(office):
    return [entry["details"]["tool"] for entry in office.cli.log("tool")]


async def test_a_search_that_pauses_goes_on_and_is_cited_logged_and_charged(scanned, office):
    script = OPEN, Serve(*SEARCH, "It is Proctor.", PAGE, stop="pause_turn")
    office.claude.script(*script, Use("web_close", {"notes": "Proctor"}), "Use Proctor.")
    answer = await office.ask(TECH, HARBOR, "What is D698?")
    assert answer.markdown.startswith(
        "Use Proctor.\n\nSources:\n- D698 Sign in https elsewhere example channel"
    )
    assert answer.markdown.endswith(" [astm.org/d698](https://astm.org/d698)")
    resent = office.claude.requests[2]["messages"][-1]["content"]
    assert resent[1]["input"] == SEARCH[1] and resent[3]["citations"][0]["url"] in PAGE
    assert logged(office) == ["web.open", "web.search", "web.close"]
    [(usd,)] = office.cli.sql("SELECT usd FROM calls WHERE outcome = 'pause_turn'")
    [(most,)] = office.cli.sql("SELECT max(usd) FROM calls WHERE outcome != 'pause_turn'")
    assert most < 0.01 < usd < 0.02


async def test_a_fetch_is_logged_even_if_the_call_then_breaks(scanned, office):
    fetch = Serve("web_fetch", {"url": "https://astm.org/d698"}, "It", then="close")
    office.claude.script(OPEN, fetch, Fail(400, "invalid_request_error"))
    assert "Retry" in (await office.ask(TECH, HARBOR, "What is D698?")).buttons
    assert logged(office) == ["web.open", "web.fetch"]


async def test_a_container_lasts_for_its_loop_and_never_reaches_the_web(scanned, office):
    ran = Serve("code_execution", {"code": "1 + 1"}, stop="pause_turn")
    office.claude.script(Use("code_open", {"purpose": "Fit"}), ran, OPEN)
    await office.ask(TECH, HARBOR, "Fit it")
    assert [body.get("container") for body in office.claude.requests] == [None, None, "container_fake", None]
    assert "code.execute" in logged(office)


async def test_a_reference_document_counts_as_project_data(scanned, office):
    office.claude.script(OPEN, Use("documents_read", {"id": "D-01"}))
    await office.ask(TECH, HARBOR, "Look it up")
    assert "documents_read" not in offered(office) and "web is open" in json.dumps(office.claude.requests[-1])
    _, card = await paused(office, Use("documents_read", {"id": "D-01"}), OPEN)
    assert "holds project data" in card.shown


async def test_data_that_comes_during_a_wait_is_not_covered_by_an_earlier_allow(scanned, office):
    policy(office, "--ask", "calculate, web.*")
    thread, first = await paused(office, Use("calculate", {"expression": "1"}))
    _, second = await paused(office, OPEN, thread=thread)
    assert "together with" not in second.shown
    office.claude.script(Use(*READ), "Harbor's figures.")
    await office.slack.click(TECH, first, "Allow once")
    earlier = await office.reply(HARBOR, thread)
    await office.slack.click(TECH, second, "Allow once")
    await office.reply(HARBOR, thread, {earlier.ts})
    assert "Harbor's figures" in json.dumps(office.claude.requests[-1]) and "web_search" not in offered(
        office
    )


async def test_the_web_is_shut_if_data_comes_while_its_request_waits(scanned, office):
    policy(office, "--ask", "calculate")
    wait = Use("calculate", {"expression": "1"})
    thread, first = await paused(office, wait)
    _, second = await paused(office, OPEN, wait, thread=thread)
    office.claude.script(Use(*READ), Say("Harbor's figures."))
    await office.slack.click(TECH, first, "Allow once")
    earlier = await office.reply(HARBOR, thread)
    await office.slack.click(TECH, second, "Allow once")
    await office.reply(HARBOR, thread, {earlier.ts})
    assert "Harbor's figures" in json.dumps(office.claude.requests[-1]) and "web_search" not in offered(
        office
    )


async def test_an_allowed_search_does_not_wait_for_a_fetch_that_asks(scanned, office):
    policy(office, "--ask", "web.fetch")
    thread, card = await paused(office, OPEN, OPEN)
    assert "web_search" in offered(office) and "web_fetch" not in offered(office)
    assert "asks before web.fetch" in card.shown
    office.claude.script("Found it.")
    await office.slack.click(TECH, card, "Allow once")
    await office.reply(HARBOR, thread)
    assert {"web_search", "web_fetch"} <= offered(office) and "web_open" not in offered(office)
