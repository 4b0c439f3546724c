"""The options that commands which word a rule share, and the questions asked before it is proposed."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from bot.commands.base import Flag, Option, Shown, Takes, Word, help_text
from bot.commands.confirmation import Unconfirmed
from bot.commands.context import Context
from bot.commands.field_errors import in_plain_words
from bot.commands.proposals.create import Date, Resolving, as_landed
from bot.commands.rules.number_mismatch import WritesRules, early, later_starts, unreadable
from bot.messages import BUTTON_CHARACTERS, Reply
from tree.changes import Change, previous
from tree.compiler import compile_rules
from tree.deliverables.limit_units import new_doubts
from tree.deliverables.spec_types import typed
from tree.errors import Refused
from tree.prose_check import lookalike_in
from tree.rule_numbers import Mismatch, unset_limit
from tree.rule_schedule import put_off
from tree.rules import Rule, Setting
from tree.times import day_of, start_of, start_text
from tree.validated_types import RuleText, SettingKey, SettingValue

NONE = "none"
OPPOSITES = {"yes": "no", "no": "yes", "true": "false", "false": "true"}


def _setting(text: str) -> Setting | None:
    key, equals, value = text.partition("=")
    if text.strip().lower() in ("", NONE):
        return None
    if not equals:
        raise ValueError(f'"{text[:80]}" is not KEY=VALUE, such as units.density=US')
    try:
        pair = TypeAdapter(tuple[SettingKey, SettingValue]).validate_python((key, value.strip("\"'“”‘’ ")))
    except ValidationError as invalid:
        raise ValueError(in_plain_words(invalid.errors()[0])) from None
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
    """Proposes one rule's text and setting, after checking that they agree."""

    coauthors: Annotated[
        tuple[Word, ...], Shown, help_text("Others whose words led to the rule. They cannot approve it.")
    ] = ()

    def apply(self, ctx: Context) -> Reply:
        change = self.change(ctx)
        note = _scheduled(ctx, change)
        try:
            change = self.agreed(ctx.org, change)
        except Unconfirmed as asked:
            raise Unconfirmed(f"{asked.cause} {note}".strip(), asked.remedy, *asked.buttons) from None
        for rule in change.rules[:1]:
            self.check(ctx, rule)
            self.check_unit(ctx, change)
        reply = self.proposed(ctx, change, self.coauthors)
        return replace(reply, message=replace(reply.message, note=note)) if note else reply

    def check(self, ctx: Context, rule: Rule) -> None:
        """Raises any further question about the rule."""

    def check_unit(self, ctx: Context, change: Change) -> None:
        """Asks about a limit whose words do not show the unit that a check would read it in."""
        for doubt in new_doubts(ctx.org, as_landed(ctx, change), ctx.now):
            if doubt.rule.name != change.rules[0].name or (doubt.stated and self.keep_both):
                continue
            label = f"It means {doubt.setting.value}"
            ways = []
            if hasattr(self, "sets") and not doubt.is_other_unit:
                ways = [self.choosing(label, keep_both=True, sets=str(doubt.setting), text=doubt.rule.text)]
            fits = len(self.model_dump_json()) + len(doubt.rule.text) < BUTTON_CHARACTERS
            raise Unconfirmed(f"Nothing is proposed yet. {doubt}", doubt.remedy, *(ways if fits else ()))

    def question(self, cause: str, found: list[Mismatch]) -> Refused:
        (one,) = found
        general = super().question(cause, found)
        if len(self.model_dump_json()) > BUTTON_CHARACTERS:
            return Unconfirmed(cause, general.remedy)
        if one.kept:
            other = OPPOSITES.get(one.setting.value.lower()) if one.kept == "setting" else None
            if other and hasattr(self, "sets"):
                turn = self.choosing(f"Set it to {other}", sets=f"{one.setting.key}={other}")
                agree = self.choosing(f"It is still {one.setting.value}", keep_both=True)
                return Unconfirmed(cause, general.remedy, turn, agree)
            return general
        keep = self.choosing("Both are right", keep_both=True)
        if len(one.choices) == 1:
            ways = [
                self.choosing(f"Set it to {one.setting_from(one.choices[0]).value}", use_text=True),
                self.choosing(f"Make the text say {one.setting.value}", use_setting=True),
            ]
        else:
            settings = dict.fromkeys(map(one.setting_from, one.choices[:3])) if hasattr(self, "sets") else {}
            ways = [self.choosing(f"Set it to {setting.value}", sets=str(setting)) for setting in settings]
        return Unconfirmed(cause, general.remedy, *ways, keep)


