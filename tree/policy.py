"""Which tools Claude may use: deny, then ask, then allow, over the whole path."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

from tree.access import Decision, decide
from tree.nodes import Confirmer, Mode, Node, Policy
from tree.org import Org
from tree.people import Action, Actor
from tree.rules import Exemption
from tree.service_accounts import ConnectorTool
from tree.times import NEVER, Instant

PATTERN = re.compile(r"[a-z0-9_.\-*]{1,128}")
# Any other file tool counts as reading, so a new one is covered without being listed.
_GIVE_NO_TEXT = ("files.list", "files.write")
# These reach beyond the project. The org must name them or their family, so that a `*` from before gains none.
_BY_NAME_ONLY = ("projects.search", "projects.read", "projects.query", "channel.read")
# No tools, but the leave for a project's data to go to an outside app, and that for its name and rules alone.
# The org must give each by its exact name, and so must a restricted project.
APP_DATA, APP_RULES = "apps.data", "apps.rules"
APP_LEAVES = (APP_DATA, APP_RULES)
# For staff who ask the firm with no role on it. Any other tool might be one that their own line denies.
_FOR_ALL_STAFF = ("calculate", "documents.", "projects.", "channel.")


def tool_policy(org: Org, tool: str, node: Node, task: Node | None = None, now: Instant = NEVER) -> Decision:
    """Without `now` no exception counts, which suits a copy of the policy that cannot end one."""
    path = org.path(node) + ([task] if task else [])
    tool = tool.lower()
    for above in path:
        if above.policy.deny and (pattern := _stopping(tool, above.policy.deny)):
            return Decision("deny", f"{above.label} denies {pattern}.")
    allowed = ""
    for above in path:
        if above.policy.allow is not None or above.kind == "org" or (tool in APP_LEAVES and above.restricted):
            pattern = _match(tool, _allowing(org, tool, above))
            if not pattern:
                return Decision("deny", f"{above.label} does not list {tool} under allow.")
            allowed = f"{above.label} allows {pattern}."
    for above in path:
        if above.policy.ask and (pattern := _stopping(tool, above.policy.ask)):
            lifts = (e for e in lifts_on(org, node, now) if e.rule == tool and above.key in e.asked_by)
            if (lift := next(lifts, None)) is None:
                return Decision("ask", f"{above.label} asks before {pattern}.")
            allowed += f" The exception {lift.id} lifts the ask of {above.label}."
    return Decision("allow", allowed)


def _allowing(org: Org, tool: str, node: Node) -> tuple[str, ...]:
    """The node's `allow` patterns that can count for this tool."""
    patterns, family = node.policy.allow or (), tool.partition(".")[0]
    if tool in APP_LEAVES and (node.kind == "org" or node.restricted) and family not in org.connectors:
        return (tool,) if tool in patterns else ()
    if node.kind != "org" or tool not in _BY_NAME_ONLY:
        return patterns
    if family in org.connectors:  # one from before the name was taken, which is what the patterns mean
        return ()
    return tuple(pattern for pattern in patterns if pattern.startswith(f"{family}."))


def lifts_on(org: Org, node: Node, now: Instant) -> list[Exemption]:
    """The live exceptions to an `ask` that reach a node."""
    found = (exemption for above in org.path(node) for exemption in org.exemptions.at(above.key))
    return [exemption for exemption in found if exemption.asked_by and exemption.live(now)]


def askers(org: Org, tool: str, node: Node) -> tuple[str, ...]:
    """The keys of the nodes above this one whose policy asks before the tool."""
    return tuple(above.key for above in org.path(node)[:-1] if _stopping(tool, above.policy.ask))


def decide_tool(
    org: Org, actor: Actor, tool: str, needs: Action, node: Node, now: Instant, task: Node | None = None
) -> Decision:
    return ToolRights(org, actor, node, now, task).decide(tool, needs)


