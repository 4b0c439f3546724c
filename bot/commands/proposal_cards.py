"""A proposal as each reader may see it. What they may not see is only counted."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

from bot.commands.access import holding, term
from bot.commands.context import Context
from bot.commands.policy_effects import effects, lift_effect, under_lift
from bot.commands.rule_numbers import mismatches, other_questions, questions, unit_questions
from bot.commands.rules import effect, section, wording
from bot.markdown import supplied
from bot.messages import OPEN_FORM, Button, Fact, Message, counted, listed
from storage import cleared_pairs, notices, orgs, proposals
from storage.proposals import Findings, Proposal
from tree import prose
from tree.access import holders
from tree.approvals import Approvals, Duty
from tree.changes import Change, edited, landed, previous
from tree.compiler import layer_of
from tree.conflicts import Clash, clashes
from tree.lineage import reached
from tree.nodes import Node
from tree.org import Org
from tree.prose import Suspicion
from tree.rules import Exemption, Rule
from tree.spec_types import typed
from tree.tasks import Spec
from tree.times import DAY, Instant, end_text, start_text
from tree.unit_clashes import UnitClash, unit_clashes

CARD_ITEMS = 10
CARD_TEXT = 1_500
SETTLE_BUTTONS = 5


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
        """Those that it would bring about."""
        if not (self.change.nodes or any(rule.setting for rule in self.change.rules)):
            return []
        found = unit_clashes(self.after, self.now)
        known = set(unit_clashes(self.org, self.now)) if found else set()
        return [one for one in found if one not in known]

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

    @cached_property
    def clashes(self) -> list[Clash]:
        return clashes(self.org, self.after, self.now)

    @cached_property
    def uncompared(self) -> bool:
        return any(self.comparisons())

    def comparisons(self) -> Iterator[prose.Comparison]:
        """What Claude has yet to compare, for this proposal or in advance for another."""
        found = prose.each_comparison(self.org, self.after, self.now, set(self.findings.compared))
        return (left for left in map(self._not_cleared, found) if left.others)

    def _not_cleared(self, comparison: prose.Comparison) -> prose.Comparison:
        recent = [rule for rule in comparison.others if rule.approved > self.proposal.at - DAY]
        if not recent or len(comparison.subjects) > prose.SUBJECTS_IN_ADVANCE:
            return comparison
        ours = list(map(prose.wording_of, comparison.subjects))
        theirs = {rule.id: prose.wording_of(rule) for rule in recent}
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
        return bool(self.findings.compared) or any(prose.each_comparison(self.org, self.after, self.now, ()))

    @cached_property
    def unsettled(self) -> dict[int, Suspicion]:
        numbered = enumerate(self.findings.suspicions, 1)
        return {n: s for n, s in numbered if not s.settled and prose.still_stands(self.after, s, self.now)}

    @cached_property
    def projects(self) -> list[Node]:
        homes = {rule.home for rule in self.change.rules} | {new.key for _, new in self.change.nodes}
        homes |= {old.home for rule in self.change.rules if (old := previous(self.org, rule))}
        homes |= {new.home for _, new in self.change.exemptions}
        nodes = reached(self.after, [self.after.nodes[key] for key in sorted(homes)])
        return [node for node in nodes if node.kind == "project" and node.state != "archived"]

    @cached_property
    def walls(self) -> list[Node]:
        """The restricted projects that it takes from or changes, and those that it would restrict."""
        change, nodes = self.change, self.org.nodes
        keys = [rule.home for rule in change.rules]
        keys += [old.home for rule in change.rules if (old := previous(self.org, rule))]
        keys += [new.key for _, new in change.nodes]
        keys += [new.home for _, new in change.exemptions]
        keys += [grant.home for pair in change.grants for grant in pair if grant]
        keys += [binding.home for pair in change.bindings for binding in pair if binding]
        walls = [node for key in dict.fromkeys(keys) if (node := nodes.get(key)) and node.restricted]
        if self.proposal.state != "approved":
            walls += [new for old, new in change.nodes if new.restricted and not (old and old.restricted)]
        return walls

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


def guards(case: Case, found: Suspicion) -> list[Duty]:
    """Whose word it takes to dismiss a suspicion against an enforced rule: if both are, the standing one's."""
    return [case.approvals.at(rule.home) for rule in (found.rival, found.subject) if rule.enforced][:1]


