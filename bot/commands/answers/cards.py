"""An answer's card in its thread, and a deliverable's shorter one in the review queue."""

from dataclasses import replace
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

from bot.commands.answers.earlier_failures import lost_failure
from bot.commands.answers.queries import left_out_line
from bot.commands.answers.signatures import Unseen, ruling_facts, signer, step_facts, unseen_by_signers
from bot.commands.answers.sources import sources_line, unconfirmed
from bot.messages import OPEN_FORM, Button, Fact, Message, counted, dollars, listed, section
from storage import answers, deliverables, outbox, requests, reviews
from storage.answers import Answer
from storage.database import Transaction
from storage.deliverables import Deliverable, Filing
from storage.documents.writers.content import Cover, summary
from storage.documents.writers.markdown import escaped
from storage.requests import Request
from tree.access import decide
from tree.nodes import Node
from tree.org import Org
from tree.review import MAKING, Event, Review
from tree.times import Instant, day_of

EDITED = "A message that this rests on was edited or deleted afterwards."
NO_CHAT = "The command line could not read its thread, so replies and edits there were not looked at."
NEW_CONVERSATION = "This begins a new conversation. Send again any message or file that it needs."
REVISED = "This is a revision. It replaces the earlier answer, which was sent back."
UNAFFECTED = "The verdict is not affected."
MAX_ITEMS = 12
RETURNS_SHOWN = 3
UNREVIEWED = Review()
_STANDINGS = {
    "met": "Met, checked by code",
    "missed": "Missed, checked by code",
    "reviewer": "Left to the reviewer",
}


class DeliverableView(NamedTuple):
    """A deliverable with all that its cards show."""

    request: Request
    answer: Answer
    deliverable: Deliverable
    filings: dict[str, Filing]
    review: Review
    correction: tuple[str, ...]  # a warning, if a later revision has yet to be accepted
    claudes: Answer | None  # this revision if Claude wrote it, or else its latest draft that led to this one
    returns: tuple[Fact, ...] = ()  # why earlier revisions were returned, since one was last accepted
    lost: tuple[str, ...] = ()  # a warning, if an earlier revision failed and this one does not
    unseen: tuple[Unseen, ...] = ()  # by those who signed an earlier revision

    @property
    def warnings(self) -> tuple[str, ...]:
        """Those that a reviewer must have seen."""
        return *self.lost, *self.deliverable.body.blanks, *self.deliverable.warnings, *self.correction

    def cover(self, org: Org) -> Cover:
        """One stored by an earlier release does not say who made the revision, but its answer does."""
        cover = self.deliverable.body.cover
        return replace(cover, revisers=cover.revisers or (org.name_of(self.answer.asker),))

    @property
    def title(self) -> str:
        cover = self.deliverable.body.cover
        return f"{cover.title} {cover.number}, revision {cover.revision}" if cover.number else cover.title


def view(tx: Transaction, org: str, id: str) -> DeliverableView:
    request, answer, deliverable = (
        requests.get(tx, id),
        answers.get(tx, org, id),
        deliverables.get(tx, org, id),
    )
    assert request and answer and deliverable  # foreign keys hold them
    review, filings = reviews.of(tx, id), deliverables.filings_of(tx, id)
    claudes = _claudes_draft(tx, deliverable) if answer.record.by_hand else answer
    correction, returns = _correction(tx, org, review), _returns(tx, deliverable)
    lost, unseen = lost_failure(tx, deliverable), unseen_by_signers(tx, deliverable)
    return DeliverableView(
        request, answer, deliverable, filings, review, correction, claudes, returns, lost, unseen
    )


def _returns(tx: Transaction, deliverable: Deliverable) -> tuple[Fact, ...]:
    facts: list[Fact] = []
    for one in islice(deliverables.lineage(tx, deliverable), 1, None):
        review = reviews.of(tx, one.id)
        if review.state == "accepted" or len(facts) == RETURNS_SHOWN:
            break
        if one.number and review.state == "returned" and review.decision and review.decision.words:
            facts.insert(0, (f"Why revision {one.body.cover.revision} was returned", review.decision.words))
    return tuple(facts)


def _claudes_draft(tx: Transaction, deliverable: Deliverable) -> Answer | None:
    earlier = (answers.get(tx, one.org, one.id) for one in deliverables.lineage(tx, deliverable))
    return next((one for one in earlier if one and not one.record.by_hand), None)


