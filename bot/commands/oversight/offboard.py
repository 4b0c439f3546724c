"""Ends all of a leaver's roles in one step, having first shown what that will do."""

from dataclasses import replace
from typing import Annotated

from bot.commands.access.derived_roles import lacks_a_lead
from bot.commands.access.grants import enrol, holder_name, holding
from bot.commands.base import Needs, Who, help_text
from bot.commands.confirmation import Confirming, Unconfirmed
from bot.commands.context import Context
from bot.commands.oversight.hand_on import HandOver
from bot.messages import Button, Message, Reply, counted, listed, said
from tree.access import nearest_holders
from tree.errors import Refused
from tree.grant_limits import following_sources, keeping_an_owner, leads_lost
from tree.people import Grant, Person, is_group

ITEMS_NAMED = 8


class Offboard(Confirming):
    """Ends all of a leaver's roles, under all their accounts, and hands on the work that waited for them.

    Only an owner does this, and it shows what will happen first. Unlike `deny`, it stops nobody else's
    answers. To bring somebody back, an owner grants them a role.
    """

    words = "offboard"
    form_title, form_fields, form_submit = "Offboard a leaver", ("person",), "Show what happens"
    asks_scripts = True

    person: Annotated[Who, help_text("Who is leaving the firm.")]

    def is_intended(self, ctx: Context) -> bool:
        return ctx.principal(self.person) is not None

    def needs(self, ctx: Context) -> Needs:
        if not ctx.is_owner():
            raise Refused(
                "Only an owner offboards somebody.", "A lead can `revoke` the roles that they gave."
            )
        return [("grant", ctx.org.root)]

    def apply(self, ctx: Context) -> Reply:
        if is_group(ctx.somebody(self.person)):
            raise Refused("Only a person can be offboarded.", "`revoke` takes a group's role away.")
        handle = enrol(ctx, self.person)
        leaving = Leaving(ctx, ctx.org.people[handle])
        if leaving.person.left and not leaving.roles:
            return said(f"{leaving.name} has already been offboarded.", **leaving.data())
        what = "\n".join(
            [f"Offboard {leaving.name} ({listed([*leaving.person.accounts])})?", *leaving.plan()]
        )
        try:
            self.confirm(ctx, what, "Offboard", (), handle, *leaving.terms())
        except Unconfirmed as question:
            roles = Button("Their roles, as a workbook", "access", {"person": self.person, "workbook": True})
            question.buttons += (roles,) if question.buttons else ()
            raise
        text = "\n".join([f"{leaving.name} is offboarded.", *leaving.outcome()])
        reply = Reply(Message(text=text), leaving.data())
        ctx.details["left"] = handle
        ctx.org = leaving.without_roles
        leaving.work.carry_out()
        leaving.tell_restricted()
        return reply


