"""A lead makes, changes and retires task types, in chat and on the command line."""

import json
import re

import pytest

from bot.requests.task_drafting import asks_for_a_task_type
from tests.support import examples
from tests.support.deliverable_firm import words_in, write_firm
from tests.support.teams_world import SlackOffice, teams_firm
from tests.support.world import CHECKER, HARBOR, LEAD, QUALITY, TECH, in_days, verdict

VALUES = {"client": "Tern Marine", "address": "2 Dock Rd\nHull", "greeting": "Mr Ito", "scope": "An audit."}


@pytest.fixture(params=["slack", "teams"])
async def either(request, serve, idle, workspace, model, cli, tmp_path, share):
    firm = write_firm(tmp_path, share)
    if request.param == "teams":
        firm.write_text(teams_firm(firm))
    cli.ok("apply", firm)
    cli.ok("scan")
    async with serve(request.param):
        yield SlackOffice(workspace, model, cli) if request.param == "slack" else idle


async def test_from_a_letter_to_a_letter_with_two_signatures(either, share):
    office, chat, letter = either, either.chat, examples.letter()
    files = [chat.file("Kestrel.docx", letter)] if type(office) is SlackOffice else {"Kestrel.docx": letter}
    for who in (CHECKER, QUALITY):  # Teams reaches only those whom the bot has met
        await office.command(who, HARBOR, "waiting")
    office.claude.default = verdict()
    office.claude.script(
        examples.drafts(examples.letter_plan, firm_phrases=[]),
        examples.drafts(examples.letter_plan, name="Letter"),
        examples.drafts(examples.letter_plan),
    )
    sent = await chat.mention(LEAD, HARBOR, examples.ASKING, files=files)
    first = await office.card(LEAD, "Draft for")
    assert "Manager (a reviewer), then Partner (a lead)" in first.shown and "Money in £" in first.shown
    assert '"Leeds" is from the example' in office.checks()[1]["faults"]
    tries = [one["messages"][1:] for one in office.claude.requests if "output_config" in one]
    assert tries[0] and tries[1] == tries[0]  # the pictures
    await chat.mention(LEAD, HARBOR, "Call it Engagement letter", sent.ts)
    card = await office.card(LEAD, ": Engagement letter")
    assert office.checks()[2]["said"] == [examples.ASKING, "Call it Engagement letter"]
    assert "changed since this card" in (await office.click(LEAD, first, "Propose it")).shown
    if type(office) is SlackOffice:
        await chat.mention(LEAD, HARBOR, "Looks good, propose it.", sent.ts)
    else:
        await chat.click(LEAD, card, "Propose it")
    proposal = await office.card(QUALITY, "Our fee is [Fee]")
    assert not re.search("(?i)kestrel", proposal.shown)
    await chat.click(QUALITY, proposal, "Approve")
    await office.card(LEAD, "approved")
    assert not office.cli.sql("SELECT 1 FROM memos WHERE id LIKE 'task %'")

    values = json.dumps(VALUES | {"fee": "9000", "due": in_days(30)})
    await office.command(TECH, HARBOR, f"fill engagement-letter 26GT301 {values}")
    for who, words in ((CHECKER, "EL-001"), (LEAD, "It is now for Partner")):
        await chat.submit(who, await office.form(who, await office.card(who, words), "Accept"))
    [accepted] = await chat.until(lambda: list(share.harbor.glob("Letters/*accepted.docx")))
    words = words_in(accepted)
    assert "Birch & Vale LLP" in words and "Our fee is £9,000.00" in words and "DRAFT" not in words
    assert re.search(r"(?i)checker\n.*lead\nManager\nPartner\s*$", words)
    assert examples.traces(accepted.read_bytes()) == set()

    review = ("--as", "geo-lead", "task", "review", "geo", "engagement-letter")
    renamed = office.cli(*review, "Manager by reviewer, then Director by lead")
    assert renamed.status and "signature of Partner, which would stay blank" in renamed.out + renamed.err
    office.cli.ok(*review, "Checker by reviewer, then Manager by reviewer, then Partner by lead")


