"""What a tool call would really do, and whether it may: allowed, to be confirmed, or refused."""

import json
from hashlib import sha256
from typing import NamedTuple

from bot.json_object import Json
from bot.tool_calls.context import CallContext
from bot.tools import catalogue
from bot.tools.base import Tool
from bot.tools.outside import SERVER_TOOLS, CallConnector, Opener, OpenWeb
from bot.tools.policy_scope import PolicyScope
from storage.tool_journal import Journal
from tree.access import Decision
from tree.account_lookup import Reachable, reach
from tree.errors import Refused
from tree.policy import Traits, guarded

_WITH_DATA = {"together with": "the files and data of this thread and project"}


class ResolvedCall(NamedTuple):
    """A call as it would run: under its name in policy, with any pinned argument filled in by code."""

    tool: str
    arguments: Json
    traits: Traits = Traits()
    connector: Reachable | None = None

    @property
    def shown(self) -> str:
        """The arguments for a person. A character that prints as nothing, or could end a code block, is spelt out."""
        text = json.dumps(self.arguments, ensure_ascii=False, indent=1, sort_keys=True).replace(
            "`", "\\u0060"
        )
        return "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in text)

    @property
    def digest(self) -> str:
        account = self.connector and (
            self.connector.identity.id,
            self.connector.identity.secret,
            self.connector.tool.digest,
        )
        return sha256(repr((self.tool, self.shown, account)).encode()).hexdigest()


def name_of(wire_name: str, arguments: Json) -> str:
    """The name under which a call is logged, even one that names no tool."""
    tool = catalogue.called(wire_name)
    if tool is CallConnector:
        return str(arguments.get("tool", tool.name))[:128]
    return tool.name if tool else wire_name[:128]


def resolve(now: CallContext, journal: Journal, tool: type[Tool], arguments: Json) -> ResolvedCall:
    """Works out what a call would really do. Raises `Refused` for one that no policy could allow."""
    if journal.web == "alone" and tool.reads_project_data:
        raise Refused("Project data cannot be read while the web is open.", "Use web_close first.")
    tool.check(now.at.task, arguments)
    if tool is CallConnector:
        return _resolve_connector(now.at, CallConnector.build(arguments))
    if tool is OpenWeb:
        arguments = {"purpose": OpenWeb.build(arguments).purpose}
        if now.has_project_data:  # confirming the web alone is not confirming it together with data
            arguments |= _WITH_DATA
        arguments["switches on"] = ", ".join(opens(now, OpenWeb, journal))  # so an Allow covers no others
    return ResolvedCall(tool.name, arguments, tool.traits())


def _resolve_connector(at: PolicyScope, asked: CallConnector) -> ResolvedCall:
    tool = reach(at.org, at.node, asked.tool[:128])
    if asked.arguments is None:
        return ResolvedCall(CallConnector.name, {"tool": tool.name})
    # Whatever the model put in a pinned argument is replaced, not trusted.
    given = {key: value for key, value in asked.arguments.items() if key not in tool.pinned}
    _check_arguments(tool, given)
    return ResolvedCall(tool.name, given | tool.pinned, tool.traits, tool)


def by_policy(at: PolicyScope, tool: type[Tool]) -> Decision:
    """Decides one of Loadpath's own tools by the asker's rights and the policy, before any guard."""
    return at.decide(tool.name) if tool.governed else Decision("allow", "It is a way of answering.")


def decide(now: CallContext, journal: Journal, tool: type[Tool], call: ResolvedCall) -> Decision:
    """Decides a call by rights, policy and every guard."""
    if issubclass(tool, Opener):
        return _decide_opener(now, tool, journal)
    if tool is CallConnector and not call.connector:
        decision = now.at.decide(call.arguments["tool"])
        return decision if decision.verdict == "deny" else Decision("allow", "It only describes a tool.")
    decision = now.at.decide(call.tool) if call.connector else by_policy(now.at, tool)
    repeat = _repeat(now, call, journal) if decision.verdict != "deny" else ""
    ruling = guarded(
        Decision("ask", repeat) if repeat else decision, call.traits, now.modes, now.has_project_data
    )
    if repeat and ruling.cause in ("exposure", "unclassed"):  # whoever confirms must hear of both
        return Decision("ask", f"{repeat} {ruling.decision.reason}")
    return ruling.decision


def _decide_opener(now: CallContext, opener: type[Opener], journal: Journal) -> Decision:
    """Decides by the tools that it switches on. Whoever confirms hears of each, and of every reason to ask."""
    decisions = _server_decisions(now, opener, journal)
    first = next(iter(decisions.values()))
    if first.verdict != "ask":
        return first
    both = [*decisions.values(), *map(now.at.decide, decisions)]
    reasons = dict.fromkeys(decision.reason for decision in both if decision.verdict == "ask")
    does = f"That lets it {' and '.join(SERVER_TOOLS[name].does for name in decisions)}."
    return Decision("ask", " ".join([does, *reasons]))


def opens(now: CallContext, opener: type[Opener], journal: Journal) -> tuple[str, ...]:
    """The server tools that an opener switches on, once it has been allowed or confirmed."""
    decisions = _server_decisions(now, opener, journal)
    return tuple(name for name, decision in decisions.items() if decision.verdict != "deny")


def _server_decisions(now: CallContext, opener: type[Opener], journal: Journal) -> dict[str, Decision]:
    """Of the tools still shut, those with the mildest verdict: one that is allowed never waits for one that asks."""
    names = [name for name in opener.opens if name not in journal.opened] or opener.opens
    decisions = {
        name: guarded(now.at.decide(name), opener.traits(), now.modes, now.has_project_data).decision
        for name in names
    }
    mildest = min((one.verdict for one in decisions.values()), key=("allow", "ask", "deny").index)
    return {name: decision for name, decision in decisions.items() if decision.verdict == mildest}


def _repeat(now: CallContext, call: ResolvedCall, journal: Journal) -> str:
    """Why this may do something twice. A second try is often reworded, so equal arguments are not the test."""
    if not (call.connector and call.traits.changes):
        return ""
    earlier = [step for step in journal.steps if step.effect and step.tool == call.tool]
    if any(step.running for step in earlier):
        return "An earlier call of this tool got no reply, and may already have run."
    if any(step.arguments == call.shown for step in earlier):
        return "This same call has already run for this request."
    if call.tool in journal.interrupted:
        return "This tool has already run for this request, before it was interrupted."
    if call.tool in now.ran_before:
        return "This tool has already run for the answer being revised."
    return ""


def _check_arguments(tool: Reachable, given: Json) -> None:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    try:
        # With an empty registry, a $ref in the server's schema is never fetched.
        error = next(Draft202012Validator(tool.schema, registry=Registry()).iter_errors(given), None)
    except Exception:
        raise Refused(f"The schema of {tool.name} cannot be read.") from None
    if error:
        raise Refused(f"The arguments do not fit {tool.name}: {error.message[:300]}.")
