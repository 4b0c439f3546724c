"""Places the prompt's cache breakpoints, and chooses their lifetimes from the traffic that it has seen."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from tree.compiler import Compiled, tokens
from tree.times import DAY, Instant

SHORT, LONG = 300, 3_600
# In multiples of the input price: an hour costs 2 to write, five minutes 1.25, and a read about 0.1.
SAVED, WASTED = 1.25 - 0.1, 2 - 1.25
HALF_LIFE = 5 * DAY
# The long lifetime is taken once it would have saved this much, and dropped only once it loses.
MARGIN = 2 * SAVED
MAX_PREFIXES = 20_000
LOOKBACK = 20  # how many blocks before a breakpoint the cache looks for an earlier write
BREAKPOINTS = 4

Block = dict[str, Any]


def marked(blocks: list[Block], compiled: Compiled, moved: set[str]) -> list[Block]:
    """`blocks` are the preamble, one for each layer, and perhaps one with the rules that were `moved` out of them.

    The API's fourth breakpoint follows the end of the thread.
    """
    homes = [layer.home for layer in compiled.layers]
    kinds = {home.kind: index for index, home in enumerate(homes, 1)}
    line_end = kinds["line"] + len(homes[kinds["line"] - 1].uses) if "line" in kinds else 1
    # With a rule missing from the org's layer, only what comes before it is still shared across the firm.
    altered = any(one.rule.home == homes[0].key and one.rule.name not in moved for one in compiled.set_aside)
    for index in (0 if altered else 1, line_end, kinds.get("task", len(blocks) - 1)):
        blocks[index]["cache_control"] = {"type": "ephemeral"}
    return blocks


def for_thread(body: Block, lifetime: int) -> Block:
    """Gives the thread's breakpoint its lifetime, which none before it may fall short of.

    Where the last turn brings many blocks, the thread's last write is out of that breakpoint's sight. The answer
    before that turn then takes the last of the system's.
    """
    marker = {"type": "ephemeral", "ttl": "1h"} if lifetime == LONG else {"type": "ephemeral"}
    system, messages = [dict(block) for block in body["system"]], list(body["messages"])
    marks = [block for block in system if "cache_control" in block]
    for block in marks if lifetime == LONG else ():
        block["cache_control"] = marker
    answer = next((at for at in reversed(range(len(messages))) if messages[at]["role"] == "assistant"), None)
    if answer and sum(len(message["content"]) for message in messages[answer:]) >= LOOKBACK:
        if len(marks) == BREAKPOINTS - 1:
            del marks[-1]["cache_control"]
        [block] = messages[answer]["content"]
        messages[answer] = {"role": "assistant", "content": [block | {"cache_control": marker}]}
    return body | {"system": system, "messages": messages, "cache_control": marker}


@dataclass(slots=True)
class _Prefix:
    used: Instant
    gain: float = 0.0  # what the long lifetime would lately have saved on each token
    long: int = 0  # how many breakpoints live an hour, in the prompts whose last one this is

    def use(self, now: Instant) -> None:
        gap = max(0.0, now - self.used)
        self.gain *= 0.5 ** (gap / HALF_LIFE)
        self.gain += 0 if gap < SHORT else SAVED if gap < LONG else -WASTED
        self.used = now


class Traffic:
    """Knows a prefix by its bytes, as the cache does, so a layer with a rule set aside has its own record."""

    def __init__(self) -> None:
        self._prefixes: OrderedDict[int, _Prefix] = OrderedDict()

    def choose(self, system: list[Block], scope: Hashable, now: Instant) -> None:
        """Notes a request and sets its lifetimes. `scope` is what else parts caches: org, model and tools."""
        marks: list[tuple[Block, _Prefix, int]] = []
        key, size = hash(scope), 0
        for block in system:
            key, size = hash((key, block["text"])), size + tokens(block["text"])
            if "cache_control" in block:
                marks.append((block, self._prefix(key, now), size))
                size = 0
        last = marks[-1][1]
        paused = now - last.used >= SHORT
        for _, prefix, _ in marks:
            prefix.use(now)
        if paused:  # so the choice never changes under a conversation that is going on
            last.long = _best([(prefix.gain, size) for _, prefix, size in marks], last.long)
        for block, _, _ in marks[: last.long]:
            block["cache_control"] = {"type": "ephemeral", "ttl": "1h"}

    def _prefix(self, key: int, now: Instant) -> _Prefix:
        if key not in self._prefixes:
            self._prefixes[key] = _Prefix(now - LONG)  # its first write would have been wasted too
            if len(self._prefixes) > MAX_PREFIXES:
                self._prefixes.popitem(last=False)
        self._prefixes.move_to_end(key)
        return self._prefixes[key]


def _best(segments: list[tuple[float, int]], current: int) -> int:
    """The API wants the long lifetimes first, so the choice is how many of the breakpoints get one."""
    totals = [0.0]
    for index, (gain, size) in enumerate(segments):
        totals.append(totals[-1] + size * (gain - (MARGIN if index >= current else 0)))
    return totals.index(max(totals))


# One for the process. It is only a guide, so after a restart it is simply learnt again.
TRAFFIC = Traffic()
