"""Teams' markup for what people type, turned back into what they meant."""

import re
from collections.abc import Iterable
from html import unescape

from bot.chat import markup
from bot.chat.html_text import Element, HtmlReader
from bot.chat.markup import Content, quoted
from bot.teams.activity import is_bot
from storage.quotes import message_from, not_read, unmarked

PREVIEW_LENGTH = 190  # Teams cuts a quoted message at about 200 characters
PICTURE = quoted("a picture", not_read("a picture"))

_AT = re.compile(r"<at\b[^>]*>(.*?)</at>", re.DOTALL)
_QUOTED = re.compile(r"<quoted\b[^>]*>(?:</quoted>)?")
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|nbsp|#39);")
_SLASH = re.compile(r"\A/loadpath\b\s*")
# Teams makes a mention of each word of a name.
_REPEATED = re.compile(r"(@Loadpath|@(?:\w+:)?teams:\S+)(?: \1(?!\S))+")
# The plain text of a message loses whatever any other tag, or a style, means.
_FORMATTED = re.compile(r"<(?!/|(?:p|div|br|span|at)\b)|\bstyle=")


class Mentions:
    """Maps labels to whom they mention. Two people can share a name, so a label's mentions are used in turn."""

    def __init__(self, meanings: Iterable[tuple[str, str]]) -> None:
        self._left: dict[str, list[str]] = {}
        for label, meaning in meanings:
            self._left.setdefault(_label(_AT.sub(r"\1", label)), []).append(meaning)

    def meant(self, label: str) -> str:
        left = self._left.get(_label(label))
        return (left.pop(0) if left else "") or label


def from_activity(text: str, html: str, mentions: Mentions, pictures: int) -> Content:
    if _FORMATTED.search(html) or not text.strip():
        return from_html(html, mentions, pictures)
    text = _AT.sub(lambda match: mentions.meant(match[1]), _QUOTED.sub("", text))
    text = _ENTITY.sub(lambda match: unescape(match[0]), text)
    return Content(_tidy(markup.lines(line.rstrip() for line in unmarked(text).splitlines())))


def from_html(html: str, mentions: Mentions, pictures: int) -> Content:
    """Reads a message's HTML. `pictures` is how many of those in the text can be fetched."""
    reader = _Reader(mentions)
    parts = [Content(_tidy(reader.read(html))), *reader.quotes]
    if reader.pictures > pictures:
        parts.append(PICTURE)
    return markup.together(parts)


def reply_to(author: str | None, preview: str | None, id: object, bot: bool) -> Content:
    """Quotes the message replied to. Teams gives only its start, and nothing of a card. Its id is its time."""
    sent = int(str(id)) / 1_000 if re.fullmatch(r"[0-9]{13}", str(id)) else None
    text = unmarked(preview or "").strip()
    if not text:
        text = not_read("a quoted message")
    elif len(text) >= PREVIEW_LENGTH or text.endswith(("…", "...")):
        text += not_read("the rest of a quoted message")
    return quoted(message_from(author, sent, bot), text)._replace(origins=(("", str(id), bot),) if id else ())


class _Reader(HtmlReader):
    def __init__(self, mentions: Mentions) -> None:
        self.mentions = mentions
        self.quotes: list[Content] = []
        self.pictures = 0

    def special(self, element: Element) -> str | None:
        kind = element.get("itemtype").rpartition("/")[2]
        if element.tag == "at" or kind == "Mention":
            return self.mentions.meant(unmarked(element.text))
        if element.tag in ("emoji", "customemoji") or (element.tag == "img" and kind == "Emoji"):
            return element.get("alt")
        if element.tag in ("attachment", "quoted"):  # each only marks the place of something beside the text
            return self.block(element)
        if kind == "Reply":
            parts = {part.get("itemprop"): part.text.strip() for part in element.below()}
            bot = any(is_bot(part.get("itemid")) for part in element.below())
            self.quotes.append(reply_to(parts.get("mri"), parts.get("preview"), element.get("itemid"), bot))
        elif kind == "Forward":
            self.quotes.append(quoted(message_from(None), self.block(element)))
        else:
            return None
        return ""

    def picture(self, element: Element) -> str:
        self.pictures += 1
        if (alt := element.get("alt").strip()) and alt.casefold() != "image":  # which Teams puts by itself
            self.quotes.append(quoted(f"the description of picture {self.pictures}", unmarked(alt)))
        return ""


def _label(text: str) -> str:
    return " ".join(unescape(text).split())


def _tidy(text: str) -> str:
    return _SLASH.sub("", markup.unaddressed(_REPEATED.sub(r"\1", text.replace("\xa0", " "))))
