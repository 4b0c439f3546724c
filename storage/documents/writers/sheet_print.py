"""Puts the draft mark, the verdict and the signers where a printed workbook shows them."""

import re

from lxml import etree

from storage.documents.writers.sheet_cells import LINE_WIDTH, MAIN, Area, Book, Sheet, number_of
from storage.documents.writers.sheet_fit import fit

MAX_HEADER = 255  # Excel's
MOST_SHRUNK = 0.6  # a form that would have to be printed smaller was meant for several pages across
_HEADERS = ("oddHeader", "oddFooter", "evenHeader", "evenFooter", "firstHeader", "firstFooter")


def keep_columns_together(book: Book, sheet: Sheet) -> None:
    """Prints the sheet one page wide, so that no value is cut in two, unless the firm has laid its pages out."""
    chosen = ("sheetPr/{*}pageSetUpPr[@fitToPage]", "pageSetup[@scale]", "rowBreaks/*", "colBreaks/*")
    if any(sheet.root.find(MAIN + one) is not None for one in chosen):
        return
    used = Area(1, 1, max(number_of(column) for column, _ in sheet.cells), 1)
    is_wide = sheet.root.find(f"{MAIN}pageSetup[@orientation='landscape']") is not None
    if max(map(sheet.width, book.print_areas(sheet) or [used])) * MOST_SHRUNK <= LINE_WIDTH * (
        1.5 if is_wide else 1
    ):
        if (how := sheet.setting("sheetPr").find(f"{MAIN}pageSetUpPr")) is None:
            how = etree.SubElement(sheet.setting("sheetPr"), f"{MAIN}pageSetUpPr")
        how.set("fitToPage", "1")
        sheet.setting("pageSetup").attrib.update({"fitToWidth": "1", "fitToHeight": "0"})


def add_line(book: Book, words: str) -> None:
    """Writes a line under all that the first sheet holds, and takes it into the print area."""
    sheet = next(one for one in book.sheets if not one.hidden)
    row, areas = book.last_row(sheet) + 2, book.print_areas(sheet)
    last = max(areas, key=lambda area: area.bottom, default=None)
    line = sheet.page_wide(last.left if last else 1, row)
    line = line._replace(right=min(line.right, last.right)) if last else line
    book.put(sheet.cell(*line.corner), words)
    if line.right > line.left:
        sheet.merge(line)
    if last and last.bottom < row:
        longer = last._replace(bottom=row)
        between = longer._replace(top=last.bottom + 1, bottom=row - 1)
        # What the firm keeps under its print area stays off the paper, so the line then has a page to itself.
        if any(book.text(cell) for (c, r), cell in sheet.cells.items() if between.holds(number_of(c), r)):
            book.set_print_areas(sheet, [*areas, line])
        else:
            book.set_print_areas(sheet, [longer if area == last else area for area in areas])
    fit(book, sheet, [row])


def mark_pages(book: Book, words: str, wanted: bool = True) -> None:
    """Puts the words at the head of every printed page, before the form's own, or takes them out."""
    mark = f"{words}   "
    for sheet in (one for one in book.sheets if not one.hidden):
        for header in sheet.root.iterfind(f"{MAIN}headerFooter/*"):
            header.text = re.sub(rf"{re.escape(words)} {{0,3}}", "", header.text or "")
        if not wanted:
            continue
        headers = sheet.setting("headerFooter")
        kinds = {"oddHeader": "1", "evenHeader": headers.get("differentOddEven")}
        kinds["firstHeader"] = headers.get("differentFirst")
        for kind in (kind for kind, used in kinds.items() if used in ("1", "true")):
            if (header := headers.find(MAIN + kind)) is None:
                header = etree.SubElement(headers, MAIN + kind)
            if len(text := _centred(mark, header.text or "")) <= MAX_HEADER:
                header.text = text
        headers[:] = sorted(headers, key=lambda one: _HEADERS.index(etree.QName(one).localname))


def _centred(mark: str, header: str) -> str:
    """&L, &C and &R begin a header's left, centre and right. What stands before any is in the centre."""
    parts = [found for found in re.finditer(r"&.", header) if found[0] in ("&L", "&C", "&R")]
    if centre := next((found for found in parts if found[0] == "&C"), None):
        return header[: centre.end()] + mark + header[centre.end() :]
    return f"{header}&C{mark}" if parts and parts[0].start() == 0 else f"&C{mark}{header}"
