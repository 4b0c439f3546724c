"""Accepting and returning an answer. A deliverable's acceptance binds to the hash of its file."""

import json
from dataclasses import replace
from hashlib import sha256
from typing import Annotated, Any, NamedTuple

from pydantic import Field, PrivateAttr

from bot.commands.access.break_glass import break_glass
from bot.commands.answers.cards import EDITED, DeliverableView, attach, queue_card, review_of, view, warned
from bot.commands.answers.outdated import changed_rules, changes_under, overruled, refresh_warnings
from bot.commands.answers.review_events import settle, waive
from bot.commands.answers.show import OnAnswer, ShowAnswer, revise
from bot.commands.base import Flag, Needs, Option, Prose, Shown
from bot.commands.context import Context, RefusedWithButtons
from bot.commands.deliverables.accepted_copies import Copy, Submission, check_unmarked, laid_out_otherwise
from bot.commands.deliverables.field_forms import Filling, form_fields
from bot.commands.deliverables.revisions import is_author, laid_out, path_of
from bot.commands.deliverables.which_project import BUTTON_CHARACTERS
from bot.commands.review.later_messages import UNREAD, anchor_of, later_than
from bot.commands.slow import Heard, SlowContext, slowly
from bot.messages import Button, Form, Message, Reply, said
from storage import audit, blobs, deliverables, key_values, requests, reviews
from storage.answers import Answer
from storage.deliverables import Deliverable, Filing
from storage.documents.writers.content import ACCEPTED
from storage.folders.for_node import folder_of
from storage.requests import Request
from tree.access import as_open, decide, holders
from tree.deliverables import spec
from tree.deliverables.evaluation import LEFT_OUT
from tree.deliverables.spec import Spec
from tree.deliverables.values import Fields, take
from tree.errors import Refused
from tree.org import Org
from tree.readers import may_hear
from tree.review import Kind
from tree.times import day_of

UNCOMPARED = (
    "The draft in the project's folder could not be read, so I could not check that nobody changed it."
)
NUMBER_LEFT_OUT = "Claude left out a number that could fail a check."
KEPT_SECONDS = 7 * 86_400
Minutes = Annotated[int | None, Field(ge=0, le=6_000, title="Minutes spent on the review"), Option]


class Reviewing(OnAnswer):
    writes = True

    minutes: Minutes = None

    def needs(self, ctx: Context) -> Needs:
        return [("review", self.answer(ctx)[1])]

    def so_far(self) -> dict[str, Any]:
        """What the next form starts from."""
        return self.model_dump(mode="json", include={"id", "minutes"}, exclude_defaults=True)

    def reviewable(self, ctx: Context, alone: bool = False) -> Answer:
        answer = self.answer(ctx)[0]
        if (review := reviews.of(ctx.tx, answer.id)).state != "open":
            raise Refused(f"Nothing changed: this answer is settled. {review_of(ctx.org, review)}.")
        deliverable = deliverables.get(ctx.tx, ctx.org.key, self.id) if answer.record.deliverable else None
        wrote = deliverable and is_author(ctx.org, deliverable, ctx.name)
        if (wrote or ctx.is_me(answer.asker)) and not alone:
            offer = [Accept.form_button("Accept alone…", **self.so_far())] * ctx.is_owner()
            cause = "You had a hand in this deliverable" if wrote else "You asked for this answer"
            raise RefusedWithButtons(f"{cause}, so you cannot review it.", "Ask another reviewer.", *offer)
        return answer

    def settle(self, ctx: Context, answer: Answer, kind: Kind) -> None:
        deliverable = deliverables.get(ctx.tx, ctx.org.key, answer.id)
        usual = deliverables.spec_of(ctx.tx, deliverable).review_minutes if deliverable else None
        timed = self.minutes is not None
        settle(ctx, answer, kind, self.minutes if timed else usual, timed)


class Inspection(NamedTuple):
    copies: dict[str, Copy]
    edited: bool
    warning: str  # about the rules and checks that have changed
    of_file: tuple[str, ...]  # warnings that the draft was out of reach, or would now read otherwise
    heard: Heard | None


