"""Restricting a project, and opening it up again."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated

from bot.commands.access.channel_readers import channels_of
from bot.commands.access.channels import Unbind
from bot.commands.access.lead_requests import asked_to_share
from bot.commands.base import Needs, NodeKey, help_text
from bot.commands.context import Context
from bot.commands.folders.restricted import gaps_in, mark_now
from bot.commands.nodes.lifecycle import (
    OnNode,
)
from bot.commands.nodes.waiting_work import Stranded
from bot.commands.slow import Slow, SlowCommand
from bot.messages import Reply, counted, listed, said
from storage import proposals
from storage.folders.restricted.marks import Marked
from storage.folders.restricted.scan_check import with_marks
from tree import grant_limits
from tree.errors import Refused
from tree.nodes import Node
from tree.readers import without_grant


class OnRestriction(OnNode):
    def needs(self, ctx: Context) -> Needs:
        return [("manage", ctx.node(self.node)), ("grant", ctx.node(self.node))]

    def check_no_deputy(self, ctx: Context, node: Node) -> None:
        if not grant_limits.own_leads(ctx.org, ctx.me, node, ctx.now) and not ctx.is_owner(node):
            raise Refused(f"A deputy cannot {self.words} a project.", "Ask a lead in their own right.")


class Restrict(OnRestriction, SlowCommand[Mapping[str, Marked]]):
    """Opens a project only to people with a role on it. It keeps its inherited rules, and you stay its lead."""

    words = "restrict"

    node: Annotated[NodeKey, help_text("The project to restrict.")]

    def project(self, ctx: Context) -> Node:
        node = ctx.node(self.node)
        if node.kind != "project":
            raise Refused(f"Only a project can be restricted, and {node.key} is not one.")
        if node.restricted:
            raise Refused(f"{node.key} is already restricted.")
        self.check_no_deputy(ctx, node)
        return node

    def start(self, ctx: Context) -> Reply | Slow[Mapping[str, Marked]]:
        """Marks the project's folder first, if it has storage, since the folder can be moved at any time."""
        node = self.project(ctx)
        line = ctx.org.folder_line(node)
        if not (line and line.storage_root):
            return self.finish(ctx, {})
        restricted = grant_limits.restricted(ctx.org, ctx.me, node, ctx.now)
        return Slow(self, lambda slow_ctx: mark_now(restricted, node.key, slow_ctx.secret_of))

    def finish(self, ctx: Context, result: Mapping[str, Marked]) -> Reply:
        node = self.project(ctx)
        after = with_marks(grant_limits.restricted(ctx.org, ctx.me, node, ctx.now), result)
        stranded = Stranded(ctx, [node])
        waiting, shut_out = stranded.warning(), stranded.tell_shut_out(node, after)
        ctx.org = after
        inside = grant_limits.inside(ctx.org, node.key, ctx.now)
        who = listed(sorted(map(ctx.org.name_of, inside))) or "nobody, until an owner grants a lead"
        text = (
            f"{node.key} is restricted. People with access: {who}. I answer only in its own private channels."
        )
        if shut_out:
            text += f" I am telling {listed(sorted(map(ctx.org.name_of, shut_out)))} that they are shut out."
        text += waiting
        gaps = gaps_in(result)
        reply = said("\n".join([text, *_still_reading(ctx, node), *gaps]), warnings=gaps)
        if (here := ctx.org.bindings.get(ctx.caller.channel)) and here.home == node.key:
            unbind = Unbind.button("Unbind this channel", channel=here.id)
            return replace(reply, message=replace(reply.message, buttons=(unbind,)))
        return reply


def _still_reading(ctx: Context, node: Node) -> Iterator[str]:
    """Warns that members of bound channels still read the answers, since restricting does not unbind them."""
    project = ctx.org.nodes[node.key]
    channels = [binding.id for binding in channels_of(ctx, project)]
    here = ctx.caller.audience
    if here and not here.private and here.channel in channels:
        channels.remove(here.channel)
        yield f"#{here.name} is public, so I no longer answer there. `bind` a private channel."
    if channels:
        yield (
            f"{counted(len(channels), 'channel is', 'channels are')} bound. I no longer answer in a public one. "
            "Whoever is in a private one still reads the answers, with or without a role: remove them, or `unbind` it."
        )
    if not (here and here.private and here.channel in channels):
        return
    if outside := without_grant(ctx.org, project, here.members, ctx.now):
        yield f"#{here.name} has {counted(outside, 'member')} with no role, who will still read the answers."


class Unrestrict(OnRestriction):
    """Opens a restricted project to people with a role above it again. The role that `restrict` gave ends."""

    words = "unrestrict"

    node: Annotated[NodeKey, help_text("The restricted project to open up.")]

    def apply(self, ctx: Context) -> Reply:
        node = ctx.node(self.node)
        if not node.restricted:
            raise Refused(f"{node.key} is not restricted.")
        self.check_no_deputy(ctx, node)
        what = f"unrestrict {node.key}, so that all with a role above it can read it."
        if asked := asked_to_share(ctx, Unrestrict(node=node.key), node, what):
            return asked
        ctx.org = grant_limits.unrestricted(ctx.org, node, ctx.now)
        return said(" ".join([f"{node.key} inherits grants again.", *_waiting_moves(ctx, node)]))


def _waiting_moves(ctx: Context, node: Node) -> Iterator[str]:
    for proposal in proposals.waiting(ctx.tx, ctx.org.key):
        for old, new in proposal.change.nodes:
            if old and new.key == node.key and old.parent != new.parent:
                to = ctx.find(new.parent)
                yield (
                    f"{proposal.id} proposes to move it{f' to {to.key}' if to else ''}. If that is approved, "
                    f"people with a role there will read it, and roles on {old.parent} may stop reaching it."
                )
