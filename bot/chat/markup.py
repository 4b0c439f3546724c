"""What the platforms' readers share to turn an incoming message into Markdown."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from bot.json_object import Json
from bot.markdown import delimited
from storage.documents.parsers import text_marks
from storage.quotes import joined, not_read, quote, unquoted
from storage.requests import Attachment

# Of a quoted or forwarded message: its channel (empty for this one), its id, and whether a bot wrote it.
Origin = tuple[str, str, bool]

BOT = "@Loadpath"
MAX_CELLS = 100_000
HUGE_TABLE = not_read(f"a table of over {MAX_CELLS:,} cells")
HIDDEN = not_read("a hidden part")
# What people call the parts that have no reader, by how the platform's name for them ends.
_CALLED = {
    "fluidEmbedCard": "a Loop component",
    "audio": "a voice message",
    "video": "a video",
    "codesnippet": "a code snippet",
    "announcement": "an announcement's banner",
    "meetingReference": "a meeting",
    "tabReference": "a tab",
    "select": "a menu",
    "overflow": "a menu",
    "ProgressBar": "a progress bar",
    "ProgressRing": "a progress ring",
    "picker": "a date or time field",
    "input": "a form's field",
    "checkboxes": "a list of choices",
    "radio_buttons": "a list of choices",
}
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_SIGN_AT_AN_END = re.compile(r"\A[+<>]|[+<>]\Z")
_ADDRESSING = re.compile(rf"\A\s*(?:{BOT}(?![A-Za-z])[\s,:]*)+|{BOT}\s*\Z")


class Content(NamedTuple):
    """All that one message holds."""

    words: str
    quotes: tuple[str, ...] = ()
    files: tuple[Attachment, ...] = ()
    origins: tuple[Origin, ...] = ()

    @property
    def text(self) -> str:
        return joined(self.words, self.quotes)

    @property
    def proposal(self) -> str:
        """The wording for a rule: the writer's own or, if they only passed something on, that."""
        return self.words or lines(map(unquoted, self.quotes))

    @property
    def partly_proposed(self) -> bool:
        return bool(self.files or (self.words and self.quotes))


def together(parts: Sequence[Content]) -> Content:
    return Content(
        lines(part.words for part in parts).strip(),
        tuple(each for part in parts for each in part.quotes),
        tuple(file for part in parts for file in part.files),
        tuple(origin for part in parts for origin in part.origins),
    )


def quoted(source: str, text: str) -> Content:
    """Makes a part of a message that is not in its writer's own words."""
    return Content("", (quote(source, text.strip()),))


def not_repeated(quotes: Iterable[str], fuller: Iterable[str]) -> tuple[str, ...]:
    """Leaves out the quotes that a platform gives a second time, perhaps with more about their source."""
    known = set(map(unquoted, fuller))
    return tuple(each for each in quotes if unquoted(each) not in known)


def read_element(readers: Mapping[str, Callable[[Json], str]], element: Any) -> str:
    """Reads an element by its type. One that has no reader, or not the expected shape, is named as unread."""
    kind = element.get("type") if isinstance(element, dict) else None
    try:
        return readers[str(kind)](element)
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
        return unknown(kind)


def unknown(kind: object) -> str:
    called = next((name for end, name in _CALLED.items() if str(kind).endswith(end)), "")
    return not_read(called or f"a part of the kind “{kind or 'unknown'}”")


def unaddressed(text: str) -> str:
    """Removes the mention that only addresses the bot. One in mid-sentence stays as its name."""
    return _ADDRESSING.sub("", text).strip()


def lines(parts: Iterable[str | None]) -> str:
    return "\n".join(part.strip("\n") for part in parts if part and part.strip())


def table(rows: Sequence[Sequence[str]]) -> str:
    """Writes a Markdown table. Short rows are padded and empty cells kept, so every value stays in its column."""
    width = max(map(len, rows), default=0)
    if not width:
        return ""
    if width * len(rows) > MAX_CELLS:
        return HUGE_TABLE
    cells = [[*map(_cell, row), *[""] * (width - len(row))] for row in rows]
    cells.insert(1, ["---"] * width)
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def styled(text: str, mark: str) -> str:
    """Puts a mark around the text, with its outer spaces outside the marks, as Markdown wants."""
    words = text.strip()
    return text.replace(words, f"{mark}{words}{mark}", 1) if words else text


def with_signs(runs: Sequence[tuple[str, bool]]) -> list[str]:
    """Returns the text of each (text, underlined) run. An underlined sign reads as it does in a file.

    Other underlining is only emphasis, and is dropped so that a command is still one.
    """
    texts = [text for text, _ in runs]
    for at, (text, underlined) in enumerate(runs):
        if underlined and _SIGN_AT_AN_END.search(text.strip()):
            texts[at] = text_marks.underlined(text, "".join(texts[at + 1 : at + 4]))
    return texts


def link(label: str, address: str) -> str:
    """Writes a label with its address. What a platform linked by itself, such as `files.read`, stays as typed."""
    if label and address.removesuffix("/") not in (
        f"{scheme}{label.removesuffix('/')}" for scheme in ("", "http://", "https://", "mailto:", "tel:")
    ):
        return f"{label} ({delimited(address)})" if address else label
    return delimited(label or address)


def ordinal(number: int, style: str) -> str:
    """Writes a step's marker, so that "step b" means the same to Claude. `style` is 1, a, A, i or I."""
    text = ""
    if style in ("a", "A"):
        while number > 0:
            number, letter = divmod(number - 1, 26)
            text = chr(ord("a") + letter) + text
    elif style in ("i", "I") and 0 < number < 4_000:
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    return f"{(text.upper() if style.isupper() else text) or number}. "


def item(marker: str, text: str) -> str:
    return marker + text.replace("\n", "\n" + " " * len(marker))


def block_quote(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def fenced(text: str) -> str:
    return lines(("```", text, "```"))


def _cell(text: str) -> str:
    return "<br>".join(line.strip() for line in text.strip().splitlines()).replace("|", "\\|")
