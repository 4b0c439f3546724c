"""Compiling the rules of random projects."""

import random
import time
from statistics import mean, median

from tests.benchmarks.firms import SIZES
from tests.benchmarks.questions import seconds_each
from tests.benchmarks.results import row
from tree.compiler import compile_rules


async def run(lab):
    rows, now, choose = [], time.time(), random.Random(1).choice
    for size in SIZES:
        org = lab.org(size)
        projects = [node for node in org.nodes if node.kind == "project"]
        # New picks in each round, so that the large firm would show it if only a cache made this quick.
        rounds = [[(org, choose(projects), now) for _ in range(300)] for _ in range(6)]
        rules = mean(len(compile_rules(*pick).rules) for pick in rounds.pop())
        seconds = median(seconds_each(compile_rules, picks) for picks in rounds)
        rows.append(row(f"Compile, {size}", seconds * 1e3, "ms", f"{rules:.0f} rules", under=1))
    return rows
