"""Spares the tests that run in this process the set-up that would be the same for each.

`tests/storage/database` takes none of these shortcuts, and nor does the installed program.
"""

from contextlib import closing
from functools import cache

from sqlalchemy import create_engine, event

from storage import database
from storage.documents.writers import word

TRY_OUT, TRY_OUT_ONCE = word.try_out, cache(word.try_out)


class QuickDatabases:
    """A new SQLite file is a copy of one that the migrations built, and a statement is compiled only once."""

    def __init__(self, folder):
        with closing(database.Database(folder)) as first:
            self.dialect = first.engine.dialect
        self.template, self.compiled = first.path.read_bytes(), {}
        self.open_file = database._sqlite

    def install(self, monkeypatch):
        monkeypatch.setattr(database, "create_engine", self.create_engine)
        monkeypatch.setattr(database, "_sqlite", self.open_copy)

    def create_engine(self, url, **options):
        engine = create_engine(url, **options, execution_options={"compiled_cache": self.compiled})
        engine.dialect = self.dialect  # it is part of a compiled statement's key
        return engine

    def open_copy(self, path):
        new = not path.exists()
        engine = self.open_file(path)
        if new:
            path.write_bytes(self.template)
        event.listen(engine, "connect", do_not_wait_for_the_disk)
        return engine


def try_each_template_once(monkeypatch):
    """Loading a firm file fills its templates as a trial. One that was refused is tried again."""
    monkeypatch.setattr(word, "try_out", _try_out)


def _try_out(spec, template, in_bot=False):
    return TRY_OUT(spec, template, in_bot) if in_bot else TRY_OUT_ONCE(spec, template)


def do_not_wait_for_the_disk(connection, _):
    """Only a power cut could tell the difference."""
    connection.execute("PRAGMA synchronous = OFF")
