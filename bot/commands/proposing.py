"""Opens a proposal: the exact check first, then cards to those who can decide, and the prose check."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from bot.commands.base import Command, Flag, Option, Prose, Takes
from bot.commands.context import Context, Offer
from bot.commands.proposal_cards import Case, card, send
from bot.messages import Button, Message, Reply, counted, listed
from storage import proposals
from storage.proposals import Check, Proposal
from tree.changes import Change, landed, retired
from tree.conflicts import OVERRUN_REMEDY, Clash, conflicts, explain, overruns
from tree.errors import Refused
from tree.org import Org
from tree.rules import Exemption, fresh_names
from tree.shapes import Day
from tree.times import start_of

MAX_OPEN_PER_PERSON = 50
CONFLICTS_IN_CHAT = 25
BUTTON_ARGUMENTS = 1_500

Reason = Annotated[Prose, Option]
Date = Annotated[Day | None, Takes("date"), Option]


class Proposing(Command):
    writes = operator = True

    reason: Reason = ""

    def change(self, ctx: Context) -> Change:
        raise NotImplementedError

    def apply(self, ctx: Context) -> Reply:
        return propose(ctx, self.change(ctx), self.reason)


class Resolving(Proposing):
    """A proposal that can deal with the rules in its way in the same step."""

    retire_conflicts: Flag = False
    except_until: Annotated[Date, Field(title="Give rules in the way an exception until")] = None

    def apply(self, ctx: Context) -> Reply:
        change = self.change(ctx)
        found = conflicts_of(ctx, change)
        if self.retire_conflicts:
            names = {loser for clash in found if (loser := _to_retire(clash, change))}
            change = replace(
                change, rules=(*change.rules, *(retired(ctx.org, name) for name in sorted(names)))
            )
        elif self.except_until:
            change = replace(change, exemptions=(*change.exemptions, *self.exceptions(ctx, found, change)))
        else:
            self.refuse_conflicts(ctx, change, found)
        return propose(ctx, change, self.reason)

    def refuse_conflicts(self, ctx: Context, change: Change, found: list[Clash]) -> None:
        if found:
            cause, remedy = refusal(ctx, landed(ctx.org, change, ctx.now), found)
            raise Offer(cause, remedy, *self.ways_out(found, change))

    def exceptions(self, ctx: Context, found: list[Clash], change: Change) -> list[tuple[None, Exemption]]:
        if not self.reason or not self.except_until:
            raise Refused("An exception needs a reason.", 'Add --reason "…".')
        ids, ends = fresh_names("X", taken_ids(ctx)), start_of(self.except_until)
        lifts = {
            (_to_lift(clash), clash.where.key): None for clash in found if clash.rule.home != clash.rival.home
        }
        return [(None, Exemption(next(ids), rule, where, ends, self.reason)) for rule, where in lifts]

    def ways_out(self, found: list[Clash], change: Change) -> list[Button]:
        args = self.model_dump(mode="json", exclude_unset=True)
        if len(self.model_dump_json()) > BUTTON_ARGUMENTS or any(c.rule.home == c.rival.home for c in found):
            return []
        retire = [self.again("Propose, retiring those", retire_conflicts=True)]
        excepting = self.form_button("Ask for an exception…", only=("except_until!", "reason!"), **args)
        return [*retire * all(_to_retire(clash, change) for clash in found), excepting]


def propose(ctx: Context, change: Change, reason: str) -> Reply:
    check_exactly(ctx, change)
    mine = [p for p in proposals.waiting(ctx.tx, ctx.org.key) if ctx.org.same_person(p.author, ctx.name)]
    if same := next((p for p in mine if _gist(p.change) == _gist(change)), None):
        return _opened(ctx, Case(ctx, same), "You have already proposed that.")
    if len(mine) >= MAX_OPEN_PER_PERSON:
        raise Refused(
            f"You have {MAX_OPEN_PER_PERSON} proposals open.", "Have some decided, or withdraw them."
        )
    case = open_case(ctx, change, reason)
    asked, uncovered = case.approvals.deciders(case.approvals.duties)
    send(ctx, case, asked)
    if uncovered:
        return _opened(ctx, case, nobody_can(case.proposal.id, uncovered[0].node))
    return _opened(ctx, case, f"Sent to {listed([ctx.org.name_of(who) for who in asked])} to decide.")


def open_case(ctx: Context, change: Change, reason: str, author: str = "") -> Case:
    id = proposals.next_id(ctx.tx, ctx.org.key)
    proposal = Proposal(id, ctx.org.key, author or ctx.name, ctx.now, ctx.caller.via, reason, change)
    proposals.add(ctx.tx, proposal)
    case = Case(ctx, proposal)
    home = case.approvals.duties[0].node
    case.check = Check(id, ctx.org.key, home, proposal.author, ctx.now if case.uncompared else None)
    proposals.add_check(ctx.tx, case.check)
    ctx.subject = ctx.subject or home
    ctx.details |= {"proposal": id, "rules": [rule.id for rule in change.rules]}
    return case


def conflicts_of(ctx: Context, change: Change) -> list[Clash]:
    return conflicts(ctx.org, landed(ctx.org, change, ctx.now), ctx.now)


def check_exactly(ctx: Context, change: Change) -> Org:
    """The org as it would be, if that holds no new conflict and no layer over its budget."""
    if not change:
        raise Refused("That would change nothing.")
    after = landed(ctx.org, change, ctx.now)
    for home in {after.nodes[rule.home] for rule in change.rules} if not change.offer else ():
        if home.source:
            raise Refused(f"{home.key} is shared by another org, and changes only there.")
    if found := conflicts(ctx.org, after, ctx.now):
        raise Refused(*refusal(ctx, after, found))
    for overrun in overruns(ctx.org, after, ctx.now):
        raise Refused(str(overrun), OVERRUN_REMEDY)
    return after


def refusal(ctx: Context, after: Org, found: list[Clash]) -> tuple[str, str]:
    reader = ctx.looking_at(after)
    seen = [
        c
        for c in found
        if reader.reads(c.rule.home.key) and reader.reads(c.rival.home.key) and reader.knows(c.where)
    ]
    shown = seen if ctx.caller.via == "cli" else seen[:CONFLICTS_IN_CHAT]
    lines = [explain(clash)[0] for clash in shown]
    lines += [f"And {counted(len(seen) - len(shown), 'more conflict')}."] * (len(shown) < len(seen))
    lines += [f"It conflicts with {counted(len(found) - len(seen), 'rule')} that you cannot see."] * (
        len(seen) < len(found)
    )
    if len(found) == 1 and seen:
        return lines[0], explain(found[0])[1]
    return "\n".join(
        lines
    ), "Add --retire-conflicts, or --except-until DATE with a --reason, to deal with them too."


def nobody_can(id: str, node: str) -> str:
    return (
        f"Nobody but its author can decide it for {node}. An owner can make someone a lead there with "
        f'`grant PERSON lead {node}`, or use break-glass: `approve {id} --alone "REASON"`.'
    )


def taken_ids(ctx: Context) -> list[str]:
    """The ids of rules, documents and exceptions, including those that open proposals would bring."""
    changes = [proposal.change for proposal in proposals.waiting(ctx.tx, ctx.org.key)]
    rules = (*ctx.org.rules, *(rule for change in changes for rule in change.rules))
    exemptions = (*ctx.org.exemptions, *(new for change in changes for _, new in change.exemptions))
    return [*(rule.name for rule in rules), *(exemption.id for exemption in exemptions)]


def _opened(ctx: Context, case: Case, text: str) -> Reply:
    proposal = case.proposal
    data = {"proposal": proposal.id, "rules": [rule.name for rule in proposal.change.rules], "text": text}
    return Reply(Message(text=f"{proposal.id} is open. {text}"), data, (card(ctx, case),))


def _gist(change: Change) -> Change:
    """Without the ids that a repeat would get anew."""
    rules = tuple(replace(rule, name="") if rule.version == 1 else rule for rule in change.rules)
    return replace(
        change, rules=rules, exemptions=tuple((old, replace(new, id="")) for old, new in change.exemptions)
    )


def _to_retire(clash: Clash, change: Change) -> str:
    """The rule that belongs to the lower node, if it is not the change's own."""
    own = [placed for placed in (clash.rule, clash.rival) if placed.home.kind in ("line", "task", "project")]
    ours = {rule.name for rule in change.rules}
    if (
        clash.rule.home.kind != "overlay"
        and clash.rule.nearness > clash.rival.nearness
        and clash.rule.rule.name in ours
    ):
        return ""
    lowest = max(
        (placed for placed in own if placed.rule.name not in ours), key=lambda p: p.nearness, default=None
    )
    return lowest.rule.name if lowest else ""


def _to_lift(clash: Clash) -> str:
    """The rule that stands in the way: the enforced or higher one, and never an overlay's plain rule."""
    pair = sorted(
        (clash.rival, clash.rule), key=lambda p: (not p.rule.enforced, p.home.kind == "overlay", p.nearness)
    )
    return pair[0].rule.name
