"""Opens a proposal: the exact check first, then cards to those who can decide, and the prose check."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, TypeVar

from bot.commands.base import Coming, Command, Flag, Option, Prose, Takes, help_text
from bot.commands.confirmation import Unconfirmed, WaysOut
from bot.commands.context import Context
from bot.commands.proposals.cards import card, send
from bot.commands.proposals.case import Case, visible
from bot.messages import BUTTON_CHARACTERS, Button, FollowUp, Message, Reply, counted, listed
from storage import id_gaps, proposals
from storage.proposals import Course, Proposal, ProseCheck
from tree import duplicates, prose_check
from tree.approvals import Duty
from tree.changes import Change, Outdated, displaced, landed, retired
from tree.conflicts import OVERRUN_REMEDY, Clash, conflicts, explain, overruns
from tree.deliverables.limit_units import new_doubts
from tree.errors import Refused
from tree.lineage import Placed
from tree.org import Org
from tree.replacements import completed
from tree.rule_schedule import appended
from tree.rules import Exemption, fresh_names, highest_names
from tree.times import Instant, end_of, start_text
from tree.validated_types import Day

MAX_OPEN_PER_PERSON = 50
CONFLICTS_IN_CHAT = 25

T = TypeVar("T")
Reason = Annotated[Prose, Option]
Date = Annotated[Day | None, Takes("date"), Coming, Option]


class Conflicting(Refused):
    def __init__(self, cause: str, remedy: str, found: list[Clash]) -> None:
        super().__init__(cause, remedy)
        self.found = found


class Proposing(Command):
    writes = operator = True

    reason: Annotated[Reason, help_text("Why you want this change. Those who decide on it read this.")] = ""

    def change(self, ctx: Context) -> Change:
        raise NotImplementedError

    def apply(self, ctx: Context) -> Reply:
        return propose(ctx, self.change(ctx), self.reason)


class Resolving(Proposing):
    """A proposal that can deal with the rules in its way in the same step."""

    retire_conflicts: Annotated[
        Flag, help_text("Also proposes to retire the rules that conflict with this.")
    ] = False
    except_until: Annotated[
        Date,
        help_text(
            "Also asks for exceptions to conflicting rules, until this day. It needs a reason.",
            title="Give rules in the way an exception until",
        ),
    ] = None

    def apply(self, ctx: Context) -> Reply:
        return self.proposed(ctx, self.change(ctx))

    def proposed(self, ctx: Context, change: Change, coauthors: Iterable[str] = ()) -> Reply:
        change = self.resolved(ctx, change)
        with self.offering_ways_out(change):
            return propose(ctx, change, self.reason, coauthors)

    def resolved(self, ctx: Context, change: Change) -> Change:
        """Adds the retirements and exceptions that the options ask for.

        With both options, what cannot be retired gets an exception. Either starts only when the conflict
        would, so that the old rule holds until the new one takes over.
        """
        asked, change = change, with_replaced_rules(ctx, change)
        if self.retire_conflicts:
            ends: dict[str, tuple[Instant, str]] = {}
            for clash in conflicts_of(ctx, change):
                if name := _to_retire(clash, asked):
                    old, new = sorted((clash.rule.rule, clash.rival.rule), key=lambda one: one.name != name)
                    # A rule that meets the new one only by moving is not replaced in the home that it leaves.
                    until_then = ctx.org.in_force(name, clash.starts - 1) if clash.starts else None
                    end = clash.starts or 0.0, new.name if (until_then or old).home == old.home else ""
                    ends[name] = min(end, ends.get(name, end))
            for name, (at, by) in sorted(ends.items()):
                change = appended(ctx.org, change, retired(ctx.org, name, at, by))
        if self.except_until:
            lifts = self.exceptions(ctx, conflicts_of(ctx, change))
            change = replace(change, exemptions=(*change.exemptions, *lifts))
        return change

    @contextmanager
    def offering_ways_out(self, change: Change) -> Iterator[None]:
        try:
            yield
        except Conflicting as refused:
            remedy = refused.remedy
            if any(rule.version > 1 for rule in change.rules) and all(
                clash.rule.home == clash.rival.home and _to_retire(clash, change) for clash in refused.found
            ):
                remedy = "Add --retire-conflicts to end what is in the way when this starts."
            raise WaysOut(refused.cause, remedy, *self.ways_out(refused.found, change)) from None

    def exceptions(self, ctx: Context, found: list[Clash]) -> list[tuple[None, Exemption]]:
        if not self.reason or not self.except_until:
            raise Refused("An exception needs a reason.", 'Add --reason "…".')
        ids, ends = fresh_names("X", taken_ids(ctx)), end_of(self.except_until, ctx.org.timezone)
        apart = (clash for clash in found if clash.rule.home != clash.rival.home)
        lifts = _earliest(((_to_lift(clash), clash.where.key), clash) for clash in apart)
        if ends <= (latest := max(lifts.values(), default=0.0)):
            raise Refused(
                f"The exception would end before it is needed, on {start_text(latest, ctx.org.timezone)}.",
                "Give it a later end.",
            )
        return [
            (None, Exemption(next(ids), rule, where, ends, self.reason, starts=starts))
            for (rule, where), starts in lifts.items()
        ]

    def ways_out(self, found: list[Clash], change: Change) -> list[Button]:
        args = self.model_dump(mode="json", exclude_unset=True)
        if len(self.model_dump_json()) > BUTTON_CHARACTERS:
            return []
        excepting = self.form_button("Ask for an exception…", only=("except_until!", "reason!"), **args)
        ways = []
        if all(_to_retire(clash, change) for clash in found):
            ways.append(self.again("Propose, retiring those", retire_conflicts=True))
        if all(clash.rule.home != clash.rival.home for clash in found):
            ways.append(excepting)
        if ways and self.form_title and change.rules:
            if "node" in self.arguments():
                args.setdefault("node", change.rules[0].home)
            ways.append(self.form_button("Change it…", **args))
        return ways


def propose(
    ctx: Context,
    change: Change,
    reason: str,
    coauthors: Iterable[str] = (),
    doubts: Iterable[tuple[str, str]] = (),
) -> Reply:
    """Checks the change, opens a proposal and sends its cards. Neither the caller nor `coauthors` may decide it."""
    change = with_replaced_rules(ctx, change)
    new = duplicates.added_rule(change)
    check_exactly(ctx, change, yours=new.name if new else "")
    mine = proposals.waiting_by(ctx.tx, ctx.org.key, known_as(ctx))
    if same := next((p for p in mine if _comparable(p.change) == _comparable(change)), None):
        return _opened(ctx, Case(ctx, same), "You have already proposed that.")
    for twin in _open_twins(ctx, change):
        if _comparable(twin.change) == _comparable(change):
            return _opened(ctx, twin, f"{ctx.org.name_of(twin.proposal.author)} has already proposed that.")
        coauthors = (*coauthors, *twin.proposal.authors)
    people = filter(None, map(ctx.org.person, coauthors))
    others = tuple(sorted({person.id for person in people if not ctx.is_me(person.id)}))
    if len(mine) >= MAX_OPEN_PER_PERSON:
        raise Refused(
            f"You have {MAX_OPEN_PER_PERSON} proposals open.", "Have some decided, or withdraw them."
        )
    case = open_case(ctx, change, reason, coauthors=others, doubts=tuple(doubts))
    asked, uncovered = case.approvals.deciders(case.approvals.duties)
    send(ctx, case, asked)
    if uncovered:
        return _opened(ctx, case, nobody_can(case.proposal.id, named(ctx, case, uncovered[0])))
    return _opened(
        ctx, case, f"Sent to {who_is_asked(ctx, case, asked)} to decide.{_who_reads_outside(ctx, case)}"
    )


def _who_reads_outside(ctx: Context, case: Case) -> str:
    """Warns when approvers outside a restricted project can read the proposal."""
    inside = [project.key for project in case.restricted if ctx.sees(project)]
    if inside and (
        outside := [d.node for d in case.approvals.duties if d.node not in inside and named(ctx, case, d)]
    ):
        readers = f"approvers at {outside[0]} can read this proposal and its reason."
        if case.unreleased:
            return f" Once {inside[0]} has agreed, {readers}"
        return f" {inside[0]} is restricted, but {readers}"
    return ""


def _open_twins(ctx: Context, change: Change) -> Iterator[Case]:
    """The open proposals that the caller can see, and that ask for the same thing on any node."""
    if rule := duplicates.main_rule(change):
        candidates = proposals.saying(ctx.tx, ctx.org.key, rule.text)
    else:
        candidates = proposals.beyond_rules(ctx.tx, ctx.org.key)
    for proposal in candidates:
        if duplicates.repeats(ctx.org, change, proposal.change):
            case = Case(ctx, proposal)
            try:
                case.after = landed(ctx.org, proposal.change, ctx.now)
            except Refused:
                continue  # outdated, though no write has recorded that yet
            if visible(ctx, case):
                yield case


def known_as(ctx: Context) -> set[str]:
    person = ctx.org.person(ctx.name)
    return {ctx.name, *person.aliases, *person.accounts} if person else {ctx.name}


def named(ctx: Context, case: Case, duty: Duty) -> str:
    """The key of a duty's node, or nothing if the reader may not know of it."""
    ahead = ctx.looking_at(case.approvals.org)
    return duty.node if ahead.knows(ahead.org.nodes[duty.node]) or ahead.reads(duty.node) else ""


