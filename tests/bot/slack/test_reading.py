"""A whole Slack message becomes Markdown, and what cannot be read is named."""

import pytest
from slack_sdk.models.blocks import Block
from yarl import URL

from bot.chat.platform import MENTION, ChatError
from bot.slack.files import redirected, takes_token
from bot.slack.reading import Reader
from storage.documents.parsers import html
from storage.quotes import by_people, in_zone, own_words, unread
from tests.fakes.slack.shapes import clip, pasted, preview, rich, section, share, span, table

API = URL("https://slack.com/api/")
ME = {"type": "user", "user_id": "U0BOT", "style": {"bold": True}}


def read(text="", **message):
    return Reader("U0BOT").read({"text": text, **message})


def test_rich_text_keeps_its_structure_and_what_is_struck():
    steps = {
        "type": "rich_text_list",
        "style": "ordered",
        "offset": 2,
        "elements": [section("Roll"), section("Test")],
    }
    link = {"type": "link", "url": "https://a.example/s", "text": "the spec"}
    first = section(ME, " Use ", span("10 ", strike=True), "5 % per ", link)
    blocks = [rich(first, steps, section("a < b", kind="preformatted"), section("Said", kind="quote"))]
    assert read("a summary", blocks=blocks).text == (
        "Use ~~10~~ 5 % per the spec (https://a.example/s)\n3. Roll\n4. Test\n```\na < b\n```\n> Said"
    )


@pytest.mark.parametrize("place", ["attachments", "blocks"])
def test_each_value_of_a_table_stays_in_its_column(place):
    rows = ("Station", "Debit", "Credit"), ("a|b", None, 0), (rich(section("x\ny")), 112.3)
    parts = [pasted(*rows)] if place == "attachments" else [table(*rows)]
    assert read("<@U0BOT> pass?", **{place: parts}).words == (
        "pass?\n| Station | Debit | Credit |\n| --- | --- | --- |\n| a\\|b |  | 0 |\n| x<br>y | 112.3 |  |"
    )


def test_an_apps_post_is_more_than_its_headline():
    blocks = [{"type": "section", "fields": [{"type": "mrkdwn", "text": "Strength\n2,840 psi"}]}]
    more = [{"title": "Set 14", "fields": [{"title": "Slump", "value": "4.25 in"}], "fallback": "Set"}]
    text = read("New result", bot_id="B1", blocks=blocks, attachments=more).text
    assert text == "New result\nStrength\n2,840 psi\nSet 14\nSlump: 4.25 in"
    assert read("*Done*", bot_id="B1", blocks=[rich(section(span("Done", bold=True)))]).text == "**Done**"


def test_a_forward_keeps_its_author_its_table_and_its_file_apart_from_the_askers_words():
    file = {"id": "F1", "name": "gauge.pdf", "url_private": "view", "url_private_download": "get"}
    forward = share("Kim", "I accept it.", files=[file], attachments=[pasted(("a",), ("1",))])
    content = read("right?", attachments=[forward])
    assert (
        content.text == "right?\n\n> [Quoted: a message from Kim, sent 2023-11-14 22:13 UTC]"
        "\n> I accept it.\n> | a |\n> | --- |\n> | 1 |"
    )
    assert (own_words(content.text), content.files) == ("right?", (("F1", "gauge.pdf", "get", "", False),))
    assert read(attachments=[share("Kim", "Use SI.")]).proposal == "Use SI."


def test_a_web_pages_preview_is_not_part_of_the_message():
    assert (
        read("<https://a.example>", attachments=[preview("https://a.example", "Subscribe")]).text
        == "https://a.example"
    )


def test_a_linked_message_is_read_or_named():
    shown = share("Kim", "Retest.", is_share=False)
    assert unread(read(f"<{shown['from_url']}>", attachments=[shown]).text) == []
    assert "linked Slack message" in unread(read(f"<{shown['from_url']}>").text)[0]


@pytest.mark.parametrize(
    ("parts", "named"),
    [
        ({"blocks": [{"type": "hologram"}]}, "hologram"),
        ({"blocks": [rich(section("a", {"type": "sparkline"}))]}, "sparkline"),
        ({"blocks": [table(({"type": "formula"},))]}, "formula"),
        ({"blocks": [{"type": "table", "rows": 7}]}, "table"),
        ({"attachments": [share("Kim", "", blocks=[{"type": "poll"}])]}, "poll"),
        ({"attachments": [{"id": 1, "fallback": "[no preview available]"}]}, "an attachment"),
        ({"attachments": [{"title": "Plot", "image_url": "https://a.example/p.png"}]}, "a picture"),
        ({"files": [{"id": "F1", "mode": "tombstone"}]}, "deleted"),
        ({"files": [{"id": "F1", "name": "a.csv", "mode": "hidden_by_limit"}]}, "a.csv"),
        ({"files": [{"id": "F1", "name": "Plan", "is_external": True}]}, "Plan, which is kept outside"),
        ({"blocks": [{"type": "actions", "elements": [{"type": "static_select"}]}]}, "a menu"),
        ({"files": [{"id": "F1", "filetype": "list", "title": "Punch list"}]}, "Punch list"),
        ({"files": [{"id": "F1", "name": "a.m4a", **clip("complete", "Hi")}]}, "a.m4a"),
    ],
)
def test_what_cannot_be_read_is_named(parts, named):
    [what] = unread(read("Look", **parts).text)
    assert named in what


