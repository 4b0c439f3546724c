"""A diagram's boxes come with their extents and fills, and what text cannot carry is said to be missing."""

import io
from zipfile import ZipFile

import pytest

from storage.documents import reader
from storage.documents.pages import Page
from storage.documents.parsers import picture_pages, symbols, text_looks
from storage.documents.parsers.archive import Archive, parse_xml
from storage.documents.parsers.drawings import Drawings, _printed_with
from storage.documents.parsers.grid import Paint
from storage.documents.parsers.sheets import style_of
from storage.documents.parsers.sheets.floating import _controls, floating
from tests.support import sample_files
from tests.support.marked_files import opendocument, read

THEME = '<theme><clrScheme><accent2><srgbClr val="ED7D31"/></accent2></clrScheme></theme>'
ORANGE = '<solidFill><schemeClr val="accent2"/></solidFill>'


def package(drawing=""):
    def link(kind, target):
        return f'<Relationships><Relationship Id="a" Type="x/{kind}" Target="{target}"/></Relationships>'

    with ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("_rels/.rels", link("officeDocument", "main.xml"))
        archive.writestr("_rels/main.xml.rels", link("theme", "theme.xml"))
        archive.writestr("_rels/sheet.xml.rels", link("drawing", "drawing.xml"))
        for name, text in (("main", "<a/>"), ("theme", THEME), ("drawing", f"<wsDr>{drawing}</wsDr>")):
            archive.writestr(f"{name}.xml", text)
    return Archive(file.getvalue())


def box(text, settings=""):
    return f"<sp><spPr>{settings}</spPr><txBody><p><r><t>{text}</t></r></p></txBody></sp>"


def test_a_sheets_boxes_give_their_whole_extent_and_fill():
    start = "<from><col>1</col><row>2</row></from>"
    end = "<to><col>2</col><colOff>0</colOff><row>3</row><rowOff>9</rowOff></to>"
    frame = '<grpSpPr><xfrm><chOff x="0" y="0"/><chExt cx="100" cy="100"/></xfrm></grpSpPr>'
    half = '<xfrm><off x="50" y="0"/><ext cx="50" cy="20"/></xfrm>'
    drawing = (
        f"<twoCellAnchor>{start}{end}{box('Dig', ORANGE)}</twoCellAnchor>"
        f'<oneCellAnchor>{start}<ext cx="127000" cy="254000"/>{box("Pour")}</oneCellAnchor>'
        f"<twoCellAnchor>{start}{end}<grpSp>{frame}{box('Cure', half)}</grpSp></twoCellAnchor>"
    )
    assert floating(package(drawing), "sheet.xml", picture_pages.Pictures()) == [
        "Over B3:B4: [text box, shaded orange: Dig]",
        "From a top left corner in B3, 10 pt wide and 20 pt high: [text box: Pour]",
        "Over B3:B4: [text box, 50% to 100% across and 0% to 20% down its group: Cure]",
    ]


def test_a_documents_box_gives_its_extent_and_fill():
    anchor = (
        '<anchor><positionH relativeFrom="page"><posOffset>127000</posOffset></positionH>'
        '<positionV relativeFrom="margin"><align>top</align></positionV><extent cx="254000" cy="127000"/>'
        f"<wsp><spPr>{ORANGE}</spPr><txbx><txbxContent/></txbx></wsp></anchor>"
    )
    drawings = Drawings(package(), "main.xml", picture_pages.Pictures(), lambda _: ["Dig"])
    assert drawings.lines(parse_xml(anchor.encode())) == [
        "[text box, shaded orange, 20 pt wide and 10 pt high, 10 pt across from the page, top of the margin: Dig]"
    ]


@pytest.mark.parametrize(
    ("lines", "noted"),
    [
        (["[text box: Dig] [text box, shaded red: Pour]"], True),
        (["[Text box, place not read]", "Dig", "[not read: a drawn line or shape]"], True),
        (["Prose [text box: Draft]"], False),
    ],
)
def test_several_shapes_say_that_their_layout_is_not_shown(lines, noted):
    (page,) = picture_pages.Pictures().pages("", lines)
    assert ("layout, lines and arrows" in page.text) == noted


@pytest.mark.parametrize(
    ("text", "font", "wanted"),
    [
        ("˜™", "Wingdings 2", "●○"),
        ("Œ", "Wingdings", "[not read: symbol 8C of the font wingdings]"),
        ("ь", "Wingdings", "[not read: symbol 44C of the font wingdings]"),
        ("\ue001", "Symbol", "[not read: symbol E001 of the font symbol]"),
        ("a", "Bookshelf Symbol 7", "[not read: symbol 61 of the font bookshelf symbol 7]"),
        ("–3 μ ≤", "Symbol", "–3 μ ≤"),
    ],
)
def test_a_symbol_is_never_given_as_the_letter_that_stores_it(text, font, wanted):
    assert symbols.shown(text, symbols.symbol_font(font)) == wanted


