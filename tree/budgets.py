"""A node's terms: its monthly budget, its limit on each person's questions, and its rates."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Factor:
    """Watt-hours for 1,000 output tokens of a model, as the firm's own source has it."""

    model: str
    low: float
    high: float
    source: str


@dataclass(frozen=True, slots=True)
class Terms:
    """`id` is the node's key. Budgets and limits all hold along a path; of rates, the nearest holds."""

    id: str
    monthly_usd: float | None = None
    questions_an_hour: int | None = None
    hourly_usd: float | None = None
    factors: tuple[Factor, ...] = ()

    @property
    def home(self) -> str:
        return self.id
