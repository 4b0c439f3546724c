"""What an outside app can and cannot do, through the official SDK's client."""

import asyncio
import json
import re
from types import SimpleNamespace

import pytest

from bot.mcp_server.base import NO_PROJECT
from bot.tools.files import ReadFile
from storage.folders.backends.birth_time import birth_time
from storage.folders.restricted.paths import mark_of
from tests.support.deliverable_firm import DRAFT, accept, fields, words_in
from tests.support.world import CHECKER, CHEMIST, INSIDER, LEAD, LOBBY, TECH
from tree.outside_apps import KEPT_IN

HARBOR, CEDAR, FALCON = "26GT301", "26GT302", "26GT399"
BODIES = "SELECT body FROM deliverables"
RESULTS = {"project": HARBOR, "path": "Lab/results.csv"}


@pytest.fixture
def firm_file(firm_with_folders):
    return firm_with_folders


@pytest.fixture
def acme(acme):
    acme.ok("--as", "geo-lead", "scan", "geo")
    return acme


def policy(cli, *words):
    cli.land("quality", "owner", "policy", *words)


async def test_files_need_a_leave_of_their_own_and_the_tools_policy(office, app_of, share, monkeypatch):
    async with app_of(TECH).session() as app:
        assert [tool.name for tool in (await app.client.list_tools()).tools] == [
            *("projects_find", "rules_get", "files_list", "files_search", "files_read", "files_query"),
            *("documents_read", "tasks_list", "tasks_check", "hand_in", "rules_propose"),
        ]
        assert await app.ok("projects_find", words="harbor") == "26GT301: Harbor Road (open; rules only)"
        rules = await app.ok("rules_get", project=HARBOR)
        assert "[R-40 v1] Write in Spanish." in rules and "Write in English" not in rules
        for folder in (share.harbor / "Lab", r"P:\2026\26GT301_Harbor Road\Lab"):
            assert await app.ok("rules_get", folder=str(folder)) == rules
        assert NO_PROJECT in await app.refused("rules_get", folder=str(share.root))
        terms = "doc", "propose", HARBOR, "Terms", "A lift is one layer."
        await asyncio.to_thread(office.cli.land, "tech", "geo-lead", *terms)
        assert await app.ok("rules_get", project=HARBOR) == f"{rules}\n[D-01 v1] {KEPT_IN}"
        assert "no such tool" in await app.refused("approve", id="P-1")

        policy(office.cli, "add", "allow", "*", "acme")
        calls = {
            "files_list": {"project": HARBOR},
            "files_read": RESULTS,
            "files_search": {"project": HARBOR, "query": "density"},
            "files_query": {
                "project": HARBOR,
                "paths": ["Lab/results.csv"],
                "sql": "select count(*) from data",
            },
            "documents_read": {"project": HARBOR, "id": "D-01"},
        }
        for tool, arguments in calls.items():
            assert "does not list apps.data" in await app.refused(tool, **arguments)
        policy(office.cli, "add", "allow", "apps.data", "acme")
        assert (await app.ok("projects_find", words="harbor")).endswith("(open; rules and files)")
        assert await app.ok("projects_find", words="mill") == "25GT100: Old Mill (closed; rules only)"
        assert "Lab" in await app.ok("files_list", project=HARBOR)
        assert "one layer" in await app.ok("rules_get", project=HARBOR)
        assert "one layer" in await app.ok("documents_read", **calls["documents_read"])
        for tool in ("files_read", "files_search", "files_query"):
            assert "results.csv" in await app.ok(tool, **calls[tool])
        assert "Cedar's own" not in await app.refused(
            "files_read", project=HARBOR, path=f"../{share.cedar.name}/secret.txt"
        )
        assert "takes only" in await app.refused("files_query", **calls["files_query"], send="rows.csv")

        moved = share.cedar.rename(share.harbor / share.cedar.name)
        assert NO_PROJECT in await app.refused("rules_get", folder=str(moved / "Lab"))
        (renamed := share.harbor / "Old stuff").mkdir()
        (renamed / mark_of("acme", FALCON)).touch()
        assert "shut" in await app.refused("rules_get", folder=str(renamed))
        assert "shut" in await app.refused("files_read", project=HARBOR, path="Old stuff/a.txt")
        monkeypatch.setattr("bot.mcp_server.tools.MAX_PROJECTS", 1)
        first, more = (await app.ok("projects_find")).splitlines()
        assert first.startswith(CEDAR) and "There are more" in more

        policy(office.cli, "add", "ask", "files.read", HARBOR)
        assert (await app.ok("projects_find", words="harbor")).endswith("rules and the names of files)")
        assert "Nobody can confirm" in await app.refused("files_search", **calls["files_search"])
    read = [one for one in office.cli.log("app call") if one["details"]["tool"] == "files_read"]
    assert [(one["actor"], one["node"], one["details"]["decision"]) for one in read] == [
        ("tech", HARBOR, decision) for decision in ("deny", "allow", "deny", "deny")
    ]
    assert len(read[1]["details"]["sent"]) == 1
    assert "shut" in office.cli.sql("SELECT words FROM log WHERE words LIKE '%Old stuff/a.txt%'")[0][0]


