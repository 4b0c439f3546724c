"""The tools by which an outside app checks values, hands in work for review and proposes a rule."""

import json
from datetime import date
from typing import Annotated

from pydantic import Field

from bot.commands.answers.numbers import bearing
from bot.commands.confirmation import Unconfirmed
from bot.commands.deliverables.fill import MAX_VALUES, Fill
from bot.commands.deliverables.revisions import read_back
from bot.commands.proposals.rule_changes import RulePropose
from bot.json_object import Json
from bot.mcp_server.base import AppTool, Call, Key, TaskKey
from bot.tools import propose_rule
from bot.tools.base import Result
from bot.tools.task_types import Deliver
from storage import answers, deliverables, drawn_projects, key_values
from storage.app_connections import digest
from storage.database import Transaction
from tree import access
from tree.citations import uncited
from tree.compiler import compile_rules
from tree.deliverables.evaluation import Evaluation
from tree.deliverables.paper import MEMO
from tree.deliverables.spec import MAX_SECTION
from tree.errors import Refused
from tree.nodes import Node
from tree.times import day_of

REPEAT_SECONDS = 600  # in which the same hand-in counts as a retry
_STANDING = {"open": "is waiting for review", "accepted": "has been accepted"}
Values = Annotated[
    Json,
    Field(
        description="By key, as rules_get lists them for the task type. A table is a list of objects by column "
        "key. Dates are 2027-03-31. Numbers are strings in the field's unit, with the digits as recorded. "
        "Leave out computed fields, the reviewer's fields and a table's total rows. Never estimate a value."
    ),
]


def _as_typed(fields: Json) -> str:
    """The values as `fill` takes them, so that a check and a hand-in read them alike."""
    text = json.dumps(fields, ensure_ascii=False)
    if len(text) > MAX_VALUES:
        raise Refused(f"That is over {MAX_VALUES:,} characters.", "Hand it in as several documents.")
    return text


def _with_fields(call: Call, key: str) -> Node:
    task = call.task(key)
    if task is None or task.deliverable is None:
        raise Refused("That task type has no fields.", "To hand in prose, give `text` and no `task`.")
    return task


def _repeated(tx: Transaction, call: Call, same: str) -> str:
    """What to tell a retry. Empty if it is none: the earlier hand-in may since have been returned or replaced."""
    id = key_values.get(tx, same, call.now)
    earlier = answers.get(tx, call.org.key, id) if id else None
    if earlier is None or earlier.review not in _STANDING:
        return ""
    return f"The same was handed in a moment ago, as {id}, which {_STANDING[earlier.review]}. Nothing more was done."


class CheckValues(AppTool):
    """Checks values against a task type and the project's limits. Code works out the computed fields and the
    verdict. It stores nothing. Never change a value to make it pass.
    """

    name = "tasks_check"

    project: Key
    task: TaskKey
    fields: Values

    def decide(self, call: Call) -> None:
        call.enter(self.project)
        access.require(call.org, call.actor, "ask", call.place, call.now)
        if call.place.kind != "project":
            raise Refused("Limits differ from one project to the next.", "Give a project's key.")

    async def run(self, call: Call) -> Result:
        task = _with_fields(call, self.task)
        assert task.deliverable
        spec, rules = task.deliverable, compile_rules(call.org, call.place, call.now, task)
        today = date.fromisoformat(day_of(call.now, call.org.timezone))
        fill = Fill.build({"task": task.key, "values": _as_typed(self.fields)})

        def judge() -> str:
            found = fill.judge(spec, spec, Evaluation({}, {}), rules, today).evaluation
            assert found  # values were given
            if not found.sound:
                problems = (*found.questions, *found.faults, *found.stopped, *found.doubts)
                return "\n- ".join(["No verdict, and it could not be handed in as it is:", *problems[:50]])
            call.details["rules"] = found.verified
            return f"{read_back(spec, found)}\n\nChecked by code, and not handed in."

        return Result(await call.runtime.threads.run(judge))


