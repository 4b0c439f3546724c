"""Puts a question in each bound channel through the bot's own routing and reader check, and sends nothing."""

import asyncio
import random
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from bot.chat.platform import Chat, ChatError
from bot.messages import counted, listed
from bot.programs.doctor.findings import Finding, skip_if_scope_missing, tried
from bot.programs.doctor.reachability import LINK
from bot.requests import routing
from storage.requests import Request
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org
from tree.people import is_group
from tree.readers import Audience, channel_roster, check_readers

SAMPLE = 25  # Slack allows about fifty look-ups of a channel in a minute, and the running bot needs some
CHANNELS_AT_ONCE = 4
MAX_ROUTES = 40
CHECK_IT = "Check its id, and that the bot is in it."


async def check_questions(chat: Chat, check: str, channels: dict[str, Org], first: str) -> list[Finding]:
    """Tries a random sample of the channels, always with `first`. Paused channels have their own check."""
    live = [id for id, org in channels.items() if not any(above.paused for above in _path(org, id))]
    sample = sorted(live, key=lambda id: (id != first, random.random()))[:SAMPLE]
    slots = asyncio.Semaphore(CHANNELS_AT_ONCE)

    async def ask(id: str) -> Finding:
        async with slots:
            return await tried(check, _ask(chat, channels[id], id), CHECK_IT)

    alike: dict[Finding, list[str]] = {}
    for id, found in sorted(zip(sample, await asyncio.gather(*map(ask, sample)), strict=True)):
        if found.result != "ok":
            alike.setdefault(found, []).append(f"{id} ({channels[id].bindings[id].home})")
    findings = [
        found._replace(found=f"In {listed(names)}: {found.found}", shareable=False)
        for found, names in alike.items()
    ]
    if sample and not findings:
        passed = f"A question passes the checks of roles and readers in {counted(len(sample), 'channel')}."
        findings.append(Finding(check, passed, shareable=True))
    if len(sample) < len(live):
        rest = f"Only {len(sample)} of {len(live):,} channels were tried. Each run picks others at random."
        findings.append(Finding(f"{check} elsewhere", rest, skipped=True, shareable=True))
    return findings


async def audience_of(chat: Chat, channel: str) -> Audience:
    try:
        return await chat.audience(channel)
    except ChatError as error:
        skip_if_scope_missing(error)
        if channel.startswith("teams:"):
            from bot.teams.graph import NO_CONSENT  # it needs the `teams` extra

            if error.code == NO_CONSENT:
                raise Refused(
                    "Graph does not show who can read it, so nobody is answered.",
                    "Have a team's owner add the app again, and consent to ChannelMember.Read.Group. "
                    "A running `serve` can take five minutes to notice.",
                ) from None
        raise


async def _ask(chat: Chat, org: Org, channel: str) -> str:
    audience = await audience_of(chat, channel)
    if channel.startswith("teams:"):
        from bot.teams.chat import TeamsChat  # it needs the `teams` extra

        if isinstance(chat, TeamsChat) and await chat.channels.is_gone(channel):
            raise Refused(
                "Teams no longer lists it: it was deleted, or the bot cannot see it.",
                "Restore the channel, or unbind it.",
            )
    org = await _with_rosters(chat, org, audience)
    refusal = None
    for node in islice(_routes(org, audience), MAX_ROUTES):
        try:
            check_readers(org, node, audience, time.time())
        except Refused as refused:
            refusal = refused
        else:
            return ""
    if refusal:
        said = str(refusal)
        if channel.startswith("teams:"):
            said = said.replace("`/loadpath ", "`@Loadpath ")
        raise Refused(f'The bot refuses questions, saying "{said}"', "Mend that, or unbind the channel.")
    raise Refused(
        "Nobody there has a role that lets them ask. Owners and admins need one too.",
        f"Run `loadpath --as OWNER grant PERSON member NODE`, invite a member to the channel, or unbind it. {LINK}",
    )


async def _with_rosters(chat: Chat, org: Org, audience: Audience) -> Org:
    """Adds the rosters that the bot would have: the channel's at each question, and the others from its start."""
    platform = audience.channel.partition(":")[0]
    named = {grant.principal for node in _path(org, audience.channel) for grant in org.grants.at(node.key)}
    for principal in filter(is_group, named):
        if principal not in org.rosters and f":{platform}:" in principal:
            with suppress(ChatError):  # the bot goes without it too
                org = org.put(await chat.directory.roster(principal))
    return org.put(channel_roster(audience))


def _routes(org: Org, audience: Audience) -> Iterator[Node]:
    """Yields where each member's question would go, with each choice of a menu that they would be shown."""
    for member in sorted(audience.members):
        request = Request("", org.key, "", audience.channel, "", "", False, member, "", "", time.time())
        with suppress(Refused):
            try:
                yield routing.route(org, request, [], request.at, audience.group, set())
            except routing.AmbiguousProject as doubt:
                for _, key in doubt.about:
                    yield routing.route(
                        org, request._replace(node=key), [], request.at, audience.group, set()
                    )


def _path(org: Org, channel: str) -> list[Node]:
    return list(org.path(org.nodes[org.bindings[channel].home]))
