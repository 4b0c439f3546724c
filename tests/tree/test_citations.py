"""Which rules an answer cites, and which ids it invents."""

import pytest

from tests.support.small_firm import rule
from tree.citations import citations

SUPPLIED = [rule("R-07", "acme", version=3), rule("R-1", "geo"), rule("DOT-4", "dot"), rule("units", "dam")]


@pytest.mark.parametrize(
    ("text", "cited", "invented"),
    [
        ("Use pcf [R-07 v3].", ["R-07"], []),
        ("By r-07, and again R-07.", ["R-07"], []),
        ("[DOT-4, R-1 v1] and (R-07/R-1)", ["R-07", "R-1", "DOT-4"], []),
        ("R-10, PR-1, R-1.5 and R-1a are other things.", [], []),
        ("Fit R-30 insulation [see ASTM-1557] [1].", [], []),
        ("See [R-30], R-31 v2, [DOT-9] and [R-30].", [], ["R-30", "R-31 v2", "DOT-9"]),
        ("[R-07 v2]", [], ["R-07 v2"]),
        ("[R-07 V2]", [], ["R-07 v2"]),
        ("[R-07\u00a0v2]", [], ["R-07 v2"]),
        ("Mind the units.", [], []),
        ("Use pcf [units].", ["units"], []),
        ("", [], []),
    ],
)
def test_citations(text, cited, invented):
    assert citations(text, SUPPLIED) == (tuple(cited), tuple(invented))


def test_with_no_rules_supplied_every_citation_is_invented():
    assert citations("[R-01 v1]", []) == ((), ("R-01 v1",))
