"""Writes the marks that every parser uses: raised, struck and hidden text, asides, and what was not read."""

import re
from collections.abc import Iterable
from itertools import groupby

from storage.documents.parsers import symbols
from storage.documents.parsers.changed_numbers import with_whole_numbers
from storage.documents.parsers.indents import TAB, joined, margin
from storage.documents.parsers.text_looks import (
    LOWERED,
    RAISED,
    Look,
    Run,
    labels,
)

TRACKED = (
    "The document has tracked changes that nobody has accepted yet. Each is marked as inserted or deleted. With "
    "them accepted, the deleted text is gone; clause numbers are counted that way."
)

_READS_THE_SAME_FLAT = re.compile(r"st|nd|rd|th|er|re|ème|[®©™°*†‡]+")
_ONE_TERM = re.compile(r"[+−–-]?[\w.]+|\(.*\)")
_RUNS_ON = re.compile(r"[^\W_]|[.,]\d")
_TYPISTS_SIGNS = {"+": "±", "<": "≤", ">": "≥"}
_NUMBER_NEXT = re.compile(r"\s*[$€£.−-]?\d")
_DECORATED = re.compile(
    r"([^\[\]]*)\[(?:underlined|boxed|blue|grey|highlighted [a-z ]*(?:blue|grey|black)): (.*)\]"
)


def written(runs: Iterable[Run]) -> str:
    """Writes runs with their marks. Without them 10⁶ would read as 106, and a struck 10 before 5 as 105."""
    groups: list[tuple[tuple[str, ...], list[Run]]] = []
    for text, look in with_whole_numbers(list(runs)):
        if look.deleted and not text.strip() and not (groups and look.change in groups[-1][0]):
            continue
        if groups and (labels(look) == groups[-1][0] or not text.strip()):
            groups[-1][1].append((text, look))
        elif text:
            groups.append((labels(look), [(text, look)]))
    parts = [shifted(alike) for _, alike in groups]
    for at, (marks, _) in enumerate(groups):
        for label in marks:
            if label == "underlined":
                parts[at] = underlined(parts[at], "".join(parts[at + 1 : at + 2]))
            else:
                parts[at] = marked(label, parts[at])
    return "".join(parts)


def underlined(text: str, following: str) -> str:
    """Marks underlined text. Before a number, an underlined +, < or > is a typist's ±, ≤ or ≥."""
    sign = _TYPISTS_SIGNS.get(text.strip())
    if sign and _NUMBER_NEXT.match(following):
        return text.replace(text.strip(), sign)
    return marked("underlined", text)


def marked(label: str, text: str) -> str:
    """Wraps text in a mark. Blank text gets none, and spaces stay outside it."""
    core = text.strip()
    return text.replace(core, f"[{label}: {core}]", 1) if core else text


def unmarked(text: str) -> str:
    return re.sub(r"\[[a-z ,]+: |\]", "", text)


def paragraph(text: str, label: str = "", level: int = 0, left: float = 0, first: float = 0) -> str:
    """Writes a paragraph with its label and its indent, which may be all that shows its parent.

    `level` is a heading's. `left` is in points, and the first line starts `first` further in. A list's item
    counts from where an ordinary list stands, and is at least as far in as its label says.
    """
    line = heading(level, item(label, text.strip()))
    if level or not line:
        return line
    if label.strip():
        line = max(margin(left - TAB, text), label[: -len(label.lstrip())], key=len) + line.lstrip()
    else:
        line = margin(left + first, text) + line
    top, *rest = line.split("\n")
    return "\n".join([top, *(one.strip() and margin(left, one) + one.lstrip() for one in rest)])


def aside(label: str, lines: Iterable[str]) -> str:
    """Writes a text box, a note or a comment, for the line where it is anchored."""
    text = joined(" / ", lines)
    return f" [{label}: {text}] " if text else ""


def comment(author: str, lines: Iterable[str]) -> str:
    return aside(f"comment by {author}" if author.strip() else "comment", lines)


def change(inserter: str | None, deleter: str | None) -> str:
    """The label of a tracked change. None is for what nobody did, and an empty name for an unknown author."""
    steps = []
    for kind, author in (("inserted", inserter), ("deleted", deleter)):
        if author is not None:
            name = " ".join(re.sub(r"[\[\]:]", " ", author).split())
            steps.append(f"{kind} by {name[:60]}" if name else kind)
    return ", then ".join(steps)


