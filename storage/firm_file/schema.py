"""The shape of a firm file. docs/firm.schema.json is generated from it."""

from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator
from pydantic.json_schema import GenerateJsonSchema

from tree.deliverables.cells import NO_CLOCK
from tree.deliverables.spec import MAX_FIELDS, NAMING, FieldType, Rounding
from tree.nodes import TOKEN_BUDGET, Confirmer, Effort, Mode, State
from tree.people import Role
from tree.review_steps import Signer
from tree.validated_types import (
    Account,
    DocumentText,
    Domain,
    Key,
    Model,
    Moment,
    Name,
    Pattern,
    RuleId,
    RuleText,
    SettingKey,
    SettingValue,
    Zone,
)

T = TypeVar("T")
Choice = Annotated[str, Field(min_length=1, max_length=75)]
Several = Annotated[list[T], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]

_UNTIL = "The last day on which it applies. In a file with no timezone, the day (UTC) at whose start it ends."


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    short: ClassVar[str] = ""  # the field that a bare value, in place of a mapping, stands for

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {cls.short: data} if cls.short and data is not None else data
        if None not in data.values():
            return data
        # A key with nothing after it is as good as absent, except where absent and empty differ.
        blank = cls.model_fields.keys() - {"allow", "domains", "enforced", "restricted", "until", "effective"}
        return {key: value for key, value in data.items() if value is not None or key not in blank}

    @field_validator("allow", "domains", "until", "effective", mode="before", check_fields=False)
    @classmethod
    def _not_blank(cls, value: Any) -> Any:
        if value is None:
            raise ValueError("it is blank; give a value or remove the key (an empty list is written [])")
        return value


class Wording(Entry):
    """Prose, and at most one setting that the exact conflict check can compare."""

    text: RuleText
    sets: dict[SettingKey, SettingValue] = Field(
        default_factory=dict, max_length=1, description="One key and its value."
    )
    enforced: bool = Field(False, description="No rule below may differ.")
    overrides: Several[RuleId] = Field(
        default_factory=list, description="Higher rules, not enforced, that this one sets aside."
    )
    effective: Moment | None = Field(None, description="The first day on which it applies.")


class EarlierWording(Wording):
    """An older wording of a rule."""

    node: str | None = Field(None, description="Where it applies, if the rule is due to move from there.")


class RuleEntry(Wording):
    """A rule."""

    short = "text"

    id: RuleId | None = Field(None, description="Unique in the org. The next free R-number if left out.")
    source: str | None = Field(None, max_length=2_000, description="Where it was imported from.")
    until: Moment | None = Field(None, description=_UNTIL)
    replaced_by: RuleId | None = Field(
        None, description="The rule that replaces it. It holds until that one does, whatever `until` says."
    )
    earlier: list[EarlierWording] = Field(
        default_factory=list, description="Older wordings that are still in force or kept somewhere."
    )


class DocumentWording(Entry):
    text: DocumentText | None = None
    effective: Moment | None = None


class DocumentEntry(DocumentWording):
    """A reference document, given as `text` or as a UTF-8 `file`."""

    id: RuleId | None = Field(None, description="Unique in the org. The next free D-number if left out.")
    title: Name
    source: str | None = Field(None, max_length=2_000, description="Where it was imported from.")
    file: str | None = None
    until: Moment | None = Field(None, description=_UNTIL)
    earlier: list[DocumentWording] = Field(default_factory=list)


class ExceptionEntry(Entry):
    """Lifts one rule here and below, or keeps an earlier wording of it, or lifts an inherited `ask`."""

    id: RuleId
    rule: RuleId | None = None
    tool: Pattern | None = Field(None, description="In place of `rule`: the tool that is to stop asking.")
    asked_by: Several[Key] = Field(
        default_factory=list, description="Whose `ask` it lifts. Every one above if left out."
    )
    effective: Moment | None = Field(None, description="The first day on which it applies.")
    until: Moment = Field(description=_UNTIL)
    reason: RuleText
    keep: int | None = Field(None, ge=1, description="The number of one of the rule's `earlier` wordings.")


class ChannelEntry(Entry):
    """A channel's id, such as slack:C012AB3CD."""

    short = "id"

    id: Account
    outsiders: bool = Field(False, description="Answer even while guests or another company can read it.")


class PolicyEntry(Entry):
    """Tool patterns. Deny beats ask, and ask beats allow, anywhere on the path."""

    allow: Several[Pattern] | None = Field(None, description="Below the org, a list can only narrow.")
    ask: Several[Pattern] = Field(default_factory=list)
    deny: Several[Pattern] = Field(default_factory=list)
    domains: Several[Domain] | None = Field(None, description="Where the web tools may go. It narrows too.")
    mode: Mode = Field("default", description="plan: change nothing. unattended: ask means deny.")
    confirmer: Confirmer = Field("asker", description="Who confirms a tool that asks.")


