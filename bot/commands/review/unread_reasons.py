"""Tries the numbers in reasons that Claude never read, as when a person answered a return by hand."""

from collections import Counter
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from bot.commands.answers.cards import DeliverableView
from bot.commands.answers.reasons import is_reason
from bot.commands.answers.review_events import life_as_seen
from bot.commands.context import Context
from bot.source_checks.flagged_values import Report
from bot.source_checks.unused_numbers import unused_numbers
from bot.source_checks.value_sources import supplied_numbers, value_of
from storage import deliverables, requests
from storage.deliverables import Deliverable
from tree.compiler import Compiled
from tree.deliverables.evaluation import Evaluation, evaluate
from tree.deliverables.spec import Spec
from tree.deliverables.spec_types import typed_for
from tree.deliverables.unused_numbers import HOLDING


class UnreadReasons(NamedTuple):
    said: list[str]
    earlier: list[tuple[Spec, Evaluation]]  # the revisions that they are about

    def held(self, spec: Spec, values: Evaluation | None, rules: Compiled) -> tuple[str, ...]:
        """The lines that hold Accept. A value that was changed accounts for its own mention. It is slow work."""
        if not (self.said and values):
            return ()
        now = _numbers(spec, values)
        changed = [Report(_numbers(*one) - now, at) for at, one in enumerate(self.earlier, 1)]
        lines = unused_numbers(spec, evaluate(spec, values.fields, rules), rules, self.said, changed)
        return tuple(line for line in lines if line.startswith(HOLDING))


def unread_reasons(ctx: Context, found: DeliverableView) -> UnreadReasons:
    """Those about this revision or an earlier one, since Claude last read the thread and since the last acceptance."""
    unread = UnreadReasons([], [])
    if not (found.deliverable.body.previous or found.review.recall):
        return unread
    claudes = found.claudes or (None if found.answer.record.by_hand else found.answer)
    made = deliverables.get(ctx.tx, ctx.org.key, claudes.id) if claudes else None
    asked = requests.get(ctx.tx, made.body.begun or made.id) if made else None
    life = life_as_seen(ctx, found.answer.id)
    accepted = max((one.entry for one in life if one.kind == "signed"), default=0)
    for event in filter(is_reason, life):
        is_read = asked and event.at <= asked.at
        if is_read or event.entry < accepted:
            continue
        if about := deliverables.get(ctx.tx, ctx.org.key, event.answer):
            unread.said.append(event.words)
            unread.earlier.append(_values_of(ctx, about))
    return unread


def _values_of(ctx: Context, revision: Deliverable) -> tuple[Spec, Evaluation]:
    basis = deliverables.basis(ctx.tx, revision)
    return deliverables.spec_of(ctx.tx, basis), basis.body.evaluation or Evaluation({}, {})


def _numbers(spec: Spec, values: Evaluation) -> Counter[Decimal | date]:
    supplied = supplied_numbers(typed_for(spec, values.fields).spec.fields, values.fields)
    return Counter(value_of(one, value) for one, value in supplied)
