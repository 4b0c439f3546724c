"""Finds the projects that a piece of text names, by key or by name."""

import re

from tree import access
from tree.keys import fold
from tree.nodes import Node
from tree.org import Org
from tree.people import Actor
from tree.shelf import Shelf
from tree.times import Instant

_WORD = re.compile(r"[^\W_]+")
JOB_NUMBER = re.compile(r"\b\d{2,4}[A-Za-z]{1,4}\d{2,}\b|\b[A-Za-z]{1,4}-?\d{4,}\b")
Phrases = dict[tuple[str, ...], list[tuple[Node, bool]]]


def named(org: Org, actor: Actor, text: str, now: Instant, by_name: bool = True) -> list[Node]:
    """Only the projects that the actor can know by those words. Of overlapping names the longer wins."""

    def known(node: Node, is_key: bool) -> bool:
        if is_key:
            return access.knows(org, actor, node, now)
        return by_name and bool(access.decide(org, actor, "rules", node, now))

    index = org.nodes.view(_phrases)
    words = _WORD.findall(fold(text))
    found: dict[str, Node] = {}
    covered = 0
    for start, word in enumerate(words):
        for length in sorted(index.get(word, ()), reverse=True):
            matches = index[word][length].get(tuple(words[start : start + length]), ())
            hits = {node.key: node for node, is_key in matches if known(node, is_key)}
            if hits and start + length > covered:
                found |= hits
                covered = start + length
    return list(found.values())


def _phrases(nodes: Shelf[Node]) -> dict[str, dict[int, Phrases]]:
    """By first word and length: each project's key and name, and which of the two it is."""
    index: dict[str, dict[int, Phrases]] = {}
    for node in nodes:
        if node.kind == "project":
            for text, is_key in {node.name: False, node.key: True}.items():
                if phrase := tuple(_WORD.findall(fold(text))):
                    by_length = index.setdefault(phrase[0], {}).setdefault(len(phrase), {})
                    by_length.setdefault(phrase, []).append((node, is_key))
    return index
