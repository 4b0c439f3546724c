"""Asking a lead to run a command that you may not: a role for yourself, or sharing that has no end."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

from bot.commands import log_arguments
from bot.commands.access.grants import GrantRole, enrol
from bot.commands.access.unseen_requests import Asked, remember
from bot.commands.base import (
    Channel,
    Command,
    Flag,
    Needs,
    NodeKey,
    Option,
    Picks,
    Shown,
    help_text,
    identifier,
)
from bot.commands.context import Context
from bot.commands.name_search import CHANNEL, only_node_named
from bot.commands.where_typed import restricted_place
from bot.messages import Button, Message, Reply, listed, said
from storage import lead_requests
from storage.ids import new_id
from storage.lead_requests import LeadRequest
from tree.access import for_good, held, holders, outlasting, why_inactive
from tree.errors import Refused
from tree.grant_limits import LEAD_GRANTS, has_rank
from tree.nodes import Node
from tree.people import Action, Actor, Grant, Role
from tree.readers import NOTHING, About
from tree.times import minute_of

MAX_OPEN_PER_PERSON = 20
# The commands that let others read with no end, and the rights that one must hold with no end to run each.
SHARING: dict[str, tuple[Action, ...]] = {
    "bind": ("manage", "read"),
    "outsiders": ("manage", "read"),
    "unrestrict": ("manage", "grant"),
    "connector class": ("review", "approve"),
}


def lead_request(ctx: Context, command: Command, node: Node, summary: str) -> LeadRequest:
    """Sends the nearest people who may decide it a card. Asking twice sends one."""
    args = command.model_dump_json(exclude_defaults=True)
    mine = [waiting for waiting in lead_requests.waiting(ctx.tx, ctx.org.key) if ctx.is_me(waiting.asker)]
    if same := next((p for p in mine if (p.command, p.args) == (command.words, args)), None):
        return same
    if len(mine) >= MAX_OPEN_PER_PERSON:
        raise Refused(f"You have {MAX_OPEN_PER_PERSON} requests waiting.", "Let a lead decide those first.")
    made = LeadRequest(new_id("Q"), ctx.org.key, node.key, ctx.me.id, ctx.now, command.words, args, summary)
    if not (people := deciders(ctx, made)):
        lead = "lead with a lasting role" if command.words in SHARING else "lead"
        raise Refused(
            f"{node.key} has no {lead} to ask.", f"An owner can run `grant PERSON lead {node.key}`."
        )
    lead_requests.add(ctx.tx, made)
    ask(ctx, made, people)
    ctx.subject, ctx.details["petition"] = node.key, made.id
    return made


def deciders(ctx: Context, request: LeadRequest) -> list[str]:
    """The nearest people who may decide it."""
    org, command, node = ctx.org, wanted(ctx, request), ctx.org.nodes[request.node]
    action: Action = "grant" if isinstance(command, GrantRole) else "review"
    for ring in holders(org, action, node, ctx.now):
        others = (who for who in ring if not org.same_person(who, request.asker))
        if able := [who for who in others if _has_rank(ctx, org.actor(who), command, node)]:
            return able
    return []


def ask(ctx: Context, request: LeadRequest, people: list[str]) -> None:
    ctx.notify(people, request_card(ctx, request), request.id, about=_about(request))


def record(ctx: Context, request: LeadRequest, state: lead_requests.State) -> LeadRequest:
    """Stores the caller's decision, and puts it on every card."""
    request = lead_requests.decide(ctx.tx, request, state, ctx.me.id)
    ctx.rewrite(request.id, request_card(ctx, request), about=_about(request))
    return request


def asked_to_share(ctx: Context, command: Command, node: Node, what: str) -> Reply | None:
    """Sends a `SHARING` command to a lead whose role has no end. Returns None if the caller may run it."""
    if ctx.built_in or _has_rank(ctx, ctx.me, command, node):
        return None
    asked = lead_request(ctx, command, node, f"{ctx.org.name_of(ctx.name)} asks to {what}")
    return said(
        f"Nothing has changed yet. That shares answers with no end date, so it is for a lead of {node.key} "
        "to decide, and one whose role has no end. I have asked.",
        petition=asked.id,
    )


