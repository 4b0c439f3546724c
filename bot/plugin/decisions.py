"""Decides one of Claude Code's tool calls by the person's rights and the project's policy."""

import math
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field

from bot.plugin.client.hooks import OWN_TOOLS
from bot.plugin.places import Place, Text
from bot.plugin.share import Look
from bot.tools import catalogue
from storage.folders.restricted.paths import walls_of
from tree.access import Decision
from tree.nodes import Node
from tree.org import Org
from tree.outside_apps import data_leave
from tree.people import Actor
from tree.policy import Traits, confirmer_of, decide_tool, domains_of, guarded, modes_of
from tree.times import Instant

READS = {"Read": "files.read", "Glob": "files.list", "Grep": "files.search"}
SEARCHES = ("Glob", "Grep")
WRITES = ("Edit", "MultiEdit", "Write", "NotebookEdit")
WEB = {"WebSearch": "web.search", "WebFetch": "web.fetch"}
# These only steer the session. What a subagent or a skill goes on to do is decided call by call.
STEERING = (
    *("Agent", "Task", "Skill", "ToolSearch", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode"),
    *("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput", "TaskStop"),
    *("StructuredOutput", "WaitForMcpServers"),
)
# A shell can do all of these, and so might a tool that is not known here.
ANYTHING = ("code.execute", "files.read", "files.write")


class Call(BaseModel):
    job: Place  # where the session started
    tool: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.\-]{1,200}$")]
    target: Place | None = None  # none if it reaches no job folder
    inside: dict[Text, list[Text]] | None = None  # the names below a searched target, once asked for
    deep: bool = True  # a search goes into the folders in its target
    hosts: Annotated[list[Text], Field(max_length=200)] = []
    project: Text = ""  # that a call of Loadpath's own tools names


class Verdict(NamedTuple):
    """Empty leaves it to Claude Code's own settings. `list` has the plugin ask again, with `Call.inside`."""

    verdict: Literal["allow", "ask", "deny", "list", ""]
    reason: str


def decide_call(org: Org, actor: Actor, project: Node, call: Call, now: Instant) -> Verdict:
    """For a person who may work in the project."""
    if refusal := _leaves_project(org, project, call) or _outside_domains(org, project, call):
        return Verdict("deny", refusal)
    if call.tool in STEERING or call.tool.startswith(OWN_TOOLS):
        return Verdict(
            "", "It only steers the session." if call.tool in STEERING else "The server decides it."
        )
    names, traits = _in_policy(org, call.tool)
    decisions = (decide_tool(org, actor, name, catalogue.right_for(name), project, now) for name in names)
    decision = min(decisions, key=lambda one: ("deny", "ask", "allow").index(one.verdict))
    reaches_files = call.target or names == ANYTHING
    if decision.verdict != "deny" and reaches_files and not (leave := data_leave(org, project)):
        return Verdict("deny", leave.reason)
    if decision.verdict == "allow" and "files.write" in names:
        decision = Decision("ask", f"This can change files, which is never done unasked in {project.key}.")
    # A session in a job folder always holds project data: its rules, at the least.
    decision = guarded(decision, traits, modes_of(org, project, None), exposed=True).decision
    if decision.verdict == "ask" and (confirmer := confirmer_of(org, project, None)) != "asker":
        return Verdict("deny", f"{decision.reason} A {confirmer} must confirm it, so ask in Slack or Teams.")
    is_unlisted = call.tool in SEARCHES and call.target and call.inside is None
    walls = walls_of(org)
    may_stray = walls.projects or walls.numbered_names or walls.missing_names
    if decision.verdict != "deny" and is_unlisted and may_stray:
        return Verdict("list", "Anyone can put another project's files into a folder.")
    if decision.verdict == "allow" and call.tool in READS and not call.target:
        return Verdict("", "It reads outside the job folders.")
    return Verdict(decision.verdict, decision.reason.replace("This thread", "This session"))


def _in_policy(org: Org, tool: str) -> tuple[tuple[str, ...], Traits]:
    """The names that the policy must allow, and what the tool does."""
    if tool in READS:
        return (READS[tool],), Traits()
    if tool in WRITES:
        return ("files.write",), Traits(changes=True)
    if tool in WEB:
        return (WEB[tool],), Traits(sends=True)
    if not tool.startswith("mcp__"):
        return ANYTHING, Traits(changes=True)
    server, _, name = tool.removeprefix("mcp__").partition("__")
    connector = org.connectors.get(server.lower())
    known = connector.tool(name) if connector else None
    if not connector and catalogue.names().is_reserved(server.lower()):
        server = f"mcp-{server}"  # or `files.*` would allow whatever a server called files can do
    return (f"{server}.{name}",), Traits.of(known) if known else Traits(True, True, True)


def _leaves_project(org: Org, project: Node, call: Call) -> str:
    """One wording for a sibling, a restricted project and a folder that is nobody's, so that it tells nothing."""
    searches = call.tool in SEARCHES
    owner = call.target.project(org, is_file=not searches) if call.target else project
    if call.project:
        owner = org.find(call.project)
    if owner is None or owner.key != project.key:
        return _not_part(project)
    if not (call.target and searches):
        return ""
    if call.target.holds_others(org, project) or call.target.holds_strays(org, project, call.inside or {}):
        return _holds_others(project)
    return ""


def look_at_target(org: Org, project: Node, call: Call) -> Look | None:
    """What to check on the share before a call goes ahead."""
    if call.target is None:
        return None
    parts = call.target.inside(org, project)
    if call.tool not in SEARCHES:
        return Look(parts, _not_part(project), reads=True)
    return Look(parts, _holds_others(project), math.inf if call.deep else 1, reads=call.tool == "Grep")


def _not_part(project: Node) -> str:
    return (
        f"That is not part of {project.key}. For another job, start Claude Code in its folder. "
        f"If it was copied or moved into this one, run `folder check {project.key}` in Slack or Teams."
    )


def _holds_others(project: Node) -> str:
    return (
        f"That folder holds something that is not part of {project.key}. "
        "Search a folder inside it, or use files_search. "
        f"If something was copied or moved in, run `folder check {project.key}` in Slack or Teams."
    )


def _outside_domains(org: Org, project: Node, call: Call) -> str:
    domains = domains_of(org, project, None) if call.tool in WEB else None
    if domains is None:
        return ""
    endings = tuple(f".{domain}" for domain in domains)
    if call.hosts and all(f".{host.lower()}".endswith(endings) and "/" not in host for host in call.hosts):
        return ""
    how = " Give them as allowed_domains." if call.tool == "WebSearch" and domains else ""
    return f"The policy keeps the web to these domains: {', '.join(domains) or 'none'}.{how}"
