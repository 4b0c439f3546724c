"""Asks which is right when a rule's text and its setting give different numbers, or an edit may have parted them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from itertools import islice
from typing import Annotated

from bot.commands.base import Command, Flag, help_text
from bot.commands.confirmation import Unconfirmed
from bot.messages import Button, Fact, counted
from tree.changes import Change, previous
from tree.deliverables.cells import Ambiguous, quantity
from tree.deliverables.limit_units import UnitDoubt
from tree.deliverables.unit_clashes import UnitClash
from tree.errors import BadUsage, Refused
from tree.org import Org
from tree.rule_dates import stated_starts
from tree.rule_numbers import Mismatch, half_edited, mismatch, turned
from tree.rules import Rule
from tree.times import Instant, date_of

LISTED = 20
WAYS_OUT = (
    "Add --use-text to set the text's number, --use-setting to put the setting's in the text, "
    "or --keep-both if they are about different things."
)
STILL_HOLDS = "Change the text and the setting together, or add --keep-both if they still agree."


def mismatches(org: Org, rules: Iterable[Rule]) -> list[Mismatch]:
    edits = ((rule, previous(org, rule)) for rule in rules)
    return [found for edit in edits if (found := mismatch(*edit) or half_edited(*edit) or turned(*edit))]


def questions(found: list[Mismatch]) -> list[Fact]:
    return [(f"Question on {one.rule.name}", str(one)) for one in found]


def ways_out(found: list[Mismatch]) -> str:
    return STILL_HOLDS if any(one.kept for one in found) else WAYS_OUT


def unit_questions(found: Iterable[UnitClash]) -> list[Fact]:
    return [(f"Units of {one.task} in {one.node}", one.why) for one in islice(found, LISTED)]


def doubt_questions(found: Iterable[UnitDoubt]) -> list[Fact]:
    return [(f"Unit of {one.rule.name}", str(one)) for one in islice(found, LISTED)]


def later_starts(org: Org, rule: Rule, now: Instant) -> list[date]:
    """The start dates that the rule's text names, if the rule would apply before all of them."""
    if rule.retired or rule.title:
        return []
    days = stated_starts(rule.text, date_of(now, org.timezone))
    return days if days and date_of(max(rule.effective, now), org.timezone) < days[0] else []


def early(days: list[date]) -> str:
    return f"The text starts on {' or '.join(map(str, days[:3]))}, but the rule would apply before then."


def unreadable(rule: Rule) -> str:
    """Explains why a check could not read the rule's setting as a number. Empty if it could, or if it is text."""
    try:
        quantity(rule.setting.value if rule.setting and not rule.retired else "")
    except Ambiguous as doubt:
        return f"The setting {doubt}, or a check that uses it will stop."
    except Refused:
        pass
    return ""


def other_questions(org: Org, rules: Iterable[Rule], now: Instant) -> Iterator[Fact]:
    for rule in rules:
        if days := later_starts(org, rule, now):
            yield f"Question on {rule.name}", early(days)
        if doubt := unreadable(rule):
            yield f"Question on {rule.name}", doubt


class WritesRules(Command):
    """A command that writes rules, with a flag for each way to resolve a text and setting that disagree."""

    use_text: Annotated[
        Flag, help_text("If a rule's text and setting give different numbers, go by the text.")
    ] = False
    use_setting: Annotated[
        Flag, help_text("If a rule's text and setting give different numbers, go by the setting.")
    ] = False
    keep_both: Annotated[
        Flag,
        help_text(
            "Keeps a rule's text and setting as given: they still agree, or are about different things."
        ),
    ] = False

    def answered(self, org: Org, change: Change) -> tuple[Change, list[Mismatch]]:
        """Applies the flags to the change, and returns it with the mismatches that remain."""
        if self.use_text + self.use_setting + self.keep_both > 1:
            raise BadUsage("Give only one of --use-text, --use-setting and --keep-both.")
        found = [] if self.keep_both else mismatches(org, change.rules)
        if not found or not (self.use_text or self.use_setting):
            return change, found
        mended = {
            one.rule.id: one.following_text() if self.use_text else one.following_setting()
            for one in found
            if len(one.choices) == 1
        }
        rules = tuple(mended.get(rule.id, rule) for rule in change.rules)
        # Mending can undo the only thing that an edit changed.
        rules = tuple(rule for rule in rules if rule.id not in mended or not _as_before(org, rule))
        return replace(change, rules=rules), [one for one in found if one.rule.id not in mended]

    def agreed(self, org: Org, change: Change) -> Change:
        """Returns the change if no mismatch remains, and otherwise raises a question about them."""
        change, found = self.answered(org, change)
        if not found:
            return change
        lines = [f"{one.rule.source or one.rule.name}: {one}" for one in found[:LISTED]]
        if len(found) > LISTED:
            lines.append(f"And {counted(len(found) - LISTED, 'more rule')}.")
        cause = "\n".join(lines) if len(change.rules) > 1 or found[0].rule.source else str(found[0])
        raise self.question(f"Nothing is proposed yet. {cause}", found)

    def question(self, cause: str, found: list[Mismatch]) -> Refused:
        keep = self.choosing("Both are right", keep_both=True)
        if any(one.kept for one in found):
            return Unconfirmed(cause, STILL_HOLDS, self.choosing("They still agree", keep_both=True))
        if any(not one.said for one in found):
            remedy = (
                "Change the setting too, put its number in the text, or add --keep-both if it is still right."
            )
            return Unconfirmed(cause, remedy, keep)
        if any(not one.choices for one in found):
            remedy = (
                "I cannot tell which unit the text means. Write the setting yourself, with its unit, "
                "or add --keep-both if they are about different things."
            )
            return Unconfirmed(cause, remedy, keep)
        if any(len(one.said) > 1 for one in found):
            remedy = (
                "The text has several numbers, so I will not choose one. Correct the text or the setting "
                "yourself, or add --keep-both if they are about different things."
            )
            return Unconfirmed(cause, remedy, keep)
        by_text = self.choosing("Go by the text", use_text=True)
        return Unconfirmed(
            cause, WAYS_OUT, by_text, self.choosing("Go by the setting", use_setting=True), keep
        )

    def choosing(self, label: str, **args: object) -> Button:
        unset = {"use_text": False, "use_setting": False, "keep_both": False}
        return self.again(label, **unset | args)


def _as_before(org: Org, rule: Rule) -> bool:
    old = previous(org, rule)
    said = ("home", "text", "setting", "enforced", "overrides", "retired", "starts")
    return old is not None and all(getattr(old, name) == getattr(rule, name) for name in said)
