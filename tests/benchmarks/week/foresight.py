"""The least that Loadpath's requests could cost, with other breakpoints and lifetimes.

Each block is priced alone, as if a request could have any number of breakpoints in any order, so no real choice
costs less. No request is added to keep the cache warm.
"""

from collections import Counter, defaultdict
from itertools import pairwise
from math import inf
from typing import NamedTuple

# Each way to pay for a block that is not in the cache, and the seconds for which it is then kept.
KEPT = {"input": 0, "cache_write_5m": 300, "cache_write_1h": 3_600}


class Block(NamedTuple):
    sort: object  # what a bot could know of it when it is first sent
    tokens: int
    sent: list  # the times

    @property
    def gaps(self):
        return [inf, *(later - earlier for earlier, later in pairwise(self.sent))]


def with_foresight(blocks, prices):
    """In dollars, for a bot that knows when each block will next be sent."""
    total = 0.0
    for block in blocks:
        least = dict.fromkeys(KEPT, 0.0)  # so far, by how the block was last written
        for gap in block.gaps:
            best = min(least.values())
            least = {
                way: min(best + _price(prices, way), least[way] + _price(prices, way, gap)) for way in KEPT
            }
        total += block.tokens * min(least.values())
    return total


def by_sort(blocks, prices):
    """In dollars, for a bot that does not, but that is told afterwards which way was best for each sort of block."""
    costs = defaultdict(Counter)
    for block in blocks:
        for way in KEPT:
            costs[block.sort][way] += block.tokens * sum(_price(prices, way, gap) for gap in block.gaps)
    return sum(min(ways.values()) for ways in costs.values())


def _price(prices, way, gap=inf):
    return float(getattr(prices, "cache_read" if gap < KEPT[way] else way)) / 1e6
