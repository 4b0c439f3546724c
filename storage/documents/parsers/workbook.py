"""XLSX, XLSB, XLS and ODS: each sheet's stored values with their addresses, and what a person sees besides."""

import io
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from datetime import date, datetime, time, timedelta
from textwrap import indent
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from storage.documents.pages import Document, Page, collect
from storage.documents.parsers import colours, indents, symbols, text_looks, text_marks
from storage.documents.parsers.archive import Archive
from storage.documents.parsers.archive import picture as member
from storage.documents.parsers.grid import Paint, Place, full_row_line, letters, painted, row_line, tidy
from storage.documents.parsers.number_formats import formatted_text, formatted_time, formatter
from storage.documents.parsers.picture_pages import Pictures
from storage.documents.parsers.sheets import (
    CONDITIONAL,
    Layout,
    Range,
    Sheet,
    Style,
    StyleChoice,
    is_white,
    ods,
    xls,
    xlsb,
    xlsx,
)
from storage.documents.parsers.text_looks import PLAIN

__all__ = ["member", "opened", "parse", "shown"]

_ONLY_VALUES = (
    "Only this workbook's bare values could be read. Units, percent signs, comments and text boxes are missing, "
    "and raised, struck or hidden values are not marked. Save a fresh copy as XLSX."
)
_ODD_DIMENSION = re.compile(rb"""<(?:\w+:)?dimension\b(?! ref=["'][A-Z]+\d+(?::[A-Z]+\d+)?["'])[^>]*/>""")
_UNPAINTED, _UNSTYLED = Paint(), Style()
_HIDDEN = "Some rows, columns or cells are hidden in the workbook. Their values are given, and marked."


def parse(data: bytes) -> Document:
    pictures = Pictures()
    sheets, layouts, notes = opened(data, pictures)
    return collect(_pages(sheets, layouts, pictures), notes)


def opened(
    data: bytes, pictures: Pictures, wanted: StyleChoice = set
) -> tuple[Iterator[Sheet], dict[str, Layout], list[str]]:
    """The sheets, their layouts, and what is lost. Styles that are not `wanted` may be passed over."""
    archive = Archive(data) if data.startswith(b"PK") else None
    if archive and "content.xml" in archive and "mimetype" not in archive:
        data = _with_mimetype(data)
    elif archive and _has_odd_dimension(archive):
        data = _without_dimensions(archive)
    if not archive:
        old = xls.opened(data)
        layouts, notes = _or_only_values(lambda: xls.layouts(old))
        return xls.sheets(old), layouts, notes
    # calamine lets other threads run, so the two passes over a sheet take the time of one.
    with ThreadPoolExecutor(1) as beside:
        laid_out = beside.submit(
            copy_context().run, _or_only_values, lambda: _layouts(archive, pictures, wanted)
        )
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [one.name for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
        loaded = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names[:1]}
    layouts, notes = laid_out.result()
    return _sheets(book, layouts, loaded), layouts, notes


def _or_only_values(read: Callable[[], dict[str, Layout]]) -> tuple[dict[str, Layout], list[str]]:
    try:
        return read(), []
    except Exception:  # the values are worth having, as long as the loss is told
        return {}, [_ONLY_VALUES]


def _with_mimetype(data: bytes) -> bytes:
    """Adds the `mimetype` part, which OpenDocument may leave out and calamine needs."""
    with ZipFile(file := io.BytesIO(data), "a") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    return file.getvalue()


def _has_odd_dimension(archive: Archive) -> bool:
    """Tells whether a sheet gives its size as whole rows, such as 1:39, which stops calamine."""
    for name in archive.zip.namelist():
        if "worksheets/" in name and name.endswith(".xml"):
            with archive.zip.open(name) as sheet:
                if _ODD_DIMENSION.search(sheet.read(4096)):
                    return True
    return False


def _without_dimensions(archive: Archive) -> bytes:
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as copy:
        for name in archive.zip.namelist():
            if name.endswith((".xml", ".rels")):
                copy.writestr(name, _ODD_DIMENSION.sub(b"", archive.read(name)))
    return file.getvalue()


def _layouts(archive: Archive, pictures: Pictures, wanted: StyleChoice) -> dict[str, Layout]:
    if "content.xml" in archive:
        return ods.layouts(archive, pictures)
    if archive.main().endswith(".bin"):
        return xlsb.layouts(archive, pictures)
    return xlsx.layouts(archive, pictures, wanted)


def _sheets(
    book: CalamineWorkbook, layouts: dict[str, Layout], loaded: dict[str, CalamineSheet]
) -> Iterator[Sheet]:
    """`loaded` are those that were read ahead, without their merged cells."""
    for about in book.sheets_metadata:
        hidden = about.visible != SheetVisibleEnum.Visible
        if about.typ == SheetTypeEnum.WorkSheet:
            merges = layouts.get(about.name, Layout()).merges
            sheet = loaded.pop(about.name, None)
            if sheet is None or merges is None:
                del sheet  # so that two copies are never held
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=merges is None)
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            yield Sheet(about.name, hidden, rows, sheet.merged_cell_ranges if merges is None else merges)
        elif about.typ != SheetTypeEnum.Vba:
            yield Sheet(about.name, hidden, None)


def _pages(sheets: Iterator[Sheet], layouts: dict[str, Layout], pictures: Pictures) -> Iterator[Page]:
    for name, hidden, rows, merges in sheets:
        layout, lines = layouts.get(name, Layout()), list[str]()
        if rows is not None:
            lines = list(_rows(rows, merges, layout))
            if layouts and name not in layouts:
                layout.notes.append(_ONLY_VALUES)
        elif not layout.lines:
            lines = [text_marks.not_read("a sheet that is a chart, a dialog or macros")]
        where = f"{'hidden ' if hidden else ''}sheet {name[:100]}"
        pages = list(pictures.pages(where, [*lines, *layout.lines], headed=True))
        for page, paints in zip(pages, _paints_by_page(pages, layout), strict=False):
            text = "\n".join([page.text, *(f"[{one}]" for one in painted(paints))])
            yield page._replace(text=text, notes=(*layout.notes, *([_HIDDEN] if "[hidden" in text else [])))


