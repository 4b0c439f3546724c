"""Logs a notice that its readers may not have, and tells whoever can act on that, without its text."""

import time
from typing import Literal

from bot import gate
from bot.commands.alerts import admins
from bot.commands.answers.show import ShowAnswer
from bot.commands.context import Caller, Context
from bot.commands.deliverables.files import Download
from bot.commands.home import Waiting
from bot.messages import Message
from storage import audit, deliverables, outbox, requests, reviews
from storage.database import Transaction
from storage.deliverables import Deliverable
from storage.outbox import Notice
from tree.access import holders
from tree.readers import NOTHING, Withheld, may_hear
from tree.times import DAY

WAITING = Waiting.button("What waits for me")


def withhold(tx: Transaction, notice: Notice, why: Withheld) -> None:
    """A card that is withheld again, as it goes on changing, is no news."""
    outbox.withhold(tx, notice, time.time())
    if not notice.org or notice.problem == outbox.WITHHELD:
        return
    ctx = gate.context(tx, Caller.system(notice.org), time.time())
    node = why.node if why.node in ctx.org.nodes else ""
    details = {"to": notice.reader or notice.channel, "file": bool(notice.blob)}
    details |= {"request": notice.request} if notice.request else {}
    audit.append(tx, notice.org, ctx.now, ctx.name, "withheld", node, details, {"refusal": why.cause})
    if notice.reader:
        _for_one_reader(ctx, notice, node)
    elif node:
        _for_a_channel(ctx, notice, node, why.cause)
    else:
        text = f"A message for {notice.channel} was not sent. {why.cause}"
        ctx.notify(admins(ctx, ctx.org.root), Message(text=text), about=NOTHING)


def _for_one_reader(ctx: Context, notice: Notice, node: str) -> None:
    """Someone who has been shut out hears nothing more, unless they are waiting for a reply."""
    reader, topics = ctx.org.actor(notice.reader), notice.envelope.about
    if notice.posted and not notice.blob:
        return  # they keep the card as it was, and the gate refuses its buttons
    if topics is None:
        text = "A message for you was not sent: it is from before an upgrade, so I could not check it."
    elif notice.channel:
        text = "My reply was not sent, because your access changed after you asked."
    elif any(may_hear(ctx.org, reader, topic, ctx.now) for topic in topics):
        text = "A message for you was not sent, because your access changed after it was written."
    else:
        why = "who no longer has access"
        if may_hear(ctx.org, reader, ("rules", node), ctx.now):
            why = "who no longer has the role that it was meant for"
        text = (
            f"A message about {node} was not sent to {ctx.org.name_of(reader.id)}, {why}. "
            "If it asked for a decision, somebody else must make that."
        )
        _once(ctx, _leads(ctx, node), Message(text=text, buttons=(WAITING,)), reader.id, node)
        return
    message = Message(text=text, buttons=(WAITING,)).stored()
    outbox.add(ctx.tx, notice.org, message, ctx.now, about=NOTHING, reader=notice.reader)


def _for_a_channel(ctx: Context, notice: Notice, node: str, cause: str) -> None:
    """The leads and the asker are told. Whoever may still read the work can fetch it privately."""
    request = requests.get(ctx.tx, notice.request)
    people = _leads(ctx, node)
    if request and may_hear(ctx.org, asker := ctx.org.actor(request.asker), ("read", node), ctx.now):
        people.append(asker.id)
    document = deliverables.get(ctx.tx, ctx.org.key, notice.request)
    if document and document.number:
        _for_a_document(ctx, document, people, node, cause)
        return
    what = "post a file" if notice.blob else "bring a card up to date"
    buttons = []
    if request:
        command = Download if notice.blob else ShowAnswer
        buttons.append(command.button("Send it to me", id=request.id))
    text = f"I did not {what} in the thread of {request.id if request else 'an answer'} on {node}. {cause}"
    _once(ctx, people, Message(text=text, buttons=tuple(buttons)), f"{notice.request} {notice.blob}", node)


def _for_a_document(ctx: Context, document: Deliverable, people: list[str], node: str, cause: str) -> None:
    """One message for its card and its file. Only those who may read the project are told which it is."""
    state = reviews.of(ctx.tx, document.id).state
    stands = "is accepted" if state == "accepted" else "has changed"
    rest = f"on {node} {stands}, but I did not bring its thread up to date. {cause}"
    buttons = Download.button("Send it to me", id=document.id), ShowAnswer.button("Show it", id=document.id)
    readers = [who for who in people if may_hear(ctx.org, ctx.org.actor(who), ("read", node), ctx.now)]
    message = Message(text=f"{document.body.cover.number} {rest}", buttons=buttons)
    _once(ctx, readers, message, f"{document.id} {state}", node, "read")
    others = [who for who in people if who not in readers]
    _once(ctx, others, Message(text=f"A document {rest}"), f"{document.id} {state} unnamed", node)


def _once(
    ctx: Context,
    people: list[str],
    message: Message,
    what: str,
    node: str,
    right: Literal["know", "read"] = "know",
) -> None:
    """Once a day for each thing withheld from a channel, and for each person."""
    subject = f"withheld {node} {what} {int(ctx.now // DAY)}"
    if not outbox.about(ctx.tx, ctx.org.key, subject):
        ctx.notify(people, message, subject, about=[(right, node)])


def _leads(ctx: Context, node: str) -> list[str]:
    """The nearest leads, or else the owners."""
    rings = holders(ctx.org, "grant", ctx.org.nodes.get(node) or ctx.org.root, ctx.now)
    return rings[0] if rings else []
