"""Deliverables that wait for review: who is reminded of them, and what has changed under them since."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from bot.commands.answers.cards import queue_card, refresh_card, view
from bot.commands.answers.outdated import (
    Changes,
    changes_under,
    known_warning,
    refresh_warnings,
    up_to_date,
    warned_of,
    worked_out,
)
from bot.commands.answers.review_routing import Piece, card_of, move_on, piece_of, send, shortage
from bot.commands.base import SystemCommand, help_text
from bot.commands.context import Context
from bot.commands.slow import Slow, SlowCommand
from bot.messages import Message, Reply, counted, said
from storage import answers, deliverables, key_values, requests, reviews
from storage.requests import Attachment
from tree.times import DAY, Instant

REMIND_AFTER_DAYS = (1, 3, 7)


def waiting_deliverables(ctx: Context) -> Iterator[Message]:
    for deliverable in deliverables.waiting(ctx.tx, ctx.org.key):
        if not ctx.may_open(deliverable.node, deliverable.id, "review"):
            continue
        piece = piece_of(ctx, deliverable.id)
        stuck = piece.chain.unstaffed() if ctx.may("grant", piece.chain.node) else None
        if stuck or _is_for_caller(ctx, piece):
            card = queue_card(ctx.org, up_to_date(ctx, view(ctx.tx, ctx.org.key, deliverable.id)))
            yield replace(card, text=f"{shortage(piece, stuck)}\n{card.text}".strip()) if stuck else card


def waiting_answers(ctx: Context) -> Iterator[Message]:
    """Cards for the plain answers that were recalled or sent for review. Others wait for nobody."""
    for id in reviews.queued(ctx.tx, ctx.org.key):
        piece = piece_of(ctx, id)
        if ctx.may_open(piece.answer.node, id, "review") and _is_for_caller(ctx, piece):
            yield card_of(ctx, piece)


def _is_for_caller(ctx: Context, piece: Piece) -> bool:
    if ctx.actor is None:
        return True
    return ctx.is_me(piece.holder) if piece.holder else not piece.chain.obstacle(ctx.name)


def watch_reviews(ctx: Context) -> None:
    """Moves pieces on, and sends the reminders that are due. Each reaches one level further up the tree."""
    moved = move_on(ctx)
    for deliverable in deliverables.waiting(ctx.tx, ctx.org.key):
        if deliverable.reminders == len(REMIND_AFTER_DAYS):
            continue
        piece = piece_of(ctx, deliverable.id)
        if (due := _due(ctx, piece.since)) > deliverable.reminders:
            deliverables.change(ctx.tx, deliverable, reminders=due)
            _remind(ctx, piece, due, moved)
    for id in reviews.queued(ctx.tx, ctx.org.key):
        piece = piece_of(ctx, id)
        cause = piece.review.recall or piece.review.requested
        assert cause  # it waits because of that event
        sent = f"reminders {id} {cause.entry}"
        if (due := _due(ctx, cause.at)) > int(key_values.get(ctx.tx, sent, ctx.now) or 0):
            key_values.put(ctx.tx, sent, str(due))
            _remind(ctx, piece, due, moved)


def _due(ctx: Context, since: Instant) -> int:
    return sum(ctx.now - since >= days * DAY for days in REMIND_AFTER_DAYS)


def _remind(ctx: Context, piece: Piece, rings: int, moved: list[str]) -> None:
    if piece.answer.id in moved and rings == 1:  # they have only just been sent it
        return
    waited = counted(int((ctx.now - piece.since) / DAY), "day")
    send(ctx, piece, f"Reminder: this has waited {waited} for review.", rings)
    ctx.details.setdefault("reminded", []).append(piece.answer.id)


class RulesMoved(SystemCommand, SlowCommand[dict[str, str]]):
    """The org has changed or time has passed, perhaps under a deliverable that waits."""

    words = "rules moved"

    def start(self, ctx: Context) -> Reply | Slow[dict[str, str]]:
        if stale := self.refresh(ctx, {}):
            return Slow(self, lambda _: {id: worked_out(id, changes) for id, changes in stale.items()})
        return said("Done.")

    def finish(self, ctx: Context, result: dict[str, str]) -> Reply:
        self.refresh(ctx, result)
        return said("Done.")

    def refresh(self, ctx: Context, warnings: dict[str, str]) -> dict[str, Changes]:
        """Updates each waiting card whose warning is known. Returns the others' changes, by deliverable."""
        stale = {}
        for deliverable in deliverables.waiting(ctx.tx, ctx.org.key):
            found = view(ctx.tx, ctx.org.key, deliverable.id)
            changes = changes_under(ctx, found)
            warning = warnings.get(deliverable.id, known_warning(deliverable.id, changes))
            if warning is not None and changes.told_by(warning):
                refresh_warnings(ctx, found, warning)
            else:
                stale[deliverable.id] = changes
        return stale


class MessageEdited(SystemCommand):
    """Somebody edited a message, which may be one that was answered."""

    words = "message edited"

    channel: Annotated[str, help_text("The channel that holds the message.")]
    message: Annotated[str, help_text("The message's id.")]
    text: Annotated[str, help_text("What it says now.", exclude=True)]
    files: Annotated[tuple[Attachment, ...], help_text("The files seen on it now.", exclude=True)] = ()
    whole: Annotated[bool, help_text("Its subject and all its files were seen.", exclude=True)] = False

    def apply(self, ctx: Context) -> Reply:
        for request in requests.mark_edited(
            ctx.tx, ctx.caller.workspace, self.channel, self.message, self.text, self.files, self.whole
        ):
            ctx.details.setdefault("requests", []).append(request.id)
            answer = answers.get(ctx.tx, ctx.org.key, request.id)
            if made := deliverables.get(ctx.tx, ctx.org.key, request.id):
                # A person's edit of it rests on the same message, even if it was made outside the thread.
                for id in dict.fromkeys((made.id, deliverables.newest(ctx.tx, made).id)):
                    found = view(ctx.tx, ctx.org.key, id)
                    if id != made.id and found.answer.record.by_hand:
                        found = found._replace(request=requests.change(ctx.tx, found.request, edited=True))
                    if found.review.state == "open":
                        refresh_warnings(ctx, found, warned_of(found))
            elif answer and answer.review == "open":
                refresh_card(ctx.tx, ctx.org, request, answer, ctx.now)
        return said("Noted.")
