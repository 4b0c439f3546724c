"""The type of one expression, from the types of its names: number and its unit, text, yes/no, date, column."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from difflib import get_close_matches
from itertools import combinations, permutations
from typing import Literal, Protocol

from tree.deliverables.cells import NO_CLOCK, is_clock_time
from tree.deliverables.formulas import AGGREGATES, Malformed, by_row_in, parsed, row_columns, source_of
from tree.keys import fold
from tree.units import measure_of, same_unit, usual_spelling

Kind = Literal["", "number", "text", "yes/no", "date", "table"]  # empty while it is not yet known
# Who gave a unit: a field's `unit`, a setting's own value, or only the wording of the setting's rule.
# A field times a margin probably keeps its unit, but miles times 0.67 may be dollars.
Origin = Literal["field", "setting", "wording", "margin"]

NAMED = {"number": "a number", "text": "text", "yes/no": "yes or no", "date": "a date", "table": "a table"}
_MIXES = "It mixes numbers, text and other values: "
_ARGUMENTS: Mapping[str, tuple[Kind, ...]] = {"words": ("text",), "contains": ("text", "text")}
_ORDERS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_KEEP_UNIT = ("abs", "round", "floor", "ceil")


@dataclass(frozen=True, slots=True)
class Type:
    kind: Kind = ""
    column: bool = False
    unit: str = ""
    origin: Origin = "field"
    bare: bool = False  # a number written out, which is in the unit of whatever it meets
    choices: tuple[str, ...] = ()
    computed: bool = False
    name: str = ""  # the input or setting that it simply is, of which its use may teach something
    factors: tuple[tuple[str, Decimal], ...] = ()  # of a product: each known unit in it, and its power
    span: tuple[str, ...] = ()  # of one date minus another: their names
    labelled: str = ""  # the unit that only its label or key names
    limits: frozenset[str] = frozenset()  # the keys of the settings that are in whatever unit it is in


class Names(Protocol):
    def field(self, name: str) -> Type: ...

    def setting(self, key: str) -> Type: ...

    def learn_kind(self, name: str, kind: Kind) -> None: ...

    def learn_wording(self, name: str, unit: str) -> None:
        """Its limit's rule is worded in this unit, which may therefore be written after a value."""

    def learn_order(self, name: str) -> None:
        """It is ordered or subtracted, so it is a number unless some other use shows it to be a date."""

    def learn_word(self, name: str, word: str) -> None:
        """It is compared with this text in quotes."""

    def learn_pair(self, one: str, other: str) -> None:
        """The two are compared as text."""

    def learn_pick(self, name: str, others: set[str]) -> None:
        """Its text picks a limit. `others` name the limit that holds where no text in quotes matches."""

    def learn_age(self, later: str, earlier: str) -> None:
        """The days from one date to the other have an upper limit, which any negative number meets."""

    def learn_given(self, name: str) -> None:
        """It is free text, and a test asks whether it is filled in."""

    def learn_unit(self, name: str, unit: str) -> None: ...

    def learn_limits(self, keys: frozenset[str], unit: str) -> None:
        """These settings meet a value in this unit."""


