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
    effect: bool = False  # it changed something, or may have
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
    sources: dict[str, str] = field(default_factory=dict)  # the titles of the web pages cited, by address
    interrupted: tuple[str, ...] = ()  # the tools that had changed something before a crash or a failure

    @property
    def doubts(self) -> list[str]:
        unknown = dict.fromkeys(step.tool for step in self.steps if step.running)
        return [
            f"Whether {tool} took effect is unknown: no reply came. Check before repeating it."
            for tool in unknown
        ]

    @property
    def effects(self) -> list[str]:
        """What a request that ends with no answer has to own up to."""
        done = dict.fromkeys(step.tool for step in self.steps if step.effect and not step.running)
        return [*(f"{tool} did run, and has not been undone." for tool in done), *self.doubts]

    def pick_up(self) -> "Journal":
        """Unless it was left on purpose, to wait for a person, Claude may not know how far it got."""
        if not self.held:
            self.interrupted = tuple(dict.fromkeys(step.tool for step in self.steps if step.effect))
        return self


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
