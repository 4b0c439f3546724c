"""Slack's markup for what people type, turned back into what they meant."""

import re

from bot.chat.markup import BOT, link, unaddressed
from storage.quotes import unmarked

_MARKUP = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_ENTITY = re.compile(r"&(lt|gt|amp);")
_CHARACTERS = {"lt": "<", "gt": ">", "amp": "&"}


def plain(text: str, bot_user: str) -> str:
    """Returns what somebody typed, without the mention that only addresses the bot."""
    return unaddressed(from_mrkdwn(text, bot_user))


def from_mrkdwn(text: str, bot_user: str) -> str:
    text = _MARKUP.sub(lambda match: meaning_of(match[1], match[2], bot_user), text)
    return unmarked(_ENTITY.sub(lambda match: _CHARACTERS[match[1]], text))


def meaning_of(target: str, label: str | None, bot_user: str) -> str:
    """Returns what `<target|label>` stands for."""
    if target.startswith("@"):
        return BOT if target[1:] == bot_user else f"@slack:{target[1:]}"
    if target.startswith("#"):
        return f"@channel:slack:{target[1:]}"
    if target.startswith("!subteam^"):
        return f"@group:slack:{target.partition('^')[2]}"
    if target.startswith("!"):
        return label or f"@{target[1:]}"
    return link(label or "", target)
