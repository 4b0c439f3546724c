"""CPU, Slack calls and delay per mention, against the plain bot and between the two firms."""

from tests.benchmarks.bots import plain, serving
from tests.benchmarks.firms import LARGE, SMALL
from tests.benchmarks.results import figure, percentile, row
from tests.benchmarks.rounds import PACES, alternate, cpu_ratio, mentions_of, slack_calls


async def run(lab):
    rows = []
    async with (
        serving(lab, SMALL) as small,
        serving(lab, LARGE) as large,
        plain(lab, SMALL, small.prompts) as yardstick,
    ):
        for pace, at_once in PACES.items():
            theirs, ours, at_scale = await alternate([yardstick, small, large], at_once)
            rows += [
                cpu_ratio(f"CPU per mention against the plain bot, {pace}", ours, theirs, 1.0),
                cpu_ratio(f"CPU per mention, large firm against small, {pace}", at_scale, ours, 1.2),
            ]
            if at_once == 1:
                alone = [
                    slack_calls("Slack calls per mention, Loadpath", ours),
                    slack_calls("Slack calls per mention, plain bot", theirs),
                    delay(ours, theirs, 50, under=20),
                    delay(ours, theirs, 99, under=60),
                ]
    return rows + alone


def delay(ours, theirs, share, under):
    own, other = (
        percentile([m.answer_ms for m in mentions_of(batches)], share) for batches in (ours, theirs)
    )
    return row(f"Mention to answer p{share}", own, "ms", f"plain bot {figure(other)}", under=under)
