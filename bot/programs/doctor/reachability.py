"""Whether the channels that the firm binds, and the people whom the bot must tell of faults, can be reached."""

import time
from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING

from bot.chat.platform import ChatError
from bot.json_object import Json
from bot.messages import counted, listed
from bot.programs.doctor.findings import Finding, skip_if_scope_missing, tried
from bot.programs.doctor.installation import Firm
from bot.settings import Settings
from bot.slack.api import Api
from bot.slack.directory import LOOKUPS_BEFORE_LISTING, SlackDirectory
from tree.errors import Refused
from tree.org import Org

if TYPE_CHECKING:
    from bot.teams.chat import TeamsChat

ACCOUNTS = "Correct the account in the firm file and apply it, or give the role to someone else."
LINK = "Whoever has a role on the other platform can send the bot `link`, to have it on both."


def bound(org: Org, platform: str) -> dict[str, str]:
    """Returns the channels of open nodes, each with its label. That of a closed project may well be archived."""
    return {
        binding.id: f"{binding.id} ({binding.home})"
        for binding in org.bindings
        if binding.id.startswith(f"{platform}:") and org.nodes[binding.home].state == "open"
    }


def admins(org: Org, platform: str) -> dict[str, str]:
    """Returns the accounts of the owners and admins, each with its label."""
    now = time.time()
    named = {g.principal for g in org.grants if g.role in ("owner", "admin") and g.live(now)}
    return {
        account: f"{account} ({person.id})"
        for person in filter(None, map(org.person, sorted(named)))
        for account in person.accounts
        if account.startswith(f"{platform}:") and not person.deactivated
    }


def check_platforms(settings: Settings, org: Org) -> Iterator[Finding]:
    used = {"slack": settings.uses_slack, "teams": settings.uses_teams}
    for platform in used:
        if not used[platform] and (channels := bound(org, platform)):
            found = (
                f"{platform.title()} is not set up, so nobody is answered in {listed([*channels.values()])}."
            )
            yield Finding("bound channels", found, f"See docs/admins/{platform}.md, or unbind them.")
    told = [platform for platform in used if admins(org, platform)]
    if told and not any(used[platform] for platform in told):
        found = f"No owner or admin of {org.key} has an account where the bot runs, so none hears of faults."
        yield Finding("admins", found, ACCOUNTS)


def check_roles(org: Org, platform: str) -> Iterator[Finding]:
    """Checks that somebody on the platform has a role. A firm that adds a second one starts with none there."""
    now = time.time()
    holders = {grant.principal for grant in org.grants if grant.role != "deny" and grant.live(now)}
    accounts = {account for person in filter(None, map(org.person, holders)) for account in person.accounts}
    if not any(f"{platform}:" in one for one in holders | accounts):
        found = f"Nobody in {platform.title()} has a role in {org.key}, so nobody there is answered."
        yield Finding(
            f"{platform.title()} roles",
            found,
            f"{LINK} Or run `loadpath --as OWNER grant PERSON member NODE`.",
        )


async def check_slack_reach(api: Api, identity: Json, firms: list[Firm]) -> AsyncIterator[Finding]:
    orgs = [org for org, workspaces in firms if f"slack:{identity['team_id']}" in workspaces]
    channels = {id: name for org in orgs for id, name in bound(org, "slack").items()}
    people = {id: name for org in orgs for id, name in admins(org, "slack").items()}
    for org in orgs:
        for finding in check_roles(org, "slack"):
            yield finding
    if channels:
        yield (await tried("Slack channels", _joined(api, channels)))._replace(shareable=False)
    if people:
        yield (await tried("Slack admins", _present(SlackDirectory(api, identity), people)))._replace(
            shareable=False
        )


async def _joined(api: Api, channels: dict[str, str]) -> str:
    """Checks that the bot is in each channel, by one listing: asking about each takes a minute for every fifty."""
    kinds = "public_channel,private_channel,mpim"
    pages = api.pages("users.conversations", "channels", types=kinds, limit=999)
    try:
        joined = {f"slack:{one['id']}": one.get("is_archived") async for page in pages for one in page}
    except ChatError as error:
        skip_if_scope_missing(error)
        raise
    causes, remedies = [], []
    if archived := [name for id, name in channels.items() if joined.get(id)]:
        causes.append(f"Archived: {listed(archived)}.")
        remedies.append("Unarchive or unbind what is archived.")
    if lost := [name for id, name in channels.items() if id not in joined]:
        causes.append(f"The bot is not in {listed(lost)}.")
        remedies.append(
            "Run `/invite @Loadpath` there. If the id is wrong or the channel archived, correct or unbind it."
        )
    if causes:
        raise Refused(" ".join(causes), " ".join(remedies))
    return f"The bot is in {counted(len(channels), 'bound channel')}."


async def _present(directory: SlackDirectory, people: dict[str, str]) -> str:
    lost = []
    try:
        if len(people) > LOOKUPS_BEFORE_LISTING:
            await directory.everyone()
    except ChatError as error:
        skip_if_scope_missing(error)
        raise
    for account, name in people.items():
        try:
            profile = await directory.profile(account)
        except ChatError as error:
            if error.code != "user_not_found":
                skip_if_scope_missing(error)
                raise
            lost.append(name)
        else:
            if profile.deactivated or profile.bot:
                lost.append(name)
    if lost:
        raise Refused(f"Slack has no active person for {listed(lost)}, so notices cannot arrive.", ACCOUNTS)
    return f"Slack knows {counted(len(people), 'account')} of owners and admins."


def check_teams_reach(chat: "TeamsChat", firms: list[Firm]) -> Iterator[Finding]:
    """Names the channels and admins that the bot has never seen. Teams tells it of them only in passing."""
    from bot.teams.package import PATH

    workspace, addresses = chat.workspace, chat.addresses
    if addresses.places:
        yield Finding("Teams events", "Teams has reached the bot before.", shareable=True)
    else:
        found = f"Only a real message can show that the Azure Bot's endpoint reaches {PATH}. Mention the bot."
        yield Finding("Teams events", found, skipped=True, shareable=True)
    for org, workspaces in firms:
        if workspace in workspaces:
            yield from check_roles(org, "teams")
    unseen = [
        name
        for org, workspaces in firms
        if workspace in workspaces
        for id, name in (bound(org, "teams") | admins(org, "teams")).items()
        if id not in addresses.places and id not in addresses.contacts
    ]
    found = f"The bot has not heard from {listed(unseen)}. Have them message it, or correct the ids."
    if unseen:
        yield Finding("Teams addresses", found, skipped=True)
