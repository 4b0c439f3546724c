"""A cell holds and shows what its field means, or the form is refused when its task type is defined."""

import io
from dataclasses import replace

import pytest
import xlsxwriter

from storage.documents.writers import form, word
from storage.documents.writers.content import ACCEPTED, Cover, Signature, as_read, for_template
from storage.documents.writers.sheet_cells import Book
from tests.support.specs import setting, spec
from tree.deliverables.evaluation import evaluate
from tree.errors import Refused

PER_CENT = 'type: number, unit: "%", format: "0%"'


def made(field, code, formula, tag="{{ cut }}", more=""):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        page = book.add_worksheet("Our quote")
        page.write("B2", tag, book.add_format({"num_format": code}))
        page.write_column("B3", [formula, "{{ doc.status }}"])
        book.add_worksheet("Other").write("A1", "=B2*2")
        book.define_name("Rebate", "='Our quote'!$B$2")
    template = word.template_of("quote.xlsx", file.getvalue())
    return replace(spec(f"fields: [{{key: cut, {field}}}]\n{more}"), xlsx=template)


def filled(kind, value="10", cover=None):
    values = for_template(kind, evaluate(kind, {"cut": value}, setting("1")), cover or Cover(), {})
    book = Book(form.fill(kind.xlsx, values, []))
    cells = book.sheets[0].cells
    return book.text(cells["B", 2]), book.code(cells["B", 2]), cells["B", 3].findtext("{*}v")


@pytest.mark.parametrize(
    ("field", "code", "formula", "why"),
    [
        (PER_CENT, "General", "=200*(1-B2/100)", "B3 reads it.*as 10 or as 0.1"),
        (PER_CENT, "General", "=200*(1-Rebate)", "as 10 or as 0.1"),
        (PER_CENT, "@", "=SUM('Our quote'!$A$1:$C$2)", "as 10 or as 0.1"),
        ('type: number, unit: "%"', "General", "=200*(1-B2)", "as 10 or as 0.1"),
        (PER_CENT, "0.00", "=200*(1-$B$2)", "may take it for 0.1"),
        (PER_CENT, "0%", "=B2*200/100", "divides it by 100"),
        (PER_CENT, "£0.00", "=1", "is in %, but .* shows £"),
        ("type: number", "#,##0,", "=1", "in thousands"),
        ("type: number", '0.0,,"M"', "=1", "in thousands"),
        ("type: number", "dd/mm/yyyy", "=1", "as a date"),
        ('format: "$#,##0.00"', "£#,##0.00", "=1", r"is in \$, but .* shows £"),
        ("type: number, unit: EUR", "[$$-409]#,##0", "=1", r"is in EUR, but .* shows \$"),
        ("type: number, unit: CAD", '"USD" 0', "=1", "is in CAD, but .* shows USD"),
    ],
)
def test_a_cell_that_could_mean_something_else_is_refused(field, code, formula, why):
    kind = made(field, code, formula)
    with pytest.raises(Refused, match=why) as refusal:
        form.fill(kind.xlsx, word._sample(kind), ["cut"])
    assert "Our quote!B2" in refusal.value.cause and "In Excel" in refusal.value.remedy
    with pytest.raises(Refused, match=why):
        filled(kind)


@pytest.mark.parametrize(
    ("field", "code", "formula", "held"),
    [
        (PER_CENT, "0.0", "=200*(1-B2/100)", ("10", "0.0", "180")),
        (PER_CENT, "0%", "=200*(1-B2)", ("0.10", "0%", "180")),
        (PER_CENT, '0"%"', "=18*B2", ("10", '0"%"', "180")),
        (PER_CENT, "General", '=LEN("B2")+AB2+B20', ("0.10", "0%", "2")),
        ("type: number, unit: EUR", "#,##0 [$€-407]", "=B2", ("10", "#,##0 [$€-407]", "10")),
        ('format: "£0"', "[$-809]#,##0", "=B2", ("10", "[$-809]#,##0", "10")),
        ("type: number, label: VAT at 20%", "£0", "=2*B2", ("10", "£0", "20")),
        ("type: number, unit: CAD", "[Red]$#,##0", "=B2", ("10", "[Red]$#,##0", "10")),
    ],
)
def test_the_cells_own_format_settles_what_it_holds(field, code, formula, held):
    assert filled(made(field, code, formula)) == held


@pytest.mark.parametrize("tag", ["doc.date", "doc.accepted", "doc.signed.Boss"])
def test_the_documents_own_days_take_a_cells_format(tag):
    day, more = "2027-01-04", "date_format: d MMMM yyyy\nreview: [{name: Boss, by: lead}]"
    cover = Cover(date=day, status=ACCEPTED, accepted=day, signatures=(Signature("Boss", "Bo", day),))
    for code, held in (("dd/mm/yyyy", "46391"), ("General", "4 January 2027")):
        assert filled(made("type: text", code, "=1", f"{{{{ {tag} }}}}", more), cover=cover)[:2] == (
            held,
            code,
        )


@pytest.mark.parametrize("code", ["General", "0‰", '0"‰"'])
def test_five_per_mille_is_five_in_its_cell_and_in_words(code):
    kind = made('format: "0‰"', code, "=2000*B2/1000")
    number, shown_as, result = filled(kind, "5")
    assert (number, result) == ("5", "10") and "‰" in shown_as
    assert as_read(kind, evaluate(kind, {"cut": "5"}, setting("1")), Cover(), {})["cut"] == "5‰"


@pytest.mark.parametrize(
    ("field", "code", "formula", "why"),
    [
        (PER_CENT, "0‰", "=1", "shows B2 in ‰, but cut is not"),
        ('format: "0‰"', "0%", "=1", "shows B2 as a percentage"),
        ('format: "0‰"', "0‰", "=200*(1-B2)", "holds ten per mille as 10"),
        ('format: "0‰"', "0‰", "=200*B2/100", "holds ten per mille as 10"),
    ],
)
def test_per_mille_is_not_mixed_with_another_scale(field, code, formula, why):
    with pytest.raises(Refused, match=why):
        filled(made(field, code, formula))
