"""The text of a mounted CLAUDE.md: a marker, stamped rules, and an index that lets it be read back."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from bot.instruction_files.markdown import imports_in
from bot.instruction_files.plain_text import TOO_LONG
from tree.compiler import HEADINGS, is_large
from tree.keys import KEY
from tree.nodes import Kind, Node
from tree.rules import RULE_ID, Rule, Setting
from tree.validated_types import Key, Name

Mode = Literal["levels", "compiled"]
Section = tuple[Node, Sequence[Rule]]

# Claude Code drops block comments before the model reads a file, so the two of them cost no tokens.
_MARKER = re.compile(rf"^<!-- loadpath mount org=({KEY.pattern}) mode=(levels|compiled) sum=(\w+) .*$", re.M)
_INDEX = re.compile(r"^<!-- loadpath index (.*) -->[ \t]*$", re.M)
_STAMP = re.compile(rf"[-*+] \\?\[({RULE_ID.pattern}) v([0-9]{{1,9}})\\?\] ?")
_HEADING = re.compile(rf"# (?:{'|'.join(HEADINGS.values())}): ")
_DOCUMENT = re.compile(r"Reference document: (.{1,200})\n\n", re.M)
_CODE = r"(?P<code>^(?P<fence>```+|~~~+)[^`\n]*\n(?s:.*?)^(?P=fence)$|(?<![`\\])`[^`\n]+`(?!`))"
_ACTIVE = r"(?P<slashes>\\*)(?P<mark>(?<![^\W_])@(?=\S)|<!--)"
_OUTSIDE_CODE, _ANYWHERE = re.compile(f"{_CODE}|{_ACTIVE}", re.M), re.compile(_ACTIVE)


class Named(BaseModel):
    kind: Kind
    key: Key
    name: Name


class Listed(Named):
    """A layer, and for each of its rules here the key of its setting and whether it is enforced."""

    rules: dict[str, tuple[str, bool]]


class Index(BaseModel):
    node: Named | None = None  # none where the folder belongs to several
    line: Named | None = None
    restricted: bool = False
    layers: list[Listed] = []


class Marker(NamedTuple):
    org: str
    mode: str
    sum: str


class Stamped(NamedTuple):
    """A rule as a file has it. Its home is empty if the index does not list it."""

    rule: Rule
    line: int
    shown: str  # to compare with `shown(rule)`


@dataclass(frozen=True)
class Marked:
    index: Index
    rules: list[Stamped]
    rest: str  # whatever somebody added, with the other lines blank so that it keeps its line numbers


def render(org: str, mode: Mode, node: Node | None, line: Node | None, sections: Sequence[Section]) -> str:
    parts = [_section(home, tuple(rules)) for home, rules in sections if rules]
    about = _json({"node": _named(node), "line": _named(line), "restricted": bool(node and node.restricted)})
    index = f'{about[:-1]},"layers":[{",".join(listing for _, listing in parts)}]}}'
    body = "".join(f"\n{text}\n" for text, _ in parts) + f"\n<!-- loadpath index {index} -->\n"
    advice = "Written by Loadpath. Propose changes there; `loadpath drift` finds edits made here."
    return f"<!-- loadpath mount org={org} mode={mode} sum={_sum(body)} {advice} -->\n{body}"


def marker_of(text: str) -> Marker | None:
    return Marker(*match.groups()) if (match := _MARKER.search(text)) else None


def is_edited(text: str) -> bool:
    """Whether the text differs from its marker's sum. Line ends, blank lines and trailing spaces do not count."""
    marker = marker_of(text)
    return marker is None or marker.sum != _sum(_MARKER.sub("", text, count=1))


