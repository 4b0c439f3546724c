"""Turns the ids of the people, groups and channels that a text mentions into their names."""

from collections.abc import Mapping

from bot.chat.platform import MENTION, Chat, ChatError
from tree.org import Org
from tree.people import is_group


async def name_of(chat: Chat, org: Org, who: str) -> str:
    if not MENTION.fullmatch(f"@{who}"):
        return org.name_of(who)
    try:
        if is_group(who):
            return await _group_name(chat, org, who)
        profile = await chat.directory.profile(who)
    except ChatError:
        return org.name_of(who)
    if profile.bot:
        return f"{profile.name} (a bot)"
    return f"{profile.name} (from outside the firm)" if profile.outsider else profile.name


def with_names(text: str, names: Mapping[str, str]) -> str:
    """Replaces each mention by its name. A channel's needs no `@`, and a Slack group's comes with one."""

    def named(who: str) -> str:
        return names[who] if who.startswith("channel:") else f"@{names[who].removeprefix('@')}"

    return MENTION.sub(lambda match: named(match[1]), text)


async def _group_name(chat: Chat, org: Org, who: str) -> str:
    """Names a group or a channel. A private channel stays unnamed, since others may read the answer."""
    if who.startswith("channel:"):
        audience = await chat.audience(who.removeprefix("channel:"))
        return "a private channel" if audience.private else f"#{audience.name}"
    return (org.rosters.get(who) or await chat.directory.roster(who)).name or who
