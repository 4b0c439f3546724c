"""Everything that a deliverable's document says, as the text and lists that a template can name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

from storage.documents.writers.formats import own_date, written
from storage.documents.writers.own_words import locale_of, own
from tree.deliverables.evaluation import Evaluation
from tree.deliverables.formats import Format
from tree.deliverables.spec import Field, Spec, checked_keys
from tree.deliverables.spec_types import typed_for
from tree.deliverables.values import Fields

DRAFT = "DRAFT – not reviewed"
ACCEPTED = "ACCEPTED"
UNROUNDED = "unrounded values"  # for comparisons; with its space, no tag can name it
HEADINGS = "headings of fields"  # by `key` and `table.column`
SHOWN = "formatted values"  # the name, the row and the text of each that a format changes
KINDS = "kinds of fields"  # by `key` and `table.column`
DAYS = "days of the document"  # those of making and signing it, as YYYY-MM-DD, by their tags
PLOTS = "rows of charts"
PHOTOS = "bytes of photos"  # in base64, by `pictures.key_of`. None where only the words are wanted
STANDINGS = {"met": "checked by code", "missed": "missed", "reviewer": "left to the reviewer"}
_RULE_ID = re.compile(r" \[[^\[\]\s]+ v\d+\]")
_ROUNDED = {
    "tipped": "met only after rounding",
    "sunk": "missed only after rounding",
    "unrounded": "judged before rounding, since the limit has more decimals",
}


@dataclass(frozen=True, slots=True)
class Signature:
    step: str
    name: str
    date: str


@dataclass(frozen=True, slots=True)
class Cover:
    """What a document says about itself."""

    title: str = ""
    firm: str = ""
    project_key: str = ""
    project_name: str = ""
    number: str = ""
    revision: int = 0
    date: str = ""
    author: str = ""
    changes: tuple[str, ...] = ()
    status: str = DRAFT
    reviewer: str = ""
    accepted: str = ""
    editors: str = ""  # who else has made a revision of it
    revisers: tuple[str, ...] = ()  # who made this revision
    signatures: tuple[Signature, ...] = ()  # on the accepted copy of one that is signed in steps
    locale: str = ""  # of its own words, once it is `dated`

    def signed_by(self, signatures: tuple[Signature, ...]) -> "Cover":
        """With all of them as its reviewer, so that a layout with a place for one name holds each."""
        if not signatures:
            return self
        *earlier, last = signatures
        names = [*(f"{one.name} ({one.step}, {one.date})" for one in earlier), f"{last.name} ({last.step})"]
        return replace(self, signatures=signatures, reviewer=self.joined(names))

    def joined(self, names: Sequence[str]) -> str:
        return f" {own('and', self.locale)} ".join(names)

    @property
    def made_by(self) -> str:
        """Who made this revision's changes. A first revision has none."""
        return self.joined(self.revisers) if self.revision != 1 else ""

    @property
    def other_editors(self) -> tuple[str, str]:
        """A label and the names of the editors that `made_by` leaves out."""
        if not self.made_by:
            return "Edited by", self.editors
        names = f", {self.editors}, "
        for name in self.revisers:
            names = names.replace(f", {name}, ", ", ")
        return "Edited earlier by", names[2:-2]

    @property
    def credits(self) -> tuple[str, str]:
        """A line for who made this revision and one for its other editors. Either may be empty."""
        label, names = self.other_editors
        by = own("Revision {} made by", self.locale).format(self.revision)
        return self.made_by and f"{by} {self.made_by}", f"{own(label, self.locale)} {names}" if names else ""


def content(spec: Spec, evaluation: Evaluation, cover: Cover, signed: Fields) -> dict[str, Any]:
    """The values that a template can name. `signed` holds the reviewer's fields."""
    values = evaluation.values | signed
    found: dict[str, Any] = {}
    for one in spec.fields:
        value = values.get(one.key, [] if one.columns else "")
        blank = dict.fromkeys((column.key for column in one.columns), "")
        found[one.key] = (
            value
            if isinstance(value, str)
            else [blank | row | {"verdict": row.get("verdict", "").upper()} for row in value]
        )
    about, tables = asdict(cover), {one.key: one for one in spec.fields}
    made, others = cover.credits
    # A firm's template may have no place for editors but its list of changes.
    credits = (made, others) if spec.docx else (made,)
    del about["revisers"], about["locale"]
    return found | {
        "project": {"key": about.pop("project_key"), "name": about.pop("project_name")},
        "changes": [*about.pop("changes"), *filter(None, credits)],
        "doc": about | {"others": others, "signatures": list(about["signatures"])},
        "doc.signatures": list(about["signatures"]),  # under the name by which a loop over it is checked
        "verdict": evaluation.verdict.upper(),
        UNROUNDED: evaluation.unrounded,
        HEADINGS: {one.key: one.heading for one in spec.fields}
        | {f"{one.key}.{column.key}": column.heading for one in spec.fields for column in one.columns},
        "checks": [summary(check.name, evaluation, tables.get(check.each)) for check in spec.checks],
        "criteria": [{"text": text, "standing": STANDINGS[how]} for text, how in evaluation.criteria],
    }


