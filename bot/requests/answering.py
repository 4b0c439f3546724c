"""Gets one admitted request its answer from Claude, and saves it with its provenance."""

import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from pydantic_core import to_json

from bot import gate, prompt
from bot.claude.outcome import Host, Outcome
from bot.claude.tasks import Tasks, unsourced
from bot.commands.context import Caller
from bot.commands.drafting import Order, Product, keep, produce, read_back
from bot.commands.rules import dry_run
from bot.messages import listed
from bot.requests.chat import Draft
from bot.requests.desk import Desk
from bot.requests.history import History
from bot.requests.toolbox import Toolbox
from storage import answers, audit, deliverables, orgs, requests
from storage.answers import Answer, Call, Record, ToolCall
from storage.database import Transaction
from storage.requests import Request
from tree.access import as_open
from tree.citations import citations
from tree.deliverables import Evaluation
from tree.org import Org

Ask = Callable[[prompt.Json, Host], Awaitable[Outcome]]
DEFAULT_IDENTITY = "Claude: the org's default key"


class Saved(NamedTuple):
    request: Request
    answer: Answer | None
    org: Org


class Answering:
    """With no `ask`, the answer is a dry run."""

    def __init__(self, desk: Desk, org: Org, request: Request, draft: Draft) -> None:
        self.desk, self.writer, self.org, self.request = desk, desk.writer, org, request
        self.show = draft.show

    async def ask(self, history: History, ask: Ask | None) -> None:
        """If Claude picks a task type, the request starts again, once, with that layer compiled."""
        self.history, self.dry = history, not ask
        first = self.outcome = await self._run(ask, may_restart=not self.request.revises)
        if chosen := self.toolbox.tasks.chosen:
            if first.last_call:
                await self.charge(first.last_call)
            self.request = self.request._replace(task=chosen.key)
            self.outcome = await self._run(ask, may_restart=False)
            self.outcome.tools[:0] = first.tools
            self.outcome.usage += first.usage

    async def _run(self, ask: Ask | None, may_restart: bool) -> Outcome:
        org, request, now = self.org, self.request, time.time()
        node, task = as_open(org.nodes[request.node]), org.nodes.get(request.task)
        self.brief = prompt.brief(org, org.actor(request.asker), node, task, now, self.desk.model)
        self.toolbox = Toolbox(self.desk, request, self.history.attachments)
        self.toolbox.tasks = Tasks(org.line_of(node), org, task, self.brief.compiled, may_restart)
        calls, attached = await self.toolbox.attached()
        self.body = prompt.request_body(self.brief, self.history.lines, attached)
        outcome = (
            await ask(self.body, self)
            if ask
            else Outcome(dry_run(self.brief, self.body, now).message.stored())
        )
        outcome.tools[:0] = calls
        return outcome

    async def save(self) -> Saved:
        request, outcome, tasks = self.request, self.outcome, self.toolbox.tasks
        if outcome.failure:
            return await self.writer.write(
                lambda tx: save_failure(tx, request, outcome.failure, outcome.last_call)
            )
        if tasks.evaluation:
            return await self._save_deliverable(
                tasks.evaluation, tasks.note if outcome.ended else outcome.text
            )
        answer = self._answer(outcome.text.strip(), "" if self.dry else outcome.text)
        return await self.writer.write(lambda tx: _save_answer(tx, request, answer, outcome.last_call))

    def _answer(self, text: str, claudes: str, *caveats: str, evaluation: Evaluation | None = None) -> Answer:
        """Only what Claude itself wrote can cite a rule."""
        request, brief, outcome = self.request, self.brief, self.outcome
        named = citations(claudes, brief.compiled.rules)
        record = Record.of(
            brief.compiled,
            brief.model,
            self.org.revision,
            audit.digest(request.salt, to_json(self.body).decode()),
            task=request.task,
            cited=named.cited,
            invented=named.invented,
            tools=tuple(outcome.tools),
            identities=() if self.dry else (DEFAULT_IDENTITY,),
            usage=outcome.usage,
            cut_off=outcome.cut_off,
            caveats=(*self.history.caveats, *self.toolbox.caveats, *caveats),
            dry_run=self.dry,
            verified=evaluation.verified if evaluation else (),
            files=self.toolbox.read,
            deliverable=bool(evaluation),
        )
        return Answer(request.id, self.org.key, request.node, request.asker, time.time(), text, record)

    async def _save_deliverable(self, evaluation: Evaluation, note: str) -> Saved:
        request, org, call = self.request, self.org, self.outcome.last_call
        task = org.nodes[request.task]
        assert task.deliverable
        order = Order(
            org, org.nodes[request.node], task, task.deliverable, evaluation, request.asker, time.time(), None
        )
        answer = await self.desk.shop.run(lambda: self._read_back(order, evaluation, note))
        sources = [(id, audit.digest(request.salt, text)) for id, text in self.history.sources]

        def kept(tx: Transaction, order: Order, product: Product) -> Saved | None:
            if product.number and not order.stands(tx):
                return None
            ctx, stamped = (
                gate.context(tx, Caller(via="system", org=org.key), time.time()),
                answer._replace(at=time.time()),
            )
            return _save_answer(
                tx, request, stamped, call, lambda: keep(ctx, request.id, order, product, sources)
            )

        async def attempt() -> Saved | None:
            placed = await self.writer.read(lambda tx: _following(tx, request, order))
            product = await self.desk.shop.run(lambda: produce(placed))
            return await self.writer.write(lambda tx: kept(tx, placed, product))

        while not (saved := await attempt()):
            pass  # another deliverable took its number first
        self.desk.wake()
        return saved

    def _read_back(self, order: Order, evaluation: Evaluation, note: str) -> Answer:
        shown = [
            *(line.text for line in self.history.lines),
            *self.toolbox.shown,
            *(r.text for r in self.brief.compiled.rules),
        ]
        doubtful = unsourced(order.spec.fields, evaluation.fields, shown)
        caveats = [
            f"Check these, which are not in the text that Claude was given: {listed(doubtful)}."
        ] * bool(doubtful)
        text = "\n\n".join(filter(None, (read_back(order.spec, evaluation), note.strip())))
        return self._answer(
            text or "No values were given.", f"{note} {evaluation.fields}", *caveats, evaluation=evaluation
        )

    async def use(self, name: str, arguments: prompt.Json) -> tuple[ToolCall, str | list[prompt.Json]]:
        return await self.toolbox.use(name, arguments)

    async def charge(self, call: Call) -> None:
        request = self.request
        await self.writer.write(lambda tx: answers.charge(tx, request.org, request.node, request.id, call))


