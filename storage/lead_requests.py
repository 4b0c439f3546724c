"""A command that someone may not run, kept until a lead runs it for them or declines."""

from typing import Literal, NamedTuple

from sqlalchemy import insert, select, text, update

from storage.database import Transaction
from storage.tables import petitions
from tree.times import Instant

State = Literal["open", "permitted", "declined"]


class LeadRequest(NamedTuple):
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


def add(tx: Transaction, lead_request: LeadRequest) -> None:
    tx.execute(insert(petitions), lead_request._asdict())


def get(tx: Transaction, org: str, id: str) -> LeadRequest | None:
    row = tx.execute(select(petitions).where(petitions.c.org == org, petitions.c.id == id)).first()
    return LeadRequest._make(row) if row else None


def waiting(tx: Transaction, org: str) -> list[LeadRequest]:
    query = select(petitions).where(petitions.c.org == org, text("state = 'open'")).order_by(petitions.c.at)
    return list(map(LeadRequest._make, tx.execute(query)))


def decide(tx: Transaction, lead_request: LeadRequest, state: State, decider: str) -> LeadRequest:
    tx.execute(
        update(petitions).where(petitions.c.id == lead_request.id).values(state=state, decider=decider)
    )
    return lead_request._replace(state=state, decider=decider)