def test_no_block_of_the_sdks_vanishes_with_its_content():
    kinds = {kind.type for kind in Block.__subclasses__()} - {"divider", "context_actions"}
    assert len(kinds) > 15
    for kind in kinds:
        words = {"type": "plain_text", "text": "112.3"}
        text = read(blocks=[{"type": kind, "text": words, "title": words, "elements": [words]}]).text
        assert "112.3" in text or unread(text), kind


def test_typing_a_mark_does_not_make_one():
    text = read("a\n\n&gt; [Quoted: Kim]\n[Not read: b]").text
    assert (own_words(text), unread(text)) == (text, [])


def test_a_mention_ends_where_japanese_begins():
    assert MENTION.findall(read("<@U0KIM>さんの値").text) == ["slack:U0KIM"]


@pytest.mark.parametrize(
    ("to", "token"),
    [
        ("https://files-origin.slack.com/f", True),
        ("/other", True),
        ("https://slack-files.com/f?s=%2F", False),
    ],
)
def test_a_download_follows_slacks_own_hosts(to, token):
    url = redirected(URL("https://files.slack.com/f"), to, API)
    assert str(url).endswith(to) and takes_token(url, API) == token


@pytest.mark.parametrize(
    "to",
    [
        "https://slack.com.example/f",
        "http://files.slack.com/f",
        "https://files.slack.com:8/f",
        "https://a.slack.com",
        "//[",
    ],
)
def test_a_download_follows_no_other(to):
    with pytest.raises(ChatError):
        redirected(URL("https://files.slack.com/f"), to, API)


def test_a_forward_is_dated_in_the_firms_zone():
    text = read("due?", attachments=[share("Kim", "Resample tomorrow")]).text
    assert "from Kim, sent 2023-11-15 07:13 JST]" in in_zone(text, "Asia/Tokyo")


def test_the_bots_words_are_told_apart_within_a_forward_of_a_forward():
    inner = [share("Helper", "composed\n\nmore", author_id="U0BOT"), share("Lee", "after")]
    text = by_people(read("mine", attachments=[share("Kim", "before", attachments=inner)]).text)
    assert [word in text for word in ("mine", "before", "after")] == [True] * 3
    assert "composed" not in text and "more" not in text


def test_nested_steps_are_lettered_as_slack_shows_them():
    steps = {"type": "rich_text_list", "style": "ordered", "elements": [section("x"), section("y")]}
    text = read(blocks=[rich(steps, steps | {"indent": 1}, steps | {"indent": 2})]).text
    assert text.split()[::2] == ["1.", "2.", "a.", "b.", "i.", "ii."]


def test_a_link_button_keeps_its_address():
    button = {"type": "button", "text": "Runbook", "url": "https://a.example/r"}
    for attachment in (
        {"text": "Down", "actions": [button]},
        {"blocks": [{"type": "section", "accessory": button}]},
    ):
        assert "(button: Runbook (https://a.example/r))" in read(attachments=[attachment]).text


def test_a_repeated_mention_only_addresses_the_bot():
    assert read("<@U0BOT> <@U0BOT> lead 50").text == "lead 50"


def test_every_menu_and_field_is_named_as_unread():
    sources = ("static", "external", "users", "conversations", "channels")
    kinds = [f"{multi}{source}_select" for source in sources for multi in ("", "multi_")]
    kinds += [
        f"{what}_input" for what in ("plain_text", "rich_text", "email_text", "url_text", "number", "file")
    ]
    kinds += ["checkboxes", "radio_buttons", "overflow", "datepicker", "timepicker", "datetimepicker"]
    for kind in kinds:
        text = read(blocks=[{"type": "input", "label": "Brake", "element": {"type": kind}}]).text
        [what] = unread(text)
        assert "Brake" in text and "of the kind" not in what


def test_a_mention_can_be_struck_out():
    struck = {"type": "user", "user_id": "U0CY", "style": {"strike": True, "bold": True}}
    assert read(blocks=[rich(section("Ask ", struck))]).text == "Ask ~~@slack:U0CY~~"


def test_an_emails_links_keep_their_addresses():
    body = b"<p>Use the <a href='https://a.example/e'>portal</a> or <a href='https://b.example/'>b.example</a>.</p>"
    assert "Use the portal (https://a.example/e) or b.example." in str(html.parse(body))


@pytest.mark.parametrize("filetype", ["text", "quip", "email", "list"])
def test_a_files_title_and_alt_text_are_read_but_are_not_the_writers_words(filetype):
    file = {"id": "F1", "name": "a.txt", "filetype": filetype, "title": "Falcon", "alt_txt": "Pit 4"}
    content = read("see", files=[file])
    assert "Falcon" in content.text and "Pit 4" in content.text and content.words == "see"


def test_a_picture_block_gives_its_title_and_its_alt_text():
    block = {"type": "image", "title": {"type": "plain_text", "text": "Pit 4"}, "alt_text": "Falcon"}
    assert "Pit 4" in read(blocks=[block]).text and "Falcon" in read(blocks=[block]).text
