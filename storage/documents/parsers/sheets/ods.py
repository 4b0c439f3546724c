"""ODS, where each cell also holds the text that it shows."""

import re
from collections.abc import Iterator
from functools import cache

from storage.documents.parsers.archive import Archive, Element, attribute, below, child, children, tag
from storage.documents.parsers.grid import Place, letters
from storage.documents.parsers.number_formats import PERCENT, formatted, with_display
from storage.documents.parsers.opendocument_text import Text, repeats, rows_of
from storage.documents.parsers.picture_pages import Pictures
from storage.documents.parsers.sheets import CONDITIONAL, UNCALCULATED, Layout, Style, style_of
from storage.documents.parsers.text_looks import SPECK, Look
from storage.documents.parsers.text_marks import not_read, written

_HIDDEN = ("collapse", "filter")
_DURATION = re.compile(r"(-?)PT(\d+)H(\d\d)M([\d.]+)S")
_MAX_COLUMNS = 16_384
_TO_THE_EDGE = 200  # more empty cells alike than this only fill the rest of the sheet


def layouts(archive: Archive, pictures: Pictures) -> dict[str, Layout]:
    text = Text(archive, pictures)
    return {attribute(table, "name"): _sheet(text, table) for table in children(text.body, "table")}


def _sheet(text: Text, table: Element) -> Layout:
    layout, defaults = Layout(), list[str]()
    layout.merges = []
    for column in below(table, "table-column"):
        count = min(repeats(column, "columns-repeated"), _MAX_COLUMNS)
        if _is_hidden(text, column, "column-width"):
            layout.hidden_columns.update(range(len(defaults), len(defaults) + count))
        defaults += [attribute(column, "default-cell-style-name")] * count

    @cache
    def style(name: str) -> Style:
        from_left = text.styles.setting("table-cell", name, "text-align") not in ("end", "right", "center")
        indent = round(text.styles.points("table-cell", name, "margin-left") or 0) if from_left else 0
        return style_of(
            "", text.styles.look("table-cell", name), text.styles.paint("table-cell", name), indent
        )

    for row, cell, rows, columns in _cells(table):
        top, left = rows.start, columns.start
        end = top + repeats(cell, "rows-spanned") - 1, left + repeats(cell, "columns-spanned") - 1
        if end != (top, left):
            layout.merges.append(((top, left), end))
        filled = _is_filled(cell)
        if filled and _is_hidden(text, row, "row-height"):
            layout.hidden_rows.update(rows)
        own = attribute(cell, "style-name") or attribute(row, "default-cell-style-name")
        for column in columns:
            found = style(own or "".join(defaults[column : column + 1]))
            for at in rows if filled or any(found.paint) else ():
                if found != Style():
                    layout.styles[at, column] = found
                _cell(text, cell, (at, column), found.look, layout)
    layout.lines += [line for shapes in children(table, "shapes") for line in text.blocks(shapes)]
    master = text.styles.setting("table", attribute(table, "style-name"), "master-page-name") or "Default"
    # Unless they are changed, these are only the sheet's name and the page's number.
    layout.margins(line for line in text.margins(master) if not re.fullmatch(r"\[\w+\]|\?+|\w+ 1", line))
    if child(table, "conditional-formats") is not None:
        layout.notes.append(CONDITIONAL)
    return layout


def _is_hidden(text: Text, line: Element, size: str) -> bool:
    points = text.styles.points(tag(line), attribute(line, "style-name"), size)
    return attribute(line, "visibility") in _HIDDEN or (points is not None and points <= SPECK)


def _is_filled(cell: Element) -> bool:
    return bool(len(cell) or attribute(cell, "value-type") or attribute(cell, "formula"))


def _cell(text: Text, cell: Element, place: Place, look: Look, layout: Layout) -> None:
    kind, stored = attribute(cell, "value-type"), attribute(cell, "value")
    paragraphs = list(children(cell, "p"))
    figures = look._replace(font="")
    if kind in ("", "string") and paragraphs:
        shown, held = "\n".join(text.blocks(paragraphs, look)), attribute(cell, "string-value").strip()
        # Paragraphs come with one space for two typed ones. Other workbooks' cells come as typed.
        shown = re.sub(r"(?m)^ +", r"\g<0>\g<0>", shown)
        layout.texts[place] = shown or (held and f"{held} (shown as blank)")
    elif kind == "time" and (time := _DURATION.fullmatch(attribute(cell, "time-value"))):
        sign, hours, minutes, seconds = time.groups()
        plain = f"{sign}{int(hours):02}:{minutes}:" + f"{float(seconds):06.3f}".rstrip("0").rstrip(".")
        shown = " ".join(text.blocks(paragraphs))
        whole = re.match(rf"-?0?{int(hours)}:\d|$", shown) or (int(hours) < 24 and shown.endswith("M"))
        layout.texts[place] = written([(plain if whole else f"{plain} (shown as {shown})", figures)])
    elif kind == "date":
        shown = " ".join(text.blocks(paragraphs))
        if 0 < len(re.findall(r"\d+|[^\W\d]+", shown)) < 3:  # so not a day, a month and a year
            plain = attribute(cell, "date-value").removesuffix("T00:00:00").replace("T", " ")
            layout.texts[place] = written([(f"{plain} (shown as {shown})", figures)])
    elif not kind and attribute(cell, "formula"):
        layout.texts[place] = not_read("a formula that has no saved result")
        layout.notes = [UNCALCULATED]
    elif stored and (kind in ("float", "currency") or (kind == "percentage" and paragraphs)):
        plain = formatted(float(stored), PERCENT if kind == "percentage" else "")
        shown = (
            " ".join(text.blocks(paragraphs))
            if paragraphs
            else f"{plain} {attribute(cell, 'currency')}".strip()
        )
        if (full := with_display(plain, shown)) != plain:
            layout.texts[place] = written([(full, figures)])
    if kind == "percentage":
        layout.styles[place] = layout.styles.get(place, Style())._replace(code=PERCENT)
    for one in cell:
        if tag(one) == "annotation":
            layout.comments[place] = " " + " ".join(text.blocks([one]))
        elif tag(one) != "p":
            layout.lines += [f"Over {letters(place[1])}{place[0] + 1}: {line}" for line in text.blocks([one])]


def _cells(table: Element) -> Iterator[tuple[Element, Element, range, range]]:
    """Yields the cells that are filled or may be shaded, with their row and the ranges that they fill."""
    rows = range(0)
    for row in rows_of(table):
        rows, columns = range(rows.stop, rows.stop + repeats(row, "rows-repeated")), range(0)
        for cell in row:
            columns = range(columns.stop, columns.stop + repeats(cell, "columns-repeated"))
            if _is_filled(cell) or max(len(rows), len(columns)) < _TO_THE_EDGE:
                yield row, cell, rows, columns
