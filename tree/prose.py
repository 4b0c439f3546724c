"""What the prose check has to compare, and what it may find. Claude does the comparing elsewhere."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple
from zlib import crc32

from tree.changes import previous
from tree.compiler import is_large
from tree.keys import closest
from tree.lineage import layers, reached
from tree.nodes import Node
from tree.org import Org, in_order
from tree.rules import Rule
from tree.times import Instant

CHARACTERS_PER_CALL = 40_000


class Comparison(NamedTuple):
    """One call's worth. Whoever can see `scope` may read everything in it, and so Claude's words on it."""

    subjects: tuple[Rule, ...]
    others: tuple[Rule, ...]
    place: str
    scope: str

    @property
    def marks(self) -> list[str]:
        return [_mark(self.place, self.subjects[0], other) for other in self.others]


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
    """Each new wording against the rules that it would meet, above and below, less the pairs already done."""
    subjects: dict[tuple[str, str], list[Rule]] = {}
    for rule in after.rules.since(before.rules)[0]:
        old = previous(before, rule)
        if not rule.retired and (not old or old.retired or _sense(old) != _sense(rule)):
            subjects.setdefault((rule.home, rule.home), []).append(rule)
    for node in after.nodes.since(before.nodes)[0]:
        was = before.nodes.get(node.key)
        for overlay in set(node.uses) - set(was.uses if was else ()):
            subjects[overlay, node.key] = after.standing(overlay, now)
        if was and after.line_of(node) != before.line_of(was) and node.kind == "project":
            subjects[node.key, node.key] = after.standing(node.key, now)
    return [
        found
        for (_, place), rules in sorted(subjects.items())
        for found in against(after, rules, place, now, done)
    ]


def lint(org: Org, homes: Sequence[Node], now: Instant) -> list[Comparison]:
    """Each home's rules, and those of the overlays that it uses, against their own layer and those above."""
    return [
        found
        for home in homes
        for found in against(
            org,
            [rule for key in (home.key, *home.uses) for rule in org.standing(key, now)],
            home.key,
            now,
            below=False,
        )
    ]


def against(
    org: Org, rules: Sequence[Rule], place: str, now: Instant, done: Collection[str] = (), below: bool = True
) -> Iterator[Comparison]:
    subjects = tuple(in_order(rule for rule in rules if not is_large(rule)))
    if not subjects:
        return
    alone = subjects[0].name if len(subjects) == 1 else ""
    for scope, homes in _meeting(org, org.nodes[place], below).items():
        met = [rule for home in homes for rule in in_order(org.standing(home, now))]
        fresh = [
            r for r in met if r.name != alone and not is_large(r) and _mark(place, subjects[0], r) not in done
        ]
        for others in _batches(fresh):
            yield Comparison(subjects, others, place, scope)


def still_stands(org: Org, suspicion: Suspicion, now: Instant) -> bool:
    """False once either rule is reworded or gone, or the exact check has taken the pair over."""
    subject, rival = (
        next(
            (r for r in reversed(org.standing(rule.home, now)) if (r.name, r.text) == (rule.name, rule.text)),
            None,
        )
        for rule in (suspicion.subject, suspicion.rival)
    )
    return subject is not None and rival is not None and not subject.clashes(rival)


def lookalike(key: str, known: Collection[str]) -> str | None:
    """A key so like `key` that one of the two is probably a slip, which the exact check would miss."""
    if key in known:
        return None
    bare = {_bare(other): other for other in sorted(known)}
    near = closest(_bare(key), bare, slips=1 if len(key) > 5 else 0)
    return None if near is None or re.findall(r"\d+", near) != re.findall(r"\d+", key) else bare[near]


def _bare(key: str) -> str:
    return "".join(word.removesuffix("s") for word in re.split(r"[._\-]", key))


def _meeting(org: Org, node: Node, below: bool) -> dict[str, list[str]]:
    """The homes whose rules meet this node's, by the node that one must see to be shown them."""
    line = org.line_of(node)
    tasks = (
        [node]
        if node.kind == "task"
        else org.children(line, "task")
        if line and (below or node.kind == "project")
        else []
    )
    seen = dict.fromkeys(home.key for home in layers(org, node, tasks))
    scopes = {node.key: list(seen)}
    for lower in reached(org, [node]) if below else ():
        if lower.state == "archived" or (lower.kind == "task" and node.kind == "task"):
            continue
        scope = (
            lower.key
            if lower.restricted
            else {"overlay": org.key, "task": node.parent}.get(node.kind, node.key)
        )
        homes = (
            layers(org, lower, org.children(org.line_of(lower) or lower, "task"))
            if node.kind == "overlay"
            else ()
        )
        for key in (lower.key, *lower.uses, *(home.key for home in homes)):
            if key not in seen:
                seen[key] = None
                scopes.setdefault(scope, []).append(key)
    return scopes


def _batches(rules: list[Rule]) -> Iterator[tuple[Rule, ...]]:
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


def _sense(rule: Rule) -> tuple[str, str, bool]:
    return rule.text, rule.home, rule.enforced


def _mark(place: str, subject: Rule, other: Rule) -> str:
    return f"{subject.home}@{place}>{other.name}:{crc32(repr(_sense(other)).encode()):x}"
