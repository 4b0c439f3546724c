"""XLSX. A sheet's cells are searched as bytes for the few that matter, since parsing them all is far slower."""

import html
import re
from collections.abc import Iterator

from xlrd.formatting import excel_default_palette_b8

from storage.documents.parsers import colours, text_looks, text_marks
from storage.documents.parsers.archive import (
    Archive,
    Element,
    attribute,
    below,
    child,
    children,
    is_on,
    link_id,
    parse_xml,
    tag,
    value,
)
from storage.documents.parsers.grid import Paint, Place, letters
from storage.documents.parsers.number_formats import BUILT_IN
from storage.documents.parsers.picture_pages import Pictures
from storage.documents.parsers.sheets import (
    CONDITIONAL,
    NARROW,
    UNCALCULATED,
    Layout,
    Style,
    StyleChoice,
    column_of,
    place_of,
    style_of,
)
from storage.documents.parsers.sheets.floating import floating
from storage.documents.parsers.symbols import symbol_font
from storage.documents.parsers.text_looks import LOWERED, PLAIN, RAISED, SPECK, Look
from storage.documents.parsers.text_marks import not_read, written

_ACCOUNTED_FOR = re.compile(
    r"sheet\w+|dimension|cols|protectedRanges|scenarios|autoFilter|sortState|dataConsolidate|custom\w+|mergeCells"
    r"|phoneticPr|conditionalFormatting|dataValidations|hyperlinks|print\w+|page\w+|headerFooter|(row|col)Breaks"
    r"|cellWatches|ignoredErrors|smartTags|(legacyD|d)rawing(HF)?|oleObjects|controls|webPublishItems|tableParts"
    r"|extLst|AlternateContent"
)
_CELLS = re.compile(rb"<(\w+:)?sheetData\b[^>]*(?<!/)>")
_CELL = re.compile(rb"<c( [^>]*?)(?:/>|>(.*?)</c>)", re.DOTALL)
_CELL_OR_ROW = re.compile(rb"<(c|row)\b([^>]*)>")
_NO_ADDRESS = re.compile(rb"""<(?:c|row)(?! r=)\b(?![^>]*\sr=)""")
_HIDDEN_ROW = re.compile(
    rb"""<row [^>]*\b(?:hidden=["'](?:1|true)|ht=["'](?:[01](?:\.\d*)?|2(?:\.[0-4]\d*|\.5)?)["'])[^>]*"""
)
_UNUSUAL_CELL = re.compile(rb"""<c (?!r="[A-Z]+\d+"(?: s="\d+"|(?: t="\w+")?/?>))""")
_THEME_COLOUR = re.compile(
    rb"""(?s)<\w+:(?:dk\d|lt\d|accent\d|hlink|folHlink)>.*?(?:lastClr|val)=["']([0-9A-Fa-f]{6})["']"""
)
_SETTING = re.compile(rb"""\b(r|s|t|vm)=["']([^"']*)""")
_STORED = re.compile(rb"<v(?: [^>]*)?>([^<]+)")
_FORMULA = re.compile(rb"<f\b[^>]*>([^<]*)")
_COLUMN_SUM = re.compile(
    rb'<c r="([A-Z]+)(\d+)"[^>]*><f\b[^>]*>\+?(?:ROUND\()?'
    rb"(?:(?:SUM\(|SUBTOTAL\((?:9|109),|SUMIF\([^(),!<]+,[^(),<]+,)\$?\1\$?\d+(?:[:,]\$?\1\$?\d+)+"
    rb"|SUMIFS\(\$?\1\$?\d+:\$?\1\$?\d+,[^()<]+)\)(?:, ?\d\))?</f>"
)
_COLUMN_ADDED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"[^>]*><f\b[^>]*>\+?(\$?\1\$?\d{1,7}(?:\+\$?\1\$?\d{1,7})+)</f>'
)
_HAS_FORMULA = re.compile(rb'<c r="([A-Z]+)\d+"[^>]*><f\b')
_NO_RESULT = re.compile(rb"<(?:/f>|f [^>]*/>)\s*(?:<v ?/>|<v>0?</v>)?\s*</c>")
_STYLED_TABLE = "The workbook's own style for tables strikes out or raises some cells, which are not marked."
_RUN, _LINKED = re.compile(b"<rPr>"), re.compile(b" vm=")


