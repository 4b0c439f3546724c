"""Showing a tool policy, and proposing a whole one or a change of one entry."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import TypeAdapter, ValidationError

from bot.commands.base import Command, Needs, NodeKey, Option, Word, help_text
from bot.commands.confirmation import WaysOut
from bot.commands.context import Context
from bot.commands.field_errors import in_plain_words
from bot.commands.proposals.create import Proposing
from bot.commands.proposals.exceptions import ExceptionRequest
from bot.commands.proposals.node_changes import INHERIT, OnNode, node_change
from bot.commands.rules.policy_effects import WORDS, by_verdict, tools_of, unmatched, verdicts, web_notes
from bot.commands.rules.wording import effect
from bot.messages import Button, Message, Reply, section
from bot.tools import catalogue
from tree.changes import Change
from tree.errors import BadUsage, Refused
from tree.keys import fold
from tree.nodes import Node
from tree.policy import APP_LEAVES, Traits, askers, lifts_on
from tree.validated_types import Domain, Pattern

Patterns = Annotated[Word, Option]


class ShowPolicy(Command):
    """Shows which tools Claude may use, and the policies that decide it. Deny beats ask, and ask beats allow."""

    words = "policy"
    local = True

    node: Annotated[
        NodeKey, help_text("The project, line or task type to show it for. If left out, this channel's.")
    ] = ""

    def needs(self, ctx: Context) -> Needs:
        return [("rules", ctx.node(self.node))]

    def apply(self, ctx: Context) -> Reply:
        org, node = ctx.org, ctx.node(self.node)
        path = [above for above in org.path(node) if above.kind != "group"]
        found = verdicts(org, node, tools_of(org), ctx.now)
        lifts = []
        for lift in lifts_on(org, node, ctx.now):
            text, decision = effect(lift, org.timezone), found.get(lift.rule)
            if decision is not None and decision.verdict != "allow":
                text += f", but still {WORDS[decision.verdict]} here. {decision.reason}"
            lifts.append((lift.rule, text))
        patterns = {one for n in path for one in (*(n.policy.allow or ()), *n.policy.ask, *n.policy.deny)}
        facts = (
            *((above.label, str(above.policy)) for above in path),
            *section("Exceptions", lifts),
            *section("So here", by_verdict(found)),
            *web_notes(found),
            *(("Note", note) for note in unmatched(org, patterns)),
        )
        data = {
            "policy": [
                {"node": n.key, "allow": n.policy.allow, "ask": n.policy.ask, "deny": n.policy.deny}
                for n in path
            ],
            "tools": {tool: decision.verdict for tool, decision in found.items()},
        }
        return Reply(Message(f"Tool policy for {path[-1].title}", facts=facts), data)


class PolicyPropose(OnNode):
    """Proposes a tool policy. Each list that you give replaces the present one, and the others stay.

    To change one entry, use `policy add` or `policy remove`.
    """

    words = "policy propose"
    form_title, form_submit = "Propose a policy", "Propose"

    node: Annotated[
        NodeKey,
        help_text("The project, line or task type whose policy changes. If left out, this channel's."),
    ] = ""
    allow: Annotated[
        Patterns, help_text("Tools that Claude may use, such as files.*,calculate. Or none, or inherit.")
    ] = ""
    ask: Annotated[
        Patterns,
        help_text("Tools that need a person's confirmation each time, with commas between. Or none."),
    ] = ""
    deny: Annotated[Patterns, help_text("Tools that Claude may never use, with commas between. Or none.")] = (
        ""
    )
    domains: Annotated[
        Patterns, help_text("Websites that Claude may reach, such as astm.org. Or none, or inherit.")
    ] = ""
    mode: Annotated[
        Literal["", "default", "plan", "unattended"],
        Option,
        help_text("plan lets Claude change nothing. unattended denies whatever would ask first."),
    ] = ""
    confirmer: Annotated[
        Literal["", "asker", "reviewer", "lead"], Option, help_text("Who confirms a tool that asks first.")
    ] = ""

    def change(self, ctx: Context) -> Change:
        node = _governed(ctx.node(self.node))
        lists: dict[str, Any] = {
            name: text for name in ("mode", "confirmer") if (text := getattr(self, name))
        }
        for name in ("allow", "ask", "deny", "domains"):
            if text := getattr(self, name):
                inherits = text.lower() == INHERIT and name in ("allow", "domains")
                words = [word for word in text.replace(",", " ").split() if word.lower() != "none"]
                lists[name] = None if inherits else tuple(_entry(name, word) for word in words)
        return node_change(node, policy=replace(node.policy, **lists))


class OnEntry(Proposing):
    list: Annotated[
        Literal["allow", "ask", "deny", "domains"], help_text("Which of the policy's lists to change.")
    ]
    entry: Annotated[Word, help_text("Such as web.search, files.* or astm.org.", title="Tool or domain")]
    node: Annotated[
        NodeKey,
        help_text("The project, line or task type whose policy changes. If left out, this channel's."),
    ] = ""

    def needs(self, ctx: Context) -> Needs:
        return [("propose", ctx.node(self.node))]

    def with_entries(self, node: Node, entries: tuple[str, ...]) -> Change:
        lists: dict[str, Any] = {self.list: entries}
        return replace(node_change(node, policy=replace(node.policy, **lists)), one_entry=True)


class PolicyAdd(OnEntry):
    """Proposes one more entry for a policy's allow, ask, deny or domains list, and leaves the rest as it is."""

    words = "policy add"
    form_title, form_submit = "Add to a policy", "Propose"

    def change(self, ctx: Context) -> Change:
        node, entry = _governed(ctx.node(self.node)), _entry(self.list, self.entry)
        entries = getattr(node.policy, self.list)
        if entries is None and self.list == "domains":
            raise Refused(
                f"{node.key} has no list of domains, and a list of one would shut out all the others.",
                f"If you mean that, use `policy propose {node.key} --domains {entry}`.",
            )
        if entries is None and node.restricted and entry in APP_LEAVES:
            return node_change(node, policy=replace(node.policy, allow=("*", entry)))  # it keeps its tools
        if entries is None and node.kind != "org":
            raise _inherits_allow(ctx, node, entry)
        if entry in (entries or ()):
            raise Refused(f"{node.key} already lists {entry} under {self.list}.")
        return self.with_entries(node, (*(entries or ()), entry))


