"""Settles a Word file's list numbers before conversion, since the converter counts otherwise than Word.

Word counts on through lists that share a definition, and the converter begins each of them again.
"""

from copy import deepcopy
from typing import Any

from docx.oxml import OxmlElement
from docx.oxml.ns import qn

from storage.documents.parsers.archive import Archive, child, value
from storage.documents.parsers.word_styles import Styles
from storage.documents.writers.word_runs import text_of
from tree.errors import Refused

_COUNTED = ".//w:p[not(ancestor::*[local-name()='Fallback'] or w:pPr/w:rPr/w:del or w:pPr/w:rPr/w:moveFrom)]"


def settle_numbers(opened: Any, data: bytes) -> None:
    """Gives each numbered paragraph of `opened`, which is `data`, a list of its own with a fixed label."""
    archive = Archive(data)
    styles = Styles(archive, archive.main())
    items = []
    for paragraph in opened.element.body.xpath(_COUNTED):
        settings = child(paragraph, "pPr")
        if child(settings, "sectPr") is not None and not text_of(paragraph).strip():
            continue  # Word gives a bare section break no number
        label, level = styles.number(settings).strip(), styles.level(settings)
        if "[not read" in label:
            raise Refused("it has a list whose kind of numbers the converter cannot write.")
        if label and value(level, "numFmt") != "bullet":
            items.append((paragraph, _fixed(level, label, *styles.indent(settings))))
    if not items:
        return
    lists = opened.part.numbering_part.element
    taken = lists.xpath("w:num/@w:numId | w:abstractNum/@w:abstractNumId")
    first_list = lists.find(qn("w:num"))
    for id, (paragraph, level) in enumerate(items, max(map(int, taken)) + 1):
        first_list.addprevious(_element("abstractNum", level, abstractNumId=id))
        first_list.addnext(_element("num", _element("abstractNumId", val=id), numId=id))
        place = paragraph.get_or_add_pPr().get_or_add_numPr()
        place.get_or_add_ilvl().val, place.get_or_add_numId().val = 0, id


def _fixed(level: Any, label: str, left: float, first: float) -> Any:
    """A level that looks like this one, and shows the label. The indents are the paragraph's, in points."""
    start = {"hanging" if first < 0 else "firstLine": round(abs(first) * 20)}
    tabs, suffix, side, look = (
        [deepcopy(one)] if (one := child(level, *path)) is not None else []
        for path in (("pPr", "tabs"), ("suff",), ("lvlJc",), ("rPr",))
    )
    settings = _element("pPr", *tabs, _element("ind", left=round(left * 20), **start))
    counting = _element("start", val=1), _element("numFmt", val="decimal")
    return _element("lvl", *counting, *suffix, _element("lvlText", val=label), *side, settings, *look, ilvl=0)


def _element(name: str, /, *children: Any, **attributes: object) -> Any:
    made = OxmlElement(f"w:{name}", {qn(f"w:{key}"): str(one) for key, one in attributes.items()})
    made.extend(children)
    return made
