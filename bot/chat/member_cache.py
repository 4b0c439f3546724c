"""Caches people's profiles and channels' members, for Slack and Teams alike.

It decides who may read an answer, so a look-up that began before a change is never stored, and nobody who
asks after the change is given its result.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import NamedTuple, TypeVar

from bot.chat.platform import ChatError, Profile
from tree.readers import Audience

# Events and head counts keep both fresh. The limits are for a change that showed in neither.
MEMBERS_SECONDS = 300
PROFILE_SECONDS = 3_600
RECENT_SECONDS = 60  # for a person who acts from outside chat, where the platform does not stop a leaver
# A list that was used this recently is read again shortly before it expires, at 30 lists a minute or fewer.
WARM_SECONDS, RENEW_EARLY_SECONDS, RENEW_PAUSE_SECONDS = 3_600, 60, 2

log = logging.getLogger(__name__)

T = TypeVar("T")
LookUp = Callable[[str], Coroutine[None, None, T]]


class Members(NamedTuple):
    """The people in a channel or a team."""

    humans: frozenset[str]
    outsiders: frozenset[str]
    private: bool = False  # of a team, whose setting is read together with its members

    @classmethod
    def of(cls, profiles: Iterable[Profile], private: bool = False) -> "Members":
        humans = [profile for profile in profiles if not (profile.bot or profile.deactivated)]
        outsiders = frozenset(profile.account for profile in humans if profile.outsider)
        return cls(frozenset(profile.account for profile in humans), outsiders, private)


class _Listing(NamedTuple):
    expires: float
    head_count: int | None
    members: Members
    used: float
    list_members: Callable[[], Awaitable[Members]]


class MemberCache:
    def __init__(self) -> None:
        # An expired profile stays, since `note` needs it to see that somebody has become a guest.
        self._profiles: dict[str, Profile] = {}
        self._as_of: dict[str, float] = {}  # when each profile was asked for, or was last known to change
        self._listings: dict[str, _Listing] = {}
        self._profile_lookups: dict[str, asyncio.Task[Profile]] = {}
        self._audience_lookups: dict[str, asyncio.Task[Audience]] = {}
        self._changes = 0

    async def profile(self, account: str, look_up: LookUp[Profile], seconds: float | None = None) -> Profile:
        """Returns the cached profile, or else that of `look_up`, which passes it to `note`."""
        return self.known(account, seconds) or await shared(self._profile_lookups, account, look_up)

    async def audience(self, channel: str, look_up: LookUp[Audience]) -> Audience:
        """Looks up a channel's readers. They are never cached, since a pending share sends no event."""
        return await shared(self._audience_lookups, channel, look_up)

    async def members(
        self, place: str, head_count: int | None, list_members: Callable[[], Awaitable[Members]]
    ) -> Members:
        """Returns the cached members if they are recent and the platform's head count is still the same."""
        held, now = self._listings.get(place), time.monotonic()
        if held and head_count is not None and held.head_count == head_count and now < held.expires:
            self._listings[place] = held._replace(used=now)
            return held.members
        changes = self._changes
        members = await list_members()
        if changes == self._changes:
            expires = time.monotonic() + MEMBERS_SECONDS
            self._listings[place] = _Listing(expires, head_count, members, now, list_members)
        return members

    async def keep_warm(self) -> None:
        """Renews the lists in use, so that a burst of questions need not wait for them. Runs until cancelled."""
        while True:
            await asyncio.sleep(RENEW_PAUSE_SECONDS)
            now = time.monotonic()
            due = [
                (held.expires, place)
                for place, held in self._listings.items()
                if held.head_count is not None
                and now < held.used + WARM_SECONDS
                and now > held.expires - RENEW_EARLY_SECONDS
            ]
            if due:
                await self._renew(min(due)[1])

    async def _renew(self, place: str) -> None:
        """Drops a list that has changed or cannot be read, since its head count is then not known."""
        held, began, members = self._listings[place], time.monotonic(), None
        try:
            members = await held.list_members()
        except ChatError as error:
            log.info("Could not read the members of %s: %s", place, error)
        latest = self._listings.get(place)
        if latest is None or latest.members is not held.members:
            return  # there has been news meanwhile
        if members == held.members:
            self._listings[place] = latest._replace(expires=began + MEMBERS_SECONDS)
        else:
            del self._listings[place]

    def known(self, account: str, seconds: float | None = None) -> Profile | None:
        """Returns the cached profile, unless it has expired or is older than `seconds`."""
        profile, most = self._profiles.get(account), PROFILE_SECONDS if seconds is None else seconds
        return profile if profile and time.monotonic() < self._as_of[account] + most else None

    def note(self, profile: Profile, asked_at: float) -> Profile:
        """Caches a profile, unless there has been news of the person since `asked_at` (monotonic)."""
        account = profile.account
        if account not in self._as_of or asked_at > self._as_of[account]:
            self._store(profile, asked_at)
        return profile

    def changed(self, profile: Profile) -> None:
        """Caches a profile that an event has just brought."""
        if profile.account not in self._profiles:
            self._outdate_lookups()  # no cached listing has them, but one under way may
        self._store(profile, time.monotonic())

    def forget(self, subject: str) -> None:
        """Drops what is known of a channel, a team or a person, after a change to it."""
        self._as_of[subject] = time.monotonic()
        self._profile_lookups.pop(subject, None)
        self._listings.pop(subject, None)
        if self._profiles.pop(subject, None):
            self._listings.clear()
        self._outdate_lookups()

    def _store(self, profile: Profile, as_of: float) -> None:
        earlier = self._profiles.get(profile.account)
        if earlier and (earlier.outsider, earlier.deactivated) != (profile.outsider, profile.deactivated):
            self._listings.clear()
            self._outdate_lookups()
        self._profiles[profile.account], self._as_of[profile.account] = profile, as_of

    def _outdate_lookups(self) -> None:
        """Keeps the listings under way from being stored, and later askers from joining them."""
        self._changes += 1
        self._audience_lookups.clear()


async def shared(lookups: dict[str, asyncio.Task[T]], id: str, look_up: LookUp[T]) -> T:
    """Joins the look-up under way, or starts one. An asker who is cancelled does not stop it for others."""
    lookup = lookups.get(id)
    if lookup is None or lookup.done():
        lookup = lookups[id] = asyncio.create_task(look_up(id))
    return await asyncio.shield(lookup)
