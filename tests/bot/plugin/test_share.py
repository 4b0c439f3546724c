"""The plugin refuses what Loadpath's own file tools would, going by what is on the share."""

import json

import pytest

from bot.plugin.answers import NO_PROJECT
from bot.plugin.share import TOO_MUCH, UNCHECKED
from storage.folders.backends.birth_time import birth_time
from storage.restricted_documents import RestrictedDocuments
from tests.support.instruction_files import at, files, firm_file  # noqa: F401
from tests.support.mcp_apps import App, http, in_chat
from tests.support.plugin import plugin  # noqa: F401
from tests.support.world import TECH

# ruff: noqa: F811


async def test_what_the_share_shows_to_be_anothers_is_refused(plugin, bare_office, at, files, monkeypatch):
    job = at["26GT301"]
    if not birth_time(-100, str(job)):
        pytest.skip("This file system gives folders no lasting id.")
    url = json.loads((plugin / "program/settings.json").read_text())["url"]

    def place(path):
        return {"line": "geo", "path": str((job / path).relative_to(files / "Geo"))}

    async with App(url, in_chat(bare_office, TECH)).session() as app, http() as web:

        async def ask(what, **question):
            headers = {"Authorization": f"Bearer {app.tokens.access_token}"}
            return (await web.post(f"{url}/mcp/hooks/{what}", headers=headers, json=question)).json()

        async def refusal(tool, path=None, start="Field", **more):
            target = None if path is None else place(path)
            reply = await ask("tool", job=place(start), tool=tool, target=target, inside={}, **more)
            return reply["reason"] if reply["verdict"] == "deny" else ""

        (job / "CLAUDE.md").write_text("Ours.")
        (job / "Field/site.dwg").write_bytes(b"\0")
        dragged = at["26GT302"]
        for path in ("Lab/Old stuff", ".claude/Old stuff"):
            (job / path).parent.mkdir()
            dragged = dragged.rename(job / path)
            assert "not part of" in await refusal("Read", f"{path}/notes.txt")
            assert "holds something" in await refusal("Grep", "")
            assert "holds something" in await refusal("Glob", path.partition("/")[0], deep=False)
            assert await refusal("TodoWrite", start=path) == NO_PROJECT
            assert (await ask("rules", job=place(path), part=0))["refusal"] == NO_PROJECT
            for own in (("Read", "notes.txt"), ("Read", "CLAUDE.md"), ("Read", "new/a"), ("Grep", "Field")):
                assert not await refusal(*own)
            assert not await refusal("Glob", "", deep=False)
        (job / "link").symlink_to(dragged.rename(at["26GT302"]))
        assert "not part of" in await refusal("Read", "link/notes.txt")
        assert not await refusal("Grep", "")

        known = {"digest": {"26GT399"}}, {"26GT399": {"26gt399-dr-001"}}
        monkeypatch.setattr(RestrictedDocuments, "_known", known)
        assert not await refusal("Grep", "")
        (job / "Field/copy.txt").write_text("As 26GT399-DR-001 says.")
        assert "not part of" in await refusal("Read", "Field/copy.txt")
        assert "holds something" in await refusal("Grep", "") and not await refusal("Glob", "")

        monkeypatch.setattr("bot.plugin.share.MAX_SECONDS", -1)
        assert await refusal("Glob", "") == TOO_MUCH
        job.rename(job.with_name("Away"))
        job.mkdir()
        assert await refusal("Read", "notes.txt") == UNCHECKED
    logged = [one["details"] for one in bare_office.cli.log("plugin call")]
    assert logged[0]["decision"] == "deny" and "Old stuff" not in json.dumps(logged)