def test_placeholders_and_a_form_need_no_key_and_a_type_can_be_retired(cli, tmp_path, share, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli.ok("apply", write_firm(tmp_path, share))
    cli.ok("scan")
    (tmp_path / "blank.docx").write_bytes(examples.with_placeholders())
    (tmp_path / "real.docx").write_bytes(examples.fee_note())
    lead = ("--as", "geo-lead", "task")
    assert "no placeholders" in cli.ok(*lead, "new", "--file", "real.docx")["problem"]
    assert "not passed" in cli.refused(*lead, "send")
    cli.ok(*lead, "discard")
    made = cli.ok(
        *lead, "form", "Advice", "--signers", "Manager, then Partner by lead", "--file", "blank.docx"
    )
    assert made["fields"] == ["client_address", "client_name", "body", "fee"]
    assert "no such draft" in cli.refused("--as", "tech", "task", "send", "--draft", made["draft"])
    cli.ok(*lead, "sample")
    assert "we thank you, [Client name]." in words_in(next(tmp_path.glob("blank-*")))
    cli.land("geo-lead", "quality", "task", "send")
    fill = (
        "--as",
        "tech",
        "fill",
        "advice",
        "26GT301",
        "{client_address: Hull, client_name: Ito, body: No., fee: 1200}",
    )
    id = cli.ok(*fill)["answer"]

    cli.land("geo-lead", "quality", "task", "rename", "advice", "Advice letter", "--line", "geo")
    cli.land("geo-lead", "quality", "task", "retire", "advice", "--line", "geo")
    assert "Advice letter is retired" in cli.refused(*fill) and "advice" not in str(cli.ok("tasks", "geo"))
    id = cli.ok(*fill[:-1], "{fee: 1300}", "--revises", id)["answer"]
    for signer in ("checker", "geo-lead"):
        cli.ok("--as", signer, "accept", id, "--anyway")
    words = words_in(next(share.harbor.glob("*/*accepted.docx")))
    assert "$1,300.00, and we thank you, Ito." in words and re.search(r"(?m)^[A-Z][a-z]+ \d+, \d{4}$", words)
    (tmp_path / "out.yaml").write_text(cli("export").out)
    cli.ok("check", tmp_path / "out.yaml")
    cli.land("geo-lead", "quality", "task", "restore", "advice", "--line", "geo")
    cli.ok(*fill)


@pytest.mark.parametrize(
    ("words", "asks"),
    [
        ("This is our fee letter. Can you turn it into a task type?", True),
        ("new task type: site visit memo", True),
        ("Use this letter as a template for all our clients", True),
        ("Use this as a template and write to Tern Marine", False),
        ("How do I make a task type?", False),
        ("Which task type is this?", False),
    ],
)
def test_words_that_ask_for_a_task_type(words, asks):
    assert asks_for_a_task_type(words, has_example=True) == asks


def test_a_change_keeps_the_rest_and_erasure_reaches_a_draft(cli, tmp_path, share, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli.ok("apply", write_firm(tmp_path, share))
    lead = ("--as", "geo-lead", "task")
    cli.ok(*lead, "form", "Note", "--fields", "Client; Fee: money in $")
    cli.land("geo-lead", "quality", "task", "send")
    draft = cli.ok(*lead, "change", "note", "Add a date.")["draft"]
    changed = cli.ok(*lead, "form", "Note", "--fields", "Client; Fee; Due: date", "--draft", draft)
    assert changed["fields"] == ["client", "fee", "due"]
    assert "$1,250.00" in words_in(next(tmp_path.glob(f"sample-{draft}*")))
    cli.ok("--as", "owner", "erase", "--person", "geo-lead", "--yes")
    assert "no such draft" in cli.refused(*lead, "send")


def test_a_retired_overlay_is_taken_up_no_more(cli, firm_file):
    cli.ok("apply", firm_file)
    cli.land("quality", "owner", "overlay", "retire", "county-roads")
    assert "is retired" in cli.refused("--as", "quality", "overlay", "use", "county-roads", "26GT302")
    assert "R-30" in cli.rules("26GT301")
