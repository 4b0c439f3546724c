"""What floats over a sheet in XLSX and XLSB: text boxes, pictures, charts and tick boxes."""

import html
import re
from collections.abc import Iterator

from storage.documents.parsers import extents, text_marks
from storage.documents.parsers.archive import Archive, Element, below, child
from storage.documents.parsers.drawings import Drawings
from storage.documents.parsers.grid import letters
from storage.documents.parsers.picture_pages import Pictures
from storage.documents.parsers.text_marks import not_read

# Their content is in the cells, is read elsewhere, or shows nothing. Any other part is reported.
_ACCOUNTED_FOR = re.compile(
    r"comments|threadedComment|hyperlink|printerSettings|table(SingleCells)?|pivotTable|queryTable|ctrlProp|image"
    r"|customProperty|xlBinaryIndex|namedSheetView|wsSortMap"
)
_NAMES = {"oleObject": "an embedded object", "package": "an embedded file", "control": "an ActiveX control"}


def floating(archive: Archive, sheet: str, pictures: Pictures) -> list[str]:
    lines: list[str] = []
    for link in archive.links(sheet).values():
        if link.type == "drawing" and link.part:
            lines += _drawing(archive, link.part, pictures)
        elif link.type == "vmlDrawing" and link.part:
            lines += _controls(archive.read(link.part).decode(errors="replace"))
        elif not _ACCOUNTED_FOR.fullmatch(link.type):
            lines.append(not_read(_NAMES.get(link.type, f"a part “{link.type}”")))
    return list(dict.fromkeys(lines))


def _drawing(archive: Archive, part: str, pictures: Pictures) -> Iterator[str]:
    drawings = Drawings(archive, part, pictures)
    for anchor in archive.xml(part):
        if next(below(anchor, "compatExt"), None) is None:  # or it only stands in for a control
            yield from (_extent(anchor) + line for line in drawings.lines(anchor))


def _extent(anchor: Element) -> str:
    start, end = (next(below(anchor, name), None) for name in ("from", "to"))
    if start is None:
        return ""
    if end is None:
        column, _, row, _ = _corner(start)
        return f"From a top left corner in {letters(column)}{row + 1}, {extents.size(child(anchor, 'ext'))}: "
    return _over([*_corner(start), *_corner(end)])


def _corner(corner: Element) -> list[int]:
    texts = (getattr(child(corner, name), "text", "") or "" for name in ("col", "colOff", "row", "rowOff"))
    return [int(text) if text.strip().isdecimal() else 0 for text in texts]


def _controls(markup: str) -> Iterator[str]:
    """Finds controls by searching the text, since Excel's old drawings are often not well-formed."""
    for shape in re.split(r"<\w+:shape\b", markup)[1:]:
        kind = re.search(r'ObjectType="(\w+)"', shape)
        if kind and kind[1] != "Note":
            anchor = re.search(r"Anchor>\s*(\d+)" + r",\s*(-?\d+)" * 7, shape)
            box = re.search(r"(?s)<\w+:textbox.*</\w+:textbox>", shape)
            label = " ".join(html.unescape(re.sub(r"<[^>]*>", "", box[0] if box else "")).split())
            if kind[1] in ("Checkbox", "Radio"):
                text = f"{text_marks.box(bool(re.search(r'Checked>1|Checked/>', shape)))} {label}"
            else:
                text = label or not_read(f"a control or an object ({kind[1]})")
            yield (_over(list(map(int, anchor.groups()))) if anchor else "") + text


def _over(corners: list[int]) -> str:
    """Names the cells under a box. Each corner is a column, an offset, a row and an offset."""
    left, _, top, _, right, across, bottom, down = corners
    right, bottom = max(left, right if across else right - 1), max(top, bottom if down else bottom - 1)
    cells = dict.fromkeys([f"{letters(left)}{top + 1}", f"{letters(right)}{bottom + 1}"])
    return f"Over {':'.join(cells)}: "