class PolicyRemove(OnEntry):
    """Proposes to take one entry off a policy's list, and leaves the rest as it is."""

    words = "policy remove"
    form_title, form_submit = "Remove from a policy", "Propose"

    def change(self, ctx: Context) -> Change:
        node, entry = _governed(ctx.node(self.node)), fold(self.entry)
        entries = getattr(node.policy, self.list) or ()
        if entry in entries:
            return self.with_entries(node, tuple(other for other in entries if other != entry))
        entry = _entry(self.list, entry)
        cause = f"{node.key} does not list {entry} under {self.list}."
        if self.list == "ask" and (button := lifting(ctx, node, entry)):
            raise WaysOut(f"{cause} It inherits that.", _how_to_lift(node, entry), button)
        if self.list == "allow":
            raise Refused(cause, f"To switch it off there, use `policy add deny {entry} {node.key}`.")
        raise Refused(cause, f"`policy {node.key}` shows where each entry comes from.")


def lifting(ctx: Context, node: Node, tool: str) -> Button | None:
    """Asks for an exception, if something above this node asks before this tool."""
    if "*" in tool or node.kind == "task" or not askers(ctx.org, tool, node):
        return None
    only = ("until!", "reason!")
    return ExceptionRequest.form_button("Ask for an exception…", only=only, rule=tool, node=node.key)


def _inherits_allow(ctx: Context, node: Node, entry: str) -> Refused:
    """Refuses to start an allow list, since a list of one would switch off every other tool."""
    tools = tools_of(ctx.org)
    decision = verdicts(ctx.org, node, {entry: tools.get(entry, Traits())}, ctx.now)[entry]
    cause = f"{node.key} has no allow list: it takes what is allowed above it. "
    cause += f"For {entry} that means “{WORDS[decision.verdict]}”: {decision.reason}"
    if decision.verdict == "ask" and (button := lifting(ctx, node, entry)):
        return WaysOut(cause, _how_to_lift(node, entry), button)
    return Refused(cause, "" if decision else "Propose the change where that is decided.")


def _how_to_lift(node: Node, tool: str) -> str:
    return f"To stop the asking there: `exception request {tool} {node.key} REASON --until DATE`."


def _governed(node: Node) -> Node:
    if node.kind in ("group", "overlay"):
        raise Refused(f"{node.label} holds no policy.", "Use the org, a line, a project or a task type.")
    return node


def _entry(list_name: str, word: str) -> str:
    if "," in word:
        raise BadUsage("Give one entry at a time, with no comma.")
    try:
        shape: TypeAdapter[str] = TypeAdapter(Domain if list_name == "domains" else Pattern)
        return shape.validate_python(word, context=catalogue.names())
    except ValidationError as invalid:
        raise BadUsage(in_plain_words(invalid.errors()[0]) + ".") from None
