"""Importing a tree of instruction files, as untidy as real ones are."""

import os

import pytest

from bot.instruction_files.importer import sources
from bot.instruction_files.markdown import parse
from tests.support.instruction_folders import imported, lay, texts


@pytest.fixture
def repo(tmp_path):
    return tmp_path / "repo"


def why(report):
    return {omission["source"]: omission["why"] for omission in report["left_out"]}


def test_a_rule_keeps_its_heading_nested_items_table_and_code():
    text = (
        "# Lab\n\n## Tests\n\n- Run them.\n  - Twice.\n- Log them.\n\n"
        "Build with:\n\n```sh\n# not a heading\nmake @all\n```\n\n"
        "## Limits\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n## Never guess\n\n## Steps\n\nDo this:\n\n1. One\n2. Two\n\n"
        "[spec]: https://example.com/spec\n"
    )
    parsed = parse(text)
    assert [(one.line, one.text) for one in parsed.instructions] == [
        (5, "Lab > Tests:\nRun them.\n- Twice."),
        (7, "Lab > Tests: Log them."),
        (9, "Lab > Tests:\nBuild with:\n\n```sh\n# not a heading\nmake @all\n```"),
        (18, "Lab > Limits:\n| a | b |\n|---|---|\n| 1 | 2 |"),
        (22, "Lab: Never guess"),
        (26, "Lab > Steps:\nDo this:\n\n1. One\n2. Two"),
        (31, "Lab > Steps: [spec]: https://example.com/spec"),
    ]
    assert parsed.imports == []


def test_levels_become_nodes_and_each_rule_keeps_its_source(cli, repo, home):
    files = {
        "CLAUDE.md": "Org.",
        "Geo/AGENTS.md": "\n\n- Line.",
        "Geo/2026/26GT301_Harbor Road/CLAUDE.md": "Job.",
    }
    _, org = imported(cli, lay(repo, files))
    assert [(node.kind, node.key) for node in org.path(org.nodes["26GT301"])] == [
        ("org", "repo"),
        ("line", "Geo"),
        ("group", "Geo/2026"),
        ("project", "26GT301"),
    ]
    assert (org.nodes["26GT301"].name, texts(org, "26GT301")) == ("Harbor Road", ["Org.", "Line.", "Job."])
    assert org.rules.at("Geo")[0].source == "Geo/AGENTS.md:3"
    assert not home.exists()


def test_deeper_levels_are_projects_that_keep_what_they_inherited(cli, repo):
    folders = ("a", "a/b", "a/b/c", "a/b/c/x/d", "a/e", "f/b")
    _, org = imported(cli, lay(repo, {f"{folder}/CLAUDE.md": f"In {folder}." for folder in folders}))
    assert sorted(texts(org, "d")) == ["In a.", "In a/b.", "In a/b/c.", "In a/b/c/x/d."]
    assert (texts(org, "b"), texts(org, "e")) == (["In a.", "In a/b."], ["In a.", "In a/e."])
    assert texts(org, "f-b") == ["In f/b."]
    assert len(org.rules) == len(folders)


def test_links_and_imports_are_read_once(cli, repo):
    files = {
        "AGENTS.md": "- Root.\n- Follow @docs/style.md, ask @team, mail a@b.com and keep `@docs/no.md`.",
        "docs/style.md": "Style.\n\n@../AGENTS.md",
        "docs/no.md": "Not imported.",
        "a/CLAUDE.md": "A.",
        "b/CLAUDE.md": "@AGENTS.md\n",
        "b/AGENTS.md": "# AGENTS.md\n\nB.\n\nRoot.\n\n@../AGENTS.md",
        "c/CLAUDE.md": "../a/CLAUDE.md",
    }
    lay(repo, files)
    (repo / "hop.md").symlink_to("AGENTS.md")
    (repo / "CLAUDE.md").symlink_to("hop.md")
    (repo / "a/AGENTS.md").symlink_to("CLAUDE.md")
    report, org = imported(cli, repo)
    root = ["Root.", files["AGENTS.md"].split("- ")[2], "Style."]
    assert [texts(org, key) for key in "abc"] == [[*root, "A."], [*root, "B."], [*root, "A."]]
    assert why(report) == {"b/AGENTS.md:5": "It repeats AGENTS.md:1."}


def test_nothing_outside_the_folder_and_no_secret_is_read(cli, repo, tmp_path):
    lay(tmp_path, {"outside/CLAUDE.md": "SECRET"})
    paths = (
        "../outside/CLAUDE.md",
        tmp_path / "outside/CLAUDE.md",
        "~/x.md",
        ".env",
        "gone.md",
        "out/CLAUDE.md",
    )
    text = "Kept." + "".join(f"\n\n@{path}" for path in paths)
    lay(
        repo,
        {
            "CLAUDE.md": text,
            ".env": "SECRET",
            "CLAUDE.local.md": "SECRET",
            "node_modules/x/AGENTS.md": "SECRET",
        },
    )
    (repo / "out").symlink_to(tmp_path / "outside")
    (repo / "AGENTS.md").symlink_to(tmp_path / "outside/CLAUDE.md")
    (repo / "loop").mkdir()
    (repo / "loop/CLAUDE.md").symlink_to("CLAUDE.md")
    os.mkfifo(repo / "loop/AGENTS.md")
    report, org = imported(cli, repo)
    assert [rule.text for rule in org.rules] == ["Kept."]
    lines = {f"CLAUDE.md:{line}" for line in (3, 5, 7, 9, 11, 13)}
    others = {"out", "AGENTS.md", "CLAUDE.local.md", "node_modules", "loop/CLAUDE.md", "loop/AGENTS.md"}
    assert set(why(report)) == lines | others


