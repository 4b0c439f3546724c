"""A client ties projects together, and gives no restricted one away."""

import shutil
import time
from contextlib import closing

import pytest

from bot import command_text
from bot.commands.context import Caller
from storage import answers, outbox
from storage.answers import Call, Usage
from tests.support.layouts import AUDIT, OSPREY, TAX, Practice
from tests.support.world import HARBOR, OWNER, TECH, database_of
from tree.nodes import Node
from tree.org import Org
from tree.people import Grant, Person
from tree.project_mentions import projects_in

KESTREL = "Kestrel Brewing"


@pytest.fixture
def firm(cli, tmp_path):
    firm = Practice(cli, tmp_path)
    rule = {"id": "R-30", "text": "Round to 1000.", "sets": {"rounding": 1000}}
    firm.firm["overlays"] = [{"key": "kb", "grants": {"lead": "lee"}, "rules": [rule]}]
    firm.advisory["projects"] = [
        {"key": "A1", "client": "kestrel brewing"},
        {"key": "A2", "client": KESTREL, "restricted": True, "grants": {"lead": "ada"}},
        {"key": "A3", "client": "Falcon", "restricted": True, "grants": {"lead": "ada"}},
    ]
    return firm


def test_browsing_search_and_billing_leave_restricted_projects_out(firm, cli):
    firm.connected()
    theirs = {firm.key(TAX), firm.key(AUDIT)}
    assert {one["key"] for one in cli.ok("--as", "max", "clients", "Kestrel")["projects"]} == {*theirs, "A1"}
    assert "Falcon" not in str(cli.ok("--as", "max", "clients")) + str(cli.ok("--as", "max", "tree"))
    for command in (("clients",), ("costs", "--client"), ("search", "wren", "x", "--client")):
        hidden, absent = (cli.refused("--as", "olga", *command, name) for name in ("Falcon", "Merlin"))
        assert hidden.replace("Falcon", "Merlin") == absent
    hits = cli.ok("--as", "max", "search", "wren", "About", "--client", KESTREL)["hits"]
    assert {hit["project"] for hit in hits} == theirs


def test_a_quoted_client_is_asked_for_whether_it_is_hidden_or_absent(firm, cli):
    firm.connected()
    with closing(database_of(cli.home)) as database, database.transaction() as tx:

        def meant(text):
            return command_text.mentioned(tx, text, caller, time.time())[0]

        caller = Caller("slack:U0OLGA", org="wren")
        assert [meant(f'clients "{name}"').name for name in ("Falcon", "Merlin")] == ["Falcon", "Merlin"]
        assert meant("clients Falcon") is meant("clients Merlin") is meant('clients "hate" delays') is None


