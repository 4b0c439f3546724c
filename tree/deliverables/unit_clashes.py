"""Finds the checks that would stop on a unit, so that a lead hears of it before a technician does."""

from collections.abc import Iterator
from typing import NamedTuple

from tree.compiler import compile_rules
from tree.deliverables.calculation import units_of
from tree.deliverables.spec_types import typed
from tree.nodes import Node
from tree.org import Org
from tree.times import Instant


class UnitClash(NamedTuple):
    task: str
    node: str  # the first at which it arises, which is the line if it does there
    why: str


def unit_clashes(org: Org, now: Instant) -> list[UnitClash]:
    """The clashes between each task type and its settings, now and on each day that one is due to change."""
    return [found for node in org.nodes if node.deliverable for found in _of_task(org, node, now)]


def _of_task(org: Org, task: Node, now: Instant) -> Iterator[UnitClash]:
    assert task.deliverable
    plain, line = typed(task.deliverable), org.nodes[task.parent]
    setters = [rule for key in plain.settings for rule in org.setters().get(key, ())]
    if plain.faults or not setters:
        return
    homes = {rule.home for rule in setters} | {exemption.home for exemption in org.exemptions}
    own = (node for node in org.subtree(line) if node.kind == "project" and node.state == "open")
    moments = sorted({now, *(rule.starts for rule in setters if rule.starts > now)})
    seen: set[str] = set()
    for node in (line, *(node for node in own if homes.intersection((node.key, *node.uses)))):
        for moment in moments:
            types = typed(task.deliverable, units_of(plain.settings, compile_rules(org, node, moment, task)))
            whys = [text for _, text in types.faults] or [
                f"{one.label} has no unit, but its limit is in {one.written_in}, so a bare number stops the check. "
                f"Give it `unit: {one.written_in}`, or write the setting without its unit."
                for top in types.spec.fields
                for one in (top, *top.columns)
                if one.written_in
            ]
            yield from (UnitClash(task.key, node.key, why) for why in whys if why not in seen)
            seen.update(whys)
