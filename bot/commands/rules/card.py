"""One rule or document, with buttons for what its reader may do about it."""

from dataclasses import replace
from typing import Annotated

from bot.commands.base import Command, Needs, NodeKey, Option, help_text
from bot.commands.context import Context
from bot.commands.rules.history import History
from bot.commands.rules.rights import may_change
from bot.commands.rules.wording import approval, effect, retirement, rule_data, wording
from bot.messages import OPEN_FORM, Button, Fact, Message, Reply
from tree.access import highest_places
from tree.errors import Refused
from tree.lineage import exemptions_on, reaches
from tree.nodes import Node
from tree.rules import Rule
from tree.times import start_text
from tree.validated_types import RuleId

PAGE_LENGTH = 6_000


class ShowRule(Command):
    """Shows one rule, or a document's text, with buttons to edit it, retire it or ask for an exception."""

    words = "rule show"
    form_title, form_fields, form_submit = "Open a rule", ("rule",), "Open"

    rule: Annotated[RuleId, help_text("The id of the rule or document, as `rules` shows it.")]
    node: Annotated[
        NodeKey, help_text("The project or line whose exceptions to show. If left out, this channel's.")
    ] = ""
    page: Annotated[int, Option, help_text("The page of a long document. If left out, the first.", ge=1)] = 1

    def is_intended(self, ctx: Context) -> bool:
        return ctx.names_a_rule(self.rule)

    def needs(self, ctx: Context) -> Needs:
        ctx.rule(self.rule)
        return [("rules", ctx.node(self.node))] if self.node else []

    def apply(self, ctx: Context) -> Reply:
        latest, place = ctx.rule(self.rule), self.place(ctx)
        today = ctx.org.in_force(latest.name, ctx.now)
        rule = today if today and ctx.reads(today.home) else latest
        pages = [wording(rule, ctx.org)]
        if rule.title:
            pages = [rule.text] if ctx.caller.surface.whole_lists else _pages(rule.text)
        if self.page > len(pages):
            raise Refused(f"{rule.name} has no page {self.page}.", f"Its last is {len(pages)}.")
        turning = [
            self.again(label, page=page)
            for label, page in (("Previous page", self.page - 1), ("Next page", self.page + 1))
            if 1 <= page <= len(pages)
        ]
        buttons, why_not = _offers(ctx, latest, place)
        paging = f"Page {self.page} of {len(pages)} · " if turning else ""
        message = Message(
            f"{rule.id}: {rule.title}" if rule.title else rule.id,
            text="Retired." if rule.retired else pages[self.page - 1],
            facts=tuple(_standing(ctx, rule, place)),
            note=f"{paging}{approval(ctx.org, rule)}\n{why_not}".strip(),
            buttons=(*turning, *buttons) if ctx.caller.surface.forms else (),
        )
        return Reply(message, rule_data(rule) | {"retired": rule.retired})

    def place(self, ctx: Context) -> Node | None:
        node = ctx.node(self.node) if self.node else ctx.here
        if node and node.kind == "task":
            node = ctx.org.nodes[node.parent]
        return node if node and ctx.sees(node) else None


def _pages(text: str) -> list[str]:
    """Splits at the end of a line where there is one, and loses nothing."""
    pages, start = [], 0
    while len(text) - start > PAGE_LENGTH:
        end = text.rfind("\n", start + PAGE_LENGTH // 2, start + PAGE_LENGTH) + 1 or start + PAGE_LENGTH
        pages.append(text[start:end])
        start = end
    return [*pages, text[start:]]


def _standing(ctx: Context, rule: Rule, place: Node | None) -> list[Fact]:
    zone, facts = ctx.org.timezone, []
    for coming in ctx.org.upcoming(rule.name, ctx.now):
        if coming.retired:
            facts.append(("Upcoming", retirement(ctx.org, coming, ctx.now)))
        elif ctx.reads(coming.home):
            facts.append(("Upcoming", f"From {start_text(coming.starts, zone)}: {wording(coming, ctx.org)}"))
    for exemption in exemptions_on(ctx.org, place) if place else ():
        if exemption.rule == rule.name and not exemption.over(ctx.now):
            facts.append(("Exception", effect(exemption, zone)))
    return facts


def _offers(ctx: Context, rule: Rule, place: Node | None) -> tuple[list[Button], str]:
    """The buttons that would work for the caller, and why any is missing."""
    home, history = ctx.org.nodes[rule.home], History.button("History", rule=rule.name)
    if not ctx.org.last_wording(rule.name, ctx.now):
        return [history], ""
    buttons, why_not = [history], ""
    if may_change(ctx, home):
        edit = Button("Edit…", "rule edit", {"rule": rule.name, "current": rule.retired})
        if rule.title:
            edit = _form("New version…", "doc load", node=home.key, title=rule.title)
        buttons = [edit, history, _form("Retire…", "rule retire", rule=rule.name)]
        if rule.title and not ctx.may("propose", home):
            del buttons[0]
            why_not = f"A new version comes from somebody with a role on {home.key}."
        elif (
            not (rule.title or rule.retired)
            and rule.starts > ctx.now
            and ctx.org.in_force(rule.name, ctx.now)
        ):
            today = Button("Edit today's…", "rule edit", {"rule": rule.name, "current": True})
            buttons[:1] = today, replace(edit, label="Edit the upcoming…")
    elif home.source:
        why_not = "Another firm shares this, and only they can change it."
    else:
        why_not = "You cannot propose a change to this. A lead can."
    if place and ctx.may("propose", place) and reaches(ctx.org, home.key, place):
        buttons.append(_form("Ask for an exception…", "exception request", rule=rule.name, node=place.key))
    elif not place and ctx.actor and highest_places(ctx.org, ctx.me, "propose", ctx.now):
        buttons.append(_form("Ask for an exception…", "exception request", rule=rule.name))
    return buttons, why_not


def _form(label: str, command: str, **args: str) -> Button:
    return Button(label, OPEN_FORM, {"command": command, "args": args})
