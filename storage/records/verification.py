"""Checks the stored log, and everything that its entries vouch for, a batch of rows at a time."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from pydantic_core import from_json
from sqlalchemy import and_, func, literal, select, union_all

from storage import audit, orgs
from storage.audit import Broken, Head
from storage.database import Transaction
from storage.records.answer_verification import checking_answers, missing
from storage.records.erasure import ERASED
from storage.records.page_cache import roomy_cache
from storage.records.review_entries import events_in
from storage.records.review_verification import mark, verify_reviews
from storage.tables import log, revisions, shelves
from storage.tables import orgs as org_rows
from tree.review import Event

_BEFORE_SUBJECT = {"tool": '"request":', "answer": '"request":', "accept": '"via":"chat","args":{"id":'}


class _Row(NamedTuple):
    seq: int
    entry: str
    hash: str
    at: float
    actor: str
    action: str
    node: str
    subject: str
    words: str | None
    erased: int | None


def verify(tx: Transaction, org: str, known: Head | None = None) -> Head:
    with roomy_cache(tx), checking_answers(tx, org) as check_answers:
        examiner = _Examiner(tx, org)
        head = audit.verify(examiner.links(), known)
        try:
            examiner.finish()
        except Exception:
            check_answers()  # a changed answer may be the cause, and is then the thing to report
            raise
        check_answers()
    return head


class _Examiner:
    def __init__(self, tx: Transaction, org: str) -> None:
        self.tx, self.org = tx, org
        self.revisions = _stored_revisions(tx, org)
        self.revision = 0
        self.unexplained = 0  # entries marked as erased that no erasure has listed yet
        self.reviews = 0  # the sum of the marks of the review events

    def links(self) -> Iterator[tuple[int, str, str]]:
        """Yields each entry to the hash check, and examines it afterwards, when it can be trusted.

        Parsing costs more than all the hashing, so the commonest entries are first compared as text.
        """
        org = self.org
        query = select(*(log.c[name] for name in _Row._fields)).where(log.c.org == org).order_by(log.c.seq)
        for row in audit.streamed(self.tx, query):
            seq, entry, link, at, actor, action, node, subject, words, erased = row
            yield seq, entry, link
            opening = (
                f'{{"seq":{seq},"org":"{org}","at":{at!r},"actor":"{actor}","action":"{action}","node":"{node}",'
                f'"details":{{{_BEFORE_SUBJECT.get(action)}"{subject}"'
            )
            if words is None and erased is None and entry.startswith(opening) and entry.endswith("}}"):
                if action == "tool":
                    continue
                if action == "accept" and entry[len(opening)] == "}" and _is_plain_signature(entry):
                    self.reviews += mark(Event(seq, subject, "signed", actor, at))
                    continue
                if action == "answer" and '"record":"' in entry and '"deliverable":' not in entry:
                    continue
            self.examine(_Row._make(row))

    def examine(self, row: _Row) -> None:
        entry = from_json(row.entry)
        details = entry["details"]
        logged = entry["org"], entry["seq"], entry["at"], entry["actor"], entry["action"], entry["node"]
        if logged != (
            self.org,
            row.seq,
            row.at,
            row.actor,
            row.action,
            row.node,
        ) or row.subject != audit.subject_of(details):
            raise Broken(f"the columns of entry {row.seq} differ from the entry")
        if (row.words and audit.digest("", row.words)) != (None if row.erased else entry.get("words")):
            raise Broken(f"the words of entry {row.seq} were changed")
        self.unexplained += bool(row.erased)
        self.reviews += sum(map(mark, events_in(entry)))
        if "record" in details:
            if row.action not in audit.ANSWERING:  # the check of the answers reads no other entries
                raise Broken(missing(row.subject, row.seq))
        elif row.action == ERASED:
            self.erasure(row.seq, details["entries"])
        elif "digest" in details and "revision" in details:
            self.change(row.seq, row.at, details)

    def erasure(self, seq: int, listed: list[int]) -> None:
        marked = select(func.count()).where(log.c.org == self.org, log.c.seq.in_(listed), log.c.erased == seq)
        if self.tx.execute(marked).scalar_one() != len(listed):
            raise Broken(f"what entry {seq} erased is no longer marked as erased")
        self.unexplained -= len(listed)

    def change(self, seq: int, at: float, details: Any) -> None:
        self.revision = details["revision"]
        if next(self.revisions, None) != (self.revision, at, details["digest"]):
            raise Broken(
                f"the stored rules, nodes or grants of revision {self.revision} differ from entry {seq}"
            )

    def finish(self) -> None:
        tx = self.tx
        if self.unexplained:
            raise Broken("text is marked as erased, and no entry records its erasure")
        current = tx.execute(select(org_rows.c.revision).where(org_rows.c.key == self.org)).scalar_one()
        if next(self.revisions, None) or current != self.revision:
            raise Broken(f"no entry records what was done to the org after revision {self.revision}")
        verify_reviews(tx, self.org, self.reviews)


def _is_plain_signature(entry: str) -> bool:
    """Whether an acceptance settled its answer, in one step and without break-glass.

    Only an acceptance that settled its answer has a digest of the text.
    """
    return '"text":"' in entry and '"break_glass_role"' not in entry and '"step":' not in entry


def _stored_revisions(tx: Transaction, org: str) -> Iterator[tuple[int, float, str]]:
    """Each revision's time and digest, as the rows now have them."""
    parts = []
    for name, table in shelves.items():
        ours, collection = table.c.org == org, literal(name)
        parts += [
            select(
                table.c.since.label("revision"), collection, table.c.id, table.c.project, table.c.body
            ).where(ours),
            select(table.c.until, collection, table.c.id, literal(""), literal("")).where(
                ours, table.c.until.is_not(None)
            ),
        ]
    rows = union_all(*parts).subquery()
    dated = rows.outerjoin(revisions, and_(revisions.c.org == org, revisions.c.revision == rows.c.revision))
    query = select(revisions.c.at, rows).select_from(dated).order_by(rows.c.revision)
    for (at, revision), group in groupby(audit.streamed(tx, query), lambda row: row[:2]):
        yield revision, at, orgs.fingerprint(row[2:] for row in group)
