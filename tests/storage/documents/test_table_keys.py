"""Keys that two tables share but for capitals, spaces or leading zeros are warned of, however they are matched."""

import pytest

from storage.documents.spreadsheets.as_text import notes_of
from tests.storage.documents.test_tables import isolated, opened  # noqa: F401

OWED = "Ref,Amount\nA1,10\nB2,27\nC 3,31\n007,45\nE5,59\nv1.05,3\n"
PAID = "Ref,Paid\nA1,10\nb2,27\nC3,31\n7,45\nv1.5,3\n"
NEAR = (
    "3 keys did not match only because of capitals, spaces or leading zeros "
    "(“007” and “7”, “B2” and “b2”, “C 3” and “C3”)."
)


@pytest.fixture
def said(opened, isolated):  # noqa: F811
    def notes(sql, owed=OWED, paid=PAID):
        sheets = isolated(("a.csv", owed.encode()), ("b.csv", paid.encode()))
        found = notes_of(sheets.query(sql)[0], sheets.sources)
        assert not any("could not be examined" in one.text for one in found)
        return found, [one.text for one in found if one.doubt and "did not match only" in one.text]

    return notes


@pytest.mark.parametrize(
    "sql",
    [
        "from data a join data2 b on b.ref = a.ref",
        "from data a, data2 b where a.ref = b.ref",
        "from data natural left join data2",
        "from data anti join data2 using (ref)",
        "from data a where not exists (select 1 from data2 b where b.ref = a.ref)",
        "select (select sum(paid) from data2 where ref = a.ref) from data a",
        "from data where ref in (select ref from data2)",
        "from data where (ref, amount) not in (select ref, paid from data2)",
        "with p as (select ref from data2) from data where ref not in (from p)",
        "select ref from data except select ref from data2",
    ],
)
def test_each_way_to_match_names_the_keys(said, sql):
    assert said(sql)[1] == [NEAR]


def test_a_left_join_for_absence_counts_both_tables(said):
    notes, near = said("select count(*) from data left join data2 b using (ref) where b.ref is null")
    assert near == [NEAR] and "4 of 5 rows of b.csv matched nothing" in notes[0].text


def test_a_second_payment_in_other_capitals_is_named(said):
    [near] = said("from data left join data2 using (ref)", paid="Ref,Paid\nA1,4\na1,6\n")[1]
    assert "“A1” and “a1”" in near


def test_keys_that_are_cleaned_filtered_out_or_distinct_raise_nothing(said):
    assert not said("from data a join data2 b on upper(a.ref) = upper(b.ref) where amount < 30")[1]
    both = "Ref,N\nab,1\nAB,2\n"
    assert not said("from data join data2 using (ref)", both, both)[1]
