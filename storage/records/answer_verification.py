"""Checks the stored answers and deliverables against the entries that vouch for them.

This is half the work of `audit verify`, so for a long log it runs in a process of its own, beside the rest.
It needs nothing from the rest, and reads one snapshot, which is no older than theirs.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json
from sqlalchemy import Executable, and_, func, select

from storage import audit, deliverables, tables
from storage.database import Database, Transaction, Unavailable
from storage.records.erasure import BLANKS
from storage.records.page_cache import roomy_cache
from storage.tables import answers, log, requests

LONG_LOG = 100_000  # entries. With fewer, starting a process takes longer than it saves.


class _Row(NamedTuple):
    """An entry's columns, and then the answer that it stored, if it stored one."""

    seq: int
    entry: str
    node: str
    subject: str
    erased: int | None
    placed: bool | None
    salt: str
    asked: str
    text: str
    record: str


@contextmanager
def checking_answers(tx: Transaction, org: str) -> Iterator[Callable[[], None]]:
    """Gives a function that finishes the check, and raises `Broken` if anything differs."""
    url = tx.connection.engine.url
    # Another process would not see what this transaction has written.
    if url.get_backend_name() != "sqlite" or tx.writes or audit.head(tx, org).seq < LONG_LOG:
        yield lambda: _report(_first_fault(tx, org))
        return
    argv = [sys.executable, "-P", "-m", __name__, str(url.database), org]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield lambda: _report(_found_by(process))
        finally:
            process.kill()


def _report(fault: str) -> None:
    if fault:
        raise audit.Broken(fault)


def _found_by(process: subprocess.Popen[bytes]) -> str:
    output = process.communicate()[0]
    if process.returncode:
        raise Unavailable(
            f"The log was not verified: the check of its answers stopped with status {process.returncode}."
        )
    fault: str = json.loads(output)
    return fault


def _first_fault(tx: Transaction, org: str) -> str:
    """What is wrong with the first answer or deliverable that differs from the log. Empty if none does."""
    answered = delivered = 0
    for values in audit.streamed(tx, _rows(org)):
        _, entry, _, _, erased, placed, salt, asked, text, record = values
        # Parsing costs more than all the hashing, so a plain answer's entry is first compared as text.
        plain = placed and erased is None and '"deliverable":' not in entry
        if plain and _digests(salt, asked, text, record) in entry:
            answered += 1
            continue
        row, details = _Row._make(values), from_json(entry)["details"]
        if "record" not in details:
            continue
        answered += 1
        if not placed:
            return missing(row.subject, row.seq)
        if not _has_its_texts(row, details):
            return f"the question, text or record of {row.subject} differs from entry {row.seq}"
        if "deliverable" in details:
            delivered += 1
            if not _has_its_values(tx, org, row, details):
                return f"the values of {row.subject} differ from entry {row.seq}"
    for table, logged, noun in (
        (answers, answered, "an answer"),
        (tables.deliverables, delivered, "a deliverable"),
    ):
        if tx.execute(select(func.count()).where(table.c.org == org)).scalar_one() != logged:
            return f"{noun} is stored that no entry records"
    return ""


def missing(answer: str, seq: int) -> str:
    return f"the answer {answer} of entry {seq} is missing or was moved"


def _has_its_texts(row: _Row, details: Any) -> bool:
    if row.erased:
        return not row.asked and row.text in BLANKS and _agrees(row.record, details)
    texts = {"question": row.asked, "answer": row.text, "record": row.record}
    return all(audit.digest(row.salt, texts[name]) == details[name] for name in texts.keys() & details)


def _has_its_values(tx: Transaction, org: str, row: _Row, details: Any) -> bool:
    """Checks a deliverable's values against its entry.

    Release 0.1 logged no digest of the values, only of the text that reads them back.
    """
    found = deliverables.get(tx, org, row.subject)
    if found is None or (found.node, found.spec) != (row.node, details.get("spec", found.spec)):
        return False
    if row.erased:
        return found.body.evaluation is None
    digest = audit.digest(row.salt, deliverables.fingerprint(tx, row.subject))
    return bool(digest == details.get("values", digest))


def _rows(org: str) -> Executable:
    placed = and_(answers.c.node == log.c.node, answers.c.org == org, answers.c.asker == requests.c.asker)
    joined = log.outerjoin(answers, answers.c.id == log.c.subject)
    own = (log.c[name] for name in _Row._fields if name in log.c)
    query = select(*own, placed, requests.c.salt, requests.c.text, answers.c.text, answers.c.record)
    query = query.select_from(joined.outerjoin(requests, requests.c.id == answers.c.id))
    return query.where(log.c.org == org, log.c.action.in_(audit.ANSWERING)).order_by(log.c.seq)


def _digests(salt: str, asked: str, text: str, record: str) -> str:
    return (
        f'"question":"{sha256((salt + asked).encode()).hexdigest()}",'
        f'"answer":"{sha256((salt + text).encode()).hexdigest()}",'
        f'"record":"{sha256((salt + record).encode()).hexdigest()}"'
    )


def _agrees(record: str, details: Any) -> bool:
    """Whether an erased answer's record, which has no digest left, matches the parts that its entry repeats."""
    try:
        kept = from_json(record)
        return all(kept[name] == details[name] for name in ("model", "supplied", "cited") if name in details)
    except (ValueError, KeyError, TypeError):
        return False


if __name__ == "__main__":
    with (
        closing(Database(Path(sys.argv[1]).parent, schema="")) as _database,
        _database.transaction(writes=False) as _tx,
        roomy_cache(_tx),
    ):
        print(json.dumps(_first_fault(_tx, sys.argv[2])))