def who_is_asked(ctx: Context, case: Case, people: list[str]) -> str:
    """Names the people who were asked. Approvers in a restricted project that the caller cannot see are counted."""
    approvals = case.approvals
    restricted = {
        node.key for duty in approvals.duties if (node := approvals.org.nodes[duty.node]).restricted
    }
    in_view = [
        duty
        for duty in approvals.duties
        if duty.node not in restricted or ctx.sees(approvals.org.nodes[duty.node])
    ]
    shown = [who for who in people if any(approvals.covers(ctx.org.actor(who), duty) for duty in in_view)]
    names = [ctx.org.name_of(who) for who in shown]
    if hidden := len(people) - len(shown):
        names.append(f"{counted(hidden, 'approver')} whom you cannot see")
    return listed(names)


def open_case(
    ctx: Context,
    change: Change,
    reason: str,
    author: str = "",
    coauthors: tuple[str, ...] = (),
    doubts: tuple[tuple[str, str], ...] = (),
) -> Case:
    id = proposals.next_id(ctx.tx, ctx.org.key)
    proposal = Proposal(id, ctx.org.key, author or ctx.name, ctx.now, ctx.caller.surface.name, reason, change)
    held = _proposed_ids(ctx)
    course = Course(coauthors=coauthors, doubts=doubts, highest_ids=highest_names([*held, *_ids(change)]))
    proposal = proposal._replace(course=course)
    proposals.add(ctx.tx, proposal)
    case = Case(ctx, proposal)
    home = case.approvals.duties[0].node
    # While others are open it is compared with them too, even if there is no standing rule to compare it with.
    due = case.uncompared or (held and prose_check.new_wordings(ctx.org, change))
    case.check = ProseCheck(id, ctx.org.key, home, proposal.author, ctx.now if due else None)
    proposals.add_check(ctx.tx, case.check)
    ctx.subject = ctx.subject or home
    if reason and ctx.actor:
        log_under_restricted(ctx, case)
    ctx.details |= {"proposal": id, "rules": [rule.id for rule in change.rules]}
    if coauthors:
        ctx.details["coauthors"] = coauthors
    return case


