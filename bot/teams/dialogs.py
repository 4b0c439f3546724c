"""Forms and replies as dialogs, and what was filled in as a command's arguments."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, assert_never
from urllib.parse import unquote

from bot.messages import Field, Form
from bot.teams import render
from bot.teams.elements import paragraph, run
from bot.teams.render import Json, label
from storage.orgs import adapter

MAX_CHOICES = 100
Choices = Sequence[tuple[str, str]]

_CHANNEL = re.compile(r"19:[\w\-]+@thread\.\w+")


def asking(form: Form, channels: Choices, problem: str = "") -> Json:
    """`channels` are (name, id). Teams has no channel picker, so with none the form asks for a link."""
    body = [paragraph([run(problem[: render.PIECE_LENGTH], color="Attention")])] if problem else []
    body += [_input(field, channels) for field in form.fields]
    blank = replace(form, fields=tuple(replace(field, value="") for field in form.fields))
    layout = adapter(Form).dump_python(blank, mode="json", exclude={"command", "args"}, exclude_defaults=True)
    order = {"command": form.command, "args": form.args, "form": layout}
    submit = {"type": "Action.Submit", "title": label(form.submit), "style": "positive", "data": order}
    return _dialog(form.title, render.attachment(body, [submit]))


def showing(body: list[Json]) -> Json:
    return _dialog("Loadpath", render.attachment(body))


def filled(data: Mapping[str, Any]) -> dict[str, str | bool]:
    """An input's id is its field's kind and name."""
    values: dict[str, str | bool] = {}
    for id, value in data.items():
        kind, _, name = id.partition(":")
        if name and value not in ("", None):
            values[name] = _value(kind, str(value))
    return values


def resumed(data: Mapping[str, Any]) -> Form | None:
    """The form that was sent, as it was filled in, so that a refusal loses nothing that was typed."""
    if not isinstance(data.get("form"), dict):
        return None
    form: Form = adapter(Form).validate_python(
        {**data["form"], "command": data["command"], "args": data["args"]}
    )
    values = filled(data)
    return replace(form, fields=tuple(replace(f, value=str(values.get(f.name) or "")) for f in form.fields))


def _value(kind: str, value: str) -> str | bool:
    match kind:
        case "check":
            return value.lower() == "true"
        case "person":
            return f"teams:{value.lower()}"
        case "channel" if found := _CHANNEL.search(unquote(value)):
            return f"teams:{found[0]}"
    return value


def _dialog(title: str, card: Json) -> Json:
    return {"task": {"type": "continue", "value": {"title": label(title), "width": "medium", "card": card}}}


def _input(field: Field, channels: Choices) -> Json:
    element: Json = {"id": f"{field.kind}:{field.name}", "label": field.label}
    if field.value:
        element["value"] = field.value
    if not field.optional and field.kind != "check":  # a required toggle would have to be on
        element |= {"isRequired": True, "errorMessage": "This is needed."}
    return element | _control(field, channels)


def _control(field: Field, channels: Choices) -> Json:
    match field.kind:
        case "line" | "text":
            return {"type": "Input.Text", "isMultiline": field.kind == "text"}
        case "choice":
            return _menu([(choice, choice) for choice in field.choices])
        case "check":
            return {"type": "Input.Toggle", "title": "Yes", "value": "true" if field.value else "false"}
        case "date":
            return {"type": "Input.Date"}
        case "person":
            people = {"type": "Data.Query", "dataset": "graph.microsoft.com/users"}
            chosen = field.value.removeprefix("teams:") if field.value.startswith("teams:") else ""
            return _menu([]) | {"choices.data": people, "value": chosen}
        case "channel" if channels:
            return _menu(channels[:MAX_CHOICES])
        case "channel":
            return {"type": "Input.Text", "placeholder": "Paste the link to the channel"}
    assert_never(field.kind)


def _menu(choices: Choices) -> Json:
    options = [{"title": label(title), "value": value} for title, value in choices]
    return {"type": "Input.ChoiceSet", "choices": options}
