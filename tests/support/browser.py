"""A running demo, and a browser to visit it with."""

import os

import pytest
import pytest_asyncio

from tests.support.demo_page import CHROMIUM, chromium, started, visiting

# For a test that takes `browser` or `visitor`, which work only on the loop that started them.
in_the_browser = pytest.mark.asyncio(loop_scope="session")


def launched():
    if not CHROMIUM:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("The demo's page is tested in Chromium, and `chromium` is not on PATH.")
    return chromium()


@pytest_asyncio.fixture(scope="package", loop_scope="session")
async def browser():
    """It is shared. Each visit has a context of its own, with no cookies or storage from another."""
    async with launched() as shared:
        yield shared


@pytest.fixture
async def own_browser():
    """For a test with a fake, which answers only on the test's own loop."""
    async with launched() as own:
        yield own


@pytest.fixture
async def demo(tmp_path):
    async with started(tmp_path) as running:
        yield running


@pytest_asyncio.fixture(loop_scope="session")
async def visitor(browser, demo):
    async with visiting(browser, demo.address) as arrived:
        yield arrived
