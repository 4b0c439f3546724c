"""Numbering and filing a report in a full folder, and many reports at once, each at ten times the size."""

import asyncio
import json
import os
import time
from contextlib import closing
from unittest.mock import patch

from bot.chat.platform import Chats
from bot.commands.context import Caller
from bot.commands.deliverables import revisions
from bot.commands.deliverables.files import Refile
from bot.commands.deliverables.fill import Fill
from bot.commands.surfaces import COMMAND_LINE
from bot.runtime.runtime import Runtime
from storage.database import Database
from storage.writer import AsyncDatabase
from tests.benchmarks.processes import loadpath
from tests.benchmarks.results import figure, row

FILES, REPORTS = 1_600, 10


async def run(lab):
    few, many = [min([(await filed(lab, files, 1))[0] for _ in range(3)]) for files in (FILES, FILES * 10)]
    (some, _), (all_, written) = [await filed(lab, 0, reports) for reports in (REPORTS, REPORTS * 10)]
    return [
        row(
            f"CPU for a report among {FILES * 10:,} files, over a tenth as many",
            many / few,
            "x",
            f"{figure(many)} s",
            under=12,
        ),
        row(
            f"CPU for {REPORTS * 10} reports at once, over a tenth as many",
            all_ / some,
            "x",
            f"{figure(all_)} s",
            under=12,
        ),
        row("Times that each of those is written", written / (REPORTS * 10), "x", at_most=1),
    ]


async def filed(lab, files, reports):
    """The CPU seconds that it takes to make and file them, and how often a document was written."""
    home = lab.folder()
    os.makedirs(folder := home / "jobs/26GT301_Road/Deliverables")
    for number in range(files):
        (folder / f"IMG_{number:06}.jpg").touch()
    line = {"key": "geo", "storage_root": str(home / "jobs"), "key_pattern": "{YY}GT{NNN}_{Name}"}
    line |= {"tasks": [{"key": "note", "deliverable": {}}], "grants": {"member": ["tech"]}}
    (home / "firm.yaml").write_text(
        json.dumps({"key": "acme", "people": {"tech": "slack:U1"}, "lines": [line]})
    )
    loadpath(home, "apply", "firm.yaml")
    loadpath(home, "scan")
    with (
        closing(Database(home)) as database,
        patch.object(revisions, "laid_out", wraps=revisions.laid_out) as writing,
    ):
        db = AsyncDatabase(database)
        runtime, caller = Runtime.build(db, Chats({}), ""), Caller("tech", COMMAND_LINE, "acme")

        async def report():
            made = await runtime.commands.run(
                Fill(task="note", node="26GT301", values="{report: Dry.}"), caller
            )
            await runtime.commands.run(Refile(id=made.data["answer"]), caller)

        started = time.process_time()
        await asyncio.gather(*(report() for _ in range(reports)))
        seconds = time.process_time() - started
        runtime.threads.close()
        db.close()
    assert len(os.listdir(folder)) == files + reports
    return seconds, writing.call_count
