"""Finds a job in a folder's path, by a pattern that may span levels, such as {Client}/{YYYY} {Name}."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from tree.errors import Refused
from tree.folder_patterns import KeyPattern, key_pattern
from tree.nodes import MAX_GROUP_DEPTH

YEAR = "(?:19|20)[0-9]{2}"
_PARTS = {
    "{client}": "(?P<client>.+?)",
    "{name}": "(?P<name>.+?)",
    "{group}": "(?P<group>.+?)",
    "{yyyy}": rf"(?<!\d)(?P<year>{YEAR})(?!\d)",
    "{yy}": r"(?<!\d)(?P<year>[0-9]{2})(?!\d)",
}
_FREE = ("{client}", "{name}", "{group}")
_GAP = " _.,-–—"
_NUMBER = re.compile(r"(?i)\{N+\}")
_NAMING = re.compile(r"(?i)\{(?:client|name)\}(?:.*\{(?:client|name)\})?")
DUPLICATE = "duplicate"  # starts the tag that tells apart two folders of one name
_TAG = re.compile(rf" \[{DUPLICATE} [\w-]{{6,}}\](?=/|$)")
_REMEDY = (
    "Write one such as {Name}, {Client}/{YYYY} {Name} or {YY}GT{NNN}_{Name}. "
    "It is made of {Client}, {Name}, {Group}, {YYYY}, {YY}, a run of N, other text, and / between levels."
)


class JobFolder(NamedTuple):
    key: str  # empty unless the pattern has a job number
    name: str
    client: str = ""
    groups: tuple[str, ...] = ()  # the names of the folders above it that are groups


class Layout:
    """Where a line's job folders are. One level with a job number is found at any depth, under groups.

    Any other pattern gives every level from the root down. The empty one fits nothing.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        levels = [level.strip() for level in re.split(r"[/\\]", text.strip(" /\\"))] if text else []
        self.numbered: KeyPattern | None = None
        self.any_depth = bool(len(levels) == 1 and _NUMBER.search(text) and "{client}" not in text.lower())
        if self.any_depth:
            self.numbered, levels = key_pattern(text), []
        elif levels and _NUMBER.search(last := levels[-1]):
            self.numbered = key_pattern(_NAMING.sub("{Name}", last))
            levels[-1] = naming[0] if (naming := _NAMING.search(last)) else "{Name}"
        tokens = re.findall(r"\{[^{}]*\}", "/".join(levels).lower())
        once = all(tokens.count(token) <= 1 for token in _FREE[:2])
        if levels and not (once and {"{name}", "{client}"} & set(tokens) and len(levels) <= MAX_GROUP_DEPTH):
            raise self._refusal()
        self._levels = [self._shape(level) for level in levels]

    def job_at(self, path: str) -> JobFolder | None:
        names = as_named(path).split("/")
        job = self.numbered.match(names[-1]) if self.numbered else None
        if self.numbered and not job:
            return None
        if job and self.any_depth:
            return JobFolder(*job, groups=tuple(names[:-1]))
        if len(names) != len(self._levels):
            return None
        found = self._parts([*names[:-1], job.name or job.key if job else names[-1]])
        if found is None:
            return None
        # A client's folder is never a group, since a group's name is seen from outside a restricted project.
        above = zip(names[:-1], found, strict=False)
        groups = tuple(name for name, parts in above if parts and parts.keys() <= {"year", "group"})
        parts = {part: text.strip(" _,-–—") for level in found for part, text in level.items()}
        client = parts.get("client", "")[:200]
        if job:
            return JobFolder(job.key, parts.get("name", client), client, groups)
        year, name = parts.get("year", ""), parts.get("name", "")
        # A fiscal year, such as 2026-27, or a date keeps its dash.
        dash = year and name[:1].isdigit() and re.search(rf"{year}([-–]){name[0]}", names[-1])
        name = " ".join(filter(None, (client, f"{year}{dash[1]}{name}") if dash else (client, year, name)))
        return JobFolder("", name[:200], client, groups) if name else None

    def may_hold_jobs(self, path: str) -> bool:
        names = as_named(path).split("/")
        return self.any_depth or (len(names) < len(self._levels) and self._parts(names) is not None)

    def _parts(self, names: list[str]) -> list[dict[str, str]] | None:
        tidy = (" ".join(unicodedata.normalize("NFC", name).split()) for name in names)
        found = [shape.fullmatch(name) for shape, name in zip(self._levels, tidy, strict=False)]
        return [one.groupdict() for one in found if one] if all(found) else None

    def _shape(self, level: str) -> re.Pattern[str]:
        pieces = re.split(r"(\{[^{}]*\})", unicodedata.normalize("NFC", level))
        texts, tokens = pieces[::2], ["", *map(str.lower, pieces[1::2]), ""]
        if not level or not set(tokens) <= {"", *_PARTS} or re.search("[{}]", "".join(texts)):
            raise self._refusal()
        shape = ""
        for text, (before, after) in zip(texts, pairwise(tokens), strict=True):
            divides = before in _FREE and after in _FREE
            if divides and not text.strip():
                raise self._refusal("Nothing shows where one name ends. Put a mark such as - between them.")
            shape += (_divider(text) if divides else _text(text)) + _PARTS.get(after, "")
        try:
            return re.compile(shape, re.IGNORECASE)
        except re.error:  # one level has a part twice
            raise self._refusal() from None

    def _refusal(self, remedy: str = _REMEDY) -> Refused:
        return Refused(f'"{self.text}" is not a key pattern.', remedy)


@lru_cache(maxsize=256)
def layout_of(text: str) -> Layout:
    return Layout(text)


def as_named(path: str) -> str:
    """The path as people named its folders. A tag is no part of a client's, a job's or a group's name."""
    return _TAG.sub("", path)


def _text(text: str) -> str:
    """Fixed text, in which any separators may stand for the pattern's."""
    gap = f"[{re.escape(_GAP)}]+"
    return gap.join(map(re.escape, re.split(gap, text)))


def _divider(text: str) -> str:
    """What stands between two names. A spaced dash needs a space, so that Smith-Jones stays one client."""
    if text.strip() in "-–—" and text != text.strip():
        return "(?: [-–—] ?|[-–—] )"
    return f" ?{re.escape(text.strip())} ?"
