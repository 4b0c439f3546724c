"""Tells a number that was miscopied from a cited page from one that was worked out.

Among a page's numbers some sum will come near almost any figure. So arithmetic vouches for a number only if its
sentence shows what it was made from. Arithmetic on the cited words just spares it a warning.
"""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple

from tree.digit_groups import SPACED, closed_up
from tree.number_words import IN_WORDS, words_value

MAX_OPERANDS = 60
_POWERS = {
    name: power
    for power, names in (
        (3, "k thousand thousands tsd 000 000s"),
        (5, "lakh lakhs"),
        (6, "m mm mn mio million millions millionen millones"),
        (7, "crore crores"),
        (9, "b bn mrd billion billions milliard milliards milliarde milliarden"),
        (12, "tn trillion trillions"),
    )
    for name in names.split()
}
_SCALE = "|".join(name for name in _POWERS if name.isalpha())
_ALSO_UNITS = ("m", "mm", "b")  # with no currency, "5 m" is a length, and "5m" may be
_TOKEN = re.compile(
    rf"(?P<money>[$€£¥₹] ?)?(?P<figure>(?P<spaced>{SPACED})|\d{{1,30}}(?:[.,]\d{{1,30}}){{0,9}}"
    rf"|(?P<words>{IN_WORDS}))"
    rf"(?:[^\S\n]?(?:(?P<scale>{_SCALE})\b|(?P<percent>%|per ?cent|prozent|pour ?cent)))?|[^\W\d_]+|%"
)
# As a table's heading says it: "in thousands", "$ millions", "£m", "€'000".
_HEADING_SCALE = re.compile(rf"(?:\bin |[$€£¥₹] ?['’]?|\(['’]?)(?!(?<![$€£¥₹])\w\w?\b)({_SCALE}|000s?)\b")
_RANGE = frozenset(("to", "and", "or", "bis", "à"))
_PLACES = frozenset(("page", "pages", "p", "pp", "row", "rows"))
_LIST_NUMBER = re.compile(r"^\s*\d+[.)] ", re.MULTILINE)
# Each period, with the one that it is compared in, and how many of those it is.
_PERIODS = {"minute": ("minute", 1), "hour": ("minute", 60), "day": ("day", 1), "week": ("day", 7)}
_PERIODS |= {"month": ("month", 1), "year": ("month", 12)}
_BEFORE_A_PERIOD = frozenset(("calendar", "working", "business", "clear", "full", "consecutive", "more"))
_BEFORE_A_PRONOUN = frozenset(("no", "any", "every", "each", "the", "this", "that", "which"))
_COUNTS_NOTHING = _RANGE | {"", "of", "in", "on", "at", "for", "by", "the", "a", "is", "are", "that", "with"}
_MONEY = frozenset(("pound", "dollar", "euro"))
MOSTLY_A_WORD = 2  # "one" and "two", unless they measure something


class _Token(NamedTuple):
    word: str  # of a number, its figure
    written: str = ""
    values: frozenset[Decimal] = frozenset()
    parts: frozenset[Decimal] = frozenset()  # "100 250" may also be two numbers
    power: int = 0
    is_percent: bool = False
    in_words: bool = False
    unit: str = ""  # % or a period

    @property
    def measures(self) -> set[tuple[str, Decimal]]:
        """The same for a year as for 12 months."""
        kind, times = _PERIODS.get(self.unit, (self.unit, 1))
        return {(kind, value * times) for value in self.values if kind}


def strays(sentence: str, cited: str, page: str, known: set[Decimal]) -> Iterator[tuple[str, bool]]:
    """The sentence's numbers that are not on the page, `known` or worked out, and whether each looks copied."""
    own = _tokens(_LIST_NUMBER.sub("", sentence))
    if not any(one.values for one in own):
        return
    words = _tokens(page)
    there = _values_of(words, page) | known
    in_cited = [one for one in _tokens(cited) if one.values]
    measures = {measure for one in words for measure in one.measures}
    gainsaid = _gainsaid(own, in_cited, words, known)
    shown = [one for one in own if (one.values & there or one.measures & measures) and one not in gainsaid]
    for at, one in enumerate(own):
        if not one.values or one in shown or (at and own[at - 1].word in _PLACES):
            continue
        if one not in gainsaid and _is_just_a_word(own, at, words):
            continue
        if one.parts and one.parts <= there:
            continue
        beside = [other for other in in_cited if one not in gainsaid or not other.values & one.values]
        if _is_among(one, [*_results(shown, one), *_restated(beside, one)]):
            continue
        may_be = [*_results(beside, one), *_results([*shown, *beside], one)]
        may_be += [part for other in words for part in other.parts]
        yield one.written, not _is_among(one, may_be) and _looks_copied(own, at, words)


