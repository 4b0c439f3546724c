"""Builds documents that have each feature which, flattened, would change what they say.

`tests/samples/features.zip` holds `docx()` and `xlsx()` as LibreOffice 7.4 saves them in the other formats, by
`soffice --headless --convert-to doc features.docx` and the like. Save them again when these two change.
"""

import io
import struct
import zipfile
from functools import cache
from pathlib import Path

from docx import Document
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image

from tests.support import feature_files, sample_files

RED = sample_files.saved(Image.new("RGB", (40, 30), "red").save, "PNG")
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def saved_as(extension):
    with zipfile.ZipFile(Path(__file__).parents[1] / "samples/features.zip") as archive:
        return archive.read(f"features.{extension}")


def run(text, settings=""):
    return f'<w:r><w:rPr>{settings}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def form_field(kind, data):
    begin = f'<w:fldChar w:fldCharType="begin"><w:ffData><w:name w:val="f"/>{data}</w:ffData></w:fldChar>'
    parts = (begin, f"<w:instrText> {kind} </w:instrText>", '<w:fldChar w:fldCharType="end"/>')
    return "".join(f"<w:r>{part}</w:r>" for part in parts)


def links(**targets):
    """Each id is the link's type, with any digits after it."""
    entries = (
        f'<Relationship Id="{id}" Type="{OFFICE}/{id.rstrip("0123456789")}" Target="{target}"/>'
        for id, target in targets.items()
    )
    space = "http://schemas.openxmlformats.org/package/2006/relationships"
    return f'<Relationships xmlns="{space}">{"".join(entries)}</Relationships>'


def bare_docx(body, space="http://schemas.openxmlformats.org/wordprocessingml/2006/main", **parts):
    spaces = f'xmlns:w="{space}" xmlns:m="urn:math" xmlns:v="urn:vml"'
    members = {f"word/{name}.xml": f"<w:{name} {spaces}>{xml}</w:{name}>" for name, xml in parts.items()}
    return sample_files.zipped(
        members
        | {
            "_rels/.rels": links(officeDocument="word/document.xml"),
            "word/_rels/document.xml.rels": links(**{name: f"{name}.xml" for name in parts}),
            "word/document.xml": f"<w:document {spaces}><w:body>{body}</w:body></w:document>",
        }
    )