def log_under_restricted(ctx: Context, case: Case) -> None:
    """Files the log entry under the restricted project, so that auditors above it cannot read the reason."""
    restricted = [
        project.key for project in case.restricted if project.key in ctx.org.nodes and ctx.sees(project)
    ]
    if restricted and ctx.subject not in restricted:
        ctx.subject = restricted[0]


def conflicts_of(ctx: Context, change: Change) -> list[Clash]:
    return conflicts(ctx.org, landed(ctx.org, change, ctx.now), ctx.now)


def check_exactly(ctx: Context, change: Change, yours: str = "") -> Org:
    """Returns the org with the change applied, or refuses a new conflict or a layer over its token budget."""
    if not change:
        raise Refused("That would change nothing.")
    after = as_landed(ctx, change)
    if with_replaced_rules(ctx, change) != change:
        raise Outdated("A scheduled replacement that it bears on")
    if not change.offer:
        _check_homes(ctx, after, change)
    if (twin := duplicates.standing_twin(ctx.org, change, ctx.now)) and ctx.reads(twin.home):
        raise Refused(
            f"{twin.name} already says that in {twin.home}.", f"To change it, use `rule edit {twin.name}`."
        )
    if found := conflicts(ctx.org, after, ctx.now):
        raise Conflicting(*refusal(ctx, after, found, yours), found)
    for overrun in overruns(ctx.org, after, ctx.now):
        if not ctx.looking_at(after).reads(overrun.home.key):
            raise Refused(
                "A project or line that you cannot see would be over its token budget.", OVERRUN_REMEDY
            )
        raise Refused(str(overrun), OVERRUN_REMEDY)
    _check_units(ctx, after, change)
    return after


