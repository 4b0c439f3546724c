"""What stands between a subtotal and its total is named, and SQL can tell it from the items."""

import pytest

from tests.storage.documents.test_tables import asked, book, isolated, opened  # noqa: F401

ITEMS = "Ref,Carrier,Amount\nA,DX,110\nB,DX,23\nC,UPS,67\n"
ALONE = "select count(*), sum(amount) from data_rows where coalesce(_mark, '') not like '%closing'"


@pytest.mark.parametrize(
    ("end", "named"),
    [
        (",Subtotal,200\n,VAT,40\n,Total,240", ["VAT"]),
        ("Total net,,200\n\nLevy,,41\n\nTotal gross,,241", ["Levy"]),
        (",Subtotal,200\n,Discount,15\n,Total,185", ["Discount"]),
        (",Subtotal,200\n,VAT,40.40\n,Total,240", ["VAT"]),
        (",Subtotal,200\n,VAT,40\n,Total,240\n,Deposit,50\n,To pay,190", ["VAT", "Deposit"]),
        (
            ",Subtotal,200\n,Discount,-15\n,Freight,9\n,VAT,38\n,Deposit,-50\n,Total,182",
            ["Discount", "Freight", "VAT", "Deposit"],
        ),
    ],
)
def test_closing_lines_are_named_and_marked(opened, end, named):  # noqa: F811
    sheets = opened(ITEMS + end)
    doubts = asked(sheets, "select max(amount) from data")[2]
    assert all(one in doubts for one in named)
    assert asked(sheets, ALONE)[::2] == ([[3, 200]], "")


def test_vat_after_weekly_subtotals_is_named(opened):  # noqa: F811
    def fill(_, sheet):
        rows = [["Ref", "Carrier", "Amount"], ["A", "DX", 110], ["B", "DX", 23], ["", "Week 1"]]
        rows += [["C", "UPS", 60], ["D", "UPS", 7], ["", "Week 2"], ["", "Net"], ["", "VAT"], ["", "Gross"]]
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
        sums = {4: ("SUM(C2:C3)", 133), 7: ("SUM(C5:C6)", 67), 8: ("C4+C7", 200), 9: ("C8*0.2", 40)}
        for row, (formula, value) in (sums | {10: ("C8+C9", 240)}).items():
            sheet.write_formula(f"C{row}", formula, None, value)

    sheets = opened(book(fill))
    assert "between a subtotal and its total, row 9" in asked(sheets)[2]
    assert asked(sheets, ALONE)[::2] == ([[4, 200]], "")


def test_the_next_section_is_no_closing_block(opened):  # noqa: F811
    sheets = opened(f"{ITEMS},Subtotal,200\nD,Freight,31\nE,DX,12\n,Subtotal,43\n,Total,243")
    assert asked(sheets, ALONE)[::2] == ([[5, 243]], "")
