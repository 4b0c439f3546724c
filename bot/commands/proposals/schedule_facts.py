"""The exceptions and retirements that made room for a rule, and that stay although a proposal changes it."""

from collections.abc import Iterator

from bot.commands.context import Context
from bot.commands.proposals.case import Case
from bot.commands.rules.wording import effect
from bot.messages import Fact
from tree.lineage import layers
from tree.org import Org
from tree.rule_schedule import paired, timeline
from tree.rules import Exemption
from tree.times import Instant, end_text


def schedule_facts(ctx: Context, case: Case, most: int | None) -> list[Fact]:
    """For an open proposal's card. What the reader may not see is neither named nor counted."""
    names = {rule.name for rule in case.change.rules if rule.version > 1}
    if not names:
        return []
    facts = [*_exceptions(ctx, case, names), *_retirements(ctx, case, names)]
    shown = facts[:most]
    return shown if shown == facts else [*shown, ("And", "more that stays; `proposal ID` lists it")]


def _exceptions(ctx: Context, case: Case, names: set[str]) -> Iterator[Fact]:
    for lift in sorted(case.org.exemptions, key=lambda one: one.id):
        if lift.over(case.now) or lift.asked_by or lift.rule in names:
            continue
        for name in sorted(names):
            versions = (*timeline(case.org, name, case.now), *timeline(case.after, name, case.now))
            days = {max(one.starts, lift.starts, case.now) for one in versions}
            idle = any(
                _makes_room(case.org, lift, name, at) and not _makes_room(case.after, lift, name, at)
                for at in days
            )
            homes = (one.home for one in (*versions, *timeline(case.org, lift.rule, case.now)))
            if idle and ctx.sees(case.org.nodes[lift.home]) and all(map(ctx.reads, homes)):
                yield (
                    f"Exception {lift.id} stays",
                    f"{lift.rule} is still {effect(lift, case.org.timezone)}, even while {name} does not "
                    f"take its place. `exception end {lift.id}` ends that.",
                )
                break


def _makes_room(org: Org, lift: Exemption, name: str, at: Instant) -> bool:
    """Whether the named rule and the lifted one would then disagree, where the exception applies."""
    rule, lifted = org.in_force(name, at), org.in_force(lift.rule, at)
    if not (rule and lifted and lift.live(at) and rule.clashes(lifted)):
        return False
    home = org.nodes[lift.home]
    line = org.line_of(home)
    return any(layer.key == rule.home for layer in layers(org, home, org.task_types(line) if line else []))


def _retirements(ctx: Context, case: Case, names: set[str]) -> Iterator[Fact]:
    for end in sorted(case.org.rules.view(paired), key=lambda one: one.id):
        if end.replaced_by not in names or end.name in names or end is not case.org.history(end.name)[-1]:
            continue
        kept = case.org.last_wording(end.name, case.now)
        heir = case.after.history(end.replaced_by)[-1]
        if kept and ctx.reads(kept.home) and ctx.reads(heir.home):
            yield (
                f"{end.name} still retires",
                f"{heir.name} replaces it after {end_text(end.starts, case.org.timezone)}. "
                f"To keep it, use `rule rollback {end.name} {kept.version}` once this is approved.",
            )
