"""Whose approval a change needs. One person may cover all of it, or several may each cover a part."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from tree import clients, grant_limits
from tree.access import decide, for_good, holders, holds, owns_for_good, right_ends
from tree.changes import Change, displaced, edited, landed, merged, previous
from tree.collection import Collection
from tree.conflicts import conflicts
from tree.errors import Refused
from tree.lineage import exemptions_on, layers
from tree.nodes import Node, Policy
from tree.org import Org
from tree.people import ROLES, Action, Actor, Grant
from tree.policy import APP_LEAVES, lifts_on
from tree.rules import Exemption, Rule
from tree.times import Instant


class Duty(NamedTuple):
    """One approval that a change needs: `approve` on a node, an owner's, or the right to give a grant."""

    node: str
    owner: bool = False
    grant: Grant | None = None
    taking: bool = False
    not_by: str = ""
    lasting: bool = False  # it changes who can read with no end, so a role that ends does not cover it

    @property
    def plain(self) -> bool:
        return not self.owner and self.grant is None


class Approvals:
    def __init__(
        self, org: Org, change: Change, author: str, now: Instant, coauthors: Sequence[str] = ()
    ) -> None:
        self.authors = {org.actor(who).id for who in (author, *coauthors)}
        self.author, self.now, self.before, self.change = org.actor(author).id, now, org, change
        self._homes = {rule.name: rule.home for rule in change.rules}
        # New nodes and people have to exist, and restored nodes be open, for rights on them to be decided.
        self.org = org.put(
            *(new for old, new in change.nodes if old is None),
            *(replace(org.nodes[new.key], state="open") for old, new in change.nodes if _restores(old, new)),
            *(new for old, new in change.people if old is None),
            *(new for _, new in change.bindings if new),
        )
        self.reasons: dict[str, dict[str, None]] = {}  # why a move or a dropped overlay needs each node
        duties = list(dict.fromkeys(self._duties(change)))
        self.needed = bool(duties)
        # A move or restore that waits as a proposal is still decided by someone, whatever has changed since.
        self.duties = duties or list(dict.fromkeys(self.at(new.parent) for _, new in change.nodes))

    def covered_by(self, actor: Actor) -> list[Duty]:
        """The duties that the actor has the rights for. The caller checks that they are no author."""
        return [duty for duty in self.duties if self.covers(actor, duty)]

    def outstanding(self, signers: Sequence[str]) -> list[Duty]:
        """The duties that no signer covers.

        Each signer's rights are judged as they are now, not as they were at signing.
        """
        actors = [actor for actor in map(self.org.actor, signers) if actor.id not in self.authors]
        return [duty for duty in self.duties if not any(self.covers(actor, duty) for actor in actors)]

    def awaits_release(self, signers: Sequence[str]) -> bool:
        """Whether it takes a rule out of a restricted project whose approver has yet to agree."""
        return bool(self._releases) and any(duty in self._releases for duty in self.outstanding(signers))

    @cached_property
    def _releases(self) -> list[Duty]:
        """The restricted projects that a rule would leave. An approver there who proposes that has agreed."""
        pairs = ((previous(self.before, rule), rule) for rule in self.change.rules)
        left = (old.home for old, rule in pairs if old and old.home != rule.home)
        duties = (Duty(key) for key in dict.fromkeys(left) if self.org.nodes[key].restricted)
        return [duty for duty in duties if not self.covers(self.org.actor(self.author), duty)]

    def signer(self, item: Rule | Exemption | Grant, signers: Sequence[str]) -> str:
        """Who answers for one item: the last of the signers with the right to approve it."""
        if isinstance(item, Grant):
            duty = Duty(item.home, grant=item)
        elif isinstance(item, Rule):
            duty = self.at(item.home)
        elif item.asked_by:
            duty = self.at(item.asked_by[0])
        else:
            duty = self.at(self._homes.get(item.rule) or self.before.history(item.rule)[-1].home)
        able = (who for who in reversed(signers) if self.covers(self.org.actor(who), duty))
        return next(able, signers[-1])

    def on_break_glass(self, signers: Sequence[str]) -> bool:
        """Whether some part would lack approval but for a role that was taken by break-glass."""
        borrowed = [grant for grant in self.org.grants if grant.break_glass and grant.live(self.now)]
        if not borrowed:
            return False
        without = Approvals(
            self.before.drop(*borrowed), self.change, self.author, self.now, tuple(self.authors)
        )
        return bool(without.outstanding(signers))

    def covers(self, actor: Actor, duty: Duty) -> bool:
        node = self.org.nodes[duty.node]
        if duty.grant:
            check = grant_limits.check_take if duty.taking else grant_limits.check_give
            try:
                check(self.org, actor, duty.grant, self.now)
            except Refused:
                return False
            return bool(decide(self.org, actor, "grant", node, self.now))
        if duty.owner:
            if duty.lasting and not owns_for_good(self.org, actor, node, self.now):
                return False
            return actor.id != duty.not_by and holds(self.org, actor, "owner", node, self.now)
        if duty.lasting:
            return for_good(self.org, actor, "approve", node, self.now)
        return bool(decide(self.org, actor, "approve", node, self.now))

    def deciders(self, duties: Sequence[Duty], rings: int = 1) -> tuple[list[str], list[Duty]]:
        """Whom to ask, nearest first and owners last, and the duties that nobody can cover.

        While a restricted project has yet to release a rule, only its own approvers are asked.
        """
        people, uncovered = self._deciders(duties, rings)
        if first := [duty for duty in duties if duty in self._releases]:
            people = self._deciders(first, rings)[0]
        return people, uncovered

    def _deciders(self, duties: Sequence[Duty], rings: int) -> tuple[list[str], list[Duty]]:
        # A move is for the lines at its two ends to decide, though somebody above both could.
        moves = any(old and old.parent != new.parent for old, new in self.change.nodes)
        if duties and not moves and (alike := self._able(duties, rings)):
            return alike, []
        people: dict[str, None] = {}
        uncovered = []
        for duty in duties:
            if not any(self.covers(self.org.actor(who), duty) for who in people):
                able = self._able([duty], rings)
                people |= dict.fromkeys(able)
                if not able:
                    uncovered.append(duty)
        return list(people), uncovered

    def at(self, key: str, lasting: bool = False) -> Duty:
        """The duty to approve at a node.

        A node that the change creates is answered for by the one that it goes under.
        """
        while key not in self.before.nodes:
            key = self.org.nodes[key].parent
        return Duty(key, lasting=lasting)

    def _able(self, duties: Sequence[Duty], rings: int) -> list[str]:
        def covers_all(who: str) -> bool:
            actor = self.org.actor(who)
            return who not in self.authors and all(self.covers(actor, duty) for duty in duties)

        action: Action = "approve" if duties[0].plain else "grant"
        candidates = holders(self.org, action, self.org.nodes[duties[0].node], self.now)
        found = [able for ring in candidates if (able := list(filter(covers_all, ring)))]
        return [who for ring in found[:rings] for who in ring]

    def _duties(self, change: Change) -> Iterator[Duty]:
        org = self.before
        if change.offer or change.workspaces:
            yield Duty(org.key, owner=True)
        if change.renamed_clients:  # it sheds no rule, but may bring those of a client with the new name
            yield self.at(org.key, lasting=True)
        for rule in change.rules:
            yield from self._of_rule(rule)
        for pair in change.exemptions:
            for exemption in filter(None, pair):
                homes = [rule.home for rule in displaced(org, exemption.rule, self.now)]
                yield from map(self.at, exemption.asked_by or homes or [self._homes[exemption.rule]])
        if not change.offer:
            yield from self._of_nodes(change)
        yield from map(self.at, outlasted_homes(org, change, self.now))
        for was, grant in change.grants:
            if either := grant or was:
                yield Duty(either.home, grant=either, taking=grant is None)
        for bindings in change.bindings:
            yield from (self.at(one.home, lasting=one is bindings[1]) for one in bindings if one)
        for known, person in change.people:
            # Whoever can add an account to a person can act as them.
            yield Duty(org.key, owner=True, not_by=person.id, lasting=True) if known else Duty(org.key)

    def _of_rule(self, rule: Rule) -> Iterator[Duty]:
        earlier = [previous(self.before, rule), *displaced(self.before, rule.name, self.now)]
        homes = [rule.home, *(old.home for old in earlier if old and old.version < rule.version)]
        for home in (self.org.nodes[key] for key in homes):
            if not (self.change.offer and home.source) and not self._promoted_from(home):
                yield self.at(home.key)

    def _promoted_from(self, home: Node) -> bool:
        """Whether the line's approval covers this project in a promotion: not if restricted or archived."""
        if not self.change.promotion or home.kind != "project":
            return False
        line = self.change.rules[0].home
        return self.org.within(home, line) and not home.restricted and home.state != "archived"

    def _of_nodes(self, change: Change) -> Iterator[Duty]:
        """The duties for changed nodes, by where each stands now and not where it stood when proposed."""
        yield from (self.at(new.parent) for old, new in change.nodes if old is None)
        edits = [(old, new) for old, new in change.nodes if old]
        after = self.org.put(*(merged(self.before.nodes[new.key], old, new) for old, new in edits))
        after = clients.settled(after, (new for _, new in change.nodes))
        # A client's projects are in any line, and asking each one's lead would name the restricted ones.
        for old, new in change.nodes:
            if new.kind == "overlay" and new.client != (old.client if old else ""):
                yield self.at(self.before.key, lasting=True)
        for old, new in edits:
            current, coming = self.before.nodes[new.key], after.nodes[new.key]
            changed = set(edited(old, new))
            if _restores(old, new):
                changed.remove("state")
                if not self._author_restores(current):
                    yield Duty(new.key, owner=True)
            if "parent" in changed:
                yield from self._of_move(old.parent, current, coming, after)
            if changed - {"parent"}:
                opens = (old.restricted and not new.restricted) or not set(new.uses) <= set(old.uses)
                opens = opens or bool(changed & {"client", "folder", "storage_root"})
                yield self.at(new.key, lasting=opens or _may_loosen(old, new))
            if changed & {"parent", "uses", "client"}:
                for home in shed_homes(self.org, after, new.key, self.now):
                    yield self._because(home, "something that it enforces would no longer apply")

    def _of_move(self, source: str, old: Node, new: Node, after: Org) -> Iterator[Duty]:
        by_right = self._author_moves(old, new)
        if not by_right:
            yield self._because(source, "it would give the project up", lasting=True)
        if not by_right or (_changes_line(self.org, old, new) and not self._author_leads(new.parent)):
            yield self._because(new.parent, "it would take the project", lasting=True)
        for home, restraint in restraints_left(self.org, after, new.key, self.now):
            yield self._because(home, f"its {restraint} would no longer apply")

    def _because(self, key: str, reason: str, lasting: bool = False) -> Duty:
        duty = self.at(key, lasting)
        self.reasons.setdefault(duty.node, {})[reason] = None
        return duty

    def _author_restores(self, node: Node) -> bool:
        return self.change.managed and holds(self.org, self.org.actor(self.author), "owner", node, self.now)

    def _author_leads(self, key: str) -> bool:
        """Whether the author is among those who would be asked first for this node."""
        rings = holders(self.org, "approve", self.org.nodes[key], self.now)
        return bool(rings) and self.author in rings[0]

    def _author_moves(self, old: Node, new: Node) -> bool:
        """Whether the author may make this move with no approval.

        Nobody raises their own rights, even by moving a project to where they hold more, or for longer.
        """
        author = self.org.actor(self.author)

        def ends(action: Action, node: Node) -> Instant:
            return right_ends(self.org, author, action, node, self.now)

        parents = (self.org.nodes[node.parent] for node in (old, new))
        if not self.change.managed or not all(
            for_good(self.org, author, "manage", p, self.now) for p in parents
        ):
            return False
        return not any(ends(action, new) > ends(action, old) for action in ROLES["lead"])


