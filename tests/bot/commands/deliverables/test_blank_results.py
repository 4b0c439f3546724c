"""A computed value that prints blank for want of an optional one is named, and holds Accept."""

import pytest

from bot.commands.deliverables.blank_results import printed_blanks
from storage.firm_file.deliverables import spec_from_text
from tests.bot.commands.task_types.test_examples import LINE, ORG
from tree.compiler import compile_rules
from tree.deliverables.evaluation import evaluate

BILL = "{fields: [fee, {key: paid, optional: true}, {key: balance, formula: '%s', places: 2}]}"
WARNING = "Balance is blank, because Paid was left out. Have it filled in. If there is none, type 0."


def test_a_blank_total_holds_accept_until_zero_is_typed(scanned):
    scanned.land("tech", "geo-lead", "task", "define", "geo", "bill", BILL % "fee - paid")
    fill = ("--as", "tech", "fill", "bill", "26GT301")
    id = scanned.ok(*fill, "{fee: 100}")["answer"]
    assert WARNING in scanned("answer", id).out
    held = scanned("--as", "checker", "accept", id)
    assert "Not accepted yet" in held.out + held.err and WARNING in held.out + held.err
    id = scanned.ok(*fill, "{paid: 0}", "--revises", id)["answer"]
    assert "Accepted." in scanned("--as", "checker", "accept", id).out


@pytest.mark.parametrize(
    ("formula", "printed", "warnings"),
    [
        ("fee - paid", "balance", [WARNING]),
        ("fee - paid", "fee", []),
        ("fee - paid if given(paid) else fee", "balance", []),
    ],
)
def test_only_a_blank_that_prints_is_named(formula, printed, warnings):
    spec = spec_from_text("bill", (BILL % formula).encode(), None, None)
    rules = compile_rules(ORG, LINE, 0, None)
    found = evaluate(spec, {"fee": "100"}, rules)
    assert list(printed_blanks(spec, found, rules, lambda one: one.values.get(printed))) == warnings
