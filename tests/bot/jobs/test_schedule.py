"""When periodic jobs run, with no server."""

import asyncio

import pytest

from bot.jobs.base import PeriodicJob, Subject
from bot.jobs.schedule import Schedule
from storage.database import Unavailable
from tree.org import Org


class Sweep(PeriodicJob):
    name, seconds = "sweep", 600

    def __init__(self):
        self.states, self.watchers, self.runs, self.errors = {"a": 1}, [], [], []
        self.may_finish = asyncio.Event()
        self.may_finish.set()

    def subjects(self, orgs):
        return [Subject("acme", id, state) for id, state in self.states.items()]

    async def watch(self, org, id, changed):
        self.watchers.append(changed)
        try:
            await asyncio.Event().wait()
        finally:
            self.watchers.remove(changed)


@pytest.fixture
async def sweep():
    job = Sweep()

    async def run(job, occasion, org, id):
        job.runs.append(f"{occasion} {id}")
        await job.may_finish.wait()
        if job.errors:
            raise job.errors.pop()

    async def turn():
        """Returns the runs that one turn of the poll starts."""
        job.runs.clear()
        schedule.plan([Org("acme")])
        schedule.tick()
        await asyncio.sleep(0.005)
        return job.runs

    schedule, job.turn = Schedule([job], run, lambda: None), turn
    yield job
    await schedule.stop()
    assert job.watchers == []


async def test_a_subject_is_run_when_it_is_new_has_changed_or_is_due(sweep):
    assert await sweep.turn() == ["start a"]
    assert await sweep.turn() == []
    sweep.states = {"a": 2, "b": 1}
    assert await sweep.turn() == ["change a", "start b"]
    assert len(sweep.watchers) == 2
    sweep.states, sweep.seconds = {"b": 1}, 0
    assert await sweep.turn() == ["clock b"]
    assert len(sweep.watchers) == 1


async def test_changes_during_a_run_make_one_more_run(sweep):
    sweep.may_finish.clear()
    await sweep.turn()
    for _ in range(3):
        sweep.watchers[0]()
        assert await sweep.turn() == []
    sweep.may_finish.set()
    await asyncio.sleep(0.005)
    assert await sweep.turn() == ["change a"]
    assert await sweep.turn() == []


async def test_a_change_outlasts_an_outage_and_a_fault_waits_for_the_clock(sweep):
    await sweep.turn()
    sweep.states, sweep.errors = {"a": 2}, [ValueError("a fault"), Unavailable("an outage")]
    assert await sweep.turn() == ["change a"]
    assert await sweep.turn() == ["change a"]
    assert await sweep.turn() == []
