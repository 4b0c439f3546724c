"""Keeps what was meant for another project out of a question's prompt, and so out of its record.

A thread can hold questions that were refused or still wait for a choice, and talk about any project.
A waiting message goes to a project only if its asker chose that project for that very message.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from bot.chat.platform import MENTION, Said
from storage import orgs, requests
from storage.database import Transaction
from storage.requests import DELETED, Attachment, Request, Turn
from tree import access
from tree.nodes import Node
from tree.org import Org
from tree.project_mentions import By, Found, named, partly_named, projects_in, words_of
from tree.times import Instant

REPLY_SECONDS = 30 * 60
_FIGURE_MARKS = re.compile(r"[ .,%°|]")
_STRUCK = re.compile(r"(?<!\w)~[^~\s][^~\n]*(?<!\s)~(?!\w)")


def unstruck(words: str) -> str:
    """What its writer crossed out chooses no project. It can still stop a question, since Claude reads it."""
    return _STRUCK.sub(" ", words)


def pointed_at(
    org: Org, who: str, text: str, files: Sequence[Attachment], now: Instant, beside: Node | None = None
) -> list[Found]:
    """The projects that a whole message may name: in its words, its quotes, its files' names or by channel.

    Whatever is to enter a prompt is checked with this, so that no part of a message is read more narrowly.
    """
    # A file's name begins no sentence, and holds no decimal, unit or table.
    names = ("_" + _FIGURE_MARKS.sub("_", file.name) for file in files)
    found = projects_in(org, org.actor(who), "\n".join([text, *names]), now, beside)
    homes = _homes(org, (each.removeprefix("channel:") for each in MENTION.findall(text)))
    return found + [Found(node, By.KEY) for node in homes]


def _in_request(org: Org, request: Request, beside: Node | None = None) -> list[Found]:
    return pointed_at(org, request.asker, request.text, request.attachments, request.at, beside)


def restricted_in(org: Org, request: Request) -> set[str]:
    """A name that the asker cannot know is only words, since a refusal would tell them that it is more."""
    return {one.node.key for one in _in_request(org, request) if one.sure and one.node.restricted}


def hints_in(org: Org, request: Request, beside: Node) -> list[Node]:
    """The other restricted projects that the message, its quotes or its files' names may mean."""
    found = {node.key: node for node, _ in _in_request(org, request, beside) if node.restricted}
    return [found[key] for key in sorted(found.keys() - {beside.key})]


def _homes(org: Org, channels: Iterable[str]) -> list[Node]:
    homes = (org.nodes[binding.home] for binding in map(org.bindings.get, channels) if binding)
    return [node for node in homes if node.kind == "project"]


def left_behind(org: Org, request: Request, said: list[Said], earlier: list[Turn]) -> Iterator[Said]:
    """The earlier messages that cannot be taken to be about the request's project.

    A project's own channel says what its messages are about, unless they point to a restricted one. Anywhere
    else a waiting question stays out, a refused one must name the project, and talk follows the one last named.
    """
    binding = org.bindings.get(request.channel)
    at_home = bool(binding and binding.home == request.node and org.nodes[request.node].kind == "project")
    asked = {turn.request.message: turn.request for turn in earlier}
    elsewhere = False

    def projects(one: Said, text: str) -> set[str]:
        found = _homes(org, (channel for channel, _, _ in one.origins if channel != request.channel))
        for who in {one.speaker, request.asker}:
            for each in pointed_at(org, who, text, one.files, request.at, org.nodes[request.node]):
                # A hint is not enough to bring a refused question into this project.
                if each.sure or each.node.key != request.node or one.id not in asked:
                    found.append(each.node)
        return {node.key for node in found}

    for one in said:
        question, meant = asked.get(one.id), projects(one, one.text)
        if question and question.node:
            added = set[str]()
            if one.text != question.text:  # an edit is not routed
                added = meant - projects(one, question.text)
            added = {key for key in added if not at_home or org.nodes[key].restricted}
            if (added | {question.node}) - {request.node}:
                elsewhere = True
            else:
                elsewhere = elsewhere and not (meant or question.literal)
                continue
        elif question and question.salt and question.words != question.text.rstrip():
            elsewhere = True  # it may have been refused for where its quote came from
        elif at_home:
            if any(question or org.nodes[key].restricted for key in meant - {request.node}):
                yield one
            continue
        elif question and question.state == "waiting":
            elsewhere = True
        elif meant:
            elsewhere = meant != {request.node}
        elif question and not question.salt:  # a command, which does not change the subject
            yield one
            continue
        elif question:
            elsewhere = True
        if elsewhere:
            yield one


