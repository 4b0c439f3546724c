"""Checks the Teams settings, and then the app itself if its extra is installed."""

from collections.abc import AsyncIterator

import aiohttp

from bot.programs.doctor.findings import Finding
from bot.programs.doctor.installation import Firm, check_workspace
from bot.settings import Settings, require_teams_sdk
from tree.errors import Refused


async def check_teams(
    settings: Settings, session: aiohttp.ClientSession, firms: list[Firm]
) -> AsyncIterator[Finding]:
    if missing := [name for name in settings.missing() if name.startswith("TEAMS_")]:
        yield Finding("Teams sign-in", f"Not set: {', '.join(missing)}.", "See docs/admins/teams.md.")
        return
    try:
        require_teams_sdk()
    except Refused as refusal:
        yield Finding("Teams SDK", refusal.cause, refusal.remedy)
        return
    from bot.programs.doctor.teams_app import check_app

    async for finding in check_app(settings, session):
        yield finding
    if not (firms or settings.teams_admin_ids or settings.uses_slack):
        remedy = "Set TEAMS_ADMIN_IDS to your Entra object id, or run `loadpath apply`."
        yield Finding("Teams admins", "Nobody can run `setup`.", remedy)
    for finding in check_workspace(f"teams:{settings.teams_tenant_id}", firms):
        yield finding
