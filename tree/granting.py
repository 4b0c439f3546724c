"""Who may give and take which roles. The caller has already checked `grant` on the node."""

from tree.access import held, holds
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org
from tree.people import CROWD_ROLES, ROLES, Actor, Grant, is_crowd
from tree.shelf import Shelf
from tree.times import NEVER, Instant, day_of

LEAD_GRANTS = ("viewer", "member", "reviewer", "lead", "deny")


def check_shape(org: Org, grant: Grant) -> None:
    """What holds for every grant, whoever makes it."""
    if is_crowd(grant.principal) and grant.role not in (*CROWD_ROLES, "deny"):
        raise Refused(
            f"A group or a channel can hold at most member, not {grant.role}.",
            "Grant it to a person by name.",
        )
    if grant.principal.startswith("channel:") and grant.principal.partition(":")[2] not in org.bindings:
        raise Refused("Only a bound private channel can hold a role.", "Bind the channel first.")


def give(org: Org, actor: Actor, grant: Grant, now: Instant) -> Org:
    check_give(org, actor, grant, now)
    return keeping_an_owner(org, org.put(grant), now)


def take(org: Org, actor: Actor, grant: Grant, now: Instant) -> Org:
    check_take(org, actor, grant, now)
    return keeping_an_owner(org, org.drop(grant), now)


def check_give(org: Org, actor: Actor, grant: Grant, now: Instant) -> None:
    node = org.nodes[grant.home]
    check_shape(org, grant)
    _check_rank(org, actor, grant, node, now)
    if not grant.live(now):
        raise Refused("That end date has passed.", "Give a date in the future.")
    if grant.role != "deny":
        _check_own_rights(org, actor, grant, node, now)
        limit = _granting_ends(org, actor, grant, node, now)
        if (grant.ends or NEVER) > limit:
            raise Refused(
                f"Your own right to grant on {node.key} ends on {day_of(limit)}.",
                "Give this grant an end no later than that.",
            )


def check_take(org: Org, actor: Actor, grant: Grant, now: Instant) -> None:
    _check_rank(org, actor, grant, org.nodes[grant.home], now)
    if grant.role == "deny" and grant.principal in actor.principals:
        raise Refused("Nobody raises their own rights.", "Ask another lead or an owner to lift this deny.")


def without_orphaned_deputies(org: Org, now: Instant) -> Org:
    def backed(deputy: Grant) -> bool:
        grantor, node = org.actor(deputy.grantor), org.nodes[deputy.home]
        leads = (g for g, walled in held(org, grantor, node, now) if g.role == "lead" and not walled)
        return holds(org, grantor, "lead", node, now) and any(not lead.deputy for lead in leads)

    orphans = [grant for grant in org.grants.view(_deputies) if not backed(grant)]
    return org.drop(*orphans) if orphans else org


def _deputies(grants: Shelf[Grant]) -> list[Grant]:
    return [grant for grant in grants if grant.deputy]


def owners(org: Org, now: Instant) -> list[str]:
    """The org's lasting owners: a grant that runs out would leave it with none."""
    return [
        grant.principal
        for grant in org.grants.at(org.key)
        if grant.role == "owner"
        and grant.ends is None
        and holds(org, org.actor(grant.principal), "owner", org.root, now)
    ]


def keeping_an_owner(before: Org, after: Org, now: Instant) -> Org:
    if owners(before, now) and not owners(after, now):
        raise Refused(f"That would leave {before.key} without an owner.", "Make someone else an owner first.")
    return after


def _check_rank(org: Org, actor: Actor, grant: Grant, node: Node, now: Instant) -> None:
    if holds(org, actor, "owner", node, now):
        return
    if grant.role not in LEAD_GRANTS:
        raise Refused(f"Only an owner gives or takes the {grant.role} role.", "Ask an owner.")
    if grant.role == "deny" and _reaches_an_overseer(org, grant, node, now):
        raise Refused("Only an owner denies an owner or an auditor, or lifts such a deny.", "Ask an owner.")


def _reaches_an_overseer(org: Org, deny: Grant, node: Node, now: Instant) -> bool:
    return any(
        grant.role in ("owner", "auditor")
        and grant.live(now)
        and deny.principal in org.actor(grant.principal).principals
        and (org.within(node, grant.home) or org.within(org.nodes[grant.home], node.key))
        for grant in org.grants
    )


def _check_own_rights(org: Org, actor: Actor, grant: Grant, node: Node, now: Instant) -> None:
    """A lead may grant to a group that they are in, as long as it gives them nothing new."""
    if grant.principal not in actor.principals or grant.role == "deny":
        return
    lasting = {
        action
        for mine, walled in held(org, actor, node, now)
        if mine.role != "deny" and not walled and (mine.ends or NEVER) >= (grant.ends or NEVER)
        for action in ROLES[mine.role]
    }
    if not is_crowd(grant.principal) or not ROLES[grant.role] <= lasting:
        raise Refused("Nobody raises their own rights.", "Ask another lead or an owner to grant it.")


def _granting_ends(org: Org, actor: Actor, grant: Grant, node: Node, now: Instant) -> Instant:
    """A deputy stands in for a lead, so being an owner as well does not make one last longer."""
    ends = [now]
    for mine, walled in held(org, actor, node, now):
        as_owner = mine.role == "owner" and not grant.deputy
        as_lead = mine.role == "lead" and grant.role in LEAD_GRANTS and not walled
        if as_owner or as_lead:
            ends.append(mine.ends or NEVER)
    return max(ends)
