"""Decisions on proposals: where the log has them, and what erasing leaves of them."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.stored_bytes import places_of

SOON = str(datetime.now(UTC).date() + timedelta(days=9))


def requested(cli):
    words = ("exception", "request", "R-07", "26GT301", "Soft ground", "--until", SOON)
    return cli.ok("--as", "tech", *words)["proposal"]


@pytest.mark.parametrize(
    "decision", [("geo-lead", "approve", "--unchecked"), ("geo-lead", "reject", "No"), ("tech", "withdraw")]
)
def test_a_decision_on_an_exception_is_found_by_its_rule_and_its_project(acme, decision):
    who, action, *rest = decision
    id = requested(acme)
    acme.ok("--as", who, action, id, *rest)
    for words in (("26GT301",), ("26GT301", "--rule", "R-07"), ("geo", "--rule", "R-07")):
        entries = acme.ok("--as", "auditor", "audit", "search", *words, "--action", action)["entries"]
        assert {entry["subject"] for entry in entries} == {id}
    acme.ok("audit", "verify")


def test_the_end_of_an_exception_is_in_its_projects_log(acme):
    acme.ok("--as", "geo-lead", "approve", requested(acme), "--unchecked")
    [live] = [one for one in acme.ok("exceptions")["exceptions"] if one["node"] == "26GT301"]
    acme.ok("--as", "geo-lead", "exception", "end", live["id"])
    assert f"exception end {live['id']}" in acme("audit", "search", "26GT301", "--rule", "R-07").out


def test_no_exception_is_approved_onto_an_archived_project(acme):
    id = requested(acme)
    acme.ok("--as", "geo-lead", "archive", "26GT301", "--yes")
    assert "26GT301 is archived" in acme("--as", "geo-lead", "approve", id, "--unchecked").err


def test_the_reason_for_a_rejection_is_erased_with_its_writers_text(acme, home):
    id = requested(acme)
    acme.ok("--as", "geo-lead", "reject", id, "Zanzibar")
    assert "Zanzibar" in acme("proposal", id).out
    assert "Rules stay" in acme("--as", "owner", "erase", "--person", "geo-lead", "--yes").out
    assert not places_of(home, "zanzibar")
    acme.ok("audit", "verify")


def test_a_decided_proposal_shows_the_tools_as_its_decider_saw_them(acme):
    id = acme.ok("--as", "tech", "policy", "add", "deny", "web.fetch", "26GT301")["proposal"]
    acme.ok("--as", "geo-lead", "reject", id, "No")
    shown = acme("proposal", id).out
    assert "web.search" in shown
    later = acme.ok("--as", "quality", "policy", "add", "deny", "web.search", "geo")["proposal"]
    acme.ok("--as", "geo-lead", "approve", later, "--unchecked")
    assert acme("proposal", id).out == shown
