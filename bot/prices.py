"""What a model call cost on the day it was made. An unknown model has no price, which is not zero."""

from dataclasses import replace
from datetime import UTC, datetime

from storage.answers import Usage
from tree.times import Instant


def priced(usage: Usage, model: str, at: Instant) -> Usage:
    import genai_prices  # slow to import, and most commands never need it

    written = usage.cache_write_5m + usage.cache_write_1h
    tokens = genai_prices.Usage(
        input_tokens=usage.input + usage.cache_read + written,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=written,
        cache_write_5m_tokens=usage.cache_write_5m,
        cache_write_1h_tokens=usage.cache_write_1h,
        output_tokens=usage.output,
    )
    try:
        price = genai_prices.calc_price(
            tokens, model, provider_id="anthropic", genai_request_timestamp=datetime.fromtimestamp(at, UTC)
        )
    except LookupError:
        return replace(usage, usd=None)
    return replace(usage, usd=float(price.total_price))
