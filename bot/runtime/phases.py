"""Takes a command through the gate, any slow work, and the gate again, for chat and the command line alike."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any

from bot.commands.base import Command
from bot.commands.slow import Finishing, Phase, Slow, SlowContext, WorkRefused
from bot.messages import Reply
from tree.errors import Refused


async def run_phases(
    command: Command,
    through_gate: Callable[[Phase], Awaitable[Reply | Slow[Any]]],
    do_work: Callable[[Slow[Any]], Awaitable[object]],
    take_turn: Callable[[tuple[str, ...]], AbstractAsyncContextManager[object]] | None = None,
) -> Reply:
    """Alternates between the gate and slow work until the gate gives a reply.

    `take_turn` locks the first `turn` that work asks for, until the end.
    """
    phase: Phase = command
    async with AsyncExitStack() as held:
        while isinstance(outcome := await through_gate(phase), Slow):
            if outcome.turn and take_turn:
                await held.enter_async_context(take_turn(outcome.turn))
                take_turn = None
                continue  # the same phase again, since what it decided before its turn may be stale
            try:
                phase = Finishing(outcome.command, await do_work(outcome))
            except Refused as refusal:
                phase = WorkRefused(slow=outcome, refusal=refusal)
    return outcome


def run_phases_blocking(
    command: Command, through_gate: Callable[[Phase], Reply | Slow[Any]], slow_ctx: SlowContext
) -> Reply:
    """Runs `run_phases` in this thread with no event loop, so that work may start its own and Ctrl-C stops it."""

    async def gate_here(phase: Phase) -> Reply | Slow[Any]:
        return through_gate(phase)

    async def work_here(slow: Slow[Any]) -> object:
        return slow.work(slow_ctx)

    try:
        run_phases(command, gate_here, work_here).send(None)  # nothing in it waits, so one step ends it
    except StopIteration as ended:
        reply: Reply = ended.value
        return reply
    raise RuntimeError("A phase waited, with no event loop to wake it")
