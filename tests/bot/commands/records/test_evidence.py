"""The pack stands alone, and recall finds and reopens what a rule stood behind."""

import asyncio
import json
from hashlib import sha256

from tests.fakes.claude import Use
from tests.support.records import answered, filled, moved, unpacked
from tests.support.world import AUDITOR, CHECKER, FALCON, HARBOR, INSIDER, LEAD


async def test_a_pack_can_be_checked_without_loadpath(office, tmp_path):
    cli = office.cli
    (tmp_path / "files" / "26GT301_Harbor Road" / "gauge.txt").write_text("112.3")
    said = "It passes [R-30]. <script>x</script> ![a](http://127.0.0.1/a.png)"
    id = await answered(
        office, "¿Pasa <b>esto</b>?", Use("files_read", {"path": "gauge.txt"}), said, accept="checker"
    )
    cli.ok("--as", "geo-lead", "revoke", "checker", "reviewer", "geo")
    files = unpacked(cli, id)
    [facts] = json.loads(files["evidence.json"])["answers"]
    assert json.loads(files[f"{id}/prompt.json"]) | {"stream": True} == office.claude.requests[0]
    logged = next(json.loads(link["entry"]) for link in facts["log"] if link["action"] == "answer")["details"]
    for name in ("prompt.json", "question.txt", "answer.txt", "record.json"):
        assert (
            sha256(facts["salt"].encode() + files[f"{id}/{name}"]).hexdigest() == logged[name.split(".")[0]]
        )
    assert all(sha256((e["previous"] + e["entry"]).encode()).hexdigest() == e["hash"] for e in facts["log"])
    sums = dict(line.split("  ")[::-1] for line in files.pop("SHA256SUMS").decode().splitlines())
    assert sums == {name: sha256(data).hexdigest() for name, data in files.items()}
    report = files["report.html"].decode()
    for shown in (
        "checker is reviewer on geo.",
        "Subgrade must reach",
        sha256(b"112.3").hexdigest(),
        "certifies nothing",
    ):
        assert shown in report
    assert not any(markup in report for markup in ("<script", "<img", "<b>esto"))
    for who in ("owner", "tech", "it"):
        cli.refused("--as", who, "evidence", id)
    assert f"evidence-{id}" in (await office.command(AUDITOR, HARBOR, f"evidence {id}")).shown
    cli.sql("UPDATE prompts SET messages = replace(messages, 'Pasa', 'Falla')")
    spoilt = cli("evidence", "26GT301")
    assert spoilt.status == 1 and "1 part did not match" in spoilt.out


async def test_a_lines_pack_has_its_documents_and_nothing_restricted(office):
    id = filled(office.cli)
    await answered(office, "Secret question", "Secret answer.", user=INSIDER, channel=FALCON)
    files = unpacked(office.cli, "geo")
    assert {name.split("/")[1] for name in files if name.startswith(id)} >= {"draft", "accepted"}
    assert json.loads(files["evidence.json"])["mismatches"] == 0
    assert "compaction.min=98 % [R-30 v1]" in files["report.html"].decode()
    assert not any(word in data for word in (b"Secret", b"Falcon") for data in files.values())


async def test_recall_lists_a_versions_work_and_sends_it_back(office):
    cli = office.cli
    cited = await answered(office, "Does it pass?", "Only just [R-07].", accept="checker")
    report = filled(cli)
    await answered(office, "And this?", "No.", user=INSIDER, channel=FALCON)
    await asyncio.to_thread(
        cli.land, "tech", "geo-lead", "rule", "edit", "R-07", "Flag any result within two points."
    )
    later = await answered(office, "And now?", "Yes.", accept="checker")
    used = cli.ok("--as", "geo-lead", "rule", "used", "R-07", "v1")
    assert [(one["id"], one["use"]) for one in used["answers"]] == [(report, "supplied"), (cited, "cited")]
    assert used["hidden"] == 1
    assert {one["id"]: one["use"] for one in cli.ok("rule", "used", "R-30")["answers"]}[report] == "verified"
    assert "you may review" in cli.refused("--as", "tech", "rule", "recall", "R-07", "v1", "Too loose")
    assert "Send back for review…" in str((await office.command(LEAD, HARBOR, "rule used R-07 v1")).buttons)
    assert (
        "Sent 1 document and 1 answer back"
        in (await office.command(LEAD, HARBOR, "rule recall R-07 v1 Too loose")).shown
    )
    assert f"density-report-001 ({report})" in (await office.card(CHECKER, "back: Too loose")).shown
    assert [cli.ok("why", id)["review"] for id in (cited, report, later)] == ["open", "open", "accepted"]
    cli.ok("--as", "geo-lead", "accept", report, "--anyway")
    [facts] = json.loads(unpacked(cli, report)["evidence.json"])["answers"]
    assert [review["action"] for review in facts["reviews"]] == ["accept", "recalled", "accept"]
    assert [copy["filed"] for copy in facts["document"]["copies"]] == [True] * 3
    cli.ok("audit", "verify")


def test_recall_finds_work_where_and_when_the_rule_no_longer_reaches(acme, clock):
    id = filled(acme)
    clock(5)
    acme.land("tech", "geo-lead", "rule", "edit", "R-07", "Flag any result within two points.")
    clock(5)
    later = filled(acme)
    acme.land("geo-lead", "quality", "overlay", "drop", "county-roads", "26GT301")
    moved(acme, "env")

    def used(*rule):
        return [one["id"] for one in acme.ok("rule", "used", *rule)["answers"]]

    assert (used("R-07", "v1"), used("R-07", "v2")) == ([id], [later])
    assert all(used(rule) == [later, id] for rule in ("R-01", "R-07", "R-20", "R-30", "R-40"))


def test_verify_finds_a_recalled_acceptance_that_was_put_back(acme):
    id = filled(acme)
    [signed] = acme.sql("SELECT reviewer FROM answers")
    acme.ok("--as", "geo-lead", "rule", "recall", "R-07", "v1", "Too loose")
    acme.ok("audit", "verify")
    acme.sql("UPDATE answers SET review = 'accepted', reviewer = ?", *signed)
    assert f"the acceptance of {id}" in acme.refused("audit", "verify")


async def test_the_reason_for_a_recall_stays_behind_a_projects_wall(office):
    cli = office.cli
    cli.ok("--as", "owner", "grant", "checker", "reviewer", "26GT399")
    await answered(office, "And this?", "No.", user=INSIDER, channel=FALCON, accept="checker")
    cli.ok("--as", "insider", "rule", "recall", "R-07", "v1", "The takeover is off")
    assert "takeover is off" in str(cli.ok("--as", "insider", "audit", "search", "26GT399"))
    assert "takeover" not in str(cli.ok("--as", "auditor", "audit", "search"))
