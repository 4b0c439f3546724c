"""A proposal worked out against the org as it now stands, and who may see it."""

from collections.abc import Iterator
from functools import cached_property

from bot.commands.context import Context
from storage import cleared_pairs, orgs, proposals
from storage.proposals import Findings, Proposal
from tree import prose_check
from tree.approvals import Approvals, Duty
from tree.changes import Change, landed, previous
from tree.compiler import layer_of
from tree.conflicts import Clash, clashes
from tree.deliverables.limit_units import UnitDoubt, new_doubts
from tree.deliverables.unit_clashes import UnitClash, unit_clashes
from tree.lineage import Shifts, overlay_shifts, reached
from tree.nodes import Node
from tree.org import Org
from tree.prose_check import Suspicion
from tree.setting_timelines import Place, Shift, setting_shifts
from tree.times import DAY, Instant


class Case:
    """A proposal against the org as it now stands. Worked out once, whoever the readers are."""

    def __init__(self, ctx: Context, proposal: Proposal) -> None:
        self.proposal, self.change, self.org, self.now = proposal, proposal.change, ctx.org, ctx.now
        self.tx = ctx.tx
        self.check = proposals.get_check(ctx.tx, proposal.org, proposal.id)
        self.findings = self.check.findings if self.check else Findings()

    def written_by(self, ctx: Context) -> bool:
        return any(map(ctx.is_me, self.proposal.authors))

    @cached_property
    def unit_clashes(self) -> list[UnitClash]:
        """The mismatched units that the change would introduce."""
        if not (self.change.nodes or any(rule.setting for rule in self.change.rules)):
            return []
        found = unit_clashes(self.after, self.now)
        known = set(unit_clashes(self.org, self.now)) if found else set()
        return [one for one in found if one not in known]

    @cached_property
    def unit_doubts(self) -> list[UnitDoubt]:
        return new_doubts(self.org, self.after, self.now)

    @cached_property
    def after(self) -> Org:
        return landed(self.org, self.change, self.now) if self.proposal.state == "open" else self.org

    @cached_property
    def when_decided(self) -> tuple[Org, Instant] | None:
        """The org and the time of the decision, if its card tells of tools, whose policies may have changed since."""
        course, change = self.proposal.course, self.change
        lifts = any(new.asked_by for _, new in change.exemptions)
        policies = any(old and old.policy != new.policy for old, new in change.nodes)
        if not (course.decided and course.revision and (lifts or policies)):
            return None
        org = orgs.load_revision(self.tx, self.org.key, course.revision)
        return org.put(*(new for _, new in change.nodes if new.key not in org.nodes)), course.decided

    @cached_property
    def approvals(self) -> Approvals:
        return Approvals(
            self.org, self.change, self.proposal.author, self.now, self.proposal.course.coauthors
        )

    @property
    def unreleased(self) -> bool:
        """Whether it must stay inside a restricted project, because no approver there has agreed yet."""
        return self.proposal.state != "approved" and self.approvals.awaits_release(
            self.proposal.course.signers
        )

    @cached_property
    def clashes(self) -> list[Clash]:
        return clashes(self.org, self.after, self.now)

    @cached_property
    def settings(self) -> dict[str, dict[Place, Shift | None]]:
        return setting_shifts(self.org, self.after, self.now)

    @cached_property
    def uncompared(self) -> bool:
        return any(self.comparisons())

    def comparisons(self) -> Iterator[prose_check.Comparison]:
        """What Claude has yet to compare, for this proposal or in advance for another."""
        found = prose_check.each_comparison(self.org, self.after, self.now, set(self.findings.compared))
        return (left for left in map(self._not_cleared, found) if left.others)

    def _not_cleared(self, comparison: prose_check.Comparison) -> prose_check.Comparison:
        recent = [rule for rule in comparison.others if rule.approved > self.proposal.at - DAY]
        if not recent or len(comparison.subjects) > prose_check.SUBJECTS_IN_ADVANCE:
            return comparison
        ours = list(map(prose_check.wording_of, comparison.subjects))
        theirs = {rule.id: prose_check.wording_of(rule) for rule in recent}
        known = cleared_pairs.among(self.tx, self.org.key, [*ours, *theirs.values()], self.now)
        cleared = {
            id
            for id, other in theirs.items()
            if all(other in known.get(mine, "") or mine in known.get(other, "") for mine in ours)
        }
        return comparison._replace(others=tuple(rule for rule in comparison.others if rule.id not in cleared))

    @cached_property
    def had_prose(self) -> bool:
        """Whether there was anything for Claude to compare."""
        return bool(self.findings.compared) or any(
            prose_check.each_comparison(self.org, self.after, self.now, ())
        )

    @cached_property
    def unsettled(self) -> dict[int, Suspicion]:
        numbered = enumerate(self.findings.suspicions, 1)
        return {
            n: s for n, s in numbered if not s.settled and prose_check.still_stands(self.after, s, self.now)
        }

    @cached_property
    def edited(self) -> set[str]:
        """The keys of the nodes that the proposal itself names."""
        return {new.key for _, new in self.change.nodes}

    @cached_property
    def shifts(self) -> Shifts:
        return overlay_shifts(self.org, self.after)

    @cached_property
    def projects(self) -> list[Node]:
        homes = {rule.home for rule in self.change.rules} | self.edited
        homes |= {node.key for node in self.after.nodes.since(self.org.nodes)[0]}
        homes |= {old.home for rule in self.change.rules if (old := previous(self.org, rule))}
        homes |= {new.home for _, new in self.change.exemptions}
        nodes = reached(self.after, [self.after.nodes[key] for key in sorted(homes)])
        return [node for node in nodes if node.kind == "project" and node.state != "archived"]

    @cached_property
    def restricted(self) -> list[Node]:
        """The restricted projects that it takes from or changes, and those that it would restrict."""
        change, nodes = self.change, self.org.nodes
        keys = [rule.home for rule in change.rules]
        keys += [old.home for rule in change.rules if (old := previous(self.org, rule))]
        keys += [new.key for _, new in change.nodes]
        keys += [new.home for _, new in change.exemptions]
        keys += [grant.home for pair in change.grants for grant in pair if grant]
        keys += [binding.home for pair in change.bindings for binding in pair if binding]
        restricted = [node for key in dict.fromkeys(keys) if (node := nodes.get(key)) and node.restricted]
        if self.proposal.state != "approved":
            restricted += [
                new for old, new in change.nodes if new.restricted and not (old and old.restricted)
            ]
        return restricted

    @cached_property
    def token_change(self) -> int:
        def size(org: Org, key: str) -> int:
            rules = {rule.name: rule for rule in sorted(org.standing(key, self.now), key=lambda r: r.version)}
            return layer_of(org.nodes[key], list(rules.values())).tokens if key in org.nodes else 0

        homes = {rule.home for rule in self.change.rules} | {new.key for _, new in self.change.nodes}
        total = sum(size(self.after, key) - size(self.org, key) for key in homes)
        for old, new in self.change.nodes:
            was = set(old.uses if old else ())
            total += sum(
                size(self.after, key) * (1 if key in new.uses else -1) for key in was ^ set(new.uses)
            )
        return total


