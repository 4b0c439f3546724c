"""What a tool call would really do, and whether it may: allowed, to be confirmed, or refused."""

import json
from hashlib import sha256
from typing import NamedTuple

from bot.prompt.outside_tools import CONNECTORS, DOES, OPENS, WEB_CLOSE, WEB_OPEN, reads_data
from bot.prompt.tool_specs import TASK_TOOLS, TOOLS, Json
from bot.tools.context import CallContext
from storage.tool_journal import Journal
from tree.access import Decision
from tree.account_lookup import Reachable, reach
from tree.errors import Refused
from tree.nodes import Policy
from tree.policy import Ruling, Traits, guarded

_NAMES = {tool.wire_name: tool.name for tool in (*TOOLS, *TASK_TOOLS, CONNECTORS, WEB_CLOSE)}
_NAMES |= {name.replace(".", "_"): name for name in OPENS}
_UNGOVERNED = {WEB_CLOSE.name, *(tool.name for tool in TASK_TOOLS)}
_CHANGING = {"rules.propose", "tasks.deliver"}
_WITH_DATA = {"together with": "the files and data of this thread and project"}


class ResolvedCall(NamedTuple):
    """A call as it would run: under its name in policy, with any pinned argument filled in by code."""

    tool: str
    arguments: Json
    traits: Traits = Traits()
    connector: Reachable | None = None

    @property
    def shown(self) -> str:
        """Every character can be seen: one that prints as nothing, or could end a code block, is spelt out."""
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
    name = _NAMES.get(wire_name, wire_name)
    return str(arguments.get("tool", name) if name == CONNECTORS.name else name)[:128]


def intent_of(now: CallContext, journal: Journal, wire_name: str, arguments: Json) -> ResolvedCall:
    at, name = now.at, _NAMES.get(wire_name)
    if name is None:
        raise Refused("There is no such tool.")
    if journal.web == "alone" and reads_data(name):
        raise Refused("Project data cannot be read while the web is open.", "Use web_close first.")
    if name == "tasks.start" and arguments.get("type") and at.task and at.task.policy != Policy():
        raise Refused(f"{at.task.label} has a policy of its own, so only a person can choose another type.")
    if name == WEB_OPEN.name:  # confirming the web alone is not confirming it together with data
        purpose = {"purpose": arguments.get("purpose", "")}
        intent = ResolvedCall(
            name, purpose | (_WITH_DATA if now.has_project_data else {}), Traits(sends=True)
        )
        tools = {"switches on": ", ".join(opens(now, intent, journal))}  # so an Allow covers no others
        return intent._replace(arguments=intent.arguments | tools)
    if name != CONNECTORS.name:
        return ResolvedCall(name, arguments, Traits(changes=name in _CHANGING))
    tool, given = reach(at.org, at.node, name_of(wire_name, arguments)), arguments.get("arguments")
    if given is None:
        return ResolvedCall(CONNECTORS.name, {"tool": tool.name})
    if isinstance(given, dict):  # whatever the model put in a pinned argument is replaced, not trusted
        given = {key: value for key, value in given.items() if key not in tool.pinned}
    _check_arguments(tool, given)
    return ResolvedCall(tool.name, given | tool.pinned, tool.traits, tool)


def rule_on(now: CallContext, intent: ResolvedCall, journal: Journal) -> Ruling:
    if intent.tool in OPENS:
        return _rule_on_opener(now, intent, journal)
    if intent.tool == CONNECTORS.name:
        decision = now.at.decide(str(intent.arguments["tool"]))
        return Ruling(
            decision if decision.verdict == "deny" else Decision("allow", "It only describes a tool.")
        )
    if intent.tool in _UNGOVERNED:
        decision = Decision("allow", "It is a way of answering.")
    else:
        decision = now.at.decide(intent.tool)
    repeat = _repeat(now, intent, journal) if decision.verdict != "deny" else ""
    ruling = guarded(
        Decision("ask", repeat) if repeat else decision, intent.traits, now.modes, now.has_project_data
    )
    if repeat and ruling.cause in ("exposure", "unclassed"):  # whoever confirms must hear of both
        return ruling._replace(decision=Decision("ask", f"{repeat} {ruling.decision.reason}"))
    return ruling


def _rule_on_opener(now: CallContext, intent: ResolvedCall, journal: Journal) -> Ruling:
    """Whoever confirms hears of every tool that it switches on, and of every reason to ask."""
    rulings = _server_rulings(now, intent, journal)
    first = next(iter(rulings.values()))
    if first.decision.verdict != "ask":
        return first
    decisions = [*(ruling.decision for ruling in rulings.values()), *map(now.at.decide, rulings)]
    reasons = dict.fromkeys(decision.reason for decision in decisions if decision.verdict == "ask")
    does = f"That lets it {' and '.join(DOES[name] for name in rulings)}."
    return first._replace(decision=Decision("ask", " ".join([does, *reasons])))


def opens(now: CallContext, intent: ResolvedCall, journal: Journal) -> tuple[str, ...]:
    """The server tools that an opener switches on, once it has been allowed or confirmed."""
    rulings = _server_rulings(now, intent, journal)
    return tuple(name for name, ruling in rulings.items() if ruling.decision.verdict != "deny")


def _server_rulings(now: CallContext, intent: ResolvedCall, journal: Journal) -> dict[str, Ruling]:
    """Of the tools still shut, those with the mildest verdict: one that is allowed never waits for one that asks."""
    names = [name for name in OPENS[intent.tool] if name not in journal.opened] or OPENS[intent.tool]
    rulings = {
        name: guarded(now.at.decide(name), intent.traits, now.modes, now.has_project_data) for name in names
    }
    mildest = min((one.decision.verdict for one in rulings.values()), key=("allow", "ask", "deny").index)
    return {name: ruling for name, ruling in rulings.items() if ruling.decision.verdict == mildest}


def _repeat(now: CallContext, intent: ResolvedCall, journal: Journal) -> str:
    """Why this may do something twice. A second try is often reworded, so equal arguments are not the test."""
    if not (intent.connector and intent.traits.changes):
        return ""
    earlier = [step for step in journal.steps if step.effect and step.tool == intent.tool]
    if any(step.running for step in earlier):
        return "An earlier call of this tool got no reply, and may already have run."
    if any(step.arguments == intent.shown for step in earlier):
        return "This same call has already run for this request."
    if intent.tool in journal.interrupted:
        return "This tool has already run for this request, before it was interrupted."
    return "This tool has already run for the answer being revised." * (intent.tool in now.ran_before)


def _check_arguments(tool: Reachable, given: object) -> None:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    if not isinstance(given, dict):
        raise Refused("arguments must be an object.")
    try:
        # With an empty registry, a $ref in the server's schema is never fetched.
        error = next(Draft202012Validator(tool.schema, registry=Registry()).iter_errors(given), None)
    except Exception:
        raise Refused(f"The schema of {tool.name} cannot be read.") from None
    if error:
        raise Refused(f"The arguments do not fit {tool.name}: {error.message[:300]}.")
