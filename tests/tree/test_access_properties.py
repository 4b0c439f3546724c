"""Access and tool policy against the naive model, on generated orgs."""

from itertools import product

from hypothesis import given

from tests.tree import naive
from tests.tree.firm import NOW
from tests.tree.strategies import ASKERS, TOOLS, examples, staffed_orgs
from tree.access import decide
from tree.policy import decide_tool, tool_policy


@examples(160)
@given(staffed_orgs())
def test_access_is_decided_as_the_model_says(org):
    for who, action, node in product(ASKERS, naive.WHO_MAY, org.nodes):
        decision = decide(org, org.actor(who), action, node, NOW)
        assert bool(decision) == naive.may(org, who, action, node, NOW), (who, action, node.key)
        assert not decision or decision.grant.role in naive.WHO_MAY[action].split()


@examples(120)
@given(staffed_orgs())
def test_a_tool_needs_both_the_policy_and_the_askers_right(org):
    for (node, task), tool in product(naive.places(org), TOOLS):
        verdict = naive.tool_verdict(org, node, task, tool)
        assert tool_policy(org, tool, node, task).verdict == verdict
        for who in ASKERS:
            expected = verdict if naive.may(org, who, "ask", node, NOW) else "deny"
            assert decide_tool(org, org.actor(who), tool, node, NOW, task).verdict == expected
