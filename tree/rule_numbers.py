"""Finds a number in a rule's text that disagrees with its setting. People read the one, and checks use the other."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import Literal, NamedTuple

from tree.keys import fold
from tree.quantities import (
    SETTING_VALUE,
    Quantity,
    compounds,
    figures_in,
    quantities,
    setting_quantity,
    spelt_unit,
    unit_of,
)
from tree.rule_bounds import turned_bound
from tree.rule_dates import MONTH
from tree.rules import Rule, Setting
from tree.units import measure_of, same_unit, units_named

_SUPERSEDED = re.compile(
    r"\b(?:not|was|up from|down from|instead of|rather than|formerly|previously|used to \w+"
    r"|(?:old|former|previous|earlier)(?: \w+){1,3}) $",
    re.IGNORECASE,
)
_TIMES = {"half": Decimal("0.5"), "twice": Decimal(2), "double": Decimal(2), "triple": Decimal(3)}
_MULTIPLE = re.compile(rf"\b({'|'.join(_TIMES)})(?= (?:the|its) )", re.IGNORECASE)
_PERIOD = re.compile(r"\b(?:hour|dai|\w*week|fortnight|\w*month|quarter|year|\w*annual|\w+ennial)ly\b")
_YEAR = re.compile(r"(?:19|20)\d\d")
_DATING = re.compile(
    rf"\b(?:in|since|from|until|before|after|by|the|{MONTH}(?: \w{{1,4}})?,?) $|\($", re.IGNORECASE
)
_COUNTED = re.compile(r" (?!(?:is|as|unless|plus|minus|across|always)\b)([a-z]{3,})s\b")
_RECURRING = re.compile(r"\b(?:every|per|each) $", re.IGNORECASE)
_ABOUT_TIME = re.compile(
    r"(?<![a-z])(?:age|second|minute|hour|day|week|month|year|time|period|retention|keep|deadline|due|cur[ei]"
    r"|interval|duration|hold|term|frequen|spacing|turnaround|notice|wait|expir|valid|every|per)"
)
_SUCCEEDS = re.compile(r"(?:\b(?:\w+ed to|now|becomes?|replaced (?:by|with))|->|→) ?$", re.IGNORECASE)
_CONDITION = re.compile(r"\b(?:at|over|after|per|every|for|on|in|with)(?: an?)? $", re.IGNORECASE)
_BOUND = re.compile(
    r"(?:\b(?:least|most|than|exceed|reach|be|under|below|above|between|up to|(?:min|max)\w*(?: of)?)|[<>≤≥=]) ?$",
    re.IGNORECASE,
)
# A word after a number or its range may be a unit that is not known here, unless it only carries the sentence on.
_MAYBE_UNIT = re.compile(
    r"(?:(?:[-–]| ?(?:to|and|or) )[\d.,]+)?[\s(\[-]*"
    r"(?!(?:and|or|to|at|on|in|of|for|from|by|with|when|where|unless|if|after|before|under|over|above|below)\b)"
    r"(?:[^\W\d]|['′″‰])",
    re.IGNORECASE,
)


class Mismatch(NamedTuple):
    """A rule whose text and setting disagree, or may.

    `said` are the numbers that the text may mean in place of the setting's. It may now give none.
    """

    rule: Rule
    setting: Setting
    said: tuple[Quantity, ...]
    compound: str = ""  # such as "4 hours 30 minutes", of which no one number is the limit
    worded: str = ""  # the unit that the earlier text gave a bare setting
    kept: Literal["", "setting", "text"] = ""  # by an edit that code cannot check
    bound: str = ""  # the minimum or maximum that the text gives, where the setting is the other

    def __str__(self) -> str:
        if self.bound:
            return (
                f"The text reads as a {self.bound}, but the setting is {self.setting}. "
                "Checks go by the setting, and the words do not turn them round."
            )
        if self.kept:
            edit = (
                "text changes, and the setting stays"
                if self.kept == "setting"
                else "text stays, and the setting becomes"
            )
            return (
                f"The {edit} {self.setting}. Code cannot tell whether they agree. Checks go by the setting."
            )
        said = self.compound or " and ".join(dict.fromkeys(map(_as_said, self.said[:3])))
        said = f"says {said}" if said else "no longer plainly gives the setting's number"
        return f"The text {said}, but the setting is {self.setting}. Checks go by the setting."

    @property
    def choices(self) -> tuple[Quantity, ...]:
        """Those that can be offered as the limit: none if one would take the setting's unit and may have another."""
        if not self.said:
            return ()
        parts, text = SETTING_VALUE.fullmatch(self.setting.value), self.rule.text
        assert parts
        meant = (parts[4] or self.worded).strip()
        bare = [one for one in self.said if not one.unit and one.spelt.lower() not in _TIMES]
        if not (meant and bare):
            return self.said
        rivals = (one for one in units_named(text) if measure_of(one) == measure_of(meant))
        unread = (one for one in bare if not re.match(rf" ?{re.escape(meant)}(?![\w/])", text[one.end :]))
        other = any(not same_unit(one, meant) for one in rivals)
        return () if other or any(_MAYBE_UNIT.match(text, one.end) for one in unread) else self.said

    def setting_from(self, quantity: Quantity) -> Setting:
        """The setting with the text's number, and with the text's unit if it had another."""
        parts = SETTING_VALUE.fullmatch(self.setting.value)
        assert parts
        unit, meant = parts[4], parts[4] or self.worded
        if meant.strip() and quantity.unit and quantity.unit != unit_of(meant):
            unit = spelt_unit(quantity)
        return Setting(self.setting.key, f"{parts[1]}{quantity.value:f}{unit}")

    def text_from(self, quantity: Quantity) -> str:
        """The text with the setting's number in place of this one, and with its unit if it has one."""
        parts, text = SETTING_VALUE.fullmatch(self.setting.value), self.rule.text
        assert parts
        meant = parts[4] or self.worded
        unit = unit_of(meant)
        if quantity.spelt.lower() in _TIMES:
            new, end = f"{parts[3]} {'% of' if quantity.kind else 'times'}", quantity.end
        elif unit and unit != quantity.unit and (parts[4] or quantity.unit):
            new, end = parts[2] + parts[3] + meant, quantity.start + len(quantity.spelt)
        else:
            new, end = parts[2] + parts[3], quantity.end
        return text[: quantity.start] + new + text[end:].replace(quantity.below, "", 1)

    def following_text(self) -> Rule:
        return replace(self.rule, setting=self.setting_from(self.choices[0]))

    def following_setting(self) -> Rule:
        return replace(self.rule, text=self.text_from(self.choices[0]))