def _has_rank(ctx: Context, actor: Actor, command: Command, node: Node) -> bool:
    """Whether `actor` ranks high enough to give this role, or to share with no end date."""
    if command.words in SHARING:
        return all(for_good(ctx.org, actor, action, node, ctx.now) for action in SHARING[command.words])
    if not isinstance(command, GrantRole):
        return True
    return has_rank(ctx.org, actor, Grant(command.person, command.role, node.key), ctx.now)


def request_card(ctx: Context, lead_request: LeadRequest) -> Message:
    if lead_request.state != "open":
        outcome = "Approved" if lead_request.state == "permitted" else "Declined"
        return Message(
            text=lead_request.summary, note=f"{outcome} by {ctx.org.name_of(lead_request.decider)}"
        )
    channel = json.loads(lead_request.args).get("channel", "")
    buttons = (
        Permit.button("Approve", "primary", id=lead_request.id, channel=channel),
        Decline.button("Decline", id=lead_request.id),
    )
    return Message(text=lead_request.summary, note=lead_request.id, buttons=buttons)


def _about(lead_request: LeadRequest) -> About:
    return [("grant" if lead_request.command == GrantRole.words else "read", lead_request.node)]


def wanted(ctx: Context, lead_request: LeadRequest) -> Command:
    return ctx.catalogue[lead_request.command].model_validate_json(lead_request.args)


def _carry_out(ctx: Context, command: Command, node: Node) -> Reply:
    """Runs what was asked for. A lead whose role has an end, such as a deputy, grants until then."""
    ends = [grant.ends for grant in ctx.held(node) if grant.role == "lead"]
    if not isinstance(command, GrantRole) or ctx.is_owner(node) or not ends or None in ends:
        return command.apply(ctx)
    return command.give(ctx, command.role, None, latest=max(filter(None, ends)))


def may_decide(ctx: Context, lead_request: LeadRequest) -> bool:
    node = ctx.org.nodes[lead_request.node]
    wants: dict[str, tuple[Action, ...]] = {GrantRole.words: ("grant",), **SHARING}
    actions = wants.get(lead_request.command, ("review", "approve"))
    return all(ctx.may(action, node) for action in actions) and not ctx.is_me(lead_request.asker)


def to_decide(ctx: Context) -> Iterator[LeadRequest]:
    for one in lead_requests.waiting(ctx.tx, ctx.org.key):
        if may_decide(ctx, one) and _has_rank(ctx, ctx.me, wanted(ctx, one), ctx.org.nodes[one.node]):
            yield one


def waiting_requests(ctx: Context) -> Iterator[Message]:
    return (request_card(ctx, one) for one in to_decide(ctx))


