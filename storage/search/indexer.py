"""Brings the index up to date with projects' folders and accepted answers. Call it outside any transaction."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256

from storage.database import Database
from storage.document_numbers import note_seen
from storage.documents.reader import Reader
from storage.folders.backends.remembered import save_listings
from storage.folders.changes import Changes, changes_in, stamp_of
from storage.folders.project import Found, ProjectFolder
from storage.search import accepted
from storage.search.contents import Contents, Stopped, edition, kind_for
from storage.search.schedule import LATE_SECONDS, interval_of
from storage.search.store import Busy, File, Index, Known
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org

PROJECTS_AT_ONCE = 200
PAGES_AT_ONCE = 200
SECONDS_BETWEEN_WRITES = 2
FRESH_SECONDS = 60


@dataclass(frozen=True)
class Sources:
    """Where an org's files and answers are read from."""

    database: Database
    reader: Reader
    org: Org
    folder: Callable[[Node], ProjectFolder]


@dataclass(slots=True)
class Followed:
    changes: Changes
    waiting: int = 0  # files that there was no time for


@dataclass
class Indexer:
    """It stops between files once `stop` says so, and what it has done by then is kept.

    OCR is slow, so only one with `ocr` does it. One that is `asked` also tries again the files that failed.
    One with `tables` also gets large spreadsheets ready for queries, which a search has no time for.
    """

    index: Index
    sources: Sources
    stop: Callable[[], bool] = lambda: False
    ocr: bool = False
    asked: bool = False
    tables: bool = False
    progress: Callable[[int, int], None] = lambda done, total: None  # in projects
    indexed: int = 0
    removed: int = 0
    suspects: set[tuple[str, str]] = field(
        default_factory=set
    )  # project and path: changed, whatever is listed

    def follow(self, keys: Sequence[str], top: str = "") -> dict[str, Followed]:
        """Follows all that is at or below `top` in each project. Those that it did not get to are left out."""
        followed: dict[str, Followed] = {}
        org = self.sources.org
        for start in range(0, len(keys), PROJECTS_AT_ONCE):
            some, began = keys[start : start + PROJECTS_AT_ONCE], time.time()
            since = time.monotonic()  # they share one reading of a feed of changes
            with self.index.transaction() as tables:
                known = tables.files(org.key, some)
            with self.sources.database.transaction(writes=False) as tx:
                answers = accepted.ids_in(tx, org.key, some)
            for key in some:
                if followed and self.stop():
                    break
                followed[key] = self._follow(org.nodes[key], known[key], answers[key], top, since)
                self.progress(len(followed), len(keys))
            if not top:
                self._mark({key: followed[key] for key in some if key in followed}, began)
            if self.stop():
                break
        if self.asked:
            save_listings()
        return followed

    def _mark(self, followed: Mapping[str, Followed], began: float) -> None:
        """Notes how far each project has got. Most searches find nothing new, and so write nothing."""
        org, alike = self.sources.org, dict[tuple[int, int, int], list[str]]()
        with self.index.transaction() as tables:
            projects = tables.projects(org.key, list(followed))
        noted = {
            one.key: (one.waiting, one.unlisted) for one in projects if one.checked > began - FRESH_SECONDS
        }
        for key, one in followed.items():
            if one.changes.whole and (progress := (one.waiting, len(one.changes.unlisted))) != noted.get(key):
                alike.setdefault((*progress, interval_of(org, org.nodes[key])), []).append(key)
        for (waiting, unlisted, interval), keys in alike.items():
            late = began + interval + LATE_SECONDS
            with suppress(Busy), self.index.transaction(writes=True) as tables:
                tables.mark(org.key, keys, checked=began, late=late, waiting=waiting, unlisted=unlisted)

    def _follow(
        self, project: Node, known: Mapping[str, Known], answers: set[str], top: str, since: float
    ) -> Followed:
        contents = Contents(self.sources.reader, self.ocr, self.stop, self.tables)
        stamps = {
            path: self._stamp(project, path, one) for path, one in known.items() if one.kind != "accepted"
        }
        try:
            folder = self.sources.folder(project) if project.folder else None
            changes = (
                changes_in(folder, stamps, top, self.stop, since) if folder else Changes(gone=list(stamps))
            )
        except Refused as refusal:
            folder, changes = None, Changes(unlisted=[refusal.cause])
        paths = [*(found.path for found in changes.changed), *changes.gone]
        note_seen(self.sources.database, self.sources.org, project, paths)
        held = {path: one for path, one in known.items() if one.kind == "accepted"}
        gone = [*changes.gone, *(held.keys() - answers)]
        work = [
            partial(self._answer, contents, project, id)
            for id in sorted(answers)
            if id not in held or not self._stamp(project, id, held[id])
        ]
        if folder:
            changed = sorted(
                changes.changed, key=lambda one: (kind_for(one.path) == "picture", one.entry.size)
            )
            work += [partial(self._file, contents, folder, found) for found in changed]
        return Followed(changes, self._write(project, work, gone, known) if work or gone else 0)

    def _stamp(self, project: Node, path: str, known: Known) -> str:
        """The file's stamp when it was read. Empty if it is to be read again in any case."""
        again = {"always": True, "ocr": self.ocr, "asked": self.asked}.get(known.retry)
        made_by, _, stamp = known.stamp.partition(" ")
        return "" if again or made_by != edition() or (project.key, path) in self.suspects else stamp

    def _write(
        self, project: Node, work: Sequence[Callable[[], File]], gone: list[str], known: Mapping[str, Known]
    ) -> int:
        """Reads outside the index's lock, and writes a little at a time. Returns how many files are left."""
        org, left = self.sources.org.key, len(work)
        with suppress(Busy):
            for batch in self._batches(work):
                files = [one for one in batch if not _failed_alike(one, known.get(one.path))]
                if files or gone:
                    with self.index.transaction(writes=True) as tables:
                        tables.put(org, project.key, self._unerased(project, files), gone)
                        tables.mark(org, [project.key], waiting=left - len(batch))
                self.indexed += len(files)
                self.removed += len(gone)
                left, gone = left - len(batch), []
        return left

    def _unerased(self, project: Node, files: list[File]) -> list[File]:
        """Asked under the index's lock, so an erasure either shows here or cleans up after this write."""
        if not any(one.kind == "accepted" for one in files):
            return files
        with self.sources.database.transaction(writes=False) as tx:
            ids = accepted.ids_in(tx, self.sources.org.key, [project.key])[project.key]
        return [one for one in files if one.kind != "accepted" or one.path in ids]

    def _batches(self, work: Sequence[Callable[[], File]]) -> Iterator[list[File]]:
        batch: list[File] = []
        since = time.monotonic()
        for read in work:
            if self.stop():
                break
            try:
                batch.append(read())
            except Stopped:
                break
            is_full = sum(len(one.pages) for one in batch) >= PAGES_AT_ONCE
            if is_full or time.monotonic() > since + SECONDS_BETWEEN_WRITES:
                yield batch
                batch, since = [], time.monotonic()
        yield batch

    def _file(self, contents: Contents, folder: ProjectFolder, found: Found) -> File:
        entry = found.entry
        listed = File(found.path, kind_for(found.path), entry.modified, f"{edition()} {stamp_of(entry)}")
        return contents.of_file(listed, entry.size, lambda: folder.read(found).data)

    def _answer(self, contents: Contents, project: Node, id: str) -> File:
        with self.sources.database.transaction(writes=False) as tx:
            answer = accepted.get(tx, self.sources.org.key, project.key, id)
        listed = File(id, "accepted", answer.at if answer else 0, f"{edition()} accepted")
        if answer is None:
            return listed
        return contents.of_answer(
            listed._replace(sha256=sha256(answer.text.encode()).hexdigest()), answer.text
        )


def _failed_alike(file: File, known: Known | None) -> bool:
    return file.retry == "always" and known == Known(file.stamp, file.kind, file.problem, file.retry)
