"""The conflict table row by row, the wording of refusals, and token budgets."""

from dataclasses import replace

import pytest

from tests.support.small_firm import FIRM, LATER, NOW, PAST, SOON, edit, exception, rule
from tree.compiler import compile_rules
from tree.conflicts import clashes, conflicts, explain, overruns
from tree.nodes import Node
from tree.rules import Setting

# Two homes, with ! for an enforced rule, and the home whose rule wins.
TABLE = """
acme!       geo         refused
acme!       geo!        refused
acme!       geo/report  refused
acme!       bridge      refused
geo!        geo/report  refused
geo!        bridge      refused
geo/report! bridge      refused
acme        geo         geo
acme        geo!        geo
acme        geo/report  geo/report
acme        bridge      bridge
geo         geo/report  geo/report
geo         bridge      bridge
geo         bridge!     bridge
geo/report  bridge      bridge
acme        acme        refused
geo         geo         refused
geo/report  geo/report  refused
dot         dot         refused
bridge      bridge!     refused
dot         geo         refused
dot         geo/report  refused
dot         faa         refused
dot         acme!       refused
dot         bridge!     refused
dot!        bridge      refused
dot         acme        dot
dot!        acme        dot
dot         bridge      bridge
geo/report! geo/letter! apart
geo!        env!        apart
bridge!     dam!        apart
dot!        dam!        apart
dot!        env!        apart
"""
ROWS = [line.split() for line in TABLE.strip().splitlines()]


def at(name, home, units=None, **fields):
    return rule(name, home.rstrip("!"), units, enforced=home.endswith("!"), **fields)


def found(before, after):
    return [(c.rule.rule.id, c.rival.rule.id, c.where.key) for c in conflicts(before, after, NOW)]


@pytest.mark.parametrize(("first", "second", "outcome"), ROWS + [[b, a, c] for a, b, c in ROWS])
def test_the_conflict_table(first, second, outcome):
    before = FIRM.put(at("R-1", first, "US"))
    after = before.put(at("R-2", second, "SI"))
    met = {
        (clash.rule.rule.name, clash.rival.rule.name, clash.refused) for clash in clashes(before, after, NOW)
    }
    assert met == (set() if outcome == "apart" else {("R-2", "R-1", outcome == "refused")})
    if outcome not in ("apart", "refused"):
        compiled = compile_rules(after, after.nodes["bridge"], NOW, after.nodes["geo/report"])
        assert [kept.home for kept in compiled.rules] == [outcome]
        assert [loser.by.home for loser in compiled.set_aside] == [outcome]
    assert clashes(before, before.put(at("R-2", second, "US")), NOW) == []


@pytest.mark.parametrize(
    ("one", "other", "differ"),
    [
        ("US", " us ", False),
        ("98", "98.0", False),
        ("0.5", ".50", False),
        ("caf\u00e9", "cafe\u0301", False),
        ("98", "98.1", True),
        ("0301", "301", True),
        ("26E301", "260E300", True),
        ("NaN", "nan", False),
    ],
)
def test_values_compare_by_meaning(one, other, differ):
    assert Setting(" Units ", one).differs(Setting("units", other)) is differ
    assert not Setting("units", one).differs(Setting("other", other))


@pytest.mark.parametrize(
    ("named", "overriding", "refused"),
    [
        ("acme", "geo", False),
        ("dot", "bridge", False),
        ("acme!", "geo", True),
        ("bridge", "geo", True),
        ("geo", "geo", True),
        ("geo", "dot", True),
    ],
)
def test_prose_overrides_only_what_it_would_beat(named, overriding, refused):
    before = FIRM.put(at("R-1", named))
    after = before.put(at("R-2", overriding, overrides=("R-1",)))
    assert {clash.refused for clash in clashes(before, after, NOW)} == {refused}


@pytest.mark.parametrize(
    ("old", "new", "cause", "remedy"),
    [
        (
            at("R-01", "acme!", "US"),
            at("R-22", "dam", "SI"),
            "R-22 sets units=SI, but R-01 (org acme) enforces US.",
            "Follow R-01, or ask a lead of acme to change it or to grant an exception.",
        ),
        (
            at("R-01", "dam", "US"),
            at("R-22", "acme!", "SI"),
            "R-22 sets units=SI, but R-01 (project dam) sets US.",
            "Retire R-01, or give dam an exception to R-22.",
        ),
        (
            at("R-01", "geo", "US", effective=LATER),
            at("R-22", "geo", "SI"),
            "R-22 sets units=SI, but R-01 (line geo) sets US from 2027-03-31.",
            "Edit or retire R-01 instead of adding a second rule.",
        ),
        (
            at("R-01", "geo/report", "US"),
            at("R-22", "dot", "SI"),
            "R-22 sets units=SI, but R-01 (task type geo/report) sets US, and both reach project bridge.",
            "Follow R-01, or ask a lead of geo/report to change it or to grant an exception.",
        ),
        (
            at("R-01", "acme!"),
            at("R-22", "dam", overrides=("R-01",)),
            "R-22 overrides R-01 (org acme), which is enforced.",
            "Follow R-01, or ask a lead of acme to change it or to grant an exception.",
        ),
        (
            at("R-01", "dam"),
            at("R-22", "geo", overrides=("R-01",)),
            "R-22 overrides R-01 (project dam), which it does not outrank.",
            "Follow R-01, or ask a lead of dam to change it or to grant an exception.",
        ),
        (
            at("R-01", "dam", overrides=("R-22",)),
            at("R-22", "acme!"),
            "R-22 is overridden by R-01 (project dam), which may not override it.",
            "Retire R-01, or give dam an exception to R-22.",
        ),
    ],
)
def test_a_refusal_gives_the_cause_and_the_way_forward(old, new, cause, remedy):
    (clash,) = conflicts(FIRM.put(old), FIRM.put(old, new), NOW)
    assert explain(clash, "UTC") == (cause, remedy)


