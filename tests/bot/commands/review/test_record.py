"""Which document a piece of work becomes, and what its authors and reviewers are told about it."""

import asyncio
import json
import os
import re
import time
import zipfile
from pathlib import Path

import pytest

from bot import gate
from bot.commands.context import Caller
from bot.commands.deliverables import revisions
from bot.commands.review.queue import watch_reviews
from tests.fakes.claude import FakeClaude, Say
from tests.support.deliverable_firm import ASKING, FIELDS, accept, cards
from tests.support.drafts import SIGNED, filled, handed_in
from tests.support.drafts import firm_file as firm_file
from tests.support.sample_files import pdf
from tests.support.world import CHECKER, GEO, HARBOR, LEAD, TECH, database_of
from tree.times import DAY


async def reported(office, reply, thread=None, number=1):
    office.claude.script(reply)
    sent = await office.slack.mention(TECH, HARBOR, ASKING, thread)
    return (await cards(office, HARBOR, thread or sent.ts, number))[-1]


def waiting(cli):
    return [card["title"][-18:] for card in cli.ok("--as", "checker", "waiting")["waiting"]]


async def test_a_second_report_in_a_thread_is_a_revision_only_beyond_doubt(office):
    thread = (await reported(office, handed_in())).thread
    await reported(office, handed_in(tested="2026-09-16"), thread, 2)
    await reported(office, handed_in("correction", dry_density="113.9"), thread, 3)
    assert waiting(office.cli) == ["DR-002, revision 1", "DR-001, revision 2"]

    unsure = await reported(office, handed_in("correction", tested="2026-09-17"), thread, 4)
    assert unsure.buttons == ["New document", "Correct 26GT301-DR-001", "Correct 26GT301-DR-002", "Why?"]
    await office.slack.click(TECH, unsure, "Correct 26GT301-DR-002")
    made = (await cards(office, HARBOR, thread, 5))[-1]
    assert "DR-002, revision 2" in made.shown and "tech with Claude" in made.shown
    await office.slack.until(lambda: "Made into a document" in unsure.shown)

    unsaid = await reported(office, handed_in(), thread, 6)
    assert "a new document, or a correction" in unsaid.shown
    await office.slack.click(TECH, unsaid, "New document")
    await cards(office, HARBOR, thread, 7)
    assert waiting(office.cli) == ["DR-001, revision 2", "DR-002, revision 2", "DR-003, revision 1"]
    await office.slack.mention(TECH, HARBOR, "submit", thread, [office.slack.file("mine.md", b"Mine")])
    assert await office.card(TECH, "more than one document")
    office.cli.ok("audit", "verify")


@pytest.mark.parametrize("other", [{"proctor": "P-2"}, {"max_density": "116.1", "dry_density": "113.9"}])
async def test_claudes_word_does_not_replace_other_work_of_the_same_day(office, other):
    thread = (await reported(office, handed_in())).thread
    asked = await reported(office, handed_in("correction", **other), thread, 2)
    assert "a new document, or a correction" in asked.shown and waiting(office.cli) == ["DR-001, revision 1"]


async def test_a_colleagues_objection_outlasts_claudes_revision(office):
    thread = (await reported(office, handed_in())).thread
    await office.slack.say(LEAD, HARBOR, "Stop, the gauge was broken", thread)
    card = await reported(office, handed_in("correction", remarks="Good colour."), thread, 2)
    await office.settled()
    held = (await accept(office, CHECKER, card)).shown
    assert "Not accepted yet" in held and "the gauge was broken" in held


async def test_a_thread_that_was_not_read_is_no_warning_passed_over(office):
    await reported(office, handed_in())
    [(id,)] = office.cli.sql("SELECT id FROM deliverables")
    await office.run("--as", "checker", "accept", id)
    history = office.cli("why", id).out
    assert "Thread not read" in history and "passed over" not in history


async def test_a_return_during_a_pause_reaches_the_author(office):
    await reported(office, handed_in())
    [(id,)] = office.cli.sql("SELECT id FROM answers")
    await office.run("--as", "geo-lead", "pause", "26GT301", "Audit")
    await office.command(CHECKER, HARBOR, f"return {id} Name the retest.")
    told = await office.card(TECH, "Name the retest.")
    assert "is paused" in told.shown and "Edit values…" in told.buttons


