"""The results of the prose check, for a proposal or for a whole subtree."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from bot.commands.base import Command, Needs, NodeKey, SystemCommand, help_text, identifier
from bot.commands.context import Context
from bot.commands.identities import OPERATOR
from bot.commands.proposals.cards import report, send, suspicions
from bot.commands.proposals.case import dismissal_duties
from bot.commands.proposals.queue import current
from bot.messages import FollowUp, Message, Reply, counted, said
from storage import cleared_pairs, orgs, proposals
from storage.backoff import backoff
from storage.ids import new_id
from storage.proposals import Findings, ProseCheck
from tree import prose_check
from tree.affected_proposals import Region
from tree.errors import Refused
from tree.prose_check import Comparison, Suspicion
from tree.times import Instant

MAX_CALLS = 300
PROPOSALS_IN_ADVANCE = 200
FIRST_WAIT_SECONDS = 15
LONGEST_WAIT_SECONDS = 3_600


def to_compare(ctx: Context, check: ProseCheck) -> list[Comparison]:
    """What a check still has to put to Claude."""
    proposal, done = proposals.get(ctx.tx, check.org, check.id), set(check.findings.compared)
    if proposal is None:
        return [found for found in _to_lint(ctx, check) if not done.issuperset(found.marks)]
    if proposal.state == "open":
        case = current(ctx, proposal)
        case.findings = check.findings  # they may not be stored yet
        return list(case.comparisons()) if case.proposal.state == "open" else []
    if not proposal.course.unchecked:
        return []
    revision = proposal.course.revision
    before, after = (orgs.load_revision(ctx.tx, check.org, number) for number in (revision, revision + 1))
    return prose_check.comparisons(before, after, proposal.course.decided or ctx.now, done)


def to_compare_in_advance(ctx: Context, check: ProseCheck) -> Comparison | None:
    """A new proposal against the open ones that it would meet, so that approving them in turn takes no more calls.

    Only the pairs that Claude clears are kept. A suspected pair is compared again once one of the two is
    approved, so nobody is shown Claude's words on a proposal that they may not see.
    """
    proposal = proposals.get(ctx.tx, check.org, check.id)
    if proposal is None or proposal.state != "open" or check.findings.compared:
        return None
    subjects = prose_check.new_wordings(ctx.org, proposal.change)
    if not 0 < len(subjects) <= prose_check.SUBJECTS_IN_ADVANCE:
        return None
    region = Region((rule.home for rule in subjects), ctx.org)
    earlier = proposals.newest(ctx.tx, check.org, PROPOSALS_IN_ADVANCE, before=check.id)
    near = (other.change for other in earlier if region.meets(rule.home for rule in other.change.rules))
    return prose_check.in_advance(
        subjects, (rule for other in near for rule in prose_check.new_wordings(ctx.org, other))
    )


def _to_lint(ctx: Context, check: ProseCheck) -> Iterator[Comparison]:
    reader, below = ctx.seen_by(check.asker or OPERATOR), ctx.org.subtree(ctx.org.nodes[check.node])
    return prose_check.lint(ctx.org, (n for n in below if n.state != "archived" and reader.sees(n)), ctx.now)


class Lint(Command):
    """Has Claude look for conflicts in the prose of every rule in a project or line.

    It makes a call for each place that has rules of its own. In chat the findings come as a direct message.
    """

    words = "lint"
    writes = operator = True

    node: Annotated[
        NodeKey, help_text("The project or line to check, with all below it. If left out, this channel's.")
    ] = ""

    def needs(self, ctx: Context) -> Needs:
        return [("approve", ctx.node(self.node))]

    def apply(self, ctx: Context) -> Reply:
        check = ProseCheck(new_id("L"), ctx.org.key, ctx.node(self.node).key, ctx.caller.who, ctx.now)
        calls = len(list(islice(_to_lint(ctx, check), MAX_CALLS + 1)))  # the write lock is held
        if not calls:
            return said(f"{check.node} has no two rules to compare.", suspicions=[])
        if calls > MAX_CALLS:
            raise Refused(
                f"That would take more than {MAX_CALLS} calls, which is the limit.", "Lint a line or a group."
            )
        proposals.add_check(ctx.tx, check)
        text = f"Checking {check.node} in {counted(calls, 'call')}. I will send you what I find."
        return Reply(Message(text=text), {"check": check.id}, follow_ups=(FollowUp("check", check.id),))


class ShowFindings(Command):
    """Shows again what a `lint` found."""

    words = "findings"

    id: Annotated[str, identifier("L"), help_text("The id that `lint` gave, which starts with L-.")]

    def check(self, ctx: Context) -> ProseCheck:
        check = proposals.get_check(ctx.tx, ctx.org.key, self.id)
        if check is None or not ctx.sees(ctx.org.nodes[check.node]):
            raise Refused(f"There is no lint {self.id} that you can see.")
        return check

    def needs(self, ctx: Context) -> Needs:
        return [("rules", ctx.org.nodes[self.check(ctx).node])]

    def apply(self, ctx: Context) -> Reply:
        check = self.check(ctx)
        found, unchecked = check.findings.suspicions, check.due is not None
        pairs = [
            [s.subject.name, s.rival.name]
            for s in found
            if ctx.reads(s.subject.home) and ctx.reads(s.rival.home)
        ]
        text = f"{counted(len(found), 'possible conflict')}."
        if unchecked:
            text = f"Not checked in full yet. {check.findings.failure} So far: {text}"
        message = Message(
            f"Prose check of {check.node}",
            text=text,
            facts=tuple(suspicions(ctx, enumerate(found, 1))),
            note=self.id,
        )
        data = {
            "check": self.id,
            "suspicions": pairs,
            "unchecked": unchecked,
            "failed": bool(found) or unchecked,
        }
        return Reply(message, data)


class CheckRan(SystemCommand):
    """Claude compared some rules, or could not be reached."""

    words = "prose checked"

    id: Annotated[str, help_text("The proposal or lint that was checked.")]
    compared: Annotated[
        tuple[str, ...], help_text("Marks for the rules that have now been compared.", exclude=True)
    ] = ()
    found: Annotated[
        tuple[Suspicion, ...], help_text("The possible conflicts that Claude found.", exclude=True)
    ] = ()
    cleared: Annotated[
        dict[str, tuple[str, ...]],
        help_text(
            "For each new wording, those in other proposals that it does not conflict with.", exclude=True
        ),
    ] = {}  # noqa: RUF012 - pydantic copies it
    failure: Annotated[str, help_text("Why Claude could not be asked. Empty if it answered.")] = ""

    def apply(self, ctx: Context) -> Reply:
        check = proposals.get_check(ctx.tx, ctx.org.key, self.id)
        assert check
        for wording, others in self.cleared.items():
            cleared_pairs.add(ctx.tx, check.org, wording, others, ctx.now)
        known = {_pair(found) for found in check.findings.suspicions}
        new = list({_pair(found): found for found in self.found if _pair(found) not in known}.values())
        compared = tuple({*check.findings.compared, *self.compared})
        findings = Findings(compared, (*check.findings.suspicions, *new), self.failure)
        news = bool(self.compared) or self.failure != check.findings.failure
        due: Instant | None = None
        if self.failure:
            due = ctx.now + backoff(check.tries, FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS)
        elif to_compare(ctx, check._replace(findings=findings)):
            due = ctx.now
        check = proposals.change_check(ctx.tx, check, findings=findings, due=due, tries=check.tries + 1)
        if news:
            ctx.subject, ctx.details["suspicions"] = check.node, [sorted(_pair(found)) for found in new]
            self.tell(ctx, check, new)
        return said("Noted.")

    def tell(self, ctx: Context, check: ProseCheck, new: list[Suspicion]) -> None:
        proposal = proposals.get(ctx.tx, check.org, check.id)
        if proposal is None:
            reader = ctx.seen_by(check.asker or OPERATOR)
            # A refusal here would undo the run, which would then be paid for again and again.
            if reader.sees(ctx.org.nodes[check.node]):
                findings = ShowFindings(id=check.id).apply(reader).message
                ctx.notify([check.asker], findings, about=reader.shown)
        elif proposal.state == "approved":
            report(ctx, proposal.id, new)
        elif proposal.state == "open":
            case = current(ctx, proposal)
            duties = [duty for found in case.unsettled.values() for duty in dismissal_duties(case, found)]
            send(ctx, case, [who for duty in duties for who in case.approvals.deciders([duty])[0]])


def _pair(found: Suspicion) -> frozenset[str]:
    return frozenset((found.subject.id, found.rival.id))
