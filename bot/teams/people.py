"""Who is who in Teams. A person is their Entra object id, and never their name."""

import time
from collections.abc import Iterable
from contextlib import suppress

from microsoft_teams.api import TeamsChannelAccount

from bot.chat.member_cache import MemberCache
from bot.chat.platform import ChatError, Profile
from bot.teams.activity import is_bot, native
from bot.teams.addresses import Addresses, Contact, Place
from bot.teams.bot_connector import BotConnector
from bot.teams.graph import Graph, segment

PAGE_SIZE = 500
MAX_TEAMS_SEARCHED = 20
_MEMBER_ROLES = ("user", "member", "owner", "admin")  # any other, or none, is an outsider's


class People:
    def __init__(
        self, connector: BotConnector, graph: Graph, addresses: Addresses, admins: Iterable[str]
    ) -> None:
        self.connector, self.graph, self.addresses = connector, graph, addresses
        self.tenant, self.admins = connector.web.cloud.tenant, {f"teams:{id}" for id in admins}
        self.cache = MemberCache()
        self._users: dict[str, str] = {}
        self.zones: dict[str, str] = {}  # Teams tells a person's time zone only with what they send

    async def profile(self, account: str, seconds: float | None = None) -> Profile:
        """`seconds` is how old it may be."""
        return (await self._look_up(account, seconds))._replace(zone=self.zones.get(account, ""))

    async def _look_up(self, account: str, seconds: float | None) -> Profile:
        if known := self.cache.known(account, seconds):
            return known
        contact = self.addresses.contacts.get(account)
        for place in self._likely_places(contact):
            try:
                return await self.member(place, contact.user if contact else native(account))
            except ChatError as error:
                if error.retryable:
                    raise
        user = await self.graph.user(account)
        return self.note(account, user.get("displayName"), user.get("userType") != "Member")

    async def member(self, place: Place, id: str) -> Profile:
        """Looks somebody up in a conversation. `id` is the Connector's or Entra's."""
        conversations = self.connector.at(place.service).conversations
        return self._profile_of(await conversations.get_member_by_id(native(place.id), segment(id)))

    async def members(self, place: Place) -> list[Profile]:
        conversations, more = self.connector.at(place.service).conversations, None
        found: list[Profile] = []
        while True:
            page = await conversations.get_paged_members(native(place.id), PAGE_SIZE, more)
            found += [self._profile_of(member) for member in page.members if not is_bot(member.id)]
            if not (more := page.continuation_token):
                return found

    async def everyone(self) -> list[Profile]:
        """The members of the teams that have the app, which takes no consent for Graph."""
        found: dict[str, Profile] = {}
        for place in self._likely_places(None):
            try:
                found |= {profile.account: profile for profile in await self.members(place)}
            except ChatError as error:
                if error.retryable:
                    raise
        return list(found.values())

    async def user_id(self, account: str) -> str:
        """Returns the Connector's id for someone, which it takes more widely than Entra's."""
        if contact := self.addresses.contacts.get(account):
            return contact.user
        if account not in self._users:
            with suppress(ChatError):
                await self.profile(account)
        return self._users.get(account) or native(account)

    def note(self, account: str, name: str | None, guest: bool, tenant: str | None = None) -> Profile:
        outsider = guest or (tenant or self.tenant).lower() != self.tenant
        profile = Profile(account, name or account, outsider, admin=account in self.admins)
        return self.cache.note(profile, time.monotonic())  # Teams sends no news of a person to overtake it

    def _profile_of(self, member: TeamsChannelAccount) -> Profile:
        account = f"teams:{(member.aad_object_id or '').lower() or member.id}"
        self._users[account] = member.id
        guest = (
            (member.user_role or "").lower() not in _MEMBER_ROLES
            or "#ext#" in (member.user_principal_name or "").lower()
            or not (member.aad_object_id and member.tenant_id)
        )
        return self.note(account, member.name, guest, member.tenant_id)

    def _likely_places(self, contact: Contact | None) -> list[Place]:
        places = self.addresses.places
        teams = {place.team: place for place in places.values() if place.type == "standard"}
        own = [places[id] for id in (contact.chat, contact.seen_in) if id in places] if contact else []
        return [*own, *list(teams.values())[:MAX_TEAMS_SEARCHED]]
