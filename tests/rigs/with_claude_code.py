"""Mounted files and the plugin, in real Claude Code. Only claude_code.sh runs these."""

import asyncio
import json
import re
import sys
from pathlib import Path

import pytest
from aiohttp import web

from tests.fakes.loopback import hang_up
from tests.rigs import jira
from tests.rigs.claude_code import claude_code
from tests.support.instruction_files import at, files, firm_file  # noqa: F401
from tests.support.mcp_apps import confirm_in_browser, http, in_chat
from tests.support.plugin import plugin, sign_in  # noqa: F401
from tests.support.world import TECH

# ruff: noqa: F811

MANUAL = Path(__file__).parents[2] / "docs/admins/claude-code.md"
JIRA = json.dumps({"mcpServers": {"jira": {"command": sys.executable, "args": [jira.__file__]}}})


@pytest.fixture
async def code(tmp_path):
    async with claude_code(tmp_path / "person") as rig:
        yield rig


@pytest.fixture
def field(at):
    (at["26GT301"] / "Field").mkdir()
    return at["26GT301"] / "Field"


def write(path):
    return "Write", {"file_path": str(path), "content": "Changed."}


def mount(cli, firm_file, deny):
    text = firm_file.read_text().replace('deny: ["web.*"]', f"deny: [{deny}]")
    firm_file.write_text(text.replace('allow: ["files.*",', 'allow: ["files.*", "jira.*",'))
    cli.ok("apply", firm_file)
    cli.ok("mount", "geo")


async def test_a_mounted_deny_holds_in_a_subfolder(cli, firm_file, code, field):
    mount(cli, firm_file, "files.write")
    options = ("--permission-mode", "acceptEdits")
    run = await code.run(field, write(field / "new.txt"), options=options)
    assert "R-40 v1" in run.sent and len(run.results) == 1 and not (field / "new.txt").exists()
    (field / ".claude/settings.json").unlink()
    await code.run(field, write(field / "new.txt"), options=options)
    assert (field / "new.txt").exists(), "Claude Code now reads a parent's settings, so the copies can go"


async def test_a_mounted_job_is_not_changed_unasked(cli, firm_file, code, field):
    mount(cli, firm_file, "")
    code.trust(field.parent)
    run = await code.run(field.parent, write(field / "new.txt"))
    assert run.start["permissionMode"] == "default"
    assert len(run.results) == 1 and not (field / "new.txt").exists()


async def test_a_mounted_deny_stops_a_tool_with_capitals(cli, firm_file, code, field):
    mount(cli, firm_file, "jira.deletejiraissue")
    code.trust(field.parent)
    calls = ("mcp__jira__deleteJiraIssue", {}), ("mcp__jira__getJiraIssue", {})
    run = await code.run(field.parent, *calls, options=("--mcp-config", JIRA, "--allowedTools", "mcp__jira"))
    assert "denies this tool" in run.results[0] and "Ran getJiraIssue" in run.results[1]


@pytest.fixture
async def signed_in(plugin, bare_office, code, at):
    """Claude Code with the plugin installed as the docs say, after a sign-in from a job's subfolder."""
    field = at["26GT301"] / "Field"
    await code.command(code.home, "plugin", "marketplace", "add", plugin.parent)
    assert "Successfully" in await code.command(code.home, "plugin", "install", "loadpath@loadpath")
    first = await code.run(field)
    assert first.calls == 0, first.output
    await sign_in(bare_office, first.output)
    return field


async def land(cli, *words):
    await asyncio.to_thread(cli.land, *words)


def read(path):
    return "Read", {"file_path": str(path)}


def own(tool, **arguments):
    return f"mcp__plugin_loadpath_tree__{tool}", arguments


