"""From a mention to its acknowledgement, in Socket Mode and over HTTP."""

from tests.benchmarks.bots import serving
from tests.benchmarks.firms import SIZES
from tests.benchmarks.results import figure, percentile, row


async def run(lab):
    rows = []
    for size in SIZES:
        for transport, socket in (("Socket Mode", True), ("HTTP", False)):
            async with serving(lab, size, socket) as stage:
                acks = [mention.ack_ms for mention in (await stage.batch(600, at_once=5)).mentions]
            note = f"p50 {figure(percentile(acks, 50))}"
            rows.append(
                row(f"Acknowledgement p99, {transport}, {size}", percentile(acks, 99), "ms", note, under=50)
            )
    return rows
