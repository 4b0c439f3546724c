"""The sample firm, with job folders for its two lines."""

import json
from types import SimpleNamespace

import pytest

from tests.support.world import FIRM

FOLDERS = {
    "26GT301": "Geo/2026/26GT301_Harbor Road",
    "26GT302": "Geo/2026/26GT302_Cedar Bridge",
    "25GT100": "Geo/2025/25GT100_Old Mill",
    "26GT399": "Geo/2026/26GT399_Falcon Takeover",
    "26EN201": "Env/Tannery Wells",
}


@pytest.fixture
def files(tmp_path):
    for folder in FOLDERS.values():
        (tmp_path / "files" / folder).mkdir(parents=True)
    return tmp_path / "files"


@pytest.fixture
def firm_file(tmp_path, files):
    geo = '    storage_root: files/Geo\n    key_pattern: "{YY}GT{NNN}_{Name}"\n'
    text = FIRM.read_text().replace("  - key: geo\n", f"  - key: geo\n{geo}")
    (tmp_path / "firm.yaml").write_text(
        text.replace("  - key: env\n", "  - key: env\n    storage_root: files/Env\n")
    )
    return tmp_path / "firm.yaml"


@pytest.fixture
def at(files):
    return {key: files / folder for key, folder in FOLDERS.items()}


@pytest.fixture
def run(acme):
    """For a command that reports and may also exit 1."""

    def run(*argv):
        result = acme(*argv, "--json")
        data = json.loads(result.out)
        assert "error" not in data, result.err
        found = [(one["node"], one["kind"], *one["details"]) for one in data["findings"]]
        return SimpleNamespace(status=result.status, data=data, found=found, kinds=[one[:2] for one in found])

    return run
