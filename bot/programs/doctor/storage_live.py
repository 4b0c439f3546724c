"""The live test of each storage: its feed of changes, and a small file that is filed, read and removed."""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from bot.programs.doctor.findings import Finding
from storage.folders.backends.base import Backend, Parts, trouble
from storage.folders.backends.kinds import open_backend
from storage.folders.for_node import SecretOf, storage_options
from storage.folders.restricted.paths import walls_of
from storage.folders.time_limit import in_time
from storage.folders.way_in import require_own
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org
from tree.service_accounts import STORAGE

TEXT = b"A test by `loadpath doctor --live`. It can be deleted.\n"
REMEDY = "Check the storage_root, and its account's permissions: see docs/admins/drives.md."


def places(org: Org) -> list[Node]:
    """Each line that has storage, and each project that reaches its folder with an account of its own."""
    holders = (org.nodes[held.home] for held in org.identities if held.service == STORAGE)
    lines = [line for line in org.children(org.root, "line") if line.storage_root]
    return lines + [node for node in holders if node.kind == "project" and node.folder]


def try_storage(org: Org, secret_of: SecretOf) -> Iterator[Finding]:
    """Their text names no file or address, so a report may hold it."""
    for node in places(org):
        line, blank = org.folder_line(node), Finding("storage", "", of=node.key, shareable=True)
        root, parts = line.storage_root if line else "", node.folder.split("/") if node.folder else []
        try:
            backend = open_backend(root, storage_options(org, node, secret_of))
            run = partial(in_time, root, node.folder)
            entries = run(partial(backend.entries, parts))
            if line and parts:
                require_own(backend, walls_of(org), line, node, entries)
            findings = [*run(partial(_feed, backend)), run(partial(_filing, backend, parts))]
        except Refused as refusal:
            findings = [blank._replace(found=refusal.cause, remedy=refusal.remedy or REMEDY, shareable=False)]
        except OSError as error:
            findings = [blank._replace(found=f"It failed: {trouble(error)}.", remedy=REMEDY)]
        yield from (one._replace(of=node.key) for one in findings)


def _feed(backend: Backend) -> list[Finding]:
    finding = Finding("storage changes", f"{backend.label} tells what has changed.", shareable=True)
    try:
        return [finding] if backend.check_feed() else []
    except (PermissionError, FileNotFoundError):
        found = (
            f"{backend.label} does not tell this account what has changed, so each scan lists every folder."
        )
        return [finding._replace(found=found, limited=True)]


def _filing(backend: Backend, parts: Parts) -> Finding:
    finding, name = (
        Finding("storage filing", "", shareable=True),
        f".loadpath-test #{secrets.token_hex(4)} 9%é",
    )
    try:
        backend.create(parts, (name,), TEXT)
    except OSError as error:
        found = (
            f"A test file could not be written: {trouble(error)}. If so in job folders too, nothing is filed."
        )
        return finding._replace(found=found, limited=True)
    try:
        with suppress(FileExistsError):
            backend.create(parts, (name,), b"This must not be written.")
        listed = [entry for entry in backend.entries(parts) if entry.name == name]
        kept = len(listed) == 1 and backend.read((*parts, name), 1_000) == TEXT
        link = " It had a link." if backend.link((*parts, name)) else ""
    finally:
        left = _removal(backend, (*parts, name))
    if not kept:
        found = f"A test file was overwritten, or was not listed as written.{left}"
        return finding._replace(found=found, remedy="Do not file here: the storage may lose a document.")
    return finding._replace(
        found=f"A test file was filed, not overwritten, and read.{link}{left}", limited=bool(left)
    )


def _removal(backend: Backend, parts: Parts) -> str:
    try:
        backend.remove(parts)
    except OSError as error:
        return f" It could not be removed ({trouble(error)}), so delete .loadpath-test… by hand."
    return ""
