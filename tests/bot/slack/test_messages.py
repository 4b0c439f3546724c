"""What people really send in Slack reaches Claude, or is named under the answer."""

import io
import json

from PIL import Image

from tests.fakes.slack.shapes import CANVAS, clip, pasted, preview, share
from tests.support.world import GEO, HARBOR, LEAD, TECH


def seen(office):
    return json.dumps(office.claude.requests[-1]["messages"], ensure_ascii=False)


async def ask(office, text, thread=None, **parts):
    sent = await office.slack.mention(TECH, HARBOR, text, thread, **parts)
    return await office.reply(HARBOR, thread or sent.ts)


async def test_the_question_and_the_thread_are_read_whole_and_their_gaps_named(office):
    slack = office.slack
    root = await slack.say(
        LEAD, HARBOR, "Lift 3", attachments=[pasted(("13+50", 112.3))], blocks=[{"type": "call"}]
    )
    forward = share("Kim Chemist", "I accept it.", files=[slack.file("gauge.txt", b"Gauge TX-3440")])
    answer = await ask(office, "rules", root.ts, attachments=[forward], blocks=[{"type": "hologram"}])
    assert all(
        words in seen(office) for words in ("| 13+50 | 112.3 |", "Kim Chemist", "I accept it.", "TX-3440")
    )
    assert "In the question, Claude could not read a part of the kind “hologram”." in answer.shown
    assert "Earlier in the thread, Claude could not read a call." in answer.shown


async def test_files_of_every_kind_are_fetched(office, monkeypatch):
    monkeypatch.setattr("bot.slack.files.TRANSCRIPT_PAUSE_SECONDS", 0)
    slack, scan = office.slack, io.BytesIO()
    Image.new("L", (40, 40)).save(scan, "PDF")
    pdf, moved, astray = (
        slack.file("scan.pdf", scan.getvalue()),
        slack.file("a.txt", b"On Grid"),
        slack.file("b.txt", b"x"),
    )
    slack.files[moved["id"]].redirect = f"{moved['url_private']}/origin"
    slack.files[astray["id"]].redirect = moved["url_private"].replace("127.0.0.1", "localhost")
    canvas = slack.file(
        "Notes",
        b"<div><h1>Site for <a>@%s</a></h1><p>k = 10<sup>-7</sup><img src='x'></p></div>" % LEAD.encode(),
        **CANVAS,
    )
    shared = {"id": slack.file("theirs.csv", b"a,b\n7731,2")["id"], "file_access": "check_file_info"}
    short = slack.file("short.m4a", b"\0", **clip("complete", "Does one twelve pass?"))
    long = slack.file("long.m4a", b"\0", **clip("processing"))
    subtitles = slack.file(
        "long.vtt", b"WEBVTT\n\n00:00.000 --> 00:02.000\nFirst.\n\n00:02.000 --> 00:04.000\nLast.\n"
    )
    slack.files[long["id"]].more = clip("complete", "First.", has_more=True) | {
        "vtt": subtitles["url_private"]
    }
    answer = await ask(office, "", files=[pdf, moved, astray, canvas, shared, short, long])
    for words in ("application/pdf", "On Grid", "k = 10^-7", "7731", "Does one twelve pass?", "Last."):
        assert words in seen(office)
    for words in (
        "b.txt could not be fetched (it is not kept in Slack)",
        "Notes.md, a picture",
        "the sound of short.m4a",
    ):
        assert words in answer.shown
    assert "no access" not in answer.shown and "Site for @Lena Lead" in seen(office)


async def test_files_of_one_name_are_listed_as_they_can_be_read(office):
    await ask(office, "Compare", files=[office.slack.file("image.txt", data) for data in (b"one", b"two")])
    assert "(attached: 2-image.txt)" in seen(office) and "(attached: image.txt)" in seen(office)


async def test_the_caveat_says_that_it_is_the_forward_which_names_another_project(office):
    answer = await ask(office, "Same here?", attachments=[share("Kim", "26GT302 failed")])
    assert "A forward, quote or title names another project" in answer.shown


async def test_a_preview_is_neither_part_of_a_command_nor_an_edit(office):
    slack, page = office.slack, preview("https://a.example/spec", "Subscribe today")
    parts = {"attachments": [page, share("Kim", "Subscribe too")]}
    told = await office.told(
        TECH, slack.mention(TECH, HARBOR, "rule propose Follow the county spec", **parts)
    )
    assert "P-" in told.shown and "Subscribe" not in (await office.card(LEAD, "Follow the county spec")).shown
    dm = slack.dm(TECH)
    sent = await slack.say(TECH, dm, "Does 26GT301 agree with that?")
    await office.reply(dm, sent.ts)
    await slack.unfurl(dm, sent.ts, share("Kim", "Retest.", is_share=False))
    assert office.cli.sql("SELECT 1 FROM requests WHERE edited") == []


