"""Decides, with no I/O, which nodes a listing of job folders adds or changes. It never removes one."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from unicodedata import normalize

from storage.folders.renames import NEW, Doubts, by_id, fresh_keys
from storage.folders.restricted.paths import place_of, reference, walls_of
from storage.folders.scan import Listing, Skipped, Status
from tree.clients import client_key, overlays_of, with_overlays
from tree.conflicts import conflicts
from tree.errors import Refused
from tree.folder_layouts import JobFolder, Layout, as_named, layout_of
from tree.folder_lookup import other_owners
from tree.folder_owners import Owners, address, holds
from tree.keys import fold
from tree.nodes import NO_ID, FolderQuestion, Node, child_key
from tree.org import Org
from tree.times import Instant


@dataclass(frozen=True, slots=True)
class Plan:
    """Apply it with `org.put(*plan.nodes)`. Any status but "ok" is one for the admins to hear of."""

    status: Status = "ok"
    added: tuple[Node, ...] = ()
    updated: tuple[Node, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    missing: tuple[str, ...] = ()  # keys of projects whose folders were not found
    held: tuple[str, ...] = ()  # keys of projects left in place, as following the folder would change access
    problem: str = ""
    noted: tuple[Node, ...] = ()  # changed only in what the next scan needs: ids, absences and questions
    kept_clients: tuple[str, ...] = ()  # keys of projects whose folder names a client with other rules
    unlike: tuple[tuple[str, str], ...] = ()  # a project given its client, and a neighbour with other rules

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self.added + self.updated + self.noted

    def after(self, first: "Plan") -> "Plan":
        """This plan, with what `first` did before it, for the report."""
        return replace(
            self,
            added=first.added + self.added,
            updated=tuple({node.key: node for node in (*first.updated, *self.updated)}.values()),
            held=first.held + self.held,
            kept_clients=first.kept_clients + self.kept_clients,
        )


def renames(org: Org, line: Node, listing: Listing) -> Plan:
    """Follows folders by the storage's ids. It comes first, so that no path is read as its former owner's."""
    paths = by_id(listing)
    if not paths:
        return Plan()
    draft = _Draft(org, line, listing)
    taken = {paths[id]: key for id, key in draft.ids.items() if id in paths}
    taken |= {paths[one.folder_id]: one.key for one in draft.projects() if draft.keeps_number(one, paths)}
    for path, key in taken.items():
        project = org.nodes[key]
        if draft.is_ours(project) and (project.folder != path or not org.is_stored_in(project, line)):
            try:
                draft.put(draft.follow(project, path))
            except Refused:  # a folder above it cannot be a group
                draft.put(replace(project, folder=path))
    for project in draft.projects():
        taker = taken.get(project.folder, project.key)
        if taker != project.key and draft.is_ours(org.nodes[taker]):
            draft.put(replace(project, folder="", found_id=""))
    draft.bring_archived_along()
    return replace(draft.plan(), noted=tuple(draft.renumbered(paths)))


def plan(org: Org, line: Node, listing: Listing, now: Instant = 0.0) -> Plan:
    if listing.status != "ok":
        return Plan(listing.status, problem=listing.problem)
    draft = _Draft(org, line, listing)
    questions: list[FolderQuestion] = []
    if draft.layout.numbered:
        for key, paths in draft.claims().items():
            draft.settle(key, paths)
    else:
        questions = draft.settle_unnumbered()
    draft.bring_archived_along()
    draft.give_clients(now)
    found = set(listing.jobs)
    missing = [node.key for node in draft.projects() if node.folder and node.folder not in found]
    made = replace(
        draft.plan(),
        skipped=tuple(sorted([*listing.skipped, *draft.skipped, *_jobless(listing, draft.layout)])),
        missing=tuple(missing),
    )
    if missing and not found:  # a share can come back with its year folders and nothing in them
        return replace(made, status="empty", problem="None of the line's job folders were found.")
    stored = org.nodes[line.key]
    # Another folder that has taken the root's name becomes the root only once most of the jobs are in it.
    absent = len({*missing, *(node.key for node in draft.projects() if draft.found_id(node))})
    is_root = not stored.root_id or 2 * absent < sum(bool(one.folder) for one in draft.projects())
    root_id = listing.root_id if is_root else stored.root_id
    noted = replace(stored, questions=tuple(questions), root_id=root_id)
    return replace(made, noted=(*draft.notes(), *([] if noted == stored else [noted])))


class _Draft:
    def __init__(self, org: Org, line: Node, listing: Listing) -> None:
        self.org, self.line, self.listing = org, line, listing
        self.layout = layout_of(line.key_pattern)
        self.hidden = tuple(f"{path}/" for path in listing.unreadable)
        self.jobs = set(listing.jobs)
        self.nodes: dict[str, Node] = {}
        self.chains: dict[tuple[str, ...], list[Node]] = {(): [line]}
        self.skipped: list[Skipped] = []
        self.held: list[str] = []
        self.offered: dict[str, str] = {}  # the id of another folder that bears a project's number, by key
        self.kept_clients: list[str] = []
        self.unlike: list[tuple[str, str]] = []

    def plan(self) -> Plan:
        return Plan(
            added=tuple(node for node in self.nodes.values() if node.key not in self.org.nodes),
            updated=tuple(node for node in self.nodes.values() if node.key in self.org.nodes),
            held=tuple(self.held),
            kept_clients=tuple(self.kept_clients),
            unlike=tuple(self.unlike),
        )

    def projects(self) -> list[Node]:
        """Those that were stored in the line, as they now stand."""
        return [self.nodes.get(fold(node.key), node) for node in self.org.stored_in(self.line)]

    def is_ours(self, project: Node) -> bool:
        return self.org.is_stored_in(project, self.line) or self.org.within(project, self.line.key)

    def is_gone(self, project: Node) -> bool:
        return (
            bool(project.folder)
            and project.folder not in self.jobs
            and not project.folder.startswith(self.hidden)
        )

    @cached_property
    def paths_in_use(self) -> set[str]:
        return {node.folder for node in self.org.stored_in(self.line)}

    def number_at(self, path: str) -> str:
        return fold(self.job_at(path).key)

    def keeps_number(self, project: Node, paths: dict[str, str]) -> bool:
        """Whether its folder was renamed with no new number, in a way that only its id can follow."""
        path = paths.get(project.folder_id, "")
        if path == project.folder or not (number := self.number_at(path)):
            return False
        if number == fold(project.key):
            return path in self.paths_in_use
        return number == self.number_at(project.folder)

    def renumbered(self, paths: dict[str, str]) -> Iterator[Node]:
        """The projects whose own folder has taken another number, or no longer waits under one."""
        for project in self.projects():
            path = paths.get(project.folder_id, "")
            if path == project.folder and not project.renamed_to:
                continue
            is_renumbered = path != project.folder and self.number_at(path) not in ("", fold(project.key))
            noted = replace(project, renamed_to=path if is_renumbered else "")
            is_disowned = (place_of(self.line, path), "") in project.watch.opened
            if is_renumbered and is_disowned and not self.org.find(self.job_at(path).key):
                noted = replace(project, renamed_to="", folder_id="")  # its lead says that it is a new job
            if noted != project:
                yield noted

    def claims(self) -> dict[str, list[str]]:
        claims: dict[str, list[str]] = {}
        # A lead may have claimed a renumbered folder for a project whose key it no longer bears.
        owners = {node.folder: node.key for node in self.org.stored_in(self.line) if node.folder}
        respelt = {fold(p.folder): p.key for p in self.projects() if p.named_folder and self.is_gone(p)}
        for path in sorted(self.listing.jobs):
            if key := owners.get(path) or respelt.get(fold(path)):
                claims.setdefault(key, []).append(path)
            elif (job := self.layout.job_at(path)) and self.layout.numbered:
                other = self.layout.numbered.match(job.name)
                # Under an all-digit pattern, a street number looks like a second key.
                if other and other.key != job.key and not other.key.isdigit():
                    self.skip([path], f"It names both {job.key} and {other.key}.", job.key)
                else:
                    claims.setdefault(job.key, []).append(path)
        return claims

    def skip(self, paths: list[str], reason: str, key: str) -> None:
        self.skipped += [Skipped(path, reason, key) for path in paths]

    def settle(self, key: str, paths: list[str]) -> None:
        known = self.org.find(key)
        stored_here = bool(known and self.org.is_stored_in(known, self.line))
        if known and (known.kind != "project" or not self.is_ours(known)):
            self.skip(paths, f"The key {key} is taken elsewhere in the org.", known.key)
        elif known and stored_here and (known.folder in paths or known.folder.startswith(self.hidden)):
            others = [path for path in paths if path != known.folder]
            self.skip(others, f"{known.key} already has another folder.", known.key)
        elif known and known.renamed_to:
            self.skip(
                paths, f"The folder of {known.key} has another number, and waits for a lead.", known.key
            )
        elif len(paths) > 1:
            self.skip(paths, f"{len(paths)} folders have the key {key}. Rename all but one.", key)
        elif self.is_free(paths[0], key):
            self.link(key, paths[0])

    def settle_unnumbered(self) -> list[FolderQuestion]:
        """Links or adds each new folder, and returns those that a lead must be asked about."""
        projects, walls = self.projects(), walls_of(self.org)
        linked = {node.folder for node in projects}
        # A guarded project's own lead is asked instead, by `sift`.
        plain = [p for p in projects if not p.is_guarded or walls.is_safe_in(p.key, self.line)]
        homeless = [node for node in plain if not node.folder and node.state != "archived"]
        doubts = Doubts(
            self.org.nodes[self.line.key], self.listing, list(filter(self.is_gone, plain)), homeless
        )
        keys, unsure = fresh_keys(self.org, self.line), []
        for path in sorted(self.jobs - linked):
            owner = doubts.owner(path)
            if not self.is_free(path, owner):
                continue
            if owner and owner != NEW and fold(owner) not in self.nodes:
                self.link(owner, path, confirmed=doubts.answer(path) == owner)
            else:
                unsure.append((path, owner == NEW))
        questions = []
        namesakes = Counter(map(as_named, self.jobs))
        keepers = {as_named(node.folder): node.key for node in self.projects() if node.folder in self.jobs}
        # Keys in the order of the names would show whose a restricted project is by its neighbours.
        for path, is_new in sorted(unsure, key=lambda one: reference(one[0])):
            asked = None if is_new else doubts.question(path)
            if asked and (left := tuple(key for key in asked.projects if fold(key) not in self.nodes)):
                questions.append(replace(asked, projects=left))
            elif (count := namesakes[as_named(path)]) > 1 and not is_new:
                reason = f"{count} folders have this name. Merge them, or rename all but one."
                self.skip([path], reason, keepers.get(as_named(path), ""))
            elif self.layout.job_at(path) and self.is_free(path, ""):
                self.link(next(keys), path)
        return sorted(questions, key=lambda question: question.path)

    @cached_property
    def owners(self) -> Owners:
        return Owners(self.org)

    @cached_property
    def ids(self) -> dict[str, str]:
        return {id: node.key for id, node in walls_of(self.org).folder_ids.items()}

    @cached_property
    def other_roots(self) -> list[tuple[str, ...]]:
        lines = (line for line in self.org.children(self.org.root, "line") if line.key != self.line.key)
        return [address(line.storage_root) for line in lines if line.storage_root]

    def is_free(self, path: str, key: str) -> bool:
        """Whether this project may have the folder. One that would open another's is passed over."""
        rival = self.owners.rival(self.line, Node(key, "project", "", folder=path))
        if id := self.listing.ids.get(path):
            rival = rival or self.ids.get(id, "") or self.numbered_elsewhere(id)
        if rival and rival != key:
            reason = f"It is, holds or lies in the folder of {rival}."
            if id and rival == self.numbered_elsewhere(id):
                reason = f"It is the folder of {rival}, moved here from another line. Move it back there."
            self.skip([path], reason, rival)
            return False
        if self.layout.numbered:
            return True
        here = address(self.line.storage_root, path)
        if any(holds(here, root) for root in self.other_roots):
            self.skip([path], "It holds another line's job folders.", "")
            return False
        return True

    def numbered_elsewhere(self, id: str) -> str:
        """The key of another line's project that has this folder, if no job number here would tell."""
        owners = [] if self.layout.numbered else walls_of(self.org).recorded_ids.get(id, [])
        return next((one.key for one in owners if one.state != "archived" and not self.is_ours(one)), "")

    def owner_of(self, id: str) -> Node | None:
        """The project that keeps this folder from becoming a new one."""
        owners = walls_of(self.org).recorded_ids.get(id, [])
        return next((one for one in owners if one.renamed_to or one.state != "archived"), None)

    def link(self, key: str, path: str, confirmed: bool = False) -> None:
        """A project keeps its recorded id, unless a lead chose this folder, or moved the project to its line."""
        known, id = self.org.find(key), self.listing.ids.get(path, "")
        if known:
            owners = other_owners(self.org, known, id)
            is_open = confirmed or not known.folder or not self.org.is_stored_in(known, self.line)
            differs = self.layout.numbered and known.folder_id not in ("", id)
            if owners or (differs and not is_open):
                # Its path, name, client and place all stay as they are until a lead has answered.
                self.offered[known.key] = id or NO_ID
                if owners:
                    self.skip([path], f"It is the folder of {owners[0].key}, not of {key}.", owners[0].key)
                return
            if is_open:
                known = replace(known, folder_id=id)
        elif self.layout.numbered and (owner := self.owner_of(id)):
            remedy = "A lead is asked" if owner.renamed_to else "Move it back, or archive that project"
            self.skip([path], f"It is the folder of {owner.key}. {remedy}.", owner.key)
            return
        try:
            project = self.follow(known, path) if known else self.new(key, path)
        except Refused as refusal:
            self.skip([path], str(refusal), key)
        else:
            self.put(project)
            self.owners.add(self.line, project)

    def put(self, *nodes: Node) -> None:
        self.nodes.update((fold(node.key), node) for node in nodes if self.org.nodes.get(node.key) != node)

    def new(self, key: str, path: str) -> Node:
        job = self.job_at(path)
        chain = self.chain(job.groups)
        self.put(*chain)
        id = self.listing.ids.get(path, "")
        return Node(key, "project", job.name or key, chain[-1].key, folder=path, folder_id=id)

    def follow(self, project: Node, path: str) -> Node:
        """A name, client or place that a person chose stays; one that came from the old folder follows the new."""
        moved = replace(project, folder=path)
        # If it has left a line, this is its folder there still, or else the folder has come after it.
        if project.folder_line:
            return moved if project.folder_line == self.line.key else replace(moved, folder_line="")
        if project.state == "archived" or not self.layout.job_at(path):
            return moved
        was, job = self.job_at(project.folder), self.job_at(path)
        if project.name in (project.key, was.name):
            moved = replace(moved, name=job.name or project.name)
        if job.client and project.client == was.client != "":
            # Whoever can drag a folder on the share must not thereby change the project's rules.
            if overlays_of(self.org, job.client) == overlays_of(self.org, was.client):
                moved = replace(moved, client=job.client)
            else:
                self.kept_clients.append(project.key)
        groups = as_named(project.folder).split("/")[:-1] if self.layout.any_depth else was.groups
        if not project.folder or fold(project.parent) != fold("/".join([self.line.key, *map(_slug, groups)])):
            return moved
        chain = self.chain(job.groups)
        crossed = {node.key for node in chain} ^ {node.key for node in self.org.path(project)[1:-1]}
        # Nor who can read it.
        if any(self.org.grants.at(key) for key in crossed):
            self.held.append(project.key)
            return moved
        self.put(*chain)
        return replace(moved, parent=chain[-1].key)

    def bring_archived_along(self) -> None:
        """An archived project changes its client only together with a live one, as when their folder is renamed.

        Moved by itself, it may only have been put away, in a folder such as Archive.
        """
        moved = [
            (old, new) for new in self.nodes.values() if (old := self.org.nodes.get(new.key)) and old.client
        ]
        changes = {(old.client, new.client) for old, new in moved if old.client != new.client}
        for old, new in moved:
            was, client = self.job_at(old.folder).client, self.job_at(new.folder).client
            if new.state == "archived" and old.client == was and (was, client) in changes:
                self.put(replace(new, client=client))

    def give_clients(self, now: Instant) -> None:
        """Gives each project that has no client its folder's, with the overlays, unless those bring a conflict."""
        if "{client}" not in self.layout.text.lower():
            return
        known = self.projects()
        added = [node for node in self.plan().added if node.kind == "project"]
        given = {}
        for node in (*known, *added):
            if not node.client and node.state != "archived" and (name := self.job_at(node.folder).client):
                given[node.key] = with_overlays(self.org, replace(node, client=name))
        if any(node.client_uses for node in given.values()):
            before = self.org.put(*self.nodes.values())
            for clash in conflicts(before, before.put(*given.values()), now):
                if refused := given.pop(clash.where.key, None):
                    self.leave_out(refused)
        self.put(*given.values())
        if given:
            self.note_unlike(list(given.values()), known)

    def note_unlike(self, given: list[Node], known: list[Node]) -> None:
        """Notes each that lacks an overlay of another client's project in its client's folder.

        A client's renamed folder looks just like another client's into which jobs were moved, so only a lead can tell.
        """
        beside: dict[str, dict[str, Node]] = {}
        for node in known:
            if node.client_uses and not node.restricted and node.state != "archived":
                beside.setdefault(client_key(self.job_at(node.folder).client), {})[node.client] = node
        for node in given:
            for other in beside.get(client_key(node.client), {}).values():
                if not set(other.client_uses) <= set(node.uses):
                    self.unlike.append((node.key, other.key))
                    break

    def leave_out(self, project: Node) -> None:
        """No project is made without its client's rules."""
        if project.key in self.org.nodes:
            self.kept_clients.append(project.key)
            return
        del self.nodes[fold(project.key)]
        reason = (
            f"Its client's overlay, {', '.join(project.client_uses)}, conflicts with a rule of {self.line.key}. "
            "Change one of them, or give the line an exception."
        )
        self.skip([project.folder], reason, "")

    def notes(self) -> Iterator[Node]:
        """The projects whose folder has its first id, or has gone, come back or been replaced."""
        for project in self.projects():
            found, gone = self.found_id(project), self.is_gone(project)
            id = project.folder_id or ("" if found else self.listing.ids.get(project.folder, ""))
            if (id, found, gone) != (project.folder_id, project.found_id, project.folder_gone):
                yield replace(project, folder_id=id, found_id=found, folder_gone=gone)

    def found_id(self, project: Node) -> str:
        """The id of another folder at the project's path or number. Only a lead makes it the project's."""
        if project.key in self.offered:
            return self.offered[project.key]
        if project.folder.startswith(self.hidden):
            return project.found_id
        id = self.listing.ids.get(project.folder, NO_ID)
        is_another = project.folder_id not in ("", id) or other_owners(self.org, project, id)
        return id if project.folder in self.jobs and is_another else ""

    def job_at(self, path: str) -> JobFolder:
        return self.layout.job_at(path) or JobFolder("", "")

    def chain(self, groups: tuple[str, ...]) -> list[Node]:
        """The line, then a group for each of these folders."""
        if groups not in self.chains:
            chain = self.chain(groups[:-1])
            self.chains[groups] = [*chain, self.group(groups[-1], chain[-1])]
        return self.chains[groups]

    def group(self, name: str, parent: Node) -> Node:
        key = child_key("group", _slug(name), parent.key)
        group = self.nodes.get(fold(key)) or self.org.find(key)
        if not _slug(name) or (group and group.kind != "group"):
            raise Refused(f'The folder "{name}" above it cannot be a group.', "Rename that folder.")
        return group or Node(key, "group", normalize("NFC", name).strip()[:200], parent.key)


def _slug(name: str) -> str:
    return re.sub(r"[^\w.]+", "-", normalize("NFC", name)).strip("-.")[:64]


def _jobless(listing: Listing, layout: Layout) -> Iterator[Skipped]:
    """The topmost folders that are not jobs and hold none."""
    holders, told = {""}, () if layout.any_depth else tuple(one.path for one in listing.skipped)
    for path in (*listing.jobs, *listing.unreadable, *told):
        while (path := path.rpartition("/")[0]) not in holders:
            holders.add(path)
    start = f"Its name does not fit {layout.text}, and it" if layout.any_depth else "It"
    for path in listing.others:
        if path not in holders and path.rpartition("/")[0] in holders:
            yield Skipped(path, f"{start} holds no job folder.")
