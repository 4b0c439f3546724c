"""A proposed change to an org, as data, and what the org becomes if it lands."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

from tree import clients, folder_owners
from tree.errors import Refused
from tree.grant_limits import given_by
from tree.nodes import Binding, Node, Policy
from tree.org import Org
from tree.people import Grant, Person
from tree.rules import Exemption, Rule
from tree.times import Instant, end_text


class Outdated(Refused):
    """Something that a proposal builds on has changed.

    With a `home`, only those who may read the rules there may be told what has changed.
    """

    def __init__(self, what: str, home: str = "") -> None:
        super().__init__(f"{what} has changed since this was proposed.", "Propose it again.")
        self.home = home


@dataclass(frozen=True, slots=True)
class Change:
    """All that one proposal would alter.

    Rules are new versions. Everything else is a pair: how it stood when proposed, and how it is to be.
    """

    rules: tuple[Rule, ...] = ()
    nodes: tuple[tuple[Node | None, Node], ...] = ()
    exemptions: tuple[tuple[Exemption | None, Exemption], ...] = ()
    grants: tuple[tuple[Grant | None, Grant | None], ...] = ()
    bindings: tuple[tuple[Binding | None, Binding | None], ...] = ()
    people: tuple[tuple[Person | None, Person], ...] = ()
    workspaces: tuple[str, ...] = ()
    promotion: bool = False  # the first rule rises to its line, and the others are copies that retire
    managed: bool = False  # a move or a restore, which its author's own rights may cover
    offer: bool = False  # from another org
    one_entry: bool = False  # it adds or removes one entry of a policy, whatever else that holds
    picked: bool = False  # a line's storage root, which was picked in chat
    renamed_clients: tuple[tuple[str, str], ...] = ()  # old and new name, on whatever has it when it lands

    def __bool__(self) -> bool:
        return any(getattr(self, field.name) for field in fields(self) if field.type is not bool)


def revised(org: Org, rule: Rule, **edits: Any) -> Rule:
    """The next version of a rule, with the content of `rule` and these edits."""
    unsigned: dict[str, Any] = UNSIGNED._asdict() | {"approved": 0.0, "effective": rule.starts, "follows": 0}
    return replace(rule, version=org.history(rule.name)[-1].version + 1, **unsigned | edits)


def retired(org: Org, name: str, at: Instant = 0.0, replaced_by: str = "") -> Rule:
    """The version that ends a rule: on approval, or `at` a later date, until which the rule holds."""
    return revised(org, org.history(name)[-1], retired=True, effective=at, replaced_by=replaced_by)


def ended(exemption: Exemption, now: Instant) -> Exemption:
    return replace(exemption, ends=now, ended=True)


def previous(org: Org, rule: Rule) -> Rule | None:
    """The version that this one changes."""
    version = rule.follows if 0 < rule.follows < rule.version else rule.version - 1
    return org.rules.get(f"{rule.name} v{version}")


def displaced(org: Org, name: str, now: Instant) -> Sequence[Rule]:
    """The versions that a new one can cut short: the one that applies now, and those scheduled after it."""
    history = org.history(name)
    begun = [index for index, rule in enumerate(history) if rule.starts <= now]
    return history[max(begun, default=0) :]


def carrying_exceptions(org: Org, change: Change, now: Instant) -> Change:
    """Adds the live exceptions of each rule that moves, for the approvers at its new home to decide anew."""
    carried = [(exemption, exemption) for exemption in _left_behind(org, change, now)]
    return replace(change, exemptions=(*change.exemptions, *carried))


def _left_behind(org: Org, change: Change, now: Instant) -> list[Exemption]:
    moved = {rule.name for rule in change.rules if (old := previous(org, rule)) and old.home != rule.home}
    listed = {new.id for _, new in change.exemptions}
    return [e for e in org.exemptions if e.rule in moved and not e.over(now) and e.id not in listed]


def edited(old: Node, new: Node) -> list[str]:
    return [name for name in Node.__slots__ if getattr(old, name) != getattr(new, name)]


class Signature(NamedTuple):
    author: str = ""
    approver: str = ""
    checked: str = "exact"
    break_glass: bool = False


UNSIGNED = Signature()


def landed(
    org: Org,
    change: Change,
    now: Instant,
    signature: Signature | Callable[[Rule | Exemption | Grant], Signature] = UNSIGNED,
) -> Org:
    """The org with the change applied.

    Raises Outdated if something that the change builds on is no longer as it was, and refuses a folder that
    is another's. Checks nothing else. Where several people each approved a part, `signature` is a function that
    tells who signed for which.
    """
    _check_current(org, change, now)
    signed = signature if callable(signature) else lambda _: signature
    grants = [(old, new and _granted(org, new, signed(new).approver, now)) for old, new in change.grants]
    exemptions = [
        (old, replace(new, requester=signed(new).author, approver=signed(new).approver))
        for old, new in change.exemptions
    ]
    rules = [
        replace(rule, effective=max(rule.effective, now), approved=now, **signed(rule)._asdict())
        for rule in change.rules
    ]
    org = _swapped(org, "people", change.people)
    org = _swapped(org, "bindings", change.bindings)
    org = _swapped(org, "grants", grants)
    org = _swapped(org, "exemptions", exemptions)
    if change.people:
        accounts = [account for person in org.people for account in person.accounts]
        if len(accounts) > len(set(accounts)):
            raise Refused("That would give one chat account to two people.", "Take it from one of them.")
    org = org.put(*(_landed_node(org, old, new) for old, new in change.nodes), *rules)
    _check_folders(org, change)
    changed = [new for _, new in change.nodes]
    for name, new_name in change.renamed_clients:
        if not (theirs := clients.renamed(org, name, new_name)):
            raise Outdated(f"The client {name}")
        org = org.put(*theirs)
        changed += theirs
    return clients.settled(org, changed)


def _check_folders(after: Org, change: Change) -> None:
    projects = []
    for old, new in change.nodes:
        if change.picked and new.kind == "line":
            folder_owners.check_picked(after, new)
        if old and old.storage_root != new.storage_root:
            projects += after.stored_in(new)
        elif new.folder != (old.folder if old else ""):
            projects.append(after.nodes[new.key])
    for _, refusal in folder_owners.shared_folders(after, projects):
        raise refusal


def _granted(org: Org, grant: Grant, approver: str, now: Instant) -> Grant:
    grant = replace(grant, grantor=approver)
    return given_by(org, org.actor(approver), grant, now) if approver and grant.home in org.nodes else grant


def on_current_policy(org: Org, change: Change) -> Change:
    """A change of one entry, made anew to the policy as it now is. Unchanged if that no longer makes sense."""
    old, new = change.nodes[0]
    if old is None or (current := org.nodes[new.key]).policy == old.policy:
        return change
    name = next(n for n in Policy.__slots__ if getattr(old.policy, n) != getattr(new.policy, n))
    was, wanted, entries = (getattr(node.policy, name) for node in (old, new, current))
    if entries is None and was is not None:
        return change
    (entry,) = set(was or ()) ^ set(wanted)
    if (entry in wanted) == (entry in (entries or ())):
        return change
    others = tuple(other for other in entries or () if other != entry)
    lists: dict[str, Any] = {name: (*others, entry) if entry in wanted else others}
    policy = replace(current.policy, **lists)
    return replace(change, nodes=((replace(old, policy=current.policy), replace(new, policy=policy)),))


def merged(current: Node, old: Node, new: Node) -> Node:
    """Applies only the fields that were edited, so that closing a project does not outdate a policy proposal."""
    values: dict[str, Any] = {name: getattr(new, name) for name in edited(old, new)}
    if "uses" in values:
        added, dropped = set(new.uses) - set(old.uses), set(old.uses) - set(new.uses)
        values["uses"] = tuple(sorted({*current.uses, *added} - dropped))
    return replace(current, **values)


def _check_current(org: Org, change: Change, now: Instant) -> None:
    latest: dict[str, int] = {}
    for rule in change.rules:
        history = org.history(rule.name)
        if latest.get(rule.name, history[-1].version if history else 0) != rule.version - 1:
            raise Outdated(rule.name, rule.home)
        if (
            rule.follows
            and rule.name not in latest
            and org.in_force(rule.name, now) is not previous(org, rule)
        ):
            raise Outdated(rule.name, rule.home)  # it edits a version that a scheduled one has replaced
        latest[rule.name] = rule.version
    for old, exemption in change.exemptions:
        if exemption.ends <= now and old is None:
            until = end_text(exemption.ends, org.timezone)
            raise Refused(f"The exception would have lasted only until {until}.", "Ask for it again.")
    if _left_behind(org, change, now):
        raise Outdated("The list of exceptions to a rule that it moves")


def _swapped(org: Org, collection: str, pairs: Iterable[tuple[Any, Any]]) -> Org:
    gone: list[Any] = []
    added: list[Any] = []
    for old, new in pairs:
        if getattr(org, collection).get((old or new).id) != old:
            raise Outdated(f"One of the {collection.replace('exemptions', 'exceptions')} in it")
        (added if new else gone).append(new or old)
    return org.drop(*gone).put(*added)


def _landed_node(org: Org, old: Node | None, new: Node) -> Node:
    current = org.find(new.key)
    if old is None or current is None:
        if current or old:
            raise Outdated(new.key)
        return new
    relied_on = [name for name in edited(old, new) if name != "uses"]
    if current.state == "archived":
        relied_on.append("state")
    for name in relied_on:
        if getattr(current, name) != getattr(old, name):
            raise Outdated(f"The {name.replace('_', ' ')} of {new.key}")
    return merged(current, old, new)
