"""The page in Chromium, against the installed program and the fictional firm."""

import re

from playwright.async_api import expect

from bot.demo.tour import topics
from tests.fakes.claude import Fail, Say
from tests.support.browser import in_the_browser
from tests.support.deliverable_firm import words_in
from tests.support.demo_page import PHONE, started, visiting
from tests.support.effort import only_in_ci

HOSTILE = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'
LINKS = "See Trial balance.xlsx, https://lab.example/14 and https://lab.example/15."


@only_in_ci
@in_the_browser
async def test_the_tour(visitor):
    page = visitor.page
    await take_the_first_tour(visitor)
    for topic in topics()[1:]:
        for step in topic.steps:
            await visitor.button("Next topic" if step is topic.steps[0] else "Next step").click()
            await page.locator("#send" if step.say else ".pointed").click()
            if step.fill or step.press == "Accept":
                await visitor.dialog.locator(".primary").click()
            await page.locator("#coach", has_text=f"Done: {step.title}").wait_for()
            await check_the_step(visitor, step.title)
    await expect(page.locator("#coach")).to_contain_text("That was the last topic")


async def take_the_first_tour(visitor):
    page, answer, hint = visitor.page, visitor.answers, visitor.page.locator("#coach")
    await expect(visitor.rules).to_contain_text("set aside by R-30")
    await expect(visitor.rules.locator("s")).to_contain_text("95 %")

    await visitor.button("Start the tour").click()
    await visitor.say("/loadpath tasks")
    await expect(visitor.private.locator(".typed")).to_contain_text("/loadpath tasks")
    await expect(hint).to_contain_text("1 of 3")
    await visitor.button("Ask a question").click()
    await expect(visitor.box).to_have_value(re.compile("112.3 pcf"))
    await visitor.button("Ask").click()
    await expect(answer).to_contain_text("Dry run: nothing was sent to Claude")
    await expect(hint).to_contain_text(re.compile("Done: Ask a question.*field technician"))
    await expect(answer.locator("pre")).to_be_hidden()
    await answer.locator("summary").click()
    assert "98 %" in (prompt := await answer.locator("pre").inner_text()) and "95 %" not in prompt

    await visitor.button("Next step").click()
    await visitor.button("Switch between light and dark").click()
    await page.reload()
    await expect(page.locator("html")).to_have_css("color-scheme", "dark")
    await expect(page.locator("#topics .done")).to_have_count(1)
    await page.locator(".pointed", has_text="Why?").click()
    await expect(visitor.private.filter(has_text="Set aside")).to_contain_text("R-03")

    await visitor.button("Next step").click()
    await expect(page.get_by_label("Act as")).to_have_value("checker")
    await visitor.button("Accept").click()
    await expect(answer).to_contain_text("Accepted by Daniel Reyes")
    await expect(visitor.private).to_have_text([re.compile("Accepted")])


async def check_the_step(visitor, title):
    """What some steps promise beyond the message that ends them."""
    if title == "Approve as the lead":
        await visitor.page.get_by_role("treeitem", name="Geotechnical").click()
        await visitor.page.get_by_role("treeitem", name="Harbor Road").click()
        await expect(visitor.rules).to_contain_text("Say when each failed test will be repeated.")
    elif title == "Write a report":
        await expect(visitor.answers.last).to_contain_text(re.compile("Verdict: FAIL.*97.0", re.S))
    elif title == "Accept the report":
        text = await downloaded(visitor, "26GT301-DR-001_r1_accepted.docx")
        assert "ACCEPTED" in text and "Daniel Reyes" in text and "compaction.min=98" in text
    elif title == "Sign as the partner":
        text = await downloaded(visitor, "26AC007-BR-001_r1_accepted.docx")
        assert "$2.00" in text and "Grace Mbeki" in text and "Hana Sato" in text
    elif title == "Total a spreadsheet":
        await expect(visitor.private.last).to_contain_text(re.compile(r"Ingredients +4991.50"))


async def downloaded(visitor, name):
    async with visitor.page.expect_download() as download:
        await visitor.button(name).click()
    return words_in(str(await (await download.value).path()))


