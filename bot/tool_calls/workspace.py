"""What the tools of a live request can reach: its files, its task type, its rules, and the gate."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property

from bot import gate
from bot.commands.answers.returners import voices
from bot.commands.catalogue import CATALOGUE
from bot.commands.confirmation import is_question
from bot.commands.context import Caller
from bot.commands.slow import SlowContext
from bot.commands.surfaces import CLAUDE_TOOL
from bot.json_object import Json
from bot.tool_calls.newer_files import NewerFiles
from bot.tool_calls.posted_files import doubts_of_posted, posted_before, read_posted
from bot.tools.file_access import POSTED, FileAccess
from bot.tools.other_projects import OtherProjects
from bot.tools.task_types import TaskState
from storage import drawn_projects, file_limits, outbox, proposals, requests
from storage.answers import FileRead
from storage.database import Transaction
from storage.documents.parsers import kind_of
from storage.folders.project import ProjectFolder
from storage.requests import Attachment, Request
from storage.search.values import Query, Results
from tree.compiler import compile_rules
from tree.errors import Refused
from tree.keys import fold
from tree.nodes import Node
from tree.org import Org
from tree.rules import Rule
from tree.times import Instant

ChannelReader = Callable[[Org, str], str]  # given a thread's id, or none for the channel itself


class Workspace:
    """The `ToolContext` of one loop. A fresh loop is shown none of the last one's files, so it gets its own."""

    def __init__(
        self,
        threads: SlowContext,
        request: Request,
        attachments: Mapping[str, Attachment],
        tasks: TaskState,
        read_channel: ChannelReader,
        within_reach: Callable[[Org], OtherProjects],
        newer: NewerFiles | None = None,
    ) -> None:
        self.newer = newer or NewerFiles({}, {})
        self.threads, self.request, self.attachments, self.tasks = threads, request, attachments, tasks
        self._org, self._read_channel = tasks.org, read_channel
        self._within_reach = within_reach
        self._projects: OtherProjects | None = None

    def as_of(self, org: Org) -> "Workspace":
        """Moves to the org under which a call was decided, so that it runs under the same one."""
        self._org, self._projects = org, None
        return self

    def apart(self, org: Org) -> "Workspace":
        """An empty workspace, for a call that runs beside others."""
        tasks = replace(self.tasks, query_rows={})
        return Workspace(
            self.threads,
            self.request,
            self.attachments,
            tasks,
            self._read_channel,
            self._within_reach,
            self.newer,
        ).as_of(org)

    def take_in(self, other: "Workspace") -> bool:
        """Adds what one call read apart. Returns False, and adds nothing, if it must be made again here."""
        if other._projects and other._projects.keys != self._within_reach_now():
            return False
        if other.used_files and not self.files.take_in(other.files):
            return False
        self._projects = other._projects
        self.tasks.query_rows |= other.tasks.query_rows
        return True

    def _within_reach_now(self) -> Sequence[str] | None:
        try:
            return self.projects.keys
        except Refused:
            return None

    def checkpoint(self) -> Callable[[], None]:
        """Returns what undoes the reading from here on, for results that Claude is then not given."""
        files = replace(self.files, gaps=deepcopy(self.files.gaps)) if self.used_files else None
        rows = dict(self.tasks.query_rows)

        def undo() -> None:
            self.tasks.query_rows = rows
            vars(self).pop("files", None)
            if files:
                self.files = files

        return undo

    def rules(self) -> list[Rule]:
        org, request = self._org, self.request
        return compile_rules(org, org.nodes[request.node], time.time(), org.nodes.get(request.task)).rules

    @property
    def projects(self) -> OtherProjects:
        """Worked out afresh for each call, since rights and readers change."""
        self._projects = self._projects or self._within_reach(self._org)
        return self._projects

    @property
    def drawn(self) -> set[str]:
        """The other projects that the last call drew on."""
        return self._projects.drawn if self._projects else set()

    def channel(self, thread: str) -> str:
        return self._read_channel(self._org, thread)

    @cached_property
    def files(self) -> FileAccess:
        attached = dict(self.attachments)
        search = self._search if self._org.nodes[self.request.node].kind == "project" else None
        return FileAccess(
            self.threads.reader,
            self._folder,
            search,
            self._download,
            attached,
            self._org.timezone,
            self._read_posted,
            self._doubts_of_posted,
        )

    @property
    def used_files(self) -> bool:
        return "files" in vars(self)

    @property
    def read(self) -> list[FileRead]:
        return self.files.gaps.read if self.used_files else []

    @property
    def caveats(self) -> list[str]:
        return self.files.gaps.warnings() if self.used_files else []

    def saved_at(self, name: str) -> Instant:
        """When a posted file or one in a project's folder was last written, or 0 if that is not known."""
        if fold(name).startswith(POSTED):
            posted = self.threads.from_database(lambda tx: list(posted_before(tx, self.request)))
            return next((one.at for one in posted if fold(one.path) == fold(name)), 0)
        key, colon, path = name.partition(": ")
        try:
            if colon and key in self._org.nodes:
                return self.projects.folder(key)[1].find(path).entry.modified
            return self._folder().find(name).entry.modified
        except Refused:
            return 0

    def _folder(self) -> ProjectFolder:
        return self.threads.folder(self._org, self._org.nodes[self.request.node])

    def _search(self, query: Query) -> Results:
        return self.threads.search(self._org, [self.request.node], query)

    def _read_posted(self, path: str) -> tuple[str, bytes]:
        return self.threads.from_database(lambda tx: read_posted(tx, self.request, path))

    def _doubts_of_posted(self, sha256: str) -> list[str]:
        return self.threads.from_database(lambda tx: doubts_of_posted(tx, self.request, sha256))

    def _download(self, attachment: Attachment) -> bytes:
        kind_of(attachment.name)  # refuses a video before it is fetched
        return self.threads.download(self.request.channel, attachment, file_limits.MAX_FILE_BYTES)


@dataclass(frozen=True)
class RequestAsker:
    """The `Asker` of one call."""

    tx: Transaction
    org: Org
    request: Request
    speakers: Collection[str]

    @property
    def node(self) -> Node:
        return self.org.nodes[self.request.node]

    def voices(self) -> list[str]:
        turns = requests.thread(self.tx, self.request.channel, self.request.thread)
        return voices(self.tx, self.org, turns, self.speakers)

    def _check_one_project(self) -> None:
        if drawn_projects.of(self.tx, self.request.id):
            raise Refused(
                "This thread draws on other projects, and people who may not read those would see this.",
                "The asker can do it themselves, or ask in a new thread.",
            )

    def run(self, words: str, arguments: Json) -> Json:
        """Runs a command. The channel reads Claude's words, so a refusal that it may not hear goes to the asker."""
        tx, request, now = self.tx, self.request, time.time()
        self._check_one_project()
        command = CATALOGUE[words].build(arguments)
        reply = gate.run(tx, command, Caller(request.asker, CLAUDE_TOOL, request.org), now)
        if not reply.refusal:
            made = proposals.get(tx, request.org, reply.data.get("proposal") or "")
            if made and made.at == now:  # and not an earlier one that says the same
                proposals.change(tx, made, course=replace(made.course, request=request.id))
            return dict(reply.data)
        if self.node.kind == "project" and not is_question(reply):
            raise Refused(reply.refusal.cause)
        outbox.add(tx, request.org, reply.message.stored(), now, about=reply.about, reader=request.asker)
        if is_question(reply):
            raise Refused("It is not done yet. The asker has been sent a question on it; do not try again.")
        raise Refused("It was refused. The asker has been sent the reason privately.")
