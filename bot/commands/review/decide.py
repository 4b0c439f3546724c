"""Accepting and returning an answer. A deliverable's acceptance binds to the hash of its file."""

import json
from dataclasses import replace
from hashlib import sha256
from typing import Annotated, Any

from pydantic import Field

from bot.commands.access.break_glass import break_glass
from bot.commands.answers.cards import (
    EDITED,
    NO_CHAT,
    DeliverableView,
    attach,
    queue_card,
    refresh_card,
    review_of,
    seen_on_card,
    view,
    warned,
)
from bot.commands.answers.outdated import changed_rules, changes_under
from bot.commands.answers.review_events import settle, waive
from bot.commands.answers.review_routing import names_of, piece_of, send, shortage
from bot.commands.answers.show import OnAnswer, ShowAnswer, revise
from bot.commands.answers.signatures import signer
from bot.commands.base import Flag, Lasts, Needs, Option, Prose, Shown, help_text
from bot.commands.context import Context, RefusedWithButtons
from bot.commands.deliverables.accepted_copies import Copy
from bot.commands.deliverables.field_forms import Filling, form_fields
from bot.commands.deliverables.revisions import is_author, path_of
from bot.commands.review.assign import AskReview
from bot.commands.review.inspection import (
    IF_UNCOMPARED,
    UNCOMPARED,
    Inspection,
    SecondLook,
    inspection_of,
    second_look_at,
    warnings_of,
)
from bot.commands.review.later_messages import as_they_stand
from bot.commands.review.news import name_of, tell_in_thread, tell_of_acceptance
from bot.commands.slow import Slow, SlowCommand
from bot.messages import BUTTON_CHARACTERS, Button, FollowUp, Form, Message, Reply, said
from storage import blobs, deliverables, key_values, outbox, requests, reviews
from storage.answers import Answer
from storage.deliverables import Filing
from storage.documents.writers.content import Signature
from tree.access import as_open, decide, holders
from tree.deliverables import spec
from tree.deliverables.spec import Spec
from tree.deliverables.values import Fields, take
from tree.errors import Refused
from tree.readers import may_hear
from tree.review import SIGNING, Event, Kind
from tree.review_chain import Chain
from tree.times import day_of

KEPT_SECONDS = 7 * 86_400
Seen = Inspection | SecondLook
Minutes = Annotated[
    int | None, Field(ge=0, le=6_000, title="Minutes spent on the review"), Option, Lasts("minutes")
]


class Reviewing(OnAnswer):
    writes = True

    minutes: Annotated[Minutes, help_text("How long the review took you. Cost reports count it.")] = None

    def needs(self, ctx: Context) -> Needs:
        answer, node = self.answer(ctx)
        if ctx.may("read", node) and not ctx.may("review", node) and not getattr(self, "alone", ""):
            self.check_not_own(ctx, answer)  # the reviewer role would not help, so it is not offered
        return [("review", node)]

    def so_far(self) -> dict[str, Any]:
        """What the next form starts from."""
        return self.model_dump(mode="json", include={"id", "minutes"}, exclude_defaults=True)

    def reviewable(self, ctx: Context, alone: bool = False) -> Answer:
        answer = self.answer(ctx)[0]
        if (review := reviews.of(ctx.tx, answer.id)).state != "open":
            raise Refused(f"Nothing changed: this answer is settled. {review_of(ctx.org, review)}.")
        if not alone:
            self.check_not_own(ctx, answer)
        return answer

    def check_not_own(self, ctx: Context, answer: Answer) -> None:
        deliverable = deliverables.get(ctx.tx, ctx.org.key, self.id) if answer.record.deliverable else None
        wrote = deliverable and is_author(ctx.org, deliverable, ctx.name)
        if not (wrote or ctx.is_me(answer.asker)):
            return
        offers = []
        if ctx.is_owner() and ctx.may("review", ctx.org.nodes[answer.node]):
            offers.append(Accept.form_button("Accept alone…", **self.so_far()))
        if not deliverable and reviews.of(ctx.tx, answer.id).state == "open":
            offers.append(AskReview.button("Ask for review", id=answer.id))
        cause = "You had a hand in this deliverable" if wrote else "You asked for this answer"
        raise RefusedWithButtons(f"{cause}, so you cannot review it.", "Ask another reviewer.", *offers)

    def settle(self, ctx: Context, answer: Answer, kind: Kind) -> None:
        deliverable = deliverables.get(ctx.tx, ctx.org.key, answer.id)
        usual = deliverables.spec_of(ctx.tx, deliverable).review_minutes if deliverable else None
        timed = self.minutes is not None
        chain = piece_of(ctx, answer.id).chain
        seat = chain.seat(ctx.name, chain.step) if kind in SIGNING else None
        minutes = self.minutes if timed else usual
        settle(ctx, answer, kind, minutes, timed, chain.step.name, seat.deputy_for if seat else "")


