"""Opening and approving a queue of proposals, and the same at ten times the size."""

import time

from tests.benchmarks.results import figure, row
from tests.support.proposal_queue import queue_of

APPROVED, OPENED = (20, 200), (100, 1_000)


async def approving(lab, size):
    """For each proposal: Claude's calls while opening and while approving, card updates, and the gate's CPU."""
    async with queue_of(lab.folder(), size) as queue:
        ids = [queue.propose() for _ in range(size)]
        await queue.check()
        before, cpu = queue.counts(), 0.0
        for id in ids:
            started = time.process_time()
            assert queue.approve(id).data["state"] == "approved"
            cpu += time.process_time() - started
            await queue.check()
        calls, cards = (now - then for now, then in zip(queue.counts(), before, strict=True))
        return before[0] / size, calls / size, cards / size, cpu / size


async def opening(lab, size):
    """The CPU for each proposal, and the cards that a new project then rewrites."""
    async with queue_of(lab.folder(), size) as queue:
        started = time.process_time()
        for _ in range(size):
            queue.propose()
        cpu, before = time.process_time() - started, queue.counts()[1]
        assert not queue.run("lead", "node add", kind="project", key="P3", under="env").refusal
        return cpu / size, queue.counts()[1] - before


def growth(measure, small, large):
    return row(measure, large / small, "x", f"{figure(small * 1e3)} and {figure(large * 1e3)} ms", under=2)


async def run(lab):
    small, large = [await approving(lab, size) for size in APPROVED]
    few, many = [await opening(lab, size) for size in OPENED]
    return [
        *(
            row(
                f"Claude calls for each of {size} proposals on a line",
                found[0] + found[1],
                "calls",
                at_most=2,
            )
            for size, found in zip(APPROVED, (small, large), strict=True)
        ),
        row(f"Of those, while {APPROVED[1]} are approved", large[1], "calls", at_most=0),
        row(f"Cards sent or rewritten by each of {APPROVED[1]} approvals", large[2], "cards", at_most=2),
        growth("CPU for an approval, in a queue of {1} against {0}".format(*APPROVED), small[3], large[3]),
        growth("CPU for opening a proposal, among {1:,} against {0}".format(*OPENED), few[0], many[0]),
        row(f"Cards rewritten by a new project, with {OPENED[1]:,} open", many[1], "cards", at_most=0),
    ]
