"""Proposing to add, edit, move, retire, roll back or promote a rule or a reference document."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from bot.commands.answers.returners import voices
from bot.commands.base import Command, Flag, Needs, NodeKey, Option, Shown, Takes, Word
from bot.commands.confirmation import Unconfirmed
from bot.commands.context import Context
from bot.commands.proposals.create import BUTTON_ARGUMENTS, Date, Proposing, Resolving, taken_ids
from bot.commands.rules.number_mismatch import WritesRules, early, later_starts, unreadable
from bot.messages import Message, Reply
from storage import requests
from storage.quotes import LEFT_OUT
from tree.changes import Change, carrying_exceptions, kept_after_all, previous, rescheduled, retired, revised
from tree.deliverables.spec_types import typed
from tree.errors import Refused
from tree.keys import fold
from tree.nodes import Node
from tree.prose_check import lookalike_in
from tree.rule_numbers import Mismatch
from tree.rules import Rule, Setting, fresh_names, meaning
from tree.times import day_of, start_of, start_text
from tree.validated_types import DocumentText, Name, RuleId, RuleText, SettingKey, SettingValue

FORM_TEXT = 3_000
NONE = "none"


def _setting(text: str) -> Setting | None:
    key, equals, value = text.partition("=")
    if text.strip().lower() in ("", NONE):
        return None
    if not equals:
        raise ValueError(f'"{text[:80]}" is not KEY=VALUE, such as units.density=US')
    try:
        pair = TypeAdapter(tuple[SettingKey, SettingValue]).validate_python((key, value.strip("\"'“”‘’ ")))
    except ValidationError as invalid:
        raise ValueError(invalid.errors()[0]["msg"].removeprefix("Value error, ")) from None
    return Setting(*pair)


def _checked_setting(text: str) -> str:
    _setting(text)
    return text


Text = Annotated[RuleText, Takes("prose"), Field(title="The rule")]
Sets = Annotated[
    Word, AfterValidator(_checked_setting), Option, Field(title="Setting, such as units.density=US")
]
Overrides = Annotated[Word, Option, Field(title="Ids of the rules that it overrides")]
Effective = Annotated[Date, Field(title="Applies from")]


class Rewording(Resolving, WritesRules):
    """Proposes one rule's text and setting, which have to agree."""

    coauthors: Annotated[tuple[Word, ...], Shown, Field(description="Others whose words led to it")] = ()

    def apply(self, ctx: Context) -> Reply:
        change = self.change(ctx)
        note = _scheduled(ctx, change)
        try:
            change = self.agreed(ctx.org, change)
        except Unconfirmed as asked:
            raise Unconfirmed(f"{asked.cause} {note}".strip(), asked.remedy, *asked.buttons) from None
        for rule in change.rules[:1]:
            self.check(ctx, rule)
        reply = self.proposed(ctx, change, self.coauthors)
        return replace(reply, message=replace(reply.message, note=note)) if note else reply

    def check(self, ctx: Context, rule: Rule) -> None:
        """Raises any further question about the rule."""

    def question(self, cause: str, found: list[Mismatch]) -> Refused:
        (one,) = found
        general = super().question(cause, found)
        if len(self.model_dump_json()) > BUTTON_ARGUMENTS:
            return Unconfirmed(cause, general.remedy)
        keep = self.choosing("Both are right", keep_both=True)
        if len(one.said) == 1:
            ways = [
                self.choosing(f"Set it to {one.setting_from(one.said[0]).value}", use_text=True),
                self.choosing(f"Make the text say {one.setting.value}", use_setting=True),
            ]
        else:
            settings = dict.fromkeys(map(one.setting_from, one.said[:3])) if hasattr(self, "sets") else {}
            ways = [self.choosing(f"Set it to {setting.value}", sets=str(setting)) for setting in settings]
        return Unconfirmed(cause, general.remedy, *ways, keep)


