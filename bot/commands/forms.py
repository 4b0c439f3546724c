"""Opens the form of any command that can be typed."""

from typing import Annotated, Any

from bot.commands.base import Command, Needs, help_text
from bot.commands.context import Context
from bot.commands.parser import instead_of
from bot.messages import OPEN_FORM, Message, Reply
from tree.errors import BadUsage


class OpenForm(Command):
    """Asks for a command's arguments. Rights are checked when the form is sent."""

    words = OPEN_FORM
    where = "button"
    orgless = True

    command: Annotated[str, help_text("The command whose form to open.")]
    args: Annotated[dict[str, Any], help_text("Values to prefill or fix in the form.")] = {}  # noqa: RUF012 - pydantic copies it

    def needs(self, ctx: Context) -> Needs:
        return ()

    def apply(self, ctx: Context) -> Reply:
        command = ctx.catalogue.get(self.command)
        if command is None or not command.clickable():
            raise BadUsage("That form no longer exists.", instead_of(self.command))
        try:
            return Reply(Message(form=command.form(**self.args)))
        except (KeyError, TypeError, AttributeError):
            raise BadUsage("That form no longer exists.") from None
