"""SQL on spreadsheets, from Claude's call to the thread, Why?, the evidence pack, erasure and a deliverable."""

import json
import re
from hashlib import sha256

from bot.tools.query_rows import in_recording
from tests.fakes.claude import Cite, Use
from tests.storage.documents.test_table_formats import RENTS
from tests.support.deliverable_firm import attached, cards, deliver
from tests.support.deliverables import firm_file as firm_file
from tests.support.deliverables import office as office
from tests.support.deliverables import scanned as scanned
from tests.support.deliverables import share as share
from tests.support.records import unpacked
from tests.support.world import HARBOR, TECH

SQL = "select account, sum(amount) as total from data group by 1 order by 1"
LEDGER = b"Account,Amount\n" + b"Rent,0.10\nFuel,0.20\n" * 1_500 + b"Fuel,pending\nTotal,450.00\n"
CSV = "\ufeffAccount,total\r\nFuel,300.00\r\nRent,150.00\r\n".encode()


def last_id(office):
    return office.cli.sql("SELECT id FROM answers ORDER BY at")[-1][0]


async def totalled(office):
    query = {"paths": ["attached/ledger.csv"], "sql": SQL, "send": "Totals.csv"}
    office.claude.script(
        Use("files_query", query | {"sql": "select nope"}), Use("files_query", query), "Done."
    )
    sent = await office.slack.mention(
        TECH, HARBOR, "Totals?", files=[office.slack.file("ledger.csv", LEDGER)]
    )
    [card] = await cards(office, HARBOR, sent.ts)
    [file] = await attached(office, HARBOR, sent.ts)
    await office.settled()
    return last_id(office), card, file