class Worded(Rewording):
    sets: Sets = ""
    enforced: Flag = False
    overrides: Overrides = ""
    effective: Effective = None
    new_key: Flag = False

    def edits(self, ctx: Context) -> dict[str, Any]:
        given = self.model_fields_set
        edits: dict[str, Any] = {"enforced": self.enforced} if "enforced" in given else {}
        if self.sets:
            edits["setting"] = self.setting(ctx)
        if self.overrides:
            names = set(self.overrides.lower().replace(",", " ").split()) - {NONE}
            edits["overrides"] = tuple(sorted(ctx.rule(name.upper()).name for name in names))
        if self.effective:
            edits["effective"] = start_of(self.effective, ctx.org.timezone)
        return edits

    def check(self, ctx: Context, rule: Rule) -> None:
        fits = len(self.model_dump_json()) < BUTTON_ARGUMENTS
        specs = (node.deliverable for node in ctx.org.nodes if node.deliverable)
        doubt = unreadable(rule) if self.sets else ""
        if doubt and rule.setting and any(rule.setting.key in typed(spec).settings for spec in specs):
            values = (rule.setting.value.replace(",", mark) for mark in ("", "."))
            ways = [self.again(f"Set it to {value}", sets=f"{rule.setting.key}={value}") for value in values]
            raise Unconfirmed(f"Nothing is proposed yet. {doubt}", "", *(ways if fits else ()))
        if not self.effective and (days := later_starts(ctx.org, rule, ctx.now)):
            today = day_of(ctx.now, ctx.org.timezone)
            ways = [self.again(f"Start it on {day}", effective=str(day)) for day in days[:3]]
            ways.append(self.again("Start it at once", effective=today))
            raise Unconfirmed(
                f"Nothing is proposed yet. {early(days)}",
                f"Add --effective {days[0]} to start it then, or --effective {today} to start it at once.",
                *(ways if fits else ()),
            )

    def setting(self, ctx: Context) -> Setting | None:
        setting = _setting(self.sets)
        if setting is None or self.new_key:
            return setting
        if near := lookalike_in(ctx.org, setting.key, ctx.reads):
            ways = []
            if len(self.model_dump_json()) < BUTTON_ARGUMENTS:
                ways.append(self.again(f"Use {near}", sets=f"{near}={setting.value}"))
                ways.append(self.again("It is a new key", new_key=True))
            raise Unconfirmed(
                f"Did you mean {near}? No rule sets {setting.key}, so the exact check would compare it with nothing.",
                "If it really is a new key, add --new-key.",
                *ways,
            )
        return setting


class RulePropose(Worded):
    """Proposes a new rule. One that contradicts the rules that it would meet is refused at once.

    `--sets KEY=VALUE` gives it a setting that can be compared exactly. `--enforced` stops any rule below
    from differing. NODE may also be an overlay, or a task type as LINE/TYPE. If the text and the setting give
    different numbers, I ask which is right: `--use-text`, `--use-setting` or `--keep-both`.
    """

    words = "rule propose"
    form_title, form_submit = "Propose a rule", "Propose"
    form_fields = ("text", "node!", "sets", "enforced", "effective", "reason")

    node: NodeKey = ""
    text: Text

    def needs(self, ctx: Context) -> Needs:
        return [("propose", home(ctx, self.node))]

    def change(self, ctx: Context) -> Change:
        name = next(fresh_names("R", taken_ids(ctx)))
        return Change((Rule(name, 1, home(ctx, self.node).key, self.text, **self.edits(ctx)),))


class ProposeFrom(Command):
    """Opens the form for a new rule, with a message's text in it."""

    words = "propose from"
    where = "button"

    text: Annotated[str, Shown] = ""
    speaker: Annotated[Word, Shown, Field(description="The account that wrote the message, unless I did")] = (
        ""
    )
    partly: Annotated[bool, Field(description="The message holds more than this text")] = False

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
    rule: RuleId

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


class RuleEdit(OnRule, Worded):
    """Proposes a new version of a rule. What you leave out stays as it is.

    `--sets none` and `--overrides none` clear those, and `--enforced=no` relaxes the rule. If a later version is
    scheduled, the edit is of that one. With `--current` it is of today's, and the later one still starts on its day.
    """

    words = "rule edit"

    text: Text = ""
    current: Annotated[Flag, Field(description="Edit today's version, and keep what is scheduled")] = False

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
        if edits.keys() == {"effective"} and ctx.now < rule.starts < edits["effective"]:
            raise Refused(
                f"{rule.id} is approved to start on {start_text(rule.starts, ctx.org.timezone)}, "
                "and a later date would not put it off.",
                "Call it off with `rule rollback` or `rule retire`, and propose it again for the later date.",
            )
        if replace(rule, **edits) == rule:
            return Change()
        return Change((revised(ctx.org, rule, follows=rule.version if today else 0, **edits),))


class RuleMove(OnRule, Resolving):
    """Proposes to give a rule another home. Both homes must approve."""

    words = "rule move"

    node: NodeKey

    def change(self, ctx: Context) -> Change:
        rule, to = self.latest(ctx), home(ctx, self.node)
        if to.key == rule.home:
            return Change()
        return carrying_exceptions(ctx.org, Change((revised(ctx.org, rule, home=to.key),)), ctx.now)


class RuleRetire(OnRule):
    """Proposes to end a rule or a document. Its versions stay in the history."""

    words = "rule retire"

    def change(self, ctx: Context) -> Change:
        rule = ctx.rule(self.rule)
        if not ctx.org.last_wording(rule.name, ctx.now):
            raise Refused(f"{rule.name} is already retired.")
        return Change((retired(ctx.org, rule.name), *kept_after_all(ctx.org, rule.name, ctx.now)))


