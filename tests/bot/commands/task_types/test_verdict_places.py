"""Where an example shows a verdict, its task type shows the computed one."""

from datetime import date

import docx
import pytest

from bot.commands.deliverables.revisions import laid_out
from bot.commands.task_types.plans import spec_of
from bot.commands.task_types.verdicts import check_verdicts
from storage.documents.examples.plan import Plan
from storage.documents.writers.content import Cover
from tests.bot.commands.task_types.test_examples import LINE, ORG, builder_for
from tests.support import examples
from tests.support.deliverable_firm import words_in
from tree.compiler import compile_rules
from tree.deliverables.evaluation import evaluate, questioned
from tree.errors import Refused

RULES = compile_rules(ORG, LINE, 1_800_000_000, None)
TYPED = {"key": "overall", "label": "Overall", "type": "choice", "choices": ["PASS", "FAIL"]}


def plan(*fields, places=()):
    column = {"key": "cfu", "label": "Count", "type": "number", "example": ["40", "170"]}
    table = {"key": "samples", "label": "Samples", "type": "table", "columns": [column]}
    checks = [{"name": "Limit", "test": "cfu <= 100", "each": "samples"}]
    return Plan(name="Certificate", fields=[table, *fields], checks=checks, places=list(places))


def test_the_computed_verdicts_stand_in_the_examples_places():
    document = docx.Document()
    cells = (cell for row in document.add_table(3, 2).rows for cell in row.cells)
    for cell, text in zip(cells, ("Count", "Pass/Fail", "40", "Pass", "170", "Fail"), strict=True):
        cell.text = text
    document.add_paragraph("Overall: FAIL")
    document.add_paragraph("The batch does not comply.")
    builder = builder_for(examples.saved(document))
    places = [
        {"field": "samples.cfu", "first": 3, "last": 5, "text": "40"},
        {"field": "samples.verdict", "first": 4, "last": 6, "text": "Pass"},
        {"field": "verdict", "first": 7, "text": "FAIL"},
        {"field": "verdict", "first": 8, "text": "does not comply", "instead": "complies / does not comply"},
    ]
    built = builder.built(plan(places=places))
    assert built.proved and "40\nPass\n170\nFail\nOverall: FAIL\nThe batch does not" in words_in(built.sample)
    passed = evaluate(built.spec, {"samples": [{"cfu": "5"}]}, RULES)
    made = words_in(laid_out(built.spec, passed, Cover(), {}, None))
    assert "5\nPass\nOverall: PASS\nThe batch complies." in made
    with pytest.raises(Refused, match='would say "The batch does not comply'):
        builder.built(plan(places=places[:3]))


def test_a_typed_or_fixed_verdict_is_refused_and_other_wording_is_not():
    spec = spec_of(plan(), None, False)
    for fixed in ("Overall: PASS", "Pass", "The sample is satisfactory.", "Result - Conforms"):
        with pytest.raises(Refused, match="whatever its checks give"):
            check_verdicts(plan(), spec, [fixed])
    check_verdicts(
        plan(), spec, ["Pass / Fail", "Pass mark: 100", "Above 100, the result is FAIL if repeated."]
    )
    with pytest.raises(Refused, match="Overall would be typed"):
        check_verdicts(plan(TYPED), spec_of(plan(TYPED), None, False), [])


def test_a_type_that_has_a_typed_result_takes_no_pass_beside_a_fail():
    spec = spec_of(plan(TYPED), None, False)
    for overall, is_sound in (("PASS", False), ("FAIL", True)):
        found = evaluate(spec, {"samples": [{"cfu": "450"}], "overall": overall}, RULES)
        assert questioned(spec, found, date(2027, 1, 4)).sound == is_sound
