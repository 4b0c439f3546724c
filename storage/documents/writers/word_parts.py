"""Builds headings, list items and tables in a Word document's own styles, or plain ones where it has none."""

import re
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.oxml.table import CT_Tbl
from docx.parts.numbering import NumberingPart
from docx.shared import Emu, Inches, Pt, Twips
from docx.table import Table
from docx.text.paragraph import Paragraph

from storage.documents.writers.prose import Spans, text_of

GAP = Pt(8)
INDENT = 360  # twentieths of a point, for each level of a list
_FIGURE = re.compile(r"[^\w]{0,3}[0-9][0-9.,\s]*[^\w]{0,3}")
_SIDES = {"center": WD_ALIGN_PARAGRAPH.CENTER, "right": WD_ALIGN_PARAGRAPH.RIGHT}


def element(name: str, *children: Any, **attributes: object) -> Any:
    made = OxmlElement(f"w:{name}", {qn(f"w:{key}"): str(value) for key, value in attributes.items()})
    made.extend(children)
    return made


def write(paragraph: Paragraph, spans: Spans, look: Any = None, bold: bool = False) -> None:
    """Adds the text to the paragraph. `look` is the `w:rPr` of the text that it stands in for."""
    for span in spans:
        run = paragraph.add_run(span.text)
        if look is not None:
            run._r.insert(0, deepcopy(look))
        if span.bold or bold:
            run.bold = True
        if span.italic:
            run.italic = True