def shed_homes(before: Org, after: Org, key: str, now: Instant) -> list[str]:
    """The homes of the enforced rules, present or scheduled, that a node would leave or be excused from.

    Also the nodes whose `ask` it would be excused from.
    """

    def reaching(org: Org) -> set[str]:
        line = org.line_of(org.nodes[key])
        return {home.key for home in layers(org, org.nodes[key], org.children(line, "task") if line else [])}

    def excusing(org: Org) -> set[Exemption]:
        return {exemption for exemption in exemptions_on(org, org.nodes[key]) if not exemption.over(now)}

    had = reaching(before)
    lost = [rule for home in had - reaching(after) for rule in before.standing(home, now)]
    for exemption in excusing(after) - excusing(before):
        lost += [rule for rule in displaced(before, exemption.rule, now) if rule.home in had]
    lifts = set(lifts_on(after, after.nodes[key], now)) - set(lifts_on(before, before.nodes[key], now))
    asking = {home for lift in lifts for home in lift.asked_by if home in had}
    return sorted({rule.home for rule in lost if rule.enforced and not rule.retired} | asking)


def _may_loosen(old: Node, new: Node) -> bool:
    """Whether the node's tool policy changes in any way but by a longer `ask` or `deny`, or a shorter list."""
    was, now = old.policy, new.policy

    def widens(before: tuple[str, ...] | None, after: tuple[str, ...] | None) -> bool:
        if (
            before is None
        ):  # the org has no list above it to narrow, and a restricted project inherits no leave
            gives_leave = new.restricted and any(leave in (after or ()) for leave in APP_LEAVES)
            return after is not None and (old.kind == "org" or gives_leave)
        return after is None or not set(after) <= set(before)

    return (
        widens(was.allow, now.allow)
        or widens(was.domains, now.domains)
        or not set(was.deny) <= set(now.deny)
        or not set(was.ask) <= {*now.ask, *now.deny}
        or (was.mode, was.confirmer) != (now.mode, now.confirmer)
    )


