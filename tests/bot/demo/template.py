"""Writes the sample firm's DOCX template: `python -m tests.bot.demo.template`."""

from pathlib import Path

from docx import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor

TEMPLATE = Path(__file__).parents[3] / "bot/demo/sample/templates/density-report.docx"
NAVY, RED = RGBColor(0x16, 0x32, 0x4F), RGBColor(0xB0, 0x1E, 0x1E)
COLUMNS = {
    "Test": "test",
    "Station and offset": "location",
    "Dry density (pcf)": "dry_density",
    "Compaction (%)": "compaction",
    "Result": "verdict",
    "Flag": "flag",
}


def styled():
    document = Document()
    section = document.sections[0]
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Inches(1)
    for name, size in (("Normal", 10), ("Heading 1", 18), ("Heading 2", 11)):
        font = document.styles[name].font
        font.name, font.size = "Calibri", Pt(size)
        font.color.rgb = None if name == "Normal" else NAVY
    document.styles["Normal"].paragraph_format.space_after = Pt(3)
    document.core_properties.author = document.core_properties.comments = ""
    header = section.header.paragraphs[0]
    header.add_run("{{ doc.firm | upper }}").bold = True
    status = header.add_run("\t\t{{ doc.status }}")
    status.bold, status.font.color.rgb = True, RED
    section.footer.paragraphs[
        0
    ].text = "{{ doc.number }}, revision {{ doc.revision }}. The firm and its data are fictional."
    return document


def facts(document, *rows):
    table = document.add_table(0, 4)
    for row in rows:
        for at, (cell, text) in enumerate(zip(table.add_row().cells, row, strict=True)):
            cell.paragraphs[0].add_run(text).bold = not at % 2


def results(document):
    table = document.add_table(4, len(COLUMNS), "Table Grid")
    heading, opening, row, closing = table.rows
    opening.cells[0].text, closing.cells[0].text = "{%tr for row in tests %}", "{%tr endfor %}"
    heading._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
    for top, cell, (label, key) in zip(heading.cells, row.cells, COLUMNS.items(), strict=True):
        top.paragraphs[0].add_run(label).bold = True
        top._tc.get_or_add_tcPr().append(OxmlElement("w:shd", {qn("w:val"): "clear", qn("w:fill"): "E3EAF2"}))
        cell.paragraphs[0].add_run(f"{{{{ row.{key} }}}}").bold = key == "verdict"
        top.paragraphs[0].alignment = cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.CENTER


def repeated(document, loop, text):
    document.add_paragraph(f"{{%p for {loop} %}}")
    document.add_paragraph(text, "List Bullet")
    document.add_paragraph("{%p endfor %}")


def build():
    document = styled()
    document.add_heading("Field density report {{ doc.number }}", 1)
    facts(
        document,
        ("Project", "{{ project.key }} {{ project.name }}", "Date of tests", "{{ tested }}"),
        ("Gauge", "{{ gauge }}", "Proctor sample", "{{ proctor }}"),
        ("Prepared by", "{{ doc.author }}", "Maximum dry density", "{{ max_density }} pcf"),
    )
    document.add_heading("Results", 2)
    results(document)
    document.add_heading("Verdict: {{ verdict }}", 2)
    repeated(document, "check in checks", "{{ check.name }}: {{ check.result }}, against {{ check.limits }}")
    document.add_heading("Remarks and retests", 2)
    document.add_paragraph("{{ remarks }}")
    document.add_paragraph("{%p if changes %}")
    document.add_heading("Changes in revision {{ doc.revision }}", 2)
    repeated(document, "change in changes", "{{ change }}")
    document.add_paragraph("{%p endif %}")
    document.add_heading("Review", 2)
    facts(
        document,
        ("Accepted by", "{{ doc.reviewer }}", "Date", "{{ doc.accepted }}"),
        ("Licence", "{{ licence }}", "", ""),
    )
    return document


if __name__ == "__main__":
    TEMPLATE.parent.mkdir(exist_ok=True)
    build().save(TEMPLATE)
