"""Ends the roles and denies that depended on a role which has ended, and tells those who need to know."""

from bot.commands.access.grants import GrantRole, holding, role_on
from bot.commands.access.lost_leads import tell_of_lost_leads
from bot.commands.context import Context
from bot.messages import Message, counted, listed
from storage import alerts
from tree.access import holds, nearest_holders
from tree.grant_limits import following_sources, left_short, own_leads, owners
from tree.nodes import Node
from tree.org import Org
from tree.people import Grant
from tree.times import Instant

NO_LEAD = "no lead "
GRANTS_NAMED = 20


def end_derived_roles(ctx: Context) -> str:
    """Ends them, and returns text for the reply. Those that the caller may not see are only counted."""
    before = ctx.org
    ctx.org = following_sources(before, ctx.now)
    cut = sorted(ctx.org.grants.since(before.grants)[1], key=lambda grant: grant.id)
    shown = [grant for grant in cut if ctx.may("grant", ctx.org.nodes[grant.home])]
    lines = [_outcome(ctx, grant) for grant in shown[:GRANTS_NAMED]]
    if more := len(cut) - len(lines):
        lines.append(f"{counted(more, 'role or deny', 'roles or denies')} not listed here.")
    lines = ["These depended on that, and end with it:", *lines] if lines else []
    for grant in cut:
        if grant.role == "deny":
            _tell_leads(ctx, grant)
    lost = {grant.home for grant in ctx.org.grants.since(ctx.stored.grants)[1] if grant.role == "lead"}
    if left := [key for key in sorted(lost) if lacks_a_lead(ctx.org, ctx.org.nodes[key], ctx.now)]:
        watch_leads(ctx)
        known = [key for key in left if ctx.knows(ctx.org.nodes[key])]
        which = listed(known) if known == left else counted(len(left), "restricted project")
        lines.append(f"That leaves {which} with no lead. Only an owner can name one, and the owners know.")
    return "\n".join([*lines, *tell_of_lost_leads(ctx), *_not_extended(ctx)])


def _not_extended(ctx: Context) -> list[str]:
    short = left_short(ctx.stored, ctx.org, ctx.now)
    if not short:
        return []
    shown = [grant for grant in short if ctx.may("grant", ctx.org.nodes[grant.home])][:GRANTS_NAMED]
    lines = [f"{ctx.org.name_of(one.principal)} is {holding(one, ctx.org.timezone)}." for one in shown]
    if more := len(short) - len(shown):
        lines.append(f"{counted(more, 'role or deny', 'roles or denies')} not listed here.")
    return ["These keep the earlier end, unless they are given again:", *lines]


def watch_leads(ctx: Context) -> None:
    """Tells the owners, once, of each restricted project that has no lead: no lead above can step in."""
    org = ctx.org
    lacking = {NO_LEAD + node.key: node.key for node in org.nodes if lacks_a_lead(org, node, ctx.now)}
    told = set(alerts.begun(ctx.tx, org.key, NO_LEAD))
    for subject in told - lacking.keys():
        alerts.end(ctx.tx, org.key, subject)
    for subject, key in lacking.items():
        if subject not in told and alerts.begin(ctx.tx, org.key, subject):
            text = f"{key} is restricted and has no lead. Name one with `grant PERSON lead {key}`."
            name_one = GrantRole.form_button("Name a lead…", role="lead", node=key)
            ctx.notify(owners(org, ctx.now), Message(text=text, buttons=(name_one,)), about=[("grant", key)])


def lacks_a_lead(org: Org, node: Node, now: Instant) -> bool:
    if not node.restricted or node.state == "archived":
        return False
    people = (org.actor(grant.principal) for grant in org.grants.at(node.key) if grant.role == "lead")
    return not any(own_leads(org, one, node, now) and holds(org, one, "lead", node, now) for one in people)


def _tell_leads(ctx: Context, deny: Grant) -> None:
    """Tells the leads that a deputy's deny has ended, because that lets somebody back in."""
    nearest = nearest_holders(ctx.org, "grant", ctx.org.nodes[deny.home], ctx.now)
    text = f"A deputy's deny ends with their role. {_outcome(ctx, deny)} A lead can `deny` them again."
    leads = [who for who in nearest if not ctx.is_me(who)]
    ctx.notify(leads, Message(text=text), about=[("grant", deny.home)])


def _outcome(ctx: Context, was: Grant) -> str:
    left, name, zone = ctx.org.grants.get(was.id), ctx.org.name_of(was.principal), ctx.org.timezone
    return f"{name} is now {holding(left, zone)}." if left else f"{name} is no longer {role_on(was)}."
