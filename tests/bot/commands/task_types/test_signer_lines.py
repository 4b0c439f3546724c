"""A signer who does not sign leaves no punctuation behind."""

import io
from base64 import b64decode

import docx
import pytest
from jinja2.sandbox import SandboxedEnvironment

from storage.documents.examples.package import Package
from storage.documents.examples.plan import Place, Plan, PlannedStep
from storage.documents.examples.tags import Tagging, described
from storage.documents.writers import letterhead
from tests.support import templates
from tests.support.specs import spec


@pytest.mark.parametrize(
    ("line", "left"),
    [
        ("Leah Marsh, Director", ""),
        ("Leah Marsh (Director).", ""),
        ("Director: Leah Marsh", ""),
        ("Signed: Leah Marsh, Director", "Signed: "),
        ("For the firm – Leah Marsh, Director", "For the firm"),
        ("____\tLeah Marsh, Director", "____\t"),
    ],
)
def test_punctuation_goes_with_its_signer(line, left):
    document = docx.Document()
    document.add_paragraph(line)
    document.save(file := io.BytesIO())
    parts = {"name": "Leah Marsh", "step": "Director"}
    places = [Place(field=f"signature.1.{part}", first=1, text=text) for part, text in parts.items()]
    plan = Plan(name="T", review=[PlannedStep(name="Director")], places=places)
    tagged = Tagging(Package(file.getvalue()), plan, False).tagged([])
    text = docx.Document(io.BytesIO(b64decode(tagged.base64))).paragraphs[0].text
    template = SandboxedEnvironment().from_string(text)
    assert template.render(doc={"signatures": [parts]}) == line
    assert template.render(doc={"signatures": []}) == left


@pytest.mark.parametrize(("steps", "shown"), [(["Director"], False), (["Director", "Partner"], True)])
def test_the_card_has_the_line_for_other_signers_only_if_it_prints(steps, shown):
    template = templates.tagged("Leah Marsh", "{{ one.step }}: {{ one.name }}, {{ one.date }}")
    places = [Place(field="signature.1.name", first=1, text="Leah Marsh")]
    plan = Plan(name="T", review=[PlannedStep(name=name) for name in steps], places=places)
    words = Tagging(Package(template), plan, True).tagged([]).words
    assert ("[Step]: [Signer], [Day of signing]" in words) == shown


def test_the_card_names_a_letterheads_status_once():
    template = letterhead.template_for(spec("fields: [client]"), "en_GB")
    _, words, _ = described(Package(template), Plan(name="T"))
    assert words.count("[Status]") == 1
    assert not [line for line in words if "doc." in line or "ACCEPTED" in line]


def tagged_letter(document, number, parts, when=""):
    document.save(file := io.BytesIO())
    places = [Place(field=f"signature.1.{part}", first=number, text=text) for part, text in parts.items()]
    plan = Plan(name="T", review=[PlannedStep(name="Director", when=when)], places=places)
    tagged = Tagging(Package(file.getvalue()), plan, False).tagged([])
    return docx.Document(io.BytesIO(b64decode(tagged.base64)))


@pytest.mark.parametrize(
    ("line", "left"),
    [
        ("Approved by Leah Marsh, on 1 May", ""),
        ("Leah Marsh (dated 1 May).", ""),
        ("Pay within a week. Leah Marsh on 1 May", "Pay within a week. "),
        ("Leah Marsh accepts no liability after 1 May", " accepts no liability after "),
        ("Leah Marsh on 1 May. Fees are due.", ". Fees are due."),
    ],
)
def test_a_skipped_signer_takes_linking_words_along_but_no_sentence(line, left):
    (document := docx.Document()).add_paragraph(line)
    parts = {"name": "Leah Marsh", "date": "1 May"}
    text = tagged_letter(document, 1, parts, "fee > 9").paragraphs[0].text
    template = SandboxedEnvironment().from_string(text)
    assert template.render(doc={"signatures": [parts | {"step": "Director"}]}) == line
    assert template.render(doc={"signatures": []}) == left


def test_a_closing_line_stays_with_the_signatures():
    document = docx.Document()
    for line in ("We advise.", "Yours sincerely,", ""):
        document.add_paragraph(line)
    for cell, text in zip(document.add_table(2, 1).column_cells(0), ("Leah Marsh", "1 May"), strict=True):
        cell.text = text
    made = tagged_letter(document, 4, {"name": "Leah Marsh"})
    lines = [*made.paragraphs[:3], *(cell.paragraphs[0] for cell in made.tables[0].column_cells(0))]
    assert [one.paragraph_format.keep_with_next for one in lines] == [None, True, True, True, None]
