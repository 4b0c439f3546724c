"""A strict Slack on loopback: Web API, Socket Mode, signed HTTP deliveries and the people using it."""

from tests.fakes.slack.objects import APP, BOT, BOT_USER, TEAM
from tests.fakes.slack.scopes import EVENT_SCOPES, METHOD_SCOPES
from tests.fakes.slack.server import FakeSlack

__all__ = ["APP", "BOT", "BOT_USER", "EVENT_SCOPES", "METHOD_SCOPES", "TEAM", "FakeSlack"]
