"""A text and a setting that give different numbers are questioned wherever a rule is written."""

import asyncio
import time
from contextlib import closing

import pytest

from bot import gate
from bot.commands.context import Caller
from storage import outbox
from tests.bot.commands.proposals.test_authors import propose_from
from tests.fakes.claude import Use
from tests.support.world import FIRM, HARBOR, TECH, database_of, in_days
from tree.readers import check_envelope
from tree.rule_numbers import half_edited
from tree.rules import Rule, Setting
from tree.times import DAY

NEW = "Subgrade must reach 100 % compaction."
QUESTION = "The text says 100 %, but the setting is compaction.min=98."


def limit(cli):
    rule = cli.rules("26GT301")["R-30"]
    return rule["text"].split()[3], rule["sets"]["compaction.min"]


@pytest.mark.parametrize(
    ("flag", "result"),
    [("--use-text", ("100", "100")), ("--use-setting", ("98", "98")), ("--keep-both", ("100", "98"))],
)
def test_an_edit_is_questioned_and_each_flag_is_a_way_out(acme, flag, result):
    edit = ("rule", "edit", "R-30", f"{NEW} Always.")
    error = acme.refused(*edit)
    assert QUESTION in error and flag in error and acme.ok("proposals")["proposals"] == []
    id = acme.ok(*edit, flag)["proposal"]
    assert (QUESTION in acme("proposal", id).out) == (flag == "--keep-both")
    acme.ok("--as", "owner", "approve", id, "--unchecked")
    assert limit(acme) == result


def test_a_new_setting_under_the_old_text_is_questioned_too(acme):
    edit = ("rule", "edit", "R-30", "--sets", "compaction.min=100")
    assert "The text says 98 %" in acme.refused(*edit)
    assert "change nothing" in acme.refused(*edit, "--use-text")
    assert "only one" in acme(*edit, "--use-text", "--keep-both").err


@pytest.mark.parametrize(
    ("value", "text", "new_value", "kept"),
    [
        ("no", "A test is required. No report passes without one.", "no", "setting"),
        ("US", "Use SI, and no longer US.", "US", "setting"),
        ("2027-03-01", "Finish by 2027-03-01.", "2027-03-01", "setting"),
        ("1 March", "Finish by 1 April.", "1 March", "setting"),
        ("A, B", "Take A, B and C.", "a, b", "setting"),
        ("98", "Compaction is not tested.", "98", "setting"),
        ("98", "Always reach 98 %.", "98", ""),
        ("2 coats", "Apply 2 coats.", "2 coats", ""),
        ("yes", "As  before.", "yes", ""),
        ("yes", "As before.", "no", "text"),
        ("yes", "No test is needed.", "no", ""),
        ("8", "As before.", "10", ""),
    ],
)
def test_an_edit_of_one_half_is_asked_about_unless_the_number_is_found(value, text, new_value, kept):
    earlier = Rule("R-1", 1, "geo", "As before.", Setting("key", value))
    found = half_edited(Rule("R-1", 2, "geo", text, Setting("key", new_value)), earlier)
    assert (found.kept if found else "") == kept


def test_the_author_answers_for_a_kept_setting_and_the_approver_sees_it(acme, tmp_path):
    asked, edit = "the setting stays units.density=US", ("rule", "edit", "R-01", "Give densities in kg/m³.")
    assert asked in acme.refused(*edit) and asked in acme.refused(*edit, "--use-text")
    file = tmp_path / "firm.yaml"
    file.write_text(FIRM.read_text().replace("densities in pcf", "densities in SI"))
    assert asked in acme.refused("apply", file)
    card = " ".join(acme("proposal", acme.ok(*edit, "--keep-both")["proposal"]).out.split())
    assert asked in card and "passed" not in card
    assert "Not checked: whether the text of R-01 means units.density=US." in card


async def test_a_button_turns_a_kept_no_into_yes(office):
    rule = ("rule", "propose", "26GT301", "A holiday test is not required.", "--sets", "holiday=no")
    await asyncio.to_thread(office.cli.land, "tech", "geo-lead", *rule)
    (id,) = (id for id, one in office.cli.rules("26GT301").items() if one["text"] == rule[3])
    edit = office.slack.command(TECH, HARBOR, f'rule edit {id} "A holiday test is required."')
    asked = await office.told(TECH, edit)
    assert "It is still no" in asked.shown
    await office.click(TECH, asked, "Set it to yes")
    assert "is required. (holiday=yes)" in office.cli("proposal", "P-2").out


