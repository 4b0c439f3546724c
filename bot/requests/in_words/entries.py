"""The ways in which a message comes to be read as a command. None adds a model call to an ordinary answer."""

import re
import time

from bot import gate
from bot.chat.named_projects import asserted, in_request
from bot.claude.outcome import EndTurn
from bot.command_text import IN_CHAT
from bot.commands.answers.in_words import Reading
from bot.commands.context import Context
from bot.commands.deliverables.submit import Submit
from bot.json_object import Json
from bot.requests.answer import Answering
from bot.requests.in_words.act import Acting
from bot.requests.in_words.cues import sounds_like_a_command
from bot.requests.in_words.interpret import Understood, caller_of, interpret, is_own_message
from bot.requests.in_words.offered import roles_held
from bot.runtime.runtime import Runtime
from bot.tools.hand_over import HandOver
from storage import requests
from storage.answers import ToolCall
from storage.database import Transaction
from storage.requests import Request, Turn
from tree import access
from tree.nodes import Node
from tree.org import Org
from tree.people import ROLES, Role
from tree.project_mentions import named

NOT_A_COMMAND = "This message cannot be run as a command. Answer it yourself, and do not call this again."
_BARE = re.compile(
    r"(?:please )?([a-z-]+(?: (?!this\b|here\b|please\b)[a-z]+)?)"
    r"(?: here| this(?: job| project| line| channel)?)?(?:,? please)?[.!]?"
)
_ON_A_PERSON = re.compile(r"(?i:(deny|offboard)) ((?:[A-ZÀ-Þ@][^\s?]* ?){1,3})")
# A paused project's words go to no model, so the usual ways to end a pause are known here.
_UNPAUSE = re.compile(
    r"(?:please |you can )?(?:un-?pause|(?:lift|end) the pause|(?:start|resume) answering(?: again)?)"
    r"(?: here| (?:on )?this(?: job| project| line| channel)?)?(?:,? please)?[.!]?",
    re.IGNORECASE,
)
_SUBJECTS = ("accept", "return", "claim")  # in a thread, these are about its latest answer


class HandedOver(Exception):
    def __init__(self, understood: Understood) -> None:
        self.understood = understood


class AnsweringOrHandingOver(Answering):
    """An answer that ends early if Claude calls `HandOver`, and a second call agrees from the words alone."""

    understood: Understood | None = None
    _tried = False

    async def use(self, name: str, arguments: Json) -> tuple[ToolCall, str | list[Json]]:
        if name != HandOver.wire_name():
            return await super().use(name, arguments)
        journal, place = self.executor.journal, self.org.nodes[self.request.node]
        if not (self._tried or journal.effects):
            self._tried = True
            self.understood = await interpret(self.runtime, self.org, self.request, place)
        result = "Handed over." if self.understood else NOT_A_COMMAND
        decision = self.executor.by_policy(self.org, HandOver)
        call = await self.executor.log(HandOver.name, decision, {}, result, failed=not self.understood)
        if self.understood:
            raise EndTurn(call)
        journal.calls.append(call)
        return call, result


async def without_a_project(
    runtime: Runtime, org: Org, request: Request, turns: list[Turn], refused: bool
) -> bool:
    """Tries a message that was about to get the menu of projects, or to be `refused`. True if it was a command."""
    if not (runtime.ask and is_own_message(request)):
        return False
    actor, now = org.actor(request.asker), time.time()
    pin, binding = requests.pinned(turns), org.bindings.get(request.channel)
    place = org.nodes.get(pin.node if pin else binding.home if binding else "")
    only_commands = refused and place is None and _only_runs_the_firm(roles_held(org, actor, now))
    if not (only_commands or sounds_like_a_command(request.words, refused)):
        return False
    if place and place.kind == "project" and not refused:
        return False  # the menu is a doubt about whose record the words belong in
    meant = named(org, actor, asserted(request.words), now)
    if len(meant) == 1 and not (place and place.kind == "project" and (binding or place.restricted)):
        place = meant[0]
    if not _may_be_sent(org, request, place):
        return False
    async with runtime.fair_queue.place((org.key, place.key if place else ""), _wait_quietly):
        understood = await interpret(runtime, org, request, place)
    if understood:
        await Acting(runtime, request, answerable=not refused).on(understood)
    return bool(understood)


def _only_runs_the_firm(roles: set[Role]) -> bool:
    """Claude answers no question of theirs, so whatever they say is most likely a command."""
    return bool(roles & {"owner", "admin", "auditor"}) and not any("ask" in ROLES[role] for role in roles)


def _may_be_sent(org: Org, request: Request, place: Node | None) -> bool:
    """A pause stops every call to Claude, and a restricted project's words go only under its own account.

    To know its key is not enough to use that account, or its budget: that takes a role on it.
    """
    actor, now = org.actor(request.asker), time.time()
    if place and not access.knows(org, actor, place, now):
        return False
    if place and place.restricted and not access.decide(org, actor, "rules", place, now):
        return False
    found = [one.node for one in in_request(org, request, place)]
    if any(above.paused for node in (place or org.root, *found) for above in org.path(node)):
        return False
    return not any(node.restricted and node is not place for node in found)


async def _wait_quietly() -> None:
    pass


async def half_typed(runtime: Runtime, request: Request, turns: list[Turn]) -> bool:
    """Completes a change that lacks its arguments, such as `pause`, with no model. True if it was one."""
    words = " ".join(request.words.split())
    if request.files or not request.spoken or words != " ".join(request.text.split()):
        return False
    if _UNPAUSE.fullmatch(words):
        reading = Reading("resume", {})
    elif found := _ON_A_PERSON.fullmatch(words):
        reading = Reading(found[1].lower(), {"person": found[2].strip(" .!")})
    elif (found := _BARE.fullmatch(words.lower())) and found[1] in IN_CHAT and IN_CHAT[found[1]].writes:
        reading = Reading(found[1], {})
    else:
        return False

    def complete(tx: Transaction) -> Understood | None:
        return _completed(gate.context(tx, caller_of(request), time.time()), reading, turns)

    if understood := await runtime.db.read(complete):
        await Acting(runtime, request).on(understood)
    return bool(understood)


def _completed(ctx: Context, reading: Reading, turns: list[Turn]) -> Understood | None:
    """In a thread, a word such as "pass" or "finish" may be a reply to Claude, and is left to it."""
    if reading.words == Submit.words and not Submit().is_intended(ctx):  # no document is here to correct
        return None
    place = ctx.here.key if ctx.here and ctx.knows(ctx.here) else ""
    answered = [turn.request.id for turn in turns if turn.answer is not None]
    if answered and reading.words in _SUBJECTS:
        return Understood(Reading(reading.words, {"id": answered[-1]}), place=place)
    missing = {one.name for one in IN_CHAT[reading.words].typed_arguments() if one.required} - set(
        reading.args
    )
    return None if answered and missing - {"node"} else Understood(reading, place=place)
