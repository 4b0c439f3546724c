"""Gives each imported rule one home, so that it reaches exactly the nodes whose folders loaded it."""

from dataclasses import dataclass, field, replace

from bot.instruction_files.importer.draft import Keys
from tree.compiler import compile_rules
from tree.conflicts import conflicts
from tree.nodes import Node
from tree.org import Org
from tree.rules import Rule

_NOW = 0.0  # nothing in a draft has a date


@dataclass
class Claim:
    """A rule at the home that its file suggests, and the nodes that loaded it."""

    rule: Rule
    audience: set[str] = field(default_factory=set)
    moved: bool = False


class Placer:
    """Tries the suggested homes, compiles the result, and moves whatever reaches too many or too few."""

    def __init__(self, org: Org, claims: list[Claim], observed: set[str], keys: Keys) -> None:
        self.org, self.claims, self.observed, self.keys = org, claims, observed, keys
        self.notes: list[str] = []
        self.homes: dict[frozenset[str], str] = {}
        for node in org.nodes:
            if node.kind in ("org", "line", "project"):
                below = frozenset(one.key for one in org.subtree(node) if one.key in observed)
                if below not in self.homes or node.kind == "project":
                    self.homes[below] = node.key

    def placed(self) -> Org:
        for claim in self.claims:
            if claim.rule.home not in self.org.nodes:
                self.move(claim)
        while True:
            org = self.built()
            wrong = self.wrong(org)
            if unmoved := [claim for claim in wrong if not claim.moved]:
                for claim in unmoved:
                    self.move(claim)
            elif clashing := [claim for claim in wrong if claim.rule.setting]:
                for claim in clashing:
                    rule, claim.rule = claim.rule, replace(claim.rule, setting=None)
                    self.notes.append(f"{rule.name} loses its setting {rule.setting}: its files disagree.")
            else:
                return org

    def move(self, claim: Claim) -> None:
        """Moves a rule to the home that covers exactly the nodes that loaded it, or else to a new overlay."""
        audience = frozenset(claim.audience)
        if audience not in self.homes:
            origin = claim.rule.home or min(audience)
            overlay = self.keys.node("overlay", f"{origin} shared", self.org.key)
            self.org, self.homes[audience] = self.org.put(overlay), overlay.key
        claim.rule, claim.moved = replace(claim.rule, home=self.homes[audience]), True

    def built(self) -> Org:
        users: dict[str, set[str]] = {}
        for claim in self.claims:
            if self.org.nodes[claim.rule.home].kind == "overlay":
                users.setdefault(claim.rule.home, set()).update(claim.audience)
        uses: dict[str, list[str]] = {}
        for overlay, audience in sorted(users.items()):
            for node in map(self.org.nodes.by_id.__getitem__, audience):
                if node.kind == "line" or (node.kind == "project" and self.line(node) not in audience):
                    uses.setdefault(node.key, []).append(overlay)
        unused = [node for node in self.org.nodes if node.kind == "overlay" and node.key not in users]
        return self.org.drop(*unused).put(
            *(replace(self.org.nodes[key], uses=tuple(overlays)) for key, overlays in uses.items()),
            *(claim.rule for claim in self.claims),
        )

    def line(self, node: Node) -> str:
        return self.org.path(node)[1].key

    def wrong(self, org: Org) -> list[Claim]:
        reached: dict[str, set[str]] = {claim.rule.name: set() for claim in self.claims}
        for key in self.observed:
            for rule in compile_rules(org, org.nodes[key], _NOW).rules:
                reached[rule.name].add(key)
        refused = {one.rule.name for c in conflicts(Org(org.key), org, _NOW) for one in (c.rule, c.rival)}
        # The file of a line or the org lacks any rule that a project below it sets aside.
        shared = {key for key in self.observed if org.nodes[key].kind != "project"}
        return [
            claim
            for claim in self.claims
            if claim.rule.name in refused
            or not claim.audience <= reached[claim.rule.name] <= claim.audience | shared
        ]