class Typing:
    """Finds the type of one expression.

    Raises Malformed. Whatever has no type yet is passed over, after `names` is told what its use shows.
    """

    def __init__(self, names: Names, unit: str = "") -> None:
        self.names = names
        self.in_row = False  # a column stands for one row's cell
        self.declared = set(map(usual_spelling, re.split(r"[/·*-]| per ", unit)))  # mm/m may mix the two
        self.quoted: dict[tuple[str, tuple[str, ...]], list[str]] = {}  # by what has choices, and those

    def of(self, expression: str, kind: Kind = "") -> Type:
        node = parsed(expression)
        found = self.number(node) if kind == "number" else self.single(node, kind)
        for (source, choices), texts in self.quoted.items():
            _check_choices(source, choices, texts)
        return found

    def number(self, node: ast.expr) -> Type:
        """Types an expression that must give a number.

        A computed number may have a branch such as "n/a", which is a fault only for values that take it.
        """
        if isinstance(node, ast.IfExp):
            branches = [
                one for one in (node.body, node.orelse) if not isinstance(getattr(one, "value", 0), str)
            ]
            if branches:
                self.condition(node)
                return self.alike(branches, [self.number(branch) for branch in branches])
        return self.single(node, "number")

    def condition(self, node: ast.IfExp) -> None:
        self.single(node.test, "yes/no")
        named, other = (node.orelse, node.body) if _negates(node.test) else (node.body, node.orelse)
        if not all(isinstance(getattr(branch, "value", 0), str) for branch in (named, other)):
            self.picks(
                node.test, set() if isinstance(other, ast.IfExp) else _key_words(other) - _key_words(named)
            )

    def picks(self, test: ast.expr, others: set[str]) -> None:
        for part in ast.walk(test):
            if isinstance(part, ast.Compare):
                for side in (part.left, *part.comparators):
                    if isinstance(side, ast.Name):
                        self.names.learn_pick(self.names.field(side.id).name, others)

    def teach(self, node: ast.expr, kind: Kind) -> None:
        """Requires both branches of `a if test else b` to be of the kind that the whole must be."""
        for branch in (node.body, node.orelse) if isinstance(node, ast.IfExp) else ():
            if isinstance(branch, ast.IfExp):
                self.teach(branch, kind)
            else:
                self.single(branch, kind)

    def single(self, node: ast.expr, kind: Kind = "") -> Type:
        found = self.any(node, kind)
        if found.column or found.kind == "table":
            raise Malformed(
                f"{source_of(node)} is a whole {'column' if found.column else 'table'}.",
                "Use `each`, or one of min, max, sum, mean and count.",
            )
        return found

    def any(self, node: ast.expr, kind: Kind = "") -> Type:
        return self.required(node, self.found(node, kind), kind)

    def required(self, node: ast.expr, found: Type, kind: Kind) -> Type:
        if kind and not found.kind:
            self.names.learn_kind(found.name, kind)
            self.teach(node, kind)
            return replace(found, kind=kind)
        if kind and found.kind != kind:
            hint = "Compare it with something, to get true or false." if kind == "yes/no" else ""
            raise Malformed(f"{_MIXES}{source_of(node)} is {NAMED[found.kind]}, not {NAMED[kind]}.", hint)
        return found

    def found(self, node: ast.expr, kind: Kind) -> Type:
        match node:
            case ast.Constant(value=bool()):
                return Type("yes/no")
            case ast.Constant(value=str()):
                return Type("text")
            case ast.Name() | ast.Attribute():
                found = self.names.field(ast.unparse(node))
                return replace(found, column=False) if self.in_row else found
            case ast.UnaryOp(op=ast.Not()):
                self.single(node.operand, "yes/no")
            case ast.UnaryOp():
                return self.single(node.operand, "number")
            case ast.BoolOp():
                for value in node.values:
                    self.single(value, "yes/no")
                if isinstance(node.op, ast.Or) and any(isinstance(op, _ORDERS) for op in ast.walk(node)):
                    for value in filter(_negates, node.values):  # kind != "freezer" or temp <= -18
                        self.picks(value, set())
            case ast.Compare():
                sides = [node.left, *node.comparators]
                types = [self.single(side) for side in sides]
                for at, op in enumerate(node.ops):
                    self.compare(op, sides[at : at + 2], types[at : at + 2])
            case ast.BinOp():
                return self.arithmetic(node)
            case ast.IfExp():
                self.condition(node)
                branches = [node.body, node.orelse]
                return self.alike(branches, [self.single(branch, kind) for branch in branches])
            case ast.Call():
                return self.call(getattr(node.func, "id", ""), node.args)
            case _:
                return Type("number", bare=True)
        return Type("yes/no")

    def compare(self, op: ast.cmpop, sides: list[ast.expr], types: list[Type]) -> None:
        ordered = not isinstance(op, ast.Eq | ast.NotEq)
        for at, side in enumerate(sides):
            if isinstance(side, ast.Constant) and isinstance(side.value, str):
                if ordered and is_clock_time(side.value):
                    raise Malformed(f'"{side.value}" has no order.', NO_CLOCK)
                self.names.learn_word(types[1 - at].name, fold(side.value))
                if choices := types[1 - at].choices:
                    self.quoted.setdefault((source_of(sides[1 - at]), choices), []).append(side.value)
                types[at] = _quoted(side.value, types[1 - at], ordered)
        kind = self.alike(sides, types).kind
        low = 0 if isinstance(op, ast.Lt | ast.LtE) else 1
        if ordered and types[low].span and getattr(sides[1 - low], "value", None) != 0:
            self.names.learn_age(*types[low].span)
        if kind == "text":
            self.names.learn_pair(types[0].name, types[1].name)
        if ordered and not kind:
            for one in types:
                self.names.learn_order(one.name)
        elif ordered and kind not in ("number", "date"):
            raise Malformed(
                f"{source_of(sides[0])} is {NAMED[kind]}, which has no order.",
                "Give the field `type: number` or `type: date`, or compare it with ==.",
            )

    def alike(self, nodes: list[ast.expr], types: list[Type]) -> Type:
        """The common type of values that must be of one kind and in one unit."""
        kind: Kind = next((one.kind for one in types if one.kind), "")
        types = [self.required(node, one, kind) for node, one in zip(nodes, types, strict=True)]
        measured = [(node, one) for node, one in zip(nodes, types, strict=True) if not one.bare]
        limits = frozenset(key for one in types for key in one.limits)
        if kind != "number" or not measured:
            return Type(kind, bare=kind == "number", limits=limits)
        _check_labels(measured)
        rank = {"setting": 0, "field": 1, "wording": 2, "margin": 2}
        measured.sort(key=lambda pair: (not measure_of(pair[1].unit), not pair[1].unit))
        lead_node, lead = min(measured, key=lambda pair: rank[pair[1].origin] if pair[1].unit else 3)
        for node, one in measured:
            if lead.origin == "setting" and not one.unit and one.name:
                self.names.learn_unit(one.name, lead.unit)
            elif lead.origin == "wording" and not one.unit and one.name:
                self.names.learn_wording(one.name, lead.unit)
            elif clash(lead, one):
                raise Malformed(f"{_in_unit(lead_node, lead)}, but {_in_unit(node, one)}.", UNITS_REMEDY)
        labels = (one.labelled for _, one in measured if len(one.labelled) > 1)  # side_d is not in days
        if unit := lead.unit or next(labels, ""):
            self.names.learn_limits(limits, unit)
        name = lead.name if len(measured) == 1 else ""
        factors = next((one.factors for one in types if one.factors and not lead.unit), ())
        return Type(
            "number",
            unit=lead.unit,
            origin=lead.origin,
            name=name,
            factors=factors,
            labelled=lead.labelled,
            limits=frozenset() if unit else limits,
        )

    def arithmetic(self, node: ast.BinOp) -> Type:
        sides = [node.left, node.right]
        if isinstance(node.op, ast.Sub):
            types = [self.single(side) for side in sides]
            if "date" in (types[0].kind, types[1].kind):
                self.alike(sides, types)
                return Type("number", unit="days", span=(types[0].name, types[1].name))
            if not types[0].kind and not types[1].kind:
                for one in types:
                    self.names.learn_order(one.name)
                return Type("number")
            types = [self.required(side, one, "number") for side, one in zip(sides, types, strict=True)]
        else:
            types = [self.single(side, "number") for side in sides]
        if isinstance(node.op, ast.Add | ast.Sub | ast.Mod):
            return self.alike(sides, types)
        return replace(self.product(node, *types), factors=self.factors(node, *types))

    def factors(self, node: ast.BinOp, left: Type, right: Type) -> tuple[tuple[str, Decimal], ...]:
        """Refuses kg over t, wherever in a product the two stand, unless a number converts one of them first."""
        powers = dict(_factors(left))
        if isinstance(node.op, ast.Pow):
            power = getattr(node.right, "value", None)
            return tuple((unit, n * power) for unit, n in powers.items() if isinstance(power, Decimal))
        if _may_convert(node.left) or _may_convert(node.right):
            return ()
        for unit, n in _factors(right):
            unit = next((known for known in powers if same_unit(known, unit)), unit)
            powers[unit] = powers.get(unit, 0) + (n if isinstance(node.op, ast.Mult) else -n)
        powers = {unit: n for unit, n in powers.items() if n}
        for one, other in combinations(powers, 2):
            if measure_of(one) == measure_of(other) and {*map(usual_spelling, (one, other))} - self.declared:
                raise Malformed(f"{source_of(node)} mixes {one} and {other}.", UNITS_REMEDY)
        return tuple(powers.items())

    def product(self, node: ast.BinOp, left: Type, right: Type) -> Type:
        """The type of a product, quotient or power.

        Units are not multiplied out, so most products have none to compare with another.
        """
        times, over = isinstance(node.op, ast.Mult), isinstance(node.op, ast.Div)
        if left.bare and right.bare:
            kept = left if _is_margin(node.right) else right if times and _is_margin(node.left) else Type()
            return Type("number", bare=True, limits=kept.limits)
        scalings = [(left, right, node.right)]
        if times:
            scalings.append((right, left, node.left))
        for scaled, factor, written in scalings:
            if (times or over) and factor.bare and scaled.origin == "setting":
                return scaled
            if (times or over) and _is_margin(written) and measure_of(scaled.unit) != "temperature":
                return replace(scaled, origin="margin" if scaled.origin == "field" else scaled.origin)
        one_measure = measure_of(left.unit) and measure_of(left.unit) == measure_of(right.unit)
        origins = (left.origin, right.origin)
        if over and ("setting" in origins or (one_measure and "wording" in origins)):
            self.alike([node.left, node.right], [left, right])
            return Type("number")
        return _without_unit(node, left, right)

    def call(self, name: str, arguments: list[ast.expr]) -> Type:
        if name == "setting":
            return self.names.setting(fold(getattr(arguments[0], "value", "")))
        if name == "given":
            found = self.any(arguments[0])
            if found.kind == "text" and not found.choices:
                self.names.learn_given(found.name)
            return Type("yes/no")
        if name == "count" and arguments:
            return self.count(arguments)
        if name in ("sum", "mean") and len(arguments) == 1 and by_row_in(source_of(arguments[0])):
            raise Malformed(
                f"{source_of(arguments[0])} is already one number for all the rows.",
                "Use `a if test else b` within a row.",
            )
        if name in AGGREGATES and arguments:
            return self.alike(arguments, list(map(self.aggregated, arguments)))
        kinds = _ARGUMENTS.get(
            name, ("number", "number") if name == "round" and arguments[1:] else ("number",)
        )
        if len(arguments) != len(kinds):
            raise Malformed(f"`{name}` is given {len(arguments)} values, and takes {len(kinds)}.")
        types = [self.single(argument, kind) for argument, kind in zip(arguments, kinds, strict=True)]
        if name in _KEEP_UNIT:
            return replace(types[0], span=())
        return Type("yes/no") if name == "contains" else _without_unit(arguments[0], *types)

    def aggregated(self, argument: ast.expr) -> Type:
        outer, self.in_row = self.in_row, bool(row_columns(argument))
        found = self.any(argument, "number")
        self.in_row = outer
        return found

    def count(self, arguments: list[ast.expr]) -> Type:
        for argument in arguments:
            found = self.any(argument)
            if found.kind == "yes/no" and (found.computed or not found.name):
                raise Malformed(
                    f'count({source_of(argument)}) would count each "no" too.',
                    "Use a check with `each`, or sum a column that is 1 or 0.",
                )
        return Type("number")


