"""What the server tells the plugin's hooks."""

import time
from dataclasses import replace

import pytest

from bot.plugin.answers import NO_PROJECT, RulesWanted, answer_call, answer_rules
from bot.plugin.context import MAX_PARTS
from bot.plugin.decisions import Call
from bot.tools import catalogue
from storage.firm_file.load import load
from storage.folders.restricted.paths import mark_of
from tests.support.instruction_files import FOLDERS
from tests.support.world import FIRM
from tree.nodes import Policy, Watch
from tree.policy import APP_LEAVES
from tree.rules import Rule
from tree.service_accounts import Connector, ConnectorTool

HARBOR, CEDAR, MILL, FALCON = (FOLDERS[key][4:] for key in ("26GT301", "26GT302", "25GT100", "26GT399"))


@pytest.fixture(scope="module")
def org():
    org = load(FIRM, 0, catalogue.names()).org
    jobs = (replace(org.nodes[key], folder=folder[4:]) for key, folder in FOLDERS.items())
    tools = ConnectorTool("getDeal", "", "{}", "it", "read-only", True), ConnectorTool("mail", "", "{}", "it")
    return org.put(
        *jobs,
        replace(org.root, policy=Policy(("files.*", "web.*", "crm.*", "code.execute", *APP_LEAVES))),
        replace(org.nodes["geo"], storage_root="/jobs/Geo", policy=Policy()),
        Connector("crm", "https://crm.example", tools=tools),
    )


def changed(org, key="26GT301", **fields):
    return org.put(replace(org.nodes[key], **fields))


def place(path, marks=()):
    return {"line": "geo", "path": path, "marks": marks}


def decided(org, tool, target=None, job=f"{HARBOR}/Field", who="tech", marks=(), **more):
    more.setdefault("inside", {})
    call = Call(job=place(job), tool=tool, target=None if target is None else place(target, marks), **more)
    return tuple(answer_call(org, org.actor(who), call, time.time()).reply.values())


def rules(org, job=HARBOR, who="tech", part=0, has=""):
    return answer_rules(org, org.actor(who), RulesWanted(job=place(job), part=part, has=has), time.time())


@pytest.mark.parametrize(
    ("policy", "tool", "verdict"),
    [
        (Policy(), "Read", "allow"),
        (Policy(ask=("files.read",)), "Grep", "ask"),
        (Policy(deny=("files.read",)), "Grep", "deny"),
        (Policy(deny=("files.read",)), "Glob", "allow"),
        (Policy(deny=("apps.data",)), "Read", "deny"),
        (Policy(deny=("apps.data",)), "Bash", "deny"),
        (Policy(), "Write", "ask"),
        (Policy(mode="plan"), "Edit", "deny"),
        (Policy(mode="unattended"), "Edit", "deny"),
        (Policy(confirmer="lead"), "Edit", "deny"),
        (Policy(), "Bash", "ask"),
        (Policy(deny=("files.write",)), "Bash", "deny"),
        (Policy(deny=("code.execute",)), "SomethingNew", "deny"),
        (Policy(), "WebFetch", "ask"),
        (Policy(), "mcp__crm__getDeal", "allow"),
        (Policy(deny=("crm.getdeal",)), "mcp__CRM__getDeal", "deny"),
        (Policy(), "mcp__crm__mail", "ask"),
        (Policy(), "mcp__other__get", "deny"),
        (Policy(), "mcp__files__read", "deny"),
        (Policy(allow=("apps.rules",)), "TodoWrite", ""),
    ],
)
def test_a_call_is_decided_by_the_policy(org, policy, tool, verdict):
    target = f"{HARBOR}/Lab" if tool in ("Read", "Grep", "Glob", "Write", "Edit") else None
    found, reason = decided(changed(org, policy=policy), tool, target)
    assert found == verdict and reason


def test_a_read_outside_the_jobs_is_never_allowed_for_claude_code(org):
    assert decided(org, "Read")[0] == ""
    assert decided(changed(org, policy=Policy(deny=("files.read",))), "Read")[0] == "deny"


def test_the_web_keeps_to_the_domains(org):
    org = changed(org, policy=Policy(domains=("astm.org",)))
    hosts = ["www.ASTM.org"], ["notastm.org"], ["astm.org", "x.example"], ["x.example/.astm.org"], []
    assert [decided(org, "WebSearch", hosts=some)[0] for some in hosts] == ["ask", *["deny"] * 4]


def test_all_that_is_not_the_jobs_is_refused_in_the_same_words(org):
    mark = [[], [], [mark_of("acme", "26GT399")]]
    refusals = {
        *(
            decided(org, "Read", f"{path}/a.txt")
            for path in (CEDAR, FALCON, "2026/None", f"{HARBOR}/26GT399")
        ),
        decided(org, "Read", f"{HARBOR}/Renamed/a.txt", marks=mark),
        decided(org, "Grep", ""),
        *(decided(org, "mcp__plugin_loadpath_tree__files_read", project=key) for key in ("26GT302", "X")),
    }
    assert [verdict for verdict, _ in refusals] == ["deny"]
    assert decided(org, "mcp__plugin_loadpath_tree__files_read", project="26gt301")[0] == ""


def test_a_search_stops_short_of_a_shut_place(org):
    org = changed(org, "26GT399", watch=Watch(asked=(f"geo:{HARBOR}/Old/Copy",)))
    assert [decided(org, "Grep", path)[0] for path in (HARBOR, f"{HARBOR}/Lab")] == ["deny", "allow"]


