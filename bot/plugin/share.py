"""Looks at the share for the plugin, through the guard of Loadpath's own file tools.

Those tools leave out what is another project's. Claude Code's leave nothing out, so their whole call is refused.
"""

import time
from collections.abc import Iterable
from typing import NamedTuple

from bot.commands.slow import SlowContext
from storage.documents.parsers import kind_of
from storage.folders.for_node import folder_of
from storage.folders.project import Found, ProjectFolder, Stray
from storage.folders.restricted.paths import Shut
from storage.restricted_documents import ShutDocument
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org

MAX_SECONDS = 5  # the plugin waits for 8
UNCHECKED = (
    "That could not be checked on the share. Try again, or use files_read or files_search, which say why. "
    "If the job's folder was moved or renamed, a lead can run `scan`."
)
TOO_MUCH = "That folder holds too much to check. Search a folder inside it, or use files_search."
_AS_TEXT = ("text", "delimited", "html", "eml", "rtf")  # the kinds of file that Grep looks into


class Look(NamedTuple):
    """A place that a call reaches, by the names that lead to it from the project's folder."""

    parts: tuple[str, ...]
    refusal: str  # if another project's is there
    levels: float = 0  # of folders, whose names it shows
    reads: bool = False  # it shows what the files hold


def refusal_of(threads: SlowContext, org: Org, project: Node, looks: Iterable[Look]) -> str:
    """Empty if all is the project's own. It blocks, and its words name no file, since they are logged."""
    deadline = time.monotonic() + MAX_SECONDS
    for look in looks:
        try:
            folder = folder_of(org, project, threads.secret_of)
            documents = threads.restricted_documents(org, project) if look.reads else None
            for found in folder.unfiltered(look.parts, look.levels):
                is_below = len(found.parts) > len(look.parts)
                if is_below and time.monotonic() > deadline:
                    return TOO_MUCH
                if documents and found.entry.kind == "file" and documents.exist:
                    data = _searched(folder, found) if is_below else folder.read(found).data
                    documents.check(found.path, data, as_text=is_below)
        except (Shut, Stray, ShutDocument):
            return look.refusal
        except Refused:
            return UNCHECKED
    return ""


def _searched(folder: ProjectFolder, found: Found) -> bytes:
    """A file's bytes, if a search of its folder would look at them."""
    try:
        is_text = kind_of(found.entry.name) in _AS_TEXT
    except Refused:  # a drawing or a video
        is_text = False
    return folder.read(found).data if is_text else b""
