"""What the commands share that make a proposal from a file which is attached in chat."""

from dataclasses import replace
from typing import NamedTuple

from bot.chat.named_projects import named_in
from bot.commands.context import Context
from bot.commands.slow import SlowContext
from bot.messages import Field, Form
from storage.file_limits import MAX_FILE_BYTES
from storage.requests import Attachment
from tree.errors import Refused
from tree.nodes import Node


class Upload(NamedTuple):
    attachment: Attachment
    place: str  # the channel or workspace to fetch it from

    def fetch(self, slow_ctx: SlowContext) -> bytes:
        return slow_ctx.download(self.place, self.attachment, MAX_FILE_BYTES)


def upload_for(ctx: Context, home: Node) -> Upload | None:
    """The one file that came with the command, if it may go to `home` from where it was attached."""
    caller, here = ctx.caller, ctx.here
    if not caller.attachments:
        return None
    if len(caller.attachments) > 1:
        raise Refused("Attach one file at a time.")
    if here and here.restricted and here.key != home.key:
        raise Refused(
            f"{here.key} is restricted, so a file that is attached here goes nowhere else.",
            "If it holds nothing restricted, send it to me in a direct message.",
        )
    return Upload(caller.attachments[0], caller.channel or caller.workspace)


def check_names(ctx: Context, home: Node, text: str) -> None:
    if named := named_in(ctx.org, ctx.caller.who, text, ctx.now, home=home.key) - {home.key}:
        raise Refused(
            f"That file names {min(named)}, which is restricted, and all of {home.label} would read it.",
            "Take that out, and attach it again.",
        )


def with_file(form: Form, label: str) -> Form:
    """A form in Teams takes no file, so its text gives the other way."""
    text = f"You can also attach the file to a message that mentions me and says “{form.command}”."
    return replace(form, text=text, fields=(Field("upload", label, "file", optional=True), *form.fields))