def dismissal_duties(case: Case, found: Suspicion) -> list[Duty]:
    """The approval needed to dismiss a possible conflict with an enforced rule, the existing one if both are."""
    return [case.approvals.at(rule.home) for rule in (found.rival, found.subject) if rule.enforced][:1]


def visible(ctx: Context, case: Case) -> bool:
    if ctx.built_in or ctx.is_me(case.proposal.author):
        return True
    change, approvals = case.change, case.approvals
    duties = [
        *approvals.duties,
        *(d for found in case.findings.suspicions for d in dismissal_duties(case, found)),
    ]
    changed = [rule.home for rule in change.rules]
    changed += [new.key for _, new in change.nodes]
    changed += [new.home for _, new in change.exemptions]
    if not all(map(ctx.sees, case.restricted)):
        if case.unreleased:
            return False
        # It may tell of a restricted project, so the only outsiders who see it are those who must decide.
        covered = [duty for duty in duties if approvals.covers(ctx.me, duty)]
        for duty in covered:
            if duty.node in ctx.org.nodes:
                ctx.shown.add(("approve" if duty.plain else "grant", duty.node))
        return bool(covered)
    keys = [*(duty.node for duty in duties), *changed[:1], *(new.home for _, new in change.exemptions)]
    if any(map(ctx.is_me, case.proposal.course.signers)):  # those who let a project go keep their card
        keys += [old.parent for old, new in change.nodes if old and old.parent != new.parent]
    return any(ctx.sees(ctx.org.nodes[key]) for key in keys if key in ctx.org.nodes)


def hears_reasons(ctx: Context, change: Change) -> bool:
    """Whether the reader may see a decider's reason, which may mention any node that the change concerns."""
    homes = [rule.home for rule in change.rules]
    homes += [old.home for rule in change.rules if (old := previous(ctx.org, rule))]
    homes += [old.key if old else new.parent for old, new in change.nodes]
    homes += [new.home for _, new in change.exemptions]
    return all(ctx.reads(home) for home in homes if home in ctx.org.nodes)
