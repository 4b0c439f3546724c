"""What a thread's messages do not show of themselves, and Claude and the reviewer need on every later turn."""

import time
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from bot.chat.named_projects import pointed_at, projects_bound_to
from bot.chat.platform import Said
from bot.commands.answers.cards import NEW_CONVERSATION
from bot.tool_calls.posted_files import posted_before
from bot.tools.policy_scope import PolicyScope
from bot.tools.query import QueryTables
from storage import answers, audit, requests
from storage.answers import FileRead
from storage.attachment_names import ATTACHED
from storage.database import Transaction
from storage.file_paths import shown
from storage.quotes import own_words
from storage.requests import PAUSE_SECONDS, Request, Turn, heading, heading_id
from tree.access import as_open
from tree.org import Org
from tree.times import Instant

# A gap's place among what has the same time. A message is at 0, and its answer at 2.
BEFORE_MESSAGE, BEFORE_ANSWER, AFTER_ANSWER = -1, 1, 3
MAX_LISTED = 12


class Gap(NamedTuple):
    at: Instant
    place: int
    text: str  # for Claude
    caveat: str = ""  # for the answer's card
    opened: tuple[FileRead, ...] = ()


def changed_since(
    tx: Transaction, org: Org, earlier: list[Turn], said: list[Said], whole: bool
) -> Iterator[Gap]:
    """Marks each answer that was given before a message that it read was edited or deleted.

    The platform reports changes to questions. Plain talk is compared with the digests that the answer keeps.
    """
    questions = {turn.request.message for turn in earlier}
    questions |= {heading_id(id) for id in questions}
    words = {one.id: own_words(one.text) for one in said}
    words |= {heading_id(one.id): heading(one.text, one.files) for one in said}

    def talk_changed(request: Request) -> bool:
        answer = None if request.direct else answers.get(tx, org.key, request.id)
        return any(
            audit.digest(request.salt, words[id]) != digest if id in words else whole
            for id, digest in (answer.record.sources if answer else ())
            if id not in questions
        )

    for turn in earlier:
        if is_shown(turn) and (turn.request.edited or talk_changed(turn.request)):
            yield Gap(
                turn.request.at,
                AFTER_ANSWER,
                "Your answer above rests on a message that was edited or deleted since. Do not rely on that "
                "answer: work from the messages as they now read, and say if that changes the result.",
                "An earlier answer rests on a message that was later edited or deleted. "
                "Claude was told not to rely on it: check that this one does not.",
            )


def files_opened(tx: Transaction, org: Org, request: Request, earlier: list[Turn]) -> Iterator[Gap]:
    """Lists after each answer the files that were first opened or made for it, if the asker may have them read."""
    node, task = as_open(org.nodes[request.node]), org.nodes.get(request.task)
    at = PolicyScope(org, org.actor(request.asker), node, task, time.time())
    listed: dict[str, FileRead] = {}
    posted = cache(lambda: list(posted_before(tx, request)))
    for turn in filter(is_shown, earlier):
        if not (answer := answers.get(tx, org.key, turn.request.id)):
            continue
        others = tuple(f"{key}: " for key in answer.record.drew_on)
        new = [
            read
            for read in answer.record.files
            if read != listed.get(read.name)
            and not read.name.startswith(ATTACHED)
            and at.possible(_tool_of(read, others))
        ]
        listed |= {read.name: read for read in new}
        if new:
            names = "; ".join(map(_opened, sorted(new, key=lambda read: read.searched)[:MAX_LISTED]))
            yield Gap(
                turn.request.at, AFTER_ANSWER, f"For that answer you opened: {names}.", opened=tuple(new)
            )
        made = any(run.file for run in answer.record.queries) and at.possible(QueryTables.name)
        if made and (paths := "; ".join(one.path for one in posted() if one.answer == answer.id)):
            yield Gap(turn.request.at, AFTER_ANSWER, f"To open what you posted with that answer: {paths}")


def _tool_of(read: FileRead, others: tuple[str, ...]) -> str:
    family = "projects" if read.name.startswith(others) else "files"
    return f"{family}.{'read' if read.pages else 'query' if read.queried else 'search'}"


def _opened(read: FileRead) -> str:
    if read.queried or not read.pages:
        return f"{shown(read.name)[:200]} ({'queried' if read.queried else 'searched'})"
    runs: list[list[int]] = []
    for page in read.pages:
        if runs and runs[-1][-1] == page - 1:
            runs[-1][1:] = [page]
        else:
            runs.append([page])
    pages = ", ".join("-".join(map(str, run)) for run in runs)
    return f"{shown(read.name)[:200]} (page {pages} of {read.page_count})"


def is_shown(turn: Turn) -> bool:
    return bool(turn.answer) and turn.request.state != "withheld"


def without_question(earlier: list[Turn], said: list[Said]) -> Iterator[Gap]:
    ids = {one.id for one in said}
    for turn in earlier:
        if is_shown(turn) and turn.request.spoken and turn.request.message not in ids:
            text = "The question that the next answer replied to was deleted, or is left out."
            yield Gap(turn.request.at, BEFORE_ANSWER, text)


def pointing_elsewhere(org: Org, request: Request, said: list[Said]) -> Iterator[Gap]:
    """Marks the messages that name another project, and are given all the same.

    The question's own caveat comes from `routing.about_another`. Neither says which project.
    """
    node = org.nodes[request.node]
    asked = Said(request.message, request.at, request.asker, request.text, tuple(request.attachments))
    for one in (*said, asked):
        found = pointed_at(org, one.speaker, "", one.files, request.at, node) if one.files else []
        what, others = "file's name", {each.node.key for each in found if each.sure} - {node.key}
        if not others and node.kind == "project":
            found = pointed_at(org, one.speaker, one.text, (), request.at, node)
            homes = projects_bound_to(org, (channel for channel, _, _ in one.origins))
            named = (*(each.node for each in found if each.chooses), *homes)
            what, others = "message", {each.key for each in named} - {node.key}
        if others:
            only = f"only the rules of {node.key}"
            text = f"The next message, or a file of it, names another project. You have {only}."
            caveat = f"An earlier {what} names another project, but this answer has {only}."
            yield Gap(one.at, BEFORE_MESSAGE, text, "" if one is asked else caveat)


def other_conversations(tx: Transaction, org: Org, request: Request, earlier: list[Turn]) -> Iterator[Gap]:
    """Marks where a Teams chat holds messages that its user sees just above, and this thread lacks."""
    if not request.movable or request.channel in org.bindings:
        return
    began = earlier[0].request.at if earlier else request.at
    times = requests.asked_in_other_threads(tx, request, since=began - PAUSE_SECONDS)
    if times and times[0] < began:
        yield Gap(
            times[0],
            BEFORE_MESSAGE,
            "A new conversation begins here. If a question refers to an earlier message or file of this "
            "chat, ask for it again.",
            "" if earlier else NEW_CONVERSATION,
        )
    for at in times:
        if at > began:
            yield Gap(
                at,
                BEFORE_MESSAGE,
                "Messages or files sent here belong to another conversation, and are not shown. "
                "If a later question may mean them, ask before you answer.",
                "This goes on from an earlier conversation. Claude did not see the messages and files "
                "that were sent in between, in another conversation.",
            )
