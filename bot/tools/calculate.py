"""Arithmetic for Claude, in decimals, so that 0.1 + 0.2 is 0.3 and a half rounds up."""

from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Annotated

from pydantic import Field

from bot.tools.base import Result, Tool, ToolContext
from tree.deliverables.formulas import CONSTANTS, MATHS, Malformed, work_out
from tree.errors import Refused

_SHOWN = Context(prec=15, rounding=ROUND_HALF_UP)


class Calculate(Tool):
    """Works out one arithmetic expression exactly. Use it for every calculation. Takes plain numbers,
    + - * / % ^, comparisons, pi, e, and round(x, places), sqrt, abs, min, max, sum, mean, floor, ceil,
    exp, ln, log10, sin, cos, tan, asin, acos, atan, radians and degrees. Angles are in radians.
    """

    name = "calculate"
    needs = "ask"
    changes = False
    reads_project_data = False
    sends_outside = False
    rehearsal = "run"
    only_reads = True

    expression: Annotated[str, Field(description="For example: round(840 / 1250 * 100, 1)")]

    def run(self, ctx: ToolContext) -> Result:
        return Result(calculate(self.expression))


def calculate(expression: str) -> str:
    try:
        result = work_out(expression, _constant, _constant)
    except Malformed:
        result = ""
    if isinstance(result, bool):
        return str(result).lower()
    if isinstance(result, Decimal):
        return f"{_SHOWN.plus(result):f}"
    raise Refused(
        "That is not an expression I can work out.",
        f"Use plain numbers with no units or thousands separators, and: {', '.join(MATHS)}.",
    )


def _constant(name: str) -> Decimal:
    if name not in CONSTANTS:
        raise Malformed(f"There is no constant {name}.")
    return CONSTANTS[name]
