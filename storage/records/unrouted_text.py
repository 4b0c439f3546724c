"""Finds the nodes that text is about when it was never routed to one, so that erasure and holds reach it.

A mention that was refused, that waits at a menu or that is still being answered has no node of its own.
"""

import json
import re
from functools import cached_property

from sqlalchemy import and_, select

from storage import channel_history, serialization
from storage.database import Transaction
from storage.tables import log, requests, shelves
from tree.nodes import Node
from tree.org import Org
from tree.project_mentions import words_of
from tree.times import Instant

UNKNOWN = frozenset({""})
_UNROUTED = requests.c.node == "", requests.c.salt != ""
_SUGGESTED = re.compile(r"Did you mean ([^?]*)")  # how a refusal names the project that it recognized
_ANSWER_ID = re.compile(r"\bA-[0-9A-Z]{12}\b")


class Attribution:
    """Finds the keys of the nodes that text is about, or `UNKNOWN` for text that may be about any."""

    def __init__(self, tx: Transaction, org: Org) -> None:
        self.tx, self.org = tx, org

    def of_request(self, id: str, channel: str, thread: str, at: Instant, text: str) -> frozenset[str]:
        """A request's nodes: its thread's project, its channel's, those it names, or else its channel's line."""
        found = {*self._logged.get(id, ()), *self._threads.get((channel, thread), ()), *self._named(text)}
        found &= self.org.nodes.by_id.keys()
        home = self._homes.at(channel, at)
        if home and (not found or self.org.nodes[home].kind == "project"):
            found.add(home)
        return frozenset(found) or UNKNOWN

    def of_entry(self, entry: str) -> frozenset[str]:
        """A command's node, its channel's project, and the projects that it names, understood or not."""
        parsed = json.loads(entry)
        values = list(parsed["details"].get("args", {}).values())
        if parsed["details"].get("refused"):
            kept = select(log.c.words).where(log.c.org == self.org.key, log.c.seq == parsed["seq"])
            words = json.loads(self.tx.execute(kept).scalar_one())["words"]
            values += [text for name, text in words.items() if name != "refusal"]
            values += _SUGGESTED.findall(words.get("refusal", ""))
        # Joined, since the parser splits a name of several words between a command's arguments.
        found = self._named(" ".join(value for value in values if isinstance(value, str)))
        found |= {parsed["node"], parsed["details"].get("channel_project", "")}
        if not found - {""} and "request" in parsed["details"]:  # a mention that was never routed
            row = requests.c
            asked = select(row.id, row.channel, row.thread, row.at, row.text)
            if request := self.tx.execute(asked.where(row.id == parsed["details"]["request"])).first():
                return self.of_request(*request)
        return frozenset(found - {""}) or UNKNOWN

    def _named(self, text: str) -> set[str]:
        """The nodes that the text names: by key, by any name that they have had, or by the id of an answer."""
        words, found = words_of(text), set()
        for start, word in enumerate(words):
            for length, phrases in self._phrases.get(word, {}).items():
                found |= phrases.get(tuple(words[start : start + length]), set())
        for id in set(_ANSWER_ID.findall(text.upper())):
            asked = select(requests.c.node).where(requests.c.id == id, requests.c.org == self.org.key)
            found.update(self.tx.execute(asked).scalars())
        return found

    @cached_property
    def _logged(self) -> dict[str, set[str]]:
        """For each unrouted request, the nodes that its log entries are filed under."""
        unrouted = select(requests.c.id).where(*_UNROUTED)
        query = select(log.c.subject, log.c.node).where(
            log.c.org == self.org.key, log.c.subject.in_(unrouted)
        )
        found: dict[str, set[str]] = {}
        for id, node in self.tx.execute(query):
            found.setdefault(id, set()).add(node)
        return found

    @cached_property
    def _threads(self) -> dict[tuple[str, str], set[str]]:
        """For each thread with an unrouted request, the nodes of its other requests."""
        other = requests.alias()
        same = and_(other.c.channel == requests.c.channel, other.c.thread == requests.c.thread)
        query = select(other.c.channel, other.c.thread, other.c.node).select_from(requests.join(other, same))
        found: dict[tuple[str, str], set[str]] = {}
        for channel, thread, node in self.tx.execute(
            query.where(*_UNROUTED, other.c.thread != "").distinct()
        ):
            found.setdefault((channel, thread), set()).add(node)
        return found

    @cached_property
    def _phrases(self) -> dict[str, dict[int, dict[tuple[str, ...], set[str]]]]:
        """The projects' keys, by the first word, the length and the words of a key or a name."""
        rows = shelves["nodes"]
        past = self.tx.execute(select(rows.c.body).where(rows.c.org == self.org.key, rows.c.until > 0))
        index: dict[str, dict[int, dict[tuple[str, ...], set[str]]]] = {}
        for node in (*self.org.nodes, *map(serialization.adapter(Node).validate_json, past.scalars())):
            for text in (node.key, node.name) if node.kind == "project" else ():
                if words := tuple(words_of(text)):
                    by_words = index.setdefault(words[0], {}).setdefault(len(words), {})
                    by_words.setdefault(words, set()).add(node.key)
        return index

    @cached_property
    def _homes(self) -> channel_history.ChannelHomes:
        return channel_history.load(self.tx, self.org.key)
