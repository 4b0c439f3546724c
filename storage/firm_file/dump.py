"""Writes an org as a firm file, which reads back as the same org."""

from typing import Any

import yaml

from storage.firm_file.deliverables import entry_of, file_entry
from tree.clients import own_uses
from tree.deliverables.limit_units import unit_doubts
from tree.folder_owners import is_tracked
from tree.nodes import TOKEN_BUDGET, Node, Policy
from tree.org import Org, in_order
from tree.people import Grant
from tree.rules import Exemption, Rule
from tree.times import Instant, end_stamp, start_stamp
from tree.tool_names import ToolNames

Entry = dict[str, Any]
_BELOW = {"overlay": "overlays", "line": "lines", "task": "tasks", "group": "groups", "project": "projects"}


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(
    str,
    lambda dumper, text: dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, "|" if "\n" in text else None
    ),
)


def firm_text(org: Org, workspaces: list[str], now: Instant, tools: ToolNames) -> str:
    people = {
        person.id: {"name": person.name, "accounts": list(person.accounts)}
        if person.name
        else list(person.accounts)
        for person in sorted(org.people, key=lambda person: person.id)
        if person.id not in person.accounts
    }
    root = _node(org, org.root, now, tools)
    head: Entry = {"key": root.pop("key"), "name": root.pop("name", ""), "timezone": org.timezone}
    head |= {"units_checked": any(unit_doubts(org, now)), "workspaces": workspaces, "people": people}
    return to_yaml(_without_blanks(head) | root)


def to_yaml(firm: Entry) -> str:
    return yaml.dump(
        firm, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110
    )


def _node(org: Org, node: Node, now: Instant, tools: ToolNames) -> Entry:
    grants = sorted(
        (grant for grant in org.grants.at(node.key) if grant.in_file(now)), key=lambda grant: grant.id
    )
    roles: dict[str, list[Any]] = {}
    for grant in grants:
        roles.setdefault(grant.role, []).append(_holder(grant, org.timezone))
    bindings = sorted(org.bindings.at(node.key), key=lambda binding: binding.id)
    latest = in_order(r for r in org.rules.at(node.key) if r is org.last_wording(r.name, now))
    own = {
        name: value
        for name in Policy.__slots__
        if (value := getattr(node.policy, name)) != getattr(Policy(), name)
    }
    entry = {
        "key": node.short_key,
        "name": node.name if node.name != node.short_key else "",
        "state": node.state if node.state != "open" else "",
        "token_budget": node.token_budget if node.token_budget != TOKEN_BUDGET else 0,
        **{
            name: getattr(node, name)
            for name in (
                "restricted",
                "model",
                "effort",
                "storage_root",
                "key_pattern",
                "remount",
                "template",
            )
        },
        "deliverable": node.deliverable and entry_of(node.deliverable),
        "letterhead": file_entry(node.letterhead),
        "channels": [{"id": b.id, "outsiders": True} if b.outsiders else b.id for b in bindings],
        "client": node.client,
        "folder": node.folder if _has_named_folder(org, node) else "",
        "uses": sorted(own_uses(node)),
        "denies": roles.pop("deny", []),
        "grants": roles,
        "policy": {name: _policy_value(name, value, tools) for name, value in own.items()},
        "rules": [_rule(org, rule, now) for rule in latest if not rule.title],
        "documents": [_rule(org, rule, now) for rule in latest if rule.title],
        "exceptions": [
            _exception(org, e, now)
            for e in sorted(org.exemptions.at(node.key), key=lambda exemption: exemption.id)
            if e.asked_by or org.last_wording(e.rule, now)
        ],
    }
    for kind, name in _BELOW.items():
        entry[name] = [_node(org, child, now, tools) for child in org.children(node) if child.kind == kind]
    return _without_blanks(entry)


def _has_named_folder(org: Org, node: Node) -> bool:
    """Whether only the file can say which folder is the project's, since no job number does."""
    return bool(node.folder) and not node.folder_line and is_tracked(node, org.path(node)[1])


def _policy_value(name: str, value: Any, tools: ToolNames) -> Any:
    """A policy's value for the file.

    Leaves out a stored pattern that could never name a tool, since a file that held it would be refused.
    """
    if name in ("allow", "ask", "deny"):
        return list(filter(tools.could_name_a_tool, value))
    return list(value) if isinstance(value, tuple) else value


def _holder(grant: Grant, zone: str) -> Any:
    if grant.ends is None:
        return grant.principal
    return {"who": grant.principal, "until": end_stamp(grant.ends, zone)}


def _exception(org: Org, exemption: Exemption, now: Instant) -> Entry:
    pinned = exemption.pinned
    entry = {
        "id": exemption.id,
        "tool" if exemption.asked_by else "rule": exemption.rule,
        "asked_by": list(exemption.asked_by),
        "effective": start_stamp(exemption.starts, org.timezone) if exemption.starts > now else "",
        "until": end_stamp(min(exemption.ends, now) if exemption.ended else exemption.ends, org.timezone),
        "reason": exemption.reason,
        "keep": _earlier(org, exemption.rule, now).index(pinned.id) + 1 if pinned else 0,
    }
    return _without_blanks(entry)


def _rule(org: Org, rule: Rule, now: Instant) -> Entry:
    earlier = [
        _wording(org, old, now) | ({"node": old.home} if _moves(org, old, rule, now) else {})
        for old in (org.rules[id] for id in _earlier(org, rule.name, now) if id != rule.id)
    ]
    latest = org.history(rule.name)[-1]
    heir = latest.replaced_by if org.last_wording(latest.replaced_by, now) and not rule.title else ""
    return _without_blanks(
        {"id": rule.name, "title": rule.title, **_wording(org, rule, now)}
        | {"until": end_stamp(latest.starts, org.timezone) if latest.retired else ""}
        | {"replaced_by": heir}
        | {"source": rule.source, "earlier": earlier}
    )


def _moves(org: Org, old: Rule, rule: Rule, now: Instant) -> bool:
    return old.home != rule.home and not rule.title and old in org.standing(old.home, now)


def _wording(org: Org, rule: Rule, now: Instant) -> Entry:
    wording = {
        "text": rule.text,
        "sets": {rule.setting.key: rule.setting.value} if rule.setting else {},
        "enforced": rule.enforced,
        "overrides": [name for name in rule.overrides if org.last_wording(name, now)],
        "effective": start_stamp(rule.starts, org.timezone) if rule.starts > now else "",
    }
    return _without_blanks(wording)


def _earlier(org: Org, name: str, now: Instant) -> list[str]:
    """The versions that still matter, oldest first: pinned, in force or scheduled."""
    history = org.history(name)
    if len(history) == 1:
        return [history[0].id]
    pinned = {exemption.pinned.id for exemption in org.exemptions if exemption.pinned}
    standing = {rule.id for home in {rule.home for rule in history} for rule in org.standing(home, now)}
    return [rule.id for rule in history if rule.id in pinned or rule.id in standing]


def _without_blanks(entry: Entry) -> Entry:
    return {name: value for name, value in entry.items() if value}
