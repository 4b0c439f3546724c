"""Runs a mention that is a command, or asks whether a near miss was meant as one."""

import time
from dataclasses import replace

from bot import command_text
from bot.commands.answers.show import Choose
from bot.commands.base import Command
from bot.commands.context import Caller
from bot.commands.deliverables.submit import Submit
from bot.commands.help import Help
from bot.messages import Message, Reply
from bot.requests.finish import end_privately
from bot.runtime.runtime import Runtime
from storage import requests
from storage.database import Transaction
from storage.quotes import LEFT_OUT
from storage.requests import Request, Turn
from tree.readers import NOTHING


async def run_if_command(runtime: Runtime, request: Request, turns: list[Turn]) -> bool:
    """Returns False, having done nothing, if the mention is a question for Claude."""
    words = request.words
    if request.text == command_text.SECRET_IN_CHAT:
        raise command_text.secret_in_chat()
    if not command_text.might_be_command(words) or (request.text and not words):
        return False
    caller = Caller(
        request.asker,
        workspace=request.workspace,
        channel=request.channel,
        thread=request.thread,
        attachments=tuple(request.attachments),
    )
    command, slip = await runtime.db.read(lambda tx: command_text.mentioned(tx, words, caller, time.time()))
    left_out = _left_out(request, command)
    if request.files and not isinstance(command, Submit):
        if not words or slip == words:
            return False
        slip = slip or words
    if not request.text and not request.in_thread:
        command, slip = Help(), ""
    if command and not slip:
        await runtime.commands.run(
            command, caller, lambda tx, reply: _end_with_reply(tx, request, reply, left_out)
        )
    elif command and request.org and (slip == words or not requests.pinned(turns)):
        buttons = command.again("Yes"), Choose.button("No, ask Claude", id=request.id)
        asking = Message(text=f"Did you mean the command `{slip}`?", note=left_out, buttons=buttons)
        await runtime.db.write(lambda tx: end_privately(tx, request, (asking,), "waiting", NOTHING))
        runtime.wake()
    else:
        return False
    return True


def _left_out(request: Request, command: Command | None) -> str:
    """Tells the writer what their message holds that the command does not get."""
    if command is None or isinstance(command, Submit):
        return ""
    if request.files:
        return "It uses only the words that you typed, and leaves out files and forwards."
    worded = any(command.arguments()[name].kind == "prose" for name in command.model_fields_set)
    return LEFT_OUT if worded and request.words != request.text.rstrip() else ""


def _end_with_reply(tx: Transaction, request: Request, reply: Reply, left_out: str) -> None:
    """Ends a mention that was a command. The log has its words under the right node, so this copy goes."""
    first = replace(reply.message, note=" ".join(filter(None, (reply.message.note, left_out))))
    end_privately(tx, request, (first, *reply.more), "done", reply.about)
    requests.change(tx, request, text="", salt="", files="")
