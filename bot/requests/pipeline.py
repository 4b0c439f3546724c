"""Takes one stored request from wherever its row says it is to the end. Running it twice is harmless."""

import asyncio
import time
from dataclasses import dataclass, replace
from functools import partial

from bot import command_text, gate
from bot.chat import deletions, quote_origins
from bot.chat.platform import ChatError
from bot.commands.answers.cards import answer_card, attach, current_card, failure_card, refresh_card
from bot.commands.answers.show import Choose, Retry, ShowAnswer, instead_of_deleted
from bot.commands.base import Command
from bot.commands.context import Caller
from bot.commands.deliverables.submit import Submit
from bot.commands.help import Help
from bot.logs import request_id
from bot.messages import Message, Reply
from bot.metrics import REQUESTS, SECONDS
from bot.requests import other_projects, routing
from bot.requests.answer import Answering
from bot.requests.save import Saved, log_request, save_failure, tell_not_revised
from bot.requests.thread_history import history
from bot.runtime.command_runner import apology
from bot.runtime.progress import Progress, tell_asker
from bot.runtime.rosters import refresh_channel
from bot.runtime.runtime import Runtime
from storage import answers, channel_history, deliverables, orgs, requests
from storage.database import Transaction, Unavailable
from storage.quotes import LEFT_OUT
from storage.requests import Request, State, Turn
from storage.tool_journal import drop_journal, journal_of
from tree.access import as_open
from tree.errors import Refused
from tree.org import Org
from tree.readers import NOTHING, About, Audience, Topic, may_hear

MAX_INTERRUPTIONS = 25


class ReadersUnknown(Refused):
    def __init__(self, error: ChatError) -> None:
        super().__init__(f"I cannot tell who can read this channel ({error}), so I have not answered.")


@dataclass
class ActiveCall:
    """The grounds on which Claude is working, and the means to stop it when they no longer hold."""

    org: Org
    audience: Audience | None  # none while the platform will not say
    brake: asyncio.Timeout
    refusal: Refused | None = None

    def stop(self, refusal: Refused) -> None:
        if not self.refusal:
            self.refusal = refusal
            self.brake.reschedule(0)


