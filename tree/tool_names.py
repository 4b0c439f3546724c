"""Tells whether a pattern in a policy could ever name a tool, and what was meant if it could not."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from tree.keys import closest
from tree.service_accounts import CLAUDE, STORAGE

MOUNTED_ONLY = ("files.write",)  # Loadpath changes no file, but Claude Code can in a mounted folder
CONNECTOR_NAME = r"^[a-z][a-z0-9_\-]{0,29}$"


class ToolNames(NamedTuple):
    """The names of the built-in tools. The bot has the tools, so it makes this and hands it down."""

    governed: tuple[str, ...]  # those that a policy can name
    others: tuple[str, ...]

    def is_reserved(self, connector: str) -> bool:
        """Whether a connector may not take this name, because a tool or a kind of account has it."""
        families = (name.partition(".")[0] for name in (*self.governed, *self.others))
        return connector in (CLAUDE, STORAGE, *families)

    def could_name_a_tool(self, pattern: str) -> bool:
        """Whether the pattern matches a built-in tool, or could match one of a connector that is yet to come."""
        if self._matches(pattern) or pattern.startswith("*"):
            return True
        head, _, tool = pattern.partition(".")
        if "*" in head:
            # web_* could match a connector called web_x, but whoever writes it means web.*
            start = head.partition("*")[0]
            return bool(re.match(CONNECTOR_NAME, start)) and not self._matches(_dotted(pattern))
        return bool(re.match(CONNECTOR_NAME, head)) and not self.is_reserved(head) and bool(tool)

    def checked(self, pattern: str) -> str:
        """Returns the pattern, or raises `ValueError` with a hint if it could never name a tool."""
        if self.could_name_a_tool(pattern):
            return pattern
        if meant := self.likely_meant(pattern):
            hint = f"did you mean {meant}"
        else:
            hint = f"the tools are {', '.join(self.governed)} and CONNECTOR.TOOL"
        raise ValueError(f'"{pattern}" could never name a tool; {hint}')

    def likely_meant(self, pattern: str) -> str:
        """A pattern that is spelt nearly the same and can name a tool, or nothing."""
        dotted = _dotted(pattern.removeprefix("mcp__"))
        families = [f"{name.partition('.')[0]}.*" for name in self.governed if "." in name]
        for guess in (dotted, f"{pattern}.*"):
            if self._matches(guess):
                return guess
        if near := closest(dotted, [*self.governed, *families], slips=3 if len(dotted) > 9 else None):
            return near
        if ending := [name for name in self.governed if name.endswith(f".{pattern}")]:
            return " or ".join(ending)
        guess = dotted if "." in dotted else f"{pattern}.*"
        return guess if guess != pattern and self.could_name_a_tool(guess) else ""

    def _matches(self, pattern: str) -> bool:
        return any(fnmatchcase(name, pattern) for name in (*self.governed, *MOUNTED_ONLY))


def _dotted(pattern: str) -> str:
    return pattern if "." in pattern else re.sub(r"[_\-]+", ".", pattern, count=1)
