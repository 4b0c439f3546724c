"""Keeps a scheduled retirement in step with the rule that it names as its replacement."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from tree.changes import Change, landed, retired
from tree.collection import Collection
from tree.conflicts import conflicts
from tree.lineage import NEARNESS, layers
from tree.org import Org
from tree.rule_schedule import appended, paired, restored, timeline, with_postponements
from tree.rules import Rule
from tree.times import NEVER, Instant


class Takeover(NamedTuple):
    at: Instant = NEVER
    by: str = ""


def completed(org: Org, change: Change, now: Instant) -> Change:
    """The change, with the versions that make each replaced rule hold just until it is replaced.

    They are part of the proposal, so its card shows them and their homes approve them. Completing twice adds nothing.
    """
    change = with_postponements(org, change, now)
    ends = [end for end in (*org.rules.view(paired), *paired(change.rules)) if end.starts > now]
    if not ends or not (change.rules or change.nodes or change.renamed_clients):
        return change
    after = landed(org, change, now)
    # The last of a chain comes first, since it may call off the one that an earlier rule waits for.
    for end in sorted(ends, key=lambda end: (-end.starts, end.id)):
        if end.version != after.history(end.name)[-1].version or not _concerns(org, change, end):
            continue
        if not _wordings(after, end, now):
            continue
        new = end in change.rules
        found = takeover(after if new else org, after, end, now)
        if found != (end.starts, end.replaced_by) and (new or found != takeover(org, org, end, now)):
            change = _retimed(org, change, end, found, now)
            after = landed(org, change, now)
    return change


def in_step(org: Org, now: Instant) -> Org:
    """A firm file's org, with each replaced rule ending as it is replaced. One that is not replaced stays."""
    for end in sorted(paired(org.rules), key=lambda end: (-end.starts, end.id)):
        if 0 < end.effective <= now:
            continue
        org = org.drop(end)
        if not end.effective:
            coming = org.upcoming(end.replaced_by, now)
            end = replace(end, effective=coming[0].starts if coming else now)
        at, by = takeover(org, org, end, now)
        if by:
            org = org.put(replace(end, effective=at, replaced_by=by))
    return org


def takeover(before: Org, after: Org, end: Rule, now: Instant) -> Takeover:
    """When a retiring rule is replaced in `after`, and by which rule. `before` is the org that `end` was made for.

    If the named rule no longer replaces it, that falls to what was to replace that one, or to a rule which the
    exact check would refuse beside it.
    """
    wordings = _wordings(after, end, now)
    last, kept, heirs = wordings[0], _with_wordings(after, wordings, now), _heirs(before, end)
    # An end that was approved before this one, whatever happens, still stands.
    ends = takewhile(lambda rule: rule.retired, reversed(after.history(end.name)))
    found = [Takeover(one.starts) for one in ends if not one.replaced_by and one.starts > end.starts]
    for name in heirs:
        # A rule that the old one already lives beside takes over only with the version that was meant to.
        beside = before.in_force(name, end.starts - 1)
        earliest = end.starts if beside and _covers(before, beside, last, end.starts - 1) else now
        for new in timeline(after, name, now):
            at = max(new.starts, now, 0.0 if after.in_force(end.name, now) else last.starts)
            holds = after.in_force(name, at) is new
            if holds and at >= earliest and _covers(after, new, kept.in_force(end.name, at) or last, at):
                found.append(Takeover(at, name))
    for clash in conflicts(after.drop(*after.history(end.name)), kept, now):
        at, old, new = clash.starts or now, clash.rule.rule, clash.rival.rule
        old, new = (old, new) if old.name == end.name else (new, old)
        if old.name != end.name or (at < end.starts and new.name not in heirs):
            continue
        # An overlay's rule may have ended a line's, though it reaches only part of the line. That was approved.
        approved = new.name in heirs and any(one.home == new.home for one in timeline(before, new.name, now))
        if approved or _covers(after, new, old, at):
            found.append(Takeover(at, new.name))
    return min(found, key=lambda one: (one.at, one.by != end.replaced_by, one.by), default=Takeover())


def _wordings(org: Org, end: Rule, now: Instant) -> list[Rule]:
    """The wording that the rule ends with, and the scheduled ones that only its replacement calls off."""
    history = list(org.history(end.name))
    while history and history[-1].replaced_by:
        history.pop()
    uncut = Org(org.key, rules=Collection(history))
    wordings = [one for one in timeline(uncut, end.name, now) if not one.retired]
    last = org.last_wording(end.name, now)
    return wordings[wordings.index(last) :] if last and last in wordings else wordings


def _with_wordings(org: Org, wordings: list[Rule], now: Instant) -> Org:
    for one in wordings:
        org = org.put(restored(org, one, now))
    return org


def _concerns(org: Org, change: Change, end: Rule) -> bool:
    """Whether the change could bear on this retirement. Leaving out the rest is only for speed."""
    names = {end.name, *_heirs(org, end)}
    keys = set(_keys(org.history(end.name)))
    return bool(change.nodes or change.renamed_clients) or any(
        rule.name in names or not keys.isdisjoint(_keys((rule, *org.history(rule.name))))
        for rule in change.rules
    )


def _keys(rules: Iterable[Rule]) -> Iterator[str]:
    return (rule.setting.key for rule in rules if rule.setting)


def _heirs(org: Org, end: Rule) -> list[str]:
    """The rule that is to replace this one, the rule that is to replace that, and so on."""
    names, name = [end.name], end.replaced_by
    while name and name not in names:
        names.append(name)
        name = history[-1].replaced_by if (history := org.history(name)) else ""
    return names[1:]


def _covers(org: Org, new: Rule, old: Rule, at: Instant) -> bool:
    """Whether `new` would decide what `old` decides, everywhere that `old` applies, once that is gone."""
    if new.retired or (old.setting and not new.clashes(old) and [*_keys([new])] != [old.setting.key]):
        return False
    home = org.nodes[old.home]
    if all(layer.key != new.home for layer in layers(org, home)):
        return False
    line, far = org.line_of(home), NEARNESS[org.nodes[new.home].kind]
    return new.enforced or not any(
        other.name != old.name and other.clashes(new)
        for layer in layers(org, home, org.task_types(line) if line else [])
        if far < NEARNESS[layer.kind] <= NEARNESS[home.kind]
        for other in org.rules_at(layer.key, at)
    )


def _retimed(org: Org, change: Change, end: Rule, found: Takeover, now: Instant) -> Change:
    wordings = _wordings(landed(org, change, now), end, now)
    change = replace(change, rules=tuple(rule for rule in change.rules if rule != end))
    if found.at > end.starts and org.history(end.name)[-1].retired:
        for one in wordings:
            change = appended(org, change, restored(org, one, now))
    if found.at < NEVER:
        at = found.at if found.at > now else 0.0
        change = appended(org, change, retired(landed(org, change, now), end.name, at, found.by))
    return change
