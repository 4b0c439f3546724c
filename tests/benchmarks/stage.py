"""A firm's fake Slack and Claude, and people who mention the bot there and wait for the whole answer."""

import asyncio
import gc
import random
import re
import time
from collections import Counter, defaultdict
from contextlib import asynccontextmanager, contextmanager
from itertools import cycle, islice
from typing import NamedTuple

from tests.fakes.claude import FakeClaude, Say
from tests.fakes.slack import FakeSlack

CHANNELS = 100
QUESTION = "Test 14 gave a dry density of 112.3 pcf against a maximum of 115.8 pcf. Does it pass?"
ENDING = "notes"
REPLY = f"""\
**Test 14 passes.** Its relative compaction is 97.0 %, against a minimum of 95 % [R-1].

| Test | Dry density | Maximum | Compaction |
|---|---|---|---|
| 14 | 112.3 pcf | 115.8 pcf | 97.0 % |

- The result is two points above its limit, so it needs no flag [R-3].
- The moisture content was not given. It should be within 2 % of the optimum before the lift is approved.
- Name the gauge and its last calibration date in the field report, so that a reviewer can trace the result.

If the next lift uses a different borrow source, run a new Proctor test first and add it to the {ENDING}"""
DELTAS = re.findall(r"\S+\s*(?:\S+\s*)?", REPLY)


def distinct(text):
    """The text with an ending of its own, so that no bot gains by having seen it before."""
    return f"{text} ({random.random():.6f})"


class Mention(NamedTuple):
    ack_ms: float
    answer_ms: float


class Batch(NamedTuple):
    mentions: list[Mention]
    cpu_ms: float  # per mention
    calls: Counter


class _WatchedSlack(FakeSlack):
    """Notes the moment of each whole answer, which polling would blur."""

    def __init__(self):
        super().__init__()
        self.limited, self.ack_deadline = False, 30
        self.answers = defaultdict(asyncio.Future)

    def echo(self, about, **change):
        super().echo(about, **change)
        whole = not about.streaming and ENDING in about.shown and about.buttons != ["Stop"]
        if whole and not self.answers[about.thread].done():
            self.answers[about.thread].set_result((time.perf_counter(), about))


class Stage:
    patience = 90  # seconds for an answer

    def __init__(self, org, slack, claude):
        self.slack, self.claude, self.children, self.prompts = slack, claude, (), {}
        claude.default = Say(DELTAS)
        for person in org.people:
            slack.add_user(_native(person.accounts[0]), person.id)
        for roster in org.rosters:
            slack.add_group(_native(roster.id), map(_native, roster.accounts))
        self.askers = cycle([self._open(org, binding) for binding in _busy_channels(org)])

    def _open(self, org, binding):
        members = [_native(org.person(grant.principal).accounts[0]) for grant in org.grants.at(binding.home)]
        self.slack.add_channel(_native(binding.id), binding.home.lower(), members)
        return members[-1], _native(binding.id)

    async def warm_up(self, *children):
        """Asks once in each channel, noting the prompt, and then enough at once to open the connections."""
        self.children = children
        for user, channel in islice(self.askers, CHANNELS):
            await self.ask((user, channel))
            sent = self.claude.requests[-1]
            self.prompts[channel] = {key: sent[key] for key in ("model", "max_tokens", "system")}
        await self.batch(60, at_once=20)

    async def ask(self, asker=None):
        started = time.perf_counter()
        delivery = await self.slack.mention(*asker or next(self.askers), distinct(QUESTION))
        assert delivery.acked, "a mention was not acknowledged"
        try:
            at, _ = await asyncio.wait_for(self.slack.answers[delivery.ts], self.patience)
        except TimeoutError:
            raise AssertionError(f"A mention got no whole answer.\n{self.slack.dump()}") from None
        return Mention(delivery.seconds * 1e3, (at - started) * 1e3)

    async def answer_to(self, thread):
        """Waits for the thread's next whole answer, and returns when it came."""
        at, _ = await asyncio.wait_for(self.slack.answers[thread], self.patience)
        await asyncio.sleep(0.02)  # what a bot does after its post
        del self.slack.answers[thread]
        return at

    async def batch(self, count, at_once=1):
        async def asker(share):
            return [await self.ask() for _ in range(share, count, at_once)]

        self.slack.calls.clear()
        self.claude.requests.clear()
        before = self.cpu_seconds()
        with unpaused():
            shares = await asyncio.gather(*map(asker, range(at_once)))
        await asyncio.sleep(0.05)  # what a bot does after its post counts too
        assert len(self.claude.requests) == count, "each mention should make one model call"
        return Batch(
            [mention for share in shares for mention in share],
            (self.cpu_seconds() - before) * 1e3 / count,
            Counter(call.method for call in self.slack.calls),
        )

    def cpu_seconds(self):
        return sum(child.cpu_seconds() for child in self.children)


@asynccontextmanager
async def staged(org):
    async with _WatchedSlack() as slack, FakeClaude() as claude:
        yield Stage(org, slack, claude)
        assert not slack.violations + claude.violations, (slack.violations + claude.violations)[:3]


@contextmanager
def unpaused():
    """A collection in this process, which holds whole firms, would be counted as the bot's delay."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _busy_channels(org):
    """As many in a firm of any size, from the projects that answer in a public channel."""

    def answers(node):
        denies = any(grant.role == "deny" for grant in org.grants.at(node.key))
        return node.state == "open" and not node.restricted and not denies

    return random.Random(1).sample([b for b in org.bindings if answers(org.nodes[b.home])], CHANNELS)


def _native(id):
    return id.rpartition(":")[2]