class ToolRights:
    """Decides tools for one asker, node and moment. Each right is looked up once, however many tools need it."""

    def __init__(self, org: Org, actor: Actor, node: Node, now: Instant, task: Node | None = None) -> None:
        self._org, self._actor, self._node, self._now, self._task = org, actor, node, now, task
        self._rights: dict[Action, tuple[Decision, bool]] = {}

    def decide(self, tool: str, needs: Action) -> Decision:
        """Intersects the asker's rights with the node's policy. `needs` is the tool's right, beyond that to ask."""
        for action in ("ask", needs):
            right, is_from_elsewhere = self._right(action)
            if not right:
                return right
            if is_from_elsewhere and not tool.startswith(_FOR_ALL_STAFF):
                return Decision("deny", f"{tool} takes a role on {self._node.key} itself.")
        return tool_policy(self._org, tool, self._node, self._task, self._now)

    def _right(self, action: Action) -> tuple[Decision, bool]:
        """The decision, and whether it rests on a role that is not at or above the node."""
        if action not in self._rights:
            right = decide(self._org, self._actor, action, self._node, self._now)
            elsewhere = bool(right.grant and not self._org.within(self._node, right.grant.home))
            self._rights[action] = right, elsewhere
        return self._rights[action]


@lru_cache(maxsize=4_096)
def _match(tool: str, patterns: tuple[str, ...]) -> str:
    return next((pattern for pattern in patterns if fnmatchcase(tool, pattern)), "")


@lru_cache(maxsize=4_096)
def _stopping(tool: str, patterns: tuple[str, ...]) -> str:
    """The `deny` or `ask` pattern that stops a tool. What stops `files.read` stops all that give files' text."""
    gives_text = tool.startswith(("files.", "projects.")) and tool not in _GIVE_NO_TEXT
    return _match(tool, patterns) or (_match("files.read", patterns) if gives_text else "")


def keeps_files_back(policy: Policy) -> bool:
    """Whether this policy by itself stops Claude from reading files freely."""
    unlisted = policy.allow is not None and not _match("files.read", policy.allow)
    return unlisted or bool(_match("files.read", (*policy.deny, *policy.ask)))


class Traits(NamedTuple):
    """What a tool does, as far as the guards care."""

    changes: bool = False
    sends: bool = False  # to somewhere outside the firm
    unclassed: bool = False  # nobody has said that it is harmless

    @classmethod
    def of(cls, tool: ConnectorTool) -> "Traits":
        return cls(
            tool.nature != "read-only", not tool.internal, tool.nature not in ("read-only", "reversible")
        )


class Ruling(NamedTuple):
    decision: Decision
    cause: Literal["", "policy", "unclassed", "exposure"] = ""  # of an `ask`


def guarded(decision: Decision, traits: Traits, modes: Collection[Mode], exposed: bool) -> Ruling:
    """The guards only ever tighten a decision. `exposed`: the thread has taken in files or connector data."""
    if decision.verdict == "deny":
        return Ruling(decision)
    if traits.changes and "plan" in modes:
        return Ruling(Decision("deny", "Plan mode changes nothing."))
    ruling = Ruling(decision, "policy" if decision.verdict == "ask" else "")
    if traits.sends and exposed:
        ruling = Ruling(
            Decision("ask", "This thread holds project data, and this sends outside the firm."), "exposure"
        )
    elif traits.unclassed:
        ruling = Ruling(
            Decision("ask", "No lead has classed this tool as read-only or reversible."), "unclassed"
        )
    if ruling.cause and "unattended" in modes:
        return Ruling(Decision("deny", f"{ruling.decision.reason} In unattended mode nobody is asked."))
    return ruling


def asking_node(org: Org, tool: str, node: Node) -> tuple[Node, str] | None:
    """The nearest node whose policy asks before this tool, and its pattern."""
    matches = ((above, _match(tool.lower(), above.policy.ask)) for above in reversed(org.path(node)))
    return next((match for match in matches if match[1]), None)


def policies(org: Org, node: Node, task: Node | None) -> list[Policy]:
    return [above.policy for above in (*org.path(node), *([task] if task else []))]


def modes_of(org: Org, node: Node, task: Node | None) -> set[Mode]:
    return {policy.mode for policy in policies(org, node, task)}


def confirmer_of(org: Org, node: Node, task: Node | None) -> Confirmer:
    """The strictest on the path."""
    return max((policy.confirmer for policy in policies(org, node, task)), key=get_args(Confirmer).index)


def domains_of(org: Org, node: Node, task: Node | None) -> list[str] | None:
    """Those that every list on the path admits, where a domain admits its subdomains. None if there is no list."""
    lists = [policy.domains for policy in policies(org, node, task) if policy.domains is not None]
    if not lists:
        return None
    return sorted(
        domain
        for domain in {domain for domains in lists for domain in domains}
        if all(any(f".{domain}".endswith(f".{wider}") for wider in domains) for domains in lists)
    )
