"""The events of reviews, which are only ever appended.

An event holds no text: its words are those of its log entry, where erasure reaches them. For queries over
many answers, each answer's row has a summary of its events. Only `add` writes that, and `audit verify`
works it out again.
"""

import json

from sqlalchemy import and_, bindparam, insert, or_, select, text, update

from storage import audit
from storage.database import Transaction
from storage.prepared import Prepared
from storage.tables import answers, deliverables, log, review_events
from tree.review import MAKING, SIGNING, Event, Review, standing
from tree.times import Instant

COLUMNS = [review_events.c[name] for name in Event._fields if name != "words"]

IDS_AT_ONCE = 500

_DOCUMENT = select(review_events.c.document).where(review_events.c.answer == bindparam("id")).limit(1)
_ITS_ENTRY = and_(
    log.c.org == review_events.c.org,
    log.c.seq == review_events.c.entry,
    or_(*(review_events.c.kind == kind for kind in ("waived", "returned", "recalled"))),
)
_LIFE = Prepared(
    select(*COLUMNS, log.c.words)
    .select_from(review_events.outerjoin(log, _ITS_ENTRY))
    .where(review_events.c.document == _DOCUMENT.scalar_subquery().correlate(None))
    .order_by(review_events.c.entry, review_events.c.answer)
)
_ADD = Prepared(insert(review_events))
_SET_SUMMARY = Prepared(update(answers).where(answers.c.id == bindparam("answer")))
_SET_WAITING = Prepared(
    update(deliverables).where(deliverables.c.id == bindparam("answer"), deliverables.c.number > 0)
)


def next_entry(tx: Transaction, org: str) -> int:
    """The log's next number, for an event. Whoever adds the event must write that entry about it."""
    return audit.head(tx, org).seq + 1


def add(tx: Transaction, org: str, event: Event, follows: str = "") -> list[str]:
    """Appends an event to the history of the answer, or of the revision that it `follows`.

    Returns the answers whose review has changed.
    """
    earlier = life(tx, follows or event.answer)
    row = {column.name: getattr(event, column.name) for column in COLUMNS}
    _ADD.run(tx, row | {"org": org, "document": (earlier or [event])[0].answer})
    before, after = standing(earlier), standing([*earlier, event])
    changed = [id for id, review in after.items() if review != before.get(id)]
    for id in changed:
        _SET_SUMMARY.run(tx, {"answer": id, **summary(after[id])})
        _SET_WAITING.run(tx, {"answer": id, "waiting": after[id].state == "open"})
    return changed


def summary(review: Review) -> dict[str, object]:
    return {
        "review": review.state,
        "reviewer": review.reviewer,
        "minutes": review.minutes,
        "entered": review.entered,
    }


def life(tx: Transaction, answer: str) -> list[Event]:
    """The events of the answer and of its document's other revisions, in order."""
    return [Event._make((*row[:-1], _words(row[-1]))) for row in _LIFE.rows(tx, id=answer)]


def of(tx: Transaction, answer: str) -> Review:
    return standing(life(tx, answer)).get(answer, Review())


def queued(tx: Transaction, org: str) -> list[str]:
    """The ordinary answers that were recalled or sent for review and still wait, oldest first."""
    # Written out, because a partial index is used only when the query repeats its condition to the letter.
    query = select(review_events.c.answer).join(answers).where(text("kind IN ('recalled', 'requested')"))
    query = query.where(review_events.c.org == org, answers.c.review == "open")
    query = query.where(~select(deliverables).where(deliverables.c.id == answers.c.id).exists())
    return list(dict.fromkeys(tx.execute(query.order_by(review_events.c.entry)).scalars()))


def returned(tx: Transaction, org: str, since: Instant) -> list[str]:
    """Returned revisions, and ordinary answers returned lately. Newest first.

    A revision that is not its document's latest counts only until another is made or signed.
    """
    own, later = review_events.c, review_events.alias().c
    made = select(later.entry).where(later.document == own.document, later.kind.in_(MAKING))
    query = select(own.answer).join(answers).where(own.org == org, own.kind == "returned")
    query = query.where(answers.c.review == "returned", or_(own.at > since, made.exists()))
    last = made.with_only_columns(later.answer).order_by(later.entry.desc()).limit(1).scalar_subquery()
    since_then = select(later.entry).where(later.document == own.document, later.entry > own.entry)
    answered = since_then.where(later.kind.in_((*MAKING, "signed"))).exists()
    query = query.where(or_(last == own.answer, ~answered))
    return list(tx.execute(query.order_by(own.entry.desc())).scalars())


def unreviewed(
    tx: Transaction, org: str, nodes: list[str], but: list[str], since: Instant, most: int
) -> list[str]:
    """The newest ordinary answers of these nodes that have no review event, `but` for those of some askers."""
    found: list[tuple[Instant, str]] = []
    query = select(answers.c.at, answers.c.id).order_by(answers.c.at.desc()).limit(most)
    query = query.where(answers.c.org == org, answers.c.at > since, answers.c.review == "open")
    query = query.where(answers.c.asker.not_in(but))
    query = query.where(~select(review_events).where(review_events.c.answer == answers.c.id).exists())
    query = query.where(~select(deliverables).where(deliverables.c.id == answers.c.id).exists())
    for start in range(0, len(nodes), IDS_AT_ONCE):
        some = query.where(answers.c.node.in_(nodes[start : start + IDS_AT_ONCE]))
        found += [(at, id) for at, id in tx.execute(some)]
    return [id for _, id in sorted(found, reverse=True)[:most]]


def decided_for(tx: Transaction, org: str, people: list[str], since: Instant, most: int) -> list[str]:
    """The answers and documents of these people that were lately signed or returned, newest first."""
    own, made = review_events.c, review_events.alias().c
    prepared = select(made.entry).where(made.document == own.document, made.kind.in_(MAKING))
    theirs = or_(answers.c.asker.in_(people), prepared.where(made.actor.in_(people)).exists())
    query = select(own.answer).join(answers).where(own.org == org, own.at > since, theirs)
    query = query.where(own.kind.in_((*SIGNING, "returned"))).order_by(own.entry.desc())
    return list(dict.fromkeys(tx.execute(query.limit(most)).scalars()))


def count_documents(tx: Transaction, ids: list[str]) -> int:
    """How many documents these are revisions of."""
    found: set[str] = set()
    for start in range(0, len(ids), IDS_AT_ONCE):
        some = review_events.c.answer.in_(ids[start : start + IDS_AT_ONCE])
        found.update(tx.execute(select(review_events.c.document).where(some)).scalars())
    return len(found)


def submitted_unlinked(tx: Transaction, org: str) -> list[str]:
    """Files submitted under release 0.1, whose records name the rules of that day and not their draft's."""
    entry = and_(log.c.org == org, log.c.seq == review_events.c.entry)
    query = select(review_events.c.answer).join(log, entry).order_by(review_events.c.entry.desc())
    query = query.where(review_events.c.org == org, review_events.c.kind == "submitted")
    return list(tx.execute(query.where(~log.c.entry.contains('"values":'))).scalars())


def _words(kept: str | None) -> str:
    return "\n".join(json.loads(kept)["words"].values()) if kept else ""
