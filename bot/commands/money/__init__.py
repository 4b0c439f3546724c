"""Costs, budgets, rate limits and the rates that costs are worked out with."""

from bot.commands.money import budgets, costs

COMMANDS = (
    costs.Costs,
    costs.CostsCsv,
    budgets.Budgets,
    budgets.BudgetSet,
    budgets.BudgetLimit,
    budgets.HourlyRate,
    budgets.EnergyFactor,
)
