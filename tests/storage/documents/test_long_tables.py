"""Tables longer than the batches that they are read and packed in."""

import csv
import io
import random
from decimal import Decimal

import pytest

from storage import file_limits
from storage.documents.reader import Reader
from storage.documents.spreadsheets.by_column import ByColumn
from storage.documents.spreadsheets.cells import sheets_of
from storage.documents.spreadsheets.runner import Spreadsheets
from tree.errors import Refused


def test_ragged_rows_read_as_padded_ones_however_they_are_added():
    pick = random.Random(1).randrange
    rows = [[str(pick(3)) for _ in range(pick(2 + at // 10))] for at in range(50)] + [[], []]
    held, width = ByColumn(), max(map(len, rows))
    for at in range(0, len(rows), 5):
        held.add(rows[at : at + 5])
    padded = [row + [""] * (width - len(row)) for row in rows]
    assert list(held) == padded and held[3::7] == padded[3::7] and held[-3] == padded[-3]


def test_each_row_keeps_its_cells_and_its_number(tmp_path):
    rows, expected = [["Memo", "Account", "Amount"]], []
    for at in range(1_200):
        memo, amount = 'A "long"\none' if at == 700 else f"Item {at}", 1_000 + at + Decimal("0.25")
        rows += [[]] * (at in (498, 499, 999)) + [[memo, "Rent", f"{amount:,}"]]
        expected.append([len(rows), memo, amount])
    rows.append(["Total", "", f"{sum(amount for *_, amount in expected):,}"])
    csv.writer(text := io.StringIO()).writerows(rows)
    sheets = Spreadsheets(Reader(tmp_path), [("a.csv", text.getvalue().encode())])
    made = sheets.query("select _row, memo, amount from data_rows", "all.csv")[1].decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(made, newline="")))[1:] == [list(map(str, row)) for row in expected]


def test_one_wide_row_counts_for_all_the_others(monkeypatch):
    monkeypatch.setattr(file_limits, "MAX_TABLE_CELLS", 5_000)
    narrow, wide = b"a,1\n" * 600, b"a," * 9 + b"\n"
    assert len(next(sheets_of(narrow, "delimited")).rows) == 600
    for data in narrow + wide, wide + narrow:
        with pytest.raises(Refused, match="over 5,000 cells"):
            next(sheets_of(data, "delimited"))
