"""Lays a request out as its thread was last sent, so that the prompt cache is read and not written again.

Claude's earlier steps go back where they stood, and a task type that starts late follows the thread in place of
coming before it. A step's thinking is valid only after the very same prefix, so places are found by digest.
"""

import re
from collections.abc import Sequence
from hashlib import sha256

from pydantic_core import to_json

from bot.json_object import Json
from bot.prompt import cache_breakpoints
from bot.prompt.builder import Brief
from bot.prompt.warm_threads import KeptStep, SentThread, WarmThreads
from bot.requests.earlier_files import EarlierFiles
from bot.tool_calls.earlier_reads import EarlierReads, kept_step
from storage.answers import Usage
from storage.requests import Request
from tree.compiler import tokens
from tree.service_accounts import Identity
from tree.times import Instant

SHORT_THREAD_TOKENS = 1_000
# The models that take a system message after a user's, on Anthropic's own API.
_TAKES_LATE_RULES = re.compile(r"claude-(opus-4-8|(opus|fable)-5|(sonnet|haiku)-5-[5-9])(-|$)")


class _Place:
    """A running digest of a request."""

    def __init__(self, frame: int) -> None:
        self._hash = sha256(str(frame).encode())

    def after(self, message: Json) -> bytes:
        self._hash.update(to_json(message))
        return self._hash.digest()


class ThreadPrompt:
    """The layout of one loop's request."""

    def __init__(
        self, threads: WarmThreads, request: Request, account: Identity | None, now: Instant
    ) -> None:
        self.threads, self.org, self.account = threads, request.org, account
        self.key = request.channel, request.thread
        self.before = threads.warm(self.key, now)
        self.lifetime = self.before.lifetime if self.before else threads.lifetime(self.org)
        self.messages: list[Json] = []  # as they were sent, but for cache breakpoints
        self.rearranged = False  # it holds earlier steps or a late task type
        self.described: dict[str, str] = {}

    def folder(self, names: Sequence[str]) -> Sequence[str]:
        """The folder's names for the head of the thread. Ones that come late are not worth its cache entry."""
        self.unlisted = not names or bool(self.before and self.before.unlisted)
        return () if self.unlisted else names

    async def arranged(self, brief: Brief, body: Json, reads: EarlierReads, files: EarlierFiles) -> Json:
        self.tools = to_json(body.get("tools", ())).decode()
        system, late = self._split(brief)
        self.frame = self._frame(brief, system)
        self.frame_tokens = tokens(self.tools) + sum(tokens(block["text"]) for block in system)
        self.messages = body["messages"]
        if self.before and self.before.frame == self.frame and (late or self.before.steps):
            self.messages = await self._as_before(self.before, late, reads, files)
            self.rearranged = len(self.messages) > len(body["messages"])
        else:
            self.messages = await files.all_settled(self.messages)
        laid_out = body | {"system": system, "messages": self.messages}
        return cache_breakpoints.for_thread(laid_out, self.lifetime)

    def note(self, later: list[Json], at: Instant, usage: Usage) -> None:
        """Remembers the loop's last call, made `at`. `later` are the messages that its steps had added."""
        steps: dict[bytes, KeptStep] = {}
        task_at = b""
        if later or self.rearranged:
            messages, place, here = [*self.messages, *later], _Place(self.frame), b""
            for message, following in zip(messages, [*messages[1:], None], strict=True):
                if message["role"] == "system":
                    task_at = here
                elif following and _calls_tools(message) and (step := kept_step(message, following)):
                    steps[here] = step
                here = place.after(message)
        size = usage.input + usage.cache_read + usage.cache_write_5m + usage.cache_write_1h
        size = max(0, size - self.frame_tokens)
        sent = SentThread(at, self.lifetime, self.frame, size, steps, task_at, self.unlisted, self.described)
        self.threads.note(self.org, self.key, sent)

    def forget(self) -> None:
        self.threads.forget(self.key)

    def _split(self, brief: Brief) -> tuple[list[Json], Json | None]:
        """The system blocks, and the task type's layer as a message if the rest is what the thread last had."""
        before, layers = self.before, brief.compiled.layers
        task = next((at for at, layer in enumerate(layers, 1) if layer.home.kind == "task"), None)
        if not (before and task and _TAKES_LATE_RULES.match(brief.model)):
            return brief.system, None
        if self.account and self.account.provider:
            return brief.system, None
        rest = [block for at, block in enumerate(brief.system) if at != task]
        # Before a short thread the layer costs less, since other threads may have put it in the cache.
        pays = before.task_at or before.tokens > max(layers[task - 1].tokens, SHORT_THREAD_TOKENS)
        if not pays or self._frame(brief, rest) != before.frame:
            return brief.system, None
        layer = brief.system[task]
        rest[len(layers) - 1] = rest[len(layers) - 1] | {"cache_control": layer["cache_control"]}
        return rest, {"role": "system", "content": [{"type": "text", "text": layer["text"]}]}

    def _frame(self, brief: Brief, system: list[Json]) -> int:
        texts = (block["text"] for block in system)
        return hash((self.account, brief.model, brief.effort, self.tools, *texts))

    async def _as_before(
        self, before: SentThread, late: Json | None, reads: EarlierReads, files: EarlierFiles
    ) -> list[Json]:
        *earlier, last = self.messages
        found, place = [], _Place(self.frame)
        for message in earlier:
            found.append(await files.settled(message))
            here = place.after(found[-1])
            if late and here == before.task_at:
                found.append(late)
                here, late = place.after(late), None
            while (step := before.steps.get(here)) and (results := await reads.repeat(step)):
                found += [step.message, results]
                place.after(step.message)
                here = place.after(results)
        return [*found, await files.settled(last), *([late] if late else [])]


def _calls_tools(message: Json) -> bool:
    return any(block["type"] == "tool_use" for block in message["content"])
