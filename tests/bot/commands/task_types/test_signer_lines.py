"""A signer who does not sign leaves no punctuation behind."""

import io
from base64 import b64decode

import docx
import pytest
from jinja2.sandbox import SandboxedEnvironment

from storage.documents.examples.package import Package
from storage.documents.examples.plan import Place, Plan, PlannedStep
from storage.documents.examples.tags import Tagging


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
