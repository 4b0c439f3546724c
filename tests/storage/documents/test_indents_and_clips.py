"""What only its place on the page says of a text."""

import pytest
import xlwt

from storage.documents.parsers import pdf, text_marks
from storage.documents.parsers.archive import parse_xml
from storage.documents.parsers.drawings import paragraphs
from storage.documents.parsers.grid import tidy
from storage.documents.parsers.numbering import Nesting
from storage.documents.parsers.sheets import xlsb
from tests.support import sample_files
from tests.support.feature_files import bare_docx, drawn, run
from tests.support.marked_files import opendocument, read


def test_bullets_nest_by_their_indents():
    nesting = Nesting()
    labels = [nesting.placed("•", indent) for indent in (360, 720, 740, 1080, 360)]
    assert labels == ["•", "  •", "  •", "    •", "•"]
    nesting.end()
    assert nesting.placed("•", 720) == "•"


@pytest.mark.parametrize(("bottom", "doubt"), [(200, ""), (399, ""), (450, "text that may not be visible")])
def test_text_that_is_clipped_away_is_a_doubt(bottom, doubt, monkeypatch):
    monkeypatch.setattr("storage.file_limits.WORKER_SECONDS", 1e9)  # the limit is on a new process's CPU
    drawn = f"50 {bottom} 500 300 re W n BT /F 12 Tf 72 400 Td (Pay the sum in May) Tj ET"
    data = f"""%PDF-1.4
1 0 obj <</Pages 2 0 R>> endobj 2 0 obj <</Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Contents 4 0 R/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>
endobj 4 0 obj <</Length {len(drawn)}>> stream
{drawn}
endstream endobj trailer <</Root 1 0 R>>"""
    assert pdf.parse(data.encode()).pages[0].doubt == doubt


def word(settings="", typed=""):
    body = f"<w:p>{run('If')}</w:p><w:p><w:pPr>{settings}</w:pPr>{typed}{run('Stop')}</w:p><w:p>{run('Send')}</w:p>"
    styles = '<w:style w:styleId="A"><w:pPr><w:ind w:left="720"/></w:pPr></w:style>'
    return bare_docx(body, styles=styles + '<w:style w:styleId="B"><w:basedOn w:val="A"/></w:style>')


def odt(middle):
    style = '<style family="paragraph" name="A"><it margin-left="0.5in"/></style>'
    return opendocument(style, f"<text><p>If</p>{middle}<p>Send</p></text>")


INDENTED = {
    "tab.docx": word(typed="<w:r><w:tab/></w:r>"),
    "spaces.docx": word(typed=run("    ")),
    "direct.docx": word('<w:ind w:left="1080" w:hanging="360"/>'),
    "first.docx": word('<w:ind w:firstLine="36pt"/>'),
    "style.docx": word('<w:pStyle w:val="B"/>'),
    "tab.rtf": rb"{\rtf1 If\par\tab Stop\par Send\par}",
    "direct.rtf": rb"{\rtf1 If\par\li720 Stop\par\pard Send\par}",
    "style.odt": odt('<p style-name="A">Stop</p>'),
    "spaces.odt": odt('<p><s c="4"/>Stop</p>'),
    "margin.html": b'<p>If</p><p style="margin: 0 0 0 .5in">Stop</p><p>Send</p>',
    "quote.html": b"If<blockquote><p>Stop</p></blockquote>Send",
    "pre.html": b"<table><tr><td><pre>If\n    Stop\nSend</pre></td></tr></table>",
    "a.pdf": drawn("BT /F 10 Tf 50 600 Td (If) Tj 36 -14 Td (Stop) Tj -36 -14 Td (Send) Tj ET"),
}


@pytest.mark.parametrize("name", INDENTED)
def test_an_indent_is_kept(name, monkeypatch):
    monkeypatch.setattr("storage.file_limits.WORKER_SECONDS", 1e9)
    assert "If\n  Stop\nSend" in read(name, INDENTED[name])


def test_an_indent_is_kept_on_a_slide_and_in_a_cell_or_a_box():
    body = '<b><p><r><t>If</t></r></p><p><pPr marL="457200"/><r><t>Stop</t></r></p></b>'
    lines = paragraphs(parse_xml(body.encode()))
    assert lines == ["If", "  Stop"]
    assert tidy("\n".join(lines)) == "If ¶ [indent 1] Stop"
    assert text_marks.aside("text box", lines) == " [text box: If / [indent 1] Stop] "


def test_a_pdfs_coloured_line_keeps_its_indent_and_first_letter(monkeypatch):
    monkeypatch.setattr("storage.file_limits.WORKER_SECONDS", 1e9)
    assert "\n  [red: Stop]" in read("a.pdf", drawn("BT /F 10 Tf 1 0 0 rg 86 600 Td (Stop) Tj ET"))


def costs(row, plain, indented):
    return row.format(plain, "Labour", 900) + row.format(indented, "Overtime", 300)


