"""An answer's card, and what its buttons do."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from bot.commands.base import Command, Needs, NodeKey, Option, Prose, Shown, identifier
from bot.commands.break_glass import break_glass
from bot.commands.context import Context, Offer
from bot.commands.rules import approval, rule_data, section, wording
from bot.messages import Button, Fact, Message, Reply, counted, dollars, listed, said
from storage import answers, audit, notices, requests
from storage.answers import Answer, Review
from storage.database import Transaction
from storage.ids import new_id
from storage.requests import Request
from tree.access import as_open, decide
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org
from tree.rules import Rule
from tree.times import Instant, minute_of

AnswerId = Annotated[str, identifier("A")]


def answer_card(org: Org, answer: Answer) -> Message:
    record = answer.record
    warnings = list(record.caveats)
    if record.cut_off:
        warnings.insert(0, f"This answer is cut off: {record.cut_off}. Do not rely on it.")
    if record.invented:
        warnings.append(f"Claude named {listed(list(record.invented))}, which it was not given.")
    cited = f"cites {listed(list(record.cited))}" if record.cited else "cites no rule"
    cited = f"{counted(len(record.supplied), 'rule')} compiled" if record.dry_run else cited
    cost = "dry run, no cost" if record.dry_run else dollars(record.usage.usd)
    note = [
        org.nodes[answer.node].title,
        cited,
        cost,
        *([_review(org, answer)] if answer.review != "open" else []),
    ]
    body = Message.restored(answer.text) if record.dry_run else Message(markdown=answer.text)
    return replace(body, text="\n".join(warnings), note=" · ".join(note), buttons=_buttons(answer))


def failure_card(request: Request) -> Message:
    retry = Retry.button("Retry", "primary", id=request.id, starts=request.starts)
    return Message(text=request.failure, buttons=(retry,))


def refresh_card(tx: Transaction, org: Org, request: Request, answer: Answer, now: Instant) -> None:
    if answer.posted:
        card = answer_card(org, answer).stored()
        notices.add(
            tx, org.key, card, now, channel=request.channel, thread=request.thread, posted=answer.posted
        )


def _buttons(answer: Answer) -> tuple[Button, ...]:
    why = Why.button("Why?", id=answer.id)
    if answer.review != "open":
        return (why,)
    if answer.record.cut_off:
        return Retry.button("Retry", id=answer.id), why
    return Accept.button("Accept", "primary", id=answer.id), Return.button("Return", id=answer.id), why


def _review(org: Org, answer: Answer) -> str:
    alone = " (break-glass)" if answer.break_glass else ""
    return f"{answer.review.capitalize()} by {org.name_of(answer.reviewer)}{alone}"


class OnAnswer(Command):
    id: AnswerId

    def answer(self, ctx: Context) -> tuple[Answer, Node]:
        answer = answers.get(ctx.tx, ctx.org.key, self.id)
        if answer is None or not ctx.sees(ctx.org.nodes[answer.node]):
            raise Refused("You have no role on that answer's project, or there is no such answer.")
        return answer, ctx.org.nodes[answer.node]

    def needs(self, ctx: Context) -> Needs:
        return [("read", self.answer(ctx)[1])]


class ShowAnswer(OnAnswer):
    """Shows an answer with its question, so that one given in a direct message can be reviewed too."""

    words = "answer"

    def apply(self, ctx: Context) -> Reply:
        answer = self.answer(ctx)[0]
        request = _request(ctx, answer)
        asked = Message(f"{ctx.org.name_of(answer.asker)}, {minute_of(request.at)}", text=request.text)
        data = {"answer": answer.id, "question": request.text, "text": answer.text, "review": answer.review}
        return Reply(asked, data, (answer_card(ctx.org, answer),))


class Why(OnAnswer):
    """Shows what stood behind an answer: the rules supplied, cited and set aside, tools, and cost."""

    words = "why"

    def apply(self, ctx: Context) -> Reply:
        answer, node = self.answer(ctx)
        org, record = ctx.org, answer.record
        supplied = [org.rules[id] for id in record.supplied]
        cited = [rule for rule in supplied if rule.name in record.cited]
        usage = record.usage
        cached = f"{usage.cache_read:,} of them from the cache"
        read = usage.input + usage.cache_read + usage.cache_write_5m + usage.cache_write_1h
        facts = [
            *section("Supplied and cited", [_provenance(org, rule) for rule in cited]),
            *section(
                "Supplied, not cited", [_provenance(org, rule) for rule in supplied if rule not in cited]
            ),
            *section("Named by Claude, but not supplied", [(name, "invented") for name in record.invented]),
            *section(
                "Set aside", [(id, f"by {by}. {wording(org.rules[id])}") for id, by in record.set_aside]
            ),
            *section("Exceptions", [(id, _lifted(org, id)) for id in record.exemptions]),
            *section("Tools", [(call.tool, f"{call.arguments} → {call.result}") for call in record.tools]),
            ("Record", ""),
            ("Asked by", f"{org.name_of(answer.asker)}, {minute_of(answer.at)}"),
            ("Model", "none (dry run)" if record.dry_run else record.model),
            *(("Account", identity) for identity in record.identities),
            ("Tokens", f"{read:,} in, {cached}; {usage.output:,} out; {dollars(usage.usd)}"),
            ("Review", "none yet" if answer.review == "open" else _review(org, answer)),
        ]
        text = f"{counted(len(supplied), 'rule')} supplied, {len(cited)} cited, none verified by code."
        note = f"{answer.id} · prompt {record.prompt[:12]}"
        data = {
            "answer": answer.id,
            "node": node.key,
            "supplied": [rule_data(rule) for rule in supplied],
            "cited": record.cited,
            "invented": record.invented,
            "set_aside": [{"id": id, "by": by} for id, by in record.set_aside],
            "model": record.model,
            "usd": usage.usd,
            "review": answer.review,
        }
        return Reply(
            Message(f"Why this answer: {node.title}", text=text, facts=tuple(facts), note=note), data
        )


def _provenance(org: Org, rule: Rule) -> Fact:
    return rule.id, f"{wording(rule)}\n{approval(org, rule)}"


def _lifted(org: Org, id: str) -> str:
    exemption = org.exemptions[id]
    return f"to {exemption.rule}, approved by {org.name_of(exemption.approver)}: {exemption.reason}"


class Reviewing(OnAnswer):
    writes = True

    def needs(self, ctx: Context) -> Needs:
        return [("review", self.answer(ctx)[1])]

    def reviewable(self, ctx: Context, alone: bool = False) -> Answer:
        answer = self.answer(ctx)[0]
        if answer.review != "open":
            raise Refused(f"Nothing changed: this answer is settled. {_review(ctx.org, answer)}.")
        if ctx.is_me(answer.asker) and not alone:
            offer = [Accept.form_button("Accept alone…", id=self.id)] * ctx.is_owner()
            raise Offer(
                "You asked for this answer, so you cannot review it.", "Ask another reviewer.", *offer
            )
        return answer


class Accept(Reviewing):
    """Accepts an answer as its reviewer. Nobody accepts an answer to their own question.

    An owner who holds `review` may accept `--alone "REASON"`, which is labelled, announced and listed.
    """

    words = "accept"
    form_title, form_fields, form_submit = "Accept alone", ("alone!",), "Accept"

    alone: Annotated[Prose, Option, Field(title="Why can nobody else review this?")] = ""

    def apply(self, ctx: Context) -> Reply:
        answer = self.reviewable(ctx, bool(self.alone))
        if answer.record.cut_off:
            raise Refused("This answer is cut off, so it cannot be accepted.", "Press Retry.")
        if self.alone:
            node = ctx.org.nodes[answer.node]
            if not ctx.is_owner(node):
                raise Refused("Only an owner may accept alone.", "Ask another reviewer.")
            break_glass(ctx, node, f"accepted {answer.id} alone", self.alone)
            ctx.on_break_glass = True
        _settle(ctx, answer, "accepted")
        return said("Accepted.", answer=answer.id)


class Return(Reviewing):
    """Sends an answer back with a reason, and Claude revises it in the same thread."""

    words = "return"
    form_title, form_fields, form_submit = "Return this answer", ("reason!",), "Return"

    reason: Annotated[Prose, Field(title="What should change?")] = ""

    def apply(self, ctx: Context) -> Reply:
        answer = self.reviewable(ctx)
        if not self.reason:
            return ctx.ask_for(self.form(id=self.id), f"Give a reason: `return {self.id} REASON`.")
        request = _settle(ctx, answer, "returned")
        node = ctx.org.nodes[answer.node]
        if not (still := decide(ctx.org, ctx.org.actor(answer.asker), "ask", as_open(node), ctx.now)):
            return said(
                f"Returned, but Claude cannot revise it for its asker. {still.reason}", answer=answer.id
            )
        _revise(ctx, request, self.reason)
        return said("Returned. Claude is revising it in the thread.", answer=answer.id)


class OnRequest(Command):
    where = "button"
    writes = True

    id: AnswerId

    def request(self, ctx: Context) -> Request:
        request = requests.get(ctx.tx, self.id)
        if request is None or request.org != ctx.org.key or not ctx.is_me(request.asker):
            raise Refused("Only the person who asked can do that.", "Mention me with your own question.")
        return request

    def needs(self, ctx: Context) -> Needs:
        # The request is authorized afresh when it runs.
        self.request(ctx)
        return ()


class Retry(OnRequest):
    """Runs a failed or cut-off request again."""

    words = "retry"

    starts: Annotated[int, Shown] = 0

    def apply(self, ctx: Context) -> Reply:
        request, answer = self.request(ctx), answers.get(ctx.tx, ctx.org.key, self.id)
        if answer and answer.record.cut_off and answer.review == "open":
            _revise(
                ctx, _settle(ctx, answer, "retried"), "The answer was cut off. Give a shorter, whole one."
            )
        elif request.failure and request.starts == self.starts:
            requests.change(ctx.tx, request, state="pending", failure="", starts=request.starts + 1)
        else:
            raise Refused("Nothing changed: this has already been tried again.")
        return said("Trying again.")


class Choose(OnRequest):
    """Says which project a waiting question is about, or that it is a question and not a command."""

    words = "choose"
    form_title, form_fields, form_submit = "Which project?", ("node!",), "Ask"

    node: Annotated[NodeKey, Field(title="Project key")] = ""
    other: Annotated[bool, Shown] = False

    def apply(self, ctx: Context) -> Reply:
        request = self.request(ctx)
        if request.state != "waiting":
            raise Refused("Nothing changed: you have already chosen.")
        if self.other:
            return Reply(Message(form=self.form(id=self.id)))
        key = ctx.node(self.node).key if self.node else ""
        pin = requests.pinned(requests.thread(ctx.tx, request.channel, request.thread))
        if key and pin and pin.node != key:
            raise Refused("That thread is already about another project.", "Start a new thread.")
        requests.change(ctx.tx, request, state="pending", literal=True, node=key)
        ctx.subject = key
        return said(f"Asking about {key}." if key else "Asking Claude.")


def _request(ctx: Context, answer: Answer) -> Request:
    request = requests.get(ctx.tx, answer.id)
    assert request  # a foreign key holds it
    return request


def _settle(ctx: Context, answer: Answer, review: Review) -> Request:
    answer = answers.change(
        ctx.tx, answer, review=review, reviewer=ctx.me.id, reviewed=ctx.now, break_glass=ctx.on_break_glass
    )
    request = _request(ctx, answer)
    ctx.subject, ctx.details["text"] = answer.node, audit.digest(request.salt, answer.text)
    refresh_card(ctx.tx, ctx.org, request, answer, ctx.now)
    return request


def _revise(ctx: Context, request: Request, reason: str) -> None:
    """The revision is still the first asker's, so they cannot accept it and the reviewer can."""
    revision = Request(
        id=new_id("A"),
        org=request.org,
        workspace=request.workspace,
        channel=request.channel,
        message=f"revises:{request.id}",
        thread=request.thread,
        direct=request.direct,
        asker=request.asker,
        text=reason,
        salt=audit.new_salt(),
        at=ctx.now,
        literal=True,
        node=request.node,
        task=request.task,
        revises=request.id,
    )
    requests.add(ctx.tx, revision)
    ctx.details["revision_request"] = revision.id