def restraints_left(before: Org, after: Org, key: str, now: Instant) -> Iterator[tuple[str, str]]:
    """The pauses, denies and tool policies that a move would leave behind, each with its home.

    Every part of a policy narrows what is inherited, so to leave any policy may allow more.
    """
    kept = {node.key for node in after.path(after.nodes[key])}
    for node in before.path(before.nodes[key]):
        if node.key in kept:
            continue
        if node.paused:
            yield node.key, "pause"
        if denies := sum(grant.role == "deny" and grant.live(now) for grant in before.grants.at(node.key)):
            yield node.key, "deny of access" if denies == 1 else f"{denies} denies of access"
        if node.policy != Policy():
            yield node.key, "tool policy"


def outlasted_homes(org: Org, change: Change, now: Instant) -> list[str]:
    """The homes of the enforced rules that would give way to another when that one's exception ends.

    Against an overlay, the rule that returns wins whatever its rank. So without this, a lead could excuse
    their own enforced rule for a day, and from then on have it set aside somebody else's.
    """
    asked = {new.rule for _, new in change.exemptions}
    excepted = asked | {exemption.rule for exemption in org.exemptions}
    versions = [rule for name in excepted for rule in displaced(org, name, now)]
    versions += [rule for rule in change.rules if rule.name in excepted]
    if not any(rule.enforced and rule.home != org.key for rule in versions):
        return []
    try:
        after = replace(landed(org, change, now), exemptions=Collection())
    except Refused:  # decided or outdated
        return []
    # A rule that gets a new exception counts as new, so that the clashes which it already had are found too.
    before = replace(org, exemptions=Collection()).drop(
        *(rule for name in asked for rule in org.history(name))
    )
    homes = set()
    for clash in conflicts(before, after, now):
        pair = clash.rule, clash.rival
        if all(placed.rule.enforced for placed in pair) and any(p.home.kind == "overlay" for p in pair):
            for returning, other in (pair, pair[::-1]):
                if returning.rule.name in excepted and returning.home.kind != "org":
                    homes.add(other.home.key)
    return sorted(homes)


def _changes_line(org: Org, old: Node, new: Node) -> bool:
    return org.line_of(old) != org.line_of(org.nodes[new.parent])


def _restores(old: Node | None, new: Node) -> bool:
    return old is not None and old.state == "archived" != new.state
