"""A task type's deliverable, from its entry in a firm file and back."""

import pathlib
from base64 import b64decode
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from storage.firm_file import schema
from storage.firm_file.validation import validate
from storage.firm_file.yaml_source import BadFile, Path, read
from tree.deliverables.spec import NAMING, Check, Criterion, Field, Spec, Template
from tree.deliverables.spec_faults import faults
from tree.errors import Refused
from tree.tool_names import ToolNames

_INSIDE: Path = ("lines", 0, "tasks", 0, "deliverable")
_PROSE = Field("report", "Report", "section")


def spec_of(
    entry: schema.DeliverableEntry,
    folder: pathlib.Path | None,
    report: Callable[[Path, str], None],
    kept: Template | None = None,
) -> Spec:
    """Builds the spec, and reports its faults.

    With no `folder`, no file is opened. `kept` is the template to use if the entry names none.
    """
    spec = Spec(
        tuple(map(_field, entry.fields)) or (_PROSE,),
        tuple(Check(check.name, check.test, check.each or "") for check in entry.checks),
        tuple(Criterion(one.text, one.test or "", one.each or "") for one in entry.criteria),
        entry.naming,
        review_minutes=entry.review_minutes,
    )
    declared = {one.key for one in entry.fields if one.type}
    declared |= {f"{one.key}.{column.key}" for one in entry.fields for column in one.columns if column.type}
    for place, text in faults(spec, frozenset(declared)):
        report(place, text)
    if not entry.docx and not kept:
        return spec
    from storage.documents.writers.word import (
        try_out,  # it takes longer to import than most files take to read
    )

    try:
        if template := _template(entry.docx, folder) if entry.docx else kept:
            try_out(spec, template, in_bot=folder is None)
        return replace(spec, docx=template)
    except Refused as refusal:
        report(("docx",), str(refusal))
        return spec


def spec_from_text(name: str, text: bytes, folder: pathlib.Path | None, kept: Template | None) -> Spec:
    """Reads a spec from text that holds only what a firm file has under `deliverable`."""
    document = read(text, lambda _: None)
    if document.problems:
        raise BadFile(name, document.problems)
    document.lines = {(*_INSIDE, *path): line for path, line in document.lines.items()}
    task = {"key": "task", "deliverable": document.data or {}}
    document.data = {"key": "org", "lines": [{"key": "line", "tasks": [task]}]}
    firm = validate(document, ToolNames((), ()))  # a deliverable holds no policy
    entry = firm.lines[0].tasks[0].deliverable if firm and not document.problems else None
    spec = entry and spec_of(entry, folder, lambda place, text: document.report(_INSIDE + place, text), kept)
    if document.problems or not spec:
        raise BadFile(name, document.problems)
    return spec


def _field(entry: schema.FieldEntry) -> Field:
    implied = "table" if entry.columns else "choice" if entry.choices else "text"
    numeric = entry.places is not None or entry.unit or entry.min or entry.max
    given: dict[str, Any] = {name: value for name, value in vars(entry).items() if value is not None}
    given |= {
        "label": entry.label or _label(entry.key),
        "type": entry.type or ("number" if numeric else implied),
        "choices": tuple(entry.choices),
        "columns": tuple(map(_field, entry.columns)),
    }
    return Field(**given)


def _label(key: str) -> str:
    return key.replace("_", " ").capitalize()


def _template(entry: schema.TemplateEntry, folder: pathlib.Path | None) -> Template | None:
    from storage.documents.writers.word import MAX_TEMPLATE_BYTES, template_of

    name = pathlib.PurePath(entry.file).name
    if name == "none":
        return None
    if folder is None:
        raise Refused("A DOCX template cannot be given here.", "The operator can, with `task load`.")
    try:
        if entry.base64:
            return template_of(name, b64decode(entry.base64))
        with (folder / entry.file).open("rb") as file:
            return template_of(name, file.read(MAX_TEMPLATE_BYTES + 1))
    except OSError as error:
        raise Refused(f"{name} cannot be read: {error.strerror}.") from None
    except ValueError:
        raise Refused(f"The base64 of {name} is damaged.") from None


def entry_of(spec: Spec) -> dict[str, Any]:
    """The spec as a firm file's entry, with its template inside, so that an export needs no other file."""
    entry = {
        "naming": spec.naming if spec.naming != NAMING else None,
        "review_minutes": spec.review_minutes,
        "fields": list(map(_field_entry, spec.fields)),
        "checks": [_differing(check, Check("", "")) for check in spec.checks] or None,
        "criteria": [_differing(criterion, Criterion("")) for criterion in spec.criteria] or None,
        "docx": spec.docx and {"file": spec.docx.name, "base64": spec.docx.base64},
    }
    return {name: value for name, value in entry.items() if value is not None}


def _field_entry(one: Field) -> dict[str, Any]:
    entry = _differing(one, Field("", _label(one.key))) | ({"type": one.type} if one.unit else {})
    lists = {"choices": list(one.choices), "columns": list(map(_field_entry, one.columns))}
    return entry | {name: items for name, items in lists.items() if items}


def _differing(value: Any, default: Any) -> dict[str, Any]:
    return {
        name: getattr(value, name)
        for name in value.__slots__
        if getattr(value, name) != getattr(default, name)
    }
