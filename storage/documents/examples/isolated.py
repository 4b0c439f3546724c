"""Reads and tags an example in a process of its own. Every call blocks."""

import json
from base64 import b64decode
from decimal import Decimal
from typing import Any

from storage.documents import isolation, ocr
from storage.documents.examples.plan import Line, Plan, Tagged
from storage.serialization import dump
from tree.deliverables.spec import Spec
from tree.errors import Refused

MAX_EXAMPLE_BYTES = 10_000_000  # its photos go, so it may be larger than a template
_FORMS = "storage.documents.examples.forms"


def _call(job: str, data: bytes, *arguments: object) -> Any:
    return json.loads(isolation.call(f"storage.documents.examples.jobs:{job}", data, *arguments))


def cleaned(name: str, data: bytes) -> tuple[str, list[str]]:
    """The file in base64, with only what its pages show, and the kinds of thing that went."""
    if not name.lower().endswith((".docx", ".dotx")):
        raise Refused(
            f"{name} is not a Word or Excel file.", "Save it as a .docx or an .xlsx, and attach that."
        )
    if len(data) > MAX_EXAMPLE_BYTES:
        raise Refused(f"{name} is over {MAX_EXAMPLE_BYTES // 1_000_000} MB.", "Take out its photos.")
    try:
        example, removed = _call("cleaned", data)
    except Refused as refusal:
        raise Refused(f"{name} cannot be an example: {refusal.cause}", refusal.remedy) from None
    return example, removed


def is_workbook(name: str) -> bool:
    return name.lower().endswith((".xlsx", ".xlsm", ".xltx", ".xls"))


def cleaned_form(name: str, data: bytes) -> tuple[str, list[str]]:
    """The workbook in base64, without its properties, and what it keeps that its cells do not show."""
    from storage.documents.writers.word import template_of

    if not name.lower().endswith(".xlsx"):
        raise Refused(f"{name} is not an XLSX file.", "Save it from Excel as a workbook, and attach that.")
    template_of(name, data)  # refuses one that is too large
    try:
        form, kept = json.loads(isolation.call(f"{_FORMS}:cleaned", data))
    except Refused as refusal:
        raise Refused(f"{name} cannot be a form: {refusal.cause}", refusal.remedy) from None
    return form, kept


def cells_in(base64: str) -> list[Line]:
    return [Line(*one) for one in json.loads(isolation.call(f"{_FORMS}:lines", b64decode(base64)))]


def results_in(data: bytes) -> dict[str, Decimal]:
    return {cell: Decimal(number) for cell, number in json.loads(isolation.call(f"{_FORMS}:results", data))}


def tagged_form(base64: str, plan: Plan) -> Tagged:
    job = json.dumps([base64, plan.model_dump()]).encode()
    return Tagged(*json.loads(isolation.call(f"{_FORMS}:tagged", job)))


def lines_of(data: bytes) -> list[Line]:
    return [Line(*one) for one in _call("lines", data)]


def numbered(data: bytes) -> list[str]:
    """Each paragraph's text, after the number that it shows."""
    return list(_call("numbered", data))


def lines_in(base64: str) -> list[Line]:
    return lines_of(b64decode(base64)) if base64 else []


def pictures_in(base64: str) -> list[tuple[int, str]]:
    return [(number, jpeg) for number, jpeg in _call("pictures_shown", b64decode(base64))]


def pictured_words(base64: str) -> list[str]:
    return list(_call("pictured_words", b64decode(base64), ocr.program()))


def tagged(base64: str, plan: Plan, is_template: bool, private: list[str]) -> Tagged:
    return Tagged(*_call("tagged", json.dumps([base64, plan.model_dump(), is_template, private]).encode()))


def written(spec: Spec, plan: Plan) -> Tagged:
    return Tagged(*_call("written", json.dumps([dump(Spec, spec), plan.model_dump()]).encode()))
