"""Who may do what on a node. Every decision carries the grant or statement behind it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from tree.collection import Collection
from tree.errors import NoAccess, Refused
from tree.nodes import Node
from tree.org import Org
from tree.people import ROLES, Action, Actor, Grant, is_group, outsiders_of
from tree.times import NEVER, Instant, end_text

Verdict = Literal["allow", "ask", "deny"]

_ALLOWING = {
    action: frozenset(role for role, actions in ROLES.items() if action in actions)
    for action in frozenset().union(*ROLES.values())
}
ACTIONS = tuple(sorted(_ALLOWING))
OVERSEERS = ("owner", "auditor")
# Taking access away has to stay possible on an archived project, so `grant` is not barred.
_BARRED = {"closed": {"ask"}, "archived": {"ask", "propose", "review", "approve", "manage"}}


class Decision(NamedTuple):
    verdict: Verdict
    reason: str
    grant: Grant | None = None
    ungranted: bool = False
    words: str = ""  # why somebody paused it, which is only for those who see the node

    @property
    def in_full(self) -> str:
        if not self.words:
            return self.reason
        stop = "" if self.words.endswith(tuple(".!?…。！？")) else "."
        return f"{self.reason.removesuffix('.')}: {self.words}{stop}"

    def __bool__(self) -> bool:
        return self.verdict == "allow"


def decide(org: Org, actor: Actor, action: Action, node: Node, now: Instant) -> Decision:
    if not actor.active:
        return Decision("deny", why_inactive(org, actor))
    roles = _ALLOWING[action]
    found = None
    for grant, walled in held(org, actor, node, now):
        if grant.role == "deny":
            group = org.name_of(grant.principal) if grant.principal.startswith("group:") else ""
            return Decision("deny", f"{_through(actor, grant, group)} is denied on {grant.home}.", grant)
        if found is None and grant.role in roles and (not walled or _passes_wall(grant, action)):
            found = grant
    if found is None and action == "ask" and node.kind == "org":
        found = _asking_role(org, actor, now)
    if found is None:
        wall = " (it is restricted, and inherits no grants)" if node.restricted else ""
        return Decision("deny", f"No grant allows {action} on {node.key}{wall}.", None, True)
    if node.state != "open" and action in _BARRED[node.state]:
        return Decision("deny", f"{node.key} is {node.state}.")
    for above in org.path(node) if action == "ask" else ():
        if above.paused:
            return Decision("deny", f"{above.key} is paused.", words=above.paused)
    until = "" if found.ends is None else f" until {end_text(found.ends, org.timezone)}"
    return Decision("allow", f"{_through(actor, found)} is {found.role} on {found.home}{until}.", found)


def why_inactive(org: Org, actor: Actor) -> str:
    person = org.person(actor.id)
    return f"{actor.id} has been offboarded." if person and person.left else f"{actor.id} is deactivated."


def _asking_role(org: Org, actor: Actor, now: Instant) -> Grant | None:
    """Once the org has a channel, all staff who may ask anywhere may ask the firm. They gain nothing else there."""
    person = org.person(actor.id)
    if not org.bindings.at(org.key) or (person and person.outsider):
        return None
    homes = org.grants.view(_homes)
    for key in sorted({home for who in actor.principals for home in homes.get(who, ())} - {org.key}):
        grant = decide(org, actor, "read", org.nodes[key], now).grant
        if grant and grant.role != "deny":
            roles = (one for one, walled in held(org, actor, org.nodes[key], now) if not walled)
            if found := next((one for one in roles if one.role in _ALLOWING["ask"]), None):
                return found
    return None


def held(org: Org, actor: Actor, node: Node, now: Instant) -> list[tuple[Grant, bool]]:
    """The actor's live grants and denies from `node` upwards, each with whether a restriction blocks it."""
    index, nodes = org.grants.view(_by_place), org.nodes.by_id
    found: list[tuple[Grant, bool]] = []
    walled, principals = False, actor.principals
    while True:
        if here := index.get(node.key):
            for principal in principals:
                if principal not in here:
                    continue
                for grant in here[principal]:
                    # What someone granted to a group is not theirs by being in it, or by joining it later.
                    own_doing = principal != actor.id == grant.grantor and grant.role != "deny"
                    if walled and grant.source and _spares_a_lead(grant, found, now):
                        continue
                    if walled and grant.spares_overseers and _oversees(found):
                        continue
                    if (grant.ends is None or now < grant.ends) and not own_doing:
                        found.append((grant, walled))
        if not node.parent:
            return found
        walled = walled or node.restricted
        node = nodes[node.parent]


