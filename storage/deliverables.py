"""Each revision of a deliverable, with all that is needed to evaluate it again, and the filing of its copies."""

import json
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import Row, bindparam, func, insert, select, text, update

from storage import blobs
from storage.database import Transaction
from storage.layouts.content import Cover
from storage.orgs import adapter, dump
from storage.tables import answers, deliverables, filings, requests
from tree.deliverables import Evaluation, Standing
from tree.tasks import Spec
from tree.times import Instant

Copy = Literal["draft", "accepted"]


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


class Deliverable(NamedTuple):
    """It has the id of its answer, which holds its review."""

    id: str
    org: str
    node: str
    task: str
    series: str
    number: int
    spec: str  # a hash, for `spec_of`
    body: Body
    waiting: bool
    reminders: int = 0
    warnings: tuple[str, ...] = ()  # about what has changed since, as its cards show them


class Filing(NamedTuple):
    deliverable: str
    copy: Copy
    org: str
    path: str
    sha256: str
    filed: bool = False
    problem: str = ""
    tries: int = 0
    due: Instant | None = None

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


_DUE = select(filings.c.org, filings.c.deliverable).where(filings.c.due <= bindparam("now")).distinct()


def add(tx: Transaction, deliverable: Deliverable) -> None:
    packed = {"body": dump(Body, deliverable.body), "warnings": json.dumps(deliverable.warnings)}
    tx.execute(insert(deliverables), deliverable._asdict() | packed)


def get(tx: Transaction, org: str, id: str) -> Deliverable | None:
    row = tx.execute(select(deliverables).where(deliverables.c.org == org, deliverables.c.id == id)).first()
    return _deliverable(row) if row else None


def change(tx: Transaction, deliverable: Deliverable, **values: Any) -> Deliverable:
    packed = values | ({"warnings": json.dumps(values["warnings"])} if "warnings" in values else {})
    tx.execute(update(deliverables).where(deliverables.c.id == deliverable.id).values(packed))
    return deliverable._replace(**values)


def waiting(tx: Transaction, org: str) -> list[Deliverable]:
    """Oldest first."""
    query = select(deliverables).join(answers).where(deliverables.c.org == org, text("waiting"))
    return list(map(_deliverable, tx.execute(query.order_by(answers.c.at))))


def latest_in(tx: Transaction, org: str, channel: str, thread: str, task: str = "") -> Deliverable | None:
    """Of those that have a document."""
    query = select(deliverables).select_from(deliverables.join(answers).join(requests))
    query = query.where(deliverables.c.number > 0)
    query = query.where(deliverables.c.org == org, requests.c.channel == channel, requests.c.thread == thread)
    query = query.where(deliverables.c.task == task) if task else query
    row = tx.execute(query.order_by(answers.c.at.desc()).limit(1)).first()
    return _deliverable(row) if row else None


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
    query = select(deliverables).join(answers).where(*_of_series(*deliverable[1:3], deliverable.series))
    query = query.where(deliverables.c.number == deliverable.number).order_by(answers.c.at.desc())
    return _deliverable(tx.execute(query.limit(1)).one())


def highest(tx: Transaction, org: str, node: str, series: str) -> int:
    return (
        tx.execute(select(func.max(deliverables.c.number)).where(*_of_series(org, node, series))).scalar()
        or 0
    )


def keep_spec(tx: Transaction, org: str, spec: Spec) -> str:
    return blobs.put(tx, org, dump(Spec, spec).encode())


def spec_of(tx: Transaction, deliverable: Deliverable) -> Spec:
    """As it was when the deliverable was made."""
    spec: Spec = adapter(Spec).validate_json(blobs.get(tx, deliverable.org, deliverable.spec))
    return spec


def add_filing(tx: Transaction, filing: Filing) -> None:
    tx.execute(insert(filings), filing._asdict())


def filings_of(tx: Transaction, id: str) -> dict[str, Filing]:
    """By copy, the draft first."""
    rows = tx.execute(select(filings).where(filings.c.deliverable == id).order_by(filings.c.copy.desc()))
    return {row[1]: Filing._make(row) for row in rows}


def change_filing(tx: Transaction, filing: Filing, **values: Any) -> None:
    row = (filings.c.deliverable == filing.deliverable, filings.c.copy == filing.copy)
    tx.execute(update(filings).where(*row).values(values))


def due(tx: Transaction, now: Instant) -> list[tuple[str, str]]:
    """The org and id of each deliverable with a copy to file."""
    return [(org, id) for org, id in tx.execute(_DUE, {"now": now})]


def _of_series(org: str, node: str, series: str) -> tuple[Any, ...]:
    return deliverables.c.org == org, deliverables.c.node == node, deliverables.c.series == series


def _deliverable(row: Row[Any]) -> Deliverable:
    body = adapter(Body).validate_json(row.body)
    return Deliverable._make(row)._replace(body=body, warnings=tuple(json.loads(row.warnings)))
