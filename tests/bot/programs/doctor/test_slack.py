"""The self-test in Slack fails at the feature that is broken, and leaves nothing behind."""

import asyncio
import io
import json
import os
import signal

import pytest

from bot.programs.doctor.checkup import channel_named
from bot.programs.doctor.samples import sample
from bot.programs.doctor.slack import EVENT_SCOPES
from bot.settings import Settings
from tests.fakes.claude import Say
from tests.fakes.slack import methods, scopes
from tests.support.forked import launch
from tests.support.world import HARBOR, LOBBY, TECH

LIVE = "--live", "--channel", LOBBY, "--wait", "0"
FILES = {"Slack PDF", "Slack PNG", "Slack XLSX"}

pytestmark = pytest.mark.usefixtures("acme", "on_slack", "chat_only")


def refusing(method, error, when=None):
    return lambda slack, patch: slack.fail(method, error, times=99, when=when)


def changing(name, change):
    """The method works, on other arguments than it was given."""

    def arrange(slack, patch):
        method = methods.METHODS[name]
        changed = method._replace(run=lambda slack, args: method.run(slack, change(slack, args)))
        patch.setitem(methods.METHODS, name, changed)

    return arrange


def without(key):
    return lambda slack, args: {name: value for name, value in args.items() if name != key}


def spoiling_the_workbook(slack, args):
    for file in slack.files.values():
        file.data = b"Something else" if file.name.endswith("xlsx") else file.data
    return args


def reading_back(more):
    def arrange(slack, patch):
        wire = slack.wire
        patch.setattr(slack, "wire", lambda m, *a, **k: (sent := wire(m, *a, **k)) | more(sent))

    return arrange


ESCAPED = {"type": "rich_text", "elements": [{"type": "text", "text": "1 &lt; 2"}]}
BREAKS = {
    "no such channel": (
        refusing("conversations.info", "channel_not_found"),
        {"Slack channel", "Slack questions"},
    ),
    "no Markdown": (refusing("chat.postMessage", "invalid_blocks"), {"Slack message"}),
    "no edits": (refusing("chat.update", "cant_update_message"), {"Slack message"}),
    "a post loses its metadata": (changing("chat.postMessage", without("metadata")), {"Slack thread"}),
    "one read a minute": (
        lambda slack, _: slack.fail(
            "conversations.replies", status=429, retry_after=0, when=lambda a: "limit" not in a
        ),
        {"Slack thread"},
    ),
    "no streams": (refusing("chat.startStream", "channel_type_not_supported"), {"Slack stream"}),
    "streams denied": (refusing("chat.startStream", "access_denied"), {"Slack stream"}),
    "an upload's reply is lost": (
        lambda slack, _: slack.fail("files.completeUploadExternal", status=500, after_effect=True),
        {"Slack PDF"},
    ),
    "no appending": (refusing("chat.appendStream", "invalid_chunks"), {"Slack stream"}),
    "no buttons": (refusing("chat.stopStream", "invalid_blocks", lambda a: "blocks" in a), {"Slack stream"}),
    "a stream loses its buttons": (changing("chat.stopStream", without("blocks")), {"Slack stream"}),
    "a stream loses its metadata": (changing("chat.stopStream", without("metadata")), {"Slack stream"}),
    "a stream loses its end": (changing("chat.stopStream", without("chunks")), {"Slack stream"}),
    "no uploads": (refusing("files.getUploadURLExternal", "file_uploads_disabled"), FILES),
    "only pictures": (
        refusing("files.getUploadURLExternal", "file_type_not_allowed", lambda a: "png" not in a["filename"]),
        FILES - {"Slack PNG"},
    ),
    "no downloads": (lambda slack, _: slack.scopes.remove("files:read"), FILES | {"Slack scopes"}),
    "a changed file": (changing("files.completeUploadExternal", spoiling_the_workbook), {"Slack XLSX"}),
    "code unfurls": (reading_back(lambda m: {"attachments": [{"id": 1}]}), {"Slack text"}),
    "an entity shows": (reading_back(lambda m: {"blocks": [*m.get("blocks", ()), ESCAPED]}), {"Slack text"}),
    "no history": (
        lambda slack, _: slack.scopes.remove("channels:history"),
        {"Slack scopes", "Slack thread"},
    ),
    "no deleting": (refusing("chat.delete", "cant_delete_message"), {"Slack clean-up"}),
}


def left_in(slack):
    return [m for m in slack.channels[LOBBY].messages.values() if not m.deleted]


async def pressing(doctor, slack):
    test = asyncio.create_task(doctor("--live", "--channel", LOBBY, "--wait", "5"))
    label = "Test a private reply"
    [asking] = await slack.until(lambda: [m for m in left_in(slack) if label in m.buttons])
    await slack.click(TECH, asking, label)
    return await test


