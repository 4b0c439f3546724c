"""Arithmetic for Claude, in decimals, so that 0.1 + 0.2 is 0.3 and a half rounds up."""

import ast
import math
import operator
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal, DecimalException, localcontext
from typing import Any

from simpleeval import InvalidExpression, SimpleEval

from tree.errors import Refused

MAX_LENGTH = 2_000
_WORKING = Context(prec=34, Emax=999, Emin=-999)
_SHOWN = Context(prec=15, rounding=ROUND_HALF_UP)
_SIGNS = str.maketrans({"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-"})

_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


def _through_float(function: Callable[..., float]) -> Callable[..., Decimal]:
    return lambda *numbers: Decimal(repr(function(*numbers)))


def _round(number: Decimal, places: Decimal = Decimal(0)) -> Decimal:
    return number.quantize(Decimal(1).scaleb(-int(places)), ROUND_HALF_UP)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "round": _round,
    "sum": lambda *numbers: sum(numbers, Decimal(0)),
    "mean": lambda *numbers: sum(numbers, Decimal(0)) / len(numbers),
    **{name: getattr(Decimal, name) for name in ("sqrt", "exp", "ln", "log10")},
    **{
        name: _through_float(getattr(math, name))
        for name in ("floor", "ceil", "sin", "cos", "tan", "asin", "acos", "atan", "radians", "degrees")
    },
}


def evaluate(expression: str) -> Decimal | bool:
    if len(expression) > MAX_LENGTH:
        raise Refused(f"The expression is over {MAX_LENGTH:,} characters.")
    source = " ".join(expression.translate(_SIGNS).split())
    evaluator = SimpleEval(_OPERATORS, FUNCTIONS, {"pi": Decimal(repr(math.pi)), "e": Decimal(1).exp()})
    allowed = (ast.Name, ast.UnaryOp, ast.BinOp, ast.Compare, ast.Call)
    evaluator.nodes = {kind: evaluator.nodes[kind] for kind in allowed}
    evaluator.nodes[ast.Constant] = lambda node: Decimal(ast.get_source_segment(source, node) or "")
    try:
        with localcontext(_WORKING):
            result = evaluator.eval(source, ast.parse(source, mode="eval").body)
    except ZeroDivisionError:
        raise Refused("That divides by zero.") from None
    except DecimalException:
        raise Refused("That has no result: a value is not a number, or is out of range.") from None
    except (
        InvalidExpression,
        SyntaxError,
        TypeError,
        ValueError,
        OverflowError,
        RecursionError,
        MemoryError,
    ):
        raise Refused(
            "That is not an expression I can work out.",
            f"Use plain numbers with no units or thousands separators, and: {', '.join(FUNCTIONS)}.",
        ) from None
    if isinstance(result, bool) or (isinstance(result, Decimal) and result.is_finite()):
        return result
    raise Refused("That has no finite result.")


def calculate(expression: str) -> str:
    result = evaluate(expression)
    return str(result).lower() if isinstance(result, bool) else f"{_SHOWN.plus(result):f}"
