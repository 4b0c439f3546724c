"""Gets a file's cells from the CSV and workbook readers, with what a sum must know of how they look."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import chain, islice

from storage import file_limits
from storage.documents.parsers import choose_parser, symbols, text, text_marks, workbook
from storage.documents.parsers.archive import Archive
from storage.documents.parsers.grid import letters
from storage.documents.parsers.number_formats import by_section, places_shown, unit_and_scale, unit_in
from storage.documents.parsers.picture_pages import Pictures
from storage.documents.parsers.sheets import UNCALCULATED, Layout, Range, Style
from storage.documents.spreadsheets import Cells, Note, Sums, rows_named
from storage.documents.spreadsheets.by_column import ByColumn
from storage.documents.spreadsheets.units import negative_side, side_of
from tree.errors import Refused

_ROWS_AT_ONCE = 500
_EXACT_POWERS = 22  # the highest power of ten that a float holds exactly
_PADDED = re.compile(r"00+")
_SCALE = re.compile(r"(?<![^\W\d])(?:[kKmM]|[mb]n|MM|B)(?!\w)")


def sheets_of(data: bytes, kind: str) -> Iterator[Cells]:
    reader = choose_parser.reader_of(data, kind)
    if reader is workbook:
        yield from _workbook(data)
    elif reader.__name__.endswith(".delimited") or (reader is text and kind == "text"):
        yield _delimited(data)
    else:
        raise Refused("it is not a workbook or a CSV.", "Read it instead, or save it as XLSX.")


def _delimited(data: bytes) -> Cells:
    from storage.documents.parsers import delimited  # slow to import, and a workbook does not need it

    split = delimited.split(data)
    rows, widths = ByColumn(), list[int]()
    while some := list(islice(split.rows, _ROWS_AT_ONCE)):
        widths += (added := list(map(len, some)))
        if max(1, len(rows.columns), *added) * len(widths) > file_limits.MAX_TABLE_CELLS:
            raise _too_many()
        rows.add(some)
    mark = "," if split.delimiter in (";", "\0") else "."
    cells = Cells("", rows, decimal_mark=mark, typed=False, columns=rows.columns)
    cells.notes = [Note(one) for one in split.assumed] + [Note(one, doubt=True) for one in split.doubts]
    if split.rows.line_num > len(rows):
        swallowing = [
            at
            for at, row in enumerate(zip(*rows.columns, strict=True))
            if _holds_rows(row, split.delimiter, max(widths[at], widths[at - 1]) - 1)
        ]
        if swallowing:
            said = f"A quotation mark in {rows_named(swallowing)} may be unclosed: the lines after it are one cell."
            cells.notes.append(Note(f"{said} Rows may be missing.", doubt=True))
    return cells


def _holds_rows(row: Sequence[str], delimiter: str, gaps: int) -> bool:
    lines = (line for cell in row if "\n" in cell or "\r" in cell for line in cell.splitlines()[1:])
    return any(line.count(delimiter) >= gaps for line in lines)


def _workbook(data: bytes) -> Iterator[Cells]:
    if data.startswith(b"PK"):
        _count_ahead(Archive(data))
    sheets, layouts, notes = workbook.opened(data, Pictures(), _telling)
    count = 0
    for sheet in sheets:
        if (count := count + sum(map(len, sheet.rows or ()))) > file_limits.MAX_TABLE_CELLS:
            raise _too_many()
        if sheet.rows:
            cells = Cells(sheet.name, sheet.rows, sheet.hidden, notes=[Note(one, True) for one in notes])
            layout = layouts.get(sheet.name, Layout())
            cells.sums = {at: Sums(some, layout.formulas[at]) for at, some in layout.sums.items()}
            cells.hidden_columns, cells.partial_sums = layout.hidden_columns, layout.partial_sums
            _apply_texts(_squared(cells), layout)
            _apply_styles(cells, layout)
            _apply_sides(cells)
            _fill_merges(cells, sheet.merges)
            cells.columns = _columns(cells.rows)
            yield cells


def _columns(rows: Sequence[list[object]]) -> list[list[object]]:
    cells, width = list(chain.from_iterable(rows)), len(rows[0])
    return [cells[at::width] for at in range(width)]


def _count_ahead(archive: Archive) -> None:
    """Refuses an XLSX with too many filled cells before they are loaded, which could use up the memory."""
    parts = [part for part in archive.zip.infolist() if "worksheets/" in part.filename]
    if sum(part.file_size for part in parts) < file_limits.MAX_TABLE_CELLS * len("<c><v>1</v></c>"):
        return
    count = 0
    for part in parts:
        with archive.zip.open(part) as sheet:
            while chunk := sheet.read(file_limits.MB):
                count += chunk.count(b"</c>") or chunk.count(b"</x:c>")
                if count > file_limits.MAX_TABLE_CELLS:
                    raise _too_many()


def _too_many() -> Refused:
    return Refused(f"it has over {file_limits.MAX_TABLE_CELLS:,} cells.", "Split it up.")


def _squared(cells: Cells) -> Cells:
    widths = set(map(len, cells.rows))
    width = max(widths, default=0)
    if width * len(cells.rows) > file_limits.MAX_TABLE_CELLS:
        raise _too_many()
    if len(widths) > 1:
        for row in cells.rows:
            row += [""] * (width - len(row))
    return cells


def _telling(styles: Sequence[Style]) -> set[Style]:
    """The styles that change what a value means. Finding the cells of the others would double the time."""
    return {
        style
        for style in styles
        if style.look.struck
        or style.look.font
        or _PADDED.fullmatch(style.code)
        or any(any(unit_and_scale(style.code, value)) for value in (1, -1))
        or places_shown(style.code, 1) is not None
    }


def _apply_texts(cells: Cells, layout: Layout) -> None:
    """Puts in what the bare values get wrong: formulas with no result, symbols, raised and struck-out text."""
    unsure = {
        place: said.strip() for place, said in layout.comments.items() if "perhaps not the result" in said
    }
    for (at, column), written in (layout.texts | unsure).items():
        if at >= len(cells.rows) or column >= len(cells.rows[at]):
            continue
        value, shown = cells.rows[at][column], written.partition(" (shown as ")[2].removesuffix(")")
        if (at, column) in unsure or "[not read" in written:
            cells.rows[at][column] = written
        elif isinstance(value, str):
            cells.rows[at][column] = _as_read(value, written)
        elif isinstance(value, int | float):  # an ODS gives what a cell shows, and not its format
            _keep_places(cells, column, {at: value}, _places_in(shown, value))
            if re.fullmatch(r"0[0-9]+", shown) and int(shown) == value:
                cells.rows[at][column] = shown
            elif (unit := unit_in(shown)) and any(map(str.isdigit, shown)):
                cells.units.setdefault(column, {})[at] = unit
    if unsure or UNCALCULATED in layout.notes:
        cells.notes.append(Note(UNCALCULATED, doubt=True))


def _places_in(shown: str, value: float) -> int | None:
    """The decimal places to which a number was rounded to be shown so. 1,234 may have three or none."""
    groups, percent = re.findall(r"[0-9]+", shown), 2 * ("%" in shown)
    for places in (len(groups[-1]) if groups[1:] else 0, 0) if groups else ():
        if abs(abs(value) * 10 ** (places + percent) - float("".join(groups))) <= 0.5:
            return places + percent
    return None


def _keep_places(cells: Cells, column: int, numbers: dict[int, float], places: int | None) -> None:
    """Notes which of these numbers, by row, hold more decimals than they show."""
    if places is None:
        return
    # Exact rounding is slow, so it is kept for those that plain arithmetic leaves in doubt.
    scale = 10.0 ** min(places, _EXACT_POWERS)
    finer = [
        at
        for at, value in numbers.items()
        if (whole := ((moved := value * scale) + 0.5) // 1) / scale != value
        and (
            (places <= _EXACT_POWERS and abs(moved - whole) > abs(moved) * 1e-13)
            or round(value, places) not in (value, float(f"{value:.15g}"))
        )
    ]
    if finer:
        cells.places.setdefault(column, {}).update(dict.fromkeys(finer, places))


def _as_read(value: str, written: str) -> str:
    """A text without the marks for its colour and the like. One that is struck out keeps its mark."""
    if "[struck out" in written:
        return written
    bare = text_marks.unmarked(written)
    return value if bare.split() == text_marks.unmarked(value).split() else bare


def _apply_sides(cells: Cells) -> None:
    """Gives a sign to amounts whose format alone says Dr or Cr, as accounting programs export them."""
    for column, units in cells.units.items():
        side = {unit: side_of(unit) for unit in set(units.values())}
        if not any(side.values()):
            continue
        values = {
            at: one
            for at, row in enumerate(cells.rows)
            if isinstance(one := row[column], int | float) and one
        }
        sides = {at: side.get(units.get(at, ""), "") for at in values}
        negative = negative_side(set(sides.values()))
        signs = {(sides[at] == negative) == (value < 0) for at, value in values.items() if sides[at]}
        has_signs = len(signs) == 1 and any(value < 0 for at, value in values.items() if sides[at])
        for at, value in values.items():
            if negative and sides[at] == negative and not has_signs:
                cells.rows[at][column] = -value


def _apply_styles(cells: Cells, layout: Layout) -> None:
    cells.marks = dict.fromkeys(layout.hidden_rows, "hidden")
    rows, height, width = cells.rows, len(cells.rows), len(cells.rows[0])
    numbers: defaultdict[tuple[int, str], dict[int, float]] = defaultdict(dict)  # by column and format
    for (at, column), style in layout.styles.items():
        if at >= height or column >= width or (value := rows[at][column]) == "":
            continue
        if style.look.struck:
            cells.marks[at] = "struck out"
        if isinstance(value, (float, int)):
            numbers[column, style.code][at] = value
        elif isinstance(value, str) and style.look.font and (at, column) not in layout.texts:
            rows[at][column] = symbols.shown(value, style.look.font)
    scaled = {
        column
        for (column, code), some in numbers.items()
        for alike in by_section(code, some)
        if _apply_format(cells, column, code, alike)
    }
    for column in scaled:
        said = "is shown in thousands or millions in the workbook. The table has the full numbers."
        cells.column_notes.setdefault(column, []).append(Note(said))
    for column in layout.hidden_columns:
        cells.column_notes.setdefault(column, []).append(Note("is hidden in the workbook."))


def _apply_format(cells: Cells, column: int, code: str, numbers: dict[int, float]) -> bool:
    """For numbers, by row, that one part of a format shows. Returns whether it divides them by thousands."""
    first = next(iter(numbers.values()))
    unit, scale = unit_and_scale(code, first)
    if unit := _SCALE.sub("", unit).strip() if scale else unit:
        cells.units.setdefault(column, {}).update(dict.fromkeys(numbers, unit))
    _keep_places(cells, column, numbers, places_shown(code, first))
    if _PADDED.fullmatch(code):
        for at, value in numbers.items():
            if value == int(value):
                cells.rows[at][column] = str(int(value)).zfill(len(code))
    return bool(scale)


def _fill_merges(cells: Cells, merges: Sequence[Range]) -> None:
    """Repeats a label on each row that it is merged over. A number stays on one, or it would count twice."""
    numbers: dict[int, str] = {}
    for (top, left), (bottom, _) in merges:
        if bottom > top and top < len(cells.rows) and left < len(cells.rows[top]):
            value = cells.rows[top][left]
            if isinstance(value, date) or (isinstance(value, str) and any(map(str.isalpha, value))):
                for row in cells.rows[top + 1 : bottom + 1]:
                    row[left] = value
            elif value != "":
                numbers.setdefault(left, f"{letters(left)}{top + 1}")
    for column, address in numbers.items():
        said = f"has numbers merged over several rows, as in {address}. Each is on its first row only."
        cells.column_notes.setdefault(column, []).append(Note(said, doubt=True))
