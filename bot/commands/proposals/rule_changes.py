"""Proposing to add, edit, move, retire or roll back a rule."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Any

from bot.commands.answers.returners import voices
from bot.commands.base import Command, Flag, Needs, NodeKey, Shown, Word, help_text
from bot.commands.context import Context
from bot.commands.proposals.create import Proposing, Resolving, taken_ids
from bot.commands.proposals.rule_options import Rewording, Text, Worded
from bot.commands.rules.rights import led_below
from bot.messages import Form, Message, Reply
from storage import requests
from storage.quotes import LEFT_OUT
from tree.changes import Change, carrying_exceptions, retired, revised
from tree.errors import Refused
from tree.nodes import Node
from tree.rule_schedule import rescheduled, restored
from tree.rules import Rule, fresh_names
from tree.times import start_text
from tree.validated_types import RuleId

FORM_TEXT = 3_000


class RulePropose(Worded):
    """Proposes a new rule. One that contradicts the rules that it would meet is refused at once.

    Name a task type as LINE/TYPE. If the text and the setting give different numbers, I ask which is right.
    """

    words = "rule propose"
    form_title, form_submit = "Propose a rule", "Propose"
    form_fields = ("text", "node!", "sets", "enforced", "effective", "reason")

    node: Annotated[
        NodeKey,
        help_text("The project, line, overlay or task type that it is for. If left out, this channel's."),
    ] = ""
    text: Annotated[Text, help_text("One instruction, worded as you would say it to a colleague.")]

    def needs(self, ctx: Context) -> Needs:
        return [("propose", rule_home(ctx, self.node))]

    def change(self, ctx: Context) -> Change:
        name = next(fresh_names("R", taken_ids(ctx)))
        return Change((Rule(name, 1, rule_home(ctx, self.node).key, self.text, **self.edits(ctx)),))


class ProposeFrom(Command):
    """Opens the form for a new rule, with a message's text in it."""

    words = "propose from"
    where = "button"

    text: Annotated[str, Shown, help_text("The message's text, to start the rule from.")] = ""
    speaker: Annotated[
        Word, Shown, help_text("The account that wrote the message. Empty if the bot did.")
    ] = ""
    partly: Annotated[bool, help_text("Whether the message holds more than this text.")] = False

    def needs(self, ctx: Context) -> Needs:
        return [("propose", ctx.node(""))] if ctx.here else []

    def apply(self, ctx: Context) -> Reply:
        if len(self.text) > FORM_TEXT:
            raise Refused(
                f"That message is over {FORM_TEXT:,} characters.", "Use `rule propose` with its gist."
            )
        node, coauthors = ctx.here.key if ctx.here else "", [self.speaker]
        if not self.speaker:
            turns = requests.thread(ctx.tx, ctx.caller.channel, ctx.caller.thread)
            coauthors = voices(ctx.tx, ctx.org, turns)
        form = RulePropose.form(text=self.text, node=node, coauthors=coauthors)
        return Reply(Message(form=replace(form, text=LEFT_OUT) if self.partly else form))


class OnRule(Proposing):
    rule: Annotated[RuleId, help_text("The id of the rule or document, as `rules` shows it.")]

    def needs(self, ctx: Context) -> Needs:
        return [("propose", ctx.org.nodes[ctx.rule(self.rule).home])]

    def latest(self, ctx: Context) -> Rule:
        rule = ctx.rule(self.rule)
        if rule.retired and rule.starts > ctx.now and (kept := ctx.org.last_wording(rule.name, ctx.now)):
            raise Refused(
                f"{rule.name} is due to retire on {start_text(rule.starts, ctx.org.timezone)}.",
                f"Change the rule that replaces it, or keep it with `rule rollback {rule.name} {kept.version}`. "
                f"`rule edit {rule.name} --current` changes it until then.",
            )
        if rule.retired:
            raise Refused(f"{rule.name} is retired.", f"`rule rollback {rule.name} VERSION` brings it back.")
        return rule


class FromBelow(OnRule):
    """A change that the lead of any place which the rule reaches may propose. The rule's own approvers decide."""

    def needs(self, ctx: Context) -> Needs:
        if place := led_below(ctx, ctx.org.nodes[ctx.rule(self.rule).home]):
            # No right on that place is named, or its restricted name could go up the tree unasked.
            ctx.details["authority"] = [f"{ctx.name} leads a place that the rule reaches."]
            ctx.shown.add(("propose", place.key))
            return ()
        return super().needs(ctx)