@only_in_ci
@in_the_browser
async def test_asking_returning_and_browsing_need_no_pointer(visitor):
    page, keys = visitor.page, visitor.page.keyboard
    await keys.press("Tab")
    await keys.press("Enter")
    await keys.type("@Loadpath Does it pass?\n")
    await expect(visitor.answers).to_have_count(1)

    await keys.type("Not sent yet")
    await expect(page.locator("#announcer")).to_contain_text("Dry run")
    await visitor.tab_to(page.get_by_label("Act as"), "Shift+Tab")
    await keys.press("ArrowDown")
    await expect(page.locator("#seen-by")).to_contain_text("Daniel Reyes")
    await expect(visitor.box).to_have_value("")
    await expect(page.locator("#announcer")).to_be_empty()
    await visitor.tab_to(visitor.button("Return"))
    await expect(visitor.button("Return")).to_have_css("outline-style", "solid")
    await keys.press("Enter")
    await expect(visitor.dialog.get_by_label("What should change?")).to_be_focused()
    await keys.press("Escape")
    await expect(visitor.button("Return")).to_be_focused()
    await keys.press("Enter")
    await visitor.dialog.wait_for()
    await keys.type("Give the station.")
    await keys.press("Escape")
    await keys.press("Escape")
    await page.go_back()
    await expect(visitor.dialog.get_by_role("alert")).to_contain_text("not sent yet")
    await visitor.tab_to(visitor.dialog.get_by_role("button", name="Return"))
    await keys.press("Enter")
    await expect(visitor.answers).to_contain_text(["Returned by Daniel Reyes", "Give the station."])

    await visitor.tab_to(page.get_by_role("treeitem", selected=True))
    await keys.press("ArrowDown")
    await keys.press("Enter")
    await expect(visitor.rules).to_contain_text("Rules for Cedar School")
    await expect(page.get_by_role("treeitem", name="Cedar School")).to_be_focused()

    await page.go_back()
    await expect(page.get_by_label("Act as")).to_have_value("tech")
    await expect(visitor.box).to_have_value("Not sent yet")


@only_in_ci
@in_the_browser
async def test_a_phone_fits_a_request_reaches_the_lead_and_homes_forms_work(browser, demo, visitor):
    await check_a_phone(browser, demo)
    page, dialog = visitor.page, visitor.dialog
    await expect(visitor.button("falcon-data-center")).to_have_count(0)
    await page.get_by_role("treeitem", name="Acme Engineering").click()
    await expect(visitor.rules).to_contain_text("has a role in only a part of Acme Engineering")
    await visitor.button("general").click()
    await expect(visitor.rules).to_contain_text("#general is not bound")
    await visitor.button("harbor-road").click()
    await visitor.act_as("chemist")
    await expect(visitor.rules).to_contain_text("Kim Tran has no role on this channel's project")
    await visitor.say("@Loadpath May I?")
    await visitor.button("Request access").click()
    await page.get_by_role("button", name="For Lena Fischer").wait_for()
    await visitor.act_as("geo-lead")
    await expect(visitor.button("falcon-data-center")).to_be_visible()
    await page.get_by_role("button", name="Direct message 1 unread").click()
    await visitor.button("Approve").click()
    await expect(visitor.posts.first).to_contain_text("Approved by Lena Fischer")
    await expect(visitor.button("Direct message")).to_be_visible()
    await expect(page.get_by_role("option", name="Kim Tran")).to_contain_text("member on 26GT301")

    await visitor.button("Home").click()
    await visitor.button("Grant a role").click()
    await dialog.get_by_label("Person").select_option(label="Lena Fischer")
    await dialog.get_by_label("Role").select_option("reviewer")
    await dialog.locator("[name=field-node]").fill("nowhere")
    await dialog.locator("[type=date]").fill("2099-01-31")
    await dialog.locator(".primary").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("There is nothing called nowhere")
    await expect(dialog.locator("[name=field-node]")).to_have_accessible_description(
        "Where the role holds, with all below it."
    )
    await dialog.get_by_label("Person").select_option(label="Ivo Marek")
    await dialog.locator("[name=field-node]").fill("ceda")
    await expect(dialog.get_by_role("listbox").get_by_role("option")).to_have_text(["26GT302 Cedar School"])
    await page.keyboard.press("ArrowDown")
    await page.keyboard.press("Enter")
    await expect(dialog.locator("[name=field-node]")).to_have_value("26GT302 Cedar School")
    await dialog.locator(".primary").click()
    await expect(dialog).to_contain_text("Ivo Marek is now reviewer on 26GT302 until 2099-01-31")
    await visitor.button("Close").click()

    await visitor.button("Add to the tree").click()
    await dialog.locator("[name=field-key]").fill("26GT400")
    await dialog.get_by_role("checkbox").check()
    await dialog.locator(".primary").click()
    await expect(page.get_by_role("treeitem", name="26GT400")).to_contain_text("restricted")
    await visitor.button("Close").click()

    await visitor.button("Bind a channel").click()
    await dialog.locator("[name=field-channel]").select_option(label="#general")
    await dialog.locator("[name=field-node]").fill("26GT302")
    await dialog.locator(".primary").click()
    await expect(dialog).to_contain_text("#general is now bound to 26GT302")


