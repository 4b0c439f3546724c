"""Tries in one Slack channel each feature that answers rely on, and deletes what it posted."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from bot.chat.platform import ChatError
from bot.json_object import Json
from bot.markdown import harmless
from bot.messages import Message, counted
from bot.programs.doctor.findings import Finding, NotTried, tried
from bot.programs.doctor.interruption import step
from bot.programs.doctor.samples import is_same, sample
from bot.slack import render, self_test
from bot.slack.api import native
from bot.slack.chat import SlackChat
from bot.slack.draft import streams_in
from bot.slack.files import Files
from bot.slack.posting import Posting, label, metadata
from storage import refused_features
from storage.ids import new_id
from storage.writer import AsyncDatabase
from tree.errors import Refused

KINDS = ("PDF", "PNG", "XLSX")
MAX_FILE_BYTES = 1_000_000
# Slack shares an upload, and unfurls a link, a moment after the call returns.
SETTLE_SECONDS, POLL_SECONDS = 15, 1.0
OPENING = "Loadpath is testing itself in this thread, and will delete it in a minute or two."
LINK = "https://example.org/"
STREAMED = ("A streamed test: 1 < 2. ", f"These must not unfurl: https://example.com/ and {LINK}")
INVITE = "Check the channel's id, and run `/invite @Loadpath` there."
FILES_ALLOWED = "Check the scopes above, and that the workspace lets apps share this kind of file."
FALLS_BACK = (
    "Answers still arrive: the bot now posts each answer whole instead. "
    "To get streams back, ask a Slack admin whether the app may stream here, and run `doctor --live` again."
)


class SlackTrial:
    def __init__(self, chat: SlackChat, db: AsyncDatabase, channel: str, say: Callable[[str], None]) -> None:
        self.chat, self.api, self.db, self.channel, self.say = chat, chat.api, db, channel, say
        self.posting, self.key = Posting(chat.api, chat.identity), new_id("T")
        self.thread = self.reader = self.stream = ""
        self.readable = False
        self.unanswered = False  # the first post got no reply, so it may be there with no known id
        self.posted: list[str] = []
        self.uploaded: list[str] = []
        self.in_doubt: set[str] = set()  # the names of uploads that got no reply

    async def run(self, findings: list[Finding], wait_seconds: float) -> None:
        if (await step(findings, "Slack channel", self._readers(), INVITE)).remedy:
            return
        try:
            await step(findings, "Slack message", self._message(), INVITE)
            if self.thread:
                await step(findings, "Slack thread", self._read_back())
                await step(findings, "Slack stream", self._stream())
                for kind in KINDS:
                    await step(findings, f"Slack {kind}", self._file(kind), FILES_ALLOWED)
                findings.append(await self._private_reply(wait_seconds))
                await step(findings, "Slack text", self._shown())
        finally:
            await step(findings, "Slack clean-up", self._clean_up(), "Delete the test's thread by hand.")

    def _require_reading(self) -> None:
        """Skips a check if the thread cannot be read: it could be neither judged nor cleaned up."""
        if not self.readable:
            raise NotTried("It needs the thread to be read back.")

    async def _readers(self) -> str:
        audience = await self.chat.audience(self.channel)
        staff = sorted(audience.members - audience.outsiders)
        if not staff:
            raise Refused("None of the firm's staff is in it.", "Name a channel that you are in.")
        self.reader = staff[0]
        return f"Its readers can be listed: {counted(len(audience.members), 'person', 'people')}."

    async def _message(self) -> str:
        page = render.pages(Message(markdown=f"**Test.** {OPENING}"))[0]
        try:
            sent = await self.api.call(
                "chat.postMessage",
                channel=native(self.channel),
                metadata=metadata(self.key, 0),
                **page.payload,
            )
        except ChatError as error:
            self.unanswered = error.retryable
            raise
        self.thread = sent["ts"]
        self.posted.append(self.thread)
        await self.posting.update(self.channel, self.thread, page)
        return "Markdown can be posted and edited."

    async def _read_back(self) -> str:
        messages = await self._messages()
        self.readable = True
        if label(messages[self.thread])[0] != self.key:
            raise Refused("A message came back without its metadata, so a crash could repeat an answer.")
        try:
            await self.api.try_call("conversations.replies", channel=native(self.channel), ts=self.thread)
        except ChatError as error:
            if error.code != "ratelimited":
                raise
            raise Refused(
                "Slack lets this app read a thread only about once a minute.",
                "That is the limit for a distributed app. Turn off its public distribution.",
            ) from None
        return "The thread can be read, with its metadata."

    async def _stream(self) -> str:
        """Tries a stream, and stores whether it worked, for the running bot to follow."""
        self._require_reading()
        try:
            await self._send_stream()
        except ChatError as error:
            if error.retryable or error.gone or error.code == "missing_scope":
                raise
            problem = f"Slack refused it ({error})."
        else:
            problem = _stream_problem((await self._messages()).get(self.stream), self.key)
        feature = streams_in(self.chat.workspace, direct=False)
        await self.db.write(
            lambda tx: refused_features.note(tx, feature, not problem, time.time(), lasting=True)
        )
        if problem:
            raise Refused(problem, FALLS_BACK)
        return "A stream can be closed with buttons and metadata, and read back."

    async def _send_stream(self) -> None:
        first, second = ({"type": "markdown_text", "text": harmless(text, [LINK])} for text in STREAMED)
        task = {"type": "task_update", "id": "answer", "title": "Testing", "status": "in_progress"}
        started = await self.api.call(
            "chat.startStream",
            channel=native(self.channel),
            thread_ts=self.thread,
            recipient_user_id=native(self.reader),
            recipient_team_id=native(self.chat.workspace),
            chunks=[task],
        )
        self.stream = started["ts"]
        self.posted.append(self.stream)
        place = {"channel": native(self.channel), "ts": self.stream}
        await self.api.call("chat.appendStream", **place, chunks=[first])
        await self.api.call(
            "chat.stopStream",
            **place,
            chunks=[task | {"status": "complete"}, second],
            blocks=[self_test.button("A test button", "")],
            metadata=metadata(self.key, 0),
        )

    async def _file(self, kind: str) -> str:
        self._require_reading()
        name, data = f"loadpath-test.{kind.lower()}", sample(kind)
        try:
            id = await Files(self.api, self.chat.directory.profile).upload(
                self.channel, self.thread, name, data
            )
        except ChatError as error:
            if error.retryable:
                self.in_doubt.add(name)
            raise
        self.uploaded.append(id)
        deadline = time.monotonic() + SETTLE_SECONDS
        while not (found := [m for m in (await self._messages()).values() if _holds(m, id)]):
            if time.monotonic() > deadline:
                raise Refused("It was uploaded, but did not appear in the thread.")
            await asyncio.sleep(POLL_SECONDS)
        received = await self.chat.download(self.chat.said(found[0]).files[0], MAX_FILE_BYTES)
        if not is_same(kind, data, received):
            raise Refused("What came down is not what went up.")
        return "It went up and came down whole."

    async def _private_reply(self, seconds: float) -> Finding:
        """Asks for a click, and waits for `serve` to answer it. A second socket here would take its events."""
        check = "Slack private reply"
        if not seconds:
            return Finding(check, "It needs a click, and --wait is 0.", skipped=True, shareable=True)
        asked = await step([], check, self._ask_for_click(seconds))
        if asked.remedy:
            return asked
        deadline = time.monotonic() + seconds
        while not (result := await self_test.result(self.db, self.key)) and time.monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS)
        return await tried(check, _judged(result))

    async def _ask_for_click(self, seconds: float) -> str:
        await self_test.expect(self.db, self.key, seconds)
        page = render.pages(Message(text="Press this, to test a reply that only you see."))[0]
        page.below.append(self_test.button("Test a private reply", self.key))
        self.posted.append((await self.posting.post(self.channel, self.thread, page, self.key, 1))["ts"])
        self.say(f'Press "Test a private reply" in the test\'s thread in Slack, within {seconds:g} seconds.')
        return "Asked."

    async def _shown(self) -> str:
        """Checks that nothing unfurled. It comes last, so that a preview has had time to appear."""
        self._require_reading()
        streamed = (await self._messages()).get(self.stream)
        if not streamed:
            raise NotTried("There is no streamed message to look at.")
        if streamed.get("attachments"):
            raise Refused("Slack unfurled an address, so it may fetch one that Claude wrote.")
        if "&lt;" in json.dumps([b for b in streamed.get("blocks", ()) if b["type"] == "rich_text"]):
            raise Refused("Slack shows `&lt;` as it is, where an answer means `<`.")
        return "Neither a link nor an address in code style unfurled."

    async def _clean_up(self) -> str:
        """Deletes what the test posted. It goes on past a failure, so that as little as possible is left."""
        mine = set(self.posted)
        with suppress(ChatError):
            if self.stream:
                await self.posting.stop(self.channel, self.stream)
        unsure = self.unanswered
        try:  # an upload makes a message whose id is never returned
            there = await self._messages() if self.readable else {}
            mine |= {ts for ts, message in there.items() if self.posting.is_mine(message)}
            for file in (file for ts in mine & there.keys() for file in there[ts].get("files") or ()):
                if file.get("title") in self.in_doubt:
                    self.in_doubt.remove(file["title"])
                    self.uploaded.append(file["id"])
        except ChatError:
            unsure = True
        deletions: list[Awaitable[object]] = [self.api.call("files.delete", file=id) for id in self.uploaded]
        deletions += [self.posting.delete(self.channel, ts) for ts in sorted(mine, reverse=True)]
        failures = []
        for deletion in deletions:
            try:
                await deletion
            except ChatError as error:
                failures.append(error)
        if failures:
            raise Refused(f"Slack would not delete {counted(len(failures), 'item')} ({failures[0]}).")
        if unsure or self.in_doubt:
            raise Refused("Slack did not say what the test had posted, so some of it may be left.")
        return "Everything that the test posted is deleted."

    async def _messages(self) -> dict[str, Json]:
        return {m["ts"]: m async for page in self.posting.replies(self.channel, self.thread) for m in page}


def _holds(message: Json, file: str) -> bool:
    return any(one.get("id") == file for one in message.get("files") or ())


def _stream_problem(message: Json | None, key: str) -> str:
    if message is None or "must not unfurl" not in json.dumps(message):
        return "Its text could not be read back whole."
    if not any(block.get("type") == "actions" for block in message.get("blocks") or ()):
        return "It came back without its buttons."
    if label(message)[0] != key:
        return "It came back without its metadata."
    return ""


async def _judged(result: str) -> str:
    if not result:
        raise NotTried(
            "No click arrived. If you pressed the button, check that `loadpath serve` is running on this "
            "database, and the app's interactivity address."
        )
    if result == self_test.PLAIN:
        raise Refused(
            "Slack refused Markdown at a response address.",
            "Such replies still arrive, as plain text. To try Markdown again, run `doctor --live` again.",
        )
    if result != self_test.MARKDOWN:
        raise Refused("The click arrived, but its response address took no reply.", "Check the network.")
    return "A click reached the bot, and its response address took Markdown."
