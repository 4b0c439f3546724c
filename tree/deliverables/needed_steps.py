"""Works out which of a task type's review steps one document has to go through, and why."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from tree.compiler import Compiled
from tree.deliverables.calculation import Sheet, units_of
from tree.deliverables.evaluation import Evaluation
from tree.deliverables.expression_words import read_out
from tree.deliverables.formulas import compared_in
from tree.deliverables.spec import Check, Criterion, Spec, checked_keys
from tree.deliverables.spec_types import typed, typed_for
from tree.review_steps import Ruling, Step

MAX_FIGURES = 3
FIGURE_PLACES = 6


def needed_steps(spec: Spec, found: Evaluation | None, rules: Compiled) -> tuple[Step, ...]:
    return steps_left(spec, rulings(spec, found, rules))


def steps_left(spec: Spec, ruled: tuple[Ruling, ...]) -> tuple[Step, ...]:
    skipped = {one.step for one in ruled if not one.needed}
    return tuple(step for step in spec.review if step.name not in skipped)


def rulings(spec: Spec, found: Evaluation | None, rules: Compiled) -> tuple[Ruling, ...]:
    """One for each step with a test. It is left out only if that is known to be false, before rounding and after.

    So a blank value, a setting in dispute and a submitted file, which has no values, all keep the step.
    """
    if not (steps := [step for step in spec.review if step.when]):
        return ()
    labels = {name: one.label for name, one in spec.by_name().items()}
    types = found and typed_for(spec, found.fields, units_of(typed(spec).settings, rules))
    sheets: list[Sheet] = []
    if found and types and not types.faults:
        sheets = [Sheet(types, found.fields, rules, rounding) for rounding in (True, False)]
        for sheet in sheets:
            sheet.values["verdict"] = found.verdict

    def ruling(step: Step) -> Ruling:
        test, when = Criterion(step.name, step.when), read_out(step.when, labels)
        outcomes = [one.outcome for sheet in sheets for one in sheet.test(test, step.name)]
        if set(outcomes) == {"fail"}:
            return Ruling(step.name, False, f"Signs only if {when}.{_figures(step, sheets[0], labels)}")
        if "pass" in outcomes:
            exact = "" if outcomes[0] == "pass" else ", before rounding"
            return Ruling(step.name, True, f"{when}{exact}.{_figures(step, sheets[bool(exact)], labels)}")
        blank = ", ".join(_blank(spec, step, sheets[0])) if sheets else ""
        why = f"Left blank: {blank}" if blank else "Code cannot work that out"
        why = why if found else "Code cannot read the values of this file"
        return Ruling(step.name, True, f"It is not known whether {when}. {why}.")

    return tuple(map(ruling, steps))


def _figures(step: Step, sheet: Sheet, labels: dict[str, str]) -> str:
    """What the sides of the step's comparisons come to."""
    sides = [side for both in compared_in(step.when) for side in both if re.search(r"[^\W\d]", side)]
    values = {side: value for side in sides if isinstance(value := sheet.value_of(side), Decimal)}
    return "".join(
        f" {'That comes to' if len(sides) == 1 else f'Here {read_out(side, labels)} is'} {_written(value)}."
        for side, value in list(values.items())[:MAX_FIGURES]
    )


def _written(number: Decimal) -> str:
    return f"{number:,.{FIGURE_PLACES}f}".rstrip("0").rstrip(".")


def _blank(spec: Spec, step: Step, sheet: Sheet) -> Iterator[str]:
    """The labels of the blank inputs on which the step rests."""
    used = checked_keys(replace(spec, checks=(Check("", step.when),), review=()))
    for name, one in spec.by_name().items():
        table = name.rpartition(".")[0]
        holders = sheet.rows(table) if table else [sheet.values]
        if one.key in used and one.supplied and not all(holder.get(one.key) for holder in holders):
            yield one.label
