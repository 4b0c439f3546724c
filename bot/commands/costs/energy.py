"""Estimates the energy of model calls as a range, from the firm's own factor or from EcoLogits."""

import logging
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from tree.budgets import EnergyFactor


class Energy(NamedTuple):
    """Watt-hours of the calls that have an estimate. The others are only counted."""

    low: float = 0.0
    high: float = 0.0
    sources: frozenset[str] = frozenset()
    unknown_calls: int = 0

    def plus(self, other: "Energy") -> "Energy":
        return Energy(
            self.low + other.low,
            self.high + other.high,
            self.sources | other.sources,
            self.unknown_calls + other.unknown_calls,
        )


def estimate(model: str, calls: int, output: int, factors: Sequence[EnergyFactor]) -> Energy:
    for factor in factors:
        if factor.model == model:
            return Energy(
                factor.low * output / 1_000, factor.high * output / 1_000, frozenset([factor.source])
            )
    if (known := _ecologits(model)) is None:
        return Energy(unknown_calls=calls)
    empty, one = known
    low = empty.low * calls + (one.low - empty.low) * output
    return Energy(low, empty.high * calls + (one.high - empty.high) * output, one.sources)


@lru_cache(maxsize=256)
def _ecologits(model: str) -> tuple[Energy, Energy] | None:
    """Estimates a call with no output token and a call with one, which is enough since the model is linear."""
    import ecologits
    from ecologits.tracers.utils import llm_impacts
    from ecologits.utils.range_value import RangeValue

    logging.getLogger("ecologits").setLevel(logging.CRITICAL)  # it warns that an estimate is an estimate
    found = []
    for output in (0, 1):
        energy = llm_impacts("anthropic", model, output, math.inf).energy
        if energy is None:
            return None
        kwh = energy.value
        low, high = (kwh.min, kwh.max) if isinstance(kwh, RangeValue) else (kwh, kwh)
        found.append(Energy(low * 1_000, high * 1_000, frozenset([f"EcoLogits {ecologits.__version__}"])))
    return found[0], found[1]