def test_an_opendocuments_box_gives_its_extent_and_fill():
    style = '<style family="graphic" name="G"><it fill="solid" fill-color="#ff0000"/></style>'
    shape = '<rect style-name="G" x="1cm" y="2cm" width="3cm" height="4cm"><p>Dig</p></rect>'
    text = read("a.odt", opendocument(style, f"<text><p>{shape}</p></text>"))
    assert (
        "[text box, shaded red, 3cm wide and 4cm high, 1cm across and 2cm down from its anchor: Dig]" in text
    )


def test_a_formats_colour_may_show_what_the_fonts_would_hide():
    style = style_of("0;[Red](0)", text_looks.Look(colour="F2F2F2"), Paint("F2F2F2"))
    assert text_looks.labels(style.look) == ("white, perhaps hidden",)


def test_a_note_on_some_pages_names_them():
    pages = [Page("", "", notes=("Odd.", "All.")), Page("", "", notes=("All.",))]
    assert list(reader._notes(list(enumerate(pages, 3)))) == ["On page 3: Odd.", "All."]


def test_a_charts_label_from_a_cell_gives_the_cells_text():
    label = '<dLbl><idx val="1"/><tx><rich><p><r><t>[CELLRANGE]</t></r></p></rich></tx></dLbl>'
    cells = (
        '<datalabelsRange><dlblRangeCache><pt idx="1"><v>Pier 2</v></pt></dlblRangeCache></datalabelsRange>'
    )
    series = parse_xml(f"<ser><dLbls>{label}</dLbls>{cells}</ser>".encode())
    assert list(_printed_with(series)) == ["[label of point 2: Pier 2]"]


def test_a_number_in_a_symbol_font_keeps_its_value_with_a_note():
    data = sample_files.xlsx(
        lambda book, sheet: sheet.write("A1", 4, book.add_format({"font_name": "Wingdings"}))
    )
    assert "A=4 [not read: the symbols that the font wingdings shows" in read("a.xlsx", data)


def test_a_tick_box_gives_the_range_that_it_covers():
    data = '<x:ClientData ObjectType="Checkbox"><x:Anchor>1, 5, 2, 5, 3, 0, 3, 9</x:Anchor><x:Checked>1</x:Checked>'
    assert list(_controls(f"<v:shape><v:textbox>Cured</v:textbox>{data}")) == ["Over B3:C4: ☒ Cured"]


def test_a_conditional_format_may_show_white_text():
    def fill(book, sheet):
        sheet.write("A1", 7, book.add_format({"font_color": "#F2F2F2", "bg_color": "#F2F2F2"}))
        sheet.conditional_format(
            "A1", {"type": "no_blanks", "format": book.add_format({"font_color": "red"})}
        )

    assert "A=[white, perhaps hidden: 7]" in read("a.xlsx", sample_files.xlsx(fill))


def smartart(points, links):
    def point(name, lines):
        text = "".join(f"<p><r><t>{line}</t></r></p>" for line in lines)
        return f'<pt modelId="{name}"><t>{text}</t></pt>'

    data = '<pt modelId="top" type="doc"/>' + "".join(point(*one) for one in points.items())
    data += "".join(f'<cxn srcId="{a}" destId="{b}" srcOrd="{n}" {more}/>' for a, b, n, more in links)
    parts = {
        "_rels/sheet.xml.rels": '<a><Relationship Id="a" Type="x/diagramData" Target="data.xml"/></a>',
        "data.xml": f"<dataModel>{data}</dataModel>",
    }
    drawings = Drawings(Archive(sample_files.zipped(parts)), "sheet.xml", picture_pages.Pictures())
    (line,) = drawings.lines(parse_xml(b'<relIds xmlns:r="urn:relationships" r:dm="a"/>'))
    return line.partition(": ")[2].removesuffix("]")


def test_smartart_follows_its_links_and_not_the_order_of_storage():
    points = {"b": ["Gold"], "a": ["Basic"], "d": ["5 printers"], "c": ["10", "200 users"], "e": ["then"]}
    links = [("top", "b", 10, ""), ("top", "a", 9, 'sibTransId="e"'), ("a", "d", 1, ""), ("a", "c", 0, "")]
    assert smartart(points, [*links, ("b", "d", 0, 'type="presOf"')]) == (
        "Basic [on the link to the next: then] / [indent 1] 10 ¶ 200 users / [indent 1] 5 printers / Gold"
    )


def test_smartart_keeps_blank_parents_and_unlinked_items_apart():
    points = {"a": ["Basic"], "b": [], "c": ["Crane"], "d": ["Stray"]}
    links = [("top", "a", 0, ""), ("top", "b", 1, ""), ("b", "c", 0, ""), ("c", "b", 0, "")]
    assert smartart(points, links) == "Basic / [no text] / [indent 1] Crane / [place unknown: Stray]"
