"""What the letters of a symbol font show. In Symbol, 75 µm is stored as "75 mm"."""

import re
from functools import cache

_SYMBOL = {
    0x20: " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼",
    0xA0: " ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑",
    0xF1: "〉∫",
}
_WINGDINGS = {
    0x20: " ",
    0x28: "☎✆✉✉",
    0x43: "👍👎☜☞",
    0x4A: "☺😐☹",
    0x6C: "●❍■□□❑❒⬧⧫◆❖⬥☒",
    0x9E: "·•▪○",
    0xA7: "▪☐",
    0xAB: "★",
    0xD8: "➢",
    0xDF: "←→↑↓",
    0xE7: "←→↑↓",
    0xEF: "⇦⇨⇧⇩⬄",
    0xFB: "✗✓☒☑",
}
_FONTS = {
    "symbol": _SYMBOL,
    "symbolmt": _SYMBOL,
    "wingdings": _WINGDINGS,
    "wingdings 2": {0x20: " ", 0x2A: "☐", 0x4F: "✗✓☒☑☒☒", 0x97: "●●○", 0xA2: "■☐"},
    "webdings": {0x20: " ", 0x61: "✓", 0x63: "☐", 0x72: "✗"},
    "marlett": {0x20: " ", 0x61: "✓✓", 0x72: "✗"},
}
_OTHER_SYMBOL_FONTS = re.compile(
    r"dings|dingbats|sorts|^mt extra|^wp[ -]|^greek[cs]$|^euclid (symbol|math|extra)|^gdt$"
    r"|^bookshelf symbol|^ms outlook|^ms reference specialty|^mt symbol|^symbol ?(ps|prop)|^standard symbols"
    r"|^esri |^mapinfo |^mathematical ?pi|^amgdt|^sy(astro|map|math|meteo|music)$"
)
_PRIVATE = re.compile("[\ue000-\uf8ff]")
# Besides those, the alphabets in which other code pages store a symbol's byte.
_STAND_INS = re.compile("[\u0100-\u06ff\ue000-\uf8ff]")
_GREEK = re.compile("[\u0391-\u03d6]")


@cache
def symbol_font(name: str) -> str:
    """Returns the font's name if it shows symbols in place of letters, or else nothing."""
    name = name.strip("'\" ").lower()
    return name if name in _FONTS or _OTHER_SYMBOL_FONTS.search(name) else ""


def shown(text: str, font: str) -> str:
    """Returns what the text shows in `font`, as `symbol_font` names it. Unknown symbols are marked."""
    if font:
        return "".join(_sign(letter, font) for letter in text)
    if text.isascii():
        return text
    return _PRIVATE.sub(lambda found: f"[not read: symbol {ord(found[0]):X}]", text)


def bullet(text: str, font: str) -> str:
    """A list's bullet, which matters only if it is a tick or a box."""
    found = shown(text, font)
    return found if found in ("✓", "✗", "☐", "☑", "☒") else "•"


def _sign(letter: str, font: str) -> str:
    """Returns what one character shows. A true sign, such as ≤, shows as itself in any font."""
    if sign := _table(font).get(ord(letter)):
        return sign
    is_greek = _FONTS.get(font) is _SYMBOL and _GREEK.match(letter)
    return _unread(ord(letter), font) if _STAND_INS.match(letter) and not is_greek else letter


def _unread(code: int, font: str) -> str:
    return f"[not read: symbol {code:X} of the font {font}]"


@cache
def _table(font: str) -> dict[int, str]:
    table = {code: _unread(code, font) for code in range(0x21, 0x100)}
    for first, letters in _FONTS.get(font, {}).items():
        table |= dict(enumerate(letters, first))
    table |= {0x20: " ", 0xA0: " "}
    table |= {0xF000 + code: letter for code, letter in table.items()}
    if _FONTS.get(font) is not _SYMBOL:  # which has nothing at these bytes, so a dash there is a dash
        stored = {bytes([code]).decode("cp1252", "ignore"): code for code in range(0x80, 0xA0)}
        table |= {ord(letter): table[code] for letter, code in stored.items() if letter}
    return table
