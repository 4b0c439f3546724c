"""Spares the tests that run in this process the set-up that would be the same for each.

`tests/storage/database` takes none of these shortcuts, and nor does the installed program.
"""

import os
import shutil
from contextlib import closing
from functools import cache
from hashlib import sha256
from pathlib import Path

from sqlalchemy import create_engine, event

from storage import database
from storage.documents import isolation
from storage.documents.writers import word
from storage.folders.backends import remembered

TRY_OUT, TRY_OUT_ONCE = word.try_out, cache(word.try_out)
RUN_JOB, JOBS_DONE = isolation._Parent.run, {}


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


class LoadedFirms:
    """A sample firm is applied once, and later homes are copies of that first one."""

    def __init__(self, folders):
        self.folders, self.homes = folders, {}

    def load(self, cli, path):
        """The file must name no other file or folder."""
        text, home = path.read_text(), Path(os.environ["LOADPATH_HOME"])
        if home.exists() or os.environ.get("LOADPATH_DATABASE_URL"):
            cli.ok("apply", path)
        elif text in self.homes:
            shutil.copytree(self.homes[text], home)
            remembered.keep_in(home / "cache")  # as the command would have
        else:
            cli.ok("apply", path)
            self.homes[text] = shutil.copytree(home, self.folders.mktemp("firm") / "home")


def run_each_file_job_once(monkeypatch):
    """A worker's output depends on its job's bytes alone, which include its limits. A failure is not kept."""
    monkeypatch.setattr(isolation._Parent, "run", _run_job)


def _run_job(parent, modules, job, seconds):
    key = sha256(job).digest(), seconds
    status, output = JOBS_DONE.get(key) or RUN_JOB(parent, modules, job, seconds)
    if not status:
        JOBS_DONE[key] = status, output
    return status, output


def try_each_template_once(monkeypatch):
    """Loading a firm file fills its templates as a trial. One that was refused is tried again."""
    monkeypatch.setattr(word, "try_out", _try_out)


def _try_out(spec, template, in_bot=False):
    return TRY_OUT(spec, template, in_bot) if in_bot else TRY_OUT_ONCE(spec, template)


def do_not_wait_for_the_disk(connection, _):
    """Only a power cut could tell the difference."""
    connection.execute("PRAGMA synchronous = OFF")
