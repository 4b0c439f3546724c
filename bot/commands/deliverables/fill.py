"""A deliverable that a person makes, with no model: filling in its fields, and storing the result."""

import json
from dataclasses import replace
from datetime import date
from typing import Annotated, Any, NamedTuple

from pydantic import StringConstraints

from bot.commands.answers.cards import queue_card, view
from bot.commands.answers.earlier_failures import FAILING_TODAY, Earlier, failing_today, to_try_again
from bot.commands.answers.queries import left_out_line
from bot.commands.answers.review_routing import piece_of, shortage
from bot.commands.answers.show import AnswerId
from bot.commands.base import Flag, Needs, Option, Shown, Takes, Who, help_text
from bot.commands.confirmation import Unconfirmed
from bot.commands.context import Context
from bot.commands.deliverables.field_forms import Filling, digest_of, entered, form_fields, some_of, tick_box
from bot.commands.deliverables.photos import PhotoSources
from bot.commands.deliverables.revisions import (
    CONFIRMED,
    RenderedRevision,
    RevisionPlan,
    keep,
    passed_over,
    produce,
    read_back,
)
from bot.commands.deliverables.task_menu import OnTask, new_form_request
from bot.commands.deliverables.typed_edits import cells_of
from bot.commands.deliverables.which_project import form_heading
from bot.commands.slow import Slow, SlowCommand, SlowContext
from bot.messages import BUTTON_CHARACTERS, Field, FollowUp, Form, Message, Reply
from storage import answers, audit, deliverables, drawn_projects, requests, reviews
from storage.answers import Answer, Record
from storage.deliverables import Deliverable
from tree.access import as_open
from tree.compiler import Compiled, compile_rules
from tree.deliverables.carried_values import CHANGED, carried, questions, shape_of
from tree.deliverables.earlier_limits import EARLIER_LIMIT, earlier_limits
from tree.deliverables.evaluation import UNSOURCED, Evaluation, evaluate, questioned
from tree.deliverables.paper import key_in_org
from tree.deliverables.pasted_tables import left_out
from tree.deliverables.spec import Spec
from tree.deliverables.spec_types import typed
from tree.deliverables.unused_numbers import HOLDING, is_entered
from tree.errors import Refused
from tree.nodes import Node
from tree.rules import Rule
from tree.times import day_of

MAX_VALUES = 100_000
OUTSIDE = (
    'Made outside Loadpath, in an app that calls itself "{app}". Loadpath did not see how it was made, and has '
    "not checked it against any source."
)
INHERITED = "About Claude's draft, from which this was edited: "


class Made(NamedTuple):
    order: RevisionPlan
    product: RenderedRevision


class Judged(NamedTuple):
    under: tuple[Spec, list[Rule]]
    evaluation: Evaluation | None  # none if no values have been given yet
    form: tuple[Field, ...] = ()


class Drafted(NamedTuple):
    judged: Judged
    made: Made
    text: str
    caveats: tuple[str, ...]


def _drafted(
    slow_ctx: SlowContext, judged: Judged, evaluation: Evaluation, plan: RevisionPlan, earlier: list[Earlier]
) -> Drafted:
    made, text = Made(plan, produce(slow_ctx, plan)), read_back(plan.spec, evaluation)
    limits = earlier_limits(plan.org, plan.node, plan.task, evaluation, plan.at)
    gone = failing_today(
        earlier, evaluation, plan.spec, compile_rules(plan.org, plan.node, plan.at, plan.task)
    )
    return Drafted(judged, made, text, (*gone, *passed_over(evaluation), *limits))


def _put_in(caveat: str, evaluation: Evaluation | None) -> bool:
    """Whether it names a number that Claude left out, and that has now been entered and checked."""
    number = next((caveat.partition(mark)[2] for mark in HOLDING if mark in caveat), "").partition(",")[0]
    if evaluation and (entered := is_entered(caveat, number, evaluation.fields)) is not None:
        return entered
    if not (number and evaluation and evaluation.verdict == "fail"):
        return False
    return any(number == cell.partition(" ")[0] for _, cell in cells_of(evaluation.fields))


