"""What each release stored opens whole."""

import gzip
import sqlite3
import time
from contextlib import closing

import pytest

from tests.replicas.saved import file_of
from tree.times import DAY

pytestmark = pytest.mark.sqlite

# What must never change: the log, the words and the files.
KEPT = (
    "SELECT seq, entry FROM log ORDER BY seq",
    "SELECT id, text FROM answers ORDER BY id",
    "SELECT id, text FROM requests ORDER BY id",
    "SELECT sha256 FROM blobs ORDER BY sha256",
)


def install(release, home):
    """Returns what it held before today's program opened it."""
    home.mkdir()
    (home / "loadpath.db").write_bytes(gzip.decompress(file_of(release).read_bytes()))
    with closing(sqlite3.connect(home / "loadpath.db")) as database:
        return [database.execute(query).fetchall() for query in KEPT]


@pytest.mark.parametrize(
    ("release", "reviews"), [("0.1.0", ["open", "accepted"]), ("0.2.0", ["open", "open", "accepted", "open"])]
)
def test_a_saved_database_opens_whole(cli, home, release, reviews):
    before = install(release, home)
    assert cli.ok("audit", "verify")["entries"] > 5
    assert all(before) and [cli.sql(query) for query in KEPT] == before
    assert cli.rules("26GT301")["R-01"]["text"] == "Give densities in pcf."
    ids = [id for (id,) in cli.sql("SELECT id FROM answers ORDER BY at")]
    assert [cli.ok("answer", id)["review"] for id in ids] == reviews


def test_what_release_0_2_added_is_still_there(cli, home, clock):
    install("0.2.0", home)
    (first, _), *_, (last, saved_at) = cli.sql("SELECT id, at FROM answers ORDER BY at")
    clock((saved_at + 60 - time.time()) / DAY)  # a connection would have ended by now
    for command, words in (
        (("why", first), "Checker"),
        (("why", last), "sum(tons)"),
        (("routines", "26GT301"), "Post the status."),
        (("--as", "owner", "retention"), "County claim"),
        (("--as", "tech", "apps"), "Claude Code"),
        (("--as", "auditor", "break-glass", "list"), "26GT399"),
    ):
        assert words in cli(*command).out, command
