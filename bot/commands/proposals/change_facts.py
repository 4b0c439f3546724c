"""The items of a change in words, as each reader may see them. The others are only counted."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import islice

from bot.commands.access.grants import holding, term
from bot.commands.context import Context
from bot.commands.rules.policy_effects import effects, lift_effect, under_lift
from bot.commands.rules.wording import effect, wording
from bot.messages import Fact, counted, listed
from tree.approvals import Approvals
from tree.changes import Change, edited, previous
from tree.deliverables.spec import Spec
from tree.deliverables.spec_types import typed
from tree.nodes import Node
from tree.org import Org
from tree.rule_schedule import put_off, superseded
from tree.rules import Exemption, Rule
from tree.times import Instant, end_text, start_text

CARD_TEXT = 1_500
_BOOKKEEPING = ("named_folder", "folder_id", "found_id", "former_id", "renamed_to", "folder_gone", "root_id")


def described(
    ctx: Context, change: Change, most: int | None, then: tuple[Org, Instant] | None = None
) -> list[Fact]:
    """Lists up to `most` of the change's items for this reader. `ctx` must know the change's new nodes."""
    items = list(_items(ctx, change, most is None, *(then or (ctx.org, ctx.now))))
    shown = list(islice(filter(None, items), most))
    hidden = sum(not item for item in items)
    facts = [fact for item in shown for fact in item]
    if more := len(items) - hidden - len(shown):
        facts.append(("And", f"{counted(more, 'more change')}; `proposal ID` lists them"))
    facts += [("And", f"{counted(hidden, 'change')} that you cannot see")] if hidden else []
    return facts


def proposed_task(ctx: Context, change: Change) -> Node | None:
    """The task type whose document the change makes or alters, if there is just one that this reader may see."""
    tasks = [
        new
        for old, new in change.nodes
        if new.deliverable and (old is None or old.deliverable != new.deliverable)
        if new.parent in ctx.org.nodes and ctx.reads(new.key if old else new.parent)
    ]
    return tasks[0] if len(tasks) == 1 else None


def idle_lifts(ctx: Context, change: Change) -> list[str]:
    """A note for each tool that is still not allowed, although its exception is now approved."""
    lifts = (new for old, new in change.exemptions if old is None and new.asked_by)
    return [
        lift_effect(ctx.org, lift, ctx.now, ctx.reads)
        for lift in lifts
        if not _kept_from(ctx, lift.home, lift.asked_by)
        and under_lift(ctx.org, lift, ctx.now)[1].verdict != "allow"
    ]


def _items(ctx: Context, change: Change, whole: bool, org: Org, at: Instant) -> Iterator[list[Fact]]:
    """Yields the facts of each item in the change, or an empty list for one that the reader may not see."""
    sooner = (put_off(ctx.org, rule, 0.0) for rule in change.rules if rule.follows)
    postponed = {rule.name for rule in sooner if rule and rule.starts > ctx.now}
    for rule in change.rules:
        if rule.name in postponed and not rule.follows:
            continue  # it only repeats what holds until the later day
        was_here = previous(ctx.org, rule)
        if was_here and _kept_from(ctx, was_here.home, [rule.home]):
            yield []
        elif ctx.reads(rule.home):
            yield _rule(ctx, change, rule, whole)
        elif was_here and ctx.reads(was_here.home):
            yield [(f"Move {rule.name} from {was_here.home} to {rule.home}", wording(was_here, ctx.org))]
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
            told: tuple[str, ...] = ("Uses", "Parent", "State")
            if old.client != new.client and _decides(ctx, Change(nodes=((old, new),))):
                told += ("Client of",)
            yield [fact for fact in _fields(old, new) if fact[0].startswith(told)]
    for kept, exemption in change.exemptions:
        versions = (*ctx.org.history(exemption.rule), *(r for r in change.rules if r.name == exemption.rule))
        if _kept_from(ctx, exemption.home, exemption.asked_by or [rule.home for rule in versions]):
            yield []
            continue
        if exemption.asked_by:
            yield _lift(ctx, change, exemption, org, at, new=kept is None)
            continue
        excepted = [rule for rule in ctx.org.history(exemption.rule)[-1:] if ctx.reads(rule.home)]
        text = f"{wording(excepted[0], ctx.org)}\n" if excepted else ""
        label = "Keeps its exception" if kept == exemption else "Exception"
        text += f"To be {effect(exemption, ctx.org.timezone)}"
        if ctx.sees(place := ctx.org.nodes[exemption.home]):
            text += f"\nFor {place.title}"
        fact = f"{label} to {exemption.rule}", text
        yield [fact] if excepted or ctx.reads(exemption.home) else []
    for was, grant in change.grants:
        either = grant or was
        assert either
        shown = ctx.reads(either.home) or ctx.may("grant", ctx.org.nodes[either.home])
        text = f"{ctx.org.name_of(either.principal)}: {holding(either, ctx.org.timezone)}"
        if was and grant and was.live(ctx.now):
            text += f" (was {term(was, ctx.org.timezone)})"
        if grant and grant.role != "deny" and (holder := ctx.org.people.get(grant.principal)) and holder.left:
            text += ". They have been offboarded, so this gives them nothing until an owner runs `grant` for them."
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
    for name, new_name in change.renamed_clients:
        yield [("Rename a client, on all its projects and overlays", f"Old: {name}\nNew: {new_name}")]
    yield from ([("Workspace", workspace)] for workspace in change.workspaces)


def _kept_from(ctx: Context, home: str, deciding: Iterable[str]) -> bool:
    """Whether a restricted project's item is hidden from the reader. Outsiders see it only if they decide it."""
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


