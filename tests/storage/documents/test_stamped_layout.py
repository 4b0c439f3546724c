"""A submitted Word file that nobody changed is, once accepted, the letter that was accepted directly."""

import io
from copy import deepcopy
from dataclasses import replace
from importlib import import_module

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from PIL import Image

from storage.documents import isolation
from storage.documents.writers import word
from storage.documents.writers.content import ACCEPTED, DRAFT, Cover, Signature, for_template
from storage.documents.writers.stamp import OVERRULED, stamped
from tests.support.sample_files import saved
from tree.deliverables.evaluation import Evaluation
from tree.deliverables.spec import Field, Spec

FIRST = Cover("Terms", "Acme", number="TE-2", revision=1, author="Bo")
SIGNATURES = Signature("Manager", "Max Obi", "4 May"), Signature("Partner", "Pat Quill", "5 May")
SECOND = replace(FIRST, revision=2)
LAST = replace(SECOND, status=ACCEPTED, accepted="5 May").signed_by(SIGNATURES)
MC = "http://schemas.openxmlformats.org/markup-compatibility/2006"


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    def call(job, *given):
        module, name = job.split(":")
        return getattr(import_module(module), name)(*given)

    monkeypatch.setattr(isolation, "call", call)


def slot(step, part):
    loop = (
        '{%% for one in doc.signatures %%}{%% if one.step == "%s" %%}{{ one.%s }}{%% endif %%}{%% endfor %%}'
    )
    return loop % (step, part)


def block(paragraph, step, between="\n"):
    paragraph.add_run(slot(step, "name")).bold = True
    paragraph.add_run(f"{between}{step}{between}")
    paragraph.add_run(slot(step, "date")).italic = True


def picture(paragraph):
    paragraph.add_run().add_picture(io.BytesIO(saved(lambda to: Image.new("RGB", (30, 12)).save(to, "PNG"))))


def link(paragraph):
    id = paragraph.part.relate_to(
        "https://example.com/", docx.opc.constants.RELATIONSHIP_TYPE.HYPERLINK, True
    )
    xml = f'<w:hyperlink {nsdecls("w", "r")} r:id="{id}"><w:r><w:t>Acme</w:t></w:r></w:hyperlink>'
    paragraph._p.append(parse_xml(xml))


def cells(document):
    left, right = (cell.paragraphs[0] for cell in document.add_table(1, 2).rows[0].cells)
    block(left, "Manager")
    right.add_run("\n".join(slot("Partner", part) for part in ("name", "step", "date")))


def separate_paragraphs(document):
    for step in ("Manager", "Partner"):
        for words in (slot(step, "name"), step, slot(step, "date"), ""):
            document.add_paragraph(words)


def tabs(document):
    block(document.add_paragraph("Signed:\t"), "Manager", "\t")
    block(document.add_paragraph(), "Partner", "\t")


def pictures_and_links(document):
    for step in ("Manager", "Partner"):
        picture(paragraph := document.add_paragraph())
        paragraph.add_run(slot(step, "name"))
        picture(paragraph)
        paragraph.add_run("\n")
        link(paragraph)
        paragraph.add_run(slot(step, "date"))


def one_loop(document):
    paragraph = document.add_paragraph("Signed{% for one in doc.signatures %}\n")
    picture(paragraph)
    paragraph.add_run("{{ one.name }}").bold = True
    paragraph.add_run("\t{{ one.date }}, ")
    link(paragraph)
    paragraph.add_run("{% endfor %}")


def margins(document):
    header, footer = document.sections[0].header.paragraphs[0], document.sections[0].footer.paragraphs[0]
    header.add_run("{{ doc.status }}").bold = True
    header.add_run("\nIssue\t{{ doc.revision }}\n")
    block(document.sections[0].header.add_paragraph(), "Manager")
    footer._p.append(
        parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r><w:t>9</w:t></w:r></w:fldSimple>')
    )
    block(footer, "Partner", "\t")


def like_headers(document):
    section = document.sections[0]
    section.different_first_page_header_footer = True
    for header in (section.header, section.first_page_header):
        header.paragraphs[0].text = "{{ doc.status }}\tIssue {{ doc.revision }}"
    tabs(document)


def text_box(document):
    block(inner := document.add_paragraph(), "Manager")
    shape = (
        f'<w:pict {nsdecls("w")} xmlns:v="urn:schemas-microsoft-com:vml"><v:shape type="#_x0000_t202" '
        'style="width:150pt;height:70pt"><v:textbox><w:txbxContent/></v:textbox></v:shape></w:pict>'
    )
    document.add_paragraph().add_run()._r.append(box := parse_xml(shape))
    box[0][0][0].append(inner._p)
    block(document.add_paragraph(), "Partner")


def reviewer_lines(document):
    paragraph = document.add_paragraph("{{ doc.status }}\tIssue {{ doc.revision }}\n")
    paragraph.add_run("Checked by\t").bold = True
    paragraph.add_run("{{ doc.reviewer }}\n")
    paragraph.add_run("{{ doc.accepted }}").italic = True
    paragraph.add_run("\n{{ seal }}")


