"""Each revision of a deliverable, with all that is needed to evaluate it again, and the filing of its copies."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Select, and_, bindparam, func, insert, select, text, update

from storage import blobs
from storage.database import Transaction
from storage.documents.writers.content import Cover
from storage.prepared import Prepared
from storage.serialization import adapter, dump
from storage.tables import answers, deliverables, filings, requests, review_events
from tree.deliverables.evaluation import Evaluation, Standing
from tree.deliverables.spec import Spec
from tree.review import MAKING
from tree.review_steps import Ruling, Step
from tree.times import Instant

DROPPED = "Edits left out: "


@dataclass(frozen=True, slots=True)
class Body:
    cover: Cover
    evaluation: Evaluation | None  # none for a file that a person submitted
    criteria: tuple[tuple[str, Standing], ...]
    authors: tuple[str, ...]  # of this revision and the earlier ones; none of them may review it
    stem: str = ""  # the path without revision and extension, once it has a number
    previous: str = ""
    sources: tuple[tuple[str, str], ...] = ()  # the messages that Claude read: id and digest
    problem: str = ""  # why sound values still made no document
    choices: tuple[tuple[str, str], ...] = ()  # ways to finish it: a label, and any document to revise
    begun: str = ""  # the try, which made no document, whose values it started from
    steps: tuple[Step, ...] = ()  # in which it is signed; with none, one reviewer accepts it
    sent_in: str = ""  # the request with which a submitted file came
    pictures: tuple[tuple[str, str], ...] = ()  # each photo's path, and the SHA-256 of what the file shows
    rulings: tuple[Ruling, ...] = ()  # why it takes or skips each step that has a test
    blanks: tuple[str, ...] = ()  # warnings of computed values that it prints blank


class Deliverable(NamedTuple):
    """One revision of a document. It has the id of its answer, which holds its review."""

    id: str
    org: str
    node: str
    task: str
    series: str
    number: int
    spec: str  # a hash, for `spec_of`
    body: Body
    waiting: bool  # from its review events
    reminders: int = 0
    warnings: tuple[str, ...] = ()  # about what has changed since, as its cards show them

    @property
    def dropped(self) -> tuple[str, ...]:
        """Its warnings of people's edits to earlier files that it was made without."""
        return tuple(warning for warning in self.warnings if warning.startswith(DROPPED))


class Filing(NamedTuple):
    deliverable: str
    copy: str  # draft, accepted, pdf or signature; all but the draft are renamed by a recall
    org: str
    path: str
    sha256: str
    filed: bool = False
    problem: str = ""
    tries: int = 0
    due: Instant | None = None
    link: str = ""  # where it opens in a browser, if the storage has such addresses

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def recalled(self) -> bool:
        return self.copy.startswith("recalled")

    @property
    def label(self) -> str:
        if not self.recalled:
            return "PDF" if self.copy == "pdf" else self.copy.capitalize()
        sheet = re.search(r"_r[0-9]+_signature(?!.*_r[0-9]+_accepted)", self.name)
        return "Recalled signature" if sheet else "Recalled copy"


SPECS_KEPT = 32
# Cached by hash, since each holds a template, and every waiting document's is read each minute.
_SPECS: dict[str, Spec] = {}
_GET = Prepared(
    select(deliverables).where(deliverables.c.org == bindparam("org"), deliverables.c.id == bindparam("id"))
)
_DUE = Prepared(
    select(filings.c.org, filings.c.deliverable).where(filings.c.due <= bindparam("now")).distinct()
)


def add(tx: Transaction, deliverable: Deliverable) -> None:
    packed = {"body": dump(Body, deliverable.body), "warnings": json.dumps(deliverable.warnings)}
    tx.execute(insert(deliverables), deliverable._asdict() | packed)


def get(tx: Transaction, org: str, id: str) -> Deliverable | None:
    row = _GET.first(tx, org=org, id=id)
    return _deliverable(row) if row else None


def change(tx: Transaction, deliverable: Deliverable, **values: Any) -> Deliverable:
    packed = values | ({"warnings": json.dumps(values["warnings"])} if "warnings" in values else {})
    tx.execute(update(deliverables).where(deliverables.c.id == deliverable.id).values(packed))
    return deliverable._replace(**values)


