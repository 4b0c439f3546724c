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
    """An earlier version as the next one. It starts on approval, unless it is still waiting for its day."""
    if rule in org.upcoming(rule.name, now):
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
    """The scheduled version that this one repeats with a later day, if that is all that it does."""
    old = previous(org, rule)
    if old is None or old.retired or rule.retired or not now < old.starts < rule.starts:
        return None
    return old if old.wording == rule.wording else None


def with_postponements(org: Org, change: Change, now: Instant) -> Change:
    """Calls off each version that the change puts off, by repeating what comes before it."""
    rules: list[Rule] = []
    for rule in change.rules:
        if not rule.follows and (old := put_off(org, rule, now)):
            until_then = org.in_force(rule.name, old.starts - 1)
            rules.append(restored(org, until_then, now) if until_then else retired(org, rule.name))
            rule = replace(rule, version=rule.version + 1, follows=old.version)
        rules.append(rule)
    return replace(change, rules=tuple(rules))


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