def read(text: str) -> Marked:
    index = _index(text)
    listed = {id: (layer.key, *rule) for layer in index.layers for id, rule in layer.rules.items()}
    lines = _INDEX.sub("", _MARKER.sub("", text)).split("\n")
    rules, number = [], 0
    while number < len(lines):
        end = number + 1
        if stamp := _STAMP.match(lines[number]):
            while end < len(lines) and (lines[end].startswith("  ") or not lines[end].strip()):
                end += 1
            said = "\n".join(
                [lines[number][stamp.end() :], *(x[2:] for x in lines[number + 1 : end])]
            ).strip()
            rule = Rule(stamp[1], int(stamp[2]), "", said)
            if said:
                rules.append(
                    Stamped(_restored(rule, *listed.get(rule.id, ("", "", False))), number + 1, said)
                )
        if stamp or _HEADING.match(lines[number]):
            lines[number:end] = [""] * (end - number)
        number = end
    return Marked(index, rules, "\n".join(lines))


def shown(rule: Rule) -> str:
    """A rule's text as a mounted file has it after the stamp."""
    text = TOO_LONG if is_large(rule) else re.sub(r"\r\n?", "\n", rule.text)
    if rule.title:
        text = f"Reference document: {rule.title}\n\n{text}"
    if rule.setting:
        text += ("\n\n" if "\n" in text else " ") + f"({rule.setting})"
    return inert(text)


def inert(text: str) -> str:
    """Escapes what Claude Code would act on: it imports `@path`, and drops comments."""
    if "@" not in text and "<!--" not in text:
        return text
    escaped = _OUTSIDE_CODE.sub(_escape, text)
    return _ANYWHERE.sub(_escape, text) if imports_in(_item("R v1", escaped)) else escaped


def same_words(one: str, other: str) -> bool:
    return _sum(one) == _sum(other)


def _escape(match: re.Match[str]) -> str:
    return f"{match['slashes'] * 2}\\{match['mark']}" if match["mark"] else match[0]


def _unescape(match: re.Match[str]) -> str:
    return "\\" * (len(match["slashes"]) // 2) + match["mark"] if match["mark"] else match[0]


def _restored(rule: Rule, home: str, key: str, enforced: bool) -> Rule:
    text, title, setting = _OUTSIDE_CODE.sub(_unescape, rule.text), "", None
    before, found, value = text.rpartition(f"({key}=")
    if KEY.fullmatch(key) and found and before.strip() and value.endswith(")") and 1 < len(value) <= 201:
        text, setting = before.rstrip(), Setting(key, value[:-1])
    if not (setting or enforced) and (document := _DOCUMENT.match(text)):
        title, text = document[1], text[document.end() :]
    return Rule(rule.name, rule.version, home, text, setting, enforced, title=title)


def _item(id: str, text: str) -> str:
    # A fence or a table works only at the start of a line.
    gap = "\n" if "\n" in text and text.startswith(("```", "~~~", "|")) else " "
    return re.sub(r"\n(?=.)", "\n  ", f"- [{id}]{gap}{text}")


@lru_cache(maxsize=256)
def _section(home: Node, rules: tuple[Rule, ...]) -> tuple[str, str]:
    heading = f"# {HEADINGS[home.kind]}: {inert(home.title if home.kind == 'project' else home.name)}"
    listing = {rule.id: (rule.setting.key if rule.setting else "", rule.enforced) for rule in rules}
    items = "\n".join(_item(rule.id, shown(rule)) for rule in rules)
    return f"{heading}\n\n{items}", _json({**(_named(home) or {}), "rules": listing})


def _named(node: Node | None) -> dict[str, str] | None:
    return {"kind": node.kind, "key": node.key, "name": node.name} if node else None


def _json(value: object) -> str:
    """JSON in which nothing can end the comment around it, or be taken for an import."""
    return json.dumps(value, separators=(",", ":")).replace(">", "\\u003e").replace("@", "\\u0040")


def _index(text: str) -> Index:
    try:
        return Index.model_validate_json(match[1] if (match := _INDEX.search(text)) else "{}")
    except ValidationError:
        return Index()


def _sum(text: str) -> str:
    return sha256("\n".join(filter(None, map(str.rstrip, text.split("\n")))).encode()).hexdigest()[:16]
