"""Decides, runs and logs every tool call of one request. It pauses for a person, and journals side effects.

After a pause, a crash or a switch the request starts a fresh loop, compiled afresh, and Claude is shown the
journal of its earlier steps. So nothing is held in memory while a person decides, and nothing runs twice.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import starmap, takewhile

from bot.claude.outcome import EndTurn, Outcome
from bot.commands.deliverables.which_project import needs_a_project
from bot.json_object import Json
from bot.mcp_client import Unanswered
from bot.prompt.outside_tools import described
from bot.runtime.runtime import Runtime
from bot.tags import step_text
from bot.tool_calls.confirmation import as_confirmed, confirmation_for
from bot.tool_calls.connector import call_connector
from bot.tool_calls.context import CallContext, asked_mode, call_context, scope_of
from bot.tool_calls.drawn_projects import DrawnProjects
from bot.tool_calls.log import logged
from bot.tool_calls.newer_files import NewerFiles
from bot.tool_calls.permission import ResolvedCall, by_policy, decide, name_of, opens, resolve
from bot.tool_calls.together import MAX_AT_ONCE, Call, Together, only_reading
from bot.tool_calls.workspace import ChannelReader, RequestAsker, Workspace
from bot.tools import catalogue
from bot.tools.base import CommandTool, Result, Tool
from bot.tools.outside import CallConnector, CloseWeb, Opener, OpenWeb
from bot.tools.policy_scope import PolicyScope
from bot.tools.query_rows import in_steps
from bot.tools.search_results import search_results
from bot.tools.task_types import TaskState
from bot.tools.unread_pages import merged
from storage import confirmations, orgs, tool_journal
from storage.answers import ToolCall
from storage.attachment_names import in_documents
from storage.confirmations import Confirmation
from storage.database import Transaction
from storage.requests import Attachment, Request
from storage.tool_journal import Journal, Step
from tree.access import Decision
from tree.account_lookup import origin_of, reach
from tree.compiler import Compiled
from tree.errors import Refused
from tree.org import Org

MAX_STEPS = 240
UNKNOWN = "It was sent, but no reply came, so whether it took effect is unknown. Do not assume either way."
WEB_SHUT = "The web was switched off, because the thread has since taken in project data."
NOT_OFFERED = "The firm's Claude account does not offer this tool. Answer without it, and say so."
HELD_A_PICTURE = "(It held a picture. Read it again if you need it.)"
PASSAGES_FOLLOW = "(The search results that follow.)"
PLAN_MODE = "This request is in plan mode: read and plan, but change nothing."

Content = str | list[Json]


class ToolExecutor:
    def __init__(
        self,
        runtime: Runtime,
        request: Request,
        journal: Journal,
        read_channel: ChannelReader,
        drawn: DrawnProjects,
        attachments: Mapping[str, Attachment],
        speakers: Collection[str] = (),
        newer: NewerFiles | None = None,
    ) -> None:
        self.runtime, self.db, self.request, self.journal = runtime, runtime.db, request, journal
        self.read_channel, self.attachments, self.speakers = read_channel, attachments, speakers
        self.drawn, self.newer = drawn, newer
        self.switched = False  # this loop has changed the tools on offer, so a fresh one follows
        self.wanted: Confirmation | None = None  # what the request is about to wait for

    async def start_loop(
        self, request: Request, at: PolicyScope, compiled: Compiled, may_restart: bool
    ) -> PolicyScope:
        """Starts a loop with a fresh workspace, and runs the call that was waiting for a person, if any.

        Returns the scope by which its tools are offered. A server tool is not checked at each call, so a
        loop that has one is decided afresh.
        """
        too_general = at.node if at.task and needs_a_project(at.org, at.node, at.task) else None
        tasks = TaskState(at.org, at.task, compiled, at.org.line_of(at.node), may_restart, too_general)
        tasks.query_rows = in_steps(self.journal.steps)
        spec = at.task.deliverable if at.task else None
        if spec and any(one.type == "photo" for one in spec.by_name().values()):
            tasks.photos = await self.db.read(lambda tx: in_documents(tx, request.channel, request.thread))
        self.request = request
        self.workspace = Workspace(
            self.runtime.threads,
            request,
            self.attachments,
            tasks,
            self.read_channel,
            self.drawn.within_reach,
            self.newer,
        )
        self.together = Together(self.runtime.threads, self.workspace)
        await self._resume()
        self.switched = False
        if not self.journal.opened:
            return at
        now = await self._context()
        if self.journal.web == "alone" and now.has_project_data:
            self._close_web()
            self.journal.steps.append(Step(CloseWeb.name, "{}", WEB_SHUT))
        return now.at

    async def use(
        self, wire_name: str, arguments: Json, confirmed: Confirmation | None = None
    ) -> tuple[ToolCall, Content]:
        """Handles one call by Claude. Returns the record of it and what Claude gets back, or raises `EndTurn`."""
        now = await self._context()
        try:
            tool, intent, decision = await self._decide(now, wire_name, arguments, confirmed)
        except Refused as refusal:
            refused = ResolvedCall(name_of(wire_name, arguments), arguments)
            return await self._refuse(refused, Decision("deny", str(refusal)))
        if not decision:
            return await self._refuse(intent, decision)
        if intent.connector:
            return await self._connect(now.at, intent, decision)
        if tool is CallConnector:
            reached = reach(now.at.org, now.at.node, intent.arguments["tool"])
            return await self._note(intent, decision, described(reached))
        if issubclass(tool, Opener | CloseWeb):
            self._switch(now, tool)
            raise EndTurn((await self._note(intent, decision, "Done."))[0])
        if issubclass(tool, CommandTool):
            call, result = await self.db.write(
                lambda tx: self._apply(tx, tool, arguments, decision, confirmed=bool(confirmed))
            )
        else:
            call, result = await self._run(now.at.org, tool, arguments, decision)
        return await self._journal(intent, call, result)

    async def look_ahead(self, coming: Sequence[tuple[str, Json]]) -> None:
        """Runs the next calls together, up to the first that does more than read or is not allowed outright."""
        most = min(MAX_AT_ONCE, max(0, MAX_STEPS - len(self.journal.steps)))
        calls = [call for call in takewhile(bool, starmap(only_reading, coming[:most])) if call]
        if len(calls) > 1 and not self.together.has_run(calls[0]):
            now = await self._context()
            await self.together.start(now.at.org, list(takewhile(partial(self.allowed, now), calls)))

    def allowed(self, now: CallContext, call: Call) -> tuple[ResolvedCall, Decision] | None:
        """What the call would do and why it may, if nobody has to confirm it."""
        try:
            intent = resolve(now, self.journal, *call)
        except Refused:
            return None
        decision = decide(now, self.journal, call.tool, intent)
        return (intent, decision) if decision else None

    async def use_unasked(self, tool: type[Tool], each: Sequence[Json]) -> list[tuple[ToolCall, Result]]:
        """Makes calls that Claude did not ask for. They wait for nobody, and each loop makes them again."""
        calls = [Call(tool, arguments) for arguments in each]
        return [await self._first_unasked(calls[at:]) for at in range(len(calls))]

    async def _first_unasked(self, calls: Sequence[Call]) -> tuple[ToolCall, Result]:
        tool, arguments = calls[0]
        org = await self._org()
        if len(calls) > 1 and self.by_policy(org, tool) and not self.together.has_run(calls[0]):
            await self.together.start(org, calls)
            org = await self._org()
        if decision := self.by_policy(org, tool):
            return await self._run(org, tool, arguments, decision)
        why = _denial(decision)
        tool.on_failure(self.workspace, arguments, why + _remedy(org, self.request, tool.name, decision))
        return await self.log(tool.name, decision, arguments, why, failed=True), Result(why)

    def by_policy(self, org: Org, tool: type[Tool]) -> Decision:
        return by_policy(scope_of(org, self.request), tool)

    async def log(
        self, name: str, decision: Decision, arguments: Json, result: str, failed: bool = False
    ) -> ToolCall:
        return await self.db.write(
            lambda tx: logged(tx, self.request, name, decision, arguments, result, failed)
        )

    async def _resume(self) -> None:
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
        await self.db.write(self._save)

    def end_loop(self, outcome: Outcome, unasked: list[ToolCall]) -> None:
        """Keeps what a loop that has ended used and read, for the answer's record."""
        journal = self.journal
        journal.usage += outcome.usage
        journal.sources |= outcome.sources
        journal.calls += [call for call in unasked if call not in journal.calls]
        journal.files = merged([*journal.files, *self.workspace.read])

    def do_without(self, tools: tuple[str, ...]) -> None:
        """Has the request start again without these server tools, which the account has turned down."""
        if not tools:
            return
        journal, self.switched = self.journal, True
        journal.opened = tuple(name for name in journal.opened if name not in tools)
        journal.steps += [Step(name, "{}", NOT_OFFERED) for name in tools]
        if not any(name in journal.opened for name in OpenWeb.opens):
            self._close_web()

    async def served(self, tool: str, arguments: Json) -> None:
        """Logs a call that Anthropic has run."""
        decision = Decision("allow", "It was switched on.")
        await self._log_only(ResolvedCall(tool, arguments), decision, "Run by Anthropic.")

    def earlier(self) -> list[Json]:
        """What a fresh loop is told about the ones before it."""
        blocks: list[Json] = []
        for step in self.journal.steps:
            result = f"{PASSAGES_FOLLOW} {step.result}".strip() if step.passages else step.result
            blocks.append({"type": "text", "text": step_text(step.tool, step.arguments, result)})
            blocks += search_results(step.passages)
        if asked_mode(self.request) == "plan":
            blocks.append({"type": "text", "text": PLAN_MODE})
        return blocks

    def _save(self, tx: Transaction) -> None:
        tool_journal.save_journal(tx, self.request.id, self.journal)

    async def _org(self) -> Org:
        return await self.db.read(lambda tx: orgs.load(tx, self.request.org))

    async def _context(self) -> CallContext:
        return await self.db.read(
            lambda tx: call_context(tx, self.request, self.journal, bool(self.attachments))
        )

    async def _decide(
        self, now: CallContext, wire_name: str, arguments: Json, confirmed: Confirmation | None
    ) -> tuple[type[Tool], ResolvedCall, Decision]:
        """Allows or denies a call. One that a person must confirm ends the loop instead."""
        journal = self.journal
        if len(journal.steps) >= MAX_STEPS:
            raise Refused(f"This request has made {MAX_STEPS} tool calls.", "Answer with what you have.")
        if (tool := catalogue.called(wire_name)) is None:
            raise Refused("There is no such tool.")
        intent = resolve(now, journal, tool, arguments)
        decision = decide(now, journal, tool, intent)
        if confirmed and decision.verdict != "deny":
            return tool, intent, as_confirmed(now.at, intent, confirmed)
        if decision.verdict != "ask":
            return tool, intent, decision
        wanted = confirmation_for(
            now.at, self.request, len(journal.steps), intent, decision.reason, self.drawn.keys
        )
        call = await self._log_only(intent, decision, "Waiting for a person.")
        self.wanted, journal.waiting, journal.held = wanted, wanted.id, Step(wire_name, json.dumps(arguments))
        raise EndTurn(call)

    async def _run(
        self, org: Org, tool: type[Tool], arguments: Json, decision: Decision
    ) -> tuple[ToolCall, Result]:
        """Runs an allowed call in a thread, and logs it."""
        result, failed = await self.together.in_turn(org, Call(tool, arguments))
        await self.drawn.add(org, self.workspace.drawn)
        return await self.log(tool.name, decision, arguments, result.plain, failed), result

    def _apply(
        self, tx: Transaction, tool: type[CommandTool], arguments: Json, decision: Decision, confirmed: bool
    ) -> tuple[ToolCall, Result]:
        """Runs and logs an allowed call in one transaction, unless rights or policy have changed meanwhile."""
        org, failed = orgs.load(tx, self.request.org), False
        again = self.by_policy(org, tool)
        if again.verdict == "deny" or (again.verdict == "ask" and not confirmed):
            decision, result, failed = again, Result(_denial(again)), True
        else:
            asker = RequestAsker(tx, org, self.request, self.speakers)
            try:
                result = tool.build(arguments).apply(asker)
            except Refused as refusal:
                result, failed = Result(str(refusal)), True
        return logged(tx, self.request, tool.name, decision, arguments, result.text, failed), result

    async def _journal(
        self, intent: ResolvedCall, call: ToolCall, result: Result
    ) -> tuple[ToolCall, Content]:
        """Adds a logged call to the journal, which is saved at once if the call changed something."""
        self.journal.calls.append(call)
        if result.ends_turn:
            raise EndTurn(call)
        text = f"{HELD_A_PICTURE} {result.text}".strip() if result.media else result.text
        effect = intent.traits.changes and not call.failed
        step = Step(
            intent.tool,
            intent.shown,
            text,
            effect,
            passages=result.passages,
            query=result.query,
            file=result.file,
        )
        self.journal.steps.append(step)
        if step.effect:
            await self.db.write(self._save)
        return call, result.content

    async def _connect(
        self, at: PolicyScope, intent: ResolvedCall, decision: Decision
    ) -> tuple[ToolCall, str]:
        assert intent.connector
        journal, identity = self.journal, intent.connector.identity
        journal.identities.append(f"{identity.service}: {origin_of(identity, at.node)}")
        steps, calls = len(journal.steps), len(journal.calls)

        async def starting() -> None:
            """Records the call as it leaves, so that one which never returns is on record all the same."""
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

    def _switch(self, now: CallContext, tool: type[Tool]) -> None:
        journal, self.switched = self.journal, True
        if not issubclass(tool, Opener):
            self._close_web()
            return
        journal.opened = tuple(dict.fromkeys((*journal.opened, *opens(now, tool, journal))))
        if tool is OpenWeb:
            journal.web = "both" if now.has_project_data else "alone"

    def _close_web(self) -> None:
        self.journal.web = ""
        self.journal.opened = tuple(name for name in self.journal.opened if name not in OpenWeb.opens)

    async def _refuse(self, intent: ResolvedCall, decision: Decision) -> tuple[ToolCall, str]:
        return await self._note(intent, decision, _denial(decision), failed=True)

    async def _note(
        self, intent: ResolvedCall, decision: Decision, result: str, failed: bool = False
    ) -> tuple[ToolCall, str]:
        return await self._record(intent, decision, Step(intent.tool, intent.shown, result), failed), result

    async def _record(
        self, intent: ResolvedCall, decision: Decision, step: Step, failed: bool, durable: bool = False
    ) -> ToolCall:
        """Logs and journals a step. With `durable`, the journal is saved in the same commit as the entry."""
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

    async def _log_only(self, intent: ResolvedCall, decision: Decision, result: str) -> ToolCall:
        """Logs a call with no step in the journal, since Claude need not be reminded of it."""
        call = await self.log(intent.tool, decision, intent.arguments, result)
        self.journal.calls.append(call)
        return call


def _denial(decision: Decision) -> str:
    if decision.verdict == "ask":
        return f"Not run: {decision.reason} Call the tool, and a person will be asked."
    return f"Refused: {decision.reason}"


def _remedy(org: Org, request: Request, tool: str, decision: Decision) -> str:
    """What to do about a tool that a policy merely does not list."""
    for above in org.path(org.nodes[request.node]):
        if decision.reason.startswith(f"{above.label} does not list"):
            return f" To change that, propose it with: policy add allow {tool} {above.key}"
    return ""