def mismatch(rule: Rule, earlier: Rule | None = None) -> Mismatch | None:
    """Compares a rule's text with its setting.

    None if the two agree, if the text gives no limit, or if `earlier` had the same numbers already.
    """
    setting = rule.setting
    wanted = setting_quantity(setting) if setting and not rule.retired else None
    if setting is None or wanted is None:
        return None
    said = _other_limits(rule, setting, wanted, earlier)
    if not said and earlier and earlier.setting and setting_quantity(earlier.setting) == wanted:
        said = _edited_limits(rule.text, earlier.text, setting.key, wanted)
        if not said and _put_in_words(rule.text, earlier.text, setting.key, wanted):
            return Mismatch(rule, setting, ())
    for spelt, pieces in compounds(rule.text):
        unasked = earlier is None or earlier.setting != setting or spelt not in earlier.text
        starts = {one.start for one in said}
        if any(one.start in starts or (unasked and _agrees(one, wanted)) for one in pieces):
            return Mismatch(rule, setting, (), spelt)
    found = Mismatch(rule, setting, (), worded=_worded(earlier))
    readings = (each for one in said for each in _either_sign(one, wanted, rule.text))
    choices = tuple(one for one in readings if found.setting_from(one) != setting)
    return found._replace(said=choices) if said else None


def uncompared(rule: Rule) -> bool:
    """Whether the rule has a setting that code does not find in its text.

    Only a number can be found. A word proves nothing by being there: "US" is in "SI, no longer US".
    """
    if rule.setting is None or rule.retired:
        return False
    wanted, parts = setting_quantity(rule.setting), SETTING_VALUE.fullmatch(rule.setting.value)
    if not (wanted and parts):
        return True
    if parts[4].strip() and not wanted.kind:  # 5A, 1 March, 2 coats
        return not re.search(rf"(?<![\w.]){re.escape(fold(rule.setting.value))}(?!\w)", fold(rule.text))
    text = rule.text
    found = (*figures_in(text), *quantities(text, rule.setting.key), *_multiples(text, wanted))
    return not any(_agrees(one, wanted) for one in found)


def half_edited(rule: Rule, earlier: Rule | None) -> Mismatch | None:
    """An edit of only the text or only the setting's value, after which code cannot compare the two."""
    setting, was = rule.setting, earlier.setting if earlier else None
    if not (earlier and setting and was and was.key == setting.key):
        return None
    reworded = rule.text.split() != earlier.text.split()
    if reworded == setting.differs(was) or not uncompared(rule):
        return None
    if reworded:
        return Mismatch(rule, setting, (), kept="setting")
    if setting_quantity(setting) and uncompared(earlier):  # the text never gave the number
        return None
    return Mismatch(rule, setting, (), kept="text")


