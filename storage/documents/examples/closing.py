"""Keeps a letter's closing lines on the page that has its signatures."""

from collections.abc import Sequence
from typing import Any

from docx.oxml.ns import qn

from storage.documents.examples.package import find, text_of

MAX_BLOCKS = 12  # paragraphs and tables that are kept together
MAX_ROWS = 6  # a longer table holds more than signatures
MAX_LINES = 2  # such as "Yours sincerely," and the firm's name
MAX_LETTERS = 60  # in such a line


def keep_closing(body: Any, signed: Sequence[Any]) -> None:
    """Ties the last signatures to each other and to the short lines above. `signed` are their paragraphs."""
    holders = {one for paragraph in signed for one in (paragraph, *paragraph.iterancestors())}
    blocks = find(body, "w:p | w:tbl")
    last = max((at for at, one in enumerate(blocks) if one in holders), default=-1)
    lines = 0
    for block in blocks[: last + 1][::-1][:MAX_BLOCKS]:
        rows = find(block, "w:tr")
        if block.tag == qn("w:tbl") and (block not in holders or len(rows) > MAX_ROWS):
            return
        if block not in holders and (text := text_of(block).strip()):
            lines += 1
            is_body = find(block, "w:pPr/w:numPr") or (lines > 1 and text.endswith("."))
            if is_body or lines > MAX_LINES or len(text) > MAX_LETTERS:
                return
        parts = rows or [block]
        for part in parts[:-1] if block is blocks[last] else parts:
            for paragraph in part.iter(qn("w:p")):
                paragraph.get_or_add_pPr().keepNext_val = True
