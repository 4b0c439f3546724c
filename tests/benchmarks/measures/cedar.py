"""An access decision against cedarpy, if it is installed here or in BENCH_CEDAR_VENV."""

import json
import pickle
from pathlib import Path
from statistics import median

from tests.benchmarks.firms import SIZES
from tests.benchmarks.processes import finish, python_with
from tests.benchmarks.results import figure, not_run, row

MEASURE = "Access decision, times faster than cedarpy"
ROOT = Path(__file__).parents[3]


async def run(lab):
    if not (python := python_with("cedarpy", "BENCH_CEDAR_VENV")):
        return [not_run(MEASURE, "set BENCH_CEDAR_VENV")]
    rows = []
    for size in SIZES:
        home = lab.folder()
        (home / "org.pickle").write_bytes(pickle.dumps(lab.org(size)))
        argv = [python, "-m", "tests.benchmarks.cedar_model", "org.pickle"]
        found = json.loads(finish(argv, home, {"PYTHONPATH": str(ROOT)}).out)
        assert not found["differing"], f"Cedar differs on {found['differing']} of {found['asked']} answers"
        each = [figure(median(times) * 1e6) for times in zip(*found["rounds"], strict=True)]
        ratio = median(theirs / ours for ours, theirs in found["rounds"])
        note = "{} against {} µs, same answers".format(*each)
        rows.append(row(f"{MEASURE}, {size}", ratio, "x", note, at_least=10))
    return rows
