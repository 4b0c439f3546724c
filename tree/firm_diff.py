"""The change that would make a stored org match a firm file."""

from collections.abc import Collection
from dataclasses import fields, replace
from operator import attrgetter
from typing import Any, NamedTuple

from tree.changes import Change, carrying_exceptions, ended, retired, revised
from tree.clients import own_uses
from tree.errors import Refused
from tree.lineage import reaches
from tree.nodes import Node
from tree.org import Org
from tree.people import Grant, Person
from tree.rule_schedule import appended, rescheduled, restored
from tree.rules import Exemption, Rule, fresh_names
from tree.times import Instant

_NODE_FIELDS = [field.name for field in fields(Node)]
_values_of = attrgetter(*_NODE_FIELDS)


class Plan(NamedTuple):
    change: Change
    unlisted: list[str]  # nodes that the file leaves out. Nodes are never deleted, so they stay as they are.


def plan(org: Org, wanted: Org, unnamed: Collection[str], taken: Collection[str], now: Instant) -> Plan:
    """Compares the stored org with the file's.

    `unnamed` are the file's rules that had no id, and `taken` the ids that open proposals hold.
    """
    nodes = [pair for node in wanted.nodes if (pair := _node(org, node))]
    shared = {node.key for node in org.children(org.root, "overlay") if node.source}
    listed = {node.key for node in wanted.nodes} - shared
    ids = _ids(org, wanted, unnamed, taken)
    people, handles = _people(org, wanted)
    bound = [(org.bindings.get(new.id), new) for new in wanted.bindings if org.bindings.get(new.id) != new]
    unbound = [(old, None) for old in org.bindings if old.home in listed and old.id not in wanted.bindings]
    change = Change(
        rules=tuple(_rules(org, wanted, listed, ids, now)),
        nodes=tuple(nodes),
        exemptions=tuple(_exemptions(org, wanted, listed, ids, now)),
        grants=tuple(_grants(org, wanted, handles, now)),
        bindings=(*bound, *unbound),
        people=tuple(people),
    )
    unlisted = [node.key for node in org.nodes if node.key not in wanted.nodes]
    return Plan(carrying_exceptions(org, change, now), unlisted)


def _node(org: Org, node: Node) -> tuple[Node | None, Node] | None:
    old = org.find(node.key)
    if old is None:
        return None, replace(node, uses=tuple(sorted(own_uses(node))), client_uses=())
    if old.key != node.key:
        raise Refused(f"The file has {node.key}, but the key is spelt {old.key}.", "Keys do not change.")
    if old.kind != node.kind:
        raise Refused(f"The file makes {node.key} a {node.kind}, but it is a {old.kind}.", "Use another key.")
    # Compared as values, since nearly all are unchanged, and building a node takes several times as long.
    values = dict(zip(_NODE_FIELDS, _values_of(node), strict=True))
    values.update(_folder_fields(old, node), paused=old.paused, former_names=old.former_names)
    values.update(_client_fields(old, node), source=old.source)
    if tuple(values.values()) == _values_of(old) or old.source:
        return None
    new = Node(**values)
    if old.state == new.state == "archived":
        raise Refused(f"The file changes {old.key}, which is archived.", "Have an owner unarchive it first.")
    return old, new


def _folder_fields(old: Node, listed: Node) -> dict[str, Any]:
    """Keeps what scans and the operator have recorded, unless the file names another root or folder."""
    kept = {
        "folder": old.folder,
        "folder_line": old.folder_line,
        "folder_gone": old.folder_gone,
        "watch": old.watch,
        "former_id": old.former_id,
        "questions": old.questions,
        "places": old.places,
    }
    # A file loses the mark of a picked root.
    if listed.storage_root in (old.storage_root, old.storage_root.replace("/./", "/")):
        kept |= {"storage_root": old.storage_root, "root_id": old.root_id}
    if old.folder and listed.name == listed.key:  # the file gives no name, so the one from its folder stays
        kept["name"] = old.name
    if listed.folder in ("", old.folder, old.named_folder):
        return kept | {
            "named_folder": old.named_folder,
            "folder_id": old.folder_id,
            "found_id": old.found_id,
            "renamed_to": old.renamed_to,
        }
    return kept | {"folder": listed.folder, "folder_line": ""}


