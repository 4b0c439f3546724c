"""Each format reads as its author sees it."""

import io
import zipfile
from datetime import date, datetime

import docx
import pillow_heif
import pypdfium2
import pytest
import xlwt
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image

from storage.documents.parsers.grid import full_row_line, row_line, tidy
from storage.documents.parsers.number_formats import formatted, formatter
from storage.documents.parsers.text import decode
from storage.documents.parsers.text_marks import TRACKED
from tests.support import sample_files
from tree.errors import Refused


def lines(reader, name, data):
    return list(filter(None, reader.read(name, data).text.splitlines()))[1:]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_in_excels_encodings(reader, encoding):
    data = "Café\r\n\r\nµg/L, 20 °C ±1 €\rend".encode(encoding)
    found = lines(reader, "log.gef", data)
    assert found[:3] == ["1: Café", "3: µg/L, 20 °C ±1 €", "4: end"]
    assert ("assumed to be Windows-1252" in found[-1]) == (encoding == "cp1252")


@pytest.mark.parametrize(
    ("text", "last"),
    [
        (
            "Density, March\n\nTest;Dry;Wet\nT-1;112,3;120,1\nT-2;1.115,8;9,5\n",
            "5: A=T-2 | B=1.115,8 | C=9,5",
        ),
        ('Test,Note,Depth\nT-1,"wet,\nsoft",6" down\n', '2: A=T-1 | B=wet, ¶ soft | C=6" down'),
        ("Test\tDry\tDay\n007\t\t01/02/2026\n", "2: A=007 | C=01/02/2026"),
        ("Site\nHarbor Road\n", "2: A=Harbor Road"),
        ("0,0\n1,0\n12,0.2\n13,1.7\n1800,0\n", "5: A=1800 | B=0"),
    ],
)
def test_csv(reader, text, last):
    assert lines(reader, "lab.CSV", text.encode())[-1] == last


@pytest.mark.parametrize(
    ("text", "row", "note"),
    [
        ("Dry density\n112,3\n114,7\n1.115,8\n", "2: A=112,3", None),
        ("112,3\n114,7\n", "2: A=114,7", "It is left whole"),
        ("1,234.5\n2,345.6\n", "2: A=2,345.6", "It is left whole"),
        ("Test,Blows\n1,12\n2,14\n", "2: A=1 | B=12", "could be one number"),
        ("Test,Dry,Wet\nT-1,112,3,120\nT-2,114,121\n", "3: A=T-2 | B=114 | C=121", "Row 2 has more cells"),
    ],
)
def test_an_unquoted_decimal_comma_is_never_split_in_silence(reader, text, row, note):
    found = lines(reader, "lab.csv", text.encode())
    assert row in found and (note or "") in found[-1]


def test_a_number_format_that_carries_meaning_is_shown(reader):
    shown = {
        "0.00%": "94.96%",
        '0.0"%"': "0.9496 (shown as 0.9%)",
        '0.0 "pcf"': "0.9496 (shown as 0.9 pcf)",
        "0+00": "0.9496 (shown as 0+01)",
        "#,##0,": "0.9496 (shown as 0)",
        "#,##0.0_);[Red](#,##0.0)": "0.9496 (shown as 0.9)",
    }

    def fill(book, _):
        sheet = book.add_worksheet("Second & last")
        for at, code in enumerate(shown):
            sheet.write(at, 1, 0.9496, book.add_format({"num_format": code}))

    rows = lines(reader, "lab.xlsx", sample_files.xlsx(fill))
    assert [row.partition("=")[2] for row in rows] == list(shown.values())


def test_xlsx(reader):
    def fill(book, sheet):
        sheet.merge_range("B2:D2", "Density")
        sheet.merge_range("B4:B5", "Pier")
        sheet.write_row("C4", [0.1 + 0.2, 112.0, True])
        day = book.add_format({"num_format": "dd/mm/yyyy"})
        sheet.write_row("C5", [date(2026, 3, 4), datetime.fromisoformat("2026-03-04 09:30")], day)
        sheet.write("AA7", 0.97, book.add_format({"num_format": "0.0%"}))
        sheet.write_formula("AB7", "=1/0", None, "#DIV/0!")
        other = book.add_worksheet("Old")
        other.write("A1", "a|b")
        other.hide()

    assert lines(reader, "lab.xlsx", sample_files.xlsx(fill)) == [
        "2: B2:D2=Density",
        "4: B4:B5=Pier | C=0.3 | D=112 | E=TRUE",
        "5: B4:B5=Pier | C=2026-03-04 | D=2026-03-04 09:30:00",
        "7: AA=97% | AB=#DIV/0!",
        "[Page 2 of 2, hidden sheet Old]",
        r"1: A=a\|b",
    ]


