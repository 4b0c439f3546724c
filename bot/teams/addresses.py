"""Where each conversation and person is reached. Teams tells a bot only in passing, so it is stored."""

import json
import time
from dataclasses import asdict, dataclass, replace

from bot.chat.platform import ChatError
from bot.teams.activity import Activity
from storage import invalidations, key_values
from storage.database import Transaction
from storage.serialization import adapter
from storage.writer import AsyncDatabase

GROUP_CHAT = "group chat"


@dataclass(frozen=True, slots=True)
class Place:
    """A channel or a chat. `service` is always one that a validated token named."""

    id: str
    service: str
    direct: bool = False
    team: str = ""
    group: str = ""  # the team's id in Graph
    name: str = ""
    type: str = ""  # standard, private, shared or GROUP_CHAT; empty if Teams has not said
    blind: bool = False  # Graph did not show the last message here
    seeing_since: float = 0  # when that last ended


@dataclass(frozen=True, slots=True)
class Contact:
    id: str
    user: str  # the id that the Connector gives this person for this bot
    seen_in: str
    chat: str = ""


class Addresses:
    def __init__(self, db: AsyncDatabase, workspace: str, app: str) -> None:
        self.db, self._prefix = db, f"{workspace} {app} "
        self.places: dict[str, Place] = {}
        self.contacts: dict[str, Contact] = {}

    async def load(self, id: str = "") -> None:
        """Loads every address, or the one that another replica has changed."""
        for body in await self.db.read(lambda tx: key_values.under(tx, f"{self._prefix}Place {id}")):
            place = adapter(Place).validate_json(body)
            self.places[place.id] = place
        for body in await self.db.read(lambda tx: key_values.under(tx, f"{self._prefix}Contact {id}")):
            contact = adapter(Contact).validate_json(body)
            self.contacts[contact.id] = contact

    def place(self, channel: str) -> Place:
        if channel not in self.places:
            raise ChatError("nobody has mentioned me there yet", retryable=False)
        return self.places[channel]

    async def note(self, activity: Activity, service: str) -> None:
        known = self.places.get(activity.channel) or Place(activity.channel, service, activity.direct)
        kind = activity.about_type if f"teams:{activity.about}" == known.id else ""
        if activity.group_chat:
            kind = GROUP_CHAT
        await self.keep(
            replace(known, service=service, team=activity.team or known.team, type=kind or known.type)
        )
        if account := activity.account:
            contact = self.contacts.get(account) or Contact(account, activity.sender.id, known.id)
            # An install can come from an admin, in somebody else's chat.
            chat = known.id if activity.direct and activity.type == "message" else contact.chat
            await self.keep(replace(contact, user=activity.sender.id, chat=chat))

    async def amend(self, channel: str, **changes: str | bool | float) -> Place:
        place = replace(self.place(channel), **changes)  # type: ignore[arg-type]
        await self.keep(place)
        return place

    async def keep(self, entry: Place | Contact) -> None:
        """Stores an address if it has changed, which for most messages it has not."""
        if entry in (self.places.get(entry.id), self.contacts.get(entry.id)):
            return
        key, body = f"{self._prefix}{type(entry).__name__} {entry.id}", json.dumps(asdict(entry))

        def store(tx: Transaction) -> None:
            key_values.put(tx, key, body)
            if self.db.database.shared:
                invalidations.add(tx, entry.id, time.time())

        await self.db.write(store)
        if isinstance(entry, Place):
            self.places[entry.id] = entry
        else:
            self.contacts[entry.id] = entry
