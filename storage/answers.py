"""Answers with their provenance and review, and the model calls that they cost."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import bindparam, insert, select, update

from storage import costs, drawn_projects
from storage.database import Transaction
from storage.passages import Quotation
from storage.prepared import Prepared
from storage.query_runs import QueryRun
from storage.serialization import adapter, dump
from storage.tables import answers, calls
from tree.compiler import Compiled
from tree.costs import CHECKS
from tree.readers import Topic
from tree.review import State
from tree.times import Instant


@dataclass(frozen=True, slots=True)
class Usage:
    """The tokens and cost of model calls.

    `input` is the uncached part of the prompt. `thinking` is part of `output`. No price is not zero.
    """

    input: int = 0
    cache_read: int = 0
    cache_write_5m: int = 0
    cache_write_1h: int = 0
    output: int = 0
    thinking: int = 0
    usd: float | None = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.cache_read + other.cache_read,
            self.cache_write_5m + other.cache_write_5m,
            self.cache_write_1h + other.cache_write_1h,
            self.output + other.output,
            self.thinking + other.thinking,
            None if self.usd is None or other.usd is None else self.usd + other.usd,
        )


class Call(NamedTuple):
    at: Instant
    model: str
    outcome: str
    usage: Usage


@dataclass(frozen=True, slots=True)
class ToolCall:
    tool: str
    arguments: str
    decision: str
    reason: str
    result: str
    failed: bool = False


@dataclass(frozen=True, slots=True)
class FileRead:
    name: str  # a path in the project's folder, or `attached/NAME`
    sha256: str
    searched: bool = False  # Claude saw only the lines that matched
    pages: tuple[int, ...] = ()  # those that Claude was given
    page_count: int = 0  # 0 if it was only searched, or if the record is from before pages were kept
    queried: bool = False  # SQL ran on all the rows of a table in it

    @property
    def partial(self) -> bool:
        return len(self.pages) < self.page_count and not self.queried


@dataclass(frozen=True, slots=True)
class Record:
    """An answer's provenance. Rules are named by version, as in `R-07 v3`."""

    model: str
    revision: int
    prompt: str  # a digest, salted like the request's text
    task: str = ""
    supplied: tuple[str, ...] = ()
    cited: tuple[str, ...] = ()
    invented: tuple[str, ...] = ()
    set_aside: tuple[tuple[str, str], ...] = ()
    exemptions: tuple[str, ...] = ()
    tools: tuple[ToolCall, ...] = ()
    identities: tuple[str, ...] = ()
    usage: Usage = Usage()
    cut_off: str = ""  # why the text is not whole
    caveats: tuple[str, ...] = ()
    dry_run: bool = False
    verified: tuple[str, ...] = ()
    files: tuple[FileRead, ...] = ()
    quotations: tuple[Quotation, ...] = ()
    queries: tuple[QueryRun, ...] = ()
    deliverable: bool = False
    by_hand: bool = False  # a person filled it in or submitted it, with no model
    outside: bool = False  # it was handed in from an outside app, so how it was made is unknown
    links: tuple[str, ...] = ()  # the addresses in the answer that a person, a rule or a source supplied
    sources: tuple[tuple[str, str], ...] = ()  # the messages that a plain answer rests on: id and digest
    drew_on: tuple[
        str, ...
    ] = ()  # the other projects that Claude was given anything of, in its thread so far
    effort: str = ""  # if one was set
    attached: tuple[tuple[str, str], ...] = ()  # the attachments that were read: id and SHA-256

    @classmethod
    def of(cls, compiled: Compiled, model: str, revision: int, prompt: str, **more: Any) -> "Record":
        return cls(
            model,
            revision,
            prompt,
            supplied=tuple(rule.id for rule in compiled.rules),
            set_aside=tuple((loser.rule.id, loser.by.id) for loser in compiled.set_aside),
            exemptions=tuple(exemption.id for exemption in compiled.exemptions),
            caveats=tuple(dict.fromkeys(more.pop("caveats", ()))),
            **more,
        )


class Answer(NamedTuple):
    """A stored answer. It has the id of its request, so a request cannot have two."""

    id: str
    org: str
    node: str
    asker: str
    at: Instant
    text: str
    record: Record
    posted: str = ""
    # The summary of its review events, for queries. `storage.reviews` writes it.
    review: State = "open"
    reviewer: str = ""
    minutes: int | None = None
    entered: int = 0

    @property
    def about(self) -> list[Topic]:
        """The rights that anybody needs to be shown any of it."""
        return [("read", key) for key in (self.node, *self.record.drew_on)]


_ADD = Prepared(insert(answers))
_GET = Prepared(select(answers).where(answers.c.id == bindparam("answer"), answers.c.org == bindparam("org")))
_SET = update(answers).where(answers.c.id == bindparam("answer"))
_POSTED = Prepared(_SET.returning(answers.c.review))
_CHARGE = Prepared(insert(calls))


def add(tx: Transaction, answer: Answer) -> str:
    """Stores an answer. Returns its record as stored, for the log to take a digest of."""
    record = dump(Record, answer.record)
    _ADD.run(tx, answer._asdict() | {"record": record})
    drawn_projects.add(tx, answer.id, answer.record.drew_on)
    return record


def get(tx: Transaction, org: str, id: str) -> Answer | None:
    row = _GET.first(tx, answer=id, org=org)
    return answer_from_row(row) if row else None


def latest_costs(tx: Transaction, org: str, node: str, most: int = 20) -> list[float]:
    """What Claude's latest answers at a node cost."""
    query = select(answers).where(answers.c.org == org, answers.c.node == node).order_by(answers.c.at.desc())
    found = map(answer_from_row, tx.execute(query.limit(most)))
    return [answer.record.usage.usd for answer in found if answer.record.usage.usd]


def mark_posted(tx: Transaction, id: str, posted: str) -> State:
    """Records the answer's message. Returns its review so far, since a reviewer may have been quicker."""
    review: State = _POSTED.column(tx, answer=id, posted=posted)[0]
    return review


def is_stray(tx: Transaction, id: str, message: str) -> bool:
    """Whether a message is a second copy of this answer, from a replica that woke late."""
    posted = tx.execute(select(answers.c.posted).where(answers.c.id == id)).scalar()
    return bool(posted and posted != message)


def charge(tx: Transaction, org: str, node: str, subject: str, call: Call, task: str = CHECKS) -> None:
    usage = {name: getattr(call.usage, name) for name in Usage.__slots__}
    row = {"org": org, "node": node, "subject": subject, "at": call.at, "model": call.model}
    row |= usage | {"outcome": call.outcome}
    _CHARGE.run(tx, row)
    costs.add(tx, row, task)


def answer_from_row(row: Iterable[Any]) -> Answer:
    answer = Answer._make(row)
    return answer._replace(record=adapter(Record).validate_json(answer.record))  # type: ignore[arg-type]
