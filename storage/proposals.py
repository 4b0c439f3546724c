"""Proposals, and the prose checks that run for them and for `lint`."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import Row, Select, bindparam, func, insert, literal, or_, select, text, tuple_, update

from storage import id_gaps
from storage.database import Transaction
from storage.prepared import Prepared
from storage.serialization import adapter, dump
from storage.tables import checks, proposals
from tree.changes import Change
from tree.prose_check import Suspicion
from tree.times import Instant

State = Literal["open", "approved", "rejected", "withdrawn", "outdated"]
MAX_SEARCHED_WORDS = 20
MAX_SEARCHED_PROPOSALS = 200
SEARCHED_TEXT = 100


@dataclass(frozen=True, slots=True)
class Course:
    """A proposal's progress: who has signed it, and how it was decided."""

    signers: tuple[str, ...] = ()
    decider: str = ""
    decided: Instant | None = None
    revision: int = 0  # of the org, just before the decision
    verdict: str = ""  # the reason for a rejection, or for approving alone
    alone: bool = False
    unchecked: bool = False
    reminders: int = 0
    coauthors: tuple[str, ...] = ()  # others whose words led to it
    request: str = ""  # the question that Claude proposed it from, whose erasure it shares
    doubts: tuple[tuple[str, str], ...] = ()  # a rule's name, and what its import noted about it
    # The highest ids that it and the proposals open before it hold, so that the next need read no other.
    highest_ids: tuple[str, ...] | None = None


class Proposal(NamedTuple):
    id: str
    org: str
    author: str
    at: Instant
    via: str
    reason: str
    change: Change
    state: State = "open"
    edition: int = 1  # rises when the change does, so that a click on an older card is refused
    course: Course = Course()

    @property
    def authors(self) -> tuple[str, ...]:
        return self.author, *self.course.coauthors


@dataclass(frozen=True, slots=True)
class Findings:
    compared: tuple[str, ...] = ()
    suspicions: tuple[Suspicion, ...] = ()
    failure: str = ""  # why the last run did not finish


class ProseCheck(NamedTuple):
    """A check of wording. It has its proposal's id, or one that starts with L for a lint of `node`."""

    id: str
    org: str
    node: str
    asker: str
    due: Instant | None
    tries: int = 0
    findings: Findings = Findings()


_DUE = Prepared(select(checks.c.org, checks.c.id).where(checks.c.due <= bindparam("now")))
_IN_ORDER = func.length(proposals.c.id), proposals.c.id  # P-9 before P-10, whatever the clock said
_RULES_ALONE = '"nodes":[],"exemptions":[],"grants":[],"bindings":[],"people":[]'
_RENAMES_A_CLIENT = '"renamed_clients":[['
_SETTING_KEY = re.compile(r'"setting":\{"key":"([^"]+)"')
_CODECS = {"change": Change, "course": Course, "findings": Findings}


def next_id(tx: Transaction, org: str) -> str:
    return f"P-{max(last_number(tx, org), id_gaps.end_of(tx, org, 'P')) + 1}"


def last_number(tx: Transaction, org: str) -> int:
    latest = select(proposals.c.id).where(proposals.c.org == org).order_by(*(p.desc() for p in _IN_ORDER))
    return int((tx.execute(latest.limit(1)).scalar() or "P-0").removeprefix("P-"))


def add(tx: Transaction, proposal: Proposal) -> None:
    tx.execute(insert(proposals), _encoded(proposal._asdict()))


def get(tx: Transaction, org: str, id: str) -> Proposal | None:
    row = tx.execute(select(proposals).where(proposals.c.org == org, proposals.c.id == id)).first()
    return Proposal(**_decoded(row)) if row else None


def waiting(tx: Transaction, org: str, most: int | None = None) -> list[Proposal]:
    """The open proposals, oldest first."""
    return _fetched(tx, _open(org).order_by(*_IN_ORDER).limit(most))


def from_requests(tx: Transaction, org: str, ids: Collection[str]) -> list[Proposal]:
    """Those that Claude made from these requests, unless they were approved."""
    linked = proposals.c.course.contains('"request":"A-')
    query = select(proposals).where(proposals.c.org == org, proposals.c.state != "approved", linked)
    return [one for one in _fetched(tx, query) if one.course.request in ids] if ids else []


