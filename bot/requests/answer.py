"""Gets one admitted request its answer from Claude, and records where the answer came from."""

import asyncio
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from datetime import date
from functools import cached_property, partial
from itertools import chain

from pydantic_core import to_json

from bot.claude.outcome import Ask, Outcome
from bot.commands.answers.queries import query_warnings
from bot.commands.deliverables.photos import PhotoSources
from bot.commands.deliverables.revisions import RevisionPlan, passed_over, read_back
from bot.commands.rules.dry_run import dry_run
from bot.json_object import Json
from bot.markdown import supplied
from bot.prompt import builder
from bot.prompt.cache_breakpoints import TRAFFIC
from bot.prompt.outside_tools import extended
from bot.prompt.setting import may_show_folder, setting
from bot.requests import activity
from bot.requests.attachment_versions import attachments_read, version_warnings
from bot.requests.budget import RequestBudget
from bot.requests.channel_talk import ChannelTalk
from bot.requests.claude_alerts import report_rejection
from bot.requests.earlier_attachments import to_describe
from bot.requests.earlier_files import EarlierFiles, stale_warnings
from bot.requests.save import Ending, Saved, charge, save_answer, save_deliverable, save_failure, save_pause
from bot.requests.thread_history import History
from bot.requests.thread_prompt import ThreadPrompt
from bot.runtime.exit import CheckedDraft
from bot.runtime.runtime import Runtime
from bot.source_checks.answer_sources import Sources, Written, checked_sources
from bot.source_checks.copied_values import copied
from bot.source_checks.flagged_values import (
    Draft,
    carried_over,
    drafts_before,
    reported_before,
    thread_warnings,
)
from bot.source_checks.queried_rows import queried_rows
from bot.source_checks.typed_readings import typed_readings
from bot.source_checks.unit_doubts import UnitDoubts
from bot.source_checks.unused_numbers import unused_numbers
from bot.source_checks.value_sources import file_texts, numbers_from
from bot.tool_calls.attachments import read_unasked
from bot.tool_calls.drawn_projects import DrawnProjects
from bot.tool_calls.earlier_reads import EarlierReads
from bot.tool_calls.executor import ToolExecutor
from bot.tool_calls.newer_files import NewerFiles, own_work
from bot.tools import catalogue
from bot.tools.outside import CallConnector
from bot.tools.policy_scope import PolicyScope
from bot.tools.query import sheets_again
from storage import audit, blobs, deliverables, orgs, requests
from storage.answers import Answer, Call, Record, ToolCall
from storage.database import Transaction
from storage.file_paths import shown
from storage.query_runs import QueryRun
from storage.quotes import by_people
from storage.records import prompts
from storage.requests import Request
from storage.tool_journal import Journal, journal_of
from tree.access import as_open
from tree.account_lookup import identity_for, origin_of
from tree.citations import citations
from tree.deliverables.earlier_limits import earlier_limits
from tree.deliverables.evaluation import Evaluation, questioned
from tree.deliverables.pasted_tables import left_out
from tree.deliverables.spec_types import typed_for
from tree.keys import fold
from tree.org import Org
from tree.service_accounts import CLAUDE, STORAGE, Identity
from tree.times import day_of

MAX_LOOPS = 6
MAY_BE_THE_LAYOUT = ("unknown", "too_large")  # causes of a rejection
TITLE_WORDS = 20
UNCHECKED_VERDICT = (
    "This verdict is in Claude's own words. Code has not checked it, and no document was made."
)
_VERDICT = re.compile(r"^[\W_]{0,8}verdict[\W_]{1,8}(pass|fail)", re.IGNORECASE | re.MULTILINE)
DEFAULT_IDENTITY = "Claude: the org's default key"


