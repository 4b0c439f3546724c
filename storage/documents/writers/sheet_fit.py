"""Makes room for what a form's cells hold. A spreadsheet cuts off a long text, and prints ### for a wide number.

No font is at hand to measure, so widths are generous estimates. They are in digits, as columns are measured.
"""

import re
from collections.abc import Iterable
from math import ceil
from unicodedata import east_asian_width

from storage.documents.writers.sheet_cells import MAIN, Area, Book, Look, Sheet, column_at
from tree.errors import Refused

TALLEST_ROW = 409  # Excel's, in points
WIDEST_COLUMN = 70
LINE_SPACING = 1.36
PADDING = 0.8
SMALLEST_NUMBER = 0.8  # of its font's size. Below that, its column is widened
_WIDTHS = dict.fromkeys("iljtfrI.,:;'|!()-/ ", 0.62) | dict.fromkeys("mwMW@%&—", 1.75)
_UNSHOWN = re.compile(r'\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|\*.|["\\_]')


def fit(book: Book, sheet: Sheet, rows: Iterable[int]) -> None:
    """Lets every cell of these rows show all that it holds, a label that a value now cuts short included."""
    wanted = set(rows)
    places = [place for place in sheet.cells if place[1] in wanted and sheet.shows(*place)]
    texts = []
    for column, row in places:
        cell, box = sheet.cells[column, row], sheet.box(column, row)
        held = cell.findtext(f"{MAIN}v", "") if book.text(cell) == "=" else book.text(cell)
        if cell.get("t", "n") != "n":
            texts += [(box, held)] if held else []
        elif held:
            _fit_number(book, sheet, box, _as_shown(float(held), book.code(cell)))
        elif book.text(cell) == "=" and book.code(cell) not in ("General", "@"):  # Excel will work it out
            book.restyle(cell, shrunk=True)
    heights = [(box, _fit_text(book, sheet, box, text)) for box, text in texts]
    grown = {box.top for box, height in heights if height > sheet.height(box)}
    # A row whose height is set no longer grows by itself, so it must suit each of its cells.
    for box, height in sorted(heights, key=lambda one: one[0].bottom - one[0].top):
        if box.top in grown:
            _grow(sheet, box, height)


def _fit_number(book: Book, sheet: Sheet, box: Area, shown: str) -> None:
    cell = sheet.cells[box.corner]
    needed = _width(shown, book.look(cell)) + PADDING
    if needed > sheet.width(box):
        book.restyle(cell, shrunk=True)
    if needed * SMALLEST_NUMBER > sheet.width(box):
        sheet.widen(box, min(needed, WIDEST_COLUMN))


def _as_shown(number: float, code: str) -> str:
    """A text that is as wide as the number in this format."""
    if code in ("General", "@"):
        return f"{number:.11g}"
    code = _UNSHOWN.sub(lambda found: found[1] or "", code.partition(";")[0])
    if not (digits := re.search(r"[#,?]*[0#](?:\.([0#?]*))?", code)):
        return re.sub(r"\b[dmh]\b", "00", re.sub(r"mmmm|dddd", "0" * 10, code).replace("mm", "00")).translate(
            str.maketrans("dy", "00")
        )
    figure = (
        f"{number * (100 if '%' in code else 1):{',' if ',' in digits[0] else ''}.{len(digits[1] or '')}f}"
    )
    return code.replace(digits[0], figure, 1)


def _fit_text(book: Book, sheet: Sheet, box: Area, text: str) -> float:
    """Wraps a text that needs it, and returns the height that it takes."""
    cell = sheet.cells[box.corner]
    look = book.look(cell)
    if look.turned:
        return 0
    if (
        not look.wrapped
        and "\n" not in text
        and _width(text, look) + PADDING <= _reach(book, sheet, box, look)
    ):
        return look.size
    book.restyle(cell, wrapped=True)
    most = TALLEST_ROW * len(sheet.shown_rows(box))
    width = sheet.width(box)
    while (height := _lines(text, look, width - PADDING) * look.size * LINE_SPACING + 2) > most:
        if width >= WIDEST_COLUMN:
            raise Refused(
                f"The text for {box.corner[0]}{box.top} of {sheet.name}, “{text[:40]}…”, is too long to be seen there.",
                "Shorten it, or have a lead load a form whose box for it spans more rows.",
            )
        width = min(width * 1.5, WIDEST_COLUMN)
    sheet.widen(box, width)
    return 0 if height < 2 * look.size * LINE_SPACING else height


def _reach(book: Book, sheet: Sheet, box: Area, look: Look) -> float:
    """How wide one line may be. From a cell with no box around it, it runs on over the empty ones beside it."""
    if box in sheet.merged or look.ruled or not look.from_left:
        return sheet.width(box)
    right, edge = box.right, book.printed_around(sheet, *box.corner) or sheet.page_wide(1, box.top)
    while right < edge.right:
        place = column_at(right + 1), box.top
        if sheet.box(*place) in sheet.merged or (place in sheet.cells and book.text(sheet.cells[place])):
            break
        right += 1
    return sheet.width(box._replace(right=right))


def _width(text: str, look: Look) -> float:
    def of(sign: str) -> float:
        return 2.1 if east_asian_width(sign) in "WF" else _WIDTHS.get(sign, 1.3 if sign.isupper() else 1.03)

    return sum(map(of, text)) * look.scale + look.indent * 1.5 * bool(text.strip())


def _lines(text: str, look: Look, width: float) -> int:
    lines, plain, width = 0, look._replace(indent=0), max(width - look.indent * 1.5, 1)
    for paragraph in text.split("\n"):
        lines, used = lines + 1, 0.0
        for word in paragraph.split(" "):
            size = _width(word, plain)
            if used and used + size > width:
                lines, used = lines + 1, 0
            broken = max(ceil(size / width) - 1, 0)
            lines, used = lines + broken, used + size - broken * width + _width(" ", plain)
    return lines


def _grow(sheet: Sheet, box: Area, height: float) -> None:
    """Adds what is lacking to the box's rows, the last first, so that a label beside it stays at its top."""
    for row in reversed(sheet.shown_rows(box)):
        own = sheet.height(box._replace(top=row, bottom=row))
        if (lacking := height - sheet.height(box)) > 0:
            sheet.row(row).attrib.update(
                {"ht": str(min(ceil(own + lacking), TALLEST_ROW)), "customHeight": "1"}
            )
