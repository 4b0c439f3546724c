"""Acknowledgement and memory with 500 slow model streams open at once."""

import asyncio

from tests.benchmarks.bots import serving
from tests.benchmarks.firms import LARGE, SMALL
from tests.benchmarks.results import figure, percentile, row
from tests.benchmarks.stage import DELTAS, unpaused
from tests.fakes.claude import Say

STREAMS, STREAM_SECONDS = 500, 12
ARRIVALS = {"over 5 s": 5, "in one burst": 0}


async def run(lab):
    rows = []
    for size in (SMALL, LARGE):
        async with serving(lab, size) as stage:
            for arrival, seconds in ARRIVALS.items():
                acks = await flood(stage, seconds)
                measure = f"{STREAMS} streams {arrival}: ack p99, {size}"
                note = f"p50 {figure(percentile(acks, 50))}"
                rows.append(row(measure, percentile(acks, 99), "ms", note, under=250))
            peak = stage.children[0].peak_megabytes()
            rows.append(row(f"{STREAMS} streams: peak RSS, {size}", peak, "MB", under=300))
    return rows


async def flood(stage, seconds):
    async def ask(number):
        await asyncio.sleep(seconds * number / STREAMS)
        return await stage.ask()

    stage.claude.default = Say(DELTAS, delay=STREAM_SECONDS / len(DELTAS))
    stage.claude.requests.clear()
    with unpaused():
        asking = [asyncio.create_task(ask(number)) for number in range(STREAMS)]
        await asyncio.wait(asking, return_when=asyncio.FIRST_COMPLETED)
        opened = len(stage.claude.requests)
        mentions = await asyncio.gather(*asking)
    assert opened == STREAMS, f"only {opened} streams were open at once"
    return [mention.ack_ms for mention in mentions]
