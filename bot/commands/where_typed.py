"""Finds the node in whose thread or channel a command was typed."""

from bot.commands.context import Context
from storage import channel_history
from tree.nodes import Node


def typed_in(ctx: Context) -> Node | None:
    """The thread's or the channel's node. While a channel is unbound, it is the last that it had."""
    channel = ctx.caller.channel
    if ctx.here or not channel:
        return ctx.here
    return ctx.org.nodes.get(channel_history.load(ctx.tx, ctx.org.key, {channel}).at(channel, ctx.now))


def restricted_place(ctx: Context) -> Node | None:
    """The restricted project in whose thread or channel the command was typed."""
    if not ctx.caller.channel:
        return None
    binding = ctx.stored.bindings.get(ctx.caller.channel)
    places = typed_in(ctx), ctx.stored.nodes.get(binding.home) if binding else None
    return next((node for node in places if node and node.restricted), None)
