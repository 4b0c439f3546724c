"""A written number that the document lacks holds Accept if it would change the verdict, in any wording."""

import random

import pytest

from bot.source_checks import unused_numbers as module
from bot.source_checks.unused_numbers import NOTHING_USED, unused_numbers
from tests.bot.source_checks.threads import RULES, TRADES
from tests.support.specs import spec
from tree.deliverables.evaluation import LEFT_OUT, evaluate
from tree.deliverables.unused_numbers import HOLDING, MISPLACED, NO_EFFECT, REPLACED

THREADS = 250


def lines(trade, thread, values=""):
    made, found, said = TRADES[trade].case(thread, values)
    return unused_numbers(made, found, RULES, said)


def holds(found):
    return any(one.startswith(HOLDING) for one in found)


@pytest.mark.parametrize(("kind", "count"), [("honest", 8), ("slipped", 39)])
def test_how_many_of_40_threads_are_held(kind, count):
    every = [holds(lines(name, *case)) for name, trade in TRADES.items() for case in getattr(trade, kind)]
    assert (sum(every), len(every)) == (count, 40)


@pytest.mark.parametrize(
    ("thread", "values", "expected"),
    [
        ("$ Spec is 4000 psi.", "", []),
        ("$ ¶ slump was really 6", "", [f"{LEFT_OUT}6, in “slump was really 6”", "verdict would be FAIL"]),
        ("$ ¶ slump was really 4.5", "", [f"{NO_EFFECT}4.5."]),
        ("$ ¶ C2の強度は3950です", "", [f"{LEFT_OUT}3950"]),
        ("$ ¶ C2 ٣٩٥٠", "", [f"{LEFT_OUT}3950"]),
        ("$ ¶ slump 5 1/2", "", [f"{LEFT_OUT}5.5"]),
        ("slump 4\n6. C1 4210\n7. C2 4150\n8. C3 4400", "", []),
        ("$ ¶ make that 3.9 ksi", "", [f"{LEFT_OUT}3900"]),
        ("$ ¶ make that 26 MPa", "", [f"{LEFT_OUT}26", "could not try"]),
        ("$ ¶ slump is 6 ¶ no, slump is 4", "", [f"{REPLACED}6"]),
        ("$ ¶ C2 3950", "C1|4210; C2|3950; C3|4400 & 4", [f"{NO_EFFECT}4150."]),
        ("slump 4, C2 3950 ¶ sorry, 4150", "C2|3950 & 4", [f"{LEFT_OUT}4150", "make the verdict PASS"]),
        ("$", "C1|4150; C2|4210; C3|4400 & 4", [f"{MISPLACED}4210", "row “C1”"]),
        ("slump 4\n4210 psi C1\n4150 (C2) 4400 (C3)", "", []),
        ("slump 4\nC1 to C3: 4210, 4150, 4400", "", []),
        ("$ ¶ swap C1 and C2 ¶ thanks", "", [f"{NOTHING_USED}“swap C1 and C2”."]),
    ],
)
def test_what_the_card_says(thread, values, expected):
    found = lines("concrete", thread, values)
    assert bool(found) == bool(expected) and all(part in found[0] for part in expected), found


COLUMNS = "[point, {key: top, type: number}, {key: base, type: number}]"
SPECS = [
    spec(f"fields: [{{key: rows, columns: {COLUMNS}}}]\nchecks: [{{name: C, {check}}}]")
    for check in (
        "each: rows, test: top >= 40",
        "each: rows, test: top >= 40 and base <= 55",
        "each: rows, test: abs(top - base) <= 15",
        "test: mean(rows.top) >= 46",
        "test: max(rows.top) - min(rows.top) <= 18",
    )
]


def judged(made, rows):
    return evaluate(
        made, {"rows": [dict(zip(("point", "top", "base"), row, strict=True)) for row in rows]}, RULES
    )


def test_any_dropped_or_superseded_reading_that_would_fail_a_passing_report_holds():
    dice, flips = random.Random(13), 0

    def reading(low=42, high=54):
        return f"{dice.uniform(low, high):.{places}f}"

    def words():
        return " ".join(
            "".join(dice.choices("aeiouéжλ", k=dice.randint(4, 7))) for _ in range(dice.randint(0, 3))
        )

    for _ in range(THREADS):
        made, places, name = dice.choice(SPECS), dice.choice([0, 1]), dice.choice(["P{}", "T-{}", "Bay {}"])
        rows = [(name.format(at + 1), reading(), reading()) for at in range(dice.randint(2, 6))]
        layout = dice.choice(["{} {} {}", "{}: top {} base {}", "{} | {} | {}"])
        first, true, at = dice.choice(["\n", "; "]).join(layout.format(*row) for row in rows), list(rows), 0
        if dice.random() < 0.4:
            true.append((name.format(len(rows) + 1), reading(20, 70), reading(20, 70)))
            more = f"{true[-1][0]} {words()} {true[-1][1]} {words()} {true[-1][2]}"
        else:
            at = dice.randrange(len(rows))
            true[at] = (rows[at][0], reading(20, 70), rows[at][2])
            parts = [words(), true[at][1], words()]
            parts.insert(dice.randint(0, 3), dice.choice([rows[at][0], ""]))
            more = " ".join(parts)
        said = dice.choice([[first, more], [more, first], [f"{first}\n{more}"], [f"{first}, {more}"]])
        found = judged(made, rows)
        assert not holds(unused_numbers(made, found, RULES, [first])), first
        if (found.verdict, judged(made, true).verdict) == ("pass", "fail"):
            flips += 1
            assert holds(unused_numbers(made, found, RULES, said)), (made.checks, said)
    assert flips > THREADS / 5


def test_the_work_is_bounded_for_a_full_table_and_a_long_thread(monkeypatch):
    rows, calls = [(f"P{at}", f"{50 + at / 100}", "50") for at in range(200)], []
    found, first = judged(SPECS[0], rows), "\n".join(" ".join(row) for row in rows)
    monkeypatch.setattr(module, "MAX_ROWS_TRIED", 2_000)
    monkeypatch.setattr(module, "evaluate", lambda *given: calls.append(1) or evaluate(*given))
    assert unused_numbers(SPECS[0], found, RULES, [first]) == [] and not calls
    talk = [f"then {60 + at / 100}" for at in range(500)]
    assert "more values than code could try" in unused_numbers(SPECS[0], found, RULES, [first, *talk])[-1]
    assert 0 < len(calls) < 10
