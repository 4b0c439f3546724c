"""One firm at one revision. It never refers to another org."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

from tree.budgets import BudgetSettings
from tree.collection import Collection, Item
from tree.keys import fold, natural
from tree.nodes import Binding, Kind, Node
from tree.people import Actor, Grant, Person, Roster, is_everyone, name_entry, outsiders_of
from tree.rules import Exemption, Rule
from tree.service_accounts import Connector, Identity
from tree.times import UTC, Instant

COLLECTIONS: dict[type, str] = {
    Node: "nodes",
    Rule: "rules",
    Exemption: "exemptions",
    Person: "people",
    Roster: "rosters",
    Grant: "grants",
    Binding: "bindings",
    Identity: "identities",
    Connector: "connectors",
    BudgetSettings: "terms",
}


@dataclass(frozen=True, slots=True)
class Org:
    key: str
    nodes: Collection[Node] = field(default_factory=Collection)
    rules: Collection[Rule] = field(default_factory=Collection)
    exemptions: Collection[Exemption] = field(default_factory=Collection)
    people: Collection[Person] = field(default_factory=Collection)
    rosters: Collection[Roster] = field(default_factory=Collection)
    grants: Collection[Grant] = field(default_factory=Collection)
    bindings: Collection[Binding] = field(default_factory=Collection)
    identities: Collection[Identity] = field(default_factory=Collection)
    connectors: Collection[Connector] = field(default_factory=Collection)
    terms: Collection[BudgetSettings] = field(default_factory=Collection)
    revision: int = field(default=0, compare=False)

    def put(self, *items: Item) -> "Org":
        return replace(self, **{name: getattr(self, name).put(*some) for name, some in _by_collection(items)})

    def drop(self, *items: Item) -> "Org":
        return replace(
            self, **{name: getattr(self, name).drop(*some) for name, some in _by_collection(items)}
        )

    @property
    def root(self) -> Node:
        return self.nodes[self.key]

    @property
    def timezone(self) -> str:
        """The time zone in which the org's days begin and end, in what people type and are shown."""
        root = self.nodes.get(self.key)
        return root.timezone if root and root.timezone else UTC

    def find(self, key: str) -> Node | None:
        return self.nodes.get(key) or self.nodes.view(_folded).get(fold(key))

    def path(self, node: Node) -> list[Node]:
        """The nodes from the org down to `node`."""
        nodes = self.nodes.by_id
        path = [node]
        while node.parent:
            node = nodes[node.parent]
            path.append(node)
        path.reverse()
        return path

    def line_of(self, node: Node) -> Node | None:
        return next((above for above in self.path(node) if above.kind == "line"), None)

    def folder_line(self, node: Node) -> Node | None:
        """The line in whose storage a node's folder is, or would be."""
        return self.nodes[node.folder_line] if node.folder_line else self.line_of(node)

    def is_stored_in(self, node: Node, line: Node) -> bool:
        return node.folder_line == line.key if node.folder_line else self.within(node, line.key)

    def stored_in(self, line: Node) -> list[Node]:
        """The projects whose folders are, or would be, in this line's storage."""
        own = (node for node in self.subtree(line) if node.kind == "project" and not node.folder_line)
        return [*own, *(node for node in self.nodes if node.folder_line == line.key)]

    def within(self, node: Node, key: str) -> bool:
        return any(above.key == key for above in self.path(node))

    def children(self, node: Node, kind: Kind | None = None) -> list[Node]:
        found = [child for child in self.nodes.at(node.key) if kind in (None, child.kind)]
        return sorted(found, key=lambda child: child.key)

    def task_types(self, line: Node) -> list[Node]:
        """Those that have not been retired."""
        return list(self.nodes.view(_open_tasks).get(line.key, ()))

    def subtree(self, node: Node) -> Iterator[Node]:
        yield node
        if node.kind != "project":
            for child in self.children(node):
                yield from self.subtree(child)

    def users_of(self, overlay: Node) -> Sequence[Node]:
        return self.nodes.view(_users).get(overlay.key, ())

    def history(self, name: str) -> Sequence[Rule]:
        """Every version of a rule, oldest first."""
        versions = self.rules.grouped(_rule_name).get(name.lower(), ())
        return sorted(versions, key=attrgetter("version")) if len(versions) > 1 else versions

    def setters(self) -> Mapping[str, Sequence[Rule]]:
        """Every version of every rule by the key that it sets, which is empty for those that set none."""
        return self.rules.grouped(_setting_key)

    def in_force(self, name: str, at: Instant) -> Rule | None:
        for rule in reversed(self.history(name)):
            if rule.starts <= at:
                return None if rule.retired else rule
        return None

    def rules_at(self, home: str, at: Instant) -> list[Rule]:
        """The versions in force whose home this is, in no set order."""
        return [rule for rule in self.rules.at(home) if self.in_force(rule.name, at) is rule]

    def standing(self, home: str, now: Instant) -> list[Rule]:
        """The versions at this home that are in force now, or will be on their effective date."""
        return [
            rule for rule in self.rules.at(home) if self.in_force(rule.name, max(rule.starts, now)) is rule
        ]

    def upcoming(self, name: str, now: Instant) -> list[Rule]:
        """The versions of a rule that will take over on a later date, soonest first. The last may be its end."""
        history = self.history(name)
        return [
            rule
            for index, rule in enumerate(history)
            if rule.starts > now and all(later.starts > rule.starts for later in history[index + 1 :])
        ]

    def last_wording(self, name: str, now: Instant) -> Rule | None:
        """The latest version that applies now or will apply. None once the rule is retired."""
        coming = [rule for rule in self.upcoming(name, now) if not rule.retired]
        return coming[-1] if coming else self.in_force(name, now)

    def person(self, who: str) -> Person | None:
        """Finds a person by handle or by chat account."""
        known = self.people.view(_people)
        return known.get(who) or known.get(fold(who))

    def actor(self, who: str) -> Actor:
        groups = self.rosters.view(_groups_by_account)
        person = self.person(who)
        if person is None:
            return Actor(who, tuple(groups.get(who, ())))
        joined = dict.fromkeys(group for account in person.accounts for group in groups.get(account, ()))
        return Actor(person.id, (person.id, *joined), not (person.deactivated or person.left))

    def same_person(self, one: str, other: str) -> bool:
        return self.actor(one).id == self.actor(other).id

    def name_of(self, who: str) -> str:
        if person := self.person(who):
            entry = None if person.name else self.rosters.get(name_entry(person.id).id)
            return (entry or person).name or person.id
        known = self.rosters.get(who) or self.rosters.get(name_entry(who).id)
        if known is None and is_everyone(who):
            return f"Everyone in {who.split(':')[1].capitalize()}"
        return (known.name or known.id) if known else who


