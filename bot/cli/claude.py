"""The command line's own use of Claude: it runs a prose check or a rehearsal itself, with no server to wait for."""

import asyncio
from contextlib import closing

from bot.cli.session import holds_a_key
from bot.commands.trials import Replayed, Trial
from bot.hosting import claude
from bot.requests.checking import run_check
from bot.requests.rehearsing import replay
from bot.settings import Settings
from storage.database import Database
from storage.writer import Writer


def check_now(settings: Settings, database: Database, org: str, id: str) -> None:
    async def run() -> None:
        with closing(Writer(database)) as writer:
            if not settings.anthropic_api_key and not holds_a_key(database):
                return await run_check(writer, None, org, id, settings.loadpath_model)
            async with claude(settings) as ask:
                return await run_check(writer, ask, org, id, settings.loadpath_model)

    asyncio.run(run())


def replay_now(
    settings: Settings, database: Database, trials: list[Trial], subject: str, cap: float
) -> list[Replayed]:
    async def run() -> list[Replayed]:
        with closing(Writer(database)) as writer:
            async with claude(settings) as ask:
                return await replay(writer, ask, trials, subject, cap)

    return asyncio.run(run())
