"""The whole bot in this process, serving Slack, Teams or both."""

from contextlib import asynccontextmanager, closing

import pytest

from bot.server import running
from bot.settings import Settings
from tests.fakes.teams import FakeTeams, guid
from tests.support.program import server as server
from tests.support.teams_world import SlackOffice, TeamsOffice, populate, teams_firm
from tests.support.world import FIRM, OWNER, database_of


@pytest.fixture
async def teams():
    async with FakeTeams() as teams:
        populate(teams)
        yield teams
        assert teams.violations == []


@pytest.fixture
def teams_acme(cli, tmp_path, firms):
    (tmp_path / "teams.yaml").write_text(teams_firm())
    firms.load(cli, tmp_path / "teams.yaml")


@pytest.fixture
def serve(teams, workspace, model, home, monkeypatch, caplog):
    monkeypatch.setattr("bot.jobs.dispatcher.DRAIN_SECONDS", 2)

    @asynccontextmanager
    async def serve(*platforms, **more):
        env = model.env() | more | (workspace.env() if "slack" in platforms else {})
        env |= teams.env() | {"TEAMS_ADMIN_IDS": guid(OWNER)} if "teams" in platforms else {}
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        with closing(database_of(home)) as database:
            async with running(Settings.load(), database) as address:
                teams.events_url = f"{address}/api/messages"
                if "slack" in platforms:
                    await workspace.connected()
                yield

    yield serve
    assert [record.getMessage() for record in caplog.get_records("call") if record.levelname == "ERROR"] == []


@pytest.fixture
def idle(teams, model, cli):
    """The office, for a test that starts the bot itself."""
    return TeamsOffice(teams, model, cli)


@pytest.fixture
async def office(teams_acme, serve, idle):
    async with serve("teams"):
        yield idle


@pytest.fixture(params=["slack", "teams"])
async def either(request, serve, idle, workspace, model, cli, tmp_path, firms):
    on_slack = request.param == "slack"
    (tmp_path / "firm.yaml").write_text(FIRM.read_text() if on_slack else teams_firm())
    firms.load(cli, tmp_path / "firm.yaml")
    async with serve(request.param):
        yield SlackOffice(workspace, model, cli) if on_slack else idle


@pytest.fixture
def brisk(monkeypatch):
    monkeypatch.setattr("bot.runtime.progress.PATIENCE_SECONDS", 0.15)
    monkeypatch.setattr("bot.teams.draft.UPDATE_SECONDS", 0.02)
