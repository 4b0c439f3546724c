"""Finds the budgets that would refuse even a short question."""

import time
from collections.abc import Iterator

from bot.messages import dollars
from bot.prices import MILLION, rates
from bot.programs.doctor.claude import model_at
from bot.programs.doctor.findings import Finding
from bot.settings import Settings
from storage import budgets
from storage.database import Database
from tree.account_lookup import identity_for
from tree.budgets import LEAST_OUTPUT_TOKENS
from tree.org import Org
from tree.service_accounts import CLAUDE

SHORT_PROMPT_TOKENS = 4_000


def check_budgets(settings: Settings, database: Database, org: Org) -> Iterator[Finding]:
    now = time.time()
    caps = [(org.nodes[terms.id], terms.monthly_usd) for terms in org.terms if terms.monthly_usd is not None]
    with database.transaction(writes=False) as tx:
        spending = [(node, cap, budgets.spent(tx, org, node, now)) for node, cap in caps]
    for node, cap, spent in spending:
        model, _ = model_at(settings, org, node)
        price = rates(model, now, SHORT_PROMPT_TOKENS, identity_for(org, CLAUDE, node))
        if not cap:  # somebody meant that
            yield Finding("budget", f"The budget of {node.key} is 0, so it gets no answers.")
        elif price is None:
            found = f"The budget of {node.key} refuses questions, since the price of {model} is unknown."
            yield Finding("budget", found, "Choose another model, upgrade genai-prices, or lift the budget.")
        elif (cap - spent) * MILLION < float(
            SHORT_PROMPT_TOKENS * price.cache_write_1h + LEAST_OUTPUT_TOKENS * price.output
        ):
            found = (
                f"{node.key} has spent {dollars(spent)} of {dollars(cap)}, which leaves too little to ask."
            )
            yield Finding("budget", found, f"A lead or admin can run `budget set {node.key} USD` in chat.")
