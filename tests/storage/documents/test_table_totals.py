"""A sheet's own total is left out. Where it differs from its rows, both figures are said."""

import pytest

from tests.storage.documents.test_tables import asked, book, isolated, opened  # noqa: F401


def stock(formula, shown):
    def fill(_, sheet):
        for at, row in enumerate([("Item", "Amount"), ("Rice", 300), ("Oil", 54), ("Salt", 253.5)]):
            sheet.write_row(at, 0, row)
        sheet.write(4, 0, "Total")
        sheet.write_formula(4, 1, formula, None, shown)

    return book(fill)


def test_a_sum_that_misses_rows_is_told_with_both_figures(opened):  # noqa: F811
    sheets = opened(stock("=SUM(B2:B3)", 354))
    assert "total of “Amount” in row 5 is 354, but rows 2 to 4 add up to 607.50." in asked(sheets)[2]
    assert not asked(sheets, "select item from data")[2]
    assert not asked(opened(stock("=SUM(B2:B4)", 607.5)))[2]


@pytest.mark.parametrize(
    ("total", "said"),
    [("70", "is 70, but rows 2 to 4 add up to 75.40."), ("75.40", ""), ("75", ""), ("25.13", "")],
)
def test_so_is_a_typed_total_unless_it_is_rounded_or_no_sum(opened, total, said):  # noqa: F811
    doubts = asked(opened(f"Item,Amount,Qty\nRice,10,1\nOil,24,7\nSalt,41.40,3\nTotal,{total},11\n"))[2]
    assert said in doubts and bool(doubts) == bool(said)