def _taken_out(caveat: str, evaluation: Evaluation | None) -> bool:
    """Whether it names a value that had no source, and that a person has now replaced or removed."""
    _, named, value = caveat.partition(UNSOURCED)[2].rpartition(" = ")
    if not (named and evaluation):
        return False
    return all(f"{cell}." != value for _, cell in cells_of(evaluation.fields))


def inherited(record: Record) -> tuple[str, ...]:
    """The draft's caveats, marked as inherited, because editing one value must not clear doubts about others."""
    return tuple(
        caveat if caveat.startswith((CONFIRMED, INHERITED, OUTSIDE.partition("{")[0])) else INHERITED + caveat
        for caveat in (*record.caveats, left_out_line(record.queries))
        if caveat
    )


def by_hand(
    ctx: Context, made: Made, text: str, caveats: tuple[str, ...] = (), record: Record | None = None
) -> Reply:
    """Stores a person's revision as an answer of their own. The request path then posts it, if it has a place.

    `record` is for one whose values were judged earlier, under the rules of that time.
    """
    order, product = made
    how = f"from the values of {order.begun.id}" if record and order.begun else "prepared by hand"
    if app := ctx.caller.app:
        how, caveats = "handed in from an outside app", (OUTSIDE.format(app=app), *caveats)
    request = new_form_request(ctx, order.node, order.task, f"{order.task.name}, {how}")
    before = order.begun or order.previous
    if earlier := before and requests.get(ctx.tx, before.id):
        request = request._replace(edited=earlier.edited)
        if earlier.thread and (not earlier.direct or ctx.is_me(earlier.asker)):
            place = {name: getattr(earlier, name) for name in ("workspace", "channel", "thread", "direct")}
            request = request._replace(**place)
    request = request._replace(at=requests.next_instant(ctx.tx, request, ctx.now))
    requests.add(ctx.tx, request._replace(state="ready" if request.channel else "done"))
    record = record or Record.of(
        compile_rules(order.org, order.node, order.at, order.task),
        "",
        order.org.revision,
        "",
        task=key_in_org(order.task),
        verified=order.evaluation.verified if order.evaluation else (),
        caveats=caveats,
        deliverable=True,
        by_hand=True,
        outside=bool(app),
    )
    made_from = (drawn_projects.of(ctx.tx, one.id) for one in (order.begun, order.previous) if one)
    record = replace(record, drew_on=tuple(sorted(set(record.drew_on).union(*made_from))))
    stored = answers.add(
        ctx.tx, Answer(request.id, ctx.org.key, order.node.key, request.asker, ctx.now, text, record)
    )
    ctx.details |= keep(ctx, request.id, order, product)
    ctx.details |= {"answer": audit.digest(request.salt, text), "record": audit.digest(request.salt, stored)}
    found = view(ctx.tx, ctx.org.key, request.id)
    if not product.number:
        message = replace(queue_card(ctx.org, found), facts=())
        said = f"{message.text} Your values are kept."
        return Reply(replace(message, text=said), {"answer": request.id, "failed": True})
    data = {"answer": request.id, "to_file": request.id, "number": product.body.cover.number}
    data |= {"verdict": order.evaluation.verdict if order.evaluation else ""}
    more = () if request.channel or not ctx.caller.surface.forms else (queue_card(ctx.org, found),)
    piece = piece_of(ctx, request.id)
    stuck = f" {shortage(piece, step)} A lead has been told." if (step := piece.chain.unstaffed()) else ""
    return Reply(
        Message(
            markdown="" if request.channel else text,
            text=f"{found.title} ({request.id}) is waiting for review.{stuck}",
        ),
        data,
        more,
        follow_ups=(FollowUp("file", request.id),),
    )


