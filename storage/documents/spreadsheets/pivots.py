"""Finds subtotals that have only their group's name, as in a pivot table, by the shape of the whole table."""

from collections.abc import Sequence

MAX_LEVELS = 5
SLACK = 0.005

Figures = Sequence[tuple[int, float]]  # by row, without zeros
Groups = dict[int, list[int]]  # the rows that each subtotal adds up, the outer subtotals first


def under_a_total(figures: Figures, total: float) -> Groups:
    """The groups, if each level of them adds up to the total. Subtotals may be above or below their rows."""
    whole = sum(size for _, size in figures)
    levels = round(whole / total)
    if not 2 <= levels <= MAX_LEVELS or abs(whole - levels * total) > levels * SLACK:
        return {}
    return _groups(figures, levels) or _groups(figures[::-1], levels)


def with_no_total(figures: Figures) -> Groups:
    """The groups, if the table is nothing but groups, and enough of them that it is hardly by chance."""
    for levels in range(MAX_LEVELS, 1, -1):
        for groups in _groups(figures, levels), _groups(figures[::-1], levels):
            if sum(len(rows) > 1 for rows in groups.values()) > 1:
                return groups
    return {}


def _groups(figures: Figures, levels: int) -> Groups:
    groups: Groups = {}
    unfinished: list[tuple[int, float]] = []  # each subtotal's row, and what its rows have yet to add up to
    for at, size in figures:
        if len(unfinished) < levels - 1:
            groups[at] = []
            unfinished.append((at, size))
            continue
        unfinished = [(head, rest - size) for head, rest in unfinished]
        for head, _ in unfinished:
            groups[head].append(at)
        while unfinished and abs(unfinished[-1][1]) < SLACK:
            unfinished.pop()
    return groups if not unfinished and any(len(rows) > 1 for rows in groups.values()) else {}
