"""Stopping the live test part-way, so that it still deletes what it posted and says what it found."""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from bot.programs.doctor.findings import REPORT_IT, Finding, tried

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


async def run_until_signal(work: Coroutine[Any, Any, None], on_stop: Callable[[], None]) -> bool:
    """Runs `work` until a signal, and says if it finished. Only a second Ctrl-C cuts its cleaning up short."""
    loop, task = asyncio.get_running_loop(), asyncio.create_task(work)

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        loop.call_soon_threadsafe(cancel_once)

    def cancel_once() -> None:
        if not task.cancelling():
            task.cancel()
            on_stop()

    catchable = _SIGNALS if threading.current_thread() is threading.main_thread() else []
    before = {one: signal.signal(one, stop) for one in catchable if signal.getsignal(one) != signal.SIG_IGN}
    try:
        await asyncio.wait([task])
    finally:
        for one, handler in before.items():
            signal.signal(one, handler)
    if task.cancelled():
        return False
    task.result()
    return True


async def step(findings: list[Finding], check: str, work: Awaitable[str], remedy: str = REPORT_IT) -> Finding:
    """Adds a check's finding. It ends even if the test is stopped: only a post's reply says what to delete."""
    task = asyncio.create_task(tried(check, work, remedy))
    try:
        return await asyncio.shield(task)
    finally:
        findings.append(await task)
