"""Who may give and take which roles."""

from dataclasses import replace

import pytest

from tests.support.small_firm import FIRM, LATER, NOW, SOON, edit
from tree.access import decide
from tree.errors import Refused
from tree.grant_limits import give, keeping_an_owner, take
from tree.nodes import Binding
from tree.people import ROLES, Grant, Person, Roster

STAFF, CHANNEL = "group:slack:S1", "channel:slack:C1"
OWNER = Grant("ana", "owner", "acme")
ORG = edit(FIRM, "dam", restricted=True).put(
    OWNER,
    Grant("ben", "lead", "geo"),
    Person("di", ("slack:DI",)),
    Grant("di", "auditor", "bridge"),
    Roster(STAFF, ("slack:ANA", "slack:BEN")),
    Binding("slack:C1", "bridge"),
)


@pytest.mark.parametrize(
    ("who", "grant"),
    [
        *(("ben", Grant("cy", role, "bridge")) for role in ("viewer", "member", "reviewer", "lead", "deny")),
        *(("ana", Grant("cy", role, "dam")) for role in ROLES),
        ("ben", Grant(STAFF, "member", "bridge")),
        ("ben", Grant(CHANNEL, "member", "bridge")),
        ("ana", Grant("di", "deny", "bridge")),
    ],
)
def test_what_may_be_given_may_be_taken(who, grant):
    after = give(ORG, ORG.actor(who), grant, NOW)
    assert after == ORG.put(grant)
    assert take(after, ORG.actor(who), grant, NOW) == ORG


@pytest.mark.parametrize(
    ("who", "grant", "why"),
    [
        *(("ben", Grant("cy", role, "geo"), "Only an owner gives") for role in ("auditor", "admin", "owner")),
        ("ben", Grant("ana", "deny", "geo"), "Only an owner denies"),
        ("ben", Grant("di", "deny", "geo"), "Only an owner denies"),
        ("ben", Grant(STAFF, "deny", "bridge"), "Only an owner denies"),
        ("ana", Grant("ana", "member", "geo"), "Nobody raises their own"),
        ("teams:ANA", Grant(STAFF, "viewer", "geo"), "Nobody raises their own"),
        ("ana", Grant(STAFF, "reviewer", "geo"), "at most member"),
        ("ana", Grant("channel:slack:C9", "member", "geo"), "Only a bound private channel"),
        ("ana", Grant("cy", "member", "geo", NOW), "has passed"),
        ("ana", Grant("ana", "deny", "acme"), "without an owner"),
        ("ana", Grant(STAFF, "deny", "acme", SOON), "without an owner"),
    ],
)
def test_what_may_not_be_given(who, grant, why):
    with pytest.raises(Refused, match=why):
        give(ORG, ORG.actor(who), grant, NOW)


@pytest.mark.parametrize(
    ("who", "grant", "why"),
    [
        ("ben", Grant("di", "auditor", "bridge"), "Only an owner gives or takes"),
        ("ben", Grant("di", "deny", "bridge"), "Only an owner denies"),
        ("ben", Grant("ben", "deny", "bridge"), "Nobody raises their own"),
        ("ana", OWNER, "without an owner"),
    ],
)
def test_what_may_not_be_taken(who, grant, why):
    with pytest.raises(Refused, match=why):
        take(ORG.put(grant), ORG.actor(who), grant, NOW)


@pytest.mark.parametrize(
    ("own", "role"),
    [
        ([Grant("cy", "lead", "acme", SOON)], "member"),
        ([Grant("cy", "owner", "acme", SOON), Grant("cy", "lead", "acme")], "owner"),
    ],
    ids=["a lead for a day", "an owner for a day who stays a lead"],
)
def test_a_grant_cannot_outlast_the_right_to_give_it(own, role):
    org = ORG.put(*own)
    assert f"di {role} acme" in give(org, org.actor("cy"), Grant("di", role, "acme", SOON), NOW).grants
    for ends in (LATER, None):
        with pytest.raises(Refused, match="ends on 2027-03-01"):
            give(org, org.actor("cy"), Grant("di", role, "acme", ends), NOW)


def test_only_a_lasting_and_active_owner_can_succeed_the_last_one():
    heir = Grant("cy", "owner", "acme")
    assert OWNER.id not in take(ORG.put(heir), ORG.actor("ana"), OWNER, NOW).grants
    gone = Person("cy", ("slack:CY",), deactivated=("slack:CY",))
    for org in (ORG.put(Grant("cy", "owner", "acme", LATER)), ORG.put(heir, gone)):
        with pytest.raises(Refused, match="without an owner"):
            keeping_an_owner(org, org.drop(OWNER), NOW)


def test_a_leads_deny_neither_reveals_nor_shuts_out_the_auditor_of_a_hidden_project():
    org = ORG.put(replace(ORG.nodes["bridge"], restricted=True))
    deny = Grant("di", "deny", "geo")

    def audits(org):
        return bool(decide(org, org.actor("di"), "audit", org.nodes["bridge"], NOW))

    denied = give(org, org.actor("ben"), deny, NOW)
    assert audits(denied) and decide(denied, org.actor("di"), "rules", org.nodes["geo"], NOW).grant
    assert take(denied, org.actor("ben"), denied.grants[deny.id], NOW) == org
    by_the_owner = give(denied, org.actor("ana"), deny, NOW)
    assert not audits(by_the_owner)
    for change in (give, take):
        for who in ("di", "cy"):  # alike whether or not they have a role in there
            other = replace(deny, principal=who)
            with pytest.raises(Refused, match="also covers a restricted project"):
                change(give(org, org.actor("ana"), other, NOW), org.actor("ben"), other, NOW)
    with pytest.raises(Refused, match="Only an owner denies"):
        give(org.put(Grant("ben", "lead", "bridge")), org.actor("ben"), deny, NOW)
