"""A task type's deliverable, from its entry in a firm file and back."""

import pathlib
from base64 import b64decode
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from storage.documents.writers.formats import check_locale
from storage.firm_file import schema
from storage.firm_file.validation import validate
from storage.firm_file.yaml_source import BadFile, Path, read
from tree.deliverables.formats import MONEY, SETTING, locale_for
from tree.deliverables.percentages import settled
from tree.deliverables.spec import NAMING, Check, Criterion, Field, Layout, Spec, Template
from tree.deliverables.spec_faults import faults
from tree.errors import Refused
from tree.review_steps import Step
from tree.tool_names import ToolNames

_INSIDE: Path = ("lines", 0, "tasks", 0, "deliverable")
_PROSE = Field("report", "Report", "section")
_LAYOUTS: dict[str, Layout] = {"letterhead": "letterhead", "none": "markdown"}


def spec_of(
    entry: schema.DeliverableEntry,
    folder: pathlib.Path | None,
    report: Callable[[Path, str], None],
    kept: Spec | None = None,
) -> Spec:
    """Builds the spec, and reports its faults.

    With no `folder`, no file is opened. `kept` has the template or layout to use if the entry names none.
    """
    spec = Spec(
        tuple(map(_field, entry.fields)) or (_PROSE,),
        tuple(Check(check.name, check.test, check.each or "") for check in entry.checks),
        tuple(Criterion(one.text, one.test or "", one.each or "") for one in entry.criteria),
        entry.naming,
        review_minutes=entry.review_minutes,
        locale=entry.locale or "",
        date_format=entry.date_format or "",
        review=tuple(Step(step.name, step.by, step.when or "") for step in entry.review),
        wording=tuple(entry.wording) or (kept.wording if kept and not (entry.docx or entry.xlsx) else ()),
    )
    try:
        spec = settled(spec)
    except Refused as refusal:
        report(("fields",), str(refusal))
    declared = {one.key for one in entry.fields if one.type}
    declared |= {f"{one.key}.{column.key}" for one in entry.fields for column in one.columns if column.type}
    for place, text in faults(spec, frozenset(declared)):
        report(place, text)
    for written in (spec.locale, *(one.locale for one in spec.by_name().values())):
        try:
            if written and not SETTING.fullmatch(written):
                check_locale(locale_for(written))
        except Refused as refusal:
            report(("locale",), str(refusal))
    try:
        return _laid_out(spec, entry, folder, kept)
    except Refused as refusal:
        report(("xlsx" if entry.xlsx else "docx",), str(refusal))
        return spec


def _laid_out(
    spec: Spec, entry: schema.DeliverableEntry, folder: pathlib.Path | None, kept: Spec | None
) -> Spec:
    """The spec with its template or other layout, once that has been tried."""
    if entry.docx and entry.xlsx:
        raise Refused("A deliverable is one file: give `docx` or `xlsx`, not both.")
    named = entry.docx or entry.xlsx
    if named and named.file in _LAYOUTS:
        spec = replace(spec, layout=_LAYOUTS[named.file])
    elif named:
        template = _template(named, folder)
        spec = replace(spec, xlsx=template) if entry.xlsx else replace(spec, docx=template)
    elif kept:
        spec = replace(spec, docx=kept.docx, xlsx=kept.xlsx, layout=kept.layout)
    if spec.wording:
        if spec.docx or spec.xlsx or spec.layout == "markdown":
            raise Refused("`wording` goes on the letterhead.", "Give it `docx: letterhead`, or take it out.")
        spec = replace(spec, layout="letterhead")
    if spec.extension != "docx" and any(one.type in ("photo", "chart") for one in spec.by_name().values()):
        if spec.xlsx or spec.layout:
            raise Refused("Only a Word document takes photos and charts.", "Give it `docx: letterhead`.")
        spec = replace(spec, layout="letterhead")
    if own := spec.docx or spec.xlsx:
        from storage.documents.writers.word import try_out  # slower to import than most files are to read

        try_out(spec, own, in_bot=folder is None)
    return spec


def spec_from_text(name: str, text: bytes, folder: pathlib.Path | None, kept: Spec | None) -> Spec:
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
    implied = "table" if entry.columns else "choice" if entry.choices else "chart" if entry.plots else "text"
    if entry.format and not SETTING.fullmatch(entry.format):
        implied = "number" if "0" in entry.format or "#" in entry.format or entry.format == MONEY else "date"
    numeric = entry.places is not None or entry.unit or entry.min or entry.max
    given: dict[str, Any] = {name: value for name, value in vars(entry).items() if value is not None}
    given |= {
        "label": entry.label or _label(entry.key),
        "type": entry.type or ("number" if numeric else implied),
        "choices": tuple(entry.choices),
        "plots": tuple(entry.plots),
        "columns": tuple(map(_field, entry.columns)),
    }
    return Field(**given)


def _label(key: str) -> str:
    return key.replace("_", " ").capitalize()


def _template(entry: schema.TemplateEntry, folder: pathlib.Path | None) -> Template:
    from storage.documents.writers.word import template_of

    if folder is None:
        raise Refused("A template cannot be given here.", "The operator can, with `task load`.")
    return template_of(*_file(entry, folder))


def letterhead_in(entry: schema.TemplateEntry, folder: pathlib.Path) -> Template:
    from storage.documents.writers.word_isolated import letterhead_of

    return letterhead_of(*_file(entry, folder))


def _file(entry: schema.TemplateEntry, folder: pathlib.Path) -> tuple[str, bytes]:
    from storage.documents.writers.word import MAX_TEMPLATE_BYTES

    name = pathlib.PurePath(entry.file).name
    try:
        if entry.base64:
            return name, b64decode(entry.base64)
        with (folder / entry.file).open("rb") as file:
            return name, file.read(MAX_TEMPLATE_BYTES + 1)
    except OSError as error:
        raise Refused(f"{name} cannot be read: {error.strerror}.") from None
    except ValueError:
        raise Refused(f"The base64 of {name} is damaged.") from None


def file_entry(template: Template | None) -> dict[str, str] | None:
    return {"file": template.name, "base64": template.base64} if template else None


def entry_of(spec: Spec) -> dict[str, Any]:
    """The spec as a firm file's entry, with its template inside, so that an export needs no other file."""
    entry = {
        "naming": spec.naming if spec.naming != NAMING else None,
        "review": [_differing(step, Step("")) | {"by": step.by} for step in spec.review] or None,
        "review_minutes": spec.review_minutes,
        "fields": list(map(_field_entry, spec.fields)),
        "checks": [_differing(check, Check("", "")) for check in spec.checks] or None,
        "criteria": [_differing(criterion, Criterion("")) for criterion in spec.criteria] or None,
        "locale": spec.locale or None,
        "date_format": spec.date_format or None,
        "docx": file_entry(spec.docx) or {how: word for word, how in _LAYOUTS.items()}.get(spec.layout),
        "wording": list(spec.wording) or None,
        "xlsx": file_entry(spec.xlsx),
    }
    return {name: value for name, value in entry.items() if value is not None}


def _field_entry(one: Field) -> dict[str, Any]:
    entry = _differing(one, Field("", _label(one.key))) | ({"type": one.type} if one.unit else {})
    lists = {"choices": list(one.choices), "columns": list(map(_field_entry, one.columns))}
    lists["plots"] = list(one.plots)
    return entry | {name: items for name, items in lists.items() if items}


def _differing(value: Any, default: Any) -> dict[str, Any]:
    return {
        name: getattr(value, name)
        for name in value.__slots__
        if getattr(value, name) != getattr(default, name)
    }
