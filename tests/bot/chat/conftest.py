"""The fixtures of this folder's tests."""

from tests.support.platforms import brisk, either, idle, office, serve, server, teams, teams_acme  # noqa: F401
