"""Doubtful inputs on each front end: asked about, confirmable, and in the record. And where numbers came from."""

import asyncio
import json
import shutil
from threading import current_thread

from bot.commands.deliverables.field_forms import entered, form_fields
from tests.fakes.claude import Use
from tests.support.deliverable_firm import ASKING, DRAFT, cards, deliver, fields
from tests.support.drafts import asked
from tests.support.world import CHECKER, HARBOR, TECH
from tree.deliverables import formulas
from tree.deliverables.spec import Field

ROW = {"test": "4", "location": "13+50", "dry_density": "112.3"}
FILL = ("--as", "tech", "fill", "density-report", "26GT301")
REPEATS = "row 2 (4 | 13+50 | 112.3) repeats row 1"


def label(form, start):
    return next(label for label in form.inputs if label.startswith(start))


def test_the_command_line_takes_a_full_table(scanned):
    rows = [ROW | {"test": str(number)} for number in range(200)]
    assert scanned.ok(*FILL, json.dumps(fields(tests=rows)))["verdict"] == "fail"


def test_the_command_line_confirms_with_a_flag_and_a_revision_is_not_asked_again(scanned, share):
    values = json.dumps(fields(tests=[ROW, ROW]))
    refusal = scanned.refused(*FILL, values)
    assert REPEATS in refusal and "--anyway" in refusal and not share.reports.exists()
    first = scanned.ok(*FILL, values, "--anyway")["answer"]
    assert "2072-03-04, over 18 months" in scanned.refused(*FILL, "{tested: 2072-03-04}", "--revises", first)
    second = scanned.ok(*FILL, "{gauge: NG-3}", "--revises", first)["answer"]
    assert scanned("--as", "checker", "why", second).out.count("confirmed as right") == 1
    third = scanned.ok(*FILL, json.dumps({"tests": [ROW]}), "--revises", second)["answer"]
    assert "confirmed as right" not in scanned("--as", "checker", "why", third).out


async def test_a_long_table_runs_on_into_further_boxes(office, share):
    rows = [ROW | {"test": str(n), "location": f"{n}+50, 8 ft right of centre"} for n in range(1, 121)]
    _, card = await asked(office, deliver(tests=rows))
    form = await office.form(TECH, card, "Edit values…")
    box = label(form, "Tests, continued (2 of 2)")
    typed = form.inputs[box]["element"]["initial_value"]
    await office.slack.submit(TECH, form, {box: typed.removesuffix("112.3") + "99"})
    await office.slack.until(lambda: len(share.filed()) == 2)
    changed = await office.card(CHECKER, "revision 2")
    assert "112.3 → 99" in changed.shown and changed.shown.count("Dry density in") == 1


async def test_claude_cannot_confirm_what_nobody_was_asked(office, share):
    twice = Use("tasks_deliver", {"fields": fields(tests=[ROW, ROW]), "note": "", "confirmed": True})
    thread, card = await asked(office, twice)
    assert "repeats row 1" in card.markdown and "Verdict" not in card.shown and "Accept" not in card.buttons
    office.claude.script(twice)
    await office.slack.mention(TECH, HARBOR, "Yes, it was tested twice.", thread)
    second = (await cards(office, HARBOR, thread, 2))[1]
    assert "Verdict: FAIL" in second.markdown and "repeats row 1" in str(
        office.claude.requests[-1]["messages"]
    )
    assert f"confirmed as right: Tests: {REPEATS}" in (await office.card(CHECKER, "revision 1")).shown


async def test_claudes_own_work_is_no_source(office, share):
    async def flagged(*uses):
        _, card = await asked(office, *uses, deliver(dry_density="113.9"), text=ASKING)
        return "was given: Dry density 113.9." in card.shown

    assert await flagged(Use("calculate", {"expression": "113.9"}), Use("files_read", {"path": "113.9"}))
    await office.slack.until(lambda: share.filed() == [DRAFT])
    shutil.copy(share.reports / DRAFT, share.harbor / "copy.docx")
    assert await flagged(Use("files_search", {"query": "113.9"}), Use("files_read", {"path": "copy.docx"}))
    assert "113.9" in str(office.claude.requests[-1]["messages"][-1])
    (share.harbor / "Lab/retest.txt").write_text("Test 4 gave 113.9 pcf")
    assert not await flagged(Use("files_search", {"query": "113.9", "path": "Lab"}))
    assert not await flagged(Use("files_read", {"path": "Lab/retest.txt"}))