def test_a_bill_adds_up_the_projects_that_its_reader_sees(firm, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    firm.connected()
    spent = {firm.key(TAX): 1, firm.key(OSPREY): 2, "A1": 4, "A2": 8}
    with closing(database_of(cli.home)) as database, database.transaction() as tx:
        for key, usd in spent.items():
            call = Call(time.time(), "claude-sonnet-5-6", "end_turn", Usage(1, 0, 0, 0, 1, 0, usd))
            answers.charge(tx, "wren", key, "earlier", call, "")
    assert cli.ok("--as", "olga", "costs", "--client", "Kestrel")["model_usd"] == 5
    assert cli.ok("--as", "ada", "costs", "--client", "Kestrel")["model_usd"] == 12
    rows = cli.ok("--as", "olga", "costs", "csv")["csv"].splitlines()
    assert [row.rpartition(",")[2] for row in rows if row.startswith('"A')] == ['"kestrel brewing"', '""']


def test_a_client_with_open_projects_is_no_hint_of_its_restricted_one():
    secret = Node("S", "project", "Kestrel 2026 Falcon", "tax", restricted=True, client="Kestrel")
    org = Org("wren").put(Node("wren", "org", "Wren"), Node("tax", "line", "Tax", "wren"), secret)
    org = org.put(Person("ada"), Grant("ada", "lead", "S", None, "olga"))

    def hinted(org, text):
        return [found.node.key for found in projects_in(org, org.actor("ada"), text, 0)]

    assert hinted(org, "Has Kestrel paid?") == ["S"]
    org = org.put(Node("O", "project", "Payroll", "tax", client="Kestrel"))
    assert (hinted(org, "Has Kestrel paid?"), hinted(org, "any falcon news")) == ([], ["S"])


def test_its_overlay_reaches_present_and_future_projects(firm, cli):
    firm.connected()
    id = (opened := cli("--as", "lee", "client", "set", "kb", KESTREL).out).split()[0]
    assert "A2" not in opened + cli("--as", "olga", "proposal", id).out
    cli.refused("--as", "ada", "approve", id, "--unchecked")
    cli.ok("--as", "olga", "approve", id, "--unchecked")
    firm.add("Kestrel Brewing/2027 Tax")
    [new] = cli.ok("scan")["created"]
    assert all("R-30" in cli.rules(key) for key in (new, "A1", "A2"))
    assert "R-30" not in cli.rules(firm.key(OSPREY))
    assert "client" in cli.refused("--as", "max", "overlay", "drop", "kb", "A1")
    cli.land("max", "ada", "client", "set", "A1", "none")
    assert "R-30" not in cli.rules("A1")
    assert firm.is_as_exported()


def card_of(cli, who, *command):
    id = cli.ok("--as", who, *command)["proposal"]
    return id, " ".join(cli("--as", "olga", "proposal", id).out.split())


def test_a_card_names_each_project_that_loses_or_gains_an_overlay(firm, cli):
    firm.firm["overlays"][0]["client"] = KESTREL
    firm.advisory["projects"] += [{"key": f"B{n}", "client": KESTREL} for n in range(4)]
    firm.connected()
    theirs = ", ".join(sorted([firm.key(TAX), firm.key(AUDIT), "A1", "B0", "B1", "B2", "B3"]))
    loss, gain = f"Loses the rules of kb 7 projects: {theirs} ", "Gains the rules of kb 1 project: "
    _, card = card_of(cli, "lee", "client", "set", "kb", "Osprey")
    assert loss in card and gain + firm.key(OSPREY) in card and "Affects 8 " in card and "A2" not in card
    _, card = card_of(cli, "lee", "client", "set", "kb", "none")
    assert loss in card and "Affects 7 " in card and "Gains" not in card
    assert "Loses the rules of kb 1 project: A1 " in card_of(cli, "max", "client", "set", "A1", "Osprey")[1]
    assert gain + firm.key(OSPREY) in card_of(cli, "lee", "overlay", "use", "kb", "tax")[1]


def test_a_rename_reaches_every_project_and_overlay_and_sheds_nothing(firm, cli):
    firm.firm["overlays"][0]["client"] = KESTREL
    firm.connected()
    assert KESTREL in cli.refused("--as", "lee", "client", "rename", "Kestrel", "Brewing Co")
    id, card = card_of(cli, "lee", "client", "rename", KESTREL, "Osprey")
    assert f"Gains the rules of kb 1 project: {firm.key(OSPREY)} Merges" in card
    assert "Loses" not in card and "A2" not in card and "Affects 4 " in card
    firm.add("Kestrel Brewing/2027 Tax")
    [late] = cli.ok("scan")["created"]
    cli.refused("--as", "ada", "approve", id, "--unchecked")
    cli.ok("--as", "olga", "approve", id, "--unchecked")
    cli.ok("scan")
    assert [one["name"] for one in cli.ok("clients")["clients"]] == ["Falcon", "Osprey"]
    assert all("R-30" in cli.rules(key) for key in (late, "A1", "A2", firm.key(TAX), firm.key(OSPREY)))
    assert firm.is_as_exported()


async def test_in_chat_a_clients_name_needs_no_quotes(office):
    office.cli.land("tech", "geo-lead", "client", "set", "26GT301", "Brack & Sons")
    assert "Brack & Sons" in (await office.command(OWNER, HARBOR, "costs --client Brack & Sons")).shown
    reply = await office.command(TECH, HARBOR, "client rename Brack & Sons Brack Group")
    card = office.cli("proposal", reply.shown.split()[0]).out
    assert "Old: Brack & Sons New: Brack Group" in " ".join(card.split())


def test_moving_a_folder_sheds_no_rule(firm, cli):
    firm.firm["overlays"][0]["client"] = KESTREL
    firm.connected()
    firm.move(KESTREL, "KB Holdings")
    for question in cli.ok("scan")["questions"]:  # where the file system gives no ids
        cli.ok("folder", "match", "tax", question["id"], question["projects"][0])
    assert "R-30" in cli.rules(firm.key("KB Holdings/2026 Tax"))


@pytest.mark.parametrize(("old", "new"), [(AUDIT, "Stork/2025 Audit"), (KESTREL, "Stork")])
def test_a_new_job_has_its_folders_client_and_never_a_neighbours(firm, cli, old, new):
    firm.firm["overlays"][0]["client"] = KESTREL
    firm.connected()
    firm.move(old, new)
    firm.add("Stork/2027 Kit", "Osprey/2027 Tax")
    report, kit = cli.ok("scan"), firm.projects()["Stork/2027 Kit"]
    assert kit["client"] == "Stork" and "R-30" not in cli.rules(kit["key"])
    assert report["unlike_neighbours"] == [kit["key"]]
    with closing(database_of(cli.home)) as database, database.transaction() as tx:
        [notice] = [one for one in outbox.due(tx, time.time()) if kit["key"] in one.message]
    assert notice.reader == "slack:U0LEE" and KESTREL in notice.message
    assert cli.ok("scan")["unlike_neighbours"] == []


def test_a_scan_speaks_only_of_what_is_shut_in_its_own_lines(firm, cli):
    firm.tax["projects"] = [{"key": "T1", "folder": OSPREY, "restricted": True, "grants": {"lead": "lee"}}]
    (other := firm.share / "Advice").mkdir()
    firm.advisory |= {"storage_root": str(other), "key_pattern": "{Name}"}
    firm.connected()
    shutil.copytree(firm.root / OSPREY, other / "Copy")
    assert (cli.ok("scan", "advisory")["shut"], cli.ok("scan", "tax")["shut"]) == (["T1"], [])


def test_a_conflict_stops_the_tie_and_the_scan(firm, cli):
    firm.firm["overlays"][0]["client"] = "Heron"
    firm.tax["rules"] = [{"id": "R-07", "text": "Round to 1.", "sets": {"rounding": 1}}]
    firm.add("Heron/2026 Tax")
    [skipped] = firm.connected()["skipped"]
    assert "conflicts" in skipped["why"]
    assert "R-07" in cli.refused("--as", "lee", "client", "set", "kb", KESTREL)
    assert "R-07" in cli.refused("--as", "lee", "client", "set", firm.key(TAX), "Heron")


def test_a_change_of_client_by_a_drag_is_told(firm, cli):
    firm.connected()
    key = firm.key(AUDIT)
    firm.move(AUDIT, "Osprey/2025 Audit")
    assert cli.ok("scan")["new_client"] == [{"project": key, "was": KESTREL, "client": "Osprey"}]
    with closing(database_of(cli.home)) as database, database.transaction() as tx:
        [notice] = [one for one in outbox.due(tx, time.time()) if f"{key} is now Osprey" in one.message]
    assert notice.reader == "slack:U0LEE"


def test_an_archived_project_follows_a_renamed_client_but_not_into_an_archive(firm, cli):
    firm.add(old := f"{KESTREL}/2024 Dispute")
    firm.connected()
    cli.ok("--as", "lee", "archive", firm.key(AUDIT))
    cli.ok("--as", "lee", "archive", firm.key(old))
    firm.move(old, "Archive/2024 Dispute")
    firm.move(KESTREL, "Stork")
    assert len(cli.ok("scan")["new_client"]) == 2
    clients = {folder: one["client"] for folder, one in firm.projects().items()}
    assert (clients["Stork/2025 Audit"], clients["Archive/2024 Dispute"]) == ("Stork", KESTREL)


def test_part_of_a_typed_key_is_no_hint_of_another_project():
    org = Org("wren").put(Node("wren", "org", "Wren"), Node("hull", "line", "Hull", "wren"))
    org = org.put(
        Node("HULL-J001", "project", "Hull Survey", "hull"), Node("HULL-J009", "project", "Mooring", "hull")
    )
    org = org.put(Person("ada"), Grant("ada", "lead", "hull", None, "olga"))

    def found(text):
        return {one.node.key for one in projects_in(org, org.actor("ada"), text, 0)}

    assert found("For HULL-J009, what must I quote?") == {"HULL-J009"}
    assert found("Is HULL-J009 like the Hull job?") == {"HULL-J001", "HULL-J009"}
