"""Tells Claude, after each earlier answer, which of the files that it opened for it have changed or gone since.

An answer's figures stay in the thread when its reading does not, and Claude could repeat them as current.
"""

import asyncio
import time
from collections import deque
from collections.abc import Iterable, Sequence
from hashlib import sha256

from bot.json_object import Json
from bot.prompt.builder import Line, line_text
from bot.tool_calls.executor import ToolExecutor
from bot.tool_calls.together import MAX_AT_ONCE
from storage.answers import FileRead
from storage.file_paths import shown
from tree.errors import Refused
from tree.org import Org

MAX_SECONDS = 3.0  # in all, so that slow storage does not hold the question up
CHANGED = "has changed since Claude read it"
GONE = "is gone or cannot be read now"
UNCHECKED = "could not be checked"
_TOLD = {
    CHANGED: "Changed since you read it: {}. Figures from it in your answers are out of date: open it again.",
    GONE: "Gone, or not readable now: {}. Give nothing from it as current, and say so if it matters.",
    UNCHECKED: "Not checked for changes: {}. Open it again before you repeat or use its figures.",
}


class EarlierFiles:
    """Settles one loop's notes of the files that were opened. It is given the messages in their order."""

    def __init__(self, executor: ToolExecutor, org: Org, lines: Sequence[Line]) -> None:
        self._executor, self._org = executor, org
        self._notes = deque(line for line in lines if line.opened)
        self._digests: dict[str, str] = {}  # of the files as they are now. Empty for one that is gone
        self._seconds = MAX_SECONDS
        self.stale: dict[str, str] = {}  # by name, what became of each file since it was last read

    async def all_settled(self, messages: Sequence[Json]) -> list[Json]:
        await self._look(read for note in self._notes for read in note.opened)
        return [await self.settled(message) for message in messages]

    async def settled(self, message: Json) -> Json:
        """The message, with each of its notes brought up to date, or left out if its reading stands above."""
        if not self._notes or message["role"] != "user":
            return message
        words, *others = message["content"]
        done, rest = "", words["text"]
        while self._notes and (plain := f"{line_text(self._notes[0], '')}\n\n") in rest:
            before, _, rest = rest.partition(plain)
            done += before + await self._text(self._notes.popleft())
        return message | {"content": [words | {"text": done + rest}, *others]}

    async def _text(self, note: Line) -> str:
        for read in note.opened:
            self.stale.pop(read.name, None)
        if not (unseen := [read for read in note.opened if not self._stands_above(read)]):
            return ""
        await self._look(unseen)
        states = {read.name: self._state(read) for read in unseen}
        self.stale |= {name: state for name, state in states.items() if state in (CHANGED, GONE)}
        said = [
            told.format(names)
            for state, told in _TOLD.items()
            if (names := "; ".join(shown(name)[:200] for name in states if states[name] == state))
        ]
        return line_text(note._replace(text="\n".join([note.text, *said])), "") + "\n\n"

    def _stands_above(self, read: FileRead) -> bool:
        """Whether the calls that were made again for the warm cache gave all of it, unchanged."""
        return any(
            (now.name, now.sha256) == (read.name, read.sha256)
            and {*now.pages} >= {*read.pages}
            and now.queried >= read.queried
            for now in self._executor.workspace.read
        )

    def _state(self, read: FileRead) -> str:
        if (now := self._digests.get(read.name)) is None:
            return UNCHECKED
        return "" if now == read.sha256 else CHANGED if now else GONE

    async def _look(self, reads: Iterable[FileRead]) -> None:
        """Hashes the files, the latest first, for as long as there is time."""
        names = [name for name in dict.fromkeys(read.name for read in reads) if name not in self._digests]
        if not names or self._seconds <= 0:
            return

        async def take_turns() -> None:
            while names:
                await self._look_at(names.pop())

        started = time.monotonic()
        try:
            async with asyncio.timeout(self._seconds):
                await asyncio.gather(*(take_turns() for _ in names[:MAX_AT_ONCE]))
        except TimeoutError:
            self._seconds = 0
        self._seconds -= time.monotonic() - started

    async def _look_at(self, name: str) -> None:
        self._digests[name] = await self._executor.runtime.threads.run(lambda: self._digest(name))

    def _digest(self, name: str) -> str:
        """Reads apart from the answer's record, since Claude is given none of the file's words."""
        workspace = self._executor.workspace.apart(self._org)
        key, _, path = name.partition(": ")
        try:
            if key in self._executor.drawn.keys:
                return sha256(workspace.projects.folder(key)[1].read(path).data).hexdigest()
            return sha256(workspace.files.folder().read(name).data).hexdigest()
        except Refused:
            return ""


def stale_warnings(stale: dict[str, str], read_now: Iterable[FileRead]) -> list[str]:
    """For the card. Code says it, so it does not rest on Claude passing it on."""
    again = {read.name for read in read_now}
    return [
        f"{shown(name)[:200]} {state}. Earlier answers used it, and it was not read again for this one."
        for name, state in stale.items()
        if name not in again
    ]
