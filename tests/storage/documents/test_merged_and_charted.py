"""Merged cells, charts and tracked changes never give a number that the file does not show."""

import io
import re
import struct
import zipfile

import pytest
import xlsxwriter
from lxml import etree

from storage.documents.parsers import choose_parser, doc
from storage.documents.parsers.doc_file import TABLE_ROW, DocFile, properties
from storage.documents.parsers.drawings import _cells
from storage.documents.parsers.flat_text import Story
from storage.documents.parsers.grid import Cell, table_lines
from storage.documents.parsers.text_looks import Look
from storage.documents.parsers.text_marks import written
from tests.support import sample_files
from tests.support.feature_files import bare_docx, run, saved_as
from tests.support.marked_files import read


def test_a_merge_over_rows_and_columns_is_one_cell_however_its_covered_cells_are_stored():
    top = [[Cell(["a"], 0, 1), Cell(["b"], 1, 2)], [Cell(["$5"], 0, 2)]]
    for covered in ([Cell([], 0, 2, True)], [Cell([], 0, 1, True), Cell([], 1, 2, True)]):
        assert table_lines([*top, covered])[2:-1] == ["2: A2:B3=$5", "3: A2:B3=$5"]


def test_a_slides_merged_cell():
    first = (
        '<tr><tc gridSpan="2" rowSpan="2"><txBody><p><r><t>$5</t></r></p></txBody></tc><tc hMerge="1"/></tr>'
    )
    second = '<tr><tc gridSpan="2" vMerge="1"/><tc hMerge="1" vMerge="1"/></tr>'
    rows = [list(_cells(etree.fromstring(row), {})) for row in (first, second, "<tr><tc/><tc/></tr>")]
    assert table_lines(rows)[1:-1] == ["1: A1:B2=$5", "2: A1:B2=$5"]


@pytest.mark.parametrize(
    ("pieces", "wanted"),
    [
        ("Pay $1|-8|+6|,000.", "Pay [deleted: $18,000][inserted: $16,000]."),
        ("1|+0|0 days", "[deleted: 10][inserted: 100] days"),
        ("1|-.|5%", "[deleted: 1.5%][inserted: 15%]"),
        ("1|-8 days|+6 weeks", "[deleted: 18 days][inserted: 16 weeks]"),
        ("In 2026.|+ Or later", "In 2026. [inserted: Or later]"),
    ],
)
def test_a_number_that_a_change_splits_is_given_whole(pieces, wanted):
    looks = {"-": Look(change="deleted"), "+": Look(change="inserted")}
    assert written((one.lstrip("+-"), looks.get(one[0], Look())) for one in pieces.split("|")) == wanted


@pytest.mark.parametrize(
    ("categories", "pairs"), [("=Lab!A1:A2", "6=3; 12=4"), (None, "point 1=3; point 2=4")]
)
def test_a_series_without_categories_has_the_first_ones(reader, categories, pairs):
    def fill(book, sheet):
        sheet.write_row("A1", [6, 1, 3])
        sheet.write_row("A2", [12, 2, 4])
        chart = book.add_chart({"type": "line"})
        chart.add_series({"categories": categories, "values": "=Lab!B1:B2"})
        chart.add_series({"values": "=Lab!C1:C2", "trendline": {"type": "linear", "display_equation": True}})
        sheet.insert_chart("E1", chart)

    text = reader.read("a.xlsx", sample_files.xlsx(fill)).text
    assert f"Series 2: {pairs}" in text and "[not read: a trendline and its equation" in text


@pytest.mark.parametrize("size", [b"1:39", b"A:B", b"", b"$A$1:$B$2"])
def test_a_sheets_stated_size_is_only_a_hint(reader, size):
    book = zipfile.ZipFile(io.BytesIO(sample_files.xlsx(lambda _, sheet: sheet.write("B2", 7))))
    parts = {name: re.sub(rb'(?<=<dimension ref=")\w+', size, book.read(name)) for name in book.namelist()}
    assert "2: B=7" in reader.read("a.xlsx", sample_files.zipped(parts)).text


MERGED_ACROSS = "[Table]\n1: A:B=$5 ¶ [hidden: $9] | C=Net\n[End of table]"


def test_an_old_style_merge_across_a_row_is_one_cell_whose_covered_text_is_hidden():
    cells = ('<w:hMerge w:val="restart"/>', "$5"), ("<w:hMerge/>", "$9"), ("", "Net")
    row = "".join(f"<w:tc><w:tcPr>{merge}</w:tcPr><w:p>{run(text)}</w:p></w:tc>" for merge, text in cells)
    assert read("a.docx", bare_docx(f"<w:tbl><w:tr>{row}</w:tr></w:tbl>")) == MERGED_ACROSS
    rtf = rb"{\rtf1\trowd\clmgf\cellx900\clmrg\cellx1800\cellx2700\intbl $5\cell $9\cell Net\cell\row}"
    assert read("a.rtf", rtf) == MERGED_ACROSS


