"""The same grants in Cedar, timed beside `decide`. A script, since cedarpy may be in another venv."""

import json
import pickle
import sys
import time
from pathlib import Path

import cedarpy

from tests.benchmarks.questions import access_questions, seconds_each
from tree.access import ACTIONS, decide
from tree.people import ROLES

# Grants are entities, so these policies serve a firm of any size: Cedar would scan a policy for each grant.
POLICIES = "\n".join(
    f'permit(principal, action == Action::"{action}", resource) when {{ principal in resource.{action} }};'
    for action in ACTIONS
) + (
    "forbid(principal, action, resource) when { principal in resource.denied };"
    'forbid(principal, action == Action::"ask", resource) when { resource.closed };'
)


def uid(kind, id):
    return {"type": kind, "id": id}


def entities(org):
    """A principal is in a Role for each of its grants, and a node lists the Roles that allow each action."""
    roles = {}
    for grant in org.grants:
        roles.setdefault(grant.principal, []).append(uid("Role", f"{grant.role} {grant.home}"))
    for person in org.people:
        held = [role for principal in org.actor(person.id).principals for role in roles.get(principal, ())]
        yield {"uid": uid("Person", person.id), "attrs": {}, "parents": held}
    granted = {node.key: {grant.role for grant in org.grants.at(node.key)} for node in org.nodes}
    for node in org.nodes:
        reach = {name: [] for name in (*ACTIONS, "denied")}
        for above in org.path(node):
            for role in granted[above.key]:
                for name in conferred(role, walled=node.restricted and above is not node):
                    reach[name].append({"__entity": uid("Role", f"{role} {above.key}")})
        yield {"uid": uid("Node", node.key), "attrs": reach | {"closed": node.state != "open"}, "parents": []}


def conferred(role, walled):
    if role == "deny":
        return {"denied"}
    return ROLES[role] & ({"costs", "grant"} if role == "owner" else {"costs"}) if walled else ROLES[role]


def compare(org):
    now, questions = time.time(), access_questions(org, 4_000)
    parsed = (
        cedarpy.PolicySet.from_str(POLICIES),
        cedarpy.Entities.from_json_str(json.dumps([*entities(org)])),
    )
    requests = [
        {"principal": uid("Person", who.id), "action": uid("Action", what), "resource": uid("Node", node.key)}
        for who, what, node in questions
    ]

    def ours(*question):
        return bool(decide(org, *question, now))

    def theirs(request):
        return cedarpy.is_authorized(request, *parsed).allowed

    differing = sum(ours(*one) != theirs(other) for one, other in zip(questions, requests, strict=True))
    calls = [(request,) for request in requests]
    rounds = [(seconds_each(ours, questions), seconds_each(theirs, calls)) for _ in range(5)]
    return {"asked": len(questions), "differing": differing, "rounds": rounds}


if __name__ == "__main__":
    print(json.dumps(compare(pickle.loads(Path(sys.argv[1]).read_bytes()))))
