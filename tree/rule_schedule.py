"""What a change does to a rule's versions over time. A wording is never taken from a retirement's copy of it."""

from collections.abc import Iterable
from dataclasses import replace

from tree.changes import Change, previous, retired, revised
from tree.org import Org
from tree.rules import Rule
from tree.times import Instant


def timeline(org: Org, name: str, now: Instant) -> list[Rule]:
    """The version in force, if there is one, and then those that are to come."""
    return [*filter(None, [org.in_force(name, now)]), *org.upcoming(name, now)]


def appended(org: Org, change: Change, rule: Rule) -> Change:
    """The change with one more version, after any that it already has of that rule."""
    stored = org.history(rule.name)[-1].version
    ours = sum(one.name == rule.name for one in change.rules)
    rule = replace(rule, version=stored + ours + 1, follows=stored if ours else 0)
    return replace(change, rules=(*change.rules, rule))


def rescheduled(org: Org, rule: Rule, coming: Iterable[Rule]) -> list[Rule]:
    """The scheduled versions again, numbered after a new one that would otherwise cut them short."""
    versions = [rule]
    for one in coming:
        last = versions[-1]
        again = replace(revised(org, one, follows=one.version), version=last.version + 1)
        if one.retired and one.home == last.home:
            again = replace(
                again, text=last.text, setting=last.setting, enforced=last.enforced, overrides=last.overrides
            )
        versions.append(again)
    return versions[1:]


def restored(org: Org, rule: Rule, now: Instant) -> Rule:
    """An earlier version as the next one. It starts on approval, unless its own day is still to come."""
    if rule.starts > now:
        return revised(org, rule)
    return revised(org, rule, effective=0.0, replaced_by="")


def reissued(org: Org, name: str, text: str, now: Instant) -> list[Rule]:
    """New versions to edit in place of the one with this text, and of those after it. Each keeps its day."""
    versions = timeline(org, name, now)
    while len(versions) > 1 and versions[0].text != text:
        del versions[0]
    first, *coming = versions
    rule = revised(org, first, follows=first.version if coming and first.starts <= now else 0)
    return [rule, *rescheduled(org, rule, coming)]


def put_off(org: Org, rule: Rule, now: Instant) -> Rule | None:
    """The version, scheduled or in force, that this one repeats with a later day, if that is all that it does."""
    old = previous(org, rule)
    if old is None or old.retired or rule.retired or rule.starts <= max(old.starts, now):
        return None
    return old if old.wording == rule.wording else None


def with_postponements(org: Org, change: Change, now: Instant) -> Change:
    """Calls off each version that the change puts off, by repeating what comes before it.

    If it has begun, the rules that it replaced come back until its new day.
    """
    rules: list[Rule] = []
    names = {rule.name for rule in change.rules}
    for rule in change.rules:
        if rule.follows or not (old := put_off(org, rule, now)):
            rules.append(rule)
            continue
        begun = old.starts <= now
        first = _first_worded(org, old) if begun else old
        until_then = _before(org, first)
        rules.append(restored(org, until_then, now) if until_then else retired(org, rule.name))
        rules.append(replace(rule, version=rule.version + 1, follows=old.version))
        for was in _replaced(org, first, now) if begun else ():
            if was.name not in names:
                back = restored(org, was, now)
                end = replace(back, retired=True, effective=rule.starts, replaced_by=rule.name)
                rules += appended(org, Change((back,)), end).rules
    return replace(change, rules=tuple(rules))


def _replaced(org: Org, rule: Rule, now: Instant) -> list[Rule]:
    """The last wording of each rule that has retired to make way for this version."""
    ends = (
        end
        for end in org.rules.view(paired)
        if end.replaced_by == rule.name and end.effective >= rule.effective and end.starts <= now
    )
    return [was for end in ends if end is org.history(end.name)[-1] and (was := _before(org, end))]


def paired(rules: Iterable[Rule]) -> list[Rule]:
    """The retirements that name a replacement."""
    return [rule for rule in rules if rule.replaced_by]


def _before(org: Org, rule: Rule) -> Rule | None:
    """The version that held until this one began, if any did."""
    earlier = reversed(org.history(rule.name)[: rule.version - 1])
    found = next((one for one in earlier if one.starts < rule.effective or not one.starts), None)
    return None if found and found.retired else found


def _first_worded(org: Org, rule: Rule) -> Rule:
    """The version with which this wording began, since it may have been repeated."""
    while (earlier := _before(org, rule)) and earlier.wording == rule.wording:
        rule = earlier
    return rule


def superseded(org: Org, change: Change, rule: Rule, now: Instant) -> tuple[Rule | None, list[Rule]]:
    """The wording that one version in a change takes over from, and the scheduled versions that it calls off."""
    if rule.follows:
        before = (one for one in change.rules if (one.name, one.version) == (rule.name, rule.version - 1))
        old = previous(org, rule)
        return next(before, None) if rule.retired or (old and old.retired) else old, []
    starts, was = max(rule.starts, now), None
    called_off: list[Rule] = []
    for one in org.history(rule.name)[: rule.version - 1]:
        called_off = [other for other in called_off if other.starts < one.starts]
        if one.starts > starts or (rule.retired and one.starts == starts > now):
            called_off.append(one)
        else:
            was = None if one.retired else one
    return was, called_off
