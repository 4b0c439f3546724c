"""Finds the projects that a message names: in its words, its quotes, its files' names or by channel."""

import re
from collections.abc import Iterable, Sequence

from bot.chat.platform import MENTION
from storage.requests import Attachment, Request
from tree.access import decide, knows
from tree.common_words import EVERYDAY
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org
from tree.plain_names import plain_names
from tree.project_mentions import By, Found, projects_in, words_of
from tree.times import Instant

_FIGURE_MARKS = re.compile(r"[ .,%°|]")
_STRUCK = re.compile(r"(?<!\w)~[^~\s][^~\n]*(?<!\s)~(?!\w)")
_BLOCK_QUOTE = re.compile(r"^>.*", re.MULTILINE)


class NamesRestricted(Refused):
    """The reply gives `typed` back, since a chat platform clears a command once it is sent."""

    def __init__(self, place: str, other: str, typed: str = "") -> None:
        super().__init__(
            f"Nothing was posted or saved: this would go into the record of {place}, "
            f"but its words point to {other}, which is restricted.",
            f"Do it under {other} instead, or send it again without that part.",
        )
        self.typed = typed


def asserted(words: str) -> str:
    """Drops what was crossed out or quoted, which chooses no project. It can still stop a question."""
    return _STRUCK.sub(" ", _BLOCK_QUOTE.sub("", words))


def pointed_at(
    org: Org, who: str, text: str, files: Sequence[Attachment], now: Instant, beside: Node | None = None
) -> list[Found]:
    """The projects that a whole message may name: in its words, its quotes, its files' names or by channel.

    Whatever is to enter a prompt is checked with this, so that no part of a message is read more narrowly.
    """
    # A file's name begins no sentence, and holds no decimal, unit or table.
    names = ("_" + _FIGURE_MARKS.sub("_", file.name) for file in files)
    found = projects_in(org, org.actor(who), "\n".join([text, *names]), now, beside)
    homes = projects_bound_to(org, (each.removeprefix("channel:") for each in MENTION.findall(text)))
    return found + [Found(node, By.KEY) for node in homes]


def in_request(org: Org, request: Request, beside: Node | None = None) -> list[Found]:
    return pointed_at(org, request.asker, request.text, request.attachments, request.at, beside)


def restricted_in(org: Org, request: Request) -> set[str]:
    """The restricted projects that it surely names. One that the asker cannot know of is only words."""
    return surely_restricted(in_request(org, request))


def surely_restricted(found: Iterable[Found]) -> set[str]:
    return {one.node.key for one in found if one.sure and one.node.restricted}


def named_in(org: Org, who: str, text: str, now: Instant, loosely: bool = False, home: str = "") -> set[str]:
    """The restricted projects whose key, whole name or plain name is in the text, of those that `who` knows by it.

    A plain name that the project `home` bears too names no other.
    """
    return _plainly_named(org, who, text, now, home) | {
        one.node.key
        for one in pointed_at(org, who, text, (), now)
        if one.sure and one.node.restricted and knows(org, org.actor(who), one.node, now)
        if loosely or _is_unmistakable(one, text)
    }


def _plainly_named(org: Org, who: str, text: str, now: Instant, home: str) -> set[str]:
    names = org.nodes.view(plain_names)
    typed = f" {' '.join(words_of(text))} " if names else ""
    return {
        key
        for name, (called, at_home) in names.items()
        if f" {' '.join(words_of(name))} " in typed
        for key in called
        if (key == home or home not in at_home) and decide(org, org.actor(who), "rules", org.nodes[key], now)
    }


def _is_unmistakable(found: Found, text: str) -> bool:
    """A key such as `fire`, or a name such as "site survey" in small letters, is only everyday words."""
    if found.by == By.NAME or (found.by == By.KEY and not found.node.key.isalpha()):
        return True
    typed = f" {' '.join(words_of(text))} "
    names = (words for words in map(words_of, found.node.names) if len(words) > 1)
    return any(not set(words) <= EVERYDAY and f" {' '.join(words)} " in typed for words in names)


def hints_in(org: Org, request: Request, beside: Node) -> list[Node]:
    """The other restricted projects that the message, its quotes or its files' names may mean."""
    found = {node.key: node for node, _ in in_request(org, request, beside) if node.restricted}
    return [found[key] for key in sorted(found.keys() - {beside.key})]


def projects_bound_to(org: Org, channels: Iterable[str]) -> list[Node]:
    homes = (org.nodes[binding.home] for binding in map(org.bindings.get, channels) if binding)
    return [node for node in homes if node.kind == "project"]
