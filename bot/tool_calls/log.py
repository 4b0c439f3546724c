"""Writes a tool call to the audit log, and makes the shorter record of it that the answer keeps."""

import json
import time

from bot.commands.access.break_glass_log import mark_of
from bot.json_object import Json
from storage import audit, orgs
from storage.answers import ToolCall
from storage.database import Transaction
from storage.requests import Request
from tree.access import Decision

RECORDED_LENGTH = 500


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
