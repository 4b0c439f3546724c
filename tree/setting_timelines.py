"""Each setting's value over time, before and after a change. It comes from the compiled rules, whatever was meant."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from tree.collection import Collection
from tree.compiler import compile_rules
from tree.lineage import exemptions_on, layers, reached
from tree.nodes import Node
from tree.org import Org
from tree.rules import Rule
from tree.times import Instant

Timeline = tuple[tuple[Instant, str | None], ...]  # each value with its start. The first is today's
Place = tuple[str, str]  # a node's key, and a task type's or nothing


class Shift(NamedTuple):
    was: Timeline
    becomes: Timeline
    homes: frozenset[str]  # where the values come from, other than the place itself


def setting_shifts(before: Org, after: Org, now: Instant) -> dict[str, dict[Place, Shift | None]]:
    """By setting, the places where it changes otherwise than in the place above. None is for no change.

    A place that is left out goes as the nearest one listed, and a task type as the rest of its node.
    """
    written = after.rules.since(before.rules)[0]
    lifts = [one for some in after.exemptions.since(before.exemptions) for one in some if not one.asked_by]
    moved = {
        node.key
        for node in after.nodes.since(before.nodes)[0]
        if (old := before.nodes.get(node.key)) and (old.parent, old.uses) != (node.parent, node.uses)
    }
    names = {rule.name for rule in written} | {one.rule for one in lifts}
    tops = moved | {one.home for one in lifts}
    tops |= {rule.home for name in {rule.name for rule in written} for rule in after.history(name)}
    if not moved:
        related = _related(before, after, names)
        before, after = _only(before, related), _only(after, related)
    if not (tops and any(rule.setting for rule in after.rules)):
        return {}
    comparison = _Comparison(before, after, now, names)
    found: dict[str, dict[Place, Shift | None]] = {}
    for node, task in _places(before, after, tops):
        shifts, above = comparison.at(node, task), list(_above(after, node, task))
        for key in shifts.keys() | found.keys():
            listed = found.setdefault(key, {})
            inherited = next((listed[place] for place in above if place in listed), None)
            shift = shifts.get(key)
            if (shift and shift[:2]) != (inherited and inherited[:2]):
                listed[node.key, task.key if task else ""] = shift
    return found


def _related(before: Org, after: Org, names: set[str]) -> set[str]:
    """These rules, and all that could decide the same settings or set one of them aside."""
    overriding = [*before.rules.view(_overriding), *_overriding(after.rules.since(before.rules)[0])]
    found: set[str] = set()
    keys: set[str] = set()
    while names:
        found |= names
        fresh = {rule.setting.key for name in names for rule in after.history(name) if rule.setting} - keys
        keys |= fresh
        links = [(rule.name, *rule.overrides) for rule in overriding]
        names = {name for link in links if not names.isdisjoint(link) for name in link}
        names = (names | {rule.name for key in fresh for rule in after.setters()[key]}) - found
    return found


def _overriding(rules: Iterable[Rule]) -> list[Rule]:
    return [rule for rule in rules if rule.overrides]


def _only(org: Org, names: set[str]) -> Org:
    rules = Collection(rule for name in sorted(names) for rule in org.history(name))
    return replace(org, rules=rules, exemptions=Collection(e for e in org.exemptions if e.rule in names))


def _places(before: Org, after: Org, tops: set[str]) -> Iterator[tuple[Node, Node | None]]:
    """The places below `tops`, widest first, but for the projects that can only go as their parent does."""
    homes = {rule.home for rule in after.rules}
    special = homes | tops | {one.home for one in after.exemptions}
    nodes = [
        node
        for node in reached(after, [after.nodes[key] for key in sorted(tops)])
        if node.kind != "project" or node.key in special or not homes.isdisjoint(node.uses)
        if node.key in before.nodes and node.kind != "task" and node.state != "archived"
        if not (node.kind == "overlay" and after.users_of(node))
    ]
    tasks: dict[str, list[Node]] = {}
    for node in sorted(nodes, key=lambda node: (len(after.path(node)), node.key)):
        yield node, None
        if line := after.line_of(node):
            if line.key not in tasks:
                tasks[line.key] = [task for task in after.task_types(line) if task.key in homes]
            yield from ((node, task) for task in tasks[line.key])


def _above(org: Org, node: Node, task: Node | None) -> Iterator[Place]:
    for one in reversed(org.path(node)):
        if task:
            yield one.key, task.key
        yield one.key, ""


class _Comparison:
    """Compiles once for all the projects of one parent that have alike rules, overlays and exceptions."""

    def __init__(self, before: Org, after: Org, now: Instant, changed: set[str]) -> None:
        self.before, self.after, self.now = before, after, now
        self.named = changed | {one.rule for one in after.exemptions}
        self.named |= {name for rule in after.rules for name in rule.overrides}
        self.known: dict[object, dict[str, Shift]] = {}

    def at(self, node: Node, task: Node | None) -> dict[str, Shift]:
        old = self.before.nodes[node.key]
        likeness = self.likeness(self.before, old), self.likeness(self.after, node), task and task.key
        if likeness not in self.known:
            had_task = task and self.before.within(old, task.parent)
            was = _timelines(self.before, old, task if had_task else None, self.now)
            becomes = _timelines(self.after, node, task, self.now)
            unset: tuple[Timeline, set[str]] = ((self.now, None),), set()
            pairs = {key: (was.get(key, unset), becomes.get(key, unset)) for key in was | becomes}
            self.known[likeness] = {
                key: Shift(then, steps, frozenset(homes | more) - {node.key})
                for key, ((then, homes), (steps, more)) in pairs.items()
                if then != steps
            }
        return self.known[likeness]

    def likeness(self, org: Org, node: Node) -> object:
        if node.kind != "project":
            return node.key
        own = org.rules.at(node.key)
        lifts = tuple((e.rule, e.starts, e.ends, e.ended, e.pinned) for e in org.exemptions.at(node.key))
        if len(own) > 1 or any(rule.name in self.named for rule in own):
            return node.key
        rules = tuple(
            (one.setting, one.enforced, one.overrides, one.retired, one.starts)
            if len(org.history(one.name)) == 1
            else one.name
            for one in own
        )
        return node.parent, node.uses, lifts, rules


def _timelines(org: Org, node: Node, task: Node | None, now: Instant) -> dict[str, tuple[Timeline, set[str]]]:
    """By setting, its values and the homes of the rules that give them."""
    homes = layers(org, node, [task] if task else [])
    names = {rule.name for home in homes for rule in org.rules.at(home.key)}
    dates = {rule.starts for name in names for rule in org.history(name)}
    dates |= {at for one in exemptions_on(org, node) for at in (one.starts, one.ends)}
    steps: dict[str, list[tuple[Instant, str | None]]] = {}
    sources: dict[str, set[str]] = {}
    for at in (now, *sorted(date for date in dates if date > now)):
        values = {}
        for rule in compile_rules(org, node, at, task).rules:
            if rule.setting:
                values[rule.setting.key] = rule.setting.value
                sources.setdefault(rule.setting.key, set()).add(rule.home)
        for key in sources:
            line = steps.setdefault(key, [(now, None)] if at > now else [])
            if not line or line[-1][1] != values.get(key):
                line.append((at, values.get(key)))
    return {key: (tuple(line), sources[key]) for key, line in steps.items()}
