"""The one way to run a command: identify, authorize, apply and log, all in the caller's transaction."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bot.chat.named_projects import NamesRestricted
from bot.commands.access import break_glass_log
from bot.commands.access.lead_requests import RequestAccess
from bot.commands.access.shown_binding import check_binding, with_bindings
from bot.commands.answers.numbers import with_ids
from bot.commands.base import Command
from bot.commands.catalogue import CATALOGUE
from bot.commands.confirmation import Decided, Unconfirmed, UnseenCard
from bot.commands.context import Caller, Context, RefusedWithButtons
from bot.commands.identities import SYSTEM
from bot.commands.misplaced_word import misplaced
from bot.commands.names import with_keys, with_readings
from bot.commands.nodes.second_project import check_one_target
from bot.commands.parser import instead_of
from bot.commands.restricted_text import (
    check_named,
    check_proposal,
    check_target,
    restricted_named,
    restricted_source,
)
from bot.commands.rules.links import with_rule_links
from bot.commands.slow import Finishing, Phase, Slow, SlowCommand, command_of
from bot.messages import Message, Reply
from storage import orgs
from storage.database import Transaction
from tree import access
from tree.errors import BadUsage, NoAccess, Refused
from tree.nodes import Node
from tree.org import Org
from tree.readers import Topic, may_hear
from tree.times import Instant


def run(tx: Transaction, command: Command, caller: Caller, now: Instant, org: Org | None = None) -> Reply:
    """Runs a command that has no slow work. `bot.runtime.phases` runs any command."""
    reply = run_phase(tx, command, caller, now, org)
    if isinstance(reply, Slow):
        raise RuntimeError(f"{command.words} has slow work, which cannot be done in a transaction")
    return reply


def run_phase(
    tx: Transaction, phase: Phase, caller: Caller, now: Instant, org: Org | None = None
) -> Reply | Slow[Any]:
    """Runs a command, or one phase of a slow one. A refusal undoes it, and a refused change is itself logged."""
    ctx, command = context(tx, caller, now, org), command_of(phase)
    searched = command.writes and isinstance(phase, Finishing)  # by its first phase
    named = restricted_named(command, ctx) if phase.writes and not searched else set()
    try:
        with tx.attempt():
            _identify(command, ctx)
            if not isinstance(phase, Finishing):
                phase = command = with_keys(with_ids(command, ctx), ctx)
            check_binding(command, ctx)
            needed = _authorize(command, ctx, named)
            check_one_target(command, ctx)
            if wall := restricted_source(command, ctx):
                check_target(command, ctx, wall, needed)
            reply = _apply(phase, ctx)
            if wall:
                check_proposal(command, ctx, wall)
            if ctx.org is not ctx.stored and (not phase.writes or isinstance(reply, Slow)):
                raise RuntimeError(f"{command.words} changed the org without saying that it writes")
            if isinstance(reply, Slow):
                return break_glass_log.with_use(replace(reply, about=_spoken_of(ctx)), ctx)
            commits = phase.writes and not reply.message.form
            if commits:
                from bot.gate_commit import commit  # a command that only reads starts sooner without it

                if ended := commit(command, ctx, set() if command.writes else named):
                    reply = replace(reply, more=(*reply.more, Message(text=ended)))
            reply = with_readings(reply, command)
            reply = replace(with_bindings(with_rule_links(reply, ctx.org), ctx), about=_spoken_of(ctx))
            return break_glass_log.log_use(command, ctx, reply, marked=commits and ctx.on_break_glass)
    except Refused as refusal:
        ctx.org = ctx.stored
        if phase.writes and ctx.stored.revision and not isinstance(refusal, BadUsage | Unconfirmed):
            from bot.gate_commit import log_refusal

            log_refusal(command, ctx, named, refusal.cause)
        else:
            break_glass_log.log_use(command, ctx, refused(refusal))
        return replace(with_bindings(with_readings(refused(refusal), command), ctx), about=_spoken_of(ctx))


def _apply(phase: Phase, ctx: Context) -> Reply | Slow[Any]:
    if isinstance(phase, Finishing):
        return phase.command.finish(ctx, phase.result)
    return phase.start(ctx) if isinstance(phase, SlowCommand) else phase.apply(ctx)


def _spoken_of(ctx: Context) -> tuple[Topic, ...]:
    """What the reply may speak of. Someone who has just given up a right still hears that they did."""
    if ctx.actor is None:
        return ()
    if ctx.org is ctx.stored:
        return tuple(topic for topic in ctx.shown if topic[1] in ctx.org.nodes)
    actor = ctx.org.actor(ctx.caller.who)
    return tuple(topic for topic in ctx.shown if may_hear(ctx.org, actor, topic, ctx.now))


def refused(refusal: Refused) -> Reply:
    buttons = refusal.buttons if isinstance(refusal, RefusedWithButtons) else ()
    if isinstance(refusal, NoAccess):
        buttons = (RequestAccess.button("Request access", node=refusal.key[:200], role=refusal.role),)
    card = refusal.card if isinstance(refusal, UnseenCard | Decided) else Message()
    if isinstance(refusal, NamesRestricted):
        card = Message(code=refusal.typed)
    return Reply(replace(card, text=str(refusal), buttons=buttons), {"error": str(refusal)}, refusal=refusal)


def clicked(words: str, args: Mapping[str, Any]) -> Command:
    command = CATALOGUE.get(words)
    if command is None or not command.clickable():
        raise BadUsage("That button no longer does anything.", instead_of(words))
    return command.build(args)


def context(tx: Transaction, caller: Caller, now: Instant, org: Org | None = None) -> Context:
    if org is None:
        org = orgs.load(tx, caller.org) if caller.org else orgs.for_workspace(tx, caller.workspace)
    return Context(tx, org, caller, now, CATALOGUE)


def _identify(command: Command, ctx: Context) -> None:
    """Refuses a caller with no identity, and a command that this identity or this surface never runs."""
    if not ctx.org.key and not command.orgless:
        raise not_set_up()
    lacks_files = command.where == "cli" and not ctx.caller.surface.local_files
    if lacks_files or (command.where == "system" and ctx.built_in is not SYSTEM):
        raise Refused(f"`{command.words}` does not run from here.")
    if ctx.actor is None and not (ctx.built_in and ctx.built_in.may_run(command)):
        raise ctx.not_a_person(f"run `{command.words}`")


def _authorize(command: Command, ctx: Context, named: set[str]) -> list[Node]:
    """The node comes from the command's stored object or its argument, never from a click's payload."""
    try:
        needs = list(command.needs(ctx))
    except NoAccess as unknown:
        raise (None if ctx.find(unknown.key) else misplaced(command, unknown.key)) or unknown from None
    for action, node in needs:
        ctx.subject = ctx.subject or node.key
        if ctx.actor:
            decision = access.require(ctx.org, ctx.actor, action, node, ctx.now)
            ctx.shown.add((action, node.key))
            ctx.details.setdefault("authority", []).append(decision.reason)
            ctx.on_break_glass |= bool(decision.grant and decision.grant.break_glass)
    check_named(command, ctx, needs, named)
    return [node for _, node in needs]


def not_set_up() -> Refused:
    return Refused(
        "Loadpath is not set up for this workspace yet.", "A workspace admin can run `/loadpath setup`."
    )
