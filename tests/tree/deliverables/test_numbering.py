"""Which of a folder's files have taken a number."""

import pytest

from tree.deliverables.numbering import highest, name_of


@pytest.mark.parametrize(
    ("name", "number"),
    [
        ("27GV001 CC 012 signed.pdf", 12),
        ("27gv001_CC_040 scan.pdf", 40),
        ("27GV001CC007.pdf", 7),
        ("27-GV-001 – cc.1012 04.01.2027.pdf", 1012),
        ("27GV001 CC 2027-01-04.pdf", 0),
        ("27GV001 CC 20270104.pdf", 0),
        ("27GV0012 CC 012.pdf", 0),
        ("27GV001 CCTV 012.pdf", 0),
    ],
)
def test_case_and_separators_do_not_hide_a_number(name, number):
    assert highest("Certs/{project}-CC-{NNN}", {"project": "27GV001"}, [f"Certs/{name}"]) == number


def test_patterns_that_differ_in_separators_share_their_numbers():
    assert name_of("A/{project}_CC {NNN}") == name_of("B/{project}-cc-{NNN}")
    assert highest("CC{YY}{NNN}", {}, ["cc 27 014.pdf"]) == 14
