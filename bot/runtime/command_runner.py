"""Runs a command for a chat front end: looks up what it needs, passes it through the gate, wakes the rest."""

import logging
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial

from bot import command_text, gate
from bot.chat.mention_names import name_of, with_names
from bot.chat.platform import MENTION, ChatError, Chats
from bot.commands.access.channels import Bind, channel_meant
from bot.commands.access.directory_events import RosterChanged
from bot.commands.base import Command
from bot.commands.context import Caller
from bot.commands.nodes.lifecycle import Restrict
from bot.commands.proposals.create import Proposing
from bot.commands.proposals.rule_changes import ProposeFrom
from bot.commands.slow import Slow
from bot.messages import Reply
from bot.runtime.exit import Exit
from bot.runtime.locks import KeyedLocks
from bot.runtime.threads import ThreadPool
from storage import orgs, outbox
from storage.database import Transaction
from storage.ids import new_id
from storage.writer import AsyncDatabase
from tree.errors import Refused
from tree.keys import ACCOUNT
from tree.org import Org
from tree.people import is_group, name_entry
from tree.readers import Withheld

Then = Callable[[Transaction, Reply], object]

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class CommandRunner:
    db: AsyncDatabase
    chats: Chats
    model: str
    exit: Exit
    threads: ThreadPool
    locks: KeyedLocks
    wake: Callable[[], None]

    async def answer(self, caller: Caller, words: str, args: dict[str, object] | None = None) -> Reply:
        """Typed text or, with `args`, a button or form. Whatever goes wrong, the caller gets a reply."""
        try:
            if args is not None:
                return await self.run(gate.clicked(words, args), caller)
            command = await self.db.read(lambda tx: command_text.parse(tx, words, caller, time.time()))
            return await self.run(command, caller)
        except Refused as refusal:
            return gate.refused(refusal)
        except Exception:
            return gate.refused(Refused(apology("Nothing was changed.")))

    async def run(self, command: Command, caller: Caller, then: Then | None = None) -> Reply:
        """`then` runs with the last reply, in the command's own transaction if that is where it came from."""
        caller = await self.look_up_caller(command, caller)
        if caller.who in caller.profiles:
            await self.learn_name(await self._org_of(caller.workspace), caller.who)
        if isinstance(command, Proposing | ProposeFrom):
            command = await self._with_names(command, caller)
        step: Command | Reply = command
        has_turn = False
        async with AsyncExitStack() as held:
            while True:
                if isinstance(step, Slow) and step.turn and not has_turn:
                    await held.enter_async_context(self.locks.of(step.turn))
                    step, has_turn = command, True  # what it decided before its turn may be stale
                elif isinstance(step, Slow):
                    step = await self._slowly(step, caller)
                elif isinstance(step, Command):
                    command, step = step, await self._through_gate(step, caller, then)
                    if _final(step):
                        return step
                else:
                    reply = await self._handed_over(step, caller)
                    if then:
                        await self.db.write(partial(_call, then, reply))
                        self.wake()
                    return reply

    async def _with_names(self, command: Command, caller: Caller) -> Command:
        """People and Claude read a rule long afterwards, and an account's id tells them nothing."""
        text = getattr(command, "text", "")
        if not (mentioned := MENTION.findall(text)) or not self.chats.serves(caller.workspace):
            return command
        chat, org = self.chats[caller.workspace], await self._org_of(caller.workspace)
        names = {who: await name_of(chat, org, who) for who in set(mentioned)}
        return command.model_copy(update={"text": with_names(text, names)})

    async def learn_name(self, org: Org, account: str) -> Org:
        """Somebody whose only role is a group's has no handle, so cards and documents need their name stored."""
        if org.person(account) or not org.actor(account).principals:
            return org
        try:
            entry = name_entry(account, (await self.chats.directory(account).profile(account)).name)
        except ChatError:
            return org
        if org.rosters.get(entry.id) == entry:
            return org
        await self.run(RosterChanged(roster=entry), Caller(via="system", org=org.key))
        return await self.db.read(lambda tx: orgs.load(tx, org.key))

    async def tell(self, caller: Caller, reply: Reply) -> None:
        """Queues a reply for its caller alone. The outbox keeps the order, and tries again."""

        def add(tx: Transaction) -> None:
            org = orgs.of_workspace(tx, caller.workspace)
            for message in reply.messages:
                outbox.add(
                    tx,
                    org,
                    message.stored(),
                    time.time(),
                    about=reply.about,
                    channel=caller.channel,
                    thread=caller.thread,
                    reader=caller.who,
                )

        await self.db.write(add)
        self.wake()

    async def _org_of(self, workspace: str) -> Org:
        return await self.db.read(lambda tx: orgs.for_workspace(tx, workspace))

    async def _through_gate(self, command: Command, caller: Caller, then: Then | None) -> Reply:
        def work(tx: Transaction) -> Reply:
            reply = gate.run(tx, command, caller, time.time())
            if then and _final(reply):
                then(tx, reply)
            return reply

        if not command.writes and not then:
            return await self.db.read(work)
        reply = await self.db.write(work)
        if not isinstance(reply, Slow):
            self.wake()
        return reply

    async def _slowly(self, slow: Slow, caller: Caller) -> Command | Reply:
        """A reply speaks of what the gate allowed the work, and is checked again since that took time."""
        try:
            step = await self.threads.run(lambda: slow.work(self.threads))
        except Refused as refusal:
            step = gate.refused(refusal)
        if isinstance(step, Command):
            return step
        try:
            await self.exit.check(await self.exit.envelope_for(caller, slow))
        except Withheld as withheld:
            return gate.refused(withheld)
        return replace(step, about=slow.about)

    async def _handed_over(self, reply: Reply, caller: Caller) -> Reply:
        if not (file := reply.file):
            return reply
        try:
            await self.exit.hand_over(caller, reply)
        except Withheld as withheld:
            return gate.refused(withheld)
        except ChatError as error:
            return gate.refused(Refused(f"I could not send you {file.name} ({error}).", "Try again."))
        return reply.handed_over(f"{file.name} is in your direct messages.")

    async def look_up_caller(self, command: Command, caller: Caller) -> Caller:
        """No transaction stays open across a network call, so the platform is asked first."""
        arguments = command.arguments().values()
        named = [getattr(command, a.name).removeprefix("@") for a in arguments if a.kind == "who"]
        profiles, rosters, audience = {}, {}, None
        for who in (caller.who, *named) if command.writes else ():
            if ACCOUNT.fullmatch(who):
                with suppress(ChatError):
                    profiles[who] = await self.chats.directory(who).profile(who)
            elif is_group(who):
                try:
                    rosters[who] = await self.chats.directory(who).roster(who)
                except ChatError as error:
                    raise Refused(
                        f"I cannot see who is in {who} ({error}).", "Nothing was changed."
                    ) from error
        for argument in (a for a in arguments if a.kind == "channel"):
            here = caller.channel if isinstance(command, Bind) else ""
            channel = channel_meant(getattr(command, argument.name), here)
            with suppress(ChatError):
                audience = await self.chats[channel].audience(channel)
        if (command.posts or isinstance(command, Restrict)) and caller.channel:
            with suppress(ChatError):
                audience = await self.chats[caller.channel].audience(caller.channel)
        return replace(caller, profiles=profiles, rosters=rosters, audience=audience, model=self.model)


def _final(reply: Reply) -> bool:
    return not isinstance(reply, Slow) and not reply.file


def _call(then: Then, reply: Reply, tx: Transaction) -> None:
    then(tx, reply)


def apology(consequence: str) -> str:
    """Logs the exception being handled, under a reference that the person sees too."""
    reference = new_id("E")
    log.exception("Unexpected error %s", reference)
    return f"Something went wrong on my side (reference {reference}). {consequence}"
