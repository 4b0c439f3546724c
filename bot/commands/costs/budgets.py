"""Sets and lists monthly budgets, limits on questions, hourly rates and energy factors."""

import re
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from bot.commands.base import Command, Needs, NodeKey, Prose, Word, help_text
from bot.commands.context import Context
from bot.commands.costs.charts import bar
from bot.messages import Message, Reply, counted, dollars, said
from storage import budgets
from tree.budgets import BudgetSettings, EnergyFactor
from tree.errors import BadUsage, Refused
from tree.nodes import Node

MAX_LISTED = 40
MAX_FACTORS = 50
_AMOUNT = re.compile(r"\$?([0-9]{1,9}|[1-9][0-9]{0,2}(,[0-9]{3}){1,2})(\.[0-9]{1,4})?")
WattHours = Annotated[float, Field(ge=0, le=10_000, allow_inf_nan=False)]


class Budgets(Command):
    """Lists the budgets, limits and rates at, above and below a project or line, with this month's spending."""

    words = "budgets"

    node: Annotated[
        NodeKey,
        help_text("The project or line to list them for. If left out, this channel's, or the firm's."),
    ] = ""

    def needs(self, ctx: Context) -> Needs:
        return [("costs", ctx.node_or_org(self.node))]

    def apply(self, ctx: Context) -> Reply:
        org, node = ctx.org, ctx.node_or_org(self.node)
        related = [*org.path(node)[:-1], *org.subtree(node)]
        with_settings = [one for one in related if one.key in org.terms]
        shown = [one for one in with_settings if ctx.may("costs", one) and ctx.sees(one)]
        rows = [_row(ctx, one) for one in shown]
        rest = len(with_settings) - len(shown[:MAX_LISTED])
        message = Message(
            f"Budgets of {ctx.title(node)}",
            text="" if with_settings else "No budget or limit is set here. `budget set` makes one.",
            facts=tuple((one.key, _described(ctx, one)) for one in shown[:MAX_LISTED]),
            note=f"Not shown: the budgets and limits of {counted(rest, 'other place')}." if rest else "",
        )
        return Reply(message, {"budgets": rows})


class SetsBudgetSettings(Command):
    writes = True

    node: NodeKey

    def needs(self, ctx: Context) -> Needs:
        return [("manage", ctx.node(self.node))]

    def change(self, ctx: Context, **values: Any) -> Node:
        node = ctx.node(self.node)
        if node.kind == "overlay":
            raise Refused(f"Calls are not charged to {node.label}.", "Name a line or project that uses it.")
        _change(ctx, node, **values)
        return node


class BudgetSet(SetsBudgetSettings):
    """Caps what a project or line may spend on Claude in a calendar month (UTC). `none` lifts the cap.

    Every budget on a project's path must have room for a call. Those who manage it hear at 75 % and 90 %.
    """

    words = "budget set"
    form_title = "Set a budget"

    node: Annotated[
        NodeKey, help_text("The project, line or task type that the budget covers, or the whole firm.")
    ]
    usd: Annotated[
        Word,
        help_text(
            "The most that it may spend in a month, such as 250. none removes the budget.",
            title="Dollars a month, or none",
        ),
    ]

    def apply(self, ctx: Context) -> Reply:
        usd = _amount(self.usd)
        node = self.change(ctx, monthly_usd=usd)
        text = (
            f"{node.key} has no budget of its own." if usd is None else f"{node.key}: {standing(ctx, node)}."
        )
        return said(text, node=node.key, monthly_usd=usd)


class BudgetLimit(SetsBudgetSettings):
    """Limits how many questions each person may ask in an hour, in a project or line. `none` removes it.

    Where no limit is set here or above, it is 300.
    """

    words = "budget limit"

    node: Annotated[NodeKey, help_text("The project or line that the limit covers, or the whole firm.")]
    questions: Annotated[
        Word,
        help_text(
            "How many each person may ask in an hour, from 1 to 9999. none removes the limit.",
            title="Questions an hour, or none",
        ),
    ]

    def apply(self, ctx: Context) -> Reply:
        lifted = self.questions.lower() == "none"
        if not lifted and not re.fullmatch(r"[1-9][0-9]{0,3}", self.questions):
            raise BadUsage(f'"{self.questions[:80]}" is not a limit.', "Give 1 to 9999, or `none`.")
        most = None if lifted else int(self.questions)
        node = self.change(ctx, questions_an_hour=most)
        text = f"{node.key} has no limit of its own."
        if most:
            text = f"Each person may ask {counted(most, 'question')} an hour in {node.key}."
        return said(text, node=node.key, questions_an_hour=most)


