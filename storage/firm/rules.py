"""The rules, reference documents and exceptions of a firm file."""

import pathlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from storage.firm.document import Path
from storage.firm.schema import DocumentEntry, ExceptionEntry, RuleEntry
from tree.errors import Refused
from tree.keys import fold, suggest
from tree.org import Org
from tree.rules import MAX_DOCUMENT_LENGTH, Exemption, Rule, Setting, fresh_names
from tree.times import Instant

AUTHOR = "firm file"


def read_document(path: pathlib.Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_DOCUMENT_LENGTH + 1)
    except OSError as error:
        raise Refused(f"{path.name} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Refused(f"{path.name} is not UTF-8 text.", "Save it as plain text in UTF-8.") from None
    if len(text) > MAX_DOCUMENT_LENGTH or not text.strip():
        raise Refused(f"{path.name} must hold between 1 and {MAX_DOCUMENT_LENGTH:,} characters.")
    return text.strip()


class RuleReader:
    def __init__(
        self,
        report: Callable[[Path, str], None],
        unique: Callable[[str, str, Path], bool],
        folder: pathlib.Path,
        now: Instant,
    ) -> None:
        self.report, self.unique, self.folder, self.now = report, unique, folder, now
        self.entries: list[tuple[RuleEntry | DocumentEntry, str, Path]] = []
        self.exceptions: list[tuple[ExceptionEntry, str, Path]] = []
        self.unnamed: set[str] = set()

    def collect(self, fields: Mapping[str, Any], home: str, path: Path) -> None:
        for name, found in (
            ("rules", self.entries),
            ("documents", self.entries),
            ("exceptions", self.exceptions),
        ):
            found += [(entry, home, (*path, name, index)) for index, entry in enumerate(fields.get(name, ()))]

    def rules(self) -> Iterator[Rule]:
        self.named = {fold(entry.id): entry.id for entry, _, _ in reversed(self.entries) if entry.id}
        fresh = {series: fresh_names(series, self.named.values()) for series in "RD"}
        for entry, home, path in self.entries:
            name = entry.id or next(fresh["R" if isinstance(entry, RuleEntry) else "D"])
            self.unnamed.update(() if entry.id else [name])
            if self.unique("rule", name, path):
                for version, wording in enumerate((*entry.earlier, entry), 1):
                    yield self.rule(name, version, home, vars(wording), getattr(entry, "title", ""), path)

    def rule(
        self, name: str, version: int, home: str, wording: dict[str, Any], title: str, path: Path
    ) -> Rule:
        overrides = wording.get("overrides", ())
        for other in overrides:
            if fold(other) not in self.named or fold(other) == fold(name):
                self.report((*path, "overrides"), f"{name} overrides {other}, but no other rule has that id.")
        return Rule(
            name,
            version,
            home,
            self.text(wording, path) if title else wording["text"],
            next((Setting(key, value) for key, value in wording.get("sets", {}).items()), None),
            wording.get("enforced", False),
            tuple(self.named[fold(other)] for other in overrides if fold(other) in self.named),
            wording["effective"] or 0.0,
            title=title,
            source=wording.get("source") or "",
            author=AUTHOR,
            approver=AUTHOR,
            approved=self.now,
        )

    def text(self, wording: dict[str, Any], path: Path) -> str:
        try:
            if bool(wording["text"]) == bool(wording.get("file")):
                raise Refused("A document needs either `text` or `file`.")
            return str(wording["text"] or read_document(self.folder / wording["file"]))
        except Refused as refusal:
            self.report((*path, "file"), str(refusal))
            return ""

    def exemptions(self, org: Org) -> Iterator[Exemption]:
        for entry, home, path in self.exceptions:
            history = org.history(entry.rule)
            if not history:
                self.report(
                    path, f"There is no rule {entry.rule}. {suggest(entry.rule, self.named.values())}"
                )
            elif (entry.keep or 0) > len(history):
                self.report((*path, "keep"), f"{entry.rule} has no wording number {entry.keep}.")
            elif self.unique("exception", entry.id, path):
                pinned = history[entry.keep - 1] if entry.keep else None
                yield Exemption(
                    entry.id, history[0].name, home, entry.until, entry.reason, pinned, AUTHOR, AUTHOR
                )
