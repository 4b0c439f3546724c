"""Why a document was returned or recalled. Its events hold each reason, whatever became of it next."""

from collections.abc import Sequence

from bot.prompt.builder import Line
from storage import deliverables, drawn_projects, reviews
from storage.database import Transaction
from storage.records import erased
from storage.requests import Request, Turn
from tree.org import Org
from tree.review import Event
from tree.times import Instant


def is_reason(event: Event) -> bool:
    return event.kind in ("returned", "recalled") and bool(event.words)


def reason_lines(
    tx: Transaction, org: Org, request: Request, shown: Sequence[Turn], turns: Sequence[Turn], now: Instant
) -> list[Line]:
    """The reasons given before the request about the documents of the `shown` turns, which are among `turns`.

    A return that went straight to Claude is left out, since it is a turn of the thread.
    """
    events: set[Event] = set()
    known: set[str] = set()
    for turn in shown:
        if turn.handed_in and turn.request.id not in known:
            life = reviews.life(tx, turn.request.id)
            known.update(one.answer for one in life)
            events.update(one for one in life if is_reason(one) and one.at <= request.at)
    sent = {request.revises, *(turn.request.revises for turn in shown)}
    events = {one for one in events if one.kind == "recalled" or one.answer not in sent}
    if not events:
        return []
    ended = erased.load(tx, org, request, turns, {one.actor for one in events}, now)
    # A revision made elsewhere may have drawn on a project that this thread's readers cannot see.
    drawn = {key for turn in shown for key in drawn_projects.of(tx, turn.request.id)}
    return [
        Line("review", one.words, one.actor, one.at, lead=_subject(tx, org, one))
        for one in sorted(events)
        if not ended.covers(f"event:{one.entry}", one.at, one.actor)
        if drawn.issuperset(drawn_projects.of(tx, one.answer))
    ]


def _subject(tx: Transaction, org: Org, event: Event) -> str:
    made = deliverables.get(tx, org.key, event.answer)
    if not (made and made.number):
        return f"{event.kind.capitalize()} values that made no document"
    return f"{event.kind.capitalize()} {made.body.cover.number}, revision {made.body.cover.revision}"
