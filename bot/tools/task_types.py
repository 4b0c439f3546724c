"""The task tools of one request: Claude picks a task type, or hands in its fields for code to judge."""

from dataclasses import dataclass, field

from bot.commands.deliverables.which_project import needs_a_project
from bot.tools.builtin import Arguments
from tree.compiler import Compiled
from tree.deliverables.evaluation import Evaluation, evaluate
from tree.errors import Refused
from tree.keys import fold
from tree.nodes import Node
from tree.org import Org

ATTEMPTS = 3
MAX_NOTE = 2_000

_AGAIN = "Put that right, changing no measurement, and hand it in again."


@dataclass
class TaskTools:
    line: Node | None
    org: Org
    task: Node | None
    compiled: Compiled
    may_restart: bool
    node: Node | None = None  # that the request is about
    chosen: Node | None = None
    evaluation: Evaluation | None = None  # the last that was handed in
    arguments: Arguments = field(default_factory=Arguments)  # those that it came with
    note: str = ""
    attempts: int = 0

    def run(self, tool: str, arguments: Arguments) -> tuple[str, bool]:
        """What Claude is told, and whether that ends its turn."""
        return self._start(arguments) if tool == "tasks.start" else self._deliver(arguments)

    def _start(self, arguments: Arguments) -> tuple[str, bool]:
        wanted, types = (
            fold(arguments.text("type", "")),
            self.org.children(self.line, "task") if self.line else [],
        )
        chosen = next((task for task in types if wanted in (fold(task.short_key), fold(task.name))), None)
        if chosen is None:
            return "\n".join(
                f"{task.short_key}: {task.name}" for task in types
            ) or "There are none here.", False
        if chosen == self.task or not self.may_restart:
            raise Refused("The task type is settled for this request.", "Go on with what you have.")
        self.chosen = chosen
        return f"Starting again as {chosen.short_key}.", True

    def _deliver(self, arguments: Arguments) -> tuple[str, bool]:
        if self.task is None or self.task.deliverable is None:
            raise Refused(
                "No task type with a deliverable is in use.", "Call tasks_start, or answer in the chat."
            )
        if self.node and needs_a_project(self.org, self.node, self.task):
            raise Refused(
                f"This thread is about {self.node.name} in general, and a document belongs to a project.",
                "Give no verdict. Ask the person which project it is for, and to name it in a new thread.",
            )
        if not isinstance(fields := arguments.get("fields"), dict):
            raise Refused("fields must be given, as an object.")
        self.note, self.attempts = arguments.text("note", "")[:MAX_NOTE], self.attempts + 1
        self.arguments = arguments
        found = self.evaluation = evaluate(self.task.deliverable, fields, self.compiled)
        # Sent back for a missing input, a model is under pressure to make one up. The person is asked instead.
        if found.faults and not found.questions and not found.stopped and self.attempts < ATTEMPTS:
            raise Refused(" ".join(found.faults[:20]), _AGAIN)
        return " ".join((*found.questions, *found.faults, *found.stopped)) or "Handed in.", True
