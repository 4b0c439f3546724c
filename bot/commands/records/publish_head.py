"""Publishes the log's head each day, to a channel that whoever holds the database cannot rewrite."""

from dataclasses import replace
from typing import Annotated

from bot.commands.access.channels import channel_meant
from bot.commands.base import Channel, Command, Flag, Needs, help_text
from bot.commands.context import Context
from bot.messages import Message, Reply, said
from storage import audit, outbox
from storage.records import retention
from storage.records.retention import HeadChannel
from tree.errors import BadUsage, Refused
from tree.keys import ACCOUNT
from tree.readers import NOTHING
from tree.times import day_of


class AuditPublish(Command):
    """Posts the log's head in CHANNEL now and once a day, for `audit verify --head`. `--off` stops that.

    A head is a count and a hash, and tells its readers nothing else.
    """

    words = "audit publish"
    writes = True

    channel: Annotated[Channel, help_text("The channel to post in. If left out, this one.")] = ""
    off: Annotated[Flag, help_text("Stops the daily post.")] = False

    def needs(self, ctx: Context) -> Needs:
        return [("audit", ctx.node(ctx.org.key))]

    def apply(self, ctx: Context) -> Reply:
        channel = "" if self.off else self.chosen(ctx)
        old = retention.of_kind(ctx.tx, ctx.org.key, HeadChannel).get(ctx.org.key)
        if self.off and not old:
            raise Refused("Nothing changed: the head is not being published.")
        if old and old.channel != channel:
            retention.drop(ctx.tx, ctx.org.key, old)
            _post(ctx, old, f"{ctx.org.name_of(ctx.name)} has stopped the daily head here. This is the last.")
        if self.off:
            return said("The head is no longer published.")
        ctx.details["channel"] = channel
        _publish(ctx, HeadChannel(ctx.org.key, channel))
        return said("The log's head will be posted there now, and then once a day.", channel=channel)

    def chosen(self, ctx: Context) -> str:
        channel = channel_meant(self.channel, ctx.caller.channel)
        if not ACCOUNT.fullmatch(channel):
            raise BadUsage("Name a channel.", "Give a #channel, or an id such as slack:C012AB3CD.")
        if self.channel and ctx.caller.surface.channels and ctx.caller.audience is None:
            raise Refused("I cannot see that channel.", "Invite me to it first.")
        return channel


def publish_head(ctx: Context) -> None:
    for target in retention.of_kind(ctx.tx, ctx.org.key, HeadChannel).values():
        if target.published != day_of(ctx.now, ctx.org.timezone):
            _publish(ctx, target)


def _publish(ctx: Context, target: HeadChannel) -> None:
    retention.put(ctx.tx, ctx.org.key, replace(target, published=day_of(ctx.now, ctx.org.timezone)))
    _post(
        ctx,
        target,
        f"The log's head on {day_of(ctx.now, ctx.org.timezone)}. Keep this: it shows if the log is ever cut short.",
    )


def _post(ctx: Context, target: HeadChannel, text: str) -> None:
    message = Message(text=text, code=f"audit verify --head {audit.head(ctx.tx, ctx.org.key)}")
    outbox.add(ctx.tx, ctx.org.key, message.stored(), ctx.now, about=NOTHING, channel=target.channel)