class Parts:
    def __init__(self, document: Any) -> None:
        self.document = document
        self.styles = {(style.name or "").lower(): style for style in document.styles}
        self.made_styles: set[str] = set()
        self._own_lists: dict[bool, int] = {}
        self._copies: dict[str, int] = {}  # by style
        used = "./w:tbl{}/w:tblPr/w:tblStyle/@w:val"
        body = document.element.body
        self._table_styles = body.xpath(used.format("[w:tr/w:trPr/w:tblHeader]")) or body.xpath(
            used.format("")
        )

    def paragraph(self, style: Any = None) -> Paragraph:
        """A paragraph that is not yet in the document."""
        made = Paragraph(element("p"), self.document._body)
        if style is not None:
            made._p.style = style.style_id
        return made

    def heading_style(self, level: int) -> Any:
        if (name := f"heading {level}") not in self.styles:
            style = self.styles[name] = self.document.styles.add_style(
                name.title(), WD_STYLE_TYPE.PARAGRAPH, builtin=True
            )
            style.base_style, style.font.bold = self.styles.get("normal"), True
            style.font.size = {1: Pt(15), 2: Pt(12)}.get(level)
            spacing = style.paragraph_format
            spacing.space_before, spacing.space_after, spacing.keep_with_next = Pt(12), Pt(4), True
            style.element.pPr.append(element("outlineLvl", val=level - 1))
            self.made_styles.add(style.style_id)
        return self.styles[name]

    def is_spaced(self, paragraph: Paragraph) -> bool:
        """Whether such paragraphs stand apart. Many letters do that with empty ones instead."""
        holders, style = [paragraph._p], paragraph.style
        while style is not None and style.element not in holders:
            holders.append(style.element)
            style = style.base_style
        holders += self.document.styles.element.xpath("w:docDefaults/w:pPrDefault")
        spacings = [one for holder in holders for one in holder.findall(f"{qn('w:pPr')}/{qn('w:spacing')}")]
        for side in (qn("w:before"), qn("w:after")):
            if next((one.get(side) for one in spacings if one.get(side)), "0") != "0":
                return True
        return False

    def list_style(self, numbered: bool, depth: int) -> Any:
        """The template's style for such a list, if it has one that brings its own marks."""
        name = f"list {'number' if numbered else 'bullet'} {depth}".removesuffix(" 1")
        style = self.styles.get(name)
        return style if style is not None and self._level(style) is not None else None

    def new_list(self, style: Any, depth: int, start: int | None) -> tuple[int, int]:
        """Begins a list, numbered from `start` or with bullets. Returns Word's id of it, and the level."""
        if style is None:
            definition, level = self._own_list(start is not None), min(depth, 9) - 1
        else:
            definition, level = self._list_like(style), 0
        made = self._numbering().add_num(definition)
        if start is not None:
            made.add_lvlOverride(level).add_startOverride(start)
        return made.numId, level

    def _level(self, style: Any) -> Any:
        """The `w:lvl` that gives the style its marks, if there is one."""
        for id in style.element.xpath("w:pPr/w:numPr/w:numId/@w:val"):
            numbering = self._numbering()
            used = f"w:num[@w:numId={int(id)}]"
            shared = f"w:abstractNum[@w:abstractNumId=../{used}/w:abstractNumId/@w:val]"
            linked = f"w:abstractNum[w:styleLink/@w:val=../{shared}/w:numStyleLink/@w:val]"
            holders = (f"{used}/w:lvlOverride", linked, shared)
            levels = [one for holder in holders for one in numbering.xpath(f"{holder}/w:lvl")]
            named = (
                one.get(qn("w:ilvl"))
                for one in levels
                if any(name.get(qn("w:val")) == style.style_id for name in one.findall(qn("w:pStyle")))
            )
            depth = next(named, next(iter(style.element.xpath("w:pPr/w:numPr/w:ilvl/@w:val")), "0"))
            return next((one for one in levels if one.get(qn("w:ilvl")) == depth), None)
        return None

    def _list_like(self, style: Any) -> int:
        """A definition that looks like the style's. Lists that shared one would share their count."""
        if style.style_id not in self._copies:
            level = deepcopy(self._level(style))
            level.set(qn("w:ilvl"), "0")
            for tie in [*level.iterchildren(qn("w:pStyle"), qn("w:lvlRestart"))]:
                level.remove(tie)
            for label in level.iterchildren(qn("w:lvlText")):
                pattern, numbers = re.subn("%[1-9]", "%1", label.get(qn("w:val"), ""))
                label.set(qn("w:val"), "%1." if numbers > 1 else pattern)  # "2.1" would pass for a clause
            self._copies[style.style_id] = self._define(level)
        return self._copies[style.style_id]

    def _define(self, *levels: Any) -> int:
        numbering = self._numbering()
        id = max(map(int, numbering.xpath("w:abstractNum/@w:abstractNumId")), default=0) + 1
        earlier = len(numbering.xpath("w:numPicBullet | w:abstractNum"))
        numbering.insert(earlier, element("abstractNum", *levels, abstractNumId=id))
        return id

    def _numbering(self) -> Any:
        part = self.document.part
        if not any(link.reltype == RELATIONSHIP_TYPE.NUMBERING for link in part.rels.values()):
            empty = parse_xml(f"<w:numbering {nsdecls('w')}/>")
            made = NumberingPart(
                PackURI("/word/numbering.xml"), CONTENT_TYPE.WML_NUMBERING, empty, part.package
            )
            part.relate_to(made, RELATIONSHIP_TYPE.NUMBERING)
        return part.numbering_part.element

    def _own_list(self, numbered: bool) -> int:
        if numbered not in self._own_lists:
            levels = (
                element(
                    "lvl",
                    element("start", val=1),
                    element("numFmt", val="decimal" if numbered else "bullet"),
                    element("lvlText", val=f"%{level + 1}." if numbered else "•–"[level % 2]),
                    element("pPr", element("ind", left=INDENT * (level + 1), hanging=INDENT)),
                    ilvl=level,
                )
                for level in range(9)
            )
            self._own_lists[numbered] = self._define(*levels)
        return self._own_lists[numbered]

    def room(self, paragraph: Any = None) -> Emu:
        """The width that a picture or a table can take there: its cell's, or else its page's."""
        body = self.document.element.body
        later = [] if paragraph is None else paragraph.xpath("(.//w:sectPr | following::w:sectPr)[1]")
        page = next(iter(later), body.sectPr)
        width: int = Inches(6.5)
        if page is not None and page.page_width:
            width = Emu(page.page_width - (page.left_margin or 0) - (page.right_margin or 0))
            width = Emu(width // int(next(iter(page.xpath("w:cols/@w:num")), 1)))
        for cell in [] if paragraph is None else paragraph.xpath("ancestor::w:tc[1]"):
            own = cell.width or width // len(cell.getparent().tc_lst)
            return Emu(max(min(own, width) - Twips(240), Inches(0.5)))
        return Emu(width)

    def grid(self, rows: int, shares: Sequence[float], width: int) -> Table:
        """A table without lines, not yet in the document, whose columns have these shares of the width."""
        table = Table(CT_Tbl.new_tbl(rows, len(shares), Emu(width)), self.document._body)
        table.autofit = False
        widths = [Emu(int(width * share / sum(shares))) for share in shares]
        for column, own in zip(table.columns, widths, strict=True):
            column.width = own
        for row in table._tbl.tr_lst:
            for cell, own in zip(row.tc_lst, widths, strict=True):
                cell.width = own
                spacing = Paragraph(cell.p_lst[0], table).paragraph_format
                spacing.space_before = spacing.space_after = Pt(2)
        return table

    def table(
        self,
        rows: Sequence[Sequence[Spans]],
        aligned: Sequence[str],
        width: int,
        look: Any = None,
        shares: Sequence[float] = (),
        together: int = 0,
    ) -> Table:
        """A table whose first row holds its headings, and comes again on each page.

        One with no more rows than `together` is kept on one page.
        """
        columns = [[text_of(row[at]) for row in rows] for at in range(len(rows[0]))]
        table = self.grid(len(rows), shares or [share_of(column) for column in columns], width)
        sides = [side or _side(column[1:]) for side, column in zip(aligned, columns, strict=True)]
        if self._table_styles:
            table._tbl.tblStyle_val = self._table_styles[0]
        else:
            lines = (element(at, val="single", sz=4, color="BFC5CC") for at in ("top", "bottom", "insideH"))
            table._tbl.tblPr.find(qn("w:tblLayout")).addprevious(element("tblBorders", *lines))
        for number, (row, texts) in enumerate(zip(table._tbl.tr_lst, rows, strict=True)):
            row.get_or_add_trPr().extend(
                map(element, ["cantSplit"] if number else ["cantSplit", "tblHeader"])
            )
            for cell, spans, side, before in zip(row.tc_lst, texts, sides, ["", *sides], strict=False):
                paragraph = Paragraph(cell.p_lst[0], table)
                paragraph.alignment = _SIDES.get(side, WD_ALIGN_PARAGRAPH.LEFT)
                write(paragraph, spans, look, bold=not number)
                if not number or number < len(rows) - 1 < together:
                    paragraph.paragraph_format.keep_with_next = True
                if side != "right" and before == "right":  # or a figure would touch the next column's words
                    paragraph.paragraph_format.left_indent = GAP
                if not number and not self._table_styles:
                    cell.get_or_add_tcPr().append(element("shd", val="clear", color="auto", fill="EEF1F5"))
        return table

    def gap(self) -> Paragraph:
        """A low empty paragraph, since a table has no space of its own below it."""
        made = self.paragraph()
        spacing = made.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(0), Pt(0), GAP
        return made


def share_of(texts: Sequence[str]) -> float:
    """How wide a column wants to be: no word is broken, and a long text wraps."""
    longest_word = max((len(word) for text in texts for word in text.split()), default=1)
    return 4 + max(min(longest_word, 30), min(max(map(len, texts[1:] or texts)), 40))


def _side(cells: Sequence[str]) -> str:
    filled = [cell for cell in cells if cell]
    return "right" if filled and all(map(_FIGURE.fullmatch, filled)) else ""
