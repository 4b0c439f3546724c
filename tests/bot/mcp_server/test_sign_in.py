"""Signing an outside app in by a code in chat, and every way that its connection ends."""

import base64
import hashlib
import subprocess
import sys
import time
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

from bot.mcp_server import app as server
from bot.settings import Settings
from tests.support.mcp_apps import CALLBACK, App, confirm_in_browser, http, in_chat, open_page, query_of
from tests.support.world import CHEMIST, GUEST, LEAD, LOBBY, OWNER, STRANGER, TECH
from tree.errors import BadUsage

VERIFIER = "v" * 50
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


async def link(web, origin, name="App", **more):
    registered = await web.post(f"{origin}/register", json={"client_name": name, "redirect_uris": [CALLBACK]})
    asked = {
        "client_id": registered.json()["client_id"],
        "response_type": "code",
        "code_challenge": CHALLENGE,
    }
    return f"{origin}/authorize?{urlencode(asked | more)}"


async def test_a_code_is_for_one_browser_one_person_and_one_use(office, origin, monkeypatch):
    async with http() as browser, http() as other:
        moved = "http://127.0.0.1:2/callback"
        url = await link(browser, origin, "<b>My</b> <!channel> app", state="a+b %25&c", redirect_uri=moved)
        page, command = await open_page(browser, url)
        assert "<b>My" not in (await browser.get(page)).text
        assert (await other.get(page)).status_code == 410
        assert "own staff" in (await office.command(GUEST, LOBBY, command)).shown
        assert "no role" in (await office.command(STRANGER, LOBBY, command)).shown
        card = await office.command(TECH, LOBBY, command.lower().replace("-", " "))
        assert "b My b channel app" in card.shown and "127.0.0.1:2" in card.shown
        assert "No sign-in" in (await office.command(CHEMIST, LOBBY, command)).shown
        assert (await browser.get(page)).status_code == 200
        await office.click(TECH, card, "Connect")
        assert (await other.get(page)).status_code == 410
        back = query_of((await browser.get(page)).headers["location"])
        assert back["state"] == "a+b %25&c" and (await browser.get(page)).status_code == 410

        async def exchange(code, verifier):
            form = {"grant_type": "authorization_code", "client_id": query_of(url)["client_id"]}
            form |= {"code": code, "code_verifier": verifier, "redirect_uri": moved}
            return (await other.post(f"{origin}/token", data=form)).json()

        assert (await exchange(back["code"], "w" * 50))["error"] == "invalid_grant"
        assert "access_token" in await exchange(back["code"], VERIFIER)
        assert (await exchange(back["code"], VERIFIER))["error"] == "invalid_grant"

        declined = await confirm_in_browser(url, in_chat(office, TECH, "Cancel"))
        assert query_of(declined)["error"] == "access_denied"
        elsewhere = await browser.get(await link(browser, origin, resource="https://other.example/mcp"))
        assert query_of(elsewhere.headers["location"])["error"] == "invalid_target"

        _, command = await open_page(browser, url)
        assert (await exchange(command[-9:].replace("-", ""), VERIFIER))["error"] == "invalid_grant"
        for _ in range(4):
            await office.command(CHEMIST, LOBBY, "connect BCDF-2345")
        assert "5 wrong codes" in (await office.command(CHEMIST, LOBBY, command)).shown

        async def register(address, **more):
            return (
                await other.post(f"{origin}/register", json={"redirect_uris": [address], **more})
            ).status_code

        assert await register("https://claude.ai/api/mcp/auth_callback") == 201
        for address in (
            "https://claude.ai.example/",
            "http://claude.ai/",
            "https://claude.ai@x.example/",
            "app://x",
        ):
            assert await register(address) == 400
        assert await register(CALLBACK, client_name="x" * 9_000) == 413
        monkeypatch.setattr("storage.app_sign_ins.MAX_UNUSED_CLIENTS", 1)
        assert await register(CALLBACK) == 201
        assert (
            len(office.cli.sql("SELECT id FROM app_clients")) == 2
        )  # the newest, and the one that was connected
        monkeypatch.setitem(server.MAX_A_MINUTE, "/register", 0)
        assert await register(CALLBACK) == 429


async def test_tokens_are_short_hashed_bound_and_rotated(office, app_of, clock, origin):
    async with app_of(TECH).session() as app:
        first = app.tokens
    stored = str(office.cli.sql("SELECT * FROM app_connections"))
    assert not any(secret in stored for secret in (first.access_token, *first.refresh_token.split(".")))
    assert (await app.status(), await app.status(first.refresh_token)) == (200, 401)
    office.cli.sql("UPDATE app_connections SET resource = 'https://before.example/mcp'")
    assert await app.status() == 401 and "error" in await app.refresh(first.refresh_token)
    office.cli.sql("UPDATE app_connections SET resource = ?", f"{origin}/mcp")

    clock(16 / 1_440)
    assert await app.status() == 401
    second = await app.refresh(first.refresh_token)
    assert (await app.refresh(first.refresh_token))[
        "error"
    ] == "invalid_grant"  # a second window, a moment late
    assert (await app.status(second["access_token"]), await app.status()) == (200, 401)
    clock(2 / 1_440)
    assert (await app.refresh(first.refresh_token))["error"] == "invalid_grant"
    assert await app.status(second["access_token"]) == 401
    await office.card(TECH, "an old key of it was used again")


