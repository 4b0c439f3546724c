"""Reads whether a rule's words make its number a minimum or a maximum, and whether its setting's key does."""

import re

from tree.quantities import figures_in, setting_quantity
from tree.rules import Rule

MINIMUM, MAXIMUM = "minimum", "maximum"

_PLAIN = {
    MINIMUM: r"at least|min(?:imum|\.)?(?: of)?|not? (?:be )?(?:less|lower|fewer) than|≥|>=",
    MAXIMUM: r"at most|max(?:imum|\.)?(?: of)?|not? (?:be )?(?:more|higher|greater) than|not exceed|≤|<=",
}
# These may as well say what fails, as in "Reject anything below 98", so only a change in them counts.
_LOOSE = {
    MINIMUM: r"above|over|exceeds?|reach(?:es)?|(?:more|higher|greater) than|>",
    MAXIMUM: r"below|under|up to|within|(?:less|lower|fewer) than|<",
}
_AFTER = {
    MINIMUM: r"or (?:more|higher|above|over)|minimum",
    MAXIMUM: r"or (?:less|lower|below|under)|maximum",
}
_NOT = re.compile(r"\b(?:not?|never|cannot)\b|n['’]t\b")
_OTHER = {MINIMUM: MAXIMUM, MAXIMUM: MINIMUM}


def turned_bound(rule: Rule, earlier: Rule | None) -> str:
    """What the text makes of its number, if that newly goes against the key or against the earlier text."""
    if rule.setting is None or rule.retired:
        return ""
    keyed = _keyed(rule.setting.key)
    same_key = earlier and earlier.setting and earlier.setting.key == rule.setting.key
    was = _worded(earlier)[0] if earlier and same_key else ""
    said, plainly = _worded(rule) if keyed or was else ("", False)
    return said if said not in (keyed, was) and (was or (keyed and plainly)) else ""


def _keyed(key: str) -> str:
    found = [one for one in _OTHER if {one, one[:3]} & set(re.findall("[a-z]+", key))]
    return found[0] if len(found) == 1 else ""


def _worded(rule: Rule) -> tuple[str, bool]:
    """The bound that the words beside the setting's number give, and whether they can mean nothing else."""
    wanted = setting_quantity(rule.setting) if rule.setting else None
    for one in figures_in(rule.text) if wanted else ():
        if not wanted or abs(one.value) != abs(wanted.value):
            continue
        before = re.split(r"[;,]|\. (?=[A-Z])", rule.text[max(one.start - 80, 0) : one.start])[-1].lower()
        after = rule.text[one.end : one.end + 30].lower()
        for words in (_PLAIN, _LOOSE):
            for bound, pattern in words.items():
                if found := re.search(rf"(?<![a-z])(?:{pattern}):? ?[$£€]?$", before):
                    negated = _NOT.search(before, 0, found.start())
                    return (_OTHER[bound] if negated and words is _LOOSE else bound), words is _PLAIN
        for bound, pattern in _AFTER.items():
            if re.match(rf" ?(?:\S+ )?(?:{pattern})\b(?! \w)", after):
                return bound, False
    return "", False
