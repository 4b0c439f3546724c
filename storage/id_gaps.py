"""The ids that a restore passes over, since people may still type those that were given out after the backup."""

from storage import key_values
from storage.database import Transaction

GAP = 1_000


def leave(tx: Transaction, org: str, highest: dict[str, int]) -> None:
    """`highest` has the last number that is known to be used in each series, such as P or R."""
    for series, number in highest.items():
        key_values.put(tx, _id(org, series), str(max(number, end_of(tx, org, series)) + GAP))


def end_of(tx: Transaction, org: str, series: str) -> int:
    """The last number that was passed over, or 0."""
    return int(key_values.get(tx, _id(org, series), 0) or 0)


def _id(org: str, series: str) -> str:
    return f"id gap {org} {series}"
