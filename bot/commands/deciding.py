"""Deciding a proposal. The exact check runs again here, under the write lock."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from bot.commands.base import Command, Flag, Needs, NodeKey, Option, Prose, Shown, identifier
from bot.commands.break_glass import break_glass
from bot.commands.context import Context, Offer
from bot.commands.proposal_cards import Case, card, report, send
from bot.commands.proposing import check_exactly, nobody_can
from bot.messages import Message, Reply, counted, listed, said
from storage import orgs, proposals
from storage.proposals import Proposal, State
from tree import access, granting
from tree.approvals import Duty
from tree.changes import Signature, landed, revised
from tree.errors import Refused
from tree.lineage import NEARNESS
from tree.prose import Suspicion

ProposalId = Annotated[str, identifier("P")]
LISTED_IN_CHAT = 150


def close(ctx: Context, proposal: Proposal, state: State, decider: str = "", **course: Any) -> Proposal:
    ended = replace(proposal.course, decider=decider, decided=ctx.now, revision=ctx.stored.revision, **course)
    proposal = proposals.change(ctx.tx, proposal, state=state, course=ended)
    case = Case(ctx, proposal)
    if case.check and not ended.unchecked:
        proposals.change_check(ctx.tx, case.check, due=None)
    send(ctx, case, [] if ctx.is_me(proposal.author) else [proposal.author])
    return proposal


def reconsider(ctx: Context) -> None:
    """After the rules or the tree change, each open proposal is outdated, or has its card brought up to date."""
    for proposal in proposals.waiting(ctx.tx, ctx.org.key):
        case = Case(ctx, proposal)
        try:
            stands = not any(clash.refused for clash in case.clashes) or proposal.change.offer
        except Refused:
            stands = False
        if not stands:
            close(ctx, proposal, "outdated")
            continue
        if case.check and case.check.due is None and case.uncompared:
            proposals.change_check(ctx.tx, case.check, due=ctx.now)
        send(ctx, case)


def waiting_proposals(ctx: Context) -> Iterator[Message]:
    for proposal in proposals.waiting(ctx.tx, ctx.org.key):
        case = Case(ctx, proposal)
        mine = ctx.actor and not ctx.is_me(proposal.author) and _my_part(ctx, case)
        if mine or (
            ctx.is_me(proposal.author)
            and ctx.is_owner()
            and case.approvals.deciders(case.approvals.duties)[1]
        ):
            yield card(ctx, case, most=3)


def _my_part(ctx: Context, case: Case) -> bool:
    left = case.approvals.outstanding(case.proposal.course.signers)
    return any(case.approvals.covers(ctx.me, duty) for duty in left) or any(
        found.rival.enforced and _guards(ctx, case, found) for found in case.unsettled.values()
    )


def _guards(ctx: Context, case: Case, found: Suspicion) -> bool:
    enforced = [rule for rule in (found.rival, found.subject) if rule.enforced]
    return all(
        case.approvals.covers(ctx.me, Duty(rule.home)) for rule in enforced if rule.home in ctx.org.nodes
    )


def _visible(ctx: Context, case: Case) -> bool:
    homes = [ctx.org.nodes.get(duty.node) for duty in case.approvals.duties]
    homes += [
        ctx.org.nodes.get(found.rival.home) for found in case.findings.suspicions if found.rival.enforced
    ]
    homes += [ctx.org.nodes.get(new.home) for _, new in case.change.exemptions]
    return ctx.is_me(case.proposal.author) or any(home and ctx.sees(home) for home in homes)


class ListProposals(Command):
    """Lists the open proposals that you can see, or those for one part of the tree."""

    words = "proposals"

    node: NodeKey = ""

    def needs(self, ctx: Context) -> Needs:
        return [("rules", ctx.node(self.node))] if self.node else []

    def apply(self, ctx: Context) -> Reply:
        top = ctx.node(self.node).key if self.node else ctx.org.key
        cases = [case for p in proposals.waiting(ctx.tx, ctx.org.key) if _visible(ctx, case := Case(ctx, p))]
        cases = [
            c
            for c in cases
            if any(c.approvals.org.within(c.approvals.org.nodes[d.node], top) for d in c.approvals.duties)
        ]
        facts = tuple((case.proposal.id, ": ".join(card(ctx, case, most=1).facts[0])[:200]) for case in cases)
        message = Message("Open proposals", text="" if cases else "There are none.", facts=facts)
        return Reply(message, {"proposals": [case.proposal.id for case in cases]})


class OnProposal(Command):
    id: ProposalId

    def case(self, ctx: Context) -> Case:
        proposal = proposals.get(ctx.tx, ctx.org.key, self.id)
        if proposal is None or not _visible(ctx, case := Case(ctx, proposal)):
            raise Refused(f"There is no proposal {self.id} that you can see.")
        return case

    def open_case(self, ctx: Context) -> Case:
        case = self.case(ctx)
        state = case.proposal.state
        if state == "outdated":
            try:
                check_exactly(ctx, case.change)
            except Refused as cause:
                raise Refused(f"{self.id} is outdated. {cause.cause}", cause.remedy) from None
        if state != "open":
            raise Refused(f"Nothing changed: {self.id} is already {state}.")
        ctx.subject = ctx.subject or case.approvals.duties[0].node
        return case

    def needs(self, ctx: Context) -> Needs:
        self.case(ctx)
        return ()


class ShowProposal(OnProposal):
    """Shows a proposal in full."""

    words = "proposal"

    def apply(self, ctx: Context) -> Reply:
        case = self.case(ctx)
        message = card(
            ctx,
            case,
            None if ctx.caller.via == "cli" or len(case.change.rules) < LISTED_IN_CHAT else LISTED_IN_CHAT,
        )
        is_open = case.proposal.state == "open"
        data = {"proposal": self.id, "state": case.proposal.state, "facts": message.facts}
        status = {"unchecked": bool(case.uncompared), "suspicions": list(case.unsettled)} if is_open else {}
        return Reply(message, data | status)


class Deciding(OnProposal):
    writes = True

    def needs(self, ctx: Context) -> Needs:
        case = self.open_case(ctx)
        if ctx.is_me(case.proposal.author):
            alone = [Approve.form_button("Approve alone…", id=self.id)] * ctx.is_owner()
            way = (
                nobody_can(self.id, ctx.subject) if case.approvals.deciders(case.approvals.duties)[1] else ""
            )
            raise Offer("Nobody decides their own proposal.", way or "Another lead or an owner can.", *alone)
        covered = case.approvals.covered_by(ctx.me)
        if not covered and not _my_part(ctx, case):
            duty = case.approvals.duties[0]
            access.require(ctx.org, ctx.me, "approve", case.approvals.org.nodes[duty.node], ctx.now)
            raise Refused(f"{self.id} needs an owner, and not one whose own rights it changes.")
        plain = (ctx.org.nodes[duty.node] for duty in covered if duty == Duty(duty.node))
        return [("approve", node) for node in plain if node.state != "archived"][:5]


class Approve(Deciding):
    """Approves a proposal. Nobody approves their own.

    `--unchecked` goes ahead where the prose check could not run; it then runs as soon as it can. An owner
    may approve `--alone "REASON"`, which is labelled, announced and listed for review.
    """

    words = "approve"
    form_title, form_fields, form_submit = "Approve alone", ("alone!", "unchecked"), "Approve"

    unchecked: Annotated[Flag, Field(title="Go ahead if the prose check has not run")] = False
    alone: Annotated[Prose, Option, Field(title="Why can nobody else decide this?")] = ""
    edition: Annotated[int, Shown] = 0

    def needs(self, ctx: Context) -> Needs:
        if not self.alone:
            return super().needs(ctx)
        if not ctx.is_owner():
            raise Refused("Only an owner may approve alone.", "Ask another lead to decide it.")
        case = self.open_case(ctx)
        return [
            ("approve", case.approvals.org.nodes[duty.node])
            for duty in case.approvals.duties
            if duty == Duty(duty.node)
        ]

    def apply(self, ctx: Context) -> Reply:
        case = self.open_case(ctx)
        proposal = case.proposal
        if self.edition not in (0, proposal.edition):
            raise Refused(f"{self.id} has changed since that card was shown.", "Read it again first.")
        check_exactly(ctx, case.change)
        self.check_prose(ctx, case)
        signers = tuple(dict.fromkeys((*proposal.course.signers, ctx.me.id)))
        ctx.details |= {
            "proposal": self.id,
            "rules": [rule.id for rule in case.change.rules],
            "signers": signers,
        }
        if not self.alone and (left := case.approvals.outstanding(signers)):
            return self.sign(ctx, case, signers, left)
        unchecked = bool(case.uncompared)
        checked = "unchecked" if unchecked else "prose" if case.findings.compared else "exact"
        alone = bool(self.alone or ctx.on_break_glass)
        after = landed(ctx.org, case.change, ctx.now, Signature(proposal.author, ctx.me.id, checked, alone))
        ctx.org = granting.keeping_an_owner(ctx.org, after, ctx.now)
        for workspace in case.change.workspaces:
            orgs.claim(ctx.tx, ctx.org.key, workspace)
        if self.alone:
            break_glass(ctx, ctx.org.nodes[ctx.subject], f"approved {self.id} alone", self.alone)
        close(
            ctx,
            proposal,
            "approved",
            ctx.me.id,
            signers=signers,
            alone=alone,
            verdict=self.alone,
            unchecked=unchecked,
        )
        report(ctx, self.id, [] if self.alone else case.unsettled.values())
        later = " The prose check will run as soon as it can." * unchecked
        return said(
            f"Approved {self.id}. It applies from the next turn of every thread.{later}", state="approved"
        )

    def check_prose(self, ctx: Context, case: Case) -> None:
        if case.uncompared and not self.unchecked:
            why = case.findings.failure or "Claude has not finished comparing it."
            anyway = self.again("Approve unchecked", unchecked=True)
            raise Offer(f"The prose of {self.id} is not checked. {why}", "Wait, or add --unchecked.", anyway)
        blocking = [
            n for n, found in case.unsettled.items() if found.rival.enforced or ctx.reads(found.rival.home)
        ]
        if blocking and not self.alone:
            raise Refused(
                f"Claude suspects {counted(len(blocking), 'conflict')} in {self.id}, which must be settled first.",
                f"See `proposal {self.id}`, then `settle {self.id} {blocking[0]} override` or `… dismiss REASON`.",
            )
        ctx.details["unsettled"] = len(case.unsettled)

    def sign(self, ctx: Context, case: Case, signers: tuple[str, ...], left: list[Duty]) -> Reply:
        case.proposal = proposals.change(
            ctx.tx, case.proposal, course=replace(case.proposal.course, signers=signers)
        )
        asked, uncovered = case.approvals.deciders(left)
        send(ctx, case, asked)
        ahead = ctx.looking_at(case.after)
        nodes = [duty.node for duty in left if ahead.knows(ahead.org.nodes[duty.node])]
        rest = nobody_can(self.id, uncovered[0].node) if uncovered and nodes else "I have asked for it."
        where = listed(list(dict.fromkeys(nodes))) or "a node that you cannot see"
        return said(
            f"Your part of {self.id} is approved. It also needs approval for {where}. {rest}", state="open"
        )


class Reject(Deciding):
    """Rejects a proposal, with a reason that its author sees."""

    words = "reject"
    form_title, form_fields, form_submit = "Reject this proposal", ("reason!",), "Reject"

    reason: Prose = ""

    def apply(self, ctx: Context) -> Reply:
        if not self.reason:
            return ctx.ask_for(self.form(id=self.id), f"Give a reason: `reject {self.id} REASON`.")
        close(ctx, self.open_case(ctx).proposal, "rejected", ctx.me.id, verdict=self.reason)
        return said(f"Rejected {self.id}.", state="rejected")


class Withdraw(OnProposal):
    """Takes back your own proposal."""

    words = "withdraw"
    writes = operator = True

    def apply(self, ctx: Context) -> Reply:
        proposal = self.open_case(ctx).proposal
        if not ctx.org.same_person(proposal.author, ctx.name):
            raise Refused(
                "Only its author withdraws a proposal.", f"An approver can `reject {self.id} REASON`."
            )
        close(ctx, proposal, "withdrawn", ctx.name)
        return said(f"Withdrew {self.id}.", state="withdrawn")


class Settle(Deciding):
    """Settles a conflict that Claude suspects in a proposal.

    HOW is `override`, which makes the nearer rule set the other aside, or `dismiss` with a reason. Only an
    approver at an enforced rule's home dismisses a suspicion against it.
    """

    words = "settle"
    form_title, form_fields, form_submit = "Dismiss this suspicion", ("reason!",), "Dismiss"

    number: int
    how: Literal["override", "dismiss"]
    reason: Annotated[Prose, Field(title="Why is it no conflict?")] = ""

    def apply(self, ctx: Context) -> Reply:
        case = self.open_case(ctx)
        found = case.unsettled.get(self.number)
        if not case.check or found is None or not ctx.looking_at(case.after).reads(found.rival.home):
            raise Refused(f"{self.id} has no open suspicion {self.number} that you can see.")
        if self.how == "override":
            self.override(ctx, case, found)
        elif not _guards(ctx, case, found):
            rule = found.rival if found.rival.enforced else found.subject
            raise Refused(f"{rule.name} is enforced, so only an approver at {rule.home} can dismiss this.")
        elif not self.reason:
            form = self.form(id=self.id, number=self.number, how=self.how)
            return ctx.ask_for(form, f"Give a reason: `settle {self.id} {self.number} dismiss REASON`.")
        settled = replace(
            found,
            settled="override" if self.how == "override" else "dismissed",
            settler=ctx.me.id,
            reason=self.reason,
        )
        found_all = tuple(settled if other is found else other for other in case.findings.suspicions)
        proposals.change_check(ctx.tx, case.check, findings=replace(case.findings, suspicions=found_all))
        case = self.open_case(ctx)
        send(ctx, case, case.approvals.deciders(case.approvals.outstanding(case.proposal.course.signers))[0])
        ctx.details |= {"proposal": self.id, "rules": [found.subject.id, found.rival.id]}
        return Reply(
            Message(text=f"Settled. {counted(len(case.unsettled), 'suspicion')} left."),
            {},
            (card(ctx, case),),
        )

    def override(self, ctx: Context, case: Case, found: Suspicion) -> None:
        nearness = {
            rule.name: NEARNESS[case.after.nodes[rule.home].kind] for rule in (found.subject, found.rival)
        }
        loser, winner = sorted((found.rival.name, found.subject.name), key=nearness.__getitem__)
        rules = {rule.name: rule for rule in case.change.rules}
        stays = case.change.promotion and winner in rules  # a project's own rule needs its own approver
        rule = rules.get(winner) or revised(ctx.org, ctx.org.history(winner)[-1])
        rules[winner] = replace(rule, overrides=(*rule.overrides, loser))
        change = replace(case.change, rules=tuple(rules.values()), promotion=stays)
        check_exactly(ctx, change)
        course = replace(case.proposal.course, signers=())
        proposals.change(
            ctx.tx, case.proposal, change=change, edition=case.proposal.edition + 1, course=course
        )
