"""A number that is typed in and shown as a percentage is in %, so 10 and 10% are both ten per cent."""

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from tree.deliverables.spec import Field, Spec
from tree.errors import Refused

_LITERAL = re.compile(r"""'[^']*'|"[^"]*"|\[[^\]]*\]|[\\_*].""")


def is_percent(pattern: str) -> bool:
    """Whether a CLDR pattern, or a cell's number format, shows a hundred times its number."""
    return "%" in _LITERAL.sub("", pattern)


def settled(spec: Spec, in_cells: Collection[str] = ()) -> Spec:
    """Gives each percentage its unit. `in_cells` names the fields whose cell is formatted as one.

    Refuses an expression that may have been written for a fraction, since it would be a hundred times out.
    """

    def settle(one: Field, name: str) -> Field:
        if one.columns:
            return replace(one, columns=tuple(settle(it, f"{name}.{it.key}") for it in one.columns))
        if one.type != "number" or one.formula or not (name in in_cells or is_percent(one.format)):
            return one
        if one.unit not in ("", "%"):
            raise Refused(f"{name} is shown as a percentage, so it cannot be in {one.unit}.")
        for text, gives in _expressions(spec):
            if _may_be_fraction(text, {name, one.key}, bool(one.unit), gives):
                raise Refused(
                    f'{name} is a percentage, so ten per cent is 10, but "{text[:200]}" may take it for 0.1.',
                    f'Give it the unit "%", compare it with 10, and write {one.key} / 100 for the fraction.',
                )
        return replace(one, unit="%", format=one.format or "0%")

    return replace(spec, fields=tuple(settle(one, one.key) for one in spec.fields))


def _expressions(spec: Spec) -> Iterator[tuple[str, str]]:
    """Each with the unit of its result."""
    yield from ((one.formula, one.unit) for one in spec.by_name().values())
    yield from ((one.test, "") for one in spec.checks)
    yield from ((one.test, "") for one in spec.criteria)
    yield from ((one.when, "") for one in spec.review)


def _may_be_fraction(text: str, names: set[str], has_unit: bool, gives: str) -> bool:
    try:
        nodes = list(ast.walk(ast.parse(text.strip(), mode="eval")))
    except (SyntaxError, ValueError, RecursionError):  # it is empty, or is refused as malformed
        return False
    uses = [one for one in nodes if isinstance(one, ast.Name | ast.Attribute) and ast.unparse(one) in names]
    is_scaled = any(isinstance(one, ast.Constant) and one.value in (100, 0.01) for one in nodes)
    pairs = [(one.op, one.left, one.right) for one in nodes if isinstance(one, ast.BinOp)]
    for op, own, other in (*pairs, *((op, right, left) for op, left, right in pairs)):
        number = other.value if isinstance(other, ast.Constant) else None
        is_suspect = number is None if isinstance(op, ast.Mult) else number == 1
        if own in uses and is_suspect and gives != "%" and not is_scaled:
            return True
    is_divided = any(isinstance(op, ast.Div) and left in uses for op, left, _ in pairs)
    return bool(uses) and not has_unit and not (is_scaled and is_divided)
