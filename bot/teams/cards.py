"""Reads the cards that apps post into Markdown. A type that is not listed here is named as unread."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from bot.chat import markup
from bot.chat.html_text import HtmlReader
from bot.json_object import Json
from storage.quotes import not_read, unmarked

# The types that only hold others, each with the fields that do.
_HOLDERS = {
    "AdaptiveCard": ("body", "actions"),
    "Container": ("items",),
    "ColumnSet": ("columns",),
    "Column": ("items",),
    "TableCell": ("items",),
    "ActionSet": ("actions",),
    "Carousel": ("pages",),
    "CarouselPage": ("items",),
    "CompoundButton": ("title", "badge", "description"),
    "TextBlock": ("text",),
    "TextRun": ("text",),
}
_BUTTONS = ("Action.Submit", "Action.Execute", "Action.ToggleVisibility", "Action.ResetInputs")
_INPUTS = ("Input.Text", "Input.Number", "Input.Date", "Input.Time")
_MOMENT = re.compile(r"\{\{(DATE|TIME)\(([\dTZ:.+\-]{10,35})(?:, ?(?:COMPACT|SHORT|LONG))?\)\}\}")
THUMBNAIL = "application/vnd.microsoft.card.thumbnail"


def read_card(kind: str, card: Any) -> str:
    """Reads a card. `kind` is its content type, such as application/vnd.microsoft.card.adaptive."""
    content = card if isinstance(card, dict) else {}
    readers = {
        "application/vnd.microsoft.card.adaptive": lambda _: _read(content | {"type": "AdaptiveCard"}),
        "application/vnd.microsoft.card.hero": lambda _: _simple(content),
        THUMBNAIL: lambda _: _simple(content),
        "application/vnd.microsoft.teams.card.o365connector": lambda _: _simple(content),
    }
    return markup.read_element(readers, {"type": kind}) or markup.unknown(kind)


def _read(part: Any, kind: str = "") -> str:
    """Reads any part of a card. A column, a cell or a run of text may leave out its type, which is then `kind`."""
    if isinstance(part, list):
        return markup.lines(_read(each, kind) for each in part)
    if _is_hidden(part):
        return markup.HIDDEN
    if isinstance(part, dict):
        text = markup.read_element(_READERS, {"type": kind} | part)
        if isinstance(action := part.get("selectAction"), dict) and action.get("type") == "Action.OpenUrl":
            text = markup.link(text, action.get("url") or "")
        return text + (not_read("a background picture") if part.get("backgroundImage") else "")
    return "" if part is None else unmarked(_MOMENT.sub(_moment, str(part)))


def _moment(match: re.Match[str]) -> str:
    """Writes out a `{{DATE}}` or `{{TIME}}`. A date keeps its time, since the day depends on the reader's zone."""
    try:
        at = datetime.fromisoformat(match[2])
    except ValueError:
        return match[0]
    return (f"{at:%Y-%m-%d %H:%M %Z}" if match[1] == "DATE" else f"{at:%H:%M %Z}").strip()


def _field(element: Json, shown: str) -> str:
    label = _read(element.get("label")).removesuffix(":")
    return f"{label}: {shown}" if label else shown


def _input(element: Json) -> str:
    value = _read(element.get("value"))
    if value and str(element.get("style")).lower() == "password":
        value = markup.HIDDEN.strip()
    hint = _read(element.get("placeholder"))
    shown = value or (f"(empty, with the hint “{hint}”)" if hint else "(empty)")
    return markup.lines((_field(element, shown), _read(element.get("inlineAction"))))