@dataclass
class RequestPipeline:
    runtime: Runtime
    request: Request
    progress: Progress

    def __post_init__(self) -> None:
        self.db, self.chat = self.runtime.db, self.runtime.chats[self.request.channel]
        self.exit = self.runtime.exit
        self.working: ActiveCall | None = None
        self.deleted = False
        self.began = time.monotonic()

    async def run(self, org: Org | None, resumed: bool) -> None:
        """`org` is given when the row has only just been stored, which saves reading both again."""
        turns: list[Turn] = []
        request_id.set(self.request.id)
        if org is None or self.request.in_thread:
            self.request, org, turns = await self.db.write(lambda tx: _load(tx, self.request.id, resumed))
        self.draft = self.exit.draft(self.request, self._remember)
        try:
            await self._advance(org, turns)
        except routing.AmbiguousProject as doubt:
            await self._tell((doubt.menu,), "waiting", doubt.about)
        except ChatError as error:
            if not error.retryable:
                await self._clear_away()
            raise
        except Refused as refusal:
            await self._clear_away()
            await self._refuse(refusal)
        finally:
            self.draft.close()

    async def _clear_away(self) -> None:
        """If the channel's id has changed there is still a way. If not, half an answer must not stay."""
        stored = await self.db.read(lambda tx: requests.get(tx, self.request.id))
        if stored and stored.channel != self.request.channel:
            raise ChatError("the channel moved", retryable=True)
        try:
            await self.draft.discard()
        except ChatError as error:
            if error.retryable:
                raise

    async def _advance(self, org: Org, turns: list[Turn]) -> None:
        request = self.request
        if request.state not in ("pending", "ready"):
            return
        if request.state == "pending" and not request.literal and await self._as_command(turns):
            return
        if not org.key:
            raise gate.not_set_up()
        if not request.thread:
            await self._open_thread(org)
        elif request.starts:
            await self.draft.recover(keep=_key(request) if request.state == "ready" else "")
        if request.state == "pending" and not request.revises:
            turns = await self._with_deletions(turns)
        if turns and await self._is_noted_deleted():
            raise deletions.Deleted
        if request.state == "ready":
            answer = await self.db.read(lambda tx: answers.get(tx, org.key, request.id))
            await self._deliver(Saved(self.request, answer, org), None)
        else:
            await self._answer(org, turns)

    async def _with_deletions(self, turns: list[Turn]) -> list[Turn]:
        """A message may go unreported while it waits at a menu, so the platform is asked before it is used."""
        request, looked = self.request, []
        for turn in turns:
            one = turn.request
            waited = request.literal if one.id == request.id else one.state == "waiting"
            if waited and one.spoken and one.asker == request.asker and turn.now_reads != requests.DELETED:
                looked.append(one)
        gone = [one for one in looked if await self.chat.is_deleted(one)]
        return await self.db.write(partial(deletions.note_all, gone=gone)) if gone else turns

    async def _open_thread(self, org: Org) -> None:
        """A form has no message of its own to answer under."""
        request = self.request
        self._authorize(org)
        text = f"{org.name_of(request.asker)}: {request.text}"
        opener = Message(text=text, note=f"{org.nodes[request.task].name} · {org.nodes[request.node].title}")
        thread = await self.exit.open_thread(request, opener)
        self.request = await self.db.write(lambda tx: requests.change(tx, request, thread=thread))
        self.draft = self.exit.draft(self.request, self._remember)

    async def _as_command(self, turns: list[Turn]) -> bool:
        request, words = self.request, self.request.words
        if request.text == command_text.SECRET_IN_CHAT:
            raise command_text.secret_in_chat()
        if not command_text.might_be_command(words) or (request.text and not words):
            return False
        caller = Caller(
            request.asker,
            workspace=request.workspace,
            channel=request.channel,
            thread=request.thread,
            attachments=tuple(request.attachments),
        )
        command, slip = await self.db.read(lambda tx: command_text.mentioned(tx, words, caller, time.time()))
        left_out = _left_out(request, command)
        if request.files and not isinstance(command, Submit):
            if not words or slip == words:
                return False
            slip = slip or words
        if not request.text and not request.in_thread:
            command, slip = Help(), ""
        if command and not slip:
            await self.runtime.commands.run(
                command, caller, lambda tx, reply: _commanded(tx, request, reply, left_out)
            )
        elif command and request.org and (slip == words or not requests.pinned(turns)):
            buttons = command.again("Yes"), Choose.button("No, ask Claude", id=request.id)
            asking = Message(text=f"Did you mean the command `{slip}`?", note=left_out, buttons=buttons)
            await self._tell((asking,), "waiting", NOTHING)
        else:
            return False
        return True

    async def _answer(self, org: Org, turns: list[Turn]) -> None:
        audience = None
        if f"channel:{self.request.channel}" in org.rosters:
            audience = await self._audience()
            org = await refresh_channel(self.runtime, org, audience)
        elif self.request.channel not in org.bindings:
            audience = await self._audience()
        org = await self.runtime.commands.learn_name(org, self.request.asker)
        decided = await self._decided(turns)
        along = other_projects.chosen_for(org, self.request, turns)
        if decided == "include":
            along += other_projects.undecided(org, self.request, turns, org.nodes[self.request.node])
        elif omitted := [turn.request for turn in turns if decided == f"omit-{turn.request.id}"]:
            # A typed choice is for the latest message, which after a deletion is one of those left out.
            along = [one for one in along if one.at > omitted[0].at]
        brought = await self._brought(org, along)
        node = routing.route(
            org, self.request, turns, time.time(), bool(audience and audience.group), brought
        )
        audience = audience or await self._audience()
        self.draft.admit(org, node, audience)
        if not decided:
            routing.ask_about_waiting(org, self.request, turns, node, time.time())
        task = self.request.task or routing.task_type(org, node, self.request, turns)
        request = self.request = self.request._replace(node=node.key, task=task)
        if along:
            turns = await self.db.write(lambda tx: requests.take_along(tx, request, along))
        try:
            saved = await self._work(org, audience, turns)
        except (Unavailable, Refused):
            raise
        except Exception:
            failure = apology("There is no answer.")
            saved = await self.db.write(lambda tx: save_failure(tx, request, failure))
        if saved.request.state == "paused":
            await self.draft.discard()
            self.runtime.wake()
            return
        await self._deliver(saved, None if self.progress.late else audience)

    async def _decided(self, turns: list[Turn]) -> str:
        """What the asker said of their waiting messages, if they were asked."""
        if not (self.request.node and any(turn.request.state == "waiting" for turn in turns)):
            return ""
        return await self.db.read(lambda tx: requests.decision(tx, self.request, time.time()))

    async def _brought(self, org: Org, along: list[Request]) -> set[str]:
        found = set()
        for one in (self.request, *along):
            may_have_waited = one.in_thread or one.starts or one.node or along
            if may_have_waited and not one.direct and not one.revises:
                home = await self.db.read(partial(quote_origins.asked_under, org=org, request=one))
                if home and home != one.node:
                    raise Refused(
                        "I have not asked Claude: this channel was bound to another project when you asked.",
                        "Ask again in the right project's channel.",
                    )
            found |= other_projects.restricted_in(org, one)
            if one.words != one.text.rstrip():
                found |= await self.db.read(partial(quote_origins.projects, org=org, request=one))
        return found

    async def _work(self, org: Org, audience: Audience, turns: list[Turn]) -> Saved:
        request = self.request
        if request.starts > MAX_INTERRUPTIONS:
            times = await self.db.read(lambda tx: requests.interruptions(tx, request, time.time()))
            if times > MAX_INTERRUPTIONS:
                failure = f"I was interrupted {times} times, so I have stopped. There is no answer."
                return await self.db.write(lambda tx: save_failure(tx, request, failure))
        answering = Answering(self.runtime, org, request, self.draft)
        working = self.working = ActiveCall(org, audience, asyncio.timeout(None))
        try:
            async with working.brake, self.runtime.fair_queue.place((org.key, request.node), self._queued):
                self.progress.go_public(self.draft)
                thread = await history(self.chat, self.db, org, request, turns)
                forwarded = request.words != request.text.rstrip() and await self.db.read(
                    partial(quote_origins.from_another, org=org, request=request)
                )
                thread.caveats.extend(routing.about_another(org, request, time.time(), forwarded))
                await answering.ask(thread, self.runtime.ask)
        except TimeoutError as stopped:
            raise working.refusal or stopped from None
        finally:
            self.working = None
        return await answering.save()

    async def _queued(self) -> None:
        self.progress.told()
        await self.exit.hint(self.request, queued=True)

    async def recheck(self, org: Org | None = None, readers: bool = False) -> None:
        """A pause, a revoked role or a new guest stops an answer in mid-stream.

        If the readers cannot be looked up, Claude finishes unseen, and the answer waits until they can.
        """
        if not (working := self.working):
            return
        working.org = org or working.org
        try:
            if readers:
                try:
                    working.audience = await self._audience()
                except ReadersUnknown:
                    working.audience = None
                    self.draft.suspend()
            self._authorize(working.org)
            if working.audience:
                self.draft.admit(working.org, working.org.nodes[self.request.node], working.audience)
        except Refused as refusal:
            if self.working is working:
                working.stop(refusal)

    def question_deleted(self) -> None:
        self.deleted = True
        if self.working:
            self.working.stop(deletions.Deleted())

    async def _is_noted_deleted(self) -> bool:
        return await self.db.read(lambda tx: deletions.is_noted(tx, self.request))

    async def _is_deleted(self) -> bool:
        """Another replica may have been told, or nobody."""
        request = self.request
        return request.spoken and (await self._is_noted_deleted() or await self.chat.is_deleted(request))

    def _authorize(self, org: Org) -> None:
        routing.authorize(org, self.request.asker, as_open(org.nodes[self.request.node]), time.time())

    async def _audience(self) -> Audience:
        if self.request.direct:
            return Audience(self.request.channel, direct=True)
        try:
            return await self.chat.audience(self.request.channel)
        except ChatError as error:
            raise ReadersUnknown(error) from error

    async def _deliver(self, saved: Saved, audience: Audience | None) -> None:
        """Rights and readers are checked again, since either may have changed while Claude worked."""
        request, answer, org = saved
        self.request = request
        self.progress.stop()
        if self.deleted or (audience is None and await self._is_deleted()):
            raise deletions.Deleted
        if answer:
            self._authorize(org)
        if answer and answer.record.deliverable:
            card = await self.db.read(lambda tx: current_card(tx, org, request, answer))
        else:
            card = answer_card(org, answer, direct=request.direct) if answer else failure_card(request)
        posted = await self.draft.finish(request, card, _key(request), org, audience)
        REQUESTS.labels("answered" if answer else "failed").inc()
        SECONDS.observe(time.monotonic() - self.began)
        if await self.db.write(lambda tx: _delivered(tx, request, posted, answer), may_delay=True):
            self.runtime.wake()

    async def _refuse(self, refusal: Refused) -> None:
        request, message = self.request, gate.refused(refusal).message
        again = isinstance(refusal, ReadersUnknown) and request.state == "pending"
        if again:
            message = Message(
                text=message.text, buttons=(Retry.button("Retry", id=request.id, starts=request.starts),)
            )

        def record(tx: Transaction) -> None:
            if request.org:
                _log_refusal(tx, request, refusal)
            if request.state == "pending":  # a choice that was refused must not pin the thread
                requests.change(tx, request, node="", failure=refusal.cause if again else "")
            tell_not_revised(tx, request, refusal.cause)
            effects = " ".join(journal_of(tx, request.id).effects)
            if not again:
                drop_journal(tx, request.id)
            made = _already_made(tx, request, refusal)
            first = made or _archived_meanwhile(tx, request, refusal) or message
            about: About = [("read", request.node)] if made else _spoken_of(tx, request)
            messages: tuple[Message, ...] = (first, Message(text=effects)) if effects else (first,)
            if isinstance(refusal, deletions.Deleted) and request.literal and not effects:
                others = [
                    t
                    for t in requests.thread(tx, request.channel, request.thread)
                    if t.request.id != request.id
                ]
                messages = (instead_of_deleted(request, others, request.node),)
            elif isinstance(refusal, deletions.Deleted) and request.direct and not effects:
                messages = ()  # it would stand under a message that is gone
            _tell(
                tx,
                request,
                messages,
                "withheld" if request.state == "ready" else "done",
                about,
            )

        await self.db.write(record)
        REQUESTS.labels("refused").inc()
        self.runtime.wake()

    async def _tell(self, messages: tuple[Message, ...], state: State, about: About) -> None:
        await self.db.write(lambda tx: _tell(tx, self.request, messages, state, about))
        self.runtime.wake()

    async def _remember(self, posted: str) -> None:
        self.progress.shown = posted
        await self.db.write(lambda tx: requests.change(tx, self.request, draft=posted))


