"""What only its place on the page says of a text."""

import pytest

from storage.documents.parsers import pdf, text_marks
from storage.documents.parsers.archive import parse_xml
from storage.documents.parsers.drawings import paragraphs
from storage.documents.parsers.grid import tidy
from storage.documents.parsers.numbering import Nesting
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
