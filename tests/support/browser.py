"""A running demo, and a browser to visit it with."""

import os

import pytest

from tests.support.demo_page import CHROMIUM, chromium, started, visiting


@pytest.fixture
async def browser():
    if not CHROMIUM:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("The demo's page is tested in Chromium, and `chromium` is not on PATH.")
    async with chromium() as launched:
        yield launched


@pytest.fixture
async def demo(tmp_path):
    async with started(tmp_path) as running:
        yield running


@pytest.fixture
async def visitor(browser, demo):
    async with visiting(browser, demo.address) as arrived:
        yield arrived