class Accept(Reviewing, Filling, SlowCommand[Seen]):
    """Accepts an answer or a deliverable as its reviewer. Nobody accepts their own work.

    Where a document is signed in steps, it signs the next one, and the last makes the document final.

    An owner who holds `review` may accept `--alone "REASON"`, which is labelled, announced and listed.
    """

    words = "accept"
    form_title, form_fields, form_submit = "Accept alone", ("alone!",), "Accept"

    alone: Annotated[
        Prose,
        Option,
        help_text(
            "For an owner: why no second person can review. This is announced and listed.",
            title="Why can nobody else review this?",
        ),
    ] = ""
    values: Annotated[
        Prose, Option, help_text('The reviewer\'s own fields, such as "{licence: PE 1234}".')
    ] = ""
    anyway: Annotated[
        Flag, help_text("Accepts despite warnings, such as rules or messages that have changed since.")
    ] = False
    ask: Annotated[bool, Shown, help_text("Opens the reviewer's form first.")] = False
    warned: Annotated[str, Shown, help_text("A digest of the warnings that the reviewer was shown.")] = ""
    step: Annotated[str, Shown, help_text("The review step that the reviewer was shown.")] = ""
    kept: Annotated[str, Shown, help_text("The key of stored text that was too long for a button.")] = ""

    def start(self, ctx: Context) -> Reply | Slow[Seen]:
        """Begins to look again at the messages and files that the answer rests on."""
        if self.kept:
            return self.with_kept_text(ctx).start(ctx)
        answer = self.check(ctx)
        if answer.record.deliverable:
            return self.inspect(ctx, view(ctx.tx, ctx.org.key, self.id))
        look = second_look_at(ctx, answer)
        return Slow(self, look) if look else self.accept_plain(ctx, answer, SecondLook())

    def accept_plain(self, ctx: Context, answer: Answer, seen: SecondLook) -> Reply:
        request = requests.get(ctx.tx, self.id)
        if request and (seen.edited or seen.gone) and not request.edited:
            request = requests.change(ctx.tx, request, edited=True)
            refresh_card(ctx.tx, ctx.org, request, answer, ctx.now)
        edited = (EDITED,) if request and request.edited else ()
        changed = changed_rules(ctx, answer)
        warnings = (*edited, *seen.warnings, *changed)
        quotes = as_they_stand(ctx, request, seen.edited, seen.gone) if request else ()
        seen.attached.remember(ctx)
        unread = _not_looked_at(seen)
        on_card = warned(changed) if warnings == changed else ""
        if warnings and (held := self.hold(ctx, warnings, (*quotes, *unread), on_card)):
            return held
        self.sign(ctx, answer, (*warnings, *unread))
        tell_of_acceptance(ctx, answer)
        return said(" ".join(("Accepted.", *unread)), answer=answer.id)

    def finish(self, ctx: Context, result: Seen) -> Reply | Slow[Seen]:
        if isinstance(result, SecondLook):
            return self.accept_plain(ctx, self.check(ctx), result)
        answer, found = self.check(ctx), view(ctx.tx, ctx.org.key, self.id)
        if not changes_under(ctx, found).told_by(result.warning):  # the rules changed meanwhile
            return self.inspect(ctx, found)
        if result.edited:
            found = found._replace(request=requests.change(ctx.tx, found.request, edited=True))
        warnings, quotes = warnings_of(ctx, found, result)
        result.attached.remember(ctx)
        unread = _not_looked_at(result)
        if held := self.hold(ctx, warnings, (*quotes, *unread), seen_on_card(warnings)):
            return held
        if later := piece_of(ctx, self.id).chain.left[1:]:
            return self.endorse(ctx, found, later[0].name, warnings, unread)
        tell_of_acceptance(ctx, answer)
        finalize(ctx, found, result.copies, result.no_pdf)
        self.sign(ctx, answer, (*warnings, *unread))
        told = " ".join(filter(None, ("Accepted.", *unread, result.no_pdf)))
        accepted = said(told, answer=answer.id, to_file=answer.id)
        return replace(accepted, follow_ups=(FollowUp("file", answer.id),))

    def endorse(
        self,
        ctx: Context,
        found: DeliverableView,
        following: str,
        warnings: tuple[str, ...],
        unread: tuple[str, ...],
    ) -> Reply:
        """Signs a step that is not the last, and sends the document on."""
        ctx.details |= {"file": found.filings["draft"].sha256, "next_step": following}
        self.sign(ctx, found.answer, (*warnings, *unread), "endorsed")
        deliverables.change(ctx.tx, found.deliverable, reminders=0)
        piece = piece_of(ctx, self.id)
        people = send(
            ctx, piece, f"{ctx.org.name_of(ctx.name)} signed as {self.step}. It is now for {following}."
        )
        text = f"Signed as {self.step}. It is not final yet."
        if people:
            text += f" It has gone to {names_of(ctx, people)}, to sign as {following}."
        if stuck := piece.chain.unstaffed():
            text += f" {shortage(piece, stuck)} A lead has been told."
        text = " ".join((text, *unread))
        buttons = (AskReview.form_button("Choose who signs next…", id=self.id),) if people[1:] else ()
        data = {"answer": self.id, "step": self.step, "next_step": following, "reviewers": people}
        return Reply(Message(text=text, buttons=buttons), data)

    def check_step(self, ctx: Context, chain: Chain) -> None:
        """Refuses somebody who may not sign the step that the document waits for."""
        name = chain.step.name
        if self.step not in ("", name):
            raise Refused(f"Nothing changed: it now waits for {name}, and not {self.step}.", "Open it again.")
        has_role = chain.seat(ctx.name, chain.step)
        if not name or (self.alone and has_role):
            return
        if obstacle := chain.obstacle(ctx.name):
            able = names_of(ctx, [who for ring in chain.signers() for who in ring])
            offer = (
                [self.form_button("Accept alone…", **self.so_far())] if has_role and ctx.is_owner() else []
            )
            remedy = f"Leave it to {able}." if able else "A lead can give somebody else the role."
            raise RefusedWithButtons(f"You cannot sign as {name}: you {obstacle}.", remedy, *offer)
        if not chain.is_independent:
            raise Refused(
                "Accounts have been linked since it was signed, and a signer has turned out to have had two turns.",
                "Return it. A new revision is signed afresh.",
            )

    def check(self, ctx: Context) -> Answer:
        """Returns the answer if this caller may accept it now. Both phases ask, since time passes between."""
        answer, node = self.reviewable(ctx, bool(self.alone)), self.answer(ctx)[1]
        if answer.record.cut_off:
            raise Refused("This answer is cut off, so it cannot be accepted.", "Press Retry.")
        if self.alone and not ctx.is_owner(node):
            raise Refused("Only an owner may accept alone.", "Ask another reviewer.")
        self.check_step(ctx, piece_of(ctx, self.id).chain)
        return answer

    def sign(self, ctx: Context, answer: Answer, warnings: tuple[str, ...], kind: Kind = "signed") -> None:
        """Records this reviewer's acceptance, with the warnings that they passed over."""
        if warnings:
            waive(ctx, answer, warnings)
        if self.alone:
            break_glass(ctx, ctx.org.nodes[answer.node], f"accepted {answer.id} alone", self.alone)
            ctx.on_break_glass = True
        self.settle(ctx, answer, kind)

    def inspect(self, ctx: Context, found: DeliverableView) -> Reply | Slow[Seen]:
        """Asks for the reviewer's fields if they are wanting, and otherwise begins the inspection."""
        if not found.deliverable.waiting:
            raise Refused(
                "No document was made, so there is nothing to accept.", "Its card says what is wanting."
            )
        spec = deliverables.spec_of(ctx.tx, found.deliverable)
        signed = self.given_fields(spec, found)
        if signed is None:
            usage = 'Fill in the reviewer\'s fields: --values "{key: value}".'
            text = "Press Accept… to sign it." if ctx.caller.surface.forms else usage
            return ctx.ask_for(self.signing_form(ctx, spec, found), text)
        chain = piece_of(ctx, self.id).chain
        work = inspection_of(ctx, found, spec, signed, _signatures(ctx, chain))
        # The second phase must sign the step that this one prepared for.
        return Slow(self.model_copy(update={"step": chain.step.name}), work)

    def given_fields(self, spec: Spec, found: DeliverableView) -> Fields | None:
        """The reviewer's own fields, or None if they have yet to be asked."""
        given = self.given(self.values)
        if given and not _is_last_step(found):
            raise Refused("The reviewer's fields are filled in at the last step.", "Sign without them.")
        intake = take(_reviewers_fields(spec, found), given)
        if self.ask or (intake.questions + intake.faults and not given):
            return None
        if problems := intake.questions + intake.faults:
            raise Refused(" ".join(problems))
        return intake.fields

    def signing_form(self, ctx: Context, spec: Spec, found: DeliverableView) -> Form:
        theirs = _reviewers_fields(spec, found)
        (minutes,) = self.form(only=("minutes",)).fields
        if spec.review_minutes is not None:
            minutes = replace(minutes, label=f"{minutes.label}, if not the usual {spec.review_minutes}")
        if self.minutes is not None:
            minutes = replace(minutes, value=str(self.minutes))
        fixed = self.model_dump(
            mode="json", include={"id", "alone", "anyway", "warned", "step"}, exclude_defaults=True
        )
        args = self.carried(ctx, fixed)
        fields = (*form_fields(theirs, {}), minutes)
        return Form(
            f"Sign as {step}" if (step := piece_of(ctx, self.id).chain.step.name) else "Accept this revision",
            self.words,
            args,
            fields,
            "Accept",
            Button("Accept…", self.words, args | self.so_far() | {"ask": True}),
        )

    def hold(
        self, ctx: Context, warnings: tuple[str, ...], quotes: tuple[str, ...], on_card: str
    ) -> Reply | None:
        """Returns the reply that shows the warnings, unless they were seen. Nobody accepts over others.

        `on_card` is the digest by which a card's own Accept confirms them, if it may.
        """
        ctx.details["warnings"] = len(warnings)
        shown = warned(("held", *warnings, *quotes))
        if not warnings or self.anyway or (self.warned and self.warned in (shown, on_card)):
            return None
        ctx.details["held"] = True
        text = "Not accepted yet. " + "\n".join((*warnings, *quotes))
        if UNCOMPARED in warnings:
            text += "\n" + IF_UNCOMPARED.format(id=self.id)
        if not ctx.caller.surface.forms:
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

    def with_kept_text(self, ctx: Context) -> "Accept":
        if not (text := key_values.get(ctx.tx, self.memo(ctx, self.kept), ctx.now)):
            raise Refused("Nothing changed: that button has lapsed.", "Press Accept on the card.")
        return self.build(json.loads(text) | self.as_sent() | {"kept": ""})

    def memo(self, ctx: Context, kept: str) -> str:
        return f"{key_values.TYPED}{ctx.org.key} {self.id} {ctx.name} {kept}"


