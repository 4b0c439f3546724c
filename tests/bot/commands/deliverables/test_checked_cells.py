"""Any change to the cell or line that held a checked value holds a submitted file."""

import pytest

from bot.commands.deliverables.checked_cells import changed_checked_values
from tests.support.specs import setting, spec
from tree.deliverables.evaluation import evaluate

OUTLETS = spec("""
fields: [{key: lid, choices: [sealed, open]}, {key: taps, columns: [outlet, cold, note]}, remarks]
checks: [{name: Cold, each: taps, test: cold <= 20}, {name: Lid, test: lid == "sealed"}]
""")
DRAFT = """**Tank lid:** sealed
| Outlet | Cold (°C) | Note | Result |
| S2 | 15 | slow | PASS |
Flushed for 15 minutes
Verdict: PASS"""


@pytest.mark.parametrize(
    ("old", "new", "holds"),
    [
        *(("| 15 |", f"| {cell} |", True) for cell in ("27 (was 15)", "15 (retest 27)", "~~15~~", "15?")),
        *(("sealed", words, True) for words in ("not sealed", "sealed. Cracked")),
        (": PASS", ": not a PASS", True),
        ("Cold (°C) | Note", "Note | Cold (°C)", True),
        ("(°C)", "(°F)", True),
        ("Note", "Comment", False),
        ("Outlet", "Tap", False),
        ("slow", "dripping", False),
        ("**", "", False),
        ("for 15 minutes", "twice", False),
    ],
)
def test_a_change_holds_only_where_a_checked_value_stood(old, new, holds):
    taps = [{"outlet": "S2", "cold": "15", "note": "slow"}]
    found = evaluate(
        OUTLETS, {"lid": "sealed", "taps": taps, "remarks": "Flushed for 15 minutes"}, setting("1")
    )
    lines = DRAFT.split("\n"), DRAFT.replace(old, new).split("\n")
    assert bool(changed_checked_values(OUTLETS, found, *lines)) == holds
