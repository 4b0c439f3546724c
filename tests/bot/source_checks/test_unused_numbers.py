"""A written number that the document lacks holds Accept if it would change the verdict, in any wording."""

import random
from collections import Counter
from decimal import Decimal

import pytest

from bot.source_checks import unused_numbers as module
from bot.source_checks.flagged_values import Report
from bot.source_checks.unused_numbers import NOTHING_USED, unused_numbers
from tests.bot.source_checks.threads import RULES, TRADES, Trade
from tests.support.specs import spec
from tree.deliverables.evaluation import LEFT_OUT, UNSOURCED, evaluate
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
        ("$ ¶ the second was 3 950", "", [f"{LEFT_OUT}3950"]),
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


@pytest.mark.parametrize(
    ("unit", "test", "values", "later", "is_held"),
    [
        *(
            ("°C", "x <= -18", "-21 -19.5", later, True)
            for later in ("actually -2", "-4 °C now", "up to -1 °C", "0 now", "actually 20", "300 °C now")
        ),
        ("°C", "x <= -18", "-21 -19.5", "on order, PO 77120", False),
        ("°C", "x <= -70", "-80 -78", "actually -5", True),
        ("°C", "x <= 1", "0.5 0.8", "actually 9", True),
        ("°C", "x >= 121", "122 123", "actually 20", True),
        ("°C", "x >= 121", "122 123", "in bay 4", False),
        ("pH", "x >= 6.5", "7.1 7.4", "actually 1.5", True),
        ("dBm", "x <= -60", "-71 -75", "actually -8", True),
        ("Pa", "x <= -5", "-12 -15", "actually -0.5", True),
        ("mm", "abs(x) <= 2", "-1 1.5", "actually -5", True),
        ("cfu", "x <= 0", "0 0", "actually 40", True),
        ("m/s", "x >= 0.4", "0.52 0.47", "actually 0", True),
        ("m/s", "x >= 0.4", "0.52 0.47", "actually -0.05", True),
        ("m/s", "x >= 0.4", "0.52 0.47", "0.01 m/s now", True),
        ("m/s", "x >= 0.4", "0.52 0.47", "in room 12", False),
    ],
)
def test_no_ratio_hides_a_reading_where_it_has_no_meaning(unit, test, values, later, is_held):
    rows = "F1|{}; F2|{}".format(*values.split())
    trade = Trade(f"item, {{key: x, unit: {unit}}}", test, rows.replace("|", " "), rows, [], [])
    made, found, said = trade.case(f"$ ¶ last one is {later}", "")
    assert holds(unused_numbers(made, found, RULES, said)) == is_held


def hoods(thread, values="H1|0.52|58; H2|0.47|61", reported=()):
    columns = "hood, {key: velocity, unit: m/s}, {key: noise, unit: dB}"
    trade = Trade(columns, "velocity >= 0.4 and noise <= 65", "H1 0.52 58\nH2 0.47 61", values, [], [])
    made, found, said = trade.case(thread, "")
    return unused_numbers(made, found, RULES, said, reported)


@pytest.mark.parametrize(
    "later", ["velocity ok but noise 67", "same velocity, 67 on the meter", "velocity ok, 67"]
)
def test_a_hold_names_the_field_that_would_fail(later):
    [line] = hoods(f"$ ¶ H2 {later}")
    assert "verdict would be FAIL" in line and line.endswith("in row “H2” under “noise”.")


def test_another_report_accounts_only_for_what_was_written_before_it():
    first = [Report(Counter(map(Decimal, ("0.57", "68"))), 1)]
    assert "68, in “H7 0.57 68”" in hoods("H9 0.57 68 ¶ $\nH7 0.57 68", reported=first)[0]
    assert not hoods("H9 0.57 68 ¶ H1 0.52 68", "H1|0.52|68", first)
    assert "68, in “H7 0.57 68”" in hoods("see the form ¶ $\nH7 0.57 68", reported=first)[0]


@pytest.mark.parametrize("limit", ["need 0.40 min", "0.40 min", "0.40 m/s minimum", "the limit is 0.4"])
def test_a_limit_is_no_source_for_a_reading(limit):
    values = "H1|0.52|58; H2|0.40|61"
    assert f"{UNSOURCED}Velocity = 0.40." in hoods(f"{limit}. H1 0.52 58, H2 no flow 61", values)
    assert not hoods(f"{limit}. H1 0.52 58, H2 0.40 61", values)
    assert not hoods("H1 0.52 58, H2 61 0.40 needs a retest", values)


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


@pytest.mark.parametrize(
    ("more", "is_held"),
    [
        ("(attached: aw59.csv)", False),
        ("(attached: aw 59 final.csv)", False),
        ("see aw_59.xlsx and aw2.csv", False),
        ("(attached: aw 0.71.jpg)", True),
        ("(attached: aw 2.jpg)", True),
        ("aw59", True),
    ],
)
def test_a_lot_or_a_version_in_a_file_s_name_is_no_reading(more, is_held):
    made = spec("fields: [lot, aw]\nchecks: [{name: Dry, test: aw <= 0.65}]")
    found = evaluate(made, {"lot": "59", "aw": "0.61"}, RULES)
    assert holds(unused_numbers(made, found, RULES, [f"lot 59, aw 0.61\n{more}"])) == is_held