def _check_units(ctx: Context, after: Org, change: Change) -> None:
    """Asks for the unit of a limit that a check would otherwise take to be in its own."""
    for doubt in new_doubts(ctx.org, after, ctx.now):
        rule = doubt.rule
        if not doubt.stated and ctx.looking_at(after).reads(rule.home):
            written = any(one.name == rule.name for one in change.rules)
            first = "" if written else f"Use `rule edit {rule.name}` first. "
            cause = f"Nothing is proposed yet. {rule.source or rule.name}: {doubt}"
            raise Unconfirmed(cause, first + doubt.remedy)


def as_landed(ctx: Context, change: Change) -> Org:
    with _naming_only_what_is_seen(ctx):
        return landed(ctx.org, change, ctx.now)


def with_replaced_rules(ctx: Context, change: Change) -> Change:
    with _naming_only_what_is_seen(ctx):
        return completed(ctx.org, change, ctx.now)


@contextmanager
def _naming_only_what_is_seen(ctx: Context) -> Iterator[None]:
    try:
        yield
    except Outdated as cause:
        if cause.home in ctx.org.nodes and not ctx.reads(cause.home):
            raise Outdated("A rule that you cannot see") from None
        raise


def _check_homes(ctx: Context, after: Org, change: Change) -> None:
    left = [old for rule in change.rules for old in displaced(ctx.org, rule.name, ctx.now)]
    homes = {rule.home for rule in (*change.rules, *left)}
    excused = {new.home for old, new in change.exemptions if old != new and not new.ended}
    for key in sorted(homes | excused):
        if key in homes and after.nodes[key].source:
            raise Refused(f"{key} is shared by another org, and changes only there.")
        was = ctx.org.nodes.get(key)
        if was and was.state == after.nodes[key].state == "archived":
            raise Refused(f"{key} is archived.", "An owner can unarchive it first.")


def refusal(ctx: Context, after: Org, found: list[Clash], yours: str) -> tuple[str, str]:
    reader = ctx.looking_at(after)

    def in_view(clash: Clash) -> bool:
        homes = clash.rule.home.key, clash.rival.home.key
        if clash.where.client and not reader.reads(clash.where.key):
            return False  # its key would tell whose project it is
        return all(map(reader.reads, homes)) and (clash.where.key in homes or reader.knows(clash.where))

    seen = list(filter(in_view, found))
    if len(found) == 1 and seen:
        return explain(found[0], ctx.org.timezone, yours)
    shown = seen if ctx.caller.surface.whole_lists else seen[:CONFLICTS_IN_CHAT]
    lines = [explain(clash, ctx.org.timezone, yours)[0] for clash in shown]
    if more := len(seen) - len(shown):
        lines.append(f"And {counted(more, 'more conflict')}.")
    if hidden := len(found) - len(seen):
        lines.append(f"It conflicts with {counted(hidden, 'rule')} that you cannot see.")
    remedy = "Add --retire-conflicts, or --except-until DATE with a --reason, to deal with them too."
    return "\n".join(lines), remedy