def newest(tx: Transaction, org: str, most: int, before: str = "") -> list[Proposal]:
    """The latest open proposals, or the latest that were opened before the one with this id."""
    earlier = [tuple_(*_IN_ORDER) < tuple_(literal(len(before)), literal(before))] if before else []
    return _fetched(tx, _open(org).where(*earlier).order_by(*(part.desc() for part in _IN_ORDER)).limit(most))


def waiting_by(tx: Transaction, org: str, authors: Collection[str]) -> list[Proposal]:
    return _fetched(tx, _open(org).where(proposals.c.author.in_(authors)).order_by(*_IN_ORDER))


def waiting_on(tx: Transaction, org: str, words: Collection[str]) -> list[Proposal]:
    """At least the open proposals that hold one of these ids or keys, or that change more than rules."""
    if len(words) > MAX_SEARCHED_WORDS:
        return waiting(tx, org)
    found = select(checks.c.findings).where(checks.c.org == proposals.c.org, checks.c.id == proposals.c.id)
    columns = proposals.c.change, found.scalar_subquery()
    holds = (column.contains(f'"{word}"', autoescape=True) for word in words for column in columns)
    more_than_rules = or_(
        ~proposals.c.change.contains(_RULES_ALONE, autoescape=True),
        proposals.c.change.contains(_RENAMES_A_CLIENT, autoescape=True),
    )
    return _fetched(tx, _open(org).where(or_(more_than_rules, *holds)).order_by(*_IN_ORDER))


def saying(tx: Transaction, org: str, words: str) -> list[Proposal]:
    """Of the latest open proposals, at least those with a rule that starts with these words."""
    pattern = re.sub(r"[^a-z0-9 ]+", "%", words.lower().rstrip(". ")[:SEARCHED_TEXT])
    latest = _latest(org).subquery()
    return _fetched(tx, select(latest).where(func.lower(latest.c.change).like(f'%"text":"{pattern}%')))


def beyond_rules(tx: Transaction, org: str) -> list[Proposal]:
    """Of the latest open proposals, those that change more than rules."""
    latest = _latest(org).subquery()
    return _fetched(tx, select(latest).where(~latest.c.change.contains(_RULES_ALONE, autoescape=True)))


def keys_waiting(tx: Transaction, org: str) -> set[str]:
    """The keys that the latest open proposals set, found without the cost of decoding them."""
    changes = tx.execute(_latest(org).with_only_columns(proposals.c.change)).scalars()
    return {key for change in changes for key in _SETTING_KEY.findall(change)}


def _latest(org: str) -> Select[Any]:
    return _open(org).order_by(*(part.desc() for part in _IN_ORDER)).limit(MAX_SEARCHED_PROPOSALS)


def _open(org: str) -> Select[Any]:
    return select(proposals).where(proposals.c.org == org, text("state = 'open'"))


def _fetched(tx: Transaction, query: Select[Any]) -> list[Proposal]:
    return [Proposal(**_decoded(row)) for row in tx.execute(query)]


def change(tx: Transaction, proposal: Proposal, **values: Any) -> Proposal:
    row = update(proposals).where(proposals.c.org == proposal.org, proposals.c.id == proposal.id)
    tx.execute(row.values(_encoded(values)))
    return proposal._replace(**values)


def add_check(tx: Transaction, check: ProseCheck) -> None:
    tx.execute(insert(checks), _encoded(check._asdict()))


def get_check(tx: Transaction, org: str, id: str) -> ProseCheck | None:
    row = tx.execute(select(checks).where(checks.c.org == org, checks.c.id == id)).first()
    return ProseCheck(**_decoded(row)) if row else None


def change_check(tx: Transaction, check: ProseCheck, **values: Any) -> ProseCheck:
    tx.execute(
        update(checks).where(checks.c.org == check.org, checks.c.id == check.id).values(_encoded(values))
    )
    return check._replace(**values)


def due_checks(tx: Transaction, now: Instant) -> list[tuple[str, str]]:
    return [(org, id) for org, id in _DUE.rows(tx, now=now)]


def _encoded(values: dict[str, Any]) -> dict[str, Any]:
    return {name: dump(_CODECS[name], value) if name in _CODECS else value for name, value in values.items()}


def _decoded(row: Row[Any]) -> dict[str, Any]:
    values = row._asdict()
    return values | {
        name: adapter(kind).validate_json(values[name]) for name, kind in _CODECS.items() if name in values
    }
