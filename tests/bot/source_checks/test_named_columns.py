"""A cell belongs to the field that heads its column, a dropped row is tried whole, and a code is no source."""

import pytest

from bot.source_checks.copied_values import copied
from bot.source_checks.unused_numbers import unused_numbers
from bot.source_checks.value_sources import warnings
from tests.bot.source_checks.threads import RULES, Trade
from tree.deliverables.evaluation import UNSOURCED
from tree.deliverables.unused_numbers import HOLDING, NO_EFFECT, PARTLY_TRIED

TEXT, CHOICE = "polarity", "{key: polarity, choices: [correct, reversed]}"
RIGHT = "Ovens|250|28|correct; Mixer|180|31|correct"
HEADED = "Circuit,Insulation,Trip,Polarity\nOvens,250,28,correct\n{}\nMixer,180,31,correct"
PROSE = "Ovens: insulation 250 MΩ, trip 28 ms, polarity correct\nMixer: 180 MΩ, 31 ms, polarity correct\n"


def case(text, values=RIGHT, column=TEXT, test='polarity == "correct"'):
    columns = f"circuit, {{key: insulation, unit: MΩ}}, {{key: trip, unit: ms}}, {column}"
    return Trade(columns, f"insulation >= 1 and trip <= 300 and {test}", "", "", [], []).case(text, values)


def lines(text, *more, mark=","):
    made, found, said = case(text.replace(",", mark), *more)
    if mark != "=":
        return unused_numbers(made, found, RULES, said)
    rows = (zip("ABCD", line.split(","), strict=True) for line in text.split("\n"))
    sheet = (f"{at}: {' | '.join(map('='.join, row))}" for at, row in enumerate(rows, 1))
    return unused_numbers(made, found, RULES, [], files=["\n".join(sheet)])


@pytest.mark.parametrize("mark", [",", " | ", "\t", ";", " ", "="])
@pytest.mark.parametrize("names", [("Ovens", "Mixer"), ("1", "2")])
def test_columns_that_were_swapped_against_their_headings_hold(mark, names):
    for headings in ("Trip,Insulation", "Trip (ms),INSULATION"):
        text = f"Circuit,{headings},Polarity\n" + "{},250,28,correct\n{},380,31,correct".format(*names)
        swapped = lines(text, "{}|250|28|correct; {}|380|31|correct".format(*names), mark=mark)
        assert any("380" in one and "As Trip, it would fail" in one for one in swapped), swapped
        assert not lines(text, "{}|28|250|correct; {}|31|380|correct".format(*names), mark=mark)


def test_a_later_correction_and_a_column_of_limits_hold_nothing():
    text = "Circuit,Insulation,Trip,Trip limit\nOvens,250,28,300\nMixer,180,35,300 ¶ Mixer trip was 31"
    assert not any(one.startswith(HOLDING) for one in lines(text))


@pytest.mark.parametrize("mark", [",", " | ", "="])
@pytest.mark.parametrize("column", [TEXT, CHOICE])
def test_a_dropped_row_is_tried_with_its_words(mark, column):
    for row in ("Lights,90,26,reversed", "Lights,ND,ND,reversed"):
        [line] = lines(HEADED.format(row), RIGHT, column, mark=mark)
        assert line.startswith(HOLDING) and "verdict would be FAIL" in line
    assert lines(HEADED.format("Lights,90,26,Correct"), RIGHT, column, mark=mark) == [f"{NO_EFFECT}90, 26."]
    assert lines(HEADED.format("Lights,90,26,"), RIGHT, column, mark=mark) == [f"{PARTLY_TRIED}90, 26."]


def test_a_dropped_row_that_lacks_a_number_is_only_partly_tried():
    assert lines(HEADED.format("Lights,90,ND,correct")) == [f"{PARTLY_TRIED}90."]


def test_the_words_of_a_row_that_is_in_the_document_hold_nothing():
    text = "Ovens 250 28 correct\nMixer: insulation 180, trip 35, polarity reversed ¶ Mixer trip 31"
    found = lines(text, "Ovens|250|28|correct; Mixer|180|31|reversed")
    assert not any(one.startswith(HOLDING) for one in found)


def test_a_dropped_row_is_tried_with_its_yes_or_no():
    text = HEADED.format("Lights,90,26,no").replace("correct", "yes")
    column = '{key: polarity, choices: ["yes", "no"]}'
    [line] = lines(text, RIGHT.replace("correct", "yes"), column, 'polarity == "yes"')
    assert "verdict would be FAIL" in line


def test_a_dropped_row_in_prose_is_tried_with_its_words():
    [line] = lines(f"{PROSE}Lights: insulation 90 MΩ, trip 26 ms, polarity reversed")
    assert line.startswith(HOLDING) and "verdict would be FAIL" in line
    assert lines(f"{PROSE}Lights 90 MΩ 26 ms reversed", RIGHT, CHOICE)[0].startswith(HOLDING)
    assert lines(f"{PROSE}Lights 90 MΩ 26 ms, wired backwards") == [f"{PARTLY_TRIED}90, 26."]


@pytest.mark.parametrize(
    ("words", "is_source"),
    [
        *((code, False) for code in ("breaker B32", "RCD-32", "#32", "job 32GT301", "26GT32")),
        *((words, True) for words in ("trip32", "t32ms", "B32, trip 32", "Mixer32")),
    ],
)
def test_digits_in_a_code_are_no_source(words, is_source):
    made, found, said = case(f"Mixer 180 MΩ {words}", "Mixer|180|32|correct")
    warned = list(warnings(made.fields, found.fields, said, set()))
    assert (f"{UNSOURCED}Trip = 32." not in copied(made, found, said, {}, warned)) == is_source


def test_a_table_whose_headings_name_no_reading_keeps_the_names_in_its_rows():
    text = "Circuit | Test | Figure\nMixer | trip | 380\nMixer | insulation | 31"
    assert any("As Trip, it would fail" in one for one in lines(text, "Mixer|380|31|correct"))


def test_a_dropped_row_has_its_words_though_no_heading_names_a_reading():
    text = HEADED.format("Lights,90,26,reversed").replace("Insulation,Trip", "IR,RCD")
    assert all(lines(text, mark=mark)[0].startswith(HOLDING) for mark in (",", "="))
