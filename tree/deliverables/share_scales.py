"""Follows each percentage through a spec's expressions, to find a use that would be a hundred times out."""

import ast
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import reduce
from itertools import pairwise

from tree.deliverables.formulas import AGGREGATES, parsed, source_of
from tree.deliverables.spec import Field, Spec
from tree.errors import Refused
from tree.units import usual_spelling

ZEROS = {"%": 2, "‰": 3}
_KEEP_SCALE = ("abs", "round", "floor", "ceil")


@dataclass(frozen=True, slots=True)
class Scale:
    """What is known of one part of an expression."""

    zeros: int = 0  # it is too large by this power of ten: 2 for `vat` and `fee * vat`, 0 for `vat / 100`
    share: str = ""  # the percentage from which that comes
    over: frozenset[str] = frozenset()  # the other values that multiply it
    under: frozenset[str] = frozenset()  # and those that divide it
    spare_down: int = 0  # zeros divided out that no percentage has used yet, as in `fee / 100`
    spare_up: int = 0
    number: Decimal | None = None  # its size, if it is written out
    is_fraction: bool = False  # it has a factor such as `vat / 100`
    has_multiple: bool = False  # a factor such as 90, which may be a price
    is_ratio: bool = False  # one value over another in the same unit
    is_beside_one: bool = False  # `optimum + 1` is a limit, but as a factor it was meant for a fraction

    @property
    def is_amount(self) -> bool:
        """A weighted mean of percentages is none, since its weights cancel."""
        return not self.over <= self.under

    @property
    def is_unscaled(self) -> bool:
        return bool(self.zeros) and self.is_amount


def check_scales(spec: Spec, shown_as: Collection[str], without_unit: Collection[str]) -> None:
    """Refuses the first such use.

    `shown_as` names the computed fractions that a format shows as percentages. Whoever wrote an expression
    may not have known the scale of the fields `without_unit`, so those have to be divided to be compared.
    """
    walk = _Walk(spec, without_unit)
    formulas = {name: one for name, one in spec.by_name().items() if one.formula}
    for top in spec.fields:
        for table, one in (("", top), *((top.key, column) for column in top.columns)):
            if (name := f"{table}.{one.key}" if table else one.key) in formulas:
                walk.compute(name, one, table, name in shown_as)
    tests = [(one.test, one.each) for one in spec.checks] + [(one.test, one.each) for one in spec.criteria]
    for text, table in (*tests, *((one.when, "") for one in spec.review)):
        walk.whole(text, table)
    for name, one in formulas.items():
        if name not in walk.used and walk.known[name].is_unscaled:
            raise walk.refusal(walk.known[name], one.formula)


