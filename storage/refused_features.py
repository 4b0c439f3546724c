"""Remembers what a service has refused to do, so that every process does without it for a while."""

from storage import key_values
from storage.database import Transaction
from tree.service_accounts import Identity
from tree.times import DAY, Instant

_PREFIX = "refused feature "


def switch_off(tx: Transaction, feature: str, now: Instant, lasting: bool = False) -> None:
    """Turns a feature off for a day or, if `lasting`, for good: some faults show only in the self-test."""
    key_values.put(tx, _PREFIX + feature, feature, None if lasting else now + DAY)


def switch_on(tx: Transaction, feature: str) -> None:
    key_values.drop(tx, _PREFIX + feature)


def note(tx: Transaction, feature: str, works: bool, now: Instant, lasting: bool = False) -> None:
    if works:
        switch_on(tx, feature)
    else:
        switch_off(tx, feature, now, lasting)


def is_off(tx: Transaction, feature: str, now: Instant) -> bool:
    return bool(key_values.get(tx, _PREFIX + feature, now))


def switched_off(tx: Transaction, now: Instant) -> list[str]:
    return sorted(feature for feature in key_values.under(tx, _PREFIX) if is_off(tx, feature, now))


def structured_replies(model: str) -> str:
    return f"structured replies from {model}"


def server_tool(tool: str, org: str, account: Identity | None) -> str:
    """The name of the feature: one of Claude's own tools, or its structured replies, on one account."""
    if account and account.home:
        return f"{tool} on the Claude account of {account.home} in {org}"
    return f"{tool} on the default Claude key"
