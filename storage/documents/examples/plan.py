"""A task type as Claude or a form drafts it: its fields, checks and steps, and where each field goes."""

import re
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from tree.deliverables.spec import FieldType
from tree.review_steps import Signer

FIXED = "fixed"  # a place that gets other fixed words, and no field
VERDICT = "verdict"  # the place of the computed one. A row's is `table.verdict`
BUILT_IN = ("doc.date", "doc.number", "doc.author", "project.name", "project.key")
NAMED = re.compile(r"\[(\w+)\]")  # a field in new wording
SIGNATURE = re.compile(r"signature\.([1-9])\.(name|date|step|words)")
PLACEHOLDER = re.compile(r"\[([^\W\d_][^\[\]\n\t]{0,79})\]|\{\{ *([^\W\d_][\w ]{0,79}?) *\}\}")


class _Part(BaseModel):
    """Claude's reply must hold every key, so the schema that it is given names no default."""

    model_config = ConfigDict(extra="forbid", json_schema_serialization_defaults_required=True)


class Value(_Part):
    key: str
    label: str
    type: FieldType = "text"
    unit: str = ""
    format: str = ""
    choices: list[str] = []
    optional: bool = False
    reviewer: bool = False
    min: str = ""
    max: str = ""
    formula: str = ""
    places: int = 2
    example: list[str] = []  # one value, or a column's for each row


class PlannedField(Value):
    columns: list[Value] = []


class PlannedCheck(_Part):
    name: str
    test: str
    each: str = ""


class PlannedStep(_Part):
    name: str
    by: Signer = "reviewer"
    when: str = ""


class Place(_Part):
    """Words in one paragraph or, with no `text`, the whole paragraphs from `first` to `last`."""

    field: str
    first: int
    last: int = 0
    text: str = ""
    instead: str = ""


class Claim(_Part):
    """Words in one paragraph that are true only with one verdict, and what the other verdict has in their place."""

    first: int
    text: str
    holds_on: Literal["pass", "fail"] = "pass"
    otherwise: str = ""


class Plan(_Part):
    name: str
    instructions: str = ""
    naming: str = ""
    locale: str = ""
    date_format: str = "long"
    fields: list[PlannedField] = []
    checks: list[PlannedCheck] = []
    review: list[PlannedStep] = []
    places: list[Place] = []
    claims: list[Claim] = []
    wording: list[str] = []
    keep_pictures: list[int] = []
    client_words: list[str] = []
    firm_phrases: list[str] = []
    remark: str = ""

    def by_name(self) -> dict[str, Value]:
        columns = {f"{table.key}.{one.key}": one for table in self.fields for one in table.columns}
        return {one.key: one for one in self.fields} | columns

    def is_verdict(self, name: str) -> bool:
        return name in (VERDICT, *(f"{one.key}.{VERDICT}" for one in self.fields if one.columns))


class Line(NamedTuple):
    """A paragraph of an example, or a cell of a form."""

    number: int
    where: str
    text: str
    pictures: int = 0


class Tagged(NamedTuple):
    """A template, and what is needed to prove it."""

    base64: str
    expected: list[str]  # what it must say when it is filled with the example's values
    taken: dict[str, str]  # the example's words in each field's first place
    fixed: list[str]  # its paragraphs without their tags
    words: list[str]  # and with a label in brackets for each tag
    always: list[str]  # those words, without any that depend on the verdict
    pictures_kept: int = 0
    pictures_dropped: int = 0
    renumbered: bool = False  # the plan takes out a clause, which moves those after it