@pytest.mark.parametrize("fault", BREAKS)
async def test_each_broken_feature_fails_alone(doctor, workspace, monkeypatch, fault):
    arrange, failing = BREAKS[fault]
    arrange(workspace, monkeypatch)
    assert (await doctor(*LIVE)).failed.keys() == failing
    assert bool(left_in(workspace)) == (fault == "no deleting")
    assert not any(file.shared for file in workspace.files.values())


async def test_beside_the_running_bot_everything_passes_and_a_refusal_is_followed(
    brisk, office, doctor, monkeypatch
):
    slack = office.slack
    checked = await pressing(doctor, slack)
    assert (checked.failed, checked.skipped, left_in(slack)) == ({}, {"Slack manifest"}, [])
    assert "It works" in slack.private(TECH)[-1].markdown and "three small files" in checked.said

    async def streams():
        before = len(office.calls("chat.startStream"))
        office.claude.script(Say("Slow.", wait=0.3))
        assert (await office.ask(TECH, HARBOR, "Well?")).markdown == "Slow."
        return len(office.calls("chat.startStream")) - before

    with monkeypatch.context() as patch:
        changing("chat.stopStream", without("metadata"))(slack, patch)
        slack.fail("response_url", status=500, when=lambda body: body["blocks"][0]["type"] == "markdown")
        checked = await pressing(doctor, slack)
    assert checked.failed.keys() == {"Slack stream", "Slack private reply"}
    assert "It works" in slack.private(TECH)[-1].shown and not slack.private(TECH)[-1].markdown
    assert await streams() == 0
    assert "fallbacks" not in (await pressing(doctor, slack)).passed
    assert await streams() == 1


@pytest.mark.parametrize(("scope", "check"), [("users:read", "channel"), ("channels:history", "thread")])
async def test_a_missing_scope_is_blamed_on_the_scope(doctor, workspace, scope, check):
    workspace.scopes.remove(scope)
    assert f"lacks the scope {scope}" in (await doctor(*LIVE)).failed[f"Slack {check}"]
    workspace.violations.clear()


async def test_a_post_with_no_reply_is_not_called_deleted(doctor, workspace):
    workspace.fail("chat.postMessage", status=500, after_effect=True)
    assert "may be left" in (await doctor(*LIVE)).failed["Slack clean-up"]


@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
async def test_a_signal_during_a_post_leaves_nothing_and_still_reports(doctor, workspace, tmp_path, name):
    hold, report = workspace.hold("chat.postMessage"), tmp_path / "report.json"
    said, argv = tmp_path / "said", ["doctor", *LIVE, "--report", report]
    process = await launch(argv, tmp_path, dict(os.environ), tmp_path / "out", said)
    await hold.reached
    process.send_signal(getattr(signal, name))
    await workspace.until(lambda: "Stopping" in said.read_text())
    hold.release()
    await process.wait()
    results = {check["check"]: check["result"] for check in json.loads(report.read_text())["checks"]}
    assert (process.returncode, results["Slack clean-up"], results["live test"]) == (1, "ok", "FAIL")
    assert not left_in(workspace) and "Slack PDF" not in results


async def test_with_no_click_the_private_reply_is_not_called_a_pass(doctor):
    assert "Slack private reply" in (await doctor(*LIVE[:-1], "0.05")).skipped


async def test_an_upgraded_install_is_told_which_scopes_and_events_it_lacks(doctor, workspace, monkeypatch):
    workspace.scopes.remove("usergroups:read")
    workspace.events.remove("channel_id_changed")
    assert "subteam_updated" in (await doctor()).failed["Slack scopes"]
    monkeypatch.setenv("SLACK_CONFIG_TOKEN", workspace.config_token)
    assert "subscribe to: channel_id_changed." in (await doctor()).failed["Slack manifest"]
    scoped = {event for event in scopes.subscribed_events() if scopes.EVENT_SCOPES[event]}
    assert all(EVENT_SCOPES[event] in scopes.EVENT_SCOPES[event] for event in scoped - {"channel_id_changed"})


async def test_a_token_for_a_whole_grid_is_refused(doctor, workspace):
    workspace.org_wide = True
    checked = await doctor(*LIVE)
    assert "one workspace" in checked.failed["Slack token"] and "chat features" in checked.skipped


def test_a_channel_is_named_by_id_or_link(cli):
    links = "https://acme.slack.com/archives/C0LOBBY/p17?x=1", "https://app.slack.com/client/T01/C0LOBBY"
    for given in (LOBBY, f" slack:{LOBBY}", *links):
        assert channel_named(given, Settings.load()) == f"slack:{LOBBY}"
    assert "copy its link" in cli("doctor", "--live", "--channel", "#lobby").err


def test_the_workbook_is_a_real_one():
    from python_calamine import CalamineWorkbook

    assert CalamineWorkbook.from_filelike(io.BytesIO(sample("XLSX"))).sheet_names == ["Test"]


async def test_any_refusal_of_streams_falls_back(doctor, workspace):
    workspace.fail("chat.startStream", "a_new_refusal")
    assert "posts each answer whole" in (await doctor(*LIVE)).failed["Slack stream"]
    assert "streams in channels" in (await doctor()).passed["fallbacks"]
