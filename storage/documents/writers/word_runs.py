"""Reads a Word paragraph character by character, and writes into it without moving anything else."""

import io
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import nsmap, qn

# Noncharacters, for what has a place in a paragraph and is not its text: a picture or a page break, the
# start and the end of a link, a field or a content control, and a field's workings.
OBJECT, OPEN, CLOSE, WORKINGS = _NOT_TEXT = "\ufdd4", "\ufdd5", "\ufdd6", "\ufdd7"
_CHARACTERS = {
    qn("w:br"): "\n",
    qn("w:cr"): "\n",
    qn("w:tab"): "\t",
    qn("w:ptab"): "\t",
    qn("w:noBreakHyphen"): "\u2011",
    qn("w:softHyphen"): "\u00ad",
    qn("w:instrText"): WORKINGS,
}
_FIELD_MARKS = {"begin": OPEN, "end": CLOSE}
_RUN, _TEXT, _LOOK, _FIELD_MARK = qn("w:r"), qn("w:t"), qn("w:rPr"), qn("w:fldChar")
_HOLDERS = (qn("w:hyperlink"), qn("w:fldSimple"), qn("w:sdt"))
_UNSEEN = tuple(qn(f"w:{name}") for name in ("pPr", "rPr", "del", "moveFrom", "lastRenderedPageBreak"))
_RECOMPUTED = re.compile(r"\s*(?:PAGE|NUMPAGES|SECTIONPAGES|DATE|TIME|SAVEDATE|FILENAME)\b", re.IGNORECASE)


class Unit(NamedTuple):
    character: str
    node: Any  # a child of a run, or what holds runs
    at: int = 0  # in the node's text

    @property
    def is_text(self) -> bool:
        return self.character not in _NOT_TEXT

    @property
    def look(self) -> Any:
        return self.node.getparent().find(_LOOK)


def units_of(paragraph: Any) -> list[Unit]:
    """A text box is one object. A page number and its like are not text, since each saving may change them."""
    found, recomputed = [], list[bool]()
    for unit in _units(paragraph):
        if unit.character == OPEN:
            recomputed.append(bool(_RECOMPUTED.match(unit.node.get(qn("w:instr"), ""))))
        elif recomputed and unit.character == CLOSE:
            recomputed.pop()
        elif recomputed and unit.node.tag == qn("w:instrText"):
            recomputed[-1] |= bool(_RECOMPUTED.match(unit.node.text or ""))
        found.append(unit._replace(character=WORKINGS) if any(recomputed) and unit.is_text else unit)
    return found


def _units(parent: Any) -> Iterator[Unit]:
    for node in parent:
        if node.tag in _UNSEEN:
            continue
        if node.tag in _HOLDERS:
            yield from (Unit(OPEN, node), *_units(node), Unit(CLOSE, node))
        elif parent.tag != _RUN:
            yield from _units(node)
        elif node.tag == _TEXT:
            yield from (Unit(character, node, at) for at, character in enumerate(node.text or ""))
        elif node.tag == _FIELD_MARK:
            yield Unit(_FIELD_MARKS.get(node.get(qn("w:fldCharType")), WORKINGS), node)
        elif node.get(qn("w:type")) in ("page", "column"):
            yield Unit(OBJECT, node)
        else:
            yield Unit(_CHARACTERS.get(node.tag, OBJECT), node)


def text_of(paragraph: Any) -> str:
    """With its line breaks and tabs."""
    return "".join(unit.character for unit in units_of(paragraph) if unit.is_text)


def form_of(look: Any) -> tuple[Any, ...]:
    """A run's formatting, in a form that can be compared."""
    parts = () if look is None else look.iterdescendants()
    return tuple((part.tag, *sorted(part.attrib.items())) for part in parts)


def replace(paragraph: Any, start: int, end: int, text: str) -> None:
    """Replaces some of the text. The new takes the formatting with which the old began."""
    units = units_of(paragraph)
    places = [at for at, unit in enumerate(units) if unit.is_text]
    if text:
        near = places[start : start + 1] or places[-1:]
        at = places[start] if start < len(places) else len(units)
        _put(paragraph, at, [_run(units[near[0]].look if near else None, text)])
    old = [unit for unit in units_of(paragraph) if unit.is_text][start + len(text) : end + len(text)]
    for _, node, at in reversed(old):
        if node.tag == _TEXT:
            _set_text(node, node.text[:at] + node.text[at + 1 :])
        else:
            node.getparent().remove(node)