class _Walk:
    def __init__(self, spec: Spec, without_unit: Collection[str]) -> None:
        self.fields, self.without_unit = spec.by_name(), without_unit
        self.known = {name: _typed_in(name, one) for name, one in self.fields.items()}
        self.used: set[str] = set()
        self.table = ""

    def refusal(self, scale: Scale, text: str, twice: bool = False) -> Refused:
        name, key = scale.share, scale.share.rpartition(".")[2]
        sign = "‰" if _sign_of(self.fields[name]) == "‰" else "%"
        whole, word = (1000, "per mille") if sign == "‰" else (100, "per cent")
        if twice:
            return Refused(
                f'"{text[:200]}" has {name} as a fraction, so ten {word} is {10 / whole}, but may take it for 10.',
                f"Divide by {whole} once for a fraction, and not at all to compare it with 10.",
            )
        return Refused(
            f'{name} is in {sign}, so ten {word} is 10, but "{text[:200]}" may take it for {10 / whole}.',
            f'Give it the unit "{sign}", compare it with 10, and write {key} / {whole} for the fraction. '
            f"A result that is itself in {sign} goes in a computed field with that unit.",
        )

    def whole(self, text: str, table: str) -> Scale:
        try:
            node = parsed(text)
        except Refused:  # it is empty, or is refused as malformed
            return Scale()
        self.table = table
        return self.of(node)

    def compute(self, name: str, one: Field, table: str, is_shown_as_share: bool) -> None:
        found, own = self.whole(one.formula, table), _typed_in(name, one)
        if own.zeros:
            if found.is_fraction and not found.zeros:
                raise self.refusal(found, one.formula, twice=True)
            if not 0 <= found.zeros <= max(ZEROS.values()):
                raise self.refusal(found, one.formula)
            found = own
        elif is_shown_as_share:
            if found.zeros:
                raise self.refusal(found, one.formula)
            found = Scale(share=name, is_fraction=True)
        elif found.is_unscaled and (one.unit or one.format) and not set(one.unit) & set(ZEROS):
            raise self.refusal(found, one.formula)
        elif one.unit and (found.zeros or not found.is_amount):  # converted, as to g/kg
            found = own
        self.known[name] = found

    def of(self, node: ast.expr) -> Scale:
        match node:
            case ast.Constant(value=Decimal() as number):
                return Scale(number=number)
            case ast.Name() | ast.Attribute():
                name = ast.unparse(node)
                name = full if (full := f"{self.table}.{name}") in self.fields else name
                self.used.add(name)
                return self.known.get(name, Scale())
            case ast.UnaryOp():
                return self.of(node.operand)
            case ast.BinOp(op=ast.Mult() | ast.Div()):
                return self.product(node, self.of(node.left), self.of(node.right))
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return self.total(node, self.of(node.left), self.of(node.right))
            case ast.BinOp():
                return self.opaque(node, [self.of(node.left), self.of(node.right)])
            case ast.IfExp():
                self.of(node.test)
                return self.either(node, [self.of(node.body), self.of(node.orelse)])
            case ast.Compare():
                sides = list(map(self.of, (node.left, *node.comparators)))
                for one, other in pairwise(sides):
                    self.compare(node, one, other)
            case ast.BoolOp():
                for value in node.values:
                    self.of(value)
            case ast.Call(func=ast.Name(id="setting")):
                return Scale(over=frozenset({source_of(node)}))
            case ast.Call(func=ast.Name(id=function), args=[_, *_]) if function not in ("given", "count"):
                parts = list(map(self.of, node.args))
                if function in AGGREGATES:
                    return self.either(node, parts)
                return parts[0] if function in _KEEP_SCALE else self.opaque(node, parts)
        return Scale()

    def opaque(self, node: ast.expr, parts: list[Scale]) -> Scale:
        """A power or a logarithm has no scale to follow."""
        for one in parts:
            if one.is_beside_one or one.is_unscaled:
                raise self.refusal(one, source_of(node))
        return Scale(over=frozenset(name for one in parts for name in one.over))

    def product(self, node: ast.BinOp, left: Scale, right: Scale) -> Scale:
        for one in (left, right):
            if one.is_beside_one:
                raise self.refusal(one, source_of(node))
        divides = isinstance(node.op, ast.Div)
        a, b = _as_factor(left), _inverse(_as_factor(right)) if divides else _as_factor(right)
        zeros, over, under = a.zeros + b.zeros, a.over | b.over, a.under | b.under
        down, up = a.spare_down + b.spare_down, a.spare_up + b.spare_up
        if left.is_fraction and not zeros and right.number == (100 if divides else Decimal("0.01")):
            raise self.refusal(left, source_of(node), twice=True)
        used = min(zeros, down) if zeros > 0 else -min(-zeros, up)
        is_fraction = a.is_fraction or b.is_fraction or (0 < used == zeros and not over and not under)
        has_multiple = a.has_multiple or b.has_multiple
        is_ratio = divides and not (left.under or right.under or left.share or right.share or up or down)
        return Scale(
            zeros - used,
            _share_in((b, a)),
            over,
            under,
            down - max(used, 0),
            up + min(used, 0),
            is_fraction=is_fraction and not (up or has_multiple),
            has_multiple=has_multiple,
            is_ratio=is_ratio and bool(left.over and right.over) and self.in_one_unit(over | under),
        )

    def in_one_unit(self, names: frozenset[str]) -> bool:
        return names <= self.fields.keys() and len({self.fields[name].unit for name in names}) == 1

    def total(self, node: ast.BinOp, left: Scale, right: Scale) -> Scale:
        found = self.meet(node, left, right)
        if found.zeros > 0 and 1 in (left.number, right.number):
            if left.number == 1 and isinstance(node.op, ast.Sub):
                raise self.refusal(found, source_of(node))
            return replace(found, is_beside_one=True)
        return replace(found, is_fraction=False) if left.number or right.number else found

    def compare(self, node: ast.expr, left: Scale, right: Scale) -> None:
        self.meet(node, left, right)
        for one in (left, right):
            if one.zeros and one.share in self.without_unit:
                raise self.refusal(one, source_of(node))

    def either(self, node: ast.expr, parts: list[Scale]) -> Scale:
        """Of branches, or of an aggregate's arguments. A number written out takes the others' scale."""
        named = [one for one in parts if one.number is None]
        return reduce(lambda one, other: self.meet(node, one, other), named) if named else Scale()

    def meet(self, node: ast.expr, left: Scale, right: Scale) -> Scale:
        """The scale of two values that are added or compared, and so must have the same one."""
        for one, other in ((left, right), (right, left)):
            is_matched = other.zeros + other.spare_up >= one.zeros > 0 or other.zeros == one.zeros
            if one.is_unscaled and not is_matched and other.number != 0:
                raise self.refusal(one, source_of(node))
            if one.zeros > 0 and not one.under and other.is_ratio:
                raise self.refusal(one, source_of(node))
            if one.is_fraction and not (one.zeros or one.over or one.under):
                if other.zeros > 0:
                    raise self.refusal(other, source_of(node))
                if (other.number or 0) >= 10:
                    raise self.refusal(one, source_of(node), twice=True)
        named = [one for one in (left, right) if one.number is None] or [Scale()]
        lead = max(named, key=lambda one: abs(one.zeros))
        alike = [one for one in named if one.zeros == lead.zeros or lead.is_amount]
        return Scale(
            lead.zeros,
            _share_in(named),
            frozenset(name for one in alike for name in one.over),
            frozenset(name for one in alike for name in one.under),
            is_fraction=all(one.is_fraction for one in named),
            has_multiple=any(one.has_multiple for one in named),
            is_beside_one=any(one.is_beside_one for one in named),
        )


