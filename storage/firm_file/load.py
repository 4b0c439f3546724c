"""Builds an org from a firm file, or refuses the whole file with the line of every problem."""

import pathlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from storage import file_paths
from storage.firm_file import schema
from storage.firm_file.deliverables import letterhead_in, spec_of
from storage.firm_file.rules import AUTHOR, RuleReader
from storage.firm_file.validation import validate
from storage.firm_file.yaml_source import MAX_BYTES, BadFile, Document, Path, read
from tree import clients
from tree.conflicts import OVERRUN_REMEDY, conflicts, explain, overruns
from tree.deliverables.spec import Spec, Template
from tree.errors import Refused
from tree.folder_layouts import layout_of
from tree.folder_owners import shared_folders
from tree.grant_limits import check_shape
from tree.keys import ACCOUNT, fold, suggest
from tree.nodes import MAX_GROUP_DEPTH, TOKEN_BUDGET, Binding, Kind, Node, Policy, child_key
from tree.org import Org
from tree.people import RESERVED_HANDLES, Grant, Person, is_group
from tree.replacements import in_step
from tree.times import NEVER, UTC, Instant
from tree.tool_names import ToolNames

_BELOW: dict[str, Kind] = {
    "overlays": "overlay",
    "lines": "line",
    "tasks": "task",
    "groups": "group",
    "projects": "project",
}


class FirmFile(NamedTuple):
    org: Org
    workspaces: tuple[str, ...]
    unnamed: frozenset[str] = frozenset()  # the ids that were made up for rules with none
    asks_units: bool = False  # its first load stops at a limit whose unit is in doubt


def load(
    path: pathlib.Path, now: Instant, tools: ToolNames, advance: Callable[[float], None] = lambda _: None
) -> FirmFile:
    with path.open("rb") as file:
        document = read(file.read(MAX_BYTES + 1), lambda share: advance(0.6 * share))
    if document.data is None and not document.problems:
        document.report((), "The file is empty. It needs at least `key: your-firm`.")
    firm = None if document.data is None else validate(document, tools)
    advance(0.8)
    draft = _Draft(document, path.resolve().parent, now)
    org = firm and draft.build(firm)
    if document.problems or not firm or not org:
        raise BadFile(str(path), document.problems)
    asks_units = bool(firm.timezone) and not firm.units_checked  # a file for release 0.1 has no time zone
    return FirmFile(org, tuple(dict.fromkeys(firm.workspaces)), frozenset(draft.rules.unnamed), asks_units)


