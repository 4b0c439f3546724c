"""Stands in front of every tool call: it pauses for a person, switches loops, and journals side effects.

After a pause, a crash or a switch the request starts a fresh loop, compiled afresh, and Claude is shown the
journal of its earlier steps. So nothing is held in memory while a person decides, and nothing runs twice.
"""

import json
import re
import time
from contextlib import suppress

from bot import gate
from bot.claude.outcome import Enough, Outcome
from bot.claude.tools import logged
from bot.commands.accounts.confirming import ask_for_confirmation, confirmers, may_confirm
from bot.commands.context import Caller
from bot.connectors import Unanswered
from bot.messages import Message
from bot.outside import CONNECTORS, OPENS, WEB_CLOSE, WEB_OPEN, Standpoint, described
from bot.prompt import Json, step_text
from bot.requests.connecting import call_connector
from bot.requests.desk import Desk
from bot.requests.progress import whisper_thread
from bot.requests.rulings import Intent, intent_of, name_of, opens, rule_on
from bot.requests.toolbox import Toolbox
from storage import answers, confirmations, notices, orgs, requests
from storage.answers import Record, ToolCall
from storage.confirmations import Confirmation, Journal, Step
from storage.database import Transaction
from storage.ids import new_id
from storage.requests import Request
from tree.access import Decision, as_open
from tree.errors import Refused
from tree.identities import origin_of, reach
from tree.nodes import Mode
from tree.policy import confirmer_of

CONFIRM_SECONDS = 24 * 3_600
MAX_SHOWN_LENGTH = 6_000
MAX_STEPS = 80
UNKNOWN = "It was sent, but no reply came, so whether it took effect is unknown. Do not assume either way."

Content = str | list[Json]
_MODE = re.compile(r"(plan|unattended):", re.IGNORECASE)


