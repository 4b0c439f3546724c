"""What a cell's number format adds to its value: a unit, a currency, a percentage, a station."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache, partial

PERCENT = "General%"
_CURRENCY = '#,##0.00" in the local currency"'
BUILT_IN = {1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00"}
BUILT_IN |= dict.fromkeys((37, 38, 41), "#,##0") | dict.fromkeys((39, 40, 43), "#,##0.00")
BUILT_IN |= {12: "# ?/?", 13: "# ??/??", 16: "d-mmm", 17: "mmm-yy"}
BUILT_IN |= {18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 45: "mm:ss", 47: "mm:ss.0"}
BUILT_IN |= dict.fromkeys((5, 6, 7, 8, 42, 44), _CURRENCY)
_EAST_ASIAN_DATE = '[$-411]yyyy"年"m"月"d"日"'
BUILT_IN |= dict.fromkeys((*range(27, 32), 36, *range(50, 55), 57, 58), _EAST_ASIAN_DATE)

_TOKEN = re.compile(r'"[^"]*"?|\\.|[_*].|\[[^\]]*\]|General|[Ee][+-]0+|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[([<>=]+)(-?\d*\.?\d+)\]")
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "<>": operator.ne}
_TIME = re.compile(r"[ymdhs]|\[[hms]+\]", re.IGNORECASE)
_EVERY_DIGIT = re.compile(r"General|E[+-]0+", re.IGNORECASE)
_COLOUR = re.compile(r"\[(black|blue|cyan|green|magenta|red|white|yellow|colou?r ?\d+)\]", re.IGNORECASE)
# What `show` can write. A format with any other token is quoted.
_UNDERSTOOD = re.compile(
    r'["\\_*].*|General|E[+-]0+|\[\$[^-]*(-\w{1,4}|-[a-z]{2}-.*)?\]|[^a-z\[]', re.IGNORECASE | re.DOTALL
)
_ONLY_ROUNDS = re.compile(r"General|@|([#?,]*[#?0](\.[0#?]*)?|\.[0#?]+)(E[+-]0+)?", re.IGNORECASE)
_PLAIN_PERCENT = re.compile(r"(General|[#,]*0(\.[0#]*)?) ?%")
_ONE_AMOUNT = re.compile(r"([^\0]*)\0(#,##)?0(?:\.(0+))?\0([^\0]*)")
_WRITTEN_NUMBERS = [
    re.compile(
        rf"(?!0\d)(\d*|\d{{1,3}}(?:[{group}'’\s]\d{{2,3}})*[{group}'’\s]\d{{3}})(?:[{point}](\d*))?(?:E([+-]?\d{{1,3}}))?",
        re.IGNORECASE,
    )
    for group, point in (",.", ".,")
]
_TIME_TOKEN = re.compile(r'AM/PM|y+|m+|d+|h+|s+|"[^"]*"?|[\\_*].|\[[^\]]*\]|.', re.IGNORECASE)
_EXACT = Context(prec=400)


class _Section:
    """One part of a format, such as that for negative numbers. It is worked out once, and used for many cells."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens
        self.condition = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
        self.is_time = any(map(_TIME.fullmatch, tokens))
        self.is_fraction, self.percents = "/" in tokens, tokens.count("%")
        self._every_digit = next(
            (at for at, token in enumerate(tokens) if _EVERY_DIGIT.fullmatch(token)), None
        )
        slots = [at for at, token in enumerate(tokens) if token in ("0", "#", "?")]
        self._point = tokens.index(".") if "." in tokens else len(tokens)
        self._before = [at for at in slots if at < self._point]
        self._after = [at for at in slots if at > self._point]
        commas = [at for at, token in enumerate(tokens) if token == "," and slots and at > slots[0]]
        self._grouped = bool(self._before) and any(at < self._before[-1] for at in commas)
        self.thousands = sum(1 for at in commas if not self._before or at > self._before[-1])
        self._least_digits = sum(tokens[at] == "0" for at in self._before)
        self._least_decimals = sum(tokens[at] == "0" for at in self._after)
        self.places = len(self._after)
        self.places_are_fixed = bool(slots) and self._every_digit is None
        self._step = Decimal(1).scaleb(-len(self._after))
        self._parts = [
            "" if at in commas or at in slots else _literal(token) for at, token in enumerate(tokens)
        ]
        self.colour = next((found[1].lower() for found in map(_COLOUR.fullmatch, tokens) if found), "")
        shown = [one for one in tokens if not _COLOUR.fullmatch(one) and not _CONDITION.fullmatch(one)]
        self.understood = all(map(_UNDERSTOOD.fullmatch, shown)) and not self.is_fraction
        bare = "".join(one for one in shown if one[0] not in "_*").strip()
        self.only_rounds = bool(_ONLY_ROUNDS.fullmatch(bare))
        self.only_percent = bool(_PLAIN_PERCENT.fullmatch(bare))
        self.has_words = (
            bool(re.search(r"[^\s\d.,'’()+−-]", "".join(self._parts))) and self._every_digit is None
        )
        literals = (
            part for part, token in zip(self._parts, tokens, strict=True) if not _EVERY_DIGIT.match(token)
        )
        self.unit = "" if self.is_time or self.is_fraction else unit_in("".join(literals)).strip("@")
        self._amount = None
        if self._before and not self.percents and self._every_digit is None:
            pieces = self._parts[: slots[0]], tokens[slots[0] : slots[-1] + 1], self._parts[slots[-1] + 1 :]
            self._amount = _ONE_AMOUNT.fullmatch(
                "\0".join(re.sub(r"\s+", " ", "".join(one)) for one in pieces)
            )

    def show(self, size: Decimal) -> str:
        if (
            self._amount and not self.thousands
        ):  # most formats, and several times faster than dealing digits out
            rounded = size.quantize(self._step, ROUND_HALF_UP, _EXACT)
            return f"{self._amount[1]}{rounded:{',f' if self._grouped else 'f'}}{self._amount[4]}".strip()
        parts, size = list(self._parts), size.scaleb(2 * self.percents - 3 * self.thousands)
        if self._every_digit is not None:
            parts = ["" if part == "." else part for part in parts]
            parts[self._every_digit] = f"{float(size):.15g}"
        elif self._before or self._after:
            self._fill(parts, size)
        return " ".join("".join(parts).split())

    def rounded(self, plain: str) -> str:
        """The number without the digits that are not shown, or nothing if all are."""
        digits, places = plain.rstrip("%"), self.places
        if self._every_digit is not None:
            scientific = self.tokens[self._every_digit][0] in "Ee" and len(self._before) == 1
            shown = f"{float(digits):.{places}E}" if scientific else digits
        elif not (self._before or places) or ("e" not in digits and len(digits.partition(".")[2]) <= places):
            return ""
        else:
            shown = f"{Decimal(digits).quantize(self._step, ROUND_HALF_UP, _EXACT):zf}"
        return "" if float(shown) == float(digits) else shown + plain[len(digits) :]

    def _fill(self, parts: list[str], size: Decimal) -> None:
        """Puts the digits into the format's slots, between which there may be other signs, as in 13+50."""
        rounded = size.quantize(self._step, ROUND_HALF_UP, _EXACT)
        digits, _, decimals = format(rounded, ",f" if self._grouped else "f").partition(".")
        digits = digits.lstrip("0").zfill(self._least_digits)
        for at, digit in zip(
            self._after, decimals.rstrip("0").ljust(self._least_decimals, "0"), strict=False
        ):
            parts[at] = digit
        for at in () if self._grouped else self._before[:0:-1]:
            parts[at], digits = digits[-1:], digits[:-1]
        if self._before:
            parts[self._before[0]] = digits
        else:
            parts[self._point] = f"{digits}."