async def test_a_slack_form_comes_back_with_a_box_to_tick(office, share):
    await office.slack.command(TECH, HARBOR, "fill density-report")
    [form] = await office.slack.until(lambda: office.slack.modals(TECH))
    typed = ["2072-03-04", "NG-2", "P-1", "115.8", "4 | 13+50 | 112.3\n4 | 13+50 | 112.3", "None."]
    await office.slack.submit(TECH, form, dict(zip(form.inputs, typed, strict=True)))
    [form] = office.slack.modals(TECH)
    tick = label(form, "Date of tests is 2072-03-04")
    await office.slack.submit(TECH, form)
    assert "tick the box" in form.errors[tick]
    await office.slack.submit(TECH, form, {tick: True, "Date of tests": "2073-03-04"})
    [form] = office.slack.modals(TECH)
    assert not share.reports.exists()
    await office.slack.submit(TECH, form, {label(form, "Date of tests is 2073-03-04"): True})
    card = await office.card(CHECKER, "revision 1")
    assert "confirmed as right: Date of tests is 2073" in card.shown and REPEATS in card.shown


async def test_a_slack_form_that_is_sent_back_late_loses_nothing(office, monkeypatch):
    await office.slack.command(TECH, HARBOR, "fill density-report")
    [form] = await office.slack.until(lambda: office.slack.modals(TECH))
    monkeypatch.setattr("bot.slack.interactions.ACK_SECONDS", 0)
    typed = ["2072-03-04", "NG-2", "P-1", "115.8", "4 | 13+50 | 112.3", "None."]
    await office.slack.submit(TECH, form, dict(zip(form.inputs, typed, strict=True)))
    told = (await office.card(TECH, "what you typed")).shown
    assert all(text in told for text in (*typed, "over 18 months"))


async def test_no_expression_is_worked_out_under_the_write_lock(office, share, monkeypatch):
    threads, real = set(), formulas.parsed
    monkeypatch.setattr(formulas, "parsed", lambda text: threads.add(current_thread().name) or real(text))
    _, card = await asked(office, Use("calculate", {"expression": "1 + 1"}), deliver())
    await office.slack.submit(TECH, await office.form(TECH, card, "Edit values…"), {"Gauge": "NG-3"})
    await office.card(CHECKER, "revision 2")
    await asyncio.to_thread(
        office.cli.land, "tech", "geo-lead", "rule", "edit", "R-10", "Name the gauge and the weather."
    )
    await office.card(CHECKER, "rules have changed")
    assert threads and not [name for name in threads if name.startswith("writer")]


def test_a_value_too_long_for_a_form_is_named_and_kept():
    table = Field("t", "Tests", "table", columns=(Field("a", "A"),))
    start = {"t": [{"a": "x" * 200}] * 200, "note": "Old"}
    box, _ = form_fields(both := [table, Field("note", "Note")], start)
    assert "Too long to show" in box.label and box.optional
    assert entered(both, start, {"note": "New"}) == start | {"note": "New"}
    assert entered(both, start, {"t": "y"}) == {"t": "y"}


def test_a_submitted_file_is_not_empty_and_its_spacing_is_no_change(scanned, share):
    made = scanned.ok("--as", "tech", "fill", "site-note", "26GT301", "{weather: Dry}")
    submit = ("--as", "tech", "submit", made["answer"], "--path", "mine.md")
    (mine := share.harbor / "mine.md").write_text("\n")
    assert "mine.md is empty" in scanned.refused(*submit)
    text = (share.harbor / made["files"][0]["path"]).read_text("utf-8")
    mine.write_text(text.replace("Dry", "Wet").replace("\n", "  \n").replace("by ", "by\u00a0"), "utf-8")
    [(body,)] = scanned.sql("SELECT body FROM deliverables WHERE id = ?", scanned.ok(*submit)["answer"])
    assert json.loads(body)["cover"]["changes"] == ["Removed: - Weather: Dry", "Added: - Weather: Wet"]
