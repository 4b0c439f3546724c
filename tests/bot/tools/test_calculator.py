"""Arithmetic and prices."""

import pytest

from bot.messages import dollars
from bot.prices import priced
from bot.tools.calculate import calculate
from storage.answers import Usage
from tree.errors import Refused


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("0.1 + 0.2", "0.3"),
        ("round(112.3 / 115.8 * 100, 1)", "97.0"),
        ("round(2.675, 2)", "2.68"),
        ("2 + 3 ^ 2 × 2", "20"),
        ("sqrt(2)", "1.41421356237310"),
        ("round(tan(radians(45)), 6)", "1.000000"),
        ("mean(1, 2, 6) >= 3", "true"),
        ("1.5e3 − 1", "1499"),
    ],
)
def test_results(expression, result):
    assert calculate(expression) == result


@pytest.mark.parametrize(
    "expression",
    [
        "1/0",
        "9**9**9",
        "sqrt(-1)",
        "1,234",
        "5 pcf",
        "'a' * 9",
        "().__class__",
        "__import__('os')",
        "max",
        "-" * 1_999 + "1",
        "",
    ],
)
def test_what_is_not_arithmetic_is_refused(expression):
    with pytest.raises(Refused):
        calculate(expression)


def test_each_kind_of_token_has_its_price():
    usage = Usage(input=1_000, cache_read=10_000, cache_write_5m=2_000, cache_write_1h=3_000, output=500)
    assert priced(usage, "claude-sonnet-5-6", 1.8e9).usd == pytest.approx(
        0.002 + 0.001 + 0.005 + 0.012 + 0.005
    )


def test_an_unknown_models_cost_is_unknown_and_stays_so_in_a_sum():
    unknown = priced(Usage(input=10), "some-other-model", 1.8e9)
    assert dollars((unknown + Usage(usd=1.0)).usd) == "cost unknown"
