"""Tells a mention that asks for a new task type, or that corrects the draft of one."""

import re

from bot.chat.follow_ups import draft_in_thread
from bot.chat.named_projects import in_request
from bot.commands.base import Command
from bot.commands.task_types.drafting import TaskCorrect, TaskNew
from bot.commands.task_types.sending import TaskDiscard, TaskSend
from bot.runtime.runtime import Runtime
from storage import orgs
from storage.database import Transaction
from storage.requests import Request, Turn
from tree.project_mentions import By

_ASKS = r"(?:(?:please|hi|can you|could you|i want to|i'd like to|let's)[ ,]+)*"
_VERB = r"(?:make|create|set up|add|build|draft|turn|use|save)"
_THIS = r"(?:(?:me|us|it|(?:this|the attached|our)(?: [\w-]+){0,3}?) (?:into |as )?)?"
_NEW = rf"(?:^{_ASKS}|[.!:,] +{_ASKS})(?:{_VERB} {_THIS}an? (?:new )?|new )"
_TASK_TYPE = re.compile(rf"{_NEW}(?:task|document) type\b", re.IGNORECASE)
_TEMPLATE = re.compile(
    rf"{_NEW}template(?: (?:from|out of|of|for (?:all|our|every|future))\b|[.:,?]|$)", re.IGNORECASE
)
_DECIDED = re.compile(
    r"(?:(?:ok|yes|good|great|looks good|thanks|please)[ ,.!]+)*"
    r"(propose|send|discard)(?: it| this)?(?:,? please)?[.!]?",
    re.IGNORECASE,
)


async def drafting_command(runtime: Runtime, request: Request, turns: list[Turn]) -> Command | None:
    """Only a thread in which the asker has run a command costs a read."""
    words = request.words.strip()
    if request.org and any(turn.request.asker == request.asker and not turn.request.salt for turn in turns):
        draft = await runtime.db.read(lambda tx: _draft_corrected(tx, request))
        if draft and not request.files and (decided := _DECIDED.fullmatch(words)):
            return (TaskDiscard if decided[1].lower() == "discard" else TaskSend).build({"draft": draft})
        if draft and (words or request.files):
            return TaskCorrect.build({"text": words, "draft": draft})
    has_example = any(file.name.lower().endswith((".docx", ".dotx", ".xlsx")) for file in request.attachments)
    return TaskNew.build({"text": words}) if asks_for_a_task_type(words, has_example) else None


def asks_for_a_task_type(words: str, has_example: bool) -> bool:
    start = words[:300]
    return bool(_TASK_TYPE.search(start) or (has_example and _TEMPLATE.search(start)))


def _draft_corrected(tx: Transaction, request: Request) -> str:
    """A Teams chat has one running thread, so a message that gives a project's key is a question."""
    draft = draft_in_thread(tx, request)
    if draft and any(one.by == By.KEY for one in in_request(orgs.load(tx, request.org), request)):
        return ""
    return draft