def visible(ctx: Context, case: Case) -> bool:
    if ctx.actor is None or ctx.is_me(case.proposal.author):
        return True
    change, approvals = case.change, case.approvals
    duties = [*approvals.duties, *(d for found in case.findings.suspicions for d in guards(case, found))]
    changed = [rule.home for rule in change.rules]
    changed += [new.key for _, new in change.nodes]
    changed += [new.home for _, new in change.exemptions]
    if not all(map(ctx.sees, case.walls)):
        # Its author, words and reason may come from behind a wall, and cross it only for those who have to decide.
        covered = [duty for duty in duties if approvals.covers(ctx.me, duty)]
        for duty in covered:
            if duty.node in ctx.org.nodes:
                ctx.shown.add(("approve" if duty.plain else "grant", duty.node))
        return bool(covered)
    keys = [*(duty.node for duty in duties), *changed[:1], *(new.home for _, new in change.exemptions)]
    return any(ctx.sees(ctx.org.nodes[key]) for key in keys if key in ctx.org.nodes)


def card(ctx: Context, case: Case, most: int | None = CARD_ITEMS) -> Message:
    proposal = case.proposal
    if not visible(ctx, case):  # a card that they were sent before they lost access
        return Message(f"Proposal {proposal.id}", text="You can no longer see this proposal.")
    ctx = ctx.looking_at(case.after if proposal.state == "open" else case.approvals.org)
    origin = ctx.org.name_of(proposal.author)
    if proposal.via == "claude":
        origin += " through Claude"
    if proposal.course.coauthors:
        origin += f", from the words of {listed(list(map(ctx.org.name_of, proposal.course.coauthors)))}"
    facts = [*described(ctx, case.change, most, case.when_decided), ("Proposed by", origin)]
    facts += [("Reason", proposal.reason)] if proposal.reason else []
    typed = [] if proposal.via == "claude" else [proposal.reason, *(rule.text for rule in case.change.rules)]
    links = supplied("\n".join(value for _, value in facts), typed)
    if proposal.state != "open":
        return Message(
            f"Proposal {proposal.id}: {proposal.state}",
            facts=tuple(facts),
            note=_outcome(ctx, proposal),
            links=links,
        )
    facts += [*_impact(ctx, case), ("Checks", _checks(case)), *suspicions(ctx, case.unsettled.items())]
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
    """When an approved change takes effect."""
    change, now = case.change, case.now
    dated = [*(rule.starts for rule in change.rules), *(new.starts for _, new in change.exemptions)]
    later = sorted({starts for starts in dated if starts > now})
    if not later:
        return "It applies from the next turn of every thread."
    days = listed([start_text(starts, case.org.timezone) for starts in later])
    undated = replace(change, rules=(), exemptions=())
    if undated or min(dated) <= now:
        return f"Part of it applies from the next turn of every thread, and the rest from {days}."
    return f"It applies from {days}. Until then the present rules hold."


def idle_lifts(ctx: Context, change: Change) -> list[str]:
    """A word on each tool that the change's new exceptions, now approved, still do not allow."""
    lifts = (new for old, new in change.exemptions if old is None and new.asked_by)
    return [
        lift_effect(ctx.org, lift, ctx.now, ctx.reads)
        for lift in lifts
        if not _kept_from(ctx, lift.home, lift.asked_by)
        and under_lift(ctx.org, lift, ctx.now)[1].verdict != "allow"
    ]


def send(ctx: Context, case: Case, people: Iterable[str] = ()) -> None:
    """Rewrites every card of the proposal, and gives one to each of these people who has none."""
    posted = notices.about(ctx.tx, ctx.org.key, case.proposal.id)
    for notice in posted:
        reader = ctx.seen_by(notice.reader)
        notices.rewrite(ctx.tx, notice, card(reader, case).stored(), ctx.now, about=reader.shown)
    have = {ctx.org.actor(notice.reader).id for notice in posted}
    for who in (who for who in dict.fromkeys(people) if who not in have):
        reader = ctx.seen_by(who)
        ctx.notify([who], card(reader, case), case.proposal.id, about=reader.shown)


