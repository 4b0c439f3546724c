"""The tenant's state, and what tests ask about it."""

import time
from collections import defaultdict

from tests.fakes.teams.objects import Message, Room, Team, User, channel_id, guid

CONSENTS = {
    *("ChannelMessage.Read.Group", "ChannelMember.Read.Group", "TeamSettings.Read.Group"),
    *("User.Read.All", "GroupMember.Read.All", "Files.Read.All"),
}


def ts_of(thread):
    return getattr(thread, "ts", thread)


class Tenant:
    def __init__(self):
        self.users, self.teams, self.channels, self.groups, self.files = {}, {}, {}, {}, {}
        self.rooms = {}  # by id
        self.seen_alone, self.dialogs = defaultdict(list), defaultdict(list)
        self.consents = set(CONSENTS)
        self.targeting = self.streams = self.checks_cards = True
        self.stream_seconds = 120
        self.violations = []
        self._last = 0

    def add_user(self, key, name, **more):
        self.users[key] = User(key, name, **more)

    def add_team(self, key, members, visibility="public"):
        team = self.teams[key] = Team(key, set(members), visibility)
        self.add_room(Room(f"{key}-general", team.id, "General", "standard", team))

    def add_channel(self, key, name, team, type="standard", members=()):
        return self.add_room(Room(key, channel_id(key), name, type, self.teams[team], set(members)))

    def add_room(self, room):
        self.channels[room.key] = self.rooms[room.id] = room
        return room

    def dm(self, user):
        if f"D{user}" not in self.channels:
            self.add_room(Room(f"D{user}", f"a:1{user.lower()}", "", "personal", own_members={user}))
        return f"D{user}"

    def user(self, id):
        """By the Connector's id or by Entra's."""
        return next((user for user in self.users.values() if id in (user.id, guid(user.key))), None)

    def store(self, room, thread, **content):
        self._last = max(self._last + 1, int(time.time() * 1_000))
        ts = str(self._last)
        message = room.messages[ts] = Message(ts, room, thread or ts, **content)
        if message.user is None and (message.only_for or room.type == "personal"):
            self.seen_alone[message.only_for or next(iter(room.members))].append(message)
        return message

    def changed(self, message):
        """Called when the bot has posted or edited a message."""

    def replies(self, channel, thread=None):
        """What the bot shows everyone in a thread or, with none, in the whole channel."""
        room = self.channels[channel]
        mine = [m for m in room.messages.values() if not (m.user or m.deleted or m.only_for)]
        if room.team:
            return [m for m in mine if thread in (None, m.thread)]
        return [m for m in mine if m.ts > (thread or "")]

    def private(self, user):
        return [message for message in self.seen_alone[user] if not message.deleted]

    def modals(self, user):
        return list(self.dialogs[user])
