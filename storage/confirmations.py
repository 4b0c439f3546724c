"""Tool calls that wait for a person, and the journal that lets a request go on after a pause or a crash."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sqlalchemy import delete, func, insert, select, text, update

from storage.answers import FileRead, ToolCall, Usage
from storage.database import Transaction
from storage.orgs import adapter, dump
from storage.tables import confirmations, loops
from tree.times import Instant

State = Literal["open", "allowed", "denied", "expired"]


class Confirmation(NamedTuple):
    id: str
    org: str
    node: str
    request: str
    call: str  # its place in the request's journal
    asker: str
    role: str
    tool: str
    arguments: str  # exactly as shown
    digest: str  # of the tool, the arguments and the account
    why: str
    expires: Instant
    state: State = "open"
    decider: str = ""


@dataclass(frozen=True, slots=True)
class Step:
    """One tool call. `running` is written before a call with side effects, and replaced after it."""

    tool: str
    arguments: str
    result: str = ""
    digest: str = ""  # only of a call with side effects
    running: bool = False


@dataclass(slots=True)
class Journal:
    steps: list[Step] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    files: list[FileRead] = field(default_factory=list)
    identities: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    web: Literal["", "alone", "both"] = ""
    opened: tuple[str, ...] = ()
    waiting: str = ""  # the confirmation of `held`
    held: Step | None = None


def add(tx: Transaction, confirmation: Confirmation) -> None:
    tx.execute(insert(confirmations), confirmation._asdict())


def get(tx: Transaction, org: str, id: str) -> Confirmation | None:
    row = tx.execute(
        select(confirmations).where(confirmations.c.org == org, confirmations.c.id == id)
    ).first()
    return Confirmation._make(row) if row else None


def waiting(tx: Transaction, org: str) -> list[Confirmation]:
    query = select(confirmations).where(confirmations.c.org == org, text("state = 'open'"))
    return list(map(Confirmation._make, tx.execute(query.order_by(confirmations.c.expires))))


def decide(tx: Transaction, confirmation: Confirmation, state: State, decider: str) -> Confirmation:
    row = update(confirmations).where(confirmations.c.id == confirmation.id)
    tx.execute(row.values(state=state, decider=decider))
    return confirmation._replace(state=state, decider=decider)


def times_allowed(tx: Transaction, like: Confirmation) -> int:
    same = [confirmations.c[name] == getattr(like, name) for name in ("org", "node", "tool", "digest")]
    return tx.execute(select(func.count()).where(*same, confirmations.c.state == "allowed")).scalar_one()


def save_journal(tx: Transaction, request: str, journal: Journal) -> None:
    state = dump(Journal, journal)
    if not tx.execute(update(loops).where(loops.c.id == request).values(state=state)).rowcount:
        tx.execute(insert(loops).values(id=request, state=state))


def journal_of(tx: Transaction, request: str) -> Journal:
    state = tx.execute(select(loops.c.state).where(loops.c.id == request)).scalar()
    return adapter(Journal).validate_json(state) if state else Journal()


def drop_journal(tx: Transaction, request: str) -> None:
    tx.execute(delete(loops).where(loops.c.id == request))
