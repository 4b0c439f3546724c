"""The least possible bills, on blocks whose cost can be worked out by hand."""

import pytest

from bot.prices import Rates
from tests.benchmarks.week.foresight import Block, by_sort, with_foresight

PRICES = Rates(input=2, cache_read=0.1, cache_write_5m=2.5, cache_write_1h=4, output=0)
MILLION = 1_000_000


@pytest.mark.parametrize(
    ("sent", "usd"),
    [([0], 2), ([0, 0], 2.6), ([0, 600], 4), ([0, 600, 1_200], 4.2), ([0, 60, 9_000], 2.6 + 2)],
)
def test_foresight_pays_for_the_cache_only_where_it_will_be_read(sent, usd):
    assert with_foresight([Block("talk", MILLION, sent)], PRICES) == pytest.approx(usd)


def test_blocks_of_one_sort_are_paid_for_in_one_way():
    once, twice = Block("talk", MILLION, [0]), Block("talk", MILLION, [0, 60])
    assert by_sort([once, twice], PRICES) == pytest.approx(2.5 + 2.6)
    assert by_sort([once._replace(sort="file"), twice], PRICES) == pytest.approx(2 + 2.6)
