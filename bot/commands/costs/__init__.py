"""Costs, budgets, rate limits and the rates that costs are worked out with."""
