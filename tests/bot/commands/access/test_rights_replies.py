"""A repeated proposal keeps its authors, and replies about rights say what really holds."""

import pytest

from tests.fakes.claude import Use
from tests.support.world import HARBOR, TECH, in_days


def say(acme, who, *words):
    result = acme("--as", who, *words)
    assert result.status == 0, result.err
    return " ".join(result.out.split())


@pytest.fixture
def deputy(acme):
    acme.ok("--as", "geo-lead", "delegate", "checker", "geo", "--until", in_days(9))
    return "checker"


@pytest.mark.parametrize(
    ("leads", "members"),
    [
        ("rule propose geo Wear gloves.", "rule propose 26GT301 wear gloves"),
        ("rule propose 26GT301 Wear gloves.", "rule propose geo Wear gloves."),
        ("rule edit R-07 Flag nothing.", "rule propose 26GT301 Flag nothing."),
        ("rule retire R-07", "rule retire R-07"),
        ("policy add deny calculate geo", "policy add deny calculate geo"),
        ("policy add deny calculate geo", "policy propose 26GT301 --deny calculate,files.read"),
    ],
)
def test_a_lead_does_not_approve_their_proposal_once_it_is_retyped(acme, leads, members):
    acme.ok("--as", "geo-lead", *leads.split())
    id = acme.ok("--as", "tech", *members.split())["proposal"]
    acme.refused("--as", "geo-lead", "approve", id, "--unchecked")
    acme.ok("--as", "quality", "approve", id, "--unchecked")


def test_another_entry_is_no_repeat(acme):
    acme.ok("--as", "geo-lead", "policy", "add", "deny", "calculate", "geo")
    acme.land("tech", "geo-lead", "policy", "add", "ask", "calculate", "geo")


def test_restrict_lists_nobody_whom_it_shuts_out(acme):
    say(acme, "owner", "grant", "env-lead", "lead", "geo")
    say(acme, "env-lead", "delegate", "checker", "26GT301", "--until", in_days(3))
    inside = say(acme, "geo-lead", "restrict", "26GT301").split("People with access:")[1].split(".")[0]
    assert "geo-lead" in inside and "checker" not in inside


def test_can_names_who_confirms(acme):
    acme.land("tech", "geo-lead", "policy", "propose", "26GT301", "--ask", "calculate", "--confirmer", "lead")
    assert "a lead, to confirm" in say(acme, "tech", "can", "me", "calculate", "26GT301")


def test_extending_a_role_lists_what_stays_short(acme, deputy):
    say(acme, "geo-lead", "restrict", "26GT301")
    say(acme, "owner", "grant", "geo-lead", "lead", "geo", "--until", in_days(1), "--shorten")
    short = say(acme, "owner", "grant", "geo-lead", "lead", "geo").partition("keep the earlier end")[2]
    assert "lead on 26GT301 until" in short and "deputy for geo-lead" in short


def test_a_deputy_takes_back_their_extension_of_a_deny_and_no_more(acme, deputy):
    def ends():
        return [g["ends"] for g in acme.ok("grants", "26GT301")["grants"] if g["role"] == "deny"]

    say(acme, "geo-lead", "deny", "tech", "26GT301", "--until", in_days(1))
    leads = ends()
    for days in (5, 3):
        say(acme, deputy, "deny", "tech", "26GT301", "--until", in_days(days))
    assert ends() > leads
    assert "is still denied" in say(acme, deputy, "revoke", "tech", "deny", "26GT301")
    assert ends() == leads
    assert "lifts only" in acme.refused("--as", deputy, "revoke", "tech", "deny", "26GT301")


@pytest.mark.parametrize(
    ("role", "shown_to"), [("reviewer", {"checker", "geo-lead"}), ("lead", {"geo-lead"}), ("admin", set())]
)
def test_a_request_for_a_role_is_shown_to_those_who_can_give_it(acme, deputy, role, shown_to):
    say(acme, "tech", "request", "access", "geo", "--role", role)
    assert {who for who in (deputy, "geo-lead") if "asks for" in say(acme, who, "waiting")} == shown_to


async def test_the_web_card_says_what_it_switches_on(office):
    office.cli.land("tech", "geo-lead", "policy", "propose", "geo", "--ask", "web.*", "--deny", "none")
    office.claude.script(Use("web_open", {"purpose": "D698"}))
    await office.slack.mention(TECH, HARBOR, "Look it up")
    card = await office.card(TECH, "Claude wants to use the web")
    assert "search the web and fetch pages" in card.shown and "asks before web.*" in card.shown


@pytest.mark.parametrize(("entry", "still"), [("ask", "still asks first"), ("deny", "still off")])
def test_a_tools_exception_says_what_a_later_policy_leaves_of_it(acme, entry, still):
    acme.land("quality", "owner", "policy", "add", "ask", "calculate", "acme")
    lift = ("exception", "request", "calculate", "26GT302", "Used all day.", "--until", in_days(5))
    id = acme.ok("--as", "tech", *lift)["proposal"]
    acme.land("tech", "geo-lead", "policy", "add", entry, "calculate", "geo")
    sent = [str(row) for row in acme.sql("SELECT * FROM notices") if "Exception for calculate" in str(row)]
    assert sent and all(still in card for card in sent)
    for words in (("proposal", id), ("approve", id), ("proposal", id), ("policy", "26GT302")):
        shown = say(acme, "quality", *words)
        assert still in shown and "→ allowed" not in shown


def test_a_request_that_may_not_have_gone_out_promises_no_answer(acme):
    say(acme, "owner", "deny", "chemist", "26GT301")
    real, ghost = (say(acme, "chemist", "request", "access", key) for key in ("26GT301", "26GT777"))
    assert real == ghost and "if you hear nothing" in real


@pytest.mark.parametrize("again", ["Rinse with cold water.", "rinse with cold water!"])
def test_a_full_stop_opens_no_second_proposal(acme, again):
    id = acme.ok("--as", "tech", "rule", "propose", "26GT301", "Rinse with cold water")["proposal"]
    for who in ("tech", "geo-lead"):
        assert acme.ok("--as", who, "rule", "propose", "26GT301", again)["proposal"] == id


def test_a_word_in_the_place_of_a_node_is_told_where_it_belongs(acme):
    for line, hint in {
        "owner retention set 7 years": "DAYS is a number",
        "owner erase @tech": "--person @tech",
        "owner erase A-0123456789": "--answer A-0123456789",
        "geo-lead grant tech viewer Friday": "--until Friday",
        "geo-lead policy propose --deny web.search, calculate": "no space",
    }.items():
        result = acme("--as", *line.split())
        assert result.status and hint in result.err, line
