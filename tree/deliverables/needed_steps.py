"""Works out which of a task type's review steps one document has to go through, and why."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from tree.compiler import Compiled
from tree.deliverables.calculation import Sheet, units_of
from tree.deliverables.evaluation import Evaluation
from tree.deliverables.expression_words import read_out
from tree.deliverables.formulas import compared_in, parsed, source_of
from tree.deliverables.spec import Check, Criterion, Field, Spec, checked_keys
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
    sheets = sheets_of(spec, found, rules) if found else []

    def ruling(step: Step) -> Ruling:
        test, when = Criterion(step.name, step.when), read_out(step.when, labels)
        outcomes = [one.outcome for sheet in sheets for one in sheet.test(test, step.name)]
        if set(outcomes) == {"fail"} and _is_absurd(spec, step, sheets[0]):
            why = f"{_figures(step, sheets[0], labels)} More than the whole may have been taken off."
            return Ruling(step.name, True, f"It is not known whether {when}.{why}")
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


def sheets_of(spec: Spec, found: Evaluation, rules: Compiled) -> list[Sheet]:
    """The document's values after rounding and before. There are none if its expressions have faults."""
    types = typed_for(spec, found.fields, units_of(typed(spec).settings, rules))
    sheets = (
        [] if types.faults else [Sheet(types, found.fields, rules, rounding) for rounding in (True, False)]
    )
    for sheet in sheets:
        sheet.values["verdict"] = found.verdict
    return sheets


def figures_of(step: Step, sheet: Sheet) -> dict[str, Decimal]:
    """What the sides of the step's comparisons come to."""
    return {side: value for side in _sides(step) if isinstance(value := sheet.value_of(side), Decimal)}


def _sides(step: Step) -> list[str]:
    return [side for both in compared_in(step.when) for side in both if re.search(r"[^\W\d]", side)]


def rests_on(spec: Spec, when: str) -> dict[str, Field]:
    """The fields and `table.column`s that an expression uses, directly or through formulas."""
    used = checked_keys(replace(spec, checks=(Check("", when),), review=()))
    return {name: one for name, one in spec.by_name().items() if one.key in used}


def _is_absurd(spec: Spec, step: Step, sheet: Sheet) -> bool:
    """Whether a figure is negative, and a factor such as `1 - discount` in it is too."""
    for side, figure in figures_of(step, sheet).items():
        texts = {"": side} | {name: one.formula for name, one in rests_on(spec, side).items() if one.formula}
        for name, text in texts.items() if figure < 0 else ():
            table = spec.by_name().get(name.rpartition(".")[0])
            for factor in _remainders(text, table):
                least = sheet.value_of(f"min({factor})")
                if isinstance(least, Decimal) and least < 0:
                    return True
    return False


def _remainders(text: str, table: Field | None) -> Iterator[str]:
    """Each factor that takes something from 1 or 100, with the columns of its own `table` named in full."""
    for node in ast.walk(parsed(text)):
        is_product = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div)
        for part in ast.iter_child_nodes(node) if is_product else ():
            match part:
                case ast.BinOp(op=ast.Sub(), left=ast.Constant(value=1 | 100)):
                    names = {one.key: f"{table.key}.{one.key}" for one in table.columns} if table else {}
                    yield "".join(names.get(word, word) for word in re.split(r"([\w.]+)", source_of(part)))


def _figures(step: Step, sheet: Sheet, labels: dict[str, str]) -> str:
    sides, values = _sides(step), figures_of(step, sheet)
    return "".join(
        f" {'That comes to' if len(sides) == 1 else f'Here {read_out(side, labels)} is'} {in_figures(value)}."
        for side, value in list(values.items())[:MAX_FIGURES]
    )


def in_figures(number: Decimal) -> str:
    return f"{number:,.{FIGURE_PLACES}f}".rstrip("0").rstrip(".")


def _blank(spec: Spec, step: Step, sheet: Sheet) -> Iterator[str]:
    """The labels of the blank inputs on which the step rests."""
    for name, one in rests_on(spec, step.when).items():
        table = name.rpartition(".")[0]
        holders = sheet.rows(table) if table else [sheet.values]
        if one.supplied and not all(holder.get(one.key) for holder in holders):
            yield one.label
