"""Reads the choices, yeses, noes and short texts of a row that the document lacks."""

import re
from collections.abc import Sequence
from itertools import takewhile

from bot.source_checks.named_columns import Cell
from bot.source_checks.slots import PLAIN_WORDS, Slot
from bot.source_checks.stated_choices import words_in
from bot.source_checks.written_numbers import Labels, Written
from tree.keys import fold


def worded_columns(slots: list[Slot], table: str) -> list[Slot]:
    """The table's checked columns that hold no number."""
    own = [slot for slot in slots if table and slot.table == table and slot.is_checked]
    return [slot for slot in own if slot.field.type != "number"]


def words_in_cells(row: Sequence[Cell], columns: Sequence[Slot]) -> dict[str, str]:
    """By key, what stands under the columns' headings."""
    given = ((cell.slot, cell.text) for cell in row if cell.slot and re.search(r"\w", cell.text))
    return {slot.field.key: _as_entered(slot, text) for slot, text in given if slot in columns}


def words_beside(one: Written, columns: Sequence[Slot], slots: list[Slot], labels: Labels) -> dict[str, str]:
    """By key, what the number's sentence gives after a column's name, or as a choice of that column alone."""
    figure = rf"(?<![0-9.]){re.escape(one.figure)}(?!\.?[0-9])"
    parts = re.split(r";|[.!?] ", one.line)
    own = (part for each in parts for part in labels.pattern.sub(";", each).split(";"))
    text = next((part for part in own if re.search(figure, part)), "")
    clauses, found = [words_in(clause) for clause in re.split(r"[,|\t]| and ", text)], {}
    names = {word for slot in slots for word in slot.words}
    for slot in (slot for slot in columns if slot.field.type != "date"):
        others = {choice for it in columns if it is not slot for choice in it.field.choices}
        for words in clauses:
            if named := [at for at, word in enumerate(words) if word in slot.words]:
                after = list(takewhile(lambda it: it.isalpha() and it not in names, words[named[-1] + 1 :]))
                if 0 < len(after) <= PLAIN_WORDS:
                    found[slot.field.key] = _as_entered(slot, " ".join(after))
                    continue
            for choice in (choice for choice in slot.field.choices if choice not in others):
                if (ending := words_in(choice)) and words[-len(ending) :] == ending:
                    found.setdefault(slot.field.key, choice)
    return found


def _as_entered(slot: Slot, text: str) -> str:
    """Spelt as the document spells it, if it has the same words."""
    return next((one for one in (*slot.field.choices, *slot.cells) if fold(one) == fold(text)), text)