def waiting(tx: Transaction, org: str) -> list[Deliverable]:
    """The revisions that wait for review, oldest first."""
    query = _revisions().where(deliverables.c.org == org, text("waiting"))
    return list(map(_deliverable, tx.execute(query)))


def standing(tx: Transaction, org: str) -> list[Deliverable]:
    """The revisions that wait, and each document's last accepted one."""
    query = _revisions().join(answers, answers.c.id == deliverables.c.id)
    rows = tx.execute(query.where(deliverables.c.org == org, answers.c.review == "accepted"))
    issued = {(row.node, row.series, row.number): row for row in rows}
    return [*map(_deliverable, issued.values()), *waiting(tx, org)]


def numbered(tx: Transaction, org: str, number: str) -> list[Deliverable]:
    """The revisions of every document that bears this number, in any case, oldest first."""
    stored = f'"number":{json.dumps(number, ensure_ascii=False)}'
    query = _revisions().where(
        deliverables.c.org == org, deliverables.c.body.icontains(stored, autoescape=True)
    )
    found = map(_deliverable, tx.execute(query))
    return [one for one in found if one.body.cover.number.casefold() == number.casefold()]


def in_thread(tx: Transaction, org: str, channel: str, thread: str, task: str = "") -> list[Deliverable]:
    """The latest revision of each document that has one in the thread, oldest document first."""
    query = _revisions().join(requests, requests.c.id == deliverables.c.id)
    query = query.where(deliverables.c.org == org, requests.c.channel == channel, requests.c.thread == thread)
    query = query.where(requests.c.thread != "", requests.c.salt != "")
    query = query.where(deliverables.c.task == task) if task else query
    documents = {(row.node, row.series, row.number): row for row in tx.execute(query)}
    return [newest(tx, _deliverable(row)) for row in documents.values()]


def unfinished_in(tx: Transaction, id: str, task: str) -> list[Deliverable]:
    """The tries at `task` that made no document, in the thread of the request `id`."""
    own = requests.alias()
    beside = (own.c.id == id) & (own.c.channel == requests.c.channel) & (own.c.thread == requests.c.thread)
    query = select(deliverables).select_from(deliverables.join(answers).join(requests).join(own, beside))
    query = query.where(deliverables.c.number == 0, deliverables.c.task == task, own.c.thread != "")
    return list(map(_deliverable, tx.execute(query.where(deliverables.c.org == own.c.org))))


def newest(tx: Transaction, deliverable: Deliverable) -> Deliverable:
    """The latest revision of the same document."""
    if not deliverable.number:
        return deliverable
    query = _revisions().where(*_of_series(deliverable.org, deliverable.node, deliverable.series))
    query = query.where(deliverables.c.number == deliverable.number)
    return _deliverable(
        tx.execute(query.order_by(None).order_by(review_events.c.entry.desc()).limit(1)).one()
    )


def lineage(tx: Transaction, deliverable: Deliverable) -> Iterator[Deliverable]:
    """Yields the revision and each one before it, each followed by the try that it started from."""
    found: Deliverable | None = deliverable
    while found:
        yield found
        if found.body.begun and (tried := get(tx, found.org, found.body.begun)):
            yield tried
        found = get(tx, found.org, found.body.previous) if found.body.previous else None


def kin(tx: Transaction, deliverable: Deliverable) -> set[str]:
    """The ids of all that holds its values: its document's revisions, and the tries that they started from."""
    series = select(deliverables).where(*_of_series(deliverable.org, deliverable.node, deliverable.series))
    if deliverable.number:
        revisions = tx.execute(series.where(deliverables.c.number == deliverable.number)).all()
        return {id for one in map(_deliverable, revisions) for id in (one.id, one.body.begun) if id}
    made = made_from(tx, deliverable.org, deliverable.node, deliverable.id)
    return {deliverable.id, *(id for one in made for id in kin(tx, one))}


