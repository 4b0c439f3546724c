"""What a reviewer is told of the checked values that Claude copied: which have no source, and what to compare."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, dropwhile

from bot.messages import counted, listed
from bot.source_checks.flagged_values import lacks_source
from bot.source_checks.slots import PLAIN_WORDS, Slot, slots_of
from bot.source_checks.stated_choices import (
    about_rows,
    other_choice,
    plainly_in_row,
    plainly_said,
    without_readings,
    words_in,
)
from bot.source_checks.value_sources import numbers_in
from bot.source_checks.written_numbers import lines_in
from storage.file_paths import shown
from tree.deliverables.evaluation import LEFT_OUT, UNSOURCED, Evaluation
from tree.deliverables.spec import Spec
from tree.keys import fold

QUOTES_SHOWN = 3
MESSAGE_CHARACTERS = 400
MESSAGES_CHARACTERS = 1_300  # of all quoted messages together

COMPARE = "Claude copied the values. Compare them with "
COMPARE_OTHERS = "Claude copied the other values. Compare them with "
NOT_CHECKED = "Not checked by code, though the verdict rests on them: Claude's entries for "


def first_named(named: Mapping[str, str]) -> list[str]:
    more = [f"{LEFT_OUT}{len(named) - QUOTES_SHOWN:,} more."] if len(named) > QUOTES_SHOWN else []
    return [*list(named.values())[:QUOTES_SHOWN], *more]


def copied(
    spec: Spec,
    found: Evaluation,
    said: Sequence[str],
    files: Mapping[str, str],
    warned: Sequence[str] = (),
    queried: Collection[str] = (),
    from_cells: Collection[tuple[str, str, str]] = (),
) -> list[str]:
    """Names the checked values with no source, and quotes the messages to compare with.

    `queried` has the key of each table that code filled from a query, and `from_cells` the table, column and
    folded text of the words that such a query copied unchanged.
    """
    every = list(slots_of(spec, found))
    slots = [slot for slot in every if slot.is_checked and any(slot.cells)]
    if not (found.results and slots):
        return []
    texts = (*files.values(), *said)
    seen = numbers_in(texts) if warned else set()
    lines = [line for text in texts for line, _ in lines_in(text) if line]
    lacking = [
        (slot.field, cell)
        for slot in slots
        for cell in dict.fromkeys(filter(None, slot.cells))
        if (slot.table, slot.field.key, fold(cell)) not in from_cells
        if (
            _gainsaid(slot, cell, every, lines)
            if slot.field.choices or (slot.field.type == "text" and len(cell.split()) <= PLAIN_WORDS)
            else lacks_source(slot.field, cell, warned, seen)
        )
    ]
    unsourced = [f"{UNSOURCED}{one.label} = {cell}." for one, cell in lacking[:QUOTES_SHOWN]]
    if len(lacking) > QUOTES_SHOWN:
        unsourced.append(f"{UNSOURCED}{len(lacking) - QUOTES_SHOWN:,} more.")
    origins = []
    if typed := [slot for slot in slots if slot.table not in queried]:
        sources = [*_own_words(typed, said), *(shown(name)[:200] for name in files)] or ["the thread"]
        origins.append(f"{COMPARE_OTHERS if queried else COMPARE}{listed(sources)}.")
    return [
        *unsourced,
        *_not_checked([slot for slot in slots if not _is_from(slot, from_cells)]),
        *origins,
    ]


def _is_from(slot: Slot, from_cells: Collection[tuple[str, str, str]]) -> bool:
    return all((slot.table, slot.field.key, fold(cell)) in from_cells for cell in slot.cells if cell)


def _not_checked(slots: Sequence[Slot]) -> list[str]:
    """Names the checked values that are words. Code can notice some slips in them, but can confirm none."""
    labels = dict.fromkeys(slot.field.label for slot in slots if slot.field.type not in ("number", "date"))
    return [f"{NOT_CHECKED}{listed(list(labels))}."] if labels else []


def _own_words(slots: Sequence[Slot], said: Sequence[str]) -> list[str]:
    """Quotes the messages from the first that has a number or names a checked field, or else the last.

    If there is no room for all, it quotes the first and the latest, and counts the others.
    """
    words = {word for slot in slots for word in slot.words}
    bearing = dropwhile(
        lambda text: not re.search(r"\d", text) and words.isdisjoint(fold(text).split()), said
    )
    texts = [" / ".join(text.splitlines()) for text in dict.fromkeys((*bearing, *said[-1:])) if text]
    quotes = [f"“{text[:MESSAGE_CHARACTERS]}{'…' if text[MESSAGE_CHARACTERS:] else ''}”" for text in texts]
    sizes = accumulate(len(quote) + 2 for quote in (*quotes[:1], *reversed(quotes[1:])))
    if omitted := sum(size > MESSAGES_CHARACTERS for size in sizes):
        more = f"{counted(omitted, 'more message')} in the thread, left out here for lack of room"
        return [quotes[0], *quotes[1 + omitted :], more]
    return quotes


def _gainsaid(slot: Slot, chosen: str, every: Sequence[Slot], lines: Sequence[str]) -> bool:
    """Whether people's words about the field are anything but plainly this value."""
    rest = [one for one in every if one is not slot and one.field.type != "section"]
    texts = (text for one in rest for text in (*one.words, one.field.unit, *one.cells))
    others = {word for text in texts if len(text.split()) <= PLAIN_WORDS for word in words_in(text)}
    if not slot.table:
        return not plainly_said(chosen, slot.field.choices, slot.words, others, lines)
    stems = [word[:4] for word in slot.words] + [fold(one) for one in (chosen, *slot.field.choices)]
    if not re.search(rf"\b(?:{'|'.join(map(re.escape, stems))})", fold("\n".join(lines))):
        return True
    names = next((one.cells for one in rest if one.table == slot.table and one.field.type == "text"), ())
    about, known = about_rows(names, lines), others | slot.words
    label = slot.words - others
    numeric = {word for one in rest if one.field.type == "number" for word in one.words}
    choices = (chosen, *slot.field.choices)
    about = {name: without_readings(text, label, choices, numeric) for name, text in about.items()}
    return not all(
        plainly_in_row(chosen, slot.field.choices, known, about.get(fold(name), ""))
        and not other_choice(chosen, slot.field.choices, label, about.get(fold(name), ""))
        for name, cell in zip(names, slot.cells, strict=False)
        if name and cell == chosen
    )
