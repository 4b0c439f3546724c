"""Takes the rules that some projects do not follow out of the org's and the lines' layers.

Those rules end the system prompt instead, wherever they apply. What comes before them is then the same for every
project, and is written to the prompt cache once. Which rules apply is not changed, only where they stand.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from math import inf
from typing import NamedTuple

from tree.collection import Collection
from tree.compiler import Layer, layer_of
from tree.nodes import Node
from tree.org import Org
from tree.rules import Exemption, Rule

SHARED_KINDS = ("org", "line")


class Parted(NamedTuple):
    """A layer's text in two. Each part has the layer's heading, and `varying` is empty if it has no rule."""

    common: str
    varying: str = ""


@dataclass(slots=True)
class _Memory:
    """What was worked out from one set of rules, and the nodes and exceptions that it also rests on."""

    nodes: Collection[Node] | None = None
    exemptions: Collection[Exemption] | None = None
    names: dict[str, set[str]] = field(default_factory=dict)  # by home
    parted: dict[tuple[str, str], Parted] = field(default_factory=dict)  # by home and the layer's text


def parted(org: Org, layer: Layer) -> Parted:
    if not (names := varying(org, layer.home)):
        return Parted(layer.text)
    known, key = _memory(org).parted, (layer.home.key, layer.text)
    if key not in known:
        common = layer_of(layer.home, [rule for rule in layer.rules if rule.name not in names])
        moved = [rule for rule in layer.rules if rule.name in names]
        known[key] = Parted(
            common.text, layer_of(replace(layer.home, template=""), moved).text if moved else ""
        )
    return known[key]


def varying(org: Org, home: Node) -> set[str]:
    """The names of the rules of `home` that leave its layer. It is the same whoever asks, and wherever."""
    if home.kind not in SHARED_KINDS:
        return set()
    known = _memory(org).names
    if home.key not in known:
        known[home.key] = _worth_moving(org, home)
    return known[home.key]


def _worth_moving(org: Org, home: Node) -> set[str]:
    """A rule that moves is written for every project. One that stays costs the whole layer where it differs."""
    rules = org.rules_at(home.key, inf)
    excused: defaultdict[str, set[str]] = defaultdict(set)
    for exemption in org.exemptions:
        if not exemption.ended:
            excused[exemption.rule].add(exemption.home)
    projects = {node.key for node in org.subtree(home) if node.kind == "project"}
    size, found = sum(len(rule.text) for rule in rules), set()
    for rule in rules:
        differing = (_homes_of_rivals(org, rule) | excused[rule.name]) & projects
        if differing and len(differing) * size >= len(projects) * len(rule.text):
            found.add(rule.name)
    return found


def _homes_of_rivals(org: Org, rule: Rule) -> set[str]:
    setters = org.setters()[rule.setting.key] if rule.setting else ()
    rivals = (*setters, *org.rules.view(_overriding).get(rule.name, ()))
    return {one.home for one in rivals if one.clashes(rule) and org.in_force(one.name, inf) == one}


def _overriding(rules: Collection[Rule]) -> dict[str, list[Rule]]:
    found: dict[str, list[Rule]] = {}
    for rule in rules:
        for name in rule.overrides:
            found.setdefault(name, []).append(rule)
    return found


def _memory(org: Org) -> _Memory:
    memory = org.rules.view(_new_memory)
    if memory.nodes is not org.nodes or memory.exemptions is not org.exemptions:
        memory.nodes, memory.exemptions, memory.names, memory.parted = org.nodes, org.exemptions, {}, {}
    return memory


def _new_memory(rules: Collection[Rule]) -> _Memory:
    return _Memory()
