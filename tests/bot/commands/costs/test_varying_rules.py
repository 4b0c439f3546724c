"""Rules that some projects do not follow end the prompt, so that every project shares what comes before."""

import random
import re
from dataclasses import replace

import pytest

from bot.prompt import builder
from tests.benchmarks.month import MODEL, MONDAY, Bill
from tests.fakes.claude.prompt import Prompt
from tree.nodes import Node
from tree.org import Org
from tree.rules import Exemption, Rule, Setting
from tree.times import DAY


def firm(projects=4):
    nodes = [
        Node("firm", "org", "Firm"),
        Node("soils", "line", "Soils", "firm"),
        Node("soils/report", "task", "Report", "soils"),
        *(Node(f"P{n}", "project", f"Site {n}", "soils") for n in range(projects)),
    ]
    rules = [
        Rule(f"{home}-{n}", 1, home, f"Keep to limit {n}.\nSay so.", Setting(f"{home}.{n}", "1"))
        for home in ("firm", "soils")
        for n in range(10)
    ]
    return Org("firm").put(*nodes, *rules)


def brief(org, node, task="", at=MONDAY):
    return builder.brief(org, None, org.nodes[node], org.nodes.get(task), at, MODEL)


def texts(org, node, at=MONDAY):
    return [block["text"] for block in brief(org, node, at=at).system]


def own(name, project="P0"):
    return Rule(
        f"{project}-{name}", 1, project, "Use the client's limit.", Setting(name.replace("-", "."), "2")
    )


WAYS = {
    "a setting": own,
    "an override": lambda name: replace(own(name), setting=None, overrides=(name,)),
    "an exception": lambda name: Exemption("E-1", name, "P0", MONDAY + DAY),
}


@pytest.mark.parametrize("name", ["firm-3", "soils-3"])
@pytest.mark.parametrize("way", WAYS)
def test_a_project_that_differs_reads_the_shared_layers_from_the_cache(way, name):
    org, bill = firm().put(WAYS[way](name)), Bill()
    usual, differing = (
        Prompt(builder.request_body(brief(org, node), [builder.Line("message", "Hello")]))
        for node in ("P1", "P0")
    )
    bill.add(usual, 0, 0)
    bill.add(differing, 60, 0)
    assert bill.tokens["cache_read"] == usual.positions[len(brief(org, "P1").tools) + 2].tokens
    assert f"[{name} v1]" not in "".join(texts(org, "P0"))
    heading = "# Organization: Firm" if name == "firm-3" else "# Business line: Soils"
    setting = name.replace("-", ".")
    assert texts(org, "P1")[-1] == f"{heading}\n[{name} v1] Keep to limit 3.\n    Say so. ({setting}=1)"


def test_the_rules_that_moved_are_cached_with_the_project():
    system = brief(firm().put(own("firm-3")), "P1").system
    assert [at for at, block in enumerate(system) if "cache_control" in block] == [1, 2, 4]


def test_a_rule_stays_if_too_few_projects_differ_or_none_does_any_longer():
    assert texts(firm(11).put(own("firm-3")), "P1") == texts(firm(11), "P1")
    retired = replace(own("firm-3"), version=2, retired=True)
    assert texts(firm().put(own("firm-3"), retired), "P1") == texts(firm(), "P1")


def test_a_new_name_or_exception_shows_at_once():
    org = firm().put(own("firm-3"))
    assert "[firm-4 v1]" in texts(org, "P1")[1]
    org = org.put(Exemption("E-1", "firm-4", "P0", MONDAY + DAY))
    assert "[firm-4 v1]" in texts(org, "P1")[-1]
    assert texts(org.put(replace(org.root, name="Other")), "P1")[-1].startswith("# Organization: Other\n")


@pytest.mark.parametrize("seed", range(10))
def test_claude_gets_every_rule_that_applies_once_under_its_own_heading(seed):
    chance, org = random.Random(seed), firm()
    for number, rule in enumerate(chance.sample(list(org.rules), 8)):
        project = f"P{chance.randrange(4)}"
        pinned = chance.choice([None, rule])
        excused = Exemption(f"E-{number}", rule.name, project, MONDAY + DAY, pinned=pinned)
        later = replace(rule, version=2, text="Changed.", effective=MONDAY + chance.choice([-DAY, DAY]))
        org = org.put(chance.choice([own(rule.name, project), excused]), later)
    for node in ("firm", "soils", "P0", "P1", "P2", "P3"):
        for task in ("", "soils/report") if node != "firm" else ("",):
            for at in (MONDAY, MONDAY + 2 * DAY):
                made = brief(org, node, task, at)
                sent = under_headings(block["text"] for block in made.system[1:])
                assert sent == under_headings(layer.text for layer in made.compiled.layers)
                assert len(sent) == len(made.compiled.rules)


def under_headings(layers):
    return sorted(
        (part.partition("\n")[0], rule)
        for part in re.split(r"\n(?=# )", "\n".join(layers))
        for rule in re.findall(r"^\[.*(?:\n    .*)*", part, re.MULTILINE)
    )