class RuleEdit(FromBelow, Worded):
    """Proposes a new version of a rule. What you leave out stays as it is.

    `--sets none` and `--overrides none` clear those, and `--enforced=no` relaxes the rule. If a later version is
    scheduled, the edit is of that one. With `--current` it is of today's, and the later one still starts on its day.
    `--effective` alone brings a version forward or puts it off, even one in force.
    """

    words = "rule edit"
    form_title, form_submit = "Edit a rule", "Propose"

    text: Annotated[Text, help_text("The whole new wording. If left out, the wording stays.")] = ""
    current: Annotated[Flag, help_text("Edits today's version, and keeps the one that is scheduled.")] = False
    began_at: Annotated[int, Shown, help_text("The rule's latest version when its form was filled in.")] = 0

    @classmethod
    def form(cls, only: Sequence[str] = (), **args: Any) -> Form:
        """Only a form that was filled in from the rule has its box for `enforced`, since an empty one relaxes it."""
        asked = ["text", "reason"] if args.get("rule") else ["rule"]
        if args.get("began_at"):
            asked[1:1] = ["sets", "enforced", *([] if args.get("current") else ["effective"])]
        return super().form(only or asked, **args)

    def apply(self, ctx: Context) -> Reply:
        latest = ctx.rule(self.rule)
        if self.began_at not in (0, latest.version):
            raise Refused(
                f"{latest.name} has changed since you opened this form, and your edit would undo that.",
                "Copy what you wrote, and press Edit again.",
            )
        asks_nothing = not (self.text or self.began_at or self.edits(ctx))
        if asks_nothing and ctx.caller.surface.forms:
            return Reply(Message(form=self.filled_in(ctx)))
        return super().apply(ctx)

    def filled_in(self, ctx: Context) -> Form:
        rule = self.todays(ctx) or self.latest(ctx)
        fits = len(rule.text) <= FORM_TEXT
        form = self.form(
            rule=rule.name,
            current=self.current,
            began_at=ctx.rule(self.rule).version,
            text=rule.text if fits else "",
            sets=str(rule.setting or ""),
            enforced=rule.enforced,
            reason=self.reason,
        )
        lines = [f"This proposes a new version of {rule.id}, for all of {ctx.org.nodes[rule.home].label}."]
        if rule.starts > ctx.now:
            lines.append(f"That version starts on {start_text(rule.starts, ctx.org.timezone)}.")
        if not fits:
            lines.append("Its wording is too long to show here, and stays if you leave the box empty.")
        source = self.button("Edit…", rule=rule.name, current=self.current)
        return replace(form, title=f"Edit {rule.name}", text=" ".join(lines), source=source)

    def edits(self, ctx: Context) -> dict[str, Any]:
        """A form that was filled in showed the setting, so an empty box clears it."""
        return ({"setting": None} if self.began_at else {}) | super().edits(ctx)

    def proposed(self, ctx: Context, change: Change, coauthors: Iterable[str] = ()) -> Reply:
        if change.rules and (rule := change.rules[0]).follows:
            coming = rescheduled(ctx.org, rule, ctx.org.upcoming(rule.name, ctx.now))
            change = replace(change, rules=(*change.rules, *coming))
        return super().proposed(ctx, change, coauthors)

    def todays(self, ctx: Context) -> Rule | None:
        """The version to edit with `--current`, if that is not the latest anyway."""
        name = ctx.rule(self.rule).name
        if not (self.current and ctx.org.upcoming(name, ctx.now)):
            return None
        if self.effective:
            raise Refused("--current changes the rule as soon as it is approved.", "Leave out --effective.")
        if (rule := ctx.org.in_force(name, ctx.now)) is None:
            raise Refused(f"{name} does not apply yet.", "Leave out --current to edit the scheduled version.")
        if not ctx.reads(rule.home):
            raise Refused(f"Today's version of {name} is one that you cannot see.")
        return rule

    def change(self, ctx: Context) -> Change:
        today = self.todays(ctx)
        rule = today or self.latest(ctx)
        edits: dict[str, Any] = self.edits(ctx) | ({"text": self.text} if self.text else {})
        if rule.name in edits.get("overrides", ()):
            raise Refused("A rule cannot override itself.")
        if rule.title and any(edits.get(name) for name in ("setting", "enforced", "overrides")):
            raise Refused(f"{rule.name} is a document, which has only text.", "Propose a rule that cites it.")
        if replace(rule, **edits) == rule:
            return Change()
        return Change((revised(ctx.org, rule, follows=rule.version if today else 0, **edits),))


class RuleMove(OnRule, Resolving):
    """Proposes to move a rule to another project or line. Both places must approve."""

    words = "rule move"

    node: Annotated[NodeKey, help_text("The project or line to move it to, or the whole firm.")]

    def change(self, ctx: Context) -> Change:
        rule, to = self.latest(ctx), rule_home(ctx, self.node)
        if to.key == rule.home:
            return Change()
        return carrying_exceptions(ctx.org, Change((revised(ctx.org, rule, home=to.key),)), ctx.now)


class RuleRetire(FromBelow):
    """Proposes to end a rule or a document. Its versions stay in the history."""

    words = "rule retire"
    form_title, form_submit = "Retire a rule", "Propose"

    @classmethod
    def form(cls, only: Sequence[str] = (), **args: Any) -> Form:
        if only or not args.get("rule"):
            return super().form(only, **args)
        text = f"This proposes to end {args['rule']} everywhere that it applies. Its history stays."
        return replace(super().form(("reason",), **args), text=text)

    def change(self, ctx: Context) -> Change:
        rule = ctx.rule(self.rule)
        if not ctx.org.last_wording(rule.name, ctx.now):
            raise Refused(f"{rule.name} is already retired.")
        return Change((retired(ctx.org, rule.name),))


class RuleRollback(FromBelow, Rewording):
    """Proposes an earlier version of a rule as its next one. One whose day is still to come keeps that day."""

    words = "rule rollback"

    version: Annotated[
        str,
        help_text("The version to bring back, such as 2. `history` lists them.", pattern=r"^[vV]?\d{1,6}$"),
    ]

    def change(self, ctx: Context) -> Change:
        latest = ctx.rule(self.rule)
        old = ctx.version(latest, self.version)
        if old is latest:
            return Change()
        return Change((replace(restored(ctx.org, old, ctx.now), home=latest.home),))


def rule_home(ctx: Context, key: str) -> Node:
    node = ctx.node(key)
    if node.kind == "group":
        raise Refused(
            f"{node.key} is a group, which carries no rules.", "Use its line or one of its projects."
        )
    return node
