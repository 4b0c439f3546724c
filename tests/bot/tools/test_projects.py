"""Other projects as sources: who reaches them, and who may see the answer afterwards."""

import json

import pytest

from tests.fakes.claude import Say, Use
from tests.support import quick_yaml
from tests.support.deliverable_firm import write_firm
from tests.support.deliverables import office as office
from tests.support.deliverables import scanned as scanned
from tests.support.deliverables import share as share
from tests.support.world import BACKROOM, CHEMIST, HARBOR, INSIDER, LEAD, LOBBY, MILL, QUALITY, STRANGER, TECH

MARKER, SECRET = "Grout was pumped at 4 bar", "Grout bid KESTREL"
FOR_ALL_STAFF = {"calculate", "documents", "loadpath", "projects", "tasks"}
SEARCH = Use("projects_search", {"query": ["grout"]})
READ = Use("projects_read", {"project": "old mill", "path": "closeout.txt"})


@pytest.fixture
def firm_file(tmp_path, share):
    """The backroom is a private channel of Harbor Road. The chemist reviews that project, and reads no other."""
    mill = share.root / "2025/25GT100_Old Mill"
    mill.mkdir(parents=True)
    (mill / "closeout.txt").write_text(MARKER)
    (share.root / "2026/26GT399_Falcon Takeover/bid.txt").write_text(SECRET)
    firm = quick_yaml.load(write_firm(tmp_path, share).read_text())
    firm["policy"]["allow"].append("projects.*")
    firm["channels"] = [f"slack:{LOBBY}"]
    harbor, _, _, falcon = firm["lines"][0]["projects"]
    harbor["channels"].append(f"slack:{BACKROOM}")
    harbor["grants"] = {"lead": ["chemist"]}
    falcon["grants"]["member"] = ["tech", "geo-lead"]
    (tmp_path / "firm.yaml").write_text(quick_yaml.dump(firm))
    return tmp_path / "firm.yaml"


@pytest.fixture(autouse=True)
def two_readers(workspace):
    workspace.channels[BACKROOM].members -= {STRANGER, "U0IT"}


def results(office):
    return json.dumps(office.claude.requests[-1]["messages"][1:])


async def test_an_answer_names_its_sources_and_each_later_viewer_needs_them(office):
    cli = office.cli
    office.claude.script(SEARCH, READ, MARKER)
    card = await office.ask(TECH, BACKROOM, "How did we grout last year?")
    assert MARKER in results(office) and "KESTREL" not in results(office)
    assert "Draws on 25GT100 Old Mill." in card.shown
    office.claude.script(f"As I said: {MARKER}")
    await office.ask(TECH, BACKROOM, "Again?", card.thread)
    await office.settled()
    first, later = (id for (id,) in cli.sql("SELECT id FROM answers ORDER BY at"))
    assert cli.ok("--as", "geo-lead", "why", later)["drew_on"] == ["25GT100"]
    assert [entry["node"] for entry in cli.log("drawn on")] == ["25GT100"]
    for command in ("why", "answer", "accept", "evidence"):
        refusal = cli.refused("--as", "chemist", command, later)
        assert "another project" in refusal and "25GT100" not in refusal
    assert "no answer" in cli.refused("--as", "chemist", "evidence", "26GT301")
    assert cli.ok("--as", "chemist", "rule", "used", "R-01")["answers"] == []
    assert (await office.run("--as", "checker", "accept", first)).status == 0
    assert "nothing to rehearse" in cli.refused("--as", "chemist", "rehearse", "26GT301", "--model", "m")

    await office.settled()
    await office.slack.join(CHEMIST, BACKROOM)
    assert "new thread" in (await office.refused(TECH, BACKROOM, "And then?", card.thread)).shown
    cli.ok("--as", "checker", "return", later, "Not 4 bar.")
    await office.settled()
    assert "Not 4 bar" in cli("--as", "geo-lead", "audit", "search", "26GT301").out
    assert "4 bar" not in cli("--as", "chemist", "audit", "search", "26GT301").out

    assert "2 requests elsewhere" not in cli.refused("--as", "owner", "erase", "26GT302")
    assert "elsewhere that drew on it" in cli("--as", "owner", "erase", "25GT100", "--yes").out
    assert MARKER not in str(cli.sql("SELECT * FROM answers") + cli.sql("SELECT * FROM prompt_parts"))


async def test_what_is_out_of_reach_looks_like_what_does_not_exist(office):
    async def told(channel, project):
        office.claude.script(Use("projects_read", {"project": project}), SEARCH, "Done.")
        card = await office.ask(TECH, channel, "What is there?")
        return results(office), card.shown

    listing, _ = await told(BACKROOM, "25gt100")
    assert "closeout.txt" in listing
    await office.slack.join(CHEMIST, BACKROOM)
    for channel, project in ((BACKROOM, "25GT100"), (BACKROOM, "26GT399"), (HARBOR, "25GT100")):
        said, card = await told(channel, project)
        assert "No project with that key or name" in said and "Draws on" not in card
        assert not any(word in said for word in ("Mill", "Falcon", "closeout", "bid.txt"))


async def test_a_follow_up_is_told_of_a_change_to_what_a_search_found_elsewhere(office, share, clock):
    office.claude.script(SEARCH, MARKER)
    thread = (await office.ask(TECH, BACKROOM, "How did we grout last year?")).thread
    for text, changed in ((MARKER, False), ("Grout was pumped at 6 bar", True)):
        (share.root / "2025/25GT100_Old Mill/closeout.txt").write_text(text)
        clock(301 / 86_400)
        office.claude.script("As I said.")
        card = await office.ask(TECH, BACKROOM, "Again?", thread)
        assert ("closeout.txt" in card.shown) == changed
        assert ("Changed since you read it: 25GT100: closeout.txt" in results(office)) == changed