async def test_a_recalled_answer_waits_with_its_reason_and_its_author_hears(office):
    card = await office.ask(TECH, HARBOR, "Does it pass?")
    await office.settled()
    [(id,)] = office.cli.sql("SELECT id FROM answers")
    await office.run("--as", "checker", "accept", id)
    await office.run("--as", "geo-lead", "rule", "recall", "R-07", "v1", "Too loose")
    assert "Too loose" in (await office.card(TECH, "Your work was recalled")).shown
    await office.slack.until(lambda: "Recalled by geo-lead" in card.shown and "Accept" in card.buttons)
    [queued] = office.cli.ok("--as", "checker", "waiting")["waiting"]
    assert "geo-lead" in queued["text"] and "Too loose" in queued["text"]
    await office.run("--as", "owner", "erase", "--answer", id, "--yes")
    assert "Too loose" not in office.cli("why", id).out and waiting(office.cli) == []
    office.cli.ok("audit", "verify")


async def test_a_document_asked_for_in_a_lines_channel_gets_a_project(office):
    menu = await office.command(TECH, GEO, "fill density-report")
    assert menu.buttons == ["26GT302 Cedar Bridge…", "26GT301 Harbor Road…"]
    form = await office.form(TECH, menu, "26GT301 Harbor Road…")
    assert "For 26GT301 Harbor Road" in form.shown and ">= 98 % [R-30]" in form.shown
    await office.slack.submit(
        TECH, form, dict(zip(form.inputs, ["2026-09-15", "Q", "Z", "1", "Q", "Z"], strict=True))
    )
    assert list(form.errors) == ["Maximum dry density (pcf)"]
    assert office.cli("--as", "tech", "fill", "density-report", "geo", json.dumps(FIELDS)).status == 2

    office.claude.script(handed_in(), "Which project?")
    await office.slack.click(TECH, await office.refused(TECH, GEO, ASKING), "Geotechnical in general")
    await office.slack.until(lambda: len(office.claude.requests) == 2)
    assert "belongs to a project" in str(office.claude.requests[1]["messages"][-1])
    await office.settled()
    assert office.cli.sql("SELECT id FROM deliverables") == []


async def test_reports_at_once_are_each_written_once(office, monkeypatch):
    written, real = [], revisions.laid_out
    monkeypatch.setattr(revisions, "laid_out", lambda *given: written.append(1) or real(*given))
    office.claude.default = handed_in()
    typed = f"fill density-report {json.dumps(FIELDS)}"
    await asyncio.gather(
        *(office.slack.mention(TECH, HARBOR, ASKING) for _ in range(3)),
        *(office.slack.command(TECH, HARBOR, typed) for _ in range(3)),
    )
    await office.slack.until(lambda: len(office.cli.sql("SELECT DISTINCT number FROM deliverables")) == 6, 30)
    assert len(written) == 6


def test_whoever_edits_a_value_is_not_its_preparer(scanned, share):
    id = filled(scanned, "--revises", filled(scanned), who="checker", values={"gauge": "NG-3"})
    card, text = scanned("answer", id).out, (share.reports / share.filed()[1]).read_text()
    assert "by tech" in text and "Revision 2 made by checker" in text
    assert re.findall(r"(?:Prepared|made) by\W+(\w+)", card) == ["tech", "checker"]


def test_a_project_whose_folder_is_not_linked_yet_gets_no_number(acme, share):
    share.reports.mkdir()
    (share.reports / "26GT301-DR-040.pdf").write_text("Issued")
    kept = acme("--as", "tech", "fill", "density-report", "26GT301", json.dumps(FIELDS), "--json")
    id = json.loads(kept.out)["answer"]
    assert kept.status == 1 and "not linked" in acme.refused("--as", "tech", "finish", id)
    assert id in str(acme.ok("--as", "tech", "waiting")) and id not in str(
        acme.ok("--as", "checker", "waiting")
    )
    acme.ok("scan")
    assert acme.ok("--as", "tech", "finish", id)["number"] == "26GT301-DR-041"
    assert acme.ok("--as", "tech", "waiting")["waiting"] == []
    assert "done already" in acme.refused("--as", "tech", "finish", id)
    acme.ok("--as", "owner", "erase", "--answer", id, "--yes")
    assert "NG-2" not in str(acme.sql("SELECT body FROM deliverables"))


def test_a_file_edited_from_a_draft_under_an_older_rule_is_refused(scanned, share):
    first = filled(scanned)
    proposal = scanned.ok("rule", "edit", "R-30", "Reach 96 %.", "--sets", "compaction.min=96")["proposal"]
    scanned.ok("--as", "quality", "approve", proposal, "--unchecked")
    second = filled(scanned, "--revises", first)
    refusal = scanned.refused("--as", "tech", "submit", second, "--path", f"Reports/{share.filed()[0]}")
    assert "shows compaction.min=98, but the latest draft was checked against compaction.min=96" in refusal


