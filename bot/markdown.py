"""Claude's Markdown, made safe to show on any platform and split to fit one. No part loses text."""

import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

JOINER = "\u2060"  # shows as nothing, and breaks up whatever a platform would have acted on

# Anything with a scheme, and any word that could be a host name. File names look fine as code too.
_ADDRESS = (
    r"(?:[A-Za-z][A-Za-z0-9+]{0,15}://|mailto:)[^\s`<>|]+"
    r"|(?<![\w.@+\-])(?=[\w.@+\-]*?[^\W_]\.(?:[a-z]{2}|[A-Z]{3}|(?i:com|org|net|gov|edu|io)\b)|(?i:www)\.)[\w.@+\-]++(?:[/?:][^\s`<>|]+)?"
)
_ADDRESSES = re.compile(_ADDRESS)
_INLINE = re.compile(
    rf"""(?P<less>\\?<)
    |(?P<escape>\\[\\`*\[\]&])
    |(?P<code>(?P<ticks>`++)(?:[^`]++|(?!(?P=ticks)(?!`))`++)++(?P=ticks))
    |(?P<stray>`+)
    |(?P<address>{_ADDRESS})
    |(?P<link>\][(:])
    |(?P<entity>&(?=\#?\w{{1,32}};))
    |(?P<greater>^(?:[ \t]*(?:[-*+]|\d{{1,9}}[.)])[ \t])*[ \t]*>(?=[ ]?[\d.=]))
    |(?P<times>(?<=[^\W_]|[)%])\*(?=[^\W_]|[(√]|[.\-−]\d)|(?<=\d)\*\*(?=\d))""",
    re.VERBOSE,
)
# Most lines hold nothing that the patterns above could match, and this is far quicker to rule that out.
_ADDRESS_SIGN = re.compile(r"\.(?:[A-Za-z]|(?<=(?i:www)\.))|:(?://|(?<=mailto:))")
_INLINE_SIGN = re.compile(r"[<>\\`&*]|\][(:]|" + _ADDRESS_SIGN.pattern)
_PINGS = re.compile(
    r"<(?=[!@#]|[A-Za-z][A-Za-z0-9+]{0,15}:|/?at\b)|@(?=(?:here|channel|everyone|group)\b)", re.I
)
_TRAILING = ".,;:!?*_~'\"]}"


def defused(text: str) -> str:
    """Literal text that looks the same but can mention nobody."""
    return _PINGS.sub(rf"\g<0>{JOINER}", text) if "<" in text or "@" in text else text


def unlinked(text: str) -> str:
    """For the places that have no code style to put an address in."""
    if not _ADDRESS_SIGN.search(text):
        return text
    return _ADDRESSES.sub(lambda match: re.sub(r"[.:]", rf"\g<0>{JOINER}", match[0]), text)


def harmless(markdown: str) -> str:
    """Keeps the formatting, but nothing in it can ping, and addresses become code, which never unfurls.

    It also keeps `<` and `*` in measurements from being read as markup.
    """
    lines = _lines(markdown)
    fenced = {index for start, end in _fences(lines) for index in range(start, end)}
    return defused(
        "\n".join(
            text if i in fenced or not _INLINE_SIGN.search(text) else _INLINE.sub(_inline, text)
            for i, text in enumerate(lines)
        )
    )


def settled(markdown: str) -> str:
    """The start of a growing text whose treatment by `harmless` what follows can no longer change."""
    before, newline, last = markdown.rpartition("\n")
    last = last[: last.rfind(" ") + 1]
    stray = next((match for match in _INLINE.finditer(last) if match["stray"]), None)
    return (before + newline + (last[: last.rfind(" ", 0, stray.start()) + 1] if stray else last)).rstrip()


def split(markdown: str, size: Callable[[str], int], limit: int) -> list[str]:
    """Harmless parts, each within `limit` by `size`. A fence or table that is cut goes on in the next."""
    if size(whole := harmless(markdown)) <= limit:
        return [whole]
    length = int(limit * 0.9)
    while True:
        parts = [harmless(part) for part in _cut(markdown, length)]
        if all(size(part) <= limit for part in parts):
            return parts
        length = length * 2 // 3


def _inline(match: re.Match[str]) -> str:
    text = match[0]
    match match.lastgroup:
        case "less":
            return "&lt;"
        case "greater":  # ">50 blows" is no quotation
            return text[:-1] + "&gt;"
        case "entity":
            return "&amp;"
        case "stray" | "times":
            return "".join(f"\\{mark}" for mark in text)
        case "link":
            return "] (" if text == "](" else "]\\:"
        case "code":
            return unlinked(text) if "|" in text else text  # in a table, a bar ends the code
        case "address":
            return _as_code(match)
    return text


def _as_code(match: re.Match[str]) -> str:
    """Leaves the punctuation and emphasis around an address outside the backticks."""
    text, line = match[0], match.string
    start = match.end() - len(text.lstrip("_.@+-"))
    end = match.start() + len(text.rstrip(_TRAILING + ("" if "(" in text else ")")))
    # A backtick or backslash next to the new backticks would undo them.
    before = JOINER if line[start - 1 : start] in ("`", "\\") else ""
    after = JOINER if line[end : end + 1] == "`" else ""
    tail = _INLINE.sub(_inline, line[end : match.end()])
    return f"{line[match.start() : start]}{before}`{line[start:end]}`{after}{tail}"


def _lines(markdown: str) -> list[str]:
    return markdown.replace("\r\n", "\n").replace("\r", "\n").split("\n")


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")


def _blocks(lines: list[str], kind: str) -> list[tuple[int, int]]:
    tokens = _parser().parse("\n".join(lines))
    return [(token.map[0], token.map[1]) for token in tokens if token.type == kind and token.map]


def _fences(lines: list[str]) -> list[tuple[int, int]]:
    return _blocks(lines, "fence") if any("```" in line or "~~~" in line for line in lines) else []


def _cut(markdown: str, length: int) -> list[str]:
    lines = _lines(markdown)
    around: dict[int, tuple[list[str], list[str]]] = {}  # what closes a block before a line, and reopens it
    for start, end in _fences(lines):
        fence = re.search(r"`{3,}|~{3,}", lines[start])
        if fence and len(fence[0]) < length // 8:
            around |= dict.fromkeys(range(start + 1, end), ([fence[0]], [fence[0]]))
    for start, end in _blocks(lines, "table_open"):
        if len(lines[start]) + len(lines[start + 1]) < length // 4:
            around |= dict.fromkeys(range(start + 2, end), ([], lines[start : start + 2]))
    parts: list[list[str]] = [[]]
    used = 0
    for index, line in enumerate(lines):
        for number, piece in enumerate(_pieces(line, length // 2)):
            if used + len(piece) > length:
                closing, opening = around.get(index, ([], []))
                parts[-1] += closing
                parts.append([*opening, piece])
                used = sum(map(len, opening))
            elif number:
                parts[-1][-1] += piece
            else:
                parts[-1].append(piece)
            used += len(piece) + 1
    return [text for part in parts if (text := "\n".join(part).strip("\n")).strip()]


def _pieces(line: str, length: int) -> list[str]:
    return re.findall(rf".{{1,{length}}}(?:(?<=\s)|$)|.{{{length}}}", line) if len(line) > length else [line]
