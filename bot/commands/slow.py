"""Work that may not hold a transaction open: a command authorizes it, and a thread then does it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bot.commands.base import Command
from bot.commands.replay import Replay
from bot.messages import Message, Reply
from storage.quotes import own_words
from storage.requests import Attachment
from tree.errors import Refused

if TYPE_CHECKING:
    from storage.documents.reader import Reader


class Remark(NamedTuple):
    """A message in a thread."""

    id: str
    at: float
    speaker: str
    words: str  # without what it quotes
    shown: str  # all of it on one line, with its files' names

    @classmethod
    def of(cls, id: str, at: float, speaker: str, text: str, files: Iterable[Attachment]) -> "Remark":
        shown = " ".join([*text.split(), *(f"(attached: {file.name})" for file in files)])
        return cls(id, at, speaker, own_words(text), shown)


class Heard(NamedTuple):
    remarks: tuple[Remark, ...]
    whole: bool


class SlowContext:
    """What slow work can use. Every call may block. This one has no chat, as on the command line."""

    def __init__(self, home: Path, replay: Replay | None = None) -> None:
        self.home = home
        self.replay = replay  # none where there is no Claude key

    @cached_property
    def reader(self) -> "Reader":
        from storage.documents.reader import Reader

        return Reader(self.home / "cache")

    def download(self, channel: str, attachment: Attachment, most: int) -> bytes:
        raise Refused(f"{attachment.name} can be fetched only in chat.")

    def said(self, channel: str, thread: str) -> Heard | None:
        """As much of a thread as can be read just now. None where there is no chat."""
        return None


Work = Callable[[SlowContext], Reply | Command]


@dataclass(frozen=True, slots=True)
class Slow(Reply):
    work: Work = field(kw_only=True)
    turn: tuple[str, ...] = field(default=(), kw_only=True)


def slowly(work: Work, turn: tuple[str, ...] = ()) -> Slow:
    """Return this from `apply`, having changed nothing. `work` must not touch the context's transaction.

    It gives the reply, raises a refusal, or gives a command, which passes through the gate as the same
    caller. That is usually `self.having(…)`, and may be slow in its turn. Commands whose work has
    the same `turn` run one at a time in a process.
    """
    return Slow(Message(), work=work, turn=turn)