def test_a_formula_without_a_result_is_not_passed_off_as_blank(reader):
    data = sample_files.with_rows('<row r="1"><c r="A1"><v>2</v></c><c r="B1"><f>A1*2</f><v/></c></row>')
    assert "no saved result" in reader.read("lab.xlsx", data).text


def test_xls(reader):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Lab")
    sheet.write_merge(1, 1, 1, 2, "Density")
    sheet.write(2, 1, 112.3)
    sheet.write(2, 2, date(2026, 3, 4), xlwt.easyxf(num_format_str="dd/mm/yyyy"))
    assert lines(reader, "lab.xls", sample_files.saved(book.save)) == [
        "2: B2:C2=Density",
        "3: B=112.3 | C=2026-03-04",
    ]


def test_ods(reader):
    data = sample_files.ods(
        '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
        '<table:table-row><table:table-cell table:number-columns-spanned="2" office:value-type="string">'
        "<text:p>Density</text:p></table:table-cell><table:covered-table-cell/>"
        '<table:table-cell office:value-type="float" office:value="112.3"/>'
        '<table:table-cell office:value-type="percentage" office:value="0.975" '
        'table:number-columns-repeated="2"/></table:table-row>'
    )
    assert lines(reader, "lab.ods", data) == ["3: A3:B3=Density | C=112.3 | D=97.5% | E=97.5%"]


def test_docx(reader):
    document = docx.Document()
    document.add_heading("Results")
    table = document.add_table(3, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Tests"
    table.cell(1, 0).merge(table.cell(2, 0)).text = "Pier"
    table.cell(1, 1).text, table.cell(2, 1).text = "112.3", "109.1"
    last = document.add_paragraph("k = 10")
    last.add_run("-7").font.superscript = True
    control = (
        f"<w:sdt {nsdecls('w')}><w:sdtContent><w:p><w:del><w:r><w:delText>Fail</w:delText></w:r></w:del>"
        "<w:ins><w:r><w:t>Pass</w:t></w:r></w:ins></w:p></w:sdtContent></w:sdt>"
    )
    last._p.addnext(parse_xml(control))
    document.sections[0].header.paragraphs[0].text = "Job 26GT301"
    assert lines(reader, "report.docx", sample_files.saved(document.save)) == [
        *("# Results", "[Table]", "1: A:B=Tests", "2: A2:A3=Pier | B=112.3", "3: A2:A3=Pier | B=109.1"),
        *("[End of table]", "k = 10^-7", "[deleted: Fail][inserted: Pass]", "[Header]", "Job 26GT301"),
        f"[{TRACKED}]",
    ]


def test_pdf_pages_keep_their_numbers_and_scans_are_attached(reader):
    data = sample_files.pdf("One", "", sample_files.noise(), "Four", owner_password="no editing")
    reading = reader.read("log.pdf", data, 2)
    assert (reading.page, reading.last, reading.pages) == (2, 4, 4)
    assert "[Page 3 of 4, attached" in reading.text and reading.text.endswith("[Page 4 of 4]\nFour")
    assert (reading.media.type, len(pypdfium2.PdfDocument(reading.media.data))) == ("application/pdf", 1)
    assert b"/Encrypt" not in reading.media.data
    assert reader.read("log.pdf", data, 4).media is None
    assert reader.read("log.pdf", data, 4, look=True).media


def test_a_long_scan_comes_in_parts_that_claude_accepts(reader, monkeypatch):
    data = sample_files.pdf(*(sample_files.noise() for _ in range(23)))
    first = reader.read("scan.pdf", data)
    assert (first.last, len(pypdfium2.PdfDocument(first.media.data))) == (20, 20)
    assert "read on from page 21" in first.text
    monkeypatch.setattr("storage.file_limits.MAX_SCAN_BYTES", len(first.media.data) - 1)
    assert reader.read("scan.pdf", data).last == 10
    monkeypatch.setattr("storage.file_limits.MAX_SCAN_BYTES", 100)
    with pytest.raises(Refused, match="lower resolution"):
        reader.read("scan.pdf", data, 23)


def test_what_is_typed_into_a_pdf_form(reader):
    form = b"""%PDF-1.4
    1 0 obj <</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[4 0 R]/DA(/Helv 9 Tf 0 g)
      /DR<</Font<</Helv<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>>> endobj
    2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
    3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Annots[4 0 R]>> endobj
    4 0 obj <</Type/Annot/Subtype/Widget/FT/Tx/T(dry)/V(112.3)/F 4/Rect[10 10 100 30]>> endobj
    trailer <</Root 1 0 R>>"""
    assert lines(reader, "form.pdf", form)[-1] == "[Form field dry: 112.3]"


@pytest.mark.parametrize("name", ["site.jpg", "IMG_1.HEIC"])
def test_a_photo_is_upright_small_and_bare(reader, name):
    pillow_heif.register_heif_opener()
    photo, exif = Image.new("RGB", (2000, 100), "blue"), Image.Exif()
    photo.paste("red", (0, 0, 1000, 100))
    exif.update({0x0112: 6, 0x010F: "SecretCam"})
    data = sample_files.saved(photo.save, "JPEG" if name == "site.jpg" else "HEIF", exif=exif.tobytes())
    media = reader.read(name, data).media
    image = Image.open(io.BytesIO(media.data))
    assert (media.type, image.size, dict(image.getexif())) == ("image/jpeg", (78, 1568), {})
    assert image.getpixel((40, 100))[0] > 200 and b"SecretCam" not in media.data


def test_each_page_of_a_tiff(reader):
    first, second = Image.new("1", (40, 40)), Image.new("I;16", (30, 30), 0x8000)
    reading = reader.read(
        "fax.tif", sample_files.saved(first.save, "TIFF", save_all=True, append_images=[second]), 2
    )
    assert (reading.pages, Image.open(io.BytesIO(reading.media.data)).getpixel((9, 9))) == (2, (128,) * 3)


def bomb():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("word/document.xml", "")
        archive.filelist[0].file_size = 10**9
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "words"),
    [
        ("a.ppt", lambda: b"x", "Save it as PPTX"),
        ("a.xlsx", lambda: b"", "is empty"),
        ("a.bin", lambda: bytes(range(256)), "not plain text"),
        ("a.txt", lambda: bytes(50_000_001), "limit of 50 MB"),
        ("a.xlsx", lambda: sample_files.long_workbook(9)[:900], "damaged"),
        ("a.jpg", lambda: b"%!PS-Adobe-3.0", "damaged"),
        ("a.docx", bomb, "unpacks to over"),
        (
            "a.pdf",
            lambda: sample_files.pdf("x", owner_password="a", user_password="b"),
            "locked with a password. ",
        ),
        ("a.pdf", lambda: sample_files.pdf(*[""] * 2001), "2,001 pages"),
        ("a.png", lambda: sample_files.saved(Image.new("1", (12_000, 11_000)).save, "PNG"), "megapixels"),
    ],
)
def test_refusals_name_the_file_and_the_cause(reader, name, make, words):
    with pytest.raises(Refused, match=f"^{name} .*{words}"):
        reader.read(name, make())


