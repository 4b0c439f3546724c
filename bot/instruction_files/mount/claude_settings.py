"""A project's tool policy as Claude Code's .claude/settings.json, and what that cannot express."""

import json
import re
from fnmatch import fnmatchcase
from hashlib import sha256
from typing import Any, NamedTuple

from bot.tools import catalogue
from bot.tools.files import ListFiles, ReadFile, SearchFiles
from bot.tools.outside import WEB_FETCH, WEB_SEARCH, OpenWeb
from tree.nodes import Node, Policy
from tree.org import Org
from tree.outside_apps import data_leave
from tree.policy import APP_DATA, APP_LEAVES, APP_RULES, confirmer_of, domains_of, modes_of, tool_policy

# Claude Code's own tools, by their names in policy: the rules that allow each, and those that deny it or ask.
# Without a path, Read would reach the whole disk.
# Loadpath never changes a file, so no policy lets Claude Code do that unasked.
_TOOLS = {
    ReadFile.name: (("Read(./**)",), ("Read",)),
    ListFiles.name: (("Glob",), ("Glob",)),
    SearchFiles.name: (("Grep",), ("Grep",)),
    "files.write": ((), ("Edit", "Write", "NotebookEdit")),
    WEB_SEARCH.name: (("WebSearch",), ("WebSearch",)),
    WEB_FETCH.name: (("WebFetch",), ("WebFetch",)),
}
_CONNECTOR = re.compile(r"([a-z0-9_\-]+)\.([a-z0-9_\-*]+)")
# Claude Code documents no place for a comment, so the marker is a variable that nothing reads.
_MARKER = "LOADPATH_MOUNT"
_REFUSAL = {
    "hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": "The policy of this project denies this tool.",
    }
}
LISTS = ("deny", "ask", "allow")


class Translation(NamedTuple):
    text: str
    gaps: tuple[str, ...]


def translate(org: Org, project: Node) -> Translation:
    lists: dict[str, list[str]] = {name: [] for name in LISTS}
    gaps = [*_built_in(org, project, lists), *_connectors(org, project, lists)]
    permissions: dict[str, Any] = {name: list(dict.fromkeys(rules)) for name, rules in lists.items()}
    # Left to itself Claude Code starts in auto mode, where a classifier answers in the person's place.
    permissions |= {"defaultMode": "default", "disableAutoMode": "disable"}
    if modes := modes_of(org, project, None) - {"default"}:
        permissions["defaultMode"] = "plan" if "plan" in modes else "dontAsk"
        gaps.append("A mode is only the one that Claude Code starts in, and its user can change it.")
    if confirmer_of(org, project, None) != "asker":
        gaps.append("A reviewer or lead cannot confirm a tool: Claude Code asks whoever runs it.")
    gaps.append("Bash is not in the policy, and keeps Claude Code's own prompts.")
    settings = {"permissions": permissions, **_denied_in_any_case(org, project)}
    marker = f"org={org.key} sum={_sum(settings | {'env': {}})}"
    text = json.dumps(settings | {"env": {_MARKER: marker}}, indent=2, ensure_ascii=False)
    return Translation(text + "\n", tuple(gaps))


def org_of(text: str) -> str:
    """The org in the marker. It is found in the text, so that a file with broken JSON is still known as ours."""
    return match[1] if (match := re.search(rf'"{_MARKER}":\s*"org=(\S+) sum=', text)) else ""


def is_edited(text: str) -> bool:
    settings = _loaded(text)
    env = settings.get("env")
    return not isinstance(env, dict) or not str(env.pop(_MARKER, "")).endswith(f" sum={_sum(settings)}")


def same(one: str, other: str) -> bool:
    return _loaded(one) == _loaded(other)


def differences(actual: str, wanted: str) -> list[str]:
    has, wants = _loaded(actual), _loaded(wanted)
    if not has:
        return ["it is not valid JSON"]
    found = [f"{key} added" for key in has if key not in wants]
    for name in LISTS:
        here, there = _listed(has, name), _listed(wants, name)
        found += [f"{name} has {rule}" for rule in here if rule not in there]
        found += [f"{name} lacks {rule}" for rule in there if rule not in here]
    return found or ["a setting differs"]


def _built_in(org: Org, project: Node, lists: dict[str, list[str]]) -> list[str]:
    gaps, domains = [], domains_of(org, project, None)
    for tool, (allowed, names) in _TOOLS.items():
        verdict = tool_policy(org, tool, project).verdict
        if tool.startswith("files.") and not data_leave(org, project, mounted=True):
            verdict = "deny"
        if verdict != "deny" and tool in OpenWeb.opens and domains is not None:
            gaps.append("Claude Code asks before a search or another domain, where `domains` would refuse.")
            if verdict == "allow" and tool == WEB_FETCH.name and domains:
                lists["allow"] += [f"WebFetch(domain:{star}{d})" for d in domains for star in ("", "*.")]
                continue
            verdict = "ask" if domains else "deny"
        if verdict == "allow" and not allowed:
            verdict = "ask"
        lists[verdict] += allowed if verdict == "allow" else names
    if any(rule.startswith("Web") for rule in lists["allow"]):
        gaps.append("Claude Code does not ask before it uses the web with project files in the conversation.")
    return gaps


def _is_the_leave(org: Org, pattern: str) -> bool:
    """Whether it is a leave for something to go to outside apps, which is no connector's tool."""
    return pattern in APP_LEAVES and APP_DATA.partition(".")[0] not in org.connectors


