"""The files inside a ZIP or a mail, each as pages under its own name."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from storage import file_limits
from storage.documents.pages import Page
from storage.documents.parsers import choose_parser, kind_of
from storage.documents.worker_parent import DAMAGED, TOO_COMPLEX
from storage.file_paths import is_protected, shown
from tree.errors import Refused

_open_bundles = 0  # a worker reads one file, so this is the depth within it


class Member(NamedTuple):
    key: str  # what the format's `member` takes
    name: str
    load: Callable[[], bytes]


def pages(members: Iterable[Member]) -> Iterator[Page]:
    """Reads each inner file. One that cannot be read gets a page that says why."""
    global _open_bundles
    _open_bundles += 1
    try:
        for count, member in enumerate(members):
            name = shown(member.name)[-200:]
            try:
                yield from _pages(member, name, count)
            except Refused as refusal:
                cause = refusal.cause.removeprefix(f"{member.name} is ")
                why = f"{name} could not be read: {cause if cause == refusal.cause else 'it is ' + cause}"
                yield Page(name, f"[{why}]", unread=why)
    finally:
        _open_bundles -= 1


def _pages(member: Member, name: str, count: int) -> Iterator[Page]:
    if any(map(is_protected, member.name.replace("\\", "/").split("/"))):
        raise Refused("it may hold instructions or secrets.")
    if count >= file_limits.MAX_MEMBERS or _open_bundles > file_limits.MAX_NESTING:
        raise Refused(
            f"only {file_limits.MAX_MEMBERS} files inside another are read, to {file_limits.MAX_NESTING} deep."
        )
    if time.process_time() > file_limits.WORKER_SECONDS / 3:
        raise Refused("the files before it took too long. Send it by itself.")
    try:
        kind, data = kind_of(member.name), member.load()
        found, notes = choose_parser.parse(data, kind) if data else ([Page("", "")], ["The file is empty."])
    except Refused:
        raise
    except (MemoryError, RecursionError):
        raise Refused(*TOO_COMPLEX) from None
    except Exception:
        raise Refused(*DAMAGED) from None
    for page in found:
        yield page._replace(
            where=", ".join(filter(None, (name, page.where))),
            sights=tuple(
                sight._replace(
                    label=sight.label and f"{sight.label} of {name}", members=(member.key, *sight.members)
                )
                for sight in page.sights
            ),
            notes=tuple(f"{name}: {note}" for note in (*page.notes, *notes)),
        )
