"""Short ways to hold a conversation on either platform."""

import json

from tests.fakes.teams import FakeTeams
from tests.fakes.teams.objects import Room
from tests.support.world import GEO


def group(office, key, *members):
    if isinstance(office.chat, FakeTeams):
        office.chat.add_room(
            Room(key, f"19:{key.lower()}@thread.v2", "", "groupChat", own_members=set(members))
        )
    else:
        office.chat.add_channel(key, "mpdm-some", members, mpim=True)
    return key


async def converse(office, room, *messages):
    """Sends each in one thread, and returns the last prompt."""
    thread = None
    for user, text in messages:
        send = office.chat.say if room == office.chat.dm(user) else office.chat.mention
        sent = await send(user, room, text, thread)
        if room == GEO or not isinstance(office.chat, FakeTeams):
            thread = thread or sent.ts
        await office.chat.until(
            lambda id=sent.ts: office.cli.sql(f"SELECT 1 FROM requests WHERE message = '{id}'")
        )
        await office.settled()
    prompt = json.dumps(office.claude.requests[-1]["messages"])
    assert messages[-1][1] in prompt
    return prompt


async def send(office, user, room, text, **more):
    sent = await office.chat.say(user, room, text, **more)
    await office.chat.until(lambda: office.cli.sql(f"SELECT 1 FROM requests WHERE message = '{sent.ts}'"))
    await office.settled()
    return sent


def heard(office):
    return json.dumps(office.claude.requests[-1]["messages"])


def attached(office, name):
    return {name: b"zq"} if isinstance(office.chat, FakeTeams) else [office.chat.file(name, b"zq")]
