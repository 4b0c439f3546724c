"""The change that would make a stored org match a firm file."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

from tree.changes import Change, retired, revised
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org
from tree.people import Grant, Person
from tree.rules import Exemption, Rule, fresh_names
from tree.times import Instant


class Plan(NamedTuple):
    change: Change
    unlisted: list[str]  # nodes that the file leaves out. Nodes are never deleted, so they stay as they are.


def plan(org: Org, wanted: Org, unnamed: Collection[str], taken: Collection[str], now: Instant) -> Plan:
    """`unnamed` are the file's rules that had no id, and `taken` the ids that open proposals hold."""
    nodes = [pair for node in wanted.nodes if (pair := _node(org, node))]
    listed = {
        node.key for node in wanted.nodes if not org.nodes.get(node.key) or not org.nodes[node.key].source
    }
    people, handles = _people(org, wanted)
    change = Change(
        rules=tuple(_rules(org, wanted, listed, unnamed, taken, now)),
        nodes=tuple(nodes),
        exemptions=tuple(_exemptions(org, wanted, listed, now)),
        grants=tuple(_grants(org, wanted, handles, now)),
        bindings=(
            *((org.bindings.get(new.id), new) for new in wanted.bindings if org.bindings.get(new.id) != new),
            *((old, None) for old in org.bindings if old.home in listed and old.id not in wanted.bindings),
        ),
        people=tuple(people),
    )
    return Plan(change, [node.key for node in org.nodes if node.key not in wanted.nodes])


def _node(org: Org, node: Node) -> tuple[Node | None, Node] | None:
    old = org.find(node.key)
    if old is None:
        return None, node
    if old.key != node.key:
        raise Refused(f"The file has {node.key}, but the key is spelt {old.key}.", "Keys do not change.")
    if old.kind != node.kind:
        raise Refused(f"The file makes {node.key} a {node.kind}, but it is a {old.kind}.", "Use another key.")
    new = replace(node, paused=old.paused, folder=old.folder, source=old.source)
    return None if new == old or old.source else (old, new)


def _rules(
    org: Org, wanted: Org, listed: set[str], unnamed: Collection[str], taken: Collection[str], now: Instant
) -> list[Rule]:
    latest = {rule.name: org.history(rule.name)[-1] for rule in org.rules}
    by_text = (
        {(rule.home, rule.text): rule for rule in latest.values() if not rule.retired} if unnamed else {}
    )
    named = [rule.name for rule in wanted.rules if rule.name not in unnamed]
    fresh = {series: fresh_names(series, (*latest, *named, *taken)) for series in "RD"}
    found = []
    for rule in (
        rule for rule in wanted.rules if rule is wanted.history(rule.name)[-1] and rule.home in listed
    ):
        old = (
            by_text.get((rule.home, rule.text))
            if rule.name in unnamed
            else next(iter(org.history(rule.name)[-1:]), None)
        )
        if old is None:
            name = next(fresh["D" if rule.title else "R"]) if rule.name in unnamed else rule.name
            found.append(replace(rule, name=name, version=1, approved=0.0))
        elif latest.pop(old.name, None) and _content(old, now) != _content(rule, now):
            found.append(revised(org, replace(rule, name=old.name)))
    return found + [
        retired(org, old.name) for old in latest.values() if old.home in listed and not old.retired
    ]


def _content(rule: Rule, now: Instant) -> tuple[Any, ...]:
    said = rule.home, rule.title, rule.text, rule.setting, rule.enforced, set(rule.overrides)
    return *said, rule.retired, max(rule.effective, now)


def _exemptions(
    org: Org, wanted: Org, listed: set[str], now: Instant
) -> list[tuple[Exemption | None, Exemption]]:
    def terms(exemption: Exemption) -> tuple[Any, ...]:
        pinned = exemption.pinned and exemption.pinned.text
        return exemption.rule, exemption.home, max(exemption.ends, now), exemption.reason, pinned

    found: list[tuple[Exemption | None, Exemption]] = []
    for new in wanted.exemptions:
        old = org.exemptions.get(new.id)
        if terms(old) != terms(new) if old else new.ends > now:
            found.append((old, replace(new, pinned=new.pinned and _stored_version(org, new.pinned))))
    ended = [
        old
        for old in org.exemptions
        if old.home in listed and old.id not in wanted.exemptions and old.ends > now
    ]
    return [*found, *((old, replace(old, ends=now)) for old in ended)]


def _stored_version(org: Org, wording: Rule) -> Rule:
    for rule in org.history(wording.name):
        if (rule.text, rule.setting) == (wording.text, wording.setting):
            return rule
    raise Refused(
        f"An exception keeps a wording that {wording.name} never had.", f"See `history {wording.name}`."
    )


def _people(org: Org, wanted: Org) -> tuple[list[tuple[Person | None, Person]], dict[str, str]]:
    """Also each of the file's handles as the org knows it: the same person may have another there."""
    pairs: list[tuple[Person | None, Person]] = []
    handles = {}
    for person in wanted.people:
        old = org.person(person.id) or next(filter(None, map(org.person, person.accounts)), None)
        handles[person.id] = old.id if old else person.id
        if old is None:
            pairs.append((None, person))
        elif person.id not in person.accounts:  # an account named in a grant says nothing about its person
            new = replace(old, accounts=person.accounts, name=person.name or old.name)
            if (set(new.accounts), new.name) != (set(old.accounts), old.name):
                pairs.append((old, replace(new, deactivated=tuple(set(old.deactivated) & set(new.accounts)))))
    return pairs, handles


def _grants(
    org: Org, wanted: Org, handles: dict[str, str], now: Instant
) -> list[tuple[Grant | None, Grant | None]]:
    """Break-glass roles and deputies are passing matters, which a file neither holds nor ends."""
    grants = (
        replace(grant, principal=handles.get(grant.principal, grant.principal)) for grant in wanted.grants
    )
    new = {grant.id: grant for grant in grants if grant.live(now)}
    lasting = {grant.id: grant for grant in org.grants if grant.in_file(now) and grant.home in wanted.nodes}
    return [
        *(
            (org.grants.get(id), g)
            for id, g in new.items()
            if id not in lasting or lasting[id].ends != g.ends
        ),
        *((old, None) for id, old in lasting.items() if id not in new),
    ]