def _not_looked_at(seen: Seen) -> tuple[str, ...]:
    """What is said and recorded with the signature, but does not hold it."""
    return (*((NO_CHAT,) if seen.no_chat else ()), *seen.attached.notes)


def finalize(ctx: Context, found: DeliverableView, copies: dict[str, Copy], no_pdf: str) -> None:
    """Stores the accepted copies, and queues them for the project's folder and the thread."""
    id = found.answer.id
    ctx.details["file"] = found.filings["draft"].sha256
    # A recalled copy stays in the folder, so the name of the new one says which of them stands.
    recalls = sum(one.kind == "recalled" and one.answer == id for one in reviews.life(ctx.tx, id))
    after = {0: "", 1: "_after_recall"}.get(recalls, f"_after_recall_{recalls}")
    for name, (extension, data) in copies.items():
        path, digest = (
            path_of(found.deliverable.body, ("accepted" if name == "pdf" else name) + after, extension),
            blobs.put(ctx.tx, ctx.org.key, data),
        )
        filing = Filing(id, name, ctx.org.key, path, digest, due=ctx.now)
        deliverables.add_filing(ctx.tx, filing)
        ctx.details[f"{name}_copy"] = digest
        if found.answer.posted:
            attach(ctx.tx, found.request, filing, ctx.now)
    if no_pdf:
        ctx.details["pdf_failed"] = True
        if found.answer.posted:
            outbox.add_to_thread(ctx.tx, found.request, Message(text=no_pdf).stored(), ctx.now)


