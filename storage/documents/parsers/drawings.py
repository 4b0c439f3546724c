"""Office's drawings, in documents, workbooks and slides: text boxes, pictures, tables, charts and diagrams."""

import colorsys
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from storage.documents.parsers import colours, extents, indents, smartart, symbols, text_marks
from storage.documents.parsers.archive import (
    Archive,
    Element,
    attribute,
    below,
    child,
    children,
    is_on,
    link_id,
    tag,
)
from storage.documents.parsers.equations import equation
from storage.documents.parsers.grid import Cell, Paint, table_lines
from storage.documents.parsers.number_formats import formatted
from storage.documents.parsers.numbering import Counters, Level
from storage.documents.parsers.picture_pages import Pictures
from storage.documents.parsers.text_looks import PLAIN, SPECK, Look, Run
from storage.documents.parsers.text_marks import not_read, written

_GROUPS = re.compile(
    r"drawing|inline|anchor|graphic(Data|Frame)?|w[gp][pc]|grpSp|spTree|lockedCanvas|wsDr|\w+Anchor|userShapes"
    r"|pict|group|txbx|textbox|txSp|textBox"
)
_SHAPES = re.compile(r"sp|wsp|cxnSp|shape|rect|roundrect|oval|line|polyline|arc|curve")
_PLACEMENT_AND_STYLE = re.compile(
    r".*Pr|.*[Ss]tyle|extLst|xfrm|from|to|ext|pos|clientData|simplePos|position[HV]|extent|effectExtent|wrap.*"
    r"|sizeRel[HV]|bg|whole|shapetype|fill|stroke|shadow|path|formulas|handles|lock|anchorlock|extrusion|callout"
    r"|border.*|linkedTxbx|useSpRect|skew"
)
_NUMERALS = {
    "alphaLc": "lowerLetter",
    "alphaUc": "upperLetter",
    "romanLc": "lowerRoman",
    "romanUc": "upperRoman",
}
SHAPE = not_read("a drawn line or shape")
Palette = Mapping[str, str]  # a theme's colours, by names such as "accent1"


