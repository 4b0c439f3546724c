"""The input bill of a week with attachments, tools and pauses, against the floor and 54 plain bots."""

import time

from bot.prices import rates
from bot.tools import catalogue
from storage.firm_file.load import load
from tests.benchmarks.month import MODEL, MONDAY
from tests.benchmarks.results import row
from tests.benchmarks.week import foresight, plain_bots
from tests.benchmarks.week.loadpath import desk_of
from tests.benchmarks.week.work import MIXES, QUIET_THREADS, THREADS, Firm


async def run(lab):
    firm = Firm(lab.folder(), lab.seed)
    ours, floor, *_ = await compared(lab, firm, firm.five_quick_turns())
    rows = [row("Five quick turns with three files, against the floor", ours / floor, "x", at_most=1.1)]
    for pauses in MIXES:
        rows += await week(lab, firm, pauses, THREADS)
    return rows + await week(lab, firm, MIXES[1], QUIET_THREADS)


async def week(lab, firm, pauses, threads):
    turns = firm.week(pauses, threads)
    ours, floor, alike, lean, causes, least, calls = await compared(lab, firm, turns)
    name, note = (
        f"{threads} threads, {pauses.name}",
        f"{ours:.2f} USD for {len(turns)} turns and {calls} calls, floor {floor:.2f}",
    )
    simplest = plain_bots.Bot(plain_bots.HISTORIES[0], plain_bots.MARKS[0], "5 minutes")
    rows = [
        row(f"{name}, against the floor", ours / floor, "x", note, at_most=1.3),
        row(f"{name}, against automatic caching alone", ours / alike[simplest], "x", under=1),
    ]
    for kind, bots in (("with the same prompt", alike), ("with a lean prompt", lean)):
        best = min(bots, key=bots.get)
        rows.append(row(f"{name}, against the best bot {kind}", ours / bots[best], "x", str(best), under=1))
    rows += [row(f"{name}, {how}, against the floor", usd / floor, "x") for how, usd in least.items()]
    return rows + [row(f"{name}: {cause}", usd, "USD") for cause, usd in sorted(causes.items())]


async def compared(lab, firm, turns):
    """In dollars: Loadpath, the floor, and each plain bot with the same prompt and with a lean one.

    Then Loadpath's dollars by cause, the least that its requests could cost, and its calls.
    """
    async with desk_of(firm, lab.folder()) as desk:
        for turn in turns:
            await desk.ask(turn)
    org, prices = load(firm.file, MONDAY, catalogue.names()).org, rates(MODEL, time.time(), 0)
    alike, floor = plain_bots.bills(org, turns, desk.first_requests)
    lean, _ = plain_bots.bills(org, turns, desk.first_requests, lean=True)
    priced = ({bot: bill.usd(prices) for bot, bill in bills.items()} for bills in (alike, lean))
    causes = {cause: bill.usd(prices) for cause, bill in desk.bill.causes.items()}
    causes["of all writes, never read"] = desk.bill.never_read().usd(prices)
    least = {
        "the best lifetime for each sort of block": foresight.by_sort(desk.bill.blocks.values(), prices),
        "knowing the future": foresight.with_foresight(desk.bill.blocks.values(), prices),
    }
    return desk.bill.usd(prices), floor.usd(prices), *priced, causes, least, desk.calls
