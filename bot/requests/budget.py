"""Reserves money before each model call, settles it after, and warns as budgets fill."""

import asyncio
import math
import time
from typing import Any, NamedTuple

from bot import gate
from bot.claude.outcome import Outcome
from bot.commands.context import Caller, Context
from bot.commands.costs.budgets import BudgetSet, standing
from bot.commands.costs.estimates import charge_estimate
from bot.commands.costs.show import Costs
from bot.json_object import Json
from bot.messages import Message, counted
from bot.prices import MILLION, rates
from bot.runtime.recent_questions import RecentQuestions
from storage import budgets, open_calls, orgs, outbox
from storage.database import Transaction
from storage.open_calls import OpenCall
from storage.requests import Request
from storage.writer import AsyncDatabase
from tree.access import holders
from tree.account_lookup import identity_for
from tree.budgets import DEFAULT_QUESTIONS_AN_HOUR, BudgetSettings, level, output_allowed
from tree.costs import month_of, shifted
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org
from tree.service_accounts import CLAUDE
from tree.times import Instant

WAIT_SECONDS, POLL_SECONDS = 60, 0.25
# Estimates that err high: tables of numbers take a token for about two bytes, and prose for four.
BYTES_A_TOKEN, UNSEEN_TOKENS, PICTURE_TOKENS, PDF_BYTES_A_TOKEN = 2, 500, 5_000, 10
USUAL_BYTES_A_TOKEN = 4


class Payer(NamedTuple):
    """What a call is for. With no `node` it is a check, which only the org's own budget can stop."""

    id: str
    org: str
    node: str = ""
    task: str = ""
    asker: str = ""

    @classmethod
    def of(cls, request: Request) -> "Payer":
        return cls(request.id, request.org, request.node, request.task, request.asker)

    def terms(self, org: Org) -> list[tuple[Node, BudgetSettings]]:
        if not org.terms:
            return []
        path = [*org.path(org.nodes[self.node or org.key]), org.nodes.get(self.task)]
        return [(node, org.terms[node.key]) for node in path if node and node.key in org.terms]

    def caps(self, org: Org) -> list[tuple[Node, float]]:
        return [(node, terms.monthly_usd) for node, terms in self.terms(org) if terms.monthly_usd is not None]

    def limits(self, org: Org) -> list[tuple[Node, int]]:
        terms = self.terms(org) if self.asker else []
        return [(node, own.questions_an_hour) for node, own in terms if own.questions_an_hour]


class BudgetHeld(Refused):
    """There would be room but for other calls under way."""


async def reserve(db: AsyncDatabase, payer: Payer, body: Json) -> int:
    """Holds money for a call, and returns the `max_tokens` that it pays for. It replaces the payer's last hold."""
    size, deadline = prompt_tokens(body), time.monotonic() + WAIT_SECONDS
    while True:
        allowed, refusal = await db.write(lambda tx: _attempt(tx, payer, body, size))
        if refusal is None:
            return allowed
        if not isinstance(refusal, BudgetHeld) or time.monotonic() >= deadline:
            raise refusal
        await asyncio.sleep(POLL_SECONDS)


async def begin_call(db: AsyncDatabase, payer: Payer, subject: str, task: str, body: Json) -> None:
    """Notes a call before it is made. If the payer's last one was never charged, it is charged now."""
    size = _bytes(body) // USUAL_BYTES_A_TOKEN
    call = OpenCall(payer.id, payer.org, payer.node, task, subject, body["model"], size, time.time())

    def note(tx: Transaction) -> None:
        if not open_calls.add(tx, call):
            charge_estimate(tx, orgs.load(tx, call.org), open_calls.get(tx, call.id))
            open_calls.add(tx, call)

    await db.write(note)


class RequestBudget:
    """Applies the budgets and the question limits to one request's calls."""

    def __init__(self, db: AsyncDatabase, org: Org, recent: RecentQuestions) -> None:
        self.db, self.org, self.recent, self.lowered = db, org, recent, False

    async def reserve(self, request: Request, body: Json) -> int:
        allowed: int = body["max_tokens"]
        payer = Payer.of(request)
        limits = payer.limits(self.org)
        if (
            not limits and not request.by_routine
        ):  # which has limits of its own, and must not use up its owner's
            self._pace(request)
        if limits or payer.caps(self.org):
            allowed = await reserve(self.db, payer, body)
        self.lowered = allowed < body["max_tokens"]
        await begin_call(self.db, payer, request.id, request.task, body)
        return allowed

    def _pace(self, request: Request) -> None:
        org, now = self.org, time.time()
        asked = self.recent.of(org.key, org.actor(request.asker).id, now)
        if request.id not in asked:
            _check_limit(org.root, DEFAULT_QUESTIONS_AN_HOUR, list(asked.values()), now)
            asked[request.id] = now

    def explain(self, outcome: Outcome) -> None:
        """Names the budget as the cause, if it cut the reply short."""
        if self.lowered and outcome.last_call and outcome.last_call.outcome == "max_tokens":
            why = "little is left of this month's budget, which a lead or admin can raise"
            outcome.cut_off, outcome.failure = why, outcome.failure and f"Claude gave no answer: {why}."


