"""A platform that is down at the start stops no other, and is connected when it comes back."""

import asyncio

import pytest

from tests.support.teams_world import SlackOffice
from tests.support.world import HARBOR, TECH
from tree.errors import Refused


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("bot.platforms.FIRST_WAIT_SECONDS", 0.05)
    monkeypatch.setattr("bot.platforms.LONGEST_WAIT_SECONDS", 0.05)


async def health(teams):
    async with teams.session.get(teams.events_url.replace("api/messages", "healthz")) as response:
        return response.status, await response.text()


async def healthy(teams):
    for _ in range(200):
        if await health(teams) == (200, "ok"):
            return True
        await asyncio.sleep(0.05)
    return False


@pytest.mark.parametrize("status", [503, 401])
async def test_slack_is_served_while_microsoft_is_down_or_refuses(
    acme, serve, teams, idle, workspace, model, cli, status
):
    teams.fail("login", status=status, times=10**6)
    async with serve("slack", "teams"):
        assert (await SlackOffice(workspace, model, cli).ask(TECH, HARBOR, "What is the limit?")).buttons
        assert await health(teams) == (200, "ok, but waiting for: Teams")
        teams._faults.clear()
        assert await healthy(teams)
        assert "link teams:" in (await idle.command(TECH, teams.dm(TECH), "link")).shown


async def test_the_only_platform_is_waited_for_when_it_is_down(teams_acme, serve, teams, idle):
    teams.fail("login", status=503, times=10**6)
    async with serve("teams"):
        assert await health(teams) == (503, "failing: Teams")
        teams._faults.clear()
        assert await healthy(teams)
        assert (await idle.ask(TECH, HARBOR, "What is the limit?")).buttons


async def test_wrong_credentials_for_the_only_platform_stop_the_start(teams_acme, serve, teams):
    teams.fail("login", status=401, times=10**6)
    with pytest.raises(Refused, match="Microsoft refused the app's credentials"):
        async with serve("teams"):
            pass
