"""What the fault run does differently on Slack and on Teams."""

import asyncio
import itertools

import aiohttp

from tests.fakes.slack import FakeSlack
from tests.fakes.teams import FakeTeams
from tests.fakes.teams.people import Delivery
from tests.support import teams_world as teams_world
from tests.support import world

RESPONSE_SECONDS = 15  # how long Teams waits for the bot


class OnSlack:
    methods = ("chat.postMessage", "chat.startStream", "chat.stopStream", "conversations.replies")

    def __init__(self):
        self.fake = FakeSlack()
        world.populate(self.fake)
        self.fake.limited = False

    def adapt(self, firm_file):
        return firm_file

    async def mention(self, fleet, channel, words, thread):
        return await self.fake.mention(world.TECH, channel, words, thread)

    async def redeliver(self, fleet, delivery):
        return await self.fake.redeliver(delivery)

    def is_file(self, message):
        return bool(message.files)


class OnTeams:
    """Teams calls one address, so this also stands in for the load balancer."""

    methods = ("send", "update", "replies", "team")

    def __init__(self):
        self.fake, self._turns = FakeTeams(), itertools.count()
        teams_world.populate(self.fake)

    def adapt(self, firm_file):
        firm_file.write_text(teams_world.teams_firm(firm_file))
        return firm_file

    async def mention(self, fleet, channel, words, thread):
        return await self._deliver(fleet, self.fake.written(world.TECH, channel, f"<@BOT> {words}", thread))

    async def redeliver(self, fleet, delivery):
        return await self._deliver(fleet, delivery.activity)

    def is_file(self, message):
        return "Send it to me" in message.buttons

    async def _deliver(self, fleet, activity):
        self.fake.events_url = f"{fleet[next(self._turns) % len(fleet)].url}/api/messages"
        try:
            async with asyncio.timeout(RESPONSE_SECONDS):
                return await self.fake.deliver(activity)
        except (aiohttp.ClientError, TimeoutError):
            return Delivery(activity, 502, None, 0)


PLATFORMS = {"slack": OnSlack, "teams": OnTeams}