class RuleRollback(OnRule, Rewording):
    """Proposes an earlier version of a rule as its next one."""

    words = "rule rollback"

    version: Annotated[str, Field(pattern=r"^[vV]?\d{1,6}$")]

    def change(self, ctx: Context) -> Change:
        latest = ctx.rule(self.rule)
        old = ctx.version(latest, self.version)
        if old is latest:
            return Change()
        kept = kept_after_all(ctx.org, latest.name, ctx.now)
        again = revised(ctx.org, old, home=latest.home, effective=0.0)
        return Change((again, *(rule for rule in kept if not (again.enforced and rule.clashes(again)))))


class Promote(OnRule):
    """Proposes a project's rule or document to its line. On approval, identical copies in its projects retire."""

    words = "promote"

    def is_intended(self, ctx: Context) -> bool:
        return ctx.names_a_rule(self.rule)

    def change(self, ctx: Context) -> Change:
        rule = self.latest(ctx)
        project = ctx.org.nodes[rule.home]
        line = ctx.org.line_of(project)
        if project.kind != "project" or line is None:
            raise Refused(
                f"{rule.name} is not a project's own.", f"`rule move {rule.name} NODE` moves any rule."
            )
        if rule.starts > ctx.now:
            starts = start_text(rule.starts, ctx.org.timezone)
            raise Refused(f"{rule.id} does not apply until {starts}.", "Promote it then.")
        copies = [retired(ctx.org, copy.name) for copy in _copies(ctx, rule, line)]
        change = Change((revised(ctx.org, rule, home=line.key), *copies), promotion=True)
        return carrying_exceptions(ctx.org, change, ctx.now)


class DocPropose(Proposing):
    """Proposes a reference document, or a new version of the one with that title.

    It is inherited, versioned and cited like a rule. Claude reads a large one through `documents.read`.
    """

    words = "doc propose"
    form_title, form_submit = "Propose a document", "Propose"

    node: NodeKey
    title: Name
    text: Annotated[DocumentText, Takes("prose")]

    def needs(self, ctx: Context) -> Needs:
        return [("propose", home(ctx, self.node))]

    def change(self, ctx: Context) -> Change:
        return _document(ctx, home(ctx, self.node), self.title, self.text)


class DocLoad(Proposing):
    """Like `doc propose`, with the text from a UTF-8 file."""

    words = "doc load"
    where = "cli"

    node: NodeKey
    title: Name
    file: Path

    def needs(self, ctx: Context) -> Needs:
        return [("propose", home(ctx, self.node))]

    def change(self, ctx: Context) -> Change:
        from storage.firm_file.rules import read_document

        return _document(ctx, home(ctx, self.node), self.title, read_document(self.file))


def _scheduled(ctx: Context, change: Change) -> str:
    """Whoever edits a rule has today's wording in mind, but the edit builds on its latest version."""
    coming = previous(ctx.org, change.rules[0]) if change.rules else None
    if coming is None or coming.retired or coming.starts <= ctx.now:
        return ""
    sets = f" with {coming.setting}" if coming.setting else ""
    starts = f"{coming.id} is approved to start on {start_text(coming.starts, ctx.org.timezone)}{sets}."
    numbers = {
        (one.setting, one.effective, *re.findall(r"\d+", one.text)) for one in (coming, change.rules[0])
    }
    alone = f"To change today's alone, use `rule edit {coming.name} --current`."
    if not ctx.org.in_force(coming.name, ctx.now):
        alone = ""
    if len(numbers) == 1:
        return f"{starts} This rewords that version, and today's stays as it is until then. {alone}".strip()
    return f"{starts} This would replace that version, so today's numbers would undo what it changes. {alone}".strip()


def home(ctx: Context, key: str) -> Node:
    node = ctx.node(key)
    if node.kind == "group":
        raise Refused(
            f"{node.key} is a group, which carries no rules.", "Use its line or one of its projects."
        )
    return node


def _document(ctx: Context, node: Node, title: str, text: str) -> Change:
    same = (rule for rule in reversed(ctx.org.standing(node.key, ctx.now)) if fold(rule.title) == fold(title))
    old = next(same, None)
    if old:
        return Change((revised(ctx.org, old, text=text, effective=0.0),)) if old.text != text else Change()
    return Change((Rule(next(fresh_names("D", taken_ids(ctx))), 1, node.key, text, title=title),))


def _copies(ctx: Context, rule: Rule, line: Node) -> Iterator[Rule]:
    """Behind a wall, and in the archive, a project's rules are not the line's to touch."""
    sense = _sense(rule)
    for project in ctx.org.subtree(line):
        if project.kind != "project" or project.restricted or project.state == "archived":
            continue
        for other in ctx.org.rules_at(project.key, ctx.now):
            if (
                other.name != rule.name
                and other is ctx.org.history(other.name)[-1]
                and _sense(other) == sense
            ):
                yield other


def _sense(rule: Rule) -> tuple[object, ...]:
    setting = rule.setting and (rule.setting.key, meaning(rule.setting.value))
    return rule.title, rule.text.split(), setting, rule.enforced, set(rule.overrides)
