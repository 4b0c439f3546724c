"""`doctor` finds what in the firm's own set-up stops answers, and says where it is."""

import io

import pytest

from bot.claude.client import Clients
from bot.claude.rejections import scrubbed
from tests.support.accounts import give as give
from tests.support.world import HARBOR, IT, TECH

pytestmark = pytest.mark.usefixtures("acme", "on_slack")


async def test_a_key_in_the_environment_that_hides_the_saved_one_is_named(doctor, cli, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-revoked")
    monkeypatch.setattr("sys.stdin", io.StringIO(f"\nxapp-new\n{model.key}\n\n"))
    monkeypatch.delenv("SLACK_APP_TOKEN", raising=False)
    assert "unset ANTHROPIC_API_KEY" in cli("init").out
    failed = (await doctor()).failed
    assert "unset ANTHROPIC_API_KEY`" in failed["settings"] and "Unset it" in failed["Claude key"]
    monkeypatch.setenv("ANTHROPIC_API_KEY", model.key)
    assert not (await doctor()).failed.keys() & {"settings", "Claude key"}


async def test_a_bad_key_in_the_environment_is_mended_there(doctor, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-revoked")
    assert "put it in that variable" in (await doctor()).failed["Claude key"]


async def test_a_bound_node_with_no_key_is_named(doctor, give, model, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    give(model.key, "26GT301", "anthropic")
    said = (await doctor()).failed["Claude key"]
    assert "geo" in said and "26GT301" not in said


async def test_a_budget_with_no_room_is_named(doctor, cli):
    cli.ok("--as", "it", "budget", "set", "geo", "50")
    assert not (await doctor()).failed
    cli.ok("--as", "it", "budget", "set", "geo", "0.01")
    assert "budget set geo" in (await doctor()).failed["budget"]


async def test_an_unknown_model_names_its_node_but_not_in_the_report(doctor, cli, firm_file, tmp_path):
    changed = tmp_path / "changed.yaml"
    changed.write_text(firm_file.read_text().replace("- key: geo\n", "- key: geo\n    model: claude-nope\n"))
    cli.ok("--as", "geo-lead", "approve", cli.ok("apply", changed)["proposal"])
    assert "set by geo." in (await doctor("--report", tmp_path / "report.json")).failed["model"]
    assert "geo" not in (tmp_path / "report.json").read_text()


async def test_admins_hear_of_a_question_that_had_no_key(office, monkeypatch):
    monkeypatch.setattr(Clients, "default", property(lambda _: None), raising=False)
    assert "No Claude key" in (await office.ask(TECH, HARBOR, "Well?")).shown
    assert "loadpath init" in (await office.card(IT, "went unanswered")).shown


def test_the_models_name_is_not_blanked():
    assert scrubbed("model: claude-opus-9, 9", {"model": "claude-opus-9"}, "k9") == "model: claude-opus-9, …"
