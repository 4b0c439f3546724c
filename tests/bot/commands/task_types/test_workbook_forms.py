"""A lead makes a task type from the firm's own Excel form."""

import io
import json
import zipfile
from base64 import b64decode
from dataclasses import replace

import pytest
import xlsxwriter

from bot.commands.task_types.building import Builder
from bot.commands.task_types.cards import card, in_words
from bot.commands.task_types.plans import spec_of
from bot.commands.task_types.simple import with_placeholders
from storage.documents.examples import forms, isolated
from storage.documents.examples.plan import Line, Place, Plan, PlannedField, PlannedStep
from storage.documents.writers.sheet_cells import Book
from storage.documents.writers.word import template_of, try_out
from storage.task_drafts import Content, Draft
from tests.bot.commands.task_types.test_examples import LINE, ORG
from tests.support import examples
from tests.support.deliverable_firm import write_firm
from tests.support.world import HARBOR, LEAD, QUALITY, verdict
from tree.errors import Refused


@pytest.fixture
def firm_file(tmp_path, share):
    return write_firm(tmp_path, share)


def form(**typed):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        book.set_properties({"author": "Ida Quill"})
        page, ruled = book.add_worksheet("Hours"), book.add_format({"border": 1})
        page.set_column(0, 2, 22)
        page.merge_range("A1:B1", "Client", book.add_format({"bold": True}))
        page.write_row("A3", ["Work", "Hours", "Amount"], ruled)
        for row in (4, 5, 6):
            page.write_row(f"A{row}", ["", "", f"=B{row}*90"], ruled)
        page.write_row("B7", ["Total", "=SUM(C4:C6)"])
        page.write_row("A9", ["Manager: ____ on ____", "Partner"])
        for address, text in typed.items():
            page.write(address, text)
        page.write_row("A11", ["Discount", ""], book.add_format({"num_format": "0%"}))
    return file.getvalue()


def plan(cells):
    numbers = {where.split()[0].removeprefix("Hours!"): number for number, where, *_ in cells}
    columns = [{"key": "work", "label": "Work"}, {"key": "hours", "label": "Hours", "type": "number"}]
    places = [("client", "C1", ""), ("items.work", "A4", ""), ("items.hours", "B4", "")]
    places += [
        ("signature.1.name", "A9", "____"),
        ("signature.1.date", "A9", "____"),
        ("signature.2.name", "C9", ""),
        ("discount", "B11", ""),
    ]
    return {
        "name": "Timesheet",
        "naming": "Reports/T-{NNN}",
        "fields": [
            {"key": "client", "label": "Client"},
            {"key": "items", "label": "Items", "type": "table", "columns": columns},
            {"key": "discount", "label": "Discount", "type": "number"},
        ],
        "review": [
            {"name": "Manager"},
            {"name": "Partner", "by": "lead", "when": "sum(items.hours * 90) * (1 - discount / 100) > 400"},
        ],
        "places": [{"field": field, "first": numbers[at], "text": text} for field, at, text in places],
    }


async def test_from_a_blank_form_to_a_workbook_with_two_signatures(acme, bare_office, share):
    office, cli = bare_office, bare_office.cli
    await office.run("scan")
    office.claude.default = verdict()
    office.claude.script(examples.drafts(plan))
    files = [office.slack.file("hours.xlsx", form())]
    await office.slack.mention(LEAD, HARBOR, "Make a task type from this: our timesheet", files=files)
    await office.slack.click(LEAD, await office.card(LEAD, "Draft for"), "Propose it")
    await office.slack.click(QUALITY, await office.card(QUALITY, "Client / [Client]"), "Approve")
    await office.card(LEAD, "approved")

    values = json.dumps({"client": "Tern", "items": "Audit | 2\nTax | 3", "discount": "10%"})
    cli.ok("--as", "tech", "fill", "timesheet", "26GT301", values)
    for signer in ("checker", "geo-lead"):
        cli.ok("--as", signer, "accept", "T-001")
    book = Book((share.reports / "T-001_r1_accepted.xlsx").read_bytes())
    cells = book.sheets[0].cells
    shown = [book.text(cells[place]) for place in (("C", 1), ("A", 5), ("B", 5), ("C", 9))]
    assert shown == ["Tern", "Tax", "3", "geo-lead"] and cells["C", 7].findtext("{*}v") == "450"
    assert book.text(cells["A", 9]).startswith("Manager: checker on ") and "_" not in book.text(cells["A", 9])
    assert float(cells["B", 11].findtext("{*}v")) == 0.1
    assert not any(b"Quill" in part for part in book.parts.values())
    review = ("--as", "geo-lead", "task", "review", "geo", "timesheet", "Manager by reviewer")
    assert "signature of Partner, which would stay blank" in cli.refused(*review)
    slip = "Manager by reviewer, then Partner by lead if sum(items.hours) * (1 - discount) > 4"
    assert "ten per cent is 10" in cli.refused(*review[:-1], slip)


