"""A rehearsal goes out under the project's own key, and calls no connector."""

import json

from tests.fakes.claude import FakeClaude
from tests.support.accounts import MAIL, call, results
from tests.support.records import answered

REHEARSE = ("--as", "geo-lead", "rehearse", "geo", "--model", "claude-haiku-4-5", "--json")


async def test_it_uses_the_nodes_own_key(office, give):
    await answered(office, "Does it pass?", "It passes.", accept="checker")
    async with FakeClaude() as geos:
        env = geos.env()
        give(env["ANTHROPIC_API_KEY"], "geo", "anthropic", "--url", env["ANTHROPIC_BASE_URL"])
        geos.script("It does.")
        [trial] = json.loads((await office.run(*REHEARSE)).out)["trials"]
    assert (trial["after"], len(office.claude.requests), geos.violations) == ("It does.", 1, [])


async def test_connectors_are_described_and_give_only_what_was_recorded(crm, office):
    lookup = call("lookup", project="26GT301", query="client")
    await answered(office, "Who is the client?", lookup, "The county.", accept="checker")
    recorded = results(office)
    office.claude.script(lookup, call("send_mail", **MAIL), "Still the county.")
    [trial] = json.loads((await office.run(*REHEARSE)).out)["trials"]
    assert trial["after"] == "Still the county." and "crm.lookup" in office.system()
    assert results(office, -2) == recorded and "This is a rehearsal" in str(results(office))
    assert len(crm.calls) == 1
