"""Words that name a restricted project are neither posted nor stored under another."""

import json

from tests.support.records import FIELDS, filled
from tests.support.records import firm_file as firm_file
from tests.support.world import FALCON, HARBOR, INSIDER, TECH

SECRET = "zanzibar pays for Falcon Takeover"


def values(remarks):
    return json.dumps(FIELDS | {"remarks": remarks})


async def test_a_command_that_names_another_restricted_project_leaves_no_words(acme, office):
    acme.ok("--as", "quality", "grant", "insider", "lead", "geo")
    id = filled(acme, accept="")
    await office.settled()
    posts = office.posts(HARBOR)
    for words in (
        f"task start density-report write up that {SECRET}",
        "task start density-report sum up zanzibar on 26GT399 by Friday",
        f"fill density-report {values(SECRET)}",
        f"return {id} {SECRET}",
        f"rule propose 26GT301 “Never say that {SECRET}.”",
    ):
        assert "point to 26GT399" in (await office.command(INSIDER, HARBOR, words)).shown
    await office.command(INSIDER, HARBOR, f"task start density-report 26GT999 {SECRET}")
    await office.slack.command(INSIDER, HARBOR, "fill density-report")
    [form] = await office.slack.until(lambda: office.slack.modals(INSIDER))
    await office.slack.submit(INSIDER, form, dict(zip(form.inputs, (SECRET, "13+50 | 98.4"), strict=True)))
    await office.settled()
    [still_open] = office.slack.modals(INSIDER)
    assert "point to 26GT399" in str(still_open.errors)
    assert office.posts(HARBOR) == posts and not office.claude.requests
    tables = ("log", "requests", "answers", "proposals", "notices")
    assert "zanzibar" not in str([acme.sql(f"SELECT * FROM {table}") for table in tables])

    own = await office.command(INSIDER, FALCON, f"task start density-report write up that {SECRET}")
    unknowing = await office.command(TECH, HARBOR, f"task start density-report write up that {SECRET}")
    assert "working on it" in own.shown and "working on it" in unknowing.shown
    await office.settled()
