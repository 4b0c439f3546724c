"""Which projects an answer may draw on, given its asker and its readers."""

from itertools import combinations

import pytest
from hypothesis import given

from tests.support import naive_model
from tests.support.effort import examples
from tests.support.generated_orgs import ACCOUNTS, staffed_orgs
from tests.support.small_firm import FIRM, NOW, edit
from tree.nodes import Policy
from tree.people import Grant, Person, Roster
from tree.readers import Audience
from tree.service_accounts import CLAUDE, Identity
from tree.source_projects import all_may_read, readable_projects, source_projects

ORG = FIRM.put(Grant("ana", "member", "acme"), Grant("ben", "viewer", "geo"))
ALONE = Audience("slack:D1", direct=True)
WITH_BEN = Audience("slack:C1", members=frozenset({"slack:ANA", "slack:BEN"}))
GUESTS = Roster("group:slack:S1", outsiders=("slack:BEN",))

CASES = {
    "alone": (ORG, ALONE, "dam bridge marsh"),
    "closed and archived": (
        edit(edit(ORG, "marsh", state="closed"), "bridge", state="archived"),
        ALONE,
        "dam bridge marsh",
    ),
    "with a reader of one line": (ORG, WITH_BEN, "dam bridge"),
    "with somebody who has no role": (ORG, WITH_BEN._replace(members=frozenset({"slack:CY"})), "dam"),
    "with somebody who has left": (
        ORG.put(Person("ben", ("slack:BEN",), deactivated=("slack:BEN",))),
        WITH_BEN,
        "dam bridge marsh",
    ),
    "in public": (ORG, WITH_BEN._replace(private=False), "dam"),
    "shared with another company": (ORG, WITH_BEN._replace(shared=True), "dam"),
    "the members are not known": (ORG, Audience("slack:C1"), "dam"),
    "a denied reader": (ORG.put(Grant("ben", "deny", "bridge")), WITH_BEN, "dam"),
    "a guest in a denied group": (ORG.put(GUESTS, Grant(GUESTS.id, "deny", "bridge")), WITH_BEN, "dam"),
    "a denied group that is not known": (ORG.put(Grant(GUESTS.id, "deny", "env")), ALONE, "dam bridge"),
    "restricted, though the asker is inside": (
        edit(ORG, "marsh", restricted=True).put(Grant("ana", "lead", "marsh")),
        ALONE,
        "dam bridge",
    ),
    "restricted, in its own thread": (
        edit(ORG, "dam", restricted=True).put(Grant("ana", "lead", "dam")),
        ALONE,
        "dam bridge marsh",
    ),
    "a role taken in an emergency": (
        FIRM.put(Grant("ana", "member", "geo"), Grant("ana", "viewer", "marsh", break_glass=True)),
        ALONE,
        "dam bridge",
    ),
    "its policy keeps files back": (edit(ORG, "env", policy=Policy(ask=("files.*",))), ALONE, "dam bridge"),
    "it is paused": (edit(ORG, "marsh", paused="A dispute."), ALONE, "dam bridge"),
    "it has its own Claude account": (ORG.put(Identity(CLAUDE, "bridge", "", "")), ALONE, "dam marsh"),
    "the line has its own Claude account": (ORG.put(Identity(CLAUDE, "geo", "", "")), ALONE, "dam bridge"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_sources_of_a_question_about_one_project(case):
    org, audience, expected = CASES[case]
    assert source_projects(org, org.actor("ana"), org.nodes["dam"], audience, NOW) == expected.split()


@examples(40)
@given(staffed_orgs())
def test_a_project_is_a_source_if_the_model_lets_each_reader_read_it(org):
    unrestricted = [node for node in org.nodes if node.kind == "project" and not node.restricted]

    def read_by(*people):
        return {n.key for n in unrestricted if all(naive_model.may(org, p, "read", n, NOW) for p in people)}

    working = [a for a in ACCOUNTS if not (org.person(a) and a in org.person(a).deactivated)]
    for pair in combinations(working, 2):
        assert set(readable_projects(org, org.actor(pair[0]), NOW)) == read_by(pair[0])
        audience = Audience("slack:C1", members=frozenset(pair))
        assert {
            n.key for n in org.nodes if n.kind == "project" and all_may_read(org, [n.key], audience, NOW)
        } == (read_by(*pair))
