"""Exceptions: asking for one, ending one early, and seeing which rules have many."""

import re
from collections import Counter
from dataclasses import replace
from typing import Annotated

from bot.commands.base import Coming, Command, Needs, NodeKey, Option, Picks, Prose, Takes, help_text
from bot.commands.context import Context
from bot.commands.proposals.create import propose, taken_ids
from bot.commands.rules.wording import effect
from bot.messages import Message, Reply, counted, said, section
from bot.tools import catalogue
from tree.changes import Change, ended
from tree.errors import Refused
from tree.lineage import reached, reaches
from tree.nodes import Node
from tree.org import Org
from tree.policy import askers, asking_node, tool_policy
from tree.rules import Exemption, fresh_names
from tree.times import end_of
from tree.validated_types import Day, RuleId

LISTED_IN_CHAT = 60


class ExceptionRequest(Command):
    """Asks to lift one rule for a project or line until a date. Whoever can approve that rule decides.

    With a tool such as web.search in place of RULE, it lifts an inherited `ask`, and those who set that
    decide.
    """

    words = "exception request"
    writes = operator = True
    form_title, form_submit = "Ask for an exception", "Ask"
    form_fields = ("rule", "node!", "until", "reason", "keep")

    rule: Annotated[
        RuleId,
        help_text(
            "The rule's id, or a tool such as web.search that should stop asking.",
            title="Rule, or a tool that asks first",
        ),
    ]
    node: Annotated[NodeKey, help_text("The project or line to excuse. If left out, this channel's.")] = ""
    reason: Annotated[
        Prose, help_text("Why the exception is needed. Those who decide on it read this.", min_length=1)
    ]
    until: Annotated[
        Day, Takes("date"), Coming, Option, help_text("The exception's last day. It then ends by itself.")
    ]
    keep: Annotated[
        str,
        help_text(
            "A version to follow instead, such as 2. If left out, the rule is lifted.",
            pattern=r"^([vV]?\d{1,6})?$",
            title="Earlier version to keep",
        ),
        Option,
    ] = ""

    def needs(self, ctx: Context) -> Needs:
        return [("propose", ctx.node(self.node))]

    def apply(self, ctx: Context) -> Reply:
        change = self.change(ctx)
        return propose(ctx, change, self.reason)

    def change(self, ctx: Context) -> Change:
        node, ends = ctx.node(self.node), end_of(self.until, ctx.org.timezone)
        if node.kind == "task":
            raise Refused("An exception is for a line, group, project or overlay.", f"Use {node.parent}.")
        if ends <= ctx.now:
            raise Refused("That end date has passed.", "Give a date in the future.")
        blank = Exemption(next(fresh_names("X", taken_ids(ctx))), "", node.key, ends, self.reason)
        tool, history = self.rule.lower(), ctx.org.history(self.rule)
        if catalogue.names().could_name_a_tool(tool) and not (history and ctx.reads(history[-1].home)):
            exemption = replace(blank, rule=tool, asked_by=self.asking(ctx, node, tool))
        else:
            exemption = self.to_a_rule(ctx, node, blank)
        return Change(exemptions=((None, exemption),))

    def asking(self, ctx: Context, node: Node, tool: str) -> tuple[str, ...]:
        """The nodes whose `ask` the exception would lift."""
        if self.keep or node.kind == "overlay":
            raise Refused("An exception for a tool is for a line, group or project, and keeps no version.")
        decision, found = tool_policy(ctx.org, tool, node), askers(ctx.org, tool, node)
        if decision.verdict == "deny":
            raise Refused(
                f"{tool} is off in {node.key}: {decision.reason}", "An exception lifts only an ask."
            )
        if (own := asking_node(ctx.org, tool, node)) and own[0] is node:
            raise Refused(
                f"{node.key} itself asks before {own[1]}.", f"Use `policy remove ask {own[1]} {node.key}`."
            )
        if not found:
            raise Refused(f"No policy above {node.key} asks before {tool}, so it needs no exception.")
        return found

    def to_a_rule(self, ctx: Context, node: Node, blank: Exemption) -> Exemption:
        rule = ctx.rule(self.rule)
        if not ctx.org.last_wording(rule.name, ctx.now) or not reaches(ctx.org, rule.home, node):
            raise Refused(f"{rule.name} does not reach {node.key}, so it needs no exception there.")
        pinned = ctx.version(rule, self.keep) if self.keep else None
        if pinned and pinned.starts > ctx.now:
            raise Refused(f"{pinned.id} does not apply yet.", "An exception keeps an earlier version.")
        for other in ctx.org.exemptions.at(node.key):  # of two in one place, the one that ends later holds
            if other.rule == rule.name and other.live(ctx.now) and other.ends > blank.ends:
                raise Refused(
                    f"{node.key} has a longer exception to {rule.name}, so this one would have no effect.",
                    f"To replace it, first have it ended with `exception end {other.id}`.",
                )
        return replace(blank, rule=rule.name, pinned=pinned)