def _spares_a_lead(grant: Grant, found: list[tuple[Grant, bool]], now: Instant) -> bool:
    """Whether this is a deputy's deny, which does not reach a restricted project's lead.

    Refusing the deny instead would tell the deputy who leads there.
    """
    by_a_deputy = grant.role == "deny" and grant.ends_alone <= now
    return by_a_deputy and any(one.role == "lead" and not walled for one, walled in found)


def _oversees(found: list[tuple[Grant, bool]]) -> bool:
    return any(one.role in OVERSEERS and not walled for one, walled in found)


def holds(org: Org, actor: Actor, role: str, node: Node, now: Instant) -> bool:
    """Whether the role is granted at or above `node`, ignoring restrictions, and no deny stands against it."""
    roles = {grant.role for grant, _ in held(org, actor, node, now)}
    return actor.active and role in roles and "deny" not in roles


def right_ends(org: Org, actor: Actor, action: Action, node: Node, now: Instant) -> Instant:
    """When the last role that allows this ends, or 0 if it is not allowed now."""
    if not decide(org, actor, action, node, now):
        return 0.0
    return max(
        grant.ends or NEVER
        for grant, walled in held(org, actor, node, now)
        if grant.role in _ALLOWING[action] and (not walled or _passes_wall(grant, action))
    )


def for_good(org: Org, actor: Actor, action: Action, node: Node, now: Instant) -> bool:
    """Whether someone may use this right to give access that has no end. That takes a role with no end.

    Where no lead has one, there is nobody to ask, and a lasting owner may use a role that ends.
    """
    ends = right_ends(org, actor, action, node, now)
    if ends in (0.0, NEVER):
        return ends == NEVER
    if not owns_for_good(org, actor, node, now):
        return False
    leads = (
        g for above in org.path(node) for g in org.grants.at(above.key) if g.role == "lead" and not g.ends
    )
    return not any(
        (lead.home == node.key or not node.restricted)
        and decide(org, org.actor(lead.principal), action, node, now)
        for lead in leads
    )


def owns_for_good(org: Org, actor: Actor, node: Node, now: Instant) -> bool:
    return any(grant.role == "owner" and not grant.ends for grant, _ in held(org, actor, node, now))


def require_for_good(org: Org, actor: Actor | None, action: Action, node: Node, now: Instant) -> None:
    if actor and not for_good(org, actor, action, node, now):
        raise outlasting(node, "a lead")


def outlasting(node: Node, whom: str) -> Refused:
    return Refused(
        f"That would give access that outlasts your role on {node.key}.", f"Ask {whom} whose role has no end."
    )


def knows(org: Org, actor: Actor, node: Node, now: Instant) -> bool:
    """Whether the actor may know that the node exists.

    Those outside a restricted project, or denied on a node, know its key if they see its parent.
    """
    return any(decide(org, actor, "rules", org.nodes[key], now) for key in (node.key, node.parent) if key)


def reads_rules_of(org: Org, actor: Actor, home: Node, now: Instant) -> bool:
    """Whether the actor may see the rules whose home this is.

    Whoever sees a node sees the rules that reach it, though not the homes that they come from.
    """
    if decide(org, actor, "rules", home, now):
        return True
    if home.kind == "task":
        return reads_rules_of(org, actor, org.nodes[home.parent], now)
    if home.kind == "overlay":
        return any(reads_rules_of(org, actor, user, now) for user in org.users_of(home))
    granted = (org.nodes[key] for who in actor.principals for key in org.grants.view(_homes).get(who, ()))
    return home.kind != "project" and any(
        org.within(node, home.key) and decide(org, actor, "rules", node, now) for node in granted
    )


def as_open(node: Node) -> Node:
    """The node as if it were not closed, since work that is under way there may finish."""
    return replace(node, state="open") if node.state == "closed" else node


