"""Finds what stands as a unit beside a number or in a heading, whether or not it is a unit known here.

No list has every unit, so one is also told by its shape, which ordinary words lack.
"""

import re
from functools import lru_cache

from tree.units import measure_of, same_unit, units_named

_WINDOW = 120
_WORD = r"(?:[^\W\d]|[%‰°℃℉])(?:[\w°]|[/·⋅^](?=[^\W\d]|(?<=\^)\d|100 ?m?[lLg]\b)){0,20}"
_AFTER = re.compile(rf"(?P<gap>[ \xa0\u202f]{{0,2}}[(\[]?|-)(?P<word>{_WORD})(?P<more>(?:[-. ]\w{{1,8}}\b)?)")
_MARK = re.compile(r"""\\?(''|["”″'’′])(?![^\W\dx])""")
_OPEN_QUOTE = re.compile(r"""(?<![\w.])["“'‘](?![\s,:])[^"“”'‘’\n]*\Z""")
_PER = re.compile(r" per (\w+)")
_NEXT_READING = re.compile(r"[ :=]{1,3}-?[0-9]")
_BRACKETS = re.compile(r"[(\[](?:in )?([^()\[\]]{1,20})[)\]]")
# A sign that words lack, a capital after a small letter as in daN, or no vowel as in kgf.
_SHAPE = re.compile(r".*[%‰°℃℉μµΩ·⋅^²³].*|[a-z]{1,3}[A-Z][A-Za-z0-9]{0,2}|[b-df-hj-np-tv-xz]{2,5}[23]?")
_SHORT_WORDS = """
st nd rd th am pm ok vs pls plz thx chk chkd lhs rhs lh rh nw sw nb sb wb btm mtr lvl flr rm bldg
dwg std tbc tbd mr mrs dr ltd pcs nr ph max min avg each ea ish approx pass fail and at to by of on
off no x n/a w/o c/w b/w o/s n/s u/s l/h r/h and/or fwd ctr rdg rpt hmm
dft wft ipad
"""
_SHORTHAND = frozenset(_SHORT_WORDS.split())
# What may be joined to a unit and leave it the same: 24 Vdc, 5 %w/w, 17 mm/ok.
_QUALIFIER = re.compile(r"(?i:(?<=[va])(?:ac|dc|rms)|(?<=%)[wvm]/[wvm]|/(?:ok|pass|fail))$")
_ELEMENTS = ("Mg", "Mn", "Ga")


def looks_like_unit(word: str) -> bool:
    """Whether it is a unit that is no word too, or is shaped like one. A lone letter is neither."""
    if word.casefold() in _SHORTHAND or word in _ELEMENTS or (len(word) == 1 and word.isalpha()):
        return False
    if "/" in word:
        parts = word.split("/")
        return any(part[1:] and (measure_of(part) or _SHAPE.fullmatch(part)) for part in parts) or bool(
            measure_of(word) or measure_of(parts[-1])
        )
    return units_named(word) == [word] or bool(_SHAPE.fullmatch(word))


def unit_after(text: str, end: int) -> tuple[str, bool]:
    """What follows the number that ends here, and whether that stands as a unit. If not, it still may be one."""
    if mark := _MARK.match(text, end):
        closes = _OPEN_QUOTE.search(text, max(0, end - _WINDOW), end) and text[mark.end() :][:1] != '"'
        return ("", False) if closes else (mark[1], False)
    if not (found := _AFTER.match(text, end)):
        return "", False
    word, rest = found["word"], found.end("word")
    if measure_of(word + found["more"]) in ("torque", "pressure") and found["more"][1:] not in (
        "",
        "M",
        "A",
        "G",
        "a",
    ):
        return word + found["more"], True  # ft lb, mm Hg
    if word.casefold() in ("sq", "cu") and measure_of(word + found["more"]):
        return word + found["more"], True
    if (per := _PER.match(text, rest)) and measure_of(f"{word}/{per[1]}"):
        return f"{word}/{per[1]}", True
    if word == "in" and re.match(" [a-z]", found["more"]):
        return "", False
    names_the_next = found["gap"] and (_NEXT_READING.match(text, rest) or word[-1].isdigit())
    if names_the_next and not measure_of(word) and "/" not in word:  # 120 lvl 3
        return word, False
    touches = not found["gap"] and word[1:] and word.isalpha() and word.islower() and word not in _SHORTHAND
    return word, bool(touches or looks_like_unit(word))


@lru_cache(maxsize=1_024)
def unit_over(heading: str) -> tuple[str, bool]:
    """The same for a heading or a label, as in "Force (kgf)", "Force, kgf" or `force_kgf`."""
    inside = [one.strip() for one in _BRACKETS.findall(heading)]
    words = re.split(r"[\s_,]+", _BRACKETS.sub("", heading).strip(" :*"))
    last = [word for word in words[1:][-1:] if word != "in" and (word[1:] or not word.isalpha())]
    candidates = [*reversed(inside), *last]
    if unit := next(filter(looks_like_unit, candidates), ""):
        return unit, True
    return next(filter(measure_of, [*candidates, *words[1:][-1:]]), ""), False


def is_own(word: str, wanted: str) -> bool:
    """Whether it is the wanted unit, or its start, as "cfu" is of "cfu/g" and "°" of "°C"."""
    if same_unit(word, wanted) or same_unit(word.removesuffix("s"), wanted.removesuffix("s")):
        return True
    if (plain := _QUALIFIER.sub("", word)) not in (word, "") and is_own(plain, wanted):
        return True
    if word == "°":
        return measure_of(wanted) in ("temperature", "")
    if measure_of(wanted) and not re.search("[ (]", wanted):
        return False
    return any(same_unit(word, part) for part in re.split(r"[ /(]", wanted)[:1]) or same_unit(
        word, wanted.replace(" per ", "/")
    )


def is_other(word: str, stands_as_unit: bool, wanted: str) -> bool:
    """Whether it leaves a number unconfirmed in the wanted unit. 40F does for °C, and not for mm."""
    if not (word and wanted) or is_own(word, wanted):
        return False
    if word in ("Dan", "GF"):  # a name, and the ground floor
        return False
    if word == "K" and measure_of(wanted) == "temperature":
        return True
    return stands_as_unit or bool(
        word != "a" and measure_of(wanted) and measure_of(word) == measure_of(wanted)
    )
