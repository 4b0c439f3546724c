"""The tools by which Claude picks a task type, and hands in its fields for code to judge."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from pydantic import Field

from bot.json_object import Json
from bot.tools.base import Expected, Result, Tool, ToolContext
from bot.tools.query_rows import filled, queried
from storage.attachment_names import ATTACHED
from storage.documents.writers.pictures import named_photos
from tree.citations import ids_in, uncited
from tree.collection import Collection
from tree.compiler import Compiled
from tree.deliverables.evaluation import Evaluation, evaluate
from tree.deliverables.spec import Spec
from tree.errors import Refused
from tree.keys import fold
from tree.nodes import Node, Policy
from tree.org import Org
from tree.rules import Rule

ATTEMPTS = 3
MAX_NOTE = 2_000
CELL_DEPTH = 3  # fields, table, row

_AGAIN = "Put that right, changing no value that you were given, and hand it in again."


@dataclass
class TaskState:
    """The task type of one loop, and what Claude has done about it."""

    org: Org
    task: Node | None
    compiled: Compiled
    line: Node | None = None  # whose task types Claude may pick from
    may_restart: bool = False
    too_general: Node | None = None  # the request's node, if this task type's document needs a project
    chosen: Node | None = None
    handed_in: "Deliver | None" = None  # the last one
    evaluation: Evaluation | None = None  # of `handed_in`
    attempts: int = 0
    photos: list[str] = field(default_factory=list)  # the paths of those in the thread's documents
    query_rows: dict[str, str] = field(default_factory=dict)  # the results that can fill a table, by title
    queried: dict[str, str] = field(default_factory=dict)  # the query that filled each table of `handed_in`

    @property
    def note(self) -> str:
        return self.handed_in.note[:MAX_NOTE] if self.handed_in else ""


class TaskTool(Tool, abstract=True):
    """A way of answering. It reaches nothing, so policy does not govern it.

    Tools come first in the cached prefix, so these are the same for every task type, and a type's fields
    are described in its own layer.
    """

    governed = False

    @classmethod
    def is_offered_in(cls, org: Org) -> bool:
        return org.nodes.view(_has_deliverables)


def _has_deliverables(nodes: Collection[Node]) -> bool:
    return any(node.deliverable for node in nodes)


class StartTask(TaskTool):
    """Use it when you are asked to write a standard document, and the rules above have no
    task type, or the wrong one. With no `type` it lists the types. With one, the request starts again with
    that type's template, fields and rules.
    """

    name = "tasks.start"
    needs = "ask"
    changes = False
    reads_project_data = False
    sends_outside = False
    rehearsal = "recorded"

    type: str = ""

    @classmethod
    def check(cls, task: Node | None, arguments: Json) -> None:
        if arguments.get("type") and task and task.policy != Policy():
            raise Refused(f"{task.label} has a policy of its own, so only a person can choose another type.")

    def run(self, ctx: ToolContext) -> Result:
        state, wanted = ctx.tasks, fold(self.type)
        types = state.org.task_types(state.line) if state.line else []
        chosen = next((task for task in types if wanted in (fold(task.short_key), fold(task.name))), None)
        if chosen is None:
            listing = "\n".join(f"{task.short_key}: {task.name}" for task in types)
            return Result(listing or "There are none here.")
        if chosen == state.task or not state.may_restart:
            raise Refused("The task type is settled for this request.", "Go on with what you have.")
        state.chosen = chosen
        return Result(f"Starting again as {chosen.short_key}.", ends_turn=True)


class Deliver(TaskTool):
    """Hands in the deliverable that the task type describes, and ends your turn. Give every field again for a
    revision. Code works out the computed fields and the verdict, writes the file and reads the values back,
    so state no result yourself. Copy each input from the thread or a file. If one is not there, leave it out
    and the person will be asked: never estimate it. Leave the reviewer's fields out. A failed check still
    makes a valid document: never change a value to make it pass.
    """

    name = "tasks.deliver"
    needs = "ask"
    changes = True
    reads_project_data = False
    sends_outside = False
    rehearsal = "run"  # it only judges the fields; the request saves the document afterwards

    fields: Json = Field(
        description='By key. A table is a list of objects by column key, or {"query": ID} for the rows of a '
        "files_query whose columns are those keys. Dates are 2027-03-31. Numbers are strings in the field's "
        "unit, with the digits as recorded; a decimal comma becomes a point. No rule ids. A section may use "
        "Markdown; other text is plain, and keeps its lines. Leave out a table's total and average rows."
    )
    document: Annotated[str, Expected] = Field(
        "unsure",
        json_schema_extra={"enum": ["new", "correction", "unsure"]},  # any other word counts as unsure
        description="A correction replaces a document in this thread. The first, or one on another subject, "
        "day or place, is new. If unsure, the person is asked.",
    )
    confirmed: bool = Field(
        False,
        description="True only if your last turn asked about a row or a value, and the person has since "
        "said that it is right as it stands.",
    )
    note: str = Field("", description="A sentence or two for the chat, citing the rules")

    def run(self, ctx: ToolContext) -> Result:
        state = ctx.tasks
        if state.task is None or state.task.deliverable is None:
            raise Refused(
                "No task type with a deliverable is in use.", "Call tasks_start, or answer in the chat."
            )
        if line := state.too_general:
            raise Refused(
                f"This thread is about {line.name} in general, and a document belongs to a project.",
                "Give no verdict. Ask the person which project it is for, and to name it in a new thread.",
            )
        given = filled(state.task.deliverable, self.fields, state.query_rows)
        state.handed_in, state.attempts = self.model_copy(update={"fields": given}), state.attempts + 1
        spec, rules = state.task.deliverable, state.compiled.rules
        state.queried = {table.key: id for table, id in queried(spec, self.fields).items()}
        fields = _without_citations(given, rules)
        found = evaluate(spec, fields, state.compiled)
        if left := _ids_left(spec, fields, rules, first_try=state.attempts == 1):
            found = replace(found, faults=(*found.faults, *left))
        kept = state.photos if self.document == "correction" else []
        if state.attempts == 1 and (unseen := _unopened(ctx, spec, found, kept)):
            found = replace(found, faults=(*found.faults, *unseen))
        state.evaluation = found
        # Sent back for a missing input, a model is under pressure to make one up. The person is asked instead.
        if found.faults and not found.questions and not found.stopped and state.attempts < ATTEMPTS:
            raise Refused(" ".join(found.faults[:20]), _AGAIN)
        text = " ".join((*found.questions, *found.faults, *found.stopped))
        return Result(text or "Handed in.", ends_turn=True)


def _unopened(ctx: ToolContext, spec: Spec, found: Evaluation, kept: list[str]) -> list[str]:
    """Faults for the photos that Claude has not looked at. It is told once, since a revision may keep them."""
    if not (named := list(named_photos(spec, found.values))):
        return []
    try:
        files = ctx.files
    except Refused:  # a rehearsal has none, and makes no file
        return []
    opened = {fold(name) for name in (*(file.name for file in files.gaps.read), *files.sent, *kept)}
    return [
        f"{one.label}: open {path} with files_read first, and give the same path. "
        "If the last revision has it and it can no longer be opened, give it again as it is: the picture is kept."
        for one, path in named
        if opened.isdisjoint((fold(path), fold(ATTACHED + path)))
    ]


def _without_citations(value: Any, rules: list[Rule], depth: int = 0) -> Any:
    """The fields with no rule cited in brackets, down to a table's cells. A client does not know the ids."""
    if isinstance(value, str):
        return uncited(value, rules)
    if isinstance(value, dict) and depth < CELL_DEPTH:
        return {key: _without_citations(one, rules, depth + 1) for key, one in value.items()}
    if isinstance(value, list) and depth < CELL_DEPTH:
        return [_without_citations(one, rules, depth + 1) for one in value]
    return value


def _ids_left(spec: Spec, fields: Json, rules: list[Rule], first_try: bool) -> list[str]:
    """Faults for the ids that are part of a sentence, which only its author can reword.

    A name with no version, such as R-30, may be something else. So it is queried once, and only in prose.
    """
    faults = []
    for one in spec.fields:
        text = str(fields.get(one.key, ""))
        if found := ids_in(text, rules, bare=first_try and one.type == "section"):
            faults.append(
                f"{one.label} names {', '.join(found)}. A rule's id stays out of a document: say what it requires."
            )
    return faults
