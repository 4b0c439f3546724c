"""A proposal's card for each reader, with its checks and buttons, and sending it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from bot.commands.context import Context
from bot.commands.proposals.case import Case, hears_reasons, visible
from bot.commands.proposals.change_facts import described, proposed_task
from bot.commands.proposals.move_facts import move_facts
from bot.commands.proposals.overlay_facts import may_count, overlay_facts
from bot.commands.proposals.schedule_facts import schedule_facts
from bot.commands.proposals.timeline_facts import timeline_facts
from bot.commands.rules.number_mismatch import (
    doubt_questions,
    mismatches,
    other_questions,
    questions,
    unit_questions,
)
from bot.commands.rules.wording import wording
from bot.markdown import supplied
from bot.messages import OPEN_FORM, Button, Fact, Message, counted, listed, section
from storage import outbox
from storage.proposals import Proposal
from tree import prose_check
from tree.access import nearest_holders
from tree.prose_check import Suspicion
from tree.rule_numbers import uncompared
from tree.times import start_text

CARD_ITEMS = 10
SETTLE_BUTTONS = 5


def card(ctx: Context, case: Case, most: int | None = CARD_ITEMS) -> Message:
    proposal = case.proposal
    if not visible(ctx, case):  # a card that they were sent before they lost access
        return Message(f"Proposal {proposal.id}", text="You can no longer see this proposal.")
    ctx = ctx.looking_at(case.after if proposal.state == "open" else case.approvals.org)
    origin = ctx.org.name_of(proposal.author)
    if proposal.via == "claude":
        origin += " through Claude"
    if proposal.via == "mcp":
        origin += " through an outside app"
    if proposal.course.coauthors:
        origin += f", from the words of {listed(list(map(ctx.org.name_of, proposal.course.coauthors)))}"
    facts = described(ctx, case.change, most, case.when_decided)
    facts += timeline_facts(ctx, case.change, case.settings, most)
    facts += [("Proposed by", origin)]
    facts += [("Reason", proposal.reason)] if proposal.reason else []
    typed = (
        []
        if proposal.via in ("claude", "mcp")
        else [proposal.reason, *(rule.text for rule in case.change.rules)]
    )
    links = supplied("\n".join(value for _, value in facts), typed)
    if proposal.state != "open":
        return Message(
            f"Proposal {proposal.id}: {proposal.state}",
            facts=tuple(facts),
            note=_outcome(ctx, proposal),
            outdates=f"Proposal {proposal.id}",
            links=links,
        )
    facts += schedule_facts(ctx, case, most)
    facts += move_facts(ctx, case)
    facts += _import_doubts(ctx, case, most)
    facts += [
        *_impact(ctx, case, most is None),
        ("Checks", _checks(ctx, case)),
        *suspicions(ctx, case.unsettled.items()),
    ]
    facts += [
        (f"Dismissed by {ctx.org.name_of(s.settler)}", _dismissed(ctx, s))
        for s in case.findings.suspicions
        if s.reason
    ]
    signed = listed([ctx.org.name_of(who) for who in proposal.course.signers])
    note = f"Approved in part by {signed}" if signed else ""
    return Message(
        f"Proposal {proposal.id}", facts=tuple(facts), note=note, buttons=_buttons(ctx, case), links=links
    )


def applies(case: Case) -> str:
    """When an approved change takes effect, for one that has no setting's timeline to say so."""
    change, now = case.change, case.now
    dated = [*(rule.starts for rule in change.rules), *(new.starts for _, new in change.exemptions)]
    later = sorted({starts for starts in dated if starts > now})
    if not later:
        return "It applies from the next turn of every thread."
    days = listed([start_text(starts, case.org.timezone) for starts in later])
    undated = replace(change, rules=(), exemptions=())
    if undated or min(dated) <= now:
        return f"Part of it applies from the next turn of every thread, and the rest from {days}."
    return f"It applies from {days}."


def send(ctx: Context, case: Case, people: Iterable[str] = ()) -> None:
    """Rewrites every card of the proposal, and gives one to each of these people who has none and may see it."""
    posted = outbox.about(ctx.tx, ctx.org.key, case.proposal.id)
    for notice in posted:
        reader = ctx.seen_by(notice.reader)
        outbox.rewrite(ctx.tx, notice, card(reader, case).stored(), ctx.now, about=reader.shown)
    have = {ctx.org.actor(notice.reader).id for notice in posted}
    for who in (who for who in dict.fromkeys(people) if who not in have):
        reader = ctx.seen_by(who)
        if visible(reader, case):
            ctx.notify([who], card(reader, case), case.proposal.id, about=reader.shown)