class PersonEntry(Entry):
    """A person's chat accounts, as a list or with a name to show."""

    short = "accounts"

    accounts: Several[Account] = Field(default_factory=list)
    name: Name | None = None


class Holder(Entry):
    """A handle from `people`, an account, `group:slack:S…` or `channel:slack:C…`."""

    short = "who"

    who: Name
    until: Moment | None = Field(None, description=_UNTIL)


class NodeEntry(Entry):
    key: Key
    name: Name | None = None


class Guarded(NodeEntry):
    grants: dict[Role, Several[Holder]] = Field(default_factory=dict)
    denies: Several[Holder] = Field(default_factory=list, description="Beats every grant, here and below.")
    exceptions: list[ExceptionEntry] = Field(default_factory=list)


class Ruled(NodeEntry):
    rules: list[RuleEntry] = Field(default_factory=list)
    documents: list[DocumentEntry] = Field(default_factory=list)
    token_budget: int = Field(TOKEN_BUDGET, ge=1, le=200_000, description="The most that its layer may take.")


class Governed(Ruled):
    policy: PolicyEntry = Field(default_factory=PolicyEntry)
    model: Model | None = None
    effort: Effort | None = Field(
        None, description="How much Claude thinks. The nearest that is set applies."
    )


class Workplace(Governed, Guarded):
    channels: Several[ChannelEntry] = Field(default_factory=list)
    uses: Several[Key] = Field(default_factory=list, description="Keys of overlays.")


class OverlayEntry(Ruled, Guarded):
    """A rule set, such as a client's standard, that lines or projects use."""

    client: Name | None = Field(None, description="Every project of this client uses it.")
    state: Literal["open", "closed"] = Field("open", description="A closed one is retired.")


class FieldEntry(Entry):
    """A value in the document: supplied, computed by a `formula`, or kept for the reviewer."""

    short = "key"

    key: Key
    label: Name | None = None
    type: FieldType | None = Field(None, description="Follows from the other keys if left out, or is text.")
    unit: Name | None = None
    optional: bool = False
    reviewer: bool = Field(False, description="Filled in on acceptance, and by nobody before.")
    choices: list[Choice] = Field(default_factory=list, max_length=100)
    min: Name | None = Field(None, description="A value below this is questioned.")
    max: Name | None = None
    formula: RuleText | None = None
    places: int | None = Field(None, ge=0, le=12, description="The decimals of a computed number.")
    rounding: Rounding = "half-up"
    columns: list["FieldEntry"] = Field(default_factory=list, max_length=MAX_FIELDS)
    format: Name | None = Field(None, description='A CLDR pattern, `money`, or setting("key").')
    locale: Name | None = Field(None, description="In place of the deliverable's.")
    plots: list[Name] = Field(
        default_factory=list, max_length=7, description="A chart's table.columns: labels, then numbers."
    )
    kind: Literal["bar", "line"] = Field("bar", description="Of a chart.")

    @field_validator("type", mode="before")
    @classmethod
    def _no_clock(cls, value: Any) -> Any:
        if value in ("time", "clock", "datetime"):
            raise ValueError(f"there is no such type. To record a time, use `type: text`. {NO_CLOCK}")
        return value


class CheckEntry(Entry):
    """Part of the verdict, such as: compaction >= setting("compaction.min")."""

    name: Name
    test: RuleText
    each: Key | None = Field(None, description="The table to whose every row it applies.")


class CriterionEntry(Entry):
    """What the document must meet. Code checks its `test`; with none, the reviewer judges it."""

    short = "text"

    text: Name
    test: RuleText | None = None
    each: Key | None = None


class StepEntry(Entry):
    """One signature. Each step takes a different person, and none who prepared the document."""

    name: Name = Field(description="Such as Partner. It stands beside the signature.")
    by: Signer = Field(description="The role that the signer needs. A lead is a reviewer too.")
    when: RuleText | None = Field(None, description="A test such as fee > 10000. If left out, always.")


class TemplateEntry(Entry):
    """The path of a DOCX or XLSX file. `export` adds its content."""

    short = "file"

    file: str
    base64: str | None = None


