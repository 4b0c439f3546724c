"""A reason belongs to the project where it was typed, so it leaves a restricted one only if its author agrees."""

import json
from typing import Annotated

from pydantic import Field

from bot.commands.base import Command, Flag
from bot.commands.confirmation import Unconfirmed
from bot.commands.context import Context
from bot.commands.task_places import BUTTON_CHARACTERS
from bot.messages import listed
from storage import channel_homes
from tree.nodes import Node

REWORD = "Reword it, and send it from outside {key}."

Anyway = Annotated[Flag, Field(description="Confirms that the reason holds nothing restricted.")]


def typed_in(ctx: Context) -> Node | None:
    """The thread's or the channel's node. While a channel is unbound, it is the last that it had."""
    channel = ctx.caller.channel
    if ctx.here or not channel:
        return ctx.here
    return ctx.org.nodes.get(channel_homes.load(ctx.tx, ctx.org.key, {channel}).at(channel, ctx.now))


def keep_in_walls(command: Command, ctx: Context, places: set[str], remedy: str = REWORD) -> None:
    """The reason may be about any of the `places` that will show it, or the one where it was typed."""
    source = typed_in(ctx)
    sources = places | {source.key} if source and ctx.knows(source) else places
    walled = sorted(key for key in sources if ctx.org.nodes[key].restricted and places - {key})
    if walled:
        again = command.again("Show it to them all", anyway=True)
        fits = len(json.dumps(again.args)) < BUTTON_CHARACTERS
        raise Unconfirmed(
            f"Nothing changed: people outside {listed(walled)} (restricted) would read your reason.",
            f"{remedy.format(key=walled[0])} If the reason holds nothing restricted, add `--anyway`.",
            *([again] if fits and ctx.caller.via != "cli" else []),
        )
