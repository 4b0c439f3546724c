"""The org's time zone: where its days begin and end."""

from dataclasses import replace
from typing import Annotated

from bot.commands.base import Command, Needs, help_text
from bot.commands.context import Context
from bot.messages import Reply, said
from tree.times import UTC, minute_of
from tree.validated_types import Zone


class ShowTimezone(Command):
    """Shows the time zone in which dates are read and shown."""

    words = "timezone"

    def needs(self, ctx: Context) -> Needs:
        return [("rules", ctx.org.root)] if not ctx.reads(ctx.org.key) else []

    def apply(self, ctx: Context) -> Reply:
        zone = ctx.org.timezone
        return said(
            f"Dates are days in {zone}, where it is now {minute_of(ctx.now, zone)}. "
            "An admin or an owner can change that with `timezone set ZONE`.",
            timezone=zone,
        )


class SetTimezone(Command):
    """Sets the org's time zone, such as America/Chicago.

    Roles, exceptions and scheduled rules still start and end at the moments that they were given.
    """

    words = "timezone set"
    writes = operator = True
    form_title, form_submit = "Set the time zone", "Set"

    zone: Annotated[Zone, help_text("Such as America/Chicago, or UTC.", title="Time zone")]

    def needs(self, ctx: Context) -> Needs:
        return [("manage", ctx.org.root)]

    def apply(self, ctx: Context) -> Reply:
        ctx.org = ctx.org.put(replace(ctx.org.root, timezone="" if self.zone == UTC else self.zone))
        return said(
            f"Dates are now days in {self.zone}, where it is {minute_of(ctx.now, self.zone)}. "
            "Whatever already has a date starts or ends at the same moment as before.",
            timezone=self.zone,
        )