def _signatures(ctx: Context, chain: Chain) -> tuple[Signature, ...]:
    """Those that the document will bear once the caller has signed, if it is signed in steps."""
    if not (chain.step.name and (seat := chain.seat(ctx.name, chain.step))):
        return ()
    mine = Event(0, "", "signed", ctx.name, ctx.now, step=chain.step.name, person=seat.deputy_for)
    return tuple(
        Signature(one.step, signer(ctx.org, one), day_of(one.at, ctx.org.timezone))
        for one in (*chain.signatures, mine)
    )


def _is_last_step(found: DeliverableView) -> bool:
    return len(found.review.signatures) + 1 >= len(found.deliverable.body.steps)


def _reviewers_fields(spec: Spec, found: DeliverableView) -> list[spec.Field]:
    """A submitted file may have a form of its own, so it insists on none of them. The last signer gives them."""
    submitted = found.deliverable.body.evaluation is None
    return [
        replace(one, reviewer=False, optional=one.optional or submitted)
        for one in spec.fields
        if one.reviewer and _is_last_step(found)
    ]


class Return(Reviewing):
    """Sends an answer or a deliverable back with a reason. Claude revises its own work in the same thread."""

    words = "return"
    form_title, form_fields, form_submit = "Return this answer", ("reason!", "minutes"), "Return"

    reason: Annotated[
        Prose,
        help_text(
            "Whoever made it reads this, and Claude revises its own work from it.",
            title="What should change?",
        ),
    ] = ""

    def apply(self, ctx: Context) -> Reply:
        answer = self.reviewable(ctx)
        if not self.reason:
            usage = f"Give a reason: `return {self.id} REASON`."
            text = "Not returned yet. Say what should change." if ctx.caller.surface.forms else usage
            return ctx.ask_for(self.form(**self.so_far()), text)
        tell_in_thread(
            ctx, answer, f"{ctx.org.name_of(ctx.name)} returned {name_of(ctx, answer)}: {self.reason}"
        )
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
    return all(may_hear(ctx.org, ctx.org.actor(who), topic, ctx.now) for topic in answer.about)


def _out_of_reach(ctx: Context, answer: Answer) -> str:
    where = f"{answer.node} or a project that this draws on" if answer.record.drew_on else answer.node
    return (
        f"{ctx.org.name_of(answer.asker)} no longer has access to {where}, so has not been told. "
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
    ctx.notify(people, replace(card, text=text), about=answer.about)
