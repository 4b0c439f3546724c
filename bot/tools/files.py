"""The file tools of one request: what they have read, what they could not, and how much more fits."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.commands.slow import SlowContext
from bot.messages import listed
from bot.prompt.builder import file_text
from bot.prompt.tool_specs import ATTACHED, Json
from bot.tools.builtin import Arguments
from bot.tools.unread_pages import Gaps
from storage import file_limits
from storage.answers import FileRead
from storage.documents.parsers import kind_of
from storage.documents.reader import Reading, Room
from storage.file_paths import shown
from storage.folders.as_text import findings_text, listing_text
from storage.folders.for_node import folder_of
from storage.folders.search import search_file, search_folder
from storage.requests import Attachment, Request
from tree.errors import Refused
from tree.keys import fold
from tree.org import Org

# A canvas or an email is part of its message, so its gaps are named under the answer.
_NOT_READ = re.compile(r"(?<!\\)\[[Nn]ot read: ([^\[\]\n:]{1,150})")
# Bedrock takes 20 MB in a request, and 100 PDF pages on the smallest models. Every call of a loop repeats all of it.
MAX_MEDIA_BYTES = 13 * file_limits.MB  # a third more as base64
MAX_PICTURES = 100
MAX_UNASKED = (
    40  # past this many, a page that has text is attached only if Claude asks: each costs 2,000 tokens
)
MAX_CHARACTERS = 320_000


class Found(NamedTuple):
    text: str
    media: Json | None = None

    @property
    def blocks(self) -> list[Json]:
        return [{"type": "text", "text": self.text}, *([self.media] if self.media else [])]


def by_path(attachments: Iterable[Attachment]) -> dict[str, Attachment]:
    """Phones call every photo image.jpg."""
    found: dict[str, Attachment] = {}
    for attachment in {one.id: one for one in attachments}.values():
        name = shown(attachment.name)[-200:].replace("/", "-")
        path = ATTACHED + name
        found[f"{ATTACHED}{len(found) + 1}-{name}" if fold(path) in map(fold, found) else path] = attachment
    return found


@dataclass
class Files:
    """Each tool blocks, so it runs in a thread, and only once policy has allowed it."""

    shop: SlowContext
    request: Request
    attached: dict[str, Attachment]
    gaps: Gaps = field(default_factory=Gaps)
    characters: int = 0
    pictures: int = 0
    media_bytes: int = 0

    def run(self, org: Org, tool: str, arguments: Arguments) -> Found:
        tools: dict[str, Callable[[Org, str, Arguments], Found]] = {
            "files.list": self._list,
            "files.search": self._search,
            "files.read": self._read,
        }
        return tools[tool](org, arguments.text("path", None if tool == "files.read" else ""), arguments)

    def _list(self, org: Org, path: str, arguments: Arguments) -> Found:
        folder = folder_of(org, org.nodes[self.request.node])
        return self._counted(listing_text(folder.list(path, arguments.number("page", 1)), org.timezone))

    def _search(self, org: Org, path: str, arguments: Arguments) -> Found:
        query, reader = arguments.text("query"), self.shop.reader
        if attachment := self._attachment(path):
            findings = search_file(reader, path, self._download(attachment), query)
        else:
            findings = search_folder(reader, folder_of(org, org.nodes[self.request.node]), query, path)
        found = self._counted(findings_text(findings))
        for name in {hit.path for hit in findings.hits if hit.page}:
            self.gaps.add(FileRead(name, findings.searched[name], searched=True))
        for name, why in findings.missed:
            self.gaps.missed(name, why)
        if findings.stopped:
            self.gaps.missed("", findings.stopped.partition(" Narrow")[0])
        return found

    def _read(self, org: Org, path: str, arguments: Arguments) -> Found:
        if attachment := self._attachment(path):
            name, data = path, self._download(attachment)
        else:
            name, data = folder_of(org, org.nodes[self.request.node]).read(path)
        room = Room(
            MAX_PICTURES - self.pictures, MAX_MEDIA_BYTES - self.media_bytes, MAX_UNASKED - self.pictures
        )
        page, look = arguments.number("page", 1), arguments.get("look") is True
        reading = self.shop.reader.read(name, data, page, look, room)
        found = self._counted(file_text(name, reading.text), reading)
        pages = tuple(range(reading.page, reading.last + 1))
        self.gaps.add(FileRead(name, reading.sha256, pages=pages, page_count=reading.pages))
        self.gaps.looked(name, pages, reading.unseen)
        if attachment and attachment.kind and (parts := dict.fromkeys(_NOT_READ.findall(reading.text))):
            self.gaps.missed("", f"In {shown(name)}, {listed(list(parts))} could not be read.")
        for why in reading.unread:
            self.gaps.missed("", f"In {shown(name)}, {why}")
        return found

    def _attachment(self, path: str) -> Attachment | None:
        return next((one for known, one in self.attached.items() if fold(known) == fold(path)), None)

    def _download(self, attachment: Attachment) -> bytes:
        kind_of(attachment.name)  # refuses a video before it is fetched
        return self.shop.download(self.request.channel, attachment, file_limits.MAX_FILE_BYTES)

    def _counted(self, text: str, reading: Reading | None = None) -> Found:
        media = reading.media if reading else None
        if self.characters + len(text) > MAX_CHARACTERS:
            raise Refused(
                "One answer has no room for more of the files' text.", "Search instead, or ask for less."
            )
        self.characters += len(text)
        if media is None:
            return Found(text)
        self.pictures += media.pictures
        self.media_bytes += len(media.data)
        source = {"type": "base64", "media_type": media.type, "data": b64encode(media.data).decode()}
        return Found(
            text, {"type": "image" if media.type.startswith("image/") else "document", "source": source}
        )
