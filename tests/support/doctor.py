"""A Claude that does what the self-test asks of it, and a short way to run the test."""

import asyncio
import io
import json

import pytest

from tests.fakes.claude import Serve, Use
from tests.support.world import verdict

SERVED = {
    "web_search": {"query": "astm"},
    "web_fetch": {"url": "https://example.com/"},
    "code_execution": {"code": "print(6 * 7)"},
}


def tool_of(body):
    return body.get("tools", [{}])[0].get("name", "")


def obliging(body):
    tool, results = tool_of(body), [m["content"][0].get("content") for m in body["messages"][2::2]]
    if tool == "next_word":
        return results[-1] if len(results) == 2 else Use(tool, {"word": results[-1] if results else "ten"})
    if tool == "read_scan":
        return "Heron" if results and results[0][1]["type"] == "document" else Use(tool, {})
    if tool in SERVED:
        return Serve(tool, SERVED[tool], "Done.")
    return verdict(("R-2", "R-1")) if "proposed" in str(body.get("system")) else "Hello."


class Checked:
    def __init__(self, result):
        self.status, self.said, self.data = result.status, result.err, json.loads(result.out)
        checks = self.data["checks"]
        self.failed = {c["check"]: f"{c['found']} {c['remedy']}" for c in checks if not c["ok"]}
        self.skipped = {c["check"] for c in self.data["skipped"]}
        self.passed = {c["check"]: c["found"] for c in checks if c["ok"]}
        assert not self.skipped & self.passed.keys()
        assert self.status == bool(self.failed)


@pytest.fixture
def doctor(cli, model, monkeypatch):
    model.default = obliging
    monkeypatch.setattr("sys.stdin", io.StringIO())
    monkeypatch.setattr("bot.programs.doctor.claude.RETRY_SECONDS", 0)
    for platform in ("slack", "teams"):
        monkeypatch.setattr(f"bot.programs.doctor.{platform}_live.POLL_SECONDS", 0.01)
        monkeypatch.setattr(f"bot.programs.doctor.{platform}_live.SETTLE_SECONDS", 0.03)
    for name, value in model.env().items():
        monkeypatch.setenv(name, value)

    async def doctor(*options):
        return Checked(await asyncio.to_thread(cli, "doctor", *options, "--json"))

    return doctor


@pytest.fixture
def on_slack(workspace, monkeypatch):
    for name, value in workspace.env().items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def chat_only(monkeypatch):
    """Claude's part has tests of its own."""
    monkeypatch.setattr("bot.programs.doctor.claude.accounts_of", lambda *_: [])
