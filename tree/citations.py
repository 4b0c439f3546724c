"""Which of the supplied rules an answer names, and which ids it makes up."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tree.rules import Rule

_NAME = re.compile(r"(?<![\w.\-])([A-Za-z][\w.\-]*\w|[A-Za-z])(?:[ \u00a0][vV](\d+)\b)?")
_BRACKETS = re.compile(r"\[[^\[\]\n]{1,200}\]")
_NUMBERED = re.compile(r"(\D+)\d+")


class Citations(NamedTuple):
    cited: tuple[str, ...]
    invented: tuple[str, ...]


def citations(text: str, supplied: Sequence[Rule]) -> Citations:
    """The supplied rules that a text cites, and the ids that it invents.

    An unknown id is invented only in brackets or with a version: R-30 is also an insulation value.
    """
    rules = {rule.name.lower(): rule for rule in supplied}
    series = {"r-", *(match[1] for name in rules if (match := _NUMBERED.fullmatch(name)))}
    bracketed = {match[1] for span in _BRACKETS.findall(text) for match in _NAME.finditer(span)}
    cited: set[str] = set()
    invented: dict[str, None] = {}
    for name, version in dict.fromkeys(_NAME.findall(text)):
        rule = rules.get(name.lower())
        numbered = _NUMBERED.fullmatch(name.lower())
        marked = bool(version) or name in bracketed
        if rule and version in ("", str(rule.version)):
            if marked or numbered:
                cited.add(rule.name)
        elif rule or (marked and numbered and numbered[1] in series):
            invented[f"{name} v{version}" if version else name] = None
    return Citations(tuple(rule.name for rule in supplied if rule.name in cited), tuple(invented))
