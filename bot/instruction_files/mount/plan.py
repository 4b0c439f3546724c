"""Decides what each folder's files should hold, given that a folder also loads every file above it."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from bot.instruction_files import mounted_text
from bot.instruction_files.mount import claude_settings
from bot.instruction_files.mount.folder_map import OptionsOf, Place, Places, upwards
from bot.instruction_files.mount.mounted_file import RULES, SETTINGS, File
from bot.instruction_files.mount.rules_by_node import Effective
from bot.instruction_files.mount.subfolders import Subfolders, subfolders
from bot.instruction_files.mounted_text import Mode
from tree.errors import Refused
from tree.keys import natural
from tree.nodes import Node
from tree.org import Org
from tree.times import Instant

BATCH = 256
THREADS = 16

Advance = Callable[[float], None]


class Finding(NamedTuple):
    """A problem with a mounted file. `details` and `file` are for those who may see `node`."""

    node: str
    file: str
    kind: str
    details: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    """The nodes to mount or compare, with everything below them."""

    org: Org
    tops: Collection[Node]
    now: Instant
    options: OptionsOf = lambda _: None
    advance: Advance = lambda _: None


class Survey:
    """Reads the folders, and works out what each file should hold.

    A shared file holds only what applies to everything below it. The rest goes further down.
    """

    def __init__(self, job: Job) -> None:
        self.job, self.org = job, job.org
        nodes = (node for top in job.tops for node in self.org.subtree(top))
        self.scope = {node.key for node in nodes if not _is_archived(self.org.line_of(node))}
        if not self.scope:
            raise Refused("An archived line is neither mounted nor compared.")
        keys = {path[1].key for key in self.scope if len(path := self.org.path(self.org.nodes[key])) > 1}
        keys |= {self.org.nodes[key].folder_line for key in self.scope}
        self.lines = [line for line in self.org.children(self.org.root, "line") if line.key in keys]
        self.lines = [line for line in self.lines if line.storage_root]
        if not self.lines:
            raise Refused("Nothing there has folders.", "Give its line a `storage_root` in the firm file.")
        self.places = Places(self.org, self.lines, job.options)
        self.modes: dict[str, Mode] = {}
        self.findings = [
            Finding(line.key, "", "offline", (f"Its storage root is out of reach. {why}",))
            for line in self.lines
            if (why := self.places.offline.get(line.key))
        ]
        self.folderless = [n for n in self.places.unplaced if n.key in self.scope and not _is_archived(n)]
        self._addresses = {place: address for address, place in self.places.at.items()}
        self.foreign: list[File] = []
        self.gaps: dict[str, str] = {}  # each with a project that it concerns
        self.effective = Effective(self.org, job.now)
        self._settings: dict[object, claude_settings.Translation] = {}
        self._supplied: dict[Place | None, frozenset[str]] = {None: frozenset()}
        self._kept: dict[Place, File] = {}
        self._strays: dict[Place, set[str]] = {}
        self._holding: set[Place] = set()

    def files(self, found_only: bool = False) -> Iterator[File]:
        """Yields the files from the top down. With `found_only`, the org gets one only if it has one already."""
        mine = [place for place in self.places.in_order() if self._covers(place)]
        needed = {above for place in mine for above in upwards(place)}
        places = [place for place in self.places.in_order() if place in needed]
        for done, (rules, settings) in enumerate(self._read(places)):
            self.job.advance(done / len(places))
            place = rules.place
            # An archived or parked job gets no files, but Claude Code still obeys any that it has.
            is_mounted = rules.ours or (settings and settings.ours)
            is_aside = all(_is_archived(node) or node.key in self.places.parked for node in place.nodes)
            if not self._covers(place) or (is_aside and not is_mounted):
                self.folderless += [n for n in place.nodes if self._covers(place) and not _is_archived(n)]
                self._keep(rules, frozenset(one.rule.id for one in rules.content.rules))
            elif place.projects and rules.data is None and not place.backend.has_folder(place.parts):
                self.folderless += place.projects
                self._supplied[place] = self._supplied[place.above]
            else:
                yield from self._rules(rules, found_only)
                yield from self._permissions(settings) if settings else ()
        self._report_strays()
        self._report_lost()

    def mounted_as(self, line: Node) -> Mode | None:
        """The mode in which a line was mounted, going by its first marked file."""
        for node in (line, *self.org.stored_in(line)):
            place = self.places.of.get(node.key) if node is line or node.key in self.scope else None
            if place and (marker := File.read(self.org.key, place, RULES).marker):
                return "levels" if marker.mode == "levels" else "compiled"
        return None

    def settled(self, file: File) -> None:
        """Notes that an edited file is being replaced. Call it before taking the next file."""
        self._kept.pop(file.place, None)

    def _covers(self, place: Place) -> bool:
        return all(node.key in self.scope for node in place.nodes)

    def _read(self, places: list[Place]) -> Iterator[tuple[File, File | None]]:
        def both(place: Place) -> tuple[File, File | None]:
            settings = File.read(self.org.key, place, SETTINGS) if place.projects else None
            return File.read(self.org.key, place, RULES), settings

        remote = any(not place.backend.is_local for place in places)
        with ThreadPoolExecutor(THREADS) as pool:
            for start in range(0, len(places), BATCH):
                yield from (pool.map if remote else map)(both, places[start : start + BATCH])

    def _keep(self, file: File, supplies: frozenset[str]) -> None:
        self._supplied[file.place] = self._supplied[file.place.above] | supplies
        if file.ours:
            self._kept[file.place] = file
            self._holding.add(file.place)

    def _rules(self, file: File, found_only: bool) -> Iterator[File]:
        place, inherited = file.place, self._supplied[file.place.above]
        if self._holds_rules(file, found_only):
            self._fill(file, inherited)
        if place.below:
            self._supplied[place] = inherited | file.ids if file.usable else inherited
            if file.state == "edited":
                self._kept[place] = file
        for project in place.projects:
            self._check(project, file, inherited)
        if file.usable or place.projects:
            yield file
        elif file.data is not None or place.node.kind == "line":
            self.foreign.append(file)

    def _holds_rules(self, file: File, found_only: bool) -> bool:
        place = file.place
        if place.projects or not file.usable:
            return bool(place.projects)
        if place.node.kind != "org":
            return all(self.modes.get(line.key) == "levels" for line in place.nodes)
        levels = all(self.modes.get(line.key) == "levels" for line in self.lines)
        return levels and (file.ours or not found_only) and self.places.suits_the_org(place)

    def _fill(self, file: File, inherited: frozenset[str]) -> None:
        place = file.place
        own, *others = map(self.effective, (*place.nodes, *place.below))
        file.ids = own.ids.intersection(*{other.ids for other in others}) - inherited
        sections = [(home, [rule for rule in rules if rule.id in file.ids]) for home, rules in own.sections]
        line = self.org.line_of(place.node)
        named = len(place.nodes) == 1 and not (place.node.restricted and place.below)
        holders = (above for above in upwards(place.above) if above in self._holding)
        levels = not place.projects or any(node.kind == "line" for above in holders for node in above.nodes)
        self._holding.add(place)
        file.wanted = mounted_text.render(
            self.org.key,
            "levels" if levels else "compiled",
            place.node if named else None,
            line if named else None,
            sections,
        )

    def _check(self, project: Node, file: File, inherited: frozenset[str]) -> None:
        ids = self.effective(project).ids
        if withheld := sorted(ids - inherited - file.ids, key=natural):
            why = f"{', '.join(withheld)} left out: another folder with rules is in this one, and would load it."
            self.findings.append(Finding(project.key, file.name, "nested", (why,)))
        for above in upwards(file.place.above) if self._kept else ():
            if kept := self._kept.get(above):
                self._strays.setdefault(above, set()).update(
                    {one.rule.id for one in kept.content.rules} - ids
                )

    def _report_strays(self) -> None:
        for place, ids in self._strays.items():
            if ids:
                why = f"It still holds {', '.join(sorted(ids, key=natural))}, which a project below must not load."
                if not self._covers(place):
                    why += f" Mount {place.node.key} to put that right."
                self.findings.append(Finding(place.node.key, self._kept[place].name, "leaking", (why,)))

    def _report_lost(self) -> None:
        """A closed job's folder is often put away for good, so only an open one's is a finding."""
        why = (
            "Its folder was not found, so any files mounted in it are out of reach, and go out of date. "
            "Move it back and run `scan`, or close the project."
        )
        for project in self.folderless:
            was_seen = project.folder_id or (project.folder and not project.named_folder)
            is_unfound = was_seen and project.key not in self.places.parked
            if is_unfound and project.state == "open" and project.key in self.scope:
                self.findings.append(Finding(project.key, "", "lost", (why,)))

    def _permissions(self, file: File) -> Iterator[File]:
        project, *others = file.place.projects
        if any(self._translated(other).text != self._translated(project).text for other in others):
            why = "Projects with different policies have this one folder."
            self.findings.append(Finding(project.key, file.name, "nested", (why,)))
            return
        file.wanted, gaps = self._translated(project)
        for gap in gaps:
            if gap not in self.gaps or self.org.nodes[self.gaps[gap]].restricted:
                self.gaps[gap] = project.key
        yield file
        inside = subfolders(self.org, file.place)
        if inside.problem:
            self.findings.append(Finding(project.key, file.place.name, "unreadable", (inside.problem,)))
        for place in inside.places:
            copy = File.read(self.org.key, place, SETTINGS)
            copy.wanted = file.wanted
            yield copy
        yield from self._carried_in(file.place, inside)

    def _carried_in(self, job: Place, inside: Subfolders) -> Iterator[File]:
        """Yields, for removal, the mounted rules that were copied or moved into a job. Reports any that must stay."""
        for file in self._mounted_in(job, inside.with_rules):
            if file.edited:
                why = "It was mounted for another folder, and is kept because somebody edited it. Rename or move it."
                self.findings.append(Finding(job.node.key, file.name, "leaking", (why,)))
            else:
                yield file
        if any(self._mounted_in(job, inside.left_out)):
            why = "A folder in it is another project's, or a copy, and has that one's mounted files. Move it out."
            self.findings.append(Finding(job.node.key, job.name, "leaking", (why,)))

    def _mounted_in(self, job: Place, folders: list[Place]) -> Iterator[File]:
        """This org's CLAUDE.md files in those of a job's folders that are no node's own."""
        for place in folders:
            if (*self._addresses[job], *place.parts[len(job.parts) :]) not in self.places.at:
                file = File.read(self.org.key, place, RULES)
                if file.ours:
                    yield file

    def _translated(self, project: Node) -> claude_settings.Translation:
        key = project.parent, project.policy
        if key not in self._settings:
            self._settings[key] = claude_settings.translate(self.org, project)
        return self._settings[key]


def _is_archived(node: Node | None) -> bool:
    return node is not None and node.state == "archived"
