"""A number is not confirmed by a source that gives it another unit, known or not. Ordinary words hold nothing."""

import pytest

from bot.source_checks.value_sources import numbers_in, reworded
from storage.documents.parsers import delimited
from tree.deliverables.spec import Field
from tree.deliverables.values import take
from tree.unit_scales import slip, unit_in_heading

OTHERS = {
    "N": "kgf|daN|dan|kp|cN|ozf|newtonx/m|N m|N·m|kZq|xq|(kgf)|kilos|%",
    "mm": "\"|”|″|''|'|′|thou|dm|in",
    "Nm": "ft-lb|ft lb|lbf·ft|in-lbs|kgf.m|daNm|kNm",
    "kPa": "mbar|mm Hg|inH2O|torr|psig|atm|hPa",
    "mA": "nA|µA|A",
    "µF": "nF|pF",
    "l/s": "lpm|gph|scfm|l per min",
    "mg/l": "mmol/L|mg/dL|gpg",
    "NTU": "FNU",
    "°C": "K|°F",
    "cfu/g": "cfu/ml",
}
FINE = {
    "N": "at door 2|ok|OK|N|newtons|lvl 3|JB|PASS|then left|in the car|(retest)|n/a|pls check|Dan saw it|N M 3|GF",
    "in": '"|”|inches',
    "Nm": "N·m|N m|N-m",
    "mmHg": "mm Hg|torr",
    "µF": "uF",
    "cfu/g": "cfu|CFU/g|cfu per g",
    "°C": "°|°C|degrees|oC",
    "V": "vdc|VAC",
    "%": "%w/w",
    "mm": "mm/ok|dft",
    "m²": "sq m",
    "dB(A)": "dB(A)|dBA",
}


def flagged(unit, text):
    return bool(reworded([Field("force", "Force", "number", unit=unit)], {"force": "17"}, numbers_in([text])))


def misjudged(cases, wanted):
    texts = ((unit, after) for unit, words in cases.items() for after in words.split("|"))
    return [one for one in texts if flagged(one[0], f"read 17{' ' * one[1][0].isalpha()}{one[1]}") != wanted]


def test_what_follows_a_number():
    assert misjudged(OTHERS, True) == []
    assert misjudged(FINE, False) == []


@pytest.mark.parametrize(
    ("unit", "text", "wanted"),
    [
        ("N", "17zorg", True),
        ("N", "force (xq): 17", True),
        ("N", "floor 17 force 17 kgf, limit 150 N", True),
        ("N", "| floor | force (kgf) | limit (N) |\n|---|---|---|\n| G | 17 | 150 |", True),
        ("N", "force (closing): 17", False),
        ("N", "force 17 kgf at G, and 17 N at the top", False),
        ("mm", 'he said "it was 17"', False),
        ("mm", '{"a": "x", "gap": "17"}', False),
        ("mm", "the door's gap was '17'", False),
    ],
)
def test_what_stands_around_it(unit, text, wanted):
    assert flagged(unit, text) == wanted


@pytest.mark.parametrize(
    ("heading", "wanted"),
    [
        *((one, True) for one in ("force (kgf)", "force_daN", "force [xq]", "force (kZq)", "force kp")),
        *((one, False) for one in ("force (N)", "force", "force (peak)", "force LHS", "force_n")),
    ],
)
def test_a_files_column_has_its_own_headings_unit(heading, wanted):
    [page] = delimited.parse(f"floor,{heading},limit (N),load (kg)\nG,17,150,630\n".encode()).pages
    assert flagged("N", page.text) == wanted


def test_a_query_is_sent_back_for_a_known_unit():
    assert slip(unit_in_heading("force_kgf"), 1, "N") and slip("daN", 100, "N") and slip("mA", 1000, "A")
    assert not (slip("kgf", 9.80665, "N") or slip("daN", 10, "N") or slip("mA", 0.001, "A"))


@pytest.mark.parametrize("unit", ["kgf", "xq", "N"])
def test_a_form_takes_no_other_unit(unit):
    columns = (Field("floor", "Floor", "text"), Field("force", "Force", "number", unit="N"))
    for text in (
        f"G, 17 {unit}",
        f"Floor, Force ({unit})\nG, 17",
        f"Readings in {unit}\nFloor, Force\nG, 17",
    ):
        intake = take([Field("t", "T", "table", columns=columns)], {"t": text})
        assert bool(intake.faults or intake.questions) == (unit != "N")
