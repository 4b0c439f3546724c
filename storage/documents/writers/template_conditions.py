"""Makes a template's `if` mean what it does in a check. Every value reaches a template as text."""

import operator
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import deepcopy
from decimal import Decimal
from typing import Any

from jinja2 import TemplateError, Undefined, nodes
from jinja2.visitor import NodeTransformer

from tree.deliverables.cells import PLAIN_NUMBER, YES_NO, quantity
from tree.errors import Refused
from tree.keys import fold

_VERDICTS = ("pass", "fail", "incomplete", "")
_ORDERS = {"lt": operator.lt, "lteq": operator.le, "gt": operator.gt, "gteq": operator.ge}


class _Rounded(str):
    """A computed number as it is shown, which remembers what it was rounded from."""

    exact: str


class Shown(str):
    """A value as its format writes it. An `if` compares the value itself."""

    value: str


def with_formats(values: dict[str, Any], shown: Iterable[tuple[str, int, str]]) -> dict[str, Any]:
    """Changes the values, so that each prints in its format."""
    for name, at, text in shown:
        table, _, key = name.rpartition(".")
        holder, written = values[table][at] if table else values, Shown(text)
        written.value, holder[key] = holder[key], written
    return values


def _unformatted(value: Any) -> Any:
    return value.value if isinstance(value, Shown) else value


def with_unrounded(values: dict[str, Any], unrounded: Iterable[tuple[str, int, str]]) -> dict[str, Any]:
    """A copy in which `if` can reach the exact value of each rounded one."""
    values = deepcopy(values)
    for name, at, exact in unrounded:
        table, _, key = name.rpartition(".")
        holder = values[table][at] if table else values
        holder[key] = _Rounded(holder[key])
        holder[key].exact = exact
    return values


def _too_coarse(value: Any, limit: Any) -> bool:
    """Whether the value is rounded to fewer decimals than the limit has.

    As in a check, 0.04 shown as 0.0 is above a limit of 0.02.
    """
    number = _number(limit) if isinstance(value, _Rounded) else None
    return number is not None and -int(number.normalize().as_tuple().exponent) > len(value.partition(".")[2])


class Conditions(NodeTransformer):
    """Rewrites each test to use `FILTERS`. While `loading`, it refuses a verdict that there never is."""

    def __init__(self, loading: bool) -> None:
        self.loading = loading

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        self.generic_visit(node)
        whole: nodes.Expr = nodes.Const(True)
        left = node.expr
        for operand in node.ops:
            if self.loading and operand.op in ("eq", "ne"):
                _check_verdict(left, operand.expr)
                _check_verdict(operand.expr, left)
            whole = nodes.And(whole, _filtered(left, "compares", nodes.Const(operand.op), operand.expr))
            left = operand.expr
        return whole

    def visit_If(self, node: nodes.If) -> nodes.Node:
        node.test = _as_flag(node.test, node.body)
        return self.generic_visit(node)

    def visit_CondExpr(self, node: nodes.CondExpr) -> nodes.Node:
        node.test = _as_flag(node.test, [node.expr1])
        return self.generic_visit(node)


class VerdictMarks(NodeTransformer):
    """Puts a mark where a verdict is shown, and where it chooses between words, so that they can be recoloured."""

    def visit_Output(self, node: nodes.Output) -> nodes.Node:
        node.nodes = [one for shown in node.nodes for one in (*_marks(shown), shown)]
        return node

    def visit_If(self, node: nodes.If) -> nodes.Node:
        self.generic_visit(node)
        if isinstance(node.test, nodes.Compare) and _marks(node.test.expr) and (node.elif_ or node.else_):
            for branch in filter(None, (node.body, *(one.body for one in node.elif_), node.else_)):
                branch.insert(0, nodes.Output(_marks(node.test.expr)))
        return node


def _marks(shown: nodes.Expr) -> list[nodes.Expr]:
    while isinstance(shown, nodes.Filter) and shown.node:
        shown = shown.node
    is_verdict = "verdict" in (getattr(shown, "name", ""), getattr(shown, "attr", ""))
    return [_filtered(shown, "verdict_mark")] if is_verdict else []


def _filtered(value: nodes.Expr, name: str, *arguments: nodes.Expr) -> nodes.Expr:
    return nodes.Filter(value, name, list(arguments), [], None, None)


def _as_flag(test: Any, branch: list[Any]) -> Any:
    """Rewrites a bare test.

    A "no" or a 0 is false, except where the branch shows the value, and so only asks whether there is one.
    """
    if isinstance(test, nodes.Not):
        return nodes.Not(_as_flag(test.node, branch))
    if isinstance(test, nodes.And | nodes.Or):
        return type(test)(_as_flag(test.left, branch), _as_flag(test.right, branch))
    if any(test in (part, *part.find_all(type(test))) for part in branch):
        return test
    return _filtered(test, "holds")


def _check_verdict(side: nodes.Node, other: nodes.Node) -> None:
    while isinstance(side, nodes.Filter) and side.node and side.name != "length":
        side = side.node
    named = "verdict" in (getattr(side, "name", ""), getattr(side, "attr", ""))
    if named and isinstance(other, nodes.Const) and fold(str(other.value)) not in _VERDICTS:
        raise TemplateError(f'a verdict is "pass", "fail" or "incomplete", and never "{other.value}"')


def _holds(value: Any) -> bool:
    value = _unformatted(value)
    if isinstance(value, str) and PLAIN_NUMBER.fullmatch(value):
        return Decimal(value.exact if isinstance(value, _Rounded) else value) != 0
    return YES_NO.get(fold(value), bool(value)) if isinstance(value, str) else bool(value)


def _compares(one: Any, how: str, other: Any) -> bool:
    one, other = _unformatted(one), _unformatted(other)
    if _too_coarse(one, other) or _too_coarse(other, one):
        one, other = (value.exact if isinstance(value, _Rounded) else value for value in (one, other))
    one, other = (fold(value) if isinstance(value, str) else value for value in (one, other))
    if how in ("in", "notin"):
        found = any(_compares(one, "eq", item) for item in other) if isinstance(other, list) else one in other
        return found == (how == "in")
    if how in ("eq", "ne"):
        return _equal(one, other) == (how == "eq")
    first, second = _number(one), _number(other)
    if first is not None and second is not None:
        return bool(_ORDERS[how](first, second))
    if "" in (one, other) and (first, second) != (None, None):
        return False
    if isinstance(one, str) and isinstance(other, str):
        return bool(_ORDERS[how](one, other))  # such as dates
    raise TemplateError(f'it compares "{str(one)[:40]}" with "{str(other)[:40]}", and only one is a number')


def _equal(one: Any, other: Any) -> bool:
    if isinstance(one, str) == isinstance(other, str):
        return bool(one == other)
    text, value = (one, other) if isinstance(one, str) else (other, one)
    if isinstance(value, bool):
        return YES_NO.get(text) is value
    return _number(text) is not None and _number(text) == _number(value)


def _number(value: Any) -> Decimal | None:
    if isinstance(value, Undefined):
        raise TemplateError("it compares something that has no value")
    with suppress(Refused):
        found = quantity(str(value))
        if found and not found[1].startswith(tuple("-+:/")):  # a date, a station or a time
            return found[0]
    return None


def _default(value: Any, instead: Any = "", *_: Any) -> Any:
    """Jinja's `default` filter, which here also replaces a blank field, since that is an empty text."""
    return instead if isinstance(value, Undefined) or value in ("", []) else value


FILTERS: dict[str, Callable[..., Any]] = {"compares": _compares, "holds": _holds, "default": _default}
