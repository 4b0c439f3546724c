"""Legal holds, which stop both erasure and retention."""

from typing import Annotated

from pydantic import Field

from bot.commands.base import Command, Needs, NodeKey, Option, Prose, help_text
from bot.commands.confirmation import Confirming, Unconfirmed, place_named, projects_named
from bot.commands.context import Context
from bot.messages import BUTTON_CHARACTERS, Message, Reply, counted, said
from storage.records import node_history, retention
from storage.records.retention import Hold
from tree.errors import Refused
from tree.nodes import Node
from tree.people import Action
from tree.times import day_of

MAX_HOLDS = 20  # on one node


def all_holds(ctx: Context) -> list[Hold]:
    holds = retention.of_kind(ctx.tx, ctx.org.key, Hold).values()
    return sorted(holds, key=lambda hold: (hold.node, hold.number))


def held(ctx: Context) -> set[str]:
    """The keys of the nodes on hold. Text of no known node may be about any, so every hold covers it."""
    return {key for hold in all_holds(ctx) for key in ("", *covered(ctx, hold))}


def covered(ctx: Context, hold: Hold) -> set[str]:
    """The keys of all nodes that have been under the hold since it was placed, so that a move cannot escape it."""
    return node_history.ever_below(ctx.tx, ctx.org, [ctx.org.nodes[hold.node]], hold.at)


def reason_for(ctx: Context, hold: Hold) -> str:
    """A hold's reason, if the reader wrote it or may audit its node."""
    return hold.reason if ctx.is_me(hold.who) or ctx.may("audit", ctx.org.nodes[hold.node]) else ""


def described(ctx: Context, hold: Hold) -> str:
    day = day_of(hold.at, ctx.org.timezone)
    return f"Hold {hold.number}: {ctx.org.name_of(hold.who)}, {day}. {reason_for(ctx, hold)}".strip()


def only_an_owner(ctx: Context, node: Node, what: str) -> None:
    if not ctx.is_owner(node):
        raise Refused(f"Only an owner may {what}.", "Ask one.")


class OnRecords(Command):
    node: Annotated[
        NodeKey,
        help_text("The project or line, with all below it. If left out, this channel's, or the whole firm."),
    ] = ""

    def place(self, ctx: Context) -> Node:
        return ctx.node_or_org(self.node)

    def place_with_text(self, ctx: Context) -> Node:
        """Refuses a task type or an overlay, where a hold or a period would seem to apply and cover nothing."""
        if (node := self.place(ctx)).kind in ("task", "overlay"):
            raise Refused(f"No text is kept under {node.label}.", "Name a project, group, line or the org.")
        return node

    def needs(self, ctx: Context) -> Needs:
        """Takes `audit`. On a restricted project an owner needs `grant`, the one right of theirs that reaches it."""
        node = self.place(ctx)
        action: Action = "grant" if node.restricted and ctx.is_owner(node) else "audit"
        return [(action, node)]


class Holding(Confirming, OnRecords):
    reason: Prose

    def check_reason(self, ctx: Context) -> None:
        too_long = len(self.model_dump_json(include={"reason"})) > BUTTON_CHARACTERS
        if too_long and ctx.caller.surface.forms and not self.yes:
            raise Unconfirmed(
                "That reason is too long to confirm with a button.", "Shorten it, or add --yes."
            )