UNITS_REMEDY = (
    "Nothing is converted for you: use one unit, or convert in a computed field with its own `unit`."
)


def clash(one: Type, other: Type) -> bool:
    """Whether two units conflict.

    A setting's own unit must be matched. Other units clash only if both are known ones.
    """
    origins = (one.origin, other.origin)
    if same_unit(one.unit, other.unit):
        return False
    if "setting" in origins:
        return True
    measures = measure_of(one.unit), measure_of(other.unit)
    return all(measures) and (origins == ("field", "field") or measures[0] == measures[1])


def _check_labels(measured: list[tuple[ast.expr, Type]]) -> None:
    """Refuses a unit in a label that conflicts with another value's.

    A label is only a hint, so it clashes only with another unit of its own measure.
    """
    for (node, one), (beside, other) in permutations(measured, 2):
        unit = other.unit or other.labelled
        lettered = not other.unit and len(one.labelled) == len(unit) == 1  # side_d and side_h
        if not measure_of(one.labelled) or lettered or same_unit(one.labelled, unit):
            continue
        if measure_of(one.labelled) == measure_of(unit):
            raise Malformed(
                f"By its name, {source_of(node)} is in {one.labelled}, but {source_of(beside)} is in {unit}.",
                f"Give the field its `unit`. {UNITS_REMEDY}",
            )