async def test_no_name_or_rule_leaves_until_the_policy_says_so(office, app_of):
    policy(office.cli, "remove", "allow", "apps.rules", "acme")
    async with app_of(TECH).session() as app:
        assert (await app.ok("projects_find")).startswith("None was found")
        for tool in ("rules_get", "tasks_list"):
            assert NO_PROJECT in await app.refused(tool, project=HARBOR)


async def test_other_projects_are_out_of_reach_and_a_revoked_role_stops_a_call(
    office, app_of, share, monkeypatch
):
    cli = office.cli
    policy(cli, "add", "allow", "apps.data", "acme")
    async with app_of(CHEMIST).session(mode="legacy") as app:
        secret = {"project": CEDAR, "path": "secret.txt"}
        assert "Cedar's own" in await app.ok("files_read", **secret)
        refusals = {await app.refused("files_list", project=key) for key in (HARBOR, FALCON, "26GT999")}
        refusals.add(await app.refused("rules_get", folder=str(share.harbor)))
        assert len(refusals) == 1
        assert "Harbor" not in await app.ok("projects_find")

        def revoked_meanwhile(self, ctx, read=ReadFile.run):
            cli.ok("--as", "geo-lead", "revoke", "chemist", "member", CEDAR)
            return read(self, ctx)

        monkeypatch.setattr(ReadFile, "run", revoked_meanwhile)
        assert {
            await app.refused("files_read", **secret),
            await app.refused("rules_get", project=CEDAR),
        } == refusals

    async with app_of(INSIDER).session() as app:
        assert {await app.refused(tool, project=FALCON) for tool in ("rules_get", "files_list")} == refusals
        assert FALCON not in await app.ok("projects_find")
        cli.ok("--as", "insider", "grant", "checker", "lead", FALCON)
        cli.land("insider", "checker", "policy", "add", "allow", "apps.data", FALCON)
        assert "Party A" in await app.ok("rules_get", project=FALCON)
        await app.ok("files_list", project=FALCON)


async def test_work_is_checked_handed_in_marked_and_left_to_a_reviewer(office, app_of, share):
    cli, report = office.cli, {"project": HARBOR, "task": "density-report"}
    async with app_of(TECH).session() as app:
        assert "density-report" in await app.ok("tasks_list", project=HARBOR)
        outline = await app.ok("rules_get", **report)
        assert "dry_density" in outline and "tasks_deliver" not in outline
        assert "FAIL" in await app.ok("tasks_check", **report, fields=fields())
        assert "No verdict" in await app.ok("tasks_check", **report, fields=fields(gauge=None))
        await app.refused("hand_in", **report, fields=fields(gauge=None))
        assert cli.sql("SELECT id FROM answers") == []

        twice = await asyncio.gather(*(app.ok("hand_in", **report, fields=fields()) for _ in range(2)))
        assert sum("waiting for review. Its verdict is FAIL" in text for text in twice) == 1
        ((id,),) = cli.sql("SELECT id FROM answers")
        card = await office.card(CHECKER, "Made outside Loadpath")
        assert "Claude Code" in card.shown and "no model used" not in card.shown
        why = cli.ok("why", id)
        assert ("R-30", 1) in [(rule["id"], rule["version"]) for rule in why["supplied"]] and why[
            "review"
        ] == "open"
        await office.slack.until(lambda: DRAFT in share.filed())
        assert "Accepted" in (await accept(office, CHECKER, card)).shown

        memo = await app.ok(
            "hand_in", project=HARBOR, title="Visita: 5 µm 🏗", text='Se dijo "no" [R-40 v1].\n\n- uno'
        )
        assert "waiting for review" in memo and "Rule ids in brackets were taken out" in memo
        ((draft,),) = await office.slack.until(
            lambda: [[one] for one in share.harbor.rglob("[!.]*memo*.docx")]
        )
        assert 'Se dijo "no".' in words_in(draft) and "5 µm 🏗" in words_in(draft)
        assert FALCON not in await app.refused(
            "hand_in", project=HARBOR, text="As on Falcon Takeover, 26GT399."
        )

        assert (await app.refused("rules_propose", project=HARBOR, text="A", sets="x")).endswith("=US.")
        mismatch = {"text": "Lifts are at most 6 in.", "sets": "lift.max=8"}
        assert (await app.refused("rules_propose", project=HARBOR, **mismatch)).endswith("confirm it there.")
        assert "P-1" in await app.ok("rules_propose", project=HARBOR, text="Photograph each test.")
        assert "through an outside app" in (await office.command(LEAD, LOBBY, "proposal P-1")).shown
        assert "Photograph" not in await app.ok("rules_get", project=HARBOR)
        cli.ok("--as", "geo-lead", "approve", "P-1", "--unchecked")
        assert "Photograph" in await app.ok("rules_get", project=HARBOR)

        policy(cli, "propose", HARBOR, "--mode", "plan")
        assert "Plan mode" in await app.refused("hand_in", project=HARBOR, text="More.")
    assert cli("audit", "verify").status == 0
    assert "Photograph" not in json.dumps(cli.sql("SELECT words FROM log WHERE action = 'app call'"))