def docx():
    document = Document()
    menu = '<w:ddList><w:result w:val="1"/><w:listEntry w:val="Standard"/><w:listEntry w:val="Modified"/></w:ddList>'
    who = 'w:author="Ann" w:id="9"'
    for runs in (
        run("Sieve 75 ") + run("m", '<w:rFonts w:ascii="Symbol" w:hAnsi="Symbol"/>') + run("m"),
        run("Level ") + '<w:r><w:sym w:font="Symbol" w:char="F02D"/></w:r>' + run("3.25"),
        run("E = 10") + run("6", '<w:vertAlign w:val="superscript"/>') + run(" psi"),
        run("Retain ") + run("10", "<w:strike/>") + run("5 %"),
        run("Choose ") + run("B", '<w:highlight w:val="yellow"/>'),
        run("Fee agreed. ") + run("Go lower.", "<w:vanish/>"),
        run("Compact to ")
        + f"<w:del {who}><w:r><w:delText>95</w:delText></w:r></w:del><w:ins {who}>{run('98')}</w:ins>",
        run("Method: ") + form_field("FORMDROPDOWN", menu),
        run("Fail ") + form_field("FORMCHECKBOX", "<w:checkBox><w:sizeAuto/><w:checked/></w:checkBox>"),
    ):
        document.add_paragraph()._p.extend(parse_xml(f"<w:p {nsdecls('w')}>{runs}</w:p>"))
    for clause in ("Scope", "Fees"):
        last = document.add_paragraph(clause, style="List Number")
    document.add_comment(last.runs, "Not agreed", author="Ann")
    table = document.add_table(3, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Tests"
    table.cell(1, 0).merge(table.cell(2, 0)).text = "Pier"
    table.cell(1, 1).text, table.cell(2, 2).text = "112.3", "500"
    document.add_picture(io.BytesIO(RED))
    document.sections[0].header.paragraphs[0].text = "Draft"
    return sample_files.saved(document.save)


def xlsx():
    def fill(book, sheet):
        def style(**settings):
            return book.add_format(settings)

        sheet.write_rich_string("A1", "1 x 10", style(font_script=1), "-7")
        sheet.write("A2", 104.2, style(font_strikeout=True))
        sheet.write_rich_string("A3", "75 ", style(font_name="Symbol"), "m", style(), "m")
        for row, (number, code) in enumerate(
            [(2000, '0" sf"'), (1200, "[$€-409]#,##0"), (0.97, "0%"), (1.5, "[h]:mm")], 3
        ):
            sheet.write(row, 0, number, style(num_format=code))
        sheet.write_row("A8", ["Fee", 5, 6])
        sheet.write_comment("A8", "Not agreed")
        sheet.set_column("C:C", options={"hidden": True})
        sheet.write("A9", "Voided", style(bg_color="red"))
        sheet.set_row(8, options={"hidden": True})
        sheet.insert_textbox("E2", "Fees exclude VAT")
        sheet.set_footer("&CPreliminary")

    return sample_files.xlsx(fill)


def xlsb():
    """A struck 104.2 in square feet on a hidden row, 10 to the sixth, and a row of cells with other looks."""

    def record(kind, layout="", *values, text=None):
        body = struct.pack(f"<{layout}", *values) + (b"" if text is None else text)
        return (
            (bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7]))
            + bytes([len(body)])
            + body
        )

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    fonts = [
        record(43, "4H13x", 220, flags, 400, shift, text=wide("Arial"))
        for flags, shift in ((0, 0), (8, 0), (0, 1))
    ]
    colour = "4B"  # red, green, blue and opacity, after four bytes that say that these are given
    fonts += [
        record(43, f"4HB3xB3x{colour}x", size, 0, 400, 0, line, 5, 255, pale, pale, 255, text=wide("Arial"))
        for size, line, pale in ((220, 1, 0), (220, 0, 255), (40, 0, 0))
    ]
    paints = [record(45, f"IB3x{colour}", solid, 5, 0, 128, 0, 255) for solid in (0, 1)]
    paints += [record(46, "B", diagonals) for diagonals in (0, 3)]
    looks = (3, 0, 0), (4, 0, 0), (5, 0, 0), (4, 1, 0), (0, 0, 1)  # a font, a fill and a border
    styles = [
        record(615, "I", 1),
        record(44, "H", 164, text=wide('0.0" sf"')),
        record(616),
        *fonts,
        *paints,
        record(617, "I", 2 + len(looks)),
    ]
    styles += [record(47, "3H10x", 0, 0, 0), record(47, "3H10x", 0, 164, 1)]
    styles += [*(record(47, "5H6x", 0, 0, *look) for look in looks), record(618)]
    power = record(19, "B", 1, text=wide("106") + struct.pack("<IHH", 1, 2, 2))
    sheet = [
        record(129),
        record(148, "4I", 0, 2, 0, 4),
        record(145),
        record(0, "IIHBB5x", 0, 0, 300, 0, 0x10),
    ]
    sheet += [
        record(5, "IId", 0, 1, 104.2),
        record(0, "IIHBB5x", 1, 0, 300, 0, 0),
        record(7, "3I", 0, 0, 0),
        record(0, "IIHBB5x", 2, 0, 300, 0, 0),
        *(record(5, "IId", at, 2 + at, at) for at in range(len(looks))),
        record(146),
    ]
    book = [
        record(131),
        record(143),
        record(156, "II", 0, 1, text=wide("worksheet") + wide("Lab")),
        record(144),
    ]
    return sample_files.zipped(
        {
            "_rels/.rels": links(officeDocument="xl/workbook.bin"),
            "xl/_rels/workbook.bin.rels": links(
                worksheet="worksheets/sheet1.bin", styles="styles.bin", sharedStrings="sharedStrings.bin"
            ),
            "xl/workbook.bin": b"".join([*book, record(132)]),
            "xl/styles.bin": b"".join(styles),
            "xl/sharedStrings.bin": record(159, "II", 1, 1) + power + record(160),
            "xl/worksheets/sheet1.bin": b"".join([*sheet, record(130)]),
        }
    )


