"""Tells the asker within a second that their request is being worked on, unless it is done by then."""

import asyncio
import time

from bot.messages import Message
from bot.runtime.exit import CheckedDraft, Exit
from storage import outbox
from storage.database import Transaction
from storage.requests import Request
from tree.readers import About

PATIENCE_SECONDS = 0.8


def whisper_thread(request: Request) -> str:
    """Only Teams shows a thread that has no replies yet. Elsewhere a private message in one goes unseen."""
    shown = request.in_thread or request.direct or request.channel.startswith("teams:")
    return request.thread if shown else ""


def tell_asker(tx: Transaction, request: Request, message: Message, about: About) -> None:
    """Queues a reply that only the asker sees, where they asked."""
    outbox.add(
        tx,
        request.org,
        message.stored(),
        time.time(),
        about=about,
        channel=request.channel,
        thread=whisper_thread(request),
        reader=request.asker,
        direct=request.direct,
    )


class Progress:
    def __init__(self, exit: Exit, request: Request) -> None:
        self.exit, self.request = exit, request
        self.draft: CheckedDraft | None = None
        self.late = False
        self.shown = ""  # the message that shows progress, known here even if it could not be stored
        self._timer = asyncio.get_running_loop().call_later(PATIENCE_SECONDS, self._run_late)
        self._telling: asyncio.Task[None] | None = None

    def go_public(self, draft: CheckedDraft) -> None:
        """Until the request has passed its checks, nothing about it may appear in the channel."""
        self.draft = draft
        if self.late:
            draft.begin(announce=False)

    def told(self) -> None:
        """The asker has been told that they must wait, which is all that the timer would have done."""
        self.late = True
        self.stop()

    def stop(self) -> None:
        self._timer.cancel()

    def _run_late(self) -> None:
        self.late = True
        if self.draft:
            self.draft.begin(announce=True)
        else:
            self._telling = asyncio.create_task(self.exit.hint(self.request))