class DeliverableEntry(Entry):
    """The document that a task type makes."""

    fields: list[FieldEntry] = Field(
        default_factory=list, max_length=MAX_FIELDS, description="With none, it is one section."
    )
    checks: list[CheckEntry] = Field(default_factory=list, max_length=MAX_FIELDS)
    criteria: list[CriterionEntry] = Field(default_factory=list, max_length=MAX_FIELDS)
    naming: Name = Field(NAMING, description="Its path in the project's folder, with no extension.")
    docx: TemplateEntry | None = Field(
        None,
        description="A template, `letterhead`, or `none`. If left out: any letterhead, or else Markdown.",
    )
    xlsx: TemplateEntry | None = Field(None, description="In place of `docx`: the firm's own form.")
    wording: list[str] = Field(
        default_factory=list, description="A letter's paragraphs on the letterhead. [key] is a field."
    )
    locale: Name | None = Field(None, description='Such as de_DE, or setting("key").')
    date_format: Name | None = Field(None, description="For its own date, unless a rule sets format.date.")
    review: list[StepEntry] = Field(
        default_factory=list, description="In order. If left out, one reviewer accepts it."
    )
    review_minutes: int | None = Field(None, ge=0, le=6_000, description="Counted if a reviewer gives none.")


class TaskEntry(Governed):
    """A task type: a layer that is compiled only for requests of that type."""

    template: RuleText | None = None
    deliverable: DeliverableEntry | None = None
    state: Literal["open", "closed"] = Field("open", description="A closed one is retired.")


class ProjectEntry(Workplace):
    """A job."""

    state: State = "open"
    restricted: bool = Field(False, description="Inherits rules but no grants.")
    folder: str | None = Field(None, description="Its folder, from the line's storage_root.")
    client: Name | None = Field(None, description="Ties it to that client's other projects, in any line.")


class GroupEntry(Guarded):
    """A year, series or region. It carries no rules."""

    groups: list["GroupEntry"] = Field(default_factory=list)
    projects: list[ProjectEntry] = Field(default_factory=list)


class LineEntry(Workplace):
    """A business line."""

    storage_root: str | None = Field(None, description="The folder that holds its job folders.")
    key_pattern: Name | None = Field(
        None, description="Such as {Client}/{YYYY} {Name} or {YY}GT{NNN}_{Name}."
    )
    letterhead: TemplateEntry | None = Field(None, description="A Word file, in place of the org's.")
    remount: Literal["levels", "compiled"] | None = Field(None, description="Mount again after each change.")
    tasks: list[TaskEntry] = Field(default_factory=list)
    groups: list[GroupEntry] = Field(default_factory=list)
    projects: list[ProjectEntry] = Field(default_factory=list)


class Firm(Governed, Guarded):
    """A Loadpath firm file: one org and everything under it."""

    timezone: Zone | None = Field(None, description="Where its days begin and end. UTC if left out.")
    letterhead: TemplateEntry | None = Field(None, description="A Word file, for types with no template.")
    units_checked: bool = Field(
        False, description="Lets a first `apply` load limits whose words do not show their check's unit."
    )
    workspaces: Several[Account] = Field(default_factory=list)
    channels: Several[ChannelEntry] = Field(
        default_factory=list, description="For questions to the firm, about no project."
    )
    people: dict[Key, PersonEntry] = Field(default_factory=dict)
    overlays: list[OverlayEntry] = Field(default_factory=list)
    lines: list[LineEntry] = Field(default_factory=list)


class _WithDefaults(GenerateJsonSchema):
    """Shows the defaults that factories make. A plain `[]` would be deep-copied for every entry of a file."""

    def get_default_value(self, schema: Any) -> Any:
        factory = schema.get("default_factory")
        return factory() if factory else super().get_default_value(schema)


def json_schema() -> dict[str, Any]:
    """Widened to what an editor sees: it reads 2026 as a number, and knows nothing of the short forms."""
    schema = Firm.model_json_schema(schema_generator=_WithDefaults)
    widened: dict[str, Any] = _widen(schema)
    for entry in (RuleEntry, PersonEntry, Holder, ChannelEntry, FieldEntry, CriterionEntry, TemplateEntry):
        full = widened["$defs"][entry.__name__]
        widened["$defs"][entry.__name__] = {"anyOf": [full, full["properties"][entry.short]]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **widened}


def _widen(part: Any) -> Any:
    if not isinstance(part, dict):
        return [_widen(item) for item in part] if isinstance(part, list) else part
    part = {
        key: _widen(value) for key, value in part.items() if not (key == "title" and isinstance(value, str))
    }
    if part.get("type") == "string" and "enum" not in part:
        part["type"] = ["string", "number", "boolean"]
    elif part.get("type") == "array" and part["items"].get("$ref", "Holder").endswith(
        ("Holder", "ChannelEntry")
    ):
        part["type"] = ["array", "string"]
    return part