def test_a_firm_file_is_questioned(acme, tmp_path):
    file = tmp_path / "firm.yaml"
    file.write_text(FIRM.read_text().replace("reach 98 %", "reach 100 %"))
    planned = acme("plan", file)
    assert planned.status == 1 and QUESTION in planned.out + planned.err
    assert QUESTION in acme("check", file).out and QUESTION in acme.refused("apply", file)
    acme.ok("--as", "owner", "approve", acme.ok("apply", file, "--keep-both")["proposal"], "--unchecked")
    assert acme.ok("plan", file)["changes"] == []


def test_a_first_load_says_so_and_takes_a_flag(cli, tmp_path):
    file = tmp_path / "firm.yaml"
    file.write_text(FIRM.read_text().replace("reach 98 %", "reach 100 %"))
    assert QUESTION in cli("plan", file).out
    cli.ok("apply", file, "--use-text")
    assert limit(cli) == ("100", "100")


async def test_the_form_closes_on_buttons_that_hold_what_was_typed(office):
    await propose_from(office, TECH, NEW)
    (form,) = await office.slack.until(lambda: office.slack.modals(TECH))
    filled = {"Setting, such as units.density=US": "compaction.min=98"}
    asked = await office.told(TECH, office.slack.submit(TECH, form, filled))
    assert QUESTION in asked.shown
    await office.click(TECH, asked, "Set it to 100")
    assert f"{NEW} (compaction.min=100)" in office.cli("proposal", "P-1").out


async def test_claudes_proposal_puts_the_question_to_the_asker(office):
    office.claude.script(Use("rules_propose", {"text": NEW, "sets": "compaction.min=98"}), "I asked you.")
    await office.ask(TECH, HARBOR, "Remember that")
    assert office.cli.ok("proposals")["proposals"] == []
    await office.click(TECH, await office.card(TECH, QUESTION), "Make the text say 98")
    assert "reach 98 % compaction. (compaction.min=98)" in office.cli("proposal", "P-1").out


@pytest.mark.parametrize(
    ("text", "sets"),
    [("Iron must be under 2000.", "iron.top=200"), ("2 mg/L in any of the 3 samples.", "copper.max=3")],
)
def test_neither_a_year_nor_a_count_hides_a_disagreement(acme, text, sets):
    assert "The text says 2" in acme.refused("rule", "propose", "geo", text, "--sets", sets, "--new-key")


def test_a_text_that_starts_later_is_questioned_and_a_later_edit_is_told_of_it(acme):
    edit = ("rule", "edit", "R-30", f"From {in_days(30)} reach 100 %.", "--use-text")
    assert f"--effective {in_days(30)}" in acme.refused(*edit)
    at_once = acme.ok(*edit, "--effective", in_days(0))["proposal"]
    assert "would apply before then" in acme("proposal", at_once).out
    acme.ok("--as", "owner", "approve", acme.ok(*edit, "--effective", in_days(30))["proposal"], "--unchecked")
    assert f"approved to start on {in_days(30)}" in acme.refused("rule", "edit", "R-30", "Always reach 98 %.")
    reworded = acme("rule", "edit", "R-30", f"From {in_days(30)} always reach 100 %.").out
    assert "takes the place of that version" in reworded and "--current" in reworded


def test_a_setting_that_no_check_could_read_is_questioned(acme, tmp_path):
    task = "{fields: [a], checks: [{name: C, test: 'a < setting(\"germs.max\")'}]}"
    id = acme.ok("task", "define", "geo", "density-report", task)["proposal"]
    assert "a: A; number" in acme("proposal", id).out
    acme.ok("--as", "owner", "approve", id, "--unchecked")
    propose = ("rule", "propose", "geo", "Under 1,000.", "--sets", "germs.max=1,000", "--new-key")
    assert "could be 1000 or 1.000" in acme.refused(*propose)
    file = tmp_path / "firm.yaml"
    file.write_text("key: a\nrules: [{text: Few., sets: {germs.max: '1,000'}}]")
    assert "could be 1000 or 1.000" in acme("check", file).out


def test_a_task_type_is_typed_again_at_approval(acme, monkeypatch):
    task = "{fields: [{key: a, type: section}], checks: [{name: C, test: a > 1}]}"
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("storage.firm_file.deliverables.faults", lambda *_: ())
        id = acme.ok("task", "define", "geo", "density-report", task)["proposal"]
    assert "could give no verdict" in acme.refused("--as", "owner", "approve", id, "--unchecked")


@pytest.mark.parametrize("text", ["Subgrade must be fully compacted.", "Reach 98 %, or 100 % from now on."])
def test_an_edit_that_drops_the_number_or_adds_a_rival_is_questioned(acme, text):
    edit = ("rule", "edit", "R-30", text)
    assert "but the setting is compaction.min=98" in acme.refused(*edit)
    assert "but the setting is" in acme("proposal", acme.ok(*edit, "--keep-both")["proposal"]).out


