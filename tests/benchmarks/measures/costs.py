"""Rolling up a year of a million calls, reserving against a budget, and pricing a call."""

import random
import time
from contextlib import closing
from statistics import median

from sqlalchemy import insert

from bot import gate
from bot.commands.context import Caller
from bot.prices import priced
from storage import budgets, costs, orgs, tables
from storage.answers import Usage
from storage.database import Database
from tests.benchmarks.firms import SIZES
from tests.benchmarks.questions import seconds_each
from tests.benchmarks.results import row
from tree.times import DAY

CALLS, CALLS_AN_ANSWER, ANSWERS_A_DELIVERABLE = 1_000_000, 2, 10
NEW_YEAR, PROJECT_DAYS, BATCH = 1_767_225_600.0, 90, 20_000  # 2026
MODEL = "claude-sonnet-5-5"


async def run(lab):
    calls = [(Usage(n, 3_000, 200, 0, 300), MODEL, NEW_YEAR) for n in range(2_000)]
    rows = [row("Price one call", median(seconds_each(priced, calls) for _ in range(5)) * 1e6, "µs")]
    for size in SIZES:
        with closing(Database(lab.home(size))) as database:
            with database.transaction() as tx:
                org = orgs.load(tx, "bench")
                fill(tx, org)
            owner = next(grant.principal for grant in org.grants.at("bench") if grant.role == "owner")
            seconds = median(roll_up(database, owner) for _ in range(5))
            rows.append(row(f"`costs` for a year of {CALLS:,} calls, {size}", seconds, "s", under=1))
            with database.transaction() as tx:
                line = [(tx, org, org.nodes["line0"], NEW_YEAR + 180 * DAY)] * 20
                rows.append(
                    row(f"Read a line's budget, {size}", seconds_each(budgets.spent, line) * 1e3, "ms")
                )
    return rows


def roll_up(database, who):
    command, started = gate.clicked("costs", {"node": "bench", "period": "2026"}), time.perf_counter()
    with database.transaction(writes=False) as tx:
        reply = gate.run(tx, command, Caller(who, org="bench"), time.time())
    seconds = time.perf_counter() - started
    assert round(reply.data["model_usd"]) == CALLS // 100
    return seconds


def fill(tx, org):
    """Each project is busy for three months. The sums go through the product's own statement."""
    chance = random.Random(1)
    tasks = {line.key: ["", *(t.key for t in org.children(line, "task"))] for line in org.children(org.root)}
    projects = [
        (node.key, tasks[org.line_of(node).key], NEW_YEAR + chance.uniform(0, 365 - PROJECT_DAYS) * DAY)
        for node in org.nodes
        if node.kind == "project"
    ]
    call = {
        "org": "bench",
        "model": MODEL,
        "outcome": "end_turn",
        "usd": 0.01,
        "input": 50,
        "cache_read": 3_000,
    }
    call |= {"cache_write_5m": 400, "cache_write_1h": 0, "output": 600, "thinking": 200}
    for first in range(0, CALLS // CALLS_AN_ANSWER, BATCH):
        made = []
        for number in range(first, first + BATCH):
            node, kinds, opens = chance.choice(projects)
            one = {"id": f"A-{number:012}", "node": node, "at": opens + chance.uniform(0, PROJECT_DAYS) * DAY}
            one |= {"org": "bench", "task": chance.choice(kinds)}
            for _ in range(CALLS_AN_ANSWER):
                costs.add(tx, call | one, one["task"])
            review = chance.choice(("open", "accepted", "accepted", "returned"))
            made.append(one | {"message": one["id"], "review": review, "minutes": 5, "record": "x" * 1_000})
        for table, some in (
            (tables.requests, made),
            (tables.answers, made),
            (tables.deliverables, made[::ANSWERS_A_DELIVERABLE]),
        ):
            blank = {column.name: column.type.python_type() for column in table.c}
            tx.execute(
                insert(table), [{name: one.get(name, nil) for name, nil in blank.items()} for one in some]
            )
