"""Runs a prose check that is due. It always uses the org's own key and model."""

import asyncio
import math
import time
from contextlib import suppress

from bot import gate
from bot.claude import prose_check
from bot.claude.outcome import Ask
from bot.commands.context import Caller
from bot.commands.proposals.prose_checks import MAX_CALLS, CheckRan, to_compare, to_compare_in_advance
from bot.requests.background_call import BackgroundCall
from storage import key_values, proposals
from storage.database import Transaction, Unavailable
from storage.ids import new_id
from storage.proposals import ProseCheck
from storage.writer import AsyncDatabase
from tree.errors import Refused
from tree.prose_check import Comparison, Suspicion, wording_of

CALLS_AT_ONCE = 4
HOLD_SECONDS = 10  # how long a check stays with a process that has died
POLL_SECONDS = 0.2


async def compare(
    background_call: BackgroundCall, ask: Ask, comparison: Comparison, model: str
) -> list[Suspicion]:
    return prose_check.suspicions(
        comparison, (await background_call.run(ask, prose_check.request_body(comparison, model))).text
    )


async def _cleared(
    background_call: BackgroundCall, ask: Ask, comparison: Comparison, model: str
) -> dict[str, tuple[str, ...]]:
    """The wordings in which Claude sees no conflict with the subjects. A call that fails clears none."""
    try:
        suspected = {found.rival.name for found in await compare(background_call, ask, comparison, model)}
    except Refused:
        return {}
    others = tuple(wording_of(rule) for rule in comparison.others if rule.name not in suspected)
    return {wording_of(subject): others for subject in comparison.subjects}


async def run_check(
    db: AsyncDatabase, ask: Ask | None, org: str, id: str, model: str, patience: float = math.inf
) -> None:
    """Runs what is left of a check once no other process is running it, so that no call is paid for twice.

    It does nothing if the other has not finished in `patience` seconds.
    """
    memo, me, deadline = f"checking {org} {id}", new_id("H"), time.monotonic() + patience

    def hold(tx: Transaction) -> bool:
        if free := key_values.get(tx, memo, time.time()) in ("", me):
            key_values.put(tx, memo, me, time.time() + HOLD_SECONDS)
        return free

    def release(tx: Transaction) -> None:
        if key_values.get(tx, memo, time.time()) == me:
            key_values.drop(tx, memo)

    async def keep_holding() -> None:
        while True:
            await asyncio.sleep(HOLD_SECONDS / 4)
            with suppress(Unavailable):
                await db.write(hold)

    if not ask:
        return await _run(db, ask, org, id, model)
    while not await db.write(hold):
        if time.monotonic() >= deadline:
            return None
        await asyncio.sleep(POLL_SECONDS)
    holding = asyncio.create_task(keep_holding())
    try:
        await _run(db, ask, org, id, model)
    finally:
        holding.cancel()
        await db.write(release)


async def _run(db: AsyncDatabase, ask: Ask | None, org: str, id: str, model: str) -> None:
    caller = Caller(via="system", org=org)

    def plan(tx: Transaction) -> tuple[ProseCheck | None, list[Comparison], Comparison | None, str]:
        ctx, check = gate.context(tx, caller, time.time()), proposals.get_check(tx, org, id)
        if check is None:
            return None, [], None, model
        in_advance = None if check.due is None else to_compare_in_advance(ctx, check)
        return check, to_compare(ctx, check), in_advance, ctx.org.root.model or model

    check, comparisons, in_advance, chosen = await db.read(plan)
    if check is None:
        return
    compared: list[str] = []
    found: list[Suspicion] = []
    failures = [] if ask or not comparisons else ["No Claude key is set."]
    queue = iter(comparisons[:MAX_CALLS])  # what is left over stays due

    async def work(ask: Ask) -> None:
        while not failures and (comparison := next(queue, None)):
            try:
                found.extend(await compare(BackgroundCall(db, org, check.node, id), ask, comparison, chosen))
                compared.extend(comparison.marks)
            except Refused as failure:
                failures.append(failure.cause)

    await asyncio.gather(*(work(ask) for _ in range(CALLS_AT_ONCE) if ask))
    cleared = {}
    if ask and in_advance and not failures:
        cleared = await _cleared(BackgroundCall(db, org, check.node, id), ask, in_advance, chosen)
    failure = "".join(failures[:1])
    ran = CheckRan(id=id, compared=tuple(compared), found=tuple(found), cleared=cleared, failure=failure)
    await db.write(lambda tx: gate.run(tx, ran, caller, time.time()))
