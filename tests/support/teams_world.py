"""The sample firm in Teams, and one way to act in either platform."""

import re

from tests.fakes.teams import TENANT, channel_id, guid
from tests.support.world import (
    BACKROOM,
    CEDAR,
    FALCON,
    FIRM,
    GEO,
    GUEST,
    HARBOR,
    INSIDER,
    IT,
    LEAD,
    LOBBY,
    MILL,
    STAFF,
    STRANGER,
    TECH,
    WELLS,
    Office,
)

TEAM = "acme"


def account(user):
    return f"teams:{guid(user)}"


def teams_firm(source=FIRM):
    text = source.read_text().replace("slack:T0ACME", f"teams:{TENANT}")
    text = re.sub(r"slack:(U\w+)", lambda match: account(match[1]), text)
    return re.sub(r"slack:(\w+)", lambda match: f'"teams:{channel_id(match[1])}"', text)


def populate(teams):
    for user, name in STAFF.items():
        teams.add_user(user, name)
    teams.add_user(GUEST, "Gus Guest", guest=True)
    teams.add_team(TEAM, STAFF)
    for channel in (HARBOR, CEDAR, MILL, GEO, WELLS, LOBBY):
        teams.add_channel(channel, channel[2:].lower(), TEAM)
    teams.add_channel(FALCON, "falcon", TEAM, "private", {INSIDER})
    teams.add_channel(BACKROOM, "backroom", TEAM, "private", {LEAD, TECH, STRANGER, IT})


class SlackOffice(Office):
    @property
    def chat(self):
        return self.slack


class TeamsOffice(SlackOffice):
    """The fake Teams answers to the same calls as the fake Slack."""

    def account(self, user):
        return account(user)

    def posts(self, channel):
        return len(self.chat.replies(channel))

    async def ask(self, user, channel, text, thread=None, files=()):
        if thread:
            await self.delivered("request != ''")
        seen = {message.ts for message in self.chat.replies(channel)}
        sent = await self.chat.mention(user, channel, text, thread, files)
        assert sent.acked
        return await self.reply(channel, thread or sent.ts, seen)
