"""Compares the values that Claude handed in with their sources. Rules and its own work vouch for nothing."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from bot.messages import listed
from bot.source_checks.column_headings import headed_cells
from bot.source_checks.inches import with_plain_inches
from bot.tools import catalogue
from storage.answers import FileRead
from storage.passages import Passage
from storage.tool_journal import Step
from tree.deliverables.cells import PLAIN_NUMBER, dates_in
from tree.deliverables.spec import Field
from tree.deliverables.values import number_of
from tree.keys import fold
from tree.rule_dates import DATE
from tree.signs import with_plain_signs
from tree.unit_marks import is_other, is_own, unit_after, unit_over
from tree.units import measure_of, same_unit, units_named, usual_spelling

_MORE = "more|greater|higher|longer|over|above"
LESS = "less|fewer|lower|shorter|under|below"
_BOUND = (
    rf"(?<![-=])[<>]=?|[≤≥]|\b(?i:(?:{_MORE}|{LESS}) than|over|above|under|below"
    r"|at least|at most|in excess of|exceed(?:s|ed|ing))"
)
_UNIT = r"(?: ?(?:[^\W\d]|[%°])[\w/]{0,12})?"
# "25+" and "25 °C or more" are bounds. "25+3", "25+/-2" and "25 and under cover" are not.
_BOUND_AFTER = re.compile(
    rf"\+(?![-−/]|\.?[0-9])|{_UNIT}(?:\+(?![-−/\w])| or (?:{_MORE}|{LESS})\b"
    rf"| (?:\+|plus|and (?:up|{_MORE}|{LESS}))(?= ?(?:[,;|()%°]|\.(?![0-9])|\r?$)))",
    re.IGNORECASE | re.MULTILINE,
)
# A dash after a word or a digit is a hyphen or a range, as in T-4 and 2-4 ft.
_FIGURE = re.compile(
    rf"((?:{_BOUND}) ?)?"
    r"((?<![\w)])[-−–])?(\.?[0-9]+(?:[.,][0-9]+)*)([eE][+-]?[0-9]{1,2}\b)?"
    r"(?=((?! in [a-z]) ?(?:[^\W\d]|[%°])(?:\w|/(?!\d)){0,12})?)"
)
_POWER = re.compile(r"(?<=[0-9]) ?[x×*] ?10(?:(?:\^|\*\*)\(?([+−-]?[0-9]{1,2})\)?|(⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]{1,2}))")
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−", "0123456789--")
_THOUSANDS = re.compile(r"(?<![\w.-])([0-9]+(?:\.[0-9]+)?)k\b(?!/)")
_EITHER = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")
_WHEN = re.compile(rf"{DATE}|\b[0-9]{{1,2}}:[0-9]{{2}}\b|^>+ ", re.MULTILINE)
_DATE = re.compile(rf"(?<![\w.,])\d\d?([-.])(?:\d\d?|[a-z]{{3}})\1\d\d(?!\d)|{DATE}", re.IGNORECASE)
_SHORT_YEAR = re.compile(r"^(\d\d?([-/.])\w+\2)(\d\d)$")
_DAYS_AWAY = {"today": 0, "this morning": 0, "this afternoon": 0, "yesterday": -1, "tomorrow": 1}
# Job numbers, ids with leading zeros, stations, links, and the numbers of a list's items.
_NAME = re.compile(
    r"\b[0-9]{2}[A-Z]{2,}[0-9]{3,}\b|\b[A-Z]{2,}-0[0-9]+\b|[0-9]+\+[0-9]{2}\b|\S+://\S+|^ *[0-9]{1,2}[.)] ",
    re.MULTILINE,
)
_CONVERTIBLE = re.compile(
    rf"(?P<bound>(?:{_BOUND}|than|minus) ?)?"
    r"(?<![\w.,−–-])(?P<number>[0-9]{1,4}(?:\.[0-9]{1,3})?) ?"
    r"(?:(?P<hours>h(?:ours?|rs?)?)(?: ?(?P<minutes>[0-5]?[0-9]) ?min(?:ute)?s?)?|°?F(?! ?[0-9]))\b",
    re.IGNORECASE,
)
_SUMMARY = re.compile(
    r"\b(?:average|avg|mean|total|sum)\b[^\w-]{1,12}(-?[0-9]{1,20}(?:\.[0-9]{1,20})?)", re.IGNORECASE
)
_GROUPED = re.compile(r"[0-9]{1,3}([.,])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")
# What the program puts around a file's text, and the ids of rules. None of it is a measurement.
_LABELS = re.compile(
    r"^[0-9]+: |\[Page [0-9]+ of [^\]\n]*\]|\b[A-Z]+[0-9]+:[A-Z]+[0-9]+=|\b[RD]-[0-9]+ v[0-9]+", re.MULTILINE
)
_LEAD = re.compile(r"([^\W\d]+)( ?[(\[][^()\[\]\n]{1,20}[)\]])?[\"']?[ :=|]{0,3}\Z")
_CODE_START = re.compile(r"(?:(?<![0-9])[A-Za-z]+|(?<=[0-9])[A-Z]{2,}|\b[A-Z]+-|#)\Z")
_CODE_END = re.compile(r"[A-Z]{2,}[0-9]{2,}")
_FILED = re.compile(r"_r[0-9]+_(?:draft|accepted)\b[^/]*$")


class Sighting(NamedTuple):
    number: Decimal | date
    written: str
    unclear: bool  # it is a bound, or can be read in two ways
    units: tuple[str, ...]  # its own or, failing that, all that its text names
    after: tuple[str, bool] = ("", False)  # the word that follows it, and whether that stands as a unit
    heading: str = ""  # its column's, or the word before it with any brackets
    in_row: tuple[str, ...] = ()  # the units that its row gives in cells of their own
    code: tuple[str, str] = ("", "")  # what comes before and after it in a code such as B32


def _plain(text: str) -> str:
    """With each minus written as -, and 1.2 x 10^3 and 1.2k as 1.2e3."""
    text = _POWER.sub(lambda found: f"e{(found[1] or found[2]).translate(_RAISED)}", text)
    return with_plain_signs(_THOUSANDS.sub(r"\1e3", text))


def numbers_in(texts: Iterable[str]) -> set[Sighting]:
    """The numbers and dates in these texts, with their sign and decimal mark as written."""
    found: set[Sighting] = set()
    for text in texts:
        found.update(dates_written(text))
        named = tuple(units_named(_LABELS.sub(" ", text)))
        distinct = {
            (
                one.groups(""),
                bound_after(one),
                unit_after(one.string, one.end()),
                heading or _lead(one),
                in_row,
                _code_around(one),
            )
            for heading, in_row, cells in headed_cells(text)
            for one in _FIGURE.finditer(_plain(_WHEN.sub(" ", with_plain_inches(_LABELS.sub(" ", cells)))))
        }
        for (bound, sign, figure, exponent, after), trailing, follows, heading, in_row, code in distinct:
            own = tuple(units_named(after))
            written = f"{bound}{sign}{figure}{exponent}{trailing or (after if own else '')}"
            unclear = bool(bound or trailing or _EITHER.fullmatch(figure))
            for number in ways_to_read(figure):
                value = Decimal(f"{'-' if sign else ''}{number}{exponent}")
                found.add(Sighting(value, written, unclear, own or named, follows, heading, in_row, code))
    return found


def _code_around(number: re.Match[str]) -> tuple[str, str]:
    """The letters that make whole digits part of a code: B32, RCD-32, #32 or 26GT301."""
    if not number[0].isdigit():
        return "", ""
    start = _CODE_START.search(number.string[max(0, number.start() - 20) : number.start()])
    end = _CODE_END.match(number.string, number.end())
    return start[0] if start else "", end[0] if end else ""


