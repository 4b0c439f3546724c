"""Teams' markup for what people type, turned back into what they meant."""

import re
from collections.abc import Iterable
from html import unescape
from html.parser import HTMLParser

BOT = "@Loadpath"

_AT = re.compile(r"<at\b[^>]*>(.*?)</at>", re.DOTALL)
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|nbsp|#39);")
# The plain text of a message runs these together.
_STRUCTURED = re.compile(r"<(?:table|li|pre|blockquote|codeblock)\b")
_ADDRESSING = re.compile(rf"\A\s*(?:{BOT}[\s,:]*)?(?:/loadpath\b\s*)?|{BOT}\s*\Z")
# Teams makes a mention of each word of a name.
_REPEATED = re.compile(r"(@Loadpath|@(?:\w+:)?teams:\S+)(?: \1(?!\S))+")
_LINES = {"p", "div", "br", "tr", "pre", "blockquote", "codeblock", "ul", "ol", "h1", "h2", "h3"}


class Mentions:
    """Two people can share a name, so each label stands for its mentions in turn."""

    def __init__(self, meanings: Iterable[tuple[str, str]]) -> None:
        self._left: dict[str, list[str]] = {}
        for label, meaning in meanings:
            self._left.setdefault(_label(_AT.sub(r"\1", label)), []).append(meaning)

    def meant(self, label: str) -> str:
        left = self._left.get(_label(label))
        return (left.pop(0) if left else "") or label


def plain(text: str, html: str, mentions: Mentions) -> str:
    if _STRUCTURED.search(html):
        return from_html(html, mentions)
    text = _AT.sub(lambda match: mentions.meant(match[1]), text)
    return _tidy(_ENTITY.sub(lambda match: unescape(match[0]), text))


def from_html(html: str, mentions: Mentions) -> str:
    reader = _Reader(mentions)
    reader.feed(html)
    reader.close()
    return _tidy(re.sub(r"[ \t]*\n(?:[ \t]*\n)*", "\n", "".join(reader.pieces)))


class _Reader(HTMLParser):
    def __init__(self, mentions: Mentions) -> None:
        super().__init__()
        self.mentions = mentions
        self.pieces: list[str] = []
        self._mention: tuple[str, int] | None = None
        self._in_cell = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        named = dict(attrs)
        if tag == "at" or (named.get("itemtype") or "").endswith("/Mention"):
            self._mention = tag, len(self.pieces)
        elif tag in ("td", "th"):
            self._in_cell = True
            self.pieces.append("| ")
        elif tag == "li":
            self.pieces.append("\n- ")
        elif tag == "emoji":
            self.pieces.append(named.get("alt") or "")
        elif tag in _LINES and not self._in_cell:
            self.pieces.append("\n")

    def handle_endtag(self, tag: str) -> None:
        if self._mention and tag == self._mention[0]:
            start, self._mention = self._mention[1], None
            self.pieces[start:] = [self.mentions.meant("".join(self.pieces[start:]))]
        elif tag in ("td", "th"):
            self._in_cell = False
            self.pieces.append(" ")
        elif tag in _LINES and not self._in_cell:
            self.pieces.append("|\n" if tag == "tr" else "\n")

    def handle_data(self, data: str) -> None:
        self.pieces.append(data.replace("\n", " ") if self._in_cell else data)


def _label(text: str) -> str:
    return " ".join(unescape(text).split())


def _tidy(text: str) -> str:
    """The mention that only addresses the bot goes; one in mid-sentence stays as its name."""
    text = _REPEATED.sub(r"\1", text.replace("\xa0", " ").replace("\r\n", "\n"))
    return _ADDRESSING.sub("", text).strip()
