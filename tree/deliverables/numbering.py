"""Names a deliverable by its task type's pattern, such as Reports/{project}-DR-{NNN}."""

import re
from collections.abc import Collection, Iterable, Mapping

from tree.errors import Refused

BUILT_IN = ("project", "task", "date", "YYYY", "YY")
MAX_STEM_BYTES = 200
MAX_VALUE_BYTES = 40

_SLOT = re.compile(r"\{(\w+)\}")
_COUNTER = re.compile(r"N{1,6}")
_RUN = re.compile(r"[0-9]+|[^\W0-9_]+")
_LITERAL = re.compile(r"[\w(][\w .,()&+\-]*(?<![ .])")


def check_pattern(pattern: str, fields: Collection[str]) -> None:
    *folders, last = pattern.split("/")
    for slot in _SLOT.findall(pattern):
        if slot not in (*BUILT_IN, *fields) and not _COUNTER.fullmatch(slot):
            known = ", ".join(f"{{{name}}}" for name in ("NNN", *BUILT_IN, *fields))
            raise Refused(f"There is no {{{slot}}} to name a file by.", f"Use {known}.")
    if any(slot not in BUILT_IN for folder in folders for slot in _SLOT.findall(folder)):
        raise Refused("The number and the fields can stand only in the file's own name.")
    if sum(bool(_COUNTER.fullmatch(slot)) for slot in _SLOT.findall(last)) != 1:
        raise Refused("The file's name needs one running number, such as {NNN}.")
    if not all(_LITERAL.fullmatch(_SLOT.sub("x", part)) for part in (*folders, last)):
        raise Refused(
            f'"{pattern}" is not a path inside the project\'s folder.', "Use letters, digits and - _ / ."
        )
    if len(_SLOT.sub("x" * MAX_VALUE_BYTES, last).encode()) > MAX_STEM_BYTES + MAX_VALUE_BYTES:
        raise Refused("The file's name could grow too long.", "Use fewer fields in it.")


def stem(pattern: str, values: Mapping[str, str], number: int) -> str:
    """The path without its revision and extension. No value can add a folder to it."""

    def filled(slot: re.Match[str]) -> str:
        return f"{number:0{len(slot[1])}}" if _COUNTER.fullmatch(slot[1]) else _safe(values.get(slot[1], ""))

    return _SLOT.sub(filled, pattern)


def name_of(pattern: str) -> str:
    """The part of a pattern that makes a document's number, whichever folder it is filed in."""
    return re.sub(r"[ ._-]+", "-", pattern.rpartition("/")[2].casefold())


def highest(pattern: str, values: Mapping[str, str], paths: Iterable[str]) -> int:
    """The highest number among files that follow the convention, whoever made them and wherever they lie.

    A name with no word of its own, as in Reports/{NNN}, would fit photos too. It counts only under a folder
    whose name holds its own folder's. One with such a word, or the project's key, counts with any separators.
    """
    home, _, last = pattern.rpartition("/")
    parts = _SLOT.split(last)
    shape = "".join(_shape(part, values) if at % 2 else re.escape(part) for at, part in enumerate(parts))
    numbered = re.compile(shape, re.IGNORECASE)
    anywhere = "task" in parts[1::2] or any(map(str.isalpha, "".join(parts[::2])))
    words = re.findall(r"[^\W\d_]+", _SLOT.sub(" ", home).casefold())

    def counts(folder: str) -> bool:
        return anywhere or (
            all(word in folder.casefold() for word in words) if words else folder == stem(home, values, 0)
        )

    names = [name for folder, _, name in (path.rpartition("/") for path in paths) if counts(folder)]
    matches = [numbered.match(name) for name in names]
    if anywhere or "project" in parts[1::2]:
        loose = re.compile(_loose_shape(parts, values))
        matches += [loose.match(_hyphenated(name)) for name in names]
    return max((int(match[1]) for match in matches if match), default=0)


def _hyphenated(text: str) -> str:
    """In lower case, with one hyphen after each run of letters or of digits, and no other separator."""
    return "".join(f"{run}-" for run in _RUN.findall(text.casefold()))


def _loose_shape(parts: list[str], values: Mapping[str, str]) -> str:
    """Matches hyphenated names. A date or a year in the number's place is no number."""
    shape = ""
    for at, part in enumerate(parts):
        if at % 2 == 0:
            shape += _hyphenated(part) if part or at == 0 else "?"  # two slots may run together
        elif _COUNTER.fullmatch(part):
            year = "(?:19|20)[0-9]{2}-"
            dated = rf"[0-9]{{2}}-[0-9]{{2}}-{year}|{year}" + ("[0-9]{2}-" if len(part) == 4 else "")
            shape += rf"(?!{dated})([0-9]{{{len(part)},{max(len(part), 4)}}})(?![0-9])-"
        elif part in ("project", "task"):
            shape += _hyphenated(_safe(values[part]))
        else:
            shape += f"{_shape(part, values)}-"
    return shape


def _shape(slot: str, values: Mapping[str, str]) -> str:
    if _COUNTER.fullmatch(slot):
        return rf"([0-9]{{{len(slot)},6}})(?![0-9])"
    if slot in ("project", "task"):
        return re.escape(_safe(values[slot]))
    return {"date": r"\d{4}-\d\d-\d\d", "YYYY": r"\d{4}", "YY": r"\d\d"}.get(
        slot, f".{{1,{MAX_VALUE_BYTES}}}"
    )


def _safe(value: str) -> str:
    text = re.sub(r"[^\w+.]+", "-", value).encode()[:MAX_VALUE_BYTES].decode(errors="ignore")
    return text.strip("-.") or "none"
