"""Turns a node's lineage into the layers that Claude reads. Equal input gives equal bytes."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from tree.collection import Collection
from tree.lineage import Placed, excused, exemptions_on, irreconcilable, layers, rules_of
from tree.nodes import Node
from tree.org import Org, in_order
from tree.rules import Exemption, Rule
from tree.times import Instant

# A longer reference document is named in the prompt and read through a tool.
INLINE_DOCUMENT_TOKENS = 600
MAX_REMEMBERED = 500
HEADINGS = {
    "org": "Organization",
    "line": "Business line",
    "overlay": "Overlay",
    "task": "Task type",
    "project": "Project",
}
DELIVERING = "Deliverable: give its fields to the tasks_deliver tool."


class Layer(NamedTuple):
    home: Node
    rules: tuple[Rule, ...]
    text: str

    @property
    def tokens(self) -> int:
        return tokens(self.text)


class SetAside(NamedTuple):
    rule: Rule
    by: Rule
    unsettled: bool = False  # the two may not meet, and the exception that kept them apart has ended


class Compiled(NamedTuple):
    layers: tuple[Layer, ...]
    set_aside: tuple[SetAside, ...]
    exemptions: tuple[Exemption, ...]

    @property
    def rules(self) -> list[Rule]:
        return [rule for layer in self.layers for rule in layer.rules]


class Settled(NamedTuple):
    layers: list[tuple[Node, list[Rule]]]  # each home with the rules that it keeps, in no order
    set_aside: tuple[SetAside, ...]
    exemptions: tuple[Exemption, ...]


def compile_rules(org: Org, node: Node, now: Instant, task: Node | None = None) -> Compiled:
    kept, set_aside, exemptions = settled_rules(org, node, now, task)
    return Compiled(tuple(layer_of(home, rules) for home, rules in kept), set_aside, exemptions)


def settled_rules(org: Org, node: Node, now: Instant, task: Node | None = None) -> Settled:
    """Which rules hold at a node, for callers that do not need the prompt's text."""
    homes = layers(org, node, [task] if task else [])
    reaching = rules_of(org, homes, now)
    names = {placed.rule.name for placed in reaching}
    exemptions = [exemption for exemption in exemptions_on(org, node) if exemption.rule in names]
    live = [exemption for exemption in exemptions if exemption.live(now)]
    lapsed = {e.rule for e in exemptions if e.over(now)} - {exemption.rule for exemption in live}
    kept, set_aside = _settle(excused(reaching, live), lapsed)
    by_home: dict[str, list[Rule]] = {home.key: [] for home in homes}
    for placed in kept:
        by_home[placed.home.key].append(placed.rule)
    return Settled([(home, by_home[home.key]) for home in homes], tuple(set_aside), tuple(live))


class _Memory(NamedTuple):
    """What was compiled from one set of rules."""

    starts: list[Instant]  # between two of these, the same versions are in force
    compiled: dict[tuple[str, str], tuple[object, Compiled]]  # by node and task type, after what it rests on


def _memory(rules: Collection[Rule]) -> _Memory:
    return _Memory(sorted({rule.starts for rule in rules}), {})


def compiled_again(org: Org, node: Node, now: Instant, task: Node | None = None) -> Compiled:
    """`compile_rules`, for callers that ask about the same nodes often. It compiles only if an input differs."""
    memory, key = org.rules.view(_memory), (node.key, task.key if task else "")
    inputs = (
        layers(org, node, [task] if task else []),
        bisect_right(memory.starts, now),
        [(exemption, exemption.live(now), exemption.over(now)) for exemption in exemptions_on(org, node)],
    )
    known = memory.compiled.get(key)
    if known is None or known[0] != inputs:
        if len(memory.compiled) >= MAX_REMEMBERED:
            memory.compiled.clear()
        known = memory.compiled[key] = inputs, compile_rules(org, node, now, task)
    return known[1]