class Fill(OnTask, Filling, SlowCommand[Judged | Drafted]):
    """Makes a task type's deliverable from values that you give, with no model. Chat offers a form.

    VALUES is YAML, such as "{tested: 2027-03-31, tests: [{location: 13+50, dry_density: 112.3}]}".
    `--revises` makes it the next revision of that deliverable, with only the values that you give changed.
    `--anyway` confirms a Total row, a repeated row or a far date that was questioned. The reviewer is told.
    """

    words = "fill"

    values: Annotated[
        str,
        StringConstraints(strip_whitespace=True, max_length=MAX_VALUES),
        Takes("prose"),
        help_text('YAML such as "{tested: 2027-03-31}". If left out, chat opens a form.'),
    ] = ""
    revises: Annotated[
        AnswerId,
        Option,
        help_text("The id of the deliverable to revise. Values that you leave out stay as they are."),
    ] = ""
    anyway: Annotated[Flag, help_text("Confirms the values that were questioned. The reviewer is told.")] = (
        False
    )
    reviewer: Annotated[
        Who, Option, help_text("Who should review it. If left out, the nearest reviewers.")
    ] = ""
    shape: Annotated[str, Shown, help_text("A digest of the fields that the values were typed for.")] = ""
    sent: Annotated[str, Shown, help_text("The id of the mention that brought its photos.")] = ""

    def needs(self, ctx: Context) -> Needs:
        node = ctx.node(self.node)
        return [("ask", as_open(node) if self.revises else node)]

    def start(self, ctx: Context) -> Reply | Slow[Judged | Drafted]:
        return self.next_work(ctx, None)

    def finish(self, ctx: Context, result: Judged | Drafted) -> Reply | Slow[Judged | Drafted]:
        """Stores the draft. After the values were judged, or if its number was taken, there is more work."""
        if isinstance(result, Judged):
            return self.next_work(ctx, result)
        order, product = result.made
        if product.body.problem and not product.body.choices:
            raise Refused(product.body.problem)
        if not order.stands(ctx.tx):
            return self.next_work(ctx, result.judged)
        earlier = answers.get(ctx.tx, ctx.org.key, self.revises)
        anew = (CONFIRMED, INHERITED + EARLIER_LIMIT, INHERITED + FAILING_TODAY)
        kept = (one for one in inherited(earlier.record) if not one.startswith(anew)) if earlier else ()
        kept = (
            one for one in kept if not (_put_in(one, order.evaluation) or _taken_out(one, order.evaluation))
        )
        return by_hand(ctx, result.made, result.text, (*kept, *result.caveats))

    def next_work(self, ctx: Context, judged: Judged | None) -> Reply | Slow[Judged | Drafted]:
        """Judges the values unless that was done under today's rules. Then drafts, or asks about them."""
        node, task = self.place(ctx, new=not self.revises)
        if (spec := task.deliverable) is None:
            raise Refused(f"{task.name} has no fields to fill in.", "Mention me, and name it.")
        if self.shape and self.shape != shape_of(spec.fields):
            raise Refused(
                f"The fields of {task.name} have changed since you began, so nothing was saved.",
                "Copy what you typed, and start again from a new form. Mind the units.",
            )
        before, previous, begun = self.earlier(ctx, node, task)
        source = begun or previous
        then = deliverables.spec_of(ctx.tx, source) if source else spec
        rules = compile_rules(ctx.org, node, ctx.now, task)
        if judged is None or judged.under != (spec, rules.rules):
            today = date.fromisoformat(day_of(ctx.now, ctx.org.timezone))
            return Slow(self, lambda _: self.judge(spec, then, before, rules, today))
        evaluation = judged.evaluation
        if evaluation is None or not evaluation.sound:
            return self.ask(ctx, node, task, judged)
        plan = RevisionPlan(ctx.org, node, task, spec, evaluation, ctx.me.id, ctx.now, previous, begun=begun)
        plan = plan._replace(
            photo_sources=PhotoSources.of_caller(ctx, node, source, self.sent), reviewer=self.reviewer
        )
        placed = plan.placed(ctx.tx)
        earlier = to_try_again(ctx.tx, placed.previous)
        return Slow(
            self, lambda slow_ctx: _drafted(slow_ctx, judged, evaluation, placed, earlier), turn=placed.turn
        )

    def judge(self, spec: Spec, then: Spec, before: Evaluation, rules: Compiled, today: date) -> Judged:
        """Reads what was given, and runs the firm's formulas on it, so it is slow work.

        `before` was given under `then`, which may be an earlier version of the task type.
        """
        under, types = (spec, rules.rules), typed(spec)
        asked = [one for one in types.spec.fields if one.supplied]
        if types.faults:
            return Judged(under, evaluate(spec, {}, rules))
        start = carried([one for one in then.fields if one.supplied], spec.fields, before.fields)
        if not self.values and not self.filled:
            lost = questions(then.fields, spec.fields, before.fields, start)
            gone = [one for one in lost if one not in before.doubts]
            return Judged(under, None, (*tick_box([*before.doubts, *gone]), *form_fields(asked, start)))
        values = {**start, **self.given(self.values)} if self.values else entered(asked, start, self.filled)
        evaluation = evaluate(spec, values, rules)
        more = [
            *(doubt for doubt in before.doubts if doubt.startswith(CHANGED)),
            *questions(then.fields, spec.fields, before.fields, evaluation.fields),
            *left_out(asked, values, evaluation.values),
        ]
        found = questioned(spec, evaluation, today, before.confirmed, more)
        if found.doubts and (self.anyway or self.ticked == digest_of(found.doubts)):
            found = questioned(spec, evaluation, today, (*found.confirmed, *found.doubts), more)
        again = (*tick_box(found.doubts), *form_fields(asked, start, self.filled)) if found.doubts else ()
        return Judged(under, found, again)

    def ask(self, ctx: Context, node: Node, task: Node, judged: Judged) -> Reply:
        """For the values, or about them. A form that was sent stays open, or comes back as it was."""
        found, shape = judged.evaluation, shape_of(judged.under[0].fields)
        if found and not found.doubts:
            problems = some_of((*found.questions, *found.faults, *found.stopped))
            revised = deliverables.get(ctx.tx, ctx.org.key, self.revises)
            if found.questions and revised and not revised.body.evaluation:
                raise Refused(problems, "A submitted file has no values to keep, so give every field again.")
            raise Refused(problems)
        if found and self.values:
            again = self.again("They are right", anyway=True, shape=shape)
            fits = len(json.dumps(again.args)) < BUTTON_CHARACTERS
            remedy = "Correct the values or, if they are right, add `--anyway`."
            raise Unconfirmed(
                some_of(found.doubts), remedy, *([again] if fits and ctx.caller.surface.forms else [])
            )
        args: dict[str, Any] = {"task": self.task, "node": node.key}
        args |= {"revises": self.revises} if self.revises else {}
        args |= {"reviewer": self.reviewer} if self.reviewer else {}
        args |= {"sent": self.sent} if self.sent else {}
        form = Form(
            task.name,
            self.words,
            args | {"shape": shape},
            judged.form,
            "Make the draft",
            self.button("Fill in…", **args),
            form_heading(ctx, node, task),
        )
        if ctx.caller.surface.forms:
            outline = f"Fill in the form for {task.name}."
        else:
            outline = f"Give the values. Its fields are:\n{_outline(typed(judged.under[0]).spec)}"
        return ctx.ask_for(form, "Correct the values, or tick the box to confirm them." if found else outline)

    def earlier(
        self, ctx: Context, node: Node, task: Node
    ) -> tuple[Evaluation, Deliverable | None, Deliverable | None]:
        """The values to start from, the revision to follow, and the try that gave those values, if it was one."""
        if not self.revises:
            return Evaluation({}, {}), None, None
        found = deliverables.get(ctx.tx, ctx.org.key, self.revises)
        if (
            found is None
            or (found.node, found.task) != (node.key, task.key)
            or not ctx.reads_sources(found.id)
        ):
            raise Refused(f"{node.key} has no {task.name} {self.revises}.")
        start = found.body.evaluation or Evaluation({}, {})
        if not found.number and reviews.of(ctx.tx, found.id).state == "superseded":
            raise Refused("Those values have been made into a document already.", "Edit that one.")
        if not found.number:
            return start, deliverables.get(ctx.tx, ctx.org.key, found.body.previous), found
        return start, latest(ctx, found), None


def _outline(spec: Spec) -> str:
    return "\n".join(line for line in spec.outline() if line.lstrip().startswith(("Field", "Column")))


def latest(ctx: Context, deliverable: Deliverable) -> Deliverable:
    newest = deliverables.newest(ctx.tx, deliverable)
    if newest.id != deliverable.id:
        raise Refused(f"There is a later revision, {newest.id}.", "Work from that one.")
    return deliverable