def in_order(rules: Iterable[Rule]) -> list[Rule]:
    return sorted(rules, key=lambda rule: (bool(rule.title), natural(rule.name), rule.name))


def _by_collection(items: Iterable[Item]) -> Iterable[tuple[str, list[Any]]]:
    by_collection: dict[str, list[Any]] = {}
    for item in items:
        by_collection.setdefault(COLLECTIONS[type(item)], []).append(item)
    return by_collection.items()


def _folded(nodes: Collection[Node]) -> dict[str, Node]:
    return {fold(node.key): node for node in nodes}


def _open_tasks(nodes: Collection[Node]) -> dict[str, list[Node]]:
    """Remembered, since a line may have thousands of projects to look through."""
    found: dict[str, list[Node]] = {}
    for task in sorted(
        (node for node in nodes if node.kind == "task" and node.state == "open"), key=lambda node: node.key
    ):
        found.setdefault(task.home, []).append(task)
    return found


def _users(nodes: Collection[Node]) -> dict[str, list[Node]]:
    users: dict[str, list[Node]] = {}
    for node in nodes:
        for overlay in node.uses:
            users.setdefault(overlay, []).append(node)
    return users


def _rule_name(rule: Rule) -> str:
    return rule.name.lower()


def _setting_key(rule: Rule) -> str:
    return rule.setting.key if rule.setting else ""


def _people(people: Collection[Person]) -> dict[str, Person]:
    return {
        name: person
        for person in people
        for name in (*map(fold, (person.id, *person.aliases)), *person.accounts)
    }


def _groups_by_account(rosters: Collection[Roster]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for roster in rosters:
        for account in roster.accounts:
            groups.setdefault(account, []).append(roster.id)
        for account in roster.outsiders:
            groups.setdefault(account, []).append(outsiders_of(roster.id))
    return groups
