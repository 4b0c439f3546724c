"""A checked text or choice holds Accept unless people's words are plainly its value."""

import pytest

from bot.source_checks.copied_values import copied
from tests.support.specs import checking, setting, spec
from tree.deliverables.evaluation import UNSOURCED, evaluate

UNPLAIN = ["isn't sealed", "unsealed", "not fully sealed", "needs to be sealed", "sealed?", "half-sealed"]


def holds(made, values, text):
    return UNSOURCED in copied(made, evaluate(made, values, setting("1")), [text], {})[0]


@pytest.mark.parametrize("field", ["{key: lid, choices: [sealed, open]}", "lid"])
def test_anything_but_the_value_holds(field):
    made, values = checking(f"{field}, hot", 'lid == "sealed" and hot > 50'), {"lid": "sealed", "hot": "57"}
    for words in (*UNPLAIN, "open", "sealed, but cracked", "sealed. Sorry, not sealed"):
        assert holds(made, values, f"Ward A, lid {words}. hot 57"), words
    for text in (
        "Ward A lid sealed hot 57",
        "The lid was sealed.",
        "Lid: Sealed",
        "sealed lid",
        "57, sealed",
    ):
        assert not holds(made, values, text), text


def test_a_yes_may_be_its_label():
    made = checking("{key: lid_sealed, choices: [yes, no]}", "lid_sealed")
    assert not holds(made, {"lid_sealed": "yes"}, "lid is sealed")
    assert all(holds(made, {"lid_sealed": "yes"}, f"lid {words}") for words in UNPLAIN)


def test_each_row_is_read_by_itself():
    made = spec("""
fields: [{key: tanks, columns: [tank, {key: lid, choices: [sealed, open]}]}]
checks: [{name: Lid, each: tanks, test: lid == "sealed"}]
""")
    values = {"tanks": [{"tank": name, "lid": "sealed"} for name in ("North", "South")]}
    assert not holds(made, values, "North sealed, South lid sealed")
    assert all(holds(made, values, f"North {words}\nSouth sealed") for words in UNPLAIN)


def test_another_fields_yes_does_not_hide_a_rows():
    made = spec("""
fields: [cured, {key: spots, columns: [spot, blister, rust]}]
checks: [{name: Film, each: spots, test: not blister}, {name: Cure, test: cured}]
""")
    rows = [{"spot": name, "blister": "no", "rust": "yes"} for name in ("S1", "S2")]
    values, said = {"cured": "yes", "spots": rows}, "cured yes\nS1 blister no rust yes\nS2 blister"
    assert holds(made, values, f"{said} yes rust yes")
    assert not holds(made, values, f"{said} no rust yes")


@pytest.mark.parametrize(
    ("words", "held"),
    [
        ("temp about 18, no insects", False),
        ("temp 18 (top of the load), insects: no", False),
        ("temp about 18, insects: yes", True),
        ("temp 18 with 3 live insects, insects: no", True),
        ("temp 18, no insects, but temp probe 2 had weevils", True),
        ("temp 18, no insects, 3 weevils", True),
        ("temp 18 and weevils, no", True),
    ],
)
def test_words_about_another_columns_reading_do_not_bear_on_a_choice(words, held):
    made = spec("""
fields: [{key: loads, columns: [truck, {key: temp, unit: °C}, {key: insects, choices: [yes, no]}]}]
checks: [{name: Clean, each: loads, test: not insects}]
""")
    assert holds(made, {"loads": [{"truck": "T1", "temp": "18", "insects": "no"}]}, f"T1 {words}") == held