def suspicions(ctx: Context, numbered: Iterable[tuple[int, Suspicion]]) -> list[Fact]:
    facts: list[Fact] = []
    hidden = 0
    for number, found in numbered:
        if not (ctx.reads(found.rival.home) and ctx.reads(found.subject.home)):
            hidden += 1
            continue
        enforced = ", enforced" if found.rival.enforced else ""
        lines = [
            f"{found.subject.name} ({found.subject.home}): “{found.subject_quote}”",
            f"{found.rival.name} ({found.rival.home}{enforced}): “{found.rival_quote}”",
            *((found.why, found.suggestion) if ctx.reads(found.scope) else ()),
        ]
        facts.append((f"{number}.", "\n".join(filter(None, lines))))
    facts += [("And", f"{hidden:,} with rules that you cannot see")] if hidden else []
    return section("Possible conflict, found by Claude", facts)


def _import_doubts(ctx: Context, case: Case, most: int | None) -> list[Fact]:
    readable = {rule.name for rule in case.change.rules if ctx.reads(rule.home)}
    facts = [(f"Question on {name}", note) for name, note in case.proposal.course.doubts if name in readable]
    if more := len(facts) - len(facts[:most]):
        return [*facts[:most], ("And", f"{counted(more, 'more question')}; `proposal ID` lists them")]
    return facts


def _impact(ctx: Context, case: Case, whole: bool) -> Iterator[Fact]:
    ours = {rule.name for rule in case.change.rules}
    overrides: dict[str, list[str]] = {"Overrides": [], "Gives way to": [], "Conflicts with": []}
    for clash in case.clashes:
        rule, rival = clash.rule, clash.rival
        label = (
            "Conflicts with"
            if clash.refused
            else "Overrides"
            if rule.nearness > rival.nearness
            else "Gives way to"
        )
        winner = "" if rule.rule.name in ours or not ctx.reads(rule.home.key) else f", by {rule.rule.name}"
        seen = ctx.reads(rival.home.key)
        overrides[label].append(
            f"{rival.rule.name} ({rival.home.key}){winner}: {wording(rival.rule, ctx.org)}" if seen else ""
        )
    for label, found in overrides.items():
        shown = list(dict.fromkeys(filter(None, found)))
        listing = shown if whole else shown[:3]
        rest = len(shown) - len(listing) + found.count("")
        if found:
            yield label, "\n".join([*listing, *([counted(rest, "other rule")] if rest else [])])
    readable = [rule for rule in case.change.rules if ctx.reads(rule.home)]
    yield from questions(mismatches(case.org, readable)[:CARD_ITEMS])
    yield from islice(other_questions(case.org, readable, ctx.now), CARD_ITEMS)
    after = ctx.looking_at(case.after)
    units = (one for one in case.unit_clashes if after.reads(one.task) and after.reads(one.node))
    yield from unit_questions(units)[:CARD_ITEMS]
    doubts = (one for one in case.unit_doubts if after.reads(one.task.key) and after.reads(one.rule.home))
    yield from doubt_questions(doubts)[:CARD_ITEMS]
    projects = [node for node in case.projects if may_count(ctx, case, node)]
    known = list(islice((node.key for node in projects if ctx.knows(node)), 5))
    more = "…" if len(known) < len(projects) else ""
    names = f": {', '.join(known)}{more}" if known else ""
    yield "Affects", counted(len(projects), "project") + names
    yield from overlay_facts(ctx, case, None if whole else CARD_ITEMS)
    yield "Tokens", f"{case.token_change:+,}"
    for key in {
        rule.setting.key for rule in case.change.rules[:CARD_ITEMS] if rule.setting and ctx.reads(rule.home)
    }:
        if near := prose_check.lookalike_in(case.org, key, ctx.reads):
            yield "Question", f"The new key {key} is nearly {near}. The exact check treats them as unrelated."