@cache
def adds_meaning(code: str) -> bool:
    """Tells whether a format may show more than the bare value, a whole date or a whole duration."""
    first, *others = _sections(code)
    if first.is_time:
        letters = {token.lower() for token in first.tokens}
        whole = {"y", "m", "d"} <= letters or bool({"[h]", "[hh]"} & letters)
        return code == _EAST_ASIAN_DATE or not whole or bool(re.search(r'"[^"]*[^\W\d][^"]*"', code))
    return bool(others or first.colour or first.condition) or code.lower() not in ("", "general", "@")


@cache
def formatter(code: str) -> Callable[[float], str]:
    """`formatted` for one code, and several times faster for those that only round, as most do."""
    first, *others = _for_numbers(code)
    only_rounds = first.understood and (first.only_rounds or first.only_percent)
    if not only_rounds or not first.places_are_fixed or first.colour or first.condition:
        return partial(formatted, code=code)
    places, sign, alone = first.places, "%" if first.percents else "", not others
    rounding = f"z.{places}f"

    def quickly(value: float) -> str:
        if not (0.001 < value < 1e12 or (alone and -1e12 < value < -0.001)):
            return formatted(value, code)
        size = float(f"{value:.15g}e2") if sign else value
        plain = f"{size:.15g}"
        unshown = len(plain.partition(".")[2]) - places
        if unshown <= 0:
            return plain + sign
        if unshown == 1 and plain[-1] == "5":  # a half goes up, which a float's own rounding does not promise
            return formatted(value, code)
        return f"{plain}{sign} (shown as {size:{rounding}}{sign})"

    return quickly


