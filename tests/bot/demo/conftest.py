"""The fixtures of this folder's tests."""

from tests.support.browser import browser, demo, own_browser, visitor  # noqa: F401