def layouts(archive: Archive, pictures: Pictures, wanted: StyleChoice) -> dict[str, Layout]:
    book, links = _Book(archive, wanted), archive.links(archive.main())
    found = {}
    for sheet in children(child(archive.xml(archive.main()), "sheets"), "sheet"):
        if (link := links.get(link_id(sheet))) and link.part:
            layout = found[sheet.get("name", "")] = book.layout(link.part)
            layout.lines += floating(archive, link.part, pictures)
    return found


class _Book:
    def __init__(self, archive: Archive, wanted: StyleChoice) -> None:
        self._archive, main = archive, archive.main()
        styles = next(map(archive.xml, archive.linked(main, "styles")), None)
        self._palette = palette = _Palette(archive, styles)
        every = list(_styles(styles, palette))
        kept = wanted(every) - {Style()}
        self._styles = {str(at).encode(): one for at, one in enumerate(every) if one in kept}
        self._tables_change_text = _tables_change_text(styles)
        strings = next(map(archive.read, archive.linked(main, "sharedStrings")), b"")
        items = children(parse_xml(strings), "si") if b"rPr>" in strings else iter(())
        self._rich = {str(at).encode(): item for at, item in enumerate(items) if child(item, "r") is not None}
        # Programs that write workbooks without working out their formulas store 0, and set this.
        self._recalculates = attribute(child(archive.xml(main), "calcPr"), "fullCalcOnLoad") in ("1", "true")
        people = (one for part in archive.linked(main, "person") for one in archive.xml(part))
        self._people = {one.get("id"): one.get("displayName", "") for one in people}

    def layout(self, part: str) -> Layout:
        layout, data = Layout(), self._archive.read(part)
        if start := _CELLS.search(data):
            end = data.rindex(b"</", 0, data.rindex(b"sheetData"))
            cells, data = data[start.end() : end], data[: start.end()] + data[end:]
            if prefix := start[1]:
                cells = cells.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</")
            self._cells(_addressed(cells) if _NO_ADDRESS.search(cells) else cells, layout)
        self._around(parse_xml(data), layout)
        self._comments(part, layout)
        return layout

    def _cells(self, cells: bytes, layout: Layout) -> None:
        if b"hidden=" in cells or b" ht=" in cells:
            rows = (dict(_SETTING.findall(row)) for row in _HIDDEN_ROW.findall(cells))
            layout.hidden_rows = {int(row[b"r"]) - 1 for row in rows}
        _find_sums(cells, layout)
        signs = [_RUN, _LINKED, *([_NO_RESULT] if b"<f" in cells else [])]
        ids = b"|".join(self._styles)
        if self._styles and (b"0" in self._styles or _UNUSUAL_CELL.search(cells)):
            signs.append(re.compile(b"<c " if b"0" in self._styles else rb""" s=["'](?:%b)["']""" % ids))
        elif self._styles:  # as Excel writes them, which one search can take apart
            styled = re.findall(rb'<c r="([A-Z]+)(\d+)" s="(%b)"' % ids, cells)
            columns = {name: column_of(name.decode()) for name in {one[0] for one in styled}}
            layout.styles = {(int(row) - 1, columns[name]): self._styles[id] for name, row, id in styled}
        found = [sign.end() for pattern in signs for sign in pattern.finditer(cells)]
        if self._rich:
            found += [stored.end() for stored in _STORED.finditer(cells) if stored[1] in self._rich]
        for start in {cells.rfind(b"<c ", 0, end) for end in found} - {-1}:
            if cell := _CELL.match(cells, start):
                settings = dict(_SETTING.findall(cell[1]))
                self._cell(place_of(settings[b"r"].decode()), settings, cell[2] or b"", layout)

    def _cell(self, place: Place, settings: dict[bytes, bytes], inner: bytes, layout: Layout) -> None:
        style, kind = self._styles.get(settings.get(b"s", b"0")), settings.get(b"t")
        if style:
            layout.styles[place] = style
        rich, stored = None, _STORED.search(inner)
        if kind == b"s":
            rich = self._rich.get(stored[1]) if stored else None
        elif kind == b"inlineStr" and b"<rPr>" in inner:
            rich = child(parse_xml(b"<c>%b</c>" % inner), "is")
        elif kind == b"e" and b"vm" in settings:
            layout.texts[place] = not_read("a picture or linked data in the cell")
        elif kind not in (b"str", b"inlineStr") and (formula := _FORMULA.search(inner)):
            written_as = html.unescape(formula[1].decode())[:100]
            if not stored:
                layout.texts[place] = not_read(f"the formula ={written_as} has no saved result")
                layout.notes = [UNCALCULATED]
            elif stored[1] == b"0" and self._recalculates:
                layout.comments[place] = (
                    f" [perhaps not the result of ={written_as}, which Excel works out on opening]"
                )
        if rich is not None:
            layout.texts[place] = _rich_text(rich, style.look if style else PLAIN, self._palette)

    def _around(self, sheet: Element, layout: Layout) -> None:
        for column in children(child(sheet, "cols"), "col"):
            if column.get("hidden") in ("1", "true") or float(column.get("width", 9)) < NARROW:
                layout.hidden_columns.update(
                    range(int(column.get("min")) - 1, min(int(column.get("max")), 16_384))
                )
        corners = (
            one.get("ref").replace("$", "").upper().split(":")
            for one in children(child(sheet, "mergeCells"), "mergeCell")
        )
        layout.merges = [(place_of(ends[0]), place_of(ends[-1])) for ends in corners]
        layout.has_tables = child(sheet, "tableParts", "tablePart") is not None
        if layout.has_tables and self._tables_change_text:
            layout.notes.append(_STYLED_TABLE)
        layout.margins(one.text or "" for margins in children(sheet, "headerFooter") for one in margins)
        if next(below(sheet, "conditionalFormatting"), None) is not None:
            layout.notes.append(CONDITIONAL)
        if next(below(sheet, "sparkline"), None) is not None:
            layout.lines.append(not_read("small charts inside cells"))
        layout.lines += [
            text_marks.unknown(tag(one)) for one in sheet if not _ACCOUNTED_FOR.fullmatch(tag(one))
        ]

    def _comments(self, part: str, layout: Layout) -> None:
        """Reads a sheet's comments, skipping the old-style copy of each threaded one."""
        threaded = set()
        for thread in map(self._archive.xml, self._archive.linked(part, "threadedComment")):
            for one in children(thread, "threadedComment"):
                threaded.add(place_of(one.get("ref")))
                text = "".join(said.text or "" for said in children(one, "text"))
                layout.comment(place_of(one.get("ref")), self._people.get(one.get("personId"), ""), text)
        for notes in map(self._archive.xml, self._archive.linked(part, "comments")):
            authors = {str(at): one.text or "" for at, one in enumerate(below(notes, "author"))}
            for one in below(notes, "comment"):
                if (place := place_of(one.get("ref").partition(":")[0])) not in threaded:
                    layout.comment(
                        place,
                        authors.get(one.get("authorId"), ""),
                        _rich_text(child(one, "text"), PLAIN, self._palette),
                    )


