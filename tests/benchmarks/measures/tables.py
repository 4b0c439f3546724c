"""A grouped sum over 500,000 rows of a CSV, of one with decimal commas, and of an XLSX: at first, and again."""

import csv
import io
import os
import random
import statistics
import tempfile
import time
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

from storage.documents import isolation
from storage.documents.reader import Reader
from storage.documents.spreadsheets.runner import Spreadsheets
from storage.documents.writers.workbook import Sheet, as_xlsx
from storage.search.contents import Contents
from storage.search.store import File
from tests.benchmarks.results import row

ROWS = 500_000
COLUMNS = ["Date", "Account", "Memo", "Amount"]
SQL = "select account, sum(amount) from data group by 1"


def ledger():
    pick = random.Random(1).randrange
    return [
        (
            date(2026, 1, 1) + timedelta(pick(365)),
            f"{pick(40) * 100:05}",
            f"Invoice {number}",
            Decimal(pick(-(10**6), 10**7)).scaleb(-2),
        )
        for number in range(ROWS)
    ]


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([COLUMNS, *rows])
    return text.getvalue().encode()


def with_decimal_commas(rows):
    swapped = str.maketrans(",.", ".,")
    return [(f"{day:%d.%m.%Y}", *names, f"{amount:,}".translate(swapped)) for day, *names, amount in rows]


def timed(reader, name, data, expected):
    started = time.perf_counter()
    found = Spreadsheets(reader, [(name, data)]).query(SQL)[0]
    took = time.perf_counter() - started
    assert dict(found.rows) == expected
    return took


def after_indexing(name, data, expected):
    """The first query of a file that the index has read, with no worker running."""
    with tempfile.TemporaryDirectory() as cache:
        reader = Reader(Path(cache))
        Contents(reader, tables=True).of_file(File(name, "spreadsheet", 0, ""), len(data), lambda: data)
        isolation.stop()
        return timed(reader, name, data, expected)


def cpu():
    """Of this process and its workers. Theirs is counted once their parent has ended."""
    isolation.stop()
    return sum(os.times()[:4])


async def run(lab):
    rows, expected = ledger(), Counter()
    for _, account, _, amount in rows:
        expected[account] += amount
    files = (
        ("CSV", "a.csv", as_csv(rows)),
        ("CSV with decimal commas", "a.csv", as_csv(with_decimal_commas(rows), ";")),
        ("XLSX", "a.xlsx", as_xlsx([Sheet("A", COLUMNS, rows)])),
    )
    results = []
    for kind, name, data in files:
        firsts, cpus = [], []
        for _ in range(3):
            with tempfile.TemporaryDirectory() as cache:
                reader, before = Reader(Path(cache)), cpu()
                firsts.append(timed(reader, name, data, expected))
                cpus.append(cpu() - before)
                again = [timed(reader, name, data, expected) for _ in range(6)][1:]
        what = f"Grouped sum of {ROWS:,} rows, {kind} of {len(data) / 1e6:.0f} MB"
        results += [
            row(f"{what}, at first", statistics.median(firsts), "s", under=2),
            row(f"{what}, at first, CPU", statistics.median(cpus), "s"),
            row(f"{what}, at first, once indexed", after_indexing(name, data, expected), "s", under=2),
            row(f"{what}, again", statistics.median(again) * 1_000, "ms", under=200),
        ]
    return results
