"""Which layers reach a node, which rules they bring, and how two such rules rank."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from tree.nodes import Kind, Node
from tree.org import Org
from tree.rules import Exemption, Rule
from tree.times import Instant

# An overlay beats the org and loses to the project. Against a line or a task type it is refused,
# so its place among those two only matters once an exception has run out.
NEARNESS: dict[Kind, int] = {"org": 0, "line": 1, "overlay": 2, "task": 3, "project": 4}


class Placed(NamedTuple):
    rule: Rule
    home: Node

    @property
    def nearness(self) -> int:
        return NEARNESS[self.home.kind]


def layers(org: Org, node: Node, tasks: Sequence[Node] = ()) -> list[Node]:
    """The nodes whose rules apply: org, line, its overlays, task type, the project's overlays, project."""
    found = [org.root]
    if line := org.line_of(node):
        found += [line, *_overlays(org, line), *tasks]
    if node.kind == "project":
        found += _overlays(org, node)
    if node.kind != "group":
        found.append(node)
    return list({layer.key: layer for layer in found}.values())


def _overlays(org: Org, user: Node) -> list[Node]:
    return [org.nodes[key] for key in sorted(user.uses)]


class Shifts(NamedTuple):
    """By overlay, the projects that start to use it and those that stop."""

    gained: dict[str, list[Node]]
    lost: dict[str, list[Node]]


def overlay_shifts(before: Org, after: Org) -> Shifts:
    """Compares the overlays that reach each project, whatever made them differ."""

    def reaching(org: Org, key: str) -> set[str]:
        found = layers(org, org.nodes[key]) if key in org.nodes else []
        return {layer.key for layer in found if layer.kind == "overlay"}

    def may_shift(node: Node) -> bool:
        old = before.nodes.get(node.key)
        return old is None or (old.parent, old.uses) != (node.parent, node.uses)

    shifts = Shifts({}, {})
    for node in reached(after, filter(may_shift, after.nodes.since(before.nodes)[0])):
        if node.kind == "project" and node.state != "archived":
            had, has = reaching(before, node.key), reaching(after, node.key)
            for key in has - had:
                shifts.gained.setdefault(key, []).append(node)
            for key in had - has:
                shifts.lost.setdefault(key, []).append(node)
    return shifts


def reached(org: Org, homes: Iterable[Node]) -> list[Node]:
    """Every node that the rules of these homes apply to."""
    tops: dict[str, Node] = {}
    for home in homes:
        users = [org.nodes[home.parent]] if home.kind == "task" else [home, *org.users_of(home)]
        tops |= {user.key: user for user in users}
    return list({node.key: node for top in tops.values() for node in org.subtree(top)}.values())


def reaches(org: Org, home: str, node: Node) -> bool:
    """Whether rules with this home apply at the node or anywhere below it, for some task type or none."""
    line = org.line_of(node)
    above = layers(org, node, org.children(line, "task") if line else [])
    return any(layer.key == home for layer in above) or any(home in below.uses for below in org.subtree(node))


def exemptions_on(org: Org, node: Node) -> list[Exemption]:
    """The exceptions to rules, from the widest to the nearest."""
    if not org.exemptions:
        return []
    return [
        exemption
        for above in org.path(node)
        for exemption in sorted(org.exemptions.at(above.key), key=lambda e: (e.ends, e.id))
        if not exemption.asked_by
    ]


def excused(rules: Iterable[Placed], live: Sequence[Exemption]) -> list[Placed]:
    """The rules as the live exceptions leave them. Of two on one rule, the nearer holds."""
    by_rule = {exemption.rule: exemption for exemption in live}
    kept = []
    for placed in rules:
        exemption = by_rule.get(placed.rule.name)
        if exemption is None:
            kept.append(placed)
        elif exemption.pinned:
            kept.append(Placed(replace(exemption.pinned, home=placed.home.key), placed.home))
    return kept


def rules_of(org: Org, homes: Iterable[Node], at: Instant) -> list[Placed]:
    return [Placed(rule, home) for home in homes for rule in org.rules_at(home.key, at)]


def irreconcilable(one: Placed, other: Placed) -> bool:
    """The conflict table: True if two clashing rules may not both reach a node."""
    high, low = (one, other) if one.nearness <= other.nearness else (other, one)
    if high.nearness == low.nearness or high.rule.enforced or low.rule.name in high.rule.overrides:
        return True
    if "overlay" not in (high.home.kind, low.home.kind):
        return False
    rival = low if high.home.kind == "overlay" else high
    return rival.rule.enforced or rival.home.kind in ("line", "task")