@pytest.mark.parametrize("tool", ["Grep", "Glob"])
def test_a_search_stops_at_what_has_just_been_copied_in(org, tool):
    mark = mark_of("acme", "26GT399")
    strays = {"": ["26GT399 summary.txt"]}, {"Lab": ["Falcon Takeover/"]}, {"Lab/Old": ["a.txt", mark]}
    assert [decided(org, tool, HARBOR, inside=inside)[0] for inside in strays] == ["deny"] * 3
    assert decided(org, tool, HARBOR, inside={"": ["26GT301 plan.txt", "Lab/"]})[0] == "allow"
    assert [decided(org, tool, path, inside=None)[0] for path in (HARBOR, CEDAR)] == ["list", "deny"]
    org = changed(org, "26GT399", watch=Watch(opened=((f"geo:{HARBOR}/26GT399 summary.txt", "any"),)))
    assert decided(org, tool, HARBOR, inside=strays[0])[0] == "allow"
    org = changed(org, "26GT399", policy=Policy(("files.*", "apps.data")))
    assert decided(org, tool, FALCON, FALCON, "insider", inside={"": [mark, "26GT399.txt"]})[0] == "allow"


def test_a_project_that_one_cannot_see_is_like_a_folder_of_nobodys(org):
    for job, who in ((FALCON, "tech"), ("2026/None", "tech"), (HARBOR, "chemist")):
        assert rules(org, job, who).reply == {"refusal": NO_PROJECT, "text": ""}
        assert decided(org, "TodoWrite", job=job, who=who) == ("deny", NO_PROJECT)
    assert "is closed" in rules(org, MILL).reply["refusal"]


def test_a_job_that_was_dragged_into_another_does_not_get_its_rules_or_policy(org):
    org = changed(org, "geo", key_pattern="{YY}GT{NNN}_{Name}")
    for stray in (CEDAR, FALCON):
        job = f"{HARBOR}/Old/{stray.rpartition('/')[2]}/Lab"
        assert rules(org, job).reply["refusal"] == NO_PROJECT
        assert decided(org, "Write", f"{job}/a.txt", job) == ("deny", NO_PROJECT)
        assert decided(org, "Read", f"{job}/a.txt")[0] == "deny"
        assert decided(org, "Grep", HARBOR, inside={"Old": [f"{stray.rpartition('/')[2]}/"]})[0] == "deny"
    assert decided(org, "Read", f"{HARBOR}/26GT302 letters/a.txt")[0] == "allow"
    assert decided(changed(org, "26GT399", restricted=False), "Grep", HARBOR, inside=None)[0] == "list"
    assert rules(org, f"{HARBOR}/{HARBOR.rpartition('/')[2]}").reply["text"]


def test_a_job_with_no_number_is_known_by_its_name_once_it_is_missing(org):
    org = changed(changed(org, "geo", key_pattern="{Name}"), "26GT302", folder="Cedar Quay")
    file = f"{HARBOR}/Cedar Quay/a.txt"
    assert decided(org, "Read", file)[0] == "allow"
    assert decided(changed(org, "26GT302", folder_gone=True), "Read", file)[0] == "deny"


def test_a_reference_document_needs_the_leave(org):
    org = org.put(Rule("D-90", 1, "26GT301", "The fee is 40,000.", title="Fees"))
    assert "40,000" in rules(org).reply["text"]
    kept = rules(changed(org, policy=Policy(deny=("apps.data",))))
    assert "[D-90 v1]" in kept.reply["text"] and "D-90 v1" not in kept.logged["versions"]
    assert "40,000" not in kept.reply["text"] and "Fees" not in kept.reply["text"]


@pytest.mark.parametrize(
    ("allow", "own", "sent"),
    [
        ("*", Policy(), False),
        ("apps.*", Policy(), False),
        ("apps.rules", Policy(), True),
        ("apps.data", Policy(), True),
        ("apps.data", Policy(deny=("apps.data",)), False),
        ("apps.data", Policy(deny=("apps.rules",)), False),
        ("apps.rules", Policy(ask=("apps.*",)), False),
        ("apps.rules", Policy(("files.*",)), False),
    ],
)
def test_rules_need_a_leave_too(org, allow, own, sent):
    org = changed(changed(org, "acme", policy=Policy((allow,))), policy=own)
    assert bool(rules(org).reply["text"]) == sent
    assert not rules(org, FALCON, "insider").reply["text"]


def test_a_restricted_project_needs_its_own_leave(org):
    assert "apps.data" in rules(org, FALCON, "insider").reply["refusal"]
    org = changed(org, "26GT399", policy=Policy(("files.*", "apps.data")))
    assert "Party A" in rules(org, FALCON, "insider").reply["text"]
    assert decided(org, "Read", f"{FALCON}/26GT399 Falcon Takeover.txt", FALCON, "insider")[0] == "allow"


def test_rules_are_sent_and_logged_only_when_they_are_new(org):
    first = rules(org)
    assert "[R-40 v1]" in first.reply["text"] and "R-40 v1" in first.logged["versions"]
    stamp = first.reply["text"].split()[2].rstrip(",")
    again = rules(org, has=stamp)
    assert "R-40" not in again.reply["text"] and not again.logged
    assert "Wear a vest" in rules(org.put(Rule("R-90", 1, "geo", "Wear a vest.")), has=stamp).reply["text"]


def test_long_rules_come_whole_in_parts_or_not_at_all(org):
    long = org.put(*(Rule(f"R-{n}", 1, "geo", "🦺" * 3_000) for n in range(90, 95)))
    texts = [rules(long, part=part).reply["text"] for part in range(MAX_PARTS)]
    assert "".join(texts).count("🦺") == 15_000
    assert max(len(text.encode("utf-16-le")) // 2 for text in texts) <= 10_000
    assert "are over" in rules(org.put(Rule("R-90", 1, "geo", "x" * 80_000))).reply["refusal"]