def _addressed(cells: bytes) -> bytes:
    """Gives each row and cell that has no address the one after its predecessor's."""
    row = column = -1

    def address(found: re.Match[bytes]) -> bytes:
        nonlocal row, column
        given = dict(_SETTING.findall(found[2])).get(b"r")
        if found[1] == b"row":
            row, column = int(given or row + 2) - 1, -1
        else:
            row, column = place_of(given.decode()) if given else (row, column + 1)
        name = f"{letters(column) if found[1] == b'c' else ''}{row + 1}".encode()
        return found[0] if given else b'<%b r="%b"%b>' % (found[1], name, found[2])

    return _CELL_OR_ROW.sub(address, cells)


class _Palette:
    def __init__(self, archive: Archive, styles: Element | None) -> None:
        theme = next(map(archive.read, archive.linked(archive.main(), "theme")), b"")
        found = [one.decode().upper() for one in _THEME_COLOUR.findall(theme)] or [
            colours.BLACK,
            colours.WHITE,
        ]
        # The first two pairs are numbered light before dark, and stored the other way round.
        self._theme = {str(at ^ 1 if at < 4 else at): one for at, one in enumerate(found)}
        usual = [bytes(one).hex() for one in (*excel_default_palette_b8[:8], *excel_default_palette_b8)]
        own = [one.get("rgb", "") for one in below(styles, "rgbColor")]
        self._indexed = {str(at): one for at, one in enumerate((own or usual)[:64])}

    def colour(self, element: Element | None) -> str:
        if element is None:
            return ""
        named = self._theme.get(element.get("theme")) or self._indexed.get(element.get("indexed"), "")
        colour, tint = colours.read(named or element.get("rgb", "")), float(element.get("tint", 0))
        return colour and colours.mixed(colour, colours.WHITE if tint > 0 else colours.BLACK, abs(tint))

    def fill(self, fill: Element) -> str:
        pattern = child(fill, "patternFill")
        if pattern is None:
            return self.colour(next(below(fill, "color"), None))
        fore, back = (self.colour(child(pattern, name)) for name in ("fgColor", "bgColor"))
        return {"none": "", "solid": fore}.get(
            pattern.get("patternType", "none"), colours.patterned(back, fore, 0.25)
        )


