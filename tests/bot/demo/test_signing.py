"""A document that is signed in steps, in the demo."""

import asyncio
from base64 import b64encode

import aiohttp
import docx
from playwright.async_api import expect

from tests.support import examples
from tests.support.browser import in_the_browser
from tests.support.deliverable_firm import FIELDS, words_in
from tests.support.effort import only_in_ci


async def call(demo, name, person, **body):
    """Makes one of the page's calls, in the person's view of Harbor Road's channel unless another is given."""
    body = {"person": person, "channel": "demo:harbor-road"} | body
    url, headers = f"{demo.address}/api/{name}", {"Origin": demo.address}
    async with aiohttp.request("POST", url, json=body, headers=headers) as response:
        found = await response.json()
    assert not found.get("refused"), found
    return found


async def button(demo, person, label, **place):
    """Waits for a button, and returns what the page sends when it is pressed."""
    view = {"version": -1, "posts": []}
    async with asyncio.timeout(20):
        while True:
            view = await call(demo, "watch", person, after=view["version"], **place)
            for post in reversed(view["posts"]):
                for one in (one for one in post["message"]["buttons"] if one["label"] == label):
                    return {"command": one["command"], "args": one["args"], "card": post["id"], **place}


async def test_from_a_letter_to_a_letter_with_two_signatures_with_no_key(demo):
    letter = [{"name": "letter.docx", "data": b64encode(examples.with_placeholders()).decode()}]
    form = {"name": "Advice", "signers": "Manager, then Partner by lead"}
    await call(demo, "run", "geo-lead", command="task form", args=form, files=letter, submitted=True)
    await call(demo, "run", "geo-lead", **await button(demo, "geo-lead", "Propose it"))
    await call(demo, "run", "quality", **await button(demo, "quality", "Approve", channel="demo:D-quality"))
    values = "{client_address: 2 Dock Rd, client_name: Mr Ito, body: Our advice., fee: 9000}"
    made = await call(demo, "run", "tech", command="fill", args={"task": "advice", "values": values})
    for signer in ("checker", "geo-lead"):
        await call(demo, "say", signer, text=f"/loadpath accept {made['data']['number']}")
    async with asyncio.timeout(20):
        while not (filed := list(demo.scratch.glob("*/files/geo/*/2026/26GT301*/**/*accepted.docx"))):
            await asyncio.sleep(0.05)
    words = words_in(filed[0])
    assert "Oakes Legal" in words and "Our fee is $9,000.00" in words and "DRAFT" not in words
    assert "Daniel Reyes, Manager\nLena Fischer, Partner" in words


@only_in_ci
@in_the_browser
async def test_an_uploaded_fee_letter_goes_through_every_step(demo, visitor):
    await visitor.button("Direct message").click()
    await visitor.say(
        f"/loadpath fill fee-letter 26GT301 {{client: K, fee: 9, due: {FIELDS['tested']}, scope: Drill.}}"
    )
    await expect(visitor.answers).to_contain_text("Filed as Letters/")
    (draft,) = demo.scratch.glob("*/files/geo/*/2026/26GT301*/Letters/*.docx")
    edited = docx.Document(draft)
    edited.add_paragraph("We look forward to it.")
    edited.save(mine := demo.scratch / "mine.docx")
    await visitor.button("Submit a file…").click()
    await visitor.dialog.get_by_label("Your corrected file").set_input_files(mine)
    await visitor.dialog.locator(".primary").click()
    await expect(visitor.answers.last).to_contain_text("We look forward to it.")
    for signer, told in (
        ("checker", "It is not final yet"),
        ("geo-lead", "to sign as Second partner"),
        ("quality", "Accepted."),
    ):
        await visitor.act_as(signer)
        await visitor.button("Direct message").click()
        await visitor.say("/loadpath accept 26GT301-FL-001_r2 --anyway")
        await expect(visitor.page.locator(".post", has_text=told).first).to_be_visible()
