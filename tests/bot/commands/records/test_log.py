"""Verifying, exporting, searching and publishing the log, and the rules of a past day."""

import asyncio
import json
import re
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import text

from storage import audit
from storage.database import Database
from storage.records import answer_verification
from tests.support.records import answered, filled
from tests.support.world import AUDITOR, FALCON, HARBOR, INSIDER, LOBBY, in_days
from tree.errors import Refused

TAMPERING = {
    "UPDATE log SET entry = replace(entry, 'checker', 'quality') WHERE action = 'accept'": "match its hash",
    "DELETE FROM log WHERE seq = 2": "where entry 2 should",
    "UPDATE log SET actor = 'it' WHERE seq = 2": "columns of entry 2",
    "UPDATE log SET node = 'env' WHERE seq = 2": "columns of entry 2",
    "UPDATE log SET at = at - 1 WHERE seq = 2": "columns of entry 2",
    "UPDATE log SET action = 'tool' WHERE seq = 2": "columns of entry 2",
    "UPDATE log SET subject = '' WHERE action = 'approve'": "columns of entry",
    "UPDATE log SET words = replace(words, 'Round', 'Skip')": "words of entry",
    "UPDATE log SET words = NULL": "words of entry",
    "UPDATE log SET words = NULL, erased = 1 WHERE action = 'rule propose'": "no entry records its erasure",
    "UPDATE answers SET text = 'It fails.'": "differs from entry",
    "UPDATE answers SET text = ''": "differs from entry",
    "UPDATE answers SET record = replace(record, 'R-07 v1', 'R-07 v2')": "differs from entry",
    "UPDATE answers SET node = '26GT302'": "was moved",
    "UPDATE answers SET asker = 'slack:U0IT'": "was moved",
    "DELETE FROM answers": "is missing",
    "UPDATE requests SET text = 'Another question'": "differs from entry",
    "UPDATE answers SET reviewer = 'quality' WHERE review = 'accepted'": "the acceptance of",
    "UPDATE answers SET review = 'accepted', reviewer = 'checker' WHERE review = 'open'": "the acceptance of",
    "UPDATE answers SET review = 'open', reviewer = ''": "the acceptance of",
    "UPDATE answers SET minutes = 90 WHERE review = 'accepted'": "the acceptance of",
    "UPDATE review_events SET minutes = 90": "the acceptance of",
    "UPDATE review_events SET actor = 'quality' WHERE kind = 'drafted'": "the acceptance of",
    "UPDATE review_events SET at = at - 1 WHERE kind = 'signed'": "the acceptance of",
    "UPDATE review_events SET entry = entry + 1 WHERE kind = 'signed'": "the acceptance of",
    "UPDATE review_events SET break_glass = 1 WHERE kind = 'signed'": "the acceptance of",
    "UPDATE review_events SET document = 'A-1'": "the acceptance of",
    "DELETE FROM review_events": "the acceptance of",
    "UPDATE deliverables SET waiting = 0": "the acceptance of",
    "UPDATE deliverables SET body = replace(body, '98.4', '99.4')": "the values of",
    "UPDATE deliverables SET number = 7": "the values of",
    "UPDATE deliverables SET spec = 'other'": "the values of",
    "INSERT INTO deliverables SELECT (SELECT min(id) FROM answers WHERE id != deliverables.id), org, node, task, "
    "series, 0, spec, body, 0, 0, warnings FROM deliverables": "a deliverable is stored that no entry",
    "INSERT INTO answers SELECT 'A-1', org, node, asker, at, text, record, '', 'open', '', NULL, 0 "
    "FROM answers LIMIT 1": "an answer is stored that no entry",
    "DELETE FROM deliverables": "the values of",
    "UPDATE rules SET body = replace(body, '98 %', '90 %')": "revision 1 differ",
    "UPDATE rules SET project = 'elsewhere' WHERE id = 'R-01 v1'": "revision 1 differ",
    "DELETE FROM grants WHERE id LIKE 'auditor%'": "revision 1 differ",
    "UPDATE grants SET until = 2 WHERE id LIKE 'auditor%'": "revision 2 differ",
    "UPDATE revisions SET at = at - 86400 WHERE revision = 2": "revision 2 differ",
    "UPDATE orgs SET revision = 1": "what was done to the org",
    "INSERT INTO grants SELECT org, 'x', 9, until, project, body FROM grants LIMIT 1": "what was done to the org",
}


