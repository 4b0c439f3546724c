"""Tool calls that wait for a person to allow or deny them."""

from typing import Literal, NamedTuple

from sqlalchemy import func, insert, select, text, update

from storage.database import Transaction
from storage.tables import confirmations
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