def formatted(value: float, code: str, with_rounding: bool = True) -> str:
    """Writes a number with every stored digit, and adds what the format rounds it to."""
    plain, (section, signed) = f"{value:.15g}", _section(code, value)
    if section.is_time and {"y", "d"} & set(section.tokens) and 60 < value < 2_958_465:
        return (date(1899, 12, 30) + timedelta(value)).isoformat()
    if not section.understood:
        return f"{plain} (formatted as {code[:40]})"
    # Red is a way to write a minus sign.
    red_minus = value < 0 and section.colour == "red" and not section.condition
    colour = f" (shown in {section.colour})" if section.colour not in ("", "black") and not red_minus else ""
    if section.percents:
        plain = f"{Decimal(plain).scaleb(2):f}%"
    if (section.only_rounds or section.only_percent) and (signed or value >= 0 or red_minus):
        shown = section.rounded(plain) if with_rounding else ""
        return f"{plain} (shown as {shown}){colour}" if shown else plain + colour
    shown = ("-" if signed and value < 0 else "") + section.show(abs(Decimal(f"{value:.15g}")))
    if section.has_words and not section.percents:
        return f"{plain} (shown as {shown}){colour}"
    return with_display(plain, shown) + colour


def unit_in(shown: str) -> str:
    """What a cell shows besides its number, such as kg, Cr or €."""
    return " ".join(re.sub(r"(?<![^\W\d])\d+|\d[Ee][+-]\d+|[.,'’()+−-]", " ", shown).split())


def unit_and_scale(code: str, value: float) -> tuple[str, int]:
    """What a format shows beside this number, and how many times it divides it by 1,000."""
    section = _section(code, value)[0]
    is_only_a_sign = section.unit == "%" and not section.percents  # 0"%" shows 15 as 15%: it is no fraction
    return "percent" if is_only_a_sign else section.unit, section.thousands


def places_shown(code: str, value: float) -> int | None:
    """The decimal places that a format rounds this number to, if it does. 15% has two."""
    section = _section(code, value)[0]
    if not section.places_are_fixed or section.is_time or section.is_fraction or section.thousands:
        return None
    return section.places + 2 * section.percents


def by_section(code: str, numbers: dict[int, float]) -> list[dict[int, float]]:
    """Splits numbers, with their keys, into groups that each take one part of the format."""
    sections = _for_numbers(code)
    if sections[0].condition is None and len(sections) == 1:
        return [numbers]
    groups: defaultdict[object, dict[int, float]] = defaultdict(dict)
    by_sign = sections[0].condition is None
    for key, value in numbers.items():
        groups[(value < 0, value == 0) if by_sign else id(_section(code, value)[0])][key] = value
    return list(groups.values())


def with_display(plain: str, shown: str) -> str:
    """Adds what the cell shows, unless that reads back as the same number."""
    same = plain.endswith("%") == ("%" in shown) and _reads_as(
        shown.replace("%", ""), float(plain.rstrip("%"))
    )
    return plain if same else f"{plain} (shown as {shown or 'blank'})"


def _reads_as(shown: str, value: float) -> bool:
    """Tells whether the text is that number, with a decimal point or comma, as an ODS may use either."""
    digits = shown.strip("+-−() ")
    if not digits:
        return value == 0
    negative = bool(set(shown.replace(digits, "")) & set("-−("))
    for found in filter(None, (pattern.fullmatch(digits) for pattern in _WRITTEN_NUMBERS)):
        whole, decimals, power = re.sub(r"\D", "", found[1]), found[2] or "", int(found[3] or 0)
        size = float(f"0{whole}.{decimals}e{power}")
        if abs((-size if negative else size) - value) <= abs(value) * 1e-14:
            return True
    return False


