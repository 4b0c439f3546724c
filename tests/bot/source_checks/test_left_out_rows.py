"""An item of a list that became no row is named, and holds Accept if it would fail, whatever the layout."""

import random

from bot.source_checks.unused_numbers import unused_numbers
from tests.support.specs import setting, spec
from tree.deliverables.evaluation import evaluate
from tree.deliverables.unused_numbers import HOLDING, NO_EFFECT

LISTS = 300
SPECS = {
    size: spec(f"""
fields: [building, {{key: taps, columns: [outlet, {columns}]}}]
checks: [{{name: Hot, each: taps, test: hot >= 50}}]
""")
    for size, columns in ((1, "{key: hot, unit: °C}"), (2, "{key: hot, unit: °C}, {key: cold, unit: °C}"))
}
NAMES = ["Sink 1", "Sink 2", "Sink 12", "Shower", "Staff room tap", "B", "T-4", "WC2", "Küche", "Bay 3 left"]
LAYOUTS = {
    1: ["{} {}", "{}: {}", "{},{}", "{}\t{}", "{} = {} °C", "{} hot {}", "{} - {}C"],
    2: [
        *("{}: {}, {}", "{} {} {}", "{},{},{}", "{} {}/{}", "{}\t{}\t{}", "{} | {} | {}"),
        *("{} hot {} cold {}", "{} - {}°C / {}°C", "{} ({}, {})"),
    ],
}


def held(size, rows, text, marks=HOLDING):
    taps = [dict(zip(("outlet", "hot", "cold"), row, strict=False)) for row in rows]
    found = evaluate(SPECS[size], {"building": "Ward 7", "taps": taps}, setting("1"))
    return [one for one in unused_numbers(SPECS[size], found, setting("1"), [text]) if one.startswith(marks)]


def test_a_dropped_row_is_named_and_holds_if_it_would_fail():
    dice = random.Random(13)
    for _ in range(LISTS):
        size, places = dice.choice([1, 2, 2]), dice.choice([0, 0, 1])
        rows = [
            (name, *(f"{dice.uniform(*span):.{places}f}" for span in ((44, 60), (10, 16))[:size]))
            for name in dice.sample(NAMES, dice.randint(2, 6))
        ]
        layout = dice.choice(LAYOUTS[size])
        text = (
            dice.choice(["", "survey 2 Jan 2027 Ward 7. lid sealed.\n", "Ward 7\n", "Readings at 9:50: "])
            + dice.choice(["\n", "\n- ", "\n\n", "; ", ", "]).join(layout.format(*row) for row in rows)
            + dice.choice(["", ".", "\nThanks, back in 2 weeks", "\nVan 3 is due a service"])
        )
        assert not held(size, rows, text), text
        dropped = rows.pop(dice.randrange(len(rows)))
        if float(dropped[1]) < 50 <= max(float(row[1]) for row in rows):
            assert held(size, rows, text), (text, dropped)
        elif float(dropped[1]) not in (50, *(float(row[1]) for row in rows)):
            assert held(size, rows, text, (*HOLDING, NO_EFFECT)), (text, dropped)


def test_a_corrected_row_and_a_total_are_not_left_out():
    rows = [("Sink 1", "58", "14"), ("Sink 2", "56", "15")]
    assert not held(2, rows, "Sink 1 57 14\nSink 2 56 15\nAverage 56.5 14.5\nsorry, the first was 58")


def test_an_item_beside_the_rows_may_be_punctuated_otherwise():
    assert held(2, [("Sink 1", "57", "14")], "Sink 1 57 14\nShower: 44, 16")
