"""Keeps what Claude read for a thread's earlier answers in the thread, if the same calls give the same now.

Each call is decided for the present asker, run again and logged. So a changed file, a lost right or a new reader
ends the repeat by the same code that would stop a new call, and no result has to be stored for it.
"""

import time
from hashlib import sha256
from typing import NamedTuple

from pydantic_core import to_json

from bot.json_object import Json
from bot.prompt.warm_threads import KeptStep
from bot.tool_calls.attachments import Unasked
from bot.tool_calls.context import CallContext, call_context
from bot.tool_calls.executor import ToolExecutor
from bot.tool_calls.permission import ResolvedCall
from bot.tool_calls.together import only_reading
from bot.tools import file_access
from bot.tools.base import Result
from bot.tools.search_results import placed
from storage.tool_journal import Step
from tree.access import Decision

# Past any of these no more is repeated, so that the new question is neither held up nor short of room.
MAX_CALLS, MAX_SECONDS, SHARE_OF_ROOM = 30, 3.0, 0.5


class _Repeated(NamedTuple):
    call: ResolvedCall
    decision: Decision
    result: Result
    failed: bool


def kept_step(message: Json, results: Json) -> KeptStep | None:
    """The step, if all its calls may be made again. A query that posts a file may not."""

    def is_repeatable(block: Json) -> bool:
        if block["type"] == "tool_use":
            return bool(only_reading(block["name"], block["input"]))
        return block["type"] in ("text", "thinking", "redacted_thinking")

    return KeptStep(message, _digest(results)) if all(map(is_repeatable, message["content"])) else None


class EarlierReads:
    """Repeats steps for one loop, and adds them to what it has read `unasked`."""

    def __init__(self, executor: ToolExecutor, unasked: Unasked) -> None:
        self.executor, self.unasked = executor, unasked
        self.calls, self.deadline = 0, time.monotonic() + MAX_SECONDS

    async def repeat(self, step: KeptStep) -> Json | None:
        """Returns the message of results, if it is what it was. If not, the calls leave no trace."""
        executor, content = self.executor, step.message["content"]
        uses = [block for block in content if block["type"] == "tool_use"]
        self.calls += len(uses)
        if self.calls > MAX_CALLS or time.monotonic() > self.deadline:
            return None
        await executor.look_ahead([(use["name"], use["input"]) for use in uses])
        now = await executor.db.read(
            lambda tx: call_context(tx, executor.request, executor.journal, bool(executor.attachments))
        )
        undo, done, results = executor.workspace.checkpoint(), [], []
        for use in uses:
            if not (one := await self._run(now, use)):
                break
            done.append(one)
            given = {"content": one.result.content, "is_error": one.failed}
            results.append({"type": "tool_result", "tool_use_id": use["id"], **given})
        message = {"role": "user", "content": placed(results, content)}
        if _digest(message) != step.results or not self._leaves_room():
            undo()
            return None
        for call, decision, result, failed in done:
            self.unasked.calls.append(
                await executor.log(call.tool, decision, call.arguments, result.plain, failed)
            )
            self.unasked.steps.append(
                Step(call.tool, call.shown, result.text, passages=result.passages, query=result.query)
            )
        return message

    async def _run(self, now: CallContext, use: Json) -> _Repeated | None:
        """None if the call is not allowed outright, or if it reached a project that the thread had not."""
        executor, call = self.executor, only_reading(use["name"], use["input"])
        if not (call and (allowed := executor.allowed(now, call))):
            return None
        ran = await executor.together.in_turn(now.at.org, call)
        return _Repeated(*allowed, *ran) if executor.workspace.drawn <= {*executor.drawn.keys} else None

    def _leaves_room(self) -> bool:
        if not self.executor.workspace.used_files:
            return True
        files = self.executor.workspace.files
        return (
            files.characters <= file_access.MAX_CHARACTERS * SHARE_OF_ROOM
            and files.pictures <= file_access.MAX_UNASKED * SHARE_OF_ROOM
            and files.media_bytes <= file_access.MAX_MEDIA_BYTES * SHARE_OF_ROOM
        )


def _digest(message: Json) -> bytes:
    return sha256(to_json(message)).digest()