class Drawings:
    """Reads one part's drawings. `blocks` reads the Word paragraphs in a document's text boxes."""

    def __init__(
        self,
        archive: Archive,
        part: str,
        pictures: Pictures,
        blocks: Callable[[Element], list[str]] | None = None,
        palette: Palette | None = None,
    ) -> None:
        self._palette = palette or {}
        self._archive, self._links, self._pictures, self._blocks = (
            archive,
            archive.links(part),
            pictures,
            blocks,
        )

    def lines(self, element: Element) -> list[str]:
        name = tag(element)
        if name == "AlternateContent":
            return self._inside(next(iter(element), ()))
        if _GROUPS.fullmatch(name):
            return with_hiding(element, self._inside(element))
        if _SHAPES.fullmatch(name):
            return self.shape(element)
        if name == "txbxContent" and self._blocks:
            shape = next((one for one in element.iterancestors() if _SHAPES.fullmatch(tag(one))), element)
            return self._text_box(shape, self._blocks(element))
        if name == "txBody":
            return paragraphs(element, palette=self._palette)
        if name == "textpath":
            return [f"[watermark or WordArt: {text}]"] if (text := attribute(element, "string")) else []
        if name in ("pic", "imagedata"):
            return with_hiding(element, [self._picture(element), *self._media(element)])
        if name == "tbl":
            return table_lines([list(_cells(row, self._palette)) for row in children(element, "tr")])
        if name == "chart" and (part := self._part(element, "id")):
            return list(self._chart(part))
        if name == "relIds" and (part := self._part(element, "dm")):
            return [smartart.outline(self._archive.xml(part), paragraphs) or SHAPE]
        if name in ("oleObj", "OLEObject"):
            program = attribute(element, "progId") or attribute(element, "ProgID")
            return [not_read(f"an embedded object ({program})")]
        return [] if _PLACEMENT_AND_STYLE.fullmatch(name) else [text_marks.unknown(name)]

    def shape(self, shape: Element, styles: Sequence[Element] = ()) -> list[str]:
        """Writes a shape's text and pictures. `styles` are as `paragraphs` takes them."""
        body = child(shape, "txBody")
        found = paragraphs(body, styles, self._palette)
        if any(tag(one) == "wsDr" for one in shape.iterancestors()):  # it floats over a sheet
            found = self._text_box(shape, found)
        found += self._inside(one for one in shape if one is not body)
        found += [self._picture(one) for one in below(child(shape, "spPr"), "blip")]
        placeholder = child(shape, "nvSpPr", "nvPr", "ph") is not None
        blank = placeholder or attribute(child(shape, "nvSpPr", "cNvSpPr"), "txBox") == "1"
        return with_hiding(shape, found or ([] if blank else [SHAPE]))

    def fill(self, lineage: Sequence[Element]) -> str:
        """Returns the fill of the first of these shapes that sets one, or else the theme's."""
        for shape in lineage:
            if (fill := _fill(child(shape, "spPr"))) is not None:
                return colour_of(fill, self._theme)
        themed = child(lineage[0], "style", "fillRef")
        return "" if attribute(themed, "idx", "0") == "0" else colour_of(themed, self._theme)

    @cached_property
    def _theme(self) -> Palette:
        """Returns the slide's palette, or else that of the document or the workbook."""
        if self._palette:
            return self._palette
        themes = map(self._archive.xml, self._archive.linked(self._archive.main(), "theme")[:1])
        schemes = [scheme for theme in themes for scheme in below(theme, "clrScheme")]
        found = {tag(one): colour_of(one, {}) for scheme in schemes for one in scheme}
        usual = {"bg1": "lt1", "bg2": "lt2", "tx1": "dk1", "tx2": "dk2"}
        return found | {name: found.get(meant, "") for name, meant in usual.items()}

    def _text_box(self, shape: Element, lines: list[str]) -> list[str]:
        shade = colours.of_shading(self.fill([shape]) or colours.read(attribute(shape, "fillcolor")[:7]))
        label = ", ".join(filter(None, ["text box", shade and f"shaded {shade}", extents.of_shape(shape)]))
        return list(filter(None, [text_marks.aside(label, lines).strip()]))

    def _inside(self, element: Element) -> list[str]:
        lines = [line for one in element for line in self.lines(one)]
        return [line for at, line in enumerate(lines) if line != SHAPE or SHAPE not in lines[:at]]

    def _part(self, element: Element, name: str) -> str:
        link = self._links.get(link_id(element, name))
        return link.part if link else ""

    def _picture(self, element: Element) -> str:
        source = next(below(element, "blip"), element)
        part = self._part(source, "embed") or self._part(source, "id")
        return self._pictures.mark(part, attribute(next(below(element, "cNvPr"), None), "descr"))

    def _media(self, element: Element) -> list[str]:
        found = [*below(element, "videoFile"), *below(element, "audioFile")]
        return [not_read("a video or a sound")] if found else []

    def _chart(self, part: str) -> Iterator[str]:
        """The values that the chart was last drawn from."""
        chart = self._archive.xml(part)
        titles = [
            " ".join(paragraphs(child(one, "tx", "rich")) or _points(one).values())
            for one in below(chart, "title")
        ]
        yield f"[Chart, as its titles and values without the drawing: {'; '.join(filter(None, titles))}]"
        shared: dict[tuple[str, ...], dict[int, str]] = {}  # the first series' categories, by the axes
        for place, series in enumerate(below(chart, "ser"), 1):
            axes = tuple(attribute(one, "val") for one in children(series.getparent(), "axId"))
            categories = child(series, "cat")
            first = shared.setdefault(axes, _points(categories))
            names = _points(child(series, "xVal")) or (first if categories is None else _points(categories))
            numbers = _points(child(series, "val")) or _points(child(series, "yVal"))
            pairs = "; ".join(
                f"{names.get(at, f'point {at + 1}')}={number}" for at, number in numbers.items()
            )
            name = " ".join(one.text or "" for one in below(child(series, "tx"), "v"))
            cells = [one.text or "" for axis in ("val", "yVal") for one in below(child(series, axis), "f")]
            missing = not_read(f"its values, which are those of {cells[0]}" if cells else "its values")
            yield f"Series {name or place}: {pairs or missing}"
            yield from _printed_with(series)
        if child(chart, "chartData") is not None:
            yield not_read("the values of this kind of chart")
        for shapes in self._archive.linked(part, "chartUserShapes"):
            yield from Drawings(self._archive, shapes, self._pictures).lines(self._archive.xml(shapes))