@pytest.mark.sqlite
async def test_verify_finds_every_edit_of_the_log_and_of_what_it_vouches_for(
    office, home, tmp_path, monkeypatch
):
    cli = office.cli
    await answered(office, "Does it pass?", "It passes [R-30].", accept="checker")
    filled(cli, accept="")
    await asyncio.to_thread(cli.land, "tech", "geo-lead", "rule", "propose", "geo", "Round to one place.")
    assert cli.ok("audit", "verify")["entries"] == cli.sql("SELECT count(*) FROM log")[0][0]
    (copy := tmp_path / "copy").mkdir()
    monkeypatch.setenv("LOADPATH_HOME", str(copy))
    for statement, finding in TAMPERING.items():
        with (
            closing(sqlite3.connect(home / "loadpath.db")) as real,
            closing(sqlite3.connect(copy / "loadpath.db")) as db,
        ):
            real.backup(db)
            with db:
                db.execute(statement)
        assert finding in cli.refused("audit", "verify"), statement


@pytest.mark.sqlite
async def test_a_long_logs_answers_are_checked_in_a_second_process(office, home, monkeypatch):
    await answered(office, "Does it pass?", "It passes [R-30].", accept="checker")
    monkeypatch.setattr(answer_verification, "LONG_LOG", 1)
    monkeypatch.setattr(answer_verification, "_first_fault", None)  # so this process cannot do it
    assert office.cli.ok("audit", "verify")["entries"] > 1
    with closing(sqlite3.connect(home / "loadpath.db")) as db, db:
        db.execute("UPDATE answers SET text = 'It fails.'")
    assert "differs from entry" in office.cli.refused("audit", "verify")
    monkeypatch.setenv("PYTHONHASHSEED", "bad")  # Python then stops as it starts
    assert "The log was not verified" in office.cli.refused("audit", "verify")


def test_an_export_verifies_alone_and_a_cut_is_found_against_a_head(acme, tmp_path, monkeypatch):
    acme.land("tech", "geo-lead", "rule", "propose", "geo", "Round to one place.")
    file, other = tmp_path / "log.jsonl", tmp_path / "other.jsonl"
    assert "may not audit" in acme.refused("--as", "auditor", "audit", "export", file)
    made = acme.ok("audit", "export", file)
    assert "exists" in acme.refused("audit", "export", file)
    lines, head = file.read_text().splitlines(True), f"{made['entries']}:{made['head']}"
    assert [json.loads(line)["seq"] for line in lines] == list(range(1, made["entries"] + 1))
    assert acme.ok("--as", "auditor", "audit", "verify", "--head", head)["head"] == made["head"]
    monkeypatch.setenv("LOADPATH_HOME", str(tmp_path / "elsewhere"))
    assert acme.ok("audit", "verify", file, "--head", made["head"])["entries"] == len(lines)
    for finding, spoilt in {
        "does not match its hash": [line.replace('"tech"', '"it"') for line in lines],
        "where entry 2 should": [lines[0], *lines[2:]],
        "where entry 1 should": lines[::-1],
        "line 2 of": [lines[0], lines[1][:40]],
        "does not start with": [],
        f"the head that you gave is entry {len(lines)}": lines[:-1],
    }.items():
        other.write_text("".join(spoilt))
        assert finding in acme.refused("audit", "verify", other, "--head", head)
    assert "not pass through" in acme.refused("audit", "verify", file, "--head", f"1:{made['head']}")
    assert acme("audit", "verify", file, "--head", "latest").status == 2


async def test_search_stays_within_the_readers_rights(office):
    cli = office.cli
    open_ = await answered(office, "Does it pass?", "Yes.", accept="checker")
    walled = await answered(office, "And this?", "No.", user=INSIDER, channel=FALCON)
    await asyncio.to_thread(cli.land, "chemist", "env-lead", "rule", "propose", "env", "Report in mg/L.")

    def found(who, *argv):
        return cli.ok(*(["--as", who] if who else []), "audit", "search", *argv)["entries"]

    assert walled in str(found("")) and "26GT399" not in str(found("auditor"))
    assert {entry["node"] for entry in found("geo-lead", "geo")} == {"geo", "26GT301"}
    assert [(e["action"], e["subject"]) for e in found("auditor", "--person", "checker")] == [
        ("accept", open_)
    ]
    assert [entry["subject"] for entry in found("auditor", "--rule", "r-40")] == [open_]
    assert "mg/L" in str(found("auditor", "--action", "rule")) and "mg/L" not in str(found("owner"))
    assert found("auditor", "--until", in_days(-1)) == found("auditor", "--since", in_days(1)) == []
    everything = found("auditor", "--since", in_days(0), "--until", in_days(0))
    assert found("auditor", "--limit", 2, "--before", everything[0]["seq"]) == everything[1:3]
    for who in ("tech", "it", "env-lead"):
        cli.refused("--as", who, "audit", "search", "26GT301")
    page = await office.command(AUDITOR, HARBOR, "audit search --limit 1")
    assert "accept" in page.shown and "answer" in (await office.click(AUDITOR, page, "Older")).shown
    assert "command line" in (await office.command(AUDITOR, HARBOR, "audit verify log.jsonl")).shown


