"""Keeps a value flagged through its thread. People who quote it, to question it or not, are no source for it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from bot.messages import listed
from bot.prompt.builder import Line
from bot.source_checks.value_sources import (
    Sighting,
    numbers_in,
    reworded,
    supplied_numbers,
    unsourced,
    value_of,
    warnings,
)
from storage import answers, deliverables, requests
from storage.database import Transaction
from storage.requests import Request
from tree.deliverables.carried_values import questions
from tree.deliverables.spec import Field, Spec
from tree.deliverables.spec_types import typed_for
from tree.times import Instant

Values = dict[str, Any]


class Draft(NamedTuple):
    """Values that were handed in earlier in the thread."""

    at: Instant
    spec: Spec
    values: Values
    caveats: tuple[str, ...]
    start: Values | None  # what a person's form began with. None if Claude gave the values
    task: str = ""
    numbered: bool = False  # it became a document


class Report(NamedTuple):
    """What another report of the thread accounts for."""

    values: Counter[Decimal | date]
    messages: int  # how many of people's messages came before it


def drafts_before(tx: Transaction, request: Request) -> list[Draft]:
    found = []
    for turn in requests.thread(tx, request.channel, request.thread):
        made = deliverables.get(tx, request.org, turn.request.id) if turn.handed_in else None
        answer = made and answers.get(tx, request.org, made.id)
        if not (made and answer and made.body.evaluation):
            continue
        start = None
        if answer.record.by_hand:
            before = deliverables.get(tx, request.org, made.body.begun or made.body.previous)
            start = before.body.evaluation.fields if before and before.body.evaluation else {}
        spec, values = deliverables.spec_of(tx, made), made.body.evaluation.fields
        caveats, numbered = answer.record.caveats, bool(made.number)
        found.append(Draft(turn.request.at, spec, values, caveats, start, made.task, numbered))
    return found


def carried_over(drafts: Sequence[Draft], task: str, spec: Spec, values: Values) -> list[str]:
    """Doubts about values from the thread's last draft under each earlier version of the task type."""
    last = {draft.spec: draft.values for draft in drafts if draft.task == task and draft.spec != spec}
    return [one for then, old in last.items() for one in questions(then.fields, spec.fields, old, values)]


def reported_before(
    fields: Sequence[Field], values: Values, said: Sequence[Line], drafts: Sequence[Draft]
) -> list[Report]:
    """The thread's other reports, whose values this one did not leave out.

    A document with the same dates and most of the same numbers is no other report, but what this one corrects.
    """
    ours, found = _held(fields, values), []
    for draft in (draft for draft in drafts if draft.numbered):
        supplied = supplied_numbers(typed_for(draft.spec, draft.values).spec.fields, draft.values)
        theirs = Counter(value_of(one, value) for one, value in supplied)
        gone = theirs.keys() - ours
        if any(isinstance(one, date) for one in gone) or len(gone) * 2 > len(theirs):
            found.append(Report(theirs, sum(line.at <= draft.at for line in said)))
    return found


def thread_warnings(
    fields: Sequence[Field],
    values: Values,
    lines: Sequence[Line],
    drafts: Sequence[Draft],
    read: set[Sighting],
    today: date,
) -> list[str]:
    """The warnings about these values, and about those flagged before that no file or form has given since."""
    messages = [line for line in lines if line.kind != "answer"]
    flagged: set[Decimal | date] = set()
    for draft in drafts:
        theirs = typed_for(draft.spec, draft.values).spec.fields
        if draft.start is None:
            flagged |= _flagged(theirs, draft, messages)
        else:  # a value that was left standing in the form was not given by its sender
            typed = flagged & (_held(theirs, draft.values) - _held(theirs, draft.start))
            read = read | {Sighting(number, str(number), False, ()) for number in typed}
    flagged -= {one.number for one in read}
    found = list(warnings(fields, values, [line.text for line in messages], read, today))
    quoted = [
        f"{one.label} {value}"
        for one, value in dict.fromkeys(supplied_numbers(fields, values))
        if value_of(one, value) in flagged and not _named(one, value, found)
    ]
    if quoted:
        found.append(f"Check these, which were flagged earlier, and no file or form gives: {listed(quoted)}.")
    return found


def lacks_source(one: Field, value: str, warned: Sequence[str], seen: set[Sighting]) -> bool:
    """Whether `warned` says that nothing plainly gives the value: a bound or another unit does not.

    If it could not name them all, `seen` decides.
    """
    otherwise = [line for line in warned if line.startswith("Check these, which were written otherwise")]
    if _named(one, value, otherwise):
        return True
    if any(line.endswith(" more.") for line in otherwise) and reworded([one], {one.key: value}, seen):
        return True
    lines = [line for line in warned if re.match("Check these, which (are not in|were flagged)", line)]
    if _named(one, value, lines):
        return True
    if not any(line.endswith(" more.") for line in (*lines, *otherwise)):
        return False
    return bool(unsourced([one], {one.key: value}, seen))


def _unnamed(draft: Draft) -> bool:
    """Whether it had too many flagged values to name them all."""
    return any(re.fullmatch(r"Check these.* more\.", caveat) for caveat in draft.caveats)


def _held(fields: Sequence[Field], values: Values) -> set[Decimal | date]:
    return {value_of(one, value) for one, value in supplied_numbers(fields, values)}


def _flagged(fields: Sequence[Field], draft: Draft, messages: Sequence[Line]) -> set[Decimal | date]:
    numbers = supplied_numbers(fields, draft.values)
    found = {value_of(one, value) for one, value in numbers if _named(one, value, draft.caveats)}
    if _unnamed(draft):
        seen = numbers_in(line.text for line in messages if line.at <= draft.at)
        found |= _held(fields, draft.values) - {one.number for one in seen}
    return found


def _named(one: Field, value: str, caveats: Iterable[str]) -> bool:
    name = rf"(?:{re.escape(one.label)}|{re.escape(one.heading)}) {re.escape(value)}(?!\.?[0-9])"
    return any(caveat.startswith("Check these") and re.search(name, caveat) for caveat in caveats)