class PlaceHold(Holding):
    """Places a legal hold: nothing in the project or line is erased, by retention or by anybody.

    There can be several, one for each matter. In chat it first shows what would be held.
    """

    words = "hold place"
    form_title, form_fields, form_submit = "Legal hold", ("node", "reason"), "Hold"

    reason: Annotated[
        Prose, Field(min_length=1), help_text("The matter that the hold is for, such as a claim's number.")
    ]

    def apply(self, ctx: Context) -> Reply:
        node = self.place_with_text(ctx)
        others = [hold for hold in all_holds(ctx) if hold.node == node.key]
        if any(ctx.is_me(hold.who) and hold.reason == self.reason for hold in others):
            raise Refused(
                f"Nothing changed: {node.key} already has that hold.", f"See `retention {node.key}`."
            )
        if len(others) >= MAX_HOLDS:
            raise Refused(f"{node.key} already has {MAX_HOLDS} holds.", "Release one that has ended.")
        self.check_reason(ctx)
        below = list(ctx.org.subtree(node))
        what = f"Put {place_named(ctx, node)} on legal hold for “{self.reason}”?{_covering(ctx, node, below)}"
        self.confirm(ctx, what, f"Hold {node.key}", below, node.key, node=node.key)
        hold = Hold(node.key, ctx.name, ctx.now, self.reason, 1 + max((h.number for h in others), default=0))
        retention.put(ctx.tx, ctx.org.key, hold)
        ctx.details["hold"] = hold.number
        release = f"hold release {node.key} REASON" + (f" --hold {hold.number}" if others else "")
        text = f"{ctx.title(node)} is on legal hold, until you or an owner run `{release}`."
        return said(text, node=node.key, hold=hold.number)


class ReleaseHold(Holding):
    """Ends a legal hold. Only whoever placed it, or an owner, may. In chat it asks first."""

    words = "hold release"

    reason: Annotated[
        Prose, Field(min_length=1), help_text("Why the hold can end. Whoever placed it is told.")
    ]
    hold: Annotated[
        int, Option, help_text("The hold's number, if there are several. `retention` shows them.", ge=0)
    ] = 0

    def apply(self, ctx: Context) -> Reply:
        node, holds = self.place(ctx), all_holds(ctx)
        self.check_reason(ctx)
        hold = self.chosen(ctx, node, [hold for hold in holds if hold.node == node.key])
        if not ctx.is_me(hold.who):
            only_an_owner(ctx, node, "release somebody else's hold")
        others = sum(node.key in covered(ctx, other) for other in holds if other != hold)
        still = f" It is still under {counted(others, 'other hold')}." if others else ""
        freed = [ctx.org.nodes[key] for key in covered(ctx, hold)]
        after = still or f" Its text could then be erased.{_covering(ctx, node, freed)}"
        what = f"End this legal hold on {place_named(ctx, node)}?{after}\n{described(ctx, hold)}"
        self.confirm(
            ctx, what, f"Release {node.key}", freed, hold.at, others, node=node.key, hold=hold.number
        )
        if not ctx.is_me(hold.who):
            text = f"{ctx.org.name_of(ctx.name)} released your legal hold on {node.key}: {self.reason}"
            ctx.notify([hold.who], Message(text=text), about=[("know", node.key)])
        retention.drop(ctx.tx, ctx.org.key, hold)
        ctx.details["hold"] = hold.number
        return said(f"The hold on {ctx.title(node)} has ended.{still}", node=node.key, hold=hold.number)

    def chosen(self, ctx: Context, node: Node, holds: list[Hold]) -> Hold:
        fitting = [hold for hold in holds if self.hold in (0, hold.number)]
        if not fitting:
            which = f"no hold {self.hold}" if holds else "no hold of its own"
            raise Refused(f"{node.key} has {which}.", f"See `retention {node.key}`.")
        if len(fitting) == 1:
            return fitting[0]
        lines = [f"{node.key} has {len(holds)} holds. Which should end?", *(described(ctx, h) for h in holds)]
        buttons = (self.again(f"Hold {hold.number}", node=node.key, hold=hold.number) for hold in holds)
        raise Unconfirmed(
            "\n".join(lines), "" if ctx.caller.surface.forms else "\nAdd --hold and its number.", *buttons
        )


def _covering(ctx: Context, node: Node, reached: list[Node]) -> str:
    return "" if node.kind == "project" else f" That covers {projects_named(ctx, reached)}."