class Answering:
    """One request's run with Claude. With no `ask`, the answer is a dry run."""

    def __init__(self, runtime: Runtime, org: Org, request: Request, draft: CheckedDraft) -> None:
        self.runtime, self.db, self.org, self.request = runtime, runtime.db, org, request
        self.show, self.budget = draft.show, RequestBudget(runtime.db, org, runtime.recent_questions)
        self.results: list[prompts.Result] = []
        self.stale_files: dict[str, str] = {}  # since an earlier answer of the thread read them
        self.doing, self.drawn = draft.doing, DrawnProjects(runtime, request, draft)
        self.changing = (
            asyncio.Lock()
        )  # held while a tool changes something, so that Stop waits until that is on record

    async def ask(self, history: History, ask: Ask | None) -> None:
        """Runs the tool loop, and restarts it if Claude picks a task type (once) or switches the web on or off."""
        self.history, self.dry, request = history, not ask, self.request
        journal = await self.db.read(lambda tx: journal_of(tx, request.id)) if request.starts else Journal()
        journal.speakers |= history.speakers
        await self.drawn.pick_up(self.org)
        talk = ChannelTalk(self.runtime.chats[request.channel], self.db, request, journal.speakers)
        self.executor = ToolExecutor(
            self.runtime,
            request,
            journal.pick_up(),
            talk.read,
            self.drawn,
            history.attachments,
            journal.speakers,
            NewerFiles(history.attachments, history.sent_at),
        )
        may_restart = not request.revises
        for _ in range(MAX_LOOPS):
            self.outcome = await self._run(ask, may_restart)
            if self.executor.wanted or not (self.executor.workspace.tasks.chosen or self.executor.switched):
                break
            if self.outcome.last_call:
                await self.charge(self.outcome.last_call)
                self.outcome.last_call = None
            if chosen := self.executor.workspace.tasks.chosen:
                self.request = self.request._replace(task=chosen.key)
                may_restart = False
        else:
            self.outcome.failure = "Claude kept starting over. Ask for less at once."

    async def _run(self, ask: Ask | None, may_restart: bool) -> Outcome:
        org, request, now, executor = self.org, self.request, time.time(), self.executor
        actor, node, task = (
            org.actor(request.asker),
            as_open(org.nodes[request.node]),
            org.nodes.get(request.task),
        )
        brief = builder.brief(org, actor, node, task, now, self.runtime.model, TRAFFIC if ask else None)
        at = await executor.start_loop(
            request, PolicyScope(org, actor, node, task, now), brief.compiled, may_restart
        )
        self.brief = extended(brief, at, executor.journal.web, executor.journal.opened)
        prompt = ThreadPrompt(self.runtime.warm_threads, request, at.account, now)
        described = await to_describe(executor, prompt.before, now) if ask else {}
        prompt.described = {path: one.sha256 for path, one in described.items()}
        self.unasked = await read_unasked(executor, described, self.history.versions)
        folder = prompt.folder(await self.runtime.folder_tops.of(org, node) if may_show_folder(at) else ())
        ending = [*self.unasked.blocks, *executor.earlier()]
        self.body = builder.request_body(
            self.brief, self.history.lines, ending, setting(at, folder), self.unasked.files
        )
        if not ask:
            outcome = Outcome(dry_run(self.brief, self.body, at, self.unasked.attachments).message.stored())
        else:
            outcome = Outcome() if executor.wanted else await self._ask_in_thread(ask, prompt)
        self.budget.explain(outcome)
        if rejection := outcome.rejection:
            await self.db.write(lambda tx: report_rejection(tx, org.key, node.key, rejection))
            executor.do_without(rejection.tools)
            if rejection.cause.name != "too_large":
                outcome.failure += " The admins have been told why."
        executor.end_loop(outcome, self.unasked.calls)
        return outcome

    async def _ask_in_thread(self, ask: Ask, prompt: ThreadPrompt) -> Outcome:
        """Asks with the thread laid out for the cache. If the API rejects that layout, a plain loop follows."""
        reads = EarlierReads(self.executor, self.unasked)
        files = EarlierFiles(self.executor, self.org, self.history.lines)
        self.body = await prompt.arranged(self.brief, self.body, reads, files)
        self.stale_files = files.stale
        self.last_sent: tuple[list[Json], float] | None = None
        outcome = await ask(self.body, self)
        if outcome.rejection and outcome.rejection.cause.name in MAY_BE_THE_LAYOUT and prompt.rearranged:
            prompt.forget()
            outcome.rejection, self.executor.switched = None, True
        elif self.last_sent and not outcome.failure:
            prompt.note(*self.last_sent, outcome.last_call.usage if outcome.last_call else self.last_usage)
        return outcome

    async def save(self) -> Saved:
        request, outcome, tasks = self.request, self.outcome, self.executor.workspace.tasks
        journal, call = self.executor.journal, outcome.last_call
        if wanted := self.executor.wanted:
            return await self.db.write(lambda tx: save_pause(tx, request, journal, wanted, call))
        if outcome.failure:
            return await self.db.write(lambda tx: save_failure(tx, request, outcome.failure, call))
        prose = tasks.note if outcome.ended else outcome.text
        self.checked = await self._check_sources(prose)
        self.older_files = await self._older_files()
        if tasks.evaluation:
            return await self._save_deliverable(tasks.evaluation, prose)
        text = outcome.text.strip() + _sources(journal.sources)
        written = "" if self.dry else outcome.text
        caveats = [UNCHECKED_VERDICT] if _VERDICT.search(written) else []
        ending = Ending(request, self._answer(text, written, *caveats), self.sent, call, journal.made_files)
        return await self.db.write(lambda tx: save_answer(tx, ending))

    async def _check_sources(self, prose: str) -> Sources:
        if self.dry:
            return Sources()
        steps = [*self.unasked.steps, *self.executor.journal.steps]
        cited = [] if self.outcome.ended else self.outcome.citations
        said = [line.text for line in self.history.lines if line.kind != "answer"]
        written = Written(prose, cited, steps, self.executor.journal.files, said, self.brief.compiled.rules)
        return await checked_sources(self.db, self.runtime.threads.run, self.request, written)

    @property
    def _queries(self) -> tuple[QueryRun, ...]:
        return (*(step.query for step in self.unasked.steps if step.query), *self.executor.journal.queries)

    async def _older_files(self) -> list[str]:
        workspace = self.executor.workspace
        filled = workspace.tasks.queried.values() if workspace.tasks.evaluation else ()
        used = list(own_work(self.executor.journal, self.checked.quotations, self._queries, filled))
        if not workspace.newer.may_concern(used):
            return []
        return await self.runtime.threads.run(lambda: workspace.newer.warnings(workspace, used))

    async def account(self) -> tuple[Identity, str] | None:
        identity = identity_for(self.org, CLAUDE, self.org.nodes[self.request.node])
        return (identity, await self.runtime.secret(self.org, identity)) if identity else None

    def _identities(self) -> tuple[str, ...]:
        node = self.org.nodes[self.request.node]
        claude, storage = (identity_for(self.org, service, node) for service in (CLAUDE, STORAGE))
        used = [
            f"Claude: {origin_of(claude, node)}" if claude else DEFAULT_IDENTITY,
            *self.executor.journal.identities,
        ]
        used += (
            [f"storage: {origin_of(storage, node)}"] if storage and self.executor.workspace.used_files else []
        )
        return tuple(dict.fromkeys(used))

    def _answer(self, text: str, claudes: str, *caveats: str, evaluation: Evaluation | None = None) -> Answer:
        """Builds the answer and its record. Only `claudes`, the text that Claude itself wrote, can cite a rule."""
        request, brief, outcome, journal = self.request, self.brief, self.outcome, self.executor.journal
        named = citations(claudes, brief.compiled.rules)
        queries = self._queries
        record = Record.of(
            brief.compiled,
            brief.model,
            self.org.revision,
            audit.digest(request.salt, to_json(self.body).decode()),
            task=request.task,
            effort=brief.effort,
            cited=named.cited,
            invented=named.invented,
            tools=tuple(journal.calls),
            identities=() if self.dry else self._identities(),
            usage=journal.usage,
            cut_off=outcome.cut_off,
            caveats=(
                *self.history.caveats,
                *self.executor.workspace.caveats,
                *version_warnings(self.history.versions, journal.files),
                *self.older_files,
                *journal.doubts,
                *stale_warnings(self.stale_files, journal.files),
                *query_warnings(queries),
                *self.checked.warnings,
                *caveats,
            ),
            dry_run=self.dry,
            verified=evaluation.verified if evaluation else (),
            files=tuple(journal.files),
            attached=attachments_read(self.history.attachments, journal.files),
            drew_on=self.drawn.keys,
            quotations=self.checked.quotations,
            queries=queries,
            deliverable=bool(evaluation),
            links=supplied(text, self._link_sources()),
            sources=() if evaluation else tuple(self._messages_read()),
        )
        return Answer(request.id, self.org.key, request.node, request.asker, time.time(), text, record)

    def _messages_read(self) -> list[tuple[str, str]]:
        return [(id, audit.digest(self.request.salt, text)) for id, text in self.history.sources]

    def _link_sources(self) -> Iterator[str]:
        """The texts whose addresses the answer may link to.

        Not Claude's answers, even quoted, nor the text of a file or a page, which anybody may have written.
        """
        yield from (by_people(line.text) for line in self.history.lines if line.kind != "answer")
        yield from (rule.text for rule in self.brief.compiled.rules)
        yield from self.executor.journal.sources

    async def _save_deliverable(self, evaluation: Evaluation, note: str) -> Saved:
        request, org = self.request, self.org
        task = org.nodes[request.task]
        assert task.deliverable
        handed_in, spec = self.executor.workspace.tasks.handed_in, task.deliverable
        assert handed_in
        digests = [file.sha256 for file in self.executor.journal.files]
        confirmed, filed, drafts = await self.db.read(
            lambda tx: (
                _confirmed(tx, request, handed_in.confirmed),
                blobs.held(tx, org.key, digests),
                drafts_before(tx, request),
            )
        )
        today = date.fromisoformat(day_of(time.time(), org.timezone))
        more = chain(
            carried_over(drafts, task.key, spec, evaluation.fields),
            left_out(spec.fields, handed_in.fields, evaluation.values),
        )
        evaluation = await self.runtime.threads.run(
            partial(questioned, spec, evaluation, today, confirmed, more)
        )
        plan = RevisionPlan(
            org,
            org.nodes[request.node],
            task,
            spec,
            evaluation,
            request.asker,
            time.time(),
            None,
            by_claude=True,
            photo_sources=PhotoSources(
                request.channel,
                tuple(self.history.attachments.items()),
                frozenset(fold(file.name) for file in self.executor.journal.files),
                tuple(self.executor.journal.made_files.items()),
            ),
        )
        answer = await self.runtime.threads.run(
            lambda: self._read_back(plan, evaluation, note, filed, drafts)
        )
        sources = self._messages_read()

        ending = Ending(request, answer, self.sent, self.outcome.last_call, self.executor.journal.made_files)
        saved = await save_deliverable(self.runtime, ending, plan, sources, handed_in.document)
        self.runtime.wake()
        return saved

    def _read_back(
        self, plan: RevisionPlan, evaluation: Evaluation, note: str, filed: set[str], drafts: list[Draft]
    ) -> Answer:
        journal = self.executor.journal
        steps = [*self.unasked.steps, *journal.steps]
        read = numbers_from(steps, journal.files, filed)
        read = read.union(*(one.numbers for one in self.unasked.edited))
        fields = typed_for(plan.spec, evaluation.fields).spec.fields
        today = date.fromisoformat(day_of(time.time(), plan.org.timezone))
        doubts = thread_warnings(fields, evaluation.fields, self.history.lines, drafts, read, today)
        whole, searched = file_texts(steps, journal.files, filed)
        files = searched | whole
        messages = [line for line in self.history.lines if line.kind in ("message", "review")]
        said = [by_people(line.text) for line in messages]
        reported = reported_before(fields, evaluation.fields, messages, drafts)
        doubts += unused_numbers(
            plan.spec, evaluation, self.brief.compiled, said, reported, list(files.values())
        )
        doubts += [
            f"Check that no row is missing. Claude saw only some lines of {shown(name)[:200]}."
            for name in searched
            if name not in whole and any(one.columns for one in fields)
        ]
        workspace, runs = self.executor.workspace, {step.query.id: step.query for step in steps if step.query}
        queried = {table: runs[id] for table, id in workspace.tasks.queried.items()}
        names = [*said, plan.node.key, plan.node.name, plan.node.client]
        sheets_of = partial(sheets_again, workspace)
        units = UnitDoubts(plan.spec, evaluation, [*said, *files, *files.values()], read)
        units.read_tables(runs.values(), sheets_of)
        of_queries, unchanged = queried_rows(
            plan.spec, evaluation, self.brief.compiled, queried, sheets_of, names, units
        )
        results = [(step.query, step.passages[0].text) for step in steps if step.query and step.passages]
        of_queries += typed_readings(
            plan.spec, evaluation, self.brief.compiled, results, sheets_of, names, queried
        )
        of_copying = copied(plan.spec, evaluation, said, files, doubts, queried, unchanged)
        doubts += [*of_queries, *(line for line in of_copying if line not in doubts)]
        doubts += units.lines(doubts)
        doubts += earlier_limits(plan.org, plan.node, plan.task, evaluation, plan.at)
        caveats = [*passed_over(evaluation), *doubts]
        text = "\n\n".join(filter(None, (read_back(plan.spec, evaluation), note.strip())))
        handed_in = (
            self.executor.workspace.tasks.handed_in
        )  # with any rule ids that the document went without
        claudes = f"{note} {handed_in.fields if handed_in else ''}"
        return self._answer(text or "No values were given.", claudes, *caveats, evaluation=evaluation)

    async def use(self, name: str, arguments: Json) -> tuple[ToolCall, str | list[Json]]:
        tool, what = catalogue.called(name), activity.doing(name)
        self.doing(what)
        # A connector's call is on record from the moment it leaves, and may take long.
        changes = tool and tool.changes and tool is not CallConnector
        async with self.changing if changes else nullcontext():
            call, content = await self.executor.use(name, arguments)
        if not call.failed:
            self.doing(what, activity.file_opened(name, arguments, self.executor.workspace.read))
        self.results.append(prompts.Result(name, arguments, content))
        return call, content

    async def look_ahead(self, coming: Sequence[tuple[str, Json]]) -> None:
        self.doing(activity.doing(coming[0][0]))
        await self.executor.look_ahead(coming)

    async def served(self, tool: str, arguments: Json) -> None:
        await self.executor.served(tool, arguments)

    @cached_property
    def sent(self) -> prompts.Prompt:
        return prompts.split(self.body, self.executor.journal.speakers, self.results)

    async def reserve(self, body: Json) -> int:
        self.last_sent = body["messages"][len(self.body["messages"]) :], time.time()
        return await self.budget.reserve(self.request, body)

    async def charge(self, call: Call) -> None:
        request, self.last_usage = self.request, call.usage
        await self.db.write(lambda tx: charge(tx, orgs.load(tx, request.org), request, call))


def _confirmed(tx: Transaction, request: Request, says_so: bool) -> set[str]:
    """The doubts that are settled in this thread. Claude's word counts only for those that a person was shown."""
    turns = requests.thread(tx, request.channel, request.thread)
    earlier = (deliverables.get(tx, request.org, turn.request.id) for turn in turns if turn.answer)
    found: set[str] = set()
    for evaluation in filter(None, (one.body.evaluation for one in earlier if one)):
        found.update(evaluation.confirmed, evaluation.doubts if says_so and request.spoken else ())
    return found


def _sources(titles: dict[str, str]) -> str:
    """The list of web pages cited. A page chooses its own title, so only its plain words are kept."""
    lines = [[*re.findall(r"[^\W_]+", title)[:TITLE_WORDS], url] for url, title in titles.items()]
    return "\n\nSources:" + "".join(f"\n- {' '.join(line)}" for line in lines) if lines else ""