def _settle(rules: list[Placed], lapsed: set[str]) -> tuple[list[Placed], list[SetAside]]:
    """Keeps each rule unless it clashes with a stronger one that was kept."""
    named = {name for placed in rules for name in placed.rule.overrides}
    kept: list[Placed] = []
    contested: list[Placed] = []
    for placed in rules:
        rule = placed.rule
        (contested if rule.setting or rule.overrides or rule.name in named else kept).append(placed)
    contested.sort(key=lambda placed: _strength(placed, lapsed))
    if lapsed:
        contested = _winners_first(contested, lapsed)
    set_aside: list[SetAside] = []
    by_key: dict[str, list[Placed]] = {}
    naming: list[Placed] = []
    for placed in contested:
        rule = placed.rule
        same_key = by_key.setdefault(rule.setting.key, []) if rule.setting else []
        in_prose = bool(rule.overrides) or rule.name in named
        rivals = same_key + naming if in_prose else same_key
        if winner := next((rival for rival in rivals if rival.rule.clashes(rule)), None):
            set_aside.append(SetAside(rule, winner.rule, irreconcilable(placed, winner)))
            continue
        kept.append(placed)
        same_key.append(placed)
        if in_prose:
            naming.append(placed)
    return kept, set_aside


def _strength(placed: Placed, lapsed: set[str]) -> tuple[bool, int, bool, str]:
    """A sort key. Strongest first: enforced rules from the top down, then plain ones from the bottom up."""
    rule = placed.rule
    rank = placed.nearness if rule.enforced else -placed.nearness
    return not rule.enforced, rank, rule.name not in lapsed, rule.name


def _winners_first(by_strength: list[Placed], lapsed: set[str]) -> list[Placed]:
    """Puts each rule after the rules that beat it, which a lapsed exception can make the weaker ones."""
    returned = [placed for placed in by_strength if placed.rule.name in lapsed]
    beaten_by: dict[str, list[Placed]] = {}
    for back in returned:
        for other in by_strength:
            if other.rule.name not in lapsed and _relied_on_exception(other, back):
                beaten_by.setdefault(other.rule.name, []).append(back)
    if not beaten_by:
        return by_strength
    ordered: list[Placed] = []
    seen: set[str] = set()
    rank = {placed.rule.name: index for index, placed in enumerate(by_strength)}

    def add(placed: Placed) -> None:
        if placed.rule.name in seen:
            return
        seen.add(placed.rule.name)
        for stronger in by_strength[: rank[placed.rule.name]]:
            if (
                stronger.rule.name not in seen
                and stronger.rule.clashes(placed.rule)
                and placed not in beaten_by.get(stronger.rule.name, ())
            ):
                add(stronger)
        for back in beaten_by.get(placed.rule.name, ()):
            add(back)
        ordered.append(placed)

    for placed in by_strength:
        add(placed)
    return ordered


def _relied_on_exception(placed: Placed, back: Placed) -> bool:
    """Whether `placed` could stand only while `back` was excused, and so now gives way to it."""
    return (
        back.rule.clashes(placed.rule)
        and "overlay" in (back.home.kind, placed.home.kind)
        and back.rule.enforced == placed.rule.enforced
        and irreconcilable(back, placed)
    )


def layer_of(home: Node, rules: Sequence[Rule]) -> Layer:
    ordered = in_order(rules)
    lines = [f"# {HEADINGS[home.kind]}: {_indented(home.title if home.kind == 'project' else home.name)}"]
    lines += map(_stamped, ordered)
    if home.template:
        lines.append(f"Template: {_indented(home.template)}")
    if home.deliverable:
        lines.append(_indented("\n".join([DELIVERING, *home.deliverable.outline()])))
    return Layer(home, tuple(ordered), "\n".join(lines))


def is_large(rule: Rule) -> bool:
    return bool(rule.title) and tokens(rule.text) > INLINE_DOCUMENT_TOKENS


def _stamped(rule: Rule) -> str:
    text = rule.text
    if rule.title:
        body = "Too long to include here: read it with the documents_read tool." if is_large(rule) else text
        text = f"Reference document: {rule.title}\n{body}"
    return f"[{rule.id}] {_indented(text)}" + (_indented(f" ({rule.setting})") if rule.setting else "")


def _indented(text: str) -> str:
    """Indents every line but the first, so that no rule can pose as another rule or as a heading."""
    return "\n    ".join(text.splitlines())


def tokens(text: str) -> int:
    """An estimate that needs no network and errs high: one token for three bytes."""
    return -(-len(text.encode()) // 3)
