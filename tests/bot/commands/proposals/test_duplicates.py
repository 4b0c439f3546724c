"""A queue lets through neither a copy of a rule nor a key that is nearly another."""

import pytest

from tests.support.proposal_queue import queue_of


def propose(cli, who, *words):
    return cli.ok("--as", who, "rule", "propose", *words)["proposal"]


def test_a_key_that_is_nearly_one_approved_meanwhile_is_questioned(acme):
    first = propose(acme, "tech", "geo", "Give colour in SRM", "--sets", "units.colour=SRM", "--enforced")
    second = propose(acme, "checker", "26GT301", "Give it in Lovibond", "--sets", "unit.color=Lovibond")
    acme.ok("--as", "geo-lead", "approve", first, "--unchecked")
    cards = [text for (text,) in acme.sql(f"SELECT message FROM notices WHERE subject = '{second}'")]
    assert cards and all("unit.color is nearly units.colour" in text for text in cards)
    approve = "--as", "geo-lead", "approve", second, "--unchecked"
    assert "unit.color is nearly units.colour" in acme.refused(*approve)
    assert acme.ok(*approve, "--new-key")["state"] == "approved"


@pytest.mark.parametrize("text", ["Use blue ink", 'Écris "100 %" in\nblue_ink'])
def test_a_copy_leads_to_the_open_proposal_and_then_to_the_rule(acme, text):
    first = propose(acme, "geo-lead", "26GT301", text)
    assert propose(acme, "tech", "26GT301", text) == first
    acme.ok("--as", "quality", "approve", first, "--unchecked")
    assert "already says that" in acme.refused("--as", "tech", "rule", "propose", "26GT301", f"{text}.")


def test_a_copy_with_a_slight_difference_keeps_its_authors_and_lands_once(acme):
    first = propose(acme, "geo-lead", "26GT301", "Wear gloves", "--effective", "2099-01-01")
    second = propose(acme, "tech", "26GT301", "wear gloves.")
    assert "Your words led to" in acme.refused("--as", "geo-lead", "approve", second, "--unchecked")
    acme.ok("--as", "quality", "approve", second, "--unchecked")
    assert "already says that" in acme.refused("--as", "quality", "approve", first, "--unchecked")


async def test_a_check_that_is_only_running_is_not_offered_to_be_skipped(tmp_path):
    async with queue_of(tmp_path, 1) as queue:
        reply = queue.approve(queue.propose())
        assert reply.refusal and [button.label for button in reply.message.buttons] == ["Approve"]
