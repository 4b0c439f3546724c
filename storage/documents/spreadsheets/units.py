"""What stands beside a column's numbers: debit or credit, a currency, a unit. A sum must not mix them unsaid."""

import re
from collections.abc import Collection, Sequence

from storage.documents.spreadsheets import Note
from storage.documents.spreadsheets.numbers import is_currency
from tree.unit_scales import FRACTION, unit_in_heading

SIDES = frozenset(("Dr", "Cr"))
SAMPLE = 50
_SIDE = re.compile(r"\b([cd]r)\b\.?", re.IGNORECASE)
_UNIT_HEADING = re.compile(
    r"currency|ccy|curr\.?|währung|devise|uom|units? of measure(?:ment)?", re.IGNORECASE
)
_MEASURE = re.compile(r"[mk]?g|t|lbs?|oz|tons?|tonnes?|[mck]?m|m[23²³]|ft|m?l|gal|hours?|hrs?|days?|[cd]r")


def side_of(unit: str) -> str:
    return found[1].title() if (found := _SIDE.search(unit)) else ""


def negative_side(sides: Collection[str]) -> str:
    """Which side counts as negative, in a column with these. "" stands for numbers that have none."""
    if len(sides) < 2:
        return ""
    return "Cr" if "Cr" in sides else "Dr"


def side_note(sides: Collection[str], negative: str) -> Note:
    if not negative:
        return Note(f"has {max(sides)} beside every amount.")
    said = f"has amounts marked {negative}, which count as negative"
    if "" in sides:
        return Note(f"{said}, and unmarked ones, which keep their sign. Is that right?", doubt=True)
    return Note(f"{said}.", brief=f"{negative} counts as negative")


def units_beside(units: Sequence[str], values: Sequence[str]) -> set[tuple[str, bool]]:
    """Each unit that stands beside a value other than zero, with whether that value is negative."""
    return {(unit, value[0] == "-") for unit, value in zip(units, values, strict=True) if value.strip("0.-")}


def format_notes(shown: Collection[tuple[str, bool]]) -> list[Note]:
    """Says what the formats of a column show, given its `units_beside`."""
    notes = []
    sides = {side_of(unit) for unit, _ in shown}
    if sides & SIDES:
        negative = max((side_of(unit) for unit, is_negative in shown if is_negative), default="")
        side = negative_side(sides)
        is_other_way = side == "Cr" and ("Cr", True) not in {(side_of(unit), sign) for unit, sign in shown}
        notes.append(side_note(sides, negative if is_other_way and negative else side))
    kinds = {_SIDE.sub("", unit).strip() for unit, _ in shown}
    named = sorted(kinds - {""})
    if len(named) > 1 or ("" in kinds and named and not is_money(named[0])):
        listed = ", ".join(kind or "plain numbers" for kind in sorted(kinds)[:10])
        notes.append(Note(f"mixes {listed}, which a sum would add together.", doubt=True))
    elif named and named != ["%"]:
        notes.append(Note(f"is shown with “{named[0]}”."))
    if "%" in named:
        notes.append(Note("has percentages, given as fractions: 15% is 0.15."))
    return notes


def column_unit(in_cells: Collection[str], name: str, under_name: str) -> str:
    """The one unit of a column's numbers, if the sheet gives it. `in_cells` is what stands beside them."""
    shown = {_SIDE.sub("", unit).strip() for unit in in_cells}
    headed = unit_in_heading(f"({under_name.strip('()[]')})") or unit_in_heading(name)
    if len(shown - {""}) > 1 or {"%", ""} <= shown:
        return ""
    own = max(shown, default="")
    if own == "%":
        return FRACTION
    return headed if not own or (is_money(own) and own in headed) else own  # $12 under "Loss ($000)"


def is_money(unit: str) -> bool:
    return is_currency(unit) or unit == "in the local currency"


def units_listed(name: str, texts: Sequence[str]) -> list[str]:
    """The currencies or units in a column that gives each row's, if it is such a column and has several."""

    def is_unit(text: str) -> bool:
        return not text or is_currency(text.upper()) or bool(_MEASURE.fullmatch(text.lower()))

    if not (
        _UNIT_HEADING.fullmatch(name) or (all(map(is_unit, texts[:SAMPLE])) and all(map(is_unit, set(texts))))
    ):
        return []
    found = sorted(set(texts) - {""})
    return found if len({text.lower() for text in found}) > 1 else []
