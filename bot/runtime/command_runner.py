"""Runs a command for a chat front end: looks up what it needs, passes it through the gate, wakes the rest."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from bot import command_text, gate
from bot.chat.mention_names import name_of, with_names
from bot.chat.platform import MENTION, ChatError, Chats, Profile
from bot.commands.access.channels import Bind, Outsiders, channel_meant
from bot.commands.access.directory_events import RosterChanged
from bot.commands.base import Command
from bot.commands.catalogue import CATALOGUE
from bot.commands.context import Caller
from bot.commands.form_refusals import without_flags
from bot.commands.forms import as_sent, with_form_button
from bot.commands.name_search import Found, fits, plain
from bot.commands.nodes.restricting import Restrict
from bot.commands.pickers import offered
from bot.commands.proposals.create import Proposing
from bot.commands.proposals.rule_changes import ProposeFrom
from bot.commands.routines.define import AddRoutine
from bot.commands.slow import Phase, Slow
from bot.messages import Reply
from bot.runtime import card_stamps
from bot.runtime.exit import Exit
from bot.runtime.locks import KeyedLocks
from bot.runtime.phases import run_phases
from bot.runtime.threads import ThreadPool
from storage import answers, orgs, outbox
from storage.database import Transaction
from storage.ids import new_id
from storage.writer import AsyncDatabase
from tree.errors import BadUsage, Refused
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
        reply = await self._answer(caller, words, args)
        if args is not None and words in CATALOGUE:
            reply = without_flags(reply, CATALOGUE[words], args)
        try:
            return await card_stamps.stamped_reply(self.db, reply, caller.org, caller.workspace)
        except Exception:
            return gate.refused(Refused(apology("The command ran, but I cannot show its reply.")))

    async def _answer(self, caller: Caller, words: str, args: dict[str, object] | None) -> Reply:
        try:
            if args is not None:
                args = await card_stamps.checked(self.db, args)
                return await self.run(gate.clicked(words, as_sent(args)).pressed(), caller)
            command = await self.db.read(lambda tx: command_text.parse(tx, words, caller, time.time()))
            return await self.run(command, caller)
        except BadUsage as misuse:
            reply = gate.refused(misuse)
            return reply if args is not None else with_form_button(reply, words, CATALOGUE)
        except Refused as refusal:
            return gate.refused(refusal)
        except Exception:
            return gate.refused(Refused(apology("Nothing was changed.")))

    async def suggest(self, caller: Caller, picker: str, text: str, most: int) -> list[Found]:
        """What a form's picker offers this caller for the letters typed so far."""
        return await self.db.read(
            lambda tx: offered(gate.context(tx, caller, time.time()), picker, text, most)
        )

    async def run(self, command: Command, caller: Caller, then: Then | None = None) -> Reply:
        """`then` runs with the last reply, in the command's own transaction if that is where it came from."""
        caller = await self.look_up_caller(command, caller)
        if caller.who in caller.profiles:
            await self.learn_name(await self._org_of(caller.workspace), caller.who)
        if isinstance(command, Proposing | ProposeFrom):
            command = await self._with_names(command, caller)
        through_gate = partial(self._through_gate, caller=caller, then=then)
        reply = await run_phases(command, through_gate, self._do_work, self.locks.of)
        if reply.file:
            reply = await self._handed_over(reply, caller)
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
        """Stores the name of somebody with no handle: their role is a group's, or a firm file gave it to their id."""
        person = org.person(account)
        if (person and (person.name or person.id != account)) or not org.actor(account).principals:
            return org
        try:
            entry = name_entry(account, (await self.chats.directory(account).profile(account)).name)
        except ChatError:
            return org
        if org.rosters.get(entry.id) == entry:
            return org
        await self.run(RosterChanged(roster=entry), Caller.system(org.key))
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

    async def tell_refusal(self, caller: Caller, refusal: Refused) -> None:
        await self.tell(caller, gate.refused(refusal))

    async def is_stray(self, key: str, message: str) -> bool:
        """Whether a clicked message is a leftover copy of an answer's card, whose buttons must do nothing."""
        return await self.db.read(lambda tx: answers.is_stray(tx, key, message))

    async def _org_of(self, workspace: str) -> Org:
        return await self.db.read(lambda tx: orgs.for_workspace(tx, workspace))

    async def _through_gate(self, phase: Phase, caller: Caller, then: Then | None) -> Reply | Slow[Any]:
        def transact(tx: Transaction) -> Reply | Slow[Any]:
            outcome = gate.run_phase(tx, phase, caller, time.time())
            if then and isinstance(outcome, Reply) and not outcome.file:
                then(tx, outcome)
            return outcome

        if not phase.writes and not then:
            return await self.db.read(transact)
        outcome = await self.db.write(transact)
        if isinstance(outcome, Reply):
            self.wake()
        return outcome

    async def _do_work(self, slow: Slow[Any]) -> object:
        return await self.threads.run(partial(slow.work, self.threads))

    async def _handed_over(self, reply: Reply, caller: Caller) -> Reply:
        names = " and ".join(file.name for file in reply.files)
        try:
            for file in reply.files:
                await self.exit.hand_over(caller, replace(reply, file=file))
        except Withheld as withheld:
            return gate.refused(withheld)
        except ChatError as error:
            return gate.refused(Refused(f"I could not send you {names} ({error}).", "Try again."))
        return reply.handed_over(f"{names} {'are' if reply.more_files else 'is'} in your direct messages.")

    async def _called(self, named: list[str], caller: Caller) -> dict[str, Profile]:
        """The platform's people whom a typed name may mean. The org knows only those who have had a role."""
        names = [who for who in named if who.lower() not in ("", "me", "i") and ":" not in who]
        if not names or not self.chats.serves(caller.workspace):
            return {}
        org = await self._org_of(caller.workspace)
        typed = [plain(name) for name in names if not org.person(name)]
        if not typed or not org.actor(caller.who).principals:
            return {}
        try:
            everyone = await self.chats.directory(caller.workspace).everyone()
        except ChatError as error:
            raise Refused(
                f"I cannot look up names just now ({error}).", "Try again, or @mention the person."
            ) from error
        return {one.account: one for one in everyone if any(fits(name, plain(one.name)) for name in typed)}

    async def with_profile(self, caller: Caller) -> Caller:
        """The caller with their own profile, which has their time zone, if the platform gives it."""
        with suppress(ChatError):
            profile = await self.chats.directory(caller.who).profile(caller.who)
            return replace(caller, profiles={caller.who: profile})
        return caller

    async def look_up_caller(self, command: Command, caller: Caller) -> Caller:
        """No transaction stays open across a network call, so the platform is asked first."""
        arguments = command.arguments().values()
        named = command.people_named(caller.workspace.partition(":")[0])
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
        profiles |= await self._called(named, caller)
        for argument in (a for a in arguments if a.kind == "channel"):
            here = caller.channel if isinstance(command, Bind | Outsiders | AddRoutine) else ""
            channel = channel_meant(getattr(command, argument.name), here)
            with suppress(ChatError):
                audience = await self.chats[channel].audience(channel)
        if (command.posts or isinstance(command, Restrict)) and caller.channel:
            with suppress(ChatError):
                audience = await self.chats[caller.channel].audience(caller.channel)
        return replace(caller, profiles=profiles, rosters=rosters, audience=audience, model=self.model)


def _call(then: Then, reply: Reply, tx: Transaction) -> None:
    then(tx, reply)


def apology(consequence: str) -> str:
    """Logs the exception being handled, under a reference that the person sees too."""
    reference = new_id("E")
    log.exception("Unexpected error %s", reference)
    return f"Something went wrong on my side (reference {reference}). {consequence}"
