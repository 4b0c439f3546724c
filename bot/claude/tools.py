"""Runs a tool for Claude. Policy is decided here, at every call, whatever the model was offered."""

import json
import time
from collections.abc import Callable
from typing import NamedTuple

from bot.calculator import calculate
from bot.prompt import TOOLS, Json
from storage import audit, orgs
from storage.answers import ToolCall
from storage.database import Transaction
from storage.requests import Request
from tree.access import Decision, as_open
from tree.errors import Refused
from tree.org import Org
from tree.policy import decide_tool

RECORDED_LENGTH = 500
_BY_WIRE_NAME = {tool.wire_name: tool for tool in TOOLS}


class Use(NamedTuple):
    tx: Transaction
    org: Org
    request: Request
    arguments: Json

    def text(self, name: str, default: str | None = None) -> str:
        value = self.arguments.get(name, default)
        if not isinstance(value, str):
            raise Refused(f"{name} must be given, as a string.")
        return value


RUNNERS: dict[str, Callable[[Use], str]] = {"calculate": lambda use: calculate(use.text("expression"))}


def use_tool(tx: Transaction, request: Request, wire_name: str, arguments: Json) -> tuple[ToolCall, str]:
    org, now = orgs.load(tx, request.org), time.time()
    tool = _BY_WIRE_NAME.get(wire_name)
    name = tool.name if tool else wire_name[:128]
    decision = _decide(org, request, name, now) if tool else Decision("deny", "There is no such tool.")
    failed = True
    if decision.verdict == "ask":
        result = f"Not run: {decision.reason} A confirmation cannot be given here."
    elif not decision:
        result = f"Refused: {decision.reason}"
    else:
        try:
            result, failed = RUNNERS[name](Use(tx, org, request, arguments)), False
        except Refused as refusal:
            result = str(refusal)
    shown = json.dumps(arguments, ensure_ascii=False)
    details = {"request": request.id, "tool": name, "decision": decision.verdict, "reason": decision.reason}
    details |= {"arguments": audit.digest(request.salt, shown), "result": audit.digest(request.salt, result)}
    audit.append(tx, org.key, now, org.actor(request.asker).id, "tool", request.node, details)
    kept = shown[:RECORDED_LENGTH], decision.verdict, decision.reason, result[:RECORDED_LENGTH]
    return ToolCall(name, *kept, failed), result


def _decide(org: Org, request: Request, tool: str, now: float) -> Decision:
    node = org.nodes[request.node]
    node = as_open(node) if request.revises else node
    return decide_tool(org, org.actor(request.asker), tool, node, now, org.nodes.get(request.task))
