"""A document is signed in order by different people, and a piece always reaches somebody who can sign it."""

import asyncio
import json
import time
import zipfile

import pytest

from bot import gate
from bot.commands.context import Caller
from bot.commands.task_types.review_steps import steps_in
from bot.commands.upkeep import Upkeep
from storage.database import Database
from storage.documents.writers import pdf
from tests.support import quick_yaml
from tests.support.deliverable_firm import FIELDS, attached, cards, words_in, write_firm
from tests.support.world import CHECKER, HARBOR, TECH, in_days
from tree.errors import BadUsage
from tree.review_steps import Step
from tree.times import DAY

STEPS = [{"name": "Manager", "by": "reviewer"}, {"name": "Partner", "by": "lead", "when": "fee > 10000"}]
FEE = {"key": "fee", "type": "number", "optional": True}
LETTER = {"naming": "Letters/L-{NNN}", "review_minutes": 5, "fields": ["client", FEE], "review": STEPS}


@pytest.fixture
def firm_file(tmp_path, share, monkeypatch):
    """geo-lead is the only lead of 26GT301, and checker and second are its reviewers."""
    monkeypatch.setattr(pdf, "is_installed", lambda: False)
    firm = quick_yaml.load((path := write_firm(tmp_path, share)).read_text())
    geo = firm["lines"][0]
    geo["tasks"][0]["deliverable"]["review"] = [STEPS[0], {"name": "Partner", "by": "lead"}]
    geo["tasks"] += [
        {"key": "letter", "deliverable": LETTER},
        {"key": "headed", "deliverable": LETTER | {"docx": "letterhead", "naming": "Letters/H-{NNN}"}},
    ]
    firm["people"] |= {"second": "slack:U0SECOND", "stand-in": "slack:U0STANDIN"}
    firm["grants"].pop("lead", None)
    geo["grants"] = {"lead": ["geo-lead"], "reviewer": ["checker", "second"], "member": ["tech"]}
    path.write_text(quick_yaml.dump(firm))
    return path


def letter(cli, values="{client: Kestrel, fee: 12500}", *more, by="tech", task="letter"):
    return cli.ok("--as", by, "fill", task, "26GT301", values, *more)["answer"]


def waiting_for(cli, who):
    return [card["title"] for card in cli.ok("--as", who, "waiting")["waiting"]]


def told(cli, words):
    return {reader for reader, message in cli.sql("SELECT reader, message FROM notices") if words in message}


def a_minute_passes(cli, days=0):
    database = Database(cli.home)
    with database.transaction(writes=True) as tx:
        assert not gate.run(tx, Upkeep(), Caller.system("acme"), time.time() + days * DAY).refusal
    database.close()


def test_it_is_final_only_after_the_last_step_and_the_record_knows_each(scanned, share, monkeypatch):
    monkeypatch.chdir(share.root)
    id = letter(scanned, task="headed")
    assert "nobody to sign as Partner" in scanned.refused("--as", "geo-lead", "accept", id)
    assert scanned.ok("--as", "checker", "accept", "h-001", "--minutes", "20")["reviewers"] == ["geo-lead"]
    assert [path.name for path in (share.harbor / "Letters").glob("H*")] == ["H-001_r1_draft.docx"]
    assert "each step takes a different person" in scanned.refused("--as", "checker", "accept", id)
    assert "have to be a lead" in scanned.refused("--as", "second", "accept", id)
    scanned.ok("--as", "geo-lead", "accept", id)
    lines = words_in(share.harbor / "Letters/H-001_r1_accepted.docx").splitlines()
    assert [line.partition(",")[0] for line in lines[lines.index("Manager") :][:4:2]] == [
        "Manager",
        "Partner",
    ]
    assert "Accepted by" not in lines and not any(line.startswith("Review record") for line in lines)
    costs = scanned.ok("costs", "26GT301")
    assert (costs["review_minutes"], costs["accepted_deliverables"]) == (25, 1)
    scanned.ok("--as", "geo-lead", "evidence", "H-001")
    with zipfile.ZipFile(next(share.root.glob("evidence*.zip"))) as pack:
        report = pack.read("report.html").decode()
    assert "<b>Signed as Manager" in report and "<b>Accepted as Partner" in report
    scanned.ok("audit", "verify")
    scanned.sql("UPDATE review_events SET step = 'Partner' WHERE kind = 'endorsed'")
    assert scanned("audit", "verify").status


