"""The names that a policy can govern, and the patterns that could never match one."""

import re
from fnmatch import fnmatchcase

from tree.keys import closest
from tree.service_accounts import CLAUDE, STORAGE

BUILT_IN = (
    "calculate",
    "documents.read",
    "files.list",
    "files.search",
    "files.read",
    "rules.propose",
    "web.search",
    "web.fetch",
    "code.execute",
)
MOUNTED_ONLY = ("files.write",)  # Loadpath changes no file, but Claude Code can in a mounted folder
# No connector may take one of these names.
RESERVED = {CLAUDE, STORAGE, "connectors", "tasks", *(name.partition(".")[0] for name in BUILT_IN)}
CONNECTOR_NAME = r"^[a-z][a-z0-9_\-]{0,29}$"


def built_in_matches(pattern: str) -> list[str]:
    return [name for name in (*BUILT_IN, *MOUNTED_ONLY) if fnmatchcase(name, pattern)]


def could_name_a_tool(pattern: str) -> bool:
    """True also for a tool of a connector that is yet to be added."""
    if built_in_matches(pattern) or pattern.startswith("*"):
        return True
    head, _, tool = pattern.partition(".")
    if "*" in head:
        # web_* could match a connector called web_x, but whoever writes it means web.*
        return bool(re.match(CONNECTOR_NAME, head.partition("*")[0])) and not built_in_matches(
            _dotted(pattern)
        )
    return bool(re.match(CONNECTOR_NAME, head)) and head not in RESERVED and bool(tool)


def checked_pattern(pattern: str) -> str:
    if could_name_a_tool(pattern):
        return pattern
    meant = likely_meant(pattern)
    hint = f"did you mean {meant}" if meant else f"the tools are {', '.join(BUILT_IN)} and CONNECTOR.TOOL"
    raise ValueError(f'"{pattern}" could never name a tool; {hint}')


def likely_meant(pattern: str) -> str:
    """A pattern that is spelt nearly the same and can name a tool, or nothing."""
    dotted = _dotted(pattern.removeprefix("mcp__"))
    families = [f"{name.partition('.')[0]}.*" for name in BUILT_IN if "." in name]
    for guess in (dotted, f"{pattern}.*"):
        if built_in_matches(guess):
            return guess
    if near := closest(dotted, [*BUILT_IN, *families], slips=3 if len(dotted) > 9 else None):
        return near
    if ending := [name for name in BUILT_IN if name.endswith(f".{pattern}")]:
        return " or ".join(ending)
    guess = dotted if "." in dotted else f"{pattern}.*"
    return guess if guess != pattern and could_name_a_tool(guess) else ""


def _dotted(pattern: str) -> str:
    return pattern if "." in pattern else re.sub(r"[_\-]+", ".", pattern, count=1)
