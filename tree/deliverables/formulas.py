"""Expressions in decimals, so that 0.1 + 0.2 is 0.3. They have no loops, and reach nothing but their names."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from decimal import (
    ROUND_CEILING,
    ROUND_FLOOR,
    ROUND_HALF_UP,
    Context,
    Decimal,
    DecimalException,
    localcontext,
)
from functools import lru_cache
from typing import Any

from tree.deliverables.cells import NOT_APPLICABLE
from tree.errors import Refused
from tree.keys import fold
from tree.rules import meaning

MAX_LENGTH = 2_000
MAX_DEPTH = 200
MAX_EXPONENT = 999
MAX_PLACES = 30
WORKING = Context(prec=50, Emax=MAX_EXPONENT, Emin=-MAX_EXPONENT)
# A quotient is cut off, so 1 / 3 * 3 falls just short of 1. That must not tip a rounding or a comparison.
_COMPARED = Context(prec=40)
_GUARD_PLACES = 10
_SIGNS = str.maketrans({"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-"})
_QUOTED = re.compile(r"""("[^"]*"|'[^']*')""")

Value = Decimal | bool | str | date | list[Any]


class Blank(Exception):
    """The expression needs a value that was not given."""


class Unknown(Blank):
    """Whether there is a value is itself not known, so `given` cannot say."""


class SettingText(str):
    """A setting's text. It is compared as settings are, so that 95.0 equals 95."""


class Malformed(Refused):
    """No values could make this expression work."""


def _numeric(function: Callable[..., Any]) -> Callable[..., Any]:
    """Restricts a function to numbers, since Python would also repeat or format a text, to any length."""

    def guarded(*values: Value) -> Any:
        if not all(isinstance(value, Decimal) for value in values):
            raise TypeError
        return _bounded(function(*values))

    return guarded


def _bounded(number: Decimal) -> Decimal:
    """Refuses an infinity, such as ln(0), which would pass any limit on one side."""
    if not number.is_finite():
        raise OverflowError
    return WORKING.plus(number)


def _subtract(one: Value, other: Value) -> Decimal:
    """Subtracts numbers, or gives the days between two dates."""
    if isinstance(one, date) and isinstance(other, date):
        return Decimal((one - other).days)
    return _add(one, _numeric(operator.neg)(other))


def _add(one: Value, other: Value) -> Decimal:
    """Adds, and gives exactly zero where only a cut-off quotient is left, as in 1 / 3 * 3 - 1."""
    total: Decimal = _numeric(operator.add)(one, other)
    return Decimal(0) if total and _comparable(one) == _comparable(_numeric(operator.neg)(other)) else total


def _comparing(function: Callable[[Any, Any], bool]) -> Callable[[Value, Value], bool]:
    def compare(one: Value, other: Value) -> bool:
        one, other = _as_kind_of(other, one), _as_kind_of(one, other)
        if isinstance(one, str) and isinstance(other, str) and function in (operator.eq, operator.ne):
            read = meaning if isinstance(one, SettingText) or isinstance(other, SettingText) else fold
            return function(read(one), read(other))
        if type(one) is not type(other) or isinstance(one, list | str):
            raise TypeError
        return function(_comparable(one), _comparable(other))

    return compare


def _comparable(value: Value) -> Value:
    return _COMPARED.plus(value) if isinstance(value, Decimal) else value


def _as_kind_of(other: Value, value: Value) -> Value:
    """Reads quoted text as a date, or as yes or no, if that is what it is compared with."""
    if isinstance(value, str) and isinstance(other, date):
        return date.fromisoformat(value)
    if isinstance(value, str) and isinstance(other, bool) and fold(value) in ("yes", "no"):
        return fold(value) == "yes"
    return value


def _spread(values: tuple[Value, ...]) -> list[Any]:
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _over(function: Callable[[list[Decimal]], Decimal]) -> Callable[..., Decimal]:
    """Makes a function of numbers and columns. A blank cell raises Blank: skipping it could pass a missed test."""

    def aggregate(*values: Value) -> Decimal:
        if not values:
            raise TypeError
        numbers = _spread(values)
        if [] in values or any(number is None for number in numbers):
            raise Blank
        result: Decimal = _numeric(lambda *checked: function(list(checked)))(*numbers)
        return result

    return aggregate


