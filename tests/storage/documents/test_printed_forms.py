"""All that a signer saw on the card is on the printed workbook."""

import io
import json
from decimal import Decimal

import pypdfium2
import pytest
import xlsxwriter

from bot.commands.deliverables.accepted_copies import Copy, with_pdf
from storage.documents.writers import form, pdf, word
from storage.documents.writers.content import ACCEPTED, DRAFT, Cover, for_template
from storage.documents.writers.sheet_cells import Area, Book
from storage.documents.writers.stamp import Stamp
from tests.support.specs import setting, spec
from tree.deliverables.evaluation import evaluate
from tree.deliverables.needed_steps import needed_steps, rulings
from tree.errors import Refused

QUOTE = """
fields:
- {key: site, type: lines}
- {key: items, columns: [{key: item, type: text}, {key: qty, type: number}, {key: rate, type: number}]}
- {key: remarks, type: section}
checks: [{name: Budget, test: sum(items.qty * items.rate) <= 5000}]
review: [{name: Engineer, by: reviewer}, {name: Director, by: lead, when: sum(items.qty * items.rate) > 1000}]
"""
VALUES = {
    "site": "Mill Court\n14 Canal Road\nLeeds LS1 4AB",
    "items": "Replace main suspension ropes and re-terminate at both ends | 30 | 123456.5\nDoor | 1 | 5",
    "remarks": "The ropes are worn.\n\n- Access by 8\n- Lift off all day\n- Price holds\n- VAT is extra",
}


def blank(change=lambda page: None):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        page, box = book.add_worksheet("Bob's quote"), book.add_format({"border": 1})
        money = book.add_format({"border": 1, "num_format": "£#,##0.00"})
        page.set_column("A:A", 24)
        page.set_column("B:D", 9)
        page.write("A1", "Quotation {{ doc.number }} for repairs to a lift")
        page.write("A2", "Site")
        page.merge_range("B2:D2", "{{ site }}", box)
        for row, tags in ((4, ["{{ items.item }}", "{{ items.qty }}", "{{ items.rate }}"]), (5, [""] * 3)):
            page.write_row(f"A{row}", tags[:2], box)
            page.write_row(f"C{row}", [tags[2], f"=B{row}*C{row}"], money)
        page.merge_range("A7:D8", "{{ remarks }}", box)
        page.print_area("A1:D8")
        page.set_header("&LHoistwell && Co")
        change(page)
    return word.template_of("quote.xlsx", file.getvalue())


def filled(template, needed=(), **values):
    made = spec(QUOTE)
    found = evaluate(made, VALUES | values, setting("1"))
    return form.fill(template, for_template(made, found, Cover(number="Q-1"), {}), list(needed))


def printed(book):
    sheet = book.sheets[0]
    return [book.text(cell) for place, cell in sheet.cells.items() if book.prints(sheet, *place)]


def test_texts_get_their_lines_and_numbers_their_width():
    book = Book(filled(blank()))
    [sheet] = book.sheets
    for area, lines in (("B2:D2", 3), ("A4", 3), ("A7:D8", 5)):
        assert book.look(sheet.cells[Area.of(area).corner]).wrapped
        assert lines * 15 <= sheet.height(Area.of(area)) <= (lines + 2) * 15
    assert sheet.height(Area.of("A1")) == sheet.height(Area.of("A5")) == 15
    assert sheet.width(Area.of("D4")) >= 12 > sheet.width(Area.of("B4"))
    assert sheet.root.find("{*}sheetPr/{*}pageSetUpPr").get("fitToPage") == "1"


def test_the_marks_are_printed_and_acceptance_takes_the_draft_mark_off():
    book = Book(draft := filled(blank()))
    assert {DRAFT, "Verdict: FAIL"} <= set(printed(book)) and len(book.print_areas(book.sheets[0])) == 1
    assert book.sheets[0].root.findtext(".//{*}oddHeader").startswith(f"&LHoistwell && Co&C{DRAFT}   Verdict")
    book = Book(form.stamped(draft, 0, json.dumps(Stamp("Q-1", [ACCEPTED, "1", "Bo"], "Signed by Bo", True))))
    assert "Signed by Bo" in printed(book) and not any(b"DRAFT" in part for part in book.parts.values())


def test_what_the_firm_keeps_off_the_paper_stays_off():
    shown = printed(Book(filled(blank(lambda page: page.write_row("A10", ["Our cost", "{{ doc.status }}"])))))
    assert DRAFT in shown and "Our cost" not in shown


@pytest.mark.parametrize(
    ("change", "values", "why"),
    [
        (lambda page: page.print_area("A1:D6"), {}, "remarks in Bob's quote!A7, which is hidden or outside"),
        (lambda page: page.print_area("A1:D4"), {}, "room for 1 of the 2 rows"),
        (lambda page: page.merge_range("A5:B5", ""), {}, "room for 1 of the 2 rows"),
        (lambda page: None, {"site": "Leeds\n" * 40}, "too long to be seen"),
    ],
)
def test_a_value_that_could_not_be_seen_makes_no_document(change, values, why):
    with pytest.raises(Refused, match=why):
        filled(blank(change), ["remarks"], **values)


@pytest.mark.parametrize(("items", "signers"), [("Rope | 30 | 200", 2), ("Rope | 5 | 200", 1)])
def test_a_step_rests_on_the_forms_total(items, signers):
    made, rules = spec(QUOTE), setting("1")
    assert len(needed_steps(made, evaluate(made, VALUES | {"items": items}, rules), rules)) == signers


def test_a_ruling_gives_the_total_that_it_rests_on():
    made, rules = spec(QUOTE), setting("1")
    [ruling] = rulings(made, evaluate(made, VALUES | {"items": "Rope | 30 | 200.55"}, rules), rules)
    assert ruling.why == "the sum of (Qty × Rate) is over 1000. That comes to 6,016.5."


def pdf_of(monkeypatch, workbook):
    monkeypatch.setattr(pdf, "is_installed", lambda: True)
    return with_pdf({"accepted": Copy("xlsx", workbook)})


@pytest.mark.skipif(not pdf.spreadsheet_program(), reason="LibreOffice is not installed")
def test_an_accepted_workbook_gets_a_pdf_of_what_it_prints(monkeypatch):
    book = Book(filled(blank(lambda page: page.write("F1", "Our cost"))))
    book.put(day := book.sheets[0].cell("A", 6), Decimal(46391))
    book.restyle(day)
    book.styles.find("{*}cellXfs")[-1].attrib.update({"numFmtId": "14", "applyNumberFormat": "1"})
    copies, problem = pdf_of(monkeypatch, book.saved())
    [text] = [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(copies["pdf"].data)]
    assert not problem and "£3,703,695.00" in text and "Mill Court" in text and "Our cost" not in text
    assert "4 Jan 27" in text


@pytest.mark.parametrize("formula", ['=WEBSERVICE("")', '=INFO("directory")', "=[1]Sheet1!A1"])
def test_a_workbook_that_could_read_from_elsewhere_is_not_converted(monkeypatch, formula):
    monkeypatch.setattr(pdf, "spreadsheet_program", lambda: "/bin/false")
    copies, problem = pdf_of(monkeypatch, filled(blank(lambda page: page.write("A9", formula))))
    assert list(copies) == ["accepted"] and "only Excel should work out. The workbook is whole" in problem
