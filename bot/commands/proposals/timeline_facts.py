"""What a change makes of each setting over time, in words, for the places whose rules the reader may see."""

from collections.abc import Iterator
from itertools import islice

from bot.commands.context import Context
from bot.messages import Fact
from tree.changes import Change
from tree.setting_timelines import Place, Shift, Timeline
from tree.times import Instant, date_of, day_of, start_text

PLACES_NAMED = 5
UNSET = "not set"


def timeline_facts(
    ctx: Context, change: Change, shifts: dict[str, dict[Place, Shift | None]], most: int | None
) -> list[Fact]:
    """Places that the reader may not see are neither named nor counted, and decide nothing that is shown."""
    facts = (fact for key in sorted(shifts) for fact in _setting(ctx, change, key, shifts[key], most))
    shown = list(islice(facts, most))
    return [*shown, ("And", "more settings or places; `proposal ID` lists them")] if any(facts) else shown


def _setting(
    ctx: Context, change: Change, key: str, places: dict[Place, Shift | None], most: int | None
) -> Iterator[Fact]:
    alike: dict[tuple[Timeline, Timeline], list[Place]] = {}
    for place, shift in places.items():
        if shift and all(map(ctx.reads, shift.homes)):
            alike.setdefault((shift.was, shift.becomes), []).append(place)
    ours = [rule for rule in change.rules if rule.setting and rule.setting.key == key]
    said = {None if rule.retired else rule.setting.value for rule in ours if rule.setting}
    news = (group for (was, new), group in alike.items() if was[1:] or new[1:] or new[0][1] not in said)
    if not any(ctx.reads(node) for group in news for node, _ in group):
        return  # it would only repeat the rule's own wording, which applies at once
    for (was, becomes), group in alike.items():
        if where := _named(ctx, group, most):
            yield f"{key} in {where}", f"{_steps(ctx, becomes)} (was: {_steps(ctx, was)})"
    if where := _named(ctx, [place for place, shift in places.items() if shift is None], most):
        yield f"{key} in {where}", "no change"


def _named(ctx: Context, places: list[Place], most: int | None) -> str:
    names = (
        f"{node} for {ctx.org.nodes[task].short_key}" if task else node
        for node, task in places
        if ctx.reads(node)
    )
    shown = ", ".join(islice(names, most and PLACES_NAMED))
    return f"{shown} and others" if any(names) else shown


def _steps(ctx: Context, timeline: Timeline) -> str:
    (_, today), *later = timeline
    if not later:
        return f"{today or UNSET} from now on"
    return ", ".join(
        [f"now {today or UNSET}", *(f"{value or UNSET} from {_day(ctx, at)}" for at, value in later)]
    )


def _day(ctx: Context, at: Instant) -> str:
    zone = ctx.org.timezone
    day, time = date_of(at, zone), start_text(at, zone).removeprefix(day_of(at, zone))
    year = "" if day.year == date_of(ctx.now, zone).year else f" {day.year}"
    return f"{day.day} {day:%B}{year}{time}"
