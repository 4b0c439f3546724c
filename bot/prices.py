"""What a model call cost on the day it was made. An unknown model has no price, which is not zero."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from storage.answers import Usage
from tree.service_accounts import Identity
from tree.times import Instant

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, TieredPrices

MILLION = 1_000_000
# The table's name for each cloud. Foundry charges Anthropic's own prices.
SELLERS = {"bedrock": "aws", "vertex": "google"}
# Vertex adds this outside its global endpoint, from the 4.5 models on. The table has it for Bedrock only.
REGIONAL_PREMIUM = Decimal("1.1")
_BEFORE_THE_PREMIUM = re.compile(r"claude-(3|4-|[a-z]+-4-[01]$)")


class Rates(NamedTuple):
    """Dollars for a million tokens."""

    input: Decimal
    cache_read: Decimal
    cache_write_5m: Decimal
    cache_write_1h: Decimal
    output: Decimal


def priced(usage: Usage, model: str, at: Instant, account: Identity | None = None) -> Usage:
    """The library's own sum validates its table on every call, which takes ten times as long as this."""
    prompt = (usage.input, usage.cache_read, usage.cache_write_5m, usage.cache_write_1h)
    if (found := rates(model, at, sum(prompt), account)) is None:
        return replace(usage, usd=None)
    total = sum(rate * count for rate, count in zip(found, (*prompt, usage.output), strict=True))
    return replace(usage, usd=float(total / MILLION))


def rates(model: str, at: Instant, prompt_tokens: int, account: Identity | None = None) -> Rates | None:
    """Some models charge more for every token of a long prompt."""
    provider = account.provider if account else ""
    if (known := _known(model, SELLERS.get(provider, "anthropic"))) is None:
        return None
    price = vars(known.get_prices(datetime.fromtimestamp(at, UTC)))

    def rate(name: str, otherwise: Decimal) -> Decimal:
        return otherwise if (given := price.get(name)) is None else _tier(given, prompt_tokens)

    plain = rate("input_mtok", Decimal(0))
    write = rate("cache_write_mtok", plain)
    found = Rates(
        plain,
        rate("cache_read_mtok", plain),
        rate("cache_write_5m_mtok", write),
        rate("cache_write_1h_mtok", write),
        rate("output_mtok", Decimal(0)),
    )
    regional = account and provider == "vertex" and ("region", "global") not in account.options
    if regional and not _BEFORE_THE_PREMIUM.match(known.id):
        return Rates(*(one * REGIONAL_PREMIUM for one in found))
    return found


def _tier(price: "Decimal | TieredPrices", prompt_tokens: int) -> Decimal:
    if isinstance(price, Decimal):
        return price
    return next((tier.price for tier in reversed(price.tiers) if prompt_tokens > tier.start), price.base)


@lru_cache(maxsize=256)
def _known(model: str, seller: str) -> "ModelInfo | None":
    import genai_prices  # slow to import, and most commands never need it

    name = model.rpartition("/")[2] if model.startswith("arn:") else model
    try:
        return genai_prices.calc_price(genai_prices.Usage(), name, provider_id=seller).model
    except LookupError:
        return None