class Accept(Reviewing, Filling):
    """Accepts an answer or a deliverable as its reviewer. Nobody accepts their own work.

    `--values` fills a deliverable's reviewer fields, as in "{licence: PE 1234}". `--anyway` accepts one whose
    source message or rules have changed, or whose thread has gone on. An owner who holds `review` may accept
    `--alone "REASON"`, which is labelled, announced and listed.
    """

    words = "accept"
    form_title, form_fields, form_submit = "Accept alone", ("alone!",), "Accept"

    alone: Annotated[Prose, Option, Field(title="Why can nobody else review this?")] = ""
    values: Annotated[Prose, Option] = ""
    anyway: Flag = False
    ask: Annotated[bool, Shown] = False
    warned: Annotated[str, Shown] = ""
    kept: Annotated[str, Shown, Field(description="Stands for typed text that no button can hold.")] = ""
    _inspection: Inspection | None = PrivateAttr(None)

    def apply(self, ctx: Context) -> Reply:
        if self.kept:
            return self.restored(ctx).apply(ctx)
        answer, node = self.reviewable(ctx, bool(self.alone)), self.answer(ctx)[1]
        if answer.record.cut_off:
            raise Refused("This answer is cut off, so it cannot be accepted.", "Press Retry.")
        if self.alone and not ctx.is_owner(node):
            raise Refused("Only an owner may accept alone.", "Ask another reviewer.")
        if answer.record.deliverable:
            found = view(ctx.tx, ctx.org.key, self.id)
            seen = self._inspection
            if seen is None or not changes_under(ctx, found).told_by(seen.warning):
                return self.inspect(ctx, found)
            if seen.edited:
                found = found._replace(request=requests.change(ctx.tx, found.request, edited=True))
            later = later_than(ctx, found, seen.heard.remarks if seen.heard else ())
            unread = (UNREAD,) if seen.heard and not seen.heard.whole else ()
            warnings = (
                *refresh_warnings(ctx, found, seen.warning).warnings,
                *seen.of_file,
                *unread,
                *later.warnings,
            )
            left_out = tuple(one for one in answer.record.caveats if LEFT_OUT in one)
            if left_out:  # the lines are quoted, but not logged: erasing a message would miss that copy
                warnings += (NUMBER_LEFT_OUT,)
            if held := self.hold(ctx, warnings, (*left_out, *later.quotes)):
                return held
            self.file(ctx, found, seen.copies)
        else:
            request = requests.get(ctx.tx, self.id)
            changed = changed_rules(ctx, answer)
            if changed and (held := self.hold(ctx, changed)):
                return held
            warnings = (EDITED, *changed) if request and request.edited else changed
        if warnings:
            waive(ctx, answer, warnings)
        if self.alone:
            break_glass(ctx, node, f"accepted {answer.id} alone", self.alone)
            ctx.on_break_glass = True
        self.settle(ctx, answer, "signed")
        return said(
            "Accepted.", answer=answer.id, **({"to_file": answer.id} if answer.record.deliverable else {})
        )

    def inspect(self, ctx: Context, found: DeliverableView) -> Reply:
        if not found.deliverable.waiting:
            raise Refused(
                "No document was made, so there is nothing to accept.", "Its card says what is wanting."
            )
        org, body, spec = ctx.org, found.deliverable.body, deliverables.spec_of(ctx.tx, found.deliverable)
        signed = self.signed(spec, found)
        if signed is None:
            usage = 'Fill in the reviewer\'s fields: --values "{key: value}".'
            text = usage if ctx.caller.via == "cli" else "Press Accept… to sign it."
            return ctx.ask_for(self.signing(ctx, spec, found), text)
        draft = found.filings["draft"]
        file = Copy(draft.path.rpartition(".")[2], blobs.get(ctx.tx, org.key, draft.sha256))
        cover = replace(
            found.cover(org),
            status=ACCEPTED,
            reviewer=org.name_of(ctx.name),
            accepted=day_of(ctx.now, org.timezone),
        )
        changes, basis = changes_under(ctx, found), deliverables.basis(ctx.tx, found.deliverable).body
        sources, anchor = _sources(ctx, found.deliverable), anchor_of(ctx, found.deliverable)

        def work(shop: SlowContext) -> Accept:
            uncompared, values = _check_unchanged(org, found), body.evaluation
            differs, reworded = (
                laid_out_otherwise(file, spec, values, found.cover(org)) if values else (True, ())
            )
            warning = changes.warning()
            note = overruled(warning)
            if values and not differs:
                made = file._replace(data=laid_out(spec, values, cover, signed))
                copies = (
                    Submission(made, spec, None, "", note).accepted(cover, signed)
                    if note
                    else {"accepted": made}
                )
            else:  # the reviewer read this file, so it is signed as it stands
                check_unmarked(shop, draft.name, file)  # release 0.1 took such a file
                as_read = Submission(file, spec, basis.evaluation, basis.cover.date, note)
                copies = as_read.accepted(cover, signed)
            heard = shop.said(anchor.channel, anchor.thread) if anchor else None
            edited = bool(sources and heard and _source_edited(heard, *sources))
            seen = Inspection(copies, edited, warning, (*uncompared, *reworded), heard)
            return self.having(_inspection=seen)

        return slowly(work)

    def signed(self, spec: Spec, found: DeliverableView) -> Fields | None:
        """None if the reviewer has yet to be asked."""
        given = self.given(self.values)
        intake = take(_reviewers_fields(spec, found), given)
        if self.ask or (intake.questions + intake.faults and not given):
            return None
        if problems := intake.questions + intake.faults:
            raise Refused(" ".join(problems))
        return intake.fields

    def signing(self, ctx: Context, spec: Spec, found: DeliverableView) -> Form:
        theirs = _reviewers_fields(spec, found)
        (minutes,) = self.form(only=("minutes",)).fields
        if spec.review_minutes is not None:
            minutes = replace(minutes, label=f"{minutes.label}, if not the usual {spec.review_minutes}")
        if self.minutes is not None:
            minutes = replace(minutes, value=str(self.minutes))
        fixed = self.model_dump(
            mode="json", include={"id", "alone", "anyway", "warned"}, exclude_defaults=True
        )
        args = self.carried(ctx, fixed)
        fields = (*form_fields(theirs, {}), minutes)
        return Form(
            "Accept this revision",
            self.words,
            args,
            fields,
            "Accept",
            Button("Accept…", self.words, args | self.so_far() | {"ask": True}),
        )

    def hold(self, ctx: Context, warnings: tuple[str, ...], quotes: tuple[str, ...] = ()) -> Reply | None:
        """Nobody accepts over a warning that they were not shown."""
        ctx.details["warnings"] = len(warnings)
        shown = warned((*warnings, *quotes))
        if not warnings or self.anyway or shown == self.warned:
            return None
        ctx.details["held"] = True
        text = "\n".join([" ".join(["Not accepted yet.", *warnings]), *quotes])
        if ctx.caller.via == "cli":
            again = self.again("Accept anyway", anyway=True)
        else:
            args = self.carried(ctx, self.as_sent() | {"warned": shown})
            again = Button("Accept anyway", self.words, args)
        buttons = again, Return.button("Return", **self.so_far())
        return Reply(
            Message(text=text, buttons=buttons), {"answer": self.id, "warnings": warnings, "failed": True}
        )

    def carried(self, ctx: Context, args: dict[str, Any]) -> dict[str, Any]:
        """Arguments for the next step. Those too long for a button wait in the database, for this caller."""
        text = json.dumps(args)
        if len(text) < BUTTON_CHARACTERS:
            return args
        kept = sha256(text.encode()).hexdigest()[:16]
        key_values.put(ctx.tx, self.memo(ctx, kept), text, ctx.now + KEPT_SECONDS)
        return {"id": self.id, "kept": kept}

    def restored(self, ctx: Context) -> "Accept":
        if not (text := key_values.get(ctx.tx, self.memo(ctx, self.kept), ctx.now)):
            raise Refused("Nothing changed: that button has lapsed.", "Press Accept on the card.")
        return self.build(json.loads(text) | self.as_sent() | {"kept": ""})

    def memo(self, ctx: Context, kept: str) -> str:
        return f"{key_values.TYPED}{ctx.org.key} {self.id} {ctx.name} {kept}"

    def file(self, ctx: Context, found: DeliverableView, copies: dict[str, Copy]) -> None:
        ctx.details["file"] = found.filings["draft"].sha256
        # A recalled copy stays in the folder, so the name of the new one says which of them stands.
        recalls = sum(
            one.kind == "recalled" and one.answer == self.id for one in reviews.life(ctx.tx, self.id)
        )
        after = {0: "", 1: "_after_recall"}.get(recalls, f"_after_recall_{recalls}")
        for name, (extension, data) in copies.items():
            path, digest = (
                path_of(found.deliverable.body, name + after, extension),
                blobs.put(ctx.tx, ctx.org.key, data),
            )
            filing = Filing(self.id, name, ctx.org.key, path, digest, due=ctx.now)
            deliverables.add_filing(ctx.tx, filing)
            ctx.details[f"{name}_copy"] = digest
            if found.answer.posted:
                attach(ctx.tx, found.request, filing, ctx.now)


