"""Removes what people and the model wrote from every table that holds it, and leaves the chain whole."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, case, delete, or_, select, update

from storage import (
    answer_files,
    answers,
    attachment_names,
    audit,
    deliverables,
    file_offers,
    key_values,
    orgs,
    restricted_documents,
    reviews,
    routine_runs,
    routines,
    tables,
)
from storage.answers import Record
from storage.database import Transaction
from storage.outbox import Notice
from storage.records import erasure_on_disk
from storage.records.prompts import forget
from storage.records.unrouted_text import Attribution
from storage.requests import EDITED, Request
from storage.serialization import dump
from storage.tables import blobs, confirmations, filings, log, loops, notices, prompts, requests
from storage.tool_journal import journal_of
from tree.review import Event
from tree.times import Instant

ERASED = "erased"
BLANKS = ("", "{}")  # a dry run's text is a stored message
BATCH = 500


class Kept(NamedTuple):
    """A request that still has its text."""

    id: str
    nodes: frozenset[str]  # its own, or else those that it is about
    at: Instant
    state: str
    asker: str
    channel: str
    thread: str

    @property
    def under_way(self) -> bool:
        return self.state in ("pending", "ready")


class Worded(NamedTuple):
    """A log entry that still has its words."""

    seq: int
    nodes: frozenset[str]
    at: Instant


class Erasure(NamedTuple):
    org: str
    now: Instant
    actor: str
    node: str
    cause: str


def asked_before(about: Attribution, cutoff: Instant) -> Iterator[Kept]:
    return _kept(about, requests.c.at < cutoff)


def repeating(about: Attribution, request: Request) -> Iterator[Kept]:
    """The request, its thread, whose later prompts repeat it, and its document's other revisions and tries."""
    ways = [requests.c.id == request.id]
    if request.thread:  # work from the command line has none
        ways.append(and_(requests.c.channel == request.channel, requests.c.thread == request.thread))
    if found := deliverables.get(about.tx, about.org.key, request.id):
        ways.append(requests.c.id.in_(deliverables.kin(about.tx, found)))
    else:
        made = deliverables.made_from(about.tx, about.org.key, request.node, request.id)
        ways += [requests.c.id.in_(deliverables.kin(about.tx, one)) for one in made]
    return _kept(about, or_(*ways))


def asked_anywhere(about: Attribution) -> Iterator[Kept]:
    return _kept(about)


def quoting(about: Attribution, who: Collection[str]) -> Iterator[Kept]:
    """These people's questions and reasons for returning work, and each request whose prompt or journal quotes them."""
    spoke = or_(*(prompts.c.speakers.contains(f" {one} ", autoescape=True) for one in who))
    reviewed = select(tables.answers.c.id).where(tables.answers.c.reviewer.in_(who))
    quoted = requests.c.id.in_(select(prompts.c.id).where(spoke))
    naming = select(loops.c.id).where(or_(*(loops.c.state.contains(one, autoescape=True) for one in who)))
    unanswered = about.tx.execute(naming).scalars().all()
    heard = requests.c.id.in_([id for id in unanswered if journal_of(about.tx, id).speakers & set(who)])
    files = tables.attachment_names.c
    named = requests.c.id.in_(select(files.request).where(files.sender.in_(who)))
    return _kept(
        about, or_(requests.c.asker.in_(who), requests.c.revises.in_(reviewed), quoted, heard, named)
    )


def worded(about: Attribution, cutoff: Instant, actors: Collection[str] = ()) -> Iterator[Worded]:
    """The entries up to `cutoff` that still have their words."""
    in_doubt = or_(log.c.node == "", log.c.entry.contains(',"refused":true'))
    query = select(log.c.seq, log.c.node, log.c.at, case((in_doubt, log.c.entry), else_=""))
    query = query.where(log.c.org == about.org.key, log.c.words.is_not(None), log.c.at <= cutoff)
    rows = audit.streamed(about.tx, query.where(log.c.actor.in_(actors)) if actors else query)
    for seq, node, at, entry in rows:
        yield Worded(seq, about.of_entry(entry) if entry else frozenset([node]), at)


def rejected_by(tx: Transaction, org: str, entries: Collection[int]) -> list[str]:
    """The proposals that these entries rejected."""
    done = log.c.org == org, log.c.action == "reject", ~log.c.entry.contains(',"refused":true')
    rows = tx.execute(select(log.c.seq, log.c.subject).where(*done, log.c.words.is_not(None)))
    return [id for seq, id in rows if seq in entries]


def proposed_in(tx: Transaction, org: str, proposal: str) -> Sequence[int]:
    """The entries about a proposal that still have their words."""
    about = log.c.org == org, log.c.subject == proposal, log.c.words.is_not(None)
    return tx.execute(select(log.c.seq).where(*about)).scalars().all()


def drop_unsent(tx: Transaction, org: str, cutoffs: Mapping[str, Instant]) -> None:
    """Deletes the unsent direct messages that may quote a node's text from before its cutoff."""
    plain = notices.c.org == org, notices.c.subject == "", notices.c.channel == ""
    for notice in map(Notice._make, tx.execute(select(notices).where(*plain)).all()):
        if any(
            right == "read" and notice.queued <= cutoffs.get(key, 0)
            for right, key in notice.envelope.about or ()
        ):
            tx.execute(delete(notices).where(notices.c.id == notice.id))


