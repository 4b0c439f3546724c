"""What a question brings along from earlier in its thread: waiting messages, and the projects they name."""

import time
from functools import partial

from bot.chat import deletions, named_projects, quote_origins, waiting_questions
from bot.runtime.runtime import Runtime
from storage import requests
from storage.requests import Request, Turn
from storage.writer import AsyncDatabase
from tree.errors import Refused
from tree.org import Org


async def with_deletions(runtime: Runtime, request: Request, turns: list[Turn]) -> list[Turn]:
    """Returns the turns with deleted ones marked. One that waited at a menu may have gone unreported."""
    looked = []
    for turn in turns:
        one = turn.request
        waited = request.literal if one.id == request.id else one.state == "waiting"
        if waited and one.spoken and one.asker == request.asker and turn.now_reads != requests.DELETED:
            looked.append(one)
    gone = [one for one in looked if await runtime.chats[request.channel].is_deleted(one)]
    return await runtime.db.write(partial(deletions.note_all, gone=gone)) if gone else turns


async def decision(db: AsyncDatabase, request: Request, turns: list[Turn]) -> str:
    """Returns what the asker said of their waiting messages, if they were asked."""
    if not (request.node and any(turn.request.state == "waiting" for turn in turns)):
        return ""
    return await db.read(lambda tx: requests.decision(tx, request, time.time()))


def taken_along(org: Org, request: Request, turns: list[Turn], decided: str) -> list[Request]:
    """Returns the waiting messages that go to Claude with this one."""
    along = waiting_questions.chosen_for(org, request, turns)
    if decided == "include":
        along += waiting_questions.undecided(org, request, turns, org.nodes[request.node])
    elif omitted := [turn.request for turn in turns if decided == f"omit-{turn.request.id}"]:
        # A typed choice is for the latest message, which after a deletion is one of those left out.
        along = [one for one in along if one.at > omitted[0].at]
    return along


async def projects_brought(db: AsyncDatabase, org: Org, messages: list[Request]) -> set[str]:
    """Returns the projects that these messages tie the question to. Refuses one asked under another binding."""
    found = set()
    for one in messages:
        may_have_waited = one.in_thread or one.starts or one.node or len(messages) > 1
        if may_have_waited and not one.direct and not one.revises:
            home = await db.read(partial(quote_origins.asked_under, org=org, request=one))
            if home and home != one.node:
                raise Refused(
                    "I have not asked Claude: this channel was bound to another project when you asked.",
                    "Ask again in the right project's channel.",
                )
        found |= named_projects.restricted_in(org, one)
        if one.words != one.text.rstrip():
            found |= await db.read(partial(quote_origins.projects, org=org, request=one))
    return found
