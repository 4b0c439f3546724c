"""One line of the table: a measure, its result, and whether that meets its target."""

import math
import operator
from typing import NamedTuple

_LINE = "| {:<66} | {:<44} | {:<14} | {:<7} |"
HEADING = "\n".join(
    [_LINE.format("Measure", "Result", "Target", "Verdict"), _LINE.format(*["---"] * 4)],
)
_BOUNDS = {"under": operator.lt, "at_most": operator.le, "at_least": operator.ge}


class Row(NamedTuple):
    measure: str
    result: str
    target: str = ""
    verdict: str = ""

    def __str__(self):
        return _LINE.format(*self)


def row(measure, value, unit, note="", **target):
    """The target, if there is one, is `under=`, `at_most=` or `at_least=`, in the same unit."""
    unit = unit if unit == "x" else f" {unit}"
    result = figure(value) + unit + (f" ({note})" if note else "")
    if not target:
        return Row(measure, result)
    [(bound, limit)] = target.items()
    verdict = "met" if _BOUNDS[bound](value, limit) else "missed"
    return Row(measure, result, f"{bound.replace('_', ' ')} {limit}{unit}", verdict)


def not_run(measure, why):
    return Row(measure, why, "", "not run")


def figure(value):
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"


def percentile(values, share):
    return sorted(values)[math.ceil(len(values) * share / 100) - 1]
