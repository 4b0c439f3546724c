"""A strict Teams on loopback: sign-in, signing keys, the Bot Connector, Graph and the people using it."""

from tests.fakes.teams.objects import APP, BOT, TENANT, channel_id, guid
from tests.fakes.teams.server import FakeTeams

__all__ = ["APP", "BOT", "TENANT", "FakeTeams", "channel_id", "guid"]
