"""Drafts a simple task type with no model: from lines typed in a form, and a file's placeholders."""

import keyword
import re
import unicodedata
from collections.abc import Collection, Sequence
from textwrap import shorten

from bot.commands.task_types.review_steps import steps_in
from bot.commands.task_types.signer_fields import place_for, without_signer_fields, would_stay_blank
from storage.documents.examples.plan import (
    BUILT_IN,
    FIXED,
    PLACEHOLDER,
    SIGNATURE,
    VERDICT,
    Line,
    Place,
    Plan,
    PlannedField,
    PlannedStep,
    Value,
)
from tree.deliverables.numbering import name_of
from tree.deliverables.percentages import is_percent
from tree.deliverables.spec import NAMING, FieldType
from tree.deliverables.spec_faults import RESERVED
from tree.errors import BadUsage, Refused
from tree.keys import fold

KINDS = "text, address, paragraphs, number, percent, money in $, date, photo, one of A / B, or table of A / B"
_TYPES: dict[str, FieldType] = {
    "text": "text",
    "address": "lines",
    "paragraphs": "section",
    "number": "number",
    "date": "date",
    "photo": "photo",
}
_OWN = {
    "date": "doc.date",
    "today": "doc.date",
    "reference": "doc.number",
    "our ref": "doc.number",
    "document number": "doc.number",
    "preparer": "doc.author",
    "prepared by": "doc.author",
    "project": "project.name",
    "project name": "project.name",
    "project number": "project.key",
}
_MONEY = re.compile(r"money(?: in)? *([$€£¥₹]|[A-Z]{3})")
_PERCENT = re.compile(r"%|per ?cent(?:age)?", re.IGNORECASE)
_PERCENT_FORMAT = "0.######{}%"  # as many places as were typed
_SIGN_AFTER = re.compile(r"([ \u00a0\u202f]?)%")
_LISTED = re.compile(r"(one|table) of (.+)", re.IGNORECASE)
_OPTIONAL = re.compile(r"[, (]*\boptional\)?$", re.IGNORECASE)


def key_for(label: str, taken: Collection[str]) -> str:
    plain = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode().lower()
    key = re.sub(r"[^a-z0-9]+", "_", plain).strip("_")[:30]
    if not key[:1].isalpha() or key in RESERVED or keyword.iskeyword(key):
        key = f"field_{key}".rstrip("_")
    return next(one for one in (key, *(f"{key}_{n}" for n in range(2, len(taken) + 3))) if one not in taken)


def kind_in_words(one: Value) -> str:
    if isinstance(one, PlannedField) and one.columns:
        return f"table of {' / '.join(column.label for column in one.columns)}"
    if one.choices:
        return f"one of {' / '.join(one.choices)}"
    if one.type == "number" and one.unit == "%":
        return "percent"
    if sign := re.search(r"[$€£¥₹]|(?<=^')[A-Z]{3}", one.format):
        return f"money in {sign[0]}"
    return next((word for word, kind in _TYPES.items() if kind == one.type), one.type)


def as_lines(plan: Plan) -> str:
    return "\n".join(
        f"{one.label}: {kind_in_words(one)}{', optional' if one.optional else ''}" for one in plan.fields
    )


def _field(label: str, kind: str, key: str, has_date_rule: bool) -> PlannedField:
    if money := _MONEY.fullmatch(kind[:5].lower() + kind[5:]):
        sign = money[1] if len(money[1]) == 1 else f"'{money[1]} '"
        return PlannedField(key=key, label=label, type="number", format=f"{sign}#,##0.00")
    if _PERCENT.fullmatch(kind) or (kind.lower() == "number" and "%" in label):
        return PlannedField(key=key, label=label, type="number", unit="%", format=_PERCENT_FORMAT.format(""))
    if listed := _LISTED.fullmatch(kind):
        words = [word.strip() for word in re.split(r"[/,]", listed[2]) if word.strip()]
        if listed[1].lower() == "one":
            return PlannedField(key=key, label=label, type="choice", choices=words)
        columns: list[Value] = []
        for word in words:
            columns.append(Value(key=key_for(word, [one.key for one in columns]), label=word))
        return PlannedField(key=key, label=label, type="table", columns=columns)
    if kind.lower() not in _TYPES:
        raise BadUsage(f'"{kind[:60]}" is not a kind of field, for {label}.', f"Use {KINDS}.")
    written = "long" if kind.lower() == "date" and not has_date_rule else ""
    return PlannedField(key=key, label=label, type=_TYPES[kind.lower()], format=written)


