"""Replaces the marks that filling left in a Word document with sections and pictures."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml.ns import qn
from docx.shared import Pt, Twips
from docx.text.paragraph import Paragraph

from storage.documents.writers.prose import Block, blocks_of, text_of
from storage.documents.writers.word_clauses import Clauses
from storage.documents.writers.word_parts import GAP, INDENT, Parts, element, write
from storage.documents.writers.word_pictures import Picture, place

SMALL_TABLE = 8  # rows
# Noncharacters, which `mark_free` takes out of every value.
_MARK = re.compile("\ufdd0([0-9]+)\ufdd1")
_LETTERED = re.compile(r"(?:\(?(?:[a-z]|[ivx]{2,4})\)|\([0-9A-Z]{1,2}\)|[a-z]\.|[0-9]+(?:\.[0-9]+){2,})\s")
Insert = str | Picture  # a section's Markdown, or a picture


def mark(number: int) -> str:
    return f"\ufdd0{number}\ufdd1"


def mark_free(text: str) -> str:
    return text.replace("\ufdd0", "")


def expand(document: Any, inserts: Sequence[Insert]) -> None:
    for table in document.element.body.xpath(".//w:tbl[not(.//w:tr)]"):  # Word would call the file damaged
        table.getparent().remove(table)
    if not inserts:
        return
    parts, clauses = Parts(document), Clauses(document)
    for text in [one for one in document.element.body.iter(qn("w:t")) if "\ufdd0" in (one.text or "")]:
        while found := _MARK.search(text.text):
            run = text.getparent()
            text = _split(text, found.start(), found.end())
            host = Paragraph(next(run.iterancestors(qn("w:p"))), document._body)
            if isinstance(insert := inserts[int(found[1])], str):
                _Section(parts, clauses, host, run).write(blocks_of(mark_free(insert)))
            else:
                place(parts, host, run, insert)
    clauses.keep()


def _split(text: Any, start: int, end: int) -> Any:
    """Ends the run where the mark began. Returns the text after the mark, which is now in a run of its own."""
    run, rest = text.getparent(), deepcopy(text)
    text.text, rest.text = text.text[:start], text.text[end:]
    for one in (text, rest):
        one.set(qn("xml:space"), "preserve")
    look = [] if run.rPr is None else [deepcopy(run.rPr)]
    run.addnext(element("r", *look, rest, *text.itersiblings()))
    return rest


def _is_blank(elements: Sequence[Any]) -> bool:
    wanted = tuple(map(qn, ("w:drawing", "w:pict", "w:object", "w:fldChar")))
    return not any(
        inner.tag in wanted or (inner.tag == qn("w:t") and (inner.text or "").strip())
        for one in elements
        for inner in one.iter()
    )


class _Section:
    """One section, written from where its tag stood. Words before and after the tag stay with its text."""

    def __init__(self, parts: Parts, clauses: Clauses, host: Paragraph, run: Any) -> None:
        self.clauses = clauses
        self.parts, self.host, self.run, self.look = parts, host, run, run.rPr
        self.lists: dict[
            int, tuple[int | None, tuple[int, int]]
        ] = {}  # by depth: the last number, and its list

    def write(self, blocks: list[Block]) -> None:
        if blocks and blocks[0].kind == "paragraph" and not blocks[0].level:
            write(first := self.parts.paragraph(), blocks[0].spans, self.look)
            for run in list(first._p):
                self.run.addnext(run)
                self.run = run
            blocks = blocks[1:]
        if not blocks:
            return
        host, anchor = self.host._p, self.run
        while anchor.getparent() is not host:  # the tag stood in a link or a content control
            anchor = anchor.getparent()
        after, made = list(anchor.itersiblings()), list(self.built(blocks))
        if made[-1].tag != qn("w:p") or (blocks[-1].kind != "paragraph" and not _is_blank(after)):
            made.append(self.like_host()._p)
        made[-1].extend(after)
        for ending in host.xpath("w:pPr/w:sectPr"):
            made[-1].get_or_add_pPr().append(ending)
        self.clauses.sections.append([host, *made])
        for one in reversed(made):
            host.addnext(one)
            self.clauses.added.update(one.iter(qn("w:p")))
        if _is_blank([host]) and not host.xpath(".//w:br | .//w:bookmarkStart | w:pPr/w:pageBreakBefore"):
            self.clauses.emptied.add(host)
        elif not self.parts.is_spaced(self.host):
            self.host.paragraph_format.space_after = GAP

    def built(self, blocks: list[Block]) -> Iterator[Any]:
        levels = sorted({block.level for block in blocks if block.kind == "heading"})
        top, spaced = self.level_above() + 1 if levels else 0, self.parts.is_spaced(self.host)
        for block, following in zip(blocks, [*blocks[1:], None], strict=True):
            if block.kind != "item" and not (block.kind == "paragraph" and block.level):
                self.lists.clear()
            if block.kind == "table":
                room = self.parts.room(self.host._p)
                yield self.parts.table(block.rows, block.aligned, room, self.look, together=SMALL_TABLE)._tbl
                yield self.parts.gap()._p
            elif block.kind == "heading":
                yield self.heading(block, min(top + levels.index(block.level), 6))._p
            elif block.kind == "item":
                yield self.item(block, last=not following or following.kind != "item")._p
            else:
                yield self.paragraph(block, apart=not spaced and following is not None)._p

    def level_above(self) -> int:
        """The level of the template's heading that the section stands under."""
        levels = {style.style_id: name for name, style in self.parts.styles.items()}
        for one in reversed(self.host._p.xpath("preceding::w:p[w:pPr/w:pStyle]")):
            found = re.fullmatch(r"heading ([1-9])", levels.get(one.style, ""))
            if found and one not in self.clauses.added and one not in self.clauses.emptied:
                return int(found[1])
        only_first = "heading 1" in self.parts.styles and "heading 2" not in self.parts.styles
        return 0 if only_first else 1

    def like_host(self) -> Paragraph:
        made = self.parts.paragraph()
        if self.host._p.pPr is not None:
            made._p.append(deepcopy(self.host._p.pPr))
            for once in made._p.xpath("w:pPr/w:sectPr | w:pPr/w:pageBreakBefore"):
                once.getparent().remove(once)
        return made

    def paragraph(self, block: Block, apart: bool) -> Paragraph:
        made = self.like_host()
        write(made, block.spans, self.look)
        if _LETTERED.match(text_of(block.spans)) and self.clauses.styles.counted_in(made._p.pPr):
            self.clauses.unnumber(made._p)  # "(a)" is part of the clause above it
        if block.level:
            made.paragraph_format.left_indent = Twips(INDENT * block.level)
        if apart:
            made.paragraph_format.space_after = GAP
        if block.kind == "rule":
            made = self.parts.paragraph()
            line = element("bottom", val="single", sz=4, space=1, color="BFC5CC")
            made._p.get_or_add_pPr().append(element("pBdr", line))
        if made._p.xpath(".//w:br") and made.alignment == WD_ALIGN_PARAGRAPH.JUSTIFY:
            made.alignment = WD_ALIGN_PARAGRAPH.LEFT  # or Word would stretch each short line
        return made

    def heading(self, block: Block, level: int) -> Paragraph:
        style = self.parts.heading_style(level)
        made, look = self.parts.paragraph(style), None
        if style.style_id in self.parts.made_styles and self.look is not None:
            look = element("rPr", *map(deepcopy, self.look.findall(qn("w:rFonts"))))
        write(made, block.spans, look)
        return made

    def item(self, block: Block, last: bool) -> Paragraph:
        depth, number = block.level, block.number
        style = self.parts.list_style(number is not None, depth)
        self.lists = {at: one for at, one in self.lists.items() if at <= depth}
        before, place = self.lists.get(depth, (None, None))
        if place is None or number != (None if before is None else before + 1):
            place = self.parts.new_list(style, depth, number)
        self.lists[depth] = number, place
        made = self.parts.paragraph(self.host.style if style is None else style)
        self.clauses.items[made._p] = depth
        listed = made._p.get_or_add_pPr().get_or_add_numPr()
        listed.get_or_add_numId().val, listed.get_or_add_ilvl().val = place
        if style is None:
            made.paragraph_format.space_after = GAP if last else Pt(2)
        write(made, block.spans, self.look)
        return made