async def test_claude_streams_into_the_thread_where_no_text_runs_and_only_a_supplied_address_is_a_link(
    own_browser, model, tmp_path
):
    rest = f"[R-30].\n\n| Test | % |\n|---|--:|\n| 4 | 97.0 |\n\n{HOSTILE} [go](javascript:window.ran=1) "
    reply = Say(["It **fails** at 2*3*4 ", rest + "![x](/icon.svg) <http://127.0.0.1/>"], pause_after=0)
    model.script(reply, Fail(401, "authentication_error"), "Roll it again.", LINKS)
    async with started(tmp_path, **model.env()) as demo, visiting(own_browser, demo.address) as visitor:
        page = visitor.page
        await visitor.say(f"@Loadpath Well? {HOSTILE}")
        await expect(page.locator(".post[aria-busy=true] .markdown")).to_have_text("It fails at 2*3*4")
        await expect(visitor.answers).to_have_count(0)
        reply.resume()
        await expect(visitor.answers).to_contain_text("cites R-30")
        await expect(visitor.answers.get_by_role("cell", name="97.0")).to_have_css("text-align", "right")

        await visitor.button("Reply in thread").click()
        await visitor.say("It rained overnight. @Priya, can you look?")
        await expect(visitor.posts.last).to_contain_text("It rained")
        await visitor.say("@Loadpath What now?")
        await visitor.button("Retry").click()
        await expect(page.locator(".thread .markdown").last).to_have_text("Roll it again.")
        await expect(visitor.button("Retry")).to_have_count(0)
        assert len(model.requests) == 3 and "It rained overnight." in str(model.requests[-1]["messages"])

        await visitor.button("Why?").first.click()
        await expect(visitor.posts.nth(2)).to_contain_text("Why this answer")

        await visitor.say(f"/loadpath preview 26GT301 {HOSTILE}")
        await expect(visitor.private.last).to_contain_text("window.ran=1")
        await expect(visitor.posts.first).to_contain_text(HOSTILE)
        assert "<script>window.ran=1</script>" in await visitor.answers.first.inner_text()
        assert await page.locator("#posts :is(a, script, img:not(.face))").count() == 0
        assert await page.evaluate("window.ran") is None

        await visitor.button("Leave thread").click()
        answer = await visitor.ask("Does https://lab.example/14 pass?")
        await expect(answer.get_by_role("link")).to_have_attribute("href", "https://lab.example/14")
        await expect(answer.locator("code")).to_have_text("https://lab.example/15")


async def check_a_phone(browser, demo):
    """Each pane is reachable and fits, and a long reply is shown from its beginning."""
    options = {"viewport": PHONE, "has_touch": True, "color_scheme": "dark"}
    async with visiting(browser, demo.address, **options) as visitor:
        page = visitor.page
        await visitor.box.fill("/loadpath help")
        for whole in ("#topic", "#effect"):
            assert await page.locator(whole).evaluate("e => e.scrollWidth === e.clientWidth")
        await visitor.box.press("Enter")
        await expect(visitor.private).to_have_count(2)
        await expect(page.get_by_role("heading", name="What you can do")).to_be_in_viewport()
        await visitor.button("Workspace").tap()
        await visitor.button("Direct message").tap()
        await visitor.say("What is the limit?")
        await visitor.button("26GT302 Cedar School").tap()
        await expect(visitor.answers).to_contain_text("26GT302 Cedar School")
        for pane, shown in (("Chat", "#scroller"), ("Rules", "#rules"), ("Workspace", "#sidebar")):
            await visitor.button(pane).tap()
            widths = await page.locator(shown).evaluate("e => [e.scrollWidth, e.clientWidth]")
            assert widths[0] == widths[1] > 350
