"""The self-test of each Claude account fails at the feature that is broken, and only there."""

import asyncio
import json

import pytest

from tests.fakes.claude import Fail, Use
from tests.support.accounts import give as give
from tests.support.doctor import obliging, tool_of
from tests.support.world import FIRM, verdict

FEATURES = ("tool loop", "cache", "prose check", "PDF", "web.search", "web.fetch", "code.execute")
BOUND = Fail(
    400, "invalid_request_error", message="messages.1.content.0: Invalid signature in thinking block"
)


@pytest.fixture
def firm_file(tmp_path):
    text = FIRM.read_text().replace('"web.*", "documents', '"web.*", code.execute, "documents')
    (tmp_path / "firm.yaml").write_text(text)
    return tmp_path / "firm.yaml"


@pytest.fixture(autouse=True)
def loaded(acme, on_slack):
    pass


def replying(when, reply):
    return lambda model: setattr(model, "default", lambda body: reply if when(body) else obliging(body))


BREAKS = {
    "tool loop": replying(lambda body: tool_of(body) == "next_word" and len(body["messages"]) > 1, BOUND),
    "cache": lambda model: setattr(model, "cache_minimum", 10**6),
    "prose check": replying(lambda body: "output_config" in body, verdict()),
    "PDF": replying(
        lambda body: tool_of(body) == "read_scan" and len(body["messages"]) > 1, "I see nothing."
    ),
    "web.search": lambda model: model.lacks.add("web_search"),
    "web.fetch": replying(lambda body: tool_of(body) == "web_fetch", Fail(529, "overloaded_error")),
    "code.execute": lambda model: model.lacks.add("code_execution"),
}


async def test_it_says_the_cost_first_passes_and_charges_its_calls(doctor, model, cli):
    model.cache_minimum = 4_096
    checked = await doctor("--live")
    assert {f"Claude {feature}" for feature in FEATURES} <= checked.passed.keys() and not checked.failed
    assert "chat features" in checked.skipped and "costs roughly $0." in checked.said
    [(calls, usd)] = cli.sql("SELECT count(*), sum(usd) FROM calls")
    assert (calls, usd) == (len(model.requests), pytest.approx(checked.data["usd"]))


@pytest.mark.parametrize("feature", FEATURES)
async def test_each_broken_feature_fails_alone(doctor, model, feature):
    BREAKS[feature](model)
    assert (await doctor("--live")).failed.keys() == {f"Claude {feature}"}


async def test_a_refused_tool_is_remembered_until_it_passes(doctor, model):
    model.lacks |= {"web_search", "schemas"}
    checked = await doctor("--live")
    assert "web.search on the default" in checked.passed["fallbacks"]
    assert "structured replies from" in checked.passed["fallbacks"]
    assert "in words" in checked.passed["Claude prose check"]
    model.lacks.clear()
    assert "fallbacks" not in (await doctor("--live")).passed


async def test_plain_doctor_sends_one_tiny_message_and_gives_the_apis_reason(doctor, model):
    assert not (await doctor()).failed
    assert [body["max_tokens"] for body in model.requests] == [16]
    model.refusal = Fail(400, "invalid_request_error", message="Your credit balance is too low.")
    said = (await doctor("--live")).failed["Claude key"]
    assert "balance is too low" in said and "req_fake" in said and "Add credit" in said
    assert len(model.requests) == 2


async def test_a_cloud_is_tried_with_its_own_model_and_tools(doctor, model, give):
    give(model.key, "acme", "anthropic", "--provider", "bedrock", "--region", "us-east-1", "--url", model.url)
    assert "ids of its own" in (await doctor()).failed["model of acme"]
    place = "--region", "eu", "--project", "p1", "--url", model.url
    give(model.key, "acme", "anthropic", "--provider", "vertex", *place)
    checked = await doctor("--live")
    assert not checked.failed and "Claude web.search of acme" in checked.passed
    assert {"Claude web.fetch of acme", "Claude code.execute of acme"} <= checked.skipped


async def test_the_report_names_no_secret_node_or_path(doctor, model, workspace, give, cli, tmp_path):
    give("sk-revoked", "26GT301", "anthropic")
    model.refusal = Fail(400, "invalid_request_error", message=f"A gateway saw {model.key}.")
    await doctor("--live", "--report", tmp_path / "report.json")
    text = (tmp_path / "report.json").read_text()
    assert [c.get("account") for c in json.loads(text)["checks"] if c["result"] == "FAIL"] == [None, 1]
    assert "A gateway saw" in text and "req_fake" in text
    private = (model.key, "sk-revoked", workspace.bot_token, "26GT301", "acme", str(tmp_path))
    assert not any(word.lower() in text.lower() for word in private)
    assert "exists already" in await asyncio.to_thread(
        cli.refused, "doctor", "--report", tmp_path / "report.json"
    )


def test_at_a_terminal_nothing_is_sent_without_a_yes(doctor, cli, model, workspace, monkeypatch):
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    assert "Nothing was sent" in cli.refused("doctor", "--live", "--channel", "C0LOBBY")
    assert not model.requests and not workspace.calls


async def test_a_model_that_is_nearly_right_fails(doctor, model):
    def careless(body):
        wrong = {"next_word": Use("next_word", {"word": "banana"}), "read_scan": "Maybe HERONS or BARON"}
        return (len(body["messages"]) == 3 and wrong.get(tool_of(body))) or obliging(body)

    model.default = careless
    assert (await doctor("--live")).failed.keys() == {"Claude tool loop", "Claude PDF"}


async def test_a_nodes_key_gets_its_own_remedy(doctor, give):
    give("sk-revoked", "geo", "anthropic")
    said = (await doctor()).failed["anthropic account of geo"]
    assert "credential set geo anthropic" in said and "init" not in said


async def test_the_reason_for_refusing_a_probe_is_whole_and_covers_both_web_tools(doctor, model):
    message = "Web search is not enabled for this organization, not even once."
    refusal = Fail(400, "invalid_request_error", message=message)
    replying(lambda body: tool_of(body).startswith("web"), refusal)(model)
    checked = await doctor("--live")
    for tool in ("web.search", "web.fetch"):
        assert message in checked.failed[f"Claude {tool}"] and "Console" in checked.failed[f"Claude {tool}"]
        assert tool in checked.passed["fallbacks"]
