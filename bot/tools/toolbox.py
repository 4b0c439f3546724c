"""Routes one request's tool calls. Those that block are decided first, run in a thread and logged after."""

import asyncio
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from bot.claude.outcome import EndTurn
from bot.prompt.builder import file_text
from bot.prompt.tool_specs import TASK_TOOLS, Json
from bot.runtime.runtime import Runtime
from bot.tools.builtin import Arguments, decided, denial, logged, use_tool
from bot.tools.calculate import calculate
from bot.tools.people_edits import KEEP_THEM, Edited, edits_in, versions_in
from bot.tools.task_types import TaskTools
from storage import orgs
from storage.answers import FileRead, ToolCall
from storage.requests import Attachment, Request
from tree.access import Decision
from tree.errors import Refused
from tree.org import Org

if TYPE_CHECKING:
    from bot.tools.files import Files, Found

MAX_ATTACHMENTS = 10

_FILE_TOOLS = ("files_list", "files_search", "files_read")
_TASK_TOOLS = {tool.wire_name: tool.name for tool in TASK_TOOLS}
_ANSWERING = Decision("allow", "It is a way of answering.")


class Toolbox:
    tasks: TaskTools

    def __init__(
        self, runtime: Runtime, request: Request, attachments: Sequence[Attachment], speakers: Collection[str]
    ) -> None:
        self.speakers = speakers
        self.runtime, self.db, self.request, self.attachments = runtime, runtime.db, request, attachments
        self.shown: list[str] = []  # the text that the file tools gave Claude
        self.edited: list[Edited] = []

    @cached_property
    def files(self) -> "Files":
        from bot.tools.files import Files, by_path  # most requests touch no file

        return Files(self.runtime.threads, self.request, by_path(self.attachments))

    @property
    def used_files(self) -> bool:
        return "files" in vars(self)

    @property
    def read(self) -> tuple[FileRead, ...]:
        return tuple(self.files.gaps.read) if self.used_files else ()

    @property
    def caveats(self) -> list[str]:
        return self.files.gaps.warnings() if self.used_files else []

    async def use(
        self, wire_name: str, arguments: Json, confirmed: Decision | None
    ) -> tuple[ToolCall, str | list[Json]]:
        if wire_name in _TASK_TOOLS:
            return await self._task(_TASK_TOOLS[wire_name], arguments)
        if wire_name in _FILE_TOOLS:
            call, found = await self._file(wire_name, arguments, confirmed)
            return call, found.blocks if found.media else found.text
        if wire_name == "calculate":
            return await self._calculate(arguments, confirmed)
        return await self.db.write(
            lambda tx: use_tool(tx, self.request, wire_name, arguments, confirmed, self.speakers)
        )

    async def _calculate(self, arguments: Json, confirmed: Decision | None) -> tuple[ToolCall, str]:
        request = self.request
        org = await self.db.read(lambda tx: orgs.load(tx, request.org))
        name, decision = decided(org, request, "calculate", confirmed)
        result, failed = denial(decision), True
        if decision:
            try:
                expression = Arguments(arguments).text("expression")
                result, failed = await asyncio.to_thread(calculate, expression), False
            except Refused as refusal:
                result = str(refusal)
        call = await self.db.write(lambda tx: logged(tx, request, name, decision, arguments, result, failed))
        return call, result

    async def attached(self) -> tuple[list[ToolCall], list[Json]]:
        """Reads the start of the thread's latest attachments, as if Claude had asked to."""
        paths = list(self.files.attached) if self.attachments else []
        calls, blocks = [], []
        for path in paths[:-MAX_ATTACHMENTS]:
            self.files.gaps.skipped(path, f"Only the latest {MAX_ATTACHMENTS} attachments are read unasked.")
            blocks.append(
                {"type": "text", "text": file_text(path, "Not opened. Use files_read if it matters.")}
            )
        for path in reversed(paths[-MAX_ATTACHMENTS:]):  # the newest has first claim on the room
            call, found = await self._file("files_read", {"path": path})
            calls.append(call)
            blocks[:0] = (
                [{"type": "text", "text": file_text(path, found.text)}] if call.failed else found.blocks
            )
        if self.request.task and (edits := await self._edits()):
            calls.append(edits[0])
            blocks.append({"type": "text", "text": edits[1]})
        return calls, blocks

    async def _edits(self) -> tuple[ToolCall, str] | None:
        """People's edits to the thread's documents. They are files' text, so policy and the log apply."""
        request = self.request
        org, documents = await self.db.read(lambda tx: (orgs.load(tx, request.org), versions_in(tx, request)))
        name, decision = decided(org, request, "files_read", None)
        if not (documents and decision):
            return None
        self.edited = await self.runtime.threads.run(
            lambda: [
                one for some in documents for one in edits_in(self.runtime.threads, org, request.node, some)
            ]
        )
        if not self.edited:
            return None
        text = "\n".join([KEEP_THEM, *(one.text for one in self.edited)])
        arguments = {"edits": [some[-1].filing.path for some in documents if some]}
        call = await self.db.write(lambda tx: logged(tx, request, name, decision, arguments, text, False))
        return call, text

    async def _file(
        self, wire_name: str, arguments: Json, confirmed: Decision | None = None
    ) -> tuple[ToolCall, "Found"]:
        from bot.tools.files import Found

        request, files, failed = self.request, self.files, False
        org = await self.db.read(lambda tx: orgs.load(tx, request.org))
        name, decision = decided(org, request, wire_name, confirmed)
        try:
            if not decision:
                raise Refused(denial(decision))
            found = await self.runtime.threads.run(lambda: files.run(org, name, Arguments(arguments)))
        except Refused as refusal:
            found, failed = Found(str(refusal)), True
            if name != "files.list" and isinstance(
                path := arguments.get("path", "The project's folder"), str
            ):
                files.gaps.missed(path, refusal.cause + _remedy(org, request, name, decision))
        self.shown.append(found.text)
        call = await self.db.write(
            lambda tx: logged(tx, request, name, decision, arguments, found.text, failed)
        )
        return call, found

    async def _task(self, name: str, arguments: Json) -> tuple[ToolCall, str]:
        try:
            (result, enough), failed = (
                await self.runtime.threads.run(lambda: self.tasks.run(name, Arguments(arguments))),
                False,
            )
        except Refused as refusal:
            result, enough, failed = str(refusal), False, True
        call = await self.db.write(
            lambda tx: logged(tx, self.request, name, _ANSWERING, arguments, result, failed)
        )
        if enough:
            raise EndTurn(call)
        return call, result


def _remedy(org: Org, request: Request, tool: str, decision: Decision) -> str:
    """What to do about a tool that a policy merely does not list."""
    for above in org.path(org.nodes[request.node]):
        if decision.reason.startswith(f"{above.label} does not list"):
            return f" To change that, propose it with: policy add allow {tool} {above.key}"
    return ""