async def test_one_query_joins_the_tables_of_two_projects(office, share):
    (share.cedar / "ledger.csv").write_text("Test,Fee\n4,10.10\n4,20.20\n")
    sql = 'SELECT sum("Fee") FROM data JOIN data2 USING ("Test")'
    office.claude.script(
        Use("projects_query", {"paths": ["26GT302: ledger.csv", "26GT301: Lab/results.csv"], "sql": sql}),
        "So.",
    )
    assert "Draws on 26GT302" in (await office.ask(TECH, BACKROOM, "What did those tests cost?")).shown
    assert "30.3" in results(office)


async def test_an_answer_stops_when_somebody_joins_who_may_not_read_its_source(office):
    office.claude.script(READ, Say(MARKER, wait=60))
    await office.slack.mention(TECH, BACKROOM, "How did we grout?")
    await office.slack.until(lambda: len(office.claude.requests) == 2)
    told = await office.told(TECH, office.slack.join(CHEMIST, BACKROOM))
    assert "draws on another project" in told.shown
    assert MARKER not in json.dumps([args for _, args, _ in office.slack.calls])


async def test_a_deliverable_tells_its_reviewer_and_is_filed_only_on_the_word_of_its_sources_lead(
    office, share
):
    cli = office.cli
    office.claude.script(READ, Use("tasks_deliver", {"fields": {"weather": MARKER}, "note": ""}))
    await office.ask(TECH, BACKROOM, "A site note please")
    assert "Draws on 25GT100" in (await office.card("U0CHECKER", "NOT FILED")).shown
    await office.settled()
    assert not office.slack.private(CHEMIST) and cli.ok("--as", "chemist", "waiting")["waiting"] == []
    ((id,),) = cli.sql("SELECT id FROM answers")
    edit = ("fill", "site-note", "26GT301", "{weather: dry}", "--revises", id)
    assert "has no" in cli.refused("--as", "chemist", *edit)
    edited = cli.ok("--as", "tech", *edit)["answer"]
    assert "another project" in cli.refused("--as", "chemist", "download", edited)
    assert "25GT100" in cli.refused("--as", "tech", "refile", id)
    assert not list(share.harbor.rglob("*.md"))
    await office.settled()
    asked = await office.command(LEAD, BACKROOM, f"refile {id}")
    await office.slack.click(LEAD, asked, "File it")
    await office.slack.until(lambda: list(share.harbor.rglob("*.md")))
    await office.settled()
    assert id in cli.refused("--as", "owner", "erase", "25GT100", "--yes")


async def test_an_earlier_revision_stays_open_but_not_what_was_said_of_a_later_one(office):
    cli, note = office.cli, Use("tasks_deliver", {"fields": {"weather": "dry"}, "note": ""})
    office.claude.script(note, READ, note)
    await office.ask(TECH, BACKROOM, "A site note please")
    ((first,),) = cli.sql("SELECT id FROM answers")
    await office.command(LEAD, BACKROOM, f"return {first} Compare with last year.")
    ((later,),) = await office.slack.until(lambda: cli.sql("SELECT id FROM answers WHERE id != ?", first))
    await office.command(LEAD, BACKROOM, f"return {later} It was not 4 bar.")
    assert "4 bar" in cli("--as", "geo-lead", "why", first).out
    seen = cli("--as", "chemist", "why", first).out
    assert "Compare with last year" in seen and "4 bar" not in seen


async def test_a_closed_project_offers_its_line_which_answers_in_private(office):
    refusal = await office.refused(TECH, MILL, "What pressure did we grout at?")
    await office.slack.click(TECH, refusal, "Ask Geotechnical")
    offer = await office.card(TECH, "Your question about 25GT100")
    office.claude.script(READ, MARKER)
    await office.slack.click(TECH, offer, "Ask Geotechnical")
    assert "Draws on 25GT100" in (await office.card(TECH, MARKER)).shown
    assert office.cli.sql("SELECT DISTINCT node FROM calls") == [("geo",)]
    assert office.posts(MILL) == 0


async def test_a_question_to_the_firm_needs_no_project_and_is_billed_to_none(office):
    card = await office.ask(INSIDER, LOBBY, "What is our holiday policy?")  # she has one project, and no more
    assert {tool["name"].partition("_")[0] for tool in office.claude.requests[-1]["tools"]} <= FOR_ALL_STAFF
    assert "R-01" in (await office.click(INSIDER, card, "Why?")).shown
    assert "no role" in (await office.click(TECH, card, "Why?")).shown
    assert "no role" in (await office.refused(STRANGER, LOBBY, "And for me?")).shown
    assert "R-01" in office.system() and "R-07" not in office.system()
    refusal = await office.refused(QUALITY, LOBBY, "What is the limit on 26GT302?")
    assert "whole firm's" in refusal.shown
    menu = await office.told(INSIDER, office.slack.say(INSIDER, office.slack.dm(INSIDER), "And sick leave?"))
    office.claude.script("Ten days.")
    await office.slack.click(INSIDER, menu, "Acme Engineering in general")
    await office.card(INSIDER, "Ten days.")
    assert office.cli.sql("SELECT DISTINCT node FROM calls") == [("acme",)]