def test_the_head_is_posted_once_a_day(acme, clock, upkeep):
    acme.refused("--as", "geo-lead", "audit", "publish", f"slack:{LOBBY}")
    acme.ok("--as", "auditor", "audit", "publish", f"slack:{LOBBY}")
    for days in (0, 1, 0):
        clock(days)
        upkeep()
    posts = acme.sql("SELECT message FROM notices WHERE channel = ?", f"slack:{LOBBY}")
    _, head = (re.search(r"--head ([0-9a-f:]+)", post)[1] for (post,) in posts)
    acme.ok("audit", "verify", "--head", head)
    acme.sql("DELETE FROM log WHERE action = 'audit publish'")
    acme.ok("audit", "verify")
    assert "it ends at entry" in acme.refused("audit", "verify", "--head", head)


def test_rules_at_a_date_are_what_applied_then_by_todays_rights(acme, clock):
    first = in_days(0)
    clock(2)
    acme.land("tech", "geo-lead", "rule", "edit", "R-07", "Flag any result within two points.")
    acme.ok("--as", "quality", "grant", "chemist", "viewer", "26GT301")
    acme.ok("--as", "quality", "revoke", "tech", "member", "geo")

    def then(who, day):
        return acme.ok("--as", who, "rules", "26GT301", "--at", day)

    assert [
        [r["version"] for r in then("chemist", day)["rules"] if r["id"] == "R-07"]
        for day in (first, in_days(0))
    ] == [[1], [2]]
    acme.refused("--as", "tech", "rules", "26GT301", "--at", first)
    assert "was not in Loadpath" in acme.refused("rules", "26GT301", "--at", "2001-01-01")
    acme.land("geo-lead", "quality", "overlay", "drop", "county-roads", "26GT301")
    assert (then("chemist", first)["withheld"], then("auditor", first)["withheld"]) == (1, 0)
    assert "98 %" not in str(then("chemist", first))


@pytest.mark.parametrize("when", ["3/4/2027", "2027-02-30", "0001-01-01T00:00+14:00"])
def test_a_bad_date_is_bad_usage(acme, when):
    assert acme("rules", "26GT301", "--at", when).status == 2


def test_a_refusal_does_not_carry_words_over_a_wall(acme):
    add = ("node", "add", "project", "26GT400")
    acme.ok("--as", "quality", "grant", "insider", "member", "geo")
    acme.refused("--as", "tech", *add, "Merger", "--under", "geo", "--restricted")
    acme.refused("--as", "tech", *add, "Car park", "--under", "geo")
    acme.refused("--as", "insider", *add, "Takeover", "--under", "geo")
    found = acme.ok("--as", "auditor", "audit", "search", "--action", "node")["entries"]
    assert [entry["words"].get("name") for entry in found] == [None, "Car park", None]


def test_postgresql_keeps_the_rows_until_they_are_read(postgres, home, monkeypatch):
    monkeypatch.setattr(audit, "REMOTE_BATCH", 2)
    with (
        closing(Database(home, postgres.new_database())) as database,
        database.transaction(writes=False) as tx,
    ):
        rows = audit.streamed(tx, text("SELECT generate_series(1, 9)"))
        assert [next(rows)[0] for _ in range(3)] == [1, 2, 3]
        assert tx.execute(text("SELECT count(*) FROM pg_cursors WHERE name <> ''")).scalar() == 1
        with pytest.raises(Refused), tx.attempt():
            next(audit.streamed(tx, text("SELECT generate_series(1, 9)")))
            raise Refused("A reader stops early.")
