"""The fault run: a seeded stream of mentions and of faults, on loopback, and a count of what went wrong."""

import asyncio
import json
import random
import re
import time
from collections import Counter
from contextlib import AsyncExitStack, closing, suppress
from dataclasses import dataclass

from cryptography.fernet import Fernet
from sqlalchemy import text

from storage import audit
from storage.database import Database, Unavailable
from tests.benchmarks.processes import PROGRAM, finish
from tests.fakes.claude import Fail, FakeClaude, Say, Use
from tests.replicas.background import Indexing, add_routines, posted_by_routines
from tests.replicas.platforms import PLATFORMS
from tests.replicas.servers import servers
from tests.rigs.postgres import Postgres
from tests.support.deliverable_firm import Share, fields, write_firm
from tests.support.world import CEDAR, HARBOR

RECOVERY_SECONDS = 240
QUIET_SECONDS = 3
REPORT_EVERY = 50
NUMBER = re.compile(r"number (\d+)\.")
UNFINISHED = (
    "SELECT 1 FROM requests WHERE state IN ('pending', 'ready') "
    "UNION SELECT 1 FROM notices WHERE due IS NOT NULL UNION SELECT 1 FROM filings WHERE due IS NOT NULL "
    "UNION SELECT 1 FROM routines WHERE due IS NOT NULL "
    "UNION SELECT 1 FROM routine_runs WHERE state IN ('queued', 'running')"
)
IN_THREAD = "SELECT id, state, starts, draft, posted FROM requests LEFT JOIN answers USING (id) WHERE thread = :thread"
ORPHANED = (
    "SELECT job.id FROM procrastinate_jobs job JOIN procrastinate_workers worker ON worker.id = worker_id "
    "WHERE status = 'doing' AND last_heartbeat < to_timestamp(:killed)"
)


@dataclass(frozen=True)
class Plan:
    """With no `replicas` it is one process on SQLite."""

    mentions: int
    seconds: float
    replicas: int = 0
    kills: int = 0
    freezes: int = 0
    freeze_seconds: float = 14
    restarts: int = 0
    drops: int = 0  # of Slack's sockets
    full_disks: int = 0
    seed: int = 1
    platform: str = "slack"


