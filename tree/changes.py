"""A proposed change to an org, as data, and what the org becomes if it lands."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

from tree.errors import Refused
from tree.nodes import Binding, Node
from tree.org import Org
from tree.people import Grant, Person
from tree.rules import Exemption, Rule
from tree.times import Instant, day_of


class Outdated(Refused):
    def __init__(self, what: str) -> None:
        super().__init__(f"{what} has changed since this was proposed.", "Propose it again.")


@dataclass(frozen=True, slots=True)
class Change:
    """Rules are new versions. Everything else is a pair: how it stood when proposed, and how it is to be."""

    rules: tuple[Rule, ...] = ()
    nodes: tuple[tuple[Node | None, Node], ...] = ()
    exemptions: tuple[tuple[Exemption | None, Exemption], ...] = ()
    grants: tuple[tuple[Grant | None, Grant | None], ...] = ()
    bindings: tuple[tuple[Binding | None, Binding | None], ...] = ()
    people: tuple[tuple[Person | None, Person], ...] = ()
    workspaces: tuple[str, ...] = ()
    promotion: bool = False  # the first rule rises to its line, and the others are copies that retire
    managed: bool = False  # its author had the rights to move or restore the nodes
    offer: bool = False  # from another org

    def __bool__(self) -> bool:
        return any(getattr(self, field.name) for field in fields(self) if field.type is not bool)


def revised(org: Org, rule: Rule, **edits: Any) -> Rule:
    """The next version of a rule, with the content of `rule` and these edits."""
    unsigned: dict[str, Any] = UNSIGNED._asdict() | {"approved": 0.0}
    return replace(rule, version=org.history(rule.name)[-1].version + 1, **unsigned | edits)


def retired(org: Org, name: str) -> Rule:
    return revised(org, org.history(name)[-1], retired=True, effective=0.0)


def previous(org: Org, rule: Rule) -> Rule | None:
    return org.rules.get(f"{rule.name} v{rule.version - 1}")


def edited(old: Node, new: Node) -> list[str]:
    return [name for name in Node.__slots__ if getattr(old, name) != getattr(new, name)]


class Signature(NamedTuple):
    author: str = ""
    approver: str = ""
    checked: str = "exact"
    break_glass: bool = False


UNSIGNED = Signature()


def landed(org: Org, change: Change, now: Instant, signature: Signature = UNSIGNED) -> Org:
    """Raises Outdated if something that the change builds on is no longer as it was. Checks nothing else."""
    author, approver = signature.author, signature.approver
    for rule in change.rules:
        history = org.history(rule.name)
        if (history[-1].version if history else 0) != rule.version - 1:
            raise Outdated(rule.name)
    for _, exemption in change.exemptions:
        if exemption.ends <= now and exemption.id not in org.exemptions:
            raise Refused(f"The exception would have ended on {day_of(exemption.ends)}.", "Ask for it again.")
    org = _swapped(org, "people", change.people)
    org = _swapped(org, "bindings", change.bindings)
    org = _swapped(
        org, "grants", [(old, new and replace(new, grantor=approver)) for old, new in change.grants]
    )
    org = _swapped(
        org,
        "exemptions",
        [(old, replace(new, requester=author, approver=approver)) for old, new in change.exemptions],
    )
    if change.people and len(accounts := [a for person in org.people for a in person.accounts]) > len(
        set(accounts)
    ):
        raise Refused("That would give one chat account to two people.", "Take it from one of them.")
    return org.put(
        *(_merged(org, old, new) for old, new in change.nodes),
        *(
            replace(rule, effective=max(rule.effective, now), approved=now, **signature._asdict())
            for rule in change.rules
        ),
    )


def _swapped(org: Org, shelf: str, pairs: Iterable[tuple[Any, Any]]) -> Org:
    gone: list[Any] = []
    added: list[Any] = []
    for old, new in pairs:
        if getattr(org, shelf).get((old or new).id) != old:
            raise Outdated(f"One of the {shelf.replace('exemptions', 'exceptions')} in it")
        (added if new else gone).append(new or old)
    return org.drop(*gone).put(*added)


def _merged(org: Org, old: Node | None, new: Node) -> Node:
    """Field by field, so that closing a project does not outdate a proposal about its policy."""
    current = org.find(new.key)
    if old is None or current is None:
        if current or old:
            raise Outdated(new.key)
        return new
    values: dict[str, Any] = {}
    for name in edited(old, new):
        if name == "uses":
            values[name] = tuple(sorted({*current.uses, *new.uses} - (set(old.uses) - set(new.uses))))
        elif getattr(current, name) != getattr(old, name):
            raise Outdated(f"The {name.replace('_', ' ')} of {new.key}")
        else:
            values[name] = getattr(new, name)
    return replace(current, **values)
