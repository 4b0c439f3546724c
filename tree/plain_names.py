"""What staff call a restricted job whose name is composed: Dunmore Arson, for Albion 2026 Dunmore Arson."""

import re
from dataclasses import replace
from typing import NamedTuple

from tree.collection import Collection
from tree.common_words import EVERYDAY
from tree.folder_layouts import as_named
from tree.keys import fold
from tree.nodes import Node

_WORD = re.compile(r"[^\W_]+")
_YEAR = re.compile(r"(?:19|20)\d\d")


class Bearers(NamedTuple):
    called: set[str]  # the restricted projects whose plain name it is
    at_home: set[str]  # those, and the others that have its words in their own name. There it names no other


def plain_names(nodes: Collection[Node]) -> dict[str, Bearers]:
    """Those that tell a project apart. Use it as a view of the nodes.

    Numbers aside, one needs two words or more, not all everyday, that no unrestricted job's name or path has too.
    One that a project has kept counts whoever else has it.
    """
    found: dict[str, Bearers] = {}
    kept = set()
    for node in nodes:
        if node.kind == "project" and node.restricted:
            for plain in node.watch.kept_names:
                found.setdefault(plain, Bearers(set(), set())).called.add(node.key)
                found[plain].at_home.add(node.key)
                kept.add(plain)
            for name in (*node.names, as_named(node.folder).rpartition("/")[2]):
                words = _wording(plain := _plain(name, node.client))
                if len(words) > 1 and not set(words) <= EVERYDAY:
                    found.setdefault(plain, Bearers(set(), set())).called.add(node.key)
    by_first_word: dict[str, list[tuple[str, list[str]]]] = {}
    for plain in found:
        by_first_word.setdefault(_wording(plain)[0], []).append((plain, _wording(plain)))
    common = set()
    for node in (one for one in nodes if one.kind == "project") if found else ():
        for own in map(_wording, (*node.names, node.folder)):
            for at, word in enumerate(own):
                for plain, words in by_first_word.get(word, ()):
                    if own[at : at + len(words)] == words:
                        found[plain].at_home.add(node.key)
                        common |= set() if node.restricted else {plain}
    return {plain: bearers for plain, bearers in found.items() if plain in kept or plain not in common}


def keeping_plain_names(before: Collection[Node], after: Collection[Node]) -> list[Node]:
    """The projects that this change would cost a plain name, with it kept. Only lifting a restriction ends one."""
    changed = after.since(before)[0]
    kept = {node.key: set[str]() for node in changed if node.watch.kept_names and not node.restricted}
    for plain, bearers in before.view(plain_names).items() if changed else ():
        now = after.view(plain_names).get(plain)
        for key in bearers.called - (now.called if now else set()):
            if key in after and after[key].restricted:
                kept.setdefault(key, set(after[key].watch.kept_names)).add(plain)
    return [
        replace(after[key], watch=replace(after[key].watch, kept_names=tuple(sorted(names))))
        for key, names in kept.items()
    ]


def _plain(name: str, client: str) -> str:
    """The name without its client and its year. Empty if it begins with neither."""
    words, prefix = _WORD.findall(fold(name)), _WORD.findall(fold(client))
    if prefix and words[: len(prefix)] == prefix:
        words = words[len(prefix) :]
    elif not (words and _YEAR.fullmatch(words[0])):
        return ""
    while words and words[0].isdigit():
        del words[0]
    return " ".join(words[:-1] if words and _YEAR.fullmatch(words[-1]) else words)


def _wording(name: str) -> list[str]:
    return [word for word in _WORD.findall(fold(name)) if not word.isdigit()]
