"""Each feature of a document, a workbook or a slide is either given or marked as not read."""

import io

import pytest
from PIL import Image

from storage.documents.parsers.number_formats import formatted
from tests.support import feature_files, sample_files
from tests.support.compound_files import compound
from tests.support.feature_files import bare_docx, run, sample
from tree.errors import Refused


def text_of(reader, name, data):
    return "\n".join(" ".join(line.split()) for line in reader.read(name, data).text.splitlines())


@pytest.mark.parametrize("extension", ["docx", "doc", "rtf", "odt"])
def test_a_document_reads_the_same_in_every_format(reader, extension):
    text = text_of(reader, f"a.{extension}", sample(extension))
    wanted = [
        *(
            "Sieve 75 µm",
            "Level −3.25",
            "E = 10^6 psi",
            "Retain [struck out: 10]5 %",
        ),
        "Compact to [deleted by Ann: 95][inserted by Ann: 98]",
        *("Fee agreed. [hidden: Go lower.]", "Method: Modified", "1. Scope", "[Header]\nDraft"),
        *(
            "1: A:B=Tests\n2: A2:A3=Pier | B=112.3\n3: A2:A3=Pier | C=500",
            "[picture 1]",
            "Choose [highlighted: B]",
        ),
        # LibreOffice does not save a box's state in RTF.
        "Fail [not read: the field FORMCHECKBOX]" if extension == "rtf" else "Fail ☒",
    ]
    assert [lines for lines in wanted if f"\n{lines}\n" not in text] == []
    assert "\n2. " in text and "[comment by Ann: Not agreed]" in text and "tracked changes" in text


@pytest.mark.parametrize("extension", ["docx", "doc", "rtf", "odt"])
def test_a_documents_pictures_are_named_and_shown_on_request(reader, extension):
    plain, looked = (reader.read(f"a.{extension}", sample(extension), look=look) for look in (False, True))
    assert plain.media is None and "Not shown: picture 1" in plain.text
    assert (
        Image.open(io.BytesIO(looked.media.data)).getpixel((5, 5))[0] > 240 and "Not shown" not in looked.text
    )


def math(name, **parts):
    inside = "".join(
        f"<m:{part}>{text if '<' in text else f'<m:r><m:t>{text}</m:t></m:r>'}</m:{part}>"
        for part, text in parts.items()
    )
    return f"<m:{name}>{inside}</m:{name}>"


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        (run("3") + f"<m:oMath>{math('f', num='3', den='4')}</m:oMath>", "3 3/4"),
        (f"<m:oMath>{math('f', num=math('sSup', e='L', sup='2'), den='a+b')}</m:oMath>", "(L^2)/(a+b)"),
        (f"<m:oMath>{math('rad', deg='', e='2g')}</m:oMath>", "√(2g)"),
        (
            run("1")
            + run("st", '<w:vertAlign w:val="superscript"/>')
            + run(" CO")
            + run("2", '<w:vertAlign w:val="subscript"/>'),
            "1st CO2",
        ),
        (run("40") + run("1", '<w:position w:val="6"/>') + run("5"), "40^(1)5"),
        (run("Load") + '<w:r><w:footnoteReference w:id="2"/></w:r>', "Load [footnote 1: Unfactored]"),
        (
            f"<w:r><w:pict><v:shape><v:textbox><w:txbxContent><w:p>{run('Void')}</w:p>"
            "</w:txbxContent></v:textbox></v:shape></w:pict></w:r>",
            "[text box: Void]",
        ),
        (
            '<w:r><w:pict><v:shape><v:textpath string="DRAFT"/></v:shape></w:pict></w:r>',
            "[watermark or WordArt: DRAFT]",
        ),
        (
            f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Pick one')}</w:sdtContent></w:sdt>",
            "[not filled in: Pick one]",
        ),
        (
            "<w:sdt><w:sdtPr><w:showingPlcHdr/><w:appearance w:val='hidden'/></w:sdtPr>"
            f"<w:sdtContent>{run('Total')}</w:sdtContent></w:sdt>",
            "[template text: Total]",
        ),
        ("<w:fldSimple w:instr='SYMBOL 177 \\f \"Symbol\"'/>", "±"),
        ('<w:fldSimple w:instr="EQ \\f(1,2)"/>', "[not read: the field EQ \\f(1,2)]"),
        (
            '<w:r><w:fldChar w:fldCharType="begin"/></w:r>' + run("The rest"),
            "[in a field that has no end: The rest]",
        ),
        (
            '<w:r><w:sym w:font="Wingdings" w:char="F0FE"/><w:sym w:font="Wingdings" w:char="F021"/></w:r>',
            "☑[not read: symbol 21 of the font wingdings]",
        ),
    ],
)
def test_the_rest_of_words_features(reader, content, wanted):
    note = f'<w:footnote w:id="2"><w:p>{run("Unfactored")}</w:p></w:footnote>'
    assert (
        text_of(reader, "a.docx", bare_docx(f"<w:p>{content}</w:p>", footnotes=note)).splitlines()[1]
        == wanted
    )


