"""Who is who in Slack, and who can read a channel."""

import asyncio
import time
from collections.abc import Collection
from itertools import compress

from bot.chat.member_cache import MEMBERS_SECONDS, RECENT_SECONDS, MemberCache, Members
from bot.chat.platform import ChatError, Profile
from bot.json_object import Json
from bot.slack.api import Api, native
from bot.slack.channel_settings import ChannelSettings
from tree.people import Roster, is_everyone
from tree.readers import Audience, channel_roster

LOOKUPS_BEFORE_LISTING = 20
STALE_SECONDS = 2
SYSTEM_USERS = ("USLACKBOT", "USLACK")  # Slack's own voices, which it does not mark as bots


class SlackDirectory:
    def __init__(self, api: Api, identity: Json) -> None:
        self.api, self.identity = api, identity
        self._cache, self._settings = MemberCache(), ChannelSettings(api)
        self.forget, self.keep_warm = self._cache.forget, self._cache.keep_warm

    async def profile(self, account: str) -> Profile:
        return await self._cache.profile(account, self._look_up_profile)

    async def recent_profile(self, account: str) -> Profile:
        """While Slack limits the look-ups, it may be as old as a channel's member list."""
        seconds = MEMBERS_SECONDS if self.api.is_limited("users.info") else RECENT_SECONDS
        return await self._cache.profile(account, self._look_up_profile, seconds)

    async def audience(self, channel: str) -> Audience:
        return await self._cache.audience(channel, self._look_up_audience)

    async def deactivated(self, accounts: Collection[str]) -> dict[str, bool]:
        listed = {profile.account: profile.deactivated for profile in await self.everyone()}
        return {account: listed[account] for account in accounts if account in listed}

    async def everyone(self) -> list[Profile]:
        asked_at = time.monotonic()
        return [
            self._cache.note(self._profile_of(user), asked_at)
            async for page in self.api.pages("users.list", "members", limit=500)
            for user in page
        ]

    def note(self, user: Json) -> Profile:
        """Caches the profile that an event has brought, and returns it."""
        profile = self._profile_of(user)
        self._cache.changed(profile)
        return profile

    async def roster(self, principal: str) -> Roster:
        kind, _, id = principal.partition(":")
        if is_everyone(principal):
            staff = (one.account for one in await self.everyone() if not (one.outsider or one.bot))
            return Roster(principal, tuple(sorted(staff)), "Everyone in Slack")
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
        accounts = sorted(f"slack:{user}" for user in group.get("users") or ())
        await self._list_if_many(accounts)
        outside = await asyncio.gather(*map(self._is_outsider, accounts))
        outsiders = tuple(compress(accounts, outside))
        members = tuple(sorted({*accounts} - {*outsiders}))
        return Roster(principal, members, f"@{group.get('handle') or group['id']}", outsiders)

    async def _is_outsider(self, account: str) -> bool:
        try:
            return (await self.profile(account)).outsider
        except ChatError as error:
            if error.code not in ("user_not_found", "user_not_visible"):
                raise
            return True

    async def _list_if_many(self, accounts: list[str]) -> None:
        if sum(self._cache.known(account) is None for account in accounts) > LOOKUPS_BEFORE_LISTING:
            await self.everyone()

    async def _look_up_audience(self, channel: str) -> Audience:
        if native(channel).startswith("D"):
            return Audience(channel, direct=True)
        for _ in range(2):  # again if the settings grew old while the members were listed
            info, read_at = await self._settings.of(channel), time.monotonic()
            members = await self._cache.members(
                channel, info.get("num_members"), lambda: self._list_members(channel)
            )
            if time.monotonic() - read_at < STALE_SECONDS:
                break
        return Audience(
            channel,
            info.get("name", ""),
            private=bool(info.get("is_private") or info.get("is_mpim")),
            shared=bool(info.get("is_ext_shared") or info.get("is_pending_ext_shared")),
            members=members.humans,
            outsiders=members.outsiders,
            group=bool(info.get("is_mpim")),
        )

    async def _list_members(self, channel: str) -> Members:
        listing = self.api.pages("conversations.members", "members", channel=native(channel), limit=1_000)
        users = [user async for page in listing for user in page if user != self.identity["user_id"]]
        accounts = [f"slack:{user}" for user in users]
        await self._list_if_many(accounts)
        return Members.of(await asyncio.gather(*map(self.profile, accounts)))

    async def _look_up_profile(self, account: str) -> Profile:
        asked_at = time.monotonic()
        reply = await self.api.read("users.info", user=native(account))
        return self._cache.note(self._profile_of(reply["user"]), asked_at)

    def _profile_of(self, user: Json) -> Profile:
        account, details = f"slack:{user['id']}", user.get("profile") or {}
        enterprise = (user.get("enterprise_user") or {}).get("enterprise_id")
        ours = user.get("team_id") == self.identity["team_id"] or (
            enterprise and enterprise == self.identity.get("enterprise_id")
        )
        guest = any(user.get(flag) for flag in ("is_restricted", "is_ultra_restricted", "is_stranger"))
        name = details.get("real_name") or user.get("real_name") or details.get("display_name")
        return Profile(
            account,
            name or user.get("name") or account,
            outsider=guest or not ours,
            bot=bool(user.get("is_bot")) or user["id"] in SYSTEM_USERS,
            admin=bool(ours and (user.get("is_admin") or user.get("is_owner"))),
            deactivated=bool(user.get("deleted")),
            zone=user.get("tz") or "",
        )
