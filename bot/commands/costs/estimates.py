"""Charges an estimate for a call to Claude that a crash cut off, since what it really used is never learnt."""

from bot.commands.context import Context
from bot.prices import priced
from storage import answers, open_calls
from storage.answers import Call, Usage
from storage.budgets import HOLD_SECONDS
from storage.costs import ESTIMATED
from storage.database import Transaction
from storage.open_calls import OpenCall
from tree.account_lookup import identity_for
from tree.org import Org
from tree.service_accounts import CLAUDE

OUTPUT_TOKENS = 500


def charge_estimate(tx: Transaction, org: Org, call: OpenCall) -> None:
    """Charges the call as if none of its prompt was cached, and half of an ordinary answer was written."""
    account = identity_for(org, CLAUDE, org.nodes.get(call.node) or org.root)
    usage = priced(Usage(input=call.input, output=OUTPUT_TOKENS), call.model, call.at, account)
    answers.charge(
        tx, org.key, call.node, call.subject, Call(call.at, call.model, ESTIMATED, usage), call.task
    )
    open_calls.remove(tx, call.id)


def charge_abandoned_calls(ctx: Context) -> None:
    for call in open_calls.begun_before(ctx.tx, ctx.org.key, ctx.now - HOLD_SECONDS):
        charge_estimate(ctx.tx, ctx.org, call)
