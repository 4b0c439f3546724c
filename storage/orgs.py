"""Loads and saves whole orgs. Saving writes only what differs from the revision before."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from hashlib import sha256
from typing import Any

from sqlalchemy import Integer, bindparam, func, insert, or_, select, update

from storage.database import Transaction
from storage.prepared import Prepared
from storage.serialization import adapter, dump
from storage.tables import orgs, revisions, shelves, workspaces
from tree.collection import Collection, Item
from tree.errors import Refused
from tree.keys import fold
from tree.nodes import Node
from tree.org import COLLECTIONS, Org
from tree.rules import Rule
from tree.times import Instant

_KEYS = Prepared(select(orgs.c.key).order_by(orgs.c.key))
_REVISION = Prepared(select(orgs.c.revision).where(orgs.c.key == bindparam("key")))
_LOCKED_REVISION = Prepared(_REVISION.statement.with_for_update())
_OF_WORKSPACE = Prepared(select(orgs).join(workspaces).where(workspaces.c.id == bindparam("id")))


def keys(tx: Transaction) -> list[str]:
    return _KEYS.column(tx)


def of_workspace(tx: Transaction, workspace: str) -> str:
    row = _OF_WORKSPACE.first(tx, id=workspace)
    return row[0] if row else ""


def workspaces_of(tx: Transaction, key: str) -> list[str]:
    return sorted(tx.execute(select(workspaces.c.id).where(workspaces.c.org == key)).scalars())


def claim(tx: Transaction, key: str, workspace: str) -> None:
    holder = of_workspace(tx, workspace)
    if holder and holder != key:
        raise Refused(
            f"The workspace {workspace} already belongs to another org.", "A workspace serves one org."
        )
    if not holder:
        tx.execute(insert(workspaces).values(id=workspace, org=key))


def create(tx: Transaction, key: str) -> Org:
    if any(fold(key) == fold(taken) for taken in keys(tx)):
        raise Refused(f"The org key {key} is taken.", "Choose another.")
    tx.execute(insert(orgs).values(key=key, revision=0))
    return load(tx, key)


def load(tx: Transaction, key: str) -> Org:
    """The org as it stands. One query when nothing has changed since this process last saw it."""
    (revision,) = (_LOCKED_REVISION if tx.writes else _REVISION).column(tx, key=key)
    return _current(tx, key, revision)


def for_workspace(tx: Transaction, workspace: str) -> Org:
    """The workspace's org, or an org with no key if it has none."""
    row = _OF_WORKSPACE.first(tx, id=workspace)
    return _current(tx, *row) if row else Org("")


def _current(tx: Transaction, key: str, revision: int) -> Org:
    known = tx.orgs.get(key)
    if known is None or known.revision > revision:
        known = _assemble(tx, key, revision, None)
    elif known.revision < revision:
        known = _catch_up(tx, known, revision)
    tx.orgs[key] = known
    return known


def load_around(tx: Transaction, key: str, node: str) -> Org:
    """The org without any project but `node`: enough to read about that one, and quick for a new process."""
    (revision,) = _REVISION.column(tx, key=key)
    return _assemble(tx, key, revision, fold(node))


def load_revision(tx: Transaction, key: str, revision: int, around: str | None = None) -> Org:
    return _assemble(tx, key, revision, around and fold(around))


def revision_at(tx: Transaction, key: str, at: Instant) -> int | None:
    latest = select(func.max(revisions.c.revision)).where(revisions.c.org == key, revisions.c.at <= at)
    return tx.execute(latest).scalar()


def save(tx: Transaction, before: Org, after: Org, now: Instant) -> dict[str, Any]:
    """Stores the next revision. Returns the details for its log entry, which are empty if nothing changed."""
    revision = before.revision + 1
    written: list[Sequence[str]] = []
    counts = {}
    for kind, name in COLLECTIONS.items():
        table = shelves[name]
        added, removed = getattr(after, name).since(getattr(before, name))
        if removed:
            close = update(table).where(table.c.org == after.key, table.c.id == bindparam("item"))
            close = close.where(table.c.until.is_(None)).values(until=revision)
            tx.execute(close, [{"item": item.id} for item in removed])
        rows = [{"id": item.id, "project": _project(after, item), "body": dump(kind, item)} for item in added]
        if rows:
            tx.execute(insert(table).values(org=after.key, since=revision), rows)
        written += [(name, item.id, "", "") for item in removed] + [(name, *row.values()) for row in rows]
        if added or removed:
            counts[name] = len({item.id for item in (*added, *removed)})
    if not counts:
        return {}
    tx.execute(update(orgs).where(orgs.c.key == after.key).values(revision=revision))
    tx.execute(insert(revisions).values(org=after.key, revision=revision, at=now))
    tx.orgs[after.key] = replace(after, revision=revision)
    return {"revision": revision, "changed": counts, "digest": fingerprint(written)}


def fingerprint(rows: Iterable[Sequence[str]]) -> str:
    """A digest of the collection, id, project and body of each row that a revision wrote or ended."""
    return sha256(b"".join(sorted(sha256("\n".join(row).encode()).digest() for row in rows))).hexdigest()


def _project(org: Org, item: Item) -> str:
    # A later version may have moved the rule away from its first home, so every reader needs it.
    if isinstance(item, Rule) and item.version > 1:
        return ""
    home = item if isinstance(item, Node) else org.nodes.get(item.home)
    return fold(home.key) if home and home.kind == "project" else ""


def _assemble(tx: Transaction, key: str, revision: int, project: str | None) -> Org:
    found = {}
    for kind, name in COLLECTIONS.items():
        query = _live(name) if project is None else _live_around(name)
        found[name] = Collection(_items(tx, kind, query, key=key, revision=revision, project=project))
    return Org(key, **found, revision=revision)


def _catch_up(tx: Transaction, org: Org, revision: int) -> Org:
    for kind, name in COLLECTIONS.items():
        table, collection = shelves[name], getattr(org, name)
        ended = select(table.c.id).where(
            table.c.org == org.key, table.c.until.between(org.revision + 1, revision)
        )
        gone = [collection[id] for id in tx.execute(ended).scalars() if id in collection]
        added = _items(tx, kind, _live_since(name), key=org.key, revision=revision, known=org.revision)
        org = org.drop(*gone).put(*added)
    return replace(org, revision=revision)


@cache
def _live(name: str) -> Prepared:
    """Selects a collection's rows at a revision. Cached, since building it takes longer than running it."""
    row, revision = shelves[name].c, bindparam("revision", type_=Integer)
    holds = (row.since <= revision, or_(row.until.is_(None), row.until > revision))
    return Prepared(select(row.body).where(row.org == bindparam("key"), *holds))


@cache
def _live_around(name: str) -> Prepared:
    project = shelves[name].c.project
    return Prepared(_live(name).statement.where(or_(project == "", project == bindparam("project"))))


@cache
def _live_since(name: str) -> Prepared:
    return Prepared(_live(name).statement.where(shelves[name].c.since > bindparam("known")))


def _items(tx: Transaction, kind: Any, query: Prepared, **values: object) -> list[Any]:
    bodies = query.column(tx, **values)
    return list(map(adapter(kind).validator.validate_json, bodies)) if bodies else []
