"""An access decision, for random people, actions and nodes."""

import time
from statistics import median

from tests.benchmarks.firms import SIZES
from tests.benchmarks.questions import access_questions, seconds_each
from tests.benchmarks.results import figure, row
from tree.access import decide


async def run(lab):
    rows, now = [], time.time()
    for size in SIZES:
        org = lab.org(size)
        questions = [(org, *question, now) for question in access_questions(org, 20_000)]
        allowed, denied = ([q for q in questions if bool(decide(*q)) is wanted] for wanted in (True, False))
        every, yes, no = (
            median(seconds_each(decide, some) for _ in range(5)) * 1e6
            for some in (questions, allowed, denied)
        )
        note = f"allowed {figure(yes)}, denied {figure(no)}"
        rows.append(row(f"Access decision, {size}", every, "µs", note, under=10))
    return rows