def _gainsaid(own: list[_Token], cited: list[_Token], page: list[_Token], known: set[Decimal]) -> set[_Token]:
    """Periods and percentages for which the cited words have another. Clause 3 does not bear out "three months".

    A sentence that has the cited one too is comparing them, and figures that are `known` may be a calculation's.
    """
    given = {measure for one in page for measure in one.measures}
    kinds = {kind for one in cited for kind, _ in one.measures}
    kinds -= {kind for one in own for kind, _ in one.measures & given}
    headings = {one.word for before, one in pairwise([_Token(""), *page]) if not before.unit}
    return {
        one
        for one in own
        if any(kind in kinds for kind, _ in one.measures)
        if headings.isdisjoint(("%",) if one.is_percent else (f"{one.unit}s",))
        if one.in_words or not one.values & known
    }


def _is_just_a_word(own: list[_Token], at: int, page: list[_Token]) -> bool:
    """Whether it is a "one" or "two" that measures nothing, and that the page has no other number for."""
    one, counted = own[at], _counted(own, at)
    if not one.in_words or max(one.values) > MOSTLY_A_WORD:
        return False
    if one.unit:
        return one.values == {1} and any(
            a.word in ("a", "an") and b.word == one.unit for a, b in pairwise(page)
        )
    if counted and counted[0] in _MONEY:
        return False
    if not counted:
        return not _looks_copied(own, at, page)
    return not any(other.values and _counted(page, place) == counted for place, other in enumerate(page))


def _counted(tokens: list[_Token], at: int) -> list[str]:
    """The words after a number, up to the first that may name what it counts, in the singular."""
    found = []
    for one in tokens[at + 1 : at + 5]:
        if one.values != tokens[at].values:  # as in "two (2) keys"
            found.append(one.word.removesuffix("s"))
            if one.word not in _COUNTS_NOTHING:
                break
    return found


def values_in(texts: Iterable[str]) -> set[Decimal]:
    return {value for text in texts for value in _values_of(_tokens(text), text)}


def _values_of(tokens: list[_Token], text: str) -> set[Decimal]:
    """Also in the scale that a heading gives its table."""
    found = {value for one in tokens for value in one.values}
    for power in {_POWERS[name] for name in _HEADING_SCALE.findall(text.casefold())}:
        found |= {value.scaleb(power) for one in tokens if not one.power for value in one.values}
    return found


def _tokens(text: str) -> list[_Token]:
    """The words and numbers. In "2 to 3 million", the 2 may be millions too."""
    matches = list(_TOKEN.finditer(text.casefold()))
    distinct = {found[0]: found for found in matches}
    read = {written: _token(found) for written, found in distinct.items()}
    tokens = [read[found[0]] for found in matches]
    for at, end in enumerate(tokens):
        if end.power and at:
            place = at - 2 if at > 1 and tokens[at - 1].word in _RANGE else at - 1
            start = tokens[place]
            scaled = {value.scaleb(end.power) for value in start.values}
            if scaled and not start.power and max(scaled) < max(end.values):
                tokens[place] = start._replace(values=start.values | scaled)
    for at in reversed([at for at, one in enumerate(tokens) if one.values]):
        one = tokens[at]
        if unit := _unit(one, tokens[at + 1 : at + 4]):
            tokens[at] = one._replace(unit=unit)
            for place in takewhile(
                lambda place: tokens[place].word in _BEFORE_A_PERIOD, range(at + 1, len(tokens))
            ):
                tokens[place] = tokens[place]._replace(unit=unit)
        elif one.in_words and one.values == {1} and _is_pronoun(tokens, at):
            tokens[at] = _Token("one")
    return tokens