def test_a_submitted_pdf_is_left_whole_and_gets_a_sheet_that_names_its_reviewer(scanned, share):
    submitting = ("--as", "tech", "submit", filled(scanned), "--path", "mine.pdf")
    (share.harbor / "mine.pdf").write_bytes(pdf("DRAFT - not reviewed"))
    assert "remove those words" in scanned.refused(*submitting)
    (share.harbor / "mine.pdf").write_bytes(data := pdf("The report"))
    id = scanned.ok(*submitting)["answer"]
    for _ in range(2):
        accepted = scanned.ok("--as", "checker", "accept", id, "--anyway")  # its draft failed
        files = {one["copy"]: one["path"] for one in accepted["files"]}
        assert (share.harbor / files["accepted"]).read_bytes() == data
        assert "Accepted by checker" in (share.harbor / files["signature"]).read_text()
        scanned.ok("--as", "geo-lead", "rule", "recall", "R-30", "v1", "Look again")


def test_a_file_may_cite_another_document_but_not_be_one(scanned, share):
    scanned.ok("--as", "checker", "accept", filled(scanned), "--values", SIGNED)
    submitting = ("--as", "tech", "submit", filled(scanned), "--path", "mine.md")
    accepted, _, own = ((share.reports / name).read_text() for name in share.filed())
    (share.harbor / "mine.md").write_text(f"{accepted}\nSee 26GT301-DR-002.")
    assert "bears the number 26GT301-DR-001" in scanned.refused(*submitting)
    (share.harbor / "mine.md").write_text(f"Follows 26GT301-DR-001.\n\n{own}")
    scanned.ok(*submitting)
    assert "Code has checked nothing in it" in scanned("--as", "checker", "waiting").out


def test_a_second_acceptance_has_its_own_name_and_minutes_and_is_one_document(scanned):
    id, accepting = filled(scanned), ("--as", "checker", "accept", "--values", SIGNED)
    scanned.ok(*accepting, id, "--minutes", "40")
    scanned.ok("--as", "geo-lead", "rule", "recall", "R-30", "v1", "Look again")
    said = scanned(*accepting, id, "--minutes", "2").out
    assert said.index("_r1_accepted_after_recall.md") < said.index("Recalled, so do not use it")
    assert "checker, 2 minutes (42 minutes in all)" in scanned("why", id).out
    scanned.ok(*accepting, filled(scanned, "--revises", id, values={"gauge": "NG-3"}))
    assert "2 accepted, with 1 deliverable." in scanned("--as", "geo-lead", "rule", "used", "R-30").out


async def test_an_edit_of_claudes_draft_keeps_its_name_and_the_warning_about_its_source(office):
    card = await reported(office, handed_in())
    await office.slack.edit(HARBOR, card.thread, ASKING.replace("112.3", "121.3"))
    await office.slack.until(lambda: "was edited" in card.shown)
    [(id,)] = office.cli.sql("SELECT id FROM answers")
    await office.run("--as", "tech", "fill", "density-report", "26GT301", "{gauge: NG-3}", "--revises", id)
    told = await office.card(CHECKER, "revision 2")
    assert "was edited" in told.shown and "tech with Claude" in told.shown
    assert "was edited" in office.cli("why", id).out


async def test_reviewers_are_reminded_of_a_recalled_answer_three_times(office):
    await office.ask(TECH, HARBOR, "Does it pass?")
    await office.settled()
    [(id,)] = office.cli.sql("SELECT id FROM answers")
    await office.run("--as", "checker", "accept", id)
    await office.run("--as", "geo-lead", "rule", "recall", "R-07", "v1", "Too loose")
    database, reminded = database_of(Path(os.environ["LOADPATH_HOME"])), []
    for days in (0.5, 1, 2, 3, 7, 30):
        with database.transaction(writes=True) as tx:
            ctx = gate.context(tx, Caller.system("acme"), time.time() + days * DAY)
            watch_reviews(ctx)
            reminded += [days] if ctx.details.get("reminded") == [id] else []
    database.close()
    assert reminded == [1, 3, 7]
    assert "Too loose" in str(office.cli.sql("SELECT message FROM notices WHERE message LIKE '%Reminder%'"))


