"""The sample firm with a density report, and short ways to get work made and accepted."""

import time
import zipfile
from contextlib import closing

import pytest
import yaml

from bot import gate
from bot.commands.context import Caller
from bot.commands.upkeep import Upkeep
from tests.support import quick_yaml
from tests.support.world import FIRM, HARBOR, TECH, database_of

REPORT = """
fields:
  - {key: remarks, type: section, optional: true}
  - key: tests
    columns:
      - {key: station}
      - {key: compaction, unit: "%"}
checks:
  - {name: Compaction, each: tests, test: 'compaction >= setting("compaction.min")'}
"""
FIELDS = {"tests": [{"station": "13+50", "compaction": "98.4"}, {"station": "14+00", "compaction": "99.6"}]}


@pytest.fixture
def firm_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    firm = yaml.load(FIRM.read_text(), yaml.CSafeLoader)
    firm["lines"][0]["tasks"][0]["deliverable"] = quick_yaml.load(REPORT)
    firm["lines"][0] |= {"storage_root": "files", "key_pattern": "{YY}GT{NNN}_{Name}"}
    (tmp_path / "files" / "26GT301_Harbor Road").mkdir(parents=True)
    (tmp_path / "firm.yaml").write_text(yaml.dump(firm, Dumper=yaml.CSafeDumper))
    return tmp_path / "firm.yaml"


@pytest.fixture
def upkeep(home):
    def run():
        with closing(database_of(home)) as database, database.transaction() as tx:
            assert not gate.run(tx, Upkeep(), Caller.system("acme"), time.time()).refusal

    return run


async def answered(office, question, *script, user=TECH, channel=HARBOR, thread=None, accept=""):
    office.claude.script(*script)
    await office.ask(user, channel, question, thread)
    await office.settled()
    [(id,)] = office.cli.sql("SELECT id FROM answers ORDER BY at DESC LIMIT 1")
    if accept:
        office.cli.ok("--as", accept, "accept", id)
    return id


def filled(cli, accept="checker", **fields):
    values = quick_yaml.dump(FIELDS | fields, default_flow_style=True)
    id = cli.ok("--as", "tech", "fill", "density-report", "26GT301", values)["answer"]
    if accept:
        cli.ok("--as", accept, "accept", id)
    return id


def unpacked(cli, *argv):
    with zipfile.ZipFile(cli.ok("--as", "auditor", "evidence", *argv)["file"]) as pack:
        return {name: pack.read(name) for name in pack.namelist()}


def moved(cli, line):
    if id := cli.ok("--as", "it", "move", "26GT301", line).get("proposal"):
        cli.ok("--as", "quality", "approve", id, "--unchecked")
    assert "26GT301" in str(cli.ok("tree", line))


@pytest.fixture
def acme(acme):
    acme.ok("scan")
    return acme
