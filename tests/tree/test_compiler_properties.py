"""The compiler against the naive model, on generated orgs."""

from dataclasses import replace
from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from tests.support import naive_model
from tests.support.effort import examples
from tests.support.generated_orgs import orgs, sound_orgs
from tests.support.small_firm import LATER, NOW, SOON
from tree.compiler import compile_rules
from tree.org import Org

dates = st.sampled_from((NOW, SOON, LATER))


@examples(200)
@given(sound_orgs())
def test_an_org_without_conflicts_compiles_as_the_model_says(org):
    for node, task in naive_model.places(org):
        compiled = compile_rules(org, node, NOW, task)
        assert [layer.home for layer in compiled.layers] == naive_model.layers(org, node, task)
        assert compiled.rules == naive_model.kept(org, node, task, NOW)
        assert not any(loser.unsettled for loser in compiled.set_aside)


@examples(400)
@given(orgs() | sound_orgs(), dates)
def test_any_org_compiles_to_rules_that_agree_and_accounts_for_the_rest(org, at):
    for node, task in naive_model.places(org):
        compiled = compile_rules(org, node, at, task)
        kept, reach = compiled.rules, naive_model.reach(org, node, task, at)
        assert not any(naive_model.clash(*pair) for pair in combinations(kept, 2))
        assert kept == [rule for rule in reach if rule not in [loser.rule for loser in compiled.set_aside]]
        assert len(kept) + len(compiled.set_aside) == len(reach)
        for loser in compiled.set_aside:
            assert loser.by in kept and naive_model.clash(loser.rule, loser.by)
            assert loser.by.enforced or not loser.rule.enforced
            assert loser.unsettled == naive_model.refused(org, *sorted(loser[:2], key=reach.index))
        assert naive_model.kept(org, node, task, at) in (kept, None)


@examples(100)
@given(orgs(), dates, st.randoms(use_true_random=True))
def test_the_order_of_insertion_changes_no_byte(org, at, random):
    items = [*(replace(node, uses=node.uses[::-1]) for node in org.nodes), *org.rules, *org.exemptions]
    random.shuffle(items)
    shuffled = Org(org.key).put(*items)
    for node, task in naive_model.places(org):
        one = compile_rules(org, node, at, task)
        other = compile_rules(shuffled, shuffled.nodes[node.key], at, task)
        assert [layer.text for layer in one.layers] == [layer.text for layer in other.layers]
        assert (one.set_aside, one.exemptions) == (other.set_aside, other.exemptions)


@examples(100)
@given(orgs())
def test_a_layer_is_the_same_everywhere_unless_one_of_its_rules_is_set_aside_or_excepted(org):
    texts = {}
    for node, task in naive_model.places(org):
        compiled = compile_rules(org, node, NOW, task)
        touched = {loser.rule.home for loser in compiled.set_aside}
        touched |= {org.in_force(exception.rule, NOW).home for exception in compiled.exemptions}
        for layer in compiled.layers:
            if layer.home.key not in touched:
                assert texts.setdefault(layer.home.key, layer.text) == layer.text


@examples(100)
@given(orgs())
def test_groups_change_nothing(org):
    org = org.drop(*(e for e in org.exemptions if org.nodes[e.home].kind == "group"))
    for node, task in naive_model.places(org):
        if node.kind == "project":
            ungrouped = replace(node, parent=naive_model.path(org, node)[1].key)
            one, other = (compile_rules(org.put(each), each, NOW, task) for each in (node, ungrouped))
            assert [layer.text for layer in one.layers] == [layer.text for layer in other.layers]
