"""Doubts about a column that seems to mix two ways of writing dates, or of writing numbers."""

import re
from collections.abc import Collection, Mapping

from storage.documents.spreadsheets import Note
from storage.documents.spreadsheets.numbers import Day

_YEAR_LAST = re.compile(r"[0-9]{1,2}[./-] ?[0-9]")
_THREE_PLACES = {mark: re.compile(rf"[{mark}][0-9]{{3}}(?![0-9.,])") for mark in ".,"}
_EITHER = {
    mark: re.compile(rf"(?<![0-9.,' ])[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}(?![0-9.,])") for mark in ".,"
}


def of_dates(days: Mapping[str, Day]) -> list[Note]:
    """A spreadsheet that opens 03/01 and 13/01 in the other order makes a wrong date of one, and text of the other."""
    written = sorted(filter(_YEAR_LAST.match, days))
    if not written:
        return []
    orders = {
        order: text for text in written if len(days[text].by_order) == 1 for order in days[text].by_order
    }
    if len(orders) > 1:
        said = f"has the day first in {orders['day']} and the month first in {orders['month']}."
        return [Note(f"{said} Each is read as it stands.", doubt=True)]
    for text in sorted(days.keys() - set(written)):
        year, month, day = days[text].by_order["day"][:10].split("-")
        if int(day) <= 12 and day != month:
            said = (
                f"mixes dates with text such as {written[0]}, so a spreadsheet may have swapped days and months. "
                f"Could {year}-{month}-{day} mean {year}-{day}-{month}? Check against the original."
            )
            return [Note(said, doubt=True)]
    return []


def of_numbers(lines: str, stored: Collection[str], mark: str, usual: str) -> list[Note]:
    """Asks about such as 1,250, where the sign that its column gives is thin.

    `lines` has the texts, and `stored` the cells that a workbook holds as numbers. `mark` is the decimal mark
    that was chosen, and `usual` is the one that such a file mostly has.
    """
    group = "," if mark == "." else "."
    if _THREE_PLACES[mark].search(lines) and (either := _EITHER[mark].findall(lines.replace(" ", "\n"))):
        is_proved = len(either) < len(_THREE_PLACES[mark].findall(lines))  # as by 0,125
        # A program that writes 12,5 would write 1,25 and not 1,250.
        padded = [text for text in either if text.endswith("0")]
        is_uneven = padded and re.search(rf"[{mark}][0-9]{{1,2}}(?![0-9.,])", lines)
        if stored or is_uneven or (mark != usual and not is_proved):
            text = (padded or either)[0]
            return [_asked(text, text.replace(mark, ".").rstrip("0").rstrip("."), text.replace(mark, ""))]
    if (
        stored
        and (found := _EITHER[group].search(lines))
        and not re.search(rf"[{group}][0-9]{{3}}[.,]", lines)
    ):
        return [_asked(found[0], found[0].replace(group, ""), found[0].replace(group, "."))]
    if stored and mark == "," and (found := re.search(r"[0-9.]+,[0-9]+", lines)):
        said = f"mixes numbers with text such as {found[0]}, whose comma is read as a decimal point."
        return [Note(said, doubt=True)]
    return []


def _asked(text: str, read: str, other: str) -> Note:
    said = f"may mix two ways of writing numbers. {text} is read as {read}. Could it mean {other}?"
    return Note(said, doubt=True)