def with_hiding(shape: Element, lines: list[str]) -> list[str]:
    about = child(next(iter(shape), None), "cNvPr")
    if attribute(about, "hidden") in ("1", "true"):
        return [text_marks.marked("hidden", line) for line in lines]
    return lines


def _fill(settings: Element | None) -> Element | None:
    """What holds the colour of a shape's or a cell's fill. A gradient goes by its first."""
    fill = next((one for one in (() if settings is None else settings) if tag(one).endswith("Fill")), None)
    return next(below(fill, "gs"), fill)


def _printed_with(series: Element) -> Iterator[str]:
    """What a chart shows of a series besides its values. Most of it is worked out in drawing, and not saved."""
    for line in children(series, "trendline"):
        has_figures = is_on(child(line, "dispEq")) or is_on(child(line, "dispRSqr"))
        yield not_read("a trendline and its equation or R²" if has_figures else "a trendline")
    if child(series, "errBars") is not None:
        yield not_read("error bars")
    labels = child(series, "dLbls")
    if labels is None:
        labels = child(series.getparent(), "dLbls")
    if any(map(is_on, below(labels, "showPercent"))):
        yield not_read("labels that give each value as a percentage of the total")
    for label in below(labels, "dLbl"):
        point = int(attribute(child(label, "idx"), "val", "0")) + 1
        if typed := text_marks.aside(f"label of point {point}", paragraphs(child(label, "tx", "rich"))):
            from_cells = _points(next(below(series, "datalabelsRange"), None))
            yield typed.strip().replace("[CELLRANGE]", from_cells.get(point - 1, not_read("a cell's text")))


def paragraphs(
    body: Element | None, styles: Sequence[Element] = (), palette: Palette | None = None
) -> list[str]:
    """Writes a text body. `styles` are the levels from a slide's layout and master, nearest first."""
    counters, lines = Counters(), []
    levels: dict[int, Level] = {}
    for paragraph in children(body, "p"):
        own = child(paragraph, "pPr")
        depth = int(attribute(own, "lvl", "0"))
        given = [child(one, f"lvl{depth + 1}pPr") for one in (child(body, "lstStyle"), *styles)]
        typed = written(_runs(paragraph, [child(one, "defRPr") for one in given], palette or {}))
        if text := typed.strip():
            settings = next(filter(_sets_bullet, (own, *given)), None)
            level = _level(child(settings, "buAutoNum"), depth)
            if levels.get(depth) != level:
                counters.restart(0, depth, level.start)
            levels[depth] = level
            start = sum(indents.points(attribute(own, name), 1 / 12_700) for name in ("marL", "indent"))
            margin = max("  " * depth, indents.margin(start), key=len) + indents.margin(0, typed)
            lines.append(margin + f"{counters.next(0, levels, depth)} {text}".lstrip())
    return lines


def _sets_bullet(settings: Element | None) -> bool:
    return any(child(settings, name) is not None for name in ("buNone", "buChar", "buAutoNum", "buBlip"))


def _level(number: Element | None, depth: int) -> Level:
    if number is None:
        return Level("none")
    scheme, slot = attribute(number, "type"), f"%{depth + 1}"
    pattern = f"({slot})" if "ParenBoth" in scheme else f"{slot})" if "ParenR" in scheme else f"{slot}."
    return Level(_NUMERALS.get(scheme[:7], "decimal"), pattern, int(attribute(number, "startAt", "1")))


