"""What text takes from a style, a layout or a master counts as if it were set on the text."""

import pytest

from storage.folders.formats import doc
from storage.folders.formats.doc_file import DocFile
from tests.folders import files
from tests.folders.features import OFFICE, bare_docx, links, run
from tests.folders.test_breaks import NUMBERING
from tests.folders.test_features import sample
from tests.folders.test_looks import opendocument, read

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
    return read("a.pptx", files.zipped(members))


FIRST, SECOND = '<ph idx="1"/>', '<ph idx="2"/>'
COLUMNS = "# Scope\n[Text box, centred 25% across and 60% down]\nIn\n[Text box, centred 75% across and 60% down]\nOut"


def test_columns_placed_by_the_layout_and_the_master():
    slide = shape("In", FIRST) + shape("Out", SECOND) + shape("Scope", '<ph type="title"/>')
    layout = shape("", SECOND, frame(550)) + shape("", FIRST)
    assert deck(slide, layout, shape("", '<ph type="body" idx="9"/>', frame(50))) == COLUMNS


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
    data = files.zipped({"META-INF/manifest.xml": "<a/>", "styles.xml": styles, "content.xml": content})
    assert read("a.odp", data) == f"{COLUMNS}\nDraft"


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
        *("[Text box, centred 20% across and 60% down]", "A"),
        *("[Text box, shaded red, centred 40% across and 60% down]", "B"),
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