def test_a_firms_template_with_one_place_holds_both_signatures(scanned, share):
    id = letter(scanned, json.dumps(FIELDS), task="density-report")
    assert "last step" in scanned.refused("--as", "checker", "accept", id, "--values", "{licence: PE 1}")
    scanned.ok("--as", "checker", "accept", id)
    scanned.ok("--as", "geo-lead", "accept", id, "--values", "{licence: PE 1}")
    words = words_in(share.reports / "26GT301-DR-001_r1_accepted.docx")
    assert "(Manager, " in words and "(Partner)" in words and "PE 1" in words


def test_only_a_value_that_code_read_spares_a_step(scanned, share):
    def is_final_at_once(id):
        return "next_step" not in scanned.ok("--as", "checker", "accept", id, "--anyway")

    assert not is_final_at_once(letter(scanned, "{client: Kestrel}"))
    assert is_final_at_once(letter(scanned, "{client: Kestrel, fee: 10000}"))
    letter(scanned, "{client: Kestrel, fee: 900}")
    draft = share.harbor / "Letters/L-003_r1_draft.md"
    draft.write_text(draft.read_text().replace("900", "90000"))
    edited = scanned.ok("--as", "tech", "submit", "L-003")["answer"]
    assert "was revised while it waited" in scanned("--as", "checker", "accept", "L-003").err
    assert not is_final_at_once(edited)


@pytest.mark.parametrize(
    ("steps", "fault"),
    [
        ("A by reviewer, then B by lead if fees > 1", "There is no field fees"),
        ("A by reviewer, then B by lead if fee + 1", "yes or no"),
        ("A by lead if fee > 1", "Every review step has a condition"),
        ("A by reviewer; a by lead", "Two review steps"),
    ],
)
def test_steps_are_checked_when_they_are_defined(acme, steps, fault):
    assert fault in acme.refused("--as", "tech", "task", "review", "geo", "letter", steps)


def test_steps_are_read_from_a_sentence():
    both = (Step("Manager"), Step("Senior partner", "lead", "max(fee, 1) > 10000"))
    for between in (", then ", " and then ", "; ", "\n", ", "):
        assert (
            steps_in(f"Manager by a reviewer{between}Senior partner by Lead when max(fee, 1) > 10000.")
            == both
        )
    with pytest.raises(BadUsage):
        steps_in("Manager then Partner")


def test_a_step_that_was_added_since_holds_a_waiting_draft(scanned):
    id = letter(scanned, "{client: Kestrel, fee: 5}")
    scanned.land(
        "tech", "geo-lead", "task", "review", "geo", "letter", "Manager by reviewer, Partner by lead"
    )
    assert (
        "would be signed as Manager by reviewer, then Partner" in scanned("--as", "checker", "accept", id).out
    )


def test_a_deputy_and_their_lead_have_one_turn_between_them(scanned):
    scanned.ok("--as", "geo-lead", "delegate", "stand-in", "geo", "--until", in_days(5))
    own = letter(scanned, by="geo-lead")
    assert told(scanned, "Nobody can sign as Partner") >= {"slack:U0STANDIN"}
    scanned.ok("--as", "checker", "accept", own)
    assert "would stand in for" in scanned.refused("--as", "stand-in", "accept", own)
    assert "Nobody can sign as Partner" in scanned.ok("--as", "geo-lead", "waiting")["waiting"][0]["text"]

    other = letter(scanned)
    scanned.ok("--as", "checker", "accept", other)
    scanned.ok("--as", "checker", "review", other, "geo-lead")
    a_minute_passes(scanned)
    assert told(scanned, "whose deputy you are") == {"slack:U0STANDIN"}
    scanned.ok("--as", "stand-in", "accept", other)
    assert scanned.ok("why", other)["signatures"][1]["deputy_for"] == "geo-lead"
    scanned.ok("audit", "verify")


