"""What the prose check has to compare, and what it may find. Claude does the comparing elsewhere."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from typing import Literal, NamedTuple

from tree.changes import Change, previous
from tree.compiler import is_large
from tree.keys import closest
from tree.lineage import layers, reached
from tree.nodes import Node
from tree.org import Org, in_order
from tree.rules import Rule
from tree.times import Instant

CHARACTERS_PER_CALL = 40_000
SUBJECTS_IN_ADVANCE = 20  # a larger proposal is compared with another only once that is approved


class Comparison(NamedTuple):
    """The rules that one call to Claude compares.

    One call's worth. Whoever can see `scope` may read everything in it, and so Claude's words on it.
    """

    subjects: tuple[Rule, ...]
    others: tuple[Rule, ...]
    place: str
    scope: str

    @property
    def marks(self) -> list[str]:
        """A digest for each of `others`, which changes with the wording on either side."""
        side = _digest(self.place, *self.subjects)
        return [_digest(side, other) for other in self.others]


@dataclass(frozen=True, slots=True)
class Suspicion:
    subject: Rule
    rival: Rule
    subject_quote: str
    rival_quote: str
    why: str = ""
    suggestion: str = ""
    scope: str = ""
    settled: Literal["", "override", "dismissed"] = ""
    settler: str = ""
    reason: str = ""


def comparisons(before: Org, after: Org, now: Instant, done: Collection[str] = ()) -> list[Comparison]:
    return list(each_comparison(before, after, now, done))


def each_comparison(before: Org, after: Org, now: Instant, done: Collection[str]) -> Iterator[Comparison]:
    """Each new wording against the rules that it would meet, above and below, less the pairs already done."""
    subjects: dict[tuple[str, str], list[Rule]] = {}
    for rule in after.rules.since(before.rules)[0]:
        if not rule.retired and _reads_anew(previous(before, rule), rule):
            subjects.setdefault((rule.home, rule.home), []).append(rule)
    for node in after.nodes.since(before.nodes)[0]:
        for home in _brought(before, after, node):
            subjects[home, node.key] = after.standing(home, now)
    for (_, place), rules in sorted(subjects.items()):
        yield from against(after, rules, place, now, done)


def _reads_anew(old: Rule | None, new: Rule) -> bool:
    """Whether a version needs a new check. Dropping an override counts: it brings the other rule back."""
    return (
        old is None or old.retired or _sense(old) != _sense(new) or bool({*old.overrides} - {*new.overrides})
    )


def _brought(before: Org, after: Org, node: Node) -> set[str]:
    """The homes whose rules meet others at this node that they did not meet there before."""
    was = before.nodes.get(node.key)
    if was is None:
        return set(node.uses)
    restored = was.state == "archived" and node.state != "archived"
    moved = node.kind == "project" and after.path(node)[1].key != before.path(was)[1].key
    return {node.key, *node.uses} if restored or moved else set(node.uses) - set(was.uses)


def lint(org: Org, homes: Iterable[Node], now: Instant) -> Iterator[Comparison]:
    """Each home's rules, and those of the overlays that it uses, against their own layer and those above."""
    for home in homes:
        rules = [rule for key in (home.key, *home.uses) for rule in org.standing(key, now)]
        yield from against(org, rules, home.key, now, below=False)


def against(
    org: Org, rules: Sequence[Rule], place: str, now: Instant, done: Collection[str] = (), below: bool = True
) -> Iterator[Comparison]:
    subjects = tuple(in_order(rule for rule in rules if not is_large(rule)))
    if not subjects:
        return
    alone = subjects[0].name if len(subjects) == 1 else ""
    side = _digest(place, *subjects)
    for scope, homes in _meeting(org, org.nodes[place], below).items():
        met = (rule for home in homes for rule in org.standing(home, now))
        fresh = (rule for rule in met if rule.name != alone and not is_large(rule))
        if done:
            fresh = (rule for rule in fresh if _digest(side, rule) not in done)
        for others in _batches(fresh):
            yield Comparison(subjects, others, place, scope)


