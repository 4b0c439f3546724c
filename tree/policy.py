"""Which tools Claude may use: deny, then ask, then allow, over the whole path."""

import re
from fnmatch import fnmatchcase

from tree.access import Decision, decide
from tree.nodes import Node
from tree.org import Org
from tree.people import Action, Actor
from tree.times import Instant

PATTERN = re.compile(r"[a-z0-9_.\-*]{1,128}")

# What the asker must be allowed to do, beyond asking, for Claude to use the tool for them.
TOOL_NEEDS: dict[str, Action] = {"files": "read", "documents": "rules", "rules": "propose"}


def tool_policy(org: Org, tool: str, node: Node, task: Node | None = None) -> Decision:
    path = org.path(node) + ([task] if task else [])
    tool = tool.lower()
    for above in path:
        if pattern := _match(tool, above.policy.deny):
            return Decision("deny", f"{above.label} denies {pattern}.")
    allowed = ""
    for above in path:
        if above.policy.allow is not None or above.kind == "org":
            pattern = _match(tool, above.policy.allow or ())
            if not pattern:
                return Decision("deny", f"{above.label} does not list {tool} under allow.")
            allowed = f"{above.label} allows {pattern}."
    for above in path:
        if pattern := _match(tool, above.policy.ask):
            return Decision("ask", f"{above.label} asks before {pattern}.")
    return Decision("allow", allowed)


def decide_tool(
    org: Org, actor: Actor, tool: str, node: Node, now: Instant, task: Node | None = None
) -> Decision:
    """The asker's rights, intersected with the node's policy."""
    for action in ("ask", TOOL_NEEDS.get(tool.lower().partition(".")[0], "ask")):
        if not (right := decide(org, actor, action, node, now)):
            return right
    return tool_policy(org, tool, node, task)


def _match(tool: str, patterns: tuple[str, ...]) -> str:
    return next((pattern for pattern in patterns if fnmatchcase(tool, pattern)), "")
