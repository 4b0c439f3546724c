"""Showing an answer and what stood behind it, and running its request again."""

from dataclasses import asdict
from typing import Annotated

from bot.commands.answers.cards import (
    NO_CHAT,
    answer_card,
    document_card,
    helped,
    origin,
    review_of,
    view,
    warnings_of,
)
from bot.commands.answers.numbers import AnswerId as AnswerId
from bot.commands.answers.outdated import changed_rules, up_to_date
from bot.commands.answers.queries import download_buttons, query_facts
from bot.commands.answers.returners import first_asked
from bot.commands.answers.review_events import life_as_seen, settle
from bot.commands.answers.sources import page_runs, quotation_facts
from bot.commands.base import Command, Needs, NodeKey, Shown, Word, help_text
from bot.commands.context import Context
from bot.commands.rules.wording import approval, rule_data, wording
from bot.messages import Fact, Message, Reply, counted, dollars, said, section
from storage import answers, deliverables, id_gaps, requests, reviews
from storage.answers import Answer, FileRead, Record
from storage.requests import Request
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org
from tree.review import MAKING, SIGNING, Event, Kind, Review, standing
from tree.rules import Rule
from tree.times import minute_of

EVENTS_SHOWN = 20
PREVIEW_LENGTH = 80
AFTER_RESTORE = (
    "Loadpath has been restored from a backup. An answer that the backup lacked must be asked for again."
)
HAPPENED: dict[Kind, str] = {
    "drafted": "Drafted",
    "revised": "Revised",
    "submitted": "File submitted",
    "waived": "Warnings passed over",
    "requested": "Review asked for",
    "assigned": "Passed on",
    "endorsed": "Signed",
    "signed": "Accepted",
    "returned": "Returned",
    "recalled": "Recalled",
    "retried": "Tried again",
    "finished": "Made into a document",
    "erased": "Erased",
}


class OnAnswer(Command):
    id: Annotated[AnswerId, help_text("The answer's id, which starts with A-, or the document's number.")]

    def answer(self, ctx: Context) -> tuple[Answer, Node]:
        answer = answers.get(ctx.tx, ctx.org.key, self.id)
        if answer is None or not (ctx.sees(ctx.org.nodes[answer.node]) or _asked_the_firm(ctx, answer)):
            restored = id_gaps.end_of(ctx.tx, ctx.org.key, "P")  # said of a hidden answer too
            raise Refused(
                "You have no role on that answer's project, or there is no such answer.",
                AFTER_RESTORE if restored else "",
            )
        if answer.record.drew_on and not ctx.reads_sources(answer.id):
            raise Refused(
                "That answer draws on another project that you may not read.",
                "Ask somebody who may read both.",
            )
        return answer, ctx.org.nodes[answer.node]

    def needs(self, ctx: Context) -> Needs:
        answer, node = self.answer(ctx)
        return [] if _asked_the_firm(ctx, answer) else [("read", node)]


def _asked_the_firm(ctx: Context, answer: Answer) -> bool:
    """Whether it is the caller's own question to the firm, which they may ask with no right to read others'."""
    return answer.node == ctx.org.key and ctx.is_me(answer.asker) and ctx.may("ask", ctx.org.root)


class ShowAnswer(OnAnswer):
    """Shows an answer with its question, so that one given in a direct message can be reviewed too."""

    words = "answer"

    def apply(self, ctx: Context) -> Reply:
        answer = self.answer(ctx)[0]
        request = _request(ctx, answer)
        first, sent_back = first_asked(ctx.tx, request)
        asked = Message(
            f"{ctx.org.name_of(answer.asker)}, {minute_of(first.at, ctx.org.timezone)}",
            text=first.text,
            facts=tuple((one.label(ctx.org), one.reason or "Erased") for one in sent_back),
        )
        data: dict[str, object] = {"answer": answer.id, "question": first.text, "text": answer.text}
        data |= {"review": answer.review, "sent_back": [one._asdict() for one in sent_back]}
        deliverable = deliverables.get(ctx.tx, ctx.org.key, answer.id)
        if deliverable and (evaluation := deliverable.body.evaluation):
            data |= asdict(evaluation)
        if deliverable:
            found = up_to_date(ctx, view(ctx.tx, ctx.org.key, answer.id))
            return Reply(asked, data, (document_card(ctx.org, found),))
        review, changed = reviews.of(ctx.tx, answer.id), changed_rules(ctx, answer)
        card = answer_card(
            ctx.org, answer, request.edited, request.direct, review, changed, bool(request.revises)
        )
        return Reply(asked, data, (card,))


