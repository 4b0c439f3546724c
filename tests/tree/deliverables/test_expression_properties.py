"""Generated expressions, well typed or not, against a naive typed model that works in fractions."""

import operator
from contextlib import suppress
from datetime import date
from fractions import Fraction
from itertools import product

from hypothesis import event, given, settings
from hypothesis import strategies as st

from tests.support.effort import examples
from tree.compiler import Compiled, layer_of
from tree.deliverables.evaluation import evaluate
from tree.deliverables.spec import Check, Field, Spec
from tree.deliverables.spec_faults import faults
from tree.nodes import Node
from tree.rules import Rule, Setting

# A number's type is its unit, with "bare" for one that is written out and "plain" for one that has none.
NUMBERS = ("psi", "MPa", "days", "plain", "bare")
TYPES = {"a": "psi", "b": "psi", "m": "MPa", "n": "plain", "t": "text", "u": "text", "d": "date", "f": "date"}
TYPES |= {"y": "bool", "ok": "bool", "2": "bare", "0.1": "bare", "950": "bare", '"silt"': "text"}
TYPES |= {'setting("k") * 1': "bare"}
FIELDS = (
    *(
        Field(key, key, "number", unit, True)
        for key, unit in {"a": "psi", "b": "psi", "m": "MPa", "n": ""}.items()
    ),
    *(
        Field(key, key, kind, optional=True)
        for key, kind in {"t": "text", "u": "text", "d": "date", "f": "date"}.items()
    ),
    Field("y", "y", "choice", optional=True, choices=("yes", "no")),
    Field(
        "rows",
        "rows",
        "table",
        optional=True,
        columns=(Field("id", "id"), Field("x", "x", "number", "psi", True)),
    ),
    Field("ok", "ok", formula="a <= b"),
)
COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "truediv"}
OVER = {"min": min, "max": max, "sum": sum, "mean": lambda cells: sum(cells) / len(cells)}


class IllTyped(Exception):
    pass


class NoData(Exception):
    pass


def need(holds):
    if not holds:
        raise IllTyped


def common(one, other):
    if one in NUMBERS and other in NUMBERS:
        units = {one, other} - {"plain", "bare"}
        need(len(units) < 2)
        return units.pop() if units else "plain" if "plain" in (one, other) else "bare"
    need(one == other)
    return one


def type_of(node):
    if isinstance(node, str):
        return TYPES[node]
    op, *parts = node
    if op in OVER or op == "count":
        return "psi" if op in OVER else "plain"
    types = [type_of(part) for part in parts]
    if op in ("and", "or", "not"):
        need(set(types) == {"bool"})
    elif op in COMPARISONS:
        need(common(*types) in (*NUMBERS, "date") or op in ("==", "!="))
    elif op == "if":
        need(types[0] == "bool")
        return common(*types[1:])
    elif op == "-" and types == ["date", "date"]:
        return "days"
    elif op != "given":
        need(set(types) <= set(NUMBERS))
        if op in "*/":
            need(not {"psi", "MPa"} <= powers_of(node).keys())
            return "bare" if set(types) == {"bare"} else "plain"
        return common(types[0], types[-1])
    return "bool"


def powers_of(node):
    """The units in a product. 950 and 0.1 may be conversions, after which nothing is known."""
    if isinstance(node, str) or node[0] not in ("*", "/"):
        if type_of(node) in ("psi", "MPa", "days"):
            return {type_of(node): 1}
        parts = () if isinstance(node, str) else node[1 + (node[0] == "if") :]
        return next(filter(None, map(powers_of, parts)), {})
    op, left, right = node
    if {left, right} & {"950", "0.1"}:
        return {}
    one, other, sign = powers_of(left), powers_of(right), 1 if op == "*" else -1
    return {unit: n for unit in one | other if (n := one.get(unit, 0) + sign * other.get(unit, 0))}


def value_of(node, given):
    if node == "ok":
        return value_of(("<=", "a", "b"), given)
    if isinstance(node, str):
        text = given["k"] if node.startswith("setting") else given.get(node, node.strip('"'))
        if not text:
            raise NoData
        read = {"text": str.lower, "date": date.fromisoformat, "bool": "yes".__eq__}
        return read.get(TYPES[node], Fraction)(text)
    op, *parts = node
    cells = [row["x"] for row in given["rows"]]
    if op == "count":
        return sum(map(bool, cells))
    if op in OVER:
        if not cells or not all(cells):
            raise NoData
        return OVER[op](list(map(Fraction, cells)))
    if op == "given":
        return bool(given[parts[0]])
    if op == "if":
        return value_of(parts[1] if value_of(parts[0], given) else parts[2], given)
    if op in ("and", "or"):
        return (all if op == "and" else any)(value_of(part, given) for part in parts)
    values = [value_of(part, given) for part in parts]
    name = {"not": "not_", "abs": "abs", **COMPARISONS, **ARITHMETIC}[op]
    result = getattr(operator, name)(*(Fraction(v) if type(v) is int else v for v in values))
    return getattr(result, "days", result)