def origin(tx: Transaction, org: Org, answer: Answer) -> str:
    """Names Claude's draft behind a person's revision, which called no model but holds what one wrote."""
    if answer.record.outside:
        return "Unknown: made outside Loadpath"
    draft = view(tx, org.key, answer.id).claudes if answer.record.by_hand else None
    if draft is None:
        return ""
    return f"Made by {org.name_of(answer.asker)} from Claude's draft {draft.id} ({draft.record.model})"


def helped(tx: Transaction, org: Org, event: Event) -> str:
    """What follows a person's name in a history, if Claude wrote that revision for them."""
    made = answers.get(tx, org.key, event.answer) if event.kind in MAKING else None
    if made is None or made.record.by_hand:
        return ""
    request = requests.get(tx, made.id)
    return "'s draft, by Claude after its return" if request and request.revises else " with Claude"


def _correction(tx: Transaction, org: str, review: Review) -> tuple[str, ...]:
    if not review.correction or not (later := deliverables.get(tx, org, review.correction[0])):
        return ()
    values = later.body.evaluation
    about = f"{values.verdict.upper()}, {later.id}" if values and values.verdict else later.id
    revision = f"revision {later.body.cover.revision} ({about})"
    if review.correction[1] == "returned":
        return (f"A correction was tried: {revision} was returned.",)
    return (f"This has been corrected since: {revision} is waiting for review.",)


def warnings_of(tx: Transaction, org: Org, answer: Answer, review: Review) -> list[str]:
    """What its card warns of, for Why? and the evidence pack."""
    if answer.record.deliverable:
        return _document_warnings(org, view(tx, org.key, answer.id))
    request = requests.get(tx, answer.id)
    return _answer_warnings(org, review, bool(request and request.edited))


def _document_warnings(org: Org, found: DeliverableView) -> list[str]:
    lines = review_warnings(org, found.review, (*found.deliverable.body.blanks, *found.deliverable.warnings))
    lost = [warning for warning in found.lost if not any(warning in line for line in lines)]
    return [*lost, *lines, *found.correction]


def _answer_warnings(org: Org, review: Review, edited: bool) -> list[str]:
    return review_warnings(org, review, (EDITED,) if edited and review.state == "open" else ())


def current_card(tx: Transaction, org: Org, request: Request, answer: Answer) -> Message:
    if not answer.record.deliverable:
        review = reviews.of(tx, answer.id)
        return answer_card(org, answer, request.edited, request.direct, review, revised=bool(request.revises))
    return document_card(org, view(tx, org.key, answer.id))


def document_card(org: Org, found: DeliverableView) -> Message:
    answer = found.answer
    naming = (_form("Choose reviewer…", "review", answer.id),) if found.deliverable.waiting else ()
    markdown = f"**{escaped(found.title)}**\n\n{answer.text}"
    card = queue_card(org, found)
    to_asker = NEW_CONVERSATION if NEW_CONVERSATION in answer.record.caveats else ""
    return replace(
        card,
        title="",
        text="\n".join(filter(None, (card.text, to_asker))),
        markdown=markdown,
        buttons=(*_choices(found), *naming),
        links=(*answer.record.links, *_links(found)),
    )


def answer_card(
    org: Org,
    answer: Answer,
    edited: bool = False,
    direct: bool = False,
    review: Review = UNREVIEWED,
    changed: tuple[str, ...] = (),
    revised: bool = False,
) -> Message:
    """Builds an answer's card. In a direct message it shows the id, since no reviewer can press buttons there.

    `changed` warns of changed rules. Only a card that somebody has just asked for has it.
    """
    warnings = [*_caveats(org, answer), *_answer_warnings(org, review, edited), *changed]
    warnings = [REVISED, *warnings] if revised else warnings
    body = (
        Message.restored(answer.text)
        if answer.record.dry_run
        else Message(markdown=answer.text, links=answer.record.links)
    )
    note = _note(org, answer, review, direct)
    return replace(body, text="\n".join(warnings), note=note, buttons=_buttons(answer, review, changed))