async def test_rules_arrive_in_a_subfolder_and_change_after_an_approval(signed_in, code, cli, files):
    run = await code.run(signed_in)
    assert "[R-40 v1] Write in Spanish." in run.sent and "Party A" not in run.sent
    assert not list(files.rglob("CLAUDE.md")) and not list(files.rglob(".claude"))
    assert (await code.run(signed_in, options=["--continue"])).sent.count("[R-40 v1]") == 1
    await code.run(signed_in, prompt="/compact", options=["--continue"])
    sent = (await code.run(signed_in, options=["--continue"])).sent
    assert "continued from a previous conversation" in sent and sent.count("[R-40 v1]") == 1
    long = "Wear a vest. " * 300
    for number in range(2):
        await land(cli, "tech", "geo-lead", "rule", "propose", "26GT301", f"{long}End {number}.")
    await land(cli, "geo-lead", "quality", "rule", "propose", "geo", f"{long}End 2.")
    sent = (await code.run(signed_in, options=["--continue"])).sent
    assert "part 2 of 2" in sent and all(f"{long}End {number}." in sent for number in range(3))
    await code.run(signed_in, ("Agent", {"description": "Look", "prompt": "A task for a subagent."}))
    asked = [one for one in code.requests if "A task for a subagent" in json.dumps(one["messages"][0])]
    assert asked and "[R-40 v1]" in json.dumps(asked[0])


async def test_a_denied_write_and_other_projects_are_refused(signed_in, code, at):
    run = await code.run(
        signed_in,
        read(at["26GT301"] / "notes.txt"),
        write(signed_in / "new.txt"),
        ("Bash", {"command": "echo Changed. > new.txt"}),
        *(read(at[key] / "notes.txt") for key in ("26GT302", "26GT399")),
        *(own("files_read", project=key, path="notes.txt") for key in ("26GT302", "26GT399")),
        own("files_read", project="26GT301", path="notes.txt"),
        options=("--permission-mode", "acceptEdits", "--allowedTools", "Read,Bash,mcp__plugin_loadpath_tree"),
    )
    assert "words of 26GT301" in run.results[0] and "words of 26GT301" in run.results[7]
    assert "line geo denies files.write" in run.results[1] and not (signed_in / "new.txt").exists()
    assert all("not part of 26GT301" in result for result in run.results[3:7])
    assert "words of 26GT302" not in run.sent and "words of 26GT399" not in run.sent
    (signed_in / "link").symlink_to(at["26GT399"])
    searches = (
        ("Grep", {"pattern": "words", "output_mode": "content", "path": path}) for path in ("..", "../..")
    )
    run = await code.run(signed_in, *searches, options=("--allowedTools", "Grep"))
    assert "words of 26GT301" in run.results[0] and "not part of 26GT301" in run.results[1]
    assert "words of 26GT399" not in run.sent
    inside = await code.run(at["26GT399"] / "Field")
    assert inside.calls == 0 and "not in a project that you can work in" in inside.output


async def test_a_revoked_role_stops_the_next_call(signed_in, code, bare_office, at):
    async def revoke():
        assert (await bare_office.run("--as", "geo-lead", "revoke", "tech", "member", "geo")).status == 0

    (signed_in / "later.txt").write_text("Later words.")
    run = await code.run(signed_in, read(at["26GT301"] / "notes.txt"), revoke, read(signed_in / "later.txt"))
    assert "Private words" in run.results[0] and "Loadpath:" in run.results[1] and "Later" not in run.sent


async def test_the_rules_are_shown_and_a_result_goes_for_review(signed_in, code, bare_office):
    shown = await code.run(signed_in, own("rules_get", project="26GT301"), prompt="/loadpath:rules")
    assert "Show every rule" in shown.sent and "Write in Spanish" in shown.results[0]
    result = own("hand_in", project="26GT301", title="Site visit", text="The subgrade was dry.")
    run = await code.run(signed_in, result, prompt="/loadpath:submit", options=("--allowedTools", result[0]))
    id = re.search(r"\bA-\w+", run.results[0])[0]
    assert id in json.dumps(bare_office.cli.ok("--as", "checker", "waiting"))
    why = bare_office.cli("--as", "checker", "why", id).out
    assert "R-40 v1" in why and "outside Loadpath" in why


async def test_with_no_server_a_job_is_shut_and_elsewhere_is_not(signed_in, code, at, tmp_path, monkeypatch):
    resolve = web.UrlDispatcher.resolve

    async def cut_off(router, request):
        if request.path.startswith("/mcp"):
            hang_up(request)
            request = request.clone(rel_url="/nowhere")
        return await resolve(router, request)

    async def go_down():
        monkeypatch.setattr(web.UrlDispatcher, "resolve", cut_off)

    run = await code.run(signed_in, go_down, read(at["26GT301"] / "notes.txt"))
    assert "cannot be reached" in run.results[0] and "Private words" not in run.sent
    assert (await code.run(signed_in)).calls == 0
    (mine := tmp_path / "mine").mkdir()
    run = await code.run(mine, write(mine / "new.txt"), options=("--permission-mode", "acceptEdits"))
    assert (mine / "new.txt").exists() and "Loadpath rules" not in run.sent
    for settings in tmp_path.rglob("program/settings.json"):
        settings.write_text("{")
    assert (await code.run(signed_in)).calls == 0, "a hook that crashes must stop the message too"