def _unit(number: _Token, after: list[_Token]) -> str:
    """In "3 to 6 months" and "six (6) months", the first number has the unit of the second."""
    if number.is_percent:
        return "%"
    first, second, *_ = [*(one for one in after if one.word not in _BEFORE_A_PERIOD), _Token(""), _Token("")]
    if first.word in _RANGE or first.values == number.values:
        return first.unit or second.unit
    if first.values and not (first.in_words or number.in_words):  # 3–6 months
        return first.unit
    return period if (period := first.word.removesuffix("s")) in _PERIODS else ""


def _is_pronoun(tokens: list[_Token], at: int) -> bool:
    is_before = any(one.word in ("of", "another") for one in tokens[at + 1 : at + 2])
    return is_before or (at > 0 and tokens[at - 1].word in _BEFORE_A_PRONOUN)


def _token(found: re.Match[str]) -> _Token:
    figure = found["figure"]
    if not figure:
        return _Token(found[0])
    if found["words"]:
        value, power = words_value(figure), _POWERS.get(figure.split()[-1], 0)
        scale = _POWERS.get(found["scale"], 0) if found["scale"] not in _ALSO_UNITS else 0
        values = {value.scaleb(scale)}
        is_percent = bool(found["percent"])
        return _Token(
            f"{value:f}", found[0], frozenset(values), frozenset(), power or scale, is_percent, True
        )
    bare = {Decimal(closed_up(figure))} if found["spaced"] else _values(figure)
    power = _POWERS.get(found["scale"], 0)
    values = {value.scaleb(power) for value in bare} if power else bare
    if found["scale"] in _ALSO_UNITS and not found["money"]:
        is_unit = found["scale"] == "mm" or found[0].removeprefix(figure)[0].isspace()
        values, power = (bare, 0) if is_unit else (values | bare, power)
    parts = {value for part in figure.split(" ") if " " in figure for value in _values(part)}
    written = found[0].removeprefix(found["money"] or "") if values != bare else figure
    return _Token(figure, written, frozenset(values), frozenset(parts), power, bool(found["percent"]))


def _values(figure: str) -> set[Decimal]:
    """A number's value, with a decimal point or, where that cannot be, a decimal comma. A date's parts count each."""
    if re.fullmatch(r"\d+(?:(?:,\d{2,3})*,\d{3})?(?:\.\d+)?", figure):
        return {Decimal(figure.replace(",", ""))}
    if re.fullmatch(r"\d+(?:\.\d{3})*(?:,\d+)?", figure):
        return {Decimal(figure.replace(".", "").replace(",", "."))}
    return {Decimal(part) for part in re.findall(r"\d+", figure)}


def _restated(numbers: list[_Token], wanted: _Token) -> Iterator[Decimal]:
    """The numbers themselves, which may be rounded, and each fraction as a percentage if one is wanted."""
    for one in numbers:
        yield from one.values
        if wanted.is_percent and not one.is_percent:
            yield min(one.values) * 100


def _results(numbers: list[_Token], wanted: _Token) -> Iterator[Decimal]:
    """What simple arithmetic makes of the numbers."""
    operands = [(min(one.values), one.is_percent) for one in numbers[:MAX_OPERANDS]]
    yield from _restated(numbers, wanted)
    yield from accumulate(min(one.values) for one in numbers)
    for first, _ in set(operands):
        yield from (first * 12, first / 12)
        for second, is_percent in set(operands):
            if second != first:
                yield from (first + second, first - second, first * second / (100 if is_percent else 1))


def _is_among(number: _Token, results: list[Decimal]) -> bool:
    for value in number.values:
        leeway = min(Decimal("0.5").scaleb(int(value.as_tuple().exponent)), value / 200)
        if any(abs(result - value) <= leeway for result in results):
            return True
    return False


def _looks_copied(own: list[_Token], at: int, words: list[_Token]) -> bool:
    """Whether the page has another number after the same words, or a longer one that holds this one."""
    word, before = own[at].word, [one.word for one in own[max(at - 2, 0) : at]]
    for place, other in enumerate(words):
        if other.values:
            lead = [one.word for one in words[max(place - 2, 0) : place]]
            is_cut_short = len(word) > 2 and word in other.word and (word != other.word or other.power > 0)
            if is_cut_short or (len(before) == 2 and lead == before):
                return True
    return False