async def test_the_same_work_is_a_retry_only_while_the_first_stands(office, app_of):
    cli, work = office.cli, {"project": HARBOR, "task": "density-report", "fields": fields()}
    policy(cli, "add", "allow", "apps.data", "acme")
    async with app_of(TECH).session() as app:

        async def handed_in(**more):
            assert "The same" not in await app.ok("hand_in", **work | more)
            return cli.log("app call")[-1]["details"]["deliverable_id"]

        first = await handed_in()
        assert f"{first}, which is waiting for review" in await app.ok("hand_in", **work)
        await handed_in(revises=first, fields=fields("118.0"))
        ((number,),) = {tuple(re.findall(r'"number":"(.+?)"', body)) for (body,) in cli.sql(BODIES)}
        await handed_in(revises=number.lower(), fields=fields("119.0"))
        assert [number in body for (body,) in cli.sql(BODIES)] == [True] * 3
        assert "has no document the last" in await app.refused("hand_in", **work, revises="the last")
        cli.ok("--as", "checker", "return", await handed_in(), "Wrong gauge")
        await handed_in()
        await asyncio.to_thread(cli.land, "tech", "geo-lead", "rule", "propose", HARBOR, "Wear a vest.")
        await handed_in()


async def test_a_task_types_documents_go_by_its_own_policy_too(office, app_of):
    cli, task = office.cli, "geo/density-report"
    work = {"project": HARBOR, "task": "density-report"}
    policy(cli, "add", "allow", "apps.data", "acme")
    await asyncio.to_thread(
        cli.land, "quality", "owner", "doc", "propose", task, "Fees", "The fee is 40,000."
    )
    async with app_of(TECH).session() as app:
        assert "40,000" in await app.ok("rules_get", **work)
        assert "40,000" in await app.ok("documents_read", **work, id="D-01")
        policy(cli, "add", "deny", "apps.data", task)
        rules = await app.ok("rules_get", **work)
        assert KEPT_IN in rules and "40,000" not in rules
        assert "denies apps.data" in await app.refused("documents_read", **work, id="D-01")
        policy(cli, "add", "deny", "apps.rules", task)
        assert "no such task type" in await app.refused("rules_get", **work)


async def test_a_numbered_job_that_is_dragged_into_another_is_left_out(office, app_of, share):
    policy(office.cli, "add", "allow", "apps.data", "acme")
    (cedar,) = share.harbor.parent.glob(f"{CEDAR}*")
    (cedar / "fee.txt").write_text("The fee is 40,000.")
    names = [cedar.name, "Dragged"] if birth_time(-100, str(cedar)) else [cedar.name]
    async with app_of(TECH).session() as app:
        for name in names:
            cedar = cedar.rename(share.harbor / name)
            assert "is left out" in await app.refused("files_read", project=HARBOR, path=f"{name}/fee.txt")
            assert "40,000" not in await app.ok("files_search", project=HARBOR, query="fee")
            await app.refused("rules_get", folder=str(cedar))
    office.cli("mount", HARBOR)
    assert (share.harbor / "Lab/.claude").exists() and not (cedar / ".claude").exists()


async def test_a_pause_stops_an_app_and_too_many_calls_are_logged_once(office, app_of, monkeypatch):
    policy(office.cli, "add", "allow", "apps.data", "acme")
    monkeypatch.setattr("bot.mcp_server.rates.time", SimpleNamespace(monotonic=lambda: 0))
    monkeypatch.setattr("bot.mcp_server.calls.MAX_A_MINUTE", 2)
    async with app_of(TECH).session() as app:
        office.cli.ok("--as", "geo-lead", "pause", HARBOR, "dispute")
        assert "paused" in await app.refused("files_read", **RESULTS)
        assert "paused" in await app.refused("hand_in", project=HARBOR, text="Done.")
        for _ in range(3):
            assert "Wait a minute" in await app.refused("projects_find")
    causes = [one["details"].get("cause") for one in office.cli.log("app call")]
    assert causes == [None, None, "too many calls"]


async def test_a_hand_in_keeps_its_warning_when_the_rules_change(office, app_of, share):
    async with app_of(TECH).session() as app:
        await app.ok("hand_in", project=HARBOR, task="density-report", fields=fields())
    rule = (HARBOR, "Reach 99 % compaction.", "--sets", "compaction.min=99", "--overrides", "R-30")
    await asyncio.to_thread(office.cli.land, "tech", "quality", "rule", "propose", *rule)
    assert "Made outside Loadpath" in (await office.card(CHECKER, "rules have changed")).shown
