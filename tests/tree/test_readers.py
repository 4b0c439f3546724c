"""Where an answer may be posted, given who can read along."""

import pytest

from tests.support.small_firm import FIRM, NOW, edit
from tree.errors import Refused
from tree.nodes import Binding
from tree.people import Grant, Person, Roster
from tree.readers import Audience, check_readers, without_grant

ORG = FIRM.put(Binding("slack:LINE", "geo"), Binding("slack:DAM", "dam"), Binding("slack:OPEN", "dam", True))
WALLED = edit(ORG, "dam", restricted=True)
DENIED = ORG.put(Grant("ben", "deny", "geo"))
GROUP_DENIED = ORG.put(Roster("group:teams:G", ("teams:ANA",)), Grant("group:teams:G", "deny", "dam"))
ANA, BEN, GUEST = (frozenset({f"slack:{name}"}) for name in ("ANA", "BEN", "GUEST"))

ANSWERED = {
    "its own public channel": (ORG, Audience("slack:DAM", private=False)),
    "its line's channel": (ORG, Audience("slack:LINE")),
    "restricted, in a direct message": (WALLED, Audience("slack:D1", direct=True)),
    "restricted, in its own private channel": (WALLED, Audience("slack:DAM")),
    "the denied person is not there": (DENIED, Audience("slack:DAM", members=ANA)),
    "the deny has ended": (ORG.put(Grant("ben", "deny", "dam", NOW)), Audience("slack:DAM", members=BEN)),
    "the denied person has left the firm": (
        DENIED.put(Person("ben", ("slack:BEN",), deactivated=("slack:BEN",))),
        Audience("slack:DAM", private=False),
    ),
    "opened to outsiders": (ORG, Audience("slack:OPEN", shared=True, outsiders=GUEST)),
}
REFUSED = {
    "unbound": (ORG, Audience("slack:C9"), "no longer bound"),
    "bound to a sibling": (ORG.put(Binding("slack:DAM", "bridge")), Audience("slack:DAM"), "no longer bound"),
    "restricted, in public": (WALLED, Audience("slack:DAM", private=False), "is restricted"),
    "restricted, in its line's channel": (WALLED, Audience("slack:LINE"), "is restricted"),
    "a denied member": (DENIED, Audience("slack:LINE", members=BEN), "denied on dam"),
    "a denied member of its own channel": (DENIED, Audience("slack:OPEN", members=BEN), "denied on dam"),
    "a denied person could join": (DENIED, Audience("slack:DAM", private=False), "denied on dam"),
    "denied by a group, under another account": (GROUP_DENIED, Audience("slack:DAM", members=ANA), "denied"),
    "guests": (ORG, Audience("slack:DAM", outsiders=GUEST), "has guests"),
    "shared": (ORG, Audience("slack:DAM", shared=True), "shared with another company"),
}


@pytest.mark.parametrize("case", ANSWERED)
def test_answered(case):
    org, audience = ANSWERED[case]
    assert check_readers(org, org.nodes["dam"], audience, NOW) is None


@pytest.mark.parametrize("case", REFUSED)
def test_refused(case):
    org, audience, why = REFUSED[case]
    with pytest.raises(Refused, match=why):
        check_readers(org, org.nodes["dam"], audience, NOW)


def test_readers_who_may_not_read_are_counted():
    org = ORG.put(Grant("ana", "viewer", "geo"), Grant("ben", "admin", "acme"))
    assert without_grant(org, org.nodes["dam"], ANA | BEN | GUEST, NOW) == 2
