"""What people do when they are asked which project, and the words that make the bot ask."""

import pytest

from bot.chat.html_text import HtmlReader
from bot.teams.text import Mentions, from_html
from storage.quotes import unread
from tests.fakes.claude import Fail
from tests.fakes.teams import FakeTeams
from tests.support.conversations import attached, converse, heard, send
from tests.support.small_firm import FIRM, NOW
from tests.support.world import GEO, HARBOR, TECH
from tree.nodes import Node
from tree.people import Grant
from tree.project_mentions import projects_in


async def decide(office, label):
    card = await office.card(TECH, "sent earlier")
    assert not office.claude.requests
    await office.chat.click(TECH, card, label)
    await office.chat.until(lambda: office.claude.requests)
    await office.settled()
    return card


async def test_a_button_sends_the_question_as_it_now_reads(either):
    office = either
    room = office.chat.dm(TECH)
    sent = await send(office, TECH, room, "is 15 ok?")
    menu = await office.card(TECH, "Which project")
    where = (sent,) if isinstance(office.chat, FakeTeams) else (room, sent.ts)
    await office.chat.edit(*where, "is 150 ok?")
    await office.chat.until(lambda: office.cli.sql("SELECT 1 FROM requests WHERE edited"))
    await office.chat.click(TECH, menu, "26GT301 Harbor Road")
    await office.chat.until(lambda: office.claude.requests)
    await office.settled()
    assert "is 150 ok?" in heard(office) and not office.cli.sql("SELECT 1 FROM requests WHERE edited")


async def test_a_late_file_a_typo_and_part_of_a_name_keep_the_question(either):
    room = either.chat.dm(TECH)
    await send(either, TECH, room, "Is 94 % enough?")
    await send(either, TECH, room, "", files=attached(either, "lifts.txt"))
    await send(either, TECH, room, "26GT310")
    await send(either, TECH, room, "the harbor one")
    await decide(either, "Yes, include")
    assert "94 %" in heard(either) and "lifts.txt" in heard(either)


@pytest.mark.parametrize("replies", [["26GT301 status?"], ["Is 94 % enough?", "26GT301"]])
async def test_an_unrelated_waiting_question_stays_behind(either, replies):
    room = either.chat.dm(TECH)
    for text in ("Can we sue over zq1?", *replies):
        await send(either, TECH, room, text)
    card = await decide(either, "No, leave out")
    assert "zq1" in card.shown and replies[0] not in card.shown
    assert replies[0] in heard(either) and "zq1" not in heard(either)


async def test_a_typed_label_is_a_choice(either):
    room = either.chat.dm(TECH)
    await send(either, TECH, room, "Is 94 % enough?")
    menu = await either.card(TECH, "Which project")
    await send(either, TECH, room, next(label for label in menu.buttons if "in general" in label))
    assert "94 %" in heard(either)


@pytest.mark.parametrize("settled", [False, True])
async def test_retry_routes_an_edited_question_afresh(office, teams, settled):
    room = teams.dm(TECH)
    if settled:
        await send(office, TECH, room, "26GT302 status?")
    office.claude.script(Fail(400, "invalid_request_error"))
    sent = await send(office, TECH, room, "26GT302 is 15 ok?")
    asked = len(office.claude.requests)
    await teams.edit(sent, "Harbor Road is 15 ok?")
    await teams.until(lambda: office.cli.sql("SELECT 1 FROM requests WHERE edited"))
    await teams.click(TECH, teams.private(TECH)[-1], "Retry")
    if settled:
        await teams.click(TECH, await office.card(TECH, "Which project"), "26GT301 Harbor Road")
    await teams.until(lambda: len(office.claude.requests) > asked)
    await office.settled()
    assert office.cli.sql(f"SELECT 1 FROM requests WHERE message = '{sent.ts}' AND node = '26GT301'")


async def test_a_word_of_a_restricted_name_stays_out_of_another_project(either):
    either.cli.ok("--as", "owner", "grant", "tech", "member", "26GT399")
    said = "26GT301 status?", "Falcon rang: zq1, what now?", "It was zq2", "26GT301 needs a summary"
    await converse(either, either.chat.dm(TECH), *((TECH, text) for text in said))
    assert len(either.claude.requests) == 2 and "zq1" not in heard(either) and "zq2" not in heard(either)


async def test_in_a_teams_chat_the_menu_leads_to_the_restricted_project(office, teams):
    office.cli.ok("--as", "owner", "grant", "tech", "member", "26GT399")
    room = teams.dm(TECH)
    await send(office, TECH, room, "26GT301 got zq1")
    await send(office, TECH, room, "Falcon rang, what now?")
    menu = await office.card(TECH, "Which project")
    await teams.click(TECH, menu, next(label for label in menu.buttons if "26GT399" in label))
    await teams.until(lambda: len(office.claude.requests) == 2)
    assert "Falcon rang" in heard(office) and "zq1" not in heard(office)


@pytest.mark.parametrize(
    ("who", "text", "asks"),
    [
        ("ana", "penrose's lab rang", True),
        ("ana", "Recall the product recall", False),
        ("ana", "is listeria likely?", True),
        ("cy", "Penrose rang", False),
    ],
)
def test_only_a_distinctive_word_that_the_asker_may_know_is_a_hint(who, text, asks):
    node = Node("FM-103", "project", "Penrose Listeria Recall", "geo", restricted=True)
    org = FIRM.put(node, Grant("ana", "member", "FM-103"), Grant("cy", "member", "geo"))
    assert bool(projects_in(org, org.actor(who), text, NOW)) == asks