def xlsx_costs(outer=0, inner=0, typed=""):
    def fill(book, sheet):
        sheet.write("A1", "Labour", book.add_format({"indent": outer}))
        sheet.write("A2", f"{typed}Overtime", book.add_format({"indent": inner}))
        sheet.write("B1", 900)
        sheet.write("B2", 300, book.add_format({"indent": 1, "align": "right"}))

    return sample_files.xlsx(fill)


def xls_costs():
    sheet = (book := xlwt.Workbook()).add_sheet("Costs")
    for at, (name, cost) in enumerate([("Labour", 900), ("Overtime", 300)]):
        sheet.write(at, 0, name, xlwt.easyxf(f"align: horz left, indent {at}"))
        sheet.write(at, 1, cost)
    return sample_files.saved(book.save)


def ods_costs(settings="", typed=""):
    cell = '<table:table-cell office:value-type="string" {}><text:p>{}</text:p></table:table-cell>'
    rows = [("", "Labour", 900), (settings, f"{typed}Overtime", 300)]
    cells = (cell.format(style, name) + cell.format("", cost) for style, name, cost in rows)
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in cells)
    return opendocument(
        '<style family="table-cell" name="A"><it margin-left="0.353cm"/></style>',
        f'<office:spreadsheet><table:table table:name="Costs">{table}</table:table></office:spreadsheet>',
    )


WORD_ROW = (
    f"<w:tr><w:tc><w:p><w:pPr>{{}}</w:pPr>{run('{}')}</w:p></w:tc><w:tc><w:p>{run('{}')}</w:p></w:tc></w:tr>"
)
RTF_ROW = r"\trowd\cellx3000\cellx6000\pard\intbl\li{} {}\cell\pard\intbl {}\cell\row"
HTML_ROW = '<tr><td style="padding-left: {}px">{}</td><td>{}</td></tr>'
SUB_ITEMS = {
    "a.docx": bare_docx("<w:tbl>" + costs(WORD_ROW, "", '<w:ind w:left="720"/>') + "</w:tbl>"),
    "a.rtf": (r"{\rtf1" + costs(RTF_ROW, 360, 720) + "}").encode(),
    "a.html": f"<table>{costs(HTML_ROW, 4, 24)}</table>".encode(),
    "a.xlsx": xlsx_costs(inner=1),
    "padded.xlsx": xlsx_costs(outer=1, inner=3),
    "typed.xlsx": xlsx_costs(typed="  "),
    "a.xls": xls_costs(),
    "a.ods": ods_costs('table:style-name="A"'),
    "typed.ods": ods_costs(typed='<text:s text:c="2"/>'),
}


@pytest.mark.parametrize("name", SUB_ITEMS)
def test_a_cell_that_is_further_in_than_others_in_its_column_says_so(name):
    assert "1: A=Labour | B=900\n2: A=[indent 1] Overtime | B=300" in read(name, SUB_ITEMS[name])


def test_an_xlsbs_style_has_its_indent():
    left, right = (bytes(11) + bytes([2, alignment, 0, 0, 0]) for alignment in (1, 3))
    _, styles = xlsb._styles([(43, bytes(25)), (47, left), (47, right)])
    assert {at: style.indent for at, style in styles.items()} == {0: 2}


def test_an_indent_comes_from_a_lists_definition_unless_the_paragraph_has_its_own():
    level = (
        '<w:start w:val="1"/><w:lvlText w:val="%1."/><w:pPr><w:ind w:left="1440" w:hanging="360"/></w:pPr>'
    )
    numbering = (
        f'<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0">{level}</w:lvl></w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    )
    listed = '<w:pStyle w:val="A"/><w:numPr><w:numId w:val="1"/></w:numPr>'
    body = "".join(
        f"<w:p><w:pPr>{listed}{own}</w:pPr>{run('Dig')}</w:p>" for own in ("", '<w:ind w:left="720"/>')
    )
    styles = '<w:style w:styleId="A"><w:pPr><w:ind w:left="720"/></w:pPr></w:style>'
    assert read("a.docx", bare_docx(f"<w:p>{run('If')}</w:p>{body}", numbering=numbering, styles=styles)) == (
        "If\n  1. Dig\n2. Dig"
    )
    styles = (
        '<list-style name="L"><list-level-style-number num-format="1" num-suffix="."><list-level-properties>'
        '<list-level-label-alignment margin-left="1in"/></list-level-properties></list-level-style-number>'
        '</list-style><style family="paragraph" name="A"><it margin-left="0.5in"/></style>'
        '<style family="paragraph" name="B" parent-style-name="A" list-style-name="L"/>'
    )
    items = "".join(f'<list-item><p style-name="{name}">Dig</p></list-item>' for name in "BA")
    data = opendocument(styles, f'<text><p>If</p><list style-name="L">{items}</list></text>')
    assert read("a.odt", data) == "If\n  1. Dig\n2. Dig"
