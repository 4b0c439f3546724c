"""What text takes from a style, a layout or a master counts as if it were set on the text."""

import io
import re
import zipfile

import pytest

from storage.documents.parsers import doc
from storage.documents.parsers.doc_file import DocFile, properties
from storage.documents.parsers.picture_pages import DIAGRAM
from tests.support import sample_files
from tests.support.feature_files import NUMBERING, OFFICE, bare_docx, links, run, sample
from tests.support.marked_files import opendocument, read

LISTED = '<w:numPr><w:numId w:val="1"/></w:numPr>'


@pytest.mark.parametrize(("words", "wanted"), [("Tax", "[hidden: 2.] [hidden: Tax]\n"), ("", "")])
def test_a_hidden_clause_uses_up_its_number(words, wanted):
    parts = ("", run("Work")), ("<w:rPr><w:vanish/></w:rPr>", run(words, "<w:vanish/>")), ("", run("Fees"))
    body = "".join(f"<w:p><w:pPr>{LISTED}{own}</w:pPr>{runs}</w:p>" for own, runs in parts)
    assert read("a.docx", bare_docx(body, numbering=NUMBERING)) == f"1. Work\n{wanted}3. Fees"
    rtf = rf"{{\rtf1\ls1{{\listtext 1.}}Work\par{{\listtext 2.}}{{\v {words}\par}}{{\listtext 3.}}Fees}}"
    assert read("a.rtf", rtf.encode()) == f"1. Work\n{wanted}3. Fees"
    items = "".join(
        f'<list-item><p style-name="{style}">{text}</p></list-item>'
        for style, text in (("", "Work"), ("H", words), ("", "Fees"))
    )
    styles = (
        '<style family="paragraph" name="H"><text-properties display="none"/></style>'
        '<list-style name="L"><number num-format="1" num-suffix="."/></list-style>'
    )
    data = opendocument(styles, f'<text><list style-name="L">{items}</list></text>')
    assert read("a.odt", data) == f"1. Work\n{wanted}3. Fees"


def test_a_hidden_clause_in_a_doc(monkeypatch):
    stretches = DocFile.stretches

    def with_scope_hidden(file, start, end):
        hiding = False
        for text, at, own, paragraph in stretches(file, start, end):
            hiding = hiding or text.startswith("Scope")
            yield text, at, own | {0x083C: b"\1"} if hiding else own, paragraph
            hiding = hiding and "\r" not in text

    monkeypatch.setattr(DocFile, "stretches", with_scope_hidden)
    assert "[hidden: 1.] [hidden: Scope]\n2. Fees" in doc.parse(sample("doc")).pages[0].text


def word_style(name, settings, more=""):
    return f'<w:style w:styleId="{name}" {more}><w:rPr>{settings}</w:rPr></w:style>'


NORMAL = word_style("Normal", "<w:strike/>", 'w:type="paragraph" w:default="1"')
DEFAULTS = "<w:docDefaults><w:rPrDefault><w:rPr><w:caps/></w:rPr></w:rPrDefault></w:docDefaults>"


@pytest.mark.parametrize(
    ("styles", "wanted"),
    [(DEFAULTS, "5 MW"), (NORMAL, "[struck out: 5 mw]"), (NORMAL + word_style("C", "<w:strike/>"), "5 mw")],
)
def test_a_docxs_defaults_and_toggles(styles, wanted):
    body = "<w:p>" + run("5 mw", '<w:rStyle w:val="C"/>') + "</w:p>"
    assert read("a.docx", bare_docx(body, styles=styles)) == wanted


def test_an_odts_defaults_and_overrides():
    styles = (
        '<default-style family="paragraph"><it use-window-font-color="true" text-transform="uppercase"/>'
        '</default-style><style family="paragraph" name="Red"><it color="#ff0000"/></style>'
        '<style family="paragraph" name="Bare" list-style-name=""/>'
        '<outline-style><level num-format="1"/></outline-style>'
    )
    body = '<text><h style-name="Bare">History</h><h>Scope</h><p style-name="Red">Late</p></text>'
    assert read("a.odt", opendocument(styles, body)) == "# HISTORY\n# 1 SCOPE\n[red: LATE]"


def frame(x, more=""):
    return f'<xfrm><off x="{x}" y="200"/><ext cx="400" cy="200"/>{more}</xfrm>'


def shape(text="", holder="", place="", levels="", about=""):
    return (
        f"<sp><nvSpPr><cNvPr {about}/><nvPr>{holder}</nvPr></nvSpPr><spPr>{place}</spPr>"
        f"<txBody><lstStyle>{levels}</lstStyle><p><r><t>{text}</t></r></p></txBody></sp>"
    )