class Storm:
    def __init__(self, plan, folder):
        self.plan, self.folder, self.random = plan, folder, random.Random(plan.seed)
        self.sent, self.overloaded, self.takeovers, self.faults = {}, set(), [], Counter()

    async def run(self):
        """Returns how often each thing that must not happen did."""
        async with AsyncExitStack() as stack:
            await self._set_up(stack)
            async with (
                asyncio.timeout(self.plan.seconds * 3 + RECOVERY_SECONDS),
                asyncio.TaskGroup() as group,
            ):
                self.group = group
                group.create_task(self._ask_all())
                group.create_task(self._break_all())
                group.create_task(self.indexing.keep_up(self.plan.seconds))
            await self._recover()
            indexed_meanwhile, _ = self.indexing.count()
            await self.indexing.ask()  # the last may have failed, as on a full disk
            await self._recover()
            return self._count() | {"runs with nothing indexed under faults": int(not indexed_meanwhile)}

    async def _set_up(self, stack):
        self.platform = PLATFORMS[self.plan.platform]()
        self.chat = await stack.enter_async_context(self.platform.fake)
        self.claude = await stack.enter_async_context(FakeClaude())
        self.claude.default = self._reply
        self.postgres = self.plan.replicas and stack.enter_context(Postgres(durable=True))
        url = self.postgres.new_database() if self.postgres else ""
        values = {"LOADPATH_DATABASE_URL": url, "LOADPATH_KEYS": Fernet.generate_key().decode()}
        homes = [self.folder / f"home{number}" for number in range(self.plan.replicas or 1)]
        self.database = stack.enter_context(closing(Database(homes[0], url)))
        self.share = Share(self.folder / "share")
        finish([PROGRAM, "apply", self.platform.adapt(write_firm(self.folder, self.share))], homes[0], values)
        finish([PROGRAM, "scan"], homes[0], values)
        finish([PROGRAM, "--as", "owner", "budget", "limit", "acme", "9999"], homes[0], values)
        finish([PROGRAM, "--as", "it", "budget", "limit", "acme", "9999"], homes[0], values)  # one asks all
        self.fleet = await stack.enter_async_context(
            servers(homes, values | self.chat.env() | self.claude.env())
        )
        self.idle = list(self.fleet)
        self.indexing = Indexing(self.database, self.share.cedar, self._mention)
        await self.indexing.ask()  # a routine cannot post in a team that the bot has never heard from
        self.routines = add_routines(self.database, self.plan)

    async def _ask_all(self):
        for number in range(self.plan.mentions):
            earlier = self.sent.get(number - 3) if number % 7 == 6 and (number - 3) % REPORT_EVERY else None
            self.group.create_task(self._ask(number, earlier if number % REPORT_EVERY else None))
            if number % 10 == 5:
                self._trip_platform()
            await asyncio.sleep(self.plan.seconds / self.plan.mentions)

    async def _ask(self, number, earlier):
        """Now and then the platform repeats an event that was acknowledged."""
        report = number % REPORT_EVERY == 0
        channel, thread = earlier or (HARBOR if report or number % 2 else CEDAR, None)
        # With zeros in front, or the bot would ask whether 399 means the restricted 26GT399.
        words = f"{'Density report' if report else 'What is asked of us'}, please, in number {number:05}."
        delivery = await self._mention(channel, words, thread, number)
        if number % 20 == 1:
            self.faults["redeliveries"] += 1
            await self.platform.redeliver(self.fleet, delivery)

    async def _mention(self, channel, words, thread=None, number=None):
        """The platform sends an event again until it is acknowledged."""
        delivery = await self.platform.mention(self.fleet, channel, words, thread)
        if number is not None:
            self.sent[number] = channel, thread or delivery.ts
        while not delivery.acked:
            await asyncio.sleep(2)
            self.faults["redeliveries"] += 1
            delivery = await self.platform.redeliver(self.fleet, delivery)
        return delivery

    def _reply(self, body):
        number = int(NUMBER.findall(json.dumps(body["messages"]))[-1])
        answer = f"The answer to number {number}."
        if number % 25 == 3 and number not in self.overloaded:
            self.overloaded.add(number)
            self.faults["overloads"] += 1
            return Fail(529, "overloaded_error") if number % 2 else Say("Half an ", then="error")
        if number % REPORT_EVERY == 0 and number not in self.routines:
            return Use("tasks_deliver", {"fields": fields(), "note": answer})
        return Say(answer.partition("to"), delay=0.6) if number % 4 == 1 else Say(answer, wait=0.2)

    def _trip_platform(self):
        status, after = self.random.choice([(429, False), (500, False), (500, True), (None, True)])
        self.faults["platform errors"] += 1
        self.chat.fail(self.random.choice(self.platform.methods), status=status, after_effect=after)

    async def _break_all(self):
        plan = self.plan
        faults = [self._kill] * plan.kills + [self._freeze] * plan.freezes + [self._restart] * plan.restarts
        faults += [self._drop] * plan.drops + [self._fill_disk] * plan.full_disks
        self.random.shuffle(faults)
        for fault in faults:
            while len(self.idle) < min(2, len(self.fleet)):  # of several, one is left to take over
                await asyncio.sleep(0.1)
            await asyncio.sleep(plan.seconds / (len(faults) + 1))  # so that a restarted one gets to work
            self.group.create_task(self._befall(fault, self.idle.pop(0)))

    async def _befall(self, fault, server):
        await fault(server)
        self.idle.append(server)

    async def _kill(self, server):
        await server.kill()
        if self.postgres:
            self.group.create_task(self._time_takeover(time.time()))
        while not await server.start():  # it refuses to start while the database is down
            await asyncio.sleep(1)

    async def _freeze(self, server):
        server.freeze()
        await asyncio.sleep(self.plan.freeze_seconds)
        server.wake()

    async def _restart(self, _):
        await asyncio.to_thread(self.postgres.crash)
        await asyncio.sleep(2)
        await asyncio.to_thread(self.postgres.start)

    async def _drop(self, _):
        await self.chat.drop_socket()

    async def _fill_disk(self, server):
        server.fill_disk()
        await asyncio.sleep(min(10, self.plan.seconds / 4))
        server.fill_disk(False)

    async def _time_takeover(self, killed):
        """Until the queue holds no job of a worker that has been silent since the kill."""
        await asyncio.sleep(3)
        while True:
            with suppress(Unavailable):
                if not await asyncio.to_thread(self._sql, ORPHANED, killed=killed):
                    return self.takeovers.append(time.time() - killed)
            await asyncio.sleep(0.25)

    async def _recover(self):
        query = UNFINISHED + " UNION SELECT 1 FROM procrastinate_jobs WHERE task_name <> 'chore'" * bool(
            self.postgres
        )
        deadline, busy = time.monotonic() + RECOVERY_SECONDS, time.monotonic()
        while time.monotonic() < min(deadline, busy + QUIET_SECONDS):
            await asyncio.sleep(0.2)
            if self._sql(query):
                busy = time.monotonic()

    def _sql(self, query, **values):
        with self.database.transaction(writes=False) as tx:
            return tx.execute(text(query), values).all()

    def _story(self, message):
        """Tells what is known of a message that should not be there, since the run cannot be repeated exactly."""
        rows = self._sql(IN_THREAD, thread=message.thread)
        calls = [
            (round(call.time % 1000, 1), call.method, getattr(call, "path", {}).get("activity", ""))
            for call in self.chat.calls
            if str(message.thread) in str(call)
        ]
        return message.ts, message.shown[:40], rows, calls

    def _count(self):
        shown = [
            m
            for place in set(self.sent.values())
            for m in self.chat.replies(*place)
            if not self.platform.is_file(m)
        ]
        openers, replies = posted_by_routines(self.chat)
        shown += replies
        cards = [m for m in shown if "Accept" in m.buttons and not m.streaming]
        answers = Counter(number for card in cards for number in set(map(int, NUMBER.findall(card.shown))))
        posted = {id.rpartition("/")[2] for (id,) in self._sql("SELECT posted FROM answers")}
        reports = len(range(0, self.plan.mentions, REPORT_EVERY))
        filed = Counter(path.name for path in self.share.reports.glob("*"))
        expected = Counter(f"26GT301-DR-{number + 1:03}_r1_draft.docx" for number in range(reports))
        with self.database.transaction(writes=False) as tx:
            audit.verify(audit.links(tx, "acme"))
        files, pages = self.indexing.count()
        self.unrecorded = [self._story(m) for m in shown if m.ts not in posted]
        return {
            "routines not answered": sum(number not in answers for number in self.routines),
            "routines not given one thread": abs(len(openers) - len(self.routines)),
            "routines not recorded as run once": abs(
                len(self._sql("SELECT 1 FROM routine_runs WHERE state = 'answered'")) - len(self.routines)
            ),
            "files not indexed": len(self.indexing.names) - files,
            "pages not indexed once": abs(pages - files),
            "lost": sum(number not in answers for number in range(self.plan.mentions)),
            "answered twice": sum(count > 1 for count in answers.values()),
            "stray messages": len(shown) - len(cards),
            "cards not on record": len({card.ts for card in cards} ^ posted),
            "answers not logged once": abs(
                len(self._sql("SELECT 1 FROM log WHERE action = 'answer'")) - len(posted)
            ),
            "reports not filed": (expected - filed).total(),
            "filed twice": (filed - expected).total(),
            "invalid calls": len(self.chat.violations + self.claude.violations),
        }
