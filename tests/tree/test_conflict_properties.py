"""The conflict check against the naive model, on generated orgs and changes."""

from hypothesis import given
from hypothesis import strategies as st

from tests.support import naive_model
from tests.support.effort import examples
from tests.support.generated_orgs import changes, orgs, sound_orgs
from tests.support.small_firm import NOW
from tree.conflicts import conflicts, explain
from tree.org import Org


def widest(org, meetings):
    """Each pair at the nodes where it starts to meet, with the first date on which it does there."""
    met = {(key, at, pair) for key, _, at, pair in meetings if org.nodes[key].kind != "task"}
    first = {}
    for key, at, pair in met:
        if (org.nodes[key].parent, at, pair) not in met:
            first[key, pair] = min(at, first.get((key, pair), at))
    return first


def reported(before, after):
    found = conflicts(before, after, NOW)
    assert all(clash.rule.rule.name in explain(clash, "UTC")[0] for clash in found)
    first = {(c.where.key, frozenset((c.rule.rule, c.rival.rule))): c.starts or NOW for c in found}
    assert len(first) == len(found)
    return first


@examples(200)
@given(orgs())
def test_a_whole_org_has_the_conflicts_that_the_model_finds(org):
    assert reported(Org(org.key), org) == widest(org, naive_model.conflicts(org, NOW))
    assert conflicts(org, org, NOW) == []


@examples(120)
@given(sound_orgs(), st.data())
def test_one_change_to_a_sound_org_brings_the_conflicts_that_the_model_finds(org, data):
    for change, after in data.draw(changes(org)).items():
        assert reported(org, after) == widest(after, naive_model.conflicts(after, NOW)), change


@examples(80)
@given(orgs(), st.data())
def test_old_conflicts_neither_hide_new_ones_nor_count_as_new(org, data):
    old = naive_model.conflicts(org, NOW)
    old_pairs = {pair for *_, pair in old}
    for change, after in data.draw(changes(org)).items():
        new = naive_model.conflicts(after, NOW) - old
        found = reported(org, after)
        assert {pair for *_, pair in new} - old_pairs <= {pair for _, pair in found}, change
        assert set(found) <= {(key, pair) for key, _, _, pair in new}, change
