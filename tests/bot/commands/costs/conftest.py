"""The fixtures of this folder's tests."""

from tests.support.costs import spend  # noqa: F401
