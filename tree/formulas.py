"""Expressions in decimals, so that 0.1 + 0.2 is 0.3. They have no loops, and reach nothing but their names."""

import ast
import math
import operator
from collections.abc import Callable, Iterator
from decimal import ROUND_HALF_UP, Context, Decimal, DecimalException, localcontext
from functools import lru_cache
from typing import Any

from tree.errors import Refused
from tree.keys import fold

MAX_LENGTH = 2_000
MAX_DEPTH = 200
WORKING = Context(prec=34, Emax=999, Emin=-999)
# A quotient is cut off, so 1 / 3 * 3 falls just short of 1. That must not tip a rounding or a comparison.
_COMPARED = Context(prec=28)
_GUARD_PLACES = 10
_SIGNS = str.maketrans({"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-"})

Value = Decimal | bool | str | list[Any]


class Blank(Exception):
    """The expression needs a value that was not given."""


class Malformed(Refused):
    """No values could make this expression work."""


def _numeric(function: Callable[..., Any]) -> Callable[..., Any]:
    """Python would also repeat a text, or format with it, to any length."""

    def guarded(*values: Value) -> Any:
        if not all(isinstance(value, Decimal) for value in values):
            raise TypeError
        return function(*values)

    return guarded


def _comparing(function: Callable[[Any, Any], bool]) -> Callable[[Value, Value], bool]:
    def compare(one: Value, other: Value) -> bool:
        if type(one) is not type(other) or isinstance(one, list):
            raise TypeError
        return function(_comparable(one), _comparable(other))

    return compare


def _comparable(value: Value) -> Value:
    if isinstance(value, Decimal):
        return _COMPARED.plus(value)
    return fold(value) if isinstance(value, str) else value


def _spread(values: tuple[Value, ...]) -> list[Any]:
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _over(function: Callable[[list[Decimal]], Decimal]) -> Callable[..., Decimal]:
    """Takes numbers, or a table's column. Passing over a blank cell could pass a test that was never made."""

    def aggregate(*values: Value) -> Decimal:
        if not (numbers := _spread(values)):
            raise Blank if values else TypeError
        if None in numbers:
            raise Blank
        result: Decimal = _numeric(lambda *checked: function(list(checked)))(*numbers)
        return result

    return aggregate


def _through_float(function: Callable[..., float]) -> Callable[..., Decimal]:
    return lambda *numbers: Decimal(repr(function(*numbers)))


def rounded(number: Decimal, places: int, rounding: str = ROUND_HALF_UP) -> Decimal:
    wide = Context(prec=WORKING.prec + _GUARD_PLACES)
    settled = number.quantize(Decimal(1).scaleb(-max(places, 0) - _GUARD_PLACES), context=wide)
    return settled.quantize(Decimal(1).scaleb(-places), rounding, WORKING)


_ARITHMETIC = {"Add": "add", "Sub": "sub", "Mult": "mul", "Div": "truediv", "Mod": "mod", "Pow": "pow"}
_ARITHMETIC |= {"USub": "neg", "UAdd": "pos"}
_COMPARISONS = {"Lt": "lt", "LtE": "le", "Gt": "gt", "GtE": "ge", "Eq": "eq", "NotEq": "ne"}
_OPERATORS: dict[type, Callable[..., Any]] = {
    **{getattr(ast, node): _numeric(getattr(operator, name)) for node, name in _ARITHMETIC.items()},
    **{getattr(ast, node): _comparing(getattr(operator, name)) for node, name in _COMPARISONS.items()},
    ast.Not: operator.not_,
}
_NODES = (ast.Name, ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call)
_SYNTAX = (*_NODES, *_OPERATORS, ast.Constant, ast.Attribute, ast.And, ast.Or, ast.Load)

