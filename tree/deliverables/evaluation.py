"""Does a deliverable's arithmetic, verdict and criteria: a pure function of its spec, fields and rules."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import Any, Literal

from tree.compiler import Compiled
from tree.deliverables.calculation import Outcome, Sheet, Tested, units_of
from tree.deliverables.formats import Format, formats_of, unused_settings
from tree.deliverables.input_checks import doubts, misreadings
from tree.deliverables.limit_units import as_checked
from tree.deliverables.spec import Check, Criterion, Spec
from tree.deliverables.spec_types import cells_of, typed, typed_for
from tree.deliverables.values import Fields, take
from tree.deliverables.verdict_words import contradictions
from tree.errors import Refused
from tree.rules import Rule

Verdict = Literal["", "pass", "fail", "incomplete", "stopped"]
Standing = Literal["met", "missed", "reviewer"]
# tipped: it passes as rounded, and would fail otherwise. sunk: the reverse.
# unrounded: it was judged without rounding.
Rounded = Literal["", "tipped", "sunk", "unrounded"]

# How a warning begins about a number that Claude left out. It holds Accept.
LEFT_OUT = "In no checked field, and could fail a check: "
UNSOURCED = "Used in a check, with no source: "

_UNTYPED = "This task type has to be corrected with `task define` before it can give a verdict."
_NO_ORDER = (
    "Only numbers and dates have an order. For grades, a lead must give the fields `choices` with "
    "`task define`, and compare them with ==."
)


@dataclass(frozen=True, slots=True)
class Result:
    check: str
    row: int  # from 1, or 0 for a check on the whole
    outcome: Outcome
    limits: tuple[str, ...] = ()  # as in `compaction.min=98 % [R-30 v1]`
    rounded: Rounded = ""


@dataclass(frozen=True, slots=True)
class Evaluation:
    fields: Fields  # as supplied, to evaluate again
    values: Fields  # with what was computed, and the verdict of each row
    verdict: Verdict = ""
    results: tuple[Result, ...] = ()
    criteria: tuple[tuple[str, Standing], ...] = ()
    verified: tuple[str, ...] = ()  # the versions of the rules whose settings a check or criterion used
    faults: tuple[str, ...] = ()  # for the author to put right
    questions: tuple[str, ...] = ()  # about inputs, for the person
    stopped: tuple[str, ...] = ()  # about settings or the task type, for a lead
    doubts: tuple[str, ...] = ()  # about inputs, for the person to correct or confirm
    confirmed: tuple[str, ...] = ()  # the doubts that a person passed over
    unrounded: tuple[tuple[str, int, str], ...] = ()  # name, row and value, of each that rounding changed
    formats: tuple[Format, ...] = ()  # how its document writes numbers and dates
    unapplied: tuple[str, ...] = ()  # warnings of formats in the rules that could not be read

    @property
    def sound(self) -> bool:
        """Whether it makes a valid document, which the report of a failed test is too."""
        return not (self.faults or self.questions or self.stopped or self.doubts)


def evaluate(spec: Spec, fields: Mapping[str, Any], rules: Compiled) -> Evaluation:
    """Works out the values, results, verdict and criteria.

    It may take a second, so it is never called under the write lock. New inputs also need `questioned`.
    """
    untyped = typed(spec)
    types = typed_for(spec, fields, units_of(untyped.settings, rules))
    intake = take(types.spec.fields, fields)
    unjudged = _unjudged(spec, intake.fields)
    if types.faults:
        why = (*(text for _, text in types.faults), *([_UNTYPED] if untyped.faults else []))
        return replace(unjudged, verdict="stopped", stopped=why)
    if intake.questions or not intake.whole:
        if any(cell.isalpha() for _, cell in cells_of(spec, fields, types.ordered)):
            intake.faults.append(_NO_ORDER)
        return replace(unjudged, faults=tuple(intake.faults), questions=tuple(intake.questions))
    try:
        formats = formats_of(types.spec, rules.rules)
    except Refused as refusal:
        return replace(unjudged, verdict="stopped", stopped=(str(refusal),))
    sheet = Sheet(types, intake.fields, rules)
    rounds = any(one.places is not None for top in spec.fields for one in (top, *top.columns))
    exact = Sheet(types, intake.fields, rules, rounding=False) if rounds else None
    setters = (rule for rule in rules.rules if rule.setting and rule.setting.key in untyped.settings)
    limits = {rule: f"{as_checked(rule, [untyped])} [{rule.id}]" for rule in setters}
    results = [result for check in spec.checks for result in _results(check, sheet, exact, limits)]
    if exact:
        checks = {check.name: check for check in spec.checks}
        for result in (result for result in results if result.rounded == "unrounded"):
            sheet.show_as_judged(exact, checks[result.check], result.row)
        sheet.follow(exact)
    verdict = _conclude(spec, sheet, results)
    criteria = tuple((criterion.text, _judge(criterion, sheet, exact)) for criterion in spec.criteria)
    return Evaluation(
        intake.fields,
        sheet.values,
        "stopped" if sheet.stopped else verdict,
        tuple(results),
        criteria,
        tuple(rule.id for rule in rules.rules if rule in sheet.verified),
        tuple(dict.fromkeys((*intake.faults, *sheet.faults))),
        stopped=tuple(sheet.stopped),
        unrounded=tuple(sheet.unrounded(exact)) if exact else (),
        formats=formats,
        unapplied=tuple(unused_settings(rules.rules)),
    )


def questioned(
    spec: Spec, found: Evaluation, today: date, confirmed: Collection[str] = (), more: Iterable[str] = ()
) -> Evaluation:
    """Withholds the verdict while a likely slip, such as a Total row, is neither gone nor confirmed.

    `more` are doubts that the values alone do not show, about where they came from.
    """
    if found.questions or found.faults or found.stopped:
        return found
    if typed_passes := tuple(contradictions(spec, found.values)):
        return replace(_unjudged(spec, found.fields), questions=typed_passes)
    types = typed_for(spec, found.fields)
    every = [*dict.fromkeys(more), *doubts(types.spec.fields, found.fields, today, _limits(spec, found))]
    every += misreadings(types, found.fields) if spec.checks else ()
    passed = tuple(doubt for doubt in every if doubt in confirmed)
    if left := tuple(doubt for doubt in every if doubt not in confirmed):
        return replace(_unjudged(spec, found.fields), doubts=left, confirmed=passed)
    return replace(found, confirmed=passed)


def _limits(spec: Spec, found: Evaluation) -> set[Decimal]:
    """The numbers that the checks were held against."""
    texts = {limit.partition("=")[2].rpartition(" [")[0] for one in found.results for limit in one.limits}
    texts |= {check.test for check in spec.checks}
    return {
        Decimal(figure) for text in texts for figure in re.findall(r"(?<![\w.])[0-9]+(?:\.[0-9]+)?", text)
    }


def _unjudged(spec: Spec, fields: Fields) -> Evaluation:
    """An evaluation with no results. A table that could not be read stays in `fields`, but shows no rows."""
    unread = {one.key for one in spec.fields if one.columns and isinstance(fields.get(one.key), str)}
    return Evaluation(fields, {key: value for key, value in fields.items() if key not in unread})


def _results(check: Check, sheet: Sheet, exact: Sheet | None, shown: Mapping[Rule, str]) -> Iterator[Result]:
    """Yields a check's result for each row.

    A check uses values as they are shown. But 0.04, shown as 0.0, must not pass a limit of 0.02.
    """
    tests = sheet.test(check, check.name)
    for test, unrounded in zip(tests, exact.test(check, check.name) if exact else tests, strict=True):
        limits = tuple(sorted(shown[rule] for rule in test.rules))
        result = Result(check.name, test.row, test.outcome, limits)
        if {test.outcome, unrounded.outcome} != {"pass", "fail"}:
            yield result
        elif test.too_coarse:
            yield replace(result, outcome=unrounded.outcome, rounded="unrounded")
        else:
            yield replace(result, rounded="tipped" if test.outcome == "pass" else "sunk")
    if not tests:
        yield Result(check.name, 0, "no data")


def _conclude(spec: Spec, sheet: Sheet, results: list[Result]) -> Verdict:
    for table in {check.each for check in spec.checks if check.each}:
        names = {check.name for check in spec.checks if check.each == table}
        for number, row in enumerate(sheet.rows(table), 1):
            row["verdict"] = _verdict([r for r in results if r.row == number and r.check in names])
    verdict = _verdict(results)
    sheet.values["verdict"] = verdict = "incomplete" if verdict == "pass" and sheet.faults else verdict
    return verdict


def _judge(criterion: Criterion, sheet: Sheet, exact: Sheet | None) -> Standing:
    """Whether a criterion is met. With no test, or no row to test, it is left to the reviewer."""
    tests: list[Tested] = sheet.test(criterion, criterion.text) if criterion.test else []
    if not tests:
        return "reviewer"
    if exact and any(test.too_coarse for test in tests):
        both = zip(tests, exact.test(criterion, criterion.text), strict=True)
        tests = [
            fine if test.too_coarse and fine.outcome in ("pass", "fail") else test for test, fine in both
        ]
    if missed := [test.row for test in tests if test.outcome in ("fail", "no data")]:
        rows = f" (row {', '.join(map(str, missed[:10]))})" if criterion.each else ""
        sheet.faults.append(f"It misses the criterion: {criterion.text}{rows}")
    return "met" if all(test.outcome == "pass" for test in tests) else "missed"


def _verdict(results: Sequence[Result]) -> Verdict:
    outcomes = {result.outcome for result in results}
    if "stopped" in outcomes:
        return "stopped"
    return (
        "fail" if "fail" in outcomes else "incomplete" if "no data" in outcomes else "pass" if results else ""
    )
