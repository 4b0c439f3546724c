"""The rules in force at many nodes, with what projects inherit alike compiled only once."""

from dataclasses import replace
from typing import NamedTuple

from bot.instruction_files.mounted_text import Section
from tree.compiler import settled_rules
from tree.nodes import Node
from tree.org import Org, in_order
from tree.outside_apps import data_leave
from tree.rules import Rule
from tree.times import Instant


class InForce(NamedTuple):
    sections: list[Section]
    ids: frozenset[str]
    contestable: list[Rule]  # those with a setting or an override, whether kept or set aside


class Effective:
    """Gives what a node's folder may load, which is no reference document that its policy keeps in."""

    def __init__(self, org: Org, now: Instant) -> None:
        self.org, self.now = org, now
        self.kept_in: set[str] = set()  # the nodes that lost a document
        self._known: dict[str, InForce] = {}
        self._inherited: dict[tuple[str, tuple[str, ...]], InForce] = {}
        self._excepted = {exemption.rule for exemption in org.exemptions}

    def __call__(self, node: Node) -> InForce:
        if node.key not in self._known:
            self._known[node.key] = self._may_leave(node, self._added_to(node) or self._compiled(node))
        return self._known[node.key]

    def _may_leave(self, node: Node, found: InForce) -> InForce:
        if data_leave(self.org, node, mounted=True):
            return found
        sections = [(home, [rule for rule in rules if not rule.title]) for home, rules in found.sections]
        ids = frozenset(rule.id for _, rules in sections for rule in rules)
        if ids != found.ids:
            self.kept_in.add(node.key)
        return InForce(list(sections), ids, found.contestable)

    def _added_to(self, node: Node) -> InForce | None:
        """A project's inherited rules with its own as one more layer, or None if they contest any."""
        if node.kind != "project" or self.org.exemptions.at(node.key):
            return None
        if (place := (node.parent, node.uses)) not in self._inherited:
            self._inherited[place] = self._compiled(replace(node, key=""))
        above, own = self._inherited[place], in_order(self.org.rules_at(node.key, self.now))
        for rule in own:
            if (
                rule.overrides
                or rule.name in self._excepted
                or any(map(rule.clashes, (*above.contestable, *own)))
            ):
                return None
        if not own:
            return above
        return InForce([*above.sections, (node, own)], above.ids | {rule.id for rule in own}, [])

    def _compiled(self, node: Node) -> InForce:
        settled = settled_rules(self.org, node, self.now)
        kept = [rule for _, rules in settled.layers for rule in rules]
        met = (*kept, *(loser.rule for loser in settled.set_aside))
        return InForce(
            [(home, in_order(rules)) for home, rules in settled.layers if rules],
            frozenset(rule.id for rule in kept),
            [rule for rule in met if rule.setting or rule.overrides],
        )
