"""`loadpath rules`, `check` and `apply`, each in a new process."""

import random
from statistics import median

from tests.benchmarks.firms import SIZES
from tests.benchmarks.processes import loadpath
from tests.benchmarks.results import figure, row


async def run(lab):
    rows = []
    for size in SIZES:
        home, file = lab.home(size), lab.file(size)
        keys = random.Random(1).sample(
            [node.key for node in lab.org(size).nodes if node.kind == "project"], 7
        )
        rows += [
            timed(f"`loadpath rules`, {size}", [loadpath(home, "rules", key) for key in keys], under=0.7),
            timed(f"`loadpath check`, {size}", [loadpath(home, "check", file)]),
            timed(f"`loadpath apply`, {size}", [loadpath(lab.folder(), "apply", file)]),
        ]
    return rows


def timed(measure, runs, **target):
    cpu = median(run.cpu_seconds for run in runs)
    return row(measure, median(run.seconds for run in runs), "s", f"CPU {figure(cpu)} s", **target)