def pptx(more=""):
    def slide(shapes, settings=""):
        return f'<sld xmlns="urn:slides" xmlns:r="{OFFICE}" {settings}><cSld><spTree>{shapes}</spTree></cSld></sld>'

    def shape(*paragraphs):
        return f"<sp><txBody>{''.join(f'<p>{one}</p>' for one in paragraphs)}</txBody></sp>"

    number = '<pPr><buAutoNum type="arabicPeriod"/></pPr>'
    text = shape(
        f'{number}<r><t>10</t></r><r><rPr baseline="30000"/><t>6</t></r>',
        f'{number}<r><rPr strike="sngStrike"/><t>Old</t></r>',
    )
    drawn = '<pic><blipFill><blip r:embed="image"/></blipFill></pic><graphicFrame><chart r:id="chart"/></graphicFrame>'
    points = '<cat><pt idx="0"><v>May</v></pt></cat><val><formatCode>0%</formatCode><pt idx="0"><v>0.97</v></pt></val>'
    order = '<sldIdLst><sldId id="7" r:id="slide2"/><sldId id="8" r:id="slide1"/></sldIdLst>'
    return sample_files.zipped(
        {
            "_rels/.rels": links(officeDocument="ppt/deck.xml"),
            "ppt/deck.xml": f'<presentation xmlns:r="{OFFICE}">{order}</presentation>',
            "ppt/_rels/deck.xml.rels": links(slide1="a.xml", slide2="b.xml"),
            "ppt/a.xml": slide(shape("<r><t>Spare</t></r>"), 'show="0"'),
            "ppt/b.xml": slide(text + drawn + more),
            "ppt/_rels/b.xml.rels": links(image="red.png", chart="chart.xml", notesSlide="notes.xml"),
            "ppt/notes.xml": slide(shape("<r><t>Say less</t></r>")),
            "ppt/chart.xml": f"<chartSpace><ser><tx><v>Passed</v></tx>{points}</ser></chartSpace>",
            "ppt/red.png": RED,
        }
    )


def drawn(content, annotations="", pages=1):
    """A PDF whose pages have these drawing commands, below enough prose that none passes for a scan."""
    prose = (
        "(The results relate only to the places that were tested, and may not be copied in part.) Tj T* " * 3
    )
    stream = f"BT /F 10 Tf 14 TL 50 760 Td {prose} ET {content}"
    fonts = "/F<</Subtype/Type1/BaseFont/Helvetica>>/S<</Subtype/Type1/BaseFont/Symbol>>"
    fonts += "/T<</Subtype/Type1/BaseFont/Times-Roman>>"
    fonts += "/A<</Subtype/Type1/BaseFont/AdvP4C4E74>>/M<</Subtype/Type1/BaseFont/AdvMath>>"
    fonts += "/U<</Subtype/Type1/BaseFont/Helvetica/Encoding<</Differences[49/g7]>>>>"
    page = "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 900]/Contents 3 0 R"
    page += f"/Resources<</ExtGState<</Lighten<</BM/Lighten>>>>/Font<<{fonts}>>>>/Annots[{annotations and '4 0 R'}]>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[4 0 R]>>>>",
        f"<</Type/Pages/Kids[{' '.join(f'{5 + n} 0 R' for n in range(pages))}]/Count {pages}>>",
        f"<</Length {len(stream)}>> stream\n{stream}\nendstream",
        f"<</Type/Annot/F 4{annotations}>>",
        *[page] * pages,
    ]
    body = "".join(f"{number} 0 obj {one} endobj\n" for number, one in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer <</Root 1 0 R>>".encode()


@cache
def sample(extension):
    return (
        getattr(feature_files, extension)()
        if extension in ("docx", "xlsx")
        else feature_files.saved_as(extension)
    )


LEVEL = '<w:lvl w:ilvl="0"><w:start w:val="1"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl>'
NUMBERING = (
    f'<w:abstractNum w:abstractNumId="1">{LEVEL}</w:abstractNum>'
    '<w:num w:numId="1"><w:abstractNumId w:val="1"/></w:num>'
)
