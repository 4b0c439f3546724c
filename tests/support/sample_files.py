"""Builds the files that the readers are tested on."""

import io
import zipfile

import xlsxwriter
from fpdf import FPDF
from PIL import Image


def saved(save, *arguments, **options):
    buffer = io.BytesIO()
    save(buffer, *arguments, **options)
    return buffer.getvalue()


def xlsx(fill):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        fill(book, book.add_worksheet("Lab"))
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def with_rows(rows, after=""):
    """A workbook whose sheet holds this XML, which is far quicker than writing cells."""
    with zipfile.ZipFile(io.BytesIO(xlsx(lambda *_: None))) as blank:
        members = {name: blank.read(name) for name in blank.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    members[sheet] = members[sheet].replace(b"<sheetData/>", f"<sheetData>{rows}</sheetData>{after}".encode())
    return zipped(members)


def long_workbook(count):
    def row(n):
        numbers = "".join(f'<c r="{c}{n}"><v>{n * 0.37 + at:.2f}</v></c>' for at, c in enumerate("BCDEFGH"))
        return f'<row r="{n}"><c r="A{n}" t="inlineStr"><is><t>Sample-{n:05}</t></is></c>{numbers}</row>'

    return with_rows("".join(map(row, range(1, count + 1))))


def ods(rows):
    urn = "urn:oasis:names:tc:opendocument:xmlns"
    spaces = " ".join(f'xmlns:{name}="{urn}:{name}:1.0"' for name in ("office", "table", "text"))
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="Lab">{rows}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def pdf(*pages, **encryption):
    """A page is its text, or an image for a scan."""
    document = FPDF()
    document.set_font("helvetica", size=9)
    if encryption:
        document.set_encryption(**encryption)
    for page in pages:
        document.add_page()
        if isinstance(page, Image.Image):
            document.image(page, 0, 0, 210, 297)
            document.text(10, 10, "Scanned 4 March")
        else:
            for at, line in enumerate(page.splitlines()):
                document.text(10, 10 + at * 5, line)
    return bytes(document.output())


def noise():
    return Image.effect_noise((200, 200), 60)
