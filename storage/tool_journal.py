"""The tool calls that a request has made, so that a second run repeats none that changed something."""

from base64 import b64decode
from dataclasses import dataclass, field
from typing import Literal

from sqlalchemy import bindparam, delete, insert, select, update

from storage.answers import FileRead, ToolCall, Usage
from storage.database import Transaction
from storage.passages import Passage
from storage.prepared import Prepared
from storage.query_runs import QueryRun
from storage.serialization import adapter, dump
from storage.tables import loops

_DROP = Prepared(delete(loops).where(loops.c.id == bindparam("request")))


@dataclass(frozen=True, slots=True)
class Step:
    """One tool call. `running` is written before a call with side effects, and replaced after it."""

    tool: str
    arguments: str
    result: str = ""
    effect: bool = False  # it changed something, or may have
    running: bool = False
    passages: tuple[Passage, ...] = ()  # given again to a fresh loop, so that it can still cite them
    query: QueryRun | None = None
    file: str = ""  # in base64: the one that was made of the query's rows


@dataclass(slots=True)
class Journal:
    steps: list[Step] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    files: list[FileRead] = field(default_factory=list)
    identities: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    web: Literal["", "alone", "both"] = ""
    opened: tuple[str, ...] = ()
    waiting: str = ""  # the confirmation of `held`
    held: Step | None = None
    sources: dict[str, str] = field(default_factory=dict)  # the titles of the web pages cited, by address
    interrupted: tuple[str, ...] = ()  # the tools that had changed something before a crash or a failure
    speakers: set[str] = field(default_factory=set)  # whose words Claude has been given

    @property
    def queries(self) -> tuple[QueryRun, ...]:
        """A file that was made again under the same name is sent once, so only its last query names it."""
        runs = [step.query for step in self.steps if step.query]
        last = {run.file: at for at, run in enumerate(runs)}
        return tuple(
            run if last[run.file] == at else run.replaced_by(runs[last[run.file]])
            for at, run in enumerate(runs)
        )

    @property
    def made_files(self) -> dict[str, bytes]:
        return {step.query.file: b64decode(step.file) for step in self.steps if step.query and step.file}

    @property
    def doubts(self) -> list[str]:
        unknown = dict.fromkeys(step.tool for step in self.steps if step.running)
        return [
            f"Whether {tool} took effect is unknown: no reply came. Check before repeating it."
            for tool in unknown
        ]

    @property
    def effects(self) -> list[str]:
        """Sentences on what was or may have been changed, for a request that ends with no answer."""
        done = dict.fromkeys(step.tool for step in self.steps if step.effect and not step.running)
        return [*(f"{tool} did run, and has not been undone." for tool in done), *self.doubts]

    def pick_up(self) -> "Journal":
        """Notes which tools had changed something before an interruption, since Claude may not know."""
        if not self.held:
            self.interrupted = tuple(dict.fromkeys(step.tool for step in self.steps if step.effect))
        return self


def save_journal(tx: Transaction, request: str, journal: Journal) -> None:
    state = dump(Journal, journal)
    if not tx.execute(update(loops).where(loops.c.id == request).values(state=state)).rowcount:
        tx.execute(insert(loops).values(id=request, state=state))


def journal_of(tx: Transaction, request: str) -> Journal:
    state = tx.execute(select(loops.c.state).where(loops.c.id == request)).scalar()
    return adapter(Journal).validate_json(state) if state else Journal()


def drop_journal(tx: Transaction, request: str) -> None:
    _DROP.run(tx, {"request": request})
