"""Commands that hand out a project's files. They read first, outside the write lock, and are then logged."""

from typing import Any, NamedTuple

from bot.commands.context import Context
from bot.commands.slow import SlowCommand
from bot.messages import Reply
from tree.readers import Topic


class Disclosure(NamedTuple):
    reply: Reply
    details: dict[str, Any]  # what the log keeps for good, so no text
    topics: frozenset[Topic] = frozenset()  # what else the reply speaks of


class LoggedRead(SlowCommand[Disclosure]):
    """Gives the reply that its slow work made, once the gate has checked the caller again and logged it."""

    finish_writes = True

    def finish(self, ctx: Context, result: Disclosure) -> Reply:
        ctx.details |= result.details
        ctx.shown |= result.topics
        return result.reply
