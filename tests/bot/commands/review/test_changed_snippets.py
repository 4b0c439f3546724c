"""In Slack a snippet can be edited after an answer has read it, and an upload cannot."""

import docx

from tests.fakes.claude import Say
from tests.support.sample_files import saved
from tests.support.world import CHECKER, HARBOR, TECH


async def test_a_snippet_is_fetched_again_and_an_upload_is_not(office):
    office.claude.script(Say("It is 112.3."))
    files = [
        office.slack.file("log.txt", b"112.3"),
        office.slack.file("memo.docx", saved(docx.Document().save)),
    ]
    sent = await office.slack.mention(TECH, HARBOR, "What was the density?", None, files)
    card = await office.reply(HARBOR, sent.ts)
    for file in office.slack.files.values():
        file.data = b"101.3"
    held = await office.click(CHECKER, card, "Accept")
    assert "attached/log.txt has changed since Claude read it" in held.shown
    assert "memo.docx" not in held.shown
