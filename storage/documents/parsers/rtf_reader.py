"""Turns RTF's groups and control words into paragraphs and tables."""

import codecs
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from lxml import etree

from storage.documents.parsers import colours, symbols, text_looks, text_marks
from storage.documents.parsers.archive import Element
from storage.documents.parsers.equations import equation
from storage.documents.parsers.flat_text import Slot, Story
from storage.documents.parsers.grid import Paint
from storage.documents.parsers.picture_pages import Pictures
from storage.documents.parsers.rtf_groups import Group
from storage.documents.parsers.rtf_header import colour_table, font_table
from storage.documents.parsers.text_looks import LOWERED, PLAIN, RAISED, SPECK, Look
from storage.documents.parsers.text_marks import not_read
from storage.documents.parsers.word_styles import EMPHASES, shift_of

_CHARACTERS = {
    **dict(tab="\t", line="\n", emdash="—", endash="–", bullet="•", lquote="‘", rquote="’"),  # noqa: C408
    **dict(ldblquote="“", rdblquote="”", emspace=" ", enspace=" ", qmspace=" ", chpgn="#"),  # noqa: C408
    "~": "\u00a0",
    "_": "-",
    "page": "\n",
    "column": "\n",
    "chdate": "[today's date]",
    "chtime": "[the time]",
}
# Groups that show nothing, or that repeat another in older terms. Any other optional group is reported.
UNSEEN = re.compile(
    r".*tbl|.*table|stylesheet|info|generator|pn|pnseclvl|def[cp]\w+|latentstyles|themedata|colorschememapping"
    r"|datastore|datafield|docvar|userprops|bkmk\w+|atn\w+|atrf\w+|a?ftn(sep|sepc|cn)|xe|tc|nonshppict|nonesttables"
    r"|mmathPr|wgrffmtfilter|fchars|lchars|template|\w*password\w*|xml\w+|factoidname|htmltag|mhtmltag|old\w+props"
    r"|mv[ft][ml]|prot(start|end)|background|ts|cs|ds|hyphen|picprop|fldtype|mailmerge|flymaincnt\w*|fly\w+|pgdscno"
    r"|updnprop|keycode|linkval|listpicture|saftnnar|writereservhash"
)
_UNDERLINE = re.compile(r"ul(d|db|w|none|(th)?l?dashd*|thd?|h?wave|uldbwave)?")
_FRAME = re.compile(r"pos(neg)?[xy]|posx[cior]|posy[tcb]|absw")
_COLOURED = {"cf": "colour", "highlight": "highlight", "chcbpat": "shade", "cb": "shade"}
_CELL_PAINT = ("clcbpat", "clcfpat", "clshdng", "cldglu", "cldgll")
_TRANSPARENT = ("shppict", "nesttableprops", "ud", "fldinst")


@dataclass
class _State:
    story: Story
    look: Look = PLAIN
    font: int | None = None
    deleted: bool = False
    inserted: bool = False
    deleter: int = 0
    inserter: int = 0
    depth: int = 0
    heading: int = 0
    level: int = 0  # in a list
    indent: tuple[int, int] = (0, 0)
    listed: bool = False
    framed: bool = False
    shade: str = ""  # the paragraph's
    fallback: int = 1  # how many characters follow a Unicode one, for readers that do not know it


