"""Service accounts: where their secrets are kept, and which one a request uses."""

import stat

import pytest

from tests.fakes.claude import FakeClaude
from tests.support.stored_bytes import places_of
from tests.support.world import CEDAR, HARBOR, LEAD, TECH


def test_a_secret_is_in_no_table_log_export_or_reply(acme, give, home):
    said = give("sk-very-secret", "geo", "anthropic", "--label", "Geo key")
    assert "Geo key (inherited from geo)" in acme("--as", "tech", "connections", "26GT301").out
    assert places_of(home, "very-secret") == {}
    assert "very-secret" not in said.out + acme("export").out
    assert "very" not in give("sk very secret", "geo", "anthropic").err


@pytest.mark.sqlite
def test_only_its_owner_can_read_the_file_of_keys(acme, give, home):
    give("sk-a", "geo", "anthropic")
    assert stat.S_IMODE((home / "keys").stat().st_mode) == 0o600


def test_who_may_set_what(acme, give):
    assert give("sk-a", "--as", "geo-lead", "26GT301", "anthropic").status == 0
    assert "may not manage" in give("sk-a", "--as", "tech", "26GT301", "anthropic").err
    assert "Only the operator" in give("", "--as", "it", "geo", "anthropic", "--env", "HOME").err
    assert give("sk-a", "--as", "geo-lead", "geo", "anthropic", "--url", "https://mine.example").status == 1
    assert acme("--as", "geo-lead", "connector", "add", "mine", "https://mine.example/mcp").status == 1
    assert "https://" in acme("connector", "add", "mine", "http://mine.example/mcp").err
    assert "no user, password, query" in acme("connector", "add", "mine", "https://mine.example/?key=1").err


async def test_a_secret_is_never_taken_in_chat(office):
    told = await office.refused(LEAD, HARBOR, "credential set 26GT301 anthropic sk-oops-123")
    assert "never" in told.shown and "oops" not in told.shown
    assert office.cli.sql("SELECT count(*) FROM requests WHERE text LIKE '%oops%'") == [(0,)]


async def test_the_narrowest_key_is_used_and_a_rejected_one_never_falls_back(office, give):
    async with FakeClaude() as geos:
        give(
            geos.env()["ANTHROPIC_API_KEY"],
            "geo",
            "anthropic",
            "--label",
            "Geo",
            "--url",
            geos.env()["ANTHROPIC_BASE_URL"],
        )
        give("sk-revoked", "26GT302", "anthropic")
        answer = await office.ask(TECH, HARBOR, "Well?")
        assert "Claude: Geo (inherited from geo)" in (await office.click(TECH, answer, "Why?")).shown
        assert "did not accept" in (await office.ask(TECH, CEDAR, "Well?")).shown
        await office.command(TECH, CEDAR, "rule propose Be brief.")
        await office.card(LEAD, "Prose checked by Claude")
        assert len(geos.requests) == 1 and len(office.claude.requests) == len(office.checks()) == 1


@pytest.mark.sqlite
async def test_rotation_and_references_keep_working_and_a_moved_secret_does_not_open(
    office, give, home, tmp_path
):
    key = office.claude.env()["ANTHROPIC_API_KEY"]
    (tmp_path / "key.txt").write_text(key + "\n")
    give(key, "26GT301", "anthropic")
    give("", "26GT302", "anthropic", "--file", tmp_path / "key.txt")
    old_key, old_rows = (home / "keys").read_text(), office.cli.sql("SELECT sealed FROM secrets")
    assert office.cli.ok("credential", "rotate", "--forget-old")["secrets"] == 2
    assert old_key not in (home / "keys").read_text() and old_rows != office.cli.sql(
        "SELECT sealed FROM secrets"
    )
    for channel in (HARBOR, CEDAR):
        assert "Accept" in (await office.ask(TECH, channel, "Well?")).buttons
    office.cli.sql("UPDATE secrets SET sealed = (SELECT sealed FROM secrets WHERE reference = '')")
    assert "is gone" in (await office.ask(TECH, CEDAR, "Well?")).shown
    (home / "keys").unlink()
    assert "encryption key" in (await office.ask(TECH, HARBOR, "Well?")).shown
    assert "encryption key" in give(key, "geo", "anthropic").err
