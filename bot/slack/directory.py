"""Who is who in Slack, and who can read a channel."""

import asyncio
import time
from typing import NamedTuple

from bot.chat.member_cache import Lookups
from bot.chat.platform import ChatError, Profile
from bot.slack.api import Api, Json, native
from tree.people import Roster
from tree.readers import Audience, channel_roster

# Events keep both fresh. The limits are for an event that never came.
MEMBERS_SECONDS = 300
PROFILE_SECONDS = 3_600
LOOKUPS_BEFORE_LISTING = 20
SYSTEM_USERS = ("USLACKBOT", "USLACK")  # Slack's own voices, which it does not mark as bots


class _Members(NamedTuple):
    expires: float
    size: int | None
    humans: frozenset[str]
    outsiders: frozenset[str]


class Directory:
    def __init__(self, api: Api, identity: Json) -> None:
        self.api, self.identity = api, identity
        self._profiles: dict[str, tuple[float, Profile]] = {}
        self._members: dict[str, _Members] = {}
        self._lookups = Lookups(self._look_up)
        self._people = Lookups(self._look_up_person)
        self._changes = 0

    async def profile(self, account: str) -> Profile:
        return self._known(account) or await self._people.get(account)

    async def _look_up_person(self, account: str) -> Profile:
        return self.note((await self.api.read("users.info", user=native(account)))["user"])

    async def everyone(self) -> list[Profile]:
        return [
            self.note(user)
            async for page in self.api.pages("users.list", "members", limit=500)
            for user in page
        ]

    def note(self, user: Json) -> Profile:
        account, details = f"slack:{user['id']}", user.get("profile") or {}
        enterprise = (user.get("enterprise_user") or {}).get("enterprise_id")
        ours = user.get("team_id") == self.identity["team_id"] or (
            enterprise and enterprise == self.identity.get("enterprise_id")
        )
        guest = any(user.get(flag) for flag in ("is_restricted", "is_ultra_restricted", "is_stranger"))
        profile = Profile(
            account,
            details.get("real_name")
            or user.get("real_name")
            or details.get("display_name")
            or user.get("name")
            or account,
            outsider=guest or not ours,
            bot=bool(user.get("is_bot")) or user["id"] in SYSTEM_USERS,
            admin=bool(ours and (user.get("is_admin") or user.get("is_owner"))),
            deactivated=bool(user.get("deleted")),
        )
        earlier = self._profiles.get(account)
        if earlier and (earlier[1].outsider, earlier[1].deactivated) != (
            profile.outsider,
            profile.deactivated,
        ):
            self.forget(*self._members)
        self._profiles[account] = time.monotonic() + PROFILE_SECONDS, profile
        return profile

    async def outdated(self, subject: str) -> None:
        """Another replica was told of a change to this channel or person."""
        self._people.forget(subject)
        self.forget(*(self._members if self._profiles.pop(subject, None) else (subject,)))

    def forget(self, *channels: str) -> None:
        self._changes += 1
        for channel in channels:
            self._members.pop(channel, None)
            self._lookups.forget(channel)

    async def audience(self, channel: str) -> Audience:
        """Asked afresh each time, as a pending share sends no event."""
        return await self._lookups.get(channel)

    async def roster(self, principal: str) -> Roster:
        kind, _, id = principal.partition(":")
        try:
            if kind == "channel":
                return channel_roster(await self.audience(id))
            groups = await self.api.read("usergroups.list", include_users=True)
        except ChatError as error:
            if error.code != "channel_not_found":
                raise
            return Roster(principal)  # deleted, or the bot was put out of it
        group = next((group for group in groups["usergroups"] if group["id"] == native(id)), None)
        if group is None:
            return Roster(principal)  # disabled
        accounts = tuple(sorted(f"slack:{user}" for user in group.get("users") or ()))
        return Roster(principal, accounts, f"@{group.get('handle') or group['id']}")

    async def _look_up(self, channel: str) -> Audience:
        if native(channel).startswith("D"):
            return Audience(channel, direct=True)
        reply = await self.api.read("conversations.info", channel=native(channel), include_num_members=True)
        info = reply["channel"]
        members = self._members.get(channel)
        if members is None or members.expires < time.monotonic() or members.size != info.get("num_members"):
            changes = self._changes
            members = await self._list_members(channel, info.get("num_members"))
            if changes == self._changes:
                self._members[channel] = members
        return Audience(
            channel,
            info.get("name", ""),
            private=bool(info.get("is_private") or info.get("is_mpim")),
            shared=bool(info.get("is_ext_shared") or info.get("is_pending_ext_shared")),
            members=members.humans,
            outsiders=members.outsiders,
            group=bool(info.get("is_mpim")),
        )

    async def _list_members(self, channel: str, count: int | None) -> _Members:
        listing = self.api.pages("conversations.members", "members", channel=native(channel), limit=1_000)
        users = [user async for page in listing for user in page if user != self.identity["user_id"]]
        accounts = [f"slack:{user}" for user in users]
        if sum(self._known(account) is None for account in accounts) > LOOKUPS_BEFORE_LISTING:
            await self.everyone()
        profiles = await asyncio.gather(*map(self.profile, accounts))
        present = [profile for profile in profiles if not profile.deactivated]
        return _Members(
            time.monotonic() + MEMBERS_SECONDS,
            count,
            frozenset(profile.account for profile in present if not profile.bot),
            frozenset(profile.account for profile in present if profile.outsider and not profile.bot),
        )

    def _known(self, account: str) -> Profile | None:
        expires, profile = self._profiles.get(account, (0, None))
        return profile if time.monotonic() < expires else None
