"""The generated firm stays valid as the firm file changes."""

from tests.benchmarks.firms import SMALL, generate
from tests.benchmarks.lab import Lab


def test_the_generated_firm_is_valid_and_repeatable(cli, tmp_path):
    assert cli.ok("check", Lab(tmp_path).file(SMALL))["counts"]["project"] == SMALL.projects
    assert generate(SMALL) == generate(SMALL)
