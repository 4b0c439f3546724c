"""Which parts of a DOCX table's style, such as the one for its last row, apply to each cell."""

from collections.abc import Iterator

from storage.documents.parsers.archive import Element, attribute, child, children, value

# Each is an attribute of its own, or in older files a bit of one number.
_SWITCHES = {"firstRow": 5, "lastRow": 6, "firstColumn": 7, "lastColumn": 8, "noHBand": 9, "noVBand": 10}
_CORNERS = {
    "nwCell": {"firstRow", "firstCol"},
    "neCell": {"firstRow", "lastCol"},
    "swCell": {"lastRow", "firstCol"},
    "seCell": {"lastRow", "lastCol"},
}


class TableStyle:
    def __init__(self, settings: Element | None, chain: list[Element]) -> None:
        """`chain` has the table's style, and then those that it is based on."""
        self._parts = {"wholeTable": chain[::-1]}
        for part in (one for style in reversed(chain) for one in children(style, "tblStylePr")):
            self._parts.setdefault(attribute(part, "type"), []).append(part)
        look = child(settings, "tblLook")
        bits = int(attribute(look, "val", "04A0" if look is None else "0") or "0", 16)
        self._on = {
            name: attribute(look, name, str(bits >> bit & 1)) in ("1", "true", "on")
            for name, bit in _SWITCHES.items()
        }
        givers = [settings, *(child(style, "tblPr") for style in chain)]
        self._band_sizes = {
            way: int(next(filter(None, (value(one, f"tblStyle{way}BandSize") for one in givers)), "1"))
            for way in ("Row", "Col")
        }

    def parts(self, row: int, rows: int, column: int, columns: int) -> tuple[Element, ...]:
        """Returns the parts of the style that apply to a cell. Each overrides those before it."""
        return tuple(
            part for name in self._names(row, rows, column, columns) for part in self._parts.get(name, ())
        )

    def _names(self, row: int, rows: int, column: int, columns: int) -> Iterator[str]:
        on, sizes = self._on, self._band_sizes
        at_edge = {
            "firstCol": on["firstColumn"] and column == 0,
            "lastCol": on["lastColumn"] and column == columns - 1,
            "firstRow": on["firstRow"] and row == 0,
            "lastRow": on["lastRow"] and row == rows - 1,
        }
        edges = [name for name, is_there in at_edge.items() if is_there]
        yield "wholeTable"
        if sizes["Col"] and not (on["noVBand"] or at_edge["firstCol"] or at_edge["lastCol"]):
            yield f"band{(column - on['firstColumn']) // sizes['Col'] % 2 + 1}Vert"
        if sizes["Row"] and not (on["noHBand"] or at_edge["firstRow"] or at_edge["lastRow"]):
            yield f"band{(row - on['firstRow']) // sizes['Row'] % 2 + 1}Horz"
        yield from edges
        yield from (name for name, both in _CORNERS.items() if both.issubset(edges))
