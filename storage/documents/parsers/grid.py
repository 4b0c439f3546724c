"""Writes a row of cells as one line that keeps each cell's address: `8: A=Site B | E=0.17`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from math import ceil
from typing import NamedTuple

from storage.documents.parsers import colours, text_looks, text_marks
from storage.documents.parsers.indents import joined, margin, ranked, widths

Place = tuple[int, int]  # row and column, from 0

_FLOATS = text_marks.not_read(
    "where the next table stands. It floats, perhaps beside other text or a table that it belongs with"
)
_MOST_RANGES, _MOST_SHADES = 100, 8  # of one colour
_LETTER, _LINE = 4, 9  # points that small print needs, across and down


class Paint(NamedTuple):
    """How a cell is drawn, apart from its text."""

    shade: str = ""
    diagonals: int = 0


class Cell(NamedTuple):
    """A cell of a document's table. Its edges are in columns, or in any unit of length."""

    lines: list[str]
    left: int
    right: int
    continues: bool = False  # it is merged with the cell above
    paint: Paint = Paint()
    room: tuple[float, float] = (0, 0)  # its width and height in points, if its height is fixed
    joins: bool = False  # it is merged with the cell to its left


@cache
def letters(column: int) -> str:
    return (letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


@lru_cache(maxsize=64)
def _columns(count: int) -> list[str]:
    return list(map(letters, range(count)))


def tidy(cell: str) -> str:
    """Puts a cell's text on one line, marking breaks so that "1" over "200" is not "1 200"."""
    if "\n" in cell:
        cell = joined(" ¶ ", (margin(0, line) + line.lstrip() for line in cell.split("\n")))
    return " ".join(cell.split()).replace("|", r"\|")


def row_line(number: int, cells: Sequence[str], merged: Mapping[int, str]) -> str:
    """Writes a row, or nothing if it is empty. `merged` gives a column's address, such as A1:C1."""
    names = [merged.get(at) or letters(at) for at in range(len(cells))] if merged else _columns(len(cells))
    shown = [f"{name}={cell}" for name, cell in zip(names, cells, strict=True) if cell]
    return f"{number}: {' | '.join(shown)}" if shown else ""


def full_row_line(number: int, values: Sequence[object]) -> str:
    """Is a faster `row_line` for a row of only numbers and tidy texts. Returns nothing for any other."""
    if "" in values or not (template := _row_template(tuple(map(type, values)))):
        return ""
    line = template % (number, *values)
    untidy = "  " in line or "= " in line or line[-1] == " " or line.count("|") >= len(values)
    return "" if untidy or not line.isprintable() else line


@lru_cache(maxsize=256)
def _row_template(kinds: tuple[type, ...]) -> str:
    if not kinds or not {float, str}.issuperset(kinds):
        return ""
    cells = (f"{letters(at)}={'%s' if kind is str else '%.15g'}" for at, kind in enumerate(kinds))
    return f"%d: {' | '.join(cells)}"


def table_lines(rows: Sequence[Sequence[Cell]], slack: int = 0, floats: bool = False) -> list[str]:
    """Writes a table. Edges within `slack` of each other count as one.

    A merged cell is on each row that it covers, under an address such as B2:B3 that shows it to be one cell.
    """
    columns: dict[int, int] = {}
    column, start = -1, None
    for edge in sorted({edge for row in rows for cell in row for edge in (cell.left, cell.right)}):
        if start is None or edge - start > slack:
            column, start = column + 1, edge
        columns[edge] = column
    rows = list(map(_joined, rows))
    lines = list(filter(None, _table_rows(rows, columns)))
    heading_row = len(rows) > 1 and len({cell.paint for cell in rows[0]}) == 1
    paints = {
        (at, columns[cell.left]): cell.paint
        for at, row in enumerate(rows)
        for cell in (row if at or not heading_row else ())
    }
    opening = [_FLOATS, "[Table]"] if floats else ["[Table]"]
    return [*opening, *lines, *(f"[{one}]" for one in painted(paints)), "[End of table]"] if lines else []


def _joined(row: Sequence[Cell]) -> list[Cell]:
    """Joins the cells of an old-style merge across a row, marking the covered text as hidden."""
    cells: list[Cell] = []
    for cell in row:
        if cell.joins and cells:
            first = cells.pop()
            lines = [*first.lines, *(text_marks.marked("hidden", line) for line in cell.lines)]
            room = first.room[0] + cell.room[0], first.room[1]
            cell = first._replace(lines=lines, right=cell.right, room=room)
        cells.append(cell)
    return cells


def painted(paints: Mapping[Place, Paint]) -> list[str]:
    """Lists painted cells, as in "Shaded green: B2:D2, F3". Ranges cost fewer tokens than marks."""
    places: dict[str, list[Place]] = {}
    names = _shade_names(paint.shade for paint in paints.values())
    for place, paint in paints.items():
        if name := names.get(paint.shade):
            places.setdefault(f"Shaded {name}", []).append(place)
        if paint.diagonals:
            places.setdefault("Crossed by a diagonal line", []).append(place)
    return [f"{label}: {_ranges(found)}" for label, found in places.items()]


def _shade_names(shades: Iterable[str]) -> dict[str, str]:
    """Names each fill. Those that look different get different names, since a key may rely on them."""
    names, firsts = {}, dict[str, list[str]]()
    for shade in dict.fromkeys(shades):
        if name := colours.of_shading(shade):
            known = firsts.setdefault(name, [])
            like = next((one for one in known if colours.alike(one, shade)), "")
            if not like and len(known) < _MOST_SHADES:
                known.append(like := shade)
            names[shade] = name, f"#{like}" if like else "other shades"
    return {shade: f"{name} ({like})" if firsts[name][1:] else name for shade, (name, like) in names.items()}


def _ranges(places: list[Place]) -> str:
    strips: list[list[int]] = []
    for row, column in sorted(places):
        if strips and strips[-1][0] == row and strips[-1][2] == column - 1:
            strips[-1][2] = column
        else:
            strips.append([row, column, column])
    tops: dict[tuple[int, int, int], int] = {}  # by the bottom row and the two edges
    for row, left, right in strips:
        tops[row, left, right] = tops.pop((row - 1, left, right), row)
    names = [
        ":".join(dict.fromkeys((f"{letters(left)}{top + 1}", f"{letters(right)}{bottom + 1}")))
        for (bottom, left, right), top in tops.items()
    ]
    more = [f"and {len(names) - _MOST_RANGES} more that are not named"] if names[_MOST_RANGES:] else []
    return ", ".join(names[:_MOST_RANGES] + more)


def _lines(cell: Cell) -> list[str]:
    return "\n".join(cell.lines).split("\n")


def _indent_ranks(rows: Sequence[Sequence[Cell]], columns: dict[int, int]) -> dict[int, dict[int, int]]:
    """Ranks the indents in each column. A sub-item that read as a peer would be counted twice in a total."""
    found: dict[int, list[int]] = {}
    for row in rows:
        for cell in row:
            found.setdefault(columns[cell.left], []).extend(widths(_lines(cell)))
    return {column: ranked(sizes) for column, sizes in found.items()}


def _cell_text(cell: Cell, ranks: Mapping[int, int]) -> str:
    text, (width, height) = tidy(joined(" ¶ ", _lines(cell), ranks)), cell.room
    if cell.paint.diagonals > 1:
        text = text_marks.marked("struck out", text)
    if 0 < height <= text_looks.SPECK:
        return text_marks.marked("hidden", text)
    if height and width > 0:
        needed = sum(ceil(len(text_marks.unmarked(line)) * _LETTER / width) for line in cell.lines)
        if needed > max(height / _LINE, 1):
            return f"{text} [its end may be out of sight]"
    return text


@dataclass
class _Block:
    """A cell with all that is merged into it. Rows count from 1, and columns from 0."""

    text: str
    left: int
    right: int
    top: int
    bottom: int

    @property
    def address(self) -> str:
        left, right = letters(self.left), letters(self.right)
        if self.bottom > self.top:
            return f"{left}{self.top}:{right}{self.bottom}"
        return left if left == right else f"{left}:{right}"


def _table_rows(rows: Sequence[Sequence[Cell]], columns: dict[int, int]) -> Iterator[str]:
    placed: list[list[_Block]] = []
    ranks = _indent_ranks(rows, columns)
    for number, row in enumerate(rows, 1):
        above = {block.left: block for block in placed[-1]} if placed else {}
        blocks: list[_Block] = []
        for cell in row:
            free, last = blocks[-1].right + 1 if blocks else 0, columns[cell.right] - 1
            if cell.continues and last < free and blocks and blocks[-1].top < number:
                continue  # a further column of the merged cell before it
            at = max(columns[cell.left], free)
            if cell.continues and at in above:
                above[at].bottom = number
                blocks.append(above[at])
            else:
                text = _cell_text(cell, ranks[columns[cell.left]])
                blocks.append(_Block(text, at, max(at, last), number, number))
        placed.append(blocks)
    for number, blocks in enumerate(placed, 1):
        addresses = {at: block.address for at, block in enumerate(blocks)}
        yield row_line(number, [block.text for block in blocks], addresses)
