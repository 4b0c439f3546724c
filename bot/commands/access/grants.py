"""Giving and taking access."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import count
from typing import Annotated, Any, Literal

from pydantic import Field

from bot.commands.access.channel_readers import read_in_channels
from bot.commands.base import (
    Coming,
    Command,
    Flag,
    Needs,
    NodeKey,
    Option,
    Several,
    Shown,
    Takes,
    Who,
    help_text,
)
from bot.commands.confirmation import Confirming, Unconfirmed, place_named, projects_named
from bot.commands.context import Context, RefusedWithButtons
from bot.commands.identities import OPERATOR
from bot.messages import Form, Reply, counted, listed, said
from storage import orgs
from tree import grant_limits
from tree.access import decide, held
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org
from tree.people import EVERYONE, RESERVED_HANDLES, Grant, Person, Role, everyone_on, is_everyone, is_group
from tree.times import Instant, date_of, end_of, end_text
from tree.validated_types import Day

GUEST_DAYS = 90

Until = Annotated[Day | None, Takes("date"), Coming, Option, Field(title="Last day")]
Shorten = Annotated[Flag, help_text("Confirms an end date for something that has none now.")]


class Granting(Command):
    """A command that changes one person's or group's access to one node."""

    writes = True

    person: Who

    def place(self, ctx: Context) -> Node:
        node = ctx.node(getattr(self, "node", ""))
        if node.kind == "task":
            raise Refused("A task type holds no grants.", f"Use its line, {node.parent}.")
        return node

    def needs(self, ctx: Context) -> Needs:
        return [("grant", self.place(ctx))]

    def give(
        self,
        ctx: Context,
        role: Role | Literal["deny"],
        until: Day | None,
        deputy: bool = False,
        latest: Instant | None = None,
        who: str = "",
    ) -> Reply:
        """Grants the role or deny, and says what changed.

        With no `until`, it ends at `latest` or at a guest's limit. A role that is already held for longer is
        kept.
        """
        node, principal, zone = self.place(ctx), enrol(ctx, who or self.person), ctx.org.timezone
        person, name = ctx.org.people.get(principal), ctx.org.name_of(principal)
        back = _bring_back(ctx, person) if role != "deny" and person and person.left else ""
        if role != "deny" and person and person.outsider:
            guests = end_of(date_of(ctx.now, zone) + timedelta(days=GUEST_DAYS), zone)
            latest = min(guests, latest or guests)
        ends = end_of(until, zone) if until else latest
        if role != "deny" and (roster := ctx.caller.rosters.get(principal)) and not roster.accounts:
            why = "It is empty, or a public channel."
            if roster.outsiders:
                why = "Its members are guests, or the app lacks the permission User.Read.All to tell."
            raise Refused(f"{roster.name or principal} would give nobody a role.", why)
        grant = Grant(principal, role, node.key, ends, ctx.name, deputy=deputy)
        had, longer = ctx.org.grants.get(grant.id), grant_limits.cut_short(ctx.org, grant, ctx.now)
        if deputy and had and had.in_file(ctx.now):
            raise Refused(f"{name} is already {holding(had, zone)}.")
        if longer and longer.in_file(ctx.now) and not until:
            return said(f"{name} is already {holding(longer, zone)}.{back}", grant=grant.id)
        ctx.org = grant_limits.give(ctx.org, ctx.me, grant, ctx.now)
        if longer and longer.ends is None and not getattr(self, "shorten", False):
            raise Unconfirmed(
                f"{name} is already {holding(longer, zone)}, with no end, so I changed nothing.",
                f"To end that after {until}, add --shorten.",
                self.again(f"End it after {until}", shorten=True, node=node.key),
            )
        was = f" (was {term(had, zone)})" if had and had.live(ctx.now) and had.ends != ends else ""
        sees = decide(ctx.org, ctx.org.actor(principal), "rules", node, ctx.now)
        but = f" That has no effect for now: {sees.reason}" if person and role != "deny" and not sees else ""
        return said(f"{name} is now {holding(grant, zone)}{was}.{back}{but}", grant=grant.id)


def _bring_back(ctx: Context, person: Person) -> str:
    """Only an owner undoes an offboarding, since the roles of their groups come back with it."""
    if not ctx.is_owner():
        raise Refused(
            f"{ctx.org.name_of(person.id)} has been offboarded.",
            "An owner brings them back, by granting them a role.",
        )
    ctx.org = ctx.org.put(replace(person, left=False))
    ctx.details["back"] = person.id
    return " That undoes their offboarding, so they also have the roles of any group that they are still in."


class GrantRole(Granting):
    """Gives people, a user group or a private channel's members a role on a project or line.

    PERSON may be several, or `everyone`: all in the chat workspace but guests, now and later.

    ROLE is viewer, member, reviewer, lead, auditor, admin or owner. A lead grants the first four, and an
    owner any. A group or channel holds at most member. Nobody grants to themselves. A guest's role
    ends after 90 days, unless `--until` names another last day.
    """

    words = "grant"
    form_title, form_fields, form_submit = "Grant a role", ("person", "role", "node!", "until"), "Grant"
    operator = True

    person: Annotated[
        Who, Several, help_text("Who gets the role: people, a user group, a private channel, or everyone.")
    ]
    role: Annotated[
        Role, help_text("A viewer reads, a member asks, a reviewer accepts work, and a lead approves.")
    ]
    node: Annotated[
        NodeKey,
        help_text("Where the role holds, with all below it. If left out, this channel's project or line."),
    ] = ""
    until: Annotated[
        Until, help_text("The role ends after this day. If left out, only a guest's role ends.")
    ] = None
    shorten: Shorten = False
    several: Annotated[Flag, Shown, help_text("Its form lets you pick several people.", exclude=True)] = False

    @classmethod
    def form(cls, only: Sequence[str] = (), **args: Any) -> Form:
        if args.get("person") == EVERYONE:
            return replace(super().form(cls.form_fields[1:], **args), title="Grant to everyone")
        form = super().form(only, **args)
        if args.get("several"):
            return replace(
                form, fields=(replace(form.fields[0], label="People", kind="people"), *form.fields[1:])
            )
        return form

    def people_named(self, platform: str) -> list[str]:
        named = dict.fromkeys(filter(None, (one.strip().removeprefix("@") for one in self.person.split(","))))
        return [everyone_on(platform) if one.lower() == EVERYONE and platform else one for one in named]

    def is_intended(self, ctx: Context) -> bool:
        people = self.people_named("")
        return "," not in self.person or all(ctx.principal(who) or who[0].isupper() for who in people)

    def apply(self, ctx: Context) -> Reply:
        people = [one for who in self.people_named("") or [self.person] for one in _meant(ctx, who)]
        if len(people) > 1 or is_everyone(people[0]):
            return self._give_each(ctx, people)
        if ctx.built_in is OPERATOR and self.role == "owner" and not grant_limits.owners(ctx.org, ctx.now):
            # The way back in for an org whose last owner has left.
            grant = Grant(enrol(ctx, people[0]), "owner", self.place(ctx).key, None, OPERATOR.name)
            grant_limits.check_shape(ctx.org, grant)
            ctx.org = ctx.org.put(replace(ctx.org.people[grant.principal], left=False))
            ctx.org = ctx.org.put(grant)
            return said(f"{grant.principal} is now {holding(grant, ctx.org.timezone)}.", grant=grant.id)
        return self.give(ctx, self.role, self.until, who=people[0])

    def _give_each(self, ctx: Context, people: list[str]) -> Reply:
        """Either all of them get the role, or nobody does."""
        replies = []
        for who in dict.fromkeys(map(ctx.somebody, people)):
            try:
                replies.append(self.give(ctx, self.role, self.until, who=who))
            except Refused as refusal:
                if type(refusal) is not Refused or len(people) == 1:
                    raise
                cause = f"Nobody got the role, because of {ctx.org.name_of(who)}. {refusal.cause}"
                raise Refused(cause, refusal.remedy) from None
        lines, ids = [reply.message.text for reply in replies], [reply.data["grant"] for reply in replies]
        if groups := list(filter(is_everyone, people)):
            lines.append("That covers whoever joins later, but no guest. It gives you nothing yourself.")
            if not all(group in ctx.org.rosters for group in groups):
                lines.append("It starts once the running bot has read who is in the firm.")
        return said("\n".join(lines), grant=ids[0], grants=ids)


def _meant(ctx: Context, who: str) -> list[str]:
    """`everyone` is one group for each chat platform that the firm uses."""
    if who.removeprefix("@").lower() != EVERYONE or ctx.org.person(EVERYONE):
        return [who]
    platforms = dict.fromkeys(id.partition(":")[0] for id in orgs.workspaces_of(ctx.tx, ctx.org.key))
    if not platforms:
        raise Refused("I know of no chat workspace yet, so not who is in the firm.", "Start the bot first.")
    return list(map(everyone_on, platforms))


class Delegate(Granting):
    """Makes someone your deputy as lead until a date. It ends sooner if your own role does.

    What a deputy grants or denies ends with their role.
    """

    words = "delegate"

    person: Annotated[Who, help_text("Who stands in for you.")]
    node: Annotated[NodeKey, help_text("The project or line that you lead. If left out, this channel's.")] = (
        ""
    )
    until: Annotated[Day, Takes("date"), Coming, Option, help_text("Their last day as your deputy.")]

    def apply(self, ctx: Context) -> Reply:
        if not grant_limits.own_leads(ctx.org, ctx.me, self.place(ctx), ctx.now):
            raise Refused("Only a lead in their own right names a deputy.")
        return self.give(ctx, "lead", self.until, deputy=True)


class Deny(Confirming, Granting):
    """Shuts someone out of a project, or a line and all below it, whatever they were granted.

    While it lasts, nobody gets answers there in a channel that they can read, which includes every public one.
    In chat it asks first. `revoke PERSON deny NODE` lifts it.
    """

    words = "deny"

    person: Annotated[Who, help_text("The person or group to shut out.")]
    node: Annotated[
        NodeKey, help_text("The project or line to shut them out of. If left out, this channel's.")
    ] = ""
    until: Annotated[
        Until, help_text("The last day that they are shut out. If left out, it lasts until you lift it.")
    ] = None
    shorten: Shorten = False

    def is_intended(self, ctx: Context) -> bool:
        return ctx.principal(self.person) is not None

    def apply(self, ctx: Context) -> Reply:
        reply = self.give(ctx, "deny", self.until)
        if ctx.org.grants is ctx.stored.grants:
            return reply
        node, principal = self.place(ctx), ctx.somebody(self.person)
        name, below = ctx.org.name_of(principal), list(ctx.org.subtree(node))
        effect = _effect_on_others(ctx, name, node, {one.key for one in below})
        what = f"Shut {name} out of {place_named(ctx, node)}{f' until {self.until}' if self.until else ''}?"
        if node.kind not in ("project", "overlay"):
            what += f" That covers {projects_named(ctx, below)}."
        self.confirm(ctx, f"{what}{effect}", "Deny", below, principal, node.key, effect, node=node.key)
        return replace(reply, message=replace(reply.message, text=reply.message.text + effect))


def _effect_on_others(ctx: Context, name: str, node: Node, below: set[str]) -> str:
    """Warns that a deny affects others too, because no answer is posted where the denied person can read it."""
    if node.kind == "overlay":
        return ""
    homes = [ctx.org.nodes[binding.home] for binding in ctx.org.bindings if binding.home in below]
    bound = counted(
        sum(not home.restricted or ctx.knows(home) for home in homes), "channel is", "channels are"
    )
    return (
        f"\nWhile this lasts I answer nobody about {node.key} in any public channel, or in a private one that "
        f"{name} is in ({bound} bound there). To stop only {name}, revoke their role instead."
    )


class Revoke(Granting):
    """Takes a role away, or lifts a deny."""

    words = "revoke"

    person: Annotated[Who, help_text("The person, user group or channel that holds it, or everyone.")]
    role: Annotated[
        Literal["viewer", "member", "reviewer", "lead", "auditor", "admin", "owner", "deny"],
        help_text("The role to take away, or deny to let them back in."),
    ]
    node: Annotated[
        NodeKey, help_text("The project or line where it was given. If left out, this channel's.")
    ] = ""

    def apply(self, ctx: Context) -> Reply:
        people, node = _meant(ctx, self.person), self.place(ctx)
        having = [who for who in people if Grant(who, self.role, node.key).id in ctx.org.grants]
        replies = [self._take(ctx, ctx.somebody(who), node) for who in having or people[:1]]
        return said("\n".join(reply.message.text for reply in replies), **replies[0].data)

    def _take(self, ctx: Context, principal: str, node: Node) -> Reply:
        name = ctx.org.name_of(principal)
        found = [
            ctx.org.grants.get(Grant(principal, self.role, above.key).id) for above in ctx.org.path(node)
        ]
        if (grant := found.pop()) is None:
            above = next((one for one in found if one and one.live(ctx.now)), None)
            remedy = f"It comes from {above.home}; revoke it there." if above else f"See `grants {node.key}`."
            if above and node.restricted and self.role in ("viewer", "member", "reviewer", "lead"):
                remedy, above = f"It is restricted, so their role on {above.home} does not reach it.", None
            ways = []
            if above and ctx.may("grant", ctx.org.nodes[above.home]):
                ways.append(
                    self.again(f"Revoke it on all of {above.home}", person=principal, node=above.home)
                )
            if above and self.role != "deny":
                ways.append(Deny.button(f"Shut them out of {node.key}…", person=principal, node=node.key))
            raise RefusedWithButtons(f"{name} holds no {self.role} on {node.key} itself.", remedy, *ways)
        ctx.org = grant_limits.take(ctx.org, ctx.me, grant, ctx.now)
        if kept := ctx.org.grants.get(grant.id):
            text = f"The deputy's extension is undone. {name} is still {holding(kept, ctx.org.timezone)}"
            return said(f"{text}, as a lead decided.", grant=grant.id)
        actor, also = ctx.org.actor(principal), ""
        if self.role != "deny" and (still := decide(ctx.org, actor, "rules", node, ctx.now)):
            left = [role_on(one) for one, blocked in held(ctx.org, actor, node, ctx.now) if not blocked]
            also = f" They are still {listed(list(dict.fromkeys(left)))}." if left else f" {still.reason}"
        if self.role != "deny" and decide(ctx.org, actor, "read", node, ctx.now).ungranted:
            also += read_in_channels(ctx, node)
        if not grant.live(ctx.now):
            ended = f"It had already ended: {name} was {holding(grant, ctx.org.timezone)}."
            return said(f"{ended}{also}", grant=grant.id)
        return said(f"{name} is no longer {role_on(grant)}.{also}", grant=grant.id)


def term(grant: Grant, zone: str) -> str:
    return "with no end" if grant.ends is None else f"until {end_text(grant.ends, zone)}"


def role_on(grant: Grant) -> str:
    return f"{'denied' if grant.role == 'deny' else grant.role} on {grant.home}"


def holding(grant: Grant, zone: str) -> str:
    until = "" if grant.ends is None else f" {term(grant, zone)}"
    why = " (break-glass)" if grant.break_glass else f" (deputy for {grant.grantor})" if grant.deputy else ""
    return f"{role_on(grant)}{until}{why}"


def standing_of(org: Org, who: str) -> str:
    """What marks a person out in a list of roles. It is empty for staff in good standing."""
    if (person := org.person(who)) is None:
        return ""
    return (
        "offboarded"
        if person.left
        else "deactivated"
        if person.deactivated
        else "guest"
        if person.outsider
        else ""
    )


def holder_name(ctx: Context, principal: str) -> str:
    """A private channel goes unnamed to those outside its project, since it may bear that project's name."""
    binding = ctx.org.bindings.get(principal.removeprefix("channel:"))
    hidden = binding and (home := ctx.org.nodes[binding.home]).restricted and not ctx.sees(home)
    return "a private channel" if hidden else ctx.org.name_of(principal)


def enrol(ctx: Context, who: str) -> str:
    """Returns the principal for `who`, first storing a new account's person or a group's members."""
    principal = ctx.somebody(who)
    if roster := ctx.caller.rosters.get(principal):
        ctx.org = ctx.org.put(roster)
        ctx.actor = ctx.actor and ctx.org.actor(ctx.actor.id)
    person = ctx.org.people.get(principal)
    if person and any(p.outsider for account, p in ctx.caller.profiles.items() if account in person.accounts):
        ctx.org = ctx.org.put(replace(person, outsider=True))
    if person or is_group(principal):
        return principal
    profile = ctx.caller.profiles.get(principal)
    name = profile.name if profile else ""
    stem = re.sub(r"\W+", "-", name.lower()).strip("-")[:50] or principal
    handles = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    handle = next(h for h in handles if not ctx.org.person(h) and h not in RESERVED_HANDLES)
    ctx.org = ctx.org.put(Person(handle, (principal,), name, outsider=bool(profile and profile.outsider)))
    ctx.actor = ctx.actor and ctx.org.actor(ctx.actor.id)
    return handle