def _tables_change_text(styles: Element | None) -> bool:
    """Tells whether the workbook's own table styles strike out or raise text."""
    used = {one.get("dxfId") for one in below(styles, "tableStyleElement")}
    fonts = (
        child(one, "font") for at, one in enumerate(_each(child(styles, "dxfs"), "dxf")) if str(at) in used
    )
    return any(is_on(child(font, "strike")) or value(font, "vertAlign").endswith("script") for font in fonts)


def _diagonals(border: Element) -> int:
    drawn = attribute(child(border, "diagonal"), "style", "none") != "none"
    return sum(border.get(way) in ("1", "true") for way in ("diagonalUp", "diagonalDown")) if drawn else 0


def _styles(styles: Element | None, palette: _Palette) -> Iterator[Style]:
    own = {
        int(one.get("numFmtId")): one.get("formatCode", "")
        for one in children(child(styles, "numFmts"), "numFmt")
    }
    fonts = {at: _look(one, palette) for at, one in enumerate(_each(child(styles, "fonts"), "font"))}
    fills = dict(enumerate(map(palette.fill, _each(child(styles, "fills"), "fill"))))
    borders = dict(enumerate(map(_diagonals, _each(child(styles, "borders"), "border"))))
    for style in _each(child(styles, "cellXfs"), "xf"):
        number, font, fill, border = (
            int(style.get(f"{name}Id", 0)) for name in ("numFmt", "font", "fill", "border")
        )
        paint = Paint(fills.get(fill, ""), borders.get(border, 0))
        alignment = child(style, "alignment")
        from_left = attribute(alignment, "horizontal", "left") in ("left", "general", "distributed")
        indent = int(attribute(alignment, "indent", "0")) if from_left else 0
        yield style_of(own.get(number, BUILT_IN.get(number, "")), fonts.get(font, PLAIN), paint, indent)


def _each(listing: Element | None, name: str) -> list[Element]:
    """Lists the entries that cells name by place. One that is given in two versions counts once."""
    return [] if listing is None else [next(below(one, name), one) for one in listing]


def _look(font: Element, palette: _Palette) -> Look:
    shift = {"superscript": RAISED, "subscript": LOWERED}.get(value(font, "vertAlign"), 0)
    return Look(
        symbol_font(value(font, "name") or value(font, "rFont")),
        shift,
        is_on(child(font, "strike")),
        underlined=child(font, "u") is not None and value(font, "u") != "none",
        tiny=0 < float(value(font, "sz") or 0) <= SPECK,
        colour=palette.colour(child(font, "color")),
        italic=text_looks.is_meant("italic") and is_on(child(font, "i")),
        bold=text_looks.is_meant("bold") and is_on(child(font, "b")),
    )


def _rich_text(item: Element, look: Look, palette: _Palette) -> str:
    """Writes a rich text. A run with no font of its own has the cell's."""
    runs = [(one.text or "", look) for one in children(item, "t")]
    for run in children(item, "r"):
        font = child(run, "rPr")
        runs += [
            (one.text or "", look if font is None else _look(font, palette).over(look.behind))
            for one in children(run, "t")
        ]
    return written(
        (re.sub(r"_x([0-9A-F]{4})_", lambda code: chr(int(code[1], 16)), text), seen) for text, seen in runs
    )


def _find_sums(cells: bytes, layout: Layout) -> None:
    """Finds sums of a cell's own column, and such as =C6+C7+C8 whose terms are the rows just above, or all sums."""

    def add(found: re.Match[bytes]) -> None:
        at = int(found[2]) - 1
        if at not in layout.sums:
            start, end = cells.rfind(b"<row", 0, found.start()), cells.find(b"</row>", found.end())
            names = _HAS_FORMULA.findall(cells, start, end)
            layout.formulas[at] = {column_of(name.decode()) for name in names}
        layout.sums.setdefault(at, set()).add(column := column_of(found[1].decode()))
        if b"SUMIF" in found[0]:
            layout.partial_sums.add((at, column))

    if b"</f>" not in cells:
        return
    if b"SUM" in cells or b"SUBTOTAL" in cells:
        for found in _COLUMN_SUM.finditer(cells):
            add(found)
    if b"+" in cells:
        for found in _COLUMN_ADDED.finditer(cells):
            at, terms = int(found[2]) - 1, sorted(int(term) - 1 for term in re.findall(rb"\d+", found[3]))
            if terms == list(range(at - len(terms), at)) or all(term in layout.sums for term in terms):
                add(found)
