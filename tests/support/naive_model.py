"""The model said as plainly as possible, with no index or shortcut, for the real code to be compared with."""

import re
from dataclasses import replace
from fractions import Fraction
from itertools import combinations

WHO_MAY = {
    "rules": "viewer member reviewer lead auditor admin owner",
    "read": "viewer member reviewer lead auditor",
    "ask": "member reviewer lead",
    "propose": "member reviewer lead",
    "review": "reviewer lead",
    "approve": "lead owner",
    "grant": "lead owner",
    "manage": "lead admin owner",
    "audit": "lead auditor owner",
    "costs": "lead auditor admin owner",
}


def path(org, node):
    return [*path(org, org.nodes[node.parent]), node] if node.parent else [node]


def layers(org, node, task=None):
    """Org, line, the line's overlays, task type, the project's overlays, project."""
    above = {each.kind: each for each in path(org, node)}
    line, project, task = above.get("line"), above.get("project"), task or above.get("task")
    keys = [org.key]
    keys += [node.key] if node.kind == "overlay" else []
    keys += [line.key, *sorted(line.uses)] if line else []
    keys += [task.key] if task else []
    keys += [*sorted(project.uses), project.key] if project else []
    return [org.nodes[key] for key in dict.fromkeys(keys)]


def in_force(org, at):
    started = [rule for rule in org.rules if rule.effective <= at]
    return [
        rule
        for rule in started
        if not rule.retired and not any(r.name == rule.name and r.version > rule.version for r in started)
    ]


def exceptions(org, node, name):
    """Live or lapsed: the nearest first, and on one node the longest first."""
    longest = sorted(org.exemptions, key=lambda e: (e.ends, e.id), reverse=True)
    return [e for above in path(org, node)[::-1] for e in longest if (e.rule, e.home) == (name, above.key)]


def came_back(org, node, rule, at):
    ends = [e.ends for e in exceptions(org, node, rule.name)]
    return bool(ends) and max(ends) <= at


def reach(org, node, task, at, now=None):
    """The rules that reach a node, in prompt order. Exceptions are judged at `now`, if that is given."""
    found, rules = [], in_force(org, at)
    for layer in layers(org, node, task):
        here = []
        for rule in (rule for rule in rules if rule.home == layer.key):
            live = [e for e in exceptions(org, node, rule.name) if e.ends > (now or at)]
            if not live:
                here.append(rule)
            elif live[0].pinned:
                here.append(replace(live[0].pinned, home=rule.home))
        found += sorted(here, key=lambda rule: (bool(rule.title), int(rule.name[2:])))
    return found


def value(setting):
    text = setting.value.strip().lower()
    plain = re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)", text) and not re.match(r"[+-]?0\d", text)
    return Fraction(text) if plain else text


def differ(one, other):
    a, b = one.setting, other.setting
    return bool(a and b and a.key == b.key and value(a) != value(b))


def clash(one, other):
    return differ(one, other) or one.name in other.overrides or other.name in one.overrides


def refused(org, higher, lower):
    """The conflict table, for two rules that clash. Where it does not refuse them, the lower one wins."""
    kinds = org.nodes[higher.home].kind, org.nodes[lower.home].kind
    if higher.home == lower.home or higher.enforced or lower.name in higher.overrides:
        return True
    if kinds == ("overlay", "project"):
        return lower.enforced
    return "overlay" in kinds and kinds != ("org", "overlay")


def winner(org, node, at, higher, lower):
    """Which of two clashing rules stays. None for a pair that only a forced write could have made."""
    if higher.enforced != lower.enforced:
        return higher if higher.enforced else lower
    if not refused(org, higher, lower):
        return lower
    if "overlay" in (org.nodes[higher.home].kind, org.nodes[lower.home].kind):
        lifted = [rule for rule in (higher, lower) if came_back(org, node, rule, at)]
        return lifted[0] if len(lifted) == 1 else None
    return higher if higher.enforced and higher.home != lower.home else None


def kept(org, node, task, at):
    """A rule stays unless one that stays beats it. None where the table leaves that open."""
    rules = reach(org, node, task, at)
    beaten_by = {rule: [] for rule in rules}
    for higher, lower in combinations(rules, 2):
        if clash(higher, lower):
            wins = winner(org, node, at, higher, lower)
            if wins is None:
                return None
            beaten_by[lower if wins is higher else higher].append(wins)
    stays = {}
    for _ in rules:
        for rule in rules:
            if all(other in stays for other in beaten_by[rule]):
                stays[rule] = not any(stays[other] for other in beaten_by[rule])
    return [rule for rule in rules if stays[rule]] if len(stays) == len(rules) else None


def places(org):
    """Every (node, task type) that rules can be compiled for."""
    for node in org.nodes:
        yield node, None
        if node.kind in ("line", "group", "project"):
            line = path(org, node)[1]
            yield from ((node, t) for t in org.nodes if t.kind == "task" and t.parent == line.key)


def conflicts(org, now):
    """(node, task type, date, the two rules) for every refused meeting, now or on a later date."""
    return {
        (node.key, task and task.key, at, frozenset((higher, lower)))
        for at in {now, *(rule.effective for rule in org.rules if rule.effective > now)}
        for node, task in places(org)
        for higher, lower in combinations(reach(org, node, task, at, now), 2)
        if clash(higher, lower) and refused(org, higher, lower)
    }


def tool_verdict(org, node, task, tool):
    def named(patterns):
        return any(re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), tool) for pattern in patterns)

    policies = [each.policy for each in (*path(org, node), task) if each]
    if any(named(policy.deny) for policy in policies) or org.root.policy.allow is None:
        return "deny"
    if not all(policy.allow is None or named(policy.allow) for policy in policies):
        return "deny"
    return "ask" if any(named(policy.ask) for policy in policies) else "allow"


def may(org, who, action, node, now):
    person = next((each for each in org.people if who == each.id or who in each.accounts), None)
    if person and person.deactivated:
        return False
    accounts = set(person.accounts) if person else {who}
    principals = [roster.id for roster in org.rosters if accounts & set(roster.accounts)]
    principals += [person.id] if person else []
    above = [each.key for each in path(org, node)]
    grants = [
        grant
        for grant in org.grants
        if grant.principal in principals and grant.home in above and (grant.ends is None or now < grant.ends)
    ]
    if any(grant.role == "deny" for grant in grants):
        return False
    if action == "ask" and (node.state == "closed" or any(each.paused for each in path(org, node))):
        return False
    if node.state == "archived" and action in ("ask", "propose", "review", "approve", "manage"):
        return False
    return any(
        grant.role in WHO_MAY[action].split()
        for grant in grants
        if not node.restricted
        or grant.home == node.key
        or action == "costs"
        or (action, grant.role) == ("grant", "owner")
    )
