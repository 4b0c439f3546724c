"""Stands in front of every tool call: it pauses for a person, switches loops, and journals side effects.

After a pause, a crash or a switch the request starts a fresh loop, compiled afresh, and Claude is shown the
journal of its earlier steps. So nothing is held in memory while a person decides, and nothing runs twice.
"""

import json
from contextlib import suppress
from dataclasses import replace

from bot.claude.outcome import EndTurn, Outcome
from bot.mcp_client import Unanswered
from bot.prompt.builder import step_text
from bot.prompt.outside_tools import CONNECTORS, OPENS, WEB_CLOSE, WEB_OPEN, PolicyScope, described
from bot.prompt.tool_specs import Json
from bot.runtime.runtime import Runtime
from bot.tools.builtin import logged
from bot.tools.confirmation import as_confirmed, confirmation_for
from bot.tools.connector import call_connector
from bot.tools.context import CallContext, asked_mode, standing
from bot.tools.permission import ResolvedCall, intent_of, name_of, opens, rule_on
from bot.tools.toolbox import Toolbox
from bot.tools.unread_pages import merged
from storage import confirmations, tool_journal
from storage.answers import ToolCall
from storage.confirmations import Confirmation
from storage.database import Transaction
from storage.requests import Request
from storage.tool_journal import Journal, Step
from tree.access import Decision
from tree.account_lookup import origin_of, reach
from tree.errors import Refused

MAX_STEPS = 80
UNKNOWN = "It was sent, but no reply came, so whether it took effect is unknown. Do not assume either way."
WEB_SHUT = "The web was switched off, because the thread has since taken in project data."
NOT_OFFERED = "The firm's Claude account does not offer this tool. Answer without it, and say so."

Content = str | list[Json]


