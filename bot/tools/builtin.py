"""Runs a tool for Claude. Policy is decided here, at every call, whatever the model was offered."""

import json
import re
import time
from collections.abc import Callable, Collection
from typing import NamedTuple

from bot import gate
from bot.commands.access.break_glass_log import mark_of
from bot.commands.answers.returners import voices
from bot.commands.confirmation import is_question
from bot.commands.context import Caller
from bot.commands.proposals.rule_changes import RulePropose
from bot.prompt.tool_specs import TOOLS, Json
from storage import audit, orgs, outbox, requests
from storage.answers import ToolCall
from storage.database import Transaction
from storage.requests import Request
from tree.access import Decision, as_open
from tree.compiler import compile_rules
from tree.errors import Refused
from tree.keys import fold
from tree.org import Org
from tree.policy import decide_tool
from tree.rules import Rule

RECORDED_LENGTH = 500
PAGE_LENGTH = 12_000
MAX_MATCHES = 20
_BY_WIRE_NAME = {tool.wire_name: tool for tool in TOOLS}


class Arguments(Json):
    """What Claude passed, which no schema has checked."""

    def text(self, name: str, default: str | None = None) -> str:
        value = self.get(name, default)
        if not isinstance(value, str):
            raise Refused(f"{name} must be given, as a string.")
        return value

    def number(self, name: str, default: int) -> int:
        value = self.get(name, default)
        if not isinstance(value, int) or value < 1:
            raise Refused(f"{name} must be a whole number from 1.")
        return value


class Use(NamedTuple):
    tx: Transaction
    org: Org
    request: Request
    arguments: Arguments
    speakers: Collection[str]  # everyone whose words Claude was given


def read_document(use: Use) -> str:
    """Only a document that is in this request's own prompt."""
    org, request = use.org, use.request
    rules = compile_rules(org, org.nodes[request.node], time.time(), org.nodes.get(request.task)).rules
    return document_page(rules, use.arguments)


def document_page(rules: list[Rule], arguments: Arguments) -> str:
    wanted = fold(arguments.text("id")).strip("[]")
    document = next(
        (rule for rule in rules if rule.title and wanted in (fold(rule.name), fold(rule.id))), None
    )
    if document is None:
        raise Refused("There is no such reference document here.")
    text, pages = document.text, -(-len(document.text) // PAGE_LENGTH)
    if needle := arguments.text("find", "").strip():
        places = [match.start() for match in re.finditer(re.escape(needle), text, re.IGNORECASE)]
        found = [
            f"Page {at // PAGE_LENGTH + 1}: …{text[max(at - 200, 0) : at + 300]}…"
            for at in places[:MAX_MATCHES]
        ]
        return "\n\n".join([f"[{document.id}] has {len(places)} matches; {len(found)} follow.", *found])
    page = arguments.number("page", 1)
    return f"[{document.id}] page {page} of {pages}\n{text[(page - 1) * PAGE_LENGTH : page * PAGE_LENGTH]}"


def propose_rule(use: Use) -> str:
    """Proposes in the asker's name, with everyone who spoke in the thread as an author too.

    Claude's words are read by the channel, so it is told only what concerns that.
    """
    request, now = use.request, time.time()
    given = {name: use.arguments.text(name, "") for name in ("sets", "reason")}
    given |= {"node": request.node, "text": use.arguments.text("text")}
    turns = requests.thread(use.tx, request.channel, request.thread)
    command = RulePropose.build({**given, "coauthors": voices(use.tx, use.org, turns, use.speakers)})
    reply = gate.run(use.tx, command, Caller(request.asker, "claude", request.org), now)
    if reply.refusal and use.org.nodes[request.node].kind == "project" and not is_question(reply):
        raise Refused(reply.refusal.cause)
    if reply.refusal:
        outbox.add(use.tx, request.org, reply.message.stored(), now, about=reply.about, reader=request.asker)
        if is_question(reply):
            raise Refused(
                "It is not proposed yet. The asker has been sent a question on it; do not try again."
            )
        raise Refused("It was refused. The asker has been sent the reason privately.")
    return f"Proposed as {reply.data['proposal']}. It does not apply until somebody else approves it."


RUNNERS: dict[str, Callable[[Use], str]] = {
    "documents.read": read_document,
    "rules.propose": propose_rule,
}


def use_tool(
    tx: Transaction,
    request: Request,
    wire_name: str,
    arguments: Json,
    confirmed: Decision | None,
    speakers: Collection[str],
) -> tuple[ToolCall, str]:
    """For a tool that needs only the database, and so is decided, run and logged in one transaction."""
    org = orgs.load(tx, request.org)
    name, decision = decided(org, request, wire_name, confirmed)
    result, failed = denial(decision), True
    if decision:
        try:
            result, failed = RUNNERS[name](Use(tx, org, request, Arguments(arguments), speakers)), False
        except Refused as refusal:
            result = str(refusal)
    return logged(tx, request, name, decision, arguments, result, failed), result


def decided(
    org: Org, request: Request, wire_name: str, confirmed: Decision | None = None
) -> tuple[str, Decision]:
    """The tool's name in policy, and whether it may run now."""
    tool = _BY_WIRE_NAME.get(wire_name)
    if tool is None:
        return wire_name[:128], Decision("deny", "There is no such tool.")
    node = as_open(org.nodes[request.node]) if request.revises else org.nodes[request.node]
    actor, task = org.actor(request.asker), org.nodes.get(request.task)
    decision = decide_tool(org, actor, tool.name, node, time.time(), task)
    return tool.name, confirmed if confirmed and decision.verdict == "ask" else decision


def denial(decision: Decision) -> str:
    if decision.verdict == "ask":
        return f"Not run: {decision.reason} Call the tool, and a person will be asked."
    return f"Refused: {decision.reason}"


def logged(
    tx: Transaction,
    request: Request,
    name: str,
    decision: Decision,
    arguments: Json,
    result: str,
    failed: bool,
    action: str = "tool",
) -> ToolCall:
    shown, org = json.dumps(arguments, ensure_ascii=False), orgs.load(tx, request.org)
    details = {"request": request.id, "tool": name, "decision": decision.verdict, "reason": decision.reason}
    details |= {"arguments": audit.digest(request.salt, shown), "result": audit.digest(request.salt, result)}
    outcome = {**details, "failed": failed, **mark_of(org, request)}
    audit.append(tx, request.org, time.time(), org.actor(request.asker).id, action, request.node, outcome)
    return ToolCall(
        name, shown[:RECORDED_LENGTH], decision.verdict, decision.reason, result[:RECORDED_LENGTH], failed
    )
