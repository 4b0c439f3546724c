"""The past states and places of nodes, read from the org's past rows."""

from collections.abc import Iterable

from sqlalchemy import select

from storage import orgs, serialization
from storage.database import Transaction
from storage.tables import shelves
from tree.nodes import Node
from tree.org import Org
from tree.times import Instant


def closed_before_archiving(tx: Transaction, org: Org, projects: Iterable[Node]) -> set[str]:
    """The keys of those archived projects that were closed, and not open, when they were archived."""
    rows, states = shelves["nodes"], {project.key: "" for project in projects}
    past = select(rows.c.id, rows.c.body).where(rows.c.org == org.key, rows.c.until.is_not(None))
    for key, body in tx.execute(past.order_by(rows.c.since)):
        if key in states and (state := serialization.adapter(Node).validate_json(body).state) != "archived":
            states[key] = state
    return {key for key, state in states.items() if state == "closed"}


def ever_below(tx: Transaction, org: Org, tops: Iterable[Node], since: Instant = 0) -> set[str]:
    """The nodes that have lain at or below these, or used them, at some time since. It errs towards more."""
    rows, waiting = shelves["nodes"], [top.key for top in tops]
    ended = rows.c.until > (orgs.revision_at(tx, org.key, since) or 0)
    bodies = tx.execute(select(rows.c.body).where(rows.c.org == org.key, ended)).scalars()
    below: dict[str, set[str]] = {}
    for node in (*org.nodes, *map(serialization.adapter(Node).validate_json, bodies)):
        if node.kind != "overlay":
            below.setdefault(node.parent, set()).add(node.key)
        for overlay in node.uses:
            below.setdefault(overlay, set()).add(node.parent if node.kind == "task" else node.key)
    found = set(waiting)
    while waiting:
        waiting += (new := below.get(waiting.pop(), set()) - found)
        found |= new
    return found