def test_a_recalls_reason_leaves_a_restricted_project_only_when_that_is_confirmed(scanned):
    for node in ("26GT301", "26GT302"):
        made = scanned.ok("--as", "tech", "fill", "density-report", node, json.dumps(FIELDS))["answer"]
        scanned.ok("--as", "checker", "accept", made, "--values", SIGNED)
    scanned.ok("--as", "geo-lead", "restrict", "26GT302")
    recalling = ("--as", "geo-lead", "rule", "recall", "R-07", "v1", "The client's secret")
    assert "outside 26GT302 (restricted)" in scanned(*recalling).err
    assert "secret" not in str(
        scanned.sql("SELECT words FROM log") + scanned.sql("SELECT message FROM notices")
    )
    assert scanned.ok(*recalling, "--node", "26GT302")["recalled"] == [made]
    assert "secret" not in scanned("--as", "checker", "waiting").out
    scanned.ok("--as", "geo-lead", "accept", made, "--values", SIGNED)
    assert len(scanned.ok(*recalling, "--outside")["recalled"]) == 2


async def test_a_reason_typed_in_a_restricted_channel_is_asked_about_too(office):
    made = office.cli.ok("--as", "tech", "fill", "density-report", "26GT302", json.dumps(FIELDS))["answer"]
    await office.run("--as", "checker", "accept", made)
    await office.run("--as", "geo-lead", "restrict", "26GT301")
    await office.slack.command(LEAD, HARBOR, "rule recall R-07 v1 Too loose")
    asked = await office.card(LEAD, "would read what you wrote")
    assert "outside 26GT301 (restricted)" in asked.shown and waiting(office.cli) == []
    await office.slack.click(LEAD, asked, "Show it to them all")
    await office.card(CHECKER, "Too loose")


@pytest.mark.parametrize("recalled", [False, True])
def test_a_pdf_of_an_accepted_copy_is_no_new_revision(scanned, share, recalled):
    id = filled(scanned)
    scanned.ok("--as", "checker", "accept", id, "--values", SIGNED)
    [signature] = re.findall("Accepted by .*", (share.reports / share.filed()[0]).read_text())
    if recalled:
        scanned.ok("--as", "geo-lead", "rule", "recall", "R-30", "v1", "Look again")
    submitting = ("--as", "tech", "submit", id, "--path", "mine.pdf")
    for text, refusal in {
        signature.replace(" by ", "\nby "): "Accepted by checker",
        "Status: ACCEPTED": 'says "ACCEPTED"',
        "26GT301-DR-001 rev. 1": "it would be revision 2",
    }.items():
        (share.harbor / "mine.pdf").write_bytes(pdf(text))
        assert refusal in scanned.refused(*submitting)
    (share.harbor / "mine.pdf").write_bytes(pdf("26GT301-DR-001 rev 2. The checker accepted the lift."))
    id = scanned.ok(*submitting)["answer"]
    scanned.ok("--as", "checker", "accept", id, "--anyway")  # revision 1 failed
    assert scanned("--as", "geo-lead", "costs", "26GT301").out.count(" 1 accepted, at") == 2
    scanned.ok("--as", "geo-lead", "rule", "recall", "R-30", "v1", "Look again")
    card = scanned("answer", id).out
    assert re.search("Recalled signature.*_signature.md", card) and re.search("Recalled copy.*pdf", card)
    assert "accepted, at" not in scanned("--as", "geo-lead", "costs", "26GT301").out


def test_the_changes_of_an_edited_accepted_copy_are_those_of_the_filed_file(scanned, share):
    id = filled(scanned)
    scanned.ok("--as", "checker", "accept", id, "--values", SIGNED)
    (share.harbor / "mine.md").write_text(
        (share.reports / share.filed()[0]).read_text().replace("NG-2", "NG-3")
    )
    card = scanned("answer", scanned.ok("--as", "tech", "submit", id, "--path", "mine.md")["answer"]).out
    assert "NG-3" in card and "ACCEPTED" not in card and "PE 1234" not in card


async def test_the_record_of_an_edit_names_claudes_draft(office, tmp_path, monkeypatch):
    await reported(office, handed_in())
    [(first,)] = office.cli.sql("SELECT id FROM answers")
    id = filled(office.cli, "--revises", first, values={"gauge": "NG-3"})
    why = office.cli("why", id).out
    assert f"from Claude's draft {first}" in why and "tech with Claude" in why
    assert "no model used" not in office.cli("answer", id).out
    monkeypatch.chdir(tmp_path)
    office.cli.ok("--as", "geo-lead", "evidence", id)
    with zipfile.ZipFile(next(tmp_path.glob("evidence*.zip"))) as pack:
        report = pack.read("report.html").decode()
    assert f"s draft {first}" in report and "a person wrote it" not in report