@pytest.mark.parametrize(
    ("style", "named"),
    [
        ("background-color:yellow", True),
        ("color:rgb(255, 0, 0)", True),
        ("color:#242424;background:white", False),
    ],
)
def test_colour_is_named_as_unread(style, named):
    text = HtmlReader().read(f'<table><tr><td style="{style}">12</td></tr></table>')
    assert bool(unread(text)) == named


@pytest.mark.parametrize(
    "replies", [["26GT301, what do you think?"], ["what is the total?", "not 26GT302", "harbor"]]
)
async def test_a_waiting_file_goes_with_the_message_that_names_the_project(either, replies):
    room = either.chat.dm(TECH)
    await send(either, TECH, room, "", files=attached(either, "lifts.txt"))
    for text in replies:
        assert not either.claude.requests
        await send(either, TECH, room, text)
    assert "lifts.txt" in (await decide(either, "Yes, include")).shown
    assert "lifts.txt" in heard(either) and replies[0] in heard(either)


async def test_a_short_name_of_another_project_brings_the_menu(either):
    said = "26GT302 status?", "now for Harbor, is zq1 due?", "26GT302 next?"
    assert "zq1" not in await converse(either, either.chat.dm(TECH), *((TECH, text) for text in said))
    assert len(either.claude.requests) == 2


async def test_a_struck_key_chooses_nothing(office, teams):
    await send(office, TECH, teams.dm(TECH), "~~26GT301~~ the other one: is 15 ok?")
    assert not office.claude.requests
    await office.card(TECH, "Which project")


@pytest.mark.parametrize(
    ("text", "hints"),
    [("103: vat 3?", True), ("and 103 failed", True), ("103 mg, 1.103, 103.5, 103 %\n| 103 |", False)],
)
def test_the_tail_of_a_job_number_is_a_hint(text, hints):
    org = FIRM.put(Node("FM-103", "project", "Penrose", "geo"), Grant("ana", "member", "FM-103"))
    found = {one.node.key: one.sure for one in projects_in(org, org.actor("ana"), text, NOW)}
    assert found == ({"FM-103": False} if hints else {})


def test_a_pictures_alt_text_is_read():
    assert "Falcon pit" in HtmlReader().read('<p><img alt="Falcon pit" src="x"></p>')
    assert "Falcon pit" in from_html('<p>see <img alt="Falcon pit" src="x"></p>', Mentions(()), 1).text


async def test_a_posts_subject_outlasts_an_edit_at_the_menu(office, teams):
    activity = teams.written(TECH, GEO, "<@BOT> is 15 ok?")
    teams.channels[GEO].messages[activity["id"]].subject = "Lift zq1"
    sent = await teams.deliver(activity)
    menu = await office.card(TECH, "Which project")
    await teams.edit(sent, "<@BOT> is 150 ok?")
    await teams.click(TECH, menu, "26GT301 Harbor Road")
    await teams.until(lambda: office.claude.requests)
    await office.settled()
    assert "is 150 ok?" in heard(office) and "Lift zq1" in heard(office)


@pytest.mark.parametrize("either", ["slack"], indirect=True)
async def test_a_title_that_names_a_restricted_project_stops_the_question(either):
    either.cli.ok("--as", "owner", "grant", "tech", "member", "26GT399")
    await either.chat.mention(
        TECH, HARBOR, "see", files=[either.chat.file("a.txt", b"x", title="26GT399 results")]
    )
    await either.settled()
    assert not either.claude.requests
    await either.card(TECH, "point to 26GT399")


async def test_a_block_quote_chooses_nothing(either):
    room, question = either.chat.dm(TECH), "what is the limit there?"
    if isinstance(either.chat, FakeTeams):
        html = f"<blockquote>26GT301 is done</blockquote><p>{question}</p>"
        attachments = [{"contentType": "text/html", "content": html}]
        await either.chat.say(TECH, room, f"26GT301 is done\n{question}", attachments=attachments)
    else:
        await either.chat.say(TECH, room, f"&gt; 26GT301 is done\n{question}")
    await either.settled()
    assert not either.claude.requests
    await either.card(TECH, "Which project")


@pytest.mark.parametrize("switch", ["now switching to Harbor", "Different job, 26GT320"])
async def test_what_follows_a_waiting_message_waits_too(either, switch):
    room, teams = either.chat.dm(TECH), isinstance(either.chat, FakeTeams)
    first = await send(either, TECH, room, "26GT302 got zq1")
    thread = None if teams else first.ts
    await send(either, TECH, room, switch, thread=thread)
    await send(either, TECH, room, "does zq2 clear?", thread=thread, files=attached(either, "lab.txt"))
    assert len(either.claude.requests) == 1
    menu = await either.card(TECH, "earlier message")
    if teams and "Harbor" in switch:
        await either.chat.click(TECH, menu, "26GT301 Harbor Road")
        await either.chat.until(lambda: len(either.claude.requests) == 2)
        await either.settled()
        assert "zq2" in heard(either) and "lab.txt" in heard(either) and "zq1" not in heard(either)
    elif "Harbor" in switch:
        for text in ("26GT302 next?", "And then?"):
            await send(either, TECH, room, text, thread=thread)
            assert text in heard(either) and "zq2" not in heard(either)