def _client_fields(old: Node, listed: Node) -> dict[str, Any]:
    """Keeps a client that the project's folder may have given it. Its overlays change when the change lands."""
    own = own_uses(listed)
    theirs = set(old.client_uses) - own
    client = listed.client or (old.client if old.folder else "")
    return {"client": client, "uses": tuple(sorted(own | theirs)), "client_uses": tuple(sorted(theirs))}


def _ids(org: Org, wanted: Org, unnamed: Collection[str], taken: Collection[str]) -> dict[str, str]:
    """The org's id for each rule of the file. One that has none there is known by its home and text."""
    ids = {}
    for name in {rule.name for rule in wanted.rules if rule.name not in unnamed}:
        history = org.history(name)
        ids[name] = history[0].name if history else name
    if not unnamed:
        return ids
    named = set(ids.values())
    by_text: dict[tuple[str, str], list[str]] = {}
    for rule in _latest(org):
        if not rule.retired and rule.name not in named:
            by_text.setdefault((rule.home, rule.text), []).append(rule.name)
    used = (*(rule.name for rule in org.rules), *named, *taken)
    fresh = {series: fresh_names(series, used) for series in "RD"}
    for rule in _latest(wanted):
        if rule.name in unnamed:
            same = by_text.get((rule.home, rule.text))
            ids[rule.name] = same.pop(0) if same else next(fresh["D" if rule.title else "R"])
    return ids


def _latest(org: Org) -> list[Rule]:
    return [rule for rule in org.rules if rule is org.history(rule.name)[-1]]


def _rules(org: Org, wanted: Org, listed: set[str], ids: dict[str, str], now: Instant) -> list[Rule]:
    stored = {rule.name: rule for rule in _latest(org)}
    found = []
    for rule in _latest(wanted):
        if rule.home not in listed:
            continue
        named = rule.name
        if rule.replaced_by:
            rule = replace(rule, replaced_by=ids[rule.replaced_by])
        if rule.overrides or ids[rule.name] != rule.name:
            rule = replace(rule, name=ids[rule.name], overrides=tuple(ids[name] for name in rule.overrides))
        old = stored.pop(rule.name, None)
        if rule.retired:
            found += _ending(org, rule, now)
        elif old is None:
            found.append(replace(rule, version=1, approved=0.0))
        elif _content(old, now) != _content(rule, now):
            found.append(revised(org, rule))
        elif old.starts > now:
            found += _reworded_today(org, wanted.in_force(named, now), rule.name, now)
    coming = [rule for rule in wanted.rules if rule.starts > now and not rule.retired]
    for old in stored.values():
        if old.home in listed and org.last_wording(old.name, now):
            at, by = _replacement(wanted, old, coming)
            if not old.retired or at < old.starts:
                found.append(retired(org, old.name, at, ids.get(by, by)))
    return found


def _reworded_today(org: Org, wanted: Rule | None, name: str, now: Instant) -> list[Rule]:
    """The new versions for a file that changes the wording under `earlier` and keeps the scheduled one."""
    today, coming = org.in_force(name, now), org.upcoming(name, now)
    if not (wanted and today and coming) or (wanted.text, wanted.setting) == (today.text, today.setting):
        return []
    rule = revised(org, today, text=wanted.text, setting=wanted.setting, follows=today.version)
    return [rule, *rescheduled(org, rule, coming)]


def _ending(org: Org, end: Rule, now: Instant) -> list[Rule]:
    """The new versions that make a rule stop when the file's `until` or `replaced_by` says."""
    kept = org.last_wording(end.name, now)
    if end.starts <= now:
        return [retired(org, end.name)] if kept else []
    if kept is None or kept.wording != end.wording:
        raise Refused(
            f"The file gives {end.name} both a new wording and an end.",
            "Apply the wording first, and add `until` or `replaced_by` once that is approved.",
        )
    latest = org.history(end.name)[-1]
    if end.replaced_by and end.replaced_by == latest.replaced_by:
        return []  # its day follows the replacement's
    if not latest.retired or end.starts < latest.starts:
        return [retired(org, end.name, end.starts, end.replaced_by)]
    if end.starts == latest.starts and end.replaced_by != latest.replaced_by:
        return [retired(org, end.name, end.starts, end.replaced_by)]
    if end.replaced_by:
        kept = restored(org, kept, now)
        return list(appended(org, Change((kept,)), retired(org, end.name, end.starts, end.replaced_by)).rules)
    if end.starts > latest.starts:
        raise Refused(
            f"The file puts off the end of {end.name}.",
            "Remove its `until` first, and add the new one once that is approved.",
        )
    return []


