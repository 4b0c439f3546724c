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