def _paints_by_page(pages: list[Page], layout: Layout) -> list[dict[Place, Paint]]:
    starts = [0]
    for page in pages[1:]:
        first = re.match(r"(\d+): ", page.text)
        starts.append(int(first[1]) - 1 if first else starts[-1])
    found: list[dict[Place, Paint]] = [{} for _ in starts]
    for place, style in layout.styles.items():
        if style.paint != _UNPAINTED:
            found[bisect_right(starts, place[0]) - 1][place] = style.paint
    return found


def _rows(rows: list[list[Any]], merges: Sequence[Range], layout: Layout) -> Iterator[str]:
    """Writes the rows. A merged cell's value is repeated on each, so that a row can be read alone."""
    special = {*layout.texts, *layout.comments}
    for place in special:
        _overlay(rows, place, layout)
    for place, style in layout.styles.items():
        at, column = place
        if at < len(rows) and column < len(row := rows[at]) and row[column] != "" and place not in special:
            if style.code and style.look == PLAIN and type(row[column]) is float:
                row[column] = formatter(style.code)(row[column])
            else:
                row[column] = _styled(row[column], style, layout)
    _indent_cells(rows, layout)
    covered = _covered(rows, merges)
    for at, row in enumerate(rows):
        plain = not (layout.hidden_columns or at in covered or at in layout.hidden_rows)
        if plain and (line := full_row_line(at + 1, row)):
            yield line
            continue
        # Most cells are numbers or empty, and a call for each would be much of the work.
        cells = [f"{cell:.15g}" if type(cell) is float else "" if cell == "" else shown(cell) for cell in row]
        if any(cells):
            merged = {}
            for column, (address, value) in covered.get(at, {}).items():
                cells += [""] * (column + 1 - len(cells))
                merged[column], cells[column] = address, value
            if layout.hidden_columns:
                hidden = layout.hidden_columns - merged.keys() if merged else layout.hidden_columns
                cells = [
                    text_marks.marked("hidden", cell) if n in hidden else cell for n, cell in enumerate(cells)
                ]
            yield row_line(at + 1, cells, merged) + (" [hidden row]" if at in layout.hidden_rows else "")


def _indent_cells(rows: list[list[Any]], layout: Layout) -> None:
    """Puts two spaces a level before cells that are further in than others in their column, as if typed."""
    for column in {column for (_, column), style in layout.styles.items() if style.indent}:
        filled = (at for at, row in enumerate(rows) if column < len(row) and row[column] != "")
        sizes = {at: layout.styles.get((at, column), _UNSTYLED).indent for at in filled}
        ranks = indents.ranked(sizes.values())
        for at, size in sizes.items():
            if ranks[size]:
                value = rows[at][column]
                rows[at][column] = indent(
                    value if isinstance(value, str) else shown(value), "  " * ranks[size]
                )


def _with_indent(text: str) -> str:
    """Tidies a cell's text, marking the indent that all its lines share, at two spaces a level."""
    return indents.labelled(min(indents.widths(text.split("\n")), default=0) // 2, tidy(text))


def _overlay(rows: list[list[Any]], place: Place, layout: Layout) -> None:
    at, column = place
    if at >= len(rows) or column >= len(rows[at]):
        rows += [[] for _ in range(at + 1 - len(rows))]
        rows[at] += [""] * (column + 1 - len(rows[at]))
    text = layout.texts.get(place)
    if text is None:
        text = _styled(rows[at][column], layout.styles.get(place, Style()), layout)
    rows[at][column] = text + layout.comments.get(place, "")


def _styled(value: Any, style: Style, layout: Layout) -> str:
    code, look = style.code, style.look
    if code and type(value) in (int, float):
        text = formatter(code)(value)
    elif isinstance(value, str):
        text = formatted_text(value, code) if code and value else value
    elif code and isinstance(value, date | time | timedelta):
        text = formatted_time(value, shown(value), code)
    else:
        text = shown(value)
    if look == PLAIN or not (look.font or look.shift or text_looks.labels(look)):
        return text
    pale = is_white(look) and "hidden" in text_looks.labels(look)
    if (pale or not look.behind) and (layout.has_tables or CONDITIONAL in layout.notes):
        look = look.over(colours.UNKNOWN)
    if not isinstance(value, str) and symbols.shown("1", look.font) != "1":
        text += " " + text_marks.not_read(
            f"the symbols that the font {look.font} shows in place of this value"
        )
    return text_marks.written([(text, look if isinstance(value, str) else look._replace(font=""))])


def _covered(rows: list[list[Any]], merges: Sequence[Range]) -> dict[int, dict[int, tuple[str, str]]]:
    """By row and column: the address and the value of the merged cell that starts in that column."""
    covered: dict[int, dict[int, tuple[str, str]]] = {}
    for (top, left), (bottom, right) in merges:
        if top < len(rows) and left < len(rows[top]) and (value := shown(rows[top][left])):
            address = f"{letters(left)}{top + 1}:{letters(right)}{bottom + 1}"
            for at in range(top, min(bottom + 1, len(rows))):
                covered.setdefault(at, {})[left] = address, value
    return covered


def shown(value: object) -> str:
    if isinstance(value, str):
        return _with_indent(value) if value[:1].isspace() else tidy(value)
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that Excel keeps
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds") if value.time() != time() else value.date().isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)