def nobody_can(id: str, node: str) -> str:
    if not node:
        return "Part of it concerns a project or line that you cannot see, where nobody can decide. Ask an owner."
    return (
        f"Nobody but its author can decide it for {node}. An owner can make someone a lead there with "
        f'`grant PERSON lead {node}`, or use break-glass: `approve {id} --alone "REASON"`.'
    )


def taken_ids(ctx: Context) -> list[str]:
    """The ids of rules, documents and exceptions, and the highest that open proposals or a restore have taken."""
    skipped = (f"{series}-{end}" for series in "RDX" if (end := id_gaps.end_of(ctx.tx, ctx.org.key, series)))
    return [*(rule.name for rule in ctx.org.rules), *ctx.org.exemptions.by_id, *_proposed_ids(ctx), *skipped]


def _proposed_ids(ctx: Context) -> list[str]:
    """Empty only if no proposal is open. One that was stored without `highest_ids` makes it read them all."""
    latest = proposals.newest(ctx.tx, ctx.org.key, 1)
    if not latest:
        return []
    if highest := latest[0].course.highest_ids:
        return list(highest)
    waiting = proposals.waiting(ctx.tx, ctx.org.key)
    return list(highest_names([id for proposal in waiting for id in _ids(proposal.change)]))


def _ids(change: Change) -> list[str]:
    return [*(rule.name for rule in change.rules), *(new.id for _, new in change.exemptions)]


def _opened(ctx: Context, case: Case, text: str) -> Reply:
    proposal = case.proposal
    reader = ctx.looking_at(case.after)
    rules = [rule.name for rule in proposal.change.rules if reader.reads(rule.home)]
    data = {"proposal": proposal.id, "rules": rules, "text": text}
    message = Message(text=f"{proposal.id} is open. {text}")
    return Reply(message, data, (card(ctx, case),), follow_ups=(FollowUp("check", proposal.id),))


def _comparable(change: Change) -> Change:
    """Strips what differs between repeats of one proposal: new ids, and a new rule's capitals and full stop.

    An edit's text is left as it is, since those may be just what it corrects.
    """
    new = {rule.name for rule in change.rules if rule.version == 1}
    rules = tuple(
        replace(rule, name="", text=rule.text if rule.title else duplicates.plain_text(rule))
        if rule.version == 1
        else replace(rule, replaced_by="" if rule.replaced_by in new else rule.replaced_by)
        for rule in change.rules
    )
    return replace(
        change, rules=rules, exemptions=tuple((old, replace(one, id="")) for old, one in change.exemptions)
    )


def _earliest(found: Iterable[tuple[T, Clash]]) -> dict[T, Instant]:
    """For each thing, when the first of its clashes starts, or 0 if that is at once."""
    dates: dict[T, Instant] = {}
    for thing, clash in found:
        starts = clash.starts or 0.0
        dates[thing] = min(starts, dates.get(thing, starts))
    return dates


def _to_retire(clash: Clash, change: Change) -> str:
    """The rule that belongs to the lower node, if it is not the change's own."""
    ours = {rule.name for rule in change.rules}
    rule, rival = clash.rule, clash.rival
    if rule.rule.name in ours and rule.home.kind != "overlay" and rule.nearness > rival.nearness:
        return ""
    shared = () if rule.home == rival.home else ("org", "overlay")  # these give way only to one of their own
    theirs = [p for p in (rule, rival) if p.home.kind not in shared and p.rule.name not in ours]
    return max(theirs, key=lambda placed: placed.nearness).rule.name if theirs else ""


def _to_lift(clash: Clash) -> str:
    """The rule that stands in the way: the enforced or higher one, and never an overlay's plain rule."""
    return min((clash.rival, clash.rule), key=_in_the_way).rule.name


def _in_the_way(placed: Placed) -> tuple[bool, bool, int]:
    return not placed.rule.enforced, placed.home.kind == "overlay", placed.nearness
