"""The quick price is the library's price, and the quick energy estimate is EcoLogits'."""

import math
import random
from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

from bot.commands.costs.energy import estimate
from bot.prices import priced
from storage.answers import Usage


def test_every_model_is_priced_exactly_as_the_library_prices_it():
    chance = random.Random(1)
    (provider,) = (one for one in get_snapshot().providers if one.id == "anthropic")
    known = [model.id for model in provider.models if priced(Usage(), model.id, 0).usd is not None]
    assert len(known) > 15
    for model in known:
        for most in (0, 900, 30_000, 60_000, 200_000) * 4:
            plain, read, short, long, output = (chance.randint(0, most) for _ in range(5))
            at = chance.uniform(1.70e9, 1.85e9)
            tokens = genai_prices.Usage(
                input_tokens=plain + read + short + long,
                cache_read_tokens=read,
                cache_write_tokens=short + long,
                cache_write_5m_tokens=short,
                cache_write_1h_tokens=long,
                output_tokens=output,
            )
            when = datetime.fromtimestamp(at, UTC)
            theirs = genai_prices.calc_price(
                tokens, model, provider_id="anthropic", genai_request_timestamp=when
            )
            assert priced(Usage(plain, read, short, long, output), model, at).usd == float(theirs.total_price)


def test_energy_adds_up_as_ecologits_has_it():
    from ecologits.tracers.utils import llm_impacts

    calls = [llm_impacts("anthropic", "claude-sonnet-5-5", n, math.inf).energy.value for n in (200, 5_000)]
    ours = estimate("claude-sonnet-5-5", 2, 5_200, ())
    assert (ours.low, ours.high) == pytest.approx(
        (sum(c.min for c in calls) * 1e3, sum(c.max for c in calls) * 1e3)
    )
