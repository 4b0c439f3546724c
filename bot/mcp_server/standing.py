"""Asks the chat platform whether a connection's person is still staff, since its events can be missed."""

import time

from bot.chat.platform import ChatError
from bot.commands.access.app_connections import end_guest
from bot.runtime import rosters
from bot.runtime.runtime import Runtime
from storage import orgs
from storage.app_connections import AppConnection
from tree.errors import Refused


async def is_staff(runtime: Runtime, connection: AppConnection) -> bool:
    """Goes by a recent profile, and ends the connections of a guest or a deactivated account.

    Raises `Refused` if the platform cannot say.
    """
    account = connection.account
    try:
        profile = await runtime.chats.directory(account).recent_profile(account)
    except ChatError as error:
        raise Refused(f"I cannot check your chat account just now ({error}).", "Try again.") from error
    if profile.deactivated:
        org = await runtime.db.read(lambda tx: orgs.load(tx, connection.org))
        await rosters.set_deactivated(runtime, org, account, True)
    elif profile.outsider:
        await runtime.db.write(lambda tx: end_guest(tx, connection.org, account, time.time()))
    return not (profile.deactivated or profile.outsider)
