"""From a draft's plan to a deliverable's spec, and back."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from storage.documents.examples.plan import Plan, PlannedCheck, PlannedField, PlannedStep, Value
from tree.deliverables.percentages import settled
from tree.deliverables.spec import MAX_FIELDS, NAMING, Check, Field, Spec
from tree.deliverables.spec_faults import faults
from tree.errors import Refused
from tree.nodes import Node
from tree.review_steps import Step

MAX_NAME = 80
MAX_INSTRUCTIONS = 2_000
_COPIED = ("key", "label", "type", "unit", "format", "optional", "reviewer", "min", "max", "formula")


def _field(one: Value, old: dict[str, Field], name: str) -> Field:
    """What a plan cannot say, such as a chart's columns, stays as it was."""
    columns = one.columns if isinstance(one, PlannedField) else []
    return replace(
        old.get(name) or Field("", ""),
        **{part: getattr(one, part) for part in _COPIED},
        choices=tuple(one.choices),
        places=one.places if one.formula and one.type == "number" else None,
        columns=tuple(_field(column, old, f"{name}.{column.key}") for column in columns),
    )


def spec_of(
    plan: Plan, base: Spec | None, is_worded: bool, cell_signs: Mapping[str, str] | None = None
) -> Spec:
    """Refuses whatever a firm file would be refused for, so that an export can always be applied.

    It takes the plan's wording only if it `is_worded`, and does not have its words from a file.
    """
    from storage.firm_file.deliverables import entry_of, spec_from_text

    if not (0 < len(plan.name.strip()) <= MAX_NAME and plan.name.isprintable()):
        raise Refused(f"A task type's name is one line of up to {MAX_NAME} characters.")
    if not 0 < len(plan.fields) <= MAX_FIELDS or len(plan.instructions) > MAX_INSTRUCTIONS:
        raise Refused(
            f"Give 1 to {MAX_FIELDS} fields, and up to {MAX_INSTRUCTIONS:,} characters of instructions."
        )
    if any(re.search(r'["“”‘’\'<>&{}%\\]', step.name) for step in plan.review):
        raise Refused("A review step's name holds no quotation mark, bracket, & or %.")
    old = base or Spec((), layout="letterhead")
    spec = replace(
        old,
        fields=tuple(_field(one, old.by_name(), one.key) for one in plan.fields),
        checks=tuple(Check(one.name, one.test, one.each) for one in plan.checks),
        review=tuple(Step(one.name, one.by, one.when) for one in plan.review),
        naming=plan.naming or NAMING,
        locale=plan.locale,
        date_format=plan.date_format,
        wording=tuple(plan.wording) if is_worded else (),
        layout="letterhead" if is_worded and plan.wording else old.layout,
    )
    if found := [text for _, text in faults(spec)]:
        raise Refused(" ".join(found[:10]))
    spec = settled(spec, cell_signs)
    bare = entry_of(replace(spec, docx=None, xlsx=None, layout="letterhead"))
    spec_from_text("The draft", json.dumps(bare, ensure_ascii=False).encode(errors="replace"), None, None)
    return spec


def with_units(plan: Plan, spec: Spec) -> Plan:
    """The plan with the units that its percentages were given, for the lead's card and the next draft."""
    plan, fields = plan.model_copy(deep=True), spec.by_name()
    for name, one in plan.by_name().items():
        one.unit = fields[name].unit
    return plan


def _parts(one: Field) -> dict[str, Any]:
    return {part: getattr(one, part) for part in _COPIED} | {
        "choices": one.choices,
        "places": one.places or 0,
    }


def plan_of(task: Node) -> Plan:
    spec = task.deliverable or Spec(())
    return Plan(
        name=task.name,
        instructions=task.template,
        naming=spec.naming,
        locale=spec.locale,
        date_format=spec.date_format,
        wording=list(spec.wording),
        fields=[
            PlannedField(**_parts(one), columns=[Value(**_parts(column)) for column in one.columns])
            for one in spec.fields
        ],
        checks=[PlannedCheck(name=one.name, test=one.test, each=one.each) for one in spec.checks],
        review=[PlannedStep(name=one.name, by=one.by, when=one.when) for one in spec.review],
    )
