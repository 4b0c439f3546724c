"""The manifest asks for what the code uses, and for nothing more."""

import re
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml

from bot.slack.events import Events
from bot.slack.manifest import manifest
from tests.fakes.slack import EVENT_SCOPES, METHOD_SCOPES

ROOT = Path(__file__).parents[3]
MANIFEST = yaml.safe_load((ROOT / "manifest.yml").read_text())
EVENTS = MANIFEST["settings"]["event_subscriptions"]["bot_events"]


def test_every_event_has_a_listener_and_every_listener_an_event():
    assert {event.partition(".")[0] for event in EVENTS} == set(Events(Mock(), Mock(), Mock()).listeners())


def test_the_scopes_are_exactly_those_that_the_methods_and_events_need():
    source = "".join(path.read_text() for path in (ROOT / "bot/slack").glob("*.py"))
    methods = set(
        re.findall(
            r'"((?:auth|chat|conversations|files|usergroups|users|views)\.[a-zA-Z.]*[a-zA-Z])"', source
        )
    )
    needed = {scope for method in methods for scope in METHOD_SCOPES[method]}
    needed |= {scope for event in EVENTS for scope in EVENT_SCOPES[event]} | {"commands"}
    # The bot never asks who is in a direct message.
    unused = {"im:read"}
    assert set(MANIFEST["oauth_config"]["scopes"]["bot"]) == needed - unused


@pytest.mark.parametrize("ending", ["", "/", "/slack/events", "/slack/events/"])
def test_a_public_address_gets_the_path_once(ending):
    settings = manifest(f"https://bot.example{ending}")["settings"]
    assert settings["event_subscriptions"]["request_url"] == "https://bot.example/slack/events"