def _reviewers_fields(spec: Spec, found: DeliverableView) -> list[spec.Field]:
    """A submitted file may have a form of its own, so it insists on none of them."""
    submitted = found.deliverable.body.evaluation is None
    return [
        replace(one, reviewer=False, optional=one.optional or submitted)
        for one in spec.fields
        if one.reviewer
    ]


def _check_unchanged(org: Org, found: DeliverableView) -> tuple[str, ...]:
    """The reviewer may have read the copy on the share. Returns a warning if that cannot be compared."""
    draft = found.filings["draft"]
    if not draft.filed:
        return ()
    try:
        on_share = folder_of(org, org.nodes[found.answer.node]).read(draft.path).data
    except Refused:
        return (UNCOMPARED,)
    if sha256(on_share).hexdigest() != draft.sha256:
        raise RefusedWithButtons(
            f"{draft.path} was changed after it was filed, so it is not the file that this card is about.",
            "Submit it as a corrected file, and someone else can accept that.",
            Button("Submit the changed file", "submit", {"id": found.answer.id}),
        )
    return ()


def _sources(ctx: Context, deliverable: Deliverable) -> tuple[Request, tuple[tuple[str, str], ...]] | None:
    """The messages that Claude last read for it. A person's edit of one value leaves the rest resting on them."""
    read = next((one for one in deliverables.lineage(ctx.tx, deliverable) if one.body.sources), None)
    request = read and requests.get(ctx.tx, read.id)
    return (request, read.body.sources) if read and request else None


