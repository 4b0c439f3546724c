"""The laws of access, and the reasons that decisions give."""

import pytest

from tests.support.naive_model import WHO_MAY
from tests.support.small_firm import FIRM, NOW, SOON, edit
from tree.access import ACTIONS, decide, holders, require
from tree.errors import NoAccess, Refused
from tree.nodes import Binding
from tree.people import ROLES, Grant, Person, Roster

WALLED = edit(FIRM, "dam", restricted=True)
STAFF = Roster("group:slack:S1", ("slack:ANA",))


def rights(org, key, who="ana", now=NOW):
    return {action for action in ACTIONS if decide(org, org.actor(who), action, org.nodes[key], now)}


def test_default_deny():
    org = FIRM.put(Grant("ben", "owner", "acme"))
    assert not any(rights(org, node.key, who) for node in org.nodes for who in ("ana", "slack:STRANGER"))


@pytest.mark.parametrize("role", ROLES)
def test_the_role_table(role):
    expected = {action for action, roles in WHO_MAY.items() if role in roles.split()}
    assert rights(FIRM.put(Grant("ana", role, "acme")), "dam") == expected


@pytest.mark.parametrize(
    ("home", "opened"),
    [("geo/2026", {"geo/2026", "bridge", "dam"}), ("dam", {"dam"}), ("dot", {"dot"})],
)
def test_grants_flow_down_only_and_never_from_an_overlay_to_its_users(home, opened):
    org = FIRM.put(Grant("ana", "lead", home))
    assert {node.key for node in org.nodes if rights(org, node.key)} == opened


def test_a_grant_ends_at_its_instant():
    org = FIRM.put(Grant("ana", "viewer", "geo", SOON))
    assert (rights(org, "dam", now=SOON - 1), rights(org, "dam", now=SOON)) == ({"rules", "read"}, set())


@pytest.mark.parametrize("principal", ["ana", STAFF.id])
def test_a_deny_beats_every_grant_under_every_account_and_through_walls(principal):
    org = WALLED.put(STAFF, Grant("ana", "owner", "acme"), Grant("ana", "lead", "dam"))
    org = org.put(Grant(principal, "deny", "geo", SOON))
    assert rights(org, "dam", "teams:ANA") == set()
    assert rights(org, "marsh") and rights(org, "dam", now=SOON)


@pytest.mark.parametrize(
    ("role", "passes"),
    [("owner", {"grant", "costs"}), ("lead", {"costs"}), ("auditor", {"costs"}), ("member", set())],
)
def test_a_wall_passes_only_costs_and_an_owners_right_to_grant(role, passes):
    assert rights(WALLED.put(Grant("ana", role, "acme")), "dam") == passes
    assert rights(WALLED.put(Grant("ana", role, "dam")), "dam") == ROLES[role]


@pytest.mark.parametrize(
    ("fields", "lost"),
    [
        ({"state": "closed"}, {"ask"}),
        ({"paused": "Audit."}, {"ask"}),
        ({"state": "archived"}, {"ask", "propose", "review", "approve", "manage"}),
    ],
)
def test_a_projects_state_bars_actions(fields, lost):
    assert ROLES["lead"] - rights(edit(FIRM, "dam", **fields).put(Grant("ana", "lead", "geo")), "dam") == lost


def test_one_deactivated_account_ends_all_of_a_persons_rights():
    gone = Person("ana", ("slack:ANA", "teams:ANA"), deactivated=("slack:ANA",))
    assert rights(FIRM.put(gone, Grant("ana", "owner", "acme")), "acme", "teams:ANA") == set()


def test_a_decision_carries_its_grant():
    grant = Grant(STAFF.id, "member", "geo", SOON)
    org = FIRM.put(STAFF, grant)
    decision = require(org, org.actor("ana"), "ask", org.nodes["dam"], NOW)
    assert decision.grant == grant
    assert decision.reason == "ana, through group:slack:S1, is member on geo until 2027-03-01."


def test_access_can_be_asked_for_only_when_a_grant_is_what_is_missing():
    with pytest.raises(NoAccess, match="A lead of dam can grant you the member role"):
        require(FIRM, FIRM.actor("ana"), "ask", FIRM.nodes["dam"], NOW)
    org = FIRM.put(Grant("ana", "deny", "geo"))
    with pytest.raises(Refused, match="ana is denied on geo") as refusal:
        require(org, org.actor("ana"), "ask", org.nodes["dam"], NOW)
    assert not isinstance(refusal.value, NoAccess)


def test_approvers_are_listed_nearest_first_and_owners_last():
    org = FIRM.put(Grant("ana", "owner", "acme"), Grant("ben", "lead", "acme"), Grant("cy", "lead", "dam"))
    assert holders(org, "approve", org.nodes["dam"], NOW) == [["cy"], ["ben"], ["ana"]]
    org = edit(org, "dam", restricted=True)
    assert holders(org, "approve", org.nodes["dam"], NOW) == [["cy"]]


def test_nobody_is_sent_to_a_lead_who_does_not_exist():
    org = FIRM.put(Grant("ana", "owner", "acme"))
    with pytest.raises(NoAccess, match="break-glass member dam REASON"):
        require(org, org.actor("ana"), "ask", org.nodes["dam"], NOW)
    org = org.put(Grant("ben", "owner", "acme"))
    with pytest.raises(NoAccess, match="loadpath --as ben grant ana member dam"):
        require(org, org.actor("ana"), "ask", org.nodes["dam"], NOW)
    with pytest.raises(NoAccess, match="An owner can grant"):
        require(org, org.actor("bob"), "ask", org.nodes["dam"], NOW)


def test_staff_with_no_role_on_the_org_may_ask_it_once_it_has_a_channel_and_gain_nothing_else():
    def allowed(org):
        return [action for action in ACTIONS if decide(org, org.actor("ana"), action, org.root, NOW)]

    member = FIRM.put(Grant("ana", "member", "dam"))
    bound = member.put(Binding("slack:ALL", "acme"))
    assert (allowed(member), allowed(bound)) == ([], ["ask"])
    assert allowed(bound.put(Grant("ana", "deny", "geo"))) == []
    assert allowed(bound.put(Grant("ana", "member", "dam", NOW), Grant("ana", "viewer", "geo"))) == []
    assert allowed(bound.put(Person("ana", ("slack:ANA",), outsider=True))) == []
