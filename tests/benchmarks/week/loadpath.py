"""The whole bot in this process, between the fake Slack and the fake Claude, on a clock that can be set."""

import asyncio
import io
import json
import os
import time
from contextlib import asynccontextmanager, closing, redirect_stdout
from unittest.mock import patch

from bot.main import main
from bot.prompt.cache_breakpoints import Traffic
from bot.server import running
from bot.settings import Settings
from storage.attachment_names import ATTACHED
from storage.database import Database
from tests.benchmarks.month import MONDAY
from tests.benchmarks.processes import environment
from tests.benchmarks.week.causes import ItemisedBill
from tests.fakes.claude import FakeClaude, Say, Use
from tests.fakes.slack import FakeSlack
from tests.support.world import Office, Terminal

PATIENCE_SECONDS = 120


class Desk:
    """Asks as a project's member, and keeps the bill of what Claude is sent."""

    def __init__(self, firm, slack, claude, home):
        self.firm, self.office, self.bill = firm, Office(slack, claude, Terminal(home, None)), ItemisedBill()
        self.threads, self.first_requests, self.calls, self.offset = {}, {}, 0, 0.0
        for handle, [account] in firm.people.items():
            slack.add_user(_native(account), handle)
        for project in firm.projects:
            slack.add_channel(_native(project["channels"][0]), project["key"].lower(), [self._asker(project)])

    def _asker(self, project):
        return _native(self.firm.people[project["grants"]["member"][0]][0])

    async def ask(self, turn, reply=None, files=None):
        """`reply` plays Claude: it is given each request. `files` are pairs of a name and bytes."""
        slack, claude, channel = self.office.slack, self.office.claude, _native(turn.project["channels"][0])
        self.offset += max(0, turn.at - time.time())
        reply = reply or _player(turn)

        def priced(body):
            self.bill.add_request(body, turn)
            self.first_requests.setdefault(turn.thread, body)
            self.calls += 1
            return reply(body)

        claude.default, thread = priced, self.threads.get(turn.thread)
        seen = {message.ts for message in slack.replies(channel, thread)} if thread else set()
        files = [
            slack.file(*one) for one in files or [(one.path, one.text.encode()) for one in turn.attached]
        ]
        sent = await slack.mention(self._asker(turn.project), channel, turn.question, thread, files)
        assert sent.acked
        thread = self.threads.setdefault(turn.thread, sent.ts)
        card = await self.office.reply(channel, thread, seen, PATIENCE_SECONDS)
        assert turn.answer[-40:] in card.shown, card.shown
        claude.requests.clear()


def _player(turn):
    """Starts the turn's task type, reads the files that it needs and lacks, and answers."""
    starting = [turn.task] if turn.task else []

    def reply(body):
        if starting:
            return Use("tasks_start", {"type": starting.pop()})
        given = json.dumps(body["messages"])
        assert all(file.marker in given for file in turn.attached)
        needed = {one.path: one for one in turn.needs} | {ATTACHED + one.path: one for one in turn.needs_sent}
        if reads := [("files_read", {"path": path}) for path in needed if needed[path].marker not in given]:
            return Use(*reads[0], also=reads[1:])
        return Say(turn.answer)

    return reply


@asynccontextmanager
async def desk_of(firm, home):
    async with FakeSlack() as slack, FakeClaude() as claude:
        slack.limited, slack.ack_deadline = False, PATIENCE_SECONDS
        desk, real = Desk(firm, slack, claude, home), time.time
        desk.offset = MONDAY - real()

        def time_now():
            return real() + desk.offset

        with (
            patch.dict(os.environ, environment(home, slack.env(socket=False) | claude.env()), clear=True),
            patch("time.time", time_now),
            patch("slack_sdk.signature.time", time_now),  # it has its own name for the clock
            patch("time.time_ns", lambda: int(time.time() * 1e9)),
            patch("bot.requests.answer.TRAFFIC", Traffic()),
        ):
            with redirect_stdout(io.StringIO()):
                assert await asyncio.to_thread(main, ["apply", str(firm.file)]) == 0
            with closing(Database(home, "", "")) as database:
                async with running(Settings.load(), database) as address:
                    slack.events_url = (
                        f"{address}/slack/events"  # a socket would take the clock's jumps for silence
                    )
                    yield desk
        assert not claude.violations, claude.violations[:3]


def _native(id):
    return id.rpartition(":")[2]
