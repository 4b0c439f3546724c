"""Who can read a channel, and who is in a group."""

import asyncio
import time
from dataclasses import replace
from typing import NamedTuple

from bot.chat.member_cache import Lookups
from bot.chat.platform import ChatError, Profile
from bot.teams.activity import native
from bot.teams.addresses import GROUP_CHAT, Place
from bot.teams.graph import channel_path, is_missing, segment
from bot.teams.http import HttpError
from bot.teams.people import People
from tree.people import Roster
from tree.readers import Audience, channel_roster

# Events and the team's head count keep it fresh. The limit is for a change that showed in neither.
MEMBERS_SECONDS = 300
_GONE = ("BotNotInConversationRoster", "ConversationNotFound")


class _Team(NamedTuple):
    expires: float
    size: int | None
    private: bool
    humans: frozenset[str]
    outsiders: frozenset[str]


class Channels:
    def __init__(self, people: People) -> None:
        self.people, self.addresses = people, people.addresses
        self.connector, self.graph = people.connector, people.graph
        self._teams: dict[str, _Team] = {}
        self._lookups = Lookups(self._look_up)
        self._changes = 0

    async def described(self, channel: str) -> Place:
        """A message names neither its channel nor its team's id in Graph."""
        place = self.addresses.place(channel)
        if place.team and not (place.group and place.name):
            await self.survey(place)
        return self.addresses.place(channel)

    async def survey(self, place: Place) -> None:
        """Stores the channels of this one's team."""
        teams = self.connector.at(place.service).teams
        details, listed = await asyncio.gather(
            teams.get_by_id(place.team), teams.get_conversations(place.team)
        )
        found = {f"teams:{channel.id}": channel for channel in listed if channel.id}
        for id in {place.id, *found}:
            known = self.addresses.places.get(id) or Place(id, place.service, team=place.team)
            if channel := found.get(id):
                kind = channel.type or getattr(channel, "channelType", None) or known.type
                if id == f"teams:{place.team}":  # General, which has the team's id, is always standard
                    kind = "standard"
                name = channel.name or "General"
            else:
                name, kind = known.name or "this channel", known.type
            await self.addresses.keep(replace(known, group=details.aad_group_id or "", name=name, type=kind))

    async def is_gone(self, channel: str) -> bool:
        """A standard channel's readers are its team's, so reading them does not show that it was deleted."""
        place = self.addresses.place(channel)
        if place.type != "standard":
            return False
        listed = await self.connector.at(place.service).teams.get_conversations(place.team)
        return all(f"teams:{each.id}" != channel for each in listed)

    def forget(self, team: str) -> None:
        self._changes += 1
        self._teams.pop(team, None)
        self._lookups.forget_all()

    async def audience(self, channel: str) -> Audience:
        """Asked afresh each time."""
        return await self._lookups.get(channel)

    async def roster(self, principal: str) -> Roster:
        try:
            if principal.startswith("channel:"):
                return channel_roster(await self.audience(principal.removeprefix("channel:")))
            return await self._group(principal)
        except HttpError as error:
            if error.code not in _GONE and not is_missing(error):
                raise
            return Roster(principal)  # deleted, or the bot was put out of it

    async def _look_up(self, channel: str) -> Audience:
        place = await self.described(channel)
        if place.direct:
            return Audience(channel, direct=True)
        if place.type == GROUP_CHAT:
            humans, outsiders = _sorted(await self.people.members(place))
            return Audience(channel, "this chat", members=humans, outsiders=outsiders, group=True)
        if not place.team:
            raise ChatError("it is neither a channel nor a chat", retryable=False)
        if place.type == "standard":
            team = await self._team(place)
            return Audience(channel, place.name, team.private, members=team.humans, outsiders=team.outsiders)
        if place.type == "private":
            humans, outsiders = _sorted(await self.people.members(place))
            return Audience(channel, place.name, members=humans, outsiders=outsiders)
        return await self._shared(place)

    async def _team(self, place: Place) -> _Team:
        size = (await self.connector.at(place.service).teams.get_by_id(place.team)).member_count
        team = self._teams.get(place.team)
        if team is None or team.expires < time.monotonic() or size is None or team.size != size:
            changes, whole = self._changes, replace(place, id=f"teams:{place.team}")
            private, members = await asyncio.gather(self._is_private(place), self.people.members(whole))
            team = _Team(time.monotonic() + MEMBERS_SECONDS, size, private, *_sorted(members))
            if changes == self._changes:
                self._teams[place.team] = team
        return team

    async def _is_private(self, place: Place) -> bool:
        """Anyone in the tenant can walk into a public team, so a team that may be one counts as one."""
        try:
            team = await self.graph.get(f"/teams/{segment(place.group)}", f"settings {place.team}")
        except ChatError as error:
            if error.retryable:
                raise
            return False
        return str(team.get("visibility")).lower() in ("private", "hiddenmembership")

    async def _shared(self, place: Place) -> Audience:
        """Only Graph lists those who read through another team. A channel of unknown type may be shared."""
        path, consent = channel_path(place), f"members {place.id}"
        tenants = {team.get("tenantId") async for team in self.graph.each(f"{path}/sharedWithTeams", consent)}
        members = []
        async for member in self.graph.each(f"{path}/allMembers", consent):
            tenants.add(member.get("tenantId"))
            guest = "guest" in (member.get("roles") or ()) or not (
                member.get("userId") and member.get("tenantId")
            )
            account = f"teams:{str(member.get('userId')).lower()}"
            members.append(
                self.people.note(account, member.get("displayName"), guest, member.get("tenantId"))
            )
        foreign = any(str(tenant).lower() != self.people.tenant for tenant in tenants)
        return Audience(place.id, place.name, place.type == "shared", False, foreign, *_sorted(members))

    async def _group(self, principal: str) -> Roster:
        """An Entra group's members, without its guests. That of a team which has the app needs no consent."""
        id = native(principal).lower()
        places = self.addresses.places.values()
        if place := next((p for p in places if p.group.lower() == id and p.type == "standard"), None):
            team = await self._team(place)
            name = (await self.connector.at(place.service).teams.get_by_id(place.team)).name
            return Roster(
                principal,
                tuple(sorted(team.humans - team.outsiders)),
                name or id,
                tuple(sorted(team.outsiders)),
            )
        path = f"/groups/{segment(id)}"
        name = (await self.graph.get(f"{path}?$select=displayName", "groups")).get("displayName")
        # Graph takes a cast only as an advanced query, which needs the count and the header.
        listing = f"{path}/transitiveMembers/microsoft.graph.user?$count=true&$select=id,userType"
        users = [user async for user in self.graph.each(listing, "groups", {"ConsistencyLevel": "eventual"})]
        # Without User.Read.All every userType is null.
        kinds = {f"teams:{user['id'].lower()}": user.get("userType") for user in users}
        members = {account for account, kind in kinds.items() if kind == "Member"}
        return Roster(principal, tuple(sorted(members)), name or id, tuple(sorted(kinds.keys() - members)))


def _sorted(members: list[Profile]) -> tuple[frozenset[str], frozenset[str]]:
    return frozenset(m.account for m in members), frozenset(m.account for m in members if m.outsider)