def _connectors(org: Org, project: Node, lists: dict[str, list[str]]) -> list[str]:
    """Adds the connectors' rules to `lists`, and returns the gaps.

    A connector is an MCP server of the same name. Nothing is allowed past a deny that cannot be said.
    """
    gaps, unsaid, usable = [], False, dict[str, bool]()
    policies = [node.policy for node in org.path(project)]
    own = {name.partition(".")[0] for name in catalogue.governed()}
    for name in LISTS:
        for pattern in (pattern for policy in policies for pattern in getattr(policy, name) or ()):
            match = _CONNECTOR.fullmatch(pattern)
            if _is_the_leave(org, pattern) and pattern == APP_RULES:
                gaps.append(f"Whoever can open a folder reads its mounted rules, whatever {APP_RULES} says.")
            elif _is_the_leave(org, pattern):
                gaps.append(
                    f"Claude Code reads the share without {APP_DATA}. Only a deny or an ask stops its file tools."
                )
            elif match and match[1] not in own:
                verdict = tool_policy(org, pattern, project).verdict
                usable[match[1]] = usable.get(match[1], False) or verdict != "deny"
                if name != "allow" or verdict != "deny":
                    said = name if name != "allow" else "ask" if unsaid else verdict
                    lists[said] += _spelt(org, project, pattern, said)
                    gaps.append(f"The rules for {match[1]} apply only to an MCP server of that name.")
            elif "*" in pattern.partition(".")[0]:
                unsaid |= name != "allow"
                gaps.append(f"{name} {pattern} keeps every connector's tool from being allowed unasked.")
            elif not any(fnmatchcase(tool, pattern) for tool in _TOOLS):
                gaps.append(f"{pattern} is not a tool of Claude Code.")
    lists["deny"] += [f"mcp__{name}__*" for name in usable if not usable[name] and _shut(policies, name)]
    if any(rule.startswith("mcp__") for rule in lists["allow"]):
        gaps.append("Claude Code runs an allowed connector tool unasked, even one that no lead has classed.")
    return gaps


def _spelt(org: Org, project: Node, pattern: str, verdict: str) -> list[str]:
    """The rules for a connector's pattern. A policy ignores case and Claude Code does not.

    So each known tool is named as its server spells it, and no wildcard allows what a deny or ask could miss.
    """
    server, _, tools = pattern.partition(".")
    connector = org.connectors.get(server)
    known = (*connector.tools, *connector.offered) if connector else ()
    names = [tool.name for tool in known if fnmatchcase(tool.name.lower(), tools)]
    if verdict != "allow":
        names = [tools, *(name for name in names if not fnmatchcase(name, tools))]
    else:
        names = [name for name in names if tool_policy(org, f"{server}.{name}", project).verdict == "allow"]
        stops = (stop for node in org.path(project) for stop in (*node.policy.deny, *node.policy.ask))
        if not any(_may_meet(pattern, stop) for stop in stops):
            names = [tools, *(name for name in names if not fnmatchcase(name, tools))]
    return [f"mcp__{server}__{re.sub(r'[^A-Za-z0-9_*-]', '_', name)}" for name in names]


def _may_meet(one: str, other: str) -> bool:
    """Whether some name could match both patterns."""
    if "*" not in one or "*" not in other:
        return fnmatchcase(one, other) or fnmatchcase(other, one)
    start, other_start = one.partition("*")[0], other.partition("*")[0]
    return start.startswith(other_start) or other_start.startswith(start)


def _denied_in_any_case(org: Org, project: Node) -> dict[str, Any]:
    """A hook that refuses a denied connector tool however it is spelt. Only a hook's matcher can say that."""
    own = {name.partition(".")[0] for name in catalogue.governed()}
    patterns = (pattern for node in org.path(project) for pattern in node.policy.deny)
    denied = (pattern.partition(".") for pattern in patterns if not _is_the_leave(org, pattern))
    matchers = [
        f"mcp__{_any_case(server)}__{_any_case(tools or '*')}"
        for server, _, tools in denied
        if server not in own and (tools or server.endswith("*"))
    ]
    if not matchers:
        return {}
    hook = {"type": "command", "command": f"echo '{json.dumps(_REFUSAL)}'"}
    return {"hooks": {"PreToolUse": [{"matcher": f"^({'|'.join(matchers)})$", "hooks": [hook]}]}}


def _any_case(pattern: str) -> str:
    marks = {"*": ".*", ".": "_"}
    return "".join(f"[{c}{c.upper()}]" if c.isalpha() else marks.get(c, c) for c in pattern)


def _shut(policies: list[Policy], connector: str) -> bool:
    """Whether some level's allow list leaves the whole connector out."""
    lists = [policies[0].allow or (), *(policy.allow for policy in policies if policy.allow is not None)]
    return any(
        not any("*" in head or head == connector for head in (one.partition(".")[0] for one in patterns))
        for patterns in lists
    )


def _loaded(text: str) -> dict[str, Any]:
    try:
        settings = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}


def _listed(settings: dict[str, Any], name: str) -> list[str]:
    permissions = settings.get("permissions")
    rules = permissions.get(name) if isinstance(permissions, dict) else None
    return list(map(str, rules)) if isinstance(rules, list) else []


def _sum(settings: dict[str, Any]) -> str:
    return sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]
