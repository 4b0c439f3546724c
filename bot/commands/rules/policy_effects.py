"""What a policy comes to for each tool, and how a change would alter that."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from fnmatch import fnmatchcase

from bot.messages import Fact, counted, listed
from bot.tools import catalogue
from bot.tools.files import ReadFile
from bot.tools.policy_scope import NO_DOMAIN, PolicyScope
from tree.access import Decision
from tree.keys import closest
from tree.nodes import Node, Policy
from tree.org import Org
from tree.people import Actor
from tree.policy import APP_LEAVES, Traits, askers, guarded, modes_of
from tree.rules import Exemption
from tree.times import DAY, Instant
from tree.tool_names import MOUNTED_ONLY

WORDS = {"allow": "allowed", "ask": "asks first", "deny": "off"}
TOOLS_LISTED = 30
NODES_LISTED = 5
PEOPLE_STILL_READ = "This stops Claude. People with a role there can still `read` the files themselves."


def verdicts(org: Org, node: Node, tools: dict[str, Traits], now: Instant) -> dict[str, Decision]:
    """Decides each tool for a member at this node or task type, in a thread that holds no project data yet."""
    place, task = (org.nodes[node.parent], node) if node.kind == "task" else (node, None)
    at = PolicyScope(org, None, place, task, now)
    return {tool: _verdict(at, tool, traits) for tool, traits in tools.items()}


def verdict_for(org: Org, actor: Actor, tool: str, node: Node, task: Node | None, now: Instant) -> Decision:
    """Decides one tool as `verdicts` does, but with this person's rights."""
    if node.kind == "task":
        node, task = org.nodes[node.parent], node
    return _verdict(PolicyScope(org, actor, node, task, now), tool, tools_of(org).get(tool, Traits()))


def _verdict(at: PolicyScope, tool: str, traits: Traits) -> Decision:
    return guarded(at.decide(tool), traits, modes_of(at.org, at.node, at.task), exposed=False).decision


def web_notes(found: dict[str, Decision]) -> list[Fact]:
    """Says why the web is off where no single policy seems to turn it off."""
    off = [tool for tool, decision in found.items() if decision.reason == NO_DOMAIN]
    return [("Note", f"Off: {listed(off)}. {NO_DOMAIN}")] if off else []


def tools_of(org: Org, *policies: Policy) -> dict[str, Traits]:
    """Every tool that there is, and each pattern of these policies that stands for one which may come."""
    tools, names = catalogue.governed(), catalogue.names()
    for leave in APP_LEAVES:
        if any(leave in _patterns(policy) for policy in (org.root.policy, *policies)):
            tools[leave] = Traits()
    for connector in sorted(org.connectors, key=lambda connector: connector.id):
        for tool in connector.tools:
            tools[f"{connector.id}.{tool.name}".lower()] = Traits.of(tool)
    patterns = (pattern for policy in policies for pattern in _patterns(policy))
    return tools | {
        one: Traits() for one in patterns if names.could_name_a_tool(one) and not _matching(one, tools)
    }


def by_verdict(found: dict[str, Decision], label: str = "{}") -> list[Fact]:
    groups = {word: [tool for tool in found if found[tool].verdict == v] for v, word in WORDS.items()}
    return [
        (label.format(word).capitalize(), listed(tools, TOOLS_LISTED))
        for word, tools in groups.items()
        if tools
    ]


def effects(before: Org, after: Org, key: str, now: Instant, reads: Callable[[str], bool]) -> list[Fact]:
    """Each tool's verdict at a node before and after a change, and the entries that would not do what they say."""
    old, new = before.nodes[key], after.nodes[key]
    tools = tools_of(after, old.policy, new.policy)
    was, will = verdicts(before, old, tools, now), verdicts(after, new, tools, now)
    real = tools_of(after) | {leave: Traits() for leave in APP_LEAVES if leave in tools}
    changed = _changes(was, will, real) | _in_claude_code(before, after, key, now)
    below = _effects_below(before, after, new, now, changed, reads)
    same = {tool: will[tool] for tool in real if will[tool].verdict == was[tool].verdict}
    return [
        (
            f"Tools in {key}",
            _lines(changed) or ("No change here, only below." if below else "No tool changes."),
        ),
        *below,
        *by_verdict(same, "still {}"),
        *web_notes(will),
        *([("Note", PEOPLE_STILL_READ)] if changed.get(ReadFile.name, "").endswith("off") else []),
        *(("Note", note) for note in _held_back(after, new, old.policy, will)),
        *(
            ("Note", note)
            for note in unmatched(after, set(_patterns(new.policy)) - set(_patterns(old.policy)))
        ),
    ]


def _in_claude_code(before: Org, after: Org, key: str, now: Instant) -> dict[str, str]:
    """The changes to tools that only Claude Code has, for a policy that names one. They always ask at the least."""
    old, new = before.nodes[key], after.nodes[key]
    named = (*_patterns(old.policy), *_patterns(new.policy))
    tools = {tool: Traits(changes=True) for tool in MOUNTED_ONLY if tool in named}
    was, will = verdicts(before, old, tools, now), verdicts(after, new, tools, now)
    return {
        f"{tool} in Claude Code": "asks first → off" if will[tool].verdict == "deny" else "off → asks first"
        for tool in tools
        if (was[tool].verdict == "deny") != (will[tool].verdict == "deny")
    }