def test_valid_utf_8_is_never_taken_for_another_encoding():
    for text in ("Run `a` → `b` → done.\n" * 40, "→", "é"):
        assert decode(text.encode()) == text


def test_a_csv_that_names_its_delimiter_is_split_there_as_in_excel(reader):
    text = reader.read("a.csv", b"sep=;\r\nDry, wet\r\n1,5\r\n2,5\r\n").text
    assert text.endswith("1: A=Dry, wet\n2: A=1,5\n3: A=2,5") and "could be" not in text


@pytest.mark.parametrize(
    "code", ["0", "#,##0.00", "0.0%", "0.00;(0.00);-", "0.0#", "0.00E+00", "[Red]0.0", "General%"]
)
def test_the_quick_way_to_round_gives_what_the_exact_way_does(code):
    sizes = [0, 1e-7, 0.004, 0.07, 0.125, 0.2675, 1.005, 2.5, 2.675, 0.1 + 0.2, 2 / 3, 99.9996, 1200, 1e15]
    for value in (*sizes, *(-size for size in sizes)):
        assert formatter(code)(value) == formatted(value, code)


@pytest.mark.parametrize("text", ["a", "5%s", "a|b", "1\n200", " a", "a ", "a  b", "a\xa0b", " ", ""])
def test_a_row_that_is_written_in_one_step_reads_as_any_other(text):
    for values in ([text, 0.1 + 0.2], [2.0, text]):
        wanted = row_line(7, [tidy(one) if one == text else f"{one:.15g}" for one in values], {})
        assert full_row_line(7, values) == (wanted if text in ("a", "5%s") else "")
