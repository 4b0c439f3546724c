"""What every chat front end does for its workspace: join it to the org, and keep up with its directory."""

import asyncio
import logging

from bot.commands.access.directory_events import WorkspaceJoined
from bot.commands.context import Caller
from bot.jobs.folder_scan import Chore, Once
from bot.runtime import rosters
from bot.runtime.runtime import Runtime
from storage import orgs
from storage.database import Transaction

CATCH_UP_SECONDS = 1_800

log = logging.getLogger(__name__)


async def attach(runtime: Runtime, workspace: str) -> bool:
    """Joins it to the only org there is, if that has none on this platform. False while there is no org."""
    keys, claimed = await runtime.db.read(_claims)
    platform = workspace.partition(":")[0]
    if len(keys) == 1 and not any(id.startswith(f"{platform}:") for id in claimed):
        await runtime.commands.run(WorkspaceJoined(workspace=workspace), Caller(via="system", org=keys[0]))
    return bool(keys)


async def catch_up(runtime: Runtime, platform: str) -> None:
    """Re-reads the members of groups, and who is deactivated.

    Slack's events are lost while the bot is not listening, and Teams sends none for either.
    """
    workspace = runtime.chats[platform].workspace
    if not workspace.startswith(f"{platform}:"):
        return  # the demo stands in for every platform, and knows none of their groups
    org = await runtime.org_of(workspace)
    await rosters.refresh_all(runtime, org, {p for p in rosters.groups(org) if f":{platform}:" in p})
    accounts = [a for person in org.people for a in person.accounts if a.startswith(f"{platform}:")]
    for account, deactivated in (await runtime.chats.directory(platform).deactivated(accounts)).items():
        await rosters.set_deactivated(runtime, org, account, deactivated)


async def keep_up(once: Once, catch_up: Chore, platform: str) -> None:
    while True:
        try:
            await once(f"directory {platform}", CATCH_UP_SECONDS, catch_up)
        except Exception as error:
            log.warning("Could not catch up with the directory of %s: %s", platform, type(error).__name__)
        await asyncio.sleep(CATCH_UP_SECONDS)


def _claims(tx: Transaction) -> tuple[list[str], list[str]]:
    keys = orgs.keys(tx)
    return keys, [id for key in keys for id in orgs.workspaces_of(tx, key)]
