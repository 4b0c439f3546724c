"""A marker is planted through every way in. After erasure, or retention, no stored byte holds it."""

import io
import json
import time
from contextlib import closing, suppress
from itertools import product

import docx
import pytest
import sqlalchemy

from bot import gate
from bot.commands.catalogue import CATALOGUE
from bot.commands.context import Caller
from bot.commands.records.retention import sweep
from storage import audit, orgs
from storage.records import retention
from tests.fakes.claude import Fail, Use
from tests.fakes.connector import FakeConnector
from tests.support import insiders
from tests.support.accounts import call, paused
from tests.support.accounts import give as give
from tests.support.records import FIELDS, answered, filled
from tests.support.stored_bytes import places_of
from tests.support.world import CEDAR, CHECKER, CHEMIST, GEO, HARBOR, LEAD, LOBBY, OWNER, TECH, database_of
from tree.errors import Refused
from tree.times import DAY

MARKER = "zanzibar"


class Markers:
    """Makes a word for each way in, and remembers them."""

    def __init__(self):
        self.made = set()

    def __call__(self, way):
        self.made.add(word := MARKER + way)
        return word


def word_file(text):
    document, buffer = docx.Document(), io.BytesIO()
    document.add_paragraph(text)
    document.save(buffer)
    return buffer.getvalue()


def values(remarks):
    return json.dumps(FIELDS | {"remarks": remarks})


async def mention(office, user, channel, text, thread=None, files=None):
    sent = await office.slack.mention(user, channel, text, thread, files)
    await office.settled()
    return thread or sent.ts


async def plant_in_answers(office, mark, folder):
    (folder / f"{mark('filename')}.docx").write_bytes(word_file(mark("file")))
    attached = office.slack.file(f"{mark('attachedname')}.docx", word_file(mark("attached")))
    office.claude.script(
        Use(
            "files_read",
            {"path": f"{MARKER}filename.docx"},
            also=[("files_search", {"query": mark("query")})],
        ),
        Use("calculate", {"expression": mark("sum")}),
        f"{mark('answer')} " + "and so on " * 300,
    )
    thread = await mention(office, TECH, HARBOR, mark("question"), files=[attached])
    await office.slack.say(CHECKER, HARBOR, mark("aside"), thread)
    second = await answered(office, mark("followup"), "More.", thread=thread)
    await office.slack.edit(HARBOR, thread, mark("edited"))
    office.cli.ok("--as", "checker", "return", second, mark("returned"))
    await office.settled()
    await office.command(TECH, HARBOR, f"task start density-report 26GT301 {mark('form')}")
    await office.settled()
    return thread


async def plant_in_tool_calls(office, mark, give):
    async with FakeConnector() as crm:
        crm.tokens.add("harbor-token-1234")
        office.cli.ok("connector", "add", "crm", crm.url)
        assert give("harbor-token-1234", "26GT301", "crm").status == 0
        assert (await office.run("connector", "refresh", "crm")).status == 0
        mail = {"project": "26GT301", "to": "a@example.com"}
        failure = Fail(400, "invalid_request_error", message=mark("apierror"))
        _, card = await paused(office, call("send_mail", **mail, body=mark("sent")), failure)
        await office.click(TECH, card, "Allow once")
        await office.settled()
        await paused(office, call("send_mail", **mail, body=mark("unconfirmed")))


async def plant_in_deliverables(office, mark):
    deliver = Use("tasks_deliver", {"fields": FIELDS | {"remarks": mark("delivered")}})
    id = await answered(office, "A report", Use("tasks_start", {"type": "density-report"}), deliver)
    corrected = office.slack.file(f"{mark('submittedname')}.docx", word_file(mark("submitted")))
    await mention(office, TECH, HARBOR, f"submit {id}", files=[corrected])
    await mention(office, TECH, HARBOR, f"fill density-report 26GT301 {values(mark('fillmention'))}")
    await mention(office, TECH, CEDAR, f"fill density-report 26GT301 {values(mark('fillelsewhere'))}")
    filled(office.cli, remarks=mark("fill"))
    await office.settled()


async def plant_in_commands(office, mark):
    assert (await office.run("--as", "tech", "read", "26GT301", "--find", mark("find"))).status == 0
    await mention(office, TECH, HARBOR, f'preview 26GT301 "{mark("preview")}"')
    office.cli.ok("--as", "auditor", "hold", "place", "26GT301", mark("hold"))
    office.cli.ok("--as", "auditor", "hold", "release", "26GT301", mark("release"))


async def plant_in_refusals(office, mark, thread):
    await mention(office, CHEMIST, HARBOR, mark("norole"))
    await mention(office, CHEMIST, HARBOR, mark("noroleinthread"), thread)
    await mention(office, CHEMIST, HARBOR, f"fill density-report {values(mark('refusedfill'))}")
    await office.command(CHEMIST, LOBBY, f"fill density-report 26GT301 {values(mark('outsider'))}")
    await mention(office, TECH, LOBBY, f"About Harbor Road: {mark('unbound')}")
    await mention(office, TECH, GEO, f"Is it 26GT301 or 26GT302, {mark('menu')}?")
    await mention(office, LEAD, HARBOR, f"pause 26GT301 if {mark('didyoumean')}")
    office.cli.ok("--as", "geo-lead", "close", "26GT301")
    await mention(office, TECH, GEO, f"What of 26GT301 and {mark('closed')}?")


