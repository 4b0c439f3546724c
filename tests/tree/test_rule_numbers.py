"""Which texts disagree with their setting, and which numbers have nothing to do with it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tree.rule_numbers import mismatch, turned
from tree.rules import Rule, Setting

OLD = "Subgrade must reach 98 % compaction."


def rule(text, sets="compaction.min=98"):
    return Rule("R-1", 1, "acme", text, Setting(*sets.split("=")))


@pytest.mark.parametrize(
    ("text", "sets", "by_text", "by_setting"),
    [
        ("Reach 100 %.", "compaction.min=98", "100", "Reach 98 %."),
        ("Reach 98.5% of ASTM D1557.", "compaction.min=98", "98.5", "Reach 98% of ASTM D1557."),
        ("Reach 98,5 %.", "compaction.min=98", "98.5", "Reach 98 %."),
        ("Reach 100 %, not 98 %.", "compaction.min=98", "100", "Reach 98 %, not 98 %."),
        ("Reach ninety-five percent.", "compaction.min=98", "95", "Reach 98 percent."),
        ("Minimum 95.", "compaction.min=98", "95", "Minimum 98."),
        ("Per Table 2, within 3 points.", "tolerance=2", "3", "Per Table 2, within 2 points."),
        ("Needs CBR 10.", "cbr.min=8", "10", "Needs CBR 8."),
        ("Reach 4,500 psi at 28 days.", "strength=4000 psi", "4500 psi", "Reach 4000 psi at 28 days."),
        ("Reach 4,500 psi at 28 days.", "strength=4000", "4500", "Reach 4000 psi at 28 days."),
        ("Lifts of 8 cm.", "lift=8 in", "8 cm", "Lifts of 8 in."),
        ("At least 12 mils.", "dft=250 µm", "12 mils", "At least 250 µm."),
        ("At least 300 µm.", "dft=12 mils", "300 µm", "At least 12 mils."),
        ("At least 300 um.", "dft=250 microns", "300 microns", "At least 250 um."),
        ("Under 12 mm/s.", "ppv=25 mm", "12 mm/s", "Under 25 mm."),
        ("Under 10 mg/m2.", "salt=20 mg/m2", "10 mg/m2", "Under 20 mg/m2."),
        ("Under 2 µg/cm2.", "salt=20 mg/m2", "2 µg/cm2", "Under 20 mg/m2."),
        ("Reach 1900 kg/m3.", "density=115 pcf", "1900 kg/m3", "Reach 115 pcf."),
        ("Reach 300 on steel.", "dft=250 µm", "300 µm", "Reach 250 µm on steel."),
        ("Use 6-inch lifts.", "lift=8", "6", "Use 8-inch lifts."),
        ("Stone up to 1 1/2 in.", "stone=2", "1.5", "Stone up to 2 in."),
        ("Judge at 7 days.", "concrete.age=56", "7", "Judge at 56 days."),
        ("Stop below −5 °C.", "cold=5", "-5", "Stop below 5 °C."),
        ("Approve fees over $2000.", "fee=$1,500", "$2000", "Approve fees over $1,500."),
    ],
)
def test_a_disagreement_is_found_and_can_be_mended_either_way(text, sets, by_text, by_setting):
    found = mismatch(rule(text, sets))
    assert len(found.said) == 1
    assert (found.following_text().setting.value, found.following_setting().text) == (by_text, by_setting)
    assert mismatch(found.following_text()) is mismatch(found.following_setting()) is None


@pytest.mark.parametrize(
    ("text", "sets"),
    [
        *(
            (text, "compaction.min=98")
            for text in (
                "Compact as the county requires.",
                "Reach 98.0 % within 2 points of optimum, in 8 inch lifts.",
                "Reach 95-98 %.",
                "Compact to ASTM D1557, ASTM D 698 or AASHTO T 180.",
                "Follow ISO 9001:2015, ACI 318-19, EN 13286-2 and 29 CFR 1926.",
                "See sections 3.2 and 4, § 12, Table 7, [R-07 v3] and job 26GT301.",
                "From 2027-03-31, 4 March or 14:30, by the 2024 edition, at station 13+50.",
                "Use #4 bars, a No. 200 sieve and Type 2 cement in the 3rd lift.",
                "1. Take one test of each lift.\n2. Report it within 24 hours.",
                "Test every 500 ft.",
            )
        ),
        ("Judge strength at 28 days.", "strength.min=4000 psi"),
        ("Reach 4 000 psi.", "strength.min=4,000"),
        ("Apply 250 um.", "dft=250 microns"),
        ("Apply 250 µm/coat.", "dft=250 µm"),
        ("Under 20 mg/m².", "salt=20 mg/m2"),
        ("Stone up to ¾ in.", "stone=0.75"),
        ("Lifts of eight inches.", "lift=8 in"),
        ("No more than 2 below optimum.", "moisture.min=-2"),
        ("Use 3 decimals.", "units.density=US"),
        ("Bill 3 hours to the job.", "job=0301"),
    ],
)
def test_other_numbers_raise_no_question(text, sets):
    assert mismatch(rule(text, sets)) is None


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("Subgrade must reach 100 % in 98 ft.", True),
        ("Subgrade must reach 100 % where 98 % used to do.", True),
        ("Subgrade must reach 98 %, and 100 % under slabs.", True),
        ("Compact the subgrade in 8 inch lifts.", True),
        ("Compact to at least 98 % in 8 inch lifts.", False),
    ],
)
def test_an_edit_is_read_beside_the_wording_that_it_replaces(text, asked):
    assert bool(mismatch(rule(text), rule(OLD))) == asked


def test_numbers_that_were_let_stand_are_not_asked_about_again():
    assert mismatch(rule("Always use 8 inch lifts."), rule("Use 8 inch lifts.")) is None
    assert mismatch(rule(OLD, "compaction.min=100"), rule(OLD))


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(*[st.text("0129 ,./-−%½inİſ٣\u00a0", min_size=1, max_size=12)] * 2)
def test_no_text_or_value_breaks_it(text, value):
    if (found := mismatch(rule(text, f"k={value}"))) and found.choices:
        assert found.following_text().setting.key == "k" and found.following_setting().text


@pytest.mark.parametrize(
    ("old", "text", "sets", "asked"),
    [
        ("Calibrate within 365 days.", "Calibrate quarterly.", "cal.days=365", True),
        ("Calibrate within 365 days.", "Calibrate within 365 days, or 6 months.", "cal.days=365", True),
        ("Calibrate yearly.", "Calibrate quarterly.", "cal.days=365", True),
        ("Calibrate yearly.", "Always calibrate yearly.", "cal.days=365", False),
        ("Stay at or below 5 °C.", "Stay below freezing.", "chiller.max=5", True),
        ("Stay below -18 °C.", "Stay below -18 °C, or -20 °C from now on.", "freezer.max=-18", True),
        ("Test at twice the load.", "Test at the load.", "factor=2", True),
    ],
)
def test_a_limit_that_an_edit_rewords_or_adds_to_is_questioned(old, text, sets, asked):
    assert bool(mismatch(rule(text, sets), rule(old, sets))) == asked


@pytest.mark.parametrize("sets", ["dft=250", "dft=250 µm"])
@pytest.mark.parametrize(
    "text",
    ["Reach 12 thou.", "Reach 12 (thou).", "Reach, in mils, 12.", "Reach 10 to 12 thou.", "Reach 2 g."],
)
def test_a_number_that_may_be_in_another_unit_is_not_given_the_old_one(text, sets):
    found = mismatch(rule(text, sets), rule("Reach 250 µm.", sets))
    assert found.said and found.choices == ()


@pytest.mark.parametrize(
    ("old", "new", "key", "bound"),
    [
        ("Be at least 98 %.", "Be at most 98 %.", "fill.min", "maximum"),
        ("Be at most 98 %.", "Be 98 % or more.", "fill", "minimum"),
        ("Reach 98 %.", "Never exceed 98 %.", "fill.min", "maximum"),
        ("", "Be no more than 98 %.", "min_fill", "maximum"),
        ("Be at least 98 %.", "Do not fall below 98 %.", "fill.min", None),
        ("Be at most 98 %.", "Be at least 98 %.", "fill.min", None),
        ("Be at most 98 %.", "Stay at most 98 %.", "fill.min", None),
        ("", "Reject anything below 98 %.", "fill.min", None),
        ("", "Reach 98 % maximum dry density.", "fill.min", None),
        ("", "Be at least 98 %, in at most 3 passes.", "fill.min", None),
    ],
)
def test_a_minimum_that_is_worded_as_a_maximum_is_questioned(old, new, key, bound):
    found = turned(rule(new, f"{key}=98"), rule(old, f"{key}=98") if old else None)
    assert (found and found.bound) == bound
