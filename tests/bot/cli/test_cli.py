"""The command line's contract: its JSON, its exit statuses and its errors."""

import subprocess
import sys

import pytest

from tests.support.world import FIRM


def test_check_needs_no_database(cli, home):
    assert cli.ok("check", FIRM)["counts"]["project"] == 5
    assert not home.exists()


def test_a_bad_file_is_refused_whole(cli, tmp_path):
    (tmp_path / "bad.yaml").write_text(FIRM.read_text().replace("uses:", "usse:"))
    assert "bad.yaml:41: Unknown key usse. Did you mean uses?" in cli.refused("apply", tmp_path / "bad.yaml")
    assert "No firm is loaded" in cli.refused("rules", "geo")
    assert "No such file" in cli.refused("check", tmp_path / "missing.yaml")


def test_rules_are_listed_in_prompt_order(acme):
    found = acme.ok("rules", "26gt301", "--task", "density-report")
    assert [(rule["id"], rule["version"], rule["home"]) for rule in found["rules"]] == [
        ("R-01", 1, "acme"),
        ("R-07", 1, "geo"),
        ("R-20", 1, "geo/density-report"),
        ("R-30", 1, "county-roads"),
        ("R-40", 1, "26GT301"),
    ]
    assert found["set_aside"] == [{"id": "R-02", "by": "R-40"}]


@pytest.mark.parametrize(
    ("question", "decision", "reason"),
    [
        ("tech ask 26GT301", "allow", "tech is member on geo."),
        ("it ask 26GT301", "deny", "No grant allows ask on 26GT301."),
        ("tech files.read 26GT301", "allow", "org acme allows files.*."),
        ("tech web.search 26GT301", "deny", "line geo denies web.*."),
        ("tech crm.create 26GT301", "deny", "org acme does not list crm.create under allow."),
        ("chemist files.read 26GT301", "deny", "No grant allows ask on 26GT301."),
        ("slack:U0NOBODY rules acme", "deny", "No grant allows rules on acme."),
    ],
)
def test_can_explains_and_exits_0_either_way(acme, question, decision, reason):
    assert acme.ok("can", *question.split()) == {"decision": decision, "reasons": [reason]}


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("ruels geo", 2, "Did you mean `rules"),
        ("rules geo --tsak x", 2, "Did you mean --task?"),
        ("rules geo extra", 2, "Usage: rules"),
        ("can tech", 2, "ACTION is missing"),
        ("can tech aprove geo", 2, "Did you mean approve?"),
        ("--as", 2, "needs a value"),
        ("rules 26GT310", 1, "Did you mean 26GT301?"),
        ("--as tehc rules geo", 1, "Did you mean tech?"),
        ("--as chemist rules 26GT301", 1, "nothing called 26GT301 that you can see"),
        ("grant chemist member geo", 1, "--as HANDLE"),
        ("--as owner revoke owner owner acme", 1, "without an owner"),
        ("--as geo-lead node add project 26gt301", 1, "is taken"),
        ("--as geo-lead node add line roads", 1, "nothing called acme"),
    ],
)
def test_bad_input_gets_one_line_on_standard_error(acme, line, status, words):
    result = acme(*line.split())
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert words in result.err


def test_the_log_names_the_operator_beside_the_person(acme):
    acme.ok("--as", "geo-lead", "grant", "chemist", "viewer", "26GT301", "--until", "2099-01-01")
    [entry] = acme.log("grant")
    assert entry["actor"] == "geo-lead" and entry["details"]["operator"]
    assert entry["details"]["authority"] == ["geo-lead is lead on geo."]


def test_an_outsider_sees_only_the_key_of_a_restricted_project(acme):
    for who in ("geo-lead", "owner", "auditor"):
        shown = acme("--as", who, "tree").out + str(acme.ok("--as", who, "tree"))
        assert "26GT399" in shown and "Falcon" not in shown
        assert "Party A" not in acme.refused("--as", who, "rules", "26GT399")
    assert "26EN201" not in acme("--as", "tech", "tree").out
    acme.ok("--as", "owner", "grant", "tech", "member", "26GT399")
    assert "Falcon" in acme("--as", "tech", "tree").out


def test_the_operator_can_name_an_owner_only_when_there_is_none(cli, tmp_path):
    (tmp_path / "firm.yaml").write_text("key: solo")
    cli.ok("apply", tmp_path / "firm.yaml")
    cli.ok("grant", "slack:U1", "owner", "solo")
    cli.refused("grant", "slack:U2", "owner", "solo")


def test_text_cannot_drive_the_terminal(cli, tmp_path):
    (tmp_path / "firm.yaml").write_text('key: a\nrules: ["Red \\e[31m"]')
    cli.ok("apply", tmp_path / "firm.yaml")
    assert "Red" in cli("rules", "a").out and "\x1b" not in cli("rules", "a").out


SLOW_TO_IMPORT = """
    aiohttp alembic anthropic babel charset_normalizer docx duckdb fsspec genai_prices httpx2 jinja2 jsonschema lxml
    markdown_it mcp PIL prometheus_client pypdfium2 rich slack_bolt slack_sdk xlsxwriter yaml yarl
    bot.gate_commit bot.jobs bot.requests bot.commands.deliverables.fill bot.commands.oversight
    bot.commands.records bot.commands.routines storage.documents.reader storage.firm_file.schema
"""


def test_reading_commands_import_no_slow_module(acme):
    script = "import sys, bot.main; bot.main.main(['rules', 'geo']); print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "R-07" in loaded.stdout
    assert not set(SLOW_TO_IMPORT.split()) & set(loaded.stderr.split())
