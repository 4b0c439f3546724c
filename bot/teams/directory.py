"""The `Directory` of a Teams tenant: its people, and the members of its teams and Entra groups."""

import time
from collections.abc import Collection
from contextlib import suppress

from bot.chat.member_cache import RECENT_SECONDS, MemberCache
from bot.chat.platform import ChatError, Profile
from bot.teams.activity import native
from bot.teams.addresses import Place
from bot.teams.channels import Channels
from bot.teams.graph import is_missing, segment
from bot.teams.http import HttpError
from bot.teams.people import People
from tree.people import Roster, is_everyone
from tree.readers import channel_roster

_GONE = ("BotNotInConversationRoster", "ConversationNotFound")


class TeamsDirectory:
    def __init__(self, people: People, channels: Channels) -> None:
        self.people, self.channels, self.graph = people, channels, people.graph
        self.profile, self.everyone = people.profile, people.everyone
        self._recent = MemberCache()  # apart, since a member list does not say who is disabled

    async def recent_profile(self, account: str) -> Profile:
        return await self._recent.profile(account, self._look_up_afresh, RECENT_SECONDS)

    async def _look_up_afresh(self, account: str) -> Profile:
        asked_at = time.monotonic()
        if (await self.deactivated([account])).get(account):
            return self._recent.note(Profile(account, account, deactivated=True), asked_at)
        return self._recent.note(await self.people.profile(account, seconds=0), asked_at)

    async def roster(self, principal: str) -> Roster:
        try:
            if principal.startswith("channel:"):
                return channel_roster(await self.channels.audience(principal.removeprefix("channel:")))
            if is_everyone(principal):
                return await self._everyone(principal)
            id = native(principal).lower()
            for place in self.people.addresses.places.values():
                if place.group.lower() == id and place.type == "standard":
                    return await self._team_roster(principal, id, place)
            return await self._entra_roster(principal, id)
        except HttpError as error:
            if error.code not in _GONE and not is_missing(error):
                raise
            return Roster(principal)  # deleted, or the bot was put out of it

    async def deactivated(self, accounts: Collection[str]) -> dict[str, bool]:
        found = {}
        for account in accounts:
            with suppress(ChatError):
                found[account] = await self._is_deactivated(account)
        return found

    async def _is_deactivated(self, account: str) -> bool:
        """Asks Graph whether the account is disabled or deleted. Raises if Graph cannot say."""
        try:
            return (await self.graph.user(account)).get("accountEnabled") is False
        except ChatError as error:
            if not is_missing(error):
                raise
        # Someone from another tenant is missing too, so only the tenant's own bin shows a deletion.
        await self.graph.get(f"/directory/deletedItems/{segment(native(account))}", "deleted users")
        return True

    async def _everyone(self, principal: str) -> Roster:
        listing = self.graph.each("/users?$select=id,userType&$top=999", "users")
        members = [
            f"teams:{user['id'].lower()}" async for user in listing if user.get("userType") == "Member"
        ]
        return Roster(principal, tuple(sorted(members)), "Everyone in Teams")

    async def _team_roster(self, principal: str, id: str, place: Place) -> Roster:
        """Lists the group behind a team that has the app, which needs no consent for Graph."""
        team = await self.channels.team_members(place)
        name = (await self.people.connector.at(place.service).teams.get_by_id(place.team)).name
        members = team.humans - team.outsiders
        return Roster(principal, tuple(sorted(members)), name or id, tuple(sorted(team.outsiders)))

    async def _entra_roster(self, principal: str, id: str) -> Roster:
        """Lists an Entra group through Graph, with its guests apart from its members."""
        path = f"/groups/{segment(id)}"
        name = (await self.graph.get(f"{path}?$select=displayName", "groups")).get("displayName")
        # Graph takes a cast only as an advanced query, which needs the count and the header.
        listing = f"{path}/transitiveMembers/microsoft.graph.user?$count=true&$select=id,userType"
        users = [user async for user in self.graph.each(listing, "groups", {"ConsistencyLevel": "eventual"})]
        # Without User.Read.All every userType is null.
        kinds = {f"teams:{user['id'].lower()}": user.get("userType") for user in users}
        members = {account for account, kind in kinds.items() if kind == "Member"}
        return Roster(principal, tuple(sorted(members)), name or id, tuple(sorted(kinds.keys() - members)))
