"""Checks of the settings file, the database, the job folders and the accounts that are not Claude's."""

import os
import stat
import time
from collections.abc import Iterator
from typing import NamedTuple

from bot.mcp_client import list_once
from bot.messages import counted, listed
from bot.programs.doctor.findings import Finding
from bot.settings import FILE_NAME, Settings
from storage import orgs, refused_features
from storage.database import Database
from storage.folders.for_node import listing_of
from storage.vault import Unreadable
from tree.errors import Refused
from tree.grant_limits import owners
from tree.org import Org
from tree.service_accounts import STORAGE, Identity


class Firm(NamedTuple):
    org: Org
    workspaces: list[str]


def check_settings_file(settings: Settings) -> Iterator[Finding]:
    path = settings.loadpath_home / FILE_NAME
    if os.name == "posix" and path.exists() and stat.S_IMODE(path.stat().st_mode) & 0o077:
        yield Finding("settings", f"Other users can read {path}.", f"Run `chmod 600 {path}`.")
    if names := settings.overridden():
        found = f"The environment's {listed(names)} is used, and not the different one saved in {path}."
        remedy = f"Run `unset {' '.join(names)}`. Or, if the environment is right, delete the saved line."
        yield Finding("settings", found, remedy)


def load_firms(database: Database) -> list[Firm]:
    """Loads every org, in a write transaction to show that one can be had."""
    with database.transaction() as tx:
        return [Firm(orgs.load(tx, key), orgs.workspaces_of(tx, key)) for key in orgs.keys(tx)]


def check_firms(firms: list[Firm]) -> Iterator[Finding]:
    keys = [firm.org.key for firm in firms]
    held = f"holds {listed(keys)}" if firms else "is empty: run `/loadpath setup` or `loadpath apply`"
    headline = "" if firms else "Not ready: no firm is set up. Run `/loadpath setup` or `loadpath apply`."
    yield Finding("database", f"It can be written, and {held}.", headline=headline)
    for org, _ in firms:
        if not owners(org, time.time()):
            remedy = f"Run `loadpath grant PERSON owner {org.key}`."
            yield Finding("owner", f"{org.key} has no active owner.", remedy)


def check_fallbacks(database: Database) -> Iterator[Finding]:
    with database.transaction(writes=False) as tx:
        off = refused_features.switched_off(tx, time.time())
    if off:
        found = f"These were refused, so the bot does without: {'; '.join(off)}. `doctor --live` tries them."
        yield Finding("fallbacks", found)


def check_workspace(workspace: str, firms: list[Firm]) -> Iterator[Finding]:
    platform = workspace.partition(":")[0]
    claimed = [id for firm in firms for id in firm.workspaces if id.startswith(f"{platform}:")]
    binds = any(binding.id.startswith(f"{platform}:") for firm in firms for binding in firm.org.bindings)
    if (claimed or binds) and workspace not in claimed:
        remedy = f"Add {workspace} to `workspaces` in the firm file and apply it, or use the right token."
        yield Finding("workspace", f"The token is for {workspace}, which no org lists.", remedy)


def open_secret(database: Database, org: Org, held: Identity) -> str:
    try:
        with database.transaction(writes=False) as tx:
            return tx.vault.open(tx, org.key, held)
    except Unreadable as missing:
        raise Refused(
            f"{missing.reference} cannot be read.", "Provide it, or set the account again."
        ) from None


async def check_account(database: Database, org: Org, held: Identity) -> Finding:
    check = f"{held.service} account"
    try:
        key = open_secret(database, org, held)
        if held.service == STORAGE:
            return Finding(check, "Its secret opens. The folders are tried below.", of=held.home)
        tools = await list_once(org.connectors[held.service], key)
        return Finding(check, f"It is accepted, and offered {counted(len(tools), 'tool')}.", of=held.home)
    except Refused as refusal:
        remedy = refusal.remedy or "Check the network and its address."
        return Finding(check, refusal.cause, remedy, of=held.home)


def check_folders(database: Database, org: Org) -> Iterator[Finding]:
    for line in (line for line in org.children(org.root, "line") if line.storage_root):
        listing, root = listing_of(org, line, database.secret_of), line.storage_root
        if listing.status != "ok":
            remedy = f"Mount it, or correct the storage_root of {line.key}."
            yield Finding("folder", f"{root} cannot be read. {listing.problem}", remedy)
        elif not listing.jobs:
            remedy = "Run `loadpath scan --dry-run`."
            yield Finding("folder", f"No folder in {root} fits {line.key_pattern}.", remedy)
        else:
            jobs = counted(len(listing.jobs), "job folder")
            yield Finding("folder", f"{root} can be read, and holds {jobs}.")
