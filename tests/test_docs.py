"""The docs' generated page is current, their links lead somewhere, and their firm files are valid."""

import re
from pathlib import Path

from tests.reference import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text() == reference(), "run `make docs`"


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
    assert all(f"docs/{page.name}" in PAGES[0].read_text() for page in PAGES[1:])


def test_the_firm_files_in_the_docs_pass_check(cli, tmp_path):
    examples = [
        text for page in PAGES for text in re.findall(r"```yaml\n(key: .*?)```", page.read_text(), re.DOTALL)
    ]
    assert examples
    for text in examples:
        (tmp_path / "firm.yaml").write_text(text)
        cli.ok("check", tmp_path / "firm.yaml")