def test_a_text_with_no_number_cannot_give_the_setting_one(acme):
    edit = ("rule", "edit", "R-30", "Subgrade must be fully compacted.")
    assert "no longer" in acme.refused(*edit, "--use-text")
    acme.ok(*edit, "--sets", "compaction.min=100")


@pytest.mark.parametrize("how", ["command", "file"])
def test_todays_wording_is_edited_alone_while_a_later_one_is_scheduled(acme, tmp_path, monkeypatch, how):
    def approved(*argv):
        id = acme.ok(*argv)["proposal"]
        card = acme("proposal", id).out
        acme.ok("--as", "owner", "approve", id, "--unchecked")
        return card

    file, was = tmp_path / "firm.yaml", acme.rules("26GT301")["R-30"]["text"]
    approved("rule", "edit", "R-30", NEW, "--use-text", "--effective", in_days(30))
    edit = ("rule", "edit", "R-30", "Subbase must reach 98 % compaction.")
    assert "--current" in acme.refused(*edit)
    assert "setting is compaction.min=98" in acme.refused(*edit[:3], NEW, "--current")
    acme.ok("export", file)
    file.write_text(file.read_text().replace(was, edit[3]))
    card = approved(*edit, "--current") if how == "command" else approved("apply", file)
    assert f"Old: {was}" in card and "Add R-30" not in card and "Question" not in card
    assert acme.rules("26GT301")["R-30"]["text"] == edit[3] and limit(acme) == ("98", "98")
    acme.ok("export", tmp_path / "after.yaml")
    assert acme.ok("plan", tmp_path / "after.yaml")["changes"] == []
    later = time.time() + 32 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    assert limit(acme) == ("100", "100")
    acme.ok("audit", "verify")


def test_a_unit_clash_with_a_setting_is_told_to_whoever_brings_it_about(acme, tmp_path):
    task = "{fields: [{key: a, unit: psi}], checks: [{name: C, test: 'a > setting(\"load.min\")'}]}"
    acme.ok(
        "--as", "owner", "approve", acme.ok("task", "define", "geo", "cube", task)["proposal"], "--unchecked"
    )
    file, clash = tmp_path / "firm.yaml", "Units of geo/cube in 26GT301"
    id = acme.ok("rule", "propose", "26GT301", "Bear 30 MPa.", "--sets", "load.min=30 MPa", "--new-key")[
        "proposal"
    ]
    assert clash in acme("proposal", id).out
    acme.ok("--as", "owner", "approve", id, "--unchecked")
    acme.ok("export", file)
    assert all(clash in acme(verb, file).out for verb in ("check", "plan", "apply"))
    file.write_text(file.read_text().replace("unit: psi", "unit: ksi"))
    assert all(clash in acme(verb, file).out for verb in ("plan", "apply"))
    file.write_text(file.read_text().replace("unit: ksi", "unit: MPa"))
    assert "Units of" not in acme("plan", file).out


def test_a_limit_that_is_only_in_the_text_is_asked_about(acme):
    propose = ("rule", "propose", "26GT301", acme.rules("26GT301")["R-30"]["text"].replace("98", "99"))
    assert "--sets compaction.min=VALUE" in acme.refused(*propose)
    assert acme.ok(*propose, "--sets", "none")["proposal"]


def test_going_by_the_text_never_keeps_a_unit_that_the_text_has_left(acme):
    propose = ("rule", "propose", "geo", "--sets", "dft.min=250 µm", "--new-key", "--use-text")
    assert "which unit" in acme.refused(*propose, "Film must reach 12 thou.")
    id = acme.ok(*propose, "Film must reach 12 mils.")["proposal"]
    assert "(dft.min=12 mils)" in acme("proposal", id).out


def test_the_card_of_a_new_task_type_with_a_unit_clash_may_be_sent(acme):
    task = "{fields: [{key: a, unit: psi}], checks: [{name: C, test: 'a > setting(\"load.min\")'}]}"
    rule = acme.ok("rule", "propose", "geo", "Bear 30 MPa.", "--sets", "load.min=30 MPa", "--new-key")
    acme.ok("--as", "owner", "approve", rule["proposal"], "--unchecked")
    id = acme.ok("task", "define", "geo", "cube", task)["proposal"]
    assert "Units of geo/cube" in acme("proposal", id).out
    with closing(database_of(acme.home)) as database, database.transaction() as tx:
        org = gate.context(tx, Caller(org="acme"), time.time()).org
        cards = outbox.about(tx, "acme", id)
    assert cards
    for card in cards:
        check_envelope(org, card.envelope, None, time.time())
