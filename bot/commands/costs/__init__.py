"""Costs, budgets, rate limits and the rates that costs are worked out with."""

from bot.commands.costs import budgets, show

COMMANDS = (
    show.Costs,
    show.CostsCsv,
    budgets.Budgets,
    budgets.BudgetSet,
    budgets.BudgetLimit,
    budgets.HourlyRate,
    budgets.SetEnergyFactor,
)
