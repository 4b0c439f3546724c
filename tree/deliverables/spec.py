"""What a task type delivers: its fields, the checks behind its verdict, and its acceptance criteria."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from tree.review_steps import Step

# A section is prose that the author writes. Everything else is an input, which has to come from somewhere.
# `lines` is a text of several lines, such as an address. A photo is given as its file's path.
FieldType = Literal["text", "lines", "number", "date", "choice", "section", "table", "photo", "chart"]
# With no template: on a letterhead, in Markdown, or ("") on a letterhead only if the firm has one.
Layout = Literal["", "letterhead", "markdown"]
Rounding = Literal["half-up", "half-even", "down", "up"]

NAMING = "Deliverables/{project}-{task}-{NNN}"
MAX_FIELDS = 40
MAX_ROWS = 200
MAX_TEXT = 300
MAX_SECTION = 50_000
MAX_TERMS = 5_000  # in the expressions that are worked out once
MAX_ROW_TERMS = 1_000  # and in those that are worked out for every row
_LAYOUTS = {
    "": "Markdown, or Word if there is a letterhead",
    "letterhead": "Word, on the letterhead",
    "markdown": "Markdown",
}


@dataclass(frozen=True, slots=True)
class Field:
    key: str
    label: str
    type: FieldType = "text"
    unit: str = ""
    optional: bool = False
    reviewer: bool = False  # filled in on acceptance, and by nobody before
    choices: tuple[str, ...] = ()
    min: str = ""
    max: str = ""
    formula: str = ""
    places: int | None = None
    rounding: Rounding = "half-up"
    columns: tuple["Field", ...] = ()
    written_in: str = ""  # inferred: it has no unit but meets a setting that has, so each value must state it
    format: str = ""  # a CLDR pattern, `money`, or `setting("key")`
    locale: str = ""
    plots: tuple[str, ...] = ()  # a chart's `table.column`s: its labels, and then what is drawn
    kind: Literal["bar", "line"] = "bar"  # of a chart

    @property
    def is_yes_no(self) -> bool:
        return sorted(choice.casefold() for choice in self.choices) == ["no", "yes"]

    @property
    def supplied(self) -> bool:
        return not (self.formula or self.reviewer or self.plots)

    @property
    def heading(self) -> str:
        is_said = self.unit == "%" and "%" in self.label
        return f"{self.label} ({self.unit})" if self.unit and not is_said else self.label

    def __str__(self) -> str:
        rounded = "" if self.places is None else f", rounded {self.rounding} to {self.places} places"
        terms = [
            f"computed as {self.formula}{rounded}" if self.formula else self.type,
            f"drawn by code from {', '.join(self.plots)}" if self.plots else "",
            "the path of a picture that you have opened" if self.type == "photo" else "",
            "|".join(self.choices),
            self.min and f"from {self.min}",
            self.max and f"up to {self.max}",
            "optional" if self.optional else "",
            "for the reviewer only" if self.reviewer else "",
        ]
        return f"{self.key}: {self.heading}; {', '.join(filter(None, terms))}"


@dataclass(frozen=True, slots=True)
class Check:
    """Part of the verdict. A test that fails one still makes a valid report."""

    name: str
    test: str
    each: str = ""  # the table to whose every row it applies


@dataclass(frozen=True, slots=True)
class Criterion:
    """What the document itself must meet. With no `test` it is left to the reviewer."""

    text: str
    test: str = ""
    each: str = ""


@dataclass(frozen=True, slots=True)
class Template:
    """A DOCX or XLSX file. It is held here so that it changes by proposal, and not when someone saves over it."""

    name: str
    sha256: str
    base64: str = field(repr=False, compare=False)
    words: str = field(default="", compare=False)  # all that a letterhead says, for whoever approves it

    def __str__(self) -> str:
        return f"{self.name} ({self.sha256[:12]})" + (f", which says: {self.words}" if self.words else "")


@dataclass(frozen=True, slots=True)
class Spec:
    fields: tuple[Field, ...]
    checks: tuple[Check, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    naming: str = NAMING
    docx: Template | None = None
    review_minutes: int | None = None
    locale: str = ""
    xlsx: Template | None = None
    layout: Layout = ""
    review: tuple[Step, ...] = ()  # in order; with none, one reviewer accepts it
    date_format: str = ""  # of the days on which it is made and signed, unless a rule sets one
    wording: tuple[str, ...] = ()  # a letter's paragraphs on the letterhead, with `[key]` for each field
    letterhead: Template | None = field(default=None, compare=False)  # only in a revision's own copy

    @property
    def extension(self) -> str:
        if self.xlsx:
            return "xlsx"
        return "docx" if self.docx or self.letterhead or self.layout == "letterhead" else "md"

    def by_name(self) -> dict[str, Field]:
        """The fields by key, and then the columns by `table.column`."""
        columns = {f"{table.key}.{one.key}": one for table in self.fields for one in table.columns}
        return {one.key: one for one in self.fields} | columns

    def outline(self) -> Iterator[str]:
        """The part that Claude reads."""
        for one in self.fields:
            yield f"Field {one}"
            yield from (f"  Column {column}" for column in one.columns)
        yield from (f"Check {check.name}: {_tested(check)}" for check in self.checks)
        yield from (
            f"Criterion: {one.text} ({_tested(one) or 'judged by the reviewer'})" for one in self.criteria
        )

    def __str__(self) -> str:
        layout = self.docx or self.xlsx or _LAYOUTS[self.layout]
        formats = [
            f"{name} as {' in '.join(filter(None, (one.format, one.locale)))}"
            for name, one in self.by_name().items()
            if one.format or one.locale
        ]
        formats += [f"its own date as {self.date_format}"] if self.date_format else []
        formats += [f"locale {self.locale}"] if self.locale else []
        written = [f"Written: {'; '.join(formats)}"] if formats else []
        written += [f"Worded: {' / '.join(self.wording)}"] if self.wording else []
        review = [] if self.review_minutes is None else [f"Review: {self.review_minutes} minutes"]
        review += [f"Signed in order: {', then '.join(map(str, self.review))}"] if self.review else []
        return "\n".join([*self.outline(), f"Named: {self.naming}", f"Layout: {layout}", *written, *review])


def _tested(one: Check | Criterion) -> str:
    return f"{one.test} for each of {one.each}" if one.each else one.test


def checked_keys(spec: Spec) -> set[str]:
    """The keys of the fields and columns that a check or a review step uses, directly or through formulas."""
    names = {name for check in spec.checks for name in re.findall(r"\w+", check.test)}
    names |= {name for step in spec.review for name in re.findall(r"\w+", step.when)}
    for one in reversed([one for top in spec.fields for one in (top, *top.columns)]):
        if one.key in names:
            names.update(re.findall(r"\w+", one.formula))
    return names