def test_comments_and_front_matter_are_reported_and_a_path_condition_is_kept(cli, repo):
    files = {
        "CLAUDE.md": "---\nowner: me\n---\n<!-- old\n@x.md\n-->\n- One <!-- why --> rule.\n\n```\n<!-- code -->\n```\n",
        ".claude/rules/api.md": "---\npaths:\n  - src/**/*.ts\n---\nValidate.",
        "x.md": "Hidden.",
    }
    report, org = imported(cli, lay(repo, files))
    assert texts(org, "repo") == [
        "One  rule.",
        "```\n<!-- code -->\n```",
        "For files matching `src/**/*.ts`: Validate.",
    ]
    assert set(why(report)) == {"CLAUDE.md:1", "CLAUDE.md:4", "CLAUDE.md:7", ".claude/rules/api.md:1"}


def test_the_same_words_under_another_heading_are_another_rule(cli, repo):
    _, org = imported(cli, lay(repo, {"CLAUDE.md": "## Always\n- Push.\n## Never\n- Push."}))
    assert texts(org, "repo") == ["Always: Push.", "Never: Push."]


def test_windows_and_pasted_text_reads_the_same(cli, repo):
    text = "#\xa0Béton\r\n\r\n-\xa020 °C → 68 °F\r\n- no\r\n"
    _, org = imported(cli, lay(repo, {"CLAUDE.md": text.encode("utf-8-sig")}))
    assert texts(org, "repo") == ["Béton: 20 °C → 68 °F", "Béton: no"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_refused_and_not_guessed(cli, repo, encoding):
    lay(repo, {"CLAUDE.md": "Fine.", "a/CLAUDE.md": "At 20 °C.".encode(encoding)})
    assert "a/CLAUDE.md cannot be read: it is not UTF-8" in cli.refused(
        "import", repo, "--to", repo / "f.yaml"
    )


def test_budgets_are_raised_and_nothing_is_cut(cli, repo):
    long = "word " * 5_000
    text = "".join(f"- Rule {number} {'x' * 300}\n" for number in range(60)) + f"\n{long}"
    report, org = imported(cli, lay(repo, {"CLAUDE.md": text}))
    assert "raised from 4,000 to 7,000" in report["notes"][0]
    assert (len(org.rules), org.history("D-01")[0].text) == (61, long.strip())


def test_refusals_leave_nothing_behind(cli, repo, tmp_path, monkeypatch):
    to = tmp_path / "firm.yaml"
    repo.mkdir()
    assert "holds no instructions" in cli.refused("import", repo, "--to", to)
    assert "No such file" in cli.refused("import", repo / "nope", "--to", to)
    lay(repo, {"CLAUDE.md": "x" * (sources.MAX_FILE_BYTES + 1)})
    assert "over 1,000,000 bytes" in cli.refused("import", repo, "--to", to)
    lay(repo, {"CLAUDE.md": "A.", "a/b/CLAUDE.md": "B."})
    assert "--to FILE" in cli.refused("import", repo)
    with monkeypatch.context() as patch:
        patch.setattr(sources, "MAX_FOLDERS", 2)
        assert "over 2 folders" in cli.refused("import", repo, "--to", to)
    assert not to.exists()
    to.write_text("mine")
    assert "already exists" in cli.refused("import", repo, "--to", to)
    assert to.read_text() == "mine"


def test_an_existing_org_gets_one_proposal_with_only_what_is_new(acme, repo):
    files = {
        "CLAUDE.md": "- Give densities in pcf.\n- Date every log.",
        "26GT301_Harbor Road/CLAUDE.md": "Mind the tide.",
        "26GT305_Quay/CLAUDE.md": "Wear a vest.",
    }
    before = acme.rules("26GT301")
    report = acme.ok("--as", "tech", "import", lay(repo, files), "--node", "geo")
    assert why(report) == {"CLAUDE.md:1": "R-01 already says it."}
    assert acme.rules("26GT301") == before
    assert "26GT305_Quay/CLAUDE.md:1" in acme("proposal", report["proposal"]).out
    acme.ok("--as", "quality", "approve", report["proposal"], "--unchecked")
    new = [(r["home"], r["text"], r["source"]) for id, r in acme.rules("26GT301").items() if id not in before]
    assert new == [
        ("geo", "Date every log.", "CLAUDE.md:2"),
        ("26GT301", "Mind the tide.", "26GT301_Harbor Road/CLAUDE.md:1"),
    ]
    assert acme.ok("import", repo, "--node", "geo")["proposal"] is None


def test_an_import_is_no_way_around_rights(acme, repo):
    lay(repo, {"26GT399/CLAUDE.md": "Call the client Party A."})
    for who in ("chemist", "geo-lead"):
        refusal = acme.refused("--as", who, "import", repo, "--node", "geo")
        assert "R-50" not in refusal and "Falcon" not in refusal
    assert "taken elsewhere" in acme.refused("import", repo, "--node", "env")