def _checks(ctx: Context, case: Case) -> str:
    """Says what was compared, and no more: the exact check compares settings only with each other."""
    refused = any(clash.refused for clash in case.clashes)
    exact = "Exact check failed" if refused else "No setting conflicts with another rule's"
    if unread := [rule for rule in case.change.rules if ctx.reads(rule.home) and uncompared(rule)]:
        names = list(dict.fromkeys(f"{rule.name} means {rule.setting}" for rule in unread))
        more = [f"{len(names) - CARD_ITEMS:,} more"] if names[CARD_ITEMS:] else []
        exact += f". Not checked: whether the text of {listed([*names[:CARD_ITEMS], *more])}"
    if not case.uncompared:
        return f"{exact}. " + ("Prose checked by Claude." if case.had_prose else "No prose to compare.")
    if case.check and case.check.due is None:
        return f"{exact}. Prose not checked against what was approved since; Approve starts that."
    failure = case.findings.failure
    return f"{exact}. Prose not checked" + (f": {failure}" if failure else " yet; Claude is about to.")


def _dismissed(ctx: Context, found: Suspicion) -> str:
    if not (ctx.reads(found.rival.home) and ctx.reads(found.subject.home)):
        return "a rule that you cannot see"
    return f"{found.rival.name}: {found.reason}"


def _outcome(ctx: Context, proposal: Proposal) -> str:
    course = proposal.course
    if proposal.state == "outdated":
        ended = course.decided or ctx.now
        if any(old is None and new.ends <= ended for old, new in proposal.change.exemptions):
            return "The exception's end date passed before it was approved. Ask again with a later one."
        return "What it was to change, or a rule that it meets, has changed since."
    who = listed([ctx.org.name_of(person) for person in dict.fromkeys((*course.signers, course.decider))])
    marks = " alone (break-glass)" if course.alone else ""
    if course.unchecked:
        marks += ", without the prose check"
    who = who if proposal.state == "approved" else ctx.org.name_of(course.decider)
    outcome = f"{proposal.state.capitalize()} by {who}{marks}"
    if not course.verdict:
        return outcome
    if ctx.is_me(course.decider) or hears_reasons(ctx, proposal.change):
        return f"{outcome}: {course.verdict}"
    return f"{outcome}. The reason is withheld, since you cannot see all that this concerns."


def _buttons(ctx: Context, case: Case) -> tuple[Button, ...]:
    id = case.proposal.id
    shown = {"id": id, "edition": case.proposal.edition, "informed": True}
    if case.written_by(ctx):
        alone = (
            [Button("Approve alone…", OPEN_FORM, {"command": "approve", "args": shown})]
            if ctx.is_owner()
            else []
        )
        withdraw = [Button("Withdraw", "withdraw", {"id": id})] if ctx.is_me(case.proposal.author) else []
        return *alone, *withdraw
    approve = Button("Approve", "approve", shown, "primary")
    if case.uncompared and case.findings.failure:
        approve = Button("Approve unchecked", "approve", shown | {"unchecked": True})
    visible = [number for number, found in case.unsettled.items() if ctx.reads(found.rival.home)]
    settle = (
        Button(f"{label} {number}{dots}", "settle", {"id": id, "number": number, "how": label.lower()})
        for number in visible[:SETTLE_BUTTONS]
        for label, dots in (("Override", ""), ("Dismiss", "…"))
    )
    shapes_work = case.change.rules or case.change.nodes or case.change.exemptions
    looks = [Button("Rehearse", "rehearse", {"subject": id})] if shapes_work and case.projects else []
    if (task := proposed_task(ctx, case.change)) and task.deliverable:
        label = "Show a pass and a fail" if task.deliverable.checks else "Show it blank"
        looks.insert(0, Button(label, "task sample", {"proposal": id}))
    if ctx.actor and not case.approvals.covered_by(ctx.actor):
        return tuple(settle) if any(case.unsettled[number].rival.enforced for number in visible) else ()
    return approve, Button("Reject", "reject", {"id": id}), *looks, *settle


def report(ctx: Context, id: str, found: Iterable[Suspicion]) -> None:
    """Tells the approvers of the rules concerned about possible conflicts that were not settled before approval."""
    by_person: dict[str, list[Suspicion]] = {}
    for suspicion in found:
        homes = (ctx.org.nodes[rule.home] for rule in (suspicion.subject, suspicion.rival))
        for who in {who for home in homes for who in nearest_holders(ctx.org, "approve", home, ctx.now)}:
            by_person.setdefault(who, []).append(suspicion)
    text = f"{id} is in force, and Claude found a possible conflict that nobody has settled. "
    text += "Edit or retire one of the rules."
    for who, theirs in by_person.items():
        reader = ctx.seen_by(who)
        facts = tuple(suspicions(reader, enumerate(theirs, 1)))
        ctx.notify([who], Message(text=text, facts=facts), about=reader.shown)
