"""With no key, a placeholder that is named for a review step is that step's place, however the step came."""

import docx
import pytest

from bot.commands.task_types.first_words import plan_from
from bot.commands.task_types.signer_fields import following_steps
from bot.commands.task_types.simple import naming_by_initials, signers_in, with_placeholders
from storage.documents.examples.plan import Line, Place, Plan
from tests.support.deliverable_firm import words_in, write_firm
from tree.deliverables.spec import Field
from tree.deliverables.values import take
from tree.errors import Refused

STEPS = "Manager by reviewer, then Partner by lead"
TEXTS = ["[Sum: money in £] less [Retention]%.", "Manager: [Manager] on [Manager date]", "Partner: [Partner]"]
LINES = [Line(at, "body", text) for at, text in enumerate(TEXTS, 1)]


def placed(plan, steps, lines=LINES):
    return with_placeholders(
        plan.model_copy(update={"review": signers_in(steps)}), lines, False, False, plan.review
    )


def test_steps_take_their_placeholders_and_never_give_them_back_to_the_preparer():
    plan = placed(placed(Plan(name="C"), ""), "Partner, then Manager")
    assert [one.key for one in plan.fields] == ["sum", "retention"]
    assert [one.field for one in plan.places[2:]] == [
        "signature.2.name",
        "signature.2.date",
        "signature.1.name",
    ]
    for steps in ("Manager", "Manager, then Director", ""):
        with pytest.raises(Refused, match="would stay blank"):
            placed(plan, steps)


def test_a_reviewers_placeholder_stays_a_signers_when_steps_are_added():
    lines = [Line(1, "body", "[Client] [Reviewer] [Partner’s name]")]
    plan = placed(placed(Plan(name="C"), "", lines), STEPS, lines)
    assert [one.field for one in plan.places] == ["client", "signature.1.name", "signature.2.name"]


def test_a_place_in_an_example_follows_its_step():
    plan = Plan(
        name="C", review=signers_in(STEPS), places=[Place(field="signature.2.name", first=1, text="Al")]
    )
    assert following_steps(plan, signers_in("Partner, then Manager"))[0].field == "signature.1.name"
    with pytest.raises(Refused, match="Partner"):
        following_steps(plan, signers_in("Manager, then Director"))


def test_a_step_added_to_an_approved_type_takes_the_field_of_its_name(cli, tmp_path, share, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli.ok("apply", write_firm(tmp_path, share))
    cli.ok("scan")
    file = docx.Document()
    for text in TEXTS:
        file.add_paragraph(text)
    file.save(path := tmp_path / "form.docx")
    lead = ("--as", "geo-lead", "task")
    cli.ok(*lead, "new", "Retention certificate", "--file", str(path))
    cli.ok(*lead, "send")
    cli.ok("--as", "quality", "approve", "P-1")
    cli.ok(*lead, "review", "geo", "retention-certificate", STEPS)
    cli.ok("--as", "quality", "approve", "P-2")
    cli.ok("--as", "tech", "fill", "retention-certificate", "26GT301", '{sum: "£7,500", retention: 5}')
    for signer in ("checker", "geo-lead"):
        cli.ok("--as", signer, "accept", "26GT301-RC-001")
    words = words_in(next(share.harbor.rglob("*RC-001_r1_accepted.docx")))
    assert "£7,500.00 less 5%" in words and "Manager: checker on " in words
    assert words.strip().endswith("Partner: geo-lead")


@pytest.mark.parametrize(
    ("said", "name", "steps", "is_unread"),
    [
        (
            "Make a task type from this: fee note. A manager signs, then a partner.",
            "Fee note",
            "Manager Partner",
            0,
        ),
        ("our fee note, signed by a manager and then a partner", "Fee note", "Manager Partner", 0),
        ("Fee note. A manager signs, then a partner if it is over 10,000.", "Fee note", "", 1),
        ("Fee note. No partner signs.", "Fee note", "", 1),
        ("Make a task type from this", "Letter", "", 0),
    ],
)
def test_the_leads_words_are_used_or_quoted_back(said, name, steps, is_unread):
    plan = plan_from(said, "Letter")
    assert (plan.name, [one.name for one in plan.review]) == (name, steps.split())
    assert ("did not act on" in plan.remark) == is_unread


def test_initials_that_another_type_has_are_not_used():
    assert naming_by_initials("Fee note", []) == "Deliverables/{project}-FN-{NNN}"
    assert naming_by_initials("Fee note", ["Letters/{project}-FN-{NNN}"]) == ""


def test_a_comma_is_for_thousands_only_in_pounds_or_dollars_with_no_third_place():
    def fee(format):
        return Field("fee", "Fee", "number", format=format)

    assert take([fee("£#,##0.00")], {"fee": "£7,500"}).fields == {"fee": "7500"}
    for format in ("€#,##0.00", "£0.000", "#,##0.00"):
        assert "write which" in take([fee(format)], {"fee": "7,500"}).questions[0]
    table = Field("items", "Items", "table", columns=(fee("$#,##0.00"),))
    assert "decimal comma" in take([table], {"items": [{"fee": "7,500"}, {"fee": "12,50"}]}).questions[0]