async def test_a_change_that_the_policy_allows_is_still_asked_about(signed_in, code, cli):
    await land(cli, "geo-lead", "quality", "policy", "remove", "deny", "files.write", "geo")
    for options in (("--permission-mode", "acceptEdits"), ("--allowedTools", "Write")):
        run = await code.run(signed_in, write(signed_in / "new.txt"), options=options)
        assert "never done unasked" in run.results[0] and not (signed_in / "new.txt").exists()


async def test_claude_code_signs_in_to_the_mcp_server_by_itself(plugin, bare_office, code):
    url = json.loads((plugin / "program/settings.json").read_text())["url"]
    await code.command(code.home, "mcp", "add", "--scope", "user", "--transport", "http", "lp", f"{url}/mcp")
    async with (
        code.at_terminal(code.home, "mcp", "login", "lp", "--no-browser") as terminal,
        http() as browser,
    ):
        link = await terminal.shows(r"(http://[\w.:]+/authorize\?[\w%=&.+-]+)[^\w%=&.+-]")
        await browser.get(await confirm_in_browser(link[1], in_chat(bare_office, TECH)))
        await terminal.shows("Authenticated")
    calls = (("mcp__lp__files_read", {"project": key, "path": "notes.txt"}) for key in ("26GT301", "26GT399"))
    run = await code.run(code.home, *calls, options=("--allowedTools", "mcp__lp"))
    assert "words of 26GT301" in run.results[0] and "Refused" in run.results[1] and "Falcon" not in run.sent


async def test_the_manuals_managed_settings_keep_the_plugin_on(plugin, bare_office, code, at):
    assert "Validation passed" in await code.command(code.home, "plugin", "validate", plugin)
    hooks_off = "--plugin-dir", plugin, "--settings", '{"disableAllHooks": true}'
    assert (await code.run(at["26GT301"], options=hooks_off)).calls
    settings = re.search("```json(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    code.manage(settings.replace("/opt/loadpath-plugin", str(plugin.parent)))
    run = await code.run(at["26GT301"], options=hooks_off[2:])
    assert run.calls == 0 and "Sign in first" in run.output
    await sign_in(bare_office, run.output)
    assert "[R-40 v1]" in (await code.run(at["26GT301"], options=hooks_off[2:])).sent
    assert "managed by your" in await code.command(code.home, "plugin", "disable", "loadpath@loadpath")


async def test_a_mention_is_checked_whatever_is_typed_around_it(signed_in, code, at):
    (signed_in / "link").symlink_to(at["26GT302"])
    for prompt in ("What is in @link/notes.txt?", "见。@link/notes.txt。", '@"link/notes.txt#L1"'):
        run = await code.run(signed_in, prompt=prompt)
        assert "words of 26GT302" not in run.sent and "not part of 26GT301" in run.output, prompt
    assert "words of 26GT301" in (await code.run(signed_in, prompt="What is in @../notes.txt?")).sent


async def test_a_job_that_was_dragged_in_and_renamed_is_out_of_reach(signed_in, code, at):
    dragged = at["26GT302"].rename(signed_in / "Old stuff")
    search = "Grep", {"pattern": "words", "output_mode": "content"}
    run = await code.run(signed_in, read(dragged / "notes.txt"), search, options=("--allowedTools", "Grep"))
    assert "words of 26GT302" not in run.sent and all("not part of 26GT301" in one for one in run.results)


async def test_a_search_stops_at_what_has_just_been_copied_in(signed_in, code):
    (signed_in / "26GT399 summary.txt").write_text("Copied words.")
    search = "Grep", {"pattern": "words", "output_mode": "content"}
    run = await code.run(signed_in, search, options=("--allowedTools", "Grep"))
    assert "Copied" not in run.sent and "holds something" in run.results[0]
