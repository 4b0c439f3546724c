"""Looking at the draft of a task type, and proposing or discarding it."""

import re
import unicodedata
from dataclasses import replace
from itertools import chain, count
from typing import Annotated

from bot.chat.named_projects import named_in
from bot.commands.base import Command, Needs, Option, Shown, Word, help_text
from bot.commands.context import Context
from bot.commands.proposals.change_facts import proposed_task
from bot.commands.proposals.create import Proposing, propose
from bot.commands.proposals.node_changes import node_change
from bot.commands.proposals.queue import ShowProposal
from bot.commands.restricted_text import confirm_if_shown_outside
from bot.commands.slow import Slow, SlowCommand
from bot.commands.task_types.drafting import DraftId, line_of, own_draft
from bot.commands.task_types.samples import blank
from bot.messages import File, Reply, said
from storage import task_drafts
from storage.documents.examples import isolated
from storage.documents.examples.plan import Plan
from storage.task_drafts import Content, Draft
from tree.changes import Change
from tree.deliverables.evaluation import Verdict
from tree.deliverables.paper import on_letterhead
from tree.deliverables.spec import Spec
from tree.errors import Refused
from tree.keys import fold
from tree.nodes import Node, child_key


class OnDraft(Command):
    draft: DraftId = ""

    def needs(self, ctx: Context) -> Needs:
        return [("propose", ctx.org.nodes[own_draft(ctx, self.draft).node])]

    def ready(self, ctx: Context) -> tuple[Draft, Content, Spec]:
        draft = own_draft(ctx, self.draft)
        content = task_drafts.content_of(ctx.tx, draft)
        if not content.spec:
            raise Refused("That draft has not passed its tests yet.", "Correct it with `task correct`.")
        return draft, content, content.spec


class TaskSample(OnDraft, SlowCommand[list[File]]):
    """Sends your draft's document with each field's name in its place, to show the words that never change.

    A task type with checks gives two: one that passes, and one that fails.
    """

    words = "task sample"

    proposal: Annotated[Word, Option, help_text("A proposal of a task type, in place of a draft.")] = ""

    def needs(self, ctx: Context) -> Needs:
        if not self.proposal:
            return super().needs(ctx)
        self.proposed(ctx)
        return ()

    def proposed(self, ctx: Context) -> Node:
        case = ShowProposal.model_construct(id=self.proposal.upper()).case(ctx)
        if task := proposed_task(ctx, case.change):
            return task
        raise Refused(f"{self.proposal} does not propose the document of one task type that you can see.")

    def start(self, ctx: Context) -> Slow[list[File]]:
        if self.proposal:
            task = self.proposed(ctx)
            assert task.deliverable
            spec, title, home, name = task.deliverable, task.name, task.parent, self.proposal.upper()
        else:
            draft, content, spec = self.ready(ctx)
            title, home = Plan.model_validate_json(content.plan).name, draft.node
            name = f"{draft.id}-{draft.version}"
        spec, firm = on_letterhead(spec, ctx.org, ctx.org.nodes[home]), ctx.org.root.name
        kinds: dict[str, Verdict] = {"passing": "pass", "failing": "fail"} if spec.checks else {"blank": ""}
        return Slow(
            self,
            lambda _: [
                File(f"{kind}-{name}.{spec.extension}", blank(spec, title, firm, verdict))
                for kind, verdict in kinds.items()
            ],
        )

    def finish(self, ctx: Context, result: list[File]) -> Reply:
        return replace(said(""), file=result[0], more_files=tuple(result[1:]))


class TaskSend(OnDraft, Proposing, SlowCommand[str]):
    """Proposes your draft of a task type. Only its template goes with it, and your example is deleted."""

    words = "task send"
    operator = False

    version: Annotated[int, Shown, help_text("The version of the draft that the card showed.")] = 0

    def current(self, ctx: Context) -> tuple[Draft, Content, Spec]:
        draft, content, spec = self.ready(ctx)
        if self.version not in (0, draft.version):
            raise Refused(
                "Nothing was proposed: the draft has changed since this card.", "Use its latest card."
            )
        return draft, content, spec

    def start(self, ctx: Context) -> Slow[str]:
        draft, _, spec = self.current(ctx)
        line = line_of(ctx, ctx.org.nodes[draft.node])
        confirm_if_shown_outside(self, ctx, {draft.node}, {line.key}, "Begin it again outside {key}.")
        pinned = {"draft": draft.id, "version": draft.version}
        return Slow(self.model_copy(update=pinned), lambda _: _words_in(spec))

    def finish(self, ctx: Context, result: str) -> Reply:
        draft, content, spec = self.current(ctx)
        plan = Plan.model_validate_json(content.plan)
        if named := named_in(
            ctx.org, ctx.caller.who, f"{plan.name} {plan.instructions} {spec} {result}", ctx.now
        ):
            raise Refused(
                f"The draft names {min(named)}, which is restricted, and its whole line would read that.",
                "Have that taken out with `task correct`.",
            )
        edits = {"name": plan.name.strip(), "template": plan.instructions, "deliverable": spec}
        if not draft.key:
            line = line_of(ctx, ctx.org.nodes[draft.node])
            task = Node(_free_key(ctx, line, plan.name), "task", plan.name.strip(), line.key)
            change = Change(nodes=((None, replace(task, template=plan.instructions, deliverable=spec)),))
        elif ctx.org.nodes[draft.key].deliverable != content.base:
            raise Refused(f"{draft.key} has changed since you began.", "Begin again with `task change`.")
        else:
            change = node_change(ctx.org.nodes[draft.key], **edits)
        reply = propose(ctx, change, self.reason)
        task_drafts.drop(ctx.tx, draft)
        return reply


def _words_in(spec: Spec) -> str:
    lines = (
        isolated.cells_in(spec.xlsx.base64)
        if spec.xlsx
        else isolated.lines_in(spec.docx.base64 if spec.docx else "")
    )
    return " ".join(one.text for one in lines)


def _free_key(ctx: Context, line: Node, name: str) -> str:
    for task in ctx.org.task_types(line):
        if fold(task.name) == fold(name.strip()):
            raise Refused(
                f"{line.name} has a task type called {task.name}.",
                f"Give your draft another name, or use `task change {task.short_key}`.",
            )
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    word = re.sub(r"[^a-z0-9]+", "-", plain)[:30].strip("-") or "document"
    keys = (child_key("task", one, line.key) for one in chain([word], (f"{word}-{n}" for n in count(2))))
    return next(key for key in keys if not ctx.org.find(key))


class TaskDiscard(OnDraft):
    """Deletes your draft of a task type, with its example."""

    words = "task discard"
    writes = True

    def apply(self, ctx: Context) -> Reply:
        task_drafts.drop(ctx.tx, draft := own_draft(ctx, self.draft))
        return said(f"{draft.id} is discarded.", draft=draft.id)
