"""A node's monthly budget, its limit on each person's questions, and its rates."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class EnergyFactor:
    """Watt-hours for 1,000 output tokens of a model, as the firm's own source has it."""

    model: str
    low: float
    high: float
    source: str


@dataclass(frozen=True, slots=True)
class BudgetSettings:
    """One node's budget, limit and rates.

    `id` is the node's key. Budgets and limits all hold along a path; of rates, the nearest holds.
    """

    id: str
    monthly_usd: float | None = None
    questions_an_hour: int | None = None
    hourly_usd: float | None = None
    factors: tuple[EnergyFactor, ...] = ()

    @property
    def home(self) -> str:
        return self.id


# With less than this, thinking would use up the reply before its first word.
LEAST_OUTPUT_TOKENS = 2_000
# Where no node on the path sets a limit. A busy person asks some tens of questions in a day.
DEFAULT_QUESTIONS_AN_HOUR = 300
WARN_AT = (100, 90, 75)


def output_allowed(free_usd: float, input_usd: float, token_usd: float, wanted: int) -> int:
    """How long a reply may be; 0 if none fits. One call takes half of what is free, so others can run too."""
    least, spare = min(wanted, LEAST_OUTPUT_TOKENS), free_usd - input_usd
    if spare < least * token_usd:
        return 0
    return max(least, min(wanted, int(spare / 2 / token_usd))) if token_usd else wanted


def level(spent_usd: float, monthly_usd: float) -> int:
    """The highest percentage worth a warning that has been reached, or 0."""
    return next((percent for percent in WARN_AT if spent_usd * 100 >= percent * monthly_usd), 0)