class HandIn(AppTool):
    """Sends finished work to the project's review queue in the person's name, as a numbered draft that is marked
    as made outside Loadpath. Use it only when they ask. Give `task` and `fields` for a task type's document, or
    else `title` and `text` for a memo. Somebody else must accept it, so never say that it is accepted.
    """

    name = "hand_in"
    changes = True

    project: Key
    task: TaskKey = ""
    fields: Values = Field(default_factory=dict)
    title: Annotated[str, Field(max_length=200)] = ""
    text: Annotated[str, Field(max_length=MAX_SECTION, description="Markdown, with no rule ids")] = ""
    revises: Annotated[
        str,
        Field(max_length=200, description="The id or the number of an earlier document that this corrects"),
    ] = ""
    confirmed: Annotated[
        bool,
        Field(
            description="True only if a value was questioned, and the person has since said that it is right"
        ),
    ] = False

    def decide(self, call: Call) -> None:
        call.enter(self.project)
        if call.place.kind != "project":
            raise Refused("A document belongs to a project.", "Give a project's key.")
        call.require(Deliver, call.task(self.task))
        if self.revises:  # a question about the new values can quote the earlier ones
            call.require_data_leave(call.task(self.task))

    async def run(self, call: Call) -> Result:
        db = call.runtime.db
        revises = await db.read(lambda tx: self._revised(tx, call)) if self.revises else ""
        task, fields = self._work(call)
        arguments = {
            "task": task.key,
            "node": call.place.key,
            "values": _as_typed(fields),
            "anyway": self.confirmed,
        }
        fill = Fill.build(arguments | ({"revises": revises} if revises else {}))
        rules = compile_rules(call.org, call.place, call.now, call.task(self.task)).rules
        versions = [rule.id for rule in rules]
        same = "handed in " + digest(f"{call.org.key} {call.actor.id} {versions} {fill.model_dump_json()}")
        async with call.runtime.locks.of((same,)):
            if said := await db.read(lambda tx: _repeated(tx, call, same)):
                return Result(said)
            try:
                reply = await call.command(fill)
            except Refused as refusal:
                raise Refused(
                    str(refusal).replace("add `--anyway`", "and the person says so, set `confirmed`")
                ) from None
            id = call.details["deliverable_id"] = reply.data["answer"]
            await db.write(lambda tx: key_values.put(tx, same, id, call.now + REPEAT_SECONDS))
        if reply.data.get("failed"):
            raise Refused(reply.message.text)
        verdict = f" Its verdict is {reply.data['verdict'].upper()}." if reply.data["verdict"] else ""
        is_cut = self.text and fields["text"] != self.text
        note = " Rule ids in brackets were taken out of the text: tell the person." if is_cut else ""
        return Result(reply.message.text + verdict + note)

    def _revised(self, tx: Transaction, call: Call) -> str:
        """The id of what `revises` names. It looks in this project alone, so that a refusal tells of no other."""
        word, org = self.revises.strip(), call.org.key
        by_id = deliverables.get(tx, org, word.upper())
        found = [one for one in ([by_id] if by_id else bearing(tx, org, word)) if one.node == call.place.key]
        if not found:
            raise Refused(
                f"{call.place.key} has no document {word}.",
                "Give its number, or the id that hand_in gave, which starts with A-.",
            )
        if len({(one.series, one.number) for one in found}) > 1:
            raise Refused(f"More than one document has the number {word}.", "Give its id.")
        if drawn_projects.of(tx, found[-1].id):
            raise Refused("That cannot be revised from an outside app.", "Revise it in Slack or Teams.")
        return found[-1].id

    def _work(self, call: Call) -> tuple[Node, Json]:
        if self.task and self.fields and not (self.text or self.title):
            return _with_fields(call, self.task), self.fields
        if self.text.strip() and not (self.task or self.fields):
            text = uncited(self.text, compile_rules(call.org, call.place, call.now).rules)
            return MEMO, {"text": text} | ({"subject": self.title} if self.title else {})
        raise Refused("Give either `task` and `fields`, or `title` and `text`.")


class ProposeRule(AppTool):
    """Proposes a rule for a project in the person's name. Use it only when they ask. It has no effect until a lead
    approves it in Slack or Teams, so never say that it has been saved.
    """

    name = "rules_propose"
    changes = True

    project: Key
    text: Annotated[str, Field(min_length=1, description="The rule, as one instruction that stands alone")]
    sets: Annotated[str, Field(description="KEY=VALUE if it fixes one value; reuse a key in the rules")] = ""
    reason: str = ""

    def decide(self, call: Call) -> None:
        call.enter(self.project)
        call.require(propose_rule.ProposeRule)

    async def run(self, call: Call) -> Result:
        arguments = self.model_dump(exclude={"project"}) | {"node": call.place.key}
        try:
            reply = await call.command(RulePropose.build(arguments))
        except Refused as refusal:
            if call.place.kind == "project" and isinstance(refusal, Unconfirmed):  # its remedy is an option
                remedy = (
                    "Correct it. If it is right as it is, propose it in Slack or Teams, and confirm it there."
                )
                raise Refused(refusal.cause, remedy) from None
            if call.place.kind == "project":
                raise
            # Above a project, the reason may quote the rules of a restricted one.
            raise Refused("It was not proposed.", "Propose it in Slack or Teams, to see why.") from refusal
        return Result(
            f"Proposed as {reply.data['proposal']}. It does not apply until somebody else approves it."
        )
