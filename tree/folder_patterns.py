"""Finds a project's key and name in a folder's name, by a pattern such as {YY}GT{NNN}_{Name}."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from tree.errors import Refused
from tree.keys import KEY

_SEPARATORS = " _.,-–—"
_GAP = f"[{re.escape(_SEPARATORS)}]"
_YEAR = "(?:19|20)[0-9]{2}"
_BARE_YEAR = re.compile(_YEAR)
_REMEDY = "Write one such as {YY}GT{NNN}_{Name}, from {YY}, {YYYY}, a run of N, letters and {Name}."


class Job(NamedTuple):
    key: str
    name: str


class KeyPattern:
    """Matches folders' names. Forgives case and separators. The key comes out as the pattern spells it."""

    def __init__(self, text: str) -> None:
        self.text = text
        before, _, after = re.sub(r"(?i)\{name\}", "\0", text).partition("\0")
        before, after = (side.strip(_SEPARATORS + "()[]") for side in (before, after))
        self._parts = re.findall(r"\{[^{}]*\}|[^\W_]+|.", before or after)
        example = "".join("0" * (len(part) - 2) if _is_number(part) else part for part in self._parts)
        if (before and after) or not KEY.fullmatch(example) or not re.search(r"(?i)\{N+\}", text):
            raise Refused(f'"{text}" is not a key pattern.', _REMEDY)
        key = "".join(map(_expression, self._parts, ["", *self._parts]))
        shape = rf"{key}(?![^\W_])(?P<name>.*)" if before else rf"(?P<name>.*?)(?<![^\W_]){key}[)\]]?"
        self._shape = re.compile(shape, re.IGNORECASE)
        self._first_group = 1 if before else 2
        self._key = "".join("{}" if _is_number(part) else part for part in self._parts)

    def match(self, folder: str) -> Job | None:
        folder = " ".join(unicodedata.normalize("NFC", folder).split())
        found = self._shape.fullmatch(folder)
        # Under {NNNN}, a bare 2026 is far more likely a year than a job.
        if not found or _BARE_YEAR.fullmatch(folder):
            return None
        key = self._key.format(*found.groups()[self._first_group - 1 :])
        return Job(key, found["name"].lstrip(_SEPARATORS).rstrip(" _,-–—([")[:200])


@lru_cache(maxsize=256)
def key_pattern(text: str) -> KeyPattern:
    return KeyPattern(text)


def _is_number(part: str) -> bool:
    return bool(re.fullmatch(r"(?i)\{(YY|YYYY|N+)\}", part))


def _expression(part: str, previous: str) -> str:
    # People put a dash or a space between letters and digits; two runs of digits stay as declared.
    gap = f"{_GAP}?" if previous and (part.isalpha() or previous.isalpha()) else ""
    if part.upper() == "{YYYY}":
        return f"{gap}({_YEAR})"
    if _is_number(part):
        return f"{gap}([0-9]{{{len(part) - 2}}})"
    return _GAP if part in _SEPARATORS else gap + re.escape(part)
