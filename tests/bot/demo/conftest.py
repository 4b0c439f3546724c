"""The fixtures of this folder's tests."""

from tests.support.browser import browser, demo, visitor  # noqa: F401
