"""What a draft was made from changes in Teams before it is accepted."""

import pytest

from tests.bot.commands.review.test_steps import firm_file  # noqa: F401
from tests.bot.teams.test_signing import teams_acme  # noqa: F401
from tests.fakes.claude import Say, Use
from tests.support.deliverables import share  # noqa: F401
from tests.support.world import CHECKER, HARBOR, LEAD, TECH

ASKING = "letter for 26GT301: client Kestrel, fee 12500"
FILES = {"fee.txt": b"Fee 12500"}
CHANGED = "attached/fee.txt has changed since Claude read it"
EDITED = "was edited or deleted afterwards"


@pytest.fixture(autouse=True)
async def met(office):
    """Teams reaches only those whom the bot has met."""
    office.cli.ok("--as", "geo-lead", "revoke", "second", "reviewer", "geo")
    for who in (CHECKER, LEAD):
        await office.command(who, HARBOR, "waiting")


async def draft(office, channel=HARBOR, files=FILES, thread=None, text=ASKING):
    """Returns the mention and the document's id."""
    fields = {"client": "Kestrel", "fee": "12500"}
    office.claude.script(Use("tasks_deliver", {"fields": fields, "document": "new"}))
    before = office.cli.sql("SELECT id FROM deliverables")
    sent = await office.chat.mention(TECH, channel, text, thread, files)
    await office.settled()
    [(id,)] = set(office.cli.sql("SELECT id FROM deliverables")) - set(before)
    return sent, id


async def accept(office, who, id, more=""):
    return (await office.told(who, office.chat.slash(who, HARBOR, f"accept {id} {more}"), is_outcome)).shown


def is_outcome(message):
    return any(words in message.shown for words in ("Not accepted yet", "Signed as", "Accepted."))


def stored(teams, sent):
    return teams.channels[HARBOR].messages[sent.ts]


async def test_a_changed_file_holds_each_signer_and_the_command_line(office, teams):
    sent, id = await draft(office)
    file = stored(teams, sent).attachments[0]["id"]
    del teams.files[file]
    assert "fee.txt, which Claude read, is gone or cannot be read now" in await accept(office, CHECKER, id)
    await teams.say(TECH, HARBOR, "corrected", files={"fee.txt": b"Fee 21500"})
    assert CHANGED in await accept(office, CHECKER, id)
    assert "Signed as Manager" in await accept(office, CHECKER, id, "--anyway")
    held = office.cli("--as", "geo-lead", "accept", id)
    assert held.status == 1 and CHANGED in held.out and "cannot fetch attachments" in held.out
    assert CHANGED in await accept(office, LEAD, id)
    teams.files[file] = FILES["fee.txt"]
    assert "Accepted." in await accept(office, LEAD, id)


async def test_an_expired_link_is_said_and_holds_nothing_unless_the_file_was_sent_again(office, teams):
    chat = teams.dm(TECH)
    await draft(office, chat, (), text=f"new: {ASKING}")
    sent, id = await draft(office, chat, text=f"new: {ASKING}")
    assert "new conversation" not in (await office.card(CHECKER, "L-002")).shown
    assert any("new conversation" in one.shown for one in teams.private(TECH))
    file = sent.activity["attachments"][1]["content"]["uniqueId"]
    del teams.files[file]
    signed = await accept(office, CHECKER, id)
    assert "Signed as" in signed and "expired, so I could not check attached/fee.txt" in signed
    assert "could not check attached/fee.txt" in office.cli("--as", "geo-lead", "why", id).out

    again = teams.written(TECH, chat, "new: 26GT301, is this right?", files={"fee.txt": b"Fee 21500"})
    again["attachments"][1]["content"]["downloadUrl"] += "-2"
    teams.files[f"{file}-2"] = teams.files.pop(file)
    office.claude.script(Say("Yes."))
    await teams.deliver(again)
    await office.settled()
    assert CHANGED in await accept(office, LEAD, id)


@pytest.mark.parametrize("mentions", [True, False])
async def test_an_edit_of_only_the_subject_or_the_files_holds(office, teams, mentions):
    """An edit of plain talk is found at the click. That of a mention is reported, so the command line knows it."""
    if mentions:
        (post, id), text = await draft(office, files=()), f"<@BOT> {ASKING}"
    else:
        post = await teams.say(TECH, HARBOR, text := "For Kestrel")
        stored(teams, post).subject = "Fee 12500"
        _, id = await draft(office, files=(), thread=post.ts)
    await teams.edit(post, text)
    assert "Signed as" in await accept(office, CHECKER, id)
    if mentions:
        other = await teams.say(TECH, HARBOR, "The fees", files=FILES)
        stored(teams, post).attachments = stored(teams, other).attachments
    else:
        stored(teams, post).subject = "Fee 21500"
    await teams.edit(post, text)
    if mentions:
        assert EDITED in office.cli("--as", "geo-lead", "accept", id).out
    held = await accept(office, LEAD, id)
    assert EDITED in held and ("fee.txt" if mentions else "21500") in held