async def test_connections_end_from_home_by_an_owner_by_the_app_and_on_leaving(office, app_of, origin):
    cli, apps = office.cli, []
    for name in ("One", "Two", "Three", "Four"):
        async with app_of(TECH, name=name).session() as app:
            apps.append(app)
    ids = [one["id"] for one in cli.ok("--as", "tech", "apps")["connections"]]
    assert "no such connection" in cli.refused("--as", "geo-lead", "disconnect", ids[0])
    assert "Only an owner" in cli.refused("--as", "geo-lead", "apps", "tech")

    await office.slack.open_home(TECH)
    home = await office.slack.until(lambda: office.slack.home(TECH))
    assert all(id in home.shown for id in ids)
    await office.slack.click(TECH, home, "Disconnect")
    await office.slack.until(lambda: cli.log("app disconnected"))
    await office.command(OWNER, LOBBY, f"disconnect {ids[1]}")
    async with http() as web:
        form = {"token": apps[2].tokens.refresh_token, "client_id": apps[2].info.client_id}
        assert (await web.post(f"{origin}/revoke", data=form)).status_code == 200
    assert [await app.status() for app in apps] == [401, 401, 401, 200]

    cli.ok("--as", "owner", "offboard", "tech", "--yes")
    cli.ok("--as", "owner", "grant", "tech", "member", "geo")
    assert await apps[3].status() == 401
    assert [one["details"]["cause"] for one in cli.log("app disconnected")] == [
        "asked",
        "asked",
        "signed out",
        "left",
    ]


async def test_a_deactivated_account_or_a_new_guest_is_cut_off(office, app_of):
    slack = office.slack
    async with app_of(TECH).session() as leaver, app_of(LEAD).session() as guest:
        await slack.deactivate(TECH)
        await slack.until(lambda: office.cli.log("app disconnected"))
        assert (await leaver.status(), await guest.status()) == (401, 200)
        slack.users[LEAD].guest = True
        await slack.emit({"type": "user_change", "user": slack.users[LEAD].wire()})
        await slack.until(lambda: office.cli.log("app disconnected")[1:])
        assert await guest.status() == 401


def a_minute_later(monkeypatch):
    monkeypatch.setattr(
        "bot.chat.member_cache.time", SimpleNamespace(monotonic=lambda: time.monotonic() + 61)
    )


async def test_a_guest_or_a_leaver_is_cut_off_though_no_event_came(office, app_of, origin, monkeypatch):
    async with app_of(TECH).session() as app, app_of(LEAD).session() as hook, http() as web:
        await app.ok("projects_find")
        office.slack.users[TECH].guest = office.slack.users[LEAD].deleted = True
        a_minute_later(monkeypatch)
        assert "has ended" in await app.refused("projects_find")
        headers = {"Authorization": f"Bearer {hook.tokens.access_token}"}
        asked = {"job": {"line": "geo", "path": ""}, "part": 0}
        assert (await web.post(f"{origin}/mcp/hooks/rules", headers=headers, json=asked)).status_code == 401
    assert [one["details"]["cause"] for one in office.cli.log("app disconnected")] == ["made a guest", "left"]


async def test_codes_and_connections_run_out(office, app_of, origin, clock, monkeypatch):
    monkeypatch.setattr("bot.commands.access.app_connections.MAX_CONNECTIONS", 2)
    async with (
        app_of(TECH).session() as first,
        app_of(TECH).session() as idle,
        app_of(TECH).session() as busy,
    ):
        assert [await app.status() for app in (first, idle, busy)] == [401, 200, 200]
    async with http() as browser:
        _, command = await open_page(browser, await link(browser, origin))
    clock(11 / 1_440)
    assert "No sign-in" in (await office.command(TECH, LOBBY, command)).shown
    token = busy.tokens.refresh_token
    for _ in range(3):
        clock(29)
        token = (await busy.refresh(token))["refresh_token"]
    assert "error" in await idle.refresh(idle.tokens.refresh_token)
    clock(4)
    assert "error" in await busy.refresh(token)


async def test_the_code_is_confirmed_in_teams_too(teams_acme, teams, serve, idle, origin, monkeypatch):
    async with serve("teams"), App(origin, in_chat(idle, TECH)).session() as app:
        assert "apps.rules" in await app.ok("projects_find")
        teams.users[TECH].enabled = False
        a_minute_later(monkeypatch)
        assert "has ended" in await app.refused("projects_find")


def test_the_public_address_is_an_origin_that_is_safe_for_tokens(home):
    def load(url):
        return Settings.load({"LOADPATH_HOME": str(home), "LOADPATH_PUBLIC_URL": url})

    assert load("https://LP.example:443/mcp/").mcp_url == "https://lp.example/mcp"
    for url in ("http://lp.example", "https://lp.example/bot", "lp.example", "https://a@lp.example"):
        with pytest.raises(BadUsage):
            load(url)


async def test_without_a_public_address_nothing_is_served_or_loaded(acme, serve, origin, monkeypatch):
    monkeypatch.delenv("LOADPATH_PUBLIC_URL")
    monkeypatch.setitem(sys.modules, "bot.mcp_server.app", None)  # importing it would now fail
    async with serve("slack"), http() as web:
        assert {(await web.post(origin + path)).status_code for path in ("/mcp", "/register")} == {404}


def test_the_sdk_is_not_imported_unless_the_server_is_on():
    loaded = "import sys, bot.server; sys.exit(bool({'mcp', 'starlette'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", loaded]).returncode == 0