def insert(paragraph: Any, offset: int, model: Sequence[Unit], at: int, runs: Sequence[Any]) -> None:
    """Puts runs at an offset in the text, among the objects there as unit `at` stands in the template's `model`.

    A run that the template formats like the character beside it is formatted as that character is now.
    """
    units = units_of(paragraph)
    places = [-1, *(n for n, unit in enumerate(units) if unit.is_text), len(units)]
    first, last = places[offset], places[offset + 1]
    before = max((n for n in range(at) if model[n].is_text), default=-1)
    after = next((n for n in range(at, len(model)) if model[n].is_text), len(model))
    looks = {
        form_of(model[was].look): units[now].look
        for was, now in ((after, last), (before, first))
        if 0 <= was < len(model) and 0 <= now < len(units)
    }
    for run in runs:
        if run.tag == _RUN and (form := form_of(run.find(_LOOK))) in looks:
            run[:] = [*_run(looks[form]), *(node for node in run if node.tag != _LOOK)]
    place = first + 1
    for passed in (unit.character for unit in model[before + 1 : at] if unit.character != WORKINGS):
        place = next((n + 1 for n in range(place, last) if units[n].character == passed), place)
    is_inside = at < len(model) and model[at].character == CLOSE
    while place < last and units[place].character in ((WORKINGS,) if is_inside else (WORKINGS, CLOSE)):
        place += 1
    _put(paragraph, place, runs)


def like(unit: Unit, text: str) -> Any:
    """A run of the text, formatted as the unit is."""
    return _run(unit.look, text)


def copied(units: Sequence[Unit], source: Any, target: Any) -> list[Any]:
    """Runs that hold these units of the part `source`, for the part `target`."""
    made: list[Any] = []
    holder: Any = None
    last: Any = None
    for _, node, at in units:
        if holder is not None:
            holder = None if node is holder else holder
        elif node.tag in _HOLDERS:
            made.append(deepcopy(holder := node))
        elif node is last:
            made[-1][-1].text += node.text[at]
        else:
            made.append(_run(node.getparent().find(_LOOK)))
            made[-1].append(deepcopy(last := node))
            if node.tag == _TEXT:
                _set_text(made[-1][-1], node.text[at])
    for node in (node for one in made for node in one.iter()):
        for name in (name for name in node.attrib if name.startswith(f"{{{nsmap['r']}}}")):
            node.set(name, _related(source.rels[node.get(name)], target))
    return made


def _related(link: Any, target: Any) -> str:
    if link.is_external:
        return str(target.relate_to(link.target_ref, link.reltype, is_external=True))
    if link.reltype == RELATIONSHIP_TYPE.IMAGE:
        return str(target.get_or_add_image(io.BytesIO(link.target_part.blob))[0])
    raise ValueError("only a picture or a link can come with a signature")


def _run(look: Any, text: str = "") -> Any:
    run: Any = OxmlElement("w:r")
    run.text = text  # this makes elements of its breaks and tabs
    if look is not None:
        run.insert(0, deepcopy(look))
    return run


def _set_text(node: Any, text: str) -> None:
    node.text = text
    node.set(qn("xml:space"), "preserve")


def _put(paragraph: Any, place: int, runs: Sequence[Any]) -> None:
    """Puts runs before the unit with that number, and cuts its run in two if need be."""
    units = units_of(paragraph)
    if place == len(units):
        paragraph.extend(runs)
        return
    character, node, at = units[place]
    if node.tag in _HOLDERS and character == CLOSE:
        next(node.iterchildren(qn("w:sdtContent")), node).extend(runs)
        return
    following = node if node.tag in _HOLDERS else node.getparent()
    if node.tag not in _HOLDERS:
        if at:
            node.addprevious(head := deepcopy(node))
            _set_text(head, node.text[:at])
            _set_text(node, node.text[at:])
        if earlier := [one for one in node.itersiblings(preceding=True) if one.tag != _LOOK]:
            following.addprevious(half := _run(following.find(_LOOK)))
            half.extend(reversed(earlier))
    for run in runs:
        following.addprevious(run)