CONSTANTS = {"pi": Decimal(repr(math.pi)), "e": Decimal(1).exp(WORKING)}
MATHS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "min": _over(min),
    "max": _over(max),
    "round": lambda number, places=0: rounded(number, int(places)),
    "sum": _over(lambda numbers: sum(numbers, Decimal(0))),
    "mean": _over(lambda numbers: sum(numbers, Decimal(0)) / len(numbers)),
    **{name: getattr(Decimal, name) for name in ("sqrt", "exp", "ln", "log10")},
    **{
        name: _through_float(getattr(math, name))
        for name in ("floor", "ceil", "sin", "cos", "tan", "asin", "acos", "atan", "radians", "degrees")
    },
}
FUNCTIONS: dict[str, Callable[..., Any]] = MATHS | {
    "count": lambda *values: Decimal(sum(value is not None for value in _spread(values))),
    "words": lambda text: Decimal(len(text.split())),
    "contains": lambda text, part: fold(part) in fold(text),
}


@lru_cache(maxsize=1_024)
def parsed(expression: str) -> ast.expr:
    if len(expression) > MAX_LENGTH:
        raise Refused(f"The expression is over {MAX_LENGTH:,} characters.")
    source = " ".join(expression.translate(_SIGNS).split())
    try:
        tree = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise Malformed("It is not a whole expression.") from None
    for node in _walk(tree):
        if isinstance(node, ast.Constant) and not isinstance(node.value, str | bool):
            node.value = _number(ast.get_source_segment(source, node) or "")  # type: ignore[assignment]
    return tree


def _walk(node: ast.AST, depth: int = 0) -> Iterator[ast.AST]:
    if depth > MAX_DEPTH or not isinstance(node, _SYNTAX):
        raise Malformed("It holds something other than arithmetic, comparisons, `and`, `or`, `not` and `if`.")
    if isinstance(node, ast.Attribute) and not isinstance(node.value, ast.Name):
        raise Malformed("A dot stands only between a table and its column.")
    if isinstance(node, ast.Call):
        _check_call(node)
    yield node
    inside = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
    for child in () if isinstance(node, ast.Attribute) else inside:
        yield from _walk(child, depth + 1)


def _check_call(call: ast.Call) -> None:
    name = getattr(call.func, "id", "")
    if call.keywords or name not in (*FUNCTIONS, "setting", "given"):
        raise Malformed(f"The functions are setting, given, {', '.join(FUNCTIONS)}.")
    only = call.args[0] if len(call.args) == 1 else None
    if name == "setting" and not (isinstance(only, ast.Constant) and isinstance(only.value, str)):
        raise Malformed('A setting is written as setting("compaction.min").')
    if name == "given" and not isinstance(only, ast.Name):
        raise Malformed("`given` takes the key of one field.")


def _number(text: str) -> Decimal:
    try:
        return Decimal(text)
    except DecimalException:
        raise Malformed(f"{text[:40]} is not a plain number.") from None


def names_in(expression: str) -> list[str]:
    """A column comes as `table.column`."""
    nodes = _walk(parsed(expression))
    return [ast.unparse(node) for node in nodes if isinstance(node, ast.Name | ast.Attribute)]


def work_out(expression: str, name: Callable[[str], Value], setting: Callable[[str], Value]) -> Value:
    """`name` and `setting` look values up, and raise Blank for one that is not there."""
    from simpleeval import InvalidExpression, SimpleEval

    def given(key: str) -> bool:
        try:
            return name(key) != []
        except Blank:
            return False

    evaluator = SimpleEval(_OPERATORS, FUNCTIONS | {"setting": setting}, {})
    call = evaluator.nodes[ast.Call]
    evaluator.nodes = {kind: evaluator.nodes[kind] for kind in _NODES} | {
        ast.Constant: lambda node: node.value,
        ast.Name: lambda node: name(node.id),
        ast.Attribute: lambda node: name(f"{node.value.id}.{node.attr}"),
        ast.Call: lambda node: given(node.args[0].id) if node.func.id == "given" else call(node),
    }
    try:
        with localcontext(WORKING):
            result: Value = evaluator.eval(expression, parsed(expression))
    except ZeroDivisionError:
        raise Refused("That divides by zero.") from None
    except (DecimalException, ValueError, OverflowError):
        raise Refused("That has no result: a value is not a number, or is out of range.") from None
    except (InvalidExpression, TypeError, AttributeError, RecursionError):
        raise Malformed(
            "It mixes numbers, text and tables, or gives a function the wrong arguments."
        ) from None
    if isinstance(result, Decimal) and not result.is_finite():
        raise Refused("That has no finite result.")
    return result
