"""Puts each use of a break-glass role in the log, whether by a command, a question or a tool."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import Field, InstanceOf

from bot.commands import log_arguments
from bot.commands.base import Command, Needs
from bot.commands.context import Context
from bot.commands.logged_read import Disclosure
from bot.commands.slow import Slow, SlowContext
from bot.messages import Message, Reply
from storage import audit
from storage.database import Database, Transaction
from storage.records.queries import BREAK_GLASS_USE
from storage.requests import Request
from tree import access
from tree.collection import Collection
from tree.errors import Refused
from tree.org import Org
from tree.people import ROLES, Grant
from tree.readers import may_hear

MARK = {"break_glass_role": True}


def mark_of(org: Org, request: Request) -> dict[str, Any]:
    """For each entry of a request whose asker has a break-glass role there, or had one on asking."""
    if not org.grants.view(_borrowed) or request.node not in org.nodes:
        return {}
    held = access.held(org, org.actor(request.asker), org.nodes[request.node], request.at)
    roles = {grant.role for grant, walled in held if grant.break_glass and not walled}
    used = any(role in roles and "ask" in actions for role, actions in ROLES.items())
    return MARK if used else {}


class AfterWork(Command):
    """Takes the reply or refusal of slow work through the gate, so that the use behind it is logged."""

    words = "after work"

    slow: InstanceOf[Slow] = Field(description="What the gate allowed")
    reply: InstanceOf[Reply] = Field(description="What the work gave")
    places: set[str] = Field(description="Where the role was needed")
    details: dict[str, Any] = Field(description="What the log keeps of the use")

    def needs(self, ctx: Context) -> Needs:
        return ()

    def apply(self, ctx: Context) -> Reply:
        ctx.shown.update(self.slow.about or ())
        if self.reply.refusal:
            raise self.reply.refusal
        return self.reply


def log_use(command: Command, ctx: Context, reply: Reply, marked: bool = False) -> Reply:
    """Adds an entry wherever a command used a right that its caller has only by break-glass.

    `marked` is whether the command's own entry says so already, of its subject.
    A command with slow work passes the gate several times, and only its last step is logged.
    """
    if isinstance(command, AfterWork):
        _append(ctx, command.places, command.details)
        return reply
    known = set() if ctx.caller.logged_uses is None else ctx.caller.logged_uses
    if marked:
        known.add(ctx.subject)
    if not (places := _places(ctx) - known):
        return reply
    if isinstance(command, Disclosure):
        command = command.command
    args = log_arguments.arguments(command, ctx, refused=True).args
    details = {"via": ctx.caller.via, "command": command.words, "args": args, **MARK}
    if isinstance(reply, Slow):
        return replace(reply, work=partial(_work, reply, places, details))
    if command.writes and (reply.refusal or reply.message.form):
        details["not_done"] = True
    _append(ctx, places, details)
    known.update(places)
    return reply


def _work(slow: Slow, places: set[str], details: dict[str, Any], shop: SlowContext) -> Command:
    try:
        step = slow.work(shop)
    except Refused as refusal:
        step = Reply(Message(text=str(refusal)), refusal=refusal)
    if isinstance(step, Command):
        return step
    return AfterWork(slow=slow, reply=step, places=places, details=details)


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
    mine = [grant for grant in org.grants.view(_borrowed).get(ctx.name, ()) if grant.live(ctx.now)]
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


def _borrowed(grants: Collection[Grant]) -> dict[str, list[Grant]]:
    found: dict[str, list[Grant]] = {}
    for grant in grants:
        if grant.break_glass:
            found.setdefault(grant.principal, []).append(grant)
    return found
