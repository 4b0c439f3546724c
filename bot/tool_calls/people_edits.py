"""Shows Claude what people changed in a document's files, so that its next revision does not undo that."""

from typing import NamedTuple

from bot.commands.deliverables.file_edits import DIFFED_LINES, MAX_SUBMITTED_BYTES, line_changes, lines_of
from bot.commands.slow import SlowContext
from bot.source_checks.value_sources import Sighting, numbers_in
from bot.tags import file_text
from storage import blobs, deliverables, reviews
from storage.database import Transaction
from storage.deliverables import Filing
from storage.documents.writers.content import Cover
from storage.requests import Request
from tree.errors import Refused
from tree.org import Org

MAX_CHARACTERS = 30_000  # of one file's changes
MAX_REVISIONS = 10  # of one document
KEEP_THEM = (
    "People edited these documents' files by hand, as follows, oldest first. Code carries none of that over. "
    "If you revise one, put each edit into the field that it belongs to, unless a later revision or message "
    "changed it on purpose. Say in your note which edits you could not keep."
)


class Version(NamedTuple):
    """A revision's draft, as Loadpath keeps it."""

    cover: Cover
    submitted: bool
    filing: Filing
    data: bytes


class Edited(NamedTuple):
    text: str
    numbers: set[Sighting]  # those that a person put in


def versions_in(tx: Transaction, request: Request) -> list[list[Version]]:
    """For each document of the request's kind in its thread, its drafts since values were last accepted."""
    documents = []
    for latest in deliverables.in_thread(tx, request.org, request.channel, request.thread, request.task):
        if latest.node != request.node:
            continue
        versions: list[Version] = []
        for one in (one for one in deliverables.lineage(tx, latest) if one.number):
            if not (draft := deliverables.filings_of(tx, one.id).get("draft")):
                break  # erased
            data = blobs.get(tx, draft.org, draft.sha256)
            versions.insert(0, Version(one.body.cover, not one.body.evaluation, draft, data))
            settled = one.body.evaluation and reviews.of(tx, one.id).state == "accepted"
            if settled or len(versions) == MAX_REVISIONS:
                break
        documents.append(versions)
    return documents


def edits_in(slow_ctx: SlowContext, org: Org, node: str, versions: list[Version]) -> list[Edited]:
    """What each submitted file changed, and what was changed in each filed draft. It blocks."""
    found = []
    for one, following in zip(versions, [*versions[1:], None], strict=False):
        name = f"{one.cover.number}, revision {one.cover.revision}"
        changes: list[tuple[str, str]] = []
        if following and following.submitted:
            changes = _changes(slow_ctx, one, following.filing.name, following.data)
            title = f"Edits to {name}, submitted by {following.cover.made_by}"
            found.append(_edited(title, changes, f"{following.cover.revision} {following.cover.date}"))
        if not one.filing.filed:
            continue
        try:
            folder = slow_ctx.folder(org, org.nodes[node])
            now = folder.read(one.filing.path, MAX_SUBMITTED_BYTES).data
        except Refused:
            continue  # the next revision's card says that it could not be read
        if now != one.data:
            others = [
                change for change in _changes(slow_ctx, one, one.filing.name, now) if change not in changes
            ]
            if others:
                found.append(_edited(f"Edits to {name}, in the project's folder", others, ""))
    return found


def _changes(slow_ctx: SlowContext, version: Version, name: str, data: bytes) -> list[tuple[str, str]]:
    try:
        old, new = lines_of(slow_ctx, version.filing.name, version.data), lines_of(slow_ctx, name, data)
    except Refused as refusal:
        return [("Not compared", refusal.cause)]
    if max(len(old), len(new)) > DIFFED_LINES:
        return [("Not compared", "It is too long.")]
    return line_changes(old, new)


def _edited(title: str, changes: list[tuple[str, str]], stamp: str) -> Edited:
    """Words a file's changes. A number that an edited line had, or that Loadpath stamped, is not the person's."""
    text = "\n".join(f"{mark}: {line}" for mark, line in changes)
    if len(text) > MAX_CHARACTERS:
        text = f"{text[:MAX_CHARACTERS]}\n(The rest is left out, for length.)"
    had = numbers_in([stamp, *(line for mark, line in changes if mark == "Removed")])
    added = numbers_in(line for mark, line in changes if mark == "Added")
    old = {one.number for one in had}
    return Edited(file_text(title, text), {one for one in added if one.number not in old})