def _source_edited(heard: Heard, request: Request, sources: tuple[tuple[str, str], ...]) -> bool:
    """A platform reports no edit of a message that does not mention the bot, and an event can be lost."""
    now = {one.id: one.words for one in heard.remarks}
    return heard.whole and any(
        id not in now or audit.digest(request.salt, now[id]) != digest for id, digest in sources
    )


class Return(Reviewing):
    """Sends an answer or a deliverable back with a reason. Claude revises its own work in the same thread."""

    words = "return"
    form_title, form_fields, form_submit = "Return this answer", ("reason!", "minutes"), "Return"

    reason: Annotated[Prose, Field(title="What should change?")] = ""

    def apply(self, ctx: Context) -> Reply:
        answer = self.reviewable(ctx)
        if not self.reason:
            usage = f"Give a reason: `return {self.id} REASON`."
            text = usage if ctx.caller.via == "cli" else "Not returned yet. Say what should change."
            return ctx.ask_for(self.form(**self.so_far()), text)
        self.settle(ctx, answer, "returned")
        node, asker = ctx.org.nodes[answer.node], ctx.org.actor(answer.asker)
        able = decide(ctx.org, asker, "ask", as_open(node), ctx.now)
        found = view(ctx.tx, ctx.org.key, answer.id) if answer.record.deliverable else None
        newest = deliverables.newest(ctx.tx, found.deliverable) if found else None
        later = newest if newest and newest.id != answer.id else None
        request = requests.get(ctx.tx, answer.id)
        if able and not later and request and request.channel and not answer.record.by_hand:
            revise(ctx, answer, self.reason)
            return said(
                "Returned. I have asked Claude to revise it in the thread, and will tell you if it cannot.",
                answer=answer.id,
            )
        why_not = "" if able else f" It cannot be revised just now. {able.reason}"
        if later:
            why_not += (
                f" Revision {later.body.cover.revision} ({later.id}) was made before this return, and is"
                " unchanged by it. Make any correction there."
            )
        tell_of_return(ctx, answer, ctx.name, self.reason, why_not)
        if not _can_read(ctx, answer.asker, answer):
            return said(f"Returned. {_out_of_reach(ctx, answer)}", answer=answer.id)
        return said(f"Returned to {ctx.org.name_of(answer.asker)}.{why_not}", answer=answer.id)


def _can_read(ctx: Context, who: str, answer: Answer) -> bool:
    return may_hear(ctx.org, ctx.org.actor(who), ("read", answer.node), ctx.now)


def _out_of_reach(ctx: Context, answer: Answer) -> str:
    return (
        f"{ctx.org.name_of(answer.asker)} no longer has access to {answer.node}, so has not been told. "
        "A lead can give them access again, or have somebody else redo it."
    )


def tell_of_return(ctx: Context, answer: Answer, reviewer: str, reason: str, why_not: str) -> None:
    """Gives its authors the reviewer's reason, when Claude will not act on it for them.

    The nearest leads get it in place of an asker who has lost the project.
    """
    told = [answer.asker]
    if not _can_read(ctx, answer.asker, answer):
        why_not = _out_of_reach(ctx, answer)
        rings = holders(ctx.org, "grant", ctx.org.nodes[answer.node], ctx.now)
        leads = ([who for who in ring if _can_read(ctx, who, answer)] for ring in rings)
        told = next(filter(None, leads), told)
    text = f"{ctx.org.name_of(reviewer)} returned this: {reason}\n{why_not.strip()}".strip()
    if answer.record.deliverable:
        found = view(ctx.tx, ctx.org.key, answer.id)
        card, authors = queue_card(ctx.org, found), found.deliverable.body.authors
    else:
        opening = (ShowAnswer.button("Open", id=answer.id),)
        whose = "Your answer" if answer.asker in told else "Answer"
        card, authors = Message(f"{whose} {answer.id}", buttons=opening), ()
    told += [who for who in authors if _can_read(ctx, who, answer)]
    people = (ctx.org.actor(who).id for who in told)
    ctx.notify(people, replace(card, text=text), about=[("read", answer.node)])
