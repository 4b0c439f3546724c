"""Messages as Block Kit, within Slack's limits. Literal text goes in rich text, which has no markup."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.json_object import Json, compact_json
from bot.markdown import defused, linked, split, unlinked
from bot.messages import PICKERS, Button, Field, Form, Message

# Slack allows 12,000 characters of Markdown, and refuses a message whose blocks come to about 13,000.
PAGE_SIZE = 12_500
MARKDOWN_SIZE = 10_000
PIECE_LENGTH = 1_500
FALLBACK_LENGTH = 3_000
MAX_BLOCKS = 50
MAX_VIEW_BLOCKS = 100
MAX_BUTTONS = 25
PICK = "pick:"  # starts the action id of a picker, which goes on with its kind
MAX_OPTIONS = 100
OPTION_LENGTH = 150
LABEL_LENGTH = 75
TITLE_LENGTH = 24
NOTE_LENGTH = 1_000

_LINK = re.compile(r"\[[^\[\]\s]+\]\((https?://[^\s()]+)\)…?")
_CODE = re.compile(r"`([^`\n]+)`")


class Page(NamedTuple):
    """One Slack message: its Markdown, if any, and the blocks under that."""

    markdown: str
    below: list[Json]
    fallback: str

    @property
    def payload(self) -> Json:
        top = [{"type": "markdown", "text": self.markdown}] if self.markdown else []
        return {"blocks": [*top, *self.below], "text": self.fallback}


def pages(message: Message) -> list[Page]:
    """Lays a message out on as many pages as it takes, with its buttons on the last."""
    parts = split(message.markdown, size, MARKDOWN_SIZE, message.links) if message.markdown else []
    found = [Page(part, [], _fallback(_unescaped(part))) for part in parts]
    if message.title and found:
        found.insert(0, Page("", [_rich([_text(message.title, bold=True)])], _fallback(message.title)))
    summary = _fallback(message.text or message.title or message.note or "Loadpath")
    used = size(found[-1].markdown) if found else PAGE_SIZE
    for block in _blocks(message):
        needed = size(block)
        if used + needed > PAGE_SIZE or len(found[-1].below) == MAX_BLOCKS - 1:
            found.append(Page("", [], summary))
            used = 0
        found[-1].below.append(block)
        used += needed + 1
    return found


def as_plain(page: Page) -> Page:
    """Returns the same words with no formatting, for Markdown that Slack will not take."""
    text = _unescaped(page.markdown)
    pieces = [_text(text[start : start + 3_000]) for start in range(0, len(text), 3_000)]
    return Page("", [_rich(pieces), *page.below], page.fallback)


def home(messages: Sequence[Message]) -> Json:
    return {"type": "home", "blocks": _view_blocks(messages)}


def dialog(messages: Sequence[Message]) -> Json:
    """Builds the dialog that replies to something done outside any channel."""
    title, close = _plain("Loadpath", TITLE_LENGTH), _plain("Close", TITLE_LENGTH)
    return {"type": "modal", "title": title, "close": close, "blocks": _view_blocks(messages)}


def _view_blocks(messages: Sequence[Message]) -> list[Json]:
    """Lays messages out for a view. It takes no Markdown, so Claude's text is shown as it was written."""
    blocks: list[Json] = []
    for message in messages:
        blocks += [{"type": "divider"}] if blocks else []
        heading = bool(message.title) and not (message.note and message.buttons and message.text)
        blocks += [{"type": "header", "text": _plain(message.title, 150)}] if heading else []
        text = "\n\n".join(filter(None, (message.markdown, message.text)))
        blocks += _blocks(replace(message, markdown="", text=text), titled=not heading)
    if len(blocks) > MAX_VIEW_BLOCKS:
        blocks[MAX_VIEW_BLOCKS - 1 :] = _blocks(Message(note="There is more. Run the command in a channel."))
    return blocks


def modal(form: Form, place: Json) -> Json:
    """Builds a form's dialog. `place` is where the form was opened, for the reply to go to."""
    return {
        "type": "modal",
        "callback_id": "form",
        "title": _plain(form.title, TITLE_LENGTH),
        "submit": _plain(form.submit, TITLE_LENGTH),
        "close": _plain("Cancel", TITLE_LENGTH),
        "private_metadata": compact_json({"command": form.command, "args": form.args, **place}),
        "blocks": [*_blocks(Message(text=form.text)), *map(_input, form.fields)],
    }


def size(value: object) -> int:
    return len(compact_json(value))


def _blocks(message: Message, titled: bool = True) -> Iterator[Json]:
    yield from _packed(_body(message, titled and not message.markdown), "rich_text_section")
    yield from _packed(map(_text, _pieces(message.code)), "rich_text_preformatted")
    if message.note:
        yield {"type": "context", "elements": [_plain(unlinked(message.note), NOTE_LENGTH)]}
    buttons = message.buttons + ((message.form.opener(),) if message.form else ())
    for start in range(0, len(buttons), MAX_BUTTONS):
        row = buttons[start : start + MAX_BUTTONS]
        yield {"type": "actions", "elements": [_button(button, start + i) for i, button in enumerate(row)]}


