"""The gate's last step for a command that writes: save the org, log the command, and do what follows from it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bot.commands import log_arguments
from bot.commands.access import break_glass_log
from bot.commands.access.app_connections import end_leavers
from bot.commands.access.derived_roles import end_derived_roles
from bot.commands.access.role_news import tell_of_roles
from bot.commands.base import Command
from bot.commands.context import Caller, Context
from bot.commands.folders.guarded import record_guards
from bot.commands.folders.restricted import withdraw_names
from bot.commands.folders.scan_and_read import Scan
from bot.commands.identities import SYSTEM
from bot.commands.nodes.lifecycle import keeping_folders, tell_of_moves
from bot.commands.proposals.queue import reconsider
from bot.commands.records.audit_log import TYPED, restrictions_changed
from bot.commands.records.holds import OnRecords
from bot.commands.records.retention import keep_periods
from bot.commands.restricted_text import elsewhere, restricted_source
from bot.commands.routines.ownership import offer_to_resume, stop_barred
from bot.commands.where_typed import restricted_place, typed_in
from storage import audit, orgs
from tree.nodes import Node
from tree.plain_names import keeping_plain_names


def commit(command: Command, ctx: Context, unchecked: set[str]) -> str:
    """Returns what to tell the caller of other roles that ended with the change."""
    before, ended = ctx.stored, ""
    if ctx.org is not before:
        ended = end_derived_roles(ctx)
        _carry_along(ctx)
    if (
        ctx.org.nodes is not before.nodes
        or ctx.org.grants is not before.grants
        or isinstance(command, OnRecords | Scan)
    ):
        record_guards(ctx)
    saved = orgs.save(ctx.tx, before, ctx.org, ctx.now)
    if saved and before.revision and (walls := restrictions_changed(before, ctx.org)):
        ctx.details["walls"] = walls
    if saved or ctx.details or ctx.built_in is not SYSTEM:
        _log(command, ctx, saved, unchecked)
    if before.revision and ctx.org.grants is not before.grants:
        tell_of_roles(ctx)
    changed = saved.get("changed", {}).keys()
    if before.revision and changed & {"rules", "nodes", "exemptions", "grants", "bindings", "people"}:
        reconsider(_as_system(ctx), before)
    if before.revision and changed & {"nodes", "grants", "bindings", "people", "rosters"}:
        after = _as_system(ctx)
        stop_barred(after)
        offer_to_resume(after, before, ctx.org.nodes.since(before.nodes)[0])
    if before.revision and "people" in changed:
        end_leavers(ctx)
    return ended


def log_refusal(command: Command, ctx: Context, named: set[str], cause: str) -> None:
    ctx.details = {}
    if not ctx.subject:
        _file_refusal(command, ctx)
    if (wall := restricted_source(command, ctx)) and wall.key != ctx.subject:
        ctx.subject, ctx.details["typed_in"] = wall.key, True  # the entry holds the words
    if (source := typed_in(ctx)) and source.kind == "project" and source.key != ctx.subject:
        ctx.details["channel_project"] = source.key  # so that its holds cover the words
    _log(command, ctx, {"refused": True}, named, cause)


def _file_refusal(command: Command, ctx: Context) -> None:
    """Under the node that the command names, or else where it was typed, so that leads and erasure find it."""
    key = getattr(command, "node", None)
    if named := ctx.stored.find(key or ""):
        ctx.subject = named.key
    elif ctx.here:
        ctx.subject = ctx.here.key
        if key != "":  # to leave the node out is to aim at the channel's
            ctx.details["typed_in"] = True


def _as_system(ctx: Context) -> Context:
    """The running bot's own context, on the org as it has just been saved."""
    key = ctx.stored.key
    return Context(ctx.tx, orgs.load(ctx.tx, key), Caller.system(key), ctx.now, ctx.catalogue)


def _carry_along(ctx: Context) -> None:
    """A project keeps what is its own, whether `move`, a proposal, the firm file or a scan moved or renamed it."""
    before = ctx.stored.nodes
    changed = ctx.org.nodes.since(before)[0]
    if moved := [node for node in changed if node.key in before and node.parent != before[node.key].parent]:
        keep_periods(ctx, moved)
        tell_of_moves(ctx, moved)
        ctx.org = ctx.org.put(*keeping_folders(ctx.stored, ctx.org, moved))
    for node in changed:
        if node.restricted and node.key in before and not before[node.key].restricted:
            withdraw_names(ctx, node)
    if renamed := [node for node in changed if node.key in before and node.name != before[node.key].name]:
        ctx.org = ctx.org.put(
            *(_keeping_names(before[node.key], ctx.org.nodes[node.key]) for node in renamed)
        )
    if changed and (keeping := keeping_plain_names(before, ctx.org.nodes)):
        ctx.org = ctx.org.put(*keeping)


def _keeping_names(old: Node, new: Node) -> Node:
    names = dict.fromkeys((*old.former_names, old.name)) if new.kind == "project" else {}
    return replace(new, former_names=tuple(name for name in names if name != new.name))


def _log(
    command: Command, ctx: Context, outcome: Mapping[str, Any], unchecked: set[str], refusal: str = ""
) -> None:
    """`unchecked` are the restricted projects named by text that `check_named` has not let through."""
    args, words = log_arguments.arguments(command, ctx, refused="refused" in outcome)
    details = {"via": ctx.caller.surface.name, "args": args, **ctx.details, **outcome}
    if ctx.on_break_glass:
        details |= break_glass_log.MARK
    if ctx.caller.operator:
        details["operator"] = ctx.caller.operator
    if refusal:
        words["refusal"] = refusal
    published = command.writes and command.outside and "refused" not in outcome
    wall = restricted_place(ctx) if words and not published else None
    keeper = wall.key if wall else ctx.subject  # whose readers see the words, and whose erasure takes them
    if elsewhere(ctx, unchecked, filter(None, [ctx.org.nodes.get(keeper)])):
        words = {}  # this log's readers may have no role on that project
    proposal = None if "refused" in outcome else log_arguments.proposal_of(ctx, audit.subject_of(details))
    if proposal:
        details["rules"] = list(
            dict.fromkeys([*details.get("rules", ()), *log_arguments.rules_touched(proposal.change)])
        )
    if words and keeper != ctx.subject:
        typed = {"command": command.words, "args": {}}
        audit.append(ctx.tx, ctx.stored.key, ctx.now, ctx.name, TYPED, keeper, typed, words)
        words = {}
    audit.append(ctx.tx, ctx.stored.key, ctx.now, ctx.name, command.words, ctx.subject, details, words)
    if "refused" not in outcome:
        for key, own in log_arguments.nodes_touched(ctx, proposal).items():
            if key != ctx.subject or "moved" in own:
                audit.append(
                    ctx.tx, ctx.stored.key, ctx.now, ctx.name, command.words, key, {"args": {}, **own}
                )
            if "moved" in own and (left := own["moved"][0]) != ctx.subject:  # its old parent's log loses it
                leaving = {"args": {"node": key}, **own}
                audit.append(ctx.tx, ctx.stored.key, ctx.now, ctx.name, command.words, left, leaving)
