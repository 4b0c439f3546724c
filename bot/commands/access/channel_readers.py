"""Finds the channels where a node's answers are posted, since their members read them without any role."""

from bot.commands.context import Context
from bot.messages import counted
from tree.nodes import Binding, Node


def channels_of(ctx: Context, node: Node) -> list[Binding]:
    """The channels that get answers about the node or anything below it, less hidden restricted projects'."""
    org = ctx.org
    below, above = {one.key for one in org.subtree(node)}, {one.key for one in org.path(node)}

    def posts(home: Node) -> bool:
        if home.key in below:
            return not home.restricted or ctx.sees(home)
        return home.kind != "org" and not node.restricted and home.key in above

    return [binding for binding in org.bindings if posts(org.nodes[binding.home])]


def read_in_channels(ctx: Context, node: Node) -> str:
    """A sentence to add to a reply about roles, or nothing if no channel is bound."""
    if not ctx.sees(node) or not (found := channels_of(ctx, node)):
        return ""
    bound = counted(len(found), "channel is", "channels are")
    return f" Whoever is in a bound channel reads the answers there, with or without a role ({bound} bound)."