async def test_author_and_reviewer_hear_when_claudes_revision_fails(office):
    await reported(office, handed_in())
    [(id,)] = office.cli.sql("SELECT id FROM answers")
    office.claude.script(Say("", stop="refusal"))
    await office.command(CHECKER, HARBOR, f"return {id} Name the retest.")
    assert "Name the retest." in (await office.card(TECH, "Claude did not revise it")).shown
    assert await office.card(CHECKER, "did not revise the answer that you returned")


async def test_the_command_line_gives_up_on_a_silent_claude(scanned, monkeypatch):
    monkeypatch.setattr("bot.jobs.prose_check.PROPOSAL_SECONDS", 0.2)
    monkeypatch.setattr("bot.jobs.prose_check.QUIET_SECONDS", 0)
    async with FakeClaude() as claude:
        claude.default = Say("Late.", wait=2)
        monkeypatch.setenv("ANTHROPIC_API_KEY", claude.key)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", claude.url)
        said = await asyncio.to_thread(scanned, "rule", "edit", "R-07", "Give every depth in feet.")
    assert "had not replied" in said.out and "is saved" in said.err


async def test_other_rows_do_not_replace_a_report_on_claudes_word(office):
    thread = (await reported(office, handed_in())).thread
    tests = [row | {"test": f"1{row['test']}"} for row in FIELDS["tests"]]
    asked = await reported(office, handed_in("correction", tests=tests), thread, 2)
    assert "a new document, or a correction" in asked.shown


def test_a_recall_says_at_once_that_the_rules_have_changed(scanned):
    scanned.ok("--as", "checker", "accept", filled(scanned), "--values", SIGNED)
    proposal = scanned.ok("rule", "edit", "R-30", "Reach 96 %.", "--sets", "compaction.min=96")["proposal"]
    scanned.ok("--as", "quality", "approve", proposal, "--unchecked")
    scanned.ok("--as", "geo-lead", "rule", "recall", "R-30", "v1", "Changed")
    assert "R-30 v1 is now v2" in str(scanned.sql("SELECT * FROM deliverables"))


def test_a_row_that_would_now_fail_is_told_though_the_verdict_stands(scanned, share):
    id = filled(scanned)
    scanned.land("quality", "owner", "rule", "edit", "R-30", "Reach 100 %.", "--use-text")
    card = scanned("answer", id).out
    assert "not affected" not in card and "compaction.min=100" in card
    scanned.ok("--as", "checker", "accept", id, "--values", SIGNED, "--anyway")
    assert "not every check would come out as shown" in (share.reports / share.filed()[0]).read_text()


def test_a_revision_lists_its_changes_since_the_issued_one(scanned, share):
    first, number = filled(scanned), "26GT301-DR-001"
    accepting = ("--as", "checker", "accept", number, "--values", SIGNED, "--anyway")
    scanned.ok(*accepting)
    second = filled(scanned, "--revises", first, values={"gauge": "NG-3"})
    scanned.ok("--as", "checker", "return", number, "Check the gauge")
    card = scanned("answer", filled(scanned, "--revises", second, values={"gauge": "NG-3"})).out
    scanned.ok(*accepting)
    (accepted,) = (share.reports / name for name in share.filed() if "_r3_accepted" in name)
    for text in (card, accepted.read_text()):
        assert re.search("Since issued revision 1: .*NG-3", text) and "Since revision 2: No value" in text


def test_a_reviewers_number_means_the_recalled_revision_behind_a_returned_one(scanned):
    first, number = filled(scanned), "26GT301-DR-001"
    accepting = ("--as", "checker", "accept", number, "--values", SIGNED)
    scanned.ok(*accepting)
    filled(scanned, "--revises", first, values={"gauge": "NG-3"})
    scanned.ok("--as", "checker", "return", number, "Wrong gauge")
    scanned.ok("--as", "geo-lead", "rule", "recall", "R-30", "v1", "Look again")
    assert "settled" in scanned.refused("--as", "checker", "claim", f"{number}_r2")
    scanned.ok("--as", "checker", "claim", number)
    held = scanned(*accepting)
    assert held.status == 1 and "A correction was tried: revision 2" in held.out + held.err
    assert "_r1_accepted_after_recall" in scanned(*accepting, "--anyway").out
