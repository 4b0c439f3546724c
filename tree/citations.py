"""Which of the supplied rules an answer names, which ids it makes up, and a text without them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tree.rules import Rule

_NAME = re.compile(r"(?<![\w.\-])([A-Za-z][\w.\-]*\w|[A-Za-z])(?:[ \u00a0][vV](\d+)\b)?")
_BRACKETS = re.compile(r"\[[^\[\]\n]{1,200}\]")
_ASIDE = re.compile(r"[ \u00a0]?(?:\[([^\[\]\n]{1,200})\]|\(([^()\[\]\n]{1,200})\))")
_JOINING = re.compile(r"\b(?:and|see|per|rules?)\b|[\s,;&]", re.IGNORECASE)
_NUMBERED = re.compile(r"(\D+)\d+")


class Citations(NamedTuple):
    cited: tuple[str, ...]
    invented: tuple[str, ...]


def citations(text: str, supplied: Sequence[Rule]) -> Citations:
    """The supplied rules that a text cites, and the ids that it invents.

    An unknown id is invented only in brackets or with a version: R-30 is also an insulation value.
    """
    rules = {rule.name.lower(): rule for rule in supplied}
    bracketed = {match[1] for span in _BRACKETS.findall(text) for match in _NAME.finditer(span)}
    cited: set[str] = set()
    invented: dict[str, None] = {}
    for name, version in dict.fromkeys(_NAME.findall(text)):
        marked = bool(version) or name in bracketed
        if not (marked or name[-1].isdigit()):  # an ordinary word
            continue
        rule = rules.get(name.lower())
        if not (rule or marked):
            continue
        numbered = _NUMBERED.fullmatch(name.lower())
        if rule and version in ("", str(rule.version)):
            if marked or numbered:
                cited.add(rule.name)
        elif rule or (numbered and _is_series(numbered[1], rules)):
            invented[f"{name} v{version}" if version else name] = None
    return Citations(tuple(rule.name for rule in supplied if rule.name in cited), tuple(invented))


def _is_series(start: str, names: Iterable[str]) -> bool:
    """Whether rules are named by this start and a number."""
    return start == "r-" or any(match[1] == start for match in map(_NUMBERED.fullmatch, names) if match)


def ids_in(text: str, supplied: Sequence[Rule], bare: bool = False) -> list[str]:
    """The rule ids in a text, as written. A supplied rule's name with no version counts only if `bare`."""
    found = (match[0] for match in _NAME.finditer(text) if _is_id(match, supplied, bare))
    return list(dict.fromkeys(found))


def uncited(text: str, supplied: Sequence[Rule]) -> str:
    """The text without the brackets that hold nothing but rule ids. In round ones an id needs its version."""

    def kept(aside: re.Match[str]) -> str:
        inside, square = aside[1] or aside[2], bool(aside[1])
        rest = _NAME.sub(lambda name: "" if _is_id(name, supplied, square) else name[0], inside)
        return aside[0] if rest == inside or _JOINING.sub("", rest) else ""

    return _ASIDE.sub(kept, text)


def _is_id(match: re.Match[str], supplied: Sequence[Rule], bare: bool) -> bool:
    name, numbered = match[1].lower(), _NUMBERED.fullmatch(match[1].lower())
    if not match[2] and not (bare and numbered):
        return False
    is_invented = bool(match[2] and numbered and numbered[1] == "r-")
    return is_invented or any(rule.name.lower() == name for rule in supplied)
