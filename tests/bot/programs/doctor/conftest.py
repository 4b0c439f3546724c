"""The fixtures of this folder's tests."""

from tests.support.doctor import chat_only, doctor, on_slack  # noqa: F401
