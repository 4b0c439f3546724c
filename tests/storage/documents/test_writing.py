"""A document's formats, sections, pictures, letterhead, PDF and workbook."""

import io
import json
import zipfile
from base64 import b64encode
from dataclasses import replace

import docx
import pypdfium2
import pytest
import xlsxwriter
from PIL import Image
from python_calamine import CalamineWorkbook

from bot.commands.deliverables.revisions import read_back
from storage.documents.writers import form, letterhead, markdown, pdf, pictures, word
from storage.documents.writers.content import PHOTOS, Cover, as_read, for_template
from storage.documents.writers.prose import plain
from storage.documents.writers.sheet_cells import Book
from storage.documents.writers.word_parts import element
from storage.firm_file.deliverables import entry_of, spec_from_text
from tests.support import templates
from tests.support.deliverable_firm import words_in
from tests.support.specs import spec
from tree.compiler import Compiled, layer_of
from tree.deliverables.evaluation import evaluate
from tree.errors import Refused
from tree.nodes import Node
from tree.rules import Rule, Setting


def judged(made, values, **settings):
    rules = [
        Rule(f"R-{at}", 1, "acme", "Text.", Setting(key.replace("_", "."), value))
        for at, (key, value) in enumerate(settings.items(), 1)
    ]
    return evaluate(made, values, Compiled((layer_of(Node("acme", "org", "Acme"), rules),), (), ()))


def filled(fields, values, template, photos=None):
    made = spec(f"fields: [{fields}]")
    content = for_template(made, judged(made, values), Cover(), {}) | {PHOTOS: photos}
    return docx.Document(io.BytesIO(word.fill(word.template_of("t.docx", template), content)))


@pytest.mark.parametrize(
    ("field", "value", "settings", "written"),
    [
        ('format: "$#,##0.00"', "12500", {}, "$12,500.00"),
        ('format: "$#,##0.00"', "0.125", {}, "$0.125"),
        ('format: "£#,##0"', "750000.5", {}, "£750,000.50"),
        ('format: "£#,##0"', "1250.00", {}, "£1,250"),
        ('format: "0.#"', "3.25", {}, "3.25"),
        ('format: "0%"', "15.5", {}, "15.5%"),
        ("format: money, unit: JPY", "1250", {}, "¥1,250"),
        ('format: "0.0"', "0.004", {}, "0.004"),
        ('format: "#,##0"', "12345678901234567890.5", {}, "12,345,678,901,234,567,890.5"),
        ('format: "0.0%"', "15.5", {}, "15.5%"),
        ('format: "0.0%", unit: "%"', "97", {}, "97.0%"),
        ("format: money, unit: EUR, locale: de-DE", "12500.5", {}, "12.500,50\xa0€"),
        ("format: money", "3", {"format_currency": "GBP"}, "£3.00"),
        ("type: number", "2027.50", {"format_locale": "fr_FR"}, "2027,50"),
        ('format: "MMMM d, yyyy"', "2027-01-15", {}, "January 15, 2027"),
        ("format: DD/MM/YYYY", "2027-12-31", {}, "31/12/2027"),
        ("type: date", "2027-03-04", {"format_date": "d mmm yyyy"}, "4 Mar 2027"),
        ("type: date", "2027-03-04", {"format_date": "American"}, "2027-03-04"),
        (
            'type: date, format: setting("k")',
            "2027-03-04",
            {"k": "d 'de' MMMM", "format_locale": "es"},
            "4 de marzo",
        ),
    ],
)
def test_a_value_is_written_in_its_format(field, value, settings, written):
    made = spec(f"fields: [{{key: x, {field}}}]")
    found = judged(made, {"x": value}, **settings)
    assert as_read(made, found, Cover(), {})["x"] == written and found.values["x"] == value
    assert ("4 de marzo de 2027" if "marzo" in written else written) in read_back(made, found)
    assert bool(found.unapplied) == ("American" in settings.values())


def test_a_format_hides_no_digit_of_a_total_or_of_a_date_that_a_check_uses():
    made = spec('fields: [{key: x, format: "£0"}, {key: y, format: "£0", formula: x / 3, places: 2}]')
    assert as_read(made, judged(made, {"x": "100"}), Cover(), {})["y"] == "£33.33"
    made = spec("""fields: [{key: x, format: MMMM yyyy}]\nchecks: [{name: C, test: 'x <= "2027-01-15"'}]""")
    assert as_read(made, judged(made, {"x": "2027-01-16"}), Cover(), {})["x"] == "January 16, 2027"


def test_money_may_be_typed_with_the_sign_that_its_format_writes():
    made = spec('fields: [{key: x, format: "£#,##0.00"}]')
    assert judged(made, {"x": "£4,225.00"}).values["x"] == "4225.00"
    assert "in £" in judged(made, {"x": "$4,225.00"}).faults[0]


