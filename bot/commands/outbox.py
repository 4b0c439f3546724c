"""Messages that a chat platform has not taken yet: the admins' view of them, and their alert."""

import math
from collections import Counter
from typing import NamedTuple

from bot.commands.alerts import alert, all_clear
from bot.commands.base import Command, Needs
from bot.commands.context import Context
from bot.messages import Message, Reply, counted, listed, said
from storage import alerts, outbox, stalled_requests
from storage.database import Transaction
from tree.times import Instant, minute_of

# With the outbox's growing waits, this many tries take about a minute.
TRIES_BEFORE_ALERT = 7
_ALERT = "outbox "


class Stuck(NamedTuple):
    problem: str  # the platform's error
    to: str
    since: Instant


def held_up(ctx: Context, tries: int) -> dict[str, list[Stuck]]:
    """By problem: the answers and notices that have failed this often, or were set aside."""
    found = [
        Stuck(one.problem, one.channel, one.since)
        for one in stalled_requests.waiting(ctx.tx, ctx.org.key, retrying_too=tries == 1)
    ]
    for notice in outbox.failing(ctx.tx, ctx.org.key, tries):
        found.append(Stuck(notice.problem, notice.reader or notice.channel, notice.queued))
    by_problem: dict[str, list[Stuck]] = {}
    for one in found:
        by_problem.setdefault(one.problem, []).append(one)
    return by_problem


def described(ctx: Context, stuck: list[Stuck]) -> str:
    places = [ctx.org.name_of(to) for to, _ in Counter(one.to for one in stuck).most_common()]
    since = minute_of(min(one.since for one in stuck), ctx.org.timezone)
    return f"{counted(len(stuck), 'message')} for {listed(places)}, since {since}"


def watch_outbox(ctx: Context) -> None:
    """Takes up the answers that were set aside, and tells the admins once of each error that lasts."""
    stuck, root = held_up(ctx, TRIES_BEFORE_ALERT), ctx.org.root
    for problem, some in stuck.items():
        text = f"I cannot deliver {described(ctx, some)} ({problem}). Nothing is lost, and I keep trying."
        buttons = (Outbox.button("What waits"), OutboxRetry.button("Try again now"))
        alert(ctx, root, _ALERT + problem, Message(text=text, buttons=buttons))
    for subject in alerts.begun(ctx.tx, ctx.org.key, _ALERT):
        if (problem := subject.removeprefix(_ALERT)) not in stuck:
            all_clear(ctx, root, subject, Message(text=f"No message is held up by “{problem}” any more."))
    stalled_requests.take_up(ctx.tx, ctx.org.key, ctx.now)


class Outbox(Command):
    """Lists the messages that Slack or Teams has not taken yet, with its error. It never shows their text."""

    words = "outbox"

    def needs(self, ctx: Context) -> Needs:
        return [("manage", ctx.org.root)]

    def apply(self, ctx: Context) -> Reply:
        stuck = held_up(ctx, 1)
        if not stuck:
            return said("No message is held up.", waiting=[])
        facts = tuple((problem, described(ctx, some)) for problem, some in stuck.items())
        message = Message("Not delivered yet", facts=facts, buttons=(OutboxRetry.button("Try again now"),))
        return Reply(message, {"waiting": [one._asdict() for some in stuck.values() for one in some]})


class OutboxRetry(Command):
    """Tries the messages that are held up again at once, after you have mended the cause."""

    words = "outbox retry"
    writes = operator = True

    def needs(self, ctx: Context) -> Needs:
        return [("manage", ctx.org.root)]

    def apply(self, ctx: Context) -> Reply:
        count = sum(map(len, held_up(ctx, 1).values()))
        retry_all(ctx.tx, ctx.org.key, ctx.now)
        return said(f"Trying {counted(count, 'message')} again.", retried=count)


def retry_all(tx: Transaction, org: str, now: Instant) -> None:
    outbox.hurry(tx, org, now)
    stalled_requests.take_up(tx, org, math.inf)
