"""The two sorts of job. Each job is a subclass of one, in a file of its own, and is listed in `kinds.py`."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, Protocol

from bot.commands.base import Command
from bot.messages import Message, Reply
from storage.database import Database, Transaction
from tree.org import Org
from tree.times import Instant

if TYPE_CHECKING:
    from bot.runtime.runtime import Runtime

Occasion = Literal["start", "clock", "change"]


class Terminal(Protocol):
    """What the command line offers to a job."""

    database: Database
    org_key: str

    def through_gate(self, command: Command) -> Reply:
        """Runs a command as whoever is at the terminal."""

    def as_operator(self, command: Command) -> Reply:
        """Runs a command as the operator, whatever `--as` says."""

    def wait_for(self, work: Callable[["Runtime"], Awaitable[None]]) -> None:
        """Runs `work` to its end, on a runtime that has no chat platform."""


class Job:
    """A server makes one instance of each job, and keeps it until it stops."""

    name: ClassVar[str]  # PostgreSQL's queue stores it

    def __init__(self, runtime: "Runtime") -> None:
        self.runtime = runtime

    async def run(self, org: str, id: str) -> None:
        """Does the work. It must be safe to repeat, since a crash or another replica may start it again."""
        raise NotImplementedError


class StoredJob(Job):
    """Work that a row asks for. It runs, one at a time for each org and id, until `due` stops listing it."""

    def due(self, tx: Transaction, now: Instant) -> Iterable[tuple[str, str]]:
        """The org and id of each piece of work that waits. It is asked every second, so keep it cheap."""
        raise NotImplementedError

    def deaths_key(self, org: str, id: str) -> str:
        """Where to count the times that this work killed the process. Empty for work that cannot."""
        return ""

    def set_aside(self, tx: Transaction, org: str, id: str) -> None:
        """Gives up work that has killed the process too often. A job with a `deaths_key` needs it."""
        raise NotImplementedError

    @classmethod
    def at_terminal(cls, terminal: Terminal, id: str, reply: Reply) -> Reply:
        """Does the work that a command left, since no server may be running, and returns the reply to print."""
        terminal.wait_for(lambda runtime: cls(runtime).run(terminal.org_key, id))
        return reply


class Subject(NamedTuple):
    """One thing that a periodic job looks after. When its `state` changes, the job does not wait its turn."""

    org: str = ""
    id: str = ""
    state: object = None


class PeriodicJob(Job):
    """Work for each of its subjects: at the start, every `seconds`, and after a change, on one replica."""

    seconds: ClassVar[float]

    def subjects(self, orgs: Sequence[Org]) -> Iterable[Subject]:
        """What it looks after: by default, each org. Asked when an org changes or a platform connects."""
        return [Subject(org.key) for org in orgs]

    async def run_after_change(self, org: str, id: str) -> None:
        """Does the part of `run` that a change calls for: by default, all of it."""
        await self.run(org, id)

    async def watch(self, org: Org, id: str, changed: Callable[[], None]) -> None:
        """Calls `changed` for changes outside the database. Every replica runs it until the state changes."""

    @classmethod
    def at_terminal(cls, terminal: Terminal, command: Command, before: Org, after: Org) -> list[Message]:
        """Does what cannot wait for a server after a command changed the org, and returns notes to print."""
        return []

    async def run_on(self, occasion: Occasion, org: str, id: str) -> None:
        if occasion == "change":
            await self.run_after_change(org, id)
        else:
            await self.run(org, id)
