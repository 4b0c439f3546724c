"""Checks of the running bot, which may fail where a fresh start with today's settings would not."""

import asyncio
import time
from collections.abc import Iterator

from bot import gate, heartbeat
from bot.commands.context import Caller
from bot.commands.outbox import described, held_up
from bot.messages import counted, listed
from bot.programs.doctor.findings import Finding
from bot.settings import Settings
from storage.database import Database
from tree.org import Org

POLL_SECONDS = 0.25


async def check_serve(settings: Settings, database: Database) -> list[Finding]:
    """Checks each `serve` by its heartbeat. After an account is set, it waits to hear if the secret opens."""
    marks = heartbeat.secret_marks(database)
    deadline = time.monotonic() + heartbeat.BEAT_SECONDS + 5
    while True:
        with database.transaction(writes=False) as tx:
            beats = heartbeat.beats(tx)
        if time.monotonic() > deadline or not any(_untried(beat, marks) for beat in beats):
            return list(_judged(settings, beats, marks))
        await asyncio.sleep(POLL_SECONDS)


def _untried(beat: heartbeat.Beat, marks: dict[str, str]) -> list[str]:
    theirs = beat.secrets or {}
    if heartbeat.ENCRYPTION_KEY in theirs:
        return []
    return [reference for reference, mark in marks.items() if mark and reference not in theirs]


def _judged(settings: Settings, beats: list[heartbeat.Beat], marks: dict[str, str]) -> Iterator[Finding]:
    if not beats:
        found = "It is not running on this database, so nobody gets answers. Start `loadpath serve`."
        headline = "Not ready: nobody gets answers until you start `loadpath serve`."
        yield Finding("serve", found, skipped=True, shareable=True, headline=headline)
    ours = heartbeat.fingerprints(settings)
    for beat in beats:
        theirs = beat.secrets or {}
        current = (*marks, heartbeat.ENCRYPTION_KEY)
        changed = [name for name in ours if beat.settings.get(name, ours[name]) != ours[name]]
        changed += [name for name, mark in marks.items() if mark and theirs.get(name) not in (None, "", mark)]
        if unread := sorted(name for name in current if theirs.get(name) == ""):
            found = f"On {beat.host} it cannot read {listed(unread)}, so accounts that need that fail."
            remedy = "Restart `loadpath serve` with each variable set, and each file readable by its user."
            yield Finding("serve", found, remedy)
        elif changed:
            found = f"On {beat.host} it was started with another {listed(changed)} than was checked here."
            remedy = "Restart `loadpath serve`. If this stays, run `doctor` in the environment that it has."
            yield Finding("serve", found, remedy)
        elif beat.disconnected:
            found = f"On {beat.host} it is running, but not connected to {listed(beat.disconnected)}."
            yield Finding("serve", found, "Its log says why. It keeps trying.")
        elif untried := _untried(beat, marks):
            found = f"On {beat.host} it has not said whether it can read {listed(untried)}."
            yield Finding("serve", found, "Restart `loadpath serve`.")
        else:
            ago = counted(max(round(time.time() - beat.at), 0), "second")
            yield Finding("serve", f"On {beat.host} it was running {ago} ago, with these settings.")


def check_pauses(org: Org) -> Iterator[Finding]:
    """Lists the pauses, without their private reasons. One that silences a whole channel is a fault."""
    bound = (org.nodes[binding.home] for binding in org.bindings)
    over_channels = {above.key for node in bound if node.state == "open" for above in org.path(node)}
    for node in org.nodes:
        if node.paused and node.state == "open":
            resume = f"`loadpath resume {node.key}` ends the pause."
            if node.key in over_channels:
                yield Finding("pause", f"{node.key} is paused, so its channels get no answers.", resume)
            else:
                yield Finding("pause", f"{node.key} is paused, so it gets no answers. {resume}")


def check_outbox(database: Database, org: Org) -> Iterator[Finding]:
    with database.transaction(writes=False) as tx:
        ctx = gate.context(tx, Caller.system(org.key), time.time())
        found = [f"{described(ctx, some)} ({problem})" for problem, some in held_up(ctx, 1).items()]
    for one in found:
        yield Finding("outbox", f"Not delivered: {one}.", "Mend the cause, then run `loadpath outbox retry`.")