class Why(OnAnswer):
    """Shows what stood behind an answer: the rules supplied, cited and set aside, tools, and cost."""

    words = "why"

    def apply(self, ctx: Context) -> Reply:
        answer, node = self.answer(ctx)
        org, record = ctx.org, answer.record
        supplied = [org.rules[id] for id in record.supplied]
        verified = len(record.verified) or "none"
        text = f"{counted(len(supplied), 'rule')} supplied, {len(record.cited)} cited, {verified} verified by code."
        if record.outside:
            text += " There was no prompt here: these are the rules that were in force when it was handed in."
        elif record.by_hand:
            text += " A person made this revision, so there was no prompt: these are the rules that it stands under."
        life = life_as_seen(ctx, answer.id)
        review = standing(life).get(answer.id, Review())
        warnings = [*record.caveats, *warnings_of(ctx.tx, org, answer, review), *changed_rules(ctx, answer)]
        made_from = origin(ctx.tx, org, answer)
        note = answer.id + (f" · prompt {record.prompt[:12]}" if record.prompt else "")
        data = {
            "answer": answer.id,
            "node": node.key,
            "task": record.task,
            "supplied": [rule_data(rule) for rule in supplied],
            "cited": record.cited,
            "verified": record.verified,
            "invented": record.invented,
            "set_aside": [{"id": id, "by": by} for id, by in record.set_aside],
            "drew_on": record.drew_on,
            "files": [asdict(file) for file in record.files],
            "quotations": [asdict(one) for one in record.quotations],
            "queries": [asdict(run) for run in record.queries],
            "model": record.model,
            "effort": record.effort,
            "origin": made_from,
            "usd": record.usage.usd,
            "review": review.state,
            "minutes": review.minutes,
            "signatures": [
                {"step": one.step, "by": one.actor, "deputy_for": one.person, "minutes": one.minutes}
                for one in review.signatures
            ],
            "warnings": warnings,
            "events": [event._asdict() for event in life],
        }
        facts = (
            *quotation_facts(record.quotations),
            *query_facts(record.queries),
            *_grounds(org, record),
            *_particulars(ctx, answer, review, made_from),
            *_history(ctx, life, answer.id),
        )
        text = "\n".join([text, *warnings])
        title, buttons = f"Why this answer: {node.title}", download_buttons(answer.id, record.queries)
        return Reply(Message(title, text=text, facts=facts, buttons=buttons, note=note), data)


def _grounds(org: Org, record: Record) -> list[Fact]:
    groups: dict[str, list[Fact]] = {
        "Verified by code": [],
        "Supplied and cited": [],
        "Supplied, not cited": [],
    }
    for rule in (org.rules[id] for id in record.supplied):
        cited = "Supplied and cited" if rule.name in record.cited else "Supplied, not cited"
        groups["Verified by code" if rule.id in record.verified else cited].append(_provenance(org, rule))
    groups |= {
        "Named by Claude, but not supplied": [(name, "invented") for name in record.invented],
        "Set aside": [(id, f"by {by}. {wording(org.rules[id])}") for id, by in record.set_aside],
        "Exceptions": [(id, _lifted(org, id)) for id in record.exemptions],
        "Other projects drawn on": [(key, org.nodes[key].name) for key in record.drew_on],
        "Files read": [(file.name, f"SHA-256 {file.sha256}{_extent(file)}") for file in record.files],
        "Tools": [(call.tool, f"{call.arguments} → {call.result}") for call in record.tools],
    }
    return [fact for heading, facts in groups.items() for fact in section(heading, facts)]


def _extent(file: FileRead) -> str:
    if file.queried:
        return ", queried"
    if file.searched:
        return ", searched only"
    if not file.partial:
        return ""
    runs = page_runs(file.pages)
    return f", read {len(file.pages):,} of {file.page_count:,} pages ({', '.join(runs)})"