def _negates(test: ast.expr) -> bool:
    return any(isinstance(part, ast.NotEq | ast.Not) for part in ast.walk(test))


def _key_words(node: ast.expr) -> set[str]:
    """The words in the keys of an expression's settings, such as "chiller" of `setting("chiller.max")`."""
    keys = re.findall(r"setting\(.([\w.-]+)", source_of(node))
    return {word for key in keys for word in re.split(r"[._-]", fold(key))}


def _in_unit(node: ast.expr, one: Type) -> str:
    return f"{source_of(node)} is in {one.unit}" if one.unit else f"{source_of(node)} has no unit"


def _without_unit(node: ast.expr, *types: Type) -> Type:
    for one in types:
        if one.origin == "setting":
            raise Malformed(f"{source_of(node)} takes a plain number, not one in {one.unit}.", UNITS_REMEDY)
    return Type("number", bare=all(one.bare for one in types))


def _factors(one: Type) -> tuple[tuple[str, Decimal], ...]:
    return one.factors or (((one.unit, Decimal(1)),) if measure_of(one.unit) else ())


def _may_convert(node: ast.expr) -> bool:
    """Whether a constant may convert a unit, as 1000 and 25.4 may. A margin, a half or a 100 does not."""
    value: object = getattr(node, "value", None)
    return isinstance(value, Decimal) and not _is_margin(node) and value not in (0.25, 0.5, 2, 2.5, 4, 5, 100)


