"""A folder that hangs, or work that kills the process, holds up nobody else, and people are told."""

import asyncio
import re
import threading
import time
from contextlib import suppress

import aiohttp
import pytest

from bot.jobs.crash_loops import DEATHS, Crashes
from storage import file_limits
from storage.folders import time_limit
from storage.folders.backends.local import LocalBackend
from storage.folders.scan import list_root
from storage.folders.time_limit import in_time, stalled_folders
from tests.fakes.claude import Use
from tests.support.deliverable_firm import ASKING, deliver
from tests.support.world import CEDAR, HARBOR, IT, TECH


@pytest.fixture
def hang(monkeypatch):
    """A call that blocks until the test sets this, or ends."""
    monkeypatch.setattr(file_limits, "SLOW_SECONDS", 0.05)
    released = threading.Event()
    yield released
    released.set()
    until_all_have_answered()


def until_all_have_answered():
    while time_limit._under_way:
        time.sleep(0.005)


def stall(hang, folder):
    with suppress(TimeoutError):
        in_time("root", folder, hang.wait)


def test_a_stalled_folder_is_refused_at_once_until_it_answers(hang, monkeypatch):
    monkeypatch.setattr(file_limits, "STALL_SECONDS", 0.1)
    stall(hang, "cedar")
    monkeypatch.setattr(file_limits, "STALL_SECONDS", 30)
    with pytest.raises(TimeoutError):
        in_time("root", "cedar", lambda: pytest.fail("it was tried"))
    assert (in_time("root", "harbor", lambda: "read"), stalled_folders()) == ("read", 1)
    hang.set()
    until_all_have_answered()
    assert in_time("root", "cedar", lambda: "read") == "read"


def test_a_whole_mount_that_hangs_takes_a_bounded_number_of_threads(hang, monkeypatch):
    monkeypatch.setattr(file_limits, "STALL_SECONDS", 0.06)
    for number in range(100):
        stall(hang, f"job {number}")
    assert stalled_folders() == file_limits.MAX_STALLED_FOLDERS
    monkeypatch.setattr(file_limits, "STALL_SECONDS", 30)
    assert in_time("another root", "job 1", lambda: "read") == "read"


def test_a_root_that_hangs_is_offline_and_not_empty(hang, share, monkeypatch):
    monkeypatch.setattr(file_limits, "STALL_SECONDS", 0.1)
    monkeypatch.setattr(LocalBackend, "entries", lambda *_: hang.wait())
    listing = list_root(str(share.root), "{YY}GT{NNN}_{Name}")
    assert listing.status == "offline"
    assert "does not answer" in listing.problem


async def test_other_projects_work_on_while_one_folder_hangs(office, hang, monkeypatch):
    real = LocalBackend.entries

    def entries(store, parts):
        if any("Cedar" in part for part in parts):
            hang.wait()
        return real(store, parts)

    monkeypatch.setattr(LocalBackend, "entries", entries)
    office.claude.default = lambda body: Use("files_list", {}) if len(body["messages"]) == 1 else "Listed."
    asked = [await office.slack.mention(TECH, CEDAR, f"Which files, part {n}?") for n in range(17)]
    await office.slack.until(lambda: len(office.claude.requests) >= len(asked), 30)
    office.claude.default = deliver()
    report = await office.slack.mention(TECH, HARBOR, ASKING)
    assert "DR-001" in (await office.reply(HARBOR, report.ts, timeout=25)).shown
    office.claude.default = "Listed."
    hang.set()
    await office.settled()


async def test_the_asker_and_the_health_check_say_that_a_folder_hangs(office, hang, monkeypatch):
    monkeypatch.setattr(file_limits, "STALL_SECONDS", 0.3)
    monkeypatch.setattr(LocalBackend, "entries", lambda *_: hang.wait())
    told = await office.command(TECH, CEDAR, "read 26GT302")
    assert "the storage does not answer" in told.shown
    async with aiohttp.request("GET", f"{office.address}/healthz") as health:
        assert health.status == 200
        assert re.fullmatch(r"ok, but waiting for: \d folders?", await health.text())


@pytest.fixture
def deaths(monkeypatch):
    """Each filing and check is left as a death leaves it: not done, with its mark standing."""
    keys = []

    async def die(self, key, work):
        keys.append(key)

    monkeypatch.setattr("bot.jobs.dispatcher.POLL_SECONDS", 0.02)
    monkeypatch.setattr("bot.jobs.crash_loops.CALM_SECONDS", 0)
    with monkeypatch.context() as dying:
        dying.setattr(Crashes, "_survive", die)
        yield keys


async def test_a_filing_that_keeps_killing_the_process_is_set_aside(deaths, office, share):
    office.claude.script(deliver())
    sent = await office.slack.mention(TECH, HARBOR, f"density-report: {ASKING}")
    assert "the filing of A-" in (await office.card(IT, "has been set aside")).shown
    await office.slack.until(
        lambda: "stopped 5 times" in str([m.shown for m in office.slack.replies(HARBOR, sent.ts)])
    )
    (key,) = {key for key in deaths if "filing" in key}
    assert deaths.count(key) == DEATHS and share.filed() == []
    office.cli.ok("refile", key.split()[-1])
    assert len(share.filed()) == 1


async def test_a_prose_check_that_keeps_killing_the_process_never_counts_as_done(deaths, office):
    await office.command(TECH, HARBOR, "rule propose Name the weather in each report.")
    assert "the prose check P-1" in (await office.card(IT, "has been set aside")).shown
    assert "Prose not checked: Loadpath stopped 5 times" in office.cli("proposal", "P-1").out
    assert len(deaths) == DEATHS
    assert (await asyncio.to_thread(office.cli.ok, "--as", "owner", "approve", "P-1", "--unchecked"))[
        "state"
    ] == "approved"
