"""Proposing the steps in which a task type's documents are signed, from a sentence."""

import re
from dataclasses import replace
from typing import Annotated, NamedTuple

from bot.commands.base import Prose, help_text
from bot.commands.context import Context
from bot.commands.proposals.create import propose
from bot.commands.proposals.node_changes import OnTaskType
from bot.commands.slow import Slow, SlowCommand
from bot.commands.task_types.plans import plan_of
from bot.commands.task_types.signer_fields import retagged, signer_fields, without_signer_fields
from bot.messages import Reply
from storage.documents.writers.signature_slots import check_slots
from tree.deliverables.percentages import settled
from tree.deliverables.spec import Spec
from tree.deliverables.spec_faults import faults
from tree.errors import BadUsage, Refused
from tree.nodes import Node
from tree.review_steps import Step

EXAMPLE = "Manager by reviewer, then Partner by lead if fee > 10000"
_BETWEEN = re.compile(r"[,;]?\s+(?:and\s+)?then\s+|[;\n]|,\s*(?=[^,()]+?\sby\s)", re.IGNORECASE)
_STEP = re.compile(
    r"(.+?)\s+by\s+(?:(?:a|the)\s+)?(reviewer|lead)(?:,?\s+(?:if|when)\s+(.+))?", re.IGNORECASE
)
_STRAIGHT = str.maketrans("“”‘’", "\"\"''")


def steps_in(text: str) -> tuple[Step, ...]:
    if text.lower() == "none":
        return ()
    steps = []
    for part in filter(None, map(str.strip, _BETWEEN.split(text.translate(_STRAIGHT).removesuffix(".")))):
        if not (found := _STEP.fullmatch(part)):
            raise BadUsage(
                f'"{part[:80]}" does not say who signs: a reviewer or a lead.', f"Write it as: {EXAMPLE}"
            )
        steps.append(Step(found[1], "lead" if found[2].lower() == "lead" else "reviewer", found[3] or ""))
    return tuple(steps)


def _checked(spec: Spec) -> Spec:
    if found := [text for place, text in faults(spec) if place[:1] == ("review",)]:
        raise Refused(" ".join(found))
    if any(step.when for step in spec.review):
        settled(spec)  # refuses a percentage that is taken for a fraction
    check_slots(spec)
    return spec


def _with_signers_places(task: Node, spec: Spec) -> Spec:
    """A field that is named for one of the steps becomes that step's place."""
    from storage.documents.writers.word import try_out

    plan = plan_of(replace(task, deliverable=spec))
    if not (named := signer_fields(plan.fields, plan.review)):
        return spec
    plan = without_signer_fields(plan)
    spec = replace(spec, fields=tuple(one for one in spec.fields if one.key not in named))
    if found := [text for _, text in faults(spec)] if spec.fields else ["It would have no other field."]:
        raise Refused(
            f"A signer's name and date are not typed, so {', '.join(named)} cannot stay a field. {found[0]}",
            "Give the step another name, or change the field with `task change`.",
        )
    spec = replace(spec, docx=retagged(spec.docx, plan, named), xlsx=retagged(spec.xlsx, plan, named))
    if template := spec.docx or spec.xlsx:
        try_out(spec, template, in_bot=True)
    return spec


class Steps(NamedTuple):
    asked: Spec
    proposed: Spec


class TaskReview(OnTaskType, SlowCommand[Steps]):
    """Proposes who signs a task type's documents, in order. Each step takes a different person."""

    words = "task review"
    form_title, form_submit = "Propose review steps", "Propose"

    steps: Annotated[Prose, help_text(f'Such as "{EXAMPLE}", or none for one reviewer.', min_length=1)]

    def changed(self, ctx: Context) -> Spec:
        task = self.task_type(ctx)
        if task.deliverable is None:
            raise Refused(f"There is no task type {self.key} that makes a document.", "`tasks` lists them.")
        return replace(task.deliverable, review=steps_in(self.steps))

    def start(self, ctx: Context) -> Slow[Steps]:
        task, spec = self.task_type(ctx), self.changed(ctx)
        return Slow(self, lambda _: Steps(spec, _with_signers_places(task, _checked(spec))))

    def finish(self, ctx: Context, result: Steps) -> Reply | Slow[Steps]:
        if result.asked != self.changed(ctx):  # the task type changed meanwhile
            return self.start(ctx)
        return propose(ctx, self.edit(ctx, deliverable=result.proposed), self.reason)
