"""Text boxes that lie about a slide say where they are, since that can be their meaning."""

from tests.support import sample_files
from tests.support.feature_files import OFFICE, links


def deck(*boxes):
    shapes = "".join(
        f'<sp><spPr><xfrm><off x="{x}" y="{y}"/><ext cx="100" cy="100"/></xfrm></spPr>'
        f"<txBody><p><r><t>{text}</t></r></p></txBody></sp>"
        for text, x, y in boxes
    )
    order = '<sldIdLst><sldId id="7" r:id="slide1"/></sldIdLst><sldSz cx="1000" cy="500"/>'
    return sample_files.zipped(
        {
            "_rels/.rels": links(officeDocument="ppt/deck.xml"),
            "ppt/deck.xml": f'<presentation xmlns:r="{OFFICE}">{order}</presentation>',
            "ppt/_rels/deck.xml.rels": links(slide1="a.xml"),
            "ppt/a.xml": f"<sld><cSld><spTree>{shapes}</spTree></cSld></sld>",
        }
    )


def test_several_boxes_each_give_their_place(reader):
    text = reader.read("grid.pptx", deck(("Keep", 200, 50), ("Drop", 700, 350))).text
    assert (
        "20% to 30% across and 10% to 30% down]\nKeep\n[Text box, 70% to 80% across and 70% to 90% down]\nDrop"
        in text
    )


def test_a_lone_box_needs_none(reader):
    assert "Text box" not in reader.read("plain.pptx", deck(("Keep", 200, 50))).text