@pytest.mark.parametrize(
    ("field", "why"),
    [
        ("format: Month D", "not a format for a date"),
        ('format: "0.0E0"', "not a format for a number"),
        ("type: section, format: long", "only a `type: number`"),
        ("type: date, locale: xx_YY", "no locale xx_YY"),
        ("plots: [x.y]", "`plots` names"),
    ],
)
def test_a_useless_format_is_refused_when_it_is_defined(field, why):
    with pytest.raises(Refused, match=why):
        spec(f"fields: [{{key: x, {field}}}]")


@pytest.mark.parametrize("field", ["format: money", 'type: number, format: setting("k")'])
def test_no_currency_or_format_is_guessed(field):
    assert judged(spec(f"fields: [{{key: x, {field}}}]"), {"x": "1"}).verdict == "stopped"


def test_a_template_compares_the_value_and_keeps_the_lines_of_an_address():
    template = templates.tagged(
        '{{ to }}|{{ fee }}{% if fee > 10000 and due < "2027-02-01" %} soon{% endif %}'
    )
    fields = 'to, {key: fee, format: "$#,##0"}, {key: due, format: MMMM d}'
    made = filled(fields, {"to": "A  Ltd\r\n\r\nBath", "fee": "12500", "due": "2027-01-15"}, template)
    assert made.paragraphs[1].text == "A Ltd\nBath|$12,500 soon"


SECTION = "One **two**\nthree\n\n# Head\n- a\n  - b\n\n4. x\n7. y\n\n| K | V |\n|---|---|\n| k | 1 |\n\nEnd"


def test_a_section_takes_the_templates_own_styles():
    template = templates.tagged("# Findings", "Before: {{ s }} After.")
    made = filled("{key: s, type: section}", {"s": SECTION}, template)
    assert [(one.style.name, one.text) for one in made.paragraphs[2:] if one.text] == [
        ("Normal", "Before: One two\nthree"),
        ("Heading 2", "Head"),
        ("List Bullet", "a"),
        ("List Bullet 2", "b"),
        ("List Number", "x"),
        ("List Number", "y"),
        ("Normal", "End After."),
    ]
    assert [run.text for run in made.paragraphs[2].runs if run.bold] == ["two"]
    assert [[cell.text for cell in row.cells] for row in made.tables[0].rows] == [["K", "V"], ["k", "1"]]
    assert made.part.numbering_part.element.xpath("//w:startOverride/@w:val") == ["4", "7"]


@pytest.mark.parametrize(
    "text",
    [
        "> 95 %",
        "> LOD in all three samples.",
        "> Class 2 in all samples.",
        "> M20 bolts are used.",
        "> limit of detection",
        "5*.5*2",
        "5*3*2",
        "# 4 bars",
        "+ 5 mm",
        "-5 °C",
        r"\\server\_old_\a",
        "a_b_c",
        "<b>&amp;</b>",
        "4. a\n7. b",
    ],
)
def test_signs_that_carry_meaning_are_no_markup(text):
    assert plain(text) == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("to *BS 5837:2012*.", "to BS 5837:2012."),
        ("> The owner has a duty\n> of care.", "The owner has a duty\nof care."),
        ("> **Note:** Compaction must be\n> 95 %", "Note: Compaction must be\n> 95 %"),
        ("| a |\n|---|\n| Sound<br>Ivy |", "a\nSound\nIvy"),
        ("Sound<BR />Ivy", "Sound\nIvy"),
        ("`<br>`", "<br>"),
    ],
)
def test_markup_is_not_printed(text, shown):
    assert plain(text) == shown


def test_a_row_that_is_longer_than_its_headings_loses_nothing():
    assert "99" in plain("| a | b |\n|---|---|\n| 1 | 2 | 99 |")


def test_in_chat_only_codes_own_words_are_bold():
    made = spec("fields: [{key: s, type: section}]")
    content = as_read(made, judged(made, {"s": "**Verdict: PASS** [here](http://x.test)"}), Cover(), {})
    assert list(markdown.body(made.fields, content))[-1] == "Verdict: PASS here (http://x.test)"
    assert b"**Verdict: PASS** here" in markdown.document(made, content)


def test_a_photo_is_upright_fits_the_page_and_tells_no_position():
    key, photo = pictures.key_of("Site/a.jpg"), pictures.fit_to_send("a.jpg", templates.photo())
    image = Image.open(io.BytesIO(photo))
    assert image.size == (300, 400) and image.getpixel((9, 9))[2] > 200 and not image.getexif()
    fields = (
        "{key: p, type: photo}, {key: t, columns: [a, {key: b, type: number}]}, {key: c, plots: [t.a, t.b]}"
    )
    template, values = templates.tagged("{{ p }}", "{{ c }}"), {"p": "Site/a.jpg", "t": "x | 3"}
    made = filled(fields, values, template, {key: b64encode(photo).decode()})
    assert [(round(one.width.inches, 1), one.height.inches < 3.7) for one in made.inline_shapes] == [
        (2.7, True),
        (6, True),
    ]
    made.save(file := io.BytesIO())
    assert pictures.photos_in(file.getvalue()) == {key: photo} and "Site" not in made.element.xml
    with pytest.raises(Refused, match="no longer at hand"):
        filled(fields, values, template, {})


