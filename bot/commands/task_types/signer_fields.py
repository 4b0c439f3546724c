"""Turns a field that is named for a review step into that step's place, so that nobody types a signer's name."""

import re
from base64 import b64decode
from collections.abc import Iterable, Mapping
from dataclasses import replace
from textwrap import shorten

from storage.documents.examples import isolated
from storage.documents.examples.plan import SIGNATURE, Place, Plan, PlannedStep, Tagged, Value
from tree.deliverables.spec import Field, Template
from tree.errors import Refused
from tree.keys import fold

TEMPLATE_CHARACTERS = 2_500
_FIELD_TAG = re.compile(r"\{\{ *(\w+) *(?:\|[^{}]*)?\}\}")
_ENDINGS = {
    "name": ("", " name", " signature", " signed"),
    "date": (" date", " date signed", " signed date", " signature date"),
}


def _plain(label: str) -> str:
    return " ".join(re.sub(r"['’]s\b|[\W_]", " ", fold(label)).split())


def place_for(label: str, steps: Iterable[PlannedStep]) -> str:
    """The signature's place that a label names, if any. Reviewer is the first signer, unless it is a step."""
    named = [(at, one.name) for at, one in enumerate(steps, 1)]
    places = (
        f"signature.{at}.{part}"
        for at, name in (*named, (1, "Reviewer"))
        for part, endings in _ENDINGS.items()
        if _plain(label) in (_plain(name) + end for end in endings)
    )
    return next(places, "")


def signer_fields(fields: Iterable[Value | Field], steps: list[PlannedStep]) -> dict[str, str]:
    """By key, the signature's place for each field in which a preparer would type who signed a step, or when."""
    typed = (
        one
        for one in fields
        if one.type in ("text", "lines", "choice", "date", "photo") and not (one.reviewer or one.formula)
    )
    return {one.key: place for one in typed if steps and (place := place_for(one.label, steps))}


def without_signer_fields(plan: Plan) -> Plan:
    places = signer_fields(plan.fields, plan.review)
    if not (gone := [one for one in plan.fields if one.key in places]):
        return plan
    for one in gone:
        if any(f"[{one.key}]" in text for text in (*plan.wording, *(at.instead for at in plan.places))):
            raise Refused(
                f"The wording has a field {one.label}, so a preparer would type what belongs to a signer.",
                "Take it out of the wording, or give the field or the step another name.",
            )
    told = f"Filled in on signing, and not by the preparer: {', '.join(one.label for one in gone)}."
    changes = {
        "fields": [one for one in plan.fields if one.key not in places],
        "places": [one.model_copy(update={"field": places.get(one.field, one.field)}) for one in plan.places],
        "remark": f"{told} {plan.remark}".strip(),
    }
    return plan.model_copy(update=changes)


def would_stay_blank(what: str) -> Refused:
    return Refused(
        f"The file has a place for the signature of {what}, which would stay blank.",
        "Keep a step of that name, or attach a file with the new signers.",
    )


def following_steps(plan: Plan, steps: list[PlannedStep]) -> list[Place]:
    """The plan's places, with each signer's kept for the step of that name wherever it now comes."""
    numbers, places = {fold(one.name): at for at, one in enumerate(steps, 1)}, []
    for place in plan.places:
        field = place.field
        if (signed := SIGNATURE.fullmatch(field)) and int(signed[1]) <= len(plan.review):
            name = plan.review[int(signed[1]) - 1].name
            if fold(name) not in numbers:
                raise would_stay_blank(name)
            field = f"signature.{numbers[fold(name)]}.{signed[2]}"
        places.append(place.model_copy(update={"field": field}))
    return places


def template_from(name: str, tagged: Tagged) -> Template:
    from storage.documents.writers.word import template_of

    words = shorten(" / ".join(tagged.words), TEMPLATE_CHARACTERS, placeholder=" …")
    return replace(template_of(name, b64decode(tagged.base64)), words=words)


def retagged(template: Template | None, plan: Plan, fields: Mapping[str, str]) -> Template | None:
    """The template with a signature's place for each tag of those `signer_fields`. It blocks."""
    if not (template and fields):
        return template
    is_form = isolated.is_workbook(template.name)
    lines = isolated.cells_in(template.base64) if is_form else isolated.lines_in(template.base64)
    places = [
        Place(field=fields[key], first=line.number, text=tag)
        for line in lines
        for tag, key in {found[0]: found[1] for found in _FIELD_TAG.finditer(line.text)}.items()
        if key in fields
    ]
    if not places:
        return template
    pictures = [one.number for one in lines if one.pictures]
    plan = plan.model_copy(update={"places": places, "claims": [], "keep_pictures": pictures})
    if is_form:
        return template_from(template.name, isolated.tagged_form(template.base64, plan))
    return template_from(template.name, isolated.tagged(template.base64, plan, True, []))
