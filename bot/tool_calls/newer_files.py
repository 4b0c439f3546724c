"""Decides, for every file tool, whether the thread has since been given a different file of the same name.

The older file may be an attachment, a file that was posted with an answer, or one in any project's folder. Claude is
told as it opens one, and the card is told if the answer rests on it all the same.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

from bot.messages import listed
from bot.tools.base import Result
from bot.tools.files import ReadFile
from bot.tools.projects import ReadProject
from bot.tools.query_rows import TITLE
from storage.documents.writers.pictures import is_photo
from storage.file_paths import shown
from storage.passages import Quotation
from storage.query_runs import QueryRun
from storage.requests import Attachment
from storage.tool_journal import Journal
from tree.errors import Refused
from tree.keys import fold
from tree.times import Instant

if TYPE_CHECKING:
    from bot.tool_calls.workspace import Workspace

# What a computer adds to the name of a second download or a copy.
_COPY = re.compile(r"(?: ?\([0-9]{1,2}\)| - copy| copy(?: [0-9]{1,2})?){1,5}(?=\.[^.]*$|$)")
_FIRST_ROWS = re.compile(r"\s*(?:select\s+\*\s+)?from\s+\S+\s+limit\s+[0-9]\s*;?\s*", re.IGNORECASE)


class Use(IntEnum):
    """How far an answer rests on a file."""

    NONE = 0
    GLANCED = 1  # a search's hit, or a table's first rows
    OPENED = 2  # read, queried or cited
    COPIED = 3  # its rows fill a posted file or a document's table


class Used(NamedTuple):
    name: str  # as `Passage.name`
    sha256: str
    use: Use


class NewerFiles:
    """One request's view of its thread's attachments. `sent_at` has when each was last attached, by its path."""

    def __init__(self, attachments: Mapping[str, Attachment], sent_at: Mapping[str, Instant]) -> None:
        self._sent_at = {fold(path): at for path, at in sent_at.items()}
        # Photos share names by chance.
        self._keys = {
            fold(path): _key(one.name) for path, one in attachments.items() if not is_photo(one.name)
        }
        self._named: dict[str, list[str]] = {}
        for path in attachments:
            if key := self._keys.get(fold(path)):
                self._named.setdefault(key, []).append(path)
        self._digests: dict[str, str] = {}

    def told(self, workspace: "Workspace", result: Result) -> Result:
        """A tool's result, with a remark on each older file in it."""
        files = dict.fromkeys((one.name, one.sha256) for one in result.passages)
        remarks = [
            f"[{shown(name)} may be out of date: a different file of that name was sent later, as "
            f"{' and '.join(newer)}. Use that, unless the person means the older one. To compare them, open both.]"
            for name, digest in files
            if (newer := self._newer(workspace, name, digest))
        ]
        return result._replace(text="\n".join([*remarks, result.text]).strip()) if remarks else result

    def may_concern(self, used: Iterable[Used]) -> bool:
        """Whether `warnings` has anything to look into. It goes by names alone, and fetches nothing."""
        return any(self._latest(one.name) for one in used)

    def warnings(self, workspace: "Workspace", used: Sequence[Used]) -> list[str]:
        """For the card: each older file on which the answer rests further than on the newer."""
        least = min(Use.OPENED, max(one.use for one in used))  # a glance counts if there is nothing more
        said = []
        for name, digest, use in dict.fromkeys(one for one in used if one.use >= least):
            if not (newer := self._newer(workspace, name, digest)):
                continue
            paths, digests = {*map(fold, newer)}, {self._digest(workspace, path) for path in newer}
            uses = (one.use for one in used if fold(one.name) in paths or one.sha256 in digests)
            if use > max(uses, default=Use.NONE):
                said.append(
                    f"This rests on {shown(name)[:200]}, and not on {listed(newer)}, "
                    "which was sent later under the same name."
                )
        return list(dict.fromkeys(said))

    def _latest(self, name: str) -> list[str]:
        """The last attachments of this file's name, unless it is one of them. A message can have several."""
        key = self._keys.get(fold(name)) or _key(name.rpartition("/")[2].rpartition(": ")[2])
        paths = self._named.get(key, [])
        last = max((self._sent_at[fold(path)] for path in paths), default=0)
        latest = [path for path in paths if self._sent_at[fold(path)] == last]
        return [] if fold(name) in map(fold, latest) else latest

    def _newer(self, workspace: "Workspace", name: str, digest: str) -> list[str]:
        if not (latest := self._latest(name)):
            return []
        if fold(name) not in self._sent_at and workspace.saved_at(name) > self._sent_at[fold(latest[0])]:
            return []
        return [] if any(self._digest(workspace, path) == digest for path in latest) else latest

    def _digest(self, workspace: "Workspace", path: str) -> str:
        """Empty for a file that cannot be fetched, which so counts as different."""
        if path not in self._digests:
            try:
                self._digests[path] = sha256(workspace.files.read(path)[1]).hexdigest()
            except Refused:
                self._digests[path] = ""
        return self._digests[path]


def own_work(
    journal: Journal, quotations: Iterable[Quotation], queries: Sequence[QueryRun], filled: Collection[str]
) -> Iterator[Used]:
    """What this request's own calls and citations used. What was read unasked, or repeated, is not among it.

    `queries` are all that Claude was shown, and `filled` the ids of those that fill a document's tables.
    """
    for step in journal.steps:
        is_queried = step.query and not _FIRST_ROWS.fullmatch(step.query.sql)
        use = Use.OPENED if is_queried or step.tool in (ReadFile.name, ReadProject.name) else Use.GLANCED
        yield from (Used(one.name, one.sha256, use) for one in step.passages)
    cited = [one for one in quotations if one.claim and one.sha256]
    yield from (Used(one.name, one.sha256, Use.OPENED) for one in cited)
    for run in queries:
        is_copied = run.file or run.id in filled
        if is_copied or any(one.where.endswith(f"{TITLE} {run.id}") for one in cited):
            use = Use.COPIED if is_copied else Use.OPENED
            yield from (Used(one.path, one.sha256, use) for one in run.tables)


def _key(name: str) -> str:
    return _COPY.sub("", fold(name).replace("_", " "))
