"""Every test gets a home of its own and an environment with no real key or address in it."""

import fcntl
import gc
import os
import shutil
import time
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from bot.server import running
from bot.settings import Settings
from storage.documents.writers import pdf
from tests.fakes.claude import FakeClaude
from tests.fakes.slack import FakeSlack
from tests.rigs.postgres import Postgres, programs
from tests.support.shortcuts import (
    LoadedFirms,
    QuickDatabases,
    run_each_file_job_once,
    try_each_template_once,
)
from tests.support.world import FIRM, Office, Terminal, database_of, note_running_bots, populate, verdict
from tree.times import DAY

STORAGE_TESTS = Path(__file__).with_name("storage")
NUMBERS = count()
FAILED = pytest.StashKey[bool]()


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="give each test a PostgreSQL database")


def pytest_configure(config):
    config.addinivalue_line("markers", "sqlite: is about SQLite itself, so it keeps that under --postgres")


def pytest_collection_finish():
    """As in the running bot: what is loaded by now lives to the end, and need not be scanned again."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """Workers take turns at a test file, so that in a new clone one compiles it and the others read the result."""
    if not isinstance(collector, pytest.Module):
        return (yield)
    with collector.path.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        item.stash[FAILED] = True
    return report


def pytest_sessionfinish():
    gc.collect()
    gc.freeze()  # or pytest and the interpreter would scan everything several times on their way out


@pytest.fixture
def tmp_path(request, tmp_path_factory):
    """No name is used twice, since the bot remembers things by their paths. A failed test's folder is kept.

    pytest's own fixture would reuse names, and list its whole folder for each test.
    """
    (folder := tmp_path_factory.getbasetemp() / f"{request.node.originalname[:30]}-{next(NUMBERS)}").mkdir()
    yield folder
    if FAILED not in request.node.stash:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def quick_databases(tmp_path_factory):
    return QuickDatabases(tmp_path_factory.mktemp("template"))


@pytest.fixture(scope="session")
def firms(tmp_path_factory):
    return LoadedFirms(tmp_path_factory)


@pytest.fixture(autouse=True)
def shortcuts(quick_databases, monkeypatch, request):
    quick_databases.install(monkeypatch)
    note_running_bots(monkeypatch)
    if not request.path.is_relative_to(STORAGE_TESTS):
        run_each_file_job_once(monkeypatch)
        monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    try_each_template_once(monkeypatch)
    monkeypatch.setattr(pdf, "is_installed", lambda: False)  # half a second for each acceptance
    for name in ("TOOL_SECONDS", "CARD_SECONDS"):  # or a busy machine would decide when Stop appears
        monkeypatch.setattr(f"bot.chat.working.{name}", 600)


@pytest.fixture(scope="session")
def postgres(pytestconfig):
    if not programs():
        assert not (os.environ.get("CI") or pytestconfig.getoption("postgres")), "PostgreSQL is not installed"
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, request):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "SLACK_", "TEAMS_", "LOADPATH_")) or name.upper().endswith(
            "_PROXY"
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LOADPATH_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LOADPATH_PORT", "0")
    if request.config.getoption("postgres") and not request.node.get_closest_marker("sqlite"):
        server = request.getfixturevalue("postgres")
        address = server.new_database()
        request.addfinalizer(lambda: server.drop_database(address))
        monkeypatch.setenv("LOADPATH_DATABASE_URL", address)
        monkeypatch.setenv("LOADPATH_KEYS", "A" * 43 + "=")
    return tmp_path / "home"


@pytest.fixture
def cli(home, capsys):
    return Terminal(home, capsys)


@pytest.fixture
def firm_file():
    return FIRM


@pytest.fixture
def acme(cli, firm_file, firms, request):
    if firm_file == FIRM and not request.path.is_relative_to(STORAGE_TESTS):
        firms.load(cli, FIRM)
    else:
        cli.ok("apply", firm_file)
    return cli


@pytest.fixture
async def workspace():
    async with FakeSlack() as slack:
        populate(slack)
        slack.limited = False
        yield slack
        assert (slack.violations, slack.pings, slack.unfurls) == ([], [], [])


@pytest.fixture
async def model():
    async with FakeClaude() as claude:
        plain = claude.default
        claude.default = lambda body: verdict() if "format" in body.get("output_config", ()) else plain
        yield claude
        assert claude.violations == []


@pytest.fixture
async def bare_office(workspace, model, cli, home, monkeypatch, caplog):
    """The whole bot in this process, in Socket Mode, with nothing loaded."""
    monkeypatch.setattr("bot.claude.loop.FIRST_WAIT_SECONDS", 0.01)
    monkeypatch.setattr("bot.jobs.dispatcher.DRAIN_SECONDS", 2)
    for name, value in (workspace.env(socket=True) | model.env()).items():
        monkeypatch.setenv(name, value)
    with closing(database_of(home)) as database:
        async with running(Settings.load(), database) as address:
            await workspace.connected()
            office = Office(workspace, model, cli)
            office.address = address
            yield office
    assert [record.getMessage() for record in caplog.get_records("call") if record.levelname == "ERROR"] == []


@pytest.fixture
async def office(acme, bare_office):
    return bare_office


@pytest.fixture
def brisk(monkeypatch):
    """Streams start and grow without the waits that suit people."""
    monkeypatch.setattr("bot.runtime.progress.PATIENCE_SECONDS", 0.15)
    monkeypatch.setattr("bot.slack.draft.APPEND_SECONDS", 0.02)


@pytest.fixture
def clock(monkeypatch):
    """`clock(days)` moves the time on."""
    real, offset = time.time, [0.0]
    monkeypatch.setattr(time, "time", lambda: real() + offset[0])

    def advance(days):
        offset[0] += days * DAY

    return advance