def test_a_new_enforced_rule_lists_every_rule_below_and_can_clear_them_in_the_same_step():
    before = FIRM.put(rule("R-1", "dam", "SI"), rule("R-2", "env", "SI"), rule("R-3", "bridge", "US"))
    after = before.put(at("R-4", "acme!", "US"))
    assert found(before, after) == [("R-4 v1", "R-1 v1", "dam"), ("R-4 v1", "R-2 v1", "env")]
    assert (
        found(before, after.put(rule("R-1", "dam", version=2, retired=True), exception("R-4", "env"))) == []
    )


def test_attaching_and_moving_are_checked():
    org = FIRM.put(rule("R-1", "dot", "SI"), rule("R-2", "env", "US"))
    assert found(org, edit(org, "marsh", uses=("dot",))) == [("R-1 v1", "R-2 v1", "marsh")]
    assert found(org, edit(org, "bridge", parent="env")) == [("R-1 v1", "R-2 v1", "bridge")]


def test_later_effective_dates_are_checked_but_not_the_ends_of_exceptions():
    org = FIRM.put(at("R-1", "acme!", "US", effective=LATER))
    after = org.put(rule("R-2", "dam", "SI"))
    assert [clash.starts for clash in conflicts(org, after, NOW)] == [LATER]
    assert found(org, after.put(exception("R-1", "dam", ends=SOON))) == []
    assert found(org, after.put(rule("R-2", "dam", version=2, retired=True, effective=LATER))) == []


def test_an_overlay_meets_enforced_org_rules_itself_and_again_at_each_user():
    org = FIRM.put(at("R-1", "acme!", "US"))
    after = org.put(rule("R-2", "dot", "SI"))
    assert [where for *_, where in found(org, after)] == ["dot", "bridge"]
    assert found(org, after.put(exception("R-1", "dot"), exception("R-1", "bridge"))) == []


def test_a_pin_on_a_group_is_checked():
    old = at("R-1", "acme!", "SI")
    org = FIRM.put(old, at("R-1", "acme!", "US", version=2), rule("R-2", "geo", "US"))
    assert found(org, org.put(exception("R-1", "geo/2026", pinned=old))) == [("R-2 v1", "R-1 v1", "geo/2026")]


def test_moving_a_rule_checks_its_pinned_version_at_the_new_home():
    old = rule("R-1", "acme", "SI")
    org = FIRM.put(old, rule("R-1", "acme", version=2), rule("R-2", "geo", "US"))
    org = org.put(exception("R-1", "dam", pinned=old))
    (clash,) = conflicts(org, org.put(rule("R-1", "geo", version=3)), NOW)
    assert ({clash.rule.rule.id, clash.rival.rule.id}, clash.where.key) == ({"R-1 v1", "R-2 v1"}, "dam")


def test_an_override_today_does_not_hide_the_same_pair_being_refused_later():
    old = rule("R-1", "geo", "SI")
    org = FIRM.put(old, rule("R-1", "dam", version=2, effective=LATER), exception("R-1", "dam", pinned=old))
    assert [clash.starts for clash in conflicts(org, org.put(rule("R-2", "dam", "US")), NOW)] == [LATER]


def test_dropping_a_version_checks_the_one_that_comes_back():
    newer = at("R-1", "acme!", "SI", version=2)
    org = FIRM.put(at("R-1", "acme!", "US"), newer, rule("R-2", "dam", "SI"))
    assert found(org, org.drop(newer)) == [("R-2 v1", "R-1 v1", "dam")]


def test_a_node_can_be_dropped_along_with_its_exception():
    org = FIRM.put(rule("R-1", "acme", "US"), exception("R-1", "dam"))
    assert found(org, org.drop(org.nodes["dam"], *org.exemptions)) == []


def test_narrowing_a_clash_that_a_lapse_left_behind_is_not_refused():
    org = edit(FIRM, "geo", uses=("dot",))
    org = org.put(rule("R-1", "geo", "US"), rule("R-2", "dot", "SI"), exception("R-1", "geo", ends=PAST))
    assert found(org, edit(org, "geo", uses=())) == []
    assert found(org, org.put(Node("pier", "project", "Pier", "geo"))) == []


def test_a_layer_may_fill_its_budget_but_not_exceed_it():
    org = edit(FIRM, "dam", token_budget=20)
    fits = rule("R-1", "dam", text="x" * 25)
    assert overruns(org, org.put(fits), NOW) == []
    assert [str(overrun) for overrun in overruns(org, org.put(replace(fits, text="x" * 26)), NOW)] == [
        "The rules of project dam would take about 21 tokens, over its budget of 20."
    ]


def test_budgets_count_the_versions_in_force_on_each_date():
    org = edit(FIRM, "dam", token_budget=60).put(rule("R-1", "dam", text="x" * 100))
    later = org.put(rule("R-2", "dam", text="x" * 100, effective=LATER))
    assert [overrun.home.key for overrun in overruns(org, later, NOW)] == ["dam"]
    assert overruns(org, later.put(rule("R-1", "dam", version=2, retired=True, effective=LATER)), NOW) == []
    assert overruns(org, org.put(rule("R-1", "dam", version=2, text="y" * 100)), NOW) == []


def test_lowering_a_budget_or_adding_a_template_is_checked():
    org = FIRM.put(rule("R-1", "dam", text="x" * 100))
    after = edit(edit(org, "dam", token_budget=10), "geo/report", template="x" * 13_000)
    assert [overrun.home.key for overrun in overruns(org, after, NOW)] == ["dam", "geo/report"]
