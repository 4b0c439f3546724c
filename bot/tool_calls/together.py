"""Runs calls that change nothing at the same time, ahead of their turns.

Each runs in a workspace of its own. In its turn it is decided again, and its result is used only if that is what
it would have given then. So Claude, the log and the answer's record get what calls made one by one would give.
"""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from bot.json_object import Json
from bot.runtime.threads import ThreadPool
from bot.tool_calls.workspace import Workspace
from bot.tools import catalogue
from bot.tools.base import Result, Tool
from tree.errors import Refused
from tree.org import Org

MAX_AT_ONCE = 5  # each holds a thread, and a whole file in memory


class Call(NamedTuple):
    tool: type[Tool]
    arguments: Json


class Ran(NamedTuple):
    result: Result
    failed: bool


def only_reading(wire_name: str, arguments: Json) -> Call | None:
    """The call, if it may be made early or again."""
    tool = catalogue.called(wire_name)
    return Call(tool, arguments) if tool and tool.is_repeatable(arguments) else None


async def run_call(threads: ThreadPool, workspace: Workspace, call: Call) -> Ran:
    def run() -> Result:
        return workspace.newer.told(workspace, call.tool.build(call.arguments).run(workspace))

    try:
        return Ran(await threads.run(run), False)
    except Refused as refusal:
        call.tool.on_failure(workspace, call.arguments, refusal.cause)
        return Ran(Result(str(refusal)), True)


class _Early(NamedTuple):
    call: Call
    revision: int  # of the org that allowed it
    workspace: Workspace
    ran: Ran


class Together:
    """Runs the allowed calls of one loop."""

    def __init__(self, threads: ThreadPool, workspace: Workspace) -> None:
        self._threads, self._workspace = threads, workspace
        self._early: list[_Early] = []

    def has_run(self, call: Call) -> bool:
        return any(early.call.arguments is call.arguments for early in self._early)

    async def start(self, org: Org, calls: Sequence[Call]) -> None:
        """Runs the first few of these calls, each of which `org` allows."""
        calls = calls[:MAX_AT_ONCE]
        if len(calls) < 2:
            return
        apart = [self._workspace.apart(org) for _ in calls]
        ran = await asyncio.gather(*map(run_call, [self._threads] * len(calls), apart, calls))
        self._early = [
            _Early(call, org.revision, own, result)
            for call, own, result in zip(calls, apart, ran, strict=True)
        ]

    async def in_turn(self, org: Org, call: Call) -> Ran:
        """Returns a call's result, and leaves in the workspace what it read."""
        workspace = self._workspace.as_of(org)
        early = next((one for one in self._early if one.call.arguments is call.arguments), None)
        self._early = [one for one in self._early if one is not early]
        if early and early.revision == org.revision and workspace.take_in(early.workspace):
            return early.ran
        return await run_call(self._threads, workspace, call)