async def test_a_query_is_shown_sent_as_a_file_and_erased(office, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (id, card, file), cli = await totalled(office), office.cli
    assert "use files_query" in str(office.claude.requests[0]) and (file.name, file.data) == (
        "Totals.csv",
        CSV,
    )
    assert "not a number in row 3002" in card.shown and "Claude read" not in card.shown
    assert "did not read" not in card.shown
    why = (await office.click(TECH, card, "Why?")).shown
    assert all(
        one in why for one in (SQL, "3,001 rows of", "1 left out", "2 rows", sha256(LEDGER).hexdigest())
    )
    pack = unpacked(cli, id)
    assert SQL in pack["report.html"].decode() and CSV in pack.values()

    (other, _, _), digest = await totalled(office), sha256(CSV).hexdigest()
    cli.ok("--as", "owner", "erase", "--answer", id, "--yes")
    assert cli.ok("download", other)["sha256"] == digest  # the same bytes belong to another answer too
    assert not re.search("ledger|select|pending|Totals", json.dumps(cli.ok("why", id)))
    cli.ok("--as", "owner", "erase", "--answer", other, "--yes")
    assert not cli.sql(f"SELECT 1 FROM blobs WHERE sha256 = '{digest}'")
    cli.ok("audit", "verify")


async def test_a_deliverable_s_table_is_filled_from_a_query(office):
    gauge = b"No,Where,Dry\n4,13+50,112.3\n5,14+50,114.70\n"
    query = {
        "paths": ["attached/g.csv"],
        "sql": 'select no as test, "where" as location, dry as dry_density from data',
    }
    files = [office.slack.file("g.csv", gauge)]
    office.claude.script(Use("files_query", query), "Seen.")
    await cards(office, HARBOR, (await office.slack.mention(TECH, HARBOR, "Look", files=files)).ts)
    [run] = office.cli.ok("why", last_id(office))["queries"]
    recorded = office.claude.requests[-1]["messages"][-1]["content"][0]["content"]
    assert in_recording(recorded)[f"query {run['id']}"].endswith('[5, "14+50", 114.70]')

    start = Use("tasks_start", {"type": "density-report"})
    office.claude.script(
        Use("files_query", query), start, deliver(tests={"query": "Q0"}), deliver(tests={"query": run["id"]})
    )
    [card] = await cards(
        office, HARBOR, (await office.slack.mention(TECH, HARBOR, "Write it", files=files)).ts
    )
    assert "no query Q0" in str(office.claude.requests[-1]) and "Dry density 11" not in card.shown
    rows = office.cli.ok("answer", last_id(office))["fields"]["tests"]
    assert [(row["location"], row["dry_density"]) for row in rows] == [
        ("13+50", "112.3"),
        ("14+50", "114.70"),
    ]


def test_the_command(scanned, share, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (next(share.root.rglob("26GT301*")) / "a b.csv").write_bytes(LEDGER)
    found = scanned.ok("query", "26GT301", "a b.csv", SQL, "--save", "t.csv")
    assert (found["columns"], found["rows"]) == (["Account", "total"], [["Fuel", 300], ["Rent", 150]])
    assert (tmp_path / "t.csv").read_bytes() == CSV
    curled = scanned.ok("query", "26GT301", "a", "b.csv", "select count(*) from data where account = ‘Rent’")
    assert curled["rows"] == [[1_500]]
    assert '"Amount" DECIMAL' in scanned("query", "26GT301", "a b.csv").out


async def test_the_card_names_the_rows_that_were_left_out(office):
    file = office.slack.file("rent.csv", b"Flat,Rent\nA,500\nB,620\nTotal,1120\n")
    query = {"paths": ["attached/rent.csv"], "sql": "select sum(rent) from data"}
    office.claude.script(Use("files_query", query), "It is 1,120.")
    sent = await office.slack.mention(TECH, HARBOR, "What is the rent?", files=[file])
    assert "In rent.csv: row 4 left out as totals" in (await office.reply(HARBOR, sent.ts)).shown


async def test_the_card_says_when_a_join_could_not_be_examined(office):
    file = office.slack.file("rent.csv", b"Flat,Rent\nA,500\nB,620\n")
    query = {"paths": ["attached/rent.csv"], "sql": "select sum(a.rent) from data a positional join data b"}
    office.claude.script(Use("files_query", query), "It is 1,120.")
    sent = await office.slack.mention(TECH, HARBOR, "What is the rent?", files=[file])
    assert "could not be examined" in (await office.reply(HARBOR, sent.ts)).shown


async def test_a_search_names_a_tables_columns_and_a_bare_name_leads_to_the_attachment(office, share):
    (share.harbor / "costs.csv").write_bytes(b"Account,Amount\nRent,0.10\nFuel,0.20\n")
    office.claude.script(
        Use("files_search", {"query": "fuel"}), Use("files_read", {"path": "Note.txt"}), "Little."
    )
    sent = await office.slack.mention(TECH, HARBOR, "Fuel?", files=[office.slack.file("note.txt", b"Hello")])
    [card] = await cards(office, HARBOR, sent.ts)
    blocks = office.claude.requests[-1]["messages"][-3]["content"][0]["content"]
    remarks = blocks[-1]["content"][0]["text"]
    assert 'costs.csv has: Table "data": 2 rows.\nColumns: "Account" VARCHAR, "Amount" DECIMAL' in remarks
    assert "give attached/note.txt" in str(office.claude.requests[-1]["messages"][-1])
    assert "did not read" not in card.shown


async def test_a_later_file_gets_a_number_and_each_answer_posts_its_own_of_one_name_and_size(office):
    thread = None
    for count, (path, amount) in enumerate([("v.csv", 1200), ("2-v.csv", 2100), ("2-v.csv", 2100)], 1):
        query = {"paths": [f"attached/{path}"], "sql": "select * from data", "send": "T.csv"}
        office.claude.script(Use("files_query", query), "Done.")
        file = office.slack.file("v.csv", f"Item,Amount\nA,{amount}\n".encode())
        sent = await office.slack.mention(TECH, HARBOR, "Totals?", files=[file], thread=thread)
        thread = thread or sent.ts
        card = (await cards(office, HARBOR, thread, count))[-1]
        await office.settled()
        files = await attached(office, HARBOR, thread)
        assert len(files) == count and f"A,{amount}".encode() in files[-1].data
        assert "which was sent later" not in card.shown  # the third is the same as the second
    assert "3-v.csv was sent under the same name as attached/2-v.csv" in str(office.claude.requests[-1])


async def test_a_file_that_replaces_its_namesake_is_told_of_and_can_be_opened_later(office):
    query = {"paths": ["attached/v.csv"], "sql": "select * from data", "send": "T.xlsx"}
    second = {**query, "sql": "select Amount * 321 as Tripled from data", "send": "T.XLSX"}
    office.claude.script(Use("files_query", query), Use("files_query", second), "Done.")
    sent = await office.slack.mention(
        TECH, HARBOR, "List", files=[office.slack.file("v.csv", b"Item,Amount\nA,2\n")]
    )
    [card] = await cards(office, HARBOR, sent.ts)
    await office.settled()
    assert "an earlier T.xlsx was replaced" in card.shown
    assert str(office.claude.requests[-1]["messages"]).count("It replaces your earlier file") == 1

    def summed(path):
        return Use("files_query", {"paths": [path], "sql": "select sum(Tripled) + 1000 from data"})

    office.claude.script(summed("attached/posted-2/T.xlsx"), summed("attached/posted-1/T.xlsx"), "Done.")
    await office.slack.mention(TECH, HARBOR, "Total the workbook that you sent.", sent.ts)
    await cards(office, HARBOR, sent.ts, 2)
    said = str(office.claude.requests[-1]["messages"])
    assert "with that answer: attached/posted-1/T.xlsx" in said and "[1642]" in said
    assert "posted-2/T.xlsx is not a file that you posted" in said


async def test_a_doubt_follows_the_workbook_that_was_made_in_spite_of_it(office):
    tidy = {"paths": ["attached/v.csv"], "sql": "select Item, Amount from data", "send": "T.xlsx"}
    total = {"paths": ["attached/posted-1/T.xlsx"], "sql": "select sum(Amount) from data"}
    office.claude.script(Use("files_query", tidy), "Done.", Use("files_query", total), "Done.")
    file = office.slack.file("v.csv", b"Item,Amount\nA,100\nB,1,200\nC,300\n")
    sent = await office.slack.mention(TECH, HARBOR, "List", files=[file])
    await cards(office, HARBOR, sent.ts)
    await office.settled()
    await office.slack.mention(TECH, HARBOR, "Total that.", sent.ts)
    card = (await cards(office, HARBOR, sent.ts, 2))[-1]
    assert "a comma may have split" in card.shown
    assert "a comma may have split" in str(office.claude.requests[-1]["messages"][-1])


async def test_a_join_s_lost_rows_and_both_its_files_are_on_the_card(office):
    files = {"inv.csv": b"Box,Amount\nA,110.10\nb,200.20\nC,377.30\n", "box.csv": b"Box,Days\nA,3\nB,9\n"}
    sql = "select sum(amount) from data join data2 using (box)"
    query = {"paths": [f"attached/{name}" for name in files], "sql": sql}
    office.claude.script(Use("files_query", query), Cite(("It is 110.10.", "110.10")))
    sent = await office.slack.mention(
        TECH, HARBOR, "Total?", files=[office.slack.file(*one) for one in files.items()]
    )
    [card] = await cards(office, HARBOR, sent.ts)
    assert "2 of 3 rows of inv.csv matched nothing" in card.shown
    assert "Sources, checked: attached/inv.csv; attached/box.csv" in card.shown
    why = (await office.click(TECH, card, "Why?")).shown
    assert all(
        "1 of 2 rows of box.csv matched nothing" in one for one in (why, str(office.claude.requests[-1]))
    )


async def test_rows_that_were_typed_from_a_query_are_tried_too(office):
    gauge = b"Lift,No,Place,Dry\nA-1,4,13+50,112.3\nA-1,5,14+50,114.7\nA1,6,15+50,90.2\n"
    query = {"paths": ["attached/g.csv"], "sql": "select * from data where lift = 'A-1'"}
    rows = [
        {"test": "4", "location": "13+50", "dry_density": "112.3"},
        {"test": "5", "location": "14+50", "dry_density": "114.7"},
    ]
    office.claude.script(Use("files_query", query), deliver(tests=rows))
    files = [office.slack.file("g.csv", gauge)]
    sent = await office.slack.mention(TECH, HARBOR, "density-report for lift A-1", files=files)
    [shown] = await cards(office, HARBOR, sent.ts)
    assert "90.2, in row 4 of attached/g.csv" in shown.shown


async def test_claude_and_the_card_are_told_of_decimals_that_decide_unseen(office):
    query = {"paths": ["attached/rent.xlsx"], "sql": "select count(*) from data where Balance > 0"}
    office.claude.script(Use("files_query", query), Cite(("Three owe rent.", "[3]")))
    sent = await office.slack.mention(TECH, HARBOR, "Arrears?", files=[office.slack.file("rent.xlsx", RENTS)])
    [card] = await cards(office, HARBOR, sent.ts)
    said = "more decimals than they show, and that decides “Balance > 0” for 2 rows"
    assert said in card.shown and "more decimals than they show" in str(office.claude.requests[-1])
    assert "Sources, checked" in card.shown
