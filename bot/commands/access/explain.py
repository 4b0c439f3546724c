"""Explaining who holds which role, and what somebody may do."""

from typing import Annotated

from bot.commands.access.channel_readers import read_in_channels
from bot.commands.access.grants import holder_name, holding, standing_of
from bot.commands.base import (
    Command,
    Needs,
    NodeKey,
    Option,
    Who,
    Word,
    help_text,
)
from bot.commands.context import Context
from bot.commands.rules.policy_effects import unmatched, verdict_for
from bot.messages import Message, Reply, said
from bot.tools import catalogue
from tree.access import ACTIONS, VERBS, decide
from tree.errors import BadUsage
from tree.keys import closest
from tree.people import is_group
from tree.policy import PATTERN, confirmer_of


class Can(Command):
    """Explains whether someone may do something, and which grant or policy decides it.

    ACTION is rules, read, ask, propose, review, approve, grant, manage, audit or costs, or the name of a
    tool. PERSON may be `me`.
    """

    words = "can"
    local = True

    person: Annotated[Who, help_text("Whom to check: an @mention, a handle, or me.")]
    action: Annotated[
        Word, help_text("What they want to do, such as ask or approve, or a tool such as web.search.")
    ]
    node: Annotated[NodeKey, help_text("The project or line to check in. If left out, this channel's.")] = ""
    task: Annotated[Word, Option, help_text("A task type whose own tool policy should count too.")] = ""

    def is_intended(self, ctx: Context) -> bool:
        action = self.action.lower()
        named = action in ACTIONS or "." in action.strip(".") or action in catalogue.governed()
        about_a_node = (
            not self.node or ctx.find(self.node) is not None or not self.node.rstrip("?.").isalpha()
        )
        return named and about_a_node and ctx.principal(self.person) is not None

    def needs(self, ctx: Context) -> Needs:
        node = ctx.node(self.node)
        # Whoever can grant roles may check them. Checking a tool reveals the policy, so that takes `rules`.
        grants = self.action.lower() in ACTIONS and ctx.may("grant", node)
        return [] if grants or ctx.is_me(ctx.principal(self.person) or "") else [("rules", node)]

    def apply(self, ctx: Context) -> Reply:
        node, action = ctx.node(self.node), self.action.lower()
        actor = ctx.org.actor(ctx.somebody(self.person))
        if is_group(actor.id) or not actor.principals:
            actor = actor._replace(principals=(actor.id,))
        note = ""
        if action in ACTIONS:
            what = f"{VERBS[action]} {node.key}"
            decision = decide(ctx.org, actor, action, node, ctx.now)
            if action == "read" and decision.ungranted:
                note = read_in_channels(ctx, node)
        else:
            _check_tool_name(action)
            if ctx.sees(node):
                note = "".join(f" {note}" for note in unmatched(ctx.org, {action}))
            what = f"have Claude use {action} in {node.key}"
            decision = verdict_for(ctx.org, actor, action, node, ctx.task(node, self.task), ctx.now)
        name = ctx.org.name_of(actor.id)
        verdict = {"allow": "may", "ask": "must confirm each time to", "deny": "may not"}[decision.verdict]
        if decision.verdict == "ask":
            confirmer = confirmer_of(ctx.org, node, ctx.task(node, self.task))
            if confirmer != "asker":
                verdict = f"needs another person, a {confirmer}, to confirm each time to"
        reason = decision.in_full if ctx.sees(node) else decision.reason
        text = f"{decision.verdict.capitalize()}: {name} {verdict} {what}. {reason}{note}"
        return said(text, decision=decision.verdict, reasons=[reason])


def _check_tool_name(name: str) -> None:
    tools = catalogue.names()
    if not (PATTERN.fullmatch(name) and tools.could_name_a_tool(name)):
        near = closest(name, ACTIONS) or tools.likely_meant(name)
        hint = f"Did you mean {near}?" if near else f"The actions are {', '.join(ACTIONS)}."
        raise BadUsage(f'"{name}" is neither an action nor a tool.', hint)


class Grants(Command):
    """Lists who holds which role on a project or line, inherited grants included."""

    words = "grants"
    local = True

    node: Annotated[
        NodeKey, help_text("The project or line whose roles to list. If left out, this channel's.")
    ] = ""

    def needs(self, ctx: Context) -> Needs:
        node = ctx.node(self.node)
        return [("grant" if ctx.may("grant", node) else "rules", node)]

    def apply(self, ctx: Context) -> Reply:
        node = ctx.node(self.node)
        grants = [
            grant
            for above in reversed(ctx.org.path(node))
            for grant in sorted(ctx.org.grants.at(above.key), key=lambda grant: grant.id)
            if grant.live(ctx.now) and (above is node or not node.restricted or grant.role == "deny")
        ]
        facts = tuple((_marked(ctx, grant.principal), holding(grant, ctx.org.timezone)) for grant in grants)
        rows = [{"principal": g.principal, "role": g.role, "node": g.home, "ends": g.ends} for g in grants]
        text, note = "" if facts else "Nobody holds one.", read_in_channels(ctx, node).strip()
        message = Message(f"Roles on {ctx.title(node)}", text=text, facts=facts, note=note)
        return Reply(message, {"grants": rows})


def _marked(ctx: Context, principal: str) -> str:
    mark, name = standing_of(ctx.org, principal), holder_name(ctx, principal)
    return name if mark in ("", "guest") else f"{name} ({mark})"
