"""Says how unlike a field's values and limits a number is in size."""

from collections.abc import Collection
from decimal import Decimal

from tree.units import measure_of, usual_spelling

# Distances. Where a ratio has a meaning, they are how many times smaller or larger the number is.
CLOSE, ALIKE, FAR, ANY = Decimal("1.5"), Decimal(3), Decimal(10), Decimal("inf")
LEAST_STEP = Decimal(15)  # degrees or decibels
UNHEATED = Decimal(10)  # what should be hot, however hot, may be as cold as this


def has_arbitrary_zero(units: Collection[str], name: Collection[str]) -> bool:
    return "ph" in name or any(
        measure_of(unit) in ("temperature", "sound") or usual_spelling(unit) in ("dbm", "ph")
        for unit in units
    )


def distance(number: Decimal, low: Decimal, high: Decimal, zero_is_arbitrary: bool) -> Decimal:
    """1 from `low` to `high`. Outside, a ratio if that has a meaning, or else 1 more for each step away."""
    if low <= number <= high:
        return Decimal(1)
    if number > 0 and low > 0 and not zero_is_arbitrary:
        return max(low / number, number / high)
    step = max(abs(low), abs(high))
    if zero_is_arbitrary:
        step = max(LEAST_STEP, (low - UNHEATED) / (ALIKE - 1) if number < low and low > 0 else step)
    if not step:  # zeros alone give no size to go by
        return ALIKE
    return 1 + max(low - number, number - high) / step
