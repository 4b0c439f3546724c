"""The demo workspace's people and channels, made up from the firm as a chat platform would hold them."""

import re
import time
from collections.abc import Awaitable, Callable, Collection
from typing import NamedTuple

from bot.chat.platform import ChatError, Profile
from tree.access import decide
from tree.keys import fold
from tree.org import Org
from tree.people import Person, Roster, everyone_on
from tree.readers import Audience, channel_roster

DIRECT = "demo:D-"


class Channel(NamedTuple):
    id: str
    name: str
    private_to: str = ""  # the node whose readers are its members; none for a public channel


UNBOUND = Channel("demo:unbound", "general")


def direct_channel(person: Person) -> str:
    return DIRECT + person.id


def is_member(org: Org, person: Person, channel: Channel) -> bool:
    node = org.nodes.get(channel.private_to)
    return node is None or bool(decide(org, org.actor(person.id), "read", node, time.time()))


class DemoDirectory:
    def __init__(self, first: Org, org: Callable[[], Awaitable[Org]]) -> None:
        self.org = org
        self.channels = {channel.id: channel for channel in _channels(first)}
        self.named = {channel.name: channel for channel in self.channels.values()}

    async def profile(self, account: str) -> Profile:
        org = await self.org()
        if org.person(account) is None:
            raise ChatError("user_not_found", retryable=False)
        return Profile(account, org.name_of(account))

    async def recent_profile(self, account: str) -> Profile:
        return await self.profile(account)

    async def everyone(self) -> list[Profile]:
        return []  # all of them are the firm's own people, whose names it has

    async def roster(self, principal: str) -> Roster:
        """Lists a channel's members. A user group is empty, since a firm file does not say who is in one."""
        if principal == everyone_on("demo"):
            staff = (one for one in (await self.org()).people if not one.outsider)
            return Roster(principal, tuple(sorted(a for one in staff for a in one.accounts)), "Everyone")
        channel = principal.removeprefix("channel:")
        return channel_roster(await self.audience(channel)) if channel in self.channels else Roster(principal)

    async def deactivated(self, accounts: Collection[str]) -> dict[str, bool]:
        return {}

    async def audience(self, channel: str) -> Audience:
        if channel.startswith(DIRECT):
            return Audience(channel, direct=True)
        if channel not in self.channels:
            raise ChatError("channel_not_found", retryable=False)
        org, found = await self.org(), self.channels[channel]
        members = frozenset(p.accounts[0] for p in org.people if p.accounts and is_member(org, p, found))
        return Audience(channel, found.name, private=bool(found.private_to), members=members)


def _channels(org: Org) -> list[Channel]:
    """Makes a channel for each binding. It is private behind a wall or under a deny, as the bot requires."""
    denied = {grant.home for grant in org.grants if grant.role == "deny"}
    channels, taken = [], {UNBOUND.name}
    for node in org.subtree(org.root):
        private = node.restricted or any(above.key in denied for above in org.path(node))
        for number, binding in enumerate(org.bindings.at(node.key), 1):
            name = _slug(node.name)
            if not name or name in taken:
                name = _slug(f"{name} {node.key} {number if number > 1 else ''}")
            taken.add(name)
            channels.append(Channel(binding.id, name, node.key if private else ""))
    return [*channels, UNBOUND]


def _slug(text: str) -> str:
    return "-".join(re.findall(r"\w+", fold(text)))