def _body(message: Message, titled: bool) -> Iterator[Json]:
    gap = ""
    if titled and message.title:
        yield _text(message.title, bold=True)
        gap = "\n"
    if message.text:
        for index, span in enumerate(_CODE.split(gap + message.text)):
            yield from _spans(span, message.links, code=bool(index % 2))
        gap = "\n"
    for label, value in message.facts:
        yield _text(f"{gap if value else gap * 2}{label[:PIECE_LENGTH]}", bold=True)
        yield from _spans(value and f"  {value}", message.links)
        gap = "\n"


def _spans(text: str, links: Sequence[str], code: bool = False) -> Iterator[Json]:
    for words, url in linked(text, links):
        if url:  # labelled without its scheme, which keeps Slack from unfurling it
            yield {"type": "link", "url": url, "text": url.partition("://")[2]}
        else:
            yield from (_text(piece, code=code) for piece in _pieces(words))


def _packed(elements: Iterator[Json], kind: str) -> Iterator[Json]:
    """Packs the elements into blocks that each fit on a page with room for the buttons."""
    run: list[Json] = []
    used = 0
    for element in elements:
        if run and used + size(element) > MARKDOWN_SIZE:
            yield _rich(run, kind)
            run, used = [], 0
        run.append(element)
        used += size(element) + 1
    if run:
        yield _rich(run, kind)


def _pieces(text: str) -> list[str]:
    text = defused(text)
    return [text[start : start + PIECE_LENGTH] for start in range(0, len(text), PIECE_LENGTH)]


def _rich(elements: list[Json], kind: str = "rich_text_section") -> Json:
    return {"type": "rich_text", "elements": [{"type": kind, "elements": elements}]}


def _text(text: str, **style: bool) -> Json:
    return {"type": "text", "text": defused(text)} | ({"style": style} if any(style.values()) else {})


def _plain(text: str, length: int) -> Json:
    text = defused(text)
    return {
        "type": "plain_text",
        "text": text if len(text) <= length else text[: length - 1] + "…",
        "emoji": False,
    }


def _button(button: Button, index: int) -> Json:
    return {
        "type": "button",
        "action_id": f"run:{index}",
        "text": _plain(button.label, LABEL_LENGTH),
        "value": compact_json({"command": button.command, "args": button.args}),
    } | ({"style": button.style} if button.style else {})


def _input(field: Field) -> Json:
    element: Json = {"type": "plain_text_input", "multiline": field.kind == "text"}
    start: Json = {"initial_value": field.value}
    match field.kind:
        case "choice":
            element = {
                "type": "static_select",
                "options": [_option(choice, choice) for choice in field.choices],
            }
            start = {"initial_option": _option(field.value, field.value)}
        case "check":
            element = {"type": "checkboxes", "options": [_option("Yes", "true")]}
            start = {"initial_options": element["options"]}
        case "person":
            element, start = {"type": "users_select"}, {}
        case "people":
            element, start = {"type": "multi_users_select"}, {}
        case "channel":
            element, start = (
                {"type": "conversations_select", "filter": {"include": ["public", "private"]}},
                {},
            )
        case kind if kind in PICKERS:
            element = {"type": "external_select", "min_query_length": 0, "action_id": f"{PICK}{field.kind}"}
            start = {"initial_option": _option(field.value, field.value[:OPTION_LENGTH])}
        case "file":
            element, start = {"type": "file_input", "max_files": 1}, {}
        case "date":
            element, start = {"type": "datepicker"}, {"initial_date": field.value}
    return {
        "type": "input",
        "block_id": field.name,
        "label": _plain(field.label, 2_000),
        **({"hint": _plain(field.hint, 2_000)} if field.hint else {}),
        "optional": field.optional,
        "element": {"action_id": "value"} | element | (start if field.value else {}),
    }


def options(choices: Sequence[tuple[str, str]]) -> list[Json]:
    """A picker's choices, each given as its label and its value."""
    return [_option(label, value) for label, value in choices]


def _option(label: str, value: str) -> Json:
    return {"text": _plain(label, LABEL_LENGTH), "value": value}


def _unescaped(markdown: str) -> str:
    return _LINK.sub(r"\1", markdown).replace("&lt;", "<").replace("&amp;", "&").replace("\\*", "*")


def _fallback(text: str) -> str:
    """Returns what a notification shows, escaped because Slack reads markup in it."""
    text = (
        defused(unlinked(text[:FALLBACK_LENGTH]))
        .replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;")
    )
    return text if len(text) < FALLBACK_LENGTH else text[: FALLBACK_LENGTH - 1].removesuffix("&") + "…"