def described(
    ctx: Context, change: Change, most: int | None, then: tuple[Org, Instant] | None = None
) -> list[Fact]:
    """`ctx` must know the change's new nodes."""
    items = list(_items(ctx, change, most is None, *(then or (ctx.org, ctx.now))))
    shown = list(islice(filter(None, items), most))
    hidden = sum(not item for item in items)
    facts = [fact for item in shown for fact in item]
    if more := len(items) - hidden - len(shown):
        facts.append(("And", f"{counted(more, 'more change')}; `proposal ID` lists them"))
    return facts + ([("And", f"{counted(hidden, 'change')} that you cannot see")] if hidden else [])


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
    return section("Claude suspects a conflict", facts)


def _items(ctx: Context, change: Change, whole: bool, org: Org, at: Instant) -> Iterator[list[Fact]]:
    """An empty item stands for one that the reader may not see."""
    for rule in change.rules:
        was_here = previous(ctx.org, rule)
        if was_here and _kept_from(ctx, was_here.home, [rule.home]):
            yield []
        elif ctx.reads(rule.home):
            yield _rule(ctx, rule, whole)
        elif was_here and ctx.reads(was_here.home):
            yield [(f"Move {rule.name} from {was_here.home} to {rule.home}", wording(was_here))]
        else:
            yield []
    policies = _policy_effects(ctx, change, org, at)
    for old, new in change.nodes:
        if old is None:
            made = [
                (f"New {new.label}", new.name),
                *_fields(Node(new.key, new.kind, new.name, new.parent), new),
            ]
            yield made if ctx.reads(new.parent) else []
        elif ctx.reads(new.key):
            yield [*_fields(old, new), *policies(old, new)]
        elif not ctx.knows(ctx.org.nodes[new.key]) and not _decides(ctx, Change(nodes=((old, new),))):
            yield []
        else:  # somebody outside a project can still be asked about the rules that it would shed
            yield [fact for fact in _fields(old, new) if fact[0].startswith(("Uses", "Parent", "State"))]
    for kept, exemption in change.exemptions:
        versions = (*ctx.org.history(exemption.rule), *(r for r in change.rules if r.name == exemption.rule))
        if _kept_from(ctx, exemption.home, exemption.asked_by or [rule.home for rule in versions]):
            yield []
            continue
        if exemption.asked_by:
            yield _lift(ctx, change, exemption, org, at, new=kept is None)
            continue
        excepted = [rule for rule in ctx.org.history(exemption.rule)[-1:] if ctx.reads(rule.home)]
        text = f"{wording(excepted[0])}\n" if excepted else ""
        label = "Keeps its exception" if kept == exemption else "Exception"
        fact = f"{label} to {exemption.rule}", f"{text}To be {effect(exemption, ctx.org.timezone)}"
        yield [fact] if excepted or ctx.reads(exemption.home) else []
    for was, grant in change.grants:
        either = grant or was
        assert either
        shown = ctx.reads(either.home) or ctx.may("grant", ctx.org.nodes[either.home])
        text = f"{ctx.org.name_of(either.principal)}: {holding(either, ctx.org.timezone)}"
        if was and grant and was.live(ctx.now):
            text += f" (was {term(was, ctx.org.timezone)})"
        yield [("Grant" if grant else "Revoke", text)] if shown else []
    for bound, binding in change.bindings:
        if any(_kept_from(ctx, one.home, ()) for one in (bound, binding) if one):
            yield []
            continue
        opened = ", open to outsiders" if binding and binding.outsiders else ""
        yield [
            ("Bind", f"{binding.id} to {binding.home}{opened}")
            if binding
            else ("Unbind", getattr(bound, "id", ""))
        ]
    for known, person in change.people:
        before = f" (was {', '.join(known.accounts) or 'none'})" if known else ""
        yield [(f"Person {person.id}", f"{', '.join(person.accounts) or 'no account'}{before}")]
    yield from ([("Workspace", workspace)] for workspace in change.workspaces)


def _kept_from(ctx: Context, home: str, deciding: Iterable[str]) -> bool:
    """An item from behind a wall is shown outside only to an approver at a node that decides that item."""
    if ctx.reads(home) or not ctx.org.nodes[home].restricted:
        return False
    return not any(ctx.may("approve", ctx.org.nodes[key]) for key in deciding)