def _through_float(function: Callable[..., float]) -> Callable[..., Decimal]:
    return _numeric(lambda number: Decimal(repr(function(number))))


def _round(number: Decimal, places: Decimal = Decimal(0)) -> Decimal:
    if abs(places) > MAX_PLACES:
        raise OverflowError
    return rounded(number, int(places))


def rounded(number: Decimal, places: int, rounding: str = ROUND_HALF_UP) -> Decimal:
    wide = Context(prec=WORKING.prec + _GUARD_PLACES)
    settled = number.quantize(Decimal(1).scaleb(-max(places, 0) - _GUARD_PLACES), context=wide)
    return settled.quantize(Decimal(1).scaleb(-places), rounding, WORKING)


_ARITHMETIC = {"Mult": "mul", "Div": "truediv", "Mod": "mod", "Pow": "pow"}
_ARITHMETIC |= {"USub": "neg", "UAdd": "pos"}
_COMPARISONS = {"Lt": "lt", "LtE": "le", "Gt": "gt", "GtE": "ge", "Eq": "eq", "NotEq": "ne"}
_OPERATORS: dict[type, Callable[..., Any]] = {
    **{getattr(ast, node): _numeric(getattr(operator, name)) for node, name in _ARITHMETIC.items()},
    **{getattr(ast, node): _comparing(getattr(operator, name)) for node, name in _COMPARISONS.items()},
    ast.Add: _add,
    ast.Sub: _subtract,
    ast.Not: operator.not_,
}
_NODES = (ast.Name, ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call)
_SYNTAX = (*_NODES, *_OPERATORS, ast.Constant, ast.Attribute, ast.And, ast.Or, ast.Load)

CONSTANTS = {"pi": Decimal(repr(math.pi)), "e": Decimal(1).exp(WORKING)}
MATHS: dict[str, Callable[..., Any]] = {
    "abs": _numeric(abs),
    "min": _over(min),
    "max": _over(max),
    "round": _numeric(_round),
    "floor": _numeric(lambda number: rounded(number, 0, ROUND_FLOOR)),
    "ceil": _numeric(lambda number: rounded(number, 0, ROUND_CEILING)),
    "sum": _over(lambda numbers: sum(numbers, Decimal(0))),
    "mean": _over(lambda numbers: sum(numbers, Decimal(0)) / len(numbers)),
    **{name: _numeric(getattr(Decimal, name)) for name in ("sqrt", "exp", "ln", "log10")},
    **{
        name: _through_float(getattr(math, name))
        for name in ("sin", "cos", "tan", "asin", "acos", "atan", "radians", "degrees")
    },
}
FUNCTIONS: dict[str, Callable[..., Any]] = MATHS | {
    "count": lambda *values: Decimal(sum(value is not None for value in _spread(values))),
    "words": lambda text: Decimal(len(text.split())),
    "contains": lambda text, part: fold(part) in fold(text),
}


AGGREGATES = ("min", "max", "sum", "mean")


@lru_cache(maxsize=1_024)
def parsed(expression: str) -> ast.expr:
    if len(expression) > MAX_LENGTH:
        raise Refused(f"The expression is over {MAX_LENGTH:,} characters.")
    pieces = _QUOTED.split(expression)
    pieces[::2] = [piece.translate(_SIGNS) for piece in pieces[::2]]
    source = " ".join("".join(pieces).split())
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
        number = Decimal(text)
    except DecimalException:
        raise Malformed(f"{text[:40]} is not a plain number.") from None
    if abs(number.adjusted()) > MAX_EXPONENT:
        raise Refused(
            f"{text[:40]} is out of range.", f"A number is from 1e-{MAX_EXPONENT} to 1e{MAX_EXPONENT}."
        )
    return number


def source_of(node: ast.expr) -> str:
    """Part of an expression as text, to quote in a message or to work out by itself."""
    return re.sub(r"Decimal\('([^']*)'\)", r"\1", ast.unparse(node))


def _is_aggregate(node: ast.AST) -> bool:
    return getattr(getattr(node, "func", None), "id", "") in (*AGGREGATES, "count")


