"""Teams keeps a copy of each file while it is on offer. Erasure reaches those."""

import json

import pytest

from tests.support.deliverable_firm import ASKING, FIELDS, Share, deliver, write_firm
from tests.support.stored_bytes import places_of
from tests.support.teams_world import teams_firm
from tests.support.world import AUDITOR, CEDAR, CHECKER, HARBOR, LEAD, TECH


@pytest.fixture
def teams_acme(cli, tmp_path):
    path = write_firm(tmp_path, Share(tmp_path / "share"))
    path.write_text(teams_firm(path))
    cli.ok("apply", path)
    cli.ok("scan")


async def test_an_erased_document_and_any_pack_go_and_other_documents_stay_on_offer(office, teams, home):
    cli, ids = office.cli, []
    for remarks in ("zanzibar", "untouched"):
        values = json.dumps(FIELDS | {"remarks": remarks})
        ids.append(cli.ok("--as", "tech", "fill", "density-report", "26GT301", values)["answer"])
        await teams.slash(TECH, HARBOR, f"download {ids[-1]}")
    await teams.slash(AUDITOR, CEDAR, f"evidence {ids[0]}")
    await teams.until(lambda: len(cli.sql("SELECT id FROM memos WHERE id LIKE 'offered %'")) == 3)
    await office.settled()
    assert "memos.body" in places_of(home, "zanzibar")["zanzibar"]
    cli.ok("--as", "owner", "erase", "--answer", ids[0], "--yes")
    assert places_of(home, "zanzibar") == {}
    assert "memos.body" in places_of(home, "untouched")["untouched"]


async def test_erased_talk_reaches_neither_the_reviewer_nor_claude(office, teams):
    office.claude.script(deliver())
    sent = await teams.mention(TECH, HARBOR, ASKING)
    [card] = await teams.until(lambda: [m for m in teams.replies(HARBOR) if "Return" in m.buttons])
    await office.settled()
    await teams.say(LEAD, HARBOR, "It was zanzibar", sent.ts)
    await teams.mention(LEAD, HARBOR, "Is the zanzibar well safe to use?", sent.ts)
    await office.settled()
    office.cli.ok("--as", "owner", "erase", "--person", "geo-lead", "--yes")
    await teams.say(TECH, HARBOR, "Or 99.5", sent.ts)
    held = await office.told(CHECKER, teams.submit(CHECKER, await office.form(CHECKER, card, "Accept")))
    assert "Or 99.5" in held.shown and "zanzibar" not in held.shown
    await office.ask(TECH, HARBOR, "Is there any update on this?", sent.ts)
    assert "99.5" in str(office.turns()) and "zanzibar" not in str(office.turns())
