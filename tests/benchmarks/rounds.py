"""Compares bots in short alternating rounds, so that a busy machine slows each of them alike."""

from collections import Counter
from statistics import median

from tests.benchmarks.results import figure, row

PACES = {"one at a time": 1, "20 at once": 20}


async def alternate(stages, at_once, rounds=7, count=100):
    """Each stage's batches."""
    batches = [[] for _ in stages]
    for _ in range(rounds):
        for stage, own in zip(stages, batches, strict=True):
            own.append(await stage.batch(count, at_once))
    return batches


def cpu_ratio(measure, ours, theirs, at_most):
    ratio = median(one.cpu_ms / other.cpu_ms for one, other in zip(ours, theirs, strict=True))
    each = [figure(median(batch.cpu_ms for batch in batches)) for batches in (ours, theirs)]
    return row(measure, ratio, "x", "{} against {} ms".format(*each), at_most=at_most)


def mentions_of(batches):
    return [mention for batch in batches for mention in batch.mentions]


def slack_calls(measure, batches):
    calls, count = sum((batch.calls for batch in batches), Counter()), len(mentions_of(batches))
    usual = sorted(method.partition(".")[2] for method, made in calls.items() if made >= count / 10)
    return row(measure, calls.total() / count, "calls", ", ".join(usual))