def erase(tx: Transaction, erasure: Erasure, ids: Sequence[str], entries: Sequence[int] = ()) -> None:
    """Erases the text of these requests and entries. Each batch is logged, with the entries that it touched."""
    org = erasure.org
    for start in range(0, max(len(ids), len(entries)), BATCH):
        some, numbers = ids[start : start + BATCH], entries[start : start + BATCH]
        _erase_requests(tx, org, some)
        _erase_deliverables(tx, org, some)
        answer_files.erase(tx, org, some)
        for id in some:
            _erase_answer(tx, erasure, id)
        key_values.drop_typed(tx, org, some)
        worded = and_(
            log.c.org == org,
            log.c.erased.is_(None),
            or_(log.c.words.is_not(None), log.c.action.in_(audit.ANSWERING)),
        )
        mark = update(log).values(words=None, erased=audit.head(tx, org).seq + 1).returning(log.c.seq)
        marked = [
            seq
            for which in (log.c.subject.in_(some), log.c.seq.in_(numbers))
            for seq in tx.execute(mark.where(worded, which)).scalars().all()
        ]
        details = {"cause": erasure.cause, "requests": list(some), "entries": sorted(marked)}
        audit.append(tx, org, erasure.now, erasure.actor, ERASED, erasure.node, details)
    if ids or entries:
        file_offers.withdraw_unstored(tx, org)
        erasure_on_disk.schedule(tx)


def _kept(about: Attribution, *where: ColumnElement[bool]) -> Iterator[Kept]:
    """The org's requests that still have text. One from before the org was set up is found by its workspace."""
    tx, org, row = about.tx, about.org.key, requests.c
    ours = or_(row.org == org, and_(row.org == "", row.workspace.in_(orgs.workspaces_of(tx, org))))
    unrouted = case((row.node == "", row.text), else_="")
    query = select(row.id, row.node, unrouted, row.at, row.state, row.asker, row.channel, row.thread)
    rows = audit.streamed(tx, query.where(ours, row.salt != "", *where))
    for id, node, text, at, state, asker, channel, thread in rows:
        nodes = frozenset([node]) if node else about.of_request(id, channel, thread, at, text)
        yield Kept(id, nodes, at, state, asker, channel, thread)


def _erase_requests(tx: Transaction, org: str, ids: Sequence[str]) -> None:
    """Blanks the requests and what quotes them. Without the salt, no digest can confirm a guess."""
    ours, asked = requests.c.id.in_(ids), confirmations.c.request.in_(ids)
    tx.execute(update(requests).where(ours).values(text="", salt="", files="", failure=""))
    tx.execute(update(requests).where(ours, requests.c.state.in_(("waiting", "paused"))).values(state="done"))
    tx.execute(update(confirmations).where(asked).values(arguments="", digest=""))
    tx.execute(update(confirmations).where(asked, confirmations.c.state == "open").values(state="expired"))
    tx.execute(delete(tables.memos).where(tables.memos.c.id.in_([EDITED + id for id in ids])))
    forget(tx, ids)
    attachment_names.erase(tx, ids)
    routine_runs.erase(tx, ids)
    routines.drop_drafts(tx, tables.routines.c.request.in_(ids))
    tx.execute(delete(loops).where(loops.c.id.in_(ids)))
    threads = select(requests.c.thread).where(ours, requests.c.channel == notices.c.channel)
    askers = select(requests.c.asker).where(
        ours, requests.c.channel == notices.c.channel, requests.c.at <= notices.c.queued
    )
    cards = or_(
        and_(notices.c.subject == "", notices.c.thread == "", notices.c.reader.in_(askers)),
        notices.c.subject.in_(ids),
        notices.c.subject.in_(select(confirmations.c.id).where(asked)),
        and_(notices.c.thread != "", notices.c.thread.in_(threads)),
    )
    tx.execute(delete(notices).where(notices.c.org == org, cards))


def _erase_answer(tx: Transaction, erasure: Erasure, id: str) -> None:
    """Blanks an answer's text. Its rules, model, tools, file digests, cost and review are kept."""
    if (answer := answers.get(tx, erasure.org, id)) is None:
        return
    record = replace(
        answer.record,
        invented=(),
        tools=tuple(replace(call, arguments="", result="") for call in answer.record.tools),
        files=tuple(replace(file, name="(erased)") for file in answer.record.files),
        quotations=(),
        queries=tuple(run.erased() for run in answer.record.queries),
        links=(),
        sources=(),
        caveats=("The text of this answer has been erased.",),
    )
    values = {"text": BLANKS[record.dry_run], "record": dump(Record, record)}
    if answer.review == "open":
        entry = reviews.next_entry(tx, erasure.org)
        reviews.add(tx, erasure.org, Event(entry, id, "erased", erasure.actor, erasure.now))
    tx.execute(update(tables.answers).where(tables.answers.c.id == id).values(values))


def _erase_deliverables(tx: Transaction, org: str, ids: Sequence[str]) -> None:
    """Removes their values and stored files. A copy filed in the project's folder stays there."""
    rows = tables.deliverables
    for id in tx.execute(select(rows.c.id).where(rows.c.id.in_(ids))).scalars().all():
        found = deliverables.get(tx, org, id)
        assert found
        body = replace(found.body, cover=replace(found.body.cover, changes=()), evaluation=None, sources=())
        body = replace(body, problem="", choices=(), pictures=())
        blank = {"body": dump(deliverables.Body, body), "waiting": False, "warnings": "[]"}
        tx.execute(update(rows).where(rows.c.id == id).values(blank))
    restricted_documents.remember(tx, org, ids)
    gone = delete(filings).where(filings.c.deliverable.in_(ids)).returning(filings.c.sha256)
    if hashes := tx.execute(gone).scalars().all():
        shared = select(filings.c.sha256).where(filings.c.org == org, filings.c.sha256.in_(hashes))
        tx.execute(delete(notices).where(notices.c.org == org, notices.c.blob.in_(hashes)))
        tx.execute(
            delete(blobs).where(blobs.c.org == org, blobs.c.sha256.in_(hashes), blobs.c.sha256.not_in(shared))
        )
