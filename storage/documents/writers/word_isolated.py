"""Fills a template in a process of its own, so that a slow or huge one cannot stall the bot."""

import json
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import astuple, replace
from textwrap import shorten
from typing import Any

from storage import file_limits
from storage.documents import isolation
from storage.documents.writers.content import Cover, for_template
from storage.serialization import adapter, dump
from tree.deliverables.evaluation import Evaluation
from tree.deliverables.spec import Field, Spec, Template
from tree.errors import Refused

MAX_DOCUMENT_BYTES = 20 * file_limits.MB
LETTERHEAD_CHARACTERS = 1_000
_PLAIN = "The plain letterhead"
_WORD = ("storage.documents.writers.word", "storage.documents.writers.letterhead", "markdown_it")


def fill(template: Template, values: dict[str, Any], needed: Sequence[str] = ()) -> bytes:
    return _call(f"{__name__}:_fill", template.name, [astuple(template), values, needed], _WORD)


def fill_form(template: Template, values: dict[str, Any], needed: Sequence[str] = ()) -> bytes:
    return _call(
        "storage.documents.writers.form:fill_job", template.name, [astuple(template), values, needed]
    )


def fill_letterhead(spec: Spec, values: dict[str, Any], locale: str = "") -> bytes:
    """Lays the fields out on the spec's letterhead, or on the plain one."""
    name = spec.letterhead.name if spec.letterhead else _PLAIN
    return _call(f"{__name__}:_fill_letterhead", name, [name, dump(Spec, spec), values, locale], _WORD)


def letterhead_of(name: str, data: bytes) -> Template:
    """Refuses a file that is no blank letterhead, or that no document can be made on. It blocks."""
    from storage.documents.writers.word import template_of

    if not name.lower().endswith((".docx", ".dotx")):
        raise Refused(f"{name} is not a Word file.", "Give the letterhead as a .docx or a .dotx.")
    template = template_of(name, data)
    try:
        words = json.loads(isolation.call("storage.documents.writers.letterhead:words_on", data))
    except isolation.Interrupted:
        raise
    except Refused as refusal:
        raise Refused(f"{name} cannot be a letterhead: {refusal.cause}", refusal.remedy) from None
    template = replace(template, words=shorten(words, LETTERHEAD_CHARACTERS, placeholder=" …"))
    trial = Spec((Field("text", "Text", "section"),), letterhead=template)
    fill_letterhead(trial, for_template(trial, Evaluation({}, {"text": "# A\n- b"}), Cover(), {}))
    return template


def _call(function: str, name: str, job: list[Any], imports: Sequence[str] = ()) -> bytes:
    try:
        data = isolation.call(function, json.dumps(job).encode(), imports=imports)
        if len(data) > MAX_DOCUMENT_BYTES:
            raise Refused(f"the document is over {MAX_DOCUMENT_BYTES // file_limits.MB} MB.")
        return data
    except Refused as refusal:
        if refusal.cause.startswith(name):
            raise
        raise Refused(
            f"{name} cannot be filled: {refusal.cause}", "Have a simpler template loaded."
        ) from None


def _fill(job: bytes) -> bytes:
    from storage.documents.writers import word  # a third of a second to import

    template, values, needed = json.loads(job)
    return word.fill(Template(*template), values, needed)


def _fill_letterhead(job: bytes) -> bytes:
    from storage.documents.writers import letterhead, word

    name, spec, values, locale = json.loads(job)
    laid_out = letterhead.template_for(adapter(Spec).validate_json(spec), locale)
    return word.fill(Template(name, "", b64encode(laid_out).decode()), values)
