"""Where the bot refuses every question, `doctor` fails, and its remedy names the cause."""

import io

import pytest

from bot import heartbeat
from bot.claude.rejections import scrubbed
from bot.programs import init
from bot.programs.doctor.reachability import check_roles
from tests.fakes.claude.server import NO_WORKSPACE
from tests.fakes.teams import channel_id
from tests.support.platforms import idle, office, serve, teams, teams_acme  # noqa: F401  # noqa: F401
from tests.support.teams_world import TEAM
from tests.support.world import GUEST, HARBOR, LEAD, OWNER, TECH
from tree.errors import Refused
from tree.org import Org
from tree.people import Grant, Person


def only_the_owner(room):
    room.members = {OWNER}
    room.bot_in = True


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda room: room.members.add(GUEST), "outsiders allow"),
        (lambda room: setattr(room, "is_ext_shared", True), "another company"),
        (only_the_owner, "grant PERSON member"),
    ],
)
async def test_a_channel_where_nobody_is_answered_fails(
    acme, on_slack, doctor, chat_only, workspace, change, said
):
    assert "Slack questions" in (await doctor()).passed
    change(workspace.channels[HARBOR])
    failed = (await doctor()).failed["Slack questions"]
    assert said in failed and HARBOR in failed


async def test_questions_that_were_not_tried_say_so(acme, on_slack, doctor, chat_only, workspace):
    workspace.channels[HARBOR].bot_in = False
    checked = await doctor()
    assert "Slack channels" in checked.failed and "Slack questions" in checked.skipped


async def test_a_sample_says_so(acme, on_slack, doctor, chat_only, monkeypatch):
    monkeypatch.setattr("bot.programs.doctor.bound_channels.SAMPLE", 1)
    checked = await doctor()
    assert "in 1 channel." in checked.passed["Slack questions"]
    assert "Slack questions elsewhere" in checked.skipped


async def test_a_shared_channel_in_teams_names_its_consent(office, teams, doctor, chat_only):  # noqa: F811
    teams.add_channel("JOINT", "joint", TEAM, "shared", {LEAD, TECH})
    await office.command(LEAD, "JOINT", "bind 26GT302")
    assert {"Teams questions", "Teams events"} <= (await doctor()).passed.keys()
    teams.consents.remove("ChannelMember.Read.Group")
    failed = (await doctor("--live", "--channel", channel_id("JOINT"))).failed
    assert all("ChannelMember.Read.Group" in failed[check] for check in ("Teams questions", "Teams channel"))


@pytest.mark.parametrize(("theirs", "said"), [("", "cannot read env:MKEY"), ("old", "another env:MKEY")])
async def test_a_variable_that_only_doctor_has_fails(
    acme, on_slack, doctor, model, monkeypatch, theirs, said
):
    monkeypatch.setenv("MKEY", theirs)
    assert "restart" in acme("credential", "set", "geo", "anthropic", "--env", "MKEY").out
    beat = heartbeat.Beat("there", {}, [])
    later = []
    marks = heartbeat.secret_marks

    def as_both(database):
        monkeypatch.setenv("MKEY", theirs)
        later.extend([beat, beat._replace(secrets=marks(database))])
        monkeypatch.setenv("MKEY", model.key)
        return marks(database)

    monkeypatch.setenv("MKEY", model.key)
    monkeypatch.setattr(heartbeat, "secret_marks", as_both)
    monkeypatch.setattr(heartbeat, "beats", lambda _: [later.pop(0)])
    assert said in (await doctor()).failed["serve"]


async def test_a_deleted_teams_channel_fails(office, teams, doctor, chat_only):  # noqa: F811
    teams.add_channel("OLD", "old", TEAM, "standard")
    await office.command(LEAD, "OLD", "bind 26GT302")
    teams.channels["OLD"].bot_in = False
    assert "deleted" in (await doctor()).failed["Teams questions"]


async def test_teams_is_quoted_in_its_own_form(office, teams, doctor, chat_only):  # noqa: F811
    teams.add_channel("JOINT", "joint", TEAM, "shared", {LEAD, TECH})
    await office.command(LEAD, "JOINT", "bind 26GT302")
    teams.channels["JOINT"].members.add(GUEST)
    failed = (await doctor()).failed["Teams questions"]
    assert "@Loadpath outsiders allow" in failed and "/loadpath" not in failed


@pytest.mark.parametrize(
    ("account", "role", "fails"),
    [("slack:U1", "owner", True), ("teams:u1", "owner", False), ("teams:u1", "deny", True)],
)
def test_a_platform_where_nobody_has_a_role_points_to_link(account, role, fails):
    org = Org("acme").put(Person("ivy", (account,)), Grant("ivy", role, "acme"))
    assert any("`link`" in found.remedy for found in check_roles(org, "teams")) == fails


def test_the_askers_words_are_blanked_when_joined():
    body = {"messages": [{"content": "Zebulon Quarry ok?"}]}
    assert scrubbed("bad max_tokens near Zebulon_Quarry", body, "k9") == "bad max_tokens near …"


def test_a_headers_name_is_not_taken_for_the_key():
    assert scrubbed(NO_WORKSPACE, {}, "sk-ant-api03-needs-workspace") == NO_WORKSPACE


def test_init_takes_a_pasted_line_and_stops_at_the_end_of_input(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("ANTHROPIC_API_KEY=sk-dummy\u200b\n"))
    assert init._ask(init.CLAUDE_KEY, known=False) == ("sk-dummy", False)
    with pytest.raises(Refused, match="No SLACK_APP_TOKEN"):
        init._ask(init.APP_TOKEN, known=False)
    assert capsys.readouterr().err == "The input ended here.\n"
