"""Only the Connector, speaking for the one tenant, is listened to."""

import asyncio
import time

import pytest

from tests.fakes.teams import guid
from tests.fakes.teams.identity import signed
from tests.support.world import HARBOR, TECH

BAD_TOKENS = {
    "none": lambda service: "",
    "garbage": lambda service: "not.a.token",
    "another key": lambda service: signed(service, "other", kid="first"),
    "an unknown key": lambda service: signed(service, "other"),
    "another app's": lambda service: signed(service, aud=guid("other app")),
    "Entra's": lambda service: signed(service, iss="https://sts.windows.net/x/"),
    "expired": lambda service: signed(service, exp=int(time.time()) - 600),
    "endless": lambda service: signed(service, exp=None),
    "for no service": lambda service: signed(None),
    "for another service": lambda service: signed(f"{service}other/"),
}


def untouched(office):
    stored = office.cli.sql("SELECT 1 FROM requests UNION SELECT 1 FROM memos WHERE id NOT LIKE 'serving %'")
    return not stored and not office.chat.made("send")


async def test_bad_tokens_are_refused_whatever_the_sdks_switch_says(teams_acme, serve, idle, teams):
    async with serve("teams", DANGEROUSLY_ALLOW_UNAUTHENTICATED_REQUESTS="true"):
        activity = teams.written(TECH, HARBOR, "<@BOT> Does it pass?")
        tokens = {name: make(teams.service) for name, make in BAD_TOKENS.items()}
        statuses = {name: (await teams.deliver(activity, token)).status for name, token in tokens.items()}
        assert statuses == dict.fromkeys(BAD_TOKENS, 401) and untouched(idle)
        assert (await teams.deliver(activity)).acked


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda a: a | {"serviceUrl": a["serviceUrl"] + "other/"}, 401),
        (lambda a: a | {"serviceUrl": ""}, 401),
        (lambda a: a | {"channelId": "webchat"}, 403),
        (lambda a: a | {"conversation": a["conversation"] | {"tenantId": guid("other")}}, 403),
        (lambda a: a | {"conversation": {"id": a["conversation"]["id"]}, "channelData": {}}, 403),
        (lambda a: a | {"conversation": a["conversation"] | {"id": "a/../b"}}, 400),
        (lambda a: [a], 400),
        (lambda a: a | {"from": {"id": "28:another-bot", "aadObjectId": guid(TECH)}}, 200),
        (lambda a: a | {"entities": []}, 200),
    ],
)
async def test_a_good_token_does_not_admit_everything(office, teams, change, status):
    delivery = await teams.deliver(change(teams.written(TECH, HARBOR, "<@BOT> Does it pass?")))
    assert delivery.status == status and untouched(office)


async def test_a_token_that_was_good_expires(office, teams, clock):
    token = teams.token()
    assert (await teams.say(TECH, HARBOR, "Not for the bot")).acked
    clock(2 / 24)
    assert (await teams.deliver(teams.written(TECH, HARBOR, "<@BOT> Late"), token)).status == 401


async def test_the_key_fetch_does_not_block_the_loop_and_an_outage_asks_for_redelivery(office, teams):
    teams.fail("keys", 500)
    failed = await teams.mention(TECH, HARBOR, "Does it pass?")
    assert failed.status == 503 and untouched(office)
    held = teams.hold("keys")
    waiting = asyncio.create_task(teams.redeliver(failed))
    await held.reached
    async with teams.session.get(teams.events_url.replace("api/messages", "healthz")) as health:
        assert health.status == 200 and not waiting.done()
    held.release()
    assert (await waiting).acked
    assert office.cli.sql("SELECT text FROM requests") == [("Does it pass?",)]


async def test_a_revoked_token_of_the_bots_is_renewed(office, teams):
    await office.ask(TECH, HARBOR, "First")
    teams.granted.clear()
    assert (await office.ask(TECH, HARBOR, "Second")).buttons