def settle(tx: Transaction, org: Org, payer: Payer) -> None:
    """Releases the payer's hold, and warns of budgets that are filling.

    In the transaction that charges the call, so that its cost is never neither held nor spent.
    """
    open_calls.remove(tx, payer.id)
    if not org.terms:
        return
    now = time.time()
    budgets.release(tx, payer.id, now)
    for node, cap in payer.caps(org):
        if percent := level(budgets.spent(tx, org, node, now), cap):
            _warn(_system(tx, org, now), node, percent)


def prompt_tokens(body: Json) -> int:
    return UNSEEN_TOKENS + math.ceil(_bytes(body) / BYTES_A_TOKEN)


def _bytes(value: Any) -> int:
    if isinstance(value, str) and value.isascii():
        return len(value)
    if isinstance(value, dict):
        if value.get("type") == "base64" and isinstance(data := value.get("data"), str):
            pages = len(data) // PDF_BYTES_A_TOKEN if value.get("media_type") == "application/pdf" else 0
            return max(PICTURE_TOKENS, pages) * BYTES_A_TOKEN
        return sum(map(len, value)) + sum(map(_bytes, value.values()))
    if isinstance(value, list | tuple):
        return sum(map(_bytes, value))
    return len(str(value).encode(errors="replace"))


def _attempt(tx: Transaction, payer: Payer, body: Json, size: int) -> tuple[int, Refused | None]:
    """Tries once to count the question and hold the money.

    A refusal is returned, since raising it would undo the release and the word to the managers.
    """
    org, now = orgs.load(tx, payer.org), time.time()  # loading takes the org's lock, which orders replicas
    budgets.release(tx, payer.id, now)
    person = org.actor(payer.asker).id
    try:
        for node, most in payer.limits(org):
            _check_limit(node, most, budgets.asked(tx, org.key, node.key, person, payer.id, now), now)
        allowed = _hold(_system(tx, org, now), payer, body, size)
    except Refused as refusal:
        return 0, refusal
    for node, _ in payer.limits(org):
        budgets.count(tx, org.key, node.key, person, payer.id, now)
    return allowed, None


def _check_limit(node: Node, most: int, asked: list[Instant], now: Instant) -> None:
    if len(asked) >= most:
        wait = counted(math.ceil((asked[-most] + budgets.HOUR - now) / 60), "minute")
        raise Refused(
            f"You have reached the limit of {counted(most, 'question')} an hour in {node.label}.",
            f"Ask again in {wait}, or ask a lead or admin to raise it with `budget limit {node.key}`.",
        )


def _hold(ctx: Context, payer: Payer, body: Json, size: int) -> int:
    """Holds the worst case: nothing read from the cache, and a reply of full length."""
    allowed: int = body["max_tokens"]
    if not (caps := payer.caps(ctx.org)):
        return allowed
    account = identity_for(ctx.org, CLAUDE, ctx.org.nodes[payer.node or payer.org])
    if (price := rates(body["model"], ctx.now, size, account)) is None:
        raise Refused(
            f"{body['model']} has no known price, so the budget of {caps[-1][0].label} cannot be kept.",
            "A lead or admin can choose another model, upgrade genai-prices, or lift the budget.",
        )
    lasting = any(
        "ttl" in block.get("cache_control", ()) for block in body["system"] if isinstance(block, dict)
    )
    costs = size * float(price.cache_write_1h if lasting else price.cache_write_5m) / MILLION
    token = float(price.output) / MILLION
    left = [(node, cap - budgets.spent(ctx.tx, ctx.org, node, ctx.now)) for node, cap in caps]
    for node, usd in left:
        if not output_allowed(usd, costs, token, allowed):
            raise _used_up(ctx, node)
    for node, usd in left:
        allowed = output_allowed(usd - budgets.held(ctx.tx, ctx.org, node, ctx.now), costs, token, allowed)
        if not allowed:
            raise BudgetHeld(
                f"What is left of the budget of {node.label} is held for answers under way.",
                "Ask again in a few minutes.",
            )
    budgets.hold(
        ctx.tx, payer.id, payer.org, payer.node or payer.org, payer.task, costs + allowed * token, ctx.now
    )
    return allowed


def _used_up(ctx: Context, node: Node) -> Refused:
    """Warns the managers, and returns the refusal. It names no amount, since the asker may not see costs."""
    _warn(ctx, node, 100)
    return Refused(
        f"The monthly budget of {node.label} has too little left for this.",
        f"Those who manage {node.key} have been told, and can raise it with `budget set {node.key} USD`. "
        f"It starts afresh on {shifted(month_of(ctx.now), 1)}-01.",
    )


def _warn(ctx: Context, node: Node, percent: int) -> None:
    """Tells the nearest people who can change the budget, once for each level, month and size of it."""
    subject = f"budget {node.key} {month_of(ctx.now)} {ctx.org.terms[node.key].monthly_usd} {percent}"
    if outbox.about(ctx.tx, ctx.org.key, subject):
        return
    news = "is stopping questions" if percent == 100 else f"has passed {percent} %"
    shown = node.parent if node.kind == "task" else node.key
    message = Message(
        text=f"The budget of {node.label} {news}.\n{standing(ctx, node)}",
        buttons=(
            BudgetSet.form_button("Change the budget", node=node.key),
            Costs.button("Costs", node=shown, period="this-month"),
        ),
    )
    ctx.notify(
        (who for ring in holders(ctx.org, "manage", node, ctx.now)[:1] for who in ring),
        message,
        subject,
        about=[("costs", node.key)],
    )


def _system(tx: Transaction, org: Org, now: Instant) -> Context:
    return gate.context(tx, Caller.system(org.key), now, org)