def deck(slide, layout="", master=""):
    order = '<sldIdLst><sldId r:id="slide"/></sldIdLst><sldSz cx="1000" cy="500"/>'
    parts = {"slide": slide, "layout": layout, "master": master}
    members = {f"{name}.xml": f"<a><cSld><spTree>{xml}</spTree></cSld></a>" for name, xml in parts.items()}
    members |= {
        "_rels/.rels": links(officeDocument="ppt/deck.xml"),
        "ppt/deck.xml": f'<presentation xmlns:r="{OFFICE}">{order}</presentation>',
        "ppt/_rels/deck.xml.rels": links(slide="/slide.xml"),
        "_rels/slide.xml.rels": links(slideLayout="layout.xml"),
        "_rels/layout.xml.rels": links(slideMaster="master.xml"),
    }
    return read("a.pptx", sample_files.zipped(members))


FIRST, SECOND = '<ph idx="1"/>', '<ph idx="2"/>'
COLUMNS = (
    "# Scope\n[Text box, 5% to 45% across and 40% to 80% down]\nIn\n"
    "[Text box, 55% to 95% across and 40% to 80% down]\nOut"
)


def test_columns_placed_by_the_layout_and_the_master():
    slide = shape("In", FIRST) + shape("Out", SECOND) + shape("Scope", '<ph type="title"/>')
    layout = shape("", SECOND, frame(550)) + shape("", FIRST)
    assert deck(slide, layout, shape("", '<ph type="body" idx="9"/>', frame(50))) == f"{COLUMNS}\n{DIAGRAM}"


def test_columns_in_an_odp():
    def box(role, text, place=""):
        return f'<frame class="{role}" {place}><text-box><p>{text}</p></text-box></frame>'

    size = 'y="2cm" width="4cm" height="2cm"'
    master = box("outline", "Prompt", f'x="0.5cm" {size}') + "<rect><p>Draft</p></rect>"
    styles = (
        '<a><automatic-styles><page-layout name="L"><it page-width="10cm" page-height="5cm"/></page-layout>'
        f'</automatic-styles><master-styles><master-page name="M" page-layout-name="L">{master}'
        "</master-page></master-styles></a>"
    )
    slide = box("outline", "In") + box("outline", "Out", f'x="5.5cm" {size}') + box("title", "Scope")
    content = f'<a><body><presentation><page master-page-name="M">{slide}</page></presentation></body></a>'
    data = sample_files.zipped(
        {"META-INF/manifest.xml": "<a/>", "styles.xml": styles, "content.xml": content}
    )
    assert read("a.odp", data) == f"{COLUMNS}\nDraft\n{DIAGRAM}"


@pytest.mark.parametrize("giver", ["layout", "master"])
def test_a_look_from_the_design(giver):
    levels = '<lvl1pPr><buAutoNum type="arabicPeriod"/><defRPr strike="sngStrike" cap="all"/></lvl1pPr>'
    assert deck(shape("5 mw", FIRST), **{giver: shape("", FIRST, levels=levels)}) == "1. [struck out: 5 MW]"


def test_what_a_slide_does_not_show():
    assert deck(shape("Old", FIRST, about='hidden="1"')) == "[hidden: Old]"
    assert deck(shape("Old", place=frame(1200))) == "[hidden: Old]"


def test_boxes_in_a_group_give_their_place_and_fill():
    measure = frame(100, '<chOff x="0" y="200"/><chExt cx="800" cy="200"/>')
    boxes = shape("A", place=frame(0)) + shape(
        "B", place=frame(400) + '<solidFill><c val="FF0000"/></solidFill>'
    )
    assert deck(f"<grpSp><grpSpPr>{measure}</grpSpPr>{boxes}</grpSp>").splitlines() == [
        *("[Text box, 10% to 30% across and 40% to 80% down]", "A"),
        *("[Text box, shaded red, 30% to 50% across and 40% to 80% down]", "B"),
        DIAGRAM,
    ]


def test_an_odps_fills_and_notes():
    styles = (
        '<style family="table-cell" name="C"><it fill="solid" fill-color="#ff0000"/></style>'
        '<style family="graphic" name="G"><it fill="bitmap"/></style>'
    )
    row = '<table-row default-cell-style-name="C"><table-cell><p>Late</p></table-cell></table-row>'
    notes = '<notes><frame class="page-number"><text-box><p>7</p></text-box></frame></notes>'
    slide = f'<frame><table>{row}</table></frame><rect style-name="G"/>{notes}'
    text = read("a.odp", opendocument(styles, f"<presentation><page>{slide}</page></presentation>"))
    assert "[Shaded red: A1]" in text
    assert text.endswith("[not read: a picture that fills a shape]")