def _is_margin(node: ast.expr) -> bool:
    """Whether a constant is a margin, which keeps the unit: 0.85 times a strength is still in psi."""
    value: object = getattr(node, "value", None)
    return isinstance(value, Decimal) and Decimal("0.5") < value < 2 and value == round(value, 2)


def _check_choices(source: str, choices: tuple[str, ...], texts: list[str]) -> None:
    """Refuses a comparison with text that is never one of the choices.

    A spare word beside a real choice is harmless, unless it looks like a choice that was missed.
    """
    real = set(map(fold, choices))
    missed = real - set(map(fold, texts))
    for text in (text for text in texts if fold(text) not in real):
        near = any(choice in fold(text) or fold(text) in choice for choice in missed)
        if missed == real or near or get_close_matches(fold(text), missed, 1):
            raise Malformed(f'{source} is never "{text[:40]}".', f"It is {' or '.join(choices)}.")


def _quoted(text: str, other: Type, ordered: bool) -> Type:
    """The type of a text in quotes, which is also how a date and a yes or no are written."""
    if other.kind in ("date", "") and re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        with suppress(ValueError):
            date.fromisoformat(text)
            return Type("date" if other.kind or ordered else "")
    if other.kind in ("yes/no", "") and fold(text) in ("yes", "no") and not ordered:
        return Type(other.kind)
    return Type("text")
