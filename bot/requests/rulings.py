"""What a tool call would really do, and whether it may: allowed, to be confirmed, or refused."""

import json
from hashlib import sha256
from typing import NamedTuple

from bot.outside import CONNECTORS, OPENS, WEB_CLOSE, WEB_OPEN, Standpoint, reads_data
from bot.prompt import TASK_TOOLS, TOOLS, Json
from storage.confirmations import Journal
from tree.access import Decision
from tree.errors import Refused
from tree.identities import Reachable, reach
from tree.nodes import Mode
from tree.policy import Ruling, Traits, guarded, modes_of

_NAMES = {tool.wire_name: tool.name for tool in (*TOOLS, *TASK_TOOLS, CONNECTORS, WEB_CLOSE)}
_NAMES |= {name.replace(".", "_"): name for name in OPENS}
_UNGOVERNED = {WEB_CLOSE.name, *(tool.name for tool in TASK_TOOLS)}
_CHANGING = {"rules.propose", "tasks.deliver"}


class Intent(NamedTuple):
    """A call as it would run: under its name in policy, with any pinned argument filled in by code."""

    tool: str
    arguments: Json
    traits: Traits = Traits()
    connector: Reachable | None = None

    @property
    def shown(self) -> str:
        """Every character can be seen: one that prints as nothing is spelt out."""
        text = json.dumps(self.arguments, ensure_ascii=False, indent=1, sort_keys=True)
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


def intent_of(at: Standpoint, journal: Journal, wire_name: str, arguments: Json) -> Intent:
    name = _NAMES.get(wire_name)
    if name is None:
        raise Refused("There is no such tool.")
    if journal.web == "alone" and reads_data(name):
        raise Refused("Project data cannot be read while the web is open.", "Use web_close first.")
    if name != CONNECTORS.name:
        return Intent(name, arguments, Traits(changes=name in _CHANGING, sends=name == WEB_OPEN.name))
    tool, given = reach(at.org, at.node, name_of(wire_name, arguments)), arguments.get("arguments")
    if given is None:
        return Intent(CONNECTORS.name, {"tool": tool.name})
    if isinstance(given, dict):  # whatever the model put in a pinned argument is replaced, not trusted
        given = {key: value for key, value in given.items() if key not in tool.pinned}
    _check_arguments(tool, given)
    return Intent(tool.name, given | tool.pinned, tool.traits, tool)


def rule_on(at: Standpoint, intent: Intent, journal: Journal, mode: Mode, exposed: bool) -> Ruling:
    modes = modes_of(at.org, at.node, at.task, mode)
    if intent.tool in OPENS:
        rulings = [guarded(at.decide(name), intent.traits, modes, exposed) for name in OPENS[intent.tool]]
        return min(rulings, key=lambda ruling: ("ask", "allow", "deny").index(ruling.decision.verdict))
    if intent.tool == CONNECTORS.name:  # it only describes a tool
        decision = at.decide(str(intent.arguments["tool"]))
        return Ruling(
            decision if decision.verdict == "deny" else Decision("allow", "It only describes a tool.")
        )
    decision = (
        Decision("allow", "It is a way of answering.")
        if intent.tool in _UNGOVERNED
        else at.decide(intent.tool)
    )
    if decision.verdict != "deny" and (
        same := [step for step in journal.steps if step.digest == intent.digest]
    ):
        ran = "may already have run" if any(step.running for step in same) else "has already run"
        decision = Decision("ask", f"This same call {ran} for this request.")
    return guarded(decision, intent.traits, modes, exposed)


def opens(at: Standpoint, intent: Intent, mode: Mode, exposed: bool) -> tuple[str, ...]:
    """The server tools that an opener switches on, once it has been allowed or confirmed."""
    modes = modes_of(at.org, at.node, at.task, mode)
    rulings = {name: guarded(at.decide(name), intent.traits, modes, exposed) for name in OPENS[intent.tool]}
    return tuple(name for name, ruling in rulings.items() if ruling.decision.verdict != "deny")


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
