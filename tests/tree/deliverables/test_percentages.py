"""Each use of a percentage is judged where it stands."""

import json

import pytest

from storage.firm_file.yaml_source import BadFile
from tests.support.specs import rules, spec
from tree.deliverables.evaluation import evaluate
from tree.deliverables.needed_steps import rulings

FIELDS = """
  - {key: fee, type: number}
  - {key: wet, unit: g}
  - {key: dry, unit: g}
  - {key: vat, unit: "%"}
  - {key: cut, unit: "%", format: "0%"}
  - {key: levy, format: "0‰"}
  - {key: plain, type: number}
  - key: items
    columns:
      - {key: qty, type: number}
      - {key: "off", unit: "%"}
      - {key: kept, formula: 100 - off, places: 1}
      - {key: net, formula: qty * (1 - off / 100), places: 2}
  - {key: share, formula: vat / 100, places: 4}
  - {key: moisture, unit: "%", formula: (wet - dry) / dry * 100, places: 1}
"""


def made(when="fee > 1", field=""):
    more = f"  - {{key: more, places: 2, {field}}}\n" if field else ""
    return spec(
        f"fields:{FIELDS}{more}review: [{{name: A, by: lead}}, {{name: B, by: lead, when: {json.dumps(when)}}}]"
    )


@pytest.mark.parametrize(
    "when",
    [
        "fee * (1 - cut) * (1 + vat / 100) > 5000",
        "fee * (1 - cut / 100) * (1 + vat) > 5000",
        "sum(items.qty * (1 - items.off)) * (1 + vat / 100) > 5000",
        "fee * cut * vat / 100 > 9",
        "fee × vat > 100",
        "fee + fee * vat > 9",
        "fee * (100 - cut) > 9",
        "500 * (1 + vat) > 9",
        "fee * (1 + vat) / 100 > 9",
        "fee * (1 + vat) ^ 2 > 9",
        "fee * max(vat, 5) > 9",
        "fee * (vat if fee > 100 else 0) > 9",
        "fee * vat / plain > 9",
        "fee / vat > 9",
        "wet / (1 + moisture) > 9",
        "sum(items.qty * items.kept) > 9",
        "fee * share / 100 > 9",
        "share >= 20",
        "share <= cut",
        "dry / wet >= cut",
        "fee * levy / 100 > 9",
    ],
)
def test_a_use_that_is_out_of_scale_is_refused(when):
    with pytest.raises(BadFile, match="may take it for"):
        made(when)


@pytest.mark.parametrize(
    "when",
    [
        "100 - cut > 90 and vat >= 98 and cut <= 0.1",
        "moisture - vat <= 2 and abs(moisture - vat) <= 1 and moisture <= vat + 1 and moisture >= vat - 1",
        "wet / (1 + moisture / 100) > 9 and wet * 100 / (100 + moisture) > 9",
        "fee * (1 - cut / 100) * (1 + vat / 100) > 5000",
        "fee * (100 - cut) * (100 + vat) / 10000 > 5000",
        "fee / 100 * vat > 9 and fee * 0.01 * vat > 9 and fee * vat / 1200 > 9",
        "90 * vat / 100 > 10 and 500 * (vat / 100) > 50 and 1000 * fee * vat / 100 > 9",
        "sum(items.net) * (1 + share) > 9 and share <= 0.2",
        "sum(items.qty * items.off) / sum(items.qty) >= vat and sum(items.qty * items.kept) / 100 > 9",
        "dry / wet * 100 >= cut and dry * 100 >= cut * wet and dry / wet >= cut / 100",
        "moisture >= 0.95 * vat and moisture / vat <= 1.1 and cut / plain < 2",
        "fee * levy / 1000 > 9",
    ],
)
def test_an_honest_use_is_not(when):
    assert made(when).review[1].when == when


@pytest.mark.parametrize(
    "field",
    [
        "formula: fee * vat",
        'formula: 100 - cut, format: "0%"',
        'formula: vat / 100, unit: "%"',
        'formula: vat * cut, unit: "%"',
    ],
)
def test_a_computed_field_that_is_out_of_scale_is_refused(field):
    with pytest.raises(BadFile, match="may take it for"):
        made(field=field)


def test_a_computed_field_is_in_per_cent_if_its_label_says_so():
    field = 'label: "Solids %", formula: dry / wet * 100, format: "0%"'
    assert made("more >= 98", field).review[1].when
    with pytest.raises(BadFile, match="may take it for"):
        made("fee * more > 9", field)


@pytest.mark.parametrize(
    ("when", "values", "needed"),
    [
        ("fee * (1 - plain) > 5000", {"plain": "10"}, True),
        ("fee * (1 - plain) > 5000", {"plain": "0.5"}, False),
        ("sum(items.net) > 5000", {"items": "9000 | 110"}, True),
        ("fee * (1 - cut / 100) > 5000", {"fee": "-100"}, False),
        ("moisture - vat > 2", {}, False),
    ],
)
def test_no_step_is_skipped_because_more_than_the_whole_was_taken_off(when, values, needed):
    given = {"fee": "9000", "wet": "11", "dry": "10", "vat": "20", "cut": "10", "levy": "5", "plain": "1"}
    kind = made(when)
    [ruling] = rulings(kind, evaluate(kind, given | {"items": "1 | 0"} | values, rules()), rules())
    assert ruling.needed == needed and "That comes to" in ruling.why
