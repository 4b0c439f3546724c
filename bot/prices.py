"""What a model call cost on the day it was made. An unknown model has no price, which is not zero."""

from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from storage.answers import Usage
from tree.times import Instant

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, TieredPrices

MILLION = 1_000_000


class Rates(NamedTuple):
    """Dollars for a million tokens."""

    input: Decimal
    cache_read: Decimal
    cache_write_5m: Decimal
    cache_write_1h: Decimal
    output: Decimal


def priced(usage: Usage, model: str, at: Instant) -> Usage:
    """The library's own sum validates its table on every call, which takes ten times as long as this."""
    prompt = (usage.input, usage.cache_read, usage.cache_write_5m, usage.cache_write_1h)
    if (found := rates(model, at, sum(prompt))) is None:
        return replace(usage, usd=None)
    total = sum(rate * count for rate, count in zip(found, (*prompt, usage.output), strict=True))
    return replace(usage, usd=float(total / MILLION))


def rates(model: str, at: Instant, prompt_tokens: int) -> Rates | None:
    """Some models charge more for every token of a long prompt."""
    if (known := _known(model)) is None:
        return None
    price = vars(known.get_prices(datetime.fromtimestamp(at, UTC)))

    def rate(name: str, otherwise: Decimal) -> Decimal:
        return otherwise if (given := price.get(name)) is None else _tier(given, prompt_tokens)

    plain = rate("input_mtok", Decimal(0))
    write = rate("cache_write_mtok", plain)
    return Rates(
        plain,
        rate("cache_read_mtok", plain),
        rate("cache_write_5m_mtok", write),
        rate("cache_write_1h_mtok", write),
        rate("output_mtok", Decimal(0)),
    )


def _tier(price: "Decimal | TieredPrices", prompt_tokens: int) -> Decimal:
    if isinstance(price, Decimal):
        return price
    return next((tier.price for tier in reversed(price.tiers) if prompt_tokens > tier.start), price.base)


@lru_cache(maxsize=256)
def _known(model: str) -> "ModelInfo | None":
    import genai_prices  # slow to import, and most commands never need it

    try:
        return genai_prices.calc_price(genai_prices.Usage(), model, provider_id="anthropic").model
    except LookupError:
        return None
