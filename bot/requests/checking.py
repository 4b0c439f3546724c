"""Runs a prose check that is due. It always uses the org's own key and model."""

import asyncio
import math
import time
from contextlib import suppress

from bot import gate
from bot.claude import prose
from bot.claude.outcome import Outcome
from bot.claude.schemas import json_in, with_schema_in_words
from bot.commands.context import Caller
from bot.commands.prose_checks import MAX_CALLS, CheckRan, to_compare, to_compare_in_advance
from bot.prompt import Json
from bot.requests.answering import Ask
from bot.requests.reporting import report_rejection
from bot.requests.spending import Payer, begin_call, reserve, settle
from storage import answers, features, memos, orgs, proposals
from storage.answers import Call, ToolCall
from storage.database import Transaction, Unavailable
from storage.ids import new_id
from storage.proposals import Check
from storage.writer import Writer
from tree.accounts import CLAUDE, Identity
from tree.costs import CHECKS
from tree.errors import Refused
from tree.identities import identity_for
from tree.prose import Comparison, Suspicion, wording_of

CALLS_AT_ONCE = 4
HOLD_SECONDS = 10  # how long a check stays with a process that has died
POLL_SECONDS = 0.2


class Errand:
    """A call that nobody watches and that has no tools. Its costs go to `node`."""

    def __init__(self, writer: Writer | None, org: str = "", node: str = "", subject: str = "") -> None:
        self.writer, self.payer = writer, (org, node, subject)
        self.holder = Payer(new_id("H"), org)

    async def account(self) -> tuple[Identity, str] | None:
        """The org's own, so that no lower node's key can switch a check off."""
        return await self.writer.read(lambda tx: org_account(tx, self.payer[0])) if self.writer else None

    def show(self, pieces: list[str]) -> None:
        pass

    async def use(self, name: str, arguments: Json) -> tuple[ToolCall, str | list[Json]]:
        return ToolCall(name, "", "deny", "No tools here.", "", failed=True), "No tools here."

    async def reserve(self, body: Json) -> int:
        if not self.writer:
            return int(body["max_tokens"])
        _, node, subject = self.payer
        allowed = await reserve(self.writer, self.holder, body)
        await begin_call(self.writer, self.holder._replace(node=node), subject, CHECKS, body)
        return allowed

    async def charge(self, call: Call) -> None:
        def charged(tx: Transaction) -> None:
            answers.charge(tx, *self.payer, call)
            settle(tx, orgs.load(tx, self.holder.org), self.holder)

        if self.writer:
            await self.writer.write(charged)

    async def _ask(self, ask: Ask, body: Json) -> Outcome:
        """An output format that the account has lately refused is asked for in words."""
        if not self.writer or "output_config" not in body:
            return await ask(body, self)

        def feature(tx: Transaction) -> str:
            org = orgs.load(tx, self.holder.org)
            account = identity_for(org, CLAUDE, org.root)
            return features.server_tool(features.structured_replies(body["model"]), org.key, account)

        if await self.writer.read(lambda tx: features.is_off(tx, feature(tx), time.time())):
            outcome = await ask(with_schema_in_words(body), self)
            outcome.text = json_in(outcome.text)
        elif (outcome := await ask(body, self)).schemaless:
            await self.writer.write(lambda tx: features.switch_off(tx, feature(tx), time.time()))
        return outcome

    async def run(self, ask: Ask, body: Json) -> Outcome:
        outcome = await self._ask(ask, body)
        if outcome.last_call:
            await self.charge(outcome.last_call)
        if rejection := outcome.rejection:
            if not self.writer:  # the operator, at the command line
                raise Refused(f"{outcome.failure} {rejection.details}", rejection.cause.remedy)
            org, node = self.holder.org, self.holder.node
            await self.writer.write(lambda tx: report_rejection(tx, org, node, rejection))
        if outcome.failure or outcome.cut_off:
            raise Refused(outcome.failure or "Claude's reply was cut off.")
        return outcome


