"""Keeps text that was typed in a restricted project, or that names one, from being shown outside it."""

import json
from collections.abc import Iterable

from bot.chat.named_projects import pointed_at, surely_restricted
from bot.commands.base import Command
from bot.commands.confirmation import Unconfirmed
from bot.commands.context import Context
from bot.commands.deliverables.field_forms import Filling
from bot.commands.proposals.case import Case
from bot.messages import BUTTON_CHARACTERS, listed
from storage import channel_history, proposals
from tree.errors import Refused
from tree.nodes import Node
from tree.people import Action

REWORD = "Reword it, and send it from outside {key}."


def typed_in(ctx: Context) -> Node | None:
    """The thread's or the channel's node. While a channel is unbound, it is the last that it had."""
    channel = ctx.caller.channel
    if ctx.here or not channel:
        return ctx.here
    return ctx.org.nodes.get(channel_history.load(ctx.tx, ctx.org.key, {channel}).at(channel, ctx.now))


def restricted_source(command: Command, ctx: Context) -> Node | None:
    """The restricted project that the command's free text was typed in, unless its author has let it out."""
    if not command.writes or command.outside or not ctx.caller.channel:
        return None
    if not any(a.kind == "prose" and getattr(command, a.name) for a in command.arguments().values()):
        return None
    source = typed_in(ctx)
    return source if source and source.restricted and ctx.knows(source) else None


def restricted_named(command: Command, ctx: Context, besides: Iterable[str]) -> Node | None:
    """A restricted project, other than these, that the command's free text or its form surely names."""
    texts = [getattr(command, a.name) for a in command.arguments().values() if a.kind == "prose"]
    texts += command.filled.values() if isinstance(command, Filling) else ()
    if not (command.writes and ctx.actor and any(texts)):
        return None
    found = pointed_at(ctx.org, ctx.caller.who, "\n".join(filter(None, texts)), (), ctx.now)
    others = surely_restricted(found).difference(besides)
    return ctx.org.nodes[min(others)] if others else None


def check_named(command: Command, ctx: Context, needs: list[tuple[Action, Node]]) -> None:
    """Refuses work, a review or a project's proposal that names another restricted project, as for a mention."""
    places = [
        node.key
        for action, node in needs
        if action in ("ask", "review") or (action == "propose" and node.kind == "project")
    ]
    if places and (other := restricted_named(command, ctx, places)):
        which = other.key if ctx.knows(other) else "another project"
        raise Refused(
            f"Nothing was posted or saved: this would go into the record of {places[0]}, "
            f"but its words point to {which}, which is restricted.",
            f"Do it under {which} instead, or send it again without that part.",
        )


def check_target(command: Command, ctx: Context, source: Node, needed: Iterable[Node]) -> None:
    """Checks where the text would go, before the command acts. An unknown target counts as outside."""
    named = ctx.find(getattr(command, "node", "") or "")
    places = _deciding(ctx, getattr(command, "id", "")) or {n.key for n in ([named] if named else needed)}
    confirm_if_shown_outside(command, ctx, {source.key}, places or {ctx.org.key})


def check_proposal(command: Command, ctx: Context, source: Node) -> None:
    """Checks again before the commit, since a proposal for the project may still go to approvers above it."""
    confirm_if_shown_outside(command, ctx, {source.key}, _deciding(ctx, ctx.details.get("proposal", "")))


def _deciding(ctx: Context, id: str) -> set[str]:
    proposal = proposals.get(ctx.tx, ctx.org.key, id) if id else None
    if proposal is None or proposal.state != "open":
        return set()
    return {duty.node for duty in Case(ctx, proposal).approvals.duties}


def confirm_if_shown_outside(
    command: Command, ctx: Context, sources: set[str], places: set[str], remedy: str = REWORD
) -> None:
    """Asks if words that may be about any of `sources` would be shown in another of `places`."""
    restricted = sorted(key for key in sources if ctx.org.nodes[key].restricted and places - {key})
    if restricted and not command.outside:
        again = command.again("Show it to them all", outside=True)
        fits = len(json.dumps(again.args)) < BUTTON_CHARACTERS
        raise Unconfirmed(
            f"Nothing changed: people outside {listed(restricted)} (restricted) would read what you wrote.",
            f"{remedy.format(key=restricted[0])} If it holds nothing restricted, add `--outside`.",
            *([again] if fits and ctx.caller.surface.forms else []),
        )
