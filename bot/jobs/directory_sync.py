"""Joins each platform's workspace to the org, and keeps up with its directory."""

from collections.abc import Sequence

from bot.commands.access.directory_events import WorkspaceJoined
from bot.commands.context import Caller
from bot.jobs.base import PeriodicJob, Subject
from bot.runtime import rosters
from bot.runtime.runtime import Runtime
from storage import orgs
from storage.database import Transaction
from tree.org import Org


async def attach(runtime: Runtime, workspace: str) -> bool:
    """Joins it to the only org there is, if that has none on this platform. False while there is no org."""
    keys, claimed = await runtime.db.read(_claims)
    platform = workspace.partition(":")[0]
    if len(keys) == 1 and not any(id.startswith(f"{platform}:") for id in claimed):
        await runtime.commands.run(WorkspaceJoined(workspace=workspace), Caller.system(keys[0]))
    return bool(keys)


class CatchUpDirectory(PeriodicJob):
    """Re-reads the members of a platform's groups, and who is deactivated.

    Slack's events are lost while the bot is not listening, and Teams sends none for either.
    """

    name = "directory"
    seconds = 1_800

    def subjects(self, orgs: Sequence[Org]) -> list[Subject]:
        """The platforms that have signed in. The demo expects none, since it knows none of their groups."""
        chats = self.runtime.chats
        return [Subject(id=key, state=chats[key]) for key in chats.expected if chats.serves(key)]

    async def run(self, org: str, id: str) -> None:
        if self.runtime.chats.serves(id):  # a replica that has yet to connect asks again when it has
            await catch_up(self.runtime, id)


class LearnRosters(PeriodicJob):
    """Reads the members of each group that has a role and has never been read, until that works."""

    name = "rosters"
    seconds = 60

    def subjects(self, orgs: Sequence[Org]) -> list[Subject]:
        return [Subject(org.key, state=unread) for org in orgs if (unread := self._unread(org))]

    async def run(self, org: str, id: str) -> None:
        latest = await self.runtime.db.read(lambda tx: orgs.load(tx, org))
        await rosters.refresh_all(self.runtime, latest, self._unread(latest))

    def _unread(self, org: Org) -> set[str]:
        serves = self.runtime.chats.serves
        return {group for group in rosters.groups(org) if group not in org.rosters and serves(group)}


async def catch_up(runtime: Runtime, platform: str) -> None:
    org = await runtime.org_of(runtime.chats[platform].workspace)
    await rosters.refresh_all(runtime, org, {p for p in rosters.groups(org) if f":{platform}:" in p})
    accounts = [a for person in org.people for a in person.accounts if a.startswith(f"{platform}:")]
    for account, deactivated in (await runtime.chats.directory(platform).deactivated(accounts)).items():
        await rosters.set_deactivated(runtime, org, account, deactivated)


def _claims(tx: Transaction) -> tuple[list[str], list[str]]:
    keys = orgs.keys(tx)
    return keys, [id for key in keys for id in orgs.workspaces_of(tx, key)]
