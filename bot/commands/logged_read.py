"""Logs a command that hands out a project's files. The reading is done first, outside the write lock."""

from typing import Any

from pydantic import Field, InstanceOf

from bot.commands.base import Command, Needs
from bot.commands.context import Context
from bot.messages import Reply
from tree.readers import Topic


class Disclosure(Command):
    """Takes a finished reply through the gate once more, which checks the caller again and logs `command`."""

    words = "disclosure"
    writes = operator = True

    command: Command = Field(description="The command that the log names")
    reply: InstanceOf[Reply] = Field(description="What it gave")
    details: dict[str, Any] = Field(description="What the log keeps for good, so no text")
    topics: frozenset[Topic] = Field(frozenset(), description="What else the reply speaks of")

    def needs(self, ctx: Context) -> Needs:
        return self.command.needs(ctx)

    def apply(self, ctx: Context) -> Reply:
        ctx.details |= self.details
        ctx.shown |= self.topics
        return self.reply