class Guard:
    toolbox: Toolbox

    def __init__(self, runtime: Runtime, request: Request, journal: Journal, has_attachments: bool) -> None:
        self.runtime, self.db, self.request, self.journal = runtime, runtime.db, request, journal
        self.has_attachments = has_attachments
        self.switched = False
        self.wanted: Confirmation | None = None  # what the request is about to wait for

    async def use(
        self, wire_name: str, arguments: Json, confirmed: Confirmation | None = None
    ) -> tuple[ToolCall, Content]:
        now = await self._standing()
        try:
            intent, decision = await self._decide(now, wire_name, arguments, confirmed)
        except Refused as refusal:
            intent = ResolvedCall(name_of(wire_name, arguments), arguments)
            decision = Decision("deny", str(refusal))
        if not decision:
            return await self._note(intent, decision, f"Refused: {decision.reason}", failed=True)
        if intent.connector:
            return await self._connect(now.at, intent, decision)
        if intent.tool in (*OPENS, WEB_CLOSE.name):
            self._switch(now, intent)
            raise EndTurn((await self._note(intent, decision, "Done."))[0])
        if intent.tool == CONNECTORS.name:
            tool = reach(now.at.org, now.at.node, intent.arguments["tool"])
            return await self._note(intent, decision, described(tool))
        return await self._use_own(wire_name, intent, decision if confirmed else None)

    async def resume(self) -> None:
        """Runs the call that was waiting, exactly as it was shown, if it was allowed."""
        journal, request = self.journal, self.request
        if not (held := journal.held):
            return
        wanted = await self.db.read(lambda tx: confirmations.get(tx, request.org, journal.waiting))
        journal.held, journal.waiting, arguments = None, "", json.loads(held.arguments)
        if wanted and wanted.state == "allowed":
            with suppress(EndTurn):  # the loop that is about to start is the fresh one
                await self.use(held.tool, arguments, wanted)
        else:
            denied = wanted and wanted.state == "denied"
            why = "A person denied it." if denied else "Nobody confirmed it in time."
            intent, result = ResolvedCall(name_of(held.tool, arguments), arguments), f"Not run: {why}"
            await self._note(intent, Decision("deny", why), f"{result} Do not try it again.", failed=True)
        await self.db.write(self.save)

    async def before_loop(self, at: PolicyScope) -> PolicyScope:
        """A server tool is not checked at each call, so every loop that has one is decided afresh."""
        self.switched = False
        if not self.journal.opened:
            return at
        now = await self._standing()
        if self.journal.web == "alone" and now.has_project_data:
            self._close_web()
            self.journal.steps.append(Step(WEB_CLOSE.name, "{}", WEB_SHUT))
        return now.at

    async def absorb(self, outcome: Outcome, unasked: list[ToolCall]) -> None:
        """Keeps what a loop that has ended used and read, for the answer's record."""
        journal = self.journal
        journal.usage += outcome.usage
        journal.sources |= outcome.sources
        journal.calls += [call for call in unasked if call not in journal.calls]
        journal.files = merged([*journal.files, *self.toolbox.read])

    def do_without(self, tools: tuple[str, ...]) -> None:
        """The account has turned these server tools down, so the request starts again without them."""
        if not tools:
            return
        journal, self.switched = self.journal, True
        journal.opened = tuple(name for name in journal.opened if name not in tools)
        journal.steps += [Step(name, "{}", NOT_OFFERED) for name in tools]
        if not any(name in journal.opened for name in OPENS[WEB_OPEN.name]):
            self._close_web()

    async def served(self, tool: str, arguments: Json) -> None:
        decision = Decision("allow", "It was switched on.")
        await self._log(ResolvedCall(tool, arguments), decision, "Run by Anthropic.")

    def earlier(self) -> list[Json]:
        """What a fresh loop is told about the ones before it."""
        texts = [step_text(step.tool, step.arguments, step.result) for step in self.journal.steps]
        if asked_mode(self.request) == "plan":
            texts.append("This request is in plan mode: read and plan, but change nothing.")
        return [{"type": "text", "text": text} for text in texts]

    def save(self, tx: Transaction) -> None:
        tool_journal.save_journal(tx, self.request.id, self.journal)

    async def _standing(self) -> CallContext:
        return await self.db.read(lambda tx: standing(tx, self.request, self.journal, self.has_attachments))

    async def _decide(
        self, now: CallContext, wire_name: str, arguments: Json, confirmed: Confirmation | None
    ) -> tuple[ResolvedCall, Decision]:
        """An `ask` ends the loop, so what comes back is allowed or denied."""
        journal = self.journal
        if len(journal.steps) >= MAX_STEPS:
            raise Refused(f"This request has made {MAX_STEPS} tool calls.", "Answer with what you have.")
        intent = intent_of(now, journal, wire_name, arguments)
        decision = rule_on(now, intent, journal).decision
        if confirmed and decision.verdict != "deny":
            return intent, as_confirmed(now.at, intent, confirmed)
        if decision.verdict != "ask":
            return intent, decision
        wanted = confirmation_for(now.at, self.request, len(journal.steps), intent, decision.reason)
        call = await self._log(intent, decision, "Waiting for a person.")
        self.wanted, journal.waiting, journal.held = wanted, wanted.id, Step(wire_name, json.dumps(arguments))
        raise EndTurn(call)

    async def _use_own(
        self, wire_name: str, intent: ResolvedCall, confirmed: Decision | None
    ) -> tuple[ToolCall, Content]:
        try:
            call, content = await self.toolbox.use(wire_name, intent.arguments, confirmed)
        except EndTurn as enough:
            self.journal.calls.append(enough.call)
            raise
        text = content if isinstance(content, str) else "(It held a picture. Read it again if you need it.)"
        step = Step(intent.tool, intent.shown, text, effect=intent.traits.changes and not call.failed)
        self.journal.calls.append(call)
        self.journal.steps.append(step)
        if step.effect:
            await self.db.write(self.save)
        return call, content

    async def _connect(
        self, at: PolicyScope, intent: ResolvedCall, decision: Decision
    ) -> tuple[ToolCall, str]:
        assert intent.connector
        journal, identity = self.journal, intent.connector.identity
        journal.identities.append(f"{identity.service}: {origin_of(identity, at.node)}")
        steps, calls = len(journal.steps), len(journal.calls)

        async def starting() -> None:
            """So that a call which never returns is in the log and the journal all the same."""
            if intent.traits.changes:
                step = Step(intent.tool, intent.shown, UNKNOWN, effect=True, running=True)
                await self._record(intent, decision, step, failed=True, durable=True)

        try:
            text, failed = await call_connector(
                self.runtime, at.org, intent.connector, intent.arguments, starting
            )
        except Refused as refusal:
            if isinstance(refusal, Unanswered) and len(journal.steps) > steps:
                return journal.calls[-1], f"{refusal} {UNKNOWN}"
            text, failed = str(refusal), True
        sent = len(journal.steps) > steps
        del journal.steps[steps:], journal.calls[calls:]
        step = Step(intent.tool, intent.shown, text, effect=sent and not failed)
        return await self._record(intent, decision, step, failed, durable=sent), text

    def _switch(self, now: CallContext, intent: ResolvedCall) -> None:
        journal, self.switched = self.journal, True
        if intent.tool == WEB_CLOSE.name:
            self._close_web()
            return
        journal.opened = tuple(dict.fromkeys((*journal.opened, *opens(now, intent, journal))))
        if intent.tool == WEB_OPEN.name:
            journal.web = "both" if now.has_project_data else "alone"

    def _close_web(self) -> None:
        self.journal.web = ""
        self.journal.opened = tuple(name for name in self.journal.opened if name not in OPENS[WEB_OPEN.name])

    async def _note(
        self, intent: ResolvedCall, decision: Decision, result: str, failed: bool = False
    ) -> tuple[ToolCall, str]:
        return await self._record(intent, decision, Step(intent.tool, intent.shown, result), failed), result

    async def _record(
        self, intent: ResolvedCall, decision: Decision, step: Step, failed: bool, durable: bool = False
    ) -> ToolCall:
        """With `durable`, the journal is saved in the same commit as the log's entry."""
        journal, action = self.journal, "sending" if step.running else "tool"

        def write(tx: Transaction) -> ToolCall:
            call = logged(
                tx, self.request, intent.tool, decision, intent.arguments, step.result, failed, action
            )
            if durable:
                ahead = replace(journal, calls=[*journal.calls, call], steps=[*journal.steps, step])
                tool_journal.save_journal(tx, self.request.id, ahead)
            return call

        journal.calls.append(call := await self.db.write(write))
        journal.steps.append(step)
        return call

    async def _log(self, intent: ResolvedCall, decision: Decision, result: str) -> ToolCall:
        """For a call that Claude need not be reminded of."""
        call = await self.db.write(
            lambda tx: logged(tx, self.request, intent.tool, decision, intent.arguments, result, False)
        )
        self.journal.calls.append(call)
        return call