def new_wordings(org: Org, change: Change) -> list[Rule]:
    """The rules of a change that Claude has to read."""
    live = (rule for rule in change.rules if not rule.retired and not is_large(rule))
    return [rule for rule in live if _reads_anew(previous(org, rule), rule)]


def in_advance(subjects: Sequence[Rule], proposed: Iterable[Rule]) -> Comparison | None:
    """One call's worth of other proposals' rules, to compare before any of them is approved."""
    names = {rule.name for rule in subjects}
    rivals = (rule for rule in proposed if rule.name not in names and not any(map(rule.clashes, subjects)))
    others = next(_batches(rivals), None)
    return Comparison(tuple(subjects), others, "", "") if others else None


def wording_of(rule: Rule) -> str:
    """A digest that stays the same when a proposed rule is approved."""
    return _digest("", rule)


def still_stands(org: Org, suspicion: Suspicion, now: Instant) -> bool:
    """False once either rule is reworded or gone, or the exact check has taken the pair over."""

    def standing(rule: Rule) -> Rule | None:
        versions = reversed(org.standing(rule.home, now))
        return next((other for other in versions if (other.name, other.text) == (rule.name, rule.text)), None)

    subject, rival = standing(suspicion.subject), standing(suspicion.rival)
    return subject is not None and rival is not None and not subject.clashes(rival)


def lookalike(key: str, known: Collection[str]) -> str | None:
    """A key so like `key` that one of the two is probably a slip, which the exact check would miss."""
    if key in known:
        return None
    bare = {_bare(other): other for other in sorted(known) if _numbers(other) == _numbers(key)}
    near = _nearest(key, bare) if bare else None
    return None if near is None else bare[near]


def lookalike_in(org: Org, key: str, reads: Callable[[str], bool]) -> str | None:
    """A lookalike among the keys that the reader may see. `reads` is slow, so only near ones are asked."""
    setters = org.setters()
    near = (other for other in setters if other and _nearest(key, [_bare(other)]) is not None)
    return lookalike(key, [other for other in near if any(reads(rule.home) for rule in setters[other])])


def _nearest(key: str, bare: Iterable[str]) -> str | None:
    return closest(_bare(key), bare, slips=1 if len(key) > 5 else 0)


@lru_cache(maxsize=65_536)
def _bare(key: str) -> str:
    return "".join(word.removesuffix("s") for word in re.split(r"[._\-]", key))


@lru_cache(maxsize=65_536)
def _numbers(key: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\d+", key))


def _meeting(org: Org, node: Node, below: bool) -> dict[str, list[str]]:
    """The homes whose rules meet this node's, by the node that one must see to be shown them."""
    tasks = _task_types(org, node) if below or node.kind == "project" else []
    if node.kind == "task":
        tasks = [node]
    scopes = {node.key: [home.key for home in layers(org, node, tasks)]}
    seen = set(scopes[node.key])
    wide = {"overlay": org.key, "task": node.parent}.get(node.kind, node.key)
    for lower in reached(org, [node]) if below else ():
        if lower.state == "archived" or lower.kind == node.kind == "task":
            continue
        keys = [lower.key, *lower.uses]
        if node.kind == "overlay":
            keys += [home.key for home in layers(org, lower, _task_types(org, lower))]
        for key in keys:
            if key not in seen:
                seen.add(key)
                scopes.setdefault(lower.key if lower.restricted else wide, []).append(key)
    return scopes


def _task_types(org: Org, node: Node) -> list[Node]:
    line = org.line_of(node)
    return org.children(line, "task") if line else []


def _batches(rules: Iterable[Rule]) -> Iterator[tuple[Rule, ...]]:
    batch: list[Rule] = []
    size = 0
    for rule in rules:
        if batch and size + len(rule.text) > CHARACTERS_PER_CALL:
            yield tuple(batch)
            batch, size = [], 0
        batch.append(rule)
        size += len(rule.text) + 40
    if batch:
        yield tuple(batch)


def _sense(rule: Rule) -> str:
    return f"{rule.name} {rule.home} {rule.enforced} {rule.setting}\0{rule.text}"


def _digest(place: str, *rules: Rule) -> str:
    return blake2b("\0\0".join([place, *map(_sense, rules)]).encode(), digest_size=8).hexdigest()
