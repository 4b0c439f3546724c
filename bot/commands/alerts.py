"""Tells the admins of a trouble once when it begins, and once when it ends."""

from bot.commands.context import Context
from bot.messages import Message
from storage import alerts
from tree.access import holds
from tree.nodes import Node


def alert(ctx: Context, node: Node, subject: str, message: Message) -> None:
    if alerts.begin(ctx.tx, ctx.org.key, subject):
        ctx.notify(admins(ctx, node), message, about=[("know", node.key)])
        ctx.details.setdefault("alerts", []).append(subject)


def all_clear(ctx: Context, node: Node, subject: str, message: Message) -> None:
    if alerts.end(ctx.tx, ctx.org.key, subject):
        ctx.notify(admins(ctx, node), message, about=[("know", node.key)])
        ctx.details.setdefault("cleared", []).append(subject)


def admins(ctx: Context, node: Node) -> list[str]:
    """The node's admins, or its owners if it has none."""
    org = ctx.org
    named = [grant.principal for above in org.path(node) for grant in org.grants.at(above.key)]
    found, owners = (
        [who for who in named if holds(org, org.actor(who), role, node, ctx.now)]
        for role in ("admin", "owner")
    )
    return found or owners