def _following(tx: Transaction, request: Request, order: Order) -> Order:
    """A thread's document is revised until it is accepted. After that, the next is a new one."""
    previous = deliverables.latest_in(tx, request.org, request.channel, request.thread, request.task)
    previous = previous and deliverables.newest(tx, previous)
    answer = previous and answers.get(tx, request.org, previous.id)
    return order._replace(previous=previous if answer and answer.review != "accepted" else None).placed(tx)


def _save_answer(
    tx: Transaction,
    request: Request,
    answer: Answer,
    call: Call | None,
    more: Callable[[], prompt.Json] = dict,
) -> Saved:
    """`more` stores what belongs to the answer, and gives what the log should say of it."""
    stored = answers.add(tx, answer)
    record = answer.record
    details = {
        "answer": audit.digest(request.salt, answer.text),
        "record": audit.digest(request.salt, stored),
        "prompt": record.prompt,
        "model": record.model,
        "supplied": record.supplied,
        "cited": record.cited,
        "usd": record.usage.usd,
    }
    org = _close(tx, request, call, "answer", details | more())
    return Saved(
        requests.change(tx, request, state="ready", node=request.node, task=request.task), answer, org
    )


def save_failure(tx: Transaction, request: Request, failure: str, call: Call | None = None) -> Saved:
    org = _close(tx, request, call, "failure", {"cause": failure})
    return Saved(requests.change(tx, request, state="ready", node=request.node, failure=failure), None, org)


def _close(tx: Transaction, request: Request, call: Call | None, action: str, details: prompt.Json) -> Org:
    if call:
        answers.charge(tx, request.org, request.node, request.id, call)
    return log_request(tx, request, action, details)


def log_request(
    tx: Transaction, request: Request, action: str, details: prompt.Json, words: dict[str, str] | None = None
) -> Org:
    org = orgs.load(tx, request.org)
    about = {
        "request": request.id,
        "channel": request.channel,
        "question": audit.digest(request.salt, request.text),
    }
    audit.append(
        tx, org.key, time.time(), org.actor(request.asker).id, action, request.node, about | details, words
    )
    return org
