"""The cards about a changed task type say what has changed, in the lead's words."""

from dataclasses import replace

from bot.commands.proposals.change_facts import old_and_new
from bot.commands.task_types.cards import as_worded
from storage.documents.examples.plan import Plan, PlannedField
from tree.deliverables.spec import Field, Spec, Template
from tree.review_steps import Step


def test_a_tag_is_shown_as_its_label():
    plan = Plan(name="T", fields=[PlannedField(key="due", label="Report due")])
    assert (
        as_worded("By {{ due|upper }}{% if a %}, [due] [sic]", plan) == "By [Report due], [Report due] [sic]"
    )


def test_the_approver_is_shown_only_what_differs():
    fee, step = Field("fee", "Fee", "number"), Step("Partner", "lead", "fee > 10000")
    old = Spec((fee,), review=(step,), docx=Template("t.docx", "a", "", "Dear all / Pay. / Yours"))
    new = Spec(
        (fee, Field("deposit", "Deposit")),
        review=(replace(step, when="fee > 5000"),),
        docx=Template("t.docx", "b", "", "Dear all / Pay [Deposit]. / Yours"),
    )
    shown = old_and_new(old, new)
    assert "Added: Field deposit" in shown and "Old: “Pay.”\nNew: “Pay [Deposit].”" in shown
    assert [line[:3] for line in shown.splitlines() if "fee > " in line] == ["Old", "New"]
    assert "Field fee" not in shown and "Dear all" not in shown


FIRM = """
key: lab
people: {ola: [slack:U0OLA], rev: [slack:U0REV]}
grants: {owner: [ola, rev], member: [ola], reviewer: [rev]}
lines:
  - key: water
    storage_root: JOBS
    key_pattern: "{YY}B{NNN}_{Name}"
    tasks:
      - {key: terms, template: Write., deliverable: {fields: [client, MORE]}}
"""


def test_a_letter_with_no_checks_is_held_with_no_word_of_a_verdict(cli, tmp_path):
    (tmp_path / "jobs" / "26B001_Spa").mkdir(parents=True)
    firm, file = FIRM.replace("JOBS", str(tmp_path / "jobs")), tmp_path / "firm.yaml"
    file.write_text(firm.replace(", MORE", ""))
    cli.ok("apply", file)
    cli.ok("scan")
    cli.ok("--as", "ola", "fill", "terms", "26B001", "{client: Ann}")
    file.write_text(firm.replace("MORE", '{key: deposit, type: number, unit: "%"}'))
    cli.land("ola", "rev", "apply", file)
    accept = ("--as", "rev", "accept", cli.sql("SELECT id FROM answers")[0][0])
    held = cli(*accept)
    said = " ".join((held.out + held.err).split())
    assert "The fields have changed" in said and "Its values would no longer make a document" in said
    assert "verdict" not in said
    cli.ok(*accept, "--anyway")
