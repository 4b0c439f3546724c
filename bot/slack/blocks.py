"""Reads Block Kit into Markdown. A type that is not listed here is named as unread.

So is every menu and field, since a message holds only their first values, and not what a person has since chosen.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from bot.chat import markup
from bot.json_object import Json
from bot.slack.text import from_mrkdwn, meaning_of
from storage.quotes import not_read, unmarked

_STYLES = {"code": "`", "strike": "~~", "italic": "*", "bold": "**"}
# The types that only hold others, each with the fields that do, in the order in which Slack shows them.
_HOLDERS = {
    "section": ("text", "fields", "accessory"),
    "header": ("text",),
    "context": ("elements",),
    "rich_text": ("elements",),
    "actions": ("elements",),
    "context_actions": ("elements",),
    "alert": ("text",),
    "card": ("title", "subtitle", "hero_image", "body", "subtext", "actions"),
    "carousel": ("elements",),
    "container": ("title", "rich_text_title", "subtitle", "child_blocks"),
    "task_card": ("title", "status", "details", "output", "sources"),
    "plan": ("title", "tasks"),
}
# What these point at is not in the message. Their labels and addresses are.
_POINTERS = {
    "image": "a picture",
    "video": "a video",
    "call": "a call",
    "file": "a linked file",
    "canvas": "a linked canvas",
    "list_record": "an item of a list",
    "data_visualization": "a chart",
}
_LINKS = ("link", "url", "citation", "message_mention", "attachment_mention", "work_object_mention")


class Blocks:
    def __init__(self, bot_user: str) -> None:
        self.bot_user = bot_user
        self._readers: dict[str, Callable[[Json], str]] = {
            **dict.fromkeys(_HOLDERS, self._holder),
            **dict.fromkeys(_POINTERS, self._pointer),
            **dict.fromkeys(_LINKS, lambda e: markup.link(unmarked(e.get("text") or ""), e["url"])),
            **dict.fromkeys(("text", "plain_text", "raw_text", "markdown", "tag"), _literal),
            **dict.fromkeys(("table", "data_table"), self._table),
            **dict.fromkeys(("button", "workflow_button", "icon_button"), self._button),
            "feedback_buttons": lambda e: (
                f"{self._button(e['positive_button'])} {self._button(e['negative_button'])}"
            ),
            "input": lambda e: self.read([e["label"], e["element"], e.get("hint")]),
            "divider": lambda _: "",
            "mrkdwn": lambda e: from_mrkdwn(e["text"], bot_user),
            "raw_number": lambda e: str(e.get("text") or e["value"]),
            "rich_text_section": self._spans,
            "rich_text_quote": lambda e: markup.block_quote(self._spans(e)),
            "rich_text_preformatted": lambda e: markup.fenced(self._spans(e)),
            "rich_text_list": self._list,
            "user": lambda e: meaning_of(f"@{e['user_id']}", None, bot_user),
            "channel": lambda e: meaning_of(f"#{e['channel_id']}", None, bot_user),
            "usergroup": lambda e: meaning_of(f"!subteam^{e['usergroup_id']}", None, bot_user),
            "broadcast": lambda e: f"@{e['range']}",
            "emoji": lambda e: f":{e['name']}:",
            "color": lambda e: str(e["value"]),
            "date": _date,
        }

    def read(self, part: Any) -> str:
        """Reads a block, an element, a list of either, or the mrkdwn that some fields hold in their place."""
        if isinstance(part, list):
            return markup.lines(map(self.read, part))
        if isinstance(part, str):
            return from_mrkdwn(part, self.bot_user)
        return "" if part is None else markup.read_element(self._readers, part)

    def _holder(self, block: Json) -> str:
        return self.read([block.get(name) for name in _HOLDERS[block["type"]]])

    def _button(self, button: Json) -> str:
        return f"(button: {markup.link(self.read(button['text']), button.get('url') or '')})"

    def _pointer(self, element: Json) -> str:
        labels = (self.read(element.get(name)) for name in ("title", "text", "description", "alt_text"))
        label = ": ".join(dict.fromkeys(filter(None, labels)))
        return markup.link(label, element.get("url") or "") + not_read(_POINTERS[element["type"]])

    def _table(self, block: Json) -> str:
        rows = [[self.read(cell) for cell in row] for row in block["rows"]]
        return markup.lines((self.read(block.get("caption")), markup.table(rows)))

    def _spans(self, section: Json) -> str:
        elements, pieces = section["elements"], []
        texts = markup.with_signs(
            [(self.read(each), bool((each.get("style") or {}).get("underline"))) for each in elements]
        )
        for marks, alike in groupby(zip(elements, texts, strict=True), lambda pair: _marks(pair[0])):
            text = "".join(text for _, text in alike)
            for mark in marks:
                text = markup.styled(text, mark)
            pieces.append(text)
        return "".join(pieces)

    def _list(self, block: Json) -> str:
        depth, first = block.get("indent") or 0, (block.get("offset") or 0) + 1
        indent, style = "    " * depth, "1ai"[depth % 3]  # as Slack shows them
        return markup.lines(
            markup.item(
                indent + (markup.ordinal(number, style) if block.get("style") == "ordered" else "- "),
                self.read(each),
            )
            for number, each in enumerate(block["elements"], first)
        )


def _literal(element: Json) -> str:
    return unmarked(element["text"])


def _marks(element: Json) -> list[str]:
    """Returns its Markdown marks. A mention takes only striking, so a command works after a bold `@Loadpath`."""
    style = element.get("style") or {}
    if element.get("type") == "user":
        style = {"strike": style.get("strike")}
    return [mark for name, mark in _STYLES.items() if style.get(name)]


def _date(element: Json) -> str:
    return (
        element.get("fallback") or f"{datetime.fromtimestamp(element['timestamp'], UTC):%Y-%m-%d %H:%M} UTC"
    )
