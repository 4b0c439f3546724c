"""The fixtures of this folder's tests."""

from tests.support.program import server, serving  # noqa: F401