def turned(rule: Rule, earlier: Rule | None) -> Mismatch | None:
    """A text that says "at most" beside a setting that is a minimum, or the reverse."""
    bound = turned_bound(rule, earlier)
    return Mismatch(rule, rule.setting, (), kept="setting", bound=bound) if bound and rule.setting else None


def may_have_unit(text: str, figure: Quantity) -> bool:
    """Whether a word follows the figure that may be a unit, known here or not."""
    return bool(figure.unit or _MAYBE_UNIT.match(text, figure.end))


def _either_sign(said: Quantity, wanted: Quantity, text: str) -> list[Quantity]:
    """Both readings if its sign is in doubt, as it is when a number with no sign would replace a negative one."""
    loses_minus = wanted.value < 0 < said.value and not text.endswith("+", 0, said.start)
    if said.value and (said.sign_in_doubt or loses_minus):
        return [said._replace(value=-said.value), said]
    return [said]


def _as_said(quantity: Quantity) -> str:
    doubt = ", perhaps with a minus" if quantity.sign_in_doubt else ""
    return f"{quantity.spelt} {quantity.below.strip()}".strip() + doubt


def unset_limit(rule: Rule, other: Rule) -> Mismatch | None:
    """The limit that a rule with no setting gives in place of the setting of one that it overrides or rewords."""
    own, theirs = (set(re.findall(r"[^\W\d_]{3,}", one.text.lower())) for one in (rule, other))
    if rule.setting or not (other.name in rule.overrides or len(own & theirs) > 0.7 * len(own | theirs)):
        return None
    found = mismatch(replace(rule, setting=other.setting))
    return found if found and found.said else None


def _worded(earlier: Rule | None) -> str:
    """The unit in which a rule's text gives its own setting, as it is spelt there."""
    was = setting_quantity(earlier.setting) if earlier and earlier.setting else None
    own = [one for one in figures_in(earlier.text) if _agrees(one, was)] if earlier and was else []
    return spelt_unit(own[0]) if own and own[0].unit else ""


def _other_limits(rule: Rule, setting: Setting, wanted: Quantity, earlier: Rule | None) -> list[Quantity]:
    """The numbers that read as the limit, where the setting's does not."""
    found = list(quantities(rule.text, setting.key)) or _multiples(rule.text, wanted)
    before = (
        list(quantities(earlier.text, setting.key)) or _multiples(earlier.text, wanted) if earlier else []
    )
    same_setting = bool(earlier and earlier.setting and setting_quantity(earlier.setting) == wanted)
    if same_setting and _numbers(before) == _numbers(found):
        return []
    found = _relevant(found, wanted.kind or _kind_stated(earlier, before))
    if any(one.kind not in ("", "time") for one in found):
        found = [one for one in found if not _counts_something_else(one, rule.text, setting.key)]
    agreeing = [one for one in found if _agrees(one, wanted) and not _follows(_SUPERSEDED, rule.text, one)]
    others = [one for one in found if not _agrees(one, wanted)]
    if not agreeing:
        return [one for one in others if not _incidental(one, wanted, rule.text, setting.key)]
    timed = agreeing[0].kind == "time" and _ABOUT_TIME.search(setting.key)
    if not timed and all(_follows(_CONDITION, rule.text, one) for one in agreeing):  # 70 GU at 60°
        return [one for one in others if _follows(_BOUND, rule.text, one)]
    return []


def _edited_limits(text: str, earlier: str, key: str, wanted: Quantity) -> list[Quantity]:
    """The numbers to question in an edit that keeps the setting. None if the setting's plainly stands."""
    now, before = figures_in(text), figures_in(earlier)
    if _numbers(now) == _numbers(before):
        return []
    measuring = {one.start for one in quantities(text, key)}
    old = {(one.value, one.unit) for one in before}
    new = [one for one in now if (one.value, one.unit) not in old]
    limits = [one for one in new if one.start in measuring]
    own = [one for one in before if abs(one.value) == abs(wanted.value)]
    if not own:
        return [] if any(abs(one.value) == abs(wanted.value) for one in now) else limits
    for was in own:
        rivals = [one for one in limits if was.unit in (one.unit, "") and one.value != was.value]
        kept = (one for one in now if (one.value, one.unit) == (was.value, was.unit))
        if not any(_stands(one, text, rivals, _word_before(earlier, was)) for one in kept):
            rest = [one for one in now if one.start in measuring and one.value != was.value]
            return rivals or limits or new or rest
        if sum(_alike(one, was) for one in now) > sum(_alike(one, was) for one in before):
            gained = [one for one in limits if _alike(one, was) and one.value != was.value]
            if gained := [one for one in gained if not _counts_something_else(one, text, key)]:
                return gained
    return []


