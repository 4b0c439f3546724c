"""The record says who made each revision and what had changed, and keeps what its reviewer typed."""

import asyncio
import json
import re

import docx
import pytest

from bot.commands.context import Context
from tests.support.deliverable_firm import DRAFT, FIELDS, deliver, words_in
from tests.support.drafts import asked
from tests.support.world import CHECKER, HARBOR, TECH

NOTE = ("fill", "site-note", "26GT301")


@pytest.fixture
def firm_file(firm_file):
    for path in (firm_file.parent / "templates").glob("*.docx"):
        template = docx.Document(path)
        template.sections[0].header.add_paragraph("rev {{ doc.revision }}")
        template.save(path)
    return firm_file


async def change_rule(office, text="Name the gauge and the weather."):
    await asyncio.to_thread(office.cli.land, "tech", "geo-lead", "rule", "edit", "R-10", text)


def test_a_revision_is_put_down_to_whoever_made_it(scanned, share):
    id = scanned.ok("--as", "tech", *NOTE, "{weather: Dry}")["answer"]
    for who, weather in (("checker", "Wet"), ("tech", "Snow")):
        id = scanned.ok("--as", who, *NOTE, f"{{weather: {weather}}}", "--revises", id)["answer"]
    card = scanned("answer", id).out
    assert re.search(r"Edited earlier by\W+checker\s+Revision 3 made by\W+tech\s+Changed", card)
    files = scanned.ok("--as", "geo-lead", "accept", id, "--values", "{seal: PE 1}")["files"]
    head, changes = (share.harbor / files[-1]["path"]).read_text().split("Changes in revision 3")
    assert "Edited earlier by checker" in head and "made by tech" in changes and "checker" not in changes


async def test_a_plain_answer_is_held_when_its_rules_have_changed(office):
    card = await office.ask(TECH, HARBOR, "Does it pass?")
    await office.settled()
    [(id,)] = office.cli.sql("SELECT id FROM answers")
    await asyncio.to_thread(office.cli.land, "tech", "geo-lead", "rule", "propose", "geo", "Name the sky.")
    assert all("rules have changed" in office.cli(verb, id).out for verb in ("why", "answer"))
    held = await office.click(CHECKER, card, "Accept")
    assert "Not accepted yet. The rules have changed" in held.shown and "have changed" not in card.shown
    await office.slack.click(CHECKER, held, "Accept anyway")
    await office.slack.until(lambda: "Accepted over this warning: The rules have changed" in card.shown)
    await office.settled()
    assert office.cli("audit", "verify").status == 0


@pytest.mark.parametrize("licence", ["PE 1234", "PE " + "é" * 290], ids=["short", "long"])
async def test_what_was_typed_outlasts_a_warning(office, share, licence):
    _, card = await asked(office, deliver())
    await office.slack.until(lambda: "Filed as" in card.shown)
    form = await office.form(CHECKER, card, "Accept")
    await change_rule(office)
    typed = dict(zip(form.inputs, [licence, "45"], strict=True))
    held = await office.told(CHECKER, office.slack.submit(CHECKER, form, typed))
    await office.slack.click(CHECKER, held, "Accept anyway")
    await office.slack.until(lambda: len(share.filed()) == 2)
    assert licence in words_in(share.reports / share.filed()[0])
    assert office.cli.sql("SELECT minutes, entered FROM answers") == [(45, 45)]


@pytest.mark.parametrize("what", [["26GT301"], ["--person", "checker"]], ids=["project", "person"])
async def test_erasure_reaches_what_waits_for_that_button(office, what):
    _, card = await asked(office, deliver())
    await office.slack.until(lambda: "Filed as" in card.shown)
    form = await office.form(CHECKER, card, "Accept")
    await change_rule(office)
    typed = dict(zip(form.inputs, ["Zanzibar " + "é" * 290, "45"], strict=True))
    await office.told(CHECKER, office.slack.submit(CHECKER, form, typed))
    await office.ask(CHECKER, HARBOR, "Which limit holds now?")
    await office.settled()
    kept = "SELECT count(*) FROM memos WHERE body LIKE '%Zanzibar%'"
    assert office.cli.sql(kept) == [(1,)]
    office.cli.ok("--as", "owner", "erase", *what, "--yes")
    assert office.cli.sql(kept) == [(0,)]


def test_a_revision_that_follows_a_recalled_one_is_not_called_recalled(scanned):
    first = scanned.ok("--as", "tech", *NOTE, "{weather: Dry}")["answer"]
    scanned.ok("--as", "checker", "accept", first, "--values", "{seal: PE 1}")
    second = scanned.ok("--as", "tech", *NOTE, "{weather: Wet}", "--revises", first)["answer"]
    scanned.ok("--as", "geo-lead", "rule", "recall", "R-07", "v1", "Too loose")
    card = scanned("answer", second).out
    assert "Follows recalled revision 1" in card and "Recalled" not in card
    assert "Recalled, and waiting" in scanned("answer", first).out


def test_an_edited_accepted_copy_is_a_clean_draft(scanned, share):
    id = scanned.ok("--as", "tech", *NOTE, "{weather: Dry}")["answer"]
    files = scanned.ok("--as", "checker", "accept", id, "--values", "{seal: PE 1}")["files"]
    text = (share.harbor / files[-1]["path"]).read_text()
    (share.harbor / "mine.md").write_text(text.replace("Dry", "Wet"))
    made = scanned.ok("--as", "tech", "submit", id, "--path", "mine.md")
    text = (share.harbor / made["files"][0]["path"]).read_text()
    assert "Accepted by" not in text and "- Seal: –" in text and "revision 2" in text
    [(body,)] = scanned.sql("SELECT body FROM deliverables WHERE id = ?", made["answer"])
    assert json.loads(body)["cover"]["changes"] == ["Removed: - Weather: Dry", "Added: - Weather: Wet"]


def test_an_edited_word_draft_bears_its_new_revision(scanned, share):
    id = scanned.ok("--as", "tech", "fill", "density-report", "26GT301", json.dumps(FIELDS))["answer"]
    document = docx.Document(share.reports / DRAFT)
    document.add_paragraph("Drained.")
    document.save(share.harbor / "mine.docx")
    scanned.ok("--as", "tech", "submit", id, "--path", "mine.docx")
    words = words_in(share.reports / DRAFT.replace("r1", "r2"))
    assert set(re.findall(r"(?i)\brev(?:ision|\.)?\s(\d)", words)) == {"2"}


async def test_chat_is_not_told_to_use_the_command_line(office, monkeypatch):
    _, card = await asked(office, deliver())
    said, real = [], Context.ask_for
    monkeypatch.setattr(Context, "ask_for", lambda *given: said.append(given[2]) or real(*given))
    await office.form(CHECKER, card, "Accept")
    assert said == ["Press Accept… to sign it."]
