"""Keeps the stored members of groups and channels, and who is deactivated, in step with the platform."""

import logging

from bot.chat.platform import ChatError
from bot.commands.access.directory_events import AccountChanged, RosterChanged
from bot.commands.context import Caller
from bot.runtime.command_runner import Desk
from storage import orgs
from tree.collection import Collection
from tree.org import Org
from tree.people import Grant, Roster, is_group
from tree.readers import Audience, channel_roster

log = logging.getLogger(__name__)


def groups(org: Org) -> set[str]:
    return org.grants.view(_groups)


async def refresh_channel(desk: Desk, org: Org, audience: Audience) -> Org:
    return await _store(desk, org, channel_roster(audience))


async def refresh(desk: Desk, org: Org, principal: str) -> None:
    if principal in groups(org):
        await _store(desk, org, await desk.chats[principal].roster(principal))


async def refresh_all(desk: Desk, org: Org, principals: set[str]) -> None:
    for principal in sorted(principals):
        try:
            await refresh(desk, org, principal)
        except ChatError as error:
            log.warning("Could not read the members of %s: %s", principal, error)


async def set_deactivated(desk: Desk, org: Org, account: str, deactivated: bool) -> None:
    person = org.person(account)
    if person and (account in person.deactivated) != deactivated:
        await desk.run(
            AccountChanged(account=account, deactivated=deactivated), Caller(via="system", org=org.key)
        )


async def _store(desk: Desk, org: Org, roster: Roster) -> Org:
    if org.rosters.get(roster.id) == roster:
        return org
    await desk.run(RosterChanged(roster=roster), Caller(via="system", org=org.key))
    return await desk.db.read(lambda tx: orgs.load(tx, org.key))


def _groups(grants: Collection[Grant]) -> set[str]:
    return {grant.principal for grant in grants if is_group(grant.principal)}
