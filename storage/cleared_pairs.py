"""Pairs of wordings in which Claude saw no conflict while both were only proposed.

When one of the two is approved, the other then needs no second look. Losing these costs a call, and nothing else.
"""

from collections.abc import Collection

from storage import key_values
from storage.database import Transaction
from tree.times import DAY, Instant

KEPT_DAYS = 90


def add(tx: Transaction, org: str, wording: str, others: Collection[str], now: Instant) -> None:
    """Records that a wording was cleared against the others. Each wording is a digest."""
    key_values.put(tx, _key(org, wording), " ".join(others), now + KEPT_DAYS * DAY)


def among(tx: Transaction, org: str, wordings: Collection[str], now: Instant) -> dict[str, str]:
    """For each of these wordings, those that it was cleared against, with spaces between them."""
    found = key_values.get_many(tx, [_key(org, wording) for wording in wordings], now)
    return {key.rpartition(" ")[2]: others for key, others in found.items()}


def _key(org: str, wording: str) -> str:
    return f"cleared {org} {wording}"