class Guard:
    toolbox: Toolbox

    def __init__(self, desk: Desk, request: Request, journal: Journal, has_attachments: bool) -> None:
        self.desk, self.writer, self.request, self.journal = desk, desk.writer, request, journal
        self.has_attachments = has_attachments
        self.switched = False
        self.wanted: Confirmation | None = None  # what the request is about to wait for
        asked = _MODE.match(request.text)
        self.mode: Mode = "default" if not asked else "plan" if asked[1].lower() == "plan" else "unattended"

    async def use(
        self, wire_name: str, arguments: Json, confirmed: Confirmation | None = None
    ) -> tuple[ToolCall, Content]:
        at, exposed = await self.writer.read(self._standpoint)
        try:
            if len(self.journal.steps) >= MAX_STEPS:
                raise Refused(f"This request has made {MAX_STEPS} tool calls.", "Answer with what you have.")
            intent = intent_of(at, self.journal, wire_name, arguments)
            decision = rule_on(at, intent, self.journal, self.mode, exposed).decision
            if confirmed and decision.verdict != "deny":
                decision = _as_confirmed(at, intent, confirmed)
            if decision.verdict == "ask":
                await self._pause(at, intent, decision, Step(wire_name, json.dumps(arguments)))
        except Refused as refusal:
            intent, decision = (
                Intent(name_of(wire_name, arguments), arguments),
                Decision("deny", str(refusal)),
            )
        if not decision:
            return await self._note(intent, decision, f"Refused: {decision.reason}", failed=True)
        if intent.connector:
            return await self._connect(at, intent, decision)
        if intent.tool in (*OPENS, WEB_CLOSE.name):
            raise Enough(await self._switch(at, intent, decision, exposed))
        if intent.tool == CONNECTORS.name:
            return await self._note(
                intent, decision, described(reach(at.org, at.node, intent.arguments["tool"]))
            )
        try:
            call, content = await self.toolbox.use(wire_name, arguments, decision if confirmed else None)
        except Enough as enough:
            self.journal.calls.append(enough.call)
            raise
        self.journal.calls.append(call)
        text = content if isinstance(content, str) else "(It held a picture. Read it again if you need it.)"
        self.journal.steps.append(Step(intent.tool, intent.shown, text))
        return call, content

    async def resume(self) -> None:
        """Runs the call that was waiting, exactly as it was shown, if it was allowed."""
        journal, request = self.journal, self.request
        if not (held := journal.held):
            return
        wanted = await self.writer.read(lambda tx: confirmations.get(tx, request.org, journal.waiting))
        journal.held, journal.waiting, arguments = None, "", json.loads(held.arguments)
        if wanted and wanted.state == "allowed":
            with suppress(Enough):  # the loop that is about to start is the fresh one
                await self.use(held.tool, arguments, wanted)
        else:
            why = (
                "A person denied it."
                if wanted and wanted.state == "denied"
                else "Nobody confirmed it in time."
            )
            intent = Intent(name_of(held.tool, arguments), arguments)
            await self._note(
                intent, Decision("deny", why), f"Not run: {why} Do not try it again.", failed=True
            )
        await self.writer.write(self.save)

    async def absorb(self, outcome: Outcome, unasked: list[ToolCall]) -> None:
        """Keeps what a loop that has ended used and read, for the answer's record."""
        journal = self.journal
        journal.usage += outcome.usage
        journal.calls += [call for call in unasked if call not in journal.calls]
        journal.files += [file for file in self.toolbox.read if file not in journal.files]
        for call in outcome.served:
            intent = Intent(call.tool, json.loads(call.arguments))
            await self._log(intent, Decision("allow", call.reason), call.result, failed=False)

    def earlier(self) -> list[Json]:
        """What a fresh loop is told about the ones before it."""
        texts = [
            step_text(s.tool, s.arguments, UNKNOWN if s.running else s.result) for s in self.journal.steps
        ]
        if self.mode == "plan":
            texts.append("This request is in plan mode: read and plan, but change nothing.")
        return [{"type": "text", "text": text} for text in texts]

    @property
    def caveats(self) -> list[str]:
        unknown = dict.fromkeys(step.tool for step in self.journal.steps if step.running)
        return [
            f"Whether {tool} took effect is unknown: no reply came. Check before repeating it."
            for tool in unknown
        ]

    @property
    def effects(self) -> list[str]:
        """What a failure has to own up to."""
        done = dict.fromkeys(step.tool for step in self.journal.steps if step.digest and not step.running)
        return [*(f"{tool} did run, and Retry will not repeat it." for tool in done), *self.caveats]

    def save(self, tx: Transaction) -> None:
        confirmations.save_journal(tx, self.request.id, self.journal)

    def _standpoint(self, tx: Transaction) -> tuple[Standpoint, bool]:
        request, org = self.request, orgs.load(tx, self.request.org)
        node = as_open(org.nodes[request.node]) if request.revises else org.nodes[request.node]
        at = Standpoint(org, org.actor(request.asker), node, org.nodes.get(request.task), time.time())
        exposed = self.has_attachments or any(_took_in_data(call) for call in self.journal.calls)
        return at, exposed or any(_holds_data(record) for record in _earlier_records(tx, request))

    async def _pause(self, at: Standpoint, intent: Intent, decision: Decision, held: Step) -> None:
        if len(intent.shown) > MAX_SHOWN_LENGTH:
            raise Refused(
                f"It has to be confirmed, and over {MAX_SHOWN_LENGTH:,} characters cannot be shown."
            )
        request, role = self.request, confirmer_of(at.org, at.node, at.task)
        account = (
            f" It would use {origin_of(intent.connector.identity, at.node)}." if intent.connector else ""
        )
        wanted = Confirmation(
            id=new_id("C"),
            org=request.org,
            node=request.node,
            request=request.id,
            call=f"{request.starts}.{len(self.journal.steps)}",
            asker=request.asker,
            role=role,
            tool=intent.tool,
            arguments=intent.shown,
            digest=intent.digest,
            why=decision.reason + account,
            expires=at.now + CONFIRM_SECONDS,
        )
        confirmers(at.org, wanted, at.now)
        call = await self._log(intent, decision, "Waiting for a person.", failed=False)
        self.wanted, self.journal.waiting, self.journal.held = wanted, wanted.id, held
        raise Enough(call)

    def wait(self, tx: Transaction) -> None:
        """In one transaction with the request's pause."""
        wanted, request, now = self.wanted, self.request, time.time()
        assert wanted
        self.save(tx)
        who = ask_for_confirmation(gate.context(tx, Caller(via="system", org=request.org), now), wanted)
        where = ", in a direct message" if wanted.role == "asker" else ""
        told = Message(text=f"Claude is waiting for {who} to confirm {wanted.tool}{where}.").stored()
        if not (request.direct and wanted.role == "asker"):
            place = {"channel": request.channel, "thread": whisper_thread(request)}
            notices.add(tx, request.org, told, now, **place, reader="" if request.direct else request.asker)

    async def _connect(self, at: Standpoint, intent: Intent, decision: Decision) -> tuple[ToolCall, str]:
        assert intent.connector
        steps, changes = self.journal.steps, intent.traits.changes
        identity = intent.connector.identity
        self.journal.identities.append(f"{identity.service}: {origin_of(identity, at.node)}")
        started = Step(intent.tool, intent.shown, digest=intent.digest, running=True)

        async def starting() -> None:
            if changes:
                steps.append(started)
                await self.writer.write(self.save)

        try:
            text, failed = await call_connector(
                self.desk, at.org, intent.connector, intent.arguments, starting
            )
        except Unanswered as silence:
            if changes:
                return await self._log(intent, decision, UNKNOWN, failed=True), f"{silence} {UNKNOWN}"
            text, failed = str(silence), True
        except Refused as refusal:
            text, failed = str(refusal), True
        if steps and steps[-1] is started:
            steps.pop()
        return await self._note(
            intent, decision, text, failed, started.digest if changes and not failed else ""
        )

    async def _switch(self, at: Standpoint, intent: Intent, decision: Decision, exposed: bool) -> ToolCall:
        journal = self.journal
        if intent.tool == WEB_CLOSE.name:
            journal.web = ""
            journal.opened = tuple(name for name in journal.opened if name not in OPENS[WEB_OPEN.name])
        else:
            journal.opened = tuple(dict.fromkeys((*journal.opened, *opens(at, intent, self.mode, exposed))))
            journal.web = journal.web if intent.tool != WEB_OPEN.name else "both" if exposed else "alone"
        self.switched = True
        return (await self._note(intent, decision, "Done."))[0]

    async def _note(
        self, intent: Intent, decision: Decision, result: str, failed: bool = False, digest: str = ""
    ) -> tuple[ToolCall, str]:
        call = await self._log(intent, decision, result, failed)
        self.journal.steps.append(Step(intent.tool, intent.shown, result, digest))
        if intent.traits.changes and intent.connector:
            await self.writer.write(self.save)
        return call, result

    async def _log(self, intent: Intent, decision: Decision, result: str, failed: bool) -> ToolCall:
        call = await self.writer.write(
            lambda tx: logged(tx, self.request, intent.tool, decision, intent.arguments, result, failed)
        )
        self.journal.calls.append(call)
        return call


def _as_confirmed(at: Standpoint, intent: Intent, confirmed: Confirmation) -> Decision:
    if confirmed.digest != intent.digest:
        return Decision("deny", "The tool or its account has changed since the call was confirmed.")
    asked_of = confirmed._replace(role=confirmer_of(at.org, at.node, at.task))
    if not may_confirm(at.org, at.org.actor(confirmed.decider), asked_of, at.now):
        return Decision("deny", "The person who confirmed it no longer may.")
    return Decision("allow", f"Confirmed by {confirmed.decider}.")


def _took_in_data(call: ToolCall) -> bool:
    """Even a failed call counts: an error message can carry data too."""
    own = call.tool.partition(".")[0] in ("calculate", "documents", "rules", "tasks", "web", "code")
    return call.decision == "allow" and not own and call.tool != CONNECTORS.name


def _holds_data(record: Record) -> bool:
    return bool(record.files) or record.deliverable or any(_took_in_data(call) for call in record.tools)


def _earlier_records(tx: Transaction, request: Request) -> list[Record]:
    turns = requests.thread(tx, request.channel, request.thread) if request.in_thread else []
    found = (answers.get(tx, request.org, turn.request.id) for turn in turns if turn.answer is not None)
    return [answer.record for answer in found if answer]
