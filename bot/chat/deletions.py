"""Questions that their askers deleted. One that has no answer yet gets none."""

import time

from storage import key_values, requests
from storage.database import Transaction
from storage.requests import DELETED, Request, Turn
from tree.errors import Refused
from tree.times import DAY

KEPT_DAYS = 30  # longer than a request waits for a choice or a confirmation
NOW_READS = DELETED


class Deleted(Refused):
    def __init__(self) -> None:
        super().__init__("Your question was deleted, so I did not answer it.")


def note(tx: Transaction, channel: str, message: str) -> None:
    key_values.put(tx, _key(channel, message), message, time.time() + KEPT_DAYS * DAY)


def note_all(tx: Transaction, gone: list[Request]) -> list[Turn]:
    """Marks unanswered messages of one thread as deleted, and returns the thread as it then is."""
    for one in gone:
        note(tx, one.channel, one.message)
        requests.mark_edited(tx, one.workspace, one.channel, one.message, NOW_READS)
    return requests.thread(tx, gone[0].channel, gone[0].thread)


def is_noted(tx: Transaction, request: Request) -> bool:
    return bool(key_values.get(tx, _key(request.channel, request.message), time.time()))


def noted_in(tx: Transaction, channel: str) -> set[str]:
    return set(key_values.under(tx, _key(channel, "")))


def _key(channel: str, message: str) -> str:
    return f"deleted {channel} {message}"