def _key(request: Request) -> str:
    return f"{request.id}:failure" if request.failure else request.id


def _load(tx: Transaction, id: str, resumed: bool) -> tuple[Request, Org, list[Turn]]:
    request = requests.get(tx, id)
    assert request  # rows are never deleted
    if resumed and request.state in ("pending", "ready"):
        request = requests.change(tx, request, starts=request.starts + 1)
    org = orgs.load(tx, request.org) if request.org else Org("")
    return request, org, requests.thread(tx, request.channel, request.thread)


def _left_out(request: Request, command: Command | None) -> str:
    """Tells the writer what their message holds that the command does not get."""
    if command is None or isinstance(command, Submit):
        return ""
    if request.files:
        return "It uses only the words that you typed, and leaves out files and forwards."
    worded = any(command.arguments()[name].kind == "prose" for name in command.model_fields_set)
    return LEFT_OUT if worded and request.words != request.text.rstrip() else ""


def _commanded(tx: Transaction, request: Request, reply: Reply, left_out: str) -> None:
    """Ends a mention that was a command. The log has its words under the right node, so this copy goes."""
    first = replace(reply.message, note=" ".join(filter(None, (reply.message.note, left_out))))
    _tell(tx, request, (first, *reply.more), "done", reply.about)
    requests.change(tx, request, text="", salt="", files="")


