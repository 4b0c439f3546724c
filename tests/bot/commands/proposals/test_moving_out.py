"""A move does not end a pause, a deny or a tool policy unless somebody agrees at the place where it was set."""

import pytest


@pytest.mark.parametrize(
    ("restraint", "told"),
    [
        (("pause", "2026", "zanzibar"), "2026: its pause would no longer apply"),
        (("deny", "env-lead", "2026"), "2026: its deny of access would"),
    ],
)
def test_the_receiving_lead_alone_cannot_end_it(acme, restraint, told):
    def moved():
        return "26GT302" in acme("tree", "env").out

    acme.ok("--as", "it", "node", "add", "group", "2026", "--under", "geo")
    acme.ok("--as", "it", "move", "26GT302", "2026")
    acme.ok("--as", "geo-lead", *restraint)
    out = acme("--as", "it", "move", "26GT302", "geo").out
    assert told in out and "zanzibar" not in out
    id = acme.ok("--as", "it", "move", "26GT302", "env")["proposal"]
    acme.ok("--as", "env-lead", "approve", id, "--unchecked")
    assert not moved()
    acme.ok("--as", "geo-lead", "approve", id, "--unchecked")
    assert moved()


def test_the_old_line_has_a_say_over_its_tool_policy_and_the_card_says_so(acme):
    acme.ok("--as", "it", "node", "add", "line", "civil")
    acme.ok("--as", "owner", "grant", "chemist", "lead", "civil")
    id = acme.ok("--as", "it", "move", "26GT302", "civil")["proposal"]
    for who in ("chemist", "geo-lead"):
        card = acme("--as", who, "proposal", id).out
        assert "web.search" in card and "off → allowed" in card
        assert "civil: it would take the project" in card and "geo: its tool policy would" in card
    assert acme.ok("--as", "chemist", "approve", id, "--unchecked")["state"] == "open"
    assert acme.ok("--as", "geo-lead", "approve", id, "--unchecked")["state"] == "approved"
    assert acme.ok("--as", "geo-lead", "proposal", id)["state"] == "approved"


def test_a_lead_of_both_ends_is_told_why_somebody_else_decides(acme):
    acme.ok("--as", "owner", "grant", "geo-lead", "lead", "env")
    out = acme("--as", "geo-lead", "move", "26GT302", "env").out
    assert "Sent to quality" in out and "geo-lead proposed it, and so cannot approve it" in out


def test_a_card_that_is_waiting_learns_of_a_pause(acme):
    acme.ok("--as", "it", "move", "26GT302", "env")
    acme.ok("--as", "geo-lead", "pause", "geo")
    cards = acme.sql("SELECT message FROM notices WHERE subject = 'P-1'")
    assert cards and all("its pause" in card for (card,) in cards)