async def plant_in_the_outbox(office, mark):
    office.slack.fail("chat.postMessage", status=500, times=1_000)
    office.cli.ok("--as", "geo-lead", "rule", "recall", "R-07", "v1", mark("recall"))
    await office.slack.until(lambda: office.cli.sql("SELECT 1 FROM notices WHERE tries > 0"))


@pytest.fixture
def firm_file(firm_file):
    firm_file.write_text(firm_file.read_text().replace("- calculate\n", "- calculate\n  - crm.*\n"))
    return firm_file


async def test_no_stored_byte_holds_the_text_afterwards(office, home, tmp_path, give, monkeypatch):
    monkeypatch.setattr("bot.jobs.dispatcher.POLL_SECONDS", 0.1)
    cli, mark = office.cli, Markers()
    await mention(office, CHEMIST, CEDAR, "Untouched, although refused")
    thread = await plant_in_answers(office, mark, tmp_path / "files" / "26GT301_Harbor Road")
    await plant_in_tool_calls(office, mark, give)
    await plant_in_deliverables(office, mark)
    await plant_in_commands(office, mark)
    await plant_in_refusals(office, mark, thread)
    await plant_in_the_outbox(office, mark)
    never_kept = {MARKER + way for way in ("preview", "submittedname", "apierror", "edited")}
    assert mark.made - places_of(home, MARKER).keys() <= never_kept
    cli.ok("backup", tmp_path / "before.db")

    def check(home):
        assert places_of(home, MARKER) == {}
        assert "requests.text" in places_of(home, "untouched")["untouched"]
        cli.ok("audit", "verify")

    cli.ok("--as", "owner", "erase", "26GT301", "--yes")
    check(home)

    monkeypatch.setenv("LOADPATH_HOME", str(copy := tmp_path / "copy"))
    monkeypatch.delenv("LOADPATH_DATABASE_URL", raising=False)
    cli.ok("restore", tmp_path / "before.db")
    assert "restored from a backup" in cli.refused("--as", "geo-lead", "accept", "A-000000000000")
    cli.ok("--as", "owner", "retention", "set", "26GT301", 30, "--yes")
    with closing(database_of(copy)) as database, database.transaction() as tx:
        sweep(gate.context(tx, Caller.system("acme"), time.time() + 31 * DAY))
    check(copy)


async def test_erase_works_as_a_mention_and_a_hold_elsewhere_does_not_stop_it(office, home):
    await mention(office, CHEMIST, HARBOR, MARKER)
    await mention(office, TECH, LOBBY, "About nothing in particular")
    office.cli.ok("--as", "auditor", "hold", "place", "26GT302", "Claim")
    assert "legal hold" in office.cli.refused("--as", "owner", "erase", "--person", "tech", "--yes")
    card = await office.told(OWNER, office.slack.mention(OWNER, HARBOR, "erase 26GT301"))
    assert "Erased 1 request" in (await office.click(OWNER, card, "Erase")).shown
    assert places_of(home, MARKER) == {}


SINCE = sqlalchemy.text("SELECT action, entry FROM log WHERE org = 'acme' AND seq > :start")


def with_the_marker(command):
    """The command with the marker in each field in turn, in every shape that the field takes."""
    texts = [f"{MARKER} roe", MARKER, f"slack:{MARKER}", f"a.b={MARKER}", f"https://{MARKER}.example"]
    texts += [f"{prefix}-{MARKER}" for prefix in "ABCLPQRX"]
    given = {name: getattr(command, name) for name in command.model_fields_set}
    for name, argument in command.arguments().items():
        taken = []
        for value in (*texts, [MARKER], {MARKER: MARKER}):
            with suppress(Refused):
                taken.append(command.build(given | {name: value}))
        yield from taken[: {"prose": 1, "node": 1, "who": 3, "channel": 3}.get(argument.kind, 5)]


def entries_of(tx, who, command, start):
    """Runs the command and undoes it. Gives nothing if it made the marker the name of a stored thing."""
    entries = []
    with suppress(insiders.Undone, Refused, OSError), tx.attempt():
        insiders.as_insider(tx, who, command)
        written = tx.execute(SINCE, {"start": start}).all()
        if not any(MARKER in row.entry.lower() for row in written) or not names_a_stored_thing(tx):
            entries = written
        raise insiders.Undone
    return entries


def names_a_stored_thing(tx):
    org = gate.context(tx, Caller(org="acme"), time.time()).org
    names = [*org.nodes.by_id, *org.grants.by_id, *org.people, *org.bindings.by_id, *org.connectors.by_id]
    return MARKER in repr([*names, retention.of_kind(tx, "acme", retention.HeadChannel)]).lower()


