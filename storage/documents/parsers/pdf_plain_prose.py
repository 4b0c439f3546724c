"""Tells whether a PDF's page is plain prose, which is all that its text layer can be trusted with.

Each test says what prose is, and whatever fails one is a doubt: its characters, fonts, ink, placing and lines.
"""

import re
import unicodedata
from ctypes import byref, c_float, c_int, c_uint, c_ulong, c_ushort, c_void_p, cast, create_string_buffer
from functools import cache
from typing import Any

from pypdfium2 import raw

from storage.documents.parsers import colours
from storage.documents.parsers.text_looks import SPECK

Box = tuple[float, float, float, float]  # left, bottom, right, top

BULLET = re.compile(r"(?m)^( *)[\uf0b7\uf0a7\uf0d8\uf076](?=\s)")  # as Word sets one, in a font of symbols
_ONLY_A_BULLET = re.compile(r"\s*[•▪◦●■➢\uf0b7\uf0a7\uf0d8\uf076]?\s*")
_NO_MAPPING = "characters that have no known meaning"
_CLAUSE = r"(?i:(?:sub)?section|article|chapter|clause) [\dIVX][\dIVX.]*|[A-Z](?:\.\d+)+"
_LABEL = rf"(?:{_CLAUSE}|[^\w\s]|o|\(?\w{{1,4}}[.)]|\d+(?:\.\d+)*\.?) +(?=[\"“(]?[^\W\d])"  # of a list's item
_LINE = re.compile(rf"(?:{_LABEL})?([^\s\x02\ufffe](?:[^\r\n\x02\ufffe]*[^\s\x02\ufffe])?)")
_SPACE = re.compile(r"\s+")
_SYMBOL_FONT = re.compile(
    rb"(?i)^$|^symbol|\+symbol|dings|dingbats|sorts|math|extra(?!.?(?:bold|light))|greek"
)
_TEXT_FONT = re.compile(  # well-known families, whose "2" is a two
    rb"(?i)(?:^|\+)(?:arial|helvetica|times|calibri|cambria|aptos|courier|verdana|tahoma|georgia|garamond"
    rb"|liberation|carlito|lmroman|cm(?:r|bx|ti|bxti|sl|ss|csc)\d)(?!.*(?:symbol|phonetic|expert|special|pi))"
)
_ORDINAL = re.compile(r"(?:1st|2nd|3rd|\dth) ?")
_IN_A_WORD = re.compile(r"(?<=[A-Za-z])'(?=s\b|[A-Za-z]{2})|(?<=[a-z]{2}s)'(?=\s)")
_KINDS_IN_PROSE = re.compile("L[ulto]|[NP].|S[mco]|Zs")  # not accents that stand alone, nor private glyphs
_ALSO_IN_PROSE = "\t\r\n\x02\ufffe^`\xad\u200b\u2060\ufeffʼ"
_WORD, _LIGATURE = re.compile(r"[^\W\d_]{3}"), re.compile(r"\s*[^\W\d_]{0,3}\s*")
_ALPHABET = 8  # a font that sets so many different letters, one at a time, is one of letters
_BLANK = re.compile("____+")
_MARGIN = 0.09  # of the page's height, where running heads and page numbers stand
_FILLED = (0, 2)  # modes of drawing text. The others draw its outline or nothing, or cut what follows to it
_BLACK = bytes((c_uint * 4)(0, 0, 0, 255))


def _unchecked(function: Any, result: Any = c_int) -> Any:
    """The same function without ctypes' checks of its arguments, which take longer than it does."""
    bare = cast(function, type(function))
    bare.argtypes, bare.restype = None, result
    return bare


# These are called for each word of a page.
_type, _bounds = _unchecked(raw.FPDFPageObj_GetType), _unchecked(raw.FPDFPageObj_GetBounds)
_matrix, _colour = _unchecked(raw.FPDFPageObj_GetMatrix), _unchecked(raw.FPDFPageObj_GetFillColor)
_mode, _size = _unchecked(raw.FPDFTextObj_GetTextRenderMode), _unchecked(raw.FPDFTextObj_GetFontSize)
_font, _letter = _unchecked(raw.FPDFTextObj_GetFont, c_void_p), _unchecked(raw.FPDFText_GetLooseCharBox)
_object = _unchecked(raw.FPDFPage_GetObject, raw.FPDF_PAGEOBJECT)
_unmapped, _marks = _unchecked(raw.FPDFText_HasUnicodeMapError), _unchecked(raw.FPDFPageObj_CountMarks)
_clip = _unchecked(raw.FPDFPageObj_GetClipPath, raw.FPDF_CLIPPATH)
_clip_paths, _blends = _unchecked(raw.FPDFClipPath_CountPaths), _unchecked(raw.FPDFPageObj_HasTransparency)


