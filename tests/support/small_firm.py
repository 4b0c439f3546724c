"""One small firm, and short ways to add to it, for the example tests."""

from dataclasses import replace
from datetime import date

from tree.nodes import Node
from tree.org import Org
from tree.people import Person
from tree.rules import Exemption, Rule, Setting
from tree.times import DAY, start_of

NOW = start_of(date(2027, 3, 1))
PAST, SOON, LATER = NOW - DAY, NOW + DAY, NOW + 30 * DAY

FIRM = Org("acme").put(
    Node("acme", "org", "Acme"),
    Node("dot", "overlay", "DOT", "acme"),
    Node("faa", "overlay", "FAA", "acme"),
    Node("geo", "line", "Geotechnical", "acme"),
    Node("geo/report", "task", "Report", "geo"),
    Node("geo/letter", "task", "Letter", "geo"),
    Node("geo/2026", "group", "2026", "geo"),
    Node("bridge", "project", "Elm St", "geo/2026", uses=("dot", "faa")),
    Node("dam", "project", "Mill Creek", "geo/2026"),
    Node("env", "line", "Environmental", "acme"),
    Node("marsh", "project", "North Marsh", "env"),
    Person("ana", ("slack:ANA", "teams:ANA")),
    Person("ben", ("slack:BEN",)),
    Person("cy", ("slack:CY",)),
)


def rule(name, home, units=None, version=1, text="Text.", **fields):
    return Rule(name, version, home, text, Setting("units", units) if units else None, **fields)


def exception(name, home, ends=SOON, pinned=None):
    return Exemption(f"E-{name}-{home}", name, home, ends, pinned=pinned)


def edit(org, key, **fields):
    return org.put(replace(org.nodes[key], **fields))
