"""Reads YAML with every scalar left as text, and remembers the line of every value.

YAML's own typing turns `no` into false, `0301` into 193 and `26E301` into a float. Here only the schema
decides what a value means, and whatever else could change one unnoticed is reported.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from tree.errors import Refused

MAX_BYTES = 50_000_000
MAX_DEPTH = 32
MAX_REPEATED_VALUES = 1_000_000

Path = tuple[str | int, ...]
_CUT_BY_COMMENT = re.compile(r"[ \t]#[^\s#]")


class Problem(NamedTuple):
    line: int
    text: str


class BadFile(Refused):
    def __init__(self, name: str, problems: list[Problem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(f"{name}:{line}: {text}" for line, text in self.problems))


@dataclass
class Document:
    data: Any = None
    lines: dict[Path, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def report(self, path: Path, text: str) -> None:
        self.problems.append(Problem(self.line_of(path), text))

    def line_of(self, path: Path) -> int:
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path, 1)


class _Stop(Exception):
    pass


def read(raw: bytes, advance: Callable[[float], None]) -> Document:
    document = Document()
    try:
        if len(raw) > MAX_BYTES:
            raise _Stop(1, f"The file is over {MAX_BYTES // 1_000_000} MB.")
        # PyYAML's reader knows UTF-8 and UTF-16, and refuses anything else.
        text = yaml.reader.Reader(raw).prefix(len(raw)).rstrip("\0").removeprefix("\ufeff")
        document.data = _Builder(text, document, advance).build()
    except _Stop as stop:
        document.problems.append(Problem(*stop.args))
    except yaml.reader.ReaderError as error:
        line = raw[: error.position].count(b"\n") + 1
        document.problems.append(
            Problem(line, "This line holds a byte that is not text. Save the file as UTF-8.")
        )
    except yaml.MarkedYAMLError as error:
        document.problems.append(_syntax_problem(error, text))
    return document


def _syntax_problem(error: yaml.MarkedYAMLError, text: str) -> Problem:
    line = error.problem_mark.line if error.problem_mark else 0
    source = "".join(text.splitlines()[line : line + 1])
    hint = "Check the indentation, and put quotes around text that holds `: ` or starts with a symbol."
    if "\t" in source[: len(source) - len(source.lstrip())]:
        hint = "Indent with spaces, not tabs."
    if "\u00a0" in "".join(text.splitlines()[max(line - 1, 0) : line + 1]):
        hint = "This line or the one before holds a no-break space. Retype its spaces."
    elif source.lstrip().startswith("```"):
        hint = "Remove the lines with ```, which belong to Markdown."
    elif error.context_mark and error.context_mark.line != line and "block" not in (error.context or ""):
        hint = f"Something that opens on line {error.context_mark.line + 1} is not closed."
    return Problem(line + 1, f"This is not valid YAML ({error.problem}). {hint}")


class _Builder:
    def __init__(self, text: str, document: Document, advance: Callable[[float], None]) -> None:
        self.text, self.advance = text, advance
        self.document = document
        self.next = yaml.CBaseLoader(text).get_event
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.unused: dict[str, int] = {}
        self.values = self.repeated = 0

    def build(self) -> Any:
        self.next()
        if isinstance(self.next(), yaml.StreamEndEvent):
            raise _Stop(1, "The file is empty. It needs at least `key: your-firm`.")
        data = self.value(self.next(), ())
        self.next()
        while isinstance(start := self.next(), yaml.DocumentStartEvent):
            if getattr(self.next(), "value", None) != "":
                raise _Stop(_line(start), "A second document starts here. A firm file holds one org.")
            self.next()
        for name, line in self.unused.items():
            self.problem(line, f"YAML drops &{name} from this value. Put quotes around the text.")
        return data

    def value(self, event: Any, path: Path) -> Any:
        line = self.document.lines.setdefault(path, _line(event))
        if isinstance(event, yaml.AliasEvent):
            return self.repeat(event)
        if len(path) > MAX_DEPTH:
            raise _Stop(line, f"The file nests more than {MAX_DEPTH} levels deep.")
        if event.tag:
            self.problem(line, f"YAML reads {event.tag} as a tag. Remove it, or put quotes around the text.")
        before = self.values
        self.values += 1
        if not self.values % 5_000:
            self.advance(event.start_mark.index / len(self.text))
        found: Any
        if isinstance(event, yaml.ScalarEvent):
            found = self.scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            found = []
            while not isinstance(item := self.next(), yaml.SequenceEndEvent):
                found.append(self.value(item, (*path, len(found))))
        else:
            found = self.mapping(path)
        if event.anchor:
            self.anchors[event.anchor] = found, self.values - before
            if isinstance(event, yaml.ScalarEvent):
                self.unused[event.anchor] = line
        return found

    def scalar(self, event: Any) -> str | None:
        if event.style:
            return str(event.value)
        if event.value and _CUT_BY_COMMENT.match(self.text, event.end_mark.index):
            self.problem(
                event.end_mark.line + 1,
                f'YAML ends the value at " #", leaving "{event.value[-40:]}". Put quotes around the whole '
                "text or, if the rest is a comment, a space after the #.",
            )
        return str(event.value) or None

    def mapping(self, path: Path) -> dict[str, Any]:
        found: dict[str, Any] = {}
        while not isinstance(key := self.next(), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise _Stop(
                    _line(key), "A key must be plain text. Put quotes around text that starts with { or [."
                )
            here = (*path, key.value)
            if key.value in found:
                first = self.document.lines[here]
                self.problem(
                    _line(key), f"{key.value} is given twice; the first is on line {first}. Keep one."
                )
            self.document.lines.setdefault(here, _line(key))
            found.setdefault(key.value, self.value(self.next(), here))
        return found

    def repeat(self, alias: Any) -> Any:
        if alias.anchor not in self.anchors:
            raise _Stop(
                _line(alias), f"YAML reads *{alias.anchor} as a reference. Put quotes around the text."
            )
        found, size = self.anchors[alias.anchor]
        self.unused.pop(alias.anchor, None)
        self.values += size
        self.repeated += size
        if self.repeated > MAX_REPEATED_VALUES:
            raise _Stop(_line(alias), f"References repeat more than {MAX_REPEATED_VALUES:,} values.")
        return found

    def problem(self, line: int, text: str) -> None:
        self.document.problems.append(Problem(line, text))


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