def waiting(org: Org, request: Request, turns: list[Turn]) -> list[Request]:
    """What its sender sent just before it and still waits for a project, oldest first, as it now reads."""
    found: list[Request] = []
    for turn in reversed(turns):
        before = turn.request
        if before.at > request.at or before.id == request.id or before.asker != request.asker:
            continue
        if before.node:
            break
        if not before.salt or turn.now_reads == DELETED:
            continue
        if before.state == "waiting":
            found.append(before._replace(text=turn.now_reads or before.text))
        elif not choice(org, before):  # a choice that was refused leaves its question waiting
            break
    return found[::-1]


def choice(org: Org, reply: Request) -> Node | None:
    """What a message chooses, if it holds nothing but a menu's label, a key, a name or a part of one."""
    actor, words = org.actor(reply.asker), words_of(unstruck(reply.words))
    found = named(org, actor, unstruck(reply.words), reply.at)
    found = found or partly_named(org, actor, set(words), reply.at)
    if len(found) == 1 and all(word in "".join(words_of(found[0].title)) for word in words):
        return found[0]
    lines = (node for node in org.nodes.at(org.root.key) if node.kind == "line")
    labelled = (line for line in lines if words == words_of(line_label(line)))
    return next((line for line in labelled if access.knows(org, actor, line, reply.at)), None)


def task_choice(org: Org, reply: Request, question: Request, turns: list[Turn]) -> Node | None:
    """The question's project, if that is beyond doubt and the reply is only a label of its task menu."""
    settled, binding = requests.pinned(turns), org.bindings.get(question.channel)
    found = named(org, org.actor(question.asker), question.words, question.at)
    if settled:
        found = [org.nodes[settled.node]]
    elif binding and (not found or org.nodes[binding.home].kind == "project"):
        found = _homes(org, [question.channel])
    if len(found) != 1 or any(one.node != found[0] for one in _in_request(org, question, found[0])):
        return None
    labels = [words_of(task.name) for task in tasks_named(org, found[0], question.words)]
    return found[0] if len(labels) > 1 and words_of(reply.words) in labels else None


def tasks_named(org: Org, node: Node, text: str) -> list[Node]:
    """By key or by name. Of overlapping names the longer wins."""
    line = org.line_of(node)
    tasks = [child for child in org.nodes.at(line.key) if child.kind == "task"] if line else []
    text = _phrase(text) if tasks else ""
    found = {
        phrase: task
        for task in tasks
        for phrase in map(_phrase, (task.short_key, task.name))
        if phrase in text
    }
    meant = {
        task.key: task
        for phrase, task in found.items()
        if not any(phrase in other and phrase != other for other in found)
    }
    return [meant[key] for key in sorted(meant)]


def _phrase(text: str) -> str:
    return f" {' '.join(words_of(text))} "


def line_label(line: Node) -> str:
    return f"{line.name} in general"


def chosen_for(org: Org, reply: Request, turns: list[Turn]) -> list[Request]:
    """A typed choice answers the latest menu, and so is for that menu's message alone."""
    latest = waiting(org, reply, turns)[-1:]
    chosen = (choice(org, reply) or task_choice(org, reply, latest[0], turns)) if latest else None
    return latest if chosen and reply.node in ("", chosen.key) else []


def undecided(org: Org, request: Request, turns: list[Turn], node: Node) -> list[Request]:
    """The waiting messages to ask its sender about: those before any that points to another project."""

    def fits(one: Request) -> bool:
        return all(each.node.key == node.key for each in _in_request(org, one, node))

    chosen = chosen_for(org, request, turns)
    return [one for one in takewhile(fits, waiting(org, request, turns)) if one not in chosen]


def under_its_menu(tx: Transaction, request: Request, any_reply: bool = False) -> Request:
    """Moves a bare project, typed outside any thread, to the thread of the question that waits for one.

    With `any_reply`, so is whatever soon follows the menu, unless the two name different projects.
    """
    last = requests.latest_question(tx, request.channel)
    if not (last and last.org and last.asker == request.asker) or (last.node and last.state != "waiting"):
        return request
    org, turns = orgs.load(tx, last.org), requests.thread(tx, request.channel, last.thread)
    if last.state == "waiting" and task_choice(org, request, last, turns):
        return request._replace(thread=last.thread)
    if last.node:
        return request
    if last.state != "waiting" and not waiting(org, last, turns):  # which would be a refused choice
        return request
    follows = bool(choice(org, request))
    if not follows and any_reply and request.at - last.at <= REPLY_SECONDS and not requests.pinned(turns):
        projects = named(org, org.actor(request.asker), request.words, request.at)
        earlier = [one.node for one in _in_request(org, last) if one.sure]
        follows = len(projects) != 1 or not earlier or projects[0] in earlier
    return request._replace(thread=last.thread) if follows else request