def written(node):
    if isinstance(node, str):
        return f"({node})"
    op, *parts = node
    if not parts:
        return f"{op}(rows.x)"
    texts = list(map(written, parts))
    if op == "if":
        return f"({texts[1]} if {texts[0]} else {texts[2]})"
    return f"({op}({texts[0]}))" if len(texts) == 1 else f"({texts[0]} {op} {texts[1]})"


@st.composite
def expressions(draw, kind="bool", depth=3):
    """Mostly of this kind. Now and then a part is of another."""
    if draw(st.integers(0, 14)) == 7:
        kind = draw(st.sampled_from(["bool", "number", "text", "date"]))

    def part(kind):
        return draw(expressions(kind, depth - 1))

    ops = {
        "bool": [*COMPARISONS, "and", "or", "not", "given"],
        "number": [*ARITHMETIC, *OVER, "count", "abs"],
    }
    op = draw(st.sampled_from([*ops.get(kind, []), "if", *["leaf"] * (12 - 4 * depth)])) if depth else "leaf"
    if op == "leaf":
        return draw(
            st.sampled_from([n for n, t in TYPES.items() if kind == ("number" if t in NUMBERS else t)])
        )
    if op in OVER or op == "count":
        return (op,)
    if op == "given":
        return op, draw(st.sampled_from("atdy"))
    if op == "if":
        return op, part("bool"), part(kind), part(kind)
    if op in COMPARISONS:
        kind = draw(st.sampled_from(["number", "number", "number", "date", "text", "bool"]))
    elif op == "-":
        kind = draw(st.sampled_from(["number", "date"]))
    return (op, part(kind)) if op in ("not", "abs") else (op, part(kind), part(kind))


def cells(*texts):
    return st.sampled_from([*texts, *texts, ""])


FIGURES = ("950", "4000", "2", "2.0", "-3", "0", "0.1", "0.3")
VALUES = st.fixed_dictionaries(
    {key: cells(*FIGURES) for key in "abmn"}
    | {key: cells("Silt", "clay", "950", "4000") for key in "tu"}
    | {key: cells("2027-03-04", "2027-03-06", "2026-12-31") for key in "df"}
    | {"y": cells("yes", "no"), "k": st.sampled_from(FIGURES)}
    | {"rows": st.lists(st.fixed_dictionaries({"id": st.just("r"), "x": cells(*FIGURES)}), max_size=3)}
)


def verdict(spec, values):
    rule = Rule("R-1", 1, "acme", "Limit.", Setting("k", values["k"]))
    rules = Compiled((layer_of(Node("acme", "org", "Acme"), [rule]),), (), ())
    return evaluate(spec, {key: value for key, value in values.items() if key != "k"}, rules).verdict


def modelled(tree, values):
    try:
        return "pass" if value_of(tree, values) else "fail"
    except (NoData, ZeroDivisionError):
        return "incomplete"


@examples(max(settings().max_examples, 250))
@given(expressions(), st.lists(VALUES, min_size=3, max_size=3))
def test_an_expression_is_refused_or_judged_as_the_model_says(tree, documents):
    spec, sound = Spec(FIELDS, (Check("C", written(tree)),)), False
    with suppress(IllTyped):
        sound = type_of(tree) == "bool"
    event("well typed" if sound else "ill typed")
    assert (not list(faults(spec, frozenset("tu")))) == sound
    for values in documents if sound else ():
        assert verdict(spec, values) == modelled(tree, values)


@given(st.sampled_from(["<", "<=", ">", ">="]), *[st.decimals(-9999, 9999, places=2)] * 2)
def test_fields_with_no_type_are_never_ordered_as_text(op, one, other):
    spec = Spec((Field("a", "A"), Field("b", "B")), (Check("C", f"a {op} b"),))
    expected = getattr(operator, COMPARISONS[op])(one, other)
    assert verdict(spec, {"a": str(one), "b": str(other), "k": "1"}) == ("pass" if expected else "fail")


def test_every_pair_of_types_is_refused_or_allowed_as_the_model_says():
    for one, other in product(TYPES, repeat=2):
        for tree in (
            ("<", one, other),
            ("==", one, other),
            ("or", one, other),
            ("<", ("-", one, other), "2"),
        ):
            spec, sound = Spec(FIELDS, (Check("C", written(tree)),)), False
            with suppress(IllTyped):
                sound = type_of(tree) == "bool"
            assert (not list(faults(spec, frozenset("tu")))) == sound, tree