def _replacement(wanted: Org, old: Rule, coming: list[Rule]) -> tuple[Instant, str]:
    """When a rule that the file drops should retire, and for which: as its replacement starts, or else on approval."""
    return min(
        (
            (new.starts, new.name)
            for new in coming
            if new.setting and old.setting and new.setting.key == old.setting.key
            if reaches(wanted, new.home, wanted.nodes[old.home])
        ),
        default=(0.0, ""),
    )


def _content(rule: Rule, now: Instant) -> tuple[Any, ...]:
    return *rule.wording, rule.retired, max(rule.starts, now)


def _exemptions(
    org: Org, wanted: Org, listed: set[str], ids: dict[str, str], now: Instant
) -> list[tuple[Exemption | None, Exemption]]:
    def terms(exemption: Exemption) -> tuple[Any, ...]:
        pinned = exemption.pinned and exemption.pinned.text
        lasts = max(exemption.starts, now), now if exemption.over(now) else exemption.ends
        return exemption.rule, exemption.home, lasts, exemption.reason, pinned, exemption.asked_by

    found: list[tuple[Exemption | None, Exemption]] = []
    for new in wanted.exemptions:
        old, new = org.exemptions.get(new.id), new if new.asked_by else replace(new, rule=ids[new.rule])
        differs = terms(old) != terms(new) if old else new.ends > now
        if differs:
            pinned = new.pinned and _stored_version(org, replace(new.pinned, name=new.rule))
            found.append((old, replace(new, pinned=pinned)))
    left_out = [
        old
        for old in org.exemptions
        if old.home in listed and old.id not in wanted.exemptions and not old.over(now)
        if old.asked_by or org.last_wording(old.rule, now)  # an export has none to a rule that is gone
    ]
    return [*found, *((old, ended(old, now)) for old in left_out)]


def _stored_version(org: Org, wording: Rule) -> Rule:
    for rule in org.history(wording.name):
        if (rule.text, rule.setting) == (wording.text, wording.setting):
            return rule
    raise Refused(
        f"An exception keeps a wording that {wording.name} never had.", f"See `history {wording.name}`."
    )


def _people(org: Org, wanted: Org) -> tuple[list[tuple[Person | None, Person]], dict[str, str]]:
    """The changes to people, and the org's handle for each of the file's, which may differ."""
    pairs: list[tuple[Person | None, Person]] = []
    handles = {}
    for person in wanted.people:
        old = org.person(person.id) or next(filter(None, map(org.person, person.accounts)), None)
        handles[person.id] = old.id if old else person.id
        if old is None:
            pairs.append((None, person))
        elif person.id not in person.accounts:  # an account named in a grant says nothing about its person
            new = replace(old, accounts=person.accounts, name=person.name or old.name)
            if (set(new.accounts), new.name) != (set(old.accounts), old.name):
                pairs.append((old, replace(new, deactivated=tuple(set(old.deactivated) & set(new.accounts)))))
    return pairs, handles


def _grants(
    org: Org, wanted: Org, handles: dict[str, str], now: Instant
) -> list[tuple[Grant | None, Grant | None]]:
    """The grants to give and to take. A file neither holds nor ends break-glass roles and deputies."""
    renamed = {theirs: ours for theirs, ours in handles.items() if theirs != ours}
    grants = (
        replace(grant, principal=renamed[grant.principal]) if grant.principal in renamed else grant
        for grant in wanted.grants
    )
    new = {grant.id: grant for grant in grants if grant.live(now)}
    held, listed = org.grants.by_id.items(), wanted.nodes.by_id
    lasting = {id: grant for id, grant in held if grant.in_file(now) and grant.home in listed}
    given = [grant for id, grant in new.items() if id not in lasting or lasting[id].ends != grant.ends]
    taken = [grant for id, grant in lasting.items() if id not in new]
    return [*((org.grants.get(grant.id), grant) for grant in given), *((grant, None) for grant in taken)]
