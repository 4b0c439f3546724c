"""Gets one admitted request its answer from Claude, and saves it with its provenance."""

import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from pydantic_core import to_json

from bot import prompt
from bot.claude.outcome import Host, Outcome
from bot.claude.tools import use_tool
from bot.commands.rules import dry_run
from bot.requests.chat import Draft
from bot.requests.history import History
from storage import answers, audit, orgs, requests
from storage.answers import Answer, Call, Record, ToolCall
from storage.database import Transaction
from storage.requests import Request
from storage.writer import Writer
from tree.access import as_open
from tree.citations import citations
from tree.org import Org

Ask = Callable[[prompt.Json, Host], Awaitable[Outcome]]
DEFAULT_IDENTITY = "Claude: the org's default key"


class Saved(NamedTuple):
    request: Request
    answer: Answer | None
    org: Org


class Answering:
    """With no `ask`, the answer is a dry run."""

    def __init__(self, writer: Writer, org: Org, request: Request, draft: Draft) -> None:
        self.writer, self.org, self.request = writer, org, request
        self.show = draft.show

    async def ask(self, history: History, ask: Ask | None, model: str) -> None:
        org, request, now = self.org, self.request, time.time()
        node = as_open(org.nodes[request.node])
        self.brief = prompt.brief(
            org, org.actor(request.asker), node, org.nodes.get(request.task), now, model
        )
        self.body, self.caveats, self.dry = (
            prompt.request_body(self.brief, history.lines),
            history.caveats,
            not ask,
        )
        if ask:
            self.outcome = await ask(self.body, self)
        else:
            self.outcome = Outcome(dry_run(self.brief, self.body, now).message.stored())

    async def save(self) -> Saved:
        org, request, brief, outcome = self.org, self.request, self.brief, self.outcome
        if outcome.failure:
            return await self.writer.write(
                lambda tx: save_failure(tx, request, outcome.failure, outcome.last_call)
            )
        named = citations("" if self.dry else outcome.text, brief.compiled.rules)
        record = Record(
            model=brief.model,
            revision=org.revision,
            prompt=audit.digest(request.salt, to_json(self.body).decode()),
            task=request.task,
            supplied=tuple(rule.id for rule in brief.compiled.rules),
            cited=named.cited,
            invented=named.invented,
            set_aside=tuple((loser.rule.id, loser.by.id) for loser in brief.compiled.set_aside),
            exemptions=tuple(exemption.id for exemption in brief.compiled.exemptions),
            tools=tuple(outcome.tools),
            identities=() if self.dry else (DEFAULT_IDENTITY,),
            usage=outcome.usage,
            cut_off=outcome.cut_off,
            caveats=tuple(self.caveats),
            dry_run=self.dry,
        )
        answer = Answer(
            request.id, org.key, request.node, request.asker, time.time(), outcome.text.strip(), record
        )
        return await self.writer.write(lambda tx: _save_answer(tx, request, answer, outcome.last_call))

    async def use(self, name: str, arguments: prompt.Json) -> tuple[ToolCall, str]:
        return await self.writer.write(lambda tx: use_tool(tx, self.request, name, arguments))

    async def charge(self, call: Call) -> None:
        request = self.request
        await self.writer.write(lambda tx: answers.charge(tx, request.org, request.node, request.id, call))


def _save_answer(tx: Transaction, request: Request, answer: Answer, call: Call | None) -> Saved:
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
    org = _close(tx, request, call, "answer", details)
    return Saved(requests.change(tx, request, state="ready", node=request.node), answer, org)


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
