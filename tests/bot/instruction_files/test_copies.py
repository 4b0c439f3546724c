"""Importing pasted copies: what is lifted, what stays, and which differences are found."""

import pytest

from tests.support.instruction_folders import imported, lay, texts

SHARED = [
    "Give densities in pcf.",
    "Subgrade must reach 95 % compaction.",
    "Base course must reach 98 % compaction.",
    "Do not round a result before comparing it with its limit.",
    "Name the gauge that was used.",
]
CLIENTS = ["the county", "the city", "the port", "a school", "a mill", "the state"]


def copies(changes=(), layout="{key}.md", bullet="- "):
    files = {}
    for number, client in enumerate(CLIENTS):
        rules = [dict(changes).get((number, index), rule) for index, rule in enumerate(SHARED)]
        lines = "".join(f"{bullet}{rule}\n" for rule in (*rules, f"The client is {client}.") if rule)
        files[layout.format(key=f"26GT30{number}")] = f"# Job {number}\n\n{lines}"
    return files


def findings(report):
    return [(one["project"], one["kind"], one["shared"]) for one in report["drift"]]


@pytest.mark.parametrize("layout", ["{key}.md", "{key}.txt", "{key}/CLAUDE.md"])
@pytest.mark.parametrize("bullet", ["- ", "1. ", "• ", ""])
def test_six_copies_give_one_line_and_exactly_two_findings(cli, tmp_path, layout, bullet):
    old = "Subgrade must reach 92 % compaction."
    report, org = imported(cli, lay(tmp_path / "geo", copies({(1, 1): old, (4, 4): ""}, layout, bullet)))
    assert findings(report) == [("26GT301", "wording", SHARED[1]), ("26GT304", "missing", SHARED[4])]
    assert (report["counts"]["line"], report["counts"]["project"], texts(org, "geo")) == (1, 6, SHARED)
    assert texts(org, "26GT304") == [*SHARED, "Job 4: The client is a mill."]
    assert f"Job 1: {old}" in texts(org, "26GT301") and SHARED[1] not in texts(org, "26GT301")
    assert report["tokens"]["after"] < report["tokens"]["before"] / 2


@pytest.mark.parametrize(
    ("index", "wording"),
    [
        (3, "Do round a result before comparing it with its limit."),
        (1, "Subgrade must reach 9.5 % compaction."),
        (0, "Give densities in PCF."),
        (4, "Name the gauge that was used. Add its serial number and the date of its last calibration."),
    ],
)
def test_a_small_change_is_a_difference(cli, tmp_path, index, wording):
    report, _ = imported(cli, lay(tmp_path / "geo", copies({(2, index): wording})))
    assert findings(report) == [("26GT302", "wording", SHARED[index])]


def test_wrapping_bold_order_and_line_ends_are_not(cli, tmp_path):
    changes = {
        (0, 3): "Do **not** round a result\n  before comparing it with its\u00a0limit",
        (1, 1): SHARED[2],
        (1, 2): SHARED[1],
    }
    files = copies(changes) | {"26GT305.md": copies(bullet="* ")["26GT305.md"].replace("\n", "\r\n")}
    report, org = imported(cli, lay(tmp_path / "geo", files))
    assert (report["drift"], texts(org, "geo")) == ([], SHARED)


def test_a_missing_rule_is_not_mistaken_for_its_lookalike(cli, tmp_path):
    report, _ = imported(cli, lay(tmp_path / "geo", copies({(0, 1): ""})))
    assert findings(report) == [("26GT300", "missing", SHARED[1])]


def test_an_even_split_is_still_reported(cli, tmp_path):
    changes = {(number, 1): "Subgrade must reach 92 % compaction." for number in (3, 4, 5)}
    report, _ = imported(cli, lay(tmp_path / "geo", copies(changes)))
    assert [(one["project"], one["siblings"]) for one in report["drift"]] == [
        (f"26GT30{n}", 3) for n in (3, 4, 5)
    ]


def test_a_rule_that_a_few_share_stays_with_them(cli, tmp_path):
    files = copies()
    for name in ("26GT300.md", "26GT301.md"):
        files[name] += "- Work at low tide only.\n"
    report, org = imported(cli, lay(tmp_path / "geo", files))
    assert (report["drift"], texts(org, "geo")) == ([], SHARED)
    assert "Job 1: Work at low tide only." in texts(org, "26GT301")


def test_a_rule_moved_under_another_heading_is_a_difference(cli, tmp_path):
    files = {
        f"{n}.md": f"## {'Always' if n == 3 else 'Never'}\n- Round results.\n## Units\n- US."
        for n in range(4)
    }
    report, _ = imported(cli, lay(tmp_path / "geo", files))
    assert findings(report) == [("3", "wording", "Never: Round results.")]


def test_copies_are_proposed_to_an_existing_line(acme, tmp_path):
    folder = lay(tmp_path / "pasted", copies({(1, 1): "Subgrade must reach 92 % compaction."}))
    report = acme.ok("--as", "tech", "import", folder, "--node", "geo")
    acme.ok("--as", "quality", "approve", report["proposal"], "--unchecked")
    [finding] = report["drift"]
    assert acme.rules("26GT300")[finding["rule"]]["text"] == SHARED[1]
    assert finding["rule"] in [one["id"] for one in acme.ok("rules", "26GT301")["set_aside"]]
    assert acme.ok("import", folder, "--node", "geo")["proposal"] is None
