"""Arithmetic for Claude, in decimals, so that 0.1 + 0.2 is 0.3 and a half rounds up."""

from decimal import ROUND_HALF_UP, Context, Decimal

from tree.deliverables.formulas import CONSTANTS, MATHS, Malformed, work_out
from tree.errors import Refused

_SHOWN = Context(prec=15, rounding=ROUND_HALF_UP)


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
