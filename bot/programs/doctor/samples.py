"""The small files that the self-test sends. Each shows one word."""

import io
import zipfile

WORD = "HERON"

_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATION = f"{_SCHEMAS}/officeDocument/2006/relationships"
_SHEET = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_WORKBOOK = {
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_SHEET}.sheet.main+xml"/>'
    f'<Override PartName="/xl/sheet.xml" ContentType="{_SHEET}.worksheet+xml"/></Types>',
    "_rels/.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
    f'<Relationship Id="r1" Type="{_RELATION}/officeDocument" Target="xl/workbook.xml"/></Relationships>',
    "xl/_rels/workbook.xml.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
    f'<Relationship Id="r1" Type="{_RELATION}/worksheet" Target="sheet.xml"/></Relationships>',
    "xl/workbook.xml": f'<workbook xmlns="{_SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{_RELATION}">'
    '<sheets><sheet name="Test" sheetId="1" r:id="r1"/></sheets></workbook>',
    "xl/sheet.xml": f'<worksheet xmlns="{_SCHEMAS}/spreadsheetml/2006/main"><sheetData><row r="1">'
    f'<c r="A1" t="inlineStr"><is><t>{WORD}</t></is></c></row></sheetData></worksheet>',
}


def sample(kind: str) -> bytes:
    """Makes a PDF, PNG or XLSX. The PDF is a picture of the word, as a scan would be."""
    from PIL import Image, ImageDraw

    file = io.BytesIO()
    if kind == "XLSX":
        with zipfile.ZipFile(file, "w") as archive:
            for name, xml in _WORKBOOK.items():
                archive.writestr(name, xml)
    else:
        picture = Image.new("RGB", (400, 140), "white")
        ImageDraw.Draw(picture).text((40, 25), WORD, fill="black", font_size=80)
        picture.save(file, kind)
    return file.getvalue()


def is_same(kind: str, sent: bytes, received: bytes) -> bool:
    """Whether a file came back unchanged. Slack may pack a picture anew, so its pixels are compared."""
    from PIL import Image

    if kind != "PNG" or not received.startswith(b"\x89PNG"):
        return sent == received
    one, other = (Image.open(io.BytesIO(data)).convert("RGB").tobytes() for data in (sent, received))
    return one == other