def _log_refusal(tx: Transaction, request: Request, refusal: Refused) -> None:
    """One that was never routed is filed under its channel's project, so that leads and erasure find it.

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
    """A document that cannot be posted has its number all the same, so asking again would make a second."""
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
    """Its asker may have been promised the answer, so they hear what became of it."""
    if request.state != "ready" or request.failure or isinstance(refusal, deletions.Deleted):
        return None
    if orgs.load(tx, request.org).nodes[request.node].state != "archived":
        return None
    text = (
        f"I will not post answer {request.id}, because its project was archived while it waited. "
        "It is kept, and you can read it once an owner restores the project."
    )
    return Message(text=text, buttons=(ShowAnswer.button("Show the answer here", id=request.id),))


def _spoken_of(tx: Transaction, request: Request) -> About:
    """A refusal may quote the node, as a pause's reason does, to an asker who still sees it."""
    org = orgs.load(tx, request.org) if request.org else Org("")
    binding = org.bindings.get(request.channel)
    topic: Topic = ("rules", request.node or (binding.home if binding else ""))
    return [topic] if may_hear(org, org.actor(request.asker), topic, time.time()) else NOTHING


def _tell(
    tx: Transaction, request: Request, messages: tuple[Message, ...], state: State, about: About
) -> None:
    """Ends the request with a private reply, which the outbox then sends."""
    requests.change(tx, request, state=state)
    for message in messages:
        tell_asker(tx, request, message, about)


def _delivered(tx: Transaction, request: Request, posted: str, sent: answers.Answer | None) -> bool:
    """True if it left the outbox something: the files, or a card that changed on its way."""
    if sent is None:
        current = requests.get(tx, request.id)
        if current and current.state == "ready":  # Retry may have been pressed already
            requests.change(tx, request, state="done", draft=posted)
        return False
    request, review = requests.finish(tx, request), answers.mark_posted(tx, request.id, posted)
    if sent.record.tools:
        drop_journal(tx, request.id)
    if not (sent.record.deliverable or request.edited or review != "open"):
        return False
    for filing in deliverables.filings_of(tx, request.id).values():
        attach(tx, request, filing, time.time())
    if answer := answers.get(tx, request.org, request.id):
        refresh_card(tx, orgs.load(tx, request.org), request, answer, time.time())
    return True
