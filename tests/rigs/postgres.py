"""A throw-away PostgreSQL server, which listens only on a socket in its own folder."""

import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

SETTINGS = "listen_addresses = ''\nunix_socket_directories = '{folder}'\nshared_buffers = 32MB\n"


def programs():
    """The folder that holds the server's programs, or None."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class Postgres:
    def __init__(self, durable=False):
        self.durable, self.numbers = durable, count()

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="loadpath-pg-"))
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=loadpath", "-E", "UTF8", "--locale=C")
        with (self.folder / "data/postgresql.conf").open("a") as settings:
            settings.write(SETTINGS.format(folder=self.folder) + ("" if self.durable else "fsync = off\n"))
        self.start()
        return self

    def __exit__(self, *error):
        if (self.folder / "data/postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log")

    def crash(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_database(self):
        """Returns its address."""
        name = f"firm{next(self.numbers)}"
        self._execute(f"CREATE DATABASE {name}")
        return self._address(name)

    def drop_database(self, address):
        """Each takes about 10 MB, so those of a whole run would fill a small disk."""
        self._execute(f"DROP DATABASE {urlsplit(address).path.lstrip('/')} WITH (FORCE)")

    def _execute(self, statement):
        import psycopg

        with psycopg.connect(self._address("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _address(self, name):
        return f"postgresql://loadpath@/{name}?host={self.folder}"

    def _run(self, program, *arguments):
        argv = [programs() / program, "-D", self.folder / "data", *arguments]
        env = {"PATH": os.environ["PATH"]}
        done = subprocess.run(argv, user=self.user, cwd=self.folder, env=env, capture_output=True, timeout=90)
        assert done.returncode == 0, done.stderr.decode()
