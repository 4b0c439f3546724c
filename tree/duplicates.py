"""Rules and changes that repeat another, and keys that nearly repeat another key."""

from collections.abc import Callable, Hashable

from tree.changes import Change, previous
from tree.nodes import Policy
from tree.org import Org
from tree.prose_check import lookalike, lookalike_in
from tree.rules import Rule
from tree.times import Instant


def added_rule(change: Change) -> Rule | None:
    """The one new rule that a change brings. A file or a manual of many is taken as it is."""
    new = [rule for rule in change.rules if rule.version == 1 and not rule.title]
    return new[0] if len(new) == 1 and not change.nodes and not change.offer else None


def same_words(one: Rule, other: Rule) -> bool:
    return one.home == other.home and plain_text(one) == plain_text(other)


def main_rule(change: Change) -> Rule | None:
    """The rule that a change adds, or else the only one that it edits or retires."""
    return added_rule(change) or (change.rules[0] if len(change.rules) == 1 else None)


def repeats(org: Org, one: Change, other: Change) -> bool:
    """Whether both ask for the same thing, whatever their dates, their options and their nodes."""
    return not _asked_for(org, one).isdisjoint(_asked_for(org, other))


def _asked_for(org: Org, change: Change) -> set[Hashable]:
    if rule := main_rule(change):
        old = previous(org, rule)
        if rule.retired:
            return {("retire", rule.name)}
        if old and plain_text(old) == plain_text(rule):
            return {("revise", rule.name, rule.home, rule.setting, rule.enforced, rule.overrides)}
        return {("say", plain_text(rule))}
    found: set[Hashable] = {("except", new.rule, new.home, new.ended) for _, new in change.exemptions}
    for before, after in change.nodes:
        if before:
            found |= _policy_edits(before.policy, after.policy)
    return found


def _policy_edits(old: Policy, new: Policy) -> set[Hashable]:
    found: set[Hashable] = set()
    for name in Policy.__slots__:
        was, wanted = getattr(old, name), getattr(new, name)
        if isinstance(was, tuple) and isinstance(wanted, tuple):
            found |= {(name, entry, entry in wanted) for entry in set(was) ^ set(wanted)}
        elif isinstance(wanted, tuple) and wanted:
            found |= {(name, entry, True) for entry in wanted}
        elif was != wanted:
            found.add((name, wanted))
    return found


def standing_twin(org: Org, change: Change, now: Instant) -> Rule | None:
    """A rule that already does all that the change's new one would, and that the change leaves alone."""
    if (new := added_rule(change)) is None:
        return None
    changed = {rule.name for rule in change.rules}
    for old in org.standing(new.home, now):
        alike = (old.setting, old.enforced, old.overrides) == (new.setting, new.enforced, new.overrides)
        if not (alike and same_words(old, new)) or old.name in changed:
            continue
        if old is org.history(old.name)[-1] and old.starts <= max(now, new.starts):
            return old
    return None


def near_keys_since(org: Org, change: Change, since: Instant, reads: Callable[[str], bool]) -> dict[str, str]:
    """Each new key of a change that is nearly one approved since, which its author was never asked about."""
    setters = org.setters()
    new = {rule.setting.key for rule in change.rules if rule.setting and reads(rule.home)}
    if not new:
        return {}
    recent = {
        key
        for key, rules in setters.items()
        if key and any(rule.approved >= since and reads(rule.home) for rule in rules)
    }
    near = {key: lookalike(key, recent) for key in sorted(new)}
    return {key: other for key, other in near.items() if other and lookalike_in(org, key, reads)}


def plain_text(rule: Rule) -> str:
    """Its text without what makes no other rule of it: capitals, spacing and the closing mark."""
    return " ".join(rule.text.casefold().split()).rstrip(".!。 ")
