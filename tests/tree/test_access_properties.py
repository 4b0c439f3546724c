"""Access and tool policy against the naive model, on generated orgs."""

from itertools import product

from hypothesis import given

from tests.support import naive_model
from tests.support.effort import examples
from tests.support.generated_orgs import ASKERS, TOOLS, staffed_orgs
from tests.support.small_firm import NOW
from tree.access import decide
from tree.policy import decide_tool, tool_policy


@examples(160)
@given(staffed_orgs())
def test_access_is_decided_as_the_model_says(org):
    for who, action, node in product(ASKERS, naive_model.WHO_MAY, org.nodes):
        decision = decide(org, org.actor(who), action, node, NOW)
        assert bool(decision) == naive_model.may(org, who, action, node, NOW), (who, action, node.key)
        assert not decision or decision.grant.role in naive_model.WHO_MAY[action].split()


@examples(120)
@given(staffed_orgs())
def test_a_tool_needs_both_the_policy_and_the_askers_right(org):
    for (node, task), tool in product(naive_model.places(org), TOOLS):
        verdict = naive_model.tool_verdict(org, node, task, tool)
        assert tool_policy(org, tool, node, task).verdict == verdict
        for who in ASKERS:
            expected = verdict if naive_model.may(org, who, "ask", node, NOW) else "deny"
            assert decide_tool(org, org.actor(who), tool, "ask", node, NOW, task).verdict == expected
