"""Keeps a button from acting on anything but what its card showed, once the database has been put back.

A counted id, such as P-4, may then be given out again, while the cards of the lost time are still in chat. So
a button or form that bears one also bears the last log entry at its sending, and works only while the log has it.
"""

import re
from dataclasses import replace
from typing import Any

from bot.commands.context import RefusedWithButtons
from bot.messages import Button, Message, Reply
from storage import audit, orgs
from storage.database import Transaction
from storage.writer import AsyncDatabase

STAMP = "log entry"
HASH_LENGTH = 12
# Of proposals, rules, documents, exceptions, and projects with no job number. Every other id is random.
_COUNTED = re.compile(r"\b[PRDX]-\d+\b|-J\d{3,}\b", re.IGNORECASE)
_PROPOSAL = re.compile(r"P-\d+")

Args = dict[str, Any]


async def stamped(db: AsyncDatabase, message: Message, org: str, workspace: str = "") -> Message:
    """Call it after the commit of whatever the message shows. Most messages need no stamp, and cost no query."""
    form = message.form
    asks = form is not None and _needs_stamp(form.args, *(field.value for field in form.fields))
    if not (asks or any(_needs_stamp(button.args) for button in message.buttons)):
        return message
    stamp = {STAMP: await db.read(lambda tx: _last_entry(tx, org or orgs.of_workspace(tx, workspace)))}

    def on(button: Button) -> Button:
        return replace(button, args=button.args | stamp) if _needs_stamp(button.args) else button

    if form and asks:
        form = replace(form, args=form.args | stamp, source=form.source and on(form.source))
    return replace(message, buttons=tuple(map(on, message.buttons)), form=form)


async def stamped_reply(db: AsyncDatabase, reply: Reply, org: str, workspace: str) -> Reply:
    first, *more = [await stamped(db, message, org, workspace) for message in reply.messages]
    return replace(reply, message=first, more=tuple(more))


async def checked(db: AsyncDatabase, args: Args) -> Args:
    """A press's arguments without their stamp. A button that opens a form may have it in the form's arguments."""
    bare = {name: value for name, value in args.items() if name != STAMP}
    if STAMP in args and not await db.read(lambda tx: _is_logged(tx, str(args[STAMP]))):
        id = str(args.get("id", ""))
        raise RefusedWithButtons(
            "Nothing was done: Loadpath was put back to a backup that is older than that card.",
            "What the card shows may be gone, and its id may now mean something else. Look it up again first.",
            *([Button(f"Show today's {id}", "proposal", {"id": id})] if _PROPOSAL.fullmatch(id) else []),
        )
    if isinstance(inner := bare.get("args"), dict):
        bare["args"] = await checked(db, inner)
    return bare


def _needs_stamp(args: Args, *values: str) -> bool:
    return STAMP not in args and any(_bears_an_id(value) for value in (*args.values(), *values))


def _bears_an_id(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_bears_an_id, value.values()))
    return bool(_COUNTED.search(str(value)))


def _last_entry(tx: Transaction, org: str) -> str:
    head = audit.head(tx, org)
    return f"{org} {head.seq} {head.hash[:HASH_LENGTH]}"


def _is_logged(tx: Transaction, stamp: str) -> bool:
    found = re.fullmatch(r"(\S*) ([0-9]{1,9}) (\w+)", stamp)
    return found is not None and audit.hash_at(tx, found[1], int(found[2]))[:HASH_LENGTH] == found[3]
