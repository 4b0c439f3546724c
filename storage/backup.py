"""Copies every table to or from a backup, which is a SQLite file whichever database it came from."""

import shutil
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import MetaData, func, insert, select

from storage import audit, id_gaps, migrations, orgs, proposals, whole_files
from storage.database import FILE_NAME, Database, Transaction, Unavailable
from storage.tables import metadata
from tree.errors import Refused
from tree.rules import highest_names

ROWS_AT_ONCE = 2_000
FILES_AT_ONCE = 10
SQLITE_HEADER = b"SQLite format 3\0"


class Copied(NamedTuple):
    rows: int
    heads: dict[str, audit.Head]  # of each org's log


def back_up(database: Database, file: Path) -> Copied:
    """Copies one snapshot to `file`, while writers go on. A broken log is copied as it is: it is evidence.

    The copy has the database's own schema, so that the release which wrote it can read it back.
    """
    with whole_files.drafting(file) as draft, database.transaction(writes=False) as source:
        if not (schema := migrations.schema_of(source.connection)):
            raise Refused(f"The database {database.name} is empty.", "There is nothing to back up.")
        with closing(Database(draft.parent, schema=schema)) as copy, copy.transaction() as target:
            rows = _copy(source, target, metadata if schema == migrations.HEAD else _tables_of(target))
            copied = Copied(rows, {key: audit.head(source, key) for key in orgs.keys(source)})
        if Path(f"{copy.path}-wal").exists():
            raise Refused(f"{file} could not be written whole.", "Check the free space.")
        copy.path.rename(draft)
    return copied


def restore(database: Database, file: Path) -> Copied:
    """Loads a backup into an empty database, all or nothing. It reads and migrates a copy of the file."""
    with file.open("rb") as backup:
        if backup.read(len(SQLITE_HEADER)) != SQLITE_HEADER:
            raise Refused(f"{file} is not a Loadpath backup.", "`loadpath backup FILE` makes one.")
    if Path(f"{file}-wal").exists():
        raise Refused(f"{file} is a database in use, not a backup.", "`loadpath backup FILE` makes one.")
    with whole_files.scratch(database.home) as folder:
        shutil.copyfile(file, folder / FILE_NAME)
        copy, heads = _checked(folder, file)
        with closing(copy), copy.transaction(writes=False) as source, database.transaction() as target:
            if held := orgs.keys(target):
                raise Refused(
                    f"The database {database.name} already holds {', '.join(held)}.",
                    "Nothing is overwritten: restore into a new LOADPATH_HOME or an empty database.",
                )
            rows = _copy(source, target, metadata)
            if database.shared:
                _resume_numbering(target)
            for key in heads:
                id_gaps.leave(target, key, _last_numbers(source, key))
    return Copied(rows, heads)


def _last_numbers(tx: Transaction, key: str) -> dict[str, int]:
    """Of proposals, and of rules, documents and exceptions, whether they stand or are only proposed."""
    org, changes = orgs.load(tx, key), [one.change for one in proposals.waiting(tx, key)]
    ids = [*(rule.name for rule in org.rules), *org.exemptions.by_id]
    ids += [rule.name for change in changes for rule in change.rules]
    ids += [new.id for change in changes for _, new in change.exemptions]
    last = (name.split("-") for name in highest_names(ids))
    return {"P": proposals.last_number(tx, key)} | {series: int(number) for series, number in last}


def _checked(folder: Path, file: Path) -> tuple[Database, dict[str, audit.Head]]:
    try:
        with closing(Database(folder)) as copy, copy.transaction(writes=False) as tx:
            whole = tx.connection.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"
            heads = {key: audit.verify(audit.links(tx, key)) for key in orgs.keys(tx)}
    except Unavailable:
        whole = False
    if not whole:
        raise Refused(f"{file} is damaged.", "Nothing was restored.")
    if not heads:
        raise Refused(f"{file} holds no firm.", "Nothing was restored.")
    return Database(folder), heads


def _tables_of(tx: Transaction) -> MetaData:
    tables = MetaData()
    tables.reflect(tx.connection, only=lambda name, _: name != "alembic_version")
    return tables


def _copy(source: Transaction, target: Transaction, tables: MetaData) -> int:
    count = 0
    for table in tables.sorted_tables:
        holds_files = any(column.type.python_type is bytes for column in table.c)
        query = select(table).execution_options(yield_per=FILES_AT_ONCE if holds_files else ROWS_AT_ONCE)
        for rows in source.execute(query).mappings().partitions():
            target.execute(insert(table), [dict(row) for row in rows])
            count += len(rows)
    return count


def _resume_numbering(tx: Transaction) -> None:
    """Advances PostgreSQL's sequences, which do not notice rows inserted with their own numbers."""
    for table in metadata.sorted_tables:
        if (column := table.autoincrement_column) is not None:
            counter = func.pg_get_serial_sequence(table.name, column.name)
            tx.execute(select(func.setval(counter, func.max(column))))