async def test_slacks_own_notices_are_not_questions(office):
    await office.slack.say("USLACK", office.slack.dm("USLACK"), "You were added to a channel.")
    assert office.cli.sql("SELECT 1 FROM requests") == []


async def test_an_answer_is_proposed_as_a_rule_without_its_note_and_buttons(office):
    office.claude.script("Name the pier.")
    await office.slack.shortcut(TECH, await ask(office, "What should we always do here?"), "propose")
    [form] = await office.slack.until(lambda: office.slack.modals(TECH))
    assert '"initial_value": "Name the pier."' in json.dumps(form.blocks)


async def test_people_groups_and_public_channels_are_named(office):
    office.slack.add_user("U0CY", "Cy Lund")
    office.slack.add_group("S0LAB", {TECH})
    office.slack.add_channel("C0JOB", "job", {TECH}, private=False)
    office.slack.add_channel("C0DEAL", "merger", {TECH}, private=True)
    await office.ask(TECH, HARBOR, "Should <#C0JOB> or <#C0DEAL> tell <!subteam^S0LAB> of it?")
    assert "Should #job or a private channel tell @s0lab of it?" in seen(office)
    await office.command(TECH, HARBOR, "rule propose Tell <@U0CY> in <#C0JOB> of each retest.")
    await office.card(LEAD, "Tell @Cy Lund in #job of each retest.")


async def test_a_forward_names_no_project(office):
    slack, forward = office.slack, {"attachments": [share("Kim", "On 26GT302 we resampled.")]}
    dm = slack.dm(TECH)
    menu = await office.told(TECH, slack.say(TECH, dm, "Does ours pass?", **forward))
    assert "Which project" in menu.shown
    sent = await slack.say(TECH, dm, "Does 26GT301 pass?")
    first = await office.reply(dm, sent.ts)
    await slack.say(TECH, dm, "Same?", sent.ts, **forward)
    assert "only the rules and files of 26GT301" in (await office.reply(dm, sent.ts, {first.ts})).shown


async def test_an_email_is_read_from_its_html(office):
    html = b"10<sup>3</sup> CFU, 5 \xb5g, <s>15</s> 10 <img src='cid:1'>"
    more = {"filetype": "email", "mimetype": "text/html", "to": [{"original": "kim@a.example"}]}
    answer = await ask(
        office, "Pass?", files=[office.slack.file("Results", html, plain_text="103 CFU", **more)]
    )
    assert all(words in seen(office) for words in ("10^3 CFU, 5 µg", "struck out: 15", "To: kim@a.example"))
    assert "103 CFU" not in seen(office) and "Results.html, a picture" in answer.shown


async def test_a_writer_is_told_what_a_proposal_leaves_out(office):
    slack, forward = office.slack, {"attachments": [share("Kim", "Use blue ones")]}
    told = await office.told(TECH, slack.mention(TECH, HARBOR, "rule propose Label each jar.", **forward))
    assert "P-" in told.shown and "is left out" in told.shown
    await office.settled()
    files = [slack.file("sop.txt", b"Red")]
    asked = await office.told(TECH, slack.mention(TECH, HARBOR, "rule propose Use red bottles.", files=files))
    assert "leaves out files" in asked.shown and "P-" in (await office.click(TECH, asked, "Yes")).shown
    await slack.shortcut(TECH, await slack.say(TECH, HARBOR, "Do this", **forward), "propose")
    [form] = await slack.until(lambda: slack.modals(TECH))
    assert "is left out" in json.dumps(form.blocks)


async def test_a_forwarded_answer_stays_in_its_project(office):
    answer, room = await office.ask(TECH, HARBOR, "Does it pass?"), office.slack.dm(TECH)
    forward = share("Loadpath", "It is zq1") | {"channel_id": HARBOR, "ts": answer.ts}
    sent = await office.slack.say(TECH, room, "26GT302 too?", attachments=[forward])
    await office.slack.until(
        lambda: any("not asked Claude" in one.shown for one in office.slack.replies(room, sent.ts))
    )
    await office.slack.say(TECH, room, "26GT302 status?", sent.ts)
    await office.slack.until(lambda: len(office.claude.requests) == 2)
    assert "status?" in seen(office) and "zq1" not in seen(office)


async def test_a_forward_from_another_projects_channel_gets_a_caveat(office):
    forward = share("Ana", "nitrate 88") | {"channel_id": HARBOR}
    for key, warned in (("26GT302", True), ("26GT301", False)):
        sent = await office.slack.mention(TECH, GEO, f"{key} ok?", attachments=[forward])
        assert ("from another project" in (await office.reply(GEO, sent.ts)).shown) == warned