def styled_table(styles, switches, paragraph=""):
    def cell(text):
        return f"<w:tc><w:p><w:pPr>{paragraph}</w:pPr>{run(text)}</w:p></w:tc>"

    rows = "".join(f"<w:tr>{cell(f'{at}a')}{cell(f'{at}b')}</w:tr>" for at in (1, 2, 3))
    table = f'<w:tbl><w:tblPr><w:tblStyle w:val="T"/><w:tblLook {switches}/></w:tblPr>{rows}</w:tbl>'
    child = '<w:style w:type="table" w:styleId="T"><w:basedOn w:val="Base"/></w:style>'
    styles = f'{child}<w:style w:type="table" w:styleId="Base">{styles}</w:style>'
    body = f"{table}<w:p>{run('9z')}</w:p>"
    return read("a.docx", bare_docx(body, styles=styles + word_style("P", "<w:strike/>")))


@pytest.mark.parametrize(
    ("part", "switches", "wanted"),
    [
        ("wholeTable", "", "1a 1b 2a 2b 3a 3b"),
        ("lastRow", 'w:lastRow="1"', "3a 3b"),
        ("lastRow", 'w:val="0040"', "3a 3b"),
        ("lastRow", 'w:val="04A0"', ""),
        ("lastCol", 'w:lastColumn="1"', "1b 2b 3b"),
        ("band1Horz", 'w:firstRow="1"', "2a 2b"),
        ("band2Vert", 'w:noVBand="1"', ""),
        ("nwCell", 'w:val="04A0"', "1a"),
    ],
)
def test_a_tables_style_strikes_the_parts_that_are_switched_on(part, switches, wanted):
    text = styled_table(f'<w:tblStylePr w:type="{part}"><w:rPr><w:strike/></w:rPr></w:tblStylePr>', switches)
    assert re.findall(r"\[struck out: (\w+)\]", text) == wanted.split()


@pytest.mark.parametrize(
    ("settings", "more", "wanted"),
    [
        ("<w:vanish/>", "", "A=[hidden: 1a]"),
        ('<w:vertAlign w:val="superscript"/>', "", "A=^1a"),
        ('<w:color w:val="FFFFFF"/>', "", "A=[hidden: 1a]"),
        ('<w:color w:val="FFFFFF"/>', '<w:tcPr><w:shd w:fill="000080"/></w:tcPr>', "A=1a"),
        ('<w:color w:val="FF0000"/>', "", "A=1a"),
    ],
)
def test_a_tables_style_hides_and_raises(settings, more, wanted):
    assert wanted in styled_table(f"<w:rPr>{settings}</w:rPr>{more}", "")


def test_what_a_tables_style_and_a_paragraphs_both_strike_is_not_struck():
    assert "struck" not in styled_table("<w:rPr><w:strike/></w:rPr>", "", '<w:pStyle w:val="P"/>')


def test_a_workbooks_table_style_that_strikes_is_told_of(reader):
    book = zipfile.ZipFile(io.BytesIO(sample_files.xlsx(lambda _, sheet: sheet.add_table("A1:B3"))))
    parts = {name: book.read(name) for name in book.namelist()}
    assert "own style" not in reader.read("a.xlsx", sample_files.zipped(parts)).text
    own = b'<dxfs><dxf><font><strike/></font></dxf></dxfs><tableStyleElement type="totalRow" dxfId="0"/>'
    parts["xl/styles.xml"] = parts["xl/styles.xml"].replace(b'<dxfs count="0"/>', own)
    assert "own style" in reader.read("a.xlsx", sample_files.zipped(parts)).text


@pytest.mark.parametrize(("held", "told"), [(b"\x37\x08\1", True), (b"\x35\x08\1", False)])
def test_a_docs_table_style_that_strikes_is_told_of(monkeypatch, held, told):
    stretches, style = DocFile.stretches, DocFile.style
    last_row = properties(b"\x85\xca\5\2\0" + held)

    def styled(*arguments):
        return ((*one[:3], one[3] | {0x563A: b"\xff\0"}) for one in stretches(*arguments))

    monkeypatch.setattr(DocFile, "stretches", styled)
    monkeypatch.setattr(DocFile, "style", lambda file, at: (0, [last_row]) if at == 255 else style(file, at))
    assert any("table's style" in note for note in doc.parse(sample("doc")).notes) == told
