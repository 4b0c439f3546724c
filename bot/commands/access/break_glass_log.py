"""Puts each use of a break-glass role in the log, whether by a command, a question or a tool."""

import time
from dataclasses import replace
from typing import Any

from bot.commands import log_arguments
from bot.commands.base import Command
from bot.commands.context import Context
from bot.commands.slow import BreakGlassUse, Slow, WorkRefused
from bot.messages import Reply
from storage import audit
from storage.database import Database, Transaction
from storage.records.queries import BREAK_GLASS_USE
from storage.requests import Request
from tree import access
from tree.collection import Collection
from tree.org import Org
from tree.people import ROLES, Grant
from tree.readers import may_hear

MARK = {"break_glass_role": True}


def mark_of(org: Org, request: Request) -> dict[str, Any]:
    """For each entry of a request whose asker has a break-glass role there, or had one on asking."""
    if not org.grants.view(_break_glass_grants) or request.node not in org.nodes:
        return {}
    held = access.held(org, org.actor(request.asker), org.nodes[request.node], request.at)
    roles = {grant.role for grant, blocked in held if grant.break_glass and not blocked}
    used = any(role in roles and "ask" in actions for role, actions in ROLES.items())
    return MARK if used else {}


def log_use(command: Command, ctx: Context, reply: Reply, marked: bool = False) -> Reply:
    """Adds an entry wherever a command used a right that its caller has only by break-glass.

    `marked` is whether the command's own entry says so already, of its subject.
    """
    if isinstance(command, WorkRefused):
        if use := command.slow.break_glass_use:
            _append(ctx, *use)
        return reply
    known = _logged(ctx)
    if marked:
        known.add(ctx.subject)
    if use := _unlogged_use(command, ctx, known):
        if command.writes and (reply.refusal or reply.message.form):
            use.details["not_done"] = True
        _append(ctx, *use)
        known.update(use.places)
    return reply


def with_use(slow: Slow[Any], ctx: Context) -> Slow[Any]:
    """Notes the use behind slow work, in case the work is refused. Otherwise the last phase is logged."""
    return replace(slow, break_glass_use=_unlogged_use(slow.command, ctx, _logged(ctx)))


def _logged(ctx: Context) -> set[str]:
    return set() if ctx.caller.logged_uses is None else ctx.caller.logged_uses


def _unlogged_use(command: Command, ctx: Context, logged: set[str]) -> BreakGlassUse | None:
    if not (places := _places(ctx) - logged):
        return None
    args = log_arguments.arguments(command, ctx, refused=True).args
    return BreakGlassUse(
        places, {"via": ctx.caller.surface.name, "command": command.words, "args": args, **MARK}
    )


def _append(ctx: Context, places: set[str], details: dict[str, Any]) -> None:
    def add(tx: Transaction) -> None:
        for key in sorted(places):
            audit.append(tx, ctx.stored.key, time.time(), ctx.name, BREAK_GLASS_USE, key, details)

    def add_after_reading(database: Database) -> None:
        with database.transaction() as tx:
            add(tx)

    if ctx.tx.writes:
        add(ctx.tx)
    else:
        ctx.tx.afterwards.add(add_after_reading)  # if this fails, the reply is not given


def _places(ctx: Context) -> set[str]:
    """One node for each role that was needed: the command's subject, or else the role's home."""
    org = ctx.stored
    mine = [grant for grant in org.grants.view(_break_glass_grants).get(ctx.name, ()) if grant.live(ctx.now)]
    if not mine:
        return set()
    without = org.put(*(replace(grant, ends=ctx.now) for grant in mine))
    shown = (topic for topic in ctx.shown if topic[1] in org.nodes)
    needed = {topic[1] for topic in shown if not may_hear(without, ctx.me, topic, ctx.now)}
    places = set()
    for grant in mine:
        if keys := {key for key in needed if org.within(org.nodes[key], grant.home)}:
            places.add(ctx.subject if ctx.subject in keys else grant.home)
    return places


def _break_glass_grants(grants: Collection[Grant]) -> dict[str, list[Grant]]:
    found: dict[str, list[Grant]] = {}
    for grant in grants:
        if grant.break_glass:
            found.setdefault(grant.principal, []).append(grant)
    return found