def _runs(paragraph: Element, defaults: list[Element], palette: Palette) -> Iterator[Run]:
    """Yields a paragraph's runs. Only colours from the run or its shape count: the rest are design."""
    for part in paragraph:
        name = tag(part)
        if name in ("r", "fld"):
            text = "".join(one.text or "" for one in children(part, "t"))
            layers = [child(part, "rPr"), *defaults]
            settings, parts = _merged(layers)
            baseline = float(settings.get("baseline", "0").rstrip("%"))
            look = Look(
                symbols.symbol_font(attribute(parts.get("latin"), "typeface")),
                (baseline > 0) - (baseline < 0),
                settings.get("strike", "noStrike") != "noStrike",
                underlined=settings.get("u", "none") != "none" and "hlinkClick" not in parts,
                capitals=settings.get("cap") == "all",
                tiny=float(settings.get("sz", "1800")) <= 100 * SPECK,
                colour=_ink(layers[:2], palette),
                highlight=colour_of(parts.get("highlight"), palette),
                behind=colours.UNKNOWN,
            )
            symbol = look._replace(font=symbols.symbol_font(attribute(parts.get("sym"), "typeface")))
            for at, piece in enumerate(re.split("([\uf020-\uf0ff]+)", text)):
                yield piece, symbol if at % 2 and symbol.font else look
        elif name == "br":
            yield "\n", PLAIN
        elif name == "m":
            yield equation(part), PLAIN
        elif name == "AlternateContent":
            yield from _runs(next(iter(part), ()), defaults, palette)
        elif not name.endswith("Pr"):
            yield text_marks.unknown(name), PLAIN


def _merged(layers: list[Element]) -> tuple[dict[str, str], dict[str, Element]]:
    """Merges the layers' attributes and children, each from the first that has it."""
    found = [one for one in reversed(layers) if one is not None]
    return (
        {name: text for one in found for name, text in one.items()},
        {tag(part): part for one in found for part in one},
    )


def _ink(layers: list[Element], palette: Palette) -> str:
    """Returns the text's colour, or nothing for near white, the ordinary text of a dark slide."""
    colour = colour_of(next((one for one in map(_fill, layers) if one is not None), None), palette)
    return "" if colour and colours.alike(colour, colours.WHITE) else colour


def colour_of(fill: Element | None, palette: Palette) -> str:
    """Returns a fill's colour, given directly or by the theme, after any lightening or darkening."""
    chosen = None if fill is None else next(iter(fill), None)
    name = attribute(chosen, "lastClr") or attribute(chosen, "val")
    if chosen is None or not (colour := palette.get(name) or colours.read(name)):
        return ""
    for change in chosen:
        kind, amount = tag(change), attribute(change, "val")
        if not re.fullmatch(r"-?\d+(\.\d+)?%?", amount):
            continue
        share = float(amount[:-1]) / 100 if amount.endswith("%") else float(amount) / 100_000
        if kind in ("lumMod", "lumOff"):
            hue, light, saturation = colorsys.rgb_to_hls(*(one / 255 for one in bytes.fromhex(colour)))
            light = light * share if kind == "lumMod" else light + share
            channels = colorsys.hls_to_rgb(hue, min(max(light, 0), 1), saturation)
            colour = bytes(round(one * 255) for one in channels).hex().upper()
        elif kind in ("tint", "shade", "alpha"):
            other = colours.BLACK if kind == "shade" else colours.WHITE
            colour = colours.mixed(colour, other, max(1 - share, 0))
    return colour


def _cells(row: Element, palette: Palette) -> Iterator[Cell]:
    for at, cell in enumerate(children(row, "tc")):
        if attribute(cell, "hMerge") not in ("1", "true"):
            right = at + int(attribute(cell, "gridSpan", "1"))
            settings, continues = child(cell, "tcPr"), attribute(cell, "vMerge") in ("1", "true")
            diagonals = sum(
                child(settings, name, "solidFill") is not None for name in ("lnTlToBr", "lnBlToTr")
            )
            paint = Paint(colour_of(_fill(settings), palette), diagonals)
            inset = indents.points(attribute(settings, "marL"), 1 / 12_700)
            lines = indents.moved_in(paragraphs(child(cell, "txBody"), palette=palette), inset)
            yield Cell(lines, at, right, continues, paint)


def _points(data: Element | None) -> dict[int, str]:
    code = next((one.text or "" for one in below(data, "formatCode")), "")
    found: dict[int, str] = {}
    for point in below(data, "pt"):
        text = "".join(one.text or "" for one in children(point, "v"))
        if code and re.fullmatch(r"-?[\d.]+([eE][+-]?\d+)?", text):
            text = formatted(float(text), code, with_rounding=False)
        at = int(attribute(point, "idx", "0"))
        found[at] = f"{text} {found[at]}" if at in found else text
    return found
