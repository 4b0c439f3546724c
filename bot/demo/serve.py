"""Runs the demo on loopback until it is stopped."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module
from pathlib import Path

from bot.claude.outcome import Ask, Host, Outcome
from bot.demo.app import site
from bot.demo.origin_check import LOOPBACK
from bot.hosting import claude, listening, until_stopped
from bot.json_object import Json
from bot.settings import Settings


async def demo(settings: Settings, firm: Path | None) -> None:
    async with (
        _claude_on_demand(settings) as ask,
        site(firm, ask if settings.anthropic_api_key else None, settings.loadpath_model) as (app, notes),
        listening(app, settings.model_copy(update={"loadpath_host": LOOPBACK})) as address,
    ):
        lines = [f"The demo is ready at {address}", *notes, *_notes(settings)]
        # Said once the signals are handled, so that stopping straight away still deletes the data.
        asyncio.get_running_loop().call_soon(lambda: print(*lines, sep="\n", flush=True))
        await until_stopped()


def _notes(settings: Settings) -> list[str]:
    notes = [
        f"Questions go to {settings.loadpath_model}, at your key's cost."
        if settings.anthropic_api_key
        else "ANTHROPIC_API_KEY is not set, so each answer is a dry run that shows what Claude would get."
    ]
    if settings.loadpath_host not in (LOOPBACK, "localhost"):
        notes.append("LOADPATH_HOST is ignored: the demo has no sign-in, so it listens on loopback only.")
    return [*notes, "Ctrl+C stops it and deletes its data."]


@asynccontextmanager
async def _claude_on_demand(settings: Settings) -> AsyncIterator[Ask]:
    """The SDK takes longer to import than the page to start, so it waits for the first question."""
    loaded: Ask | None = None
    loading = asyncio.Lock()

    async def ask(body: Json, host: Host) -> Outcome:
        nonlocal loaded
        async with loading:
            if loaded is None:
                await asyncio.to_thread(import_module, "bot.claude.client")
                loaded = await stack.enter_async_context(claude(settings))
        return await loaded(body, host)

    async with AsyncExitStack() as stack:
        yield ask
