"""Checks a document against the schema, and words each fault for the person who typed it."""

from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from storage.firm_file.schema import Firm
from storage.firm_file.yaml_source import Document, Path
from tree.keys import closest, suggest
from tree.people import ROLES
from tree.tool_names import ToolNames

_MEANT = {"set": "sets", "setting": "sets", "settings": "sets", "from": "effective", "deny": "denies"}
_EXPECTED = {
    "list_type": "a list",
    "dict_type": "keys with values",
    "model_type": "keys with values",
    "string_type": "text (put quotes around text that starts with { or [, or holds `: `)",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "int_parsing": "a whole number",
}


def validate(document: Document, tools: ToolNames) -> Firm | None:
    """Reports every fault, then works around them, so that the checks on meaning can report theirs too."""
    data = document.data
    for first in (True, False, False, False):
        try:
            return Firm.model_validate(data, context=tools)
        except ValidationError as invalid:
            errors = invalid.errors(include_url=False)
        renamed = {
            (*error["loc"][:-1], _meant(error)) for error in errors if error["type"] == "extra_forbidden"
        }
        for error in errors:
            if error["type"] == "missing" and error["loc"] in renamed:
                continue
            if first:
                document.report(error["loc"], _describe(error))
            _repair(data, error)
    return None


def _describe(error: ErrorDetails) -> str:
    *above, last = [part for part in error["loc"] if part != "[key]"] or ["the file"]
    name = last if isinstance(last, str) else next(part for part in reversed(above) if isinstance(part, str))
    kind = error["type"]
    if kind == "extra_forbidden":
        if meant := _meant(error):
            return f"Unknown key {name}. Did you mean {meant}?"
        if error["input"] is None:
            return f'Unknown key "{name}". Inside {{ }}, a comma ends the text: put quotes around it.'
        return f"Unknown key {name}. Allowed here: {', '.join(_model_at(tuple(above)).model_fields)}."
    if kind == "missing":
        return f"{name} is missing."
    if kind == "literal_error" and above[-1:] == ["grants"]:
        return f"Unknown role {name}. {suggest(name, ROLES, 'The roles are ' + ', '.join(ROLES) + '.')}"
    if kind == "too_long" and name == "sets":
        return "A rule holds one setting. Write a rule for each."
    if kind in _EXPECTED:
        return f"{name} is blank." if error["input"] is None else f"{name} should hold {_EXPECTED[kind]}."
    return f"{name}: {error['msg'].removeprefix('Value error, ')}."


def _meant(error: ErrorDetails) -> str | None:
    known = _model_at(error["loc"][:-1]).model_fields
    word = str(error["loc"][-1])
    return _MEANT[word] if _MEANT.get(word) in known else closest(word, known)


def _model_at(path: Path) -> type[BaseModel]:
    model: type[BaseModel] = Firm
    keyed = False
    for part in path:
        if not keyed and part in model.model_fields:
            model, keyed = (
                _model_in(model.model_fields[str(part)].annotation) or model,
                part in ("people", "grants"),
            )
        else:
            keyed = False
    return model


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _repair(data: Any, error: ErrorDetails) -> None:
    """Renames a misspelt key and drops a bad value, without shifting any list entry off its line."""
    holder, key, value = None, "", data
    for part in error["loc"]:
        if isinstance(value, dict) and isinstance(part, str) and part != "[key]":
            holder, key, value = value, part, value.get(part)
        elif isinstance(value, list) and isinstance(part, int):
            value = value[part]
        else:
            break
    if holder is None:
        return
    holder.pop(key, None)
    if error["type"] == "extra_forbidden":
        if meant := _meant(error):
            holder.setdefault(meant, value)
    elif key in ("key", "text"):
        holder[key] = f"unnamed-{id(holder)}"
