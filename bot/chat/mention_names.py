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
            return await _group(chat, org, who)
        profile = await chat.profile(who)
    except ChatError:
        return org.name_of(who)
    return profile.name + (
        " (a bot)" if profile.bot else " (from outside the firm)" if profile.outsider else ""
    )


def with_names(text: str, names: Mapping[str, str]) -> str:
    """A channel's name needs no `@`, and a Slack group's comes with one."""

    def named(who: str) -> str:
        return names[who] if who.startswith("channel:") else f"@{names[who].removeprefix('@')}"

    return MENTION.sub(lambda match: named(match[1]), text)


async def _group(chat: Chat, org: Org, who: str) -> str:
    """The platforms show a private channel's name only to its members, and others may read the answer."""
    if who.startswith("channel:"):
        audience = await chat.audience(who.removeprefix("channel:"))
        return "a private channel" if audience.private else f"#{audience.name}"
    return (org.rosters.get(who) or await chat.roster(who)).name or who