def read(data):
    base64, _ = json.loads(forms.cleaned(data))
    return base64, [Line(*one) for one in json.loads(forms.lines(b64decode(base64)))]


def test_placeholders_make_fields_and_a_table():
    base64, cells = read(form(C1="[Client]", A4="[Items > Work]", B4="[Items > Hours: number]"))
    made = with_placeholders(Plan(name="Timesheet"), cells, False, True)
    kinds = {name: one.type for name, one in made.by_name().items()}
    assert kinds == {"client": "text", "items": "table", "items.work": "text", "items.hours": "number"}
    assert with_placeholders(made, cells, False, True) == made
    said = in_words("sum(items.hours * 90) > sum(items.hours)", made)
    assert said == "the sum of (Hours × 90) is over the sum of Hours"
    book = Book(b64decode(json.loads(forms.tagged(json.dumps([base64, made.model_dump()])))[0]))
    assert book.text(book.sheets[0].cells["B", 4]) == "{{ items.hours }}"


@pytest.mark.parametrize(("address", "why"), [("C1", 'it says "Kestrel"'), ("C4", "has a formula")])
def test_a_field_overwrites_nothing(address, why):
    base64, cells = read(form(C1="Kestrel"))
    [number] = [one.number for one in cells if one.where == f"Hours!{address}"]
    made = Plan(name="T", fields=[PlannedField(key="a", label="A")], places=[Place(field="a", first=number)])
    with pytest.raises(Refused, match=why):
        forms.tagged(json.dumps([base64, made.model_dump()]))


def test_a_form_that_holds_data_unseen_or_is_no_workbook_is_refused():
    with pytest.raises(Refused, match="not an XLSX file"):
        isolated.cleaned_form("a.xlsx", b"%PDF-1.7")
    with zipfile.ZipFile(file := io.BytesIO(form()), "a") as packed:
        packed.writestr("xl/pivotCache/pivotCacheRecords1.xml", "<r/>")
    with pytest.raises(Refused, match="a pivot table"):
        forms.cleaned(file.getvalue())


@pytest.mark.parametrize(
    ("unit", "when"),
    [("", "cut > 0.1"), ("", "fee * cut > 9"), ("%", "fee * (1 - cut) > 9"), ("%", "cut * fee > 9")],
)
def test_a_percentage_is_not_taken_for_a_fraction(unit, when):
    fee, cut = (PlannedField(key=key, label=key, type="number") for key in ("fee", "cut"))
    cut.unit, cut.format = unit, "0%"
    made = Plan(name="T", fields=[fee, cut], review=[PlannedStep(name="A"), PlannedStep(name="B", when=when)])
    with pytest.raises(Refused, match="ten per cent is 10"):
        spec_of(made, None, False)


def test_a_percentage_cell_needs_a_field_in_per_cent():
    made = spec_of(Plan(name="T", fields=[PlannedField(key="cut", label="Cut", type="number")]), None, False)
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        book.add_worksheet().write("A1", "{{ cut }}", book.add_format({"num_format": "0%"}))
    template = template_of("t.xlsx", file.getvalue())
    with pytest.raises(Refused, match="shows A1 as a percentage"):
        try_out(replace(made, xlsx=template), template)


def test_claude_is_not_asked_to_guess_what_a_cell_holds():
    base64, cells = read(form(A12="Rebate", B12="[Rebate]", C12="=C7*(1-B12/100)"))
    drafted, asked = plan(cells), []
    drafted["fields"].append({"key": "rebate", "label": "Rebate", "type": "number", "format": "0%"})
    drafted["places"] += examples.placing(cells)("rebate", "[Rebate]")
    builder = Builder(ORG, LINE, Content(example=base64, is_form=True), 1_800_000_000)
    with pytest.raises(Refused, match=r"rebate in Hours!B12, and Hours!C12 reads it.*In Excel, format"):
        builder.drafted(lambda given: asked.append(given) or json.dumps(drafted), None)
    assert len(asked) == 1


@pytest.mark.parametrize(
    ("total", "said"),
    [
        ("=C7*(1-B11)", "The form's own formula in Hours!C12 gives the same."),
        ("=C7*(1+B11)", "No formula of the form gives that. Its largest result is 247,500, in Hours!C12."),
    ],
)
def test_the_lead_sees_a_conditions_figure_beside_the_forms_total(total, said):
    base64, cells = read(form(C12=total))
    content = Content(example=base64, is_form=True)
    built = Builder(ORG, LINE, content, 1_800_000_000).built(Plan(**plan(cells)))
    facts = dict(card(Draft("TD-1", "", "", "", "", "", 0), content, built, "Tax", True).facts)
    shown = facts["Partner, in the sample"]
    assert "That comes to 202,500." in shown and "Discount (%) 10" in shown and said in shown
