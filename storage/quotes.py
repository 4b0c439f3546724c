"""How a message's stored text marks what its writer only passed on, and what could not be read.

Both are part of the text itself, so the log's digest, erasure and the evidence pack cover them, and Claude
sees each gap where it is.
"""

import re
from collections.abc import Iterable
from datetime import datetime

from tree.times import Instant, minute_of

_QUOTE = "> [Quoted: "
_MARKS = re.compile(r"\[(?=Quoted: |Not read: )")
_UNREAD = re.compile(r"(?<!\\)\[Not read: ([^\[\]\n]+)\]")
_SENT = re.compile(r"^((?:> )+\[Quoted: .*, sent )(\d{4}-\d\d-\d\d \d\d:\d\d) UTC\]$", re.MULTILINE)
PREVIEW = "a preview card"
SUBJECT = "the subject of this post"
_SUBJECT = re.compile(rf"^{re.escape(_QUOTE + SUBJECT)}\]((?:\n> .*)*)", re.MULTILINE)
_NO_PERSONS = re.compile(
    rf"^((?:> )+)\[Quoted: (?:{PREVIEW}|a message from (?:an unknown author|.* \(a bot\))(?:, sent .*)?)\]"
    r"(?:\n\1.*)*",
    re.MULTILINE,
)
LEFT_OUT = "What was forwarded, quoted or attached is left out. To include its words, type or paste them."
LABEL_LENGTH = 150
AUTHOR_LENGTH = 80  # leaves room in the label for the date


def unmarked(text: str) -> str:
    """Escapes anything in a message that would pass for one of these marks."""
    return _MARKS.sub(r"\\[", text)


def quote(source: str, text: str) -> str:
    """Marks text as forwarded, quoted or transcribed, under a line that says what it is."""
    return "\n> ".join([f"{_QUOTE}{_label(source)}]", *text.splitlines()])


def message_from(author: str | None, sent: Instant | None = None, bot: bool = False) -> str:
    """The source of a forwarded or quoted message. Its "tomorrow" counts from when it was sent."""
    source = f"a message from {(author or 'an unknown author')[:AUTHOR_LENGTH]}"
    if bot:
        source += " (a bot)"
    return f"{source}, sent {minute_of(sent)}" if sent else source


def in_zone(text: str, zone: str) -> str:
    """Gives the time of each quoted message in the zone in which Claude is told all other times."""

    def moved(match: re.Match[str]) -> str:
        try:
            return f"{match[1]}{minute_of(datetime.fromisoformat(match[2] + 'Z').timestamp(), zone)}]"
        except (ValueError, OverflowError):
            return match[0]

    return _SENT.sub(moved, text) if _QUOTE in text else text


def by_people(text: str) -> str:
    """The text without the quoted messages that Claude or a web page wrote, or may have."""
    return _NO_PERSONS.sub("", text) if _QUOTE in text else text


def unquoted(text: str) -> str:
    """The text that was given to `quote`."""
    return "\n".join(text.split("\n> ")[1:])


def not_read(what: str) -> str:
    """The mark that stands in the text for a part of the message that could not be read."""
    return f" [Not read: {_label(what)}]"


def joined(words: str, quotes: Iterable[str]) -> str:
    """Joins the writer's own words and then each quote."""
    return "\n\n".join(filter(None, (words, *quotes)))


def own_words(text: str) -> str:
    """The text without its quotes. Only this can be a command."""
    return text.partition(_QUOTE)[0].rstrip()


def subject_of(text: str) -> str:
    found = _SUBJECT.search(text)
    return unquoted(found[1]) if found else ""


def unread(text: str) -> list[str]:
    return _UNREAD.findall(text)


def _label(text: str) -> str:
    return " ".join(text.replace("[", "(").replace("]", ")").split())[:LABEL_LENGTH]
