"""What a lead is told about a shut job folder."""

import shutil
from contextlib import closing

from sqlalchemy import select

from storage import tables
from tests.support.layouts import OSPREY, TAX, Practice
from tests.support.world import database_of


def test_the_client_is_named_only_to_a_lead_who_reads_one_of_its_jobs(cli, home, tmp_path):
    def names(who):
        return {one["name"] for one in cli.ok("--as", who, "folder", "list", key)["shut"]}

    def cards():
        with closing(database_of(home)) as database, database.transaction(writes=False) as tx:
            return "".join(
                str(row) for row in tx.execute(select(tables.notices)) if "I keep it shut" in str(row)
            )

    firm = Practice(cli, tmp_path)
    firm.connected()
    key, osprey = firm.key(TAX), firm.key(OSPREY)
    cli.ok("--as", "lee", "restrict", key)
    cli.ok("--as", "lee", "grant", "ada", "lead", key)
    for copy in ("Osprey/2028 Payroll", "Kestrel Brewing/2028 Books"):
        shutil.copytree(firm.root / TAX, firm.root / copy)
    cli.ok("scan")
    assert names("lee") == {"Osprey/2028 Payroll", "Kestrel Brewing/2028 Books"}
    assert names("ada") == {"2028 Payroll", "Kestrel Brewing/2028 Books"}
    assert cards().count("Osprey/2028 Payroll") == 1
    cli.ok("--as", "lee", "restrict", osprey)
    assert "2028 Payroll" in cards() and "Osprey" not in cards()


def test_opening_promises_no_project_while_another_guard_shuts_the_folder(cli, tmp_path):
    firm = Practice(cli, tmp_path)
    firm.connected()
    first, second = firm.key(TAX), firm.key(OSPREY)
    for key, folder in ((first, TAX), (second, OSPREY)):
        cli.ok("--as", "lee", "restrict", key)
        shutil.copytree(firm.root / folder, firm.root / "Fox/2028 Payroll", dirs_exist_ok=True)
    cli.ok("scan")
    [shut] = cli.ok("--as", "lee", "folder", "list", first)["shut"]
    told = " ".join(cli("--as", "lee", "folder", "open", first, shut["folder"]).out.split())
    assert "stays shut for another" in told and "next scan" not in told and second not in told
    assert not cli.ok("scan")["created"]
    # Taking the first mark out has changed the folder, so the second lead is asked to look again.
    assert cli.ok("--as", "lee", "folder", "open", second, shut["folder"])["changed"]
    assert "next scan" in " ".join(cli("--as", "lee", "folder", "open", second, shut["folder"]).out.split())
    assert len(cli.ok("scan")["created"]) == 1
