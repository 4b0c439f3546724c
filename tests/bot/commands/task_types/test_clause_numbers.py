"""A template from an example shows the example's numbers, and its table rows stay whole."""

import io

import docx
import pytest

from storage.documents.examples import isolated
from storage.documents.examples.plan import Plan
from storage.documents.writers.word_parts import element
from storage.documents.writers.word_prose import expand, mark
from tests.bot.commands.task_types.test_examples import builder_for
from tests.support.sample_files import saved
from tree.errors import Refused

TERMS = ["1. Services", "1.1 We measure.", "1.2 We report on:", "(a) noise.", "2. Limits"]
TERMS += ["2.1 It is empty.", "2.2 It is dry.", "2.3 Clause 2.2 survives."]


def numbered(clauses):
    """Each is numbered directly, at the level that its first word looks like."""
    document = docx.Document()
    document.add_paragraph("Dear client")
    lists = document.part.numbering_part.element
    lists.insert(0, definition := element("abstractNum", abstractNumId=90))
    id = lists.add_num(90).numId
    for depth, (style, text) in enumerate(
        [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")]
    ):
        settings = {"start": 1, "numFmt": style, "lvlText": text}
        definition.append(element("lvl", *(element(k, val=v) for k, v in settings.items()), ilvl=depth))
    for label, text in (one.split(" ", 1) for one in clauses):
        listed = document.add_paragraph(text)._p.get_or_add_pPr().get_or_add_numPr()
        listed.get_or_add_numId().val = id
        listed.get_or_add_ilvl().val = {".": 0, ")": 2}.get(label[-1], 1)
    return document


@pytest.fixture(scope="module")
def terms():
    return builder_for(saved(numbered(TERMS).save))


def plan(*places):
    return Plan(
        name="Terms",
        fields=[{"key": key, "label": key, "type": "section"} for key, *_ in places if key != "fixed"],
        places=[{"field": key, "first": first, "last": last, "text": ""} for key, first, last in places],
    )


def test_a_section_keeps_the_number_of_the_clause_that_it_replaces(terms):
    built = terms.built(plan(("work", 3, 5), ("basis", 7, 7)))
    assert built.proved and isolated.numbered(built.sample)[1:9] == TERMS


def test_a_template_that_renumbers_its_example_is_refused(terms):
    with pytest.raises(Refused, match=r"2\.3 Clause.* but .*2\.2 Clause.*a section of its own"):
        terms.built(plan(("basis", 7, 8)))


def test_a_clause_may_be_taken_out_but_the_template_is_then_not_called_tested(terms):
    assert not terms.built(plan(("work", 3, 5), ("fixed", 7, 7))).proved


@pytest.mark.parametrize(
    ("section", "shown"),
    [("1.1 x\n\n1.2 y", ["1.1 x", "1.2 y"]), ("1.1 m deep\n\ny", ["1.1 1.1 m deep", "1.2 y"])],
)
def test_typed_clause_numbers_show_once_and_a_quantity_stays(section, shown):
    expand(document := numbered(["1. Services", f"1.1 {mark(0)}"]), [section])
    assert isolated.numbered(saved(document.save))[2:] == shown


def test_a_repeated_row_is_not_split_across_pages():
    document = numbered([])
    document.add_table(1, 1).cell(0, 0).text = "survey"
    items = {"key": "items", "label": "Items", "type": "table"}
    items["columns"] = [{"key": "item", "label": "Item", "type": "text", "example": ["survey"]}]
    given = Plan(name="Bill", fields=[items], places=[{"field": "items.item", "first": 2, "text": "survey"}])
    sample = builder_for(saved(document.save)).built(given).sample
    assert docx.Document(io.BytesIO(sample)).element.xpath("//w:tr/w:trPr/w:cantSplit")


def test_a_sections_list_is_indented_under_its_clause():
    document = numbered(["1. Services", f"1.1 {mark(0)}"])
    document.paragraphs[-1].paragraph_format.left_indent = docx.shared.Pt(30)
    expand(document, ["Then:\n\n1. serve\n   - both\n2. wait"])
    looks = [one.paragraph_format for one in document.paragraphs[-3:]]
    assert [(one.left_indent.pt, one.first_line_indent.pt) for one in looks] == [
        (48, -18),
        (66, -18),
        (48, -18),
    ]