class _Draft:
    def __init__(self, document: Document, folder: pathlib.Path, now: Instant) -> None:
        self.report, self.line_of = document.report, document.line_of
        self.folder, self.now = folder, now
        self.places: dict[tuple[str, str], Path] = {}
        self.nodes: list[Node] = []
        self.bindings: list[Binding] = []
        self.grants: list[tuple[Grant, Path]] = []
        self.rules = RuleReader(self.report, self.unique, folder, now)

    def build(self, firm: schema.Firm) -> Org:
        self.rules.zone, self.rules.names_zone = firm.timezone or UTC, bool(firm.timezone)
        self.people = self.read_people(firm)
        self.overlays = {fold(overlay.key): overlay.key for overlay in reversed(firm.overlays)}
        self.add(firm, "org", "", ())
        org = Org(firm.key).put(*self.nodes, *self.people.people, *self.bindings)
        org = org.put(*self.rules.rules(org))
        org = clients.settled(org.put(*self.rules.exemptions(org)), self.nodes)
        org = in_step(org, self.now)
        self.check_folders(org)
        for grant, path in self.grants:
            try:
                check_shape(org, grant)
            except Refused as refusal:
                self.report(path, str(refusal))
        # Of two listings of one role, the one that lasts longer is put last, and so stays.
        org = org.put(*sorted((grant for grant, _ in self.grants), key=lambda grant: grant.ends or NEVER))
        # An exception's end is not a fault of the file, so here none has ended. They keep their order.
        lasting = org.put(*(replace(one, ends=one.ends + self.now) for one in org.exemptions))
        for clash in conflicts(Org(org.key), lasting, self.now):
            self.report(
                self.places["rule", fold(clash.rule.rule.name)], " ".join(explain(clash, org.timezone))
            )
        for overrun in overruns(Org(org.key), org, self.now):
            self.report(self.places["key", fold(overrun.home.key)], f"{overrun} {OVERRUN_REMEDY}")
        return org

    def unique(self, what: str, name: str, path: Path) -> bool:
        first = self.places.setdefault((what, fold(name)), path)
        if first is not path:
            self.report(path, f"The {what} {name} is already used on line {self.line_of(first)}.")
        return first is path

    def read_people(self, firm: schema.Firm) -> Org:
        people = []
        for handle, entry in firm.people.items():
            path = ("people", handle)
            accounts = [a for i, a in enumerate(entry.accounts) if self.unique("account", a, (*path, i))]
            if fold(handle) in RESERVED_HANDLES:
                self.report(path, f"The handle {handle} is reserved. Choose another.")
            elif self.unique("handle", handle, path):
                people.append(Person(handle, tuple(accounts), entry.name or ""))
        return Org(firm.key).put(*people)

    def add(self, entry: schema.NodeEntry, kind: Kind, parent: str, path: Path) -> None:
        key = child_key(kind, entry.key, parent)
        if not self.unique("key", key, (*path, "key")):
            key = f"{key} (line {self.line_of(path)})"
        if key.count("/") > MAX_GROUP_DEPTH:
            self.report(path, f"Groups nest at most {MAX_GROUP_DEPTH} deep.")
        fields = vars(entry)
        policy = fields.get("policy")
        folder = self.read_folder(fields.get("folder"), (*path, "folder"))
        self.nodes.append(
            Node(
                key,
                kind,
                entry.name or entry.key,
                parent,
                policy=_policy(policy) if policy else Policy(),
                uses=self.read_uses(fields.get("uses", []), path),
                state=fields.get("state", "open"),
                restricted=fields.get("restricted", False),
                model=fields.get("model") or "",
                effort=fields.get("effort") or "",
                token_budget=fields.get("token_budget", TOKEN_BUDGET),
                template=fields.get("template") or "",
                deliverable=self.read_deliverable(fields.get("deliverable"), (*path, "deliverable")),
                letterhead=self.read_letterhead(fields.get("letterhead"), (*path, "letterhead")),
                storage_root=self.located(fields.get("storage_root")),
                timezone=self.rules.zone if kind == "org" and self.rules.zone != UTC else "",
                remount=fields.get("remount") or "",
                key_pattern=self.read_pattern(fields.get("key_pattern"), (*path, "key_pattern")),
                folder=folder,
                named_folder=folder,
                client=(fields.get("client") or "").strip(),
            )
        )
        self.rules.collect(fields, key, path)
        for index, channel in enumerate(fields.get("channels", ())):
            if self.unique("channel", channel.id, (*path, "channels", index)):
                self.bindings.append(Binding(channel.id, key, channel.outsiders))
        if isinstance(entry, schema.Guarded):
            self.read_grants(entry, key, path)
        for name, below in _BELOW.items():
            for index, child in enumerate(fields.get(name, ())):
                self.add(child, below, key, (*path, name, index))

    def located(self, root: str | None) -> str:
        if not root or "://" in root:
            return root or ""
        return str(self.folder / pathlib.Path(root).expanduser())

    def read_folder(self, text: str | None, path: Path) -> str:
        if not text:
            return ""
        with suppress(Refused):
            if parts := file_paths.split(text):
                return "/".join(parts)
        self.report(path, "Give a folder inside the line's storage_root, such as Kestrel/Special audit.")
        return ""

    def check_folders(self, org: Org) -> None:
        named = [node for node in self.nodes if node.folder and ("key", fold(node.key)) in self.places]
        for project in named:
            if not org.path(project)[1].storage_root:
                self.report(
                    self.places["key", fold(project.key)],
                    "It has a folder, so its line needs a storage_root.",
                )
        for project, refusal in shared_folders(org, named):
            self.report(self.places["key", fold(project.key)], str(refusal))

    def read_pattern(self, text: str | None, path: Path) -> str:
        try:
            return layout_of(text).text if text else ""
        except Refused as refusal:
            self.report(path, str(refusal))
            return ""

    def read_deliverable(self, entry: schema.DeliverableEntry | None, path: Path) -> Spec | None:
        if entry is None:
            return None
        return spec_of(entry, self.folder, lambda place, text: self.report(path + place, text))

    def read_letterhead(self, entry: schema.TemplateEntry | None, path: Path) -> Template | None:
        try:
            return letterhead_in(entry, self.folder) if entry else None
        except Refused as refusal:
            self.report(path, str(refusal))
            return None

    def read_uses(self, uses: list[str], path: Path) -> tuple[str, ...]:
        for index, key in enumerate(uses):
            if fold(key) not in self.overlays:
                hint = suggest(key, self.overlays.values(), "Define it under `overlays`.")
                self.report((*path, "uses", index), f"There is no overlay {key}. {hint}")
        return tuple(sorted({self.overlays[fold(key)] for key in uses if fold(key) in self.overlays}))

    def read_grants(self, entry: schema.Guarded, home: str, path: Path) -> None:
        for role, holders in (*entry.grants.items(), ("deny", entry.denies)):
            for index, holder in enumerate(holders):
                place = (*path, "denies", index) if role == "deny" else (*path, "grants", role, index)
                if principal := self.principal(holder.who, place):
                    ends = self.rules.end(holder.until) if holder.until else None
                    self.grants.append((Grant(principal, role, home, ends, AUTHOR), place))  # type: ignore[arg-type]

    def principal(self, who: str, path: Path) -> str | None:
        if person := self.people.person(who):
            return person.id
        if is_group(who) and ACCOUNT.fullmatch(who.partition(":")[2]):
            return who
        if ACCOUNT.fullmatch(who):
            self.people = self.people.put(Person(who, (who,)))
            return who
        hint = suggest(who, self.people.people.by_id, "Add them under `people`.")
        self.report(path, f"There is no person {who}. {hint}")
        return None


def _policy(entry: schema.PolicyEntry) -> Policy:
    values: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in vars(entry).items()}
    return Policy(**values)