def test_no_field_of_any_command_gets_into_the_chain(cli, home, tmp_path, monkeypatch):
    waiting, entries = insiders.staff(cli, tmp_path, monkeypatch), []
    with closing(database_of(home)) as database, database.transaction() as tx:
        for words, run in insiders.RUNS.items():
            with suppress(insiders.Undone), tx.attempt():
                role = "lead" if "lead" in run.roles else min(run.roles, default="owner")
                prepared = insiders.prepared(tx, role, words, run, waiting)
                orgs.load(tx, "acme")  # or it would be forgotten with each try that is undone
                start = audit.head(tx, "acme").seq
                for command, who in product(with_the_marker(prepared), (f"a-{role}", "a-viewer")):
                    entries += entries_of(tx, who, command, start)
                raise insiders.Undone
    assert [row.entry for row in entries if MARKER in row.entry.lower()] == []
    assert len({row.action for row in entries}) > sum(c.writes for c in CATALOGUE.values()) * 0.7


async def test_what_was_typed_into_a_refused_command_goes_with_its_channels_project(office, home):
    for text in (
        'fill "{} roe"',
        'pause "{} complained"',
        'doc propose 26GT999 "{}" Text',
        "grant {} viewer",
    ):
        await office.command(LEAD, HARBOR, text.format(MARKER))
    office.cli.refused("--as", "geo-lead", "pause", f"Harbor Road {MARKER}")
    await office.command(TECH, LOBBY, f"pause Harbor Road {MARKER}")
    await office.command(LEAD, LOBBY, f"pause Harbor {MARKER}")
    assert "log.words" in places_of(home, MARKER)[MARKER]
    office.cli.ok("--as", "owner", "erase", "26GT301", "--yes")
    assert places_of(home, MARKER) == {}
    office.cli.ok("audit", "verify")


async def test_the_menu_of_an_erased_request_says_that_it_was_erased(office):
    menu = await office.told(TECH, office.slack.mention(TECH, GEO, "Is it 26GT301 or 26GT302?"))
    office.cli.ok("--as", "owner", "erase", "geo", "--yes")
    assert "has been erased" in (await office.click(TECH, menu, "26GT301 Harbor Road")).shown


@pytest.mark.parametrize("how", ["person", "node", "answer", "retention"])
async def test_what_was_erased_is_not_read_back_from_the_thread(office, home, how):
    attached = office.slack.file(f"{MARKER}.txt", MARKER.encode())
    thread = await mention(office, TECH, HARBOR, f"Is the {MARKER} well safe?", files=[attached])
    await office.slack.say(TECH, HARBOR, f"<@{CHECKER}> an aside on {MARKER}", thread)
    id = await answered(office, "And the other well?", "Yes.", thread=thread)
    if how == "retention":
        office.cli.ok("--as", "owner", "retention", "set", "26GT301", "30", "--yes")
        with closing(database_of(home)) as database, database.transaction() as tx:
            sweep(gate.context(tx, Caller.system("acme"), time.time() + 31 * DAY))
    else:
        await office.slack.say(TECH, HARBOR, f"<@{CHECKER}> a last word on {MARKER}", thread)
        what = {"person": ["--person", "tech"], "node": ["26GT301"], "answer": ["--answer", id]}[how]
        office.cli.ok("--as", "owner", "erase", *what, "--yes")
    await office.slack.say(CHECKER, HARBOR, "Lift 3 is in", thread)
    answer = await office.ask(CHECKER, HARBOR, "Is there any update on this?", thread)
    assert MARKER not in str(office.turns()) and "Lift 3" in str(office.turns())
    assert "erased or past" in answer.shown


async def test_what_no_hold_covers_can_be_erased_by_itself(office):
    await answered(office, MARKER, "Yes.")
    await office.command(TECH, CEDAR, "close 26GT301")
    office.cli.ok("--as", "owner", "hold", "place", "26GT302", "claim")
    refused = await office.command(OWNER, LOBBY, "erase 26GT301 --yes")
    card = await office.click(OWNER, refused, "Erase the rest…")
    assert "legal hold" in card.shown and MARKER in str(office.cli.sql("SELECT text FROM requests"))
    await office.click(OWNER, card, "Erase")
    assert MARKER not in str(office.cli.sql("SELECT text FROM requests"))
    assert office.cli.sql("SELECT seq FROM log WHERE action = 'close' AND words IS NOT NULL")


async def test_a_refused_mention_is_filed_under_its_channels_project(office):
    await mention(office, CHEMIST, HARBOR, "What is the bid on this one?")
    assert "26GT301" in str(office.cli.sql("SELECT node FROM log WHERE action = 'refusal'"))
    office.cli.ok("--as", "owner", "hold", "place", "26GT302", "claim")
    office.cli.ok("--as", "owner", "erase", "--person", "chemist", "--yes")
