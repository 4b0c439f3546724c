"""Forms and replies as dialogs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bot.json_object import Json
from bot.messages import Form
from bot.teams import render
from bot.teams.elements import label, paragraph, run
from bot.teams.inputs import Choices, filled, inputs_for
from storage.serialization import adapter


def asking(form: Form, channels: Choices, problem: str = "", origin: str = "") -> Json:
    """Makes a form's dialog. Teams has no channel picker, so with no `channels` (name, id) it asks for a link."""
    body = [paragraph([run(problem[: render.PIECE_LENGTH], color="Attention")])] if problem else []
    body += [paragraph([run(line)]) for line in form.text[: render.PIECE_LENGTH].splitlines()]
    body += inputs_for(form.fields, channels)
    blank = replace(form, fields=tuple(replace(field, value="") for field in form.fields))
    layout = adapter(Form).dump_python(blank, mode="json", exclude={"command", "args"}, exclude_defaults=True)
    order = render.order(form.command, form.args, origin) | {"form": layout}
    submit = {"type": "Action.Submit", "title": label(form.submit), "style": "positive", "data": order}
    return _dialog(form.title, render.attachment(body, [submit]))


def showing(body: list[Json]) -> Json:
    return _dialog("Loadpath", render.attachment(body))


def resumed(data: Mapping[str, Any]) -> Form | None:
    """Rebuilds the form that was sent, as it was filled in, so that a refusal loses nothing that was typed."""
    if not isinstance(data.get("form"), dict):
        return None
    form: Form = adapter(Form).validate_python(
        {**data["form"], "command": data["command"], "args": data["args"]}
    )
    values = filled(data)
    return replace(form, fields=tuple(replace(f, value=str(values.get(f.name) or "")) for f in form.fields))


def _dialog(title: str, card: Json) -> Json:
    return {"task": {"type": "continue", "value": {"title": label(title), "width": "medium", "card": card}}}