def answer_in_queue(org: Org, answer: Answer, review: Review) -> Message:
    """A plain answer's card in the review queue."""
    is_open = review.state == "open"
    what = review.state if not is_open else "recalled" if review.recall else "for review"
    return Message(
        f"Answer to {org.name_of(answer.asker)}, {what}",
        text="\n".join(review_warnings(org, review)),
        facts=tuple(step_facts(org, (), review)),
        note=f"{org.nodes[answer.node].title} · {answer.id}",
        buttons=(Button("Open", "answer", {"id": answer.id}), *(_handing(answer.id) if is_open else ())),
    )


def _handing(id: str) -> tuple[Button, ...]:
    return Button("Claim", "claim", {"id": id}), _form("Pass on…", "pass", id)


def _form(label: str, command: str, id: str) -> Button:
    return Button(label, OPEN_FORM, {"command": command, "args": {"id": id}})


def queue_card(org: Org, found: DeliverableView) -> Message:
    answer, deliverable = found.answer, found.deliverable
    evaluation, cover = deliverable.body.evaluation, found.cover(org)
    made_by = (
        cover.made_by if answer.record.by_hand or found.request.revises else f"{cover.made_by} with Claude"
    )
    warnings = [
        *(_troubles(deliverable) if found.review.state != "superseded" else ()),
        *(one for one in _caveats(org, answer) if NEW_CONVERSATION not in one),  # that is for the asker
        *_document_warnings(org, found),
    ]
    submitted = evaluation is None and found.filings
    criteria = [(text, _STANDINGS[standing]) for text, standing in deliverable.body.criteria]
    facts: list[Fact] = [
        *([("Verdict", evaluation.verdict.upper())] if evaluation and evaluation.verdict else []),
        *_rounded(deliverable),
        *([("Submitted file", "Code has checked nothing in it.")] if submitted else []),
        ("Prepared by", f"{cover.author} with Claude" if found.claudes else cover.author),
        *([cover.other_editors] if cover.other_editors[1] else []),
        *([(f"Revision {cover.revision} made by", made_by)] if cover.made_by else []),
        *found.returns,
        *_change_facts(org, cover, found.unseen),
        *((filing.label, _filed(filing)) for filing in found.filings.values()),
        *step_facts(org, deliverable.body.steps, found.review),
        *ruling_facts(deliverable.body.rulings),
        *section("Criteria", criteria),
    ]
    buttons = (*_choices(found), Button("Show values", "answer", {"id": answer.id}))
    buttons += _handing(answer.id) if deliverable.waiting else ()
    return Message(
        found.title,
        "",
        "\n".join(warnings),
        tuple(facts),
        note=_note(org, answer, found.review, claudes=found.claudes),
        buttons=buttons,
        links=_links(found),
    )


def _rounded(deliverable: Deliverable) -> list[Fact]:
    """The checks whose outcome turns on rounding."""
    if not (values := deliverable.body.evaluation):
        return []
    checks = dict.fromkeys(result.check for result in values.results if result.rounded)
    return [(check, summary(check, values)["result"]) for check in checks]


def failure_card(request: Request) -> Message:
    retry = Button("Retry", "retry", {"id": request.id, "starts": request.starts}, "primary")
    return Message(text=request.failure, buttons=(retry,))


def refresh_card(tx: Transaction, org: Org, request: Request, answer: Answer, now: Instant) -> None:
    if answer.posted:
        card = current_card(tx, org, request, answer).stored()
        outbox.add_to_thread(tx, request, card, now, posted=answer.posted)
    if notices := outbox.about(tx, org.key, answer.id):
        if answer.record.deliverable:
            card = queue_card(org, view(tx, org.key, answer.id)).stored()
        else:
            card = answer_in_queue(org, answer, reviews.of(tx, answer.id)).stored()
        for notice in notices:
            if decide(org, org.actor(notice.reader), "read", org.nodes[answer.node], now):
                outbox.rewrite(tx, notice, card, now, about=[("read", answer.node)])


def attach(tx: Transaction, request: Request, filing: Filing, now: Instant) -> None:
    outbox.add_to_thread(tx, request, filing.name, now, blob=filing.sha256)


