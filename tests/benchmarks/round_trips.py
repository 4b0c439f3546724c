"""A few commands from end to end: through `loadpath serve` in Slack and in Teams, and in a new process."""

import asyncio
import re
from contextlib import asynccontextmanager
from statistics import median

from tests.benchmarks.measures.teams import _in_teams, _TeamsStage, _WatchedTeams
from tests.benchmarks.processes import PROGRAM, loadpath, started
from tests.benchmarks.results import figure, row
from tests.benchmarks.stage import _busy_channels, _native, staged
from tests.fakes.claude import FakeClaude

# What is typed, and something that its reply says.
HANDFUL = {"rules": "R-", "tree": "line", "waiting": "Waiting", "costs": "$", "grants": "lead"}
READY = r"Ready at (\S+),"


async def round_trips(lab, size):
    org = lab.org(size)
    binding = _busy_channels(org)[0]
    lead = next(org.person(g.principal) for g in org.grants.at(binding.home) if g.role == "lead")
    home, where = lab.home(size), (_native(lead.accounts[0]), _native(binding.id))
    cold = {
        words: loadpath(home, "--as", lead.id, words, *[binding.home] * (words != "waiting")).cpu_seconds
        * 1e3
        for words in HANDFUL
    }
    rows = [
        row(f"`loadpath rules` in a new process, {size}", cold.pop("rules"), "ms CPU", under=700),
        slowest(f"Others in a new process, {size}", cold),
    ]
    async with staged(org) as stage:
        env = stage.slack.env() | stage.claude.env()
        async with started([PROGRAM, "serve"], home, env, READY) as child:
            await stage.slack.connected()
            times = await typed(stage.slack, stage.slack.command, child, *where)
            times["App Home"] = await app_home(stage.slack, child, where[0])
            rows.append(slowest(f"In Slack, {size}", times, under=3_000))
    async with _serving_teams(lab, size) as (teams, child):
        rows.append(slowest(f"In Teams, {size}", await typed(teams, teams.slash, child, *where), under=3_000))
    return rows


def slowest(measure, times, **target):
    worst = max(times, key=times.get)
    return row(measure, times[worst], "ms CPU", f"{worst}; median {figure(median(times.values()))}", **target)


async def typed(platform, send, child, user, channel):
    """The server's CPU time for each command. The first round fills its caches, and the second counts."""
    times = {}
    for words, expected in [*HANDFUL.items()] * 2:
        seen, before = len(platform.private(user)), child.cpu_seconds()
        await send(user, channel, words)
        await platform.until(lambda seen=seen: platform.private(user)[seen:], timeout=60)
        await asyncio.sleep(0.05)  # for any further pages
        times[words] = (child.cpu_seconds() - before) * 1e3
        shown = " ".join(message.shown for message in platform.private(user)[seen:])
        assert expected in shown, f"`{words}` replied: {shown}"
    return times


async def app_home(slack, child, user):
    before = child.cpu_seconds()
    await slack.open_home(user)
    await slack.until(lambda: user in slack.homes, timeout=60)
    return (child.cpu_seconds() - before) * 1e3


@asynccontextmanager
async def _serving_teams(lab, size):
    home = lab.folder()
    (home / "firm.yaml").write_text(re.sub(r"slack:(\w+)", _in_teams, lab.file(size).read_text()))
    loadpath(home, "apply", home / "firm.yaml")
    async with _WatchedTeams() as teams, FakeClaude() as claude:
        _TeamsStage(lab.org(size), teams, claude)
        async with started([PROGRAM, "serve"], home, teams.env() | claude.env(), READY) as child:
            teams.events_url = f"{child.ready[1]}/api/messages"
            yield teams, child
        assert not teams.violations, teams.violations[:3]
