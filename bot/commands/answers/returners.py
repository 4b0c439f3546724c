"""Finds who shaped an answer besides its asker. A revision may use no right that those who returned it lack."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from storage import requests, reviews
from storage.database import Transaction
from storage.records import prompts
from storage.requests import Request, Turn
from tree.org import Org
from tree.people import Actor


class SentBack(NamedTuple):
    how: str  # "Returned", or "Tried again" if it was cut off
    by: str
    reason: str

    def label(self, org: Org) -> str:
        return f"{self.how} by {org.name_of(self.by)}"


def first_asked(tx: Transaction, request: Request) -> tuple[Request, list[SentBack]]:
    """The asker's own request, and each return since, oldest first. A revision's text is its returner's."""
    found: list[SentBack] = []
    while request.revises and (earlier := requests.get(tx, request.revises)):
        for event in reviews.life(tx, earlier.id):
            if event.answer == earlier.id and event.kind == "returned":
                found.append(SentBack("Returned", event.actor, request.text))
            elif event.answer == earlier.id and event.kind == "retried":
                found.append(SentBack("Tried again", event.actor, "The answer was cut off."))
        request = earlier
    return request, found[::-1]


def returners(org: Org, request: Request, turns: Sequence[Turn]) -> list[Actor]:
    """Those who returned the answers that this request revises. `turns` are its thread's."""
    by_id = {turn.request.id: turn for turn in turns}
    found = []
    while returned := by_id.get(request.revises):
        if returned.reviewer:
            found.append(org.actor(returned.reviewer))
        request = returned.request
    return found


def voices(tx: Transaction, org: Org, turns: Sequence[Turn], speakers: Iterable[str] = ()) -> list[str]:
    """Everyone whose words Claude was given in a thread: who asked, returned an answer or only spoke."""
    returned = {turn.request.revises for turn in turns}
    found = {*speakers, *prompts.speakers_of(tx, [turn.request.id for turn in turns])}
    found |= {turn.request.asker for turn in turns}
    found |= {turn.reviewer for turn in turns if turn.request.id in returned}
    return sorted({person.id for person in map(org.person, found) if person})