class Worded(Rewording):
    """A command with options for a rule's setting, enforcement, overrides and start date."""

    sets: Annotated[
        Sets, help_text("A value that can be checked exactly, as KEY=VALUE. none means no setting.")
    ] = ""
    enforced: Annotated[Flag, help_text("Stops any line or project below from having a different rule.")] = (
        False
    )
    overrides: Annotated[
        Overrides,
        help_text("The ids of inherited rules that it sets aside, with commas between. none means no rules."),
    ] = ""
    effective: Annotated[
        Effective, help_text("The first day that it applies, if that is later than its approval.")
    ] = None
    new_key: Annotated[
        Flag, help_text("Confirms that the setting's key is new, and not a misspelling of one in use.")
    ] = False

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
        fits = len(self.model_dump_json()) < BUTTON_CHARACTERS
        specs = (node.deliverable for node in ctx.org.nodes if node.deliverable)
        doubt = unreadable(rule) if self.sets else ""
        if doubt and rule.setting and any(rule.setting.key in typed(spec).settings for spec in specs):
            values = (rule.setting.value.replace(",", mark) for mark in ("", "."))
            ways = [self.again(f"Set it to {value}", sets=f"{rule.setting.key}={value}") for value in values]
            raise Unconfirmed(f"Nothing is proposed yet. {doubt}", "", *(ways if fits else ()))
        if not (self.sets or rule.setting or rule.retired):
            self.check_unset(ctx, rule, fits)
        if not self.effective and (days := later_starts(ctx.org, rule, ctx.now)):
            today = day_of(ctx.now, ctx.org.timezone)
            ways = [self.again(f"Start it on {day}", effective=str(day)) for day in days[:3]]
            ways.append(self.again("Start it at once", effective=today))
            raise Unconfirmed(
                f"Nothing is proposed yet. {early(days)}",
                f"Add --effective {days[0]} to start it then, or --effective {today} to start it at once.",
                *(ways if fits else ()),
            )

    def check_unset(self, ctx: Context, rule: Rule, fits: bool) -> None:
        """Asks about a limit that is only in the text, since checks would not go by it."""
        for other in compile_rules(ctx.org, ctx.org.nodes[rule.home], ctx.now).rules:
            if other.name != rule.name and (found := unset_limit(rule, other)):
                settings = [found.setting_from(one) for one in found.choices[:3]]
                ways = [self.again(f"Set {one}", sets=str(one)) for one in settings]
                raise Unconfirmed(
                    f"Nothing is proposed yet. This reads like {other.name}, which sets {other.setting}, "
                    "but it has no setting, so checks would not use its number.",
                    f"Add --sets {found.setting.key}=VALUE, or --sets none if no check should use it.",
                    *([*ways, self.again("No setting", sets=NONE)] if fits else ()),
                )

    def setting(self, ctx: Context) -> Setting | None:
        setting = _setting(self.sets)
        if setting is None or self.new_key:
            return setting
        if near := lookalike_in(ctx.org, setting.key, ctx.reads):
            ways = []
            if len(self.model_dump_json()) < BUTTON_CHARACTERS:
                ways.append(self.again(f"Use {near}", sets=f"{near}={setting.value}"))
                ways.append(self.again("It is a new key", new_key=True))
            raise Unconfirmed(
                f"Did you mean {near}? No rule sets {setting.key}, so the exact check would compare it with nothing.",
                "If it really is a new key, add --new-key.",
                *ways,
            )
        return setting


def _scheduled(ctx: Context, change: Change) -> str:
    """Warns that an edit builds on a scheduled version, since its author probably has today's in mind."""
    coming = previous(ctx.org, change.rules[0]) if change.rules else None
    if (
        coming is None
        or coming.retired
        or coming.starts <= ctx.now
        or put_off(ctx.org, change.rules[0], ctx.now)
    ):
        return ""
    sets = f" with {coming.setting}" if coming.setting else ""
    starts = f"{coming.id} is approved to start on {start_text(coming.starts, ctx.org.timezone)}{sets}."
    alone = f"To change today's alone, use `rule edit {coming.name} --current`."
    if not ctx.org.in_force(coming.name, ctx.now):
        alone = ""
    if change.rules[0].starts > coming.starts:
        return f"{starts} It still starts then, and this follows it."
    return f"{starts} This takes the place of that version. {alone}".strip()