def _sign_of(one: Field) -> str:
    """Its unit. A document also takes a number to be in % if both its label and its format have that sign."""
    labelled = (sign for sign in ZEROS if sign in one.label and sign in one.format)
    return usual_spelling(one.unit) or next(labelled, "")


def _typed_in(name: str, one: Field) -> Scale:
    zeros = ZEROS.get(_sign_of(one), 0)
    return Scale(zeros, name) if zeros else Scale(over=frozenset({name}))


def _share_in(parts: Iterable[Scale]) -> str:
    """The percentage to name: one that is not yet divided, if there is one."""
    return max(parts, key=lambda one: (bool(one.zeros), bool(one.share))).share


def _as_factor(one: Scale) -> Scale:
    """Gives a number's zeros to spare. Dividing by 1200 makes a monthly fraction, and 0.01 divides by 100."""
    if not one.number:
        return one
    size = one.number if one.number > 1 else 1 / one.number
    _, digits, exponent = size.normalize().as_tuple()
    zeros = int(exponent) if int(exponent) >= min(ZEROS.values()) else 0
    down, up = (0, zeros) if one.number > 1 else (zeros, 0)
    return Scale(spare_down=down, spare_up=up, has_multiple=digits != (1,))


def _inverse(one: Scale) -> Scale:
    turned = Scale(-one.zeros, one.share, one.under, one.over, one.spare_up, one.spare_down)
    return replace(turned, has_multiple=one.has_multiple)
