"""A tool takes its class and a line in the catalogue: every guard, list and command then knows it."""

import json
from typing import Annotated

import pytest
from pydantic import BaseModel, Field

from bot.tools import catalogue
from bot.tools.base import CommandTool, Result, Tool
from bot.tools.files import ReadFile
from bot.tools.propose_rule import ProposeRule
from tests.fakes.claude import Use
from tests.support.accounts import READ, offered, paused, policy, results
from tests.support.accounts import firm_file as firm_file
from tests.support.records import answered
from tests.support.world import HARBOR, TECH
from tree.errors import Refused

TRAITS = {
    "name": "sample",
    "needs": "ask",
    "changes": False,
    "reads_project_data": False,
    "sends_outside": False,
    "rehearsal": "recorded",
}
FILE = Use("ledger", {"entry": "Fuel"})
ALLOW = ("policy", "add", "allow", "ledger", "acme")
OPEN_WEB = Use("web_open", {"purpose": "Rates"})


@pytest.fixture
def add(monkeypatch, acme):
    """Adds a tool with the given traits, has the firm allow it, and returns its list of runs."""

    def add(**traits):
        runs, stated = [], TRAITS | traits

        class Ledger(Tool):
            """Files an entry in the ledger."""

            name = "ledger"
            needs = stated["needs"]
            changes = stated["changes"]
            reads_project_data = stated["reads_project_data"]
            sends_outside = stated["sends_outside"]
            rehearsal = stated["rehearsal"]

            entry: str

            def run(self, ctx):
                runs.append(self.entry)
                return Result(f"Filed as number {len(runs)}.")

        assert "could never name a tool" in acme("--as", "quality", *ALLOW).err
        monkeypatch.setattr(catalogue, "TOOLS", (*catalogue.TOOLS, Ledger))
        acme.land("quality", "owner", *ALLOW)
        acme.ok("scan")
        return runs

    return add


async def used(office, *script, words="File it"):
    """What Claude was told of its last call."""
    office.claude.script(*script, "Done.")
    await office.ask(TECH, HARBOR, words)
    return results(office)[0]


def defined(base=Tool, doc="Does it.", **traits):
    return type("Sample", (base,), {"__module__": __name__, "__doc__": doc, **traits})


@pytest.mark.parametrize("trait", TRAITS)
@pytest.mark.parametrize("base", [Tool, ReadFile])
def test_a_trait_can_be_neither_left_out_nor_inherited(base, trait):
    assert defined(base, **TRAITS).name == "sample" and not defined(base, **TRAITS).only_reads
    with pytest.raises(TypeError, match=f"must state: {trait}"):
        defined(base, **{name: value for name, value in TRAITS.items() if name != trait})


@pytest.mark.parametrize(
    ("base", "traits", "words"),
    [
        (Tool, {"doc": None}, "__doc__"),
        (Tool, {"only_reads": True, "changes": True}, "does not only read"),
        (Tool, {"rehearsal": "live"}, "must be one of"),
        (ReadFile, {"rehearsal": "run", "sends_outside": True}, "may not run it"),
        (CommandTool, {"rehearsal": "run"}, "may not run it"),
        (Tool, {"governed": False, "needs": "read"}, "only for a governed tool"),
    ],
)
def test_traits_that_cannot_hold_fail_at_import(base, traits, words):
    with pytest.raises(TypeError, match=words):
        defined(base, **TRAITS | traits)


def test_no_two_tools_share_a_name():
    assert [catalogue.called(tool.wire_name()) for tool in catalogue.TOOLS] == list(catalogue.TOOLS)


def test_the_schema_comes_from_the_fields_and_holds_nothing_needless():
    class Row(BaseModel):
        title: str

    fields = {"rows": Annotated[list[Row], Field(description="To file")], "page": int}
    tool = defined(doc="Does\n    it.", **TRAITS, __annotations__=fields, page=1)
    rows = {"type": "array", "items": {"$ref": "#/$defs/Row"}, "description": "To file"}
    definition = tool.offer().definition
    schema = definition["input_schema"]
    assert definition["description"] == "Does it."
    assert json.dumps(schema["properties"]) == json.dumps({"rows": rows, "page": {"type": "integer"}})
    assert (schema["required"], schema["$defs"]["Row"]["required"]) == (["rows"], ["title"])


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [({}, "path: Field required"), ({"path": 7}, "path: .* string"), ({"path": "a", "page": 0}, "from 1")],
)
def test_a_bad_argument_is_refused_by_name(arguments, fault):
    with pytest.raises(Refused, match=fault):
        ReadFile.build(arguments)


def test_a_null_is_left_out_and_an_unknown_argument_reaches_no_command():
    built = ProposeRule.build({"text": "Date it.", "sets": None, "node": "acme"})
    assert built.model_dump() == {"text": "Date it.", "sets": "", "reason": ""}


def test_can_connectors_and_firm_files_know_a_new_tool(add, acme, tmp_path):
    add(needs="approve")
    verdicts = [acme.ok("can", who, "ledger", "26GT301")["decision"] for who in ("geo-lead", "tech")]
    assert verdicts == ["allow", "deny"]
    assert "taken" in acme.refused("connector", "add", "ledger", "http://127.0.0.1:1/mcp")
    exported = tmp_path / "exported.yaml"
    exported.write_text(acme("export").out)
    assert "ledger" in exported.read_text()
    assert acme("plan", exported).status == 0


async def test_policy_and_plan_mode_govern_a_new_tool(add, office):
    runs = add(changes=True)
    assert await used(office, FILE) == "Filed as number 1."
    assert [(one["details"]["tool"], one["details"]["decision"]) for one in office.cli.log("tool")] == [
        ("ledger", "allow")
    ]
    assert "Plan mode changes nothing" in await used(office, FILE, words="plan: file it")
    policy(office, "--deny", "ledger")
    assert "denies ledger" in await used(office, FILE)
    assert "ledger" not in offered(office)
    assert runs == ["Fuel"]


async def test_a_new_tool_that_reads_project_data_never_meets_the_web_unconfirmed(add, office):
    runs = add(reads_project_data=True)
    assert "while the web is open" in await used(office, OPEN_WEB, FILE)
    assert ("ledger" in offered(office, 0), "ledger" in offered(office), runs) == (True, False, [])
    _, card = await paused(office, FILE, OPEN_WEB)
    assert "holds project data" in card.shown


async def test_a_new_tool_that_sends_outside_waits_for_a_person_once_a_file_is_read(add, office):
    runs = add(sends_outside=True)
    thread, card = await paused(office, Use(*READ), FILE)
    assert ("sends outside the firm" in card.shown, runs) == (True, [])
    office.claude.script("Done.")
    await office.slack.click(TECH, card, "Allow once")
    await office.reply(HARBOR, thread)
    assert runs == ["Fuel"]


@pytest.mark.parametrize(
    ("rehearsal", "result"),
    [
        ("run", "Filed as number 2."),
        ("recorded", "Filed as number 1."),
        ("never", "That tool is not allowed here."),
    ],
)
async def test_a_new_tool_is_rehearsed_as_it_says(add, office, rehearsal, result):
    add(rehearsal=rehearsal)
    await answered(office, "File it", FILE, "Done.", accept="checker")
    office.claude.script(FILE, "Done again.")
    await office.run("--as", "geo-lead", "rehearse", "geo", "--model", "claude-haiku-4-5")
    assert results(office) == [result]