def _decides(ctx: Context, change: Change) -> bool:
    return bool(Approvals(ctx.org, change, ctx.name, ctx.now).covered_by(ctx.me))


def _policy_effects(
    ctx: Context, change: Change, org: Org, at: Instant
) -> Callable[[Node, Node], list[Fact]]:
    """Tells what the change does to the tools of one node. A policy that it edits higher up counts too."""
    edits = [(old, new) for old, new in change.nodes if old and old.policy != new.policy]
    nodes = org.nodes
    before = org.put(*(replace(nodes[old.key], policy=old.policy) for old, _ in edits))
    after = org.put(*(replace(nodes[new.key], policy=new.policy) for _, new in edits))
    return lambda old, new: effects(before, after, new.key, at, ctx.reads) if old.policy != new.policy else []


def _lift(ctx: Context, change: Change, lift: Exemption, org: Org, at: Instant, new: bool) -> list[Fact]:
    if not any(map(ctx.reads, (lift.home, *lift.asked_by))):
        return []
    text = f"The ask of {listed(list(lift.asked_by))} is to be {effect(lift, ctx.org.timezone)}."
    if new:
        org = org.put(*(node for _, node in change.nodes))
        text += f"\n{lift_effect(org, lift, at, ctx.reads)}"
    return [(f"Exception for {lift.rule}", text)]


def _rule(ctx: Context, rule: Rule, whole: bool) -> list[Fact]:
    def text(version: Rule) -> str:
        full = f"{version.title}\n{version.text}" if version.title else wording(version)
        return (
            full
            if whole or len(full) <= CARD_TEXT
            else f"{full[:CARD_TEXT]}… (`proposal ID` shows all of it)"
        )

    home, old = ctx.org.nodes[rule.home].label, previous(ctx.org, rule)
    zone, scheduled = ctx.org.timezone, rule.starts > ctx.now
    starts = f", from {start_text(rule.starts, zone)}" if scheduled else ""
    if rule.retired:
        after = f", after {end_text(rule.starts, zone)}" if scheduled else ""
        return [(f"Retire {rule.name} ({home}){after}", text(rule))]
    if old and old.retired and old.starts > ctx.now:
        return [(f"Keep {rule.name} ({home}), which was due to retire", text(rule))]
    if old is None or old.retired:
        source = f"\nFrom {rule.source}" if rule.source else ""
        return [(f"Add {rule.name} to {home}{starts}", text(rule) + source)]
    verb = (
        f"Edit {rule.name} ({home})"
        if old.home == rule.home
        else f"Move {rule.name} from {old.home} to {home}"
    )
    if (text(old) == text(rule) and old.text == rule.text) or not ctx.reads(old.home):
        return [(verb + starts, text(rule))]
    return [(verb + starts, f"Old: {text(old)}\nNew: {text(rule)}")]


def _fields(old: Node, new: Node) -> list[Fact]:
    return [
        (
            f"{name.replace('_', ' ').capitalize()} of {new.key}",
            f"Old: {_value(getattr(old, name))}\nNew: {_value(getattr(new, name))}",
        )
        for name in edited(old, new)
    ]


def _value(value: object) -> str:
    if isinstance(value, Spec):
        return str(typed(value).spec)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (", ".join(value) if isinstance(value, tuple) else str(value or "")) or "none"


