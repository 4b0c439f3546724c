"""Decides, runs and logs each call of an outside app, with its person's rights of that moment."""

import json
import time
from typing import NamedTuple

from bot.chat.named_projects import named_in
from bot.commands.access.break_glass_log import MARK
from bot.json_object import Json
from bot.mcp_server.base import AppTool, Call
from bot.mcp_server.rates import PerMinute
from bot.mcp_server.standing import is_staff
from bot.mcp_server.tools import TOOLS
from bot.runtime.command_runner import apology
from bot.runtime.runtime import Runtime
from bot.tools.base import Result
from storage import app_connections, audit, orgs
from storage.app_connections import AppConnection
from storage.database import Transaction
from tree import access
from tree.errors import Refused
from tree.org import Org

CALLED = "app call"  # in the log
MAX_A_MINUTE = 120  # of one person
LOGGED_LENGTH = 500
ENDED = "This connection has ended."
_BY_NAME = {tool.name: tool for tool in TOOLS}


class Outcome(NamedTuple):
    result: Result
    failed: bool


class AppCalls:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self.rate = runtime, PerMinute()

    async def call(self, connection: AppConnection, name: str, arguments: Json) -> Outcome:
        org = await self.runtime.db.read(lambda tx: orgs.load(tx, connection.org))
        call, tool = Call(self.runtime, connection, org, time.time()), None
        if self.rate.over(who := f"{org.key} {call.actor.id}", MAX_A_MINUTE):
            outcome = Outcome(
                Result(f"Refused: that is over {MAX_A_MINUTE} calls in a minute. Wait a minute."), True
            )
            if not self.rate.over(f"{who} refused", 1):  # one entry a minute, or a loop could fill the log
                await self.runtime.db.write(
                    lambda tx: _logged(tx, call, name, {}, None, outcome, too_many=True)
                )
            return outcome
        try:
            if not await is_staff(self.runtime, connection):
                raise Refused(ENDED)
            if name not in _BY_NAME:
                raise Refused("There is no such tool.")
            tool = _BY_NAME[name].build(arguments)
            tool.decide(call)
            call.allowed = True
            outcome = Outcome(await tool.run(call), False)
        except Refused as refusal:
            remedy = refusal.remedy.partition("Usage: ")[0]  # a command's options mean nothing to an app
            outcome = Outcome(Result(f"Refused: {refusal.cause} {remedy}".strip()), True)
        except Exception:
            outcome = Outcome(Result(apology("There is no result.")), True)
        return await self.runtime.db.write(lambda tx: _logged(tx, call, name, arguments, tool, outcome))


def _logged(
    tx: Transaction,
    call: Call,
    name: str,
    arguments: Json,
    tool: AppTool | None,
    outcome: Outcome,
    too_many: bool = False,
) -> Outcome:
    """Logs the call before anything leaves. What was read is withheld if the right to it has ended meanwhile."""
    org, now = orgs.load(tx, call.org.key), time.time()
    if tool and call.allowed and not tool.changes:
        try:
            if not app_connections.get(tx, call.connection.id):
                raise Refused(ENDED)
            tool.decide(Call(call.runtime, call.connection, org, now))
        except Refused as refusal:
            call.allowed, outcome = False, Outcome(Result(f"Refused: {refusal}"), True)
    # A call that passed the policy can still be refused as it runs. Then nothing left, and nothing was made.
    done = call.allowed and (not outcome.failed or "deliverable_id" in call.details)
    details: Json = {
        "via": "mcp",
        "connection": call.connection.id,
        "tool": name if name in _BY_NAME else "(unknown)",
        "decision": "allow" if done else "deny",
        "failed": outcome.failed,
        **(call.details if done else {}),
        **({"cause": "too many calls"} if too_many else {}),
    }
    if call.node:
        grant = access.decide(org, call.actor, "read" if call.allowed else "rules", call.node, now).grant
        details |= MARK if grant and grant.break_glass else {}
    words = {"client": call.connection.client}
    if not (tool and tool.changes and call.allowed):  # the gate has logged those, where erasure finds them
        words |= _words(org, call, arguments, outcome)
    audit.append(
        tx, org.key, now, call.actor.id, CALLED, call.node.key if call.node else org.key, details, words
    )
    return outcome


def _words(org: Org, call: Call, arguments: Json, outcome: Outcome) -> dict[str, str]:
    """What was asked, and why it was refused. None if the entry's readers may have no role on what it is about."""
    asked = json.dumps(arguments, ensure_ascii=False)[:LOGGED_LENGTH].encode(errors="replace").decode()
    if call.node is None or named_in(org, call.actor.id, asked, call.now, home=call.node.key) - {
        call.node.key
    }:
        return {}
    refusal = outcome.result.text[:LOGGED_LENGTH].encode(errors="replace").decode() if outcome.failed else ""
    if not refusal or named_in(org, call.actor.id, refusal, call.now, home=call.node.key) - {call.node.key}:
        return {"arguments": asked}
    return {"arguments": asked, "refusal": refusal}
