"""CPU for a realistic mention (a thread, a PDF, two tool calls, a slow long reply), against the plain bots."""

import asyncio
import json
import random
from itertools import islice

from tests.benchmarks.bots import PLAIN_BOTS, plain, serving
from tests.benchmarks.firms import CASES, SMALL, SUBJECTS, VERBS
from tests.benchmarks.results import figure, row
from tests.benchmarks.stage import DELTAS, QUESTION, distinct
from tests.fakes.claude import Say, Use
from tests.support.sample_files import pdf

# Together they stay within the 18 streams that Loadpath starts in a minute. Past those it would do less.
ROUNDS, AT_ONCE = 3, 3
REPLY = [*(DELTAS[:-1] * 11)[:599], DELTAS[-1]]
DELTA_SECONDS = 0.01
REMARKS, PAGES, LINES = 6, 4, 30
FOLLOW_UP = "How does that compare with page 3 of the report?"
WORK = {"realistic mention": (False, 0.4), "realistic mention with a new PDF": (True, 0.5)}


async def run(lab):
    rows = []
    async with (
        serving(lab, SMALL) as ours,
        plain(lab, SMALL, ours.prompts, "tuned") as tuned,
        plain(lab, SMALL, ours.prompts, "usual") as usual,
    ):
        stages = ours, tuned, usual
        await asyncio.gather(*(cpu_ms(stage, new=True, rounds=1, delay=0) for stage in stages))
        for work, (new, target) in WORK.items():
            # The bots work at the same time, so that a busy machine slows each of them alike.
            own, *others = await asyncio.gather(*(cpu_ms(stage, new) for stage in stages))
            for name, other in zip(PLAIN_BOTS.values(), others, strict=True):
                note = f"{figure(own)} against {figure(other)} ms"
                rows.append(row(f"CPU, {work}, against {name}", own / other, "x", note, at_most=target))
    return rows


async def cpu_ms(stage, new, rounds=ROUNDS, delay=DELTA_SECONDS):
    """For each mention, with the processes that parse files. `new` is whether it brings the thread's PDF."""
    stage.claude.default, stage.patience = Say(DELTAS), 40
    threads = [await opened(stage, *asker, new) for asker in islice(stage.askers, rounds * AT_ONCE)]
    stage.claude.default = lambda body: reply(body, delay)
    stage.claude.requests.clear()
    before = stage.cpu_seconds()
    for first in range(0, len(threads), AT_ONCE):
        some = threads[first : first + AT_ONCE]
        await asyncio.gather(*(follow_up(stage, *one, after=at * delay * 50) for at, one in enumerate(some)))
    used = stage.cpu_seconds() - before
    sent = [json.dumps(request["messages"]) for request in stage.claude.requests]
    assert len(sent) == 3 * len(threads), "each mention should make three model calls"
    assert all("Page 1 of the log" in one and "to station 5" in one for one in sent), (
        "the thread was left out"
    )
    whole = [one for one in sent if one.count("Page 3 of the log") == 2 and "0.96977" in one]
    assert len(whole) == len(threads), "a tool gave a wrong result"
    return used * 1e3 / len(threads)


async def opened(stage, user, channel, new):
    """Returns a thread with one answer and some talk after it, and the files that its next mention brings."""
    slack = stage.slack
    files = [slack.file("report.pdf", report(channel))]
    thread = (await slack.mention(user, channel, distinct(QUESTION), files=[] if new else files)).ts
    await stage.answer_to(thread)
    for number in range(REMARKS):
        text = f"The gauge was moved to station {number}, and the lift was rolled again before the next test."
        slack.store(slack.draft(slack.channels[channel], thread, user, text=distinct(text)))
    return user, channel, thread, files if new else []


async def follow_up(stage, user, channel, thread, files, after):
    await asyncio.sleep(after)
    await stage.slack.mention(user, channel, distinct(FOLLOW_UP), thread, files=files)
    await stage.answer_to(thread)


def report(seed):
    chance = random.Random(seed)

    def line():
        return "{} the {} {}.".format(*map(chance.choice, (VERBS, SUBJECTS, CASES)))

    pages = ([f"Page {page + 1} of the log.", *(line() for _ in range(LINES))] for page in range(PAGES))
    return pdf(*map("\n".join, pages))


def reply(body, delay):
    match json.dumps(body["messages"]).count('"tool_use"'):
        case 0:
            return Use("files_read", {"path": "attached/report.pdf", "page": 3})
        case 1:
            return Use("calculate", {"expression": "112.3 / 115.8"})
    return Say(REPLY, delay=delay)
