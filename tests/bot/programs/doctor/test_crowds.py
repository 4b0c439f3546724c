"""`doctor` names a grant or a deny that reaches nobody, and claims no more than it has checked."""

import asyncio

import pytest

from tests.support.platforms import idle, office, serve, teams, teams_acme  # noqa: F401  # noqa: F401
from tests.support.world import HARBOR, LOBBY, TECH

pytestmark = pytest.mark.usefixtures("chat_only")


@pytest.mark.parametrize("words", ["grant {} member geo", "deny {} geo"])
async def test_an_unknown_group_is_named(acme, on_slack, doctor, workspace, words):
    acme.ok("--as", "geo-lead", *words.format("group:slack:S0EMG").split())
    assert "group:slack:S0EMG (" in (await doctor()).failed["Slack groups in grants"]
    workspace.add_group("S0EMG", [TECH])
    assert "Slack groups in grants" in (await doctor()).passed


async def test_a_public_channel_holds_no_role(acme, on_slack, doctor, workspace):
    acme.ok("--as", "geo-lead", "grant", f"channel:slack:{HARBOR}", "member", "26GT301")
    workspace.channels[HARBOR].is_private = True
    assert "Slack channels in grants" in (await doctor()).passed
    workspace.channels[HARBOR].is_private = False
    assert "Only a private" in (await doctor()).failed["Slack channels in grants"]


async def test_teams_names_an_unknown_group_and_unchecked_consents(office, doctor, cli):  # noqa: F811
    group = "group:teams:00000000-0000-4000-8000-00000000dead"
    await asyncio.to_thread(cli.ok, "--as", "geo-lead", "grant", group, "member", "geo")
    checked = await doctor()
    assert group in checked.failed["Teams grants"]
    assert "Not checked here" in checked.passed["Teams Graph"]


async def test_restricted_posting_points_to_permissions(acme, on_slack, doctor, workspace):
    workspace.fail("chat.postMessage", "restricted_action")
    said = (await doctor("--live", "--channel", LOBBY, "--wait", "0")).failed["Slack message"]
    assert "posting permissions" in said and "/invite" not in said


async def test_a_refused_stream_fails_but_says_answers_arrive(acme, on_slack, doctor, workspace):
    workspace.fail("chat.startStream", "channel_type_not_supported")
    said = (await doctor("--live", "--channel", LOBBY, "--wait", "0")).failed["Slack stream"]
    assert "Answers still arrive" in said


async def test_with_no_firm_it_is_not_ready(on_slack, doctor, cli):
    assert "Not ready: no firm is set up" in (await asyncio.to_thread(cli, "doctor")).out
