"""Task types that somebody is still drafting. Each is theirs alone, and lapses, since it holds a client's letter."""

from collections.abc import Collection
from dataclasses import dataclass

from storage import key_values
from storage.database import Transaction
from storage.serialization import adapter, dump
from tree.deliverables.spec import Spec
from tree.times import DAY, Instant

KEPT_DAYS = 7
MAX_FOR_A_PERSON = 10
_DRAFT, _CONTENT = "task draft ", "task content "


@dataclass(frozen=True, slots=True)
class Draft:
    id: str
    org: str
    owner: str
    node: str  # where it was asked for
    channel: str
    thread: str
    at: Instant
    key: str = ""  # of the task type that it changes
    version: int = 0


@dataclass(frozen=True, slots=True)
class Content:
    said: tuple[str, ...] = ()  # what it is for, and then each correction
    example: str = ""  # cleaned, in base64
    removed: tuple[str, ...] = ()  # what the cleaning took out
    base: Spec | None = None  # of the task type that it changes, as that stood
    plan: str = ""  # as JSON
    spec: Spec | None = None  # none until a plan has passed every test
    is_form: bool = False  # the example is a blank workbook
    kept: tuple[str, ...] = ()  # what such a form holds that its cells do not show


def put(tx: Transaction, draft: Draft, content: Content) -> None:
    ends = draft.at + KEPT_DAYS * DAY
    key_values.put(tx, f"{_DRAFT}{draft.org} {draft.owner} {draft.id}", dump(Draft, draft), ends)
    key_values.put(tx, _CONTENT + draft.id, dump(Content, content), ends)


def _under(tx: Transaction, prefix: str) -> list[Draft]:
    return [adapter(Draft).validate_json(one) for one in key_values.under(tx, _DRAFT + prefix)]


def of(tx: Transaction, org: str, owner: str, now: Instant) -> list[Draft]:
    """The newest first."""
    live = (one for one in _under(tx, f"{org} {owner} ") if one.at + KEPT_DAYS * DAY > now)
    return sorted(live, key=lambda one: -one.at)


def content_of(tx: Transaction, draft: Draft) -> Content:
    content: Content = adapter(Content).validate_json(key_values.get(tx, _CONTENT + draft.id, 0))
    return content


def drop(tx: Transaction, draft: Draft) -> None:
    key_values.drop(tx, f"{_DRAFT}{draft.org} {draft.owner} {draft.id}")
    key_values.drop(tx, _CONTENT + draft.id)


def erase(tx: Transaction, org: str, names: Collection[str]) -> None:
    """Drops the drafts of these people, and those that were begun in these nodes."""
    for draft in _under(tx, f"{org} "):
        if draft.owner in names or draft.node in names:
            drop(tx, draft)
