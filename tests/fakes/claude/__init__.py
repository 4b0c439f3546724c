"""A strict, scripted Claude API on loopback, with a model of the prompt cache."""

from tests.fakes.claude.replies import Fail, Say, Use
from tests.fakes.claude.server import FakeClaude

__all__ = ["Fail", "FakeClaude", "Say", "Use"]