def made_from(tx: Transaction, org: str, node: str, id: str) -> list[Deliverable]:
    """What was begun from this try, or from this plain answer."""
    place = deliverables.c.org == org, deliverables.c.node == node
    begun = deliverables.c.body.contains(f'"begun":"{id}"')
    return list(map(_deliverable, tx.execute(select(deliverables).where(*place, begun)).all()))


def basis(tx: Transaction, deliverable: Deliverable) -> Deliverable:
    """The revision whose values it shows: itself or, for a submitted file, the draft that it began as."""
    return next((one for one in lineage(tx, deliverable) if one.number and one.body.evaluation), deliverable)


def fingerprint(tx: Transaction, id: str) -> str:
    """The columns that never change until it is erased, as stored, for the log to take a digest of."""
    fixed = (deliverables.c[name] for name in ("org", "node", "task", "series", "number", "spec", "body"))
    return json.dumps(list(tx.execute(select(*fixed).where(deliverables.c.id == id)).first() or ()))


def sample_numbers(tx: Transaction, org: str, node: str) -> list[str]:
    """A document's number from each of the project's series, to show what such numbers look like."""
    here = deliverables.c.org == org, deliverables.c.node == node, deliverables.c.number > 0
    ids = select(func.max(deliverables.c.id)).where(*here).group_by(deliverables.c.series).correlate(None)
    rows = tx.execute(select(deliverables).where(deliverables.c.id.in_(ids)))
    return [number for row in rows if (number := _deliverable(row).body.cover.number)]


def unmade(tx: Transaction, org: str, since: Instant) -> list[Deliverable]:
    """The tries whose values are kept, and are no document yet. Newest first."""
    query = select(deliverables).join(answers).where(deliverables.c.org == org, deliverables.c.number == 0)
    query = query.where(answers.c.review == "open", answers.c.at > since).order_by(answers.c.at.desc())
    return list(map(_deliverable, tx.execute(query)))


def keep_spec(tx: Transaction, org: str, spec: Spec) -> str:
    return blobs.put(tx, org, dump(Spec, spec).encode())


def spec_of(tx: Transaction, deliverable: Deliverable) -> Spec:
    """The deliverable's spec, as it was when the deliverable was made."""
    if (spec := _SPECS.get(deliverable.spec)) is None:
        if len(_SPECS) >= SPECS_KEPT:
            _SPECS.clear()
        spec = _SPECS[deliverable.spec] = adapter(Spec).validate_json(
            blobs.get(tx, deliverable.org, deliverable.spec)
        )
    return spec


def add_filing(tx: Transaction, filing: Filing) -> None:
    tx.execute(insert(filings), filing._asdict())


def filings_of(tx: Transaction, id: str) -> dict[str, Filing]:
    """A deliverable's filings, by copy. The last is the one to hand out: the accepted copy, or the draft."""
    rows = tx.execute(select(filings).where(filings.c.deliverable == id).order_by(filings.c.copy.desc()))
    return {row[1]: Filing._make(row) for row in rows}


def change_filing(tx: Transaction, filing: Filing, **values: Any) -> None:
    row = (filings.c.deliverable == filing.deliverable, filings.c.copy == filing.copy)
    tx.execute(update(filings).where(*row).values(values))


def due(tx: Transaction, now: Instant) -> list[tuple[str, str]]:
    """The org and id of each deliverable with a copy to file."""
    return [(org, id) for org, id in _DUE.rows(tx, now=now)]


def _revisions() -> Select[*tuple[Any, ...]]:
    """Selects the revisions that have a document, in the order in which they were made."""
    made = and_(review_events.c.answer == deliverables.c.id, review_events.c.kind.in_(MAKING))
    return select(deliverables).join(review_events, made).order_by(review_events.c.entry)


def _of_series(org: str, node: str, series: str) -> tuple[Any, ...]:
    return deliverables.c.org == org, deliverables.c.node == node, deliverables.c.series == series


def _deliverable(row: Iterable[Any]) -> Deliverable:
    *first, body, waiting, reminders, warnings = row
    parsed = adapter(Body).validate_json(body)
    return Deliverable._make((*first, parsed, waiting, reminders, tuple(json.loads(warnings))))
