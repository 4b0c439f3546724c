"""A simulated month of prompt caching: the published costs, the target, quiet firms and the whole bill."""

import time

from bot.prices import Rates, rates
from tests.benchmarks.month import MODEL, Firm, Month
from tests.benchmarks.results import row

PUBLISHED = Rates(input=2, cache_read=0.2, cache_write_5m=2.5, cache_write_1h=4, output=0)
QUIET = [Firm(5, 30, conversations) for conversations in (1, 2, 3, 7)]
SEEDS = range(1, 4)


async def run(lab):
    month, current = Month(Firm()), rates(MODEL, time.time(), 0)
    names = ("flat_automatic", "flat_cached", "shared_first", "five_minutes", "loadpath")
    bills = [month.bills(getattr(month, name)) for name in names]
    _, flat, shared, typed, ours = (layers.usd(PUBLISHED) for layers, _ in bills)
    automatic, marked, _, plain, whole = (whole.usd(current) for _, whole in bills)
    uncached = bills[0][0].tokens.total() * PUBLISHED.input / 1e6
    floor = bills[-1][0].tokens.total() * PUBLISHED.cache_read / 1e6
    ideal = month.bills(month.five_minutes, expiry=False)[1].usd(
        current._replace(cache_write_5m=current.input)
    )
    mixed = Month(Firm(overriding=0.1))
    before, after = (mixed.bills(bot)[1].usd(current) for bot in (mixed.five_minutes, mixed.loadpath))
    return [
        row("Simulated layers: flat copies, uncached", uncached, "USD", "published 149"),
        row("Simulated layers: flat copies, shared cache", flat, "USD", "published 36"),
        row("Simulated layers: shared layers first", shared, "USD", "published 18"),
        row("Simulated layers: plus typed tasks", typed, "USD", "published 14"),
        row("Simulated layers: Loadpath", ours, "USD", f"floor {floor:.2f}", at_most=13),
        *(quiet(firm, current) for firm in QUIET),
        row("Simulated whole input: flat bot, automatic caching", automatic, "USD"),
        row("Simulated whole input: flat bot, its copy marked too", marked, "USD"),
        row("Simulated whole input: Loadpath, five minutes only", plain, "USD"),
        row(
            "Simulated whole input: Loadpath", whole, "USD", f"{1 - whole / automatic:.0%} under the flat bot"
        ),
        row(
            "The same, a tenth of projects set an org rule aside", after, "USD", f"five minutes {before:.1f}"
        ),
        row("Simulated whole input: free writes that never expire", ideal, "USD"),
    ]


def quiet(firm, current):
    """The worst of the seeds, and of the two ways of counting."""
    ratios = []
    for month in (Month(firm, seed) for seed in SEEDS):
        pairs = zip(month.bills(month.loadpath), month.bills(month.five_minutes), strict=True)
        for (ours, plain), prices in zip(pairs, (PUBLISHED, current), strict=True):
            ratios.append(ours.usd(prices) / plain.usd(prices))
    measure = f"Simulated, 5 people, {firm.conversations} a day each, over five-minute caching"
    return row(measure, (max(ratios) - 1) * 100, "%", f"best {(min(ratios) - 1) * 100:.1f}", at_most=2)
