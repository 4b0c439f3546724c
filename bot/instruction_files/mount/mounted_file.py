"""One file that mount is responsible for: what it holds, what it should, and how the two differ."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from bot.instruction_files import mounted_text
from bot.instruction_files.mount import claude_settings
from bot.instruction_files.mount.folder_map import Place
from storage.folders.backends.base import trouble
from tree.errors import Refused

RULES, SETTINGS = ("CLAUDE.md",), (".claude", "settings.json")

State = Literal["current", "missing", "stale", "edited", "unmarked", "unreadable"]


@dataclass(eq=False)
class File:
    org: str
    place: Place
    parts: tuple[str, ...]
    data: bytes | None = None
    problem: str = ""
    wanted: str | None = None  # none where there should be no file
    ids: frozenset[str] = field(default_factory=frozenset)  # of the rule versions in `wanted`

    @classmethod
    def read(cls, org: str, place: Place, parts: tuple[str, ...]) -> "File":
        try:
            return cls(org, place, parts, place.backend.read_whole((*place.parts, *parts)))
        except (OSError, Refused) as error:
            return cls(org, place, parts, problem=why(error, "read"))

    @property
    def name(self) -> str:
        return "/".join(filter(None, (self.place.name, *self.parts)))

    @cached_property
    def text(self) -> str:
        """The text, decoded leniently, so that the marker is still found after a save in another encoding."""
        return (self.data or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n")

    @cached_property
    def marker(self) -> mounted_text.Marker | None:
        """The file's marker, if it is this org's."""
        marker = mounted_text.marker_of(self.text)
        return marker if marker and marker.org == self.org else None

    @cached_property
    def ours(self) -> bool:
        return bool(self.marker) if self.parts == RULES else claude_settings.org_of(self.text) == self.org

    @property
    def usable(self) -> bool:
        return not self.problem and (self.data is None or self.ours)

    @cached_property
    def edited(self) -> bool:
        return self.ours and (mounted_text if self.parts == RULES else claude_settings).is_edited(self.text)

    @cached_property
    def content(self) -> mounted_text.Marked:
        return mounted_text.read(self.text if self.ours else "")

    @property
    def exact(self) -> bool:
        return not self.problem and self.data == (None if self.wanted is None else self.wanted.encode())

    @cached_property
    def state(self) -> State:
        if self.exact:
            return "current"
        if not self.usable:
            return "unreadable" if self.problem else "unmarked"
        if self.data is None:
            return "missing"
        if self.edited:
            return "edited"
        if self.parts == SETTINGS:
            return "current" if claude_settings.same(self.text, self.wanted or "") else "stale"
        wanted = mounted_text.marker_of(self.wanted or "")
        return "current" if wanted and self.marker and wanted.sum == self.marker.sum else "stale"


def why(error: OSError | Refused, done: str) -> str:
    return f"It could not be {done}: {trouble(error)}." if isinstance(error, OSError) else str(error)
