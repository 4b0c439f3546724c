"""What a list of review events adds up to, and what changed between revisions."""

import pytest

from tree.deliverables.differences import differences
from tree.deliverables.spec import Field
from tree.review import Event, standing


def life(story):
    """As in "drafted r1, signed r1". The clock runs backwards, and the events come in reverse."""
    steps = [step.split() for step in story.split(", ")]
    events = [Event(n, id, kind, f"p{n}", 100 - n) for n, (kind, id) in enumerate(steps)]
    return standing(events[::-1])


@pytest.mark.parametrize(
    ("story", "states", "issued"),
    [
        ("signed a", "accepted", ["a"]),
        ("signed a, recalled a", "open", []),
        ("drafted r1, revised r2", "superseded open", []),
        ("drafted r1, returned r1, submitted r2, signed r2", "returned accepted", ["r2"]),
        ("drafted r1, signed r1, revised r2, returned r2", "accepted returned", ["r1"]),
        ("drafted r1, signed r1, revised r2, signed r2", "accepted accepted", ["r2"]),
        ("drafted r1, signed r1, revised r2, recalled r1", "open open", []),
        ("drafted r1, signed r1, revised r2, recalled r1, signed r1", "accepted open", ["r1"]),
        ("drafted r1, signed r1, revised r2, recalled r1, signed r2", "superseded accepted", ["r2"]),
        ("drafted r1, signed r1, revised r2, signed r2, recalled r2", "accepted open", []),
    ],
)
def test_the_state_follows_the_sequence(story, states, issued):
    reviews = life(story)
    assert " ".join(review.state for review in reviews.values()) == states
    assert [id for id, review in reviews.items() if review.issued] == issued


def test_a_recall_stays_with_the_document_until_somebody_signs():
    story = "drafted r1, signed r1, recalled r1, returned r1, revised r2"
    assert life(story)["r2"].recall.actor == "p2"
    assert life(f"{story}, signed r2")["r2"].recall is None
    assert life(f"{story}, signed r2, revised r3")["r3"].recall is None


def test_warnings_belong_to_the_signature_that_passed_over_them():
    assert life("waived a, signed a")["a"].waived.actor == "p0"
    assert life("waived a, signed a, recalled a, signed a")["a"].waived is None


def test_every_review_counts_its_minutes():
    events = [
        Event(1, "a", "signed", "p", 0, 60, timed=True),
        Event(2, "a", "recalled", "q", 0),
        Event(3, "a", "signed", "p", 0, 10),
    ]
    review = standing(events)["a"]
    assert (review.minutes, review.entered) == (70, 60)


TESTS = Field("tests", "Tests", "table", columns=(Field("at", "Place"), Field("n", "Blows")))


@pytest.mark.parametrize(
    ("after", "said"),
    [
        ("b2 c3 d4", ["Tests: row 1 removed (a, 1)"]),
        ("a1 x9 b2 c3 d4", ["Tests: row 2 added (x, 9)"]),
        ("a1 b7 c3 d4", ["Blows in row 2: 2 → 7"]),
        ("a1 c7 d4", ["Tests: row 2 removed (b, 2)", "Blows in row 2: 3 → 7"]),
        ("a1 x9 b7 c3 d4", ["Tests: row 2 added (x, 9)", "Blows in row 3: 2 → 7"]),
    ],
)
def test_only_the_rows_that_changed_are_listed(after, said):
    old, new = ({"tests": [{"at": a, "n": n} for a, n in text.split()]} for text in ("a1 b2 c3 d4", after))
    assert differences([TESTS], old, new) == said