def _likely(label: str) -> str:
    """For a field whose kind was not given. Text takes any value as it is typed, so a miss does no harm."""
    words = set(fold(label).split())
    if label.rstrip(" )").endswith("%"):
        return "percent"
    if "address" in words and not words & {"email", "e-mail", "web"}:
        return "address"
    if words & {"body", "scope", "findings", "summary", "remarks", "recommendations"}:
        return "paragraphs"
    return "date" if "date" in words else "text"


def fields_in(text: str, old: Sequence[PlannedField], has_date_rule: bool) -> list[PlannedField]:
    """A field whose line is unchanged keeps all that the line does not say, such as its formula."""
    known, found = {fold(one.label): one for one in old}, list[PlannedField]()
    for line in filter(None, (one.strip(" -•\t") for one in re.split(r"[\n;]", text))):
        bare = _OPTIONAL.sub("", line)
        label, _, kind = (part.strip() for part in (bare.rpartition(":") if ":" in bare else (bare, "", "")))
        if any(fold(one.label) == fold(label) for one in found):
            raise BadUsage(f"Two fields are called {label}.")
        was = known.get(fold(label))
        if not was or (kind and kind != kind_in_words(was)):
            key = was.key if was else key_for(label, [one.key for one in (*old, *found)])
            was = _field(label, kind or _likely(label), key, has_date_rule)
        found.append(was.model_copy(update={"optional": bare != line}))
    return found


def signers_in(text: str) -> list[PlannedStep]:
    """As `task review` reads them, but a step that does not say who signs it is a reviewer's."""
    if not text or fold(text) == "none":
        return []
    parts = (
        part.strip(" .") for part in re.split(r"(?i)[,;]?\s+(?:and\s+)?then\s+|\n|[,;](?![^(]*\))\s", text)
    )
    said = [
        part
        if re.search(r"(?i)\sby\s", part)
        else re.sub(r"(?i)(?=\s(?:if|when)\s)|$", " by reviewer", part, count=1)
        for part in filter(None, parts)
    ]
    return [PlannedStep(name=one.name, by=one.by, when=one.when) for one in steps_in("\n".join(said))]


def signers_in_words(plan: Plan) -> str:
    return ", then ".join(
        f"{one.name} by {one.by}{f' if {one.when}' if one.when else ''}" for one in plan.review
    )


def _with_column(fields: list[PlannedField], label: str, kind: str, has_date_rule: bool) -> str:
    """Adds what is lacking of `Table > Column` to the fields, and returns the column's name."""
    title, _, label = (part.strip() for part in label.partition(">"))
    if not label:
        raise Refused(f"[{title} >] names no column.", "Write it as [Items > Hours: number].")
    table = next((one for one in fields if fold(one.label) == fold(title)), None)
    if table is None:
        key = key_for(title, [one.key for one in fields])
        fields.append(table := PlannedField(key=key, label=title, type="table"))
    if table.type != "table":
        raise Refused(f"{title} is both a field and a table.", "Give one of them another name.")
    column = next((one for one in table.columns if fold(one.label) == fold(label)), None)
    if column is None:
        key = key_for(label, [one.key for one in table.columns])
        made = _field(label, kind or "text", key, has_date_rule)
        column = Value(**made.model_dump(exclude={"columns"}))
        fields[fields.index(table)] = table.model_copy(update={"columns": [*table.columns, column]})
    return f"{table.key}.{column.key}"


def _is_plain_number(one: Value) -> bool:
    """Whether it is typed in, and nothing has said that it is anything but a number or a percentage."""
    is_plain = one.format in ("", _PERCENT_FORMAT.format("")) and one.unit in ("", "%")
    return one.type == "number" and is_plain and not one.formula


def _without_sign(place: Place) -> str:
    return place.text.removesuffix("%").rstrip()


def is_by_placeholders(plan: Plan) -> bool:
    return all(PLACEHOLDER.fullmatch(_without_sign(one)) for one in plan.places)


def naming_with(code: str, naming: str = "") -> str:
    """Keeps the folder of that naming."""
    if not re.fullmatch(r"[^\W_][\w-]{0,11}", code):
        raise BadUsage("A code is up to 12 letters and digits.", "Such as EL, for an engagement letter.")
    folder, slash, _ = (naming or NAMING).rpartition("/")
    return f"{folder}{slash}{{project}}-{code}-{{NNN}}"