def test_a_letterhead_with_no_styles_of_its_own_gives_a_whole_document_and_its_pdf():
    made = spec("fields: [{key: s, type: section, label: '{{ doc.firm }}'}, {key: gone, optional: true}]")
    made = replace(made, letterhead=word.template_of("head.docx", templates.letterhead()))
    content = for_template(made, judged(made, {"s": SECTION}), Cover("Memo", "Acme"), {})
    data = word.fill(word.template_of("t.docx", letterhead.template_for(made, "")), content)
    assert "Birch & Vale" in words_in(data) and "Acme" not in words_in(data) and "Gone" not in words_in(data)
    text = pypdfium2.PdfDocument(pdf.converted(data))[0].get_textpage().get_text_range()
    assert all(words in text for words in ("Birch & Vale", "DRAFT", "• a", "7. y", "Quay Street"))


def test_a_pdf_that_would_lack_some_of_the_text_is_not_made():
    with pytest.raises(Refused, match="left out some of the text"):
        pdf.converted(templates.tagged("No font has \U00016fe1"))


def test_a_pdf_keeps_what_a_content_control_holds():
    made = docx.Document()
    paragraph = made.sections[0].header.paragraphs[0]
    paragraph._p.append(element("sdt", element("sdtContent", paragraph.add_run("Birch")._r)))
    converted = pdf.converted(templates.tagged("Text", document=made))
    assert "Birch" in pypdfium2.PdfDocument(converted)[0].get_textpage().get_text_range()


def test_a_letter_is_no_letterhead():
    assert json.loads(letterhead.words_on(templates.letterhead())).startswith("Birch & Vale / 12 Quay")
    with pytest.raises(Refused, match="has a letter on it"):
        letterhead.words_on(templates.letterhead("Dear Ms Ruiz,", "Your fee is 900."))


@pytest.fixture(scope="module")
def invoice(tmp_path_factory):
    folder = tmp_path_factory.mktemp("form")
    (folder / "form.xlsx").write_bytes(templates.form())
    return spec_from_text("spec", templates.INVOICE.encode(), folder, None)


def workbook(invoice, items):
    found = judged(invoice, {"client": "=1+1", "due": "2027-01-15", "items": items})
    return form.fill(invoice.xlsx, for_template(invoice, found, Cover(number="N-1"), {}), [])


def test_a_form_keeps_its_formulas_and_looks_and_text_stays_text(invoice):
    data = workbook(invoice, "Audit | 40.25 | 100\n@SUM(A1) | 2 | 50")
    rows = (
        CalamineWorkbook.from_filelike(io.BytesIO(data))
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert [rows[0][0], rows[1][1], str(rows[2][1])] == ["Fee note N-1", "=1+1", "2027-01-15"]
    assert [rows[5], rows[6], rows[10][3]] == [["Audit", 40.25, 100, 4025], ["@SUM(A1)", 2, 50, 100], 4125]
    assert [row[0] for row in rows[13:] if row[0]] == ["Verdict: FAIL", "DRAFT – not reviewed"]
    book = Book(data)
    cells = book.sheets[0].cells
    assert [book.code(cells[at]) for at in (("B", 6), ("B", 7), ("C", 6))] == ["0.00", "0", "£#,##0.00"]
    assert zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml").count(b"<f>") == 5
    assert data == workbook(invoice, "Audit | 40.25 | 100\n@SUM(A1) | 2 | 50")


def test_a_row_that_the_total_would_miss_is_refused(invoice):
    with pytest.raises(Refused, match="room for 4 of the 5 rows"):
        workbook(invoice, "\n".join(f"Day {n} | {n} | 9" for n in range(5)))


@pytest.mark.parametrize("bound", ["table", "chart"])
def test_a_row_that_an_excel_table_or_a_chart_would_miss_is_refused(bound):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        page = book.add_worksheet("My hours")
        if bound == "table":
            page.add_table("A1:A3")
        else:
            (chart := book.add_chart({"type": "bar"})).add_series({"values": "='My hours'!$A$2:$A$3"})
            page.insert_chart("D1", chart)
        page.write("A2", "{{ t.x }}")
    made, template = spec("fields: [{key: t, columns: [x]}]"), word.template_of("f.xlsx", file.getvalue())
    with pytest.raises(Refused, match="room for 2 of the 3 rows"):
        form.fill(template, for_template(made, judged(made, {"t": "a\nb\nc"}), Cover(), {}), [])


def test_a_spec_is_exported_whole(invoice, tmp_path):
    chart = "{key: t, columns: [a, {key: b, format: '0.0'}]}, {key: c, plots: [t.a, t.b], kind: line}"
    for made in (invoice, spec(f"locale: de\nfields: [{chart}]"), spec("docx: none")):
        assert spec_from_text("spec", json.dumps(entry_of(made)).encode(), tmp_path, None) == made
