"""Costs roll up the tree, within the reader's rights, as figures, a chart and a CSV."""

import csv
import io
from datetime import date

import pytest

from tests.fakes.claude import Fail
from tests.support.world import CEDAR, CHECKER, GEO, HARBOR, LEAD, TECH
from tree.times import start_of

SEPTEMBER, OCTOBER = start_of(date(2026, 9, 1)), start_of(date(2026, 10, 1))
QUESTION = "What is the limit for the subgrade here?"


async def test_every_call_is_charged_failed_and_checking_ones_too(office):
    cli = office.cli
    office.claude.script(Fail(529, "overloaded_error"), "One.", "Two.")
    answer = await office.ask(TECH, HARBOR, QUESTION)
    await office.ask(TECH, CEDAR, QUESTION)
    await office.slack.click(CHECKER, answer, "Accept")
    await office.command(TECH, HARBOR, "rule propose Round to one place.")
    await office.slack.until(lambda: cli.sql("SELECT 1 FROM spend WHERE task = '*'"))
    await office.slack.until(lambda: cli.sql("SELECT 1 FROM answers WHERE review = 'accepted'"))
    [(usd, calls, read)] = cli.sql("SELECT sum(usd), count(*), sum(cache_read) FROM calls")
    costs = cli.ok("costs", "acme")
    assert costs["model_usd"] == pytest.approx(usd) and usd > 0
    assert (costs["calls"], costs["failed_calls"], costs["cache_read"]) == (calls, 1, read)
    assert (costs["answers"], costs["accepted"], costs["acceptance_rate"]) == (2, 1, 1)
    assert set(costs["tasks"]) == {"Checks", "Other questions"}
    assert (costs["tasks"]["Other questions"]["failed_calls"], costs["nodes"]["geo"]["failed_calls"]) == (
        1,
        1,
    )
    assert cli.ok("costs", "env")["model_usd"] == 0
    shown = (await office.command(LEAD, GEO, "costs")).shown
    assert "26GT301" in shown and "█" in shown and "Cache hit rate" in shown
    assert "may not see the costs" in (await office.command(TECH, GEO, "costs")).shown
    await office.command(LEAD, GEO, "home")
    assert "█" in (await office.card(LEAD, "Costs of geo this month")).shown


def test_periods_are_whole_months(acme, spend):
    for at, usd in ((SEPTEMBER - 1, 1), (SEPTEMBER, 2), (OCTOBER - 1, 4), (OCTOBER, 8)):
        spend("26GT301", usd, at)
    totals = {"2026-09": 6, "2026-09..2026-10": 14, "2026": 15, "2025": 0, "all": 15}
    assert {span: acme.ok("costs", "geo", "--period", span)["model_usd"] for span in totals} == totals
    assert acme.ok("costs", "geo")["months"] == {"2026-08": 1, "2026-09": 6, "2026-10": 8}
    assert max(len(line) for line in acme("costs", "geo").out.splitlines() if "█" in line) <= 32
    for bad in ("2026-13", "2026..2025", "2026..", "soon"):
        assert acme("costs", "geo", "--period", bad).status == 2


def test_outside_a_wall_only_key_and_cost_show(acme, spend):
    spend("26GT301", 1)
    spend("26GT399", 2, task="geo/density-report")
    line = acme.ok("--as", "geo-lead", "costs", "geo")
    assert (line["model_usd"], line["calls"], list(line["tasks"])) == (3, 1, ["Other questions"])
    assert {name for name, value in line["nodes"]["26GT399"].items() if value is not None} == {"model_usd"}
    walled = acme("--as", "it", "costs", "26GT399").out
    assert "$2.00" in walled and not any(word in walled for word in ("Falcon", "Tokens", "density"))
    assert acme.ok("--as", "insider", "costs", "26GT399")["calls"] == 1


def test_below_a_denied_line_not_even_keys_show(acme, spend, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spend("26GT301", 1)
    acme.ok("--as", "owner", "deny", "it", "geo")
    table = acme.ok("--as", "it", "costs", "csv", "acme")["csv"]
    assert "26GT301" not in table and '"geo"' in table


def test_the_csv_holds_no_formula_and_no_walled_name(acme, spend, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    acme.ok("--as", "geo-lead", "node", "rename", "26GT301", '=HYPERLINK("x"),é')
    spend("26GT301", 1.5)
    spend("26GT399", 2)
    written = tmp_path / acme.ok("--as", "it", "costs", "csv", "geo")["file"]
    harbor, falcon = csv.DictReader(io.StringIO(written.read_text("utf-8-sig")))
    assert (harbor["key"], harbor["name"], harbor["model_usd"]) == ("26GT301", '\'=HYPERLINK("x"),é', "1.5")
    assert (falcon["key"], falcon["name"], falcon["model_usd"], falcon["calls"]) == ("26GT399", "", "2.0", "")


def test_what_is_unknown_is_said_to_be(acme, spend):
    spend("26GT301", None, model="claude-unheard-of")
    shown = acme("costs", "geo").out
    assert "leaves out 1 call with no known price" in shown and "energy unknown" in shown
    spend("26GT301", 1, model="claude-sonnet-5-5")
    assert "and unknown for 1 call (EcoLogits" in acme("costs", "geo").out
    acme.ok("--as", "it", "costs", "energy", "claude-unheard-of", "1", "3", "Our own audit")
    spend("26EN201", None, model="claude-unheard-of")
    costs = acme.ok("costs", "env")
    assert [costs[f"energy_{part}"] for part in ("wh_low", "wh_high", "source")] == [1, 3, "Our own audit"]
    assert "may not manage" in acme.refused("--as", "auditor", "costs", "energy", "x", "1", "2", "y")


async def test_a_deliverable_costs_its_calls_and_all_its_reviews(office, spend):
    cli, task = office.cli, "geo/density-report"
    for _ in range(2):
        await office.ask(TECH, HARBOR, QUESTION)
    await office.settled()
    for (id,), review in zip(
        cli.sql("SELECT id FROM answers"), (("returned", 10, 10), ("accepted", 20, 0)), strict=True
    ):
        cli.sql("UPDATE answers SET review = ?, minutes = ?, entered = ? WHERE id = ?", *review, id)
        cli.sql(
            "INSERT INTO deliverables VALUES (?, 'acme', '26GT301', ?, '', 1, '', '', false, 0, '[]')",
            id,
            task,
        )
    spend("26GT301", 3, task=task)
    assert "leaves out 30 min of review" in cli("costs", "geo").out
    cli.ok("--as", "it", "costs", "hourly", "acme", "60")
    cli.ok("--as", "it", "costs", "hourly", "geo", "120")
    costs = cli.ok("costs", "acme")
    assert (costs["review_minutes"], costs["entered_minutes"], costs["acceptance_rate"]) == (30, 10, 0.5)
    assert costs["usd_per_deliverable"] == pytest.approx(costs["model_usd"] + 60)
    assert costs["tasks"][task]["usd_per_deliverable"] == 63


def test_a_project_that_moves_takes_its_costs_and_their_weight_on_budgets(acme, spend):
    spend("26GT302", 3)
    spend("26GT301", 2)
    for line in ("geo", "env"):
        acme.ok("--as", "it", "budget", "set", line, "10")
    acme.land("it", "quality", "move", "26GT302", "env")
    assert [acme.ok("costs", node)["model_usd"] for node in ("acme", "geo", "env")] == [5, 2, 3]
    assert {row["node"]: row["spent_usd"] for row in acme.ok("budgets")["budgets"]} == {"geo": 2, "env": 3}