@cache
def colour_of(rgba: tuple[int, ...]) -> str:
    """Returns a colour as it looks on white paper."""
    return colours.mixed(colours.WHITE, bytes(rgba[:3]).hex(), rgba[3] / 255)


@cache
def _is_of_prose(letter: str) -> bool:
    """Tells whether the text suits prose. The text layer loses the order of right-to-left writing."""
    if letter == "\ufffd" or unicodedata.bidirectional(letter) in ("R", "AL"):
        return False
    return letter in _ALSO_IN_PROSE or bool(_KINDS_IN_PROSE.fullmatch(unicodedata.category(letter)))


def doubt_of(parts: "Parts", layer: Any, text: str) -> str:
    """What the page has that its text may miss or misstate, or nothing. What is not known to be plain is a doubt."""
    used = set(text)
    if not all(map(_is_of_prose, used)) and not all(map(_is_of_prose, set(BULLET.sub("", text)))):
        return _NO_MAPPING
    if len(_BLANK.findall(text)) > 1:
        return "a form"
    handle = layer.raw
    if doubt := parts.doubt():
        return doubt
    # In one font, a character's first use speaks for its others.
    places = range(len(text)) if len(parts.fonts) > 1 else map(text.index, used)
    unmapped = (text[at] for at in places if _unmapped(handle, at) == 1)
    if layer.count_chars() != len(text) or any(one != "'" or not parts.only_apostrophes for one in unmapped):
        return _NO_MAPPING
    return "a table or columns" if _has_columns(handle, text, parts.area) else ""