class RequestAccess(Command):
    """Asks the leads of a project or line to give you a role there."""

    words = "request access"
    form_fields = ("node!", "role")
    writes = True

    node: Annotated[
        NodeKey, help_text("The project or line that you want to join. If left out, this channel's.")
    ] = ""
    role: Annotated[
        Role,
        Option,
        help_text("A viewer reads, a member asks, and a reviewer accepts work. If left out, member."),
    ] = "member"
    as_typed: Annotated[Flag, Shown, help_text("It is none of the projects that you can see.")] = False

    def needs(self, ctx: Context) -> Needs:
        return ()

    def may_be_name(self, text: str, ctx: Context) -> bool:
        return not self.as_typed and super().may_be_name(text, ctx)

    def other_readings(self) -> list[Button]:
        return [self.again("One that I cannot see", as_typed=True)]

    def apply(self, ctx: Context) -> Reply:
        """Sends the request. A hidden node and a missing one get the same reply, so neither is revealed."""
        node = ctx.org.find(self.node) or only_node_named(ctx.org, self.node) if self.node else ctx.here
        if not ctx.me.active:
            raise Refused(why_inactive(ctx.org, ctx.me))
        if node and ctx.knows(node) and (not self.node or ctx.find(self.node)):
            asked = listed([ctx.org.name_of(who) for who in deciders(ctx, self.send(ctx, node))])
            whom = "leads" if self.role in LEAD_GRANTS else "owners"
            names = f": {asked}" if asked and ctx.sees(node) else ""
            return said(
                f"I have asked the {whom} of {node.key}{names}. You will hear from me when they decide."
            )
        sent = ""
        if node:
            with suppress(Refused):
                sent = self.send(ctx, node).id
        is_channel = not self.node or CHANNEL.fullmatch(self.node)
        typed = "a channel's project" if is_channel else f"“{self.node[:80]}”"
        if not is_channel and restricted_place(ctx):  # erasing that project would miss this copy
            typed = f"the project that you named at {minute_of(ctx.now, ctx.org.timezone)}"
        remember(ctx, Asked(typed, self.role, ctx.now, sent))
        return said(
            "If there is such a project and you may ask to join it, I have asked its leads. "
            "I cannot tell you whether a request went out, so if you hear nothing, ask a lead or an owner yourself."
        )

    def send(self, ctx: Context, node: Node) -> LeadRequest:
        if any(grant.role == "deny" for grant, _ in held(ctx.org, ctx.me, node, ctx.now)):
            raise Refused(
                f"You are denied on {node.key}, so I sent no request.",
                "Only a lead or an owner can lift that.",
            )
        profile = ctx.caller.profiles.get(ctx.caller.who)
        handle = enrol(ctx, ctx.me.id)
        guest = ", from outside the firm" if profile and profile.outsider else ""
        who = f"{ctx.org.name_of(handle)} ({ctx.caller.who}{guest})"  # a name alone proves nothing
        grant = GrantRole(person=handle, role=self.role, node=node.key)
        return lead_request(ctx, grant, node, f"{who} asks for the {self.role} role on {node.key}.")


class Deciding(Command):
    writes = True

    id: Annotated[
        str,
        identifier("Q"),
        Picks("request", "Request"),
        help_text("The id on the request's card, which starts with Q-."),
    ]

    def lead_request(self, ctx: Context) -> LeadRequest:
        found = lead_requests.get(ctx.tx, ctx.org.key, self.id)
        if found is None or not may_decide(ctx, found):
            raise Refused(f"There is no request {self.id} that you can decide.")
        node = ctx.org.nodes[found.node]
        if found.command in SHARING and not _has_rank(ctx, ctx.me, wanted(ctx, found), node):
            raise outlasting(node, "a lead")
        return found

    def needs(self, ctx: Context) -> Needs:
        return wanted(ctx, self.lead_request(ctx)).needs(ctx)

    def close(self, ctx: Context, state: lead_requests.State) -> LeadRequest:
        found = self.lead_request(ctx)
        if found.state != "open":
            raise Refused(f"{ctx.org.name_of(found.decider)} has already decided this.")
        found = record(ctx, found, state)
        args = log_arguments.arguments(wanted(ctx, found), ctx).args
        ctx.details |= {"command": found.command, "with": args, "for": found.asker}
        return found


class Permit(Deciding):
    """Approves a request for access or for sharing, with your own rights."""

    words = "permit"

    channel: Annotated[
        Channel,
        Shown,
        help_text("The channel that the request is about, so that its members can be checked."),
    ] = ""

    def apply(self, ctx: Context) -> Reply:
        found = self.lead_request(ctx)
        command = wanted(ctx, found)
        bound = ctx.org.bindings.get(getattr(command, "channel", ""))
        if bound and bound.home != found.node:
            raise Refused(
                "Things have changed since I asked, so nothing was done. That channel is bound to something else.",
                "Decline this request.",
            )
        if ctx.caller.surface.channels and getattr(command, "channel", "") != self.channel:
            # Only the button says which channel's readers to look up.
            return Reply(
                Message(text="Use this button, so that I can check who is in the channel."),
                {},
                (request_card(ctx, found),),
            )
        found = self.close(ctx, "permitted")
        reply = _carry_out(ctx, command, ctx.org.nodes[found.node])
        ctx.notify([found.asker], request_card(ctx, found), about=NOTHING)  # it is their own request
        return reply


class Decline(Deciding):
    """Turns down a request for access or for sharing."""

    words = "decline"

    def apply(self, ctx: Context) -> Reply:
        found = self.close(ctx, "declined")
        ctx.notify([found.asker], request_card(ctx, found), about=NOTHING)  # it is their own request
        return said("Declined.")
