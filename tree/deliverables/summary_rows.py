"""Finds the total and average rows of a table, by their arithmetic and position, in any language."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal

from tree.deliverables.spec import Field
from tree.deliverables.values import Row, number_of
from tree.keys import fold

MAX_FOOT = 4  # such as a total, a mean, a minimum and a maximum

_WORDS = (
    r"(?:(?:grand|sub)[ -]?)?totals?|totale|sum|summe|somme|gesamt|averages?|avg|mean|moyenne|promedio|"
    r"median|min(?:imum)?|max(?:imum)?|st(?:d|andard)?\.? ?dev(?:iation)?|overall|limits?|σ"
)
_SUMMARY = re.compile(rf"\W*(?:{_WORDS})(?:\W+(?:{_WORDS}|of|all|the|tests?|rows?|results?|[0-9]+))*\W*")
_HAS_SUMMARY = re.compile(rf"\b(?:{_WORDS})\b")

Numbers = dict[str, Decimal]


def summary_rows(columns: Sequence[Field], rows: Sequence[Row], limits: Collection[Decimal]) -> set[int]:
    """The indexes of such rows. A reading may equal a mean by chance, so they are only asked about."""
    texts = [column.key for column in columns if column.type == "text"]
    keys = [column.key for column in columns if column.type == "number"]
    labels = [[fold(row.get(key, "")) for key in texts] for row in rows]
    numbers = [{key: number_of(row[key]) for key in keys if key in row} for row in rows]
    shapes = [_shape(label) for label in labels]
    found, start = set[int](), 0
    for at, (label, own) in enumerate(zip(labels, numbers, strict=True)):
        if not own:
            continue
        in_series = "#" in shapes[at] and shapes.count(shapes[at]) > 1
        stands_out = shapes.count(shapes[at]) == 1 and len(set(shapes)) == 2 and len(rows) > 2
        suspect = any(map(_HAS_SUMMARY.search, label)) or (bool(label) and not any(label))
        if any(map(_SUMMARY.fullmatch, label)):
            found.add(at)
        elif suspect or stands_out or (label and not in_series):
            others = numbers[start:at] if at else numbers[1:]  # a subtotal, or a total on top
            ways = [_ways(own[key], key, others, limits) for key in own]
            adds_up = all("sum" in way or (not at and way == {"mean"}) for way in ways)
            at_edge = stands_out and all(ways) and at in (0, len(rows) - 1)
            # Among like readings, one column of several is often a mean by chance.
            means = sum("mean" in way for way in ways)
            telling = any(way & {"sum", "unlikely"} for way in ways) or means * 2 > len(ways)
            if adds_up or at_edge or (stands_out and telling) or (suspect and (telling or means)):
                found.add(at)
        if at in found:
            start = at + 1
    return found | _foot(numbers, shapes, limits, bool(texts))


def _shape(label: list[str]) -> str:
    """A label with its numbers and single letters masked, so that T-1 and T-12 match, as do A and B."""
    return re.sub(r"[0-9]+(?:\.[0-9]+)?|\b[a-z]\b", "#", next(iter(label), ""))


def _foot(numbers: list[Numbers], shapes: list[str], limits: Collection[Decimal], labelled: bool) -> set[int]:
    """The last rows, if each sums up all the rows above them."""
    for top in range(max(len(numbers) - MAX_FOOT, 2), len(numbers)):
        body, foot = numbers[:top], range(top, len(numbers))
        ways = [[_ways(n, key, body, limits) for key, n in numbers[at].items()] for at in foot]
        named = labelled and not any("#" in shapes[at] and shapes[at] in shapes[:top] for at in foot)
        telling = [all(way & {"sum", "mean", "limit"} for way in row) for row in ways]
        if named and all(row and all(row) for row in ways) and telling[0]:
            return set(foot)
        if len(foot) == 1 and any("unlikely" in way for way in ways[0]):
            return set(foot)
    return set()


def _ways(own: Decimal, key: str, rows: list[Numbers], limits: Collection[Decimal]) -> set[str]:
    """How a number relates to its column in other rows. It is "unlikely" if chance would hardly give it."""
    others = [row[key] for row in rows if key in row]
    if len(others) < 2 or not own:
        return set()
    total, place = sum(others, Decimal(0)), int(own.as_tuple().exponent)
    half = Decimal(5).scaleb(place - 1)
    is_sum, is_mean = abs(own - total) <= half and own not in others, abs(own - total / len(others)) <= half
    finer = all(place < int(other.as_tuple().exponent) for other in others)
    ways = {
        "sum": is_sum,
        "mean": is_mean,
        "extreme": own in (min(others), max(others)),
        "limit": own in limits,
        "unlikely": (is_sum and len(own.as_tuple().digits) > 2) or (is_mean and finer),
    }
    return {way for way, holds in ways.items() if holds}