class Reader:
    def __init__(self, root: Group) -> None:
        self.pictures, self.tracked, self.margins = Pictures(), False, list[list[str]]()
        words = root.words()
        self._default_font, self._code_page = words.get("deff"), "mac-roman" if "mac" in words else "cp1252"
        with suppress(LookupError):
            self._code_page = codecs.lookup(f"cp{words.get('ansicpg')}").name
        self._fonts = {
            number: font for table in root.groups("fonttbl") for number, font in font_table(table).items()
        }
        self._colours = dict(
            enumerate(one for table in root.groups("colortbl") for one in colour_table(table))
        )
        self._backdrop = colours.UNKNOWN if any(root.groups("shp")) or any(root.groups("do")) else ""
        self._paint, self._height = dict[str, int](), 0  # of the cell and the row that are being defined
        self._picture_keys = {id(picture): str(at) for at, picture in enumerate(root.groups("pict"))}
        self._slots: dict[int, list[Slot]] = {}  # by whether the table is a nested one
        self._counts = Counter[str]()
        self._nested, self._left, self._merges = False, 0, set[str]()  # of the row that is being defined
        self._floats = False
        self._labelled, self._label, self._author, self._surrogate = False, "", "", ""
        names = (one for table in root.groups("revtbl") for one in table.items if isinstance(one, Group))
        self._revisers = dict(enumerate(" ".join(self.lines(one)).rstrip(";") for one in names))

    def lines(self, group: Group) -> list[str]:
        story, outer = Story(self._backdrop), (self._slots, self._labelled, self._label)
        self._slots, self._label = {}, ""
        self._walk(group, state := self._with_font(_State(story), self._default_font))
        if self._label:  # the last paragraph needs no end mark
            self._end_paragraph(state, 0)
        self._slots, self._labelled, self._label = outer
        return story.lines()

    def _walk(self, group: Group, state: _State) -> None:
        held, skip = bytearray(), 0  # a character's bytes can come as several items
        for item in group.items:
            if isinstance(item, bytes):
                held += item[skip:]
                skip = max(skip - len(item), 0)
                continue
            self._text(held, state)
            if isinstance(item, Group):
                self._group(item, replace(state))
                skip = 0
            else:
                self._word(*item, state)
                skip = state.fallback if item[0] == "u" else 0
        self._text(held, state)

    def _text(self, held: bytearray, state: _State) -> None:
        if held:
            code_page = self._fonts.get(state.font, ("", ""))[1] or self._code_page
            self._add(held.decode("latin-1" if state.look.font else code_page, "replace"), state, state.look)
            held.clear()

    def _add(self, text: str, state: _State, look: Look | None = None) -> None:
        look = look or state.look.for_mark()
        if state.deleted or state.inserted:
            inserter = self._revisers.get(state.inserter, "") if state.inserted else None
            deleter = self._revisers.get(state.deleter, "") if state.deleted else None
            look = look._replace(change=text_marks.change(inserter, deleter))
        state.story.add(text, look)

    def _with_font(self, state: _State, font: int | None) -> _State:
        state.font, state.look = font, state.look._replace(font=self._fonts.get(font, ("", ""))[0])
        return state

    def _word(self, name: str, number: int | None, state: _State) -> None:
        on = number != 0
        if name in _CHARACTERS:
            self._add(_CHARACTERS[name], state, state.look._replace(font=""))
        elif name == "u":
            pair, self._surrogate = self._surrogate + chr((number or 0) % 0x10000), ""
            if "\ud800" <= pair[-1] < "\udc00":
                self._surrogate = pair[-1]
            else:
                text = pair.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
                self._add(text, state, state.look)
        elif name == "uc":
            state.fallback = number or 0
        elif name == "f":
            self._with_font(state, number)
        elif name == "plain":
            state.look, state.deleted, state.inserted = PLAIN, False, False
            self._with_font(state, self._default_font)
        elif name in ("super", "sub", "nosupersub"):
            state.look = state.look._replace(
                shift={"super": RAISED, "sub": LOWERED}.get(name, 0) if on else 0
            )
        elif name in ("up", "dn"):
            height = 6 if number is None else number
            state.look = state.look._replace(shift=shift_of(height if name == "up" else -height))
        elif name in ("strike", "striked"):
            state.look = state.look._replace(struck=on)
        elif name in _COLOURED:
            changes: dict[str, Any] = {_COLOURED[name]: self._colours.get(number, "") if number else ""}
            state.look = state.look._replace(**changes)
        elif name.startswith("ul") and _UNDERLINE.fullmatch(name):
            state.look = state.look._replace(underlined=on and name != "ulnone")
        elif name == "chbrdr" or (name in ("brdrnone", "brdrnil") and state.look.boxed):
            state.look = state.look._replace(boxed=name == "chbrdr")
        elif name in EMPHASES and text_looks.is_meant(EMPHASES[name]):
            changes = {EMPHASES[name]: on}
            state.look = state.look._replace(**changes)
        elif name == "caps":
            state.look = state.look._replace(capitals=on)
        elif name == "fs":
            state.look = state.look._replace(tiny=0 < (number or 0) <= 2 * SPECK)
        elif name == "v":
            state.look = state.look._replace(hidden=on)
        elif name in ("deleted", "revised"):
            self.tracked = self.tracked or on
            state.deleted = on if name == "deleted" else state.deleted
            state.inserted = on if name == "revised" else state.inserted
        elif name == "revauth":
            state.inserter = number or 0
        elif name == "revauthdel":
            state.deleter = number or 0
        else:
            self._structure(name, number or 0, state)

    def _structure(self, name: str, number: int, state: _State) -> None:
        story, slots = state.story, self._slots.setdefault(self._nested, [])
        if name in ("par", "\n", "\r", "sect"):
            if state.deleted:
                self._add(" ", state)
                self._labelled, self._label = False, ""  # it joins the next paragraph, and takes that one's
            else:
                if name == "sect" and not story.has_text:  # Word gives a bare section break no number
                    self._label = ""
                self._end_paragraph(state, state.depth)
        elif name == "pard":
            state.depth = state.heading = state.level = 0
            state.listed, state.shade, state.framed, state.indent = False, "", False, (0, 0)
        elif name in ("li", "lin", "fi"):
            state.indent = (state.indent[0], number) if name == "fi" else (number, state.indent[1])
        elif _FRAME.fullmatch(name):
            state.framed = state.framed or number != 0 or name[-1] not in "xyw"
        elif name == "cbpat":
            state.shade = self._colours.get(number, "")
        elif name in _CELL_PAINT:
            self._paint[name] = number
        elif name == "trrh":
            self._height = number
        elif name == "ilvl":
            state.level = min(number, 8)
        elif name == "ls":
            state.listed = number > 0
        elif name in ("intbl", "itap"):
            state.depth = number if name == "itap" else state.depth or 1
        elif name == "outlinelevel":
            state.heading = number + 1 if 0 <= number < 9 else 0
        elif name in ("cell", "nestcell"):
            depth = 1 if name == "cell" else max(state.depth, 2)
            self._end_paragraph(state, depth)
            story.end_cell(depth)
        elif name in ("row", "nestrow"):
            story.end_row(1 if name == "row" else max(state.depth, 2), slots, self._height, self._floats)
        elif name == "trowd":
            slots.clear()
            self._left, self._height, self._floats = 0, 0, False
        elif name.startswith("tpos"):
            self._floats = True
        elif name == "trleft":
            self._left = number
        elif name in ("clvmrg", "clmrg"):
            self._merges.add(name)
        elif name == "cellx":
            left, merges = slots[-1].right if slots else self._left, self._merges
            slots.append(Slot(left, number, "clvmrg" in merges, self._cell_paint(), "clmrg" in merges))
            self._merges, self._paint = set(), {}

    def _cell_paint(self) -> Paint:
        back, fore = (self._colours.get(self._paint.get(name, -1), "") for name in ("clcbpat", "clcfpat"))
        shade = colours.patterned(back, fore, max(self._paint.get("clshdng", 0), 0) / 10_000)
        return Paint(shade, len(self._paint.keys() & {"cldglu", "cldgll"}))

    def _end_paragraph(self, state: _State, depth: int) -> None:
        """Ends a paragraph with the label that the file spells out, and reports one that is missing."""
        missing = state.listed and not self._labelled and state.story.has_text
        is_bullet = len(self._label) == 1 and (self._label == "o" or not self._label.isalnum())
        label = "  " * state.level + self._label if is_bullet else self._label
        if state.look.hidden and not state.story.shows_text and not label.startswith("[hidden"):
            label = text_marks.hidden_label(label, state.story.has_text)
        state.story.end_paragraph(
            depth,
            not_read("a bullet or a number") if missing else label,
            state.heading,
            state.shade,
            state.framed,
            state.indent,
        )
        self._labelled, self._label = False, ""

    def _group(self, group: Group, state: _State) -> None:
        name = group.name
        if name == "field":
            self._field(group, state)
        elif name == "formfield":
            self._form(group, state)
        elif name in ("listtext", "pntext"):
            label, self._labelled = " ".join(self.lines(group)), True
            self._label = symbols.bullet(label, "") if "not read" in label else label
        elif name == "upr":
            for unicode in group.groups("ud"):
                self._walk(unicode, state)
        elif name == "atnauthor":
            self._author = " ".join(self.lines(group))
        elif re.fullmatch(r"(header|footer)[lrf]?", name):
            margin = [f"[{name[:6].capitalize()}]", *self.lines(group)]
            if margin[1:] and margin not in self.margins:
                self.margins.append(margin)
        elif (mark := self._mark(group)) is not None:
            self._add(mark, state)
        elif name in _TRANSPARENT or not (group.optional or UNSEEN.fullmatch(name)) or _formats_text(group):
            outer, self._nested = self._nested, self._nested or name == "nesttableprops"
            self._walk(group, state)
            self._nested = outer
        elif not UNSEEN.fullmatch(name):
            self._add(text_marks.unknown(name), state)

    def _mark(self, group: Group) -> str | None:
        name, words = group.name, group.words() if group.name in ("footnote", "pict") else {}
        if name == "footnote":
            kind = "endnote" if "ftnalt" in words else "footnote"
            self._counts[kind] += 1
            return text_marks.aside(f"{kind} {self._counts[kind]}", self.lines(group))
        if name == "annotation":
            return text_marks.comment(self._author, self.lines(group))
        if name == "pict":
            return self.pictures.mark(
                self._picture_keys[id(group)], viewable="pngblip" in words or "jpegblip" in words
            )
        if name == "object":
            program = " ".join(line for one in group.groups("objclass") for line in self.lines(one))
            return not_read(f"an embedded object ({program})")
        if name == "mmath":
            return equation(self._math(group, etree.Element("oMath")))
        if name in ("shp", "shpgrp", "do"):
            return self._shape(group)
        return None

    def _shape(self, shape: Group) -> str:
        parts = list(shape.groups("shpinst")) or [shape]
        boxes = [box for part in parts for name in ("shptxt", "dptxbxtext") for box in part.groups(name)]
        found = [text_marks.aside("text box", self.lines(box)) for box in boxes]
        for setting in (one for part in parts for one in part.groups("sp")):
            name, value = (next(setting.groups(one), Group()) for one in ("sn", "sv"))
            if name.raw().strip() == b"gtextUNICODE":
                found.append(text_marks.aside("watermark or WordArt", self.lines(value)))
            elif name.raw().strip() == b"pib":
                found += [self._mark(picture) or "" for picture in value.groups("pict")]
        return "".join(found) or not_read("a drawn line or shape")

    def _field(self, group: Group, state: _State) -> None:
        fields = state.story.fields
        fields.begin()
        for part in (item for item in group.items if isinstance(item, Group)):
            if part.name == "fldrslt" and self._has_text(part):
                fields.separate()
            if part.name in ("fldinst", "fldrslt"):
                self._walk(part, replace(state))
        self._add(fields.end(), state)

    def _has_text(self, group: Group) -> bool:
        return any(
            self._has_text(item) if isinstance(item, Group) else isinstance(item, bytes) or item[0] == "u"
            for item in group.items
        )

    def _math(self, group: Group, parent: Element) -> Element:
        """Builds a DOCX equation from RTF's groups, which have the same names with an m before each."""
        for item in (one for one in group.items if isinstance(one, Group) and one.name != "mmathPict"):
            if not re.fullmatch(r"m[a-zA-Z]+", item.name):
                if "mr" in item.words():
                    etree.SubElement(parent, "t").text = " ".join(self.lines(item))
                else:
                    self._math(item, parent)
            elif item.name == "mr":
                etree.SubElement(parent, "t").text = " ".join(self.lines(item))
            elif parent.tag.endswith("Pr"):
                etree.SubElement(parent, item.name[1:], val=" ".join(self.lines(item)))
            else:
                self._math(item, etree.SubElement(parent, item.name[1:]))
        return parent

    def _form(self, form: Group, state: _State) -> None:
        words = form.words()
        for item in form.items:
            words |= item.words() if isinstance(item, Group) else {}
        chosen = (words.get("ffdefres") if words.get("ffres", 25) == 25 else words["ffres"]) or 0
        entries = [" ".join(self.lines(entry)) for entry in form.groups("ffl")]
        values = {1: text_marks.box(bool(chosen)), 2: "".join(entries[chosen : chosen + 1])}
        if state.story.fields.open:
            state.story.fields.open[-1].form_value = values.get(words.get("fftype") or 0)


def _formats_text(group: Group) -> bool:
    """Tells whether a group only formats text. In the style sheet, the same words name a style."""
    return group.name in ("cs", "ds", "ts", "intbl") and (not group.optional or group.name == "cs")