def _lead(number: re.Match[str]) -> str:
    """The word before a number. A single letter, such as a column's, is none."""
    found = _LEAD.search(number.string[max(0, number.start() - 40) : number.start()])
    return found[1] + (found[2] or "") if found and found[1][1:] else ""


def bound_after(number: re.Match[str]) -> str:
    """What follows a number and makes it a bound, with any unit in between."""
    found = _BOUND_AFTER.match(number.string, number.end())
    return found[0] if found else ""


def dates_written(text: str, today: date | None = None) -> Iterator[Sighting]:
    """The text's dates. With `today`, also "yesterday", and a day with no year, taken as the nearest."""
    for written in {match[0] for match in _DATE.finditer(text)}:
        days = dates_in(_SHORT_YEAR.sub(r"\g<1>20\3", written))
        if today and not days:
            near = (day for year in (-1, 0, 1) for day in dates_in(f"{written} {today.year + year}"))
            days = [day for day in near if abs((day - today).days) <= 182]
        yield from (Sighting(day, written, len(days) > 1, ()) for day in days)
    for word, away in _DAYS_AWAY.items():
        if today and word in fold(text):
            yield Sighting(today + timedelta(away), word, False, ())


def figures(text: str) -> list[Decimal]:
    """A line's numbers in order, without their signs. Dates are none, nor is the 3 of m3."""
    bare = re.sub(r"(?<=[a-z/][a-z])[23]\b", "", _WHEN.sub(" ", with_plain_inches(text)))
    return [
        Decimal(number + found[3]) for found in _FIGURE.findall(bare) for number in ways_to_read(found[2])
    ]


