"""What every tool of an outside app is, and what it knows of one call."""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bot.chat.named_projects import NamesRestricted
from bot.commands.base import Command
from bot.commands.context import Caller
from bot.commands.surfaces import OUTSIDE_APP
from bot.json_object import Json
from bot.messages import Reply
from bot.runtime.runtime import Runtime
from bot.tool_calls.context import CallContext
from bot.tool_calls.permission import ResolvedCall, decide, resolve
from bot.tools.base import Result, Tool
from bot.tools.policy_scope import PolicyScope
from storage.app_connections import AppConnection
from storage.tool_journal import Journal
from tree import access
from tree.errors import Refused
from tree.keys import fold
from tree.nodes import Node
from tree.org import Org
from tree.outside_apps import data_leave, rules_leave
from tree.people import Actor
from tree.policy import modes_of
from tree.times import Instant

Key = Annotated[str, Field(max_length=200, description="The project's key, from projects_find")]
TaskKey = Annotated[str, Field(max_length=200, description="A task type's key, from tasks_list")]
NO_PROJECT = "You have no such project, or its policy keeps it from outside apps."


@dataclass
class Call:
    runtime: Runtime
    connection: AppConnection
    org: Org
    now: Instant
    node: Node | None = None  # whose log gets the entry
    allowed: bool = False
    details: Json = field(default_factory=dict)  # for the log

    @property
    def actor(self) -> Actor:
        return self.org.actor(self.connection.account)

    @property
    def place(self) -> Node:
        assert self.node  # `enter` has found it
        return self.node

    def reaches(self, node: Node) -> bool:
        return bool(
            access.decide(self.org, self.actor, "rules", node, self.now) and rules_leave(self.org, node)
        )

    def enter(self, key: str) -> None:
        """Finds the project. One that is hidden, one that is kept in and one that does not exist are refused alike."""
        self.node = self.org.find(key.strip())
        if (
            self.node is None
            or self.node.kind not in ("org", "line", "project")
            or not self.reaches(self.node)
        ):
            raise Refused(NO_PROJECT, "projects_find lists those that you can use here.")

    def task_types(self) -> list[Node]:
        line = self.org.line_of(self.place)
        tasks = self.org.task_types(line) if line else []
        return [task for task in tasks if rules_leave(self.org, self.place, task)]

    def task(self, key: str) -> Node | None:
        found = next(
            (one for one in self.task_types() if fold(key) in map(fold, (one.short_key, one.key))), None
        )
        if key and found is None:
            raise Refused(f"{self.place.key} has no such task type.", "tasks_list gives them.")
        return found

    def require_data_leave(self, task: Node | None) -> None:
        if not (leave := data_leave(self.org, self.place, task)):
            raise Refused(leave.reason, "Ask Loadpath in Slack or Teams instead.")

    def require(self, tool: type[Tool], task: Node | None = None, arguments: Json | None = None) -> None:
        """Puts one of Claude's own tools through the executor's guards, and then asks for the leave.

        Without `arguments` it decides the tool at large. An app counts as holding project data already.
        """
        if not tool.governed:  # in chat, the request itself has been authorized
            access.require(self.org, self.actor, tool.needs, self.place, self.now)
        at = PolicyScope(self.org, self.actor, self.place, task, self.now)
        now, journal = CallContext(at, modes_of(self.org, self.place, task), True, set()), Journal()
        intent = ResolvedCall(tool.name, {}, tool.traits())
        if arguments is not None:
            intent = resolve(now, journal, tool, arguments)
        decision = decide(now, journal, tool, intent)
        if decision.verdict == "ask":
            raise Refused(
                decision.reason, "Nobody can confirm it from here, so ask Loadpath in Slack or Teams."
            )
        if not decision:
            raise Refused(decision.reason)
        if tool.reads_project_data:
            self.require_data_leave(task)
        self.details["reason"] = decision.reason

    async def command(self, command: Command) -> Reply:
        """Runs a command through the gate in the person's name."""
        one = self.connection
        caller = Caller(one.account, OUTSIDE_APP, one.org, one.workspace, app=one.client)
        reply = await self.runtime.commands.run(command, caller)
        if isinstance(reply.refusal, NamesRestricted):  # its own words would tell the app which
            raise Refused("The text names another project that must stay out of this one's record.")
        if reply.refusal:
            raise reply.refusal
        return reply


class AppTool(BaseModel):
    """An app is sent a subclass's docstring, and the schema of its fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    name: ClassVar[str]
    changes: ClassVar[bool] = False

    def decide(self, call: Call) -> None:
        """Raises `Refused` unless the call may run. It may be asked again afterwards, so it only looks."""
        raise NotImplementedError

    async def run(self, call: Call) -> Result:
        raise NotImplementedError

    @classmethod
    def description(cls) -> str:
        return " ".join((cls.__doc__ or "").split())

    @classmethod
    def arguments(cls) -> Json:
        return {
            key: value
            for key, value in cls.model_json_schema().items()
            if key not in ("title", "description")
        }

    @classmethod
    def build(cls, arguments: Json) -> Self:
        try:
            return cls.model_validate({name: value for name, value in arguments.items() if value is not None})
        except ValidationError as invalid:
            faults = (f"{'.'.join(map(str, one['loc']))[:80]}: {one['msg']}." for one in invalid.errors()[:5])
            raise Refused(" ".join(faults)) from None