def test_a_piece_goes_to_one_reviewer_and_moves_on_without_them(scanned):
    assert "had a hand in it" in scanned.refused(
        "--as", "tech", "fill", "letter", "26GT301", "{client: K}", "--reviewer", "me"
    )
    id = letter(scanned, "{client: Kestrel}", "--reviewer", "second")
    assert told(scanned, "L-001") == {"slack:U0SECOND"} and not waiting_for(scanned, "checker")
    assert scanned.ok("--as", "second", "pass", id)["reviewers"] == ["checker"]
    scanned.ok("--as", "checker", "claim", id)
    a_minute_passes(scanned, days=2)
    assert not waiting_for(scanned, "second")
    a_minute_passes(scanned, days=3)
    assert waiting_for(scanned, "second")
    scanned.ok("--as", "second", "claim", id)
    scanned.ok("--as", "geo-lead", "revoke", "second", "reviewer", "geo")
    a_minute_passes(scanned)
    assert told(scanned, "who can no longer review it") == {f"slack:{CHECKER}"}
    scanned.ok("audit", "verify")


async def test_an_answer_from_a_direct_message_is_reviewed_and_its_asker_hears(office):
    slack, direct = office.slack, office.slack.dm(TECH)
    slack.add_user("U0SECOND", "Second")
    office.claude.script("Ninety.", "Ninety-eight.")
    sent = await slack.say(TECH, direct, "What is the limit on 26GT301?")
    card = await office.reply(direct, sent.ts)
    assert office.cli.ok("--as", "checker", "waiting")["unreviewed"] == 1
    [one] = office.cli.ok("--as", "checker", "unreviewed")["answers"]
    await slack.click(TECH, card, "Ask for review")
    await office.card(CHECKER, "asks for a review")
    assert (
        office.cli.ok("--as", "checker", "waiting")["unreviewed"]
        == 0
        < len(waiting_for(office.cli, "checker"))
    )
    await office.command(CHECKER, HARBOR, f"return {one['id']} Check the county's limit.")
    revised = (await cards(office, direct, sent.ts, 2))[1]
    await office.settled()
    assert "This is a revision" in revised.shown and not waiting_for(office.cli, "checker")
    assert any("Check the county's limit." in message.shown for message in slack.replies(direct, sent.ts))
    await slack.open_home(TECH)
    assert "Check the county's limit." in (await slack.until(lambda: slack.home(TECH))).shown


async def test_a_file_is_submitted_from_the_form_or_from_any_mention(office):
    slack = office.slack
    slack.add_user("U0SECOND", "Second")
    await office.command(TECH, HARBOR, "fill letter 26GT301 {client: Kestrel, fee: 900}")
    await office.settled()
    [(thread,)] = office.cli.sql("SELECT thread FROM requests WHERE thread != ''")
    [card], [draft] = await cards(office, HARBOR, thread), await attached(office, HARBOR, thread)
    form = await office.form(TECH, card, "Submit a file…")
    await slack.submit(TECH, form, {"Your corrected file": [slack.file("mine.md", draft.data + b"\nOne.\n")]})
    await cards(office, HARBOR, thread, 2)
    file = slack.file("L-001 fixed.md", draft.data + b"\nOne.\n\nTwo.\n")
    offer = await office.told(
        TECH, slack.mention(TECH, HARBOR, "here you go", thread, files=[file]), lambda m: m.buttons
    )
    await slack.click(TECH, offer, "Submit it")
    third = (await cards(office, HARBOR, thread, 3))[2]
    assert "revision 3" in third.shown and "Two." in third.shown and not office.claude.requests

    await slack.open_home(CHECKER)
    await slack.click(CHECKER, await slack.until(lambda: slack.home(CHECKER)), "Show values")
    [opened] = await slack.until(lambda: slack.modals(CHECKER))
    await office.form(CHECKER, opened, "Why?")
    assert "Accept" in slack.modals(CHECKER)[0].buttons
    for who in ("checker", "geo-lead"):
        await asyncio.to_thread(office.cli.ok, "--as", who, "accept", "L-001_r3", "--anyway")
    await slack.until(
        lambda: any("accepted L-001, revision 3" in m.shown for m in slack.replies(HARBOR, thread))
    )


def test_the_card_says_why_a_step_is_taken_or_skipped(scanned):
    for fee, words in (
        (", fee: 12500", ("Why Partner signs", "Fee is over 10000. That comes to 12,500.")),
        (", fee: 900", ("Partner is skipped", "Signs only if Fee is over 10000. That comes to 900.")),
        ("", ("Why Partner signs", "It is not known whether Fee is over 10000. Left blank: Fee.")),
    ):
        letter(scanned, f"{{client: Kestrel{fee}}}")
        assert f"slack:{CHECKER}" in told(scanned, words[0]) & told(scanned, words[1])