def _rule(ctx: Context, change: Change, rule: Rule, whole: bool) -> list[Fact]:
    def text(version: Rule) -> str:
        full = f"{version.title}\n{version.text}" if version.title else wording(version, ctx.org)
        return (
            full
            if whole or len(full) <= CARD_TEXT
            else f"{full[:CARD_TEXT]}… (`proposal ID` shows all of it)"
        )

    home, old = ctx.org.nodes[rule.home].label, previous(ctx.org, rule)
    zone, scheduled = ctx.org.timezone, rule.starts > ctx.now
    starts = f", from {start_text(rule.starts, zone)}" if scheduled else ""
    stored = ctx.org.rules.get(rule.id)
    was, called_off = superseded(ctx.org, change, rule, stored.approved if stored else ctx.now)
    if rule.follows and (sooner := put_off(ctx.org, rule, 0.0)):
        due = f"from {start_text(sooner.starts, zone)} " if sooner.starts else ""
        days = f"{due}to {start_text(rule.starts, zone)}"
        return [(f"Put off {rule.name} ({home}) {days}", text(rule))]
    # While a move is scheduled, the version that gives way may be at another home than the latest.
    leaves = was.home if was and ctx.reads(was.home) else old.home if old else rule.home
    if was is None or not ctx.reads(was.home):
        was = rule
    if rule.retired or (text(was) == text(rule) and was.text == rule.text):
        body = text(was)
    else:
        body = f"Old: {text(was)}\nNew: {text(rule)}"
    heir = [
        one for one in (*ctx.org.history(rule.replaced_by), *change.rules) if one.name == rule.replaced_by
    ]
    unstarted = scheduled and rule.retired and _ends_unstarted(ctx.org, change, rule)
    if heir and rule.starts:
        name = heir[-1].name if ctx.reads(heir[-1].home) else "a rule that you cannot see"
        body += f"\n{'It is called off, as' if unstarted else 'It holds until'} {name} replaces it."
    for one in called_off:
        if not one.retired and ctx.reads(one.home):
            where = "" if one.home == leaves else f" in {one.home}"
            body += f"\nCalls off v{one.version}, due on {start_text(one.starts, zone)}{where}: {text(one)}"
    if rule.retired:
        after = f", after {end_text(rule.starts, zone)}" if scheduled else ""
        if unstarted:
            after = f", before it starts on {start_text(rule.starts, zone)}"
        return [(f"Retire {rule.name} ({ctx.org.nodes[leaves].label}){after}", body)]
    if old and old.retired and old.starts > ctx.now and (was is rule or leaves == rule.home):
        edit = f", as it is to be{starts[1:]}" if scheduled else ""
        return [(f"Keep {rule.name} ({home}), which was due to retire{edit}", body)]
    if old is None or (old.retired and was is rule):
        source = f"\nFrom {rule.source}" if rule.source else ""
        return [(f"Add {rule.name} to {home}{starts}", body + source)]
    if leaves == rule.home:
        return [(f"Edit {rule.name} ({home}){starts}", body)]
    return [(f"Move {rule.name} from {leaves} to {home}{starts}", body)]


def _ends_unstarted(org: Org, change: Change, end: Rule) -> bool:
    """Whether no wording of the rule applies just before this retirement."""
    versions = (*org.history(end.name), *(one for one in change.rules if one.name == end.name))
    sooner = [one for one in versions if one.version < end.version and one.starts < end.starts]
    return not sooner or max(sooner, key=lambda one: one.version).retired


def _fields(old: Node, new: Node) -> list[Fact]:
    return [
        (
            f"{name.replace('_', ' ').capitalize()} of {new.key}",
            old_and_new(getattr(old, name), getattr(new, name)),
        )
        for name in edited(old, new)
        if name not in _BOOKKEEPING
    ]


def old_and_new(old: object, new: object) -> str:
    """Of a task type's definition only what differs, so that a changed limit is not lost in the rest."""
    whole = f"Old: {_value(old)}\nNew: {_value(new)}"
    if not (isinstance(old, Spec) and isinstance(new, Spec)):
        return whole
    before, after, lines = _lines(old), _lines(new), list[str]()
    for how, start, end, a, b in SequenceMatcher(None, before, after, False).get_opcodes():
        if how != "equal":
            was, now = ("Old", "New") if how == "replace" else ("Removed", "Added")
            lines += [f"{was}: {one}" for one in before[start:end]]
            lines += [f"{now}: {one}" for one in after[a:b]]
    return "\n".join(lines) or whole


def _lines(spec: Spec) -> list[str]:
    """Each column names its table, and each paragraph of the template is a line."""
    lines, field = [], ""
    for line in _value(spec).split("\n"):
        if line.startswith("Field "):
            field = line.partition(":")[0]
        if line.startswith(("Layout: ", "Worded: ")):
            head, _, words = line.partition(", which says: " if line.startswith("Layout") else ": ")
            lines += [head, *(f"“{one}”" for one in words.split(" / ") if one)]
        else:
            lines.append(line.replace("  Column ", f"{field}, column ", 1))
    return lines


def _value(value: object) -> str:
    if isinstance(value, Spec):
        return str(typed(value).spec)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (", ".join(value) if isinstance(value, tuple) else str(value or "")) or "none"