def _code(value: object) -> str:
    """Returns an input's value as a string, since apps also write numbers and booleans."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _box(ticked: bool, title: Any) -> str:
    return f"{'[x]' if ticked else '[ ]'} {_read(title)}"


def _toggle(element: Json) -> str:
    ticked = _code(element.get("value")) == _code(element.get("valueOn") or "true")
    return _field(element, _box(ticked, element.get("title")))


def _choices(element: Json) -> str:
    """Reads a choice by its title, since nobody sees its code. A code that is not listed is named as unread."""
    value = "" if element.get("value") is None else _code(element["value"])
    several = element.get("isMultiSelect") in (True, "true")
    chosen = set(map(str.strip, value.split(",")) if several else [value]) - {""}
    choices = [(_code(choice["value"]), choice["title"]) for choice in element.get("choices") or ()]
    if chosen - {code for code, _ in choices}:
        return _field(element, markup.unknown("checkboxes").strip())
    if several or str(element.get("style")).lower() == "expanded":
        return _field(element, "; ".join(_box(code in chosen, title) for code, title in choices))
    titles = (_read(title) for code, title in choices if code in chosen)
    return _field(element, next(titles, "(nothing chosen)"))


def _rating(element: Json) -> str:
    stars = f"{_read(element.get('value') or 0)} of {_read(element.get('max') or 5)} stars"
    return _field(element, stars if element.get("value") else "(not rated)")


def _icon(name: Any) -> str:
    return f"(icon: {_read(name)})" if name else ""


def _simple_button(button: Json) -> str:
    targets = (target.get("uri") for target in button.get("targets") or ())
    address = button.get("value") if button.get("type") == "openUrl" else next(targets, "")
    text = f"(button: {markup.link(_read(button.get('title') or button.get('name')), address or '')})"
    return text + (markup.unknown("input") if button.get("inputs") else "")


def _is_hidden(part: Any) -> bool:
    return isinstance(part, dict) and part.get("isVisible") in (False, "false")


def _holder(element: Json) -> str:
    return _read([element.get(name) for name in _HOLDERS[element["type"]]], "Column")


def _columns(element: Json) -> str:
    """Reads columns side by side, since they are often a row of a table."""
    columns = [_read(column, "Column") for column in element["columns"]]
    if any("\n" in column for column in columns):
        return markup.lines(f"(column {number}) {text}" for number, text in enumerate(columns, 1) if text)
    return " | ".join(columns)


def _facts(facts: list[Json]) -> str:
    return markup.lines(
        f"{_read(fact.get('title') or fact.get('name')).removesuffix(':')}: {_read(fact.get('value'))}"
        for fact in facts
    )


def _table(element: Json) -> str:
    rows = ([markup.HIDDEN] if _is_hidden(row) else _cells(row) for row in element["rows"])
    return markup.table(list(rows))


def _cells(row: Json) -> list[str]:
    return [_read(cell, "TableCell") for cell in row["cells"]]


def _runs(element: Json) -> str:
    runs = [(_read(run, "TextRun"), run if isinstance(run, dict) else {}) for run in element["inlines"]]
    texts = markup.with_signs([(text, bool(style.get("underline"))) for text, style in runs])
    return "".join(
        markup.styled(text, "~~") if style.get("strikethrough") else text
        for text, (_, style) in zip(texts, runs, strict=True)
    )


def _simple(card: Json) -> str:
    """Reads a hero, thumbnail or connector card, or a section of one. Their text may be HTML."""
    names = ("title", "subtitle", "activityTitle", "activitySubtitle", "activityText", "text")
    return markup.lines(
        (
            *(HtmlReader().read(card.get(name) or "") for name in names),
            _facts(card.get("facts") or []),
            *map(_simple, card.get("sections") or ()),
            not_read("a picture") if card.get("images") or card.get("heroImage") else "",
            *map(_simple_button, card.get("buttons") or card.get("potentialAction") or ()),
        )
    )


_READERS: dict[str, Callable[[Json], str]] = {
    **dict.fromkeys(_HOLDERS, _holder),
    **dict.fromkeys(_BUTTONS, lambda e: f"(button: {_read(e.get('title'))})"),
    **dict.fromkeys(_INPUTS, _input),
    **dict.fromkeys(("Rating", "Input.Rating"), _rating),
    "Input.Toggle": _toggle,
    "Input.ChoiceSet": _choices,
    "Icon": lambda e: _icon(e["name"]),
    "Badge": lambda e: f"{_icon(e.get('icon'))} {_read(e.get('text'))}".strip(),
    **dict.fromkeys(("Image", "ImageSet"), lambda e: _read(e.get("altText")) + not_read("a picture")),
    "Action.ShowCard": lambda e: (
        f"(hidden behind the button {_read(e.get('title'))}: {_read(e.get('card'))})"
    ),
    "Media": lambda _: not_read("a video or a recording"),
    "Action.OpenUrl": lambda e: markup.link(_read(e.get("title")), e["url"]),
    "ColumnSet": _columns,
    "FactSet": lambda e: _facts(e["facts"]),
    "Table": _table,
    "RichTextBlock": _runs,
    "CodeBlock": lambda e: markup.fenced(_read(e["codeSnippet"])),
}