def changes_between(before: Org, old: Node, after: Org, new: Node, now: Instant) -> str:
    """Each tool whose verdict differs between two places, or nothing."""
    tools = tools_of(after)
    return _lines(_changes(verdicts(before, old, tools, now), verdicts(after, new, tools, now), tools))


def under_lift(org: Org, lift: Exemption, now: Instant) -> tuple[Decision, Decision]:
    """A tool's verdict without an exception and with it, under today's policies and whatever its dates."""
    tools = {lift.rule: tools_of(org).get(lift.rule, Traits())}
    live = Exemption(lift.id, lift.rule, lift.home, now + DAY, lift.reason, asked_by=lift.asked_by)
    was, will = (
        verdicts(org.put(one), org.nodes[lift.home], tools, now)[lift.rule]
        for one in (replace(live, ends=now - DAY), live)
    )
    return was, will


def lift_effect(org: Org, lift: Exemption, now: Instant, reads: Callable[[str], bool]) -> str:
    """What an exception does to its tool. The reason may quote the node's policy, so only its readers get it."""
    was, will = under_lift(org, lift, now)
    if will.verdict != "allow":
        reason = f" {will.reason}" if reads(lift.home) else ""
        return f"{lift.rule}: still {WORDS[will.verdict]} in {lift.home}, even with this exception.{reason}"
    if was.verdict == "allow":
        return f"{lift.rule}: already allowed in {lift.home}, even without this exception."
    return f"{lift.rule}: {WORDS[was.verdict]} → allowed, unless it would send project data outside the firm."


def _effects_below(
    before: Org, after: Org, top: Node, now: Instant, shown: dict[str, str], reads: Callable[[str], bool]
) -> list[Fact]:
    """Where a policy or an exception further down makes a tool change in another way than is `shown`."""
    tools, facts, others = tools_of(after), list[Fact](), 0
    for node in after.subtree(top):
        lifted = any(one.asked_by and one.live(now) for one in after.exemptions.at(node.key))
        if node.key == top.key or node.state == "archived" or (node.policy == Policy() and not lifted):
            continue
        was, will = verdicts(before, before.nodes[node.key], tools, now), verdicts(after, node, tools, now)
        changed = {tool: how for tool, how in _changes(was, will, tools).items() if shown.get(tool) != how}
        if changed and len(facts) < NODES_LISTED and reads(node.key):
            facts.append((f"Tools in {node.key}", _lines(changed)))
        elif changed:
            others += 1
    return [*facts, ("And", f"Tools change in {counted(others, 'other place')} below")] if others else facts


def _changes(was: dict[str, Decision], will: dict[str, Decision], tools: Iterable[str]) -> dict[str, str]:
    changed = (tool for tool in tools if was[tool].verdict != will[tool].verdict)
    return {tool: f"{WORDS[was[tool].verdict]} → {WORDS[will[tool].verdict]}" for tool in changed}


def _lines(changes: dict[str, str]) -> str:
    groups = {how: [tool for tool in changes if changes[tool] == how] for how in changes.values()}
    return "\n".join(f"{listed(tools, TOOLS_LISTED)}: {how}" for how, tools in groups.items())


def unmatched(org: Org, patterns: set[str]) -> list[str]:
    """A note for each pattern that matches no tool, with the likely spelling."""
    tools, names, notes = [*tools_of(org), *MOUNTED_ONLY, *APP_LEAVES], catalogue.names(), []
    for pattern in sorted(one for one in patterns if not any(fnmatchcase(tool, one) for tool in tools)):
        meant = closest(pattern, tools) or names.likely_meant(pattern) or _same_family(pattern, tools)
        what = (
            "names no tool yet"
            if names.could_name_a_tool(pattern)
            else "could never name a tool, and does nothing"
        )
        notes.append(f"{pattern} {what}." + (f" Did you mean {meant}?" if meant else ""))
    return notes


def _same_family(pattern: str, tools: list[str]) -> str:
    """Suggests the tool family for a name that is cut short, as in docs.read or doc.*"""
    head, _, rest = pattern.partition(".")
    families = (tool.partition(".")[0] for tool in tools if tool.startswith(head.removesuffix("s")))
    return next((one for family in families if _matching(one := f"{family}.{rest}", tools)), "")


def _held_back(org: Org, node: Node, old: Policy, will: dict[str, Decision]) -> list[str]:
    """A note for the tools that were added to `allow` but still ask first or are off."""
    added = (pattern for pattern in node.policy.allow or () if pattern not in (old.allow or ()))
    tools = dict.fromkeys(tool for pattern in added for tool in will if fnmatchcase(tool, pattern))
    by_reason: dict[tuple[str, str], list[str]] = {}
    for tool in (tool for tool in tools if not will[tool]):
        by_reason.setdefault((will[tool].verdict, will[tool].reason), []).append(tool)
    notes = []
    for (verdict, reason), names in by_reason.items():
        note = f"Listed under allow, but {WORDS[verdict]}: {listed(names)}. {reason}"
        if node.kind != "task" and verdict == "ask" and askers(org, names[0], node):
            note += f" `exception request {names[0]} {node.key} REASON --until DATE` lifts that."
        notes.append(note)
    return notes


def _patterns(policy: Policy) -> tuple[str, ...]:
    return *(policy.allow or ()), *policy.ask, *policy.deny


def _matching(pattern: str, tools: Iterable[str]) -> bool:
    return any(fnmatchcase(tool, pattern) for tool in tools)