def _alike(one: Quantity, other: Quantity) -> bool:
    return one.unit == other.unit or bool(one.kind and one.kind == other.kind)


def _put_in_words(text: str, earlier: str, key: str, wanted: Quantity) -> bool:
    """Whether an edit took the setting's number out, or brought in a period such as "quarterly"."""

    def stated(words: str) -> int:
        found = (*figures_in(words), *quantities(words, key), *_multiples(words, wanted))
        return len({one.start for one in found if abs(one.value) == abs(wanted.value)})

    if stated(text) < stated(earlier) and not any(_agrees(one, wanted) for one in quantities(text, key)):
        return True
    periods = set(_PERIOD.findall(text.lower())) - set(_PERIOD.findall(earlier.lower()))
    return bool(periods and (wanted.kind == "time" or _ABOUT_TIME.search(key)))


def _stands(kept: Quantity, text: str, rivals: list[Quantity], word_before: str) -> bool:
    """Whether the setting's number still reads as the limit.

    Beside a new number in its unit, it has to come first, and after the same word as it did.
    """
    if _follows(_SUPERSEDED, text, kept):
        return False
    if any(one.start < kept.start or _follows(_SUCCEEDS, text, one) for one in rivals):
        return False
    return not rivals or _word_before(text, kept) == word_before


def _word_before(text: str, number: Quantity) -> str:
    return "".join(text[max(number.start - 40, 0) : number.start].lower().split()[-1:])


def _multiples(text: str, wanted: Quantity) -> list[Quantity]:
    """Reads words such as "twice" as numbers.

    The word "twice" is 2 beside a setting that is a factor, and 200 beside one that is a percentage.
    """
    scale, kind = (100, "share") if wanted.kind or wanted.value >= 10 else (1, "")
    return [
        Quantity(_TIMES.get(match[1].lower(), Decimal(1)) * scale, match.start(), match.end(), match[1], kind)
        for match in _MULTIPLE.finditer(text)
        if wanted.kind in ("", "share")
    ]


def _numbers(found: list[Quantity]) -> list[tuple[Decimal, str, bool]]:
    return [(one.value, one.unit, one.sign_in_doubt) for one in found]


def _kind_stated(earlier: Rule | None, before: list[Quantity]) -> str:
    """The kind of quantity as which the earlier text gave its own setting."""
    was = setting_quantity(earlier.setting) if earlier and earlier.setting else None
    return next((one.kind for one in before if was and one.kind and _agrees(one, was)), "")


def _relevant(found: list[Quantity], kind: str) -> list[Quantity]:
    if not kind:
        return found
    # A ratio may be the same limit under another kind, as g/L is beside mg/L, and mm/s beside mm.
    ratios = kind not in ("share", "time", "degrees")
    unsure = [one for one in found if not one.kind or (ratios and "/" in one.unit)]
    return [one for one in found if one.kind == kind] or unsure


def _agrees(said: Quantity, wanted: Quantity) -> bool:
    """Whether a number in the text is the setting's. A text may say "2 % dry" for -2, but not "2 °C"."""
    each = not said.kind and unit_of(f" {said.unit.partition('/')[0]}") == wanted.unit  # 250 µm/coat
    alike = not (said.unit and wanted.unit) or said.unit == wanted.unit or each
    if said.sign_in_doubt and said.value:
        return alike and -said.value == wanted.value
    unsigned = said.kind not in ("degrees", "temperature") and said.value == abs(wanted.value)
    return alike and (said.value == wanted.value or unsigned)


def _counts_something_else(said: Quantity, text: str, key: str) -> bool:
    """Whether the number counts other things, as "3 samples" does beside copper.max=3."""
    things = None if said.unit else _COUNTED.match(text, said.end)
    return bool(
        things and things[1][:4] not in key and not re.search(r"(?<![a-z])(?:count|num|per|freq)", key)
    )


def _incidental(said: Quantity, wanted: Quantity, text: str, key: str) -> bool:
    """Whether the number says when or how often, beside a setting of another size that is about neither."""
    year = _YEAR.fullmatch(said.spelt) and _follows(_DATING, text, said)
    timing = said.kind == "time" or year or _follows(_RECURRING, text, said)
    near = abs(wanted.value) / 3 <= abs(said.value) <= abs(wanted.value) * 3
    return bool(timing) and not near and not wanted.kind and not _ABOUT_TIME.search(key)


def _follows(words: re.Pattern[str], text: str, quantity: Quantity) -> bool:
    return bool(words.search(text, max(quantity.start - 40, 0), quantity.start))
