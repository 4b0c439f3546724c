"""The rules, reference documents and exceptions of a firm file."""

import pathlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from storage.firm_file.schema import DocumentEntry, ExceptionEntry, RuleEntry
from storage.firm_file.yaml_source import Path
from tree.errors import Refused
from tree.keys import fold, suggest
from tree.org import Org
from tree.policy import askers
from tree.rules import MAX_DOCUMENT_LENGTH, Exemption, Rule, Setting, fresh_names
from tree.times import UTC, Instant, end_of, start_of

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
        self.zone, self.names_zone = UTC, False

    def start(self, moment: date | Instant | None) -> Instant:
        return start_of(moment, self.zone) if isinstance(moment, date) else moment or 0.0

    def end(self, moment: date | Instant) -> Instant:
        """The instant at which an `until` ends.

        In a file with no time zone a date is the moment at which that day starts, as 0.1 wrote and read it.
        """
        if not isinstance(moment, date):
            return moment
        return end_of(moment, self.zone) if self.names_zone else start_of(moment)

    def collect(self, fields: Mapping[str, Any], home: str, path: Path) -> None:
        for name, found in (
            ("rules", self.entries),
            ("documents", self.entries),
            ("exceptions", self.exceptions),
        ):
            found += [(entry, home, (*path, name, index)) for index, entry in enumerate(fields.get(name, ()))]

    def rules(self, org: Org) -> Iterator[Rule]:
        self.named = {fold(entry.id): entry.id for entry, _, _ in reversed(self.entries) if entry.id}
        fresh = {series: fresh_names(series, self.named.values()) for series in "RD"}
        for entry, home, path in self.entries:
            name = entry.id or next(fresh["R" if isinstance(entry, RuleEntry) else "D"])
            self.unnamed.update(() if entry.id else [name])
            if self.unique("rule", name, path):
                for version, wording in enumerate((*entry.earlier, entry), 1):
                    at = self.home(org, vars(wording).get("node") or home, path) or home
                    rule = self.rule(name, version, at, vars(wording), vars(entry).get("title", ""), path)
                    yield rule
                heir = self.heir(name, vars(entry).get("replaced_by"), path)
                if entry.until or heir:
                    ends = self.end(entry.until) if entry.until else 0.0
                    yield replace(rule, version=version + 1, retired=True, effective=ends, replaced_by=heir)

    def heir(self, name: str, other: str | None, path: Path) -> str:
        if other and (fold(other) not in self.named or fold(other) == fold(name)):
            self.report(
                (*path, "replaced_by"), f"{name} is replaced by {other}, but no other rule has that id."
            )
            return ""
        return self.named[fold(other)] if other else ""

    def home(self, org: Org, key: str, path: Path) -> str:
        node = org.nodes.get(key) or org.find(key)
        if node is None or node.kind == "group":
            self.report((*path, "earlier"), f"There is no project, line, overlay or task type {key}.")
            return ""
        return node.key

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
            self.start(wording["effective"]),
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

    def lift(self, org: Org, entry: ExceptionEntry, home: str, path: Path) -> Iterator[Exemption]:
        node, tool = org.nodes[home], entry.tool or ""
        named = [found.key if (found := org.find(key)) else "" for key in entry.asked_by]
        asked_by = tuple(named) or askers(org, tool, node)
        if not tool or "*" in tool or entry.rule or entry.keep:
            self.report(path, "An exception names either a `rule`, or one `tool` with no `keep`.")
        elif not asked_by or not all(asked_by) or node.kind == "overlay":
            self.report(path, f"Nothing above {home} asks before {tool}.")
        elif self.unique("exception", entry.id, path):
            starts, ends = self.start(entry.effective), self.end(entry.until)
            yield Exemption(
                entry.id, tool, home, ends, entry.reason, None, AUTHOR, AUTHOR, starts, asked_by=asked_by
            )

    def exemptions(self, org: Org) -> Iterator[Exemption]:
        for entry, home, path in self.exceptions:
            if entry.tool or not entry.rule:
                yield from self.lift(org, entry, home, path)
                continue
            history = org.history(entry.rule)
            if not history:
                self.report(
                    path, f"There is no rule {entry.rule}. {suggest(entry.rule, self.named.values())}"
                )
            elif (entry.keep or 0) > sum(not rule.retired for rule in history):
                self.report((*path, "keep"), f"{entry.rule} has no wording number {entry.keep}.")
            elif self.unique("exception", entry.id, path):
                pinned = history[entry.keep - 1] if entry.keep else None
                starts, ends = self.start(entry.effective), self.end(entry.until)
                rule = history[0].name
                yield Exemption(entry.id, rule, home, ends, entry.reason, pinned, AUTHOR, AUTHOR, starts)