def _particulars(ctx: Context, answer: Answer, review: Review, made_from: str) -> list[Fact]:
    org, record, usage = ctx.org, answer.record, answer.record.usage
    first, sent_back = first_asked(ctx.tx, _request(ctx, answer))
    read = usage.input + usage.cache_read + usage.cache_write_5m + usage.cache_write_1h
    cached = f"{usage.cache_read:,} of them from the cache"
    return [
        ("Record", ""),
        ("Asked by", f"{org.name_of(answer.asker)}, {minute_of(first.at, org.timezone)}"),
        *((one.label(org), one.reason or "Erased") for one in sent_back),
        *([("Task type", org.nodes[record.task].name)] if record.task else []),
        ("Model", "none (dry run)" if record.dry_run else made_from or record.model or "none"),
        *([("Effort", record.effort)] if record.effort else []),
        *(("Account", identity) for identity in record.identities),
        ("Tokens", f"{read:,} in, {cached}; {usage.output:,} out; {dollars(usage.usd)}"),
        ("Review", (review_of(org, review) or "none yet") + _minutes(review)),
    ]


def _minutes(review: Review) -> str:
    """The named reviewer's minutes, and the total of all reviews if that differs."""
    own, last = "", review.decision
    if last and last.minutes is not None:
        own = f", {counted(last.minutes, 'minute')}" + ("" if last.timed else " (assumed)")
    if review.minutes is None or (last and last.minutes == review.minutes):
        return own
    assumed = review.minutes - review.entered
    part = f", {assumed} of them assumed" if assumed else ""
    return f"{own} ({counted(review.minutes, 'minute')} in all{part})"


def happened(event: Event) -> str:
    """What to call the event. Nobody passed over a thread that could not be read: they were shown nothing."""
    if event.kind == "waived" and event.words == NO_CHAT:
        return "Thread not read"
    what = HAPPENED[event.kind]
    if event.kind == "assigned" and event.person:
        what = "Claimed" if event.person == event.actor else f"Given to {event.person}"
    if event.kind in SIGNING and event.step:
        return f"{what} as {event.step}" + (f", for {event.person}" if event.person else "")
    return f"{what} ({event.step})" if event.step and event.kind not in MAKING else what


def _history(ctx: Context, life: list[Event], id: str) -> list[Fact]:
    org = ctx.org
    facts = [
        (
            happened(event) + ("" if event.answer == id else f" ({event.answer})"),
            org.name_of(event.actor)
            + helped(ctx.tx, org, event)
            + f", {minute_of(event.at, org.timezone)}\n{event.words}".rstrip(),
        )
        for event in life[-EVENTS_SHOWN:]
    ]
    return section("History" if len(life) <= EVENTS_SHOWN else f"History, the last {EVENTS_SHOWN}", facts)


def _provenance(org: Org, rule: Rule) -> Fact:
    return rule.id, f"{wording(rule)}\n{approval(org, rule)}"


def _lifted(org: Org, id: str) -> str:
    exemption = org.exemptions[id]
    return f"to {exemption.rule}, approved by {org.name_of(exemption.approver)}: {exemption.reason}"


class OnRequest(Command):
    where = "button"
    writes = True

    id: Annotated[AnswerId, help_text("The id of the question, which starts with A-.")]

    def request(self, ctx: Context) -> Request:
        request = requests.get(ctx.tx, self.id)
        returned = answers.get(ctx.tx, ctx.org.key, request.revises) if request else None
        people = [request.asker, *([returned.reviewer] if returned else [])] if request else []
        if request is None or request.org != ctx.org.key or not any(map(ctx.is_me, people)):
            raise Refused("Only the person who asked can do that.", "Mention me with your own question.")
        if not request.salt:
            raise Refused("Nothing changed: the text of that request has been erased.", "Mention me again.")
        return request

    def needs(self, ctx: Context) -> Needs:
        # The request is authorized afresh when it runs.
        self.request(ctx)
        return ()


class Retry(OnRequest):
    """Runs a failed or cut-off request again."""

    words = "retry"

    starts: Annotated[
        int,
        Shown,
        help_text("How often it had started when the button was made, so that the button works once."),
    ] = 0

    def apply(self, ctx: Context) -> Reply:
        request, answer = self.request(ctx), answers.get(ctx.tx, ctx.org.key, self.id)
        if answer and answer.record.cut_off and answer.review == "open":
            settle(ctx, answer, "retried")
            revise(ctx, answer, "The answer was cut off. Give a shorter, whole one.")
        elif request.failure and request.starts == self.starts:
            edited = requests.take_edit(ctx.tx, request)
            if edited.words != request.words:  # the project and task type were chosen for the old words
                requests.change(ctx.tx, request, node="", task="")
            requests.retry(ctx.tx, request)
        else:
            raise Refused("Nothing changed: this has already been tried again.")
        return said("Trying again.")


