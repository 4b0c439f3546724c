"""Deciding a proposal. The exact check runs again here, under the write lock."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from bot.commands.access.break_glass import break_glass
from bot.commands.base import Flag, Needs, Option, Prose, Shown, help_text
from bot.commands.confirmation import Unconfirmed, UnseenCard
from bot.commands.context import Context, RefusedWithButtons
from bot.commands.proposals.cards import CARD_ITEMS, applies, card, report, send
from bot.commands.proposals.case import Case, dismissal_duties, hears_reasons
from bot.commands.proposals.change_facts import idle_lifts
from bot.commands.proposals.create import (
    check_exactly,
    log_under_restricted,
    named,
    nobody_can,
    with_replaced_rules,
)
from bot.commands.proposals.queue import OnProposal, close, may_dismiss, recheck
from bot.commands.proposals.timeline_facts import timeline_facts
from bot.messages import BUTTON_CHARACTERS, Button, FollowUp, Message, Reply, counted, listed, said
from storage import orgs, proposals
from tree import access, grant_limits
from tree.approvals import Duty
from tree.changes import Signature, landed
from tree.compiler import is_large
from tree.deliverables.spec_types import typed
from tree.duplicates import near_keys_since
from tree.errors import Refused
from tree.lineage import NEARNESS
from tree.people import Grant
from tree.prose_check import Suspicion
from tree.rule_schedule import reissued
from tree.rules import Exemption, Rule

LOGGED_RIGHTS = 5


class Deciding(OnProposal):
    writes = True

    def needs(self, ctx: Context) -> Needs:
        case = self.open_case(ctx)
        approvals = case.approvals
        if case.written_by(ctx):
            raise self.own_work(ctx, case)
        covered = approvals.covered_by(ctx.me)
        if not covered and not self.may_without_a_part(ctx, case):
            duty = approvals.duties[0]
            if not named(ctx, case, duty):
                raise Refused(
                    f"You may not decide {self.id}.", "A lead of the project or line that it changes can."
                )
            access.require(ctx.org, ctx.me, "approve", approvals.org.nodes[duty.node], ctx.now)
            if duty.lasting and duty.plain:
                raise access.outlasting(approvals.org.nodes[duty.node], "a lead")
            raise Refused(f"{self.id} needs an owner, and not one whose own rights it changes.")
        nodes = (ctx.org.nodes[duty.node] for duty in covered if duty.plain)
        return [("approve", node) for node in nodes if node.state != "archived"][:LOGGED_RIGHTS]

    def may_without_a_part(self, ctx: Context, case: Case) -> bool:
        return may_dismiss(ctx, case)

    def own_work(self, ctx: Context, case: Case) -> RefusedWithButtons:
        uncovered = case.approvals.deciders(case.approvals.duties)[1]
        way = (
            nobody_can(self.id, named(ctx, case, uncovered[0]))
            if uncovered
            else "Another lead or an owner can."
        )
        buttons = [Approve.form_button("Approve alone…", id=self.id)] if ctx.is_owner() else []
        cause = "Nobody decides their own proposal."
        if not ctx.is_me(case.proposal.author):
            cause = f"Your words led to {self.id}, and nobody decides their own proposal."
        return RefusedWithButtons(cause, way, *buttons)


class Approve(Deciding):
    """Approves a proposal. Nobody approves their own.

    An owner may approve `--alone "REASON"`, which is labelled, announced and listed for review.
    """

    words = "approve"
    form_title, form_fields, form_submit = "Approve alone", ("alone!", "unchecked"), "Approve"

    unchecked: Annotated[
        Flag,
        help_text(
            "Approves even though Claude could not check the wording. It is checked later.",
            title="Go ahead if the prose check has not run",
        ),
    ] = False
    alone: Annotated[
        Prose,
        Option,
        help_text(
            "For an owner: why no second person can decide. This is announced and reviewed.",
            title="Why can nobody else decide this?",
        ),
    ] = ""
    new_key: Annotated[
        Flag, help_text("Confirms that its setting's key is meant to differ from a similar one.")
    ] = False
    edition: Annotated[
        int, Shown, help_text("The edition that the card showed, so that a later one is not approved unseen.")
    ] = 0
    informed: Annotated[
        Flag, Shown, help_text("Its card showed the questions on the proposal.", exclude=True)
    ] = False
    _unseen: bool = False

    def pressed(self) -> Self:
        """The cards of release 0.1 showed no questions, such as a text and a setting that differ."""
        copy = self.model_copy()
        copy._unseen = not self.informed
        return copy

    def again(self, label: str, **changes: Any) -> Button:
        return super().again(label, informed=True, **changes)

    def waits_for(self) -> tuple[FollowUp, ...]:
        return () if self.unchecked else (FollowUp("check", self.id),)

    def needs(self, ctx: Context) -> Needs:
        if not self.alone:
            return super().needs(ctx)
        if not ctx.is_owner():
            raise Refused("Only an owner may approve alone.", "Ask another lead to decide it.")
        approvals = self.open_case(ctx).approvals
        for duty in approvals.duties:
            # Deciding alone does without a second person. It gives the owner no right that they lack.
            if not duty.plain and not approvals.covers(ctx.me, duty._replace(not_by="")):
                raise Refused(
                    f"{self.id} changes a role that is not yours to give or take, even alone.",
                    "Ask another owner, or take a role for a few hours with `break-glass`.",
                )
            node = approvals.org.nodes[duty.node]
            if duty.lasting and ctx.may("approve", node):
                access.require_for_good(approvals.org, ctx.me, "approve", node, ctx.now)
        return [("approve", approvals.org.nodes[duty.node]) for duty in approvals.duties if duty.plain]

    def may_without_a_part(self, ctx: Context, case: Case) -> bool:
        return False

    def apply(self, ctx: Context) -> Reply:
        case = self.open_case(ctx)
        if self.edition not in (0, case.proposal.edition):
            raise Refused(f"{self.id} has changed since that card was shown.", "Read it again first.")
        if self._unseen:
            raise self.todays_card(ctx, case)
        check_exactly(ctx, case.change)
        self.check_types(case)
        self.check_keys(ctx, case)
        if not self.unchecked and recheck(ctx, case):
            return self.waiting_for_claude(ctx, case)
        self.check_prose(ctx, case)
        signers = (*(who for who in case.proposal.course.signers if who != ctx.me.id), ctx.me.id)
        rules = [rule.id for rule in case.change.rules]
        ctx.details |= {"proposal": self.id, "rules": rules, "signers": signers}
        if not self.alone and (left := case.approvals.outstanding(signers)):
            return self.sign(ctx, case, signers, left)
        return self.land(ctx, case, signers)

    def todays_card(self, ctx: Context, case: Case) -> UnseenCard:
        """A reason for approving alone is kept on the button, or given back if it is too long for one."""
        today = card(ctx, case)
        if len(self.model_dump_json()) > BUTTON_CHARACTERS:
            today = replace(today, code=self.alone)
        elif self.alone:
            today = replace(today, buttons=(self.again("Approve alone", edition=case.proposal.edition),))
        return UnseenCard(f"{self.id} is not approved yet. Read it as it stands today, then decide.", today)

    def land(self, ctx: Context, case: Case, signers: tuple[str, ...]) -> Reply:
        unchecked = case.uncompared
        alone = bool(self.alone) or case.approvals.on_break_glass(signers)

        def signature(item: Rule | Exemption | Grant) -> Signature:
            checked = "exact"
            if isinstance(item, Rule) and not is_large(item):
                checked = "unchecked" if unchecked else "prose" if case.had_prose else "exact"
            return Signature(case.proposal.author, case.approvals.signer(item, signers), checked, alone)

        timelines = timeline_facts(ctx.looking_at(case.after), case.change, case.settings, CARD_ITEMS)
        after = landed(ctx.org, case.change, ctx.now, signature)
        ctx.org = grant_limits.keeping_an_owner(ctx.org, after, ctx.now)
        for workspace in case.change.workspaces:
            orgs.claim(ctx.tx, ctx.org.key, workspace)
        if self.alone:
            break_glass(ctx, ctx.org.nodes[ctx.subject], f"approved {self.id} alone", self.alone)
        course = {"signers": signers, "alone": alone, "verdict": self.alone, "unchecked": unchecked}
        close(ctx, case.proposal, "approved", ctx.me.id, **course)
        report(ctx, self.id, case.unsettled.values())
        when = [] if timelines else [applies(case)]
        text = " ".join([f"Approved {self.id}.", *when, *idle_lifts(ctx, case.change)])
        if unchecked:
            text += " The prose check will run as soon as it can."
        reply = said(text, state="approved")
        return replace(reply, message=replace(reply.message, facts=tuple(timelines)))

    def waiting_for_claude(self, ctx: Context, case: Case) -> Reply:
        """Says that the prose check has restarted. It is a reply, since a refusal would undo the restart."""
        send(ctx, case, [ctx.me.id])
        ctx.details |= {"proposal": self.id, "awaits": "the prose check"}
        text = (
            f"{self.id} is not approved yet. Other rules were approved while it waited, and Claude is comparing "
            "it with them now. Approve it again when its card says so, usually in a few seconds."
        )
        return Reply(Message(text=text, buttons=(self.again("Approve"),)), {"state": "open", "failed": True})

    def check_types(self, case: Case) -> None:
        """Refuses a task type with faulty checks, which an earlier release may have let be proposed."""
        for old, new in case.change.nodes:
            spec = new.deliverable
            if spec and (old is None or old.deliverable != spec) and (faults := typed(spec).faults):
                raise Refused(
                    f"{self.id} has a task type that could give no verdict. {faults[0][1]}",
                    "Reject it, so that its author can correct it and propose it again.",
                )

    def check_keys(self, ctx: Context, case: Case) -> None:
        near = near_keys_since(ctx.org, case.change, case.proposal.at, ctx.looking_at(case.after).reads)
        if near and not self.new_key:
            pairs = listed([f"{key} is nearly {other}" for key, other in near.items()], CARD_ITEMS)
            raise Unconfirmed(
                f"{self.id} is not approved yet. Its key {pairs}, which was approved while it waited. "
                "The exact check treats them as unrelated, so it would miss a conflict.",
                "If they mean the same, reject it, to be proposed with the known key. If not, add --new-key.",
                Reject.button("Reject", id=self.id),
                self.again("It is a new key", new_key=True),
            )

    def check_prose(self, ctx: Context, case: Case) -> None:
        if case.uncompared and not self.unchecked:
            if not (why := case.findings.failure):
                raise Unconfirmed(
                    f"The prose of {self.id} is not checked yet: Claude is still comparing it.",
                    "Approve it again when its card says so, usually in a few seconds.",
                    self.again("Approve"),
                )
            anyway = self.again("Approve unchecked", unchecked=True)
            raise Unconfirmed(
                f"The prose of {self.id} is not checked. {why}", "Wait, or add --unchecked.", anyway
            )
        reader = ctx.looking_at(case.after)
        blocking = [
            n
            for n, found in case.unsettled.items()
            if dismissal_duties(case, found) or reader.reads(found.rival.home)
        ]
        if case.unreleased and case.approvals.outstanding([*case.proposal.course.signers, ctx.me.id]):
            # Those who can dismiss these see it only after this signature, and the last one checks again.
            blocking = [number for number in blocking if not dismissal_duties(case, case.unsettled[number])]
        if blocking and not self.alone:
            raise Refused(
                f"Claude found {counted(len(blocking), 'possible conflict')} in {self.id}, "
                "which must be settled first.",
                f"See `proposal {self.id}`, then `settle {self.id} {blocking[0]} override` or `… dismiss REASON`.",
            )
        ctx.details["unsettled"] = len(case.unsettled)

    def sign(self, ctx: Context, case: Case, signers: tuple[str, ...], left: list[Duty]) -> Reply:
        case.proposal = proposals.change(
            ctx.tx, case.proposal, course=replace(case.proposal.course, signers=signers)
        )
        asked, uncovered = case.approvals.deciders(left)
        guarded = (duty for found in case.unsettled.values() for duty in dismissal_duties(case, found))
        send(ctx, case, [*asked, *(who for duty in guarded for who in case.approvals.deciders([duty])[0])])
        nodes = dict.fromkeys(named(ctx, case, duty) or "a place that you cannot see" for duty in left)
        where = listed(list(nodes))
        rest = nobody_can(self.id, named(ctx, case, uncovered[0])) if uncovered else "I have asked for it."
        return said(
            f"Your part of {self.id} is approved. It also needs approval for {where}. {rest}", state="open"
        )


class Reject(Deciding):
    """Rejects a proposal, with a reason that its author sees."""

    words = "reject"
    form_title, form_fields, form_submit = "Reject this proposal", ("reason!",), "Reject"

    reason: Annotated[Prose, help_text("Why you reject it. Its author reads this.")] = ""

    def apply(self, ctx: Context) -> Reply:
        if not self.reason:
            return ctx.ask_for(self.form(id=self.id), f"Give a reason: `reject {self.id} REASON`.")
        log_under_restricted(ctx, case := self.open_case(ctx))
        proposal = close(ctx, case.proposal, "rejected", ctx.me.id, verdict=self.reason)
        text = f"Rejected {self.id}."
        if not hears_reasons(ctx.seen_by(proposal.author), proposal.change):
            text += " Its author can no longer see all that it concerns, and so is not given your reason."
        return said(text, state="rejected")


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
    """Settles a possible conflict that Claude found in a proposal.

    If it is with an enforced rule, only somebody who can approve that rule may dismiss it.
    """

    words = "settle"
    form_title, form_fields, form_submit = "Dismiss a conflict", ("reason!",), "Dismiss"

    number: Annotated[int, help_text("The possible conflict's number on the proposal's card.")]
    how: Annotated[
        Literal["override", "dismiss"],
        help_text("override lets the nearer rule win. dismiss says that there is no conflict."),
    ]
    reason: Annotated[
        Prose, help_text("Why both rules can hold. It is needed to dismiss.", title="Why is it no conflict?")
    ] = ""

    def apply(self, ctx: Context) -> Reply:
        case = self.open_case(ctx)
        found = case.unsettled.get(self.number)
        if not case.check or found is None or not ctx.looking_at(case.after).reads(found.rival.home):
            raise Refused(f"{self.id} has no open possible conflict {self.number} that you can see.")
        self.check_rights(ctx, case, found)
        log_under_restricted(ctx, case)
        if self.how == "override":
            self.override(ctx, case, found)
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
            Message(text=f"Settled. {counted(len(case.unsettled), 'possible conflict')} left."),
            {},
            (card(ctx, case),),
        )

    def check_rights(self, ctx: Context, case: Case, found: Suspicion) -> None:
        """Having one part of a proposal to decide gives no say over its other parts."""
        approvals = case.approvals
        if self.how == "dismiss" and (duties := dismissal_duties(case, found)):
            if not approvals.covers(ctx.me, duties[0]):
                rule = found.rival if found.rival.enforced else found.subject
                raise Refused(
                    f"{rule.name} is enforced, so only an approver at {rule.home} can dismiss this."
                )
            return
        written = any(rule.name == found.subject.name for rule in case.change.rules)
        duties = [approvals.at(found.subject.home)] if written else approvals.duties
        if not any(approvals.covers(ctx.me, duty) for duty in duties):
            raise Refused(
                f"Possible conflict {self.number} is about a part of {self.id} that you do not decide."
            )

    def override(self, ctx: Context, case: Case, found: Suspicion) -> None:
        nearness = {
            rule.name: NEARNESS[case.after.nodes[rule.home].kind] for rule in (found.subject, found.rival)
        }
        loser, winner = sorted((found.rival.name, found.subject.name), key=nearness.__getitem__)
        ours = {rule.name for rule in case.change.rules}
        quoted = found.rival if winner == found.rival.name else found.subject
        if quoted.title:
            raise Refused(f"{winner} is a document, which overrides nothing.", "Dismiss this, or reject it.")
        stays = case.change.promotion and winner in ours  # a project's own rule needs its own approver
        added = [] if winner in ours else reissued(ctx.org, winner, quoted.text, ctx.now)
        rules = tuple(
            replace(rule, overrides=(*rule.overrides, loser))
            if (rule.name, rule.text) == (winner, quoted.text)
            else rule
            for rule in (*case.change.rules, *added)
        )
        change = with_replaced_rules(ctx, replace(case.change, rules=rules, promotion=stays))
        check_exactly(ctx, change)
        course = replace(case.proposal.course, signers=())
        proposals.change(
            ctx.tx, case.proposal, change=change, edition=case.proposal.edition + 1, course=course
        )