class Parts:
    """Goes through what is drawn on a page, in order."""

    def __init__(self, page: Any, layer: Any, text: str) -> None:
        self._page, self._layer, self.area = page.raw, layer.raw, page.get_bbox()
        self.only_apostrophes = "'" in text and "'" not in _IN_A_WORD.sub("", text)
        self._previous: Any = None  # the text before this one
        self.fonts: dict[int, bool] = {}  # whether each is named as a font of symbols
        self._of_letters: set[int] = set()  # the fonts that are known to be, by name or by what they spell
        self._unproven: dict[int, set[str]] = {}  # what each other font has set
        self._texts: list[Box] = []
        self.rules: list[Box] = []
        self.coloured: list[Box] = []  # the texts whose colour has a name
        self._last: tuple[float, float, float, int] | None = (
            None  # a text's right edge, baseline, size and font
        )
        # PDFium writes its answers here.
        self._box, self._rgba, self._matrix, self._size = (
            (c_float * 4)(),
            (c_uint * 4)(),
            (c_float * 6)(),
            c_float(),
        )
        self._to_size = byref(self._size)
        self._to_box = [byref(self._box, 4 * at) for at in range(4)]
        self._to_rgba = [byref(self._rgba, 4 * at) for at in range(4)]

    def doubt(self) -> str:
        for at in range(raw.FPDFPage_CountObjects(self._page)):
            kind = _type(part := _object(self._page, at))
            _bounds(part, *self._to_box)
            left, bottom, right, top = self._box[:]
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                blank = right - left < 0.01 or top - bottom < 0.01
                doubt = "" if blank else self._text(part, (left, bottom, right, top))
                self._previous = self._previous if blank else part
            elif kind == raw.FPDF_PAGEOBJ_PATH:
                doubt = self._path(part, (left, bottom, right, top))
            elif kind == raw.FPDF_PAGEOBJ_FORM:
                doubt = "a stamp or a drawing" if raw.FPDFFormObj_CountObjects(part) else ""
            else:
                doubt = "a picture"
            if doubt:
                return doubt
        if any(map(self._says_something, self.rules)):
            return "lines through or between its words"
        # Such a font may be one of symbols, whose "2" is drawn as a minus.
        return "symbols" if self._unproven else ""

    def _text(self, part: Any, box: Box) -> str:
        _matrix(part, self._matrix)
        across, rise, _, up, _, baseline = self._matrix[:]
        if abs(rise) > 0.02 * across or up <= 0:
            return "rotated text"
        _size(part, self._to_size)
        size, font = self._size.value * up, _font(part)
        if size <= SPECK or across < 0.4 * up or not self._is_in_plain_sight(part, box, size):
            return "text that may not be visible"
        self._texts.append(box)
        if font not in self._of_letters and not self._is_legible(part, box, font):
            return "symbols"
        return self._placed(part, box, baseline, size, font)

    def _is_in_plain_sight(self, part: Any, box: Box, size: float) -> bool:
        """Tells whether a text is on the page, uncut, in solid visible ink, and matches the text layer."""
        area, slack = self.area, size / 4
        left, bottom, right, top = box[0] + slack, box[1] + slack, box[2] - slack, box[3] - slack
        if not (area[0] <= left and area[1] <= bottom and right <= area[2] and top <= area[3]):
            return False
        if _mode(part) not in _FILLED or _blends(part) or (_marks(part) and not self._has_plain_marks(part)):
            return False
        if _clip_paths(clip := _clip(part)) > 0 and not _is_inside(clip, (left, bottom, right, top)):
            return False
        if not (colour := self._colour(part)):
            return True
        if colours.of_text(colour):
            self.coloured.append(box)
        return not colours.alike(colour, colours.WHITE)

    def _has_plain_marks(self, part: Any) -> bool:
        """Tells whether it is free of optional layers and "actual text", which may differ from the page."""
        name, length = (c_ushort * 3)(), c_ulong()
        for mark in (raw.FPDFPageObj_GetMark(part, at) for at in range(_marks(part))):
            raw.FPDFPageObjMark_GetName(mark, name, 6, length)
            if length.value == 6 and name[:2] == [ord("O"), ord("C")]:
                return False
            replaced = raw.FPDFPageObjMark_GetParamValueType(mark, b"ActualText")
            if replaced and not (_LIGATURE.fullmatch(self._words(part)) or self._is_bullet(part)):
                return False
        return True

    def _is_legible(self, part: Any, box: Box, font: int) -> bool:
        """Judges a text whose font is not yet known to have letters. The rest of the page may settle that."""
        if font not in self.fonts:
            name = create_string_buffer(200)
            raw.FPDFFont_GetBaseFontName(cast(font, raw.FPDF_FONT), name, len(name))
            self.fonts[font] = bool(_SYMBOL_FONT.search(name.value))
            if not self.fonts[font] and _TEXT_FONT.search(name.value):
                self._of_letters.add(font)
                return True
        if self.fonts[font]:
            return self._is_bullet(part) or self._reads_flat(part, False, font)
        words, margin = self._words(part), _MARGIN * (self.area[3] - self.area[1])
        page_number = words.strip().isdecimal() and not self.area[1] + margin < box[1] < self.area[3] - margin
        if not page_number and not _ONLY_A_BULLET.fullmatch(words):
            letters = self._unproven.setdefault(font, set())
            letters.update(filter(str.isalpha, words))
            if _WORD.search(words) or len(letters) >= _ALPHABET:
                self._of_letters.add(font)
                del self._unproven[font]
        return True

    def _placed(self, part: Any, box: Box, baseline: float, size: float, font: int) -> str:
        """Judges a text by how it stands to the one before it."""
        left, _, right, _ = box
        last, self._last = self._last, (right, baseline, size, font)
        if last is None or (step := abs(baseline - last[1])) >= 0.8 * (em := max(size, last[2])):
            return ""
        gap = left - last[0]
        if gap <= -2 * em and step > 0.1 * em and (size == last[2] or last[1] - baseline >= size):
            return ""  # the next line, set close or under a large heading
        if abs(gap) < 0.4 * em and self._reads_flat(part, step > 0.1 * em, font):
            self._last = (right, *last[1:])
            return ""
        if step > 0.1 * em:
            return "raised or stacked characters"
        if self.fonts[font] or (self.fonts[last[3]] and gap < 0.4 * em):
            return "symbols"
        if gap < 0.2 * em and min(size, last[2]) < 0.8 * em and self._joint(part).isdecimal():
            return "raised or stacked characters"  # $19 and a small 99
        return "text that is out of order or overprinted" if gap < -0.3 * em else ""

    def _joint(self, part: Any) -> str:
        return self._words(self._previous)[-1:] + self._words(part)[:1]

    def _reads_flat(self, part: Any, raised: bool, font: int) -> bool:
        """Tells whether raised text reads the same flat, as the rd of 43rd or TeX's apostrophe does."""
        if raised:
            ending = self._words(self._previous)[-1:] + self._words(part)
            return not self.fonts[font] and bool(_ORDINAL.fullmatch(ending))
        return self.fonts[font] and self.only_apostrophes and self._words(part).strip() == "'"

    def _is_bullet(self, part: Any) -> bool:
        return bool(_ONLY_A_BULLET.fullmatch(self._words(part)))

    def _words(self, part: Any) -> str:
        size = raw.FPDFTextObj_GetText(part, self._layer, None, 0)
        buffer = (c_ushort * (size // 2))()
        raw.FPDFTextObj_GetText(part, self._layer, buffer, size)
        return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")

    def _path(self, part: Any, box: Box) -> str:
        filled, stroked = c_int(), c_int()
        raw.FPDFPath_GetDrawMode(part, filled, stroked)
        if not stroked.value and (not filled.value or self._is_white(part)):
            return "text that is covered over" if any(_covers(box, text) for text in self._texts) else ""
        if box[3] - box[1] > 3 or len(self.rules) >= 100:
            return "a table, a drawing or boxes"
        self.rules.append(box)
        return ""

    def _says_something(self, rule: Box) -> bool:
        """Tells whether a line may carry meaning, as a minus sign or a fraction's bar does."""
        start, end, height = rule[0], rule[2], (rule[1] + rule[3]) / 2
        return end - start < 15 or any(
            left < end and start < right and bottom + 0.3 * (top - bottom) < height < top + 1
            for left, bottom, right, top in self._texts
        )

    def _is_white(self, part: Any) -> bool:
        return min(bytes.fromhex(self._colour(part) or colours.BLACK)) > 250

    def _colour(self, part: Any) -> str:
        """Returns the colour, or nothing for black."""
        if not _colour(part, *self._to_rgba) or bytes(self._rgba) == _BLACK:
            return ""
        return colour_of(tuple(self._rgba))


def _is_inside(clip: Any, box: Box) -> bool:
    """Whether each path that the drawing is cut to is an upright rectangle around the box."""
    x, y = c_float(), c_float()
    for path in range(_clip_paths(clip)):
        points = []
        for at in range(raw.FPDFClipPath_CountPathSegments(clip, path)):
            raw.FPDFPathSegment_GetPoint(raw.FPDFClipPath_GetPathSegment(clip, path, at), x, y)
            points.append((round(x.value, 1), round(y.value, 1)))
        if len(set(points)) != 4:
            return False
        for axis, places in enumerate(map(set, zip(*points, strict=True))):
            if len(places) != 2 or box[axis] < min(places) or max(places) < box[axis + 2]:
                return False
    return True


def _covers(shape: Box, text: Box) -> bool:
    left, bottom, right, top = text
    inset = (top - bottom) / 3
    return (
        shape[0] < right - 1 and left + 1 < shape[2] and shape[1] < top - inset and bottom + inset < shape[3]
    )


def _has_columns(layer: Any, text: str, page: Box) -> bool:
    """Looks for wide gaps in lines, or a line above the one before it. The text layer keeps neither."""
    margin, previous, gapped = _MARGIN * (page[3] - page[1]), None, 0
    box = (c_float * 4)()  # left, top, right, bottom

    def edge(at: int, side: int) -> float:
        _letter(layer, at, box)
        return float(box[side])

    for line in _LINE.finditer(text):
        start, end = line.span(1)
        _letter(layer, start, box)
        left, top, _, bottom = box[:]
        height, in_body = max(top - bottom, 1), page[1] + margin < bottom < page[3] - margin
        if in_body:
            if previous is not None and bottom > previous - height / 2:
                return True
            previous = bottom
        # Prose takes under half its height for each character, so only a looser line needs a closer look.
        _letter(layer, end - 1, box)
        if abs(box[2] - left) > 0.47 * height * (end - start):
            spaces = _SPACE.finditer(text, start, end)
            widest = max((abs(edge(one.end(), 0) - edge(one.start() - 1, 2)) for one in spaces), default=0)
            gapped += widest > 1.2 * height
            if (in_body and (widest > 3 * height or gapped == 2)) or gapped > 2:
                return True
    return False
