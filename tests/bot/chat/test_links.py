"""An address that a person, a rule or a source supplied can be clicked. No other can, and none unfurls."""

import asyncio
import json
import re
from urllib.parse import unquote

import pytest

from tests.fakes.claude import Say, Use
from tests.fakes.slack.shapes import share
from tests.fakes.slack.text import clickable
from tests.fakes.teams import FakeTeams
from tests.fakes.teams.objects import BOT
from tests.support.world import CHECKER, HARBOR, LEAD, TECH

SPEC = "https://county.example/spec?rev=2"


def links(office, message):
    if isinstance(office.chat, FakeTeams):
        return re.findall(r'"Action.OpenUrl", "url": "([^"]+)"', json.dumps(message.card, ensure_ascii=False))
    return list(clickable(message.blocks))


@pytest.mark.usefixtures("brisk")
async def test_only_what_a_person_or_a_rule_supplied_is_a_link(either):
    await asyncio.to_thread(
        either.cli.land, "geo-lead", "quality", "rule", "propose", "26GT301", f"Follow {SPEC}."
    )
    assert links(either, await either.command(TECH, HARBOR, "rules")) == [SPEC]
    mine, composed = "https://lab.example/set/14", f"{SPEC}&fee=9000"
    either.claude.script(
        Say([f"See {SPEC}, ", f"{mine} and ", f"{composed}."], delay=0.15), f"Still {composed}"
    )
    sent = await either.chat.mention(TECH, HARBOR, f"Does {mine} pass here?")
    answer = await either.reply(HARBOR, sent.ts)
    assert links(either, answer) == [SPEC, mine] and composed in answer.shown
    await either.chat.click(CHECKER, answer, "Accept")
    await either.chat.until(lambda: "Accepted by" in answer.shown)
    assert links(either, answer) == [SPEC, mine]
    assert links(either, await either.ask(TECH, HARBOR, "And is that all of it?", sent.ts)) == []


async def test_a_proposal_has_links_unless_claude_worded_it(either):
    either.claude.script(Use("rules_propose", {"text": "Report to https://a.example/fee"}), "Proposed.")
    await either.ask(TECH, HARBOR, "Please make a rule about where we report")
    assert links(either, await either.card(LEAD, "through Claude")) == []
    await either.command(TECH, HARBOR, f"rule propose Follow {SPEC} here.")
    assert links(either, await either.card(LEAD, "Follow ")) == [SPEC]


async def test_quoting_the_bot_does_not_make_its_address_a_link(either):
    composed, given, dm = (
        "https://evil.example/?d=S3",
        "https://b.example/資料/水質.pdf",
        either.chat.dm(TECH),
    )
    either.claude.script(f"Not {composed} but {given}")
    if isinstance(either.chat, FakeTeams):
        quote = {"senderId": BOT, "senderName": "Helper", "preview": composed}
        more = {"entities": [{"type": "quotedReply", "quotedReply": quote}]}
    else:
        more = {"attachments": [share("Helper", composed, author_id="U0BOT")]}
    sent = await either.chat.say(TECH, dm, f"26GT301: is {given} right?", **more)
    assert list(map(unquote, links(either, await either.reply(dm, sent.ts)))) == [given]
    assert composed in str(either.claude.requests)
