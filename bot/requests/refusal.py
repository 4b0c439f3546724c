"""Ends a request that was refused: logs it, and tells the asker why and what had already happened."""

import time

from bot import gate
from bot.chat import deletions
from bot.chat.platform import ChatError
from bot.commands.answers.show import Retry, ShowAnswer, instead_of_deleted
from bot.messages import Message
from bot.requests.finish import end_privately
from bot.requests.save import log_request, tell_not_revised
from storage import channel_history, deliverables, orgs, requests
from storage.database import Transaction
from storage.requests import Request
from storage.tool_journal import drop_journal, journal_of
from tree.errors import Refused
from tree.org import Org
from tree.readers import NOTHING, About, Topic, may_hear


class ReadersUnknown(Refused):
    def __init__(self, error: ChatError) -> None:
        super().__init__(f"I cannot tell who can read this channel ({error}), so I have not answered.")


def record_refusal(tx: Transaction, request: Request, refusal: Refused) -> None:
    """Logs the refusal and queues the private reply. One that may pass keeps what a retry needs."""
    may_retry = isinstance(refusal, ReadersUnknown) and request.state == "pending"
    if request.org:
        _log_refusal(tx, request, refusal)
    if request.state == "pending":  # a choice that was refused must not pin the thread
        requests.change(tx, request, node="", failure=refusal.cause if may_retry else "")
    tell_not_revised(tx, request, refusal.cause)
    effects = " ".join(journal_of(tx, request.id).effects)
    if not may_retry:
        drop_journal(tx, request.id)
    made = _already_made(tx, request, refusal)
    first = made or _archived_meanwhile(tx, request, refusal) or _worded(request, refusal, may_retry)
    about: About = [("read", request.node)] if made else _spoken_of(tx, request)
    messages: tuple[Message, ...] = (first,)
    if effects:
        messages = (first, Message(text=effects))
    elif isinstance(refusal, deletions.Deleted) and request.literal:
        turns = requests.thread(tx, request.channel, request.thread)
        others = [turn for turn in turns if turn.request.id != request.id]
        messages = (instead_of_deleted(request, others, request.node),)
    elif isinstance(refusal, deletions.Deleted) and request.direct:
        messages = ()  # it would stand under a message that is gone
    end_privately(tx, request, messages, "withheld" if request.state == "ready" else "done", about)


def _worded(request: Request, refusal: Refused, may_retry: bool) -> Message:
    message = gate.refused(refusal).message
    if not may_retry:
        return message
    return Message(text=message.text, buttons=(Retry.button("Retry", id=request.id, starts=request.starts),))


def _log_refusal(tx: Transaction, request: Request, refusal: Refused) -> None:
    """Logs it. One that was never routed goes under its channel's project, so that leads and erasure find it.

    A cause that names another project is left out there, since this one's auditors may not know of it.
    """
    words = {"refusal": refusal.cause}
    if not request.node:
        org = orgs.load(tx, request.org)
        home = channel_history.load(tx, org.key, {request.channel}).at(request.channel, request.at)
        if home and org.nodes[home].kind == "project":
            request = request._replace(node=home)
            if any(n.kind == "project" and n.key != home and n.key in refusal.cause for n in org.nodes):
                words = {"refusal": "It pointed to another project."}
    log_request(tx, request, "refusal", {}, words)


def _already_made(tx: Transaction, request: Request, refusal: Refused) -> Message | None:
    """Says that the document exists though it was not posted, since asking again would make a second."""
    draft = deliverables.filings_of(tx, request.id).get("draft") if request.state == "ready" else None
    if draft is None:
        return None
    org = orgs.load(tx, request.org)
    if not may_hear(org, org.actor(request.asker), ("read", request.node), time.time()):
        return None
    done = "is filed" if draft.filed else "is made, and waits to be filed"
    made = deliverables.get(tx, request.org, request.id)
    thread = "the thread of its earlier version" if made and made.body.previous else "its thread"
    text = f"{draft.name} {done}, so do not ask for it again. I did not post it in {thread}. {refusal.cause}"
    return Message(text=text, buttons=(ShowAnswer.button("Send it to me", id=request.id),))


def _archived_meanwhile(tx: Transaction, request: Request, refusal: Refused) -> Message | None:
    """Says that the answer is kept in an archived project, since its asker may have been promised it."""
    if request.state != "ready" or request.failure or isinstance(refusal, deletions.Deleted):
        return None
    if orgs.load(tx, request.org).nodes[request.node].state != "archived":
        return None
    text = (
        f"I will not post answer {request.id}, because its project was archived while it waited. "
        "It is kept, and you can read it once an owner unarchives the project."
    )
    return Message(text=text, buttons=(ShowAnswer.button("Show the answer here", id=request.id),))


def _spoken_of(tx: Transaction, request: Request) -> About:
    """Returns the right that the asker must still hold, since a refusal may quote a pause's reason."""
    org = orgs.load(tx, request.org) if request.org else Org("")
    binding = org.bindings.get(request.channel)
    topic: Topic = ("rules", request.node or (binding.home if binding else ""))
    return [topic] if may_hear(org, org.actor(request.asker), topic, time.time()) else NOTHING
