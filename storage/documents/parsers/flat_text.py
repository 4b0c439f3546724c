"""Builds paragraphs and tables from the flat stream of text and end marks in which DOC and RTF hold them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from storage.documents.parsers import colours, text_marks
from storage.documents.parsers.grid import Cell, Paint, table_lines
from storage.documents.parsers.text_looks import PLAIN, Look, Run
from storage.documents.parsers.text_marks import written
from storage.documents.parsers.word_fields import Fields

_SLACK = 60  # twips, about a millimetre


class Slot(NamedTuple):
    """Where a cell of a row lies."""

    left: int
    right: int
    continues: bool = False
    paint: Paint = Paint()
    joins: bool = False


class _Paragraph(NamedTuple):
    """A paragraph that waits for its cell's colour, which a DOC gives at the end of the row."""

    runs: list[Run]
    label: str = ""
    heading: int = 0
    framed: bool = False
    indent: tuple[int, int] = (0, 0)  # in twips: the left one, and the first line's from there

    def line(self, behind: str) -> str:
        text = written((text, look.over(behind)) for text, look in self.runs)
        line = text_marks.paragraph(text, self.label, self.heading, self.indent[0] / 20, self.indent[1] / 20)
        return text_marks.framed(line) if self.framed else line


def _lines(paragraphs: list[_Paragraph | str], behind: str) -> list[str]:
    return [one if isinstance(one, str) else one.line(behind) for one in paragraphs]


@dataclass
class _Depth:
    lines: list[_Paragraph | str] = field(default_factory=list)
    cells: list[list[_Paragraph | str]] = field(default_factory=list)
    rows: list[list[Cell]] = field(default_factory=list)
    floats: bool = False


class Story:
    """The body, a header, a note or a text box. `depth` counts the tables that something is inside."""

    def __init__(self, behind: str = "") -> None:
        self.fields, self._behind = Fields(), behind
        self._runs: list[Run] = []
        self._depths = [_Depth()]

    @property
    def has_text(self) -> bool:
        """Tells whether the current paragraph has text."""
        return any(text.strip() for text, _ in self._runs)

    @property
    def shows_text(self) -> bool:
        return any(text.strip() and not look.hidden for text, look in self._runs)

    def add(self, text: str, look: Look) -> None:
        if self.fields.open and self.fields.hiding:
            self.fields.instruct(text)
        else:
            self.fields.show(text)
            self._runs.append((text, look))

    def end_paragraph(
        self,
        depth: int,
        label: str = "",
        heading: int = 0,
        shade: str = "",
        framed: bool = False,
        indent: tuple[int, int] = (0, 0),
    ) -> None:
        runs = [
            (text, look._replace(shade=look.shade or shade) if shade else look) for text, look in self._runs
        ]
        level = self._reach(depth)
        level.lines.append(_Paragraph(runs, label, heading, framed and not depth, indent))
        level.floats = level.floats or framed  # in a table, the frame is the whole table's
        self._runs = []

    def end_cell(self, depth: int) -> None:
        table = self._reach(depth)
        table.cells.append(table.lines)
        table.lines = []

    def end_row(self, depth: int, slots: Sequence[Slot], height: int = 0, floats: bool = False) -> None:
        """Ends a table's row. `height` is in twips, and negative if it is fixed."""
        table, row = self._reach(depth), list[Cell]()
        for at, lines in enumerate(table.cells):
            left = row[-1].right if row else 0
            slot = slots[at] if at < len(slots) else Slot(left, left + 2 * _SLACK)
            room = (slot.right - slot.left) / 20, max(-height, 0) / 20
            behind = slot.paint.shade or (colours.UNKNOWN if depth > 1 else self._behind)
            row.append(
                Cell(
                    _lines(lines, behind), slot.left, slot.right, slot.continues, slot.paint, room, slot.joins
                )
            )
        table.rows.append(row)
        table.cells, table.floats = [], table.floats or floats

    def lines(self) -> list[str]:
        self._runs.append((self.fields.unended(), PLAIN))
        self.end_paragraph(0)
        return list(filter(None, _lines(self._depths[0].lines, self._behind)))

    def _reach(self, depth: int) -> _Depth:
        while len(self._depths) > depth + 1:
            if self._depths[-1].cells:
                self.end_row(len(self._depths) - 1, ())
            ended = self._depths.pop()
            self._depths[-1].lines += [*table_lines(ended.rows, _SLACK, ended.floats), *ended.lines]
        while len(self._depths) <= min(depth, 20):
            self._depths.append(_Depth())
        return self._depths[-1]