def test_clauses_are_numbered_by_style_and_start_again_where_word_does(reader):
    def level(depth, style, pattern, more=""):
        label = f'<w:numFmt w:val="{style}"/><w:lvlText w:val="{pattern}"/>'
        return f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/>{label}{more}</w:lvl>'

    levels = level(0, "upperRoman", "Article %1") + level(
        1, "decimal", "%1.%2", '<w:isLgl/><w:pStyle w:val="Sub"/>'
    )
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="8"/></w:lvlOverride>'
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>' + "".join(
        f'<w:num w:numId="{id}"><w:abstractNumId w:val="0"/>{more}</w:num>'
        for id, more in ((1, ""), (2, restart))
    )
    styles = '<w:style w:styleId="Top"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
    styles += '<w:style w:styleId="Sub"><w:basedOn w:val="Top"/></w:style>'
    top, sub = '<w:pStyle w:val="Top"/>', '<w:pStyle w:val="Sub"/>'
    settings = [
        top,
        sub,
        sub + "<w:rPr><w:del/></w:rPr>",
        sub,
        '<w:numPr><w:numId w:val="2"/></w:numPr>',
        sub,
    ]
    body = "".join(f"<w:p><w:pPr>{one}</w:pPr>{run('x')}</w:p>" for one in settings)
    strict = bare_docx(
        body, "http://purl.oclc.org/ooxml/wordprocessingml/main", numbering=numbering, styles=styles
    )
    assert text_of(reader, "a.docx", strict).splitlines()[1:] == [
        *("Article I x", "1.1 x", "x", "1.2 x", "Article VIII x", "8.1 x")
    ]


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.docx", lambda: bare_docx("<w:novel/>")),
        ("a.docx", lambda: bare_docx("<w:p><w:r><w:novel/></w:r></w:p>")),
        ("a.docx", lambda: bare_docx("<w:tbl><w:tr><w:novel/></w:tr></w:tbl>")),
        ("a.docx", lambda: bare_docx("<w:p><w:r><w:drawing><w:novel/></w:drawing></w:r></w:p>")),
        ("a.docx", lambda: bare_docx("<w:p><m:oMath><m:novel/></m:oMath></w:p>")),
        ("a.pptx", lambda: feature_files.pptx("<novel/>")),
        ("a.rtf", lambda: rb"{\rtf1 a{\*\novel b}}"),
        ("a.odt", lambda: sample_files.zipped({"content.xml": "<a><body><text><novel/></text></body></a>"})),
        ("a.xlsx", lambda: sample_files.with_rows("", after="<novel/>")),
    ],
)
def test_an_unknown_element_is_reported(reader, name, make):
    assert "[not read: an element “novel”]" in reader.read(name, make()).text


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        (r"{\fonttbl{\f1\fcharset238 Arial;}}\f1 \'a3\'f3d\'9f \u8722?3", "Łódź −3"),
        (r"{\mmath{\*\moMath{\mf{\mnum{\mr 3}}{\mden{\mr 4}}}}}", "3/4"),
        (
            r"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\fftype1\ffres25\ffdefres1}}}{\fldrslt}} Fail",
            "☒ Fail",
        ),
        (r"Load{\footnote Unfactored}", "Load [footnote 1: Unfactored]"),
        (r"\ls1 Scope\par", "[not read: a bullet or a number] Scope"),
        (r"{Pay 1", "Pay 1 [not read: the end"),
    ],
)
def test_the_rest_of_rtfs_features(reader, body, wanted):
    text = text_of(reader, "a.rtf", rf"{{\rtf1 {body}}}".encode())
    assert wanted in text