def review_of(org: Org, review: Review) -> str:
    if review.decision is None and review.signatures:
        return f"Signed by {_signers(org, review)}, and not final yet"
    if review.decision is None and review.follows:
        return f"Follows recalled revision {review.follows}, and is waiting for review"
    if review.decision is None and review.recall:
        return "Recalled, and waiting for review"
    if review.decision is None:
        return "Waiting for review" if review.requested else ""
    if review.state == "superseded":
        return (
            "Made into a document" if review.decision.kind == "finished" else "Replaced by a later revision"
        )
    alone = " (break-glass)" if review.decision.break_glass else ""
    since = ", and since replaced by a later revision" if review.outdated else ""
    if review.state == "accepted" and review.decision.step:
        return f"Accepted by {_signers(org, review)}{alone}{since}"
    return f"{review.state.capitalize()} by {org.name_of(review.reviewer)}{alone}{since}"


def _signers(org: Org, review: Review) -> str:
    return " and ".join(f"{signer(org, one)} ({one.step})" for one in review.signatures)


def review_warnings(org: Org, review: Review, warnings: tuple[str, ...] = ()) -> list[str]:
    """Its recall, and the warnings that it has now or that its reviewer passed over."""
    lines = []
    if recall := review.recall:
        reason = f": {recall.words}" if recall.words else "."
        what = f"Revision {review.follows} was recalled" if review.follows else "Recalled"
        lines.append(f"{what} by {org.name_of(recall.actor)} on {day_of(recall.at, org.timezone)}{reason}")
    if review.state in ("open", "returned", "superseded"):
        lines += warnings
    elif review.state == "accepted":
        # Release 0.1 logged no warnings, but left those of the moment on the document's row.
        passed = (
            (review.waived.words or "Its text has been erased.").split("\n") if review.waived else warnings
        )
        lines += [one if one == NO_CHAT else f"Accepted over this warning: {one}" for one in passed]
    return lines


def warned(warnings: tuple[str, ...]) -> str:
    """A digest of the warnings that a card showed, for its button to carry."""
    return sha256("".join(warnings).encode()).hexdigest()[:12] if warnings else ""


def seen_on_card(warnings: tuple[str, ...]) -> str:
    """The digest for a document's own Accept. What may bear on the verdict takes a press of its own."""
    return warned(warnings) if all(one.endswith(UNAFFECTED) for one in warnings) else ""


def _drawn_on(org: Org, answer: Answer) -> list[str]:
    if not (titles := [org.nodes[key].title for key in answer.record.drew_on]):
        return []
    said = f"Draws on {listed(titles, MAX_ITEMS)}."
    if answer.record.deliverable:
        said += " Check that nothing of another project's is in the document that should not be."
    return [said]


def _caveats(org: Org, answer: Answer) -> list[str]:
    record = answer.record
    cut_off = [f"This answer is cut off: {record.cut_off}. Do not rely on it."] if record.cut_off else []
    invented = (
        [f"Claude named {listed(list(record.invented))}, which it was not given."] if record.invented else []
    )
    return [*cut_off, *_drawn_on(org, answer), *record.caveats, *invented, *unconfirmed(record.quotations)]


def _note(
    org: Org, answer: Answer, review: Review, with_id: bool = False, claudes: Answer | None = None
) -> str:
    record = answer.record
    if record.dry_run:
        made = [f"{counted(len(record.supplied), 'rule')} compiled", "dry run, no cost"]
    elif record.outside:
        made = ["made outside Loadpath"]
    elif record.by_hand:
        made = [f"from Claude's draft {claudes.id}" if claudes else "no model used"]
    else:
        made = [f"cites {listed(list(record.cited)) or 'no rule'}", dollars(record.usage.usd)]
    task = org.nodes.get(record.task)
    parts = [
        org.nodes[answer.node].title,
        _task_note(task) if task and not record.deliverable else "",
        f"verified {listed([id.partition(' ')[0] for id in record.verified])}" if record.verified else "",
        *made,
        answer.id if record.deliverable or with_id else "",
        review_of(org, review),
    ]
    return "\n".join(
        filter(
            None,
            (sources_line(record.quotations), left_out_line(record.queries), " · ".join(filter(None, parts))),
        )
    )


def _task_note(task: Node) -> str:
    return f"{task.name}, no document made" if task.deliverable else task.name


