"""One loop's way to the project's folder and the thread's attachments: what it has read, and what more fits."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from bot.tools.base import Result
from bot.tools.unread_pages import Gaps
from storage import file_limits
from storage.attachment_names import ATTACHED
from storage.passages import Passage
from storage.requests import Attachment
from storage.search.values import HITS, Query, Results
from tree.errors import Refused
from tree.keys import fold

if TYPE_CHECKING:
    from storage.documents.reader import Reader, Reading, Room
    from storage.folders.project import ProjectFolder

POSTED = f"{ATTACHED}posted-"  # then a number, a slash and the name of a file that an answer came with
NOT_THERE = ("has no folder.", "is not in the project's folder.")
# Bedrock takes 20 MB in a request, and 100 PDF pages on the smallest models. Every call of a loop repeats all of it.
MAX_MEDIA_BYTES = 13 * file_limits.MB  # a third more as base64
MAX_PICTURES = 100
# Past this many, a page that has text is attached only if Claude asks: each costs 2,000 tokens.
MAX_UNASKED = 40
MAX_CHARACTERS = 320_000


@dataclass
class FileAccess:
    reader: "Reader"
    folder: Callable[[], "ProjectFolder"]
    search_project: Callable[[Query], Results] | None  # none for a question about no project
    download: Callable[[Attachment], bytes]
    attached: dict[str, Attachment]
    timezone: str
    read_posted: Callable[[str], tuple[str, bytes]]
    doubts_of_posted: Callable[[str], list[str]]  # by the file's SHA-256
    gaps: Gaps = field(default_factory=Gaps)
    sent: set[str] = field(default_factory=set)  # the names of the files made for the answer
    characters: int = 0
    pictures: int = 0
    media_bytes: int = 0

    def attachment(self, path: str) -> Attachment | None:
        return next((one for known, one in self.attached.items() if fold(known) == fold(path)), None)

    def read(self, path: str) -> tuple[str, bytes]:
        """The name and bytes of an attachment, of a file that was posted with an answer, or of one in the folder."""
        if attachment := self.attachment(path):
            return path, self.download(attachment)
        if fold(path).startswith(POSTED):
            return self.read_posted(path)
        try:
            return self.folder().read(path)
        except Refused as refusal:
            if fold(path).startswith(ATTACHED) and refusal.cause.endswith(NOT_THERE):
                raise Refused(f"{path} is not attached to any message that is now in this thread.") from None
            raise

    def search(self, query: Query) -> Results:
        """Searches the attachments and the project, or whichever of them the query's folder names."""
        from storage.search.searcher import search_files

        top = f"{fold(query.folder).rstrip('/')}/" if query.folder else ""
        named = {path: one for path, one in self.attached.items() if f"{fold(path)}/".startswith(top)}
        readers = {path: partial(self.download, one) for path, one in named.items()}
        parts = [search_files(self.reader, readers, query)] if named else []
        if self.search_project and not (top and named):
            parts.append(self.search_project(query))
        if not parts:
            raise Refused("Only a project has files, and this question is about none.")
        in_turn = chain.from_iterable(zip_longest(*(part.hits for part in parts)))
        gaps = [gap for part in parts for gap in part.gaps]
        return Results([hit for hit in in_turn if hit][:HITS], sum(part.files for part in parts), gaps)

    def take_in(self, other: "FileAccess") -> bool:
        """Adds what was read with all the room to itself, if the room that is left here would have done too."""
        characters, pictures = self.characters + other.characters, self.pictures + other.pictures
        media_bytes = self.media_bytes + other.media_bytes
        if characters > MAX_CHARACTERS:
            return False
        if other.pictures and (pictures > min(MAX_PICTURES, MAX_UNASKED) or media_bytes > MAX_MEDIA_BYTES):
            return False
        self.characters, self.pictures, self.media_bytes = characters, pictures, media_bytes
        self.gaps.take_in(other.gaps)
        return True

    def room(self) -> "Room":
        from storage.documents.reader import Room  # most requests touch no file

        return Room(
            MAX_PICTURES - self.pictures, MAX_MEDIA_BYTES - self.media_bytes, MAX_UNASKED - self.pictures
        )

    def pages(self, path: str, reading: "Reading", project: str = "") -> Result:
        """Makes a tool's result of the pages that were read. `project` is the key of another project."""
        passages = []
        for number, where, note, text, picture in reading.parts:
            if picture:  # any words that it has are a scanner's guess, so they are not there to be quoted
                note, text = f"{note}\n{text}".strip(), ""
            passages.append(Passage(project, path, number, text, reading.sha256, where, note, picture))
        return self.counted(reading.remarks, reading, passages)

    def counted(
        self, text: str, reading: "Reading | None" = None, passages: Sequence[Passage] = ()
    ) -> Result:
        """Makes a tool's result, and takes its size from the room that is left."""
        size = len(text) + sum(len(one.note) + len(one.text) for one in passages)
        if self.characters + size > MAX_CHARACTERS:
            raise Refused(
                "One answer has no room for more of the files' text.", "Search instead, or ask for less."
            )
        self.characters += size
        media = reading.media if reading else None
        if media is None:
            return Result(text, passages=tuple(passages))
        self.pictures += media.pictures
        self.media_bytes += len(media.data)
        source = {"type": "base64", "media_type": media.type, "data": b64encode(media.data).decode()}
        kind = "image" if media.type.startswith("image/") else "document"
        return Result(text, {"type": kind, "source": source}, passages=tuple(passages))