def _impact(ctx: Context, case: Case) -> Iterator[Fact]:
    ours = {rule.name for rule in case.change.rules}
    overrides: dict[str, list[str]] = {"Overrides": [], "Gives way to": [], "Cannot land beside": []}
    for clash in case.clashes:
        rule, rival = clash.rule, clash.rival
        label = (
            "Cannot land beside"
            if clash.refused
            else "Overrides"
            if rule.nearness > rival.nearness
            else "Gives way to"
        )
        winner = "" if rule.rule.name in ours or not ctx.reads(rule.home.key) else f", by {rule.rule.name}"
        seen = ctx.reads(rival.home.key)
        overrides[label].append(
            f"{rival.rule.name} ({rival.home.key}){winner}: {wording(rival.rule)}" if seen else ""
        )
    for label, found in overrides.items():
        shown = list(dict.fromkeys(filter(None, found)))
        rest = len(shown[3:]) + found.count("")
        if found:
            yield label, "\n".join([*shown[:3], *([counted(rest, "other rule")] if rest else [])])
    readable = [rule for rule in case.change.rules if ctx.reads(rule.home)]
    yield from questions(mismatches(case.org, readable)[:CARD_ITEMS])
    yield from islice(other_questions(case.org, readable, ctx.now), CARD_ITEMS)
    after = ctx.looking_at(case.after)
    units = (one for one in case.unit_clashes if after.reads(one.task) and after.reads(one.node))
    yield from unit_questions(units)[:CARD_ITEMS]
    known = list(islice((node.key for node in case.projects if ctx.knows(node)), 5))
    names = f": {', '.join(known)}{'…' * (len(known) < len(case.projects))}" if known else ""
    yield "Affects", counted(len(case.projects), "project") + names
    yield "Tokens", f"{case.token_change:+,}"
    for key in {
        rule.setting.key for rule in case.change.rules[:CARD_ITEMS] if rule.setting and ctx.reads(rule.home)
    }:
        if near := prose.lookalike_in(case.org, key, ctx.reads):
            yield "Question", f"The new key {key} is nearly {near}. The exact check treats them as unrelated."


def _checks(case: Case) -> str:
    exact = "Exact check failed" if any(clash.refused for clash in case.clashes) else "Exact check passed"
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


def hears_reasons(ctx: Context, change: Change) -> bool:
    """A decider's words may tell of any node that the change concerns, which even its author may have lost."""
    homes = [rule.home for rule in change.rules]
    homes += [old.home for rule in change.rules if (old := previous(ctx.org, rule))]
    homes += [old.key if old else new.parent for old, new in change.nodes]
    homes += [new.home for _, new in change.exemptions]
    return all(ctx.reads(home) for home in homes if home in ctx.org.nodes)


def _outcome(ctx: Context, proposal: Proposal) -> str:
    course = proposal.course
    if proposal.state == "outdated":
        return "What it was to change, or a rule that it meets, has changed since."
    who = listed([ctx.org.name_of(person) for person in dict.fromkeys((*course.signers, course.decider))])
    marks = " alone (break-glass)" * course.alone + ", without the prose check" * course.unchecked
    who = who if proposal.state == "approved" else ctx.org.name_of(course.decider)
    outcome = f"{proposal.state.capitalize()} by {who}{marks}"
    if not course.verdict:
        return outcome
    if ctx.is_me(course.decider) or hears_reasons(ctx, proposal.change):
        return f"{outcome}: {course.verdict}"
    return f"{outcome}. The reason is withheld, since you cannot see all that this concerns."


def _buttons(ctx: Context, case: Case) -> tuple[Button, ...]:
    id, shown = case.proposal.id, {"id": case.proposal.id, "edition": case.proposal.edition}
    if case.written_by(ctx):
        alone = [Button("Approve alone…", OPEN_FORM, {"command": "approve", "args": shown})] * ctx.is_owner()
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
    rehearse = [Button("Rehearse", "rehearse", {"subject": id})] if shapes_work and case.projects else []
    if ctx.actor and not case.approvals.covered_by(ctx.actor):
        return tuple(settle) if any(case.unsettled[number].rival.enforced for number in visible) else ()
    return approve, Button("Reject", "reject", {"id": id}), *rehearse, *settle


def report(ctx: Context, id: str, found: Iterable[Suspicion]) -> None:
    """Tells the homes of the rules concerned about suspicions that nobody settled before approval."""
    by_person: dict[str, list[Suspicion]] = {}
    for suspicion in found:
        homes = (ctx.org.nodes[rule.home] for rule in (suspicion.subject, suspicion.rival))
        for who in {
            who for home in homes for ring in holders(ctx.org, "approve", home, ctx.now)[:1] for who in ring
        }:
            by_person.setdefault(who, []).append(suspicion)
    text = f"{id} is in force, and Claude suspects a conflict that nobody has settled. Edit or retire one of the rules."
    for who, theirs in by_person.items():
        reader = ctx.seen_by(who)
        facts = tuple(suspicions(reader, enumerate(theirs, 1)))
        ctx.notify([who], Message(text=text, facts=facts), about=reader.shown)
