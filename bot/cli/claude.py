"""The command line's own use of Claude: it runs a prose check or a rehearsal itself, with no server to wait for."""

import asyncio
import sys
from contextlib import closing

from bot.claude.outcome import Ask, Host, Outcome
from bot.cli.session import holds_a_key
from bot.commands.replay import Replayed, Trial
from bot.hosting import claude
from bot.jobs.prose_check import run_check
from bot.prompt.tool_specs import Json
from bot.requests.rehearsal import replay
from bot.settings import Settings
from storage.database import Database
from storage.writer import AsyncDatabase

QUIET_SECONDS = 10
PROPOSAL_SECONDS = 60


def _impatient(ask: Ask) -> Ask:
    """Somebody is waiting at a terminal, and a check that fails stays due, so nothing is lost by giving up."""

    async def limited(body: Json, host: Host) -> Outcome:
        try:
            return await asyncio.wait_for(ask(body, host), PROPOSAL_SECONDS)
        except TimeoutError:
            return Outcome(failure=f"Claude had not replied after {PROPOSAL_SECONDS} seconds.")

    return limited


def check_now(settings: Settings, database: Database, org: str, id: str) -> None:
    async def run() -> None:
        with closing(AsyncDatabase(database)) as db:
            if not settings.anthropic_api_key and not holds_a_key(database):
                return await run_check(db, None, org, id, settings.loadpath_model)
            async with claude(settings) as ask:
                asyncio.get_running_loop().call_later(
                    QUIET_SECONDS,
                    lambda: print(
                        f"{id} is saved. Waiting for Claude's check of the wording…", file=sys.stderr
                    ),
                )
                model = settings.loadpath_model
                if id.startswith("P"):
                    return await run_check(db, _impatient(ask), org, id, model, PROPOSAL_SECONDS)
                return await run_check(db, ask, org, id, model)  # a lint is expected to take long

    asyncio.run(run())


def replay_now(
    settings: Settings, database: Database, trials: list[Trial], subject: str, cap: float
) -> list[Replayed]:
    async def run() -> list[Replayed]:
        with closing(AsyncDatabase(database)) as db:
            async with claude(settings) as ask:
                return await replay(db, ask, trials, subject, cap)

    return asyncio.run(run())