def require(org: Org, actor: Actor, action: Action, node: Node, now: Instant) -> Decision:
    decision = decide(org, actor, action, node, now)
    if decision:
        return decision
    cause = f"You may not {VERBS[action]} {node.key}. {decision.in_full}"
    if decision.ungranted:
        role = next(role for role in ROLES if role in _ALLOWING[action])
        remedy = f"A lead of {node.key} can grant you the {role} role."
        granters = [who for ring in holders(org, "grant", node, now) for who in ring]
        if granters and not any(holds(org, org.actor(who), "lead", node, now) for who in granters):
            remedy = f"{node.key} has no lead. An owner can grant you the {role} role."
            if actor.id in granters:
                how = f"Add it to the firm file, or take it for a while: `break-glass {role} {node.key} REASON`."
                if other := next((who for who in granters if who != actor.id), None):
                    how = f"Another owner can give it: `loadpath --as {other} grant {actor.id} {role} {node.key}`."
                remedy = f"Owners need the {role} role too. {how}"
        raise NoAccess(cause, remedy, node.key, role)
    if node.state == "closed" and decide(org, actor, "manage", node, now):
        raise Refused(cause, f"`reopen {node.key}` opens it again.")
    raise Refused(cause, f"Ask a lead of {node.key} if that should change.")


def holders(org: Org, action: Action, node: Node, now: Instant) -> list[list[str]]:
    """The people who may, nearest first and owners last, one list for each distance."""
    path = org.path(node)[::-1]
    rings = [[grant for grant in org.grants.at(above.key) if grant.role != "owner"] for above in path]
    rings.append([grant for above in path for grant in org.grants.at(above.key) if grant.role == "owner"])
    seen: set[str] = set()
    found = []
    for ring in rings:
        people = {g.principal for g in ring if g.role in _ALLOWING[action] and not is_group(g.principal)}
        able = sorted(who for who in people - seen if decide(org, org.actor(who), action, node, now))
        seen.update(able)
        if able:
            found.append(able)
    return found


def nearest_holders(org: Org, action: Action, node: Node, now: Instant) -> list[str]:
    """The people who may and whose role is closest to the node, and so are the ones to tell."""
    return next(iter(holders(org, action, node, now)), [])


def places(org: Org, actor: Actor, action: Action, now: Instant) -> Iterator[Node]:
    """Every node on which the actor may act, without looking at the rest."""
    return (node for node in under_grants(org, actor) if decide(org, actor, action, node, now))


def under_grants(org: Org, actor: Actor) -> Iterator[Node]:
    """Every node at or below a grant of the actor's. Each has yet to be decided."""
    homes = org.grants.view(_homes)
    seen: set[str] = set()
    for key in sorted({home for principal in actor.principals for home in homes.get(principal, ())}):
        for node in org.subtree(org.nodes[key]) if key not in seen else ():
            if node.key not in seen:
                yield node
            seen.add(node.key)


def highest_places(org: Org, actor: Actor, action: Action, now: Instant) -> list[Node]:
    """The nodes on which the actor may act, less those that lie inside another of them."""
    homes = org.grants.view(_homes)
    granted = {home for principal in actor.principals for home in homes.get(principal, ())}
    allowed = {key for key in granted if decide(org, actor, action, org.nodes[key], now)}
    nodes = (org.nodes[key] for key in sorted(allowed))
    return [node for node in nodes if not any(above.key in allowed for above in org.path(node)[:-1])]


VERBS: dict[Action, str] = {
    "rules": "see the rules of",
    "read": "read answers in",
    "ask": "ask in",
    "propose": "propose changes to",
    "review": "review answers in",
    "approve": "approve changes to",
    "grant": "grant roles on",
    "manage": "manage",
    "audit": "audit",
    "costs": "see the costs of",
}


def _passes_wall(grant: Grant, action: Action) -> bool:
    return action == "costs" or (action == "grant" and grant.role == "owner")


def _through(actor: Actor, grant: Grant, name: str = "") -> str:
    return actor.id if grant.principal == actor.id else f"{actor.id}, through {name or grant.principal},"


def _by_place(grants: Collection[Grant]) -> dict[str, dict[str, list[Grant]]]:
    index: dict[str, dict[str, list[Grant]]] = {}
    for grant in grants:
        index.setdefault(grant.home, {}).setdefault(grant.principal, []).append(grant)
        if grant.role == "deny" and is_group(grant.principal):
            index[grant.home].setdefault(outsiders_of(grant.principal), []).append(grant)
    return index


def _homes(grants: Collection[Grant]) -> dict[str, list[str]]:
    homes: dict[str, list[str]] = {}
    for grant in grants:
        homes.setdefault(grant.principal, []).append(grant.home)
    return homes
