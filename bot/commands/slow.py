"""Slow commands, whose work may not hold a transaction open: `start`, the work in a thread, and `finish`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from pydantic import Field, InstanceOf

from bot.commands.base import Command, Needs
from bot.commands.context import Context
from bot.commands.replay import AskEach, Replay
from bot.messages import Reply
from storage.database import Database, Transaction
from storage.folders.for_node import SecretOf, folder_of
from storage.folders.project import ProjectFolder
from storage.folders.restricted.paths import walls_of
from storage.quotes import own_words
from storage.requests import Attachment, heading
from storage.restricted_documents import RestrictedDocuments
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org
from tree.readers import Envelope, Topic, check_envelope

if TYPE_CHECKING:
    from storage.documents.reader import Reader
    from storage.search.indexer import Sources
    from storage.search.values import Query, Results

T = TypeVar("T")


class Remark(NamedTuple):
    """A message in a thread."""

    id: str
    at: float
    speaker: str
    words: str  # without what it quotes
    shown: str  # all of it on one line, with its files' names
    heading: str
    files: tuple[Attachment, ...]
    name: str = ""  # the speaker's, as the platform gives it

    @classmethod
    def of(cls, id: str, at: float, speaker: str, text: str, files: Sequence[Attachment]) -> "Remark":
        shown = " ".join([*text.split(), *(f"(attached: {file.name})" for file in files)])
        return cls(id, at, speaker, own_words(text), shown, heading(text, files), tuple(files))


class Heard(NamedTuple):
    remarks: tuple[Remark, ...]
    whole: bool


class LinkExpired(Refused):
    """The platform gave a file's address for a short time only, which is over."""


class SlowContext:
    """What slow work can use. Every call may block. This one has no chat, as on the command line."""

    has_chat = False

    def __init__(
        self, database: Database, replay: Replay | None = None, ask_each: AskEach | None = None
    ) -> None:
        self._database, self.home = database, database.home
        self.secret_of: SecretOf = database.secret_of  # for the credentials of remote folders
        self.replay, self.ask_each = replay, ask_each  # none where there is no Claude key

    @cached_property
    def reader(self) -> "Reader":
        from storage.documents.reader import Reader

        return Reader(self.home / "cache")

    def folder(self, org: Org, node: Node) -> ProjectFolder:
        """The project's folder, which gives out no document of another project that is restricted."""
        documents = self.restricted_documents(org, node)
        return folder_of(org, node, self.secret_of, documents.check if documents else None)

    def restricted_documents(self, org: Org, node: Node) -> RestrictedDocuments | None:
        """Those of the other projects. None if no other is restricted."""
        others = [org.nodes[key] for key in walls_of(org).restricted if key != node.key]
        return RestrictedDocuments(self._database, self.reader, org.key, others) if others else None

    def from_database(self, read: Callable[[Transaction], T]) -> T:
        with self._database.transaction(writes=False) as tx:
            return read(tx)

    def sources(self, org: Org) -> "Sources":
        from storage.search.indexer import Sources

        return Sources(self._database, self.reader, org, partial(self.folder, org))

    def search(self, org: Org, projects: Sequence[str], query: "Query") -> "Results":
        """The best pages of the projects with these keys, and of no other. The caller checks the rights."""
        from storage.search.searcher import search

        return search(self.sources(org), projects, query)

    def download(self, channel: str, attachment: Attachment, most: int) -> bytes:
        raise Refused(f"{attachment.name} can be fetched only in chat.")

    def said(self, channel: str, thread: str) -> Heard | None:
        """As much of a thread as can be read just now. None where there is no chat."""
        return None


class SlowCommand(Command, Generic[T]):
    """A command in two phases, with slow work between them that gives a `T`. It has these in place of `apply`.

    The gate authorizes each phase in a transaction of its own, since rights may change during the work.
    """

    finish_writes: ClassVar[bool] = False  # the second phase is logged, though the command only reads

    def start(self, ctx: Context) -> "Reply | Slow[T]":
        """Checks, and returns the work without changing the org. It replies at once if none is needed."""
        raise NotImplementedError

    def finish(self, ctx: Context, result: T) -> "Reply | Slow[T]":
        """Checks again whatever may have changed, and acts. It may return more work, whose result comes here too."""
        raise NotImplementedError


class BreakGlassUse(NamedTuple):
    places: set[str]  # where the role was needed
    details: dict[str, Any]  # what the log keeps


@dataclass(frozen=True)
class Slow(Generic[T]):
    """Work to do outside any transaction. It raises a refusal, or its result goes to `command.finish`."""

    command: SlowCommand[T]
    work: Callable[[SlowContext], T]
    turn: tuple[str, ...] = ()  # commands whose work has the same one run one at a time in a process
    # The gate fills in the rest, for `WorkRefused`.
    about: tuple[Topic, ...] = ()
    break_glass_use: BreakGlassUse | None = None


class Finishing(NamedTuple):
    """A slow command's second phase, on its way to the gate."""

    command: SlowCommand[Any]
    result: object

    @property
    def writes(self) -> bool:
        return self.command.writes or self.command.finish_writes


Phase = Command | Finishing


def command_of(phase: Phase) -> Command:
    return phase.command if isinstance(phase, Finishing) else phase


class WorkRefused(Command):
    """Gives the caller the refusal of slow work, if they may still hear of what the work was about."""

    words = "work refused"

    slow: InstanceOf[Slow[Any]] = Field(description="What the gate allowed")
    refusal: InstanceOf[Refused] = Field(description="What the work raised")

    def needs(self, ctx: Context) -> Needs:
        return ()

    def apply(self, ctx: Context) -> Reply:
        check_envelope(ctx.org, Envelope(ctx.org.key, self.slow.about, reader=ctx.caller.who), None, ctx.now)
        ctx.shown.update(self.slow.about)
        raise self.refusal