def naming_by_initials(name: str, taken: Collection[str]) -> str:
    """It is empty for a name of one word, or if another task type has that naming."""
    initials = "".join(word[0] for word in re.findall(r"[^\W_]+", re.sub(r"['’]", "", name))).upper()[:4]
    naming = naming_with(initials) if initials[1:] and initials.isalnum() else ""
    return "" if name_of(naming) in map(name_of, taken) else naming


def with_placeholders(
    plan: Plan, lines: Sequence[Line], has_date_rule: bool, is_form: bool, earlier: Sequence[PlannedStep] = ()
) -> Plan:
    """Places each `[Field name]`, and adds the fields that the plan lacks. `[Fee: money in $]` gives a kind.

    Brackets whose field was taken out of the plan stay as the letter's own words, and so does `[sic]`.
    In a workbook, `[Items > Hours]` is a column of a table.
    The placeholder of an `earlier` step that is gone is refused, and does not become a field by itself.
    """
    plan = without_signer_fields(plan)
    verdicts = {"verdict": VERDICT} if plan.checks else {}
    known = {*plan.by_name(), *BUILT_IN, *verdicts}
    gone = (one for one in plan.places if one.field not in known and not SIGNATURE.fullmatch(one.field))
    wording = {"[sic]", *map(_without_sign, gone)}
    fields, places, own = [one.model_copy(deep=True) for one in plan.fields], [], _OWN | verdicts
    for line in (one for one in lines if not (is_form and one.text.startswith("="))):
        for found in PLACEHOLDER.finditer(line.text):
            label, _, kind = (
                part.strip() for part in (found[1] or found[2].replace("_", " ")).partition(":")
            )
            name = next((one.key for one in fields if fold(one.label) == fold(label)), own.get(fold(label)))
            name = name or place_for(label, plan.review)
            if not name and place_for(label, earlier):
                raise would_stay_blank(label)
            if not name and found[0] in wording:
                places.append(Place(field=FIXED, first=line.number, text=found[0], instead=found[0]))
                continue
            sign = _SIGN_AFTER.match(line.text, found.end())
            kind = kind or ("percent" if sign else "")
            if is_form and ">" in label:
                name = _with_column(fields, label, kind, has_date_rule)
            elif not name:
                name = key_for(label, [one.key for one in fields])
                fields.append(
                    _field(label[0].upper() + label[1:], kind or _likely(label), name, has_date_rule)
                )
            value = Plan(name="", fields=fields).by_name().get(name)
            text = found[0]
            if value and (sign or value.unit == "%") and _is_plain_number(value):
                # A cell shows its number by its own format, and keeps a sign that is typed after it.
                is_bare = is_form and (sign or line.text.strip() == text)
                value.unit, value.format = (
                    "%",
                    "" if is_bare else _PERCENT_FORMAT.format(sign[1] if sign else ""),
                )
            if sign and value and is_percent(value.format) and not is_form:
                text += sign[0]  # the field writes it
            places.append(Place(field=name, first=line.number, text=text))
    if all(one.field == FIXED for one in places):
        raise Refused(
            "That file has no placeholders, and without Claude I cannot tell where each value goes.",
            "Put the name of each value in its place, such as [Client name], and attach it again.",
        )
    placed = {one.field for one in places}
    columns = ((table, one) for table in fields for one in table.columns if is_form)
    if lost := [
        f"{table.label} > {one.label}" for table, one in columns if f"{table.key}.{one.key}" not in placed
    ]:
        raise Refused(
            f"The form has no place for {', '.join(lost)}.", f"Put [{lost[0]}] in the table's first row."
        )
    if unplaced := [one.label for one in fields if (not is_form if one.columns else one.key not in placed)]:
        raise Refused(
            f"The file has no place for {', '.join(unplaced)}.",
            f"Put [{unplaced[0]}] in it, or take that field out."
            + ("" if is_form else " For a table, make it paragraphs."),
        )
    pictures = [line.number for line in lines if line.pictures]
    kept = ", ".join(dict.fromkeys(one.text for one in places if one.field == FIXED))
    bracketed = f"Every document will say {shorten(kept, 300)}, brackets included." if kept else ""
    remark = f"{plan.remark} {bracketed}".strip()
    changes = {"fields": fields, "places": places, "keep_pictures": pictures, "remark": remark}
    return plan.model_copy(update=changes)
