"""What was said or handed in later in a document's thread. It may be a correction, so Accept shows it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bot.commands.answers.cards import NO_CHAT, DeliverableView
from bot.commands.context import Context
from bot.commands.slow import Remark
from bot.messages import counted, listed
from storage import deliverables, requests, reviews
from storage.deliverables import Deliverable
from storage.records import erased
from storage.requests import Request, Turn
from tree.times import Instant

UNREAD = "I could not read all of its thread, so look there for a correction."
QUOTES_SHOWN = 8
QUOTE_CHARACTERS = 250
_EMOJI_OR_MENTION = re.compile(r"(?<!\w):(?:[a-z][a-z0-9_+-]*|[+-]1|100):(?!\w)|@[^\W\d][\w-]*")
_COURTESY = re.compile(
    r"\b(?:(?:many )?thanks(?: a lot)?|thank you|(?:so|very) much|thx|ty|ta|cheers|ok|okay|great|perfect"
    r"|(?:nice|good) (?:one|work|job)|got it|noted|will do|(?:looks|sounds) good|team|everyone)\b"
)


class Later(NamedTuple):
    warnings: tuple[str, ...] = ()
    quotes: tuple[str, ...] = ()  # shown, but not logged: erasing a message would miss that copy


def anchor_of(ctx: Context, deliverable: Deliverable) -> Request | None:
    """The request for which Claude last read the thread or, if it never did, the document's first in one."""
    first = None
    for one in deliverables.lineage(ctx.tx, deliverable):
        if (request := requests.get(ctx.tx, one.id)) and request.thread:
            first = request
            if one.body.sources:
                break
    return first


def _unseen_since(ctx: Context, deliverable: Deliverable, anchor: Request) -> tuple[Instant, str]:
    """When a reviewer last accepted with the thread in view or else when the document began, and who began it."""
    first, seen = anchor, []
    for one in deliverables.lineage(ctx.tx, deliverable):
        if (request := requests.get(ctx.tx, one.id)) and request.thread and request.at < first.at:
            first = request
        review = reviews.of(ctx.tx, one.id)
        unread = review.waived and NO_CHAT in review.waived.words
        if review.state == "accepted" and review.decision and not unread:
            seen.append(review.decision.at)
    return min(anchor.at, max(seen, default=first.at)), first.asker


def later_than(
    ctx: Context, found: DeliverableView, heard: Sequence[Remark], edited: frozenset[str]
) -> Later:
    """Warns of what came later in the thread. `heard` is the platform's copy; without it only mentions are known.

    That Claude has since read a colleague's message settles nothing.
    It also quotes the `edited` messages as they now read.
    """
    if not (anchor := anchor_of(ctx, found.deliverable)):
        return Later()
    turns = requests.thread(ctx.tx, anchor.channel, anchor.thread)
    own = {id for one in deliverables.lineage(ctx.tx, found.deliverable) for id in (one.id, one.body.sent_in)}
    warnings, settled = [], {anchor.message}
    since, author = _unseen_since(ctx, found.deliverable, anchor)
    for request in (turn.request for turn in turns):
        made = deliverables.get(ctx.tx, ctx.org.key, request.id)
        elsewhere = request.node not in ("", found.answer.node)
        if request.id in own or elsewhere or not request.salt or (made and made.number):
            settled.add(request.message)  # a command, or part of this document or of another
        elif made and made.task == found.deliverable.task and request.at > since:
            if reviews.of(ctx.tx, made.id).state == "superseded":
                settled.add(request.message)
            elif request.at > anchor.at:
                warnings.append(_begun(ctx, request, made))
    remarks = {one.id: one for one in (*_stored(turns), *heard)}.values()
    ended = erased.load(ctx.tx, ctx.org, anchor, turns, {one.speaker for one in remarks}, ctx.now)
    later = sorted(
        (
            one
            for one in remarks
            if one.at > (anchor.at if ctx.org.same_person(one.speaker, author) else since)
            if one.id not in settled and not ctx.is_me(one.speaker)
            if not only_courtesy(one.shown) and not ended.covers(one.id, one.at, one.speaker)
        ),
        key=lambda one: one.at,
    )
    rewritten = edited | {
        turn.request.message
        for turn in turns
        if found.request.edited and turn.now_reads is not None and turn.request.at <= anchor.at
    }
    reread = [one for one in remarks if one.id in rewritten]
    quotes = as_they_stand(ctx, anchor, reread, edited - {one.id for one in heard})
    if not later:
        return Later(tuple(warnings), quotes)
    names = listed(list(dict.fromkeys(_speaker(ctx, one) for one in later)))
    warnings.append(f"Its thread has {counted(len(later), 'later message')}, from {names}, that it may lack.")
    return Later(tuple(warnings), tuple(dict.fromkeys((*quotes, *_quotes(ctx, anchor, later)))))


def as_they_stand(
    ctx: Context, anchor: Request, edited: Sequence[Remark], gone: frozenset[str]
) -> tuple[str, ...]:
    """Quotes the edited messages as they now read, and counts the deleted ones."""
    quotes: tuple[str, ...] = ()
    if edited := [one for one in edited if one.id not in gone]:
        turns = requests.thread(ctx.tx, anchor.channel, anchor.thread)
        ended = erased.load(ctx.tx, ctx.org, anchor, turns, {one.speaker for one in edited}, ctx.now)
        if reread := [one for one in edited if not ended.covers(one.id, one.at, one.speaker)]:
            quotes = _quotes(ctx, anchor, reread, " now says")
    if gone:
        quotes += (f"Deleted since Claude read the thread: {counted(len(gone), 'message')}.",)
    return quotes


def only_courtesy(text: str) -> bool:
    """Whether the text is only thanks or emoji, and so corrects nothing."""
    rest = _COURTESY.sub("", _EMOJI_OR_MENTION.sub("", text.lower()))
    return not any(map(str.isalnum, rest))


def _begun(ctx: Context, request: Request, tried: Deliverable) -> str:
    verdict = tried.body.evaluation.verdict.upper() if tried.body.evaluation else ""
    about = ", ".join(filter(None, (verdict, tried.id)))
    return f"A correction may have been begun: {ctx.org.name_of(request.asker)} handed in later values ({about})."


def _stored(turns: Iterable[Turn]) -> list[Remark]:
    return [
        Remark.of(one.message, one.at, one.asker, one.text if edited is None else edited, one.attachments)
        for one, edited in ((turn.request, turn.now_reads) for turn in turns)
        if one.spoken
    ]


def _speaker(ctx: Context, remark: Remark) -> str:
    """A name that the firm has not stored is the speaker's own choice, so it is marked."""
    known = ctx.org.name_of(remark.speaker)
    return f"{remark.name} (by their own profile)" if known == remark.speaker and remark.name else known


def _quotes(ctx: Context, anchor: Request, later: list[Remark], verb: str = "") -> tuple[str, ...]:
    """Quotes the later messages, but only from the project's own channel, since talk elsewhere may be private."""
    binding = ctx.org.bindings.get(anchor.channel)
    if anchor.direct or not binding or binding.home != anchor.node:
        return ("Read the thread, or ask them.",)
    quotes = [
        f"{_speaker(ctx, one)}{verb}: “{one.shown[:QUOTE_CHARACTERS]}"
        + ("…”" if one.shown[QUOTE_CHARACTERS:] else "”")
        for one in later[-QUOTES_SHOWN:]
    ]
    return ("The latest are:", *quotes) if later[QUOTES_SHOWN:] else tuple(quotes)