@pytest.mark.parametrize(
    ("flags", "more", "wanted"),
    [
        ((2, 1, 0), b"", "A:B=$5 ¶ [hidden: $9] | C=Net"),
        ((1, 2, 0), b"", "A:B=$5 ¶ [hidden: $9] | C=Net"),
        ((0, 0, 0), b"\x24\x56\0\2\x24\x56\2\3", "A:B=$5 ¶ [hidden: $9] | C=Net"),
        ((2, 2, 1), b"", "A=$5 | B:C=$9 ¶ [hidden: Net]"),
    ],
)
def test_a_docs_merge_across_a_row(flags, more, wanted):
    row = struct.pack("<B4h" + "H18x" * 3, 3, 0, 900, 1800, 2700, *flags)
    story = Story()
    for text in ("$5", "$9", "Net"):
        story.add(text, Look())
        story.end_paragraph(1)
        story.end_cell(1)
    story.end_row(1, doc._slots({TABLE_ROW: row} | properties(more)))
    assert story.lines()[1] == f"1: {wanted}"


@pytest.mark.parametrize("floats", [True, False])
def test_a_floating_table_says_that_its_place_is_not_read(monkeypatch, floats):
    place, word = ('<w:tblpPr w:tblpX="6526"/>', r"\tposx6526") if floats else ("", "")
    table = f"<w:tbl><w:tblPr>{place}</w:tblPr><w:tr><w:tc><w:p>{run('X')}</w:p></w:tc></w:tr></w:tbl>"
    rtf = rf"{{\rtf1\trowd{word}\cellx900\intbl X\cell\row}}"
    stretches, placed = DocFile.stretches, {0x940E: b"\x7e\x19" if floats else b"\0\0"}
    monkeypatch.setattr(
        DocFile, "stretches", lambda *all: ((*one[:3], one[3] | placed) for one in stretches(*all))
    )
    old = doc.parse(saved_as("doc")).pages[0].text
    for text in read("a.docx", bare_docx(table)), read("a.rtf", rtf.encode()), old:
        assert ("It floats" in text.partition("[Table]")[0]) == floats


def test_an_xls_whose_streams_are_listed_out_of_order_is_read(reader):
    data = bytearray(saved_as("xls"))
    at = data.index("\x05SummaryInformation".encode("utf-16-le"))
    data[at : at + 66] = "A".encode("utf-16-le").ljust(64, b"\0") + b"\4\0"
    assert reader.read("a.xls", bytes(data)).text == reader.read("a.xls", saved_as("xls")).text


@pytest.mark.parametrize("framed", [True, False])
def test_a_framed_paragraph_says_that_its_place_is_not_read(monkeypatch, framed):
    frame, word = ('w:x="6526"', r"\posx6526") if framed else ('w:dropCap="drop"', r"\posx0")
    body = f"<w:p><w:pPr><w:framePr {frame}/></w:pPr>{run('X')}</w:p><w:p>{run('Y')}</w:p>"
    rtf = rf"{{\rtf1\pard{word} X\par\pard Y\par}}"
    for text in read("a.docx", bare_docx(body)), read("a.rtf", rtf.encode()):
        assert ("It floats" in text) == framed and text.endswith("\nY")
    stretches, placed = DocFile.stretches, {0x8418: b"\x7e\x19" if framed else b"\0\0"}
    monkeypatch.setattr(
        DocFile, "stretches", lambda *all: ((*one[:3], one[3] | placed) for one in stretches(*all))
    )
    assert ("this paragraph stands" in doc.parse(saved_as("doc")).pages[0].text) == framed


@pytest.mark.parametrize("key", ["Results in italics are not accredited", "Results"])
def test_italics_are_marked_where_the_text_speaks_of_them(key):
    body = f"<w:p>{run(key)}</w:p><w:p><w:r><w:rPr><w:i/><w:b/></w:rPr><w:t>42</w:t></w:r></w:p>"
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, key)
        sheet.write(1, 0, 42, book.add_format({"italic": True, "bold": True}))
    rtf = rf"{{\rtf1 {key}\par{{\i\b 42}}\par}}".encode()
    for kind, data in ("word", bare_docx(body)), ("workbook", file.getvalue()), ("rtf", rtf):
        text = choose_parser.parse(data, kind).pages[0].text
        assert ("[italic: 42]" in text) == ("italics" in key) and "bold" not in text
    notes = choose_parser.parse(f"<p>{key}</p><i>42</i>".encode(), "html").notes
    assert any("not marked" in note for note in notes) == ("italics" in key)


def test_a_table_of_framed_paragraphs_says_once_that_it_floats():
    text = read("a.rtf", rb"{\rtf1\trowd\cellx900\cellx1800\intbl\posx900 X\cell Y\cell\row}")
    assert text.count("It floats") == 1 and "A=X | B=Y" in text
