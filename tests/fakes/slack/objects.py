"""The things in a workspace, and their form on the wire."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import inf

from tests.fakes.slack.blocks import controls
from tests.fakes.slack.text import shown

TEAM = "T0ACME"
BOT_USER = "U0BOT"
BOT = "B0BOT"
APP = "A0BOT"


def present(**fields):
    return {key: value for key, value in fields.items() if value is not None}


@dataclass(slots=True)
class User:
    id: str
    name: str
    guest: bool = False
    admin: bool = False
    bot: bool = False
    team: str = TEAM
    deleted: bool = False
    owner: bool = False
    tz: str = "UTC"

    @property
    def bot_id(self):
        return "B" + self.id[1:] if self.bot else None

    def wire(self):
        return {
            "id": self.id,
            "team_id": self.team,
            "name": self.name,
            "real_name": self.name,
            "deleted": self.deleted,
            "tz": self.tz,
            "profile": present(
                real_name=self.name, display_name=self.name, team=self.team, bot_id=self.bot_id
            ),
            "is_admin": self.admin or self.owner,
            "is_owner": self.owner,
            "is_primary_owner": self.owner,
            "is_restricted": self.guest,
            "is_ultra_restricted": False,
            "is_bot": self.bot,
            "is_app_user": False,
        }


@dataclass(slots=True)
class Channel:
    id: str
    name: str
    members: set
    is_private: bool = False
    is_im: bool = False
    is_mpim: bool = False
    is_ext_shared: bool = False
    is_pending_ext_shared: bool = False
    is_org_shared: bool = False
    is_archived: bool = False
    messages: dict = field(default_factory=dict, repr=False)
    threads: dict = field(default_factory=dict, repr=False)

    @property
    def bot_in(self):
        return BOT_USER in self.members

    @bot_in.setter
    def bot_in(self, joined):
        self.members = {*self.members, BOT_USER} if joined else set(self.members) - {BOT_USER}

    @property
    def kind(self):
        """The prefix of the scopes that cover this conversation."""
        return "im" if self.is_im else "mpim" if self.is_mpim else "groups" if self.is_private else "channels"

    @property
    def partner(self):
        return next(user for user in self.members if user != BOT_USER)

    def thread(self, ts):
        return [message for message in self.threads.get(ts, ()) if not message.deleted]

    def wire(self):
        common = {"id": self.id, "created": 1_700_000_000, "is_im": self.is_im, "context_team_id": TEAM}
        common |= {"is_archived": self.is_archived, "is_org_shared": self.is_org_shared}
        if self.is_im:
            return {**common, "user": self.partner}
        return {
            **common,
            "name": self.name,
            "name_normalized": self.name,
            "is_channel": True,
            "is_group": False,
            "is_mpim": self.is_mpim,
            "is_private": self.is_private or self.is_mpim,
            "is_shared": self.is_ext_shared or self.is_org_shared,
            "is_ext_shared": self.is_ext_shared,
            "is_pending_ext_shared": self.is_pending_ext_shared,
            "is_member": self.bot_in,
        }


@dataclass(slots=True)
class Group:
    id: str
    members: set
    handle: str
    disabled: bool = False

    def wire(self, with_users=True):
        return present(
            id=self.id,
            team_id=TEAM,
            is_usergroup=True,
            name=self.handle,
            handle=self.handle,
            date_delete=1_700_000_000 if self.disabled else 0,
            user_count=len(self.members),
            users=sorted(self.members) if with_users else None,
        )


@dataclass(slots=True)
class Stream:
    lifetime: Callable
    started: float = field(default_factory=time.monotonic)
    mode: str | None = None


class Surface:
    """What messages and views have in common."""

    @property
    def buttons(self):
        found = (control for block in self.blocks for control in controls(block))
        return [shown(control["text"]) for control in found if control["type"] == "button"]

    def snapshot(self):
        # Fields are replaced and never changed in place, so a shallow copy is enough.
        return replace(self)


@dataclass(eq=False, repr=False)
class Message(Surface):
    ts: str
    channel: str
    thread: str | None
    user: str
    text: str = ""
    blocks: list = field(default_factory=list)
    metadata: dict | None = None
    files: list | None = None
    attachments: list | None = None
    tasks: dict = field(default_factory=dict)
    stream: Stream | None = None
    only_for: str | None = None
    deleted: bool = False
    noticed: frozenset = frozenset()
    prompted: float = inf  # when the command or click was made that it replies to, if any

    @property
    def ephemeral(self):
        return self.only_for is not None

    @property
    def streaming(self):
        return bool(self.stream) and time.monotonic() - self.stream.started < self.stream.lifetime()

    @property
    def markdown(self):
        return "\n".join(block["text"] for block in self.blocks if block["type"] == "markdown")

    @property
    def shown(self):
        steps = [
            task[key]
            for task in self.tasks.values()
            for key in ("title", "details", "output")
            if task.get(key)
        ]
        return "\n".join(filter(None, [*steps, shown(self.blocks or {"type": "mrkdwn", "text": self.text})]))

    def __repr__(self):
        return f"<Message {self.channel}/{self.thread or '-'}/{self.ts} from {self.user}: {self.shown!r}>"


@dataclass(eq=False, repr=False)
class View(Surface):
    id: str
    user: str
    view: dict
    hash: str
    closed: bool = False
    errors: dict = field(default_factory=dict)

    @property
    def blocks(self):
        return self.view["blocks"]

    @property
    def title(self):
        return shown(self.view["title"]) if "title" in self.view else None

    @property
    def inputs(self):
        """The input blocks by label."""
        return {shown(block["label"]): block for block in self.blocks if block["type"] == "input"}

    @property
    def shown(self):
        return "\n".join(filter(None, [self.title, shown(self.blocks)]))

    def wire(self, values=None):
        return {
            "private_metadata": "",
            "callback_id": "",
            **self.view,
            "id": self.id,
            "root_view_id": self.id,
            "hash": self.hash,
            "state": {"values": values or {}},
            "team_id": TEAM,
            "app_installed_team_id": TEAM,
            "app_id": APP,
            "bot_id": BOT,
        }

    def __repr__(self):
        return f"<View {self.id} for {self.user}: {self.shown!r}>"
