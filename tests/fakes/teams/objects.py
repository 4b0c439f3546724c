"""What a tenant holds. Tests name people and channels by short keys, from which Teams' ids derive."""

import time
import uuid
from dataclasses import dataclass, field

from tests.fakes.teams import cards


def guid(key):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, key))


def channel_id(key):
    return f"19:{key.lower()}@thread.tacv2"


TENANT, APP = guid("tenant"), guid("app")
BOT = f"28:{APP}"


class Refused(Exception):
    """Something that a correct bot can meet."""

    def __init__(self, status, code, message=""):
        super().__init__(f"{status} {code} {message}")
        self.status, self.body = status, {"error": {"code": code, "message": message}}


class Malformed(Refused):
    """The bot's own mistake, which fails the test."""


def require(condition, message, status=400, code="BadArgument"):
    if not condition:
        raise Malformed(status, code, message)


@dataclass
class User:
    key: str
    name: str
    guest: bool = False
    tenant: str = TENANT
    has_app: bool = True
    enabled: bool = True
    deleted: bool = False
    omitted: tuple = ()  # the fields that the Connector leaves out of its description

    @property
    def id(self):
        return f"29:{self.key.lower()}"

    @property
    def party(self):
        return {"id": self.id, "name": self.name, "aadObjectId": guid(self.key)}

    @property
    def member(self):
        fields = self.party | {"tenantId": self.tenant, "userRole": "guest" if self.guest else "user"}
        return {name: value for name, value in fields.items() if name not in self.omitted}


@dataclass
class Team:
    key: str
    members: set
    visibility: str = "public"

    @property
    def id(self):
        return channel_id(f"{self.key}-general")


@dataclass
class Room:
    key: str
    id: str
    name: str
    type: str  # standard, private, shared, personal or groupChat
    team: Team | None = None
    own_members: set = field(default_factory=set)
    shared_with: list = field(default_factory=list)  # (tenant, the members of a team there)
    bot_in: bool = True
    typed: bool = True  # whether the Connector says which type it is
    messages: dict = field(default_factory=dict)

    @property
    def members(self):
        return self.team.members if self.type == "standard" else self.own_members

    @property
    def folder(self):
        return f"https://acme.sharepoint.com/sites/{self.team.key}/Shared%20Documents/{self.name}"


@dataclass
class Message:
    ts: str
    room: Room = field(repr=False)
    thread: str
    user: User | None = None  # the bot, if none
    text: str = ""
    html: str = ""  # if it has formatting, which `text` loses
    attachments: list = field(default_factory=list, repr=False)
    mentions: list = field(default_factory=list, repr=False)
    only_for: str | None = None
    deleted: bool = False
    streaming: bool = False
    sequence: int = 0
    edits: int = 0
    subject: str | None = None  # which only Graph shows
    at: float = field(default_factory=time.time)

    @property
    def card(self):
        return next((a["content"] for a in self.attachments if a["contentType"] == cards.TYPE), {})

    @property
    def buttons(self):
        return [action["title"] for action in cards.actions(self.card)]

    @property
    def shown(self):
        return "\n".join(filter(None, (self.text, cards.shown(self.card))))


@dataclass
class Dialog:
    user: str
    origin: dict
    title: str
    card: dict

    @property
    def inputs(self):
        return {part["label"]: part for part in cards.parts(self.card) if part["type"].startswith("Input.")}

    @property
    def buttons(self):
        return [action["title"] for action in cards.actions(self.card)]

    @property
    def shown(self):
        return cards.shown(self.card)
