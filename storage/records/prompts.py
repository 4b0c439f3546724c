"""The exact request that each answer began with. What many requests share is stored once, by its hash."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json
from sqlalchemy import insert, select

from storage import blobs
from storage.database import Transaction
from storage.tables import prompts

_ADD = insert(prompts)


class Result(NamedTuple):
    """What a tool gave the model, in full. The answer's record keeps only its opening."""

    tool: str
    arguments: dict[str, Any]
    content: str | list[dict[str, Any]]


class Prompt(NamedTuple):
    frame: bytes  # the request without its messages: model, rules and tools
    messages: str
    speakers: str  # the accounts whose words it holds, each between spaces
    results: str


def split(body: Mapping[str, Any], speakers: Iterable[str], results: Sequence[Result]) -> Prompt:
    frame = to_json({**body, "messages": None})
    return Prompt(
        frame, to_json(body["messages"]).decode(), f" {' '.join(speakers)} ", to_json(results).decode()
    )


def keep(tx: Transaction, org: str, answer: str, prompt: Prompt) -> None:
    tx.execute(_ADD, prompt._asdict() | {"id": answer, "frame": blobs.put(tx, org, prompt.frame)})


def body_of(tx: Transaction, org: str, answer: str) -> dict[str, Any] | None:
    """`to_json` of it gives the bytes that the answer's record has the digest of."""
    row = tx.execute(select(prompts.c.frame, prompts.c.messages).where(prompts.c.id == answer)).first()
    return {**from_json(blobs.get(tx, org, row.frame)), "messages": from_json(row.messages)} if row else None


def results_of(tx: Transaction, answer: str) -> list[Result]:
    stored = tx.execute(select(prompts.c.results).where(prompts.c.id == answer)).scalar()
    return [Result(*result) for result in from_json(stored or "[]")]