def formatted(spec: Spec, evaluation: Evaluation, signed: Fields, exact: bool = False) -> Fields:
    """The values and the reviewer's fields, as the document writes them. What a check uses loses no digit.

    If `exact`, nothing does.
    """
    formats, checked = {one.name: one for one in evaluation.formats}, checked_keys(spec)
    fields = spec.by_name()

    def shown(name: str, value: str) -> str:
        one = fields.get(name)
        return written(one, value, formats.get(name), exact or one.key in checked) if one else value

    return {
        key: shown(key, value)
        if isinstance(value, str)
        else [{column: shown(f"{key}.{column}", cell) for column, cell in row.items()} for row in value]
        for key, value in (evaluation.values | signed).items()
    }


def dated(cover: Cover, formats: tuple[Format, ...]) -> Cover:
    """The cover with its days written as the document's other dates are, and its words in their language."""
    cover = replace(cover, locale=locale_of(formats))
    cover = cover.signed_by(tuple(replace(one, date=own_date(one.date, formats)) for one in cover.signatures))
    return replace(cover, date=own_date(cover.date, formats), accepted=own_date(cover.accepted, formats))


def as_read(spec: Spec, evaluation: Evaluation, cover: Cover, signed: Fields) -> dict[str, Any]:
    """The content as a client reads it: formatted, and with each limit but not its rule's id."""
    shown = replace(evaluation, values=formatted(spec, evaluation, signed))
    values = content(spec, shown, dated(cover, evaluation.formats), {})
    return values | {
        "checks": [one | {"limits": _RULE_ID.sub("", one["limits"])} for one in values["checks"]]
    }


def for_template(spec: Spec, evaluation: Evaluation, cover: Cover, signed: Fields) -> dict[str, Any]:
    """The content with each field's own value, which a template's `if` compares, and its formatted text apart."""
    plain, read = content(spec, evaluation, cover, signed), as_read(spec, evaluation, cover, signed)
    plots = {one.key: _plot(spec, one, plain, read) for one in spec.fields if one.plots}
    patterns, checked = {one.name: one.pattern for one in evaluation.formats}, checked_keys(spec)
    currencies = {one.name: one.currency for one in evaluation.formats}
    kinds = {
        name: {"type": one.type, "format": patterns.get(name, ""), "exact": one.key in checked}
        | {"percent": "%" in one.heading, "reviewer": one.reviewer, "computed": bool(one.formula)}
        | {"unit": currencies.get(name) or one.unit, "own format": one.format, "heading": one.heading}
        for name, one in typed_for(spec, evaluation.fields).spec.by_name().items()
    }
    values = read | {one.key: plain[one.key] for one in spec.fields}
    if spec.xlsx:  # its cells cannot loop over the signatures
        given = {one["step"]: one for one in values["doc"]["signatures"]}
        for step, (tag, part) in product(spec.review, (("signer", "name"), ("signed", "date"))):
            values["doc"][f"{tag}.{step.name}"] = given.get(step.name, {}).get(part, "")
        days = {f"doc.signed.{one.step}": one.date for one in cover.signatures}
        values[DAYS] = days | {"doc.date": cover.date, "doc.accepted": cover.accepted}
    values |= {
        key: "chart" if any(v for row in one["rows"] for v, _ in row[1:]) else ""
        for key, one in plots.items()
    }
    return values | {SHOWN: list(_changed(spec, plain, read)), KINDS: kinds, PLOTS: plots, PHOTOS: None}


def _changed(spec: Spec, plain: dict[str, Any], read: dict[str, Any]) -> Iterator[tuple[str, int, str]]:
    for top in spec.fields:
        rows = zip(plain[top.key], read[top.key], strict=True) if top.columns else [(plain, read)]
        for at, (row, shown) in enumerate(rows):
            for one in (one for one in top.columns or (top,) if row[one.key] != shown[one.key]):
                yield f"{top.key}.{one.key}" if top.columns else top.key, at, shown[one.key]


def _plot(spec: Spec, chart: Field, plain: dict[str, Any], read: dict[str, Any]) -> dict[str, Any]:
    table, columns = chart.plots[0].partition(".")[0], [spec.by_name()[name] for name in chart.plots]
    rows = zip(plain[table], read[table], strict=True)
    return {
        "title": chart.label,
        "kind": chart.kind,
        "by": columns[0].type,
        "columns": [one.heading for one in columns],
        "rows": [[(row[one.key], shown[one.key]) for one in columns] for row, shown in rows],
    }


def summary(check: str, evaluation: Evaluation, table: Field | None = None) -> dict[str, str]:
    results = [result for result in evaluation.results if result.check == check]
    parts = []
    for outcome in ("stopped", "fail", "no data"):
        if rows := [result.row for result in results if result.outcome == outcome]:
            whole = rows == [0] or outcome == "stopped"
            parts.append(outcome if whole else f"{outcome} for {_named(table, rows, evaluation)}")
    parts = parts or (["pass"] if results else [])
    for how, remark in _ROUNDED.items():
        if rows := [result.row for result in results if result.rounded == how]:
            parts.append(remark if rows == [0] else f"{_named(table, rows, evaluation)} {remark}")
    limits = ", ".join(dict.fromkeys(limit for result in results for limit in result.limits))
    return {"name": check, "result": "; ".join(parts), "limits": limits}


def _named(table: Field | None, numbers: list[int], evaluation: Evaluation) -> str:
    """Names rows by their first column where that tells them apart: "row 1" misleads when it holds test 4."""
    if table:
        first = table.columns[0]
        names = [row.get(first.key, "") for row in evaluation.values[table.key] if isinstance(row, dict)]
        if all(names) and len(set(names)) == len(names):
            return f"{first.label} {', '.join(names[number - 1] for number in numbers)}"
    return f"row {', '.join(map(str, numbers))}"
