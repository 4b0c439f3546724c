"""Sends the notices in the outbox, in order for each destination, and keeps one until it can be sent."""

import asyncio
import logging
import time
from functools import partial

from bot.chat.platform import ChatError
from bot.jobs.withheld import withhold
from bot.runtime.background import BackgroundTasks
from bot.runtime.exit import Exit
from storage import outbox
from storage.database import Transaction, Unavailable
from storage.outbox import Notice
from tree.readers import Withheld

LONGEST_WAIT_SECONDS = 600

log = logging.getLogger(__name__)


def backoff(tries: int) -> float:
    return float(min(0.5 * 2 ** min(tries, 20), LONGEST_WAIT_SECONDS))


def destination(notice: Notice) -> str:
    return notice.reader or notice.channel


class OutboxSender:
    def __init__(self, exit: Exit, tasks: BackgroundTasks) -> None:
        self.exit, self.db, self.tasks = exit, exit.db, tasks
        self.rounds: set[str] = set()

    def send(self, due: list[Notice], wake: asyncio.Event) -> None:
        batches: dict[str, list[Notice]] = {}
        for notice in due:
            batches.setdefault(destination(notice), []).append(notice)
        for place, batch in batches.items():
            if place not in self.rounds:
                self.rounds.add(place)
                self.tasks.start(self._round(place, batch, wake))

    async def _round(self, place: str, batch: list[Notice], wake: asyncio.Event) -> None:
        try:
            for notice in batch:
                await self.deliver(notice)
            wake.set()
        finally:
            self.rounds.remove(place)

    async def deliver(self, queued: Notice) -> None:
        """Reads the notice again first: it may have been rewritten or erased while others were sent."""
        notice = await self.db.write(lambda tx: outbox.take(tx, queued))
        if notice is None:
            return
        try:
            channel, posted = await self.exit.notice(notice)
        except Withheld as withheld:
            await self.db.write(partial(withhold, notice=notice, why=withheld))
        except Unavailable:
            raise
        except Exception as error:
            await self.db.write(partial(_failed, notice=notice, error=error))
        else:
            await self.db.write(lambda tx: outbox.sent(tx, notice, channel, posted, time.time()))


def _failed(tx: Transaction, notice: Notice, error: Exception) -> None:
    """Only a notice whose message or reader no longer exists is given up. Anything else can be mended."""
    now = time.time()
    problem = error.code if isinstance(error, ChatError) else type(error).__name__
    log.warning("Could not send notice %s: %s", notice.key, problem)
    if isinstance(error, ChatError) and not error.retryable:
        if notice.is_whisper:
            outbox.send_directly(tx, notice)
            return
        if error.gone:
            outbox.sent(tx, notice, notice.channel, notice.posted, now)
            return
    outbox.postpone(tx, notice, now + backoff(notice.tries), problem)
