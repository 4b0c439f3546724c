"""Whose approval a change needs. One person may cover all of it, or several may each cover a part."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from tree import granting
from tree.access import decide, holders, holds
from tree.changes import Change, edited, previous
from tree.errors import Refused
from tree.lineage import layers
from tree.nodes import Node
from tree.org import Org
from tree.people import Action, Actor, Grant
from tree.times import Instant


class Duty(NamedTuple):
    """`approve` on a node; or the owner's role there; or the right to give or take one grant."""

    node: str
    owner: bool = False
    grant: Grant | None = None
    taking: bool = False
    not_by: str = ""


class Approvals:
    def __init__(self, org: Org, change: Change, author: str, now: Instant) -> None:
        self.author, self.now, self.before = org.actor(author).id, now, org
        # New nodes and people have to exist, and restored nodes be open, for rights on them to be decided.
        self.org = org.put(
            *(new for old, new in change.nodes if old is None),
            *(replace(org.nodes[new.key], state="open") for old, new in change.nodes if _restores(old, new)),
            *(new for old, new in change.people if old is None),
            *(new for _, new in change.bindings if new),
        )
        self.duties = list(dict.fromkeys(self._duties(change)))

    def covered_by(self, actor: Actor) -> list[Duty]:
        """Leaves the question of authorship to the caller."""
        return [duty for duty in self.duties if self.covers(actor, duty)]

    def outstanding(self, signers: Sequence[str]) -> list[Duty]:
        """Each signer's rights are judged as they are now, not as they were at signing."""
        actors = [actor for actor in map(self.org.actor, signers) if actor.id != self.author]
        return [duty for duty in self.duties if not any(self.covers(actor, duty) for actor in actors)]

    def covers(self, actor: Actor, duty: Duty) -> bool:
        node = self.org.nodes[duty.node]
        if duty.grant:
            try:
                (granting.check_take if duty.taking else granting.check_give)(
                    self.org, actor, duty.grant, self.now
                )
            except Refused:
                return False
            return bool(decide(self.org, actor, "grant", node, self.now))
        if duty.owner:
            return actor.id != duty.not_by and holds(self.org, actor, "owner", node, self.now)
        return bool(decide(self.org, actor, "approve", node, self.now))

    def deciders(self, duties: Sequence[Duty], rings: int = 1) -> tuple[list[str], list[Duty]]:
        """Whom to ask, nearest first and owners last, and the duties that nobody can cover."""
        if duties and (alike := self._able(duties, rings)):
            return alike, []
        people: dict[str, None] = {}
        uncovered = []
        for duty in duties:
            if not any(self.covers(self.org.actor(who), duty) for who in people):
                able = self._able([duty], rings)
                people |= dict.fromkeys(able)
                uncovered += [] if able else [duty]
        return list(people), uncovered

    def _able(self, duties: Sequence[Duty], rings: int) -> list[str]:
        first = duties[0]
        action: Action = "grant" if first.grant or first.owner else "approve"
        found = [
            [
                who
                for who in ring
                if who != self.author and all(self.covers(self.org.actor(who), duty) for duty in duties)
            ]
            for ring in holders(self.org, action, self.org.nodes[first.node], self.now)
        ]
        return [who for ring in [ring for ring in found if ring][:rings] for who in ring]

    def _duties(self, change: Change) -> Iterator[Duty]:
        org = self.before
        if change.offer or change.workspaces:
            yield Duty(org.key, owner=True)
        if change.offer:
            return
        for rule in change.rules[: 1 if change.promotion else None]:
            yield self._at(rule.home)
            if (earlier := previous(org, rule)) and not change.promotion:
                yield self._at(earlier.home)
        homes = {rule.name: rule.home for rule in change.rules}
        for _, exemption in change.exemptions:
            standing = [org.in_force(exemption.rule, self.now), *org.history(exemption.rule)[-1:]]
            for home in [rule.home for rule in standing if rule] or [homes[exemption.rule]]:
                yield self._at(home)
        for old, new in change.nodes:
            yield from self._of_node(old, new, change.managed)
        for was, grant in change.grants:
            if either := grant or was:
                yield Duty(either.home, grant=either, taking=grant is None)
        for pair in change.bindings:
            yield from (self._at(binding.home) for binding in pair if binding)
        for known, person in change.people:
            # Whoever can add an account to a person can act as them.
            yield Duty(org.key, owner=True, not_by=person.id) if known else Duty(org.key)

    def _of_node(self, old: Node | None, new: Node, managed: bool) -> Iterator[Duty]:
        if old is None:
            yield self._at(new.parent)
            return
        changed = set(edited(old, new))
        if _restores(old, new):
            changed.discard("state")
            yield from () if managed else [Duty(new.key, owner=True)]
        if "parent" in changed and not managed:
            yield from (self._at(old.parent), self._at(new.parent))
        if changed - {"parent"}:
            yield self._at(new.key)
        if changed & {"parent", "uses"}:
            yield from map(self._at, shed_homes(self.org, old, new, self.now))

    def _at(self, key: str) -> Duty:
        """A node that the change creates is answered for by the one that it goes under."""
        while key not in self.before.nodes:
            key = self.org.nodes[key].parent
        return Duty(key)


def shed_homes(org: Org, old: Node, new: Node, now: Instant) -> list[str]:
    """The homes of the enforced rules, present or scheduled, that would stop reaching the node."""

    def reaching(node: Node) -> set[str]:
        line = org.line_of(node)
        return {home.key for home in layers(org, node, org.children(line, "task") if line else [])}

    lost = reaching(old) - reaching(new)
    return sorted(key for key in lost if any(rule.enforced for rule in org.standing(key, now)))


def _restores(old: Node | None, new: Node) -> bool:
    return old is not None and old.state == "archived" != new.state
