"""Patterns that span levels, and the ones that are suggested for a firm's folders."""

import pytest

from tree.errors import Refused
from tree.folder_layouts import JobFolder, layout_of
from tree.folder_suggestion import suggestions


@pytest.mark.parametrize(
    ("pattern", "path", "job"),
    [
        ("{Name}", "Harbor  Road", ("", "Harbor Road")),
        ("{Name}", "Harbor Road/Lab", None),
        ("{Client}/{YYYY} {Name}", "Kestrel/2026_Tax", ("", "Kestrel 2026 Tax", "Kestrel")),
        ("{Client}/{YYYY} {Name}", "Cafe\u0301/2026 - Tax", ("", "Café 2026 Tax", "Café")),
        ("{Client}/{YYYY} {Name}", "Pike/2026-27 Rates", ("", "Pike 2026-27 Rates", "Pike")),
        ("{Client}/{YYYY} {Name}", "Pike/2026 - 27 High St", ("", "Pike 2026 27 High St", "Pike")),
        ("{Client}/{YYYY} {Name}", "Kestrel/20261 Tax", None),
        ("{Client}/{YYYY} {Name}", "Kestrel/Permanent file", None),
        (
            "{YYYY}/{Client} - {Name}",
            "2026/Ash-Lee – VAT - Q1",
            ("", "Ash-Lee 2026 VAT - Q1", "Ash-Lee", ("2026",)),
        ),
        ("{YYYY}/{Client} - {Name}", "2026/Ash-Lee VAT", None),
        ("{Group}/{Client}/Jobs/{Name}", "North/Ash/jobs/VAT", ("", "Ash VAT", "Ash", ("North",))),
        ("{Client}/{YY}GT{NNN}_{Name}", "Ash/26gt301 Pier", ("26GT301", "Pier", "Ash")),
        ("{NNNN} {Client} - {Name}", "0042 Ash - Pier", ("0042", "Pier", "Ash")),
        ("{YY}GT{NNN}_{Name}", "a/b/26GT301_Pier", ("26GT301", "Pier", "", ("a", "b"))),
    ],
)
def test_paths(pattern, path, job):
    assert layout_of(pattern).job_at(path) == (job and JobFolder(*job))


@pytest.mark.parametrize(
    "pattern",
    [
        "{YYYY}",
        "Jobs",
        "{Client} {Name}",
        "{Name}/{Name}",
        "{Client}//{Name}",
        "{Job}/{Name}",
        "{NNN}/{Name}",
        "{Name",
    ],
)
def test_a_bad_pattern_is_refused(pattern):
    with pytest.raises(Refused, match="not a key pattern"):
        layout_of(pattern)


@pytest.mark.parametrize(
    ("paths", "pattern"),
    [
        (["Ash/2026 Tax/Drafts", "Elm/2025 Audit", "Elm/Permanent"], "{Client}/{YYYY} {Name}"),
        (["2026/Ash - Tax", "2025/Elm - Audit", "Templates"], "{YYYY}/{Client} - {Name}"),
        (["2026/26GT301_Pier", "2026/26GT302_Dam"], "{YY}GT{NNN} {Name}"),
        (["2026-0042 Dam", "2026-0043 Pier"], "{YYYY}-{NNNN} {Name}"),
        (["Ash/P1042 Dam", "Elm/P1043 Pier"], "{Client}/P{NNNN} {Name}"),
        (["Pier/Lab", "Pier/Field", "Dam/Lab", "Dam/Field"], "{Name}"),
        (["Ash/Lease", "Elm/Merger"], "{Client}/{Name}"),
        (["Ash/2026/Lease", "Elm/2026/Merger"], "{Client}/{YYYY}/{Name}"),
    ],
)
def test_the_first_suggestion_fits(paths, pattern):
    folders = sorted({"/".join(path.split("/")[:depth]) for path in paths for depth in (1, 2, 3)})
    found = suggestions(folders)
    assert found[0] == pattern
    assert all(map(layout_of, found))