def formatted_time(value: date | time | timedelta, plain: str, code: str) -> str:
    """Adds what the cell shows where that is only a part of the value, such as Jan-26, or has words."""
    if code == _EAST_ASIAN_DATE or (isinstance(value, time) and "h" in code.lower() and '"' not in code):
        return plain
    tokens = _TIME_TOKEN.findall("".join(_sections(code)[0].tokens))
    if isinstance(value, timedelta):
        if tokens[0].lower() in ("[m]", "[mm]", "[s]", "[ss]") and len(tokens) == 1:
            unit, seconds = ("minutes", 60) if "m" in code.lower() else ("seconds", 1)
            return f"{plain} (shown as {int(value.total_seconds() / seconds)} {unit})"
        return f"{plain} (formatted as {code[:40]})"
    if isinstance(value, date) and _is_whole_date(tokens):
        return plain
    if not isinstance(value, datetime):
        value = datetime.combine(*((date.min, value) if isinstance(value, time) else (value, time())))
    return f"{plain} (shown as {''.join(_time_part(value, tokens, at) for at in range(len(tokens))).strip()})"


def _is_whole_date(tokens: list[str]) -> bool:
    """Tells whether a format shows a day, a month and a year, with only punctuation between them."""
    parts = sorted(token.lower() for token in tokens if re.search(r"[^\W_]", token))
    return bool(re.fullmatch(r"dd? (d{3,4} )?m{1,4} y{2,4}", " ".join(parts)))


def _time_part(moment: datetime, tokens: list[str], at: int) -> str:
    token = tokens[at].lower()
    before, after = (re.sub("[^ymdhs]", "", "".join(one).lower()) for one in (tokens[:at], tokens[at + 1 :]))
    numbers = {"d": moment.day, "m": moment.month, "h": moment.hour, "s": moment.second}
    if before.endswith("h") or after.startswith("s"):
        numbers["m"] = moment.minute
    if "AM/PM" in map(str.upper, tokens):
        numbers["h"] = (moment.hour - 1) % 12 + 1
    if token[0] in numbers and len(token) < 3:
        return str(numbers[token[0]]).zfill(len(token))
    if token == "0" and before.endswith("s"):
        return f"{moment.microsecond:06}".ljust(len(tokens), "0")[tokens[:at].count("0")]
    names = {
        "y": "%y",
        "yy": "%y",
        "yyy": "%Y",
        "yyyy": "%Y",
        "mmm": "%b",
        "mmmm": "%B",
        "ddd": "%a",
        "dddd": "%A",
    }
    name = "%p" if token == "am/pm" else names.get(token[:4])
    return moment.strftime(name) if name else _literal(tokens[at])


def formatted_text(text: str, code: str) -> str:
    sections = _sections(code)
    if len(sections) < 4 and "@" not in sections[-1].tokens:
        return text
    shown = "".join(text if token == "@" else _literal(token) for token in sections[-1].tokens).strip()
    return shown if "@" in sections[-1].tokens else f"{text} (shown as {shown or 'blank'})"


@cache
def _sections(code: str) -> list[_Section]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code or "General"):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return [_Section(tokens) for tokens in sections]


@cache
def _for_numbers(code: str) -> list[_Section]:
    return [one for one in _sections(code)[:3] if "@" not in one.tokens] or _sections("")


def _section(code: str, value: float) -> tuple[_Section, bool]:
    """The part of the format that applies, and whether a minus sign is added to it."""
    sections = _for_numbers(code)
    if sections[0].condition is None:
        index = 1 if value < 0 and len(sections) > 1 else 2 if value == 0 and len(sections) > 2 else 0
        return sections[index], index == 0
    for section in sections:
        test = section.condition
        if test is None or _TESTS.get(test[1], operator.eq)(value, float(test[2])):
            return section, "-" not in section.tokens and "\\-" not in section.tokens
    return _sections("")[0], True


def _literal(token: str) -> str:
    if token[0] == "[":
        return token[2:-1].partition("-")[0] if token[1:2] == "$" else ""
    return {'"': token.strip('"'), "\\": token[1:], "_": " ", "*": " "}.get(token[0], token)