def _loose_columns(node: ast.AST) -> Iterator[ast.Attribute]:
    if isinstance(node, ast.Attribute):
        yield node
    elif not _is_aggregate(node):
        for child in ast.iter_child_nodes(node):
            yield from _loose_columns(child)


def row_columns(argument: ast.expr) -> list[str]:
    """The columns of an aggregate's argument that is worked out for each row, as in sum(t.qty * t.rate)."""
    found = [] if isinstance(argument, ast.Attribute) else list(map(ast.unparse, _loose_columns(argument)))
    if len({name.partition(".")[0] for name in found}) > 1:
        raise Malformed(f"{source_of(argument)} mixes the rows of two tables.", "Total each by itself.")
    if found and len(found) < sum(isinstance(part, ast.Attribute) for part in ast.walk(argument)):
        raise Malformed(
            f"{source_of(argument)} takes both one row and a whole column.",
            "Use `a if test else b` within a row, and a computed field for a column's total.",
        )
    return found


def by_row_in(expression: str) -> list[str]:
    """The parts that are worked out for each row. One that cannot be read has none."""
    with suppress(Refused):
        calls = (node for node in _walk(parsed(expression)) if isinstance(node, ast.Call))
        return [
            source_of(one) for call in calls if _is_aggregate(call) for one in call.args if row_columns(one)
        ]
    return []


def terms_in(expression: str) -> int:
    """How much work it is: its names, numbers and calls. One that cannot be read has none."""
    with suppress(Refused):
        return sum(map(_weight, _walk(parsed(expression))))
    return 0


def _weight(node: ast.AST) -> int:
    """A node's cost. A whole column, a power and a logarithm each take as long as ten other steps or more."""
    function = getattr(getattr(node, "func", None), "id", "")
    if isinstance(node, ast.Attribute | ast.Pow) or function in ("exp", "ln", "log10"):
        return 10
    return int(isinstance(node, ast.Name | ast.Constant | ast.Call | ast.UnaryOp))


@lru_cache(maxsize=1_024)
def compared_in(expression: str) -> tuple[tuple[str, ...], ...]:
    """The sides of each comparison. One that holds another comparison is left out, to bound the work."""
    return tuple(
        tuple(
            source_of(side)
            for side in (node.left, *node.comparators)
            if not any(isinstance(part, ast.Compare) for part in ast.walk(side))
        )
        for node in _walk(parsed(expression))
        if isinstance(node, ast.Compare)
    )


def work_out(expression: str, name: Callable[[str], Value], setting: Callable[[str], Value]) -> Value:
    """Evaluates an expression. `name` and `setting` look values up, and raise Blank for a missing one."""
    from simpleeval import InvalidExpression, SimpleEval

    def given(key: str) -> bool:
        try:
            value = name(key)
            return value != [] and not (isinstance(value, str) and fold(value) in NOT_APPLICABLE)
        except Unknown:
            raise
        except Blank:
            return False

    row: dict[str, Any] = {}  # by column, while a part is worked out for each row

    def column(node: ast.Attribute) -> Any:
        key = f"{getattr(node.value, 'id', '')}.{node.attr}"
        if (value := row[key] if row else name(key)) is None:
            raise Blank
        return value

    def argument(node: ast.expr) -> Any:
        columns: dict[str, Any] = {key: name(key) for key in row_columns(node)}
        if not columns:
            return evaluator.eval(expression, node)
        found = []
        for cells in zip(*columns.values(), strict=True):
            row.update(zip(columns, cells, strict=True))
            found.append(evaluator.eval(expression, node))
        row.clear()
        return found

    def called(node: Any) -> Any:
        if node.func.id in AGGREGATES:
            return FUNCTIONS[node.func.id](*map(argument, node.args))
        return given(node.args[0].id) if node.func.id == "given" else call(node)

    evaluator = SimpleEval(_OPERATORS, FUNCTIONS | {"setting": setting}, {})
    call = evaluator.nodes[ast.Call]
    evaluator.nodes = {kind: evaluator.nodes[kind] for kind in _NODES} | {
        ast.Constant: lambda node: node.value,
        ast.Name: lambda node: name(node.id),
        ast.Attribute: column,
        ast.Call: called,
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
    return result