def bare_figures(line: str) -> Iterator[re.Match[str]]:
    """The figures that may be readings: no dates, times or ids. Groups: bound, sign, figure, exponent, next word."""
    return _FIGURE.finditer(
        _NAME.sub(" ; ", _plain(_WHEN.sub(" ; ", with_plain_inches(_LABELS.sub(" ", line)))))
    )


def conversions(text: str) -> Iterator[Sighting]:
    """Hours as minutes, and °F as °C to one place. A bound is not converted."""
    for found in _CONVERTIBLE.finditer(text):
        if found["bound"] or bound_after(found):
            continue
        number = Decimal(found["number"])
        if found["hours"]:
            yield Sighting(number * 60 + int(found["minutes"] or 0), found[0], False, ("min",))
        else:
            yield Sighting(round((number - 32) * 5 / 9, 1), found[0], False, ("°C",))


def file_texts(
    steps: Iterable[Step], files: Iterable[FileRead], filed: Collection[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """By file, the pages that Claude read, and the lines that its searches found."""
    read: dict[str, str] = {}
    searched: dict[str, str] = {}
    digests = _source_digests(files, filed)
    for step in steps:
        texts = read if step.tool.endswith(".read") else searched
        for one in step.passages:
            if one.page and one.sha256 in digests and _is_source(step.tool):
                texts[one.name] = f"{texts.get(one.name, '')}\n{_as_shown(one)}"
    return read, searched


def _as_shown(passage: Passage) -> str:
    """With its note, which repeats a table's heading and so its units."""
    return f"{passage.note}\n{passage.text}".strip("\n")


def _source_digests(files: Iterable[FileRead], filed: Collection[str]) -> set[str]:
    return {file.sha256 for file in files if file.sha256 not in filed and not _FILED.search(file.name)}


def _is_source(name: str) -> bool:
    """Whether a tool's results can vouch for a value. A connector's can; the rules and Claude's own sums cannot."""
    tool = catalogue.named(name)
    return tool is None or tool.is_source


def numbers_from(steps: Iterable[Step], files: Iterable[FileRead], filed: Collection[str]) -> set[Sighting]:
    """The numbers that tools showed Claude. `filed` holds the hashes of Loadpath's own documents."""
    digests = _source_digests(files, filed)
    found: set[Sighting] = set()
    for step in (one for one in steps if _is_source(one.tool)):
        passages = [one for one in step.passages if one.sha256 in digests]
        found |= numbers_in(_as_shown(one) for one in passages if one.page)
        made = [one.text for one in passages if not one.page]
        if not catalogue.named(step.tool):  # a connector. Our own tools' text is only remarks.
            made.append(step.result)
        asked = {one.number for one in numbers_in([step.arguments])}  # a tool may echo what it was asked
        found |= {one for one in numbers_in(made) if one.number not in asked}
    return found


def warnings(
    fields: Sequence[Field],
    values: dict[str, Any],
    said: Sequence[str],
    read: set[Sighting],
    today: date | None = None,
) -> Iterator[str]:
    """Yields warnings about values that their sources do not plainly give.

    `said` are people's messages, oldest first, and `read` is what tools showed.
    """
    seen = numbers_in(said) | read | {one for text in said for one in dates_written(text, today)}
    wanted = {
        (value_of(one, value), usual_spelling(one.unit)) for one, value in supplied_numbers(fields, values)
    }
    seen |= {one for text in said for one in conversions(text) if (one.number, *one.units) in wanted}
    if found := unsourced(fields, values, seen):
        yield f"Check these, which are not in the messages or files that Claude was given: {listed(found)}."
    if found := reworded(fields, values, seen):
        yield f"Check these, which were written otherwise: {listed(found)}."
    if found := _reused(fields, values, said, read):
        yield f"Check these, which are used more often than the messages give them: {listed(found)}."


def unsourced(fields: Iterable[Field], values: dict[str, Any], seen: Collection[Sighting]) -> list[str]:
    numbers, supplied = {one.number for one in seen}, dict.fromkeys(supplied_numbers(fields, values))
    return [f"{one.label} {value}" for one, value in supplied if value_of(one, value) not in numbers]


def _reused(
    fields: Iterable[Field], values: dict[str, Any], said: Sequence[str], read: set[Sighting]
) -> list[str]:
    """The values that are used more often than the messages give them. One 80 vouches for one reading of 80."""
    figures = (
        found for text in said for found in _FIGURE.findall(_plain(_WHEN.sub(" ", with_plain_inches(text))))
    )
    given = Counter(
        Decimal(f"{'-' if sign else ''}{number}{exponent}")
        for _, sign, figure, exponent, _ in figures
        for number in ways_to_read(figure)
    )
    supplied = [(one, value) for one, value in supplied_numbers(fields, values) if one.type == "number"]
    used, in_files = Counter(number_of(value) for _, value in supplied), {one.number for one in read}
    return [
        f"{one.label} {value}"
        for one, value in dict.fromkeys(supplied)
        if 0 < given[number_of(value)] < used[number_of(value)] and number_of(value) not in in_files
    ]


def reworded(fields: Iterable[Field], values: dict[str, Any], seen: Collection[Sighting]) -> list[str]:
    """The values whose source `fill` would have asked about: written as >10, 1,250 or B32, or in another unit."""
    rows = (row for value in values.values() if isinstance(value, list) for row in value)
    labels = {fold(cell) for row in rows for cell in row.values()}
    sightings: dict[Decimal | date, list[Sighting]] = {}
    for sighting in sorted(seen, key=lambda one: one[1:]):
        sightings.setdefault(sighting.number, []).append(sighting)
    found = []
    for one, value in dict.fromkeys(supplied_numbers(fields, values)):
        about = _about(one, sightings.get(value_of(one, value), ()))
        ways = [_in_code(one, sighting, labels) or _unlike(one, sighting) for sighting in about]
        if ways and all(ways):
            found.append(f'{one.heading} {value} from "{ways[0]}"')
    return found


def _about(one: Field, sightings: Sequence[Sighting]) -> Sequence[Sighting]:
    """Those under the field's name, if any are, and those with its unit. Floor 1 does not vouch for "level 1 cm"."""
    names, unit = {fold(one.key), fold(one.label)}, one.unit or one.written_in
    named = [it for it in sightings if fold(it.heading.partition("(")[0]).strip() in names]
    if not any(_in_other_unit(one, it) for it in named):
        return sightings
    return [*named, *(it for it in sightings if is_own(it.after[0] or unit_over(it.heading)[0], unit))]


def _in_code(one: Field, sighting: Sighting, labels: Collection[str]) -> str:
    """The code that it is part of. It is in none after the field's name or a row's label, or with the unit."""
    (start, end), unit = sighting.code, one.unit or one.written_in
    names = {*re.findall(r"[^\W_]+", fold(f"{one.key} {one.label} {unit}")), *labels}
    has_unit = bool(unit and sighting.after[0]) and is_own(sighting.after[0], unit)
    if not (start or end) or fold(start.rstrip("-")) in names - {""} or has_unit:
        return ""
    return f"{start}{sighting.number}{end}"


def _unlike(one: Field, sighting: Sighting) -> str:
    """How it was written, if that does not plainly give this field's value."""
    return _in_other_unit(one, sighting) or (sighting.written if sighting.unclear else "")


def _in_other_unit(one: Field, sighting: Sighting) -> str:
    """How it was written, if that was in a unit other than this field's."""
    unit = one.unit or one.written_in
    if not unit:
        return ""
    others = [other for other in sighting.units if measure_of(unit) and measure_of(other) == measure_of(unit)]
    for word, stands_as_unit in (sighting.after, unit_over(sighting.heading)):
        if word and is_own(word, unit) and word != "°":
            return ""
        if is_other(word, stands_as_unit, unit):
            others = [word]
            break
    else:
        others = [other for other in sighting.in_row if is_other(other, False, unit)] or others
        if any(same_unit(other, unit) for other in sighting.in_row):
            return ""
    if others and not any(same_unit(other, unit) for other in others):
        return f"{sighting.written.removesuffix(others[0].split()[0]).strip()} {others[0]}"
    return ""


def without_summaries(text: str, tables: Sequence[Field], values: dict[str, Any]) -> str:
    """Takes out each labelled total or average that the rows handed in add up to."""
    return _SUMMARY.sub(lambda found: " " if _sums_up(Decimal(found[1]), tables, values) else found[0], text)


def _sums_up(number: Decimal, tables: Sequence[Field], values: dict[str, Any]) -> bool:
    """Whether it is a column's total, or its mean to as many places as it has."""
    columns: dict[Field, list[Decimal]] = {}
    for one, value in supplied_numbers(tables, values):
        if one.type == "number":
            columns.setdefault(one, []).append(number_of(value))
    half = Decimal("0.5").scaleb(int(number.as_tuple().exponent))
    return any(
        sum(cells) == number or abs(sum(cells) - number * len(cells)) <= half * len(cells)
        for cells in columns.values()
    )


def ways_to_read(figure: str) -> list[str]:
    """The numbers that a figure may be.

    115,8 is neither 115 nor 1158, but 4,210 may be either of two numbers, and 1.5,2.5 is a list.
    """
    if PLAIN_NUMBER.fullmatch(figure):
        return [figure]
    found = [figure.replace(",", ".")]
    if grouped := _GROUPED.fullmatch(figure):
        found += [figure.replace(grouped[1], "").replace(",", ".")]
    elif not PLAIN_NUMBER.fullmatch(found[0]):
        found += figure.split(",")
    return [number for number in found if PLAIN_NUMBER.fullmatch(number)]


def supplied_numbers(fields: Iterable[Field], values: dict[str, Any]) -> Iterator[tuple[Field, str]]:
    for one in (one for one in fields if one.key in values):
        value = values[one.key]
        if isinstance(value, list):
            for row in value:
                yield from supplied_numbers(one.columns, row)
        elif (one.type == "number" and PLAIN_NUMBER.fullmatch(value.partition(" ")[0])) or (
            one.type == "date" and [str(day) for day in dates_in(value)] == [value]
        ):
            yield one, value


def value_of(one: Field, text: str) -> Decimal | date:
    return date.fromisoformat(text) if one.type == "date" else number_of(text)
