"""The rules that applied at another time, shown as far as today's rights allow."""

from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from bot.commands.context import Context
from storage import orgs
from tree.compiler import Compiled, compile_rules
from tree.errors import BadUsage, Refused
from tree.nodes import Node
from tree.times import Instant, date_of, end_of, minute_of


class RulesAt(NamedTuple):
    compiled: Compiled
    at: Instant
    withheld: int  # rules from homes that the reader can no longer see


def rules_then(ctx: Context, node: Node, task: Node | None, when: str) -> RulesAt:
    """Compiles the rules as they stood at `when`. For a future time it uses what is approved so far."""
    key, zone = ctx.org.key, ctx.org.timezone
    at = _instant(when, ctx.now, zone)
    revision = ctx.org.revision if at >= ctx.now else orgs.revision_at(ctx.tx, key, at)
    org = None if revision is None else orgs.load_revision(ctx.tx, key, revision, node.key)
    missing = [one.key for one in (node, task) if one and (org is None or one.key not in org.nodes)]
    if org is None or missing:
        raise Refused(f"{missing[0]} was not in Loadpath at {minute_of(at, zone)}.", "Give a later date.")
    whole = compile_rules(org, org.nodes[node.key], at, task and org.nodes[task.key])
    today = ctx
    if ctx.actor:
        today = Context(ctx.tx, orgs.load(ctx.tx, key), ctx.caller, ctx.now, ctx.catalogue)
    shown = Compiled(
        tuple(layer for layer in whole.layers if today.reads(layer.home.key)),
        tuple(s for s in whole.set_aside if today.reads(s.rule.home) and today.reads(s.by.home)),
        tuple(exemption for exemption in whole.exemptions if today.reads(exemption.home)),
    )
    return RulesAt(shown, at, len(whole.rules) - len(shown.rules))


def _instant(when: str, now: Instant, zone: str) -> Instant:
    """Reads a date or a time. A date means the end of that day, and today means now."""
    try:
        if len(when) <= len("2027-03-31"):
            day = date.fromisoformat(when)
            at = now if day == date_of(now, zone) else end_of(day, zone) - 0.001
        else:
            moment = datetime.fromisoformat(when)
            at = moment.replace(tzinfo=moment.tzinfo or ZoneInfo(zone)).timestamp()
        minute_of(at, zone)
    except (ValueError, OverflowError):
        raise BadUsage(
            f'"{when[:80]}" is not a date.', f"Write 2027-03-31, or 2027-03-31T14:30 in {zone}."
        ) from None
    return at
