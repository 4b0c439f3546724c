"""One process serves Slack and Teams, and one person is the same on both."""

import pytest

from tests.support.teams_world import SlackOffice, account
from tests.support.world import CEDAR, CHECKER, HARBOR, LEAD, LOBBY, OWNER, QUALITY, STRANGER, TECH


@pytest.fixture
async def both(acme, serve, idle, workspace, model, cli):
    """The firm file knows only Slack."""
    async with serve("slack", "teams"):
        yield SlackOffice(workspace, model, cli), idle


async def vouch(office, user, other):
    warning = await office.command(user, LOBBY, f"link {other}")
    return await office.click(user, warning, "It is my own account")


async def link(both, user):
    slack, teams = both
    assert f"link {account(user)}" in (await teams.command(user, teams.chat.dm(user), "link")).shown
    await vouch(slack, user, account(user))
    await vouch(teams, user, f"slack:{user}")
    await slack.card(user, "are now both")
    await teams.settled()


async def test_a_linked_person_holds_their_roles_and_cannot_approve_their_own_work(both):
    slack, teams = both
    chat = teams.chat.dm(LEAD)
    await link(both, LEAD)
    await teams.command(LEAD, CEDAR, "bind 26GT302")
    answer = await teams.ask(LEAD, CEDAR, "Does it pass?")
    [(id,)] = slack.cli.sql("SELECT id FROM answers")
    assert "cannot review it" in (await slack.command(LEAD, CEDAR, f"accept {id}")).shown
    await slack.command(LEAD, CEDAR, "rule propose Always name the pier.")
    await slack.settled()
    assert "own proposal" in (await teams.command(LEAD, chat, "approve P-1 --unchecked")).shown
    await slack.command(CHECKER, CEDAR, f"accept {id}")
    await teams.chat.until(lambda: "Accepted by checker" in answer.shown)


async def test_a_name_a_pasted_command_or_one_sides_word_links_nothing(both, clock):
    slack, teams = both
    teams.chat.users[STRANGER].name = "Lena Lead"
    await vouch(teams, STRANGER, f"slack:{LEAD}")
    assert "all your roles" in (await slack.command(LEAD, LOBBY, f"link {account(STRANGER)}")).shown
    await slack.command(LEAD, LOBBY, f"link {account(STRANGER)} --own true")
    await vouch(slack, LEAD, account(LEAD))
    await vouch(teams, STRANGER, f"slack:{LEAD}")
    clock(16 / 60 / 24)
    assert "Within 15 minutes" in (await vouch(teams, LEAD, f"slack:{LEAD}")).shown
    for user in (STRANGER, LEAD):
        assert slack.cli.ok("can", account(user), "ask", "26GT301")["decision"] == "deny"


async def test_work_done_under_a_second_handle_is_still_ones_own(both):
    slack, teams = both
    chat = teams.chat.dm(LEAD)
    await teams.command(LEAD, chat, "help")
    await slack.command(QUALITY, LOBBY, f"grant {account(LEAD)} member 26EN201")
    await slack.command(QUALITY, LOBBY, f"grant {account(LEAD)} member 26GT302")
    await teams.command(LEAD, chat, "rule propose 26GT302 Always name the pier.")
    await teams.settled()
    assert slack.cli.sql("SELECT author FROM proposals") == [("lena-lead",)]
    await link(both, LEAD)
    assert "own proposal" in (await slack.command(LEAD, LOBBY, "approve P-1 --unchecked")).shown
    assert slack.cli.ok("can", f"slack:{LEAD}", "ask", "26EN201")["decision"] == "allow"


async def test_an_owner_links_and_unlinks_others_but_not_themselves(both):
    slack, teams = both

    async def says(user, text):
        await slack.settled()
        return (await slack.command(user, LOBBY, text)).shown

    assert "Only an owner" in await says(QUALITY, f"link accounts tech {account(TECH)}")
    assert "own rights" in await says(OWNER, f"link accounts owner slack:{LEAD}")
    assert "own rights" in await says(OWNER, f"link accounts geo-lead slack:{OWNER}")
    assert "are now both" in await says(OWNER, f"link accounts tech {account(TECH)}")
    assert (await teams.ask(TECH, teams.chat.dm(TECH), "Does 26GT301 pass?")).buttons
    await link(both, OWNER)
    assert "another owner" in await says(OWNER, f"unlink {account(OWNER)}")
    assert "no longer" in await says(OWNER, f"unlink {account(TECH)}")
    assert slack.cli.ok("can", account(TECH), "ask", "26GT301")["decision"] == "deny"
    assert (await slack.ask(TECH, HARBOR, "link the two reports")).buttons
