"""A slide's theme colours are read as those picked by hand are."""

import io
import zipfile

import pytest

from storage.documents.parsers import slides

LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def read(shape):
    parts = {
        "main.xml": f'<presentation xmlns:r="{LINKS}"><sldIdLst><sldId r:id="a"/></sldIdLst></presentation>',
        "slide.xml": f"<sld><cSld><spTree>{shape}</spTree></cSld></sld>",
        "layout.xml": "<sldLayout/>",
        "master.xml": '<sldMaster><clrMap bg1="lt1" tx2="accent1"/></sldMaster>',
        "theme.xml": '<theme><clrScheme><lt1><sysClr val="window" lastClr="FFFFFF"/></lt1>'
        '<accent1><srgbClr val="FF0000"/></accent1></clrScheme></theme>',
    }
    kinds = ("officeDocument", "slide", "slideLayout", "slideMaster", "theme")
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as file:
        for source, kind, name in zip(("", *parts), kinds, parts, strict=False):
            file.writestr(name, parts[name])
            link = f'<Relationship Id="a" Type="{LINKS}/{kind}" Target="{name}"/>'
            file.writestr(f"_rels/{source}.rels", f"<Relationships>{link}</Relationships>")
    return "\n".join(page.text for page in slides.parse(data.getvalue()).pages)


def fill(name, changes=""):
    return f'<solidFill><schemeClr val="{name}">{changes}</schemeClr></solidFill>'


@pytest.mark.parametrize(
    ("colour", "expected"),
    [
        (fill("accent1"), "[red: Late]"),
        (fill("tx2"), "[red: Late]"),
        (fill("accent1", '<lumMod val="50000"/>'), "[dark red: Late]"),
        (fill("bg1", '<lumMod val="95000"/>'), "Late"),
    ],
)
def test_text(colour, expected):
    assert read(f"<sp><txBody><p><r><rPr>{colour}</rPr><t>Late</t></r></p></txBody></sp>") == expected


def test_cells_with_only_a_colour():
    label = "<tc><txBody><p><r><t>Stage</t></r></p></txBody></tc>"
    fills = ("", fill("accent1"), fill("accent1", '<lumMod val="20000"/><lumOff val="80000"/>'), fill("bg1"))
    rows = "".join(f"<tr>{label}<tc><tcPr>{one}</tcPr></tc></tr>" for one in fills)
    text = read(f"<tbl>{rows}</tbl>")
    assert "Shaded red: B2" in text
    assert "Shaded light red: B3" in text
    assert "B4" not in text
