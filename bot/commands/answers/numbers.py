"""Lets a document's own number stand wherever a command takes its id."""

import re
from typing import Annotated, TypeVar

from pydantic import AfterValidator, StringConstraints

from bot.commands.base import Command, Picks
from bot.commands.context import Context
from storage import deliverables, requests, reviews
from storage.database import Transaction
from storage.deliverables import Deliverable
from tree.errors import BadUsage

C = TypeVar("C", bound=Command)
_ID = re.compile(r"A-[0-9A-Z]{1,12}", re.IGNORECASE)
_FULL_ID = re.compile(r"A-[0-9A-Z]{12}", re.IGNORECASE)
_REVISION = re.compile(r"(.+)_r([0-9]{1,4})(?:_.*)?", re.IGNORECASE)  # as in the name of its file
_REVIEWING = ("accept", "return", "review", "claim", "pass")


class OrNumber:
    """Marks an argument that takes an answer's id, or a document's number."""


class UnclearDocument(BadUsage):
    """The number could mean more than one document or revision."""


AnswerId = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=200, pattern=r"(?i)^A-[0-9A-Z]{1,12}$|[0-9]"),
    AfterValidator(lambda word: word.upper() if _ID.fullmatch(word) else word),
    OrNumber,
    Picks("answer", "Answer or document"),
]


def with_ids(command: C, ctx: Context) -> C:
    """The command with an id in place of each number.

    A number means the document's latest revision or, to a command of review, the latest that waits.
    """
    ids = {}
    for name in command.model_fields_set:
        word = getattr(command, name)
        if OrNumber not in type(command).model_fields[name].metadata or not word or _FULL_ID.fullmatch(word):
            continue
        if requests.get(ctx.tx, word.upper()) or (name == "subject" and ctx.find(word)):
            continue
        if found := _named(ctx, word, command.words):
            ids[name] = found.id
    return command.model_copy(update=ids) if ids else command


def names_a_document(command: Command, ctx: Context) -> bool:
    """False if its id is neither an id nor a document's number, as in the question "why 95"."""
    field = type(command).model_fields.get("id")
    if not field or OrNumber not in field.metadata:
        return True
    word = with_ids(command, ctx).model_dump(include={"id"})["id"]
    return not word or bool(_ID.fullmatch(word))


def bearing(tx: Transaction, org: str, word: str) -> list[Deliverable]:
    """The revisions that a number or a file's name means, in any project, oldest first."""
    exact = _REVISION.fullmatch(word)
    found = deliverables.numbered(tx, org, word)
    if not found and exact:
        every = deliverables.numbered(tx, org, exact[1])
        found = [one for one in every if one.body.cover.revision == int(exact[2])]
    return found


def _named(ctx: Context, word: str, verb: str) -> Deliverable | None:
    found = bearing(ctx.tx, ctx.org.key, word)
    if verb in _REVIEWING:
        found = sorted(found, key=lambda one: one.waiting)
    latest = {(one.node, one.series, one.number): one for one in found}.values()
    seen = [one for one in latest if ctx.sees(ctx.org.nodes[one.node]) and ctx.reads_sources(one.id)]
    seen = [one for one in seen if ctx.here and one.node == ctx.here.key] or seen
    if len(seen) > 1:
        ways = ", ".join(f"{one.id} in {one.node}" for one in seen[:8])
        raise UnclearDocument(f"More than one document has the number {word}.", f"Give its id: {ways}.")
    if seen and verb == "accept" and len(found) > 1:
        _check_not_overtaken(ctx, seen[0])
    return seen[0] if seen else None


def _check_not_overtaken(ctx: Context, latest: Deliverable) -> None:
    """A revision that replaced a waiting one may not be the one that the reviewer has read."""
    cover = latest.body.cover
    if latest.waiting and reviews.of(ctx.tx, latest.body.previous).state == "superseded":
        raise UnclearDocument(
            f"Not accepted: {cover.number} was revised while it waited, and is now at revision {cover.revision}.",
            f"Read it with `answer {latest.id}`, and then `accept {latest.id}`.",
        )