class Choose(OnRequest):
    """Says which project or task type a waiting question is about, or that it is a question and not a command."""

    words = "choose"
    form_title, form_fields, form_submit = "Which project?", ("node!",), "Ask"

    node: Annotated[NodeKey, help_text("The project that your question is about.", title="Project")] = ""
    task: Annotated[Word, Shown, help_text("The task type that the question is for.")] = ""
    other: Annotated[bool, Shown, help_text("Opens a form to name a project that was not offered.")] = False
    earlier: Annotated[
        Word,
        Shown,
        help_text(
            '"include" adds the asker\'s other waiting messages. "omit-" and an id drops them up to that one.'
        ),
    ] = ""

    def apply(self, ctx: Context) -> Reply:
        request = self.request(ctx)
        if request.state != "waiting":
            raise Refused("Nothing changed: you have already chosen.")
        if self.other:
            return Reply(Message(form=self.form(id=self.id)))
        key = self.node if self.node in ("", ctx.org.key) else ctx.node(self.node).key
        turns = requests.thread(ctx.tx, request.channel, request.thread)
        if any(turn.request.id == request.id and turn.now_reads == requests.DELETED for turn in turns):
            requests.change(ctx.tx, request, node="")  # so that it no longer pins its thread
            return Reply(instead_of_deleted(request, turns, key))
        pin = requests.pinned(turns)
        if key and pin and pin.node != key:
            if not request.movable or request.channel in ctx.org.bindings or not request.in_thread:
                raise Refused("That thread is already about another project.", "Start a new thread.")
            request = requests.change(ctx.tx, request, thread=request.message)
        request = requests.take_edit(ctx.tx, request)
        task = ctx.task(ctx.org.nodes[key], self.task) if key else None
        request = requests.change(
            ctx.tx, request, state="pending", literal=True, node=key, task=task.key if task else ""
        )
        if self.earlier:
            requests.decide(ctx.tx, request, self.earlier, ctx.now)
        ctx.subject = key
        return said(f"Asking about {key}." if key else "Asking Claude.")


def instead_of_deleted(request: Request, turns: list[requests.Turn], key: str) -> Message:
    """Says that the chosen message was deleted, and offers the choice for the asker's next one."""
    text = "That message was deleted, so I did not answer it."
    standing = [
        one._replace(text=now_reads or one.text)
        for one, now_reads in ((turn.request, turn.now_reads) for turn in turns)
        if one.state == "waiting" and one.asker == request.asker and now_reads != requests.DELETED
    ]
    if not (key and standing):
        return Message(text=text)
    buttons = (
        Choose.button("Yes, ask", id=standing[-1].id, node=key),
        Choose.button("Another project…", id=standing[-1].id, other=True),
    )
    return Message(text=f"{text} Is this one for {key}?\n{preview(standing[-1])}", buttons=buttons)


def preview(request: Request) -> str:
    words = " ".join((request.words or request.text).split())
    if len(words) > PREVIEW_LENGTH:
        words = words[:PREVIEW_LENGTH] + "…"
    return "• " + ", ".join(filter(None, (words, *(file.name for file in request.attachments))))


def _request(ctx: Context, answer: Answer) -> Request:
    request = requests.get(ctx.tx, answer.id)
    assert request  # a foreign key holds it
    return request


def revise(ctx: Context, answer: Answer, reason: str) -> None:
    """Queues a revision of the answer. It stays the first asker's, so they cannot accept it and the reviewer can."""
    request = _request(ctx, answer)
    revision = Request.new(
        workspace=request.workspace,
        channel=request.channel,
        message=f"revises:{request.id}",
        thread=request.thread,
        direct=request.direct,
        asker=request.asker,
        text=reason,
        at=requests.next_instant(ctx.tx, request, ctx.now),
    )._replace(org=request.org, literal=True, node=request.node, task=request.task, revises=request.id)
    requests.add(ctx.tx, revision)
    ctx.details["revision_request"] = revision.id
