"""The exact request that each answer began with. What many requests share is stored once, by its hash.

Each turn of a thread repeats the earlier ones and their files. So a long prompt is cut into parts, which the
thread numbers and stores once, and the prompt's row lists the numbers.
"""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json
from sqlalchemy import Row, bindparam, delete, insert, select, text

from storage import blobs
from storage.database import Transaction
from storage.prepared import Prepared
from storage.tables import prompt_parts, prompts

WHOLE_BYTES = 2_000  # a prompt up to this size is not worth cutting

_ADD = Prepared(insert(prompts))
_ADD_PART = Prepared(insert(prompt_parts))
_KNOWN = Prepared(
    select(prompt_parts.c.sha256, prompt_parts.c.number).where(prompt_parts.c.thread == bindparam("thread"))
)
# Written out, because a partial index is used only when the query repeats its condition to the letter.
_SHARING = text("thread != ''")


class Result(NamedTuple):
    """What a tool gave the model, in full. The answer's record keeps only its opening."""

    tool: str
    arguments: dict[str, Any]
    content: str | list[dict[str, Any]]


class Prompt(NamedTuple):
    """A request in JSON parts. `messages` has each message with its first block, and then its other blocks."""

    frame: bytes  # the request without its messages: model, rules and tools
    messages: list[bytes]
    speakers: str  # the accounts whose words it holds, each between spaces
    results: list[bytes]


def split(body: Mapping[str, Any], speakers: Iterable[str], results: Sequence[Result]) -> Prompt:
    parts = []
    for message in body["messages"]:
        first, *rest = message["content"]
        parts += [to_json({**message, "content": [first]}), *map(to_json, rest)]
    frame = to_json({**body, "messages": None})
    return Prompt(frame, parts, f" {' '.join(speakers)} ", [to_json(result) for result in results])


def keep(tx: Transaction, org: str, answer: str, prompt: Prompt, thread: str) -> None:
    """Stores an answer's prompt. `thread` names the conversation, among whose prompts the parts are shared."""
    parts, count = prompt.messages + prompt.results, len(prompt.messages)
    row = {"id": answer, "frame": blobs.put(tx, org, prompt.frame), "speakers": prompt.speakers}
    if sum(map(len, parts)) <= WHOLE_BYTES:
        messages, results = _messages(prompt.messages), [from_json(part) for part in prompt.results]
        row |= {"thread": "", "messages": to_json(messages).decode(), "results": to_json(results).decode()}
    else:
        numbers = _share(tx, thread, parts)
        row |= {"thread": thread, "messages": _runs(numbers[:count]), "results": _runs(numbers[count:])}
    _ADD.run(tx, row)


def body_of(tx: Transaction, org: str, answer: str) -> dict[str, Any] | None:
    """The stored request. `to_json` of it gives the bytes that the answer's record has the digest of."""
    if (row := _row(tx, answer)) is None:
        return None
    messages = _messages(_parts(tx, row.thread, row.messages)) if row.thread else from_json(row.messages)
    return {**from_json(blobs.get(tx, org, row.frame)), "messages": messages}


def speakers_of(tx: Transaction, answers: Sequence[str]) -> set[str]:
    found = tx.execute(select(prompts.c.speakers).where(prompts.c.id.in_(answers))).scalars()
    return {speaker for speakers in found for speaker in speakers.split()}


def results_of(tx: Transaction, answer: str) -> list[Result]:
    if (row := _row(tx, answer)) is None:
        return []
    results = map(from_json, _parts(tx, row.thread, row.results)) if row.thread else from_json(row.results)
    return [Result(*result) for result in results]


def forget(tx: Transaction, answers: Sequence[str]) -> None:
    """Deletes the prompts, and every part that no other prompt still lists."""
    gone = tx.execute(delete(prompts).where(prompts.c.id.in_(answers)).returning(prompts.c.thread))
    for thread in set(gone.scalars()) - {""}:
        left = select(prompts.c.messages, prompts.c.results).where(prompts.c.thread == thread, _SHARING)
        listed = {number for row in tx.execute(left) for runs in row for number in _numbers(runs)}
        if unused := set(_known(tx, thread).values()) - listed:
            one = prompt_parts.c.thread == thread, prompt_parts.c.number == bindparam("unused")
            tx.execute(delete(prompt_parts).where(*one), [{"unused": number} for number in unused])


def _row(tx: Transaction, answer: str) -> Row[Any] | None:
    return tx.execute(select(prompts).where(prompts.c.id == answer)).first()


def _messages(parts: Iterable[bytes | str]) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    for part in map(from_json, parts):
        if "role" in part:
            messages.append(part)
        elif messages:
            messages[-1]["content"].append(part)
    return messages


def _known(tx: Transaction, thread: str) -> dict[str, int]:
    return dict(_KNOWN.rows(tx, thread=thread))


def _share(tx: Transaction, thread: str, parts: Sequence[bytes]) -> list[int]:
    """Stores the parts that the thread lacks, and returns the number of each."""
    known, numbers = _known(tx, thread), []
    last = max(known.values(), default=0)
    for part in parts:
        digest = sha256(part).hexdigest()
        if digest not in known:
            known[digest] = last = last + 1
            _ADD_PART.run(tx, {"thread": thread, "number": last, "sha256": digest, "body": part.decode()})
        numbers.append(known[digest])
    return numbers


def _parts(tx: Transaction, thread: str, runs: str) -> list[str]:
    """The listed parts, in order. One that is missing is left out, which the answer's digest then shows."""
    if not (numbers := _numbers(runs)):
        return []
    query = select(prompt_parts.c.number, prompt_parts.c.body).where(
        prompt_parts.c.thread == thread, prompt_parts.c.number.in_(set(numbers))
    )
    bodies = {row.number: row.body for row in tx.execute(query)}
    return [bodies[number] for number in numbers if number in bodies]


def _runs(numbers: Iterable[int]) -> str:
    """Writes numbers as ranges: 1, 2, 3, 7 as `[[1,3],[7,7]]`."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return to_json(runs).decode()


def _numbers(runs: str) -> list[int]:
    return [number for first, last in from_json(runs) for number in range(first, last + 1)]
