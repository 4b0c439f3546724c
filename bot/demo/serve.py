"""Runs the demo on loopback until it is stopped."""

import asyncio
from contextlib import nullcontext
from pathlib import Path

from bot.demo.app import site
from bot.demo.origin_check import LOOPBACK
from bot.hosting import claude, listening, until_stopped
from bot.settings import Settings


async def demo(settings: Settings, firm: Path | None) -> None:
    async with (
        claude(settings) if settings.anthropic_api_key else nullcontext() as ask,
        site(firm, ask, settings.loadpath_model) as (app, notes),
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