class HourlyRate(SetsBudgetSettings):
    """Sets what an hour of review costs in a project or line. `none` goes back to the rate above."""

    words = "costs hourly"

    node: Annotated[NodeKey, help_text("The project or line that the rate covers, or the whole firm.")]
    usd: Annotated[
        Word,
        help_text(
            "What an hour of a reviewer's time costs, such as 95. none removes the rate.",
            title="Dollars an hour, or none",
        ),
    ]

    def apply(self, ctx: Context) -> Reply:
        usd = _amount(self.usd)
        if ctx.node(self.node).kind == "task":
            raise Refused("A task type has no hourly rate.", "Name its line, or a project.")
        node = self.change(ctx, hourly_usd=usd)
        rate = "has no rate of its own" if usd is None else f"counts review at {dollars(usd)} an hour"
        return said(f"{node.key} {rate}.", node=node.key, hourly_usd=usd)


class SetEnergyFactor(Command):
    """Sets the org's own estimate for a model, in watt-hours for 1,000 output tokens. `0 0 none` removes it."""

    words = "costs energy"
    writes = True

    model: Annotated[
        Word, help_text("The model's full id, as it is sent to Claude.", min_length=1, max_length=100)
    ]
    low: Annotated[WattHours, help_text("The low estimate, in watt-hours for 1,000 output tokens.")]
    high: Annotated[WattHours, help_text("The high estimate, in the same unit. 0 removes the factor.")]
    source: Annotated[
        Prose, help_text("Where the figures come from. Cost reports cite it.", min_length=1, max_length=200)
    ]

    def needs(self, ctx: Context) -> Needs:
        return [("manage", ctx.org.root)]

    def apply(self, ctx: Context) -> Reply:
        if self.low > self.high:
            raise BadUsage("LOW is above HIGH.", f"Usage: {self.usage()}")
        terms = ctx.org.terms.get(ctx.org.key) or BudgetSettings(ctx.org.key)
        factors = [factor for factor in terms.factors if factor.model != self.model]
        if self.high and len(factors) >= MAX_FACTORS:
            raise Refused(f"An org has at most {MAX_FACTORS} factors.", "Remove one first.")
        if self.high:
            factors.append(EnergyFactor(self.model, self.low, self.high, self.source))
        _change(ctx, ctx.org.root, factors=tuple(factors))
        return said(
            _factor(factors[-1]) + "." if self.high else f"{self.model} has no factor of the org's own."
        )


def standing(ctx: Context, node: Node) -> str:
    """How much of the node's own budget is used; empty if it has none."""
    terms = ctx.org.terms.get(node.key)
    if terms is None or terms.monthly_usd is None:
        return ""
    spent, cap = budgets.spent(ctx.tx, ctx.org, node, ctx.now), terms.monthly_usd
    return f"{bar(spent / cap if cap else 1)} {dollars(spent)} of {dollars(cap)} this month"


def _change(ctx: Context, node: Node, **values: Any) -> None:
    terms = replace(ctx.org.terms.get(node.key) or BudgetSettings(node.key), **values)
    ctx.org = ctx.org.drop(terms) if terms == BudgetSettings(node.key) else ctx.org.put(terms)


def _amount(text: str) -> float | None:
    if text.lower() == "none":
        return None
    if not _AMOUNT.fullmatch(text):
        raise BadUsage(f'"{text[:80]}" is not an amount.', "Give dollars, such as 250 or 12.50, or `none`.")
    return float(text.lstrip("$").replace(",", ""))


def _row(ctx: Context, node: Node) -> dict[str, Any]:
    terms = ctx.org.terms[node.key]
    return {
        "node": node.key,
        "monthly_usd": terms.monthly_usd,
        "spent_usd": round(budgets.spent(ctx.tx, ctx.org, node, ctx.now), 8),
        "held_usd": round(budgets.held(ctx.tx, ctx.org, node, ctx.now), 8),
        "questions_an_hour": terms.questions_an_hour,
        "hourly_usd": terms.hourly_usd,
    }


def _described(ctx: Context, node: Node) -> str:
    terms = ctx.org.terms[node.key]
    parts = [
        standing(ctx, node),
        f"{terms.questions_an_hour} questions an hour for each person" if terms.questions_an_hour else "",
        f"Review at {dollars(terms.hourly_usd)} an hour" if terms.hourly_usd is not None else "",
        *map(_factor, terms.factors),
    ]
    return "\n".join(filter(None, parts))


def _factor(factor: EnergyFactor) -> str:
    return f"{factor.model}: {factor.low:g} to {factor.high:g} Wh for 1,000 output tokens ({factor.source})"
