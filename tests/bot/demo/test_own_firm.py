"""`loadpath demo --firm FILE`."""

import json
from pathlib import Path

from playwright.async_api import expect

from bot.demo.firm import Stage
from tests.support.browser import in_the_browser
from tests.support.demo_page import started, visiting
from tests.support.effort import only_in_ci


def write(folder, **firm):
    (path := folder / "firm.yaml").write_text(json.dumps({"key": "own"} | firm))
    return path


@only_in_ci
@in_the_browser
async def test_a_large_firm_with_real_ids_or_none(browser, tmp_path):
    projects = [{"key": f"P{number:05}", "name": f"Job {number}"} for number in range(10_000)]
    projects[0] |= {"channels": ["slack:C0FIRST"]}
    projects[1] |= {"channels": ["teams:19:second@thread.tacv2"], "denies": ["cy"]}
    people = {"ann": ["slack:U0ANN"], "bo": ["teams:29:bo", "slack:U0BO"], "cy": []}
    grants = {"member": ["ann", "group:slack:S0CREW"], "lead": ["bo"]}
    lines = [{"key": "geo", "grants": grants, "projects": projects}]
    firm = write(tmp_path, workspaces=["slack:T0OWN"], people=people, lines=lines)
    async with started(tmp_path, "--firm", firm) as demo, visiting(browser, demo.address) as visitor:
        page = visitor.page
        await expect(page.locator("#tour")).to_be_hidden()
        for channel, key in (("job-0", "P00000"), ("job-1", "P00001"), ("job-9999", "P09999")):
            await page.get_by_label("Find a channel").fill(key)
            await visitor.button(channel).click()
            await expect(page.get_by_role("treeitem", selected=True)).to_contain_text(key)
            await expect(await visitor.ask("Well?")).to_contain_text(f"Project {key}")
        assert await page.get_by_role("treeitem").count() < 100
        await page.get_by_label("Find a project").fill("job 7777")
        await page.get_by_role("treeitem").click()
        await expect(visitor.rules).to_contain_text("Rules for Job 7777")

        await visitor.act_as("cy")
        await visitor.say("/loadpath request access P09999")
        await page.get_by_role("button", name="For bo").click()
        await expect(visitor.posts).to_contain_text(["asks for the member role on P09999"])
        await expect(visitor.posts).to_have_count(1)


def test_job_folders_are_copied_without_links_or_else_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr("bot.demo.firm.MAX_ENTRIES", 3)
    for name in ("small/job/a.csv", *(f"large/{number}.csv" for number in range(4))):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("1,2")
    (tmp_path / "small/link").symlink_to(tmp_path / "large")
    lines = [{"key": name, "storage_root": name} for name in ("small", "large", "absent")]
    stage = Stage(file=write(tmp_path, people={"ann": []}, lines=lines), folders=tmp_path / "copy")
    stage.prepare()
    (root,) = [Path(node.storage_root) for node in stage._firm.org.nodes if node.storage_root]
    assert root.is_relative_to(tmp_path / "copy")
    assert sorted(path.name for path in root.rglob("*")) == ["a.csv", "job"]
    large, absent = stage.left_out
    assert "more than 3 entries" in large and "not a folder" in absent


def test_a_file_that_cannot_be_tried_is_refused_in_a_sentence(cli, tmp_path):
    assert "No such file" in cli.refused("demo", "--firm", tmp_path / "absent.yaml")
    assert "firm.yaml:1: Unknown key" in cli.refused("demo", "--firm", write(tmp_path, linez=[]))
    assert "nobody to act as" in cli.refused("demo", "--firm", write(tmp_path))