class ExceptionEnd(Command):
    """Ends an exception now. You must be able to approve the rule that it lifts."""

    words = "exception end"
    writes = True

    id: Annotated[
        RuleId,
        Picks("exception", "Exception"),
        help_text("The exception's id, which starts with X-. `exceptions` lists them."),
    ]

    def exemption(self, ctx: Context) -> Exemption:
        padded = re.sub(r"^X-(?=[0-9]$)", "X-0", self.id.upper())  # X-1 is X-01
        found = next(filter(None, map(ctx.org.exemptions.get, (self.id, self.id.upper(), padded))), None)
        if found is None or found.over(ctx.now) or not _visible(ctx, found):
            raise Refused(
                f"There is no live exception {self.id} that you can see.", "`exceptions` lists them."
            )
        return found

    def needs(self, ctx: Context) -> Needs:
        return [("approve", _decided_at(ctx.org, self.exemption(ctx)))]

    def apply(self, ctx: Context) -> Reply:
        found = self.exemption(ctx)
        ctx.org = ctx.org.put(ended(found, ctx.now))
        ctx.details["rules"] = [found.rule]
        return said(f"{found.id} has ended, and {afterwards(found)}.")


class Exceptions(Command):
    """Lists live exceptions, with a count for each rule, so that one which everyone is excused from stands out."""

    words = "exceptions"

    node: Annotated[
        NodeKey, help_text("A project or line to list them for. If left out, all that you can see.")
    ] = ""

    def needs(self, ctx: Context) -> Needs:
        return [("rules", ctx.node(self.node))] if self.node else []

    def apply(self, ctx: Context) -> Reply:
        org, top = ctx.org, ctx.node(self.node).key if self.node else ctx.org.key
        live = [
            e
            for e in org.exemptions
            if not e.over(ctx.now) and org.within(org.nodes[e.home], top) and _visible(ctx, e)
        ]
        counts = Counter(exemption.rule for exemption in live)
        totals = [(name, _share(ctx, name, live)) for name, _ in counts.most_common()]
        seen = sorted((e for e in live if ctx.sees(org.nodes[e.home])), key=lambda e: e.ends)
        shown = seen if ctx.caller.surface.whole_lists else seen[:LISTED_IN_CHAT]
        facts = (
            *totals,
            *section(
                "Ending soonest first", [(e.rule, f"{effect(e, org.timezone)}: {e.reason}") for e in shown]
            ),
        )
        data = {"counts": counts, "exceptions": [{"id": e.id, "rule": e.rule, "node": e.home} for e in seen]}
        more = len(seen) - len(shown)
        note = f"And {more:,} more that end later. Name a project or line to see its own." if more else ""
        return Reply(
            Message("Exceptions", text="" if live else "There are none.", facts=facts, note=note), data
        )


def to_end(ctx: Context) -> list[Exemption]:
    """Those that `exceptions` lists and the caller may end, soonest first."""
    seen = (one for one in ctx.org.exemptions if not one.over(ctx.now) and ctx.sees(ctx.org.nodes[one.home]))
    mine = (one for one in seen if ctx.may("approve", _decided_at(ctx.org, one)))
    return sorted(mine, key=lambda one: one.ends)


def afterwards(exemption: Exemption) -> str:
    """What holds once it has ended."""
    if exemption.asked_by:
        return f"{exemption.rule} asks first in {exemption.home} again"
    return f"{exemption.rule} applies to {exemption.home} again"


def _decided_at(org: Org, exemption: Exemption) -> Node:
    """The rule's home, or the nearest node whose `ask` it lifts."""
    return org.nodes[exemption.asked_by[-1] if exemption.asked_by else org.history(exemption.rule)[-1].home]


def _visible(ctx: Context, exemption: Exemption) -> bool:
    homes = exemption.home, _decided_at(ctx.org, exemption).key
    return any(ctx.sees(ctx.org.nodes[key]) for key in homes)


def _share(ctx: Context, name: str, live: list[Exemption]) -> str:
    org, its = ctx.org, [exemption for exemption in live if exemption.rule == name]
    home = _decided_at(org, its[0])
    projects = {node.key for node in reached(org, [home]) if node.kind == "project"}
    excused = projects & {node.key for exemption in its for node in org.subtree(org.nodes[exemption.home])}
    reach = counted(len(projects), "project")
    return f"{counted(len(its), 'exception')}, excusing {len(excused):,} of the {reach} it reaches"
