"""Has Claude draft rules from a manual, a few parts at a time."""

import asyncio
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from bot.claude.outcome import Ask
from bot.hosting import claude
from bot.instruction_files.importer.from_manual import Manual
from bot.jobs.prose_check import CALLS_AT_ONCE
from bot.progress_bar import progress_bar
from bot.requests.background_call import BackgroundCall
from bot.settings import Settings
from storage.documents.reader import Reader
from storage.file_limits import MAX_FILE_BYTES
from storage.writer import AsyncDatabase
from tree.errors import Refused


def read_manual(path: Path) -> Manual:
    with path.open("rb") as file, tempfile.TemporaryDirectory() as cache:
        return Manual(path.name, Reader(Path(cache)).parse(path.name, file.read(MAX_FILE_BYTES + 1)))


def paid_by(db: AsyncDatabase, org: str, node: str) -> BackgroundCall:
    """Makes a call that the node pays for. Unlike a check, it is stopped by every budget down to the node."""
    background_call = BackgroundCall(db, org, node, "import")
    background_call.holder = background_call.holder._replace(node=node)
    return background_call


async def replies(
    manual: Manual,
    settings: Settings,
    background_call: Callable[[], BackgroundCall],
    model: str,
    keys: Iterable[str],
) -> list[str]:
    """Returns Claude's reply to each part. A failed call ends it, since a draft with a gap would look complete.

    Each call gets a `BackgroundCall` of its own, because one holds money for one call at a time.
    """
    if not settings.anthropic_api_key and not await background_call().account():
        raise Refused(
            "Drafting rules from a manual takes Claude, and there is no ANTHROPIC_API_KEY or key of the org's own.",
            "Set one, or give a folder of instruction files, which needs no model.",
        )
    found: dict[int, str] = {}
    failures: list[Refused] = []
    queue, known = iter(range(len(manual.parts))), set(keys)

    async def work(ask: Ask) -> None:
        while not failures and (number := next(queue, None)) is not None:
            try:
                found[number] = (
                    await background_call().run(ask, manual.request_body(number, model, known))
                ).text
            except Refused as failure:
                failures.append(failure)
            advance(len(found) / len(manual.parts))

    with progress_bar(f"Drafting from {manual.name}") as advance:
        async with claude(settings) as ask:
            await asyncio.gather(*(work(ask) for _ in range(CALLS_AT_ONCE)))
    if failures:
        raise Refused(failures[0].cause, "Nothing was drafted.")
    return [found[number] for number in sorted(found)]