def org_account(tx: Transaction, key: str) -> tuple[Identity, str] | None:
    org = orgs.load(tx, key)
    identity = identity_for(org, CLAUDE, org.root)
    return (identity, tx.vault.open(tx, key, identity)) if identity else None


async def compare(errand: Errand, ask: Ask, comparison: Comparison, model: str) -> list[Suspicion]:
    return prose.suspicions(comparison, (await errand.run(ask, prose.request_body(comparison, model))).text)


async def _cleared(
    errand: Errand, ask: Ask, comparison: Comparison, model: str
) -> dict[str, tuple[str, ...]]:
    """The wordings in which Claude sees no conflict with the subjects. A call that fails clears none."""
    try:
        suspected = {found.rival.name for found in await compare(errand, ask, comparison, model)}
    except Refused:
        return {}
    others = tuple(wording_of(rule) for rule in comparison.others if rule.name not in suspected)
    return {wording_of(subject): others for subject in comparison.subjects}


async def run_check(
    writer: Writer, ask: Ask | None, org: str, id: str, model: str, patience: float = math.inf
) -> None:
    """Runs what is left of a check once no other process is running it, so that no call is paid for twice.

    It does nothing if the other has not finished in `patience` seconds.
    """
    memo, me, deadline = f"checking {org} {id}", new_id("H"), time.monotonic() + patience

    def hold(tx: Transaction) -> bool:
        if free := memos.get(tx, memo, time.time()) in ("", me):
            memos.put(tx, memo, me, time.time() + HOLD_SECONDS)
        return free

    def release(tx: Transaction) -> None:
        if memos.get(tx, memo, time.time()) == me:
            memos.drop(tx, memo)

    async def keep_holding() -> None:
        while True:
            await asyncio.sleep(HOLD_SECONDS / 4)
            with suppress(Unavailable):
                await writer.write(hold)

    if not ask:
        return await _run(writer, ask, org, id, model)
    while not await writer.write(hold):
        if time.monotonic() >= deadline:
            return None
        await asyncio.sleep(POLL_SECONDS)
    holding = asyncio.create_task(keep_holding())
    try:
        await _run(writer, ask, org, id, model)
    finally:
        holding.cancel()
        await writer.write(release)


async def _run(writer: Writer, ask: Ask | None, org: str, id: str, model: str) -> None:
    caller = Caller(via="system", org=org)

    def plan(tx: Transaction) -> tuple[Check | None, list[Comparison], Comparison | None, str]:
        ctx, check = gate.context(tx, caller, time.time()), proposals.get_check(tx, org, id)
        if check is None:
            return None, [], None, model
        in_advance = None if check.due is None else to_compare_in_advance(ctx, check)
        return check, to_compare(ctx, check), in_advance, ctx.org.root.model or model

    check, comparisons, in_advance, chosen = await writer.read(plan)
    if check is None:
        return
    compared: list[str] = []
    found: list[Suspicion] = []
    failures = [] if ask or not comparisons else ["No Claude key is set."]
    queue = iter(comparisons[:MAX_CALLS])  # what is left over stays due

    async def work(ask: Ask) -> None:
        while not failures and (comparison := next(queue, None)):
            try:
                found.extend(await compare(Errand(writer, org, check.node, id), ask, comparison, chosen))
                compared.extend(comparison.marks)
            except Refused as failure:
                failures.append(failure.cause)

    await asyncio.gather(*(work(ask) for _ in range(CALLS_AT_ONCE) if ask))
    cleared = {}
    if ask and in_advance and not failures:
        cleared = await _cleared(Errand(writer, org, check.node, id), ask, in_advance, chosen)
    failure = "".join(failures[:1])
    ran = CheckRan(id=id, compared=tuple(compared), found=tuple(found), cleared=cleared, failure=failure)
    await writer.write(lambda tx: gate.run(tx, ran, caller, time.time()))
