"""Where breakpoints go, and how their lifetimes follow the traffic."""

from dataclasses import replace
from itertools import pairwise

from bot.prompt import builder
from bot.prompt.cache_breakpoints import TRAFFIC, Traffic
from tests.benchmarks.month import MODEL, MONDAY, Firm, Month, org_of
from tests.support.world import CEDAR, TECH
from tree.nodes import Node
from tree.rules import Rule, Setting
from tree.times import DAY

# P0 and P3 are in one line. P0 sets an org rule aside through an overlay, so it has an org layer of its own.
ORG = org_of(Firm(projects=6))
ORG = ORG.put(
    Node("client", "overlay", "client", "firm"),
    Rule("C-1", 1, "client", "Language.", Setting("language", "client")),
    replace(ORG.nodes["P0"], uses=("client",)),
)


def marks(traffic, at, project="P3"):
    brief = builder.brief(ORG, None, ORG.nodes[project], ORG.nodes["L0/t0"], MONDAY + at, MODEL, traffic)
    return {
        n: b["cache_control"].get("ttl", "5m") for n, b in enumerate(brief.system) if "cache_control" in b
    }


def every(seconds, times, traffic, start=0, project="P3"):
    return [set(marks(traffic, start + n * seconds, project).values()) for n in range(times)]


def test_breakpoints_end_what_is_shared():
    assert list(marks(None, 0)) == [1, 2, 3]
    assert list(marks(None, 0, "P0")) == [0, 2, 3]


def test_only_gaps_that_an_hour_would_bridge_earn_an_hour():
    assert every(60, 50, Traffic()) == every(2 * 3_600, 50, Traffic()) == [{"5m"}] * 50
    assert every(1_200, 8, Traffic())[-1] == {"1h"}


def test_the_hour_is_given_up_when_traffic_thins():
    traffic = Traffic()
    every(1_200, 8, traffic)
    later = every(DAY, 12, traffic, start=DAY)
    assert later[0] == {"1h"} and later[-1] == {"5m"}
    assert sum(one != other for one, other in pairwise(later)) == 1


def test_a_project_with_its_own_org_layer_does_not_inherit_its_lines_traffic():
    traffic = Traffic()
    every(1_200, 20, traffic)
    assert every(60, 1, traffic, start=20 * 1_200, project="P0") == [{"5m"}]


def test_lifetimes_never_change_within_a_conversation():
    month, seen = Month(Firm(5, 30, 3)), {}
    for turn in month.turns:
        markers = [block.get("cache_control") for block in month.loadpath(turn)["system"]]
        assert seen.setdefault(turn.lines[0], markers) == markers
    assert len({str(markers) for markers in seen.values()}) > 1


async def test_the_bot_sends_what_it_has_learnt(office, clock, monkeypatch):
    monkeypatch.setattr(TRAFFIC, "_prefixes", type(TRAFFIC._prefixes)())
    for _ in range(5):
        await office.ask(TECH, CEDAR, "What is the limit for the subgrade here?")
        clock(20 / 1_440)
    first, *_, last = (request["system"][1]["cache_control"] for request in office.claude.requests)
    assert (first.get("ttl"), last.get("ttl")) == (None, "1h")