TEMPLATES = (
    cells,
    separate_paragraphs,
    tabs,
    pictures_and_links,
    one_loop,
    margins,
    like_headers,
    text_box,
    reviewer_lines,
)


def letters(build, edit=lambda data: data, note=""):
    """The letter as it is accepted directly, and as it is accepted after its draft was submitted."""
    document = docx.Document()
    document.styles.element.clear()  # they take most of the time to read
    for id in [id for id, one in document.part.rels.items() if one.reltype.endswith("WithEffects")]:
        del document.part.rels[id]
    document.add_paragraph("Dear {{ client }},\nthank you.")
    build(document)
    document.add_paragraph("Enclosures")
    seal = {"seal": "PE 7\nOhio"} if build is reviewer_lines else {}
    fields = (Field("client", "Client"), *(Field(key, key, "lines", reviewer=True) for key in seal))
    spec = Spec(fields, docx=word.template_of("t.docx", saved(document.save)))

    def layout(cover, signed):
        return word.fill(spec.docx, for_template(spec, Evaluation({}, {"client": "Ann"}), cover, signed))

    submitted = stamped(edit(layout(FIRST, {})), "docx", spec, SECOND, {}, layout)
    return layout(LAST, seal), stamped(submitted, "docx", spec, LAST, seal, layout, note)


def seen(data):
    """Each paragraph as characters, breaks, tabs and pictures, each with its formatting and what holds it."""
    document = docx.Document(io.BytesIO(data))
    section, found = document.sections[0], []
    for part in (document.part, section.header.part, section.footer.part):
        for paragraph in part.element.iter(qn("w:p")):
            found.append([])
            for run in paragraph.xpath("w:r | w:hyperlink/w:r | w:fldSimple/w:r"):
                ids = run.xpath(".//a:blip/@r:embed | ../@r:id")
                links = [part.rels[id] for id in ids]
                targets = [one.target_ref if one.is_external else one.target_part.blob for one in links]
                look = [one.tag for one in run.xpath("w:rPr/*")], run.getparent().tag, targets
                found[-1] += [(one, look) for one in run.text + "▣" * len(run.xpath("w:drawing | w:pict"))]
    return found


def text(data):
    return ["".join(character for character, _ in paragraph) for paragraph in seen(data)]


def edited(change):
    def edit(data):
        change(document := docx.Document(io.BytesIO(data)))
        return saved(document.save)

    return edit


@pytest.mark.parametrize("build", TEMPLATES)
def test_an_unedited_file_is_accepted_as_the_letter_itself_is(build):
    direct, submitted = letters(build)
    assert text(submitted) == text(direct) and "Pat Quill" in "".join(text(direct))
    assert seen(submitted) == seen(direct)


def test_both_copies_of_a_text_box_are_signed_under_a_notice():
    def save_twice(document):
        [box] = document.element.xpath("//w:pict")
        box.addprevious(
            both := parse_xml(f'<AlternateContent xmlns="{MC}"><Choice/><Fallback/></AlternateContent>')
        )
        both[1].append(deepcopy(box))
        both[0].append(box)

    lines = text(letters(text_box, edited(save_twice), f"{OVERRULED}: it fails.")[1])
    assert lines.count("Max Obi\nManager\n4 May") == 2 and OVERRULED in lines[0]


def test_what_a_person_adds_beside_a_mark_stays():
    def add(document):
        picture(document.paragraphs[0])
        document.paragraphs[0].runs[0].text = DRAFT.replace(" ", "\n", 1)
        picture(document.tables[0].cell(0, 0).paragraphs[0])

    lines = text(letters(cells, edited(add))[1])
    assert lines[0] == f"{ACCEPTED}▣" and "Max Obi\nManager\n4 May▣" in lines


def grid(document):
    """The second column is empty in a draft, as that of a step which is not always needed."""
    lines = slot("Manager", "name"), slot("Partner", "name"), "Manager", slot("Partner", "step")
    lines += f"Signed {slot('Manager', 'date')}", slot("Partner", "date"), "Checked by {{ doc.reviewer }}"
    for cell, line in zip(document.add_table(4, 2)._cells, lines, strict=False):
        cell.text = line


def test_a_block_is_signed_though_an_editor_trimmed_its_cells_and_lines_were_added():
    def resave(document):
        for one in document.element.xpath("//w:tc//w:t"):
            one.text = (one.text or "").strip()
        for one in document.element.xpath("//w:bookmarkStart"):  # as LibreOffice saves them
            one.addnext(deepcopy(one))
        document.tables[0].cell(0, 1).add_paragraph("Added")

    direct, submitted = map(text, letters(grid, edited(resave)))
    submitted.remove("Added")
    assert submitted == direct and "Signed 4 May" in direct


@pytest.mark.parametrize(("row", "words"), [(0, "Somebody Else"), (1, "Partner")])
def test_nobody_signs_beside_another_name_or_title(row, words):
    def reword(document):
        document.tables[0].cell(row, 0).paragraphs[0].runs[-1].text = words

    lines = text(letters(grid, edited(reword))[1])
    [record] = [line for line in lines if line.startswith("Review record")]
    assert "Signed 4 May" not in lines and "Max Obi" in record
