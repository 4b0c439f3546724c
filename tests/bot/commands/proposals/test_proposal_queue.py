"""A queue of proposals costs work in proportion to its length, and no conflict slips through it."""

import asyncio
import time

import pytest

from bot.jobs.prose_check import run_check
from storage import key_values, proposals
from tests.support.proposal_queue import queue_of, tables_clash

ALWAYS, NEVER = "Always use tables.", "Never use tables."


@pytest.fixture
async def queue(home):
    async with queue_of(home, 12) as made:
        yield made


def stored(queue, id):
    with queue.database.transaction(writes=False) as tx:
        return proposals.get(tx, "acme", id)


@pytest.mark.parametrize("order", [1, -1])
async def test_approving_a_queue_calls_claude_no_more_and_rewrites_only_each_ones_cards(queue, order):
    ids = [queue.propose(node=node) for node in ("geo", "P1", "acme") * 2]
    await queue.check()
    calls, cards = queue.counts()
    assert not queue.run("lead", "node add", kind="project", key="P3", under="env").refusal
    for id in ids[::order]:
        assert queue.approve(id).data["state"] == "approved"
        await queue.check()
    assert queue.counts() == (calls, cards + 2 * len(ids))
    assert {rule["checked"] for rule in queue.run("lead", "rules", node="P1").data["rules"][1:]} == {"prose"}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("reachable", [True, False])
async def test_a_conflict_between_two_in_the_queue_stops_whichever_comes_second(queue, order, reachable):
    if not reachable:
        queue.claude.default = lambda body: tables_clash(body) if "English" in str(body) else "No verdict."
    ids = [queue.propose(text) for text in ("", "", "", ALWAYS, "", NEVER)]
    await queue.check()
    first, second = (ids[3], ids[5])[::order]
    queue.claude.default = tables_clash
    assert queue.approve(first).data["state"] == "approved"
    await queue.check()
    assert "Claude is comparing it" in queue.approve(second).message.text
    await queue.check()
    assert "Claude found 1 possible conflict" in queue.approve(second).message.text


async def test_a_change_reaches_the_proposals_that_it_bears_on_and_no_other(queue):
    apart, rival, above = (
        queue.propose("Thin lifts.", node, sets=f"lift.max={value}")
        for node, value in (("P2", 6), ("P1", 7), ("P1", 8))
    )
    await queue.check()
    cards = queue.counts()[1]
    queue.approve(above)
    assert [stored(queue, id).state for id in (apart, rival)] == ["open", "outdated"]
    assert queue.counts()[1] == cards + 4


async def test_an_id_that_an_open_proposal_holds_is_not_given_again(queue):
    ids = [queue.propose() for _ in range(11)]
    queue.run("tech1", "withdraw", id=ids[-1])
    queue.run("tech1", "rule edit", rule="R-01", text="Write plainly.")
    assert stored(queue, queue.propose()).change.rules[0].name == "R-12"
    with queue.database.transaction() as tx:  # as an earlier release stored it
        proposals.change(tx, proposals.get(tx, "acme", "P-13"), course=proposals.Course())
    assert stored(queue, queue.propose()).change.rules[0].name == "R-13"


async def test_two_who_run_one_check_pay_once(queue, monkeypatch):
    monkeypatch.setattr("bot.jobs.prose_check.POLL_SECONDS", 0.01)
    id = queue.propose()
    await asyncio.gather(*(run_check(queue.db, queue.ask, "acme", id, "claude-sonnet-5-6") for _ in "ab"))
    assert queue.counts()[0] == 1
    assert queue.approve(id).data["state"] == "approved"


@pytest.mark.parametrize(("left", "calls"), [(-1, 1), (60, 0)])
async def test_a_check_is_left_to_its_holder_until_the_hold_lapses(queue, left, calls):
    id = queue.propose()
    with queue.database.transaction() as tx:
        key_values.put(tx, f"checking acme {id}", "another process", time.time() + left)
    await run_check(queue.db, queue.ask, "acme", id, "claude-sonnet-5-6", patience=0)
    assert queue.counts()[0] == calls
