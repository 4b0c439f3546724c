"""Puts each copy of a deliverable in its project's folder, and tries again while the folder is away."""

import time
from dataclasses import replace

from bot.commands.answers.cards import refresh_card, view
from bot.commands.context import Caller
from bot.commands.deliverables.files import Refile
from bot.jobs.base import StoredJob, Terminal
from bot.jobs.crash_loops import DIED, tell_admins
from bot.messages import Reply
from storage import deliverables, key_values, orgs
from storage.database import Transaction
from tree.times import Instant


class FileDeliverable(StoredJob):
    name = "file"

    def due(self, tx: Transaction, now: Instant) -> list[tuple[str, str]]:
        return deliverables.due(tx, now)

    async def run(self, org: str, id: str) -> None:
        await self.runtime.commands.run(Refile(id=id), Caller.system(org))

    @classmethod
    def at_terminal(cls, terminal: Terminal, id: str, reply: Reply) -> Reply:
        filed = terminal.as_operator(Refile(id=id))
        data = {**reply.data, "files": filed.data.get("files", [])}
        return replace(reply, data=data, more=(filed.message,))

    def deaths_key(self, org: str, id: str) -> str:
        return f"deaths filing {id}"

    def set_aside(self, tx: Transaction, org: str, id: str) -> None:
        key_values.drop(tx, self.deaths_key(org, id))
        problem = f"{DIED} this file, so it is no longer tried. `refile {id}` tries again."
        for filing in deliverables.filings_of(tx, id).values():
            if not filing.filed:
                deliverables.change_filing(tx, filing, problem=problem, due=None)
        found = view(tx, org, id)
        refresh_card(tx, orgs.load(tx, org), found.request, found.answer, time.time())
        tell_admins(tx, org, f"the filing of {id}", f"Then `refile {id}` tries again.")
