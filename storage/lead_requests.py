"""A command that someone may not run, kept until a lead runs it for them or declines."""

from typing import Literal, NamedTuple

from sqlalchemy import insert, select, text, update

from storage.database import Transaction
from storage.tables import petitions
from tree.times import Instant

State = Literal["open", "permitted", "declined"]


class Petition(NamedTuple):
    id: str
    org: str
    node: str
    asker: str
    at: Instant
    command: str
    args: str
    summary: str
    state: State = "open"
    decider: str = ""


def add(tx: Transaction, petition: Petition) -> None:
    tx.execute(insert(petitions), petition._asdict())


def get(tx: Transaction, org: str, id: str) -> Petition | None:
    row = tx.execute(select(petitions).where(petitions.c.org == org, petitions.c.id == id)).first()
    return Petition._make(row) if row else None


def waiting(tx: Transaction, org: str) -> list[Petition]:
    query = select(petitions).where(petitions.c.org == org, text("state = 'open'")).order_by(petitions.c.at)
    return list(map(Petition._make, tx.execute(query)))


def decide(tx: Transaction, petition: Petition, state: State, decider: str) -> Petition:
    tx.execute(update(petitions).where(petitions.c.id == petition.id).values(state=state, decider=decider))
    return petition._replace(state=state, decider=decider)