def address(target: str, words: str) -> str:
    """Writes where a link leads, unless that is not on the web or its words say so already."""
    target, words = "".join(target.split()), words.strip().removesuffix("/")
    scheme = re.match(r"(?i)https?://|ftp://|mailto:|tel:", target)
    if not scheme or words.lower() in (bare := target.lower().removesuffix("/"), bare[scheme.end() :]):
        return ""
    return f" ({target})"


def item(label: str, text: str) -> str:
    """Writes a paragraph after its bullet or number. A bullet alone gives nothing."""
    if not text and label.strip() == "•":
        return ""
    return f"{label} {text}".rstrip() if label.strip() else text


def hidden_label(label: str, has_text: bool) -> str:
    """Marks a hidden clause's number. An empty clause gets none, as Word adds those to skip numbers."""
    return marked("hidden", label) if has_text else ""


def not_read(what: str) -> str:
    return f"[not read: {what}]"


def framed(text: str) -> str:
    """Notes that Word puts this paragraph at a place of its own on the page."""
    return text and f"{text} {not_read('where this paragraph stands. It floats, perhaps beside other text')}"


def unknown(element: str) -> str:
    return not_read(f"an element “{element}”")


def box(ticked: bool) -> str:
    return "☒" if ticked else "☐"


def heading(level: int, text: str) -> str:
    """Writes a heading, without the marks that only make it look like one."""
    while level and (found := _DECORATED.fullmatch(text)) and "]" not in found[2].partition("[")[0]:
        if len(found[1].split()) > 1 or found[1].strip().isalpha():  # more than its number comes first
            break
        text = found[1] + found[2]
    return f"{'#' * level} {text}" if level and text else text


def cased(text: str, look: Look) -> str:
    if look.capitals and not look.font:
        return re.sub("[^µμ]+", lambda found: found[0].upper(), text)
    return text


def _letters(text: str, look: Look) -> str:
    return symbols.shown(cased(text, look), look.font)


def shifted(runs: Iterable[Run], every_lowered: bool = False) -> str:
    """Joins the runs, with ^ before what is raised and _ before what is lowered."""
    pieces = [
        (shift, "".join(_letters(text, look) for text, look in alike))
        for shift, alike in groupby(runs, lambda run: run[1].shift)
    ]
    if len(pieces) > 1:
        _flatten_fractions(pieces)
    parts: list[str] = []
    for at, (shift, text) in enumerate(pieces):
        core = text.strip()
        whole_line = len(pieces) == 1 and len(core) > 20  # moved only for its looks
        if shift and core and not whole_line and not _READS_THE_SAME_FLAT.fullmatch(core):
            before = parts[-1][-1:] if parts else ""
            after = text[len(text.rstrip()) :] or (pieces[at + 1][1][:2] if at + 1 < len(pieces) else "")
            # Lowered text is marked only where it would join a number: CO2 and D50 are as people type them.
            if shift == RAISED or every_lowered or before.isdigit() or before == "/" or after[:1].isdigit():
                whole = _ONE_TERM.fullmatch(core) and not _RUNS_ON.match(after)
                text = text.replace(
                    core, ("^" if shift == RAISED else "_") + (core if whole else f"({core})"), 1
                )
        parts.append(text)
    return "".join(parts)


def _flatten_fractions(pieces: list[tuple[int, str]]) -> None:
    """Turns raised digits, a stroke and lowered digits into a fraction, so they are not a power."""
    for at in reversed(range(len(pieces))):
        for shifts in ([RAISED, 0, LOWERED], [RAISED, LOWERED]):
            span = slice(at, at + len(shifts))
            if [shift for shift, _ in pieces[span]] != shifts:
                continue
            texts = [text for _, text in pieces[span]]
            if re.fullmatch(r"\s*\d+ ?[/⁄∕] ?\d+\s*", whole := "".join(texts)) and not texts[-1].isspace():
                joined = at > 0 and pieces[at - 1][1][-1:].isalnum() and whole[0].isdigit()
                pieces[span] = [(0, (" " if joined else "") + re.sub(" ?[/⁄∕] ?", "/", whole))]
