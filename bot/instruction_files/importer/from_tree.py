"""Drafts a firm from a tree of instruction files, in which each folder loads those above it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bot.instruction_files.importer.draft import Draft, Ids, Keys, rule_of
from bot.instruction_files.importer.rule_homes import Claim, Placer
from bot.instruction_files.importer.sources import Folder, Sheet, Sources
from bot.instruction_files.mounted_text import Named
from bot.instruction_files.plain_text import TOO_LONG
from tree.compiler import tokens
from tree.errors import Refused
from tree.keys import fold
from tree.nodes import MAX_GROUP_DEPTH, Node
from tree.org import Org
from tree.rules import Rule


def from_tree(sources: Sources, sheets: Mapping[Folder, Sheet], org: str, line: str) -> Draft:
    """Drafts a firm. With `line`, the root is that line. Otherwise it is the org, and its folders are lines."""
    shape = _Shape(sources.root.name, sheets, org, line)
    gathered = _Gathered(sources, sheets, shape.at)
    observed = {node.key for node in shape.at.values()}
    placer = Placer(Org(shape.root.key).put(*shape.nodes.values()), gathered.named(), observed, shape.keys)
    placed = placer.placed()
    notes = [
        f"The overlay {node.key} holds rules that only some folders loaded, and their projects use it."
        for node in placed.nodes
        if node.kind == "overlay" and fold(node.key) not in shape.nodes
    ]
    return Draft(placed, "tree", list(sources.left_out), notes + placer.notes, tokens_before=gathered.tokens)


class _Shape:
    """A node for each folder that has a file. A mounted file names its own."""

    def __init__(self, name: str, sheets: Mapping[Folder, Sheet], org: str, line: str) -> None:
        orgs = sorted({sheet.org for sheet in sheets.values() if sheet.org})
        if len(orgs) > 1:
            raise Refused(
                f"The files were mounted from {' and '.join(orgs)}.", "Import each org's on its own."
            )
        named = [one for sheet in sheets.values() for one in _names(sheet)]
        self.keys = Keys([line, *(one.key for one in named if one.kind != "org")])
        root = self.keys.node("org", org or "".join(orgs) or name, within="firm")
        self.root = replace(root, name=next((one.name for one in named if one.kind == "org"), root.name))
        self.nodes = {fold(self.root.key): self.root}
        self.at: dict[Folder, Node] = {}
        self.holders: dict[Folder, Node] = {
            (): self.add(Node(line, "line", line, self.root.key)) if line else self.root
        }
        for one in named:
            if one.kind in ("line", "overlay"):
                self.add(Node(one.key, one.kind, one.name, self.root.key))
        for folder in sorted(sheets, key=len):
            if node := self.node(folder, sheets[folder]):
                self.at[folder] = node
                self.holders[folder] = self.nodes[fold(node.parent)] if node.kind == "project" else node

    def add(self, node: Node) -> Node:
        return self.nodes.setdefault(fold(node.key), node)

    def node(self, folder: Folder, sheet: Sheet) -> Node | None:
        index = sheet.index
        if index and index.node and index.node.kind == "line":
            return self.nodes[fold(index.node.key)]
        if index and index.node and index.line and index.node.kind == "project":
            key, name, line = index.node.key, index.node.name, self.nodes[fold(index.line.key)]
            if fold(key) not in self.nodes and line.kind == "line":  # a copied folder repeats a marker
                return self.add(Node(key, "project", name, line.key, restricted=index.restricted))
        elif index and index.layers:
            return None if folder else self.holders[()]  # the org's file, or one that several nodes share
        if not folder or self.holder(folder[:-1]).kind == "org":
            return self.holder(folder)
        project = self.keys.node("project", folder[-1], self.holder(folder[:-1]).key, "-".join(folder[-3:-1]))
        return self.add(replace(project, restricted=bool(index and index.restricted)))

    def holder(self, folder: Folder) -> Node:
        """The org, line or group that the projects in this folder go under."""
        if folder not in self.holders:
            above = self.holder(folder[:-1])
            if above.kind == "org":
                self.holders[folder] = self.add(self.keys.node("line", folder[-1], above.key))
            elif folder[:-1] in self.at and self.at[folder[:-1]].kind == "project":
                self.holders[folder] = above
            elif above.key.count("/") < MAX_GROUP_DEPTH:
                self.holders[folder] = self.add(self.keys.node("group", folder[-1], above.key))
            else:
                self.holders[folder] = above
        return self.holders[folder]


def _names(sheet: Sheet) -> Iterator[Named]:
    if sheet.index:
        yield from filter(None, (sheet.index.node, sheet.index.line, *sheet.index.layers))


class _Gathered:
    """Each instruction once, with the nodes that load it."""

    def __init__(self, sources: Sources, sheets: Mapping[Folder, Sheet], at: Mapping[Folder, Node]) -> None:
        self.sources, self.at, self.tokens = sources, at, 0
        self.claims: list[Claim] = []
        self.mounted: dict[tuple[object, ...], Claim] = {}
        self.own: dict[Folder, dict[object, Claim]] = {}
        for folder in sorted(sheets, key=len):
            chain = [self.own[folder[:n]] for n in range(len(folder)) if folder[:n] in self.own]
            chain.append(self.own.setdefault(folder, {}))
            self.stamped(sheets[folder], chain[-1])
            self.written(sheets[folder], folder, chain)
            for claim in (claim for own in chain for claim in own.values()) if folder in at else ():
                claim.audience.add(at[folder].key)

    def stamped(self, sheet: Sheet, own: dict[object, Claim]) -> None:
        """Collects a folder's mounted rules, each once, since mount may write one rule into many files."""
        for file, (rule, line, _) in sheet.stamped:
            self.tokens += tokens(rule.text)
            if rule.title and rule.text == TOO_LONG:
                self.sources.omit(rule.name, "The document was too long to mount, so its text is not here.")
                continue
            same = rule.name, rule.text, rule.setting
            if same not in self.mounted:
                self.mounted[same] = Claim(replace(rule, source=f"{file}:{line}"))
                self.claims.append(self.mounted[same])
            own[same] = self.mounted[same]

    def written(self, sheet: Sheet, folder: Folder, chain: list[dict[object, Claim]]) -> None:
        for one in sheet.instructions:
            first = next((own[one.gist] for own in chain if one.gist in own), None)
            if first and first.rule.source == one.source:
                continue  # the same file, reached by a link or an import
            self.tokens += tokens(one.text)
            if first:
                self.sources.omit(one.source, f"It repeats {first.rule.source}.")
            else:
                chain[-1][one.gist] = Claim(rule_of(one, self.at[folder].key if folder in self.at else ""))
                self.claims.append(chain[-1][one.gist])

    def named(self) -> list[Claim]:
        """Gives each rule an id. A mounted rule keeps its own; of two wordings under one id, the later does."""
        claims = [claim for claim in self.claims if claim.audience]
        keepers: dict[str, Claim] = {}
        for claim in sorted(claims, key=lambda claim: (-claim.rule.version, -len(claim.audience))):
            keepers.setdefault(fold(claim.rule.name), claim)
        ids = Ids(keepers)
        for claim in claims:
            rule: Rule = claim.rule
            kept = rule.name and keepers[fold(rule.name)] is claim
            claim.rule = replace(rule, version=1) if kept else ids.named(rule)
        return claims
