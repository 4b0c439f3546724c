"""The numbers with which people may have corrected a reading, however they worded it."""

import re
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal

from bot.source_checks.value_sources import figures
from bot.source_checks.written_readings import ROW, Written, written_in
from tree.keys import fold

_CORRECTING = re.compile(
    r"\b(?:make (?:that|it)|should(?:'ve| have| be| read| say)|actually|sorry|oops|meant?|correct(?:ion|ed)"
    r"|typo|misread|instead|rather|change (?:that|it))\b"
)


def corrections(
    said: Sequence[str],
    files: Sequence[str],
    readings: Collection[Decimal],
    rows: Collection[str],
    measures: Collection[str],
) -> Iterator[Written]:
    """The numbers of each later message that names a row, repeats a reading or says that it corrects.

    A message is later if a file or an earlier message gave one of the document's `readings`.
    """
    values = {abs(number) for number in readings}
    earlier = {number for text in files for number in figures(text)}
    for text in said:
        numbers, folded = set(figures(text)), fold(text)
        if not values.isdisjoint(earlier):
            correcting = bool(_CORRECTING.search(folded)) or not re.search(r"[^\W\d_]", text)
            repeated = values & numbers
            if correcting or repeated or any(_names(folded, row) for row in rows):
                # If the document took this message's new reading, the old one beside it is what was replaced.
                replaced = earlier if repeated - earlier else ()
                for one in written_in(text, measures):
                    is_count = one.counts and not one.lead and one.number == one.number.to_integral_value()
                    if one.lead == f"{ROW}#" or abs(one.number) in replaced:
                        continue
                    if correcting or repeated or not is_count:
                        yield one
        earlier |= numbers


def _names(text: str, row: str) -> bool:
    """A row called A is not named by the "a" of "a crack"."""
    if not row or row not in text:
        return False
    article = r"(?! (?!is\b|was\b)[a-z])" if row == "a" else ""
    return bool(re.search(rf"(?<![\w.'’]){re.escape(row)}(?!\w){article}", text))