def _troubles(deliverable: Deliverable) -> list[str]:
    evaluation = deliverable.body.evaluation
    if problem := deliverable.body.problem:
        remedy = "" if deliverable.body.choices else " Fill in then makes it from these values."
        return [f"No document was made. {problem}{remedy}"]
    if evaluation is None or evaluation.sound:
        return []
    kinds = {
        "I need these before I can write it. Reply here with a mention, or press Fill in:": evaluation.questions,
        "Failing: it does not meet its criteria, so no document was made.": evaluation.faults,
        "A check is stopped until a lead settles this, so there is no verdict and no document.": evaluation.stopped,
    }
    return [f"{heading}\n{_some(items)}" for heading, items in kinds.items() if items]


def _change_facts(org: Org, cover: Cover, unseen: tuple[Unseen, ...]) -> list[Fact]:
    """What this revision changed, and what changed since each person signed. No list is given twice."""
    signers: dict[tuple[int, tuple[str, ...]], list[str]] = {}
    for one, number, changes in unseen:
        signers.setdefault((number, changes), []).append(org.name_of(one.actor))
    since = [
        (f"Changed since {' and '.join(names)} signed revision {number}", _some(changes) or "Erased")
        for (number, changes), names in signers.items()
    ]
    own = _some(cover.changes)
    return [("Changed", own), *since] if own and all(own != text for _, text in since) else since


def _some(items: tuple[str, ...]) -> str:
    more = [f"and {len(items) - MAX_ITEMS:,} more"] if len(items) > MAX_ITEMS else []
    return "\n".join(f"• {item}" for item in (*items[:MAX_ITEMS], *more))


def _links(found: DeliverableView) -> tuple[str, ...]:
    return tuple(filing.link for filing in found.filings.values() if filing.link)


def _filed(filing: Filing) -> str:
    if filing.filed:
        return f"Filed as {filing.path} (SHA-256 {filing.sha256[:12]})\n{filing.link}".rstrip()
    if not filing.problem:
        return f"Being filed as {filing.path}"
    return f"NOT FILED. {filing.problem}" + (" I keep trying." if filing.due is not None else "")


def _buttons(answer: Answer, review: Review, changed: tuple[str, ...]) -> tuple[Button, ...]:
    id = {"id": answer.id}
    why = Button("Why?", "why", id)
    has_text = answer.text and not answer.record.dry_run
    document = (Button("Make a document", "make document", id),) if has_text else ()
    if review.state != "open":
        return (why, *document) if review.state == "accepted" else (why,)
    if answer.record.cut_off:
        return Button("Retry", "retry", id), why
    seen = {"warned": warned(changed)} if changed else {}
    deciding = Button("Accept", "accept", id | seen, "primary"), Button("Return", "return", id), why
    asking = () if review.requested or review.recall else (Button("Ask for review", "review", id),)
    return *deciding, *asking, *document


def _choices(found: DeliverableView) -> tuple[Button, ...]:
    answer, deliverable, id = found.answer, found.deliverable, {"id": found.answer.id}
    evaluation = deliverable.body.evaluation
    state = found.review.state
    if state == "open" and deliverable.body.choices:
        ways = (
            Button(label, "finish", id | ({"revises": revises} if revises else {}))
            for label, revises in deliverable.body.choices
        )
        return *ways, Button("Why?", "why", id)
    correctable = state in ("open", "returned")
    again = {"task": deliverable.task, "node": deliverable.node, "revises": answer.id}
    signing = id | {"ask": True, "warned": seen_on_card(found.warnings)}
    if left := deliverable.body.steps[len(found.review.signatures) :]:
        signing["step"] = left[0].name
    offers = [
        (
            deliverable.waiting,
            Button("Accept", "accept", signing, "primary"),
        ),
        (
            state == "open" and (deliverable.waiting or (evaluation and evaluation.faults)),
            Button("Return", "return", id),
        ),
        (True, Button("Why?", "why", id)),
        (found.filings, Button("Download", "download", id)),
        ("pdf" in found.filings, Button("Download PDF", "download", id | {"file": "pdf"})),
        (
            correctable and evaluation,
            Button("Edit values…" if deliverable.number else "Fill in…", "fill", again),
        ),
        (
            correctable and deliverable.number,
            _form("Submit a file…", "submit", answer.id),
        ),
        (
            any(filing.problem for filing in found.filings.values()),
            Button("File it…" if answer.record.drew_on else "Retry filing", "refile", id),
        ),
    ]
    return tuple(button for offered, button in offers if offered)