class Leaving:
    """All that offboarding one person changes, worked out before anything does."""

    def __init__(self, ctx: Context, person: Person) -> None:
        self.ctx, self.person, self.name = ctx, person, ctx.org.name_of(person.id)
        org, now = ctx.org, ctx.now
        names = {person.id, *person.accounts, *person.aliases}
        # A deny stays. It is what keeps answers out of the channels that they can still read.
        own = [grant for grant in org.grants if grant.principal in names and grant.role != "deny"]
        self.roles = sorted((grant for grant in own if grant.live(now)), key=lambda grant: grant.id)
        self.denies = [g for g in org.grants if g.principal in names and g.role == "deny" and g.live(now)]
        self.without_roles = keeping_an_owner(org, org.drop(*own).put(replace(person, left=True)), now)
        self.after = after = following_sources(self.without_roles, now)
        self.dependent = sorted(after.grants.since(self.without_roles.grants)[1], key=lambda grant: grant.id)
        joined = set(org.actor(person.id).principals[1:])
        self.groups = sorted({g.principal for g in org.grants if g.principal in joined and g.role != "deny"})
        led = {grant.home for grant in (*self.roles, *self.dependent) if grant.role == "lead"}
        self.leaderless = [node for node in leads_lost(org, after, now) if not node.restricted]
        self.leaderless += [org.nodes[key] for key in sorted(led) if lacks_a_lead(after, org.nodes[key], now)]
        self.work = HandOver(ctx, person.id, after)

    def terms(self) -> list[str]:
        """What must be as the card showed it."""
        return [*(grant.id for grant in (*self.roles, *self.dependent)), *self.groups]

    def plan(self) -> list[str]:
        others = self._named(self.dependent, with_holder=True)
        return [
            f"This ends {counted(len(self.roles), 'role')}{self._named(self.roles)}.",
            *([f"These depend on theirs, and end too{others}."] if self.dependent else []),
            *self._leaderless(),
            *self.work.lines(),
            *self._left_to_do(),
        ]

    def outcome(self) -> list[str]:
        """The gate adds what depended on their roles, and what has lost its lead."""
        ended = f"Ended {counted(len(self.roles), 'role')}{self._named(self.roles)}."
        return [ended, *self.work.lines(), *self._left_to_do()]

    def _shown(self, grants: list[Grant]) -> list[Grant]:
        return [grant for grant in grants if self.ctx.may("grant", self.ctx.org.nodes[grant.home])]

    def _named(self, grants: list[Grant], with_holder: bool = False) -> str:
        org = self.ctx.org
        names = [
            (f"{org.name_of(grant.principal)} as " if with_holder else "") + holding(grant, org.timezone)
            for grant in self._shown(grants)
        ]
        most = len(names) if self.ctx.caller.surface.whole_lists else ITEMS_NAMED
        return f": {listed(names, most)}" if names else ""

    def _leaderless(self) -> list[str]:
        lost = [node for node in self.leaderless if self.ctx.may("grant", node)]
        lines = []
        if keys := [node.key for node in lost if not node.restricted]:
            lines.append(f"That leaves {listed(keys)} with no lead of its own. The next up will hear.")
        if keys := [node.key for node in lost if node.restricted]:
            lines.append(
                f"That leaves restricted {listed(keys)} with no lead. Work there that needs one waits until an "
                "owner names one."
            )
        return lines

    def _left_to_do(self) -> list[str]:
        lines = []
        if groups := list(dict.fromkeys(holder_name(self.ctx, group) for group in self.groups)):
            lines.append(
                f"They get no more roles from {listed(groups)}. Take them out of it in the chat app too."
            )
        if not self.person.deactivated:
            lines.append(
                "I go on answering others in the channels that they are in, and they can read that. "
                "Remove them from those channels, or deactivate their account."
            )
        if not self.person.deactivated and self.ctx.org.bindings.at(self.ctx.org.key):
            lines.append(
                "Until then, if they can read the whole firm's channel, I answer there about no project."
            )
        if denies := self._shown(self.denies):
            homes = listed([grant.home for grant in denies])
            lines.append(f"They stay denied on {homes}, so that is still not posted where they can read it.")
        return lines

    def tell_restricted(self) -> None:
        """Only a restricted project's own people can see who is in its private channels."""
        ctx = self.ctx
        through_groups = (grant for grant in ctx.org.grants if grant.principal in self.groups)
        for key in sorted({grant.home for grant in (*self.roles, *through_groups)}):
            node = ctx.org.nodes[key]
            if node.restricted and ctx.org.bindings.at(key) and not self.person.deactivated:
                text = (
                    f"{self.name} has left the firm. They read the channels of {key} until you remove them."
                )
                leads = nearest_holders(self.after, "grant", node, ctx.now)
                ctx.notify(leads, Message(text=text), about=[("grant", key)])

    def data(self) -> dict[str, object]:
        ended = [{"node": grant.home, "role": grant.role} for grant in self._shown(self.roles)]
        return {"person": self.person.id, "ended": ended, **self.work.data()}
