"""With no model, a percentage is known by its kind, its name or the sign after it."""

import pytest

from bot.commands.task_types.plans import spec_of
from bot.commands.task_types.simple import as_lines, fields_in, signers_in, with_placeholders
from storage.documents.examples.plan import Line, Plan
from tree.errors import Refused


def planned(text, fields="", when="fee * (1 - discount / 100) > 10000"):
    plan = Plan(
        name="T", fields=fields_in(fields, [], False), review=signers_in(f"Manager, then Partner if {when}")
    )
    return with_placeholders(plan, [Line(1, "body", f"[Fee: number] less {text}")], False, False)


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("[Discount: percent]", ""),
        ("[Discount: per cent]%", ""),
        ("[Discount: number]%", ""),
        ("[Discount] %", ""),
        ("[Discount %]", ""),
        ("[Discount (%): number]", ""),
        ("[Discount]%", "Discount: number"),
        ("[Discount]", "Discount: percent"),
    ],
)
def test_a_percentage_cannot_be_used_as_a_fraction(text, fields):
    plan = planned(text, fields)
    assert spec_of(plan, None, False).by_name()["discount"].unit == "%"
    assert plan.places[-1].text == text  # the field writes the sign, so it stands once
    assert fields_in(as_lines(plan), plan.fields, False) == plan.fields
    with pytest.raises(Refused, match="100"):
        spec_of(planned(text, fields, "fee * (1 - discount) > 10000"), None, False)


def test_a_cell_keeps_its_own_sign():
    plan = with_placeholders(Plan(name="T"), [Line(1, "A!B1", "less [Discount: number]%")], False, True)
    assert (plan.fields[0].unit, plan.fields[0].format, plan.places[0].text) == (
        "%",
        "",
        "[Discount: number]",
    )


def test_text_before_the_sign_stays_text():
    plan = planned("[Discount: text]%")
    assert plan.fields[-1].type == "text" and plan.places[-1].text == "[Discount: text]"