@pytest.mark.parametrize("extension", ["xlsx", "xls", "ods"])
def test_a_workbook_reads_the_same_in_every_format(reader, extension):
    text = text_of(reader, f"a.{extension}", sample(extension))
    assert text.splitlines()[1:8] == [
        *("1: A=1 x 10^-7", "2: A=[struck out: 104.2]", "3: A=75 µm", "4: A=2000 (shown as 2000 sf)"),
        *("5: A=1200 (shown as €1,200)", "6: A=97%", "7: A=36:00:00"),
    ]
    wanted = [
        "Not agreed] | B=5 | C=[hidden: 6]",
        "9: A=Voided [hidden row]",
        "Fees exclude VAT]",
        "Preliminary",
    ]
    assert [words for words in wanted if words not in text] == [] and "[Shaded red: A9]" in text


def test_xlsb(reader):
    assert text_of(reader, "a.xlsb", feature_files.xlsb()).splitlines()[1:3] == [
        *("1: A=[struck out: 104.2 (shown as 104.2 sf)] [hidden row]", "2: A=10^6")
    ]


def test_cells_with_no_address_and_formulas_that_were_never_worked_out(reader):
    power = '<is><r><t>10</t></r><r><rPr><vertAlign val="superscript"/></rPr><t>6</t></r></is>'
    rows = (
        f'<row/><row hidden="1"><c><v>1</v></c><c t="inlineStr">{power}</c><c><f>A2*2</f><v>0</v></c></row>'
    )
    line = text_of(reader, "a.xlsx", sample_files.with_rows(rows)).splitlines()[1]
    assert line.startswith("2: A=1 | B=10^6 | C=0 [perhaps not the result of =A2*2") and line.endswith(
        "[hidden row]"
    )


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (1350.5, "0+00.00", "13+50.50"),
        (-5, '0.0;0.0" below"', "5.0 below"),
        (-4.25, '0.0 "m³"', "-4.3 m³"),
        (0, '0.0;-0.0;"ND"', "ND"),
        (42, "00000", "00042"),
        (2_500_000, '#,##0.0,,"M"', "2.5M"),
        (1500, '[>=1000]0.0,"k";0', "1.5k"),
        (5, ";;;", "blank"),
        (20.5, 'General" sf"', "20.5 sf"),
    ],
)
def test_a_number_format_is_shown_beside_the_stored_value(value, code, shown):
    assert formatted(value, code) == f"{value} (shown as {shown})"


def test_slides(reader):
    assert text_of(reader, "a.pptx", feature_files.pptx()).splitlines() == [
        *(
            "[Page 1 of 2, slide 1]",
            "[Text box, place not read]",
            "1. 10^6",
            "2. [struck out: Old]",
        ),
        *("[Object, place not read]", "[picture 1]", "[Object, place not read]"),
        *("[Chart, as its titles and values without the drawing: ]", "Series Passed: May=97%"),
        *("[speaker's notes: Say less]", "[Not shown: picture 1. Read with `look` to see pictures.]", ""),
        *("[Page 2 of 2, hidden slide 2]", "Spare"),
    ]


@pytest.mark.parametrize(
    ("name", "make", "wanted"),
    [
        ("a.doc", lambda: sample("rtf"), "75 µm"),
        ("a.doc", lambda: sample("docx"), "75 µm"),
        ("a.xls", lambda: b"<table><tr><td>10<sup>6</sup><td>2</table>", "1: A=10^6 | B=2"),
        ("a.xls", lambda: b"Test\tDry\nT-1\t112.3\n", "2: A=T-1 | B=112.3"),
    ],
)
def test_an_office_file_under_another_formats_name(reader, name, make, wanted):
    assert wanted in reader.read(name, make()).text


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.docx", compound({"EncryptedPackage": b"x"}), "locked with a password"),
        ("a.doc", compound({"WordDocument": b"\xdc\xa5\x65\x00" + bytes(99)}), "Word 95"),
        ("a.csv", "地点,深さ、\n東京,12.5".encode("shift_jis"), "encoding"),
    ],
    ids=["locked", "old", "encoding"],
)
def test_a_refusal_names_the_true_cause(reader, name, data, cause):
    with pytest.raises(Refused, match=cause):
        reader.read(name, data)
