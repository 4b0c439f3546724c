"""Folders, attachments and downloads in the demo's page."""

import asyncio
import json
import sqlite3
from contextlib import closing

from playwright.async_api import expect

from tests.support.browser import in_the_browser
from tests.support.deliverable_firm import FIELDS


@in_the_browser
async def test_a_new_folder_leads_to_an_accepted_report_with_no_key(demo, visitor):
    (year,) = demo.scratch.glob("*/files/geo/Geotechnical/2026")
    assert str(year.parents[2]) in demo.printed
    (job := year / "26GT320_North Pier").mkdir()
    await expect(visitor.page.get_by_role("treeitem", name="2026")).to_be_attached()
    await visitor.button("Direct message").click()
    await visitor.say(f"/loadpath fill density-report 26GT320 {json.dumps(FIELDS)}")
    await expect(visitor.answers).to_contain_text("Verdict: PASS")
    await visitor.act_as("checker")
    await visitor.button("Home").click()
    await visitor.button("Accept").click()
    await visitor.dialog.locator(".primary").click()
    await expect(visitor.dialog).to_contain_text("Accepted.")
    await visitor.button("Close").click()
    await visitor.page.get_by_role("button", name="Direct message").click()
    await expect(visitor.posts).to_contain_text("Filed as Reports/26GT320-DR-001_r1_accepted.docx")
    await expect(visitor.posts).to_contain_text("Filed as Reports/26GT320-DR-001_r1_accepted.pdf")
    assert len(list((job / "Reports").iterdir())) == 3


@in_the_browser
async def test_an_attachment_reaches_the_prompt_and_downloads_unchanged(visitor):
    data = "Test;Dry density\n4;112,3\nµ\n".encode("cp1252")
    files = [{"name": name, "mimeType": "text/csv", "buffer": data} for name in ("gauge.csv", "spare.csv")]
    files.append({"name": "broken.xlsx", "mimeType": "application/octet-stream", "buffer": b"PK\3\4\0"})
    await visitor.page.locator("#picker").set_input_files(files)
    await visitor.button("Remove spare.csv").click()
    answer = await visitor.ask("")
    await expect(answer.locator("pre")).to_contain_text('<file path="attached/gauge.csv">')
    await expect(answer.locator("h4")).to_have_text(["Rules that apply", "Attachments", "The request"])
    await expect(answer.locator("dt").first).to_have_text("R-40 v1")
    listed = answer.locator("dl").nth(1).locator("*")
    await expect(listed).to_have_text(["attached/broken.xlsx", "Not read", "attached/gauge.csv", "Read"])
    await expect(answer).not_to_contain_text("spare.csv")
    async with visitor.page.expect_download() as download:
        await visitor.button("gauge.csv").click()
    assert (await (await download.value).path()).read_bytes() == data


@in_the_browser
async def test_a_far_date_is_confirmed_in_the_form(visitor):
    await visitor.say("/loadpath fill density-report")
    typed = ["0026-09-15", "NG-2", "P-1", "115.8", "4 | 13+50 | 112.3", "None."]
    boxes, send = visitor.dialog.locator("input, textarea"), visitor.button("Make the draft")
    for at, text in enumerate(typed):
        await boxes.nth(at).fill(text)
    await send.click()
    await expect(visitor.dialog.locator(".problem")).to_contain_text("short year")
    await boxes.first.fill("2072-09-15")
    await send.click()
    await visitor.dialog.get_by_label("over 18 months").check()
    await send.click()
    await expect(visitor.answers.last).to_contain_text("confirmed as right: Date of tests is 2072-09-15")


async def skip_the_waits_for_a_file(demo):
    """Brings each look at the folder forward, and ages what it found, until a run is queued."""
    (path,) = demo.scratch.glob("*/loadpath.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        async with asyncio.timeout(30):
            while not database.execute("SELECT 1 FROM routine_runs").fetchall():
                database.execute("UPDATE routine_files SET since = 0 WHERE state = 'arriving'")
                database.execute("UPDATE routines SET due = 1 WHERE pattern != ''")
                await asyncio.sleep(0.1)


@in_the_browser
async def test_a_file_dropped_into_a_job_folder_starts_a_routine(demo, visitor):
    (field,) = demo.scratch.glob("*/files/geo/Geotechnical/2026/26GT301*/Field")
    await visitor.say("/loadpath routine add 26GT301 Sum it up. --file Field/*.csv")
    await visitor.button("Confirm").click()
    await expect(visitor.posts.last).to_contain_text("The routine is on")
    (field / "gauge-2.csv").write_text("Test,Dry density\n1,112.3\n")
    await skip_the_waits_for_a_file(demo)
    await expect(visitor.posts.filter(has_text="New file: Field/gauge-2.csv").first).to_be_visible()
    await expect(visitor.answers).to_have_count(1)
