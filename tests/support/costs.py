"""Spending that has already happened."""

import time
from contextlib import closing

import pytest

from storage import answers
from storage.answers import Call, Usage
from tests.support.world import database_of


@pytest.fixture
def spend(acme, home):
    def charge(node, usd, at=None, task="", model="claude-sonnet-5-6", outcome="end_turn"):
        call = Call(at or time.time(), model, outcome, Usage(100, 700, 150, 50, 1_000, 400, usd))
        with closing(database_of(home)) as database, database.transaction() as tx:
            answers.charge(tx, "acme", node, "earlier", call, task)

    return charge
