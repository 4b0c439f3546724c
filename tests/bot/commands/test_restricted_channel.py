"""What is typed in a restricted project's channel stays with that project, whatever the command is aimed at."""

import json
import re
import time
from contextlib import closing
from datetime import date
from itertools import count

import pytest

from bot import gate
from bot.commands.catalogue import CATALOGUE
from bot.commands.context import Caller
from bot.commands.slow import SlowContext
from bot.runtime.phases import run_phases_blocking
from tests.fakes.claude import Use
from tests.support.records import FIELDS, answered, filled
from tests.support.records import acme as acme
from tests.support.records import firm_file as firm_file
from tests.support.stored_bytes import places_of
from tests.support.world import FALCON, INSIDER, database_of, in_days
from tree.errors import BadUsage

MARKER, WALL, OTHER = "zanzibar", "26GT399", "26GT301"
VALID = {
    "node": OTHER,
    "task": "density-report",
    "rule": "R-40",
    "person": "tech",
    "overlay": "county-roads",
    "to": "env",
    "key": "26GT377",
    "under": "geo",
    "line": "geo",
    "until": in_days(9),
    "path": "log.csv",
    "entry": "calculate",
    "subject": OTHER,
    "version": "1",
    "url": "https://crm.example/mcp",
}
VALID_FOR = {
    "node add": {"kind": "project"},
    "query": {"sql": "select * from data"},
    "fill": {"values": json.dumps(FIELDS)},
    "task propose": {"node": "geo"},
    "task define": {"node": "geo"},
    "task review": {"node": "geo", "key": "density-report"},
}


@pytest.fixture
def insider(acme, firm_file):
    """Holds every role, so that few commands stop for want of a right."""
    (firm_file.parent / "files" / "26GT301_Harbor Road" / "log.csv").write_text("station\n1\n")
    acme.ok("--as", "quality", "grant", "insider", "lead", "geo")
    for role in ("owner", "admin", "auditor"):
        acme.ok("--as", "owner", "grant", "insider", role, "acme")


def each_marked(answer):
    """Every command of chat once for each argument that takes the marker, and is otherwise valid if it can be."""
    numbers = count()
    for kind in (one for one in CATALOGUE.values() if one.clickable()):
        arguments = kind.typed_arguments()
        base = {
            one.name: one.choices[0] if one.choices else (VALID | {"id": answer}).get(one.name, "1")
            for one in arguments
            if one.required or one.name in ("node", "path", "subject")
        } | VALID_FOR.get(kind.words, {})
        for one in arguments:
            word = MARKER + re.sub("[^a-z]", "", kind.words + one.name)
            for text in (word, f"{word} close", f"{word}={next(numbers)}"):
                try:
                    command = kind.build(base | {one.name: text})
                except BadUsage:
                    continue
                if not isinstance(getattr(command, one.name), date):
                    yield command
                    break


def run(database, command):
    caller = Caller(f"slack:{INSIDER}", org="acme", channel=f"slack:{FALCON}")

    def through_gate(phase):
        with database.transaction() as tx:
            return gate.run_phase(tx, phase, caller, time.time())

    return run_phases_blocking(command, through_gate, SlowContext(database))


def check_kept_inside_and_erased(acme, home, also=()):
    """`also` are the columns that hold the project's own questions and answers."""
    elsewhere = acme.sql("SELECT action, entry, words FROM log WHERE node != ?", WALL)
    assert re.findall(MARKER + "[a-z]*", str(elsewhere).lower()) == []
    inside = {"log.words", "memos.body", *also}  # memos hold the sender's own drafts and cards
    stray = {
        word: {p for p in places - inside if not p.startswith("loadpath.")}
        for word, places in places_of(home, MARKER).items()
    }
    assert {word: places for word, places in stray.items() if places} == {}
    for outsider in ("auditor", "owner", "geo-lead"):
        seen = acme.ok("--as", outsider, "audit", "search", "geo", "--limit", 1000)
        assert MARKER not in str(seen).lower()
    acme.ok("--as", "owner", "erase", WALL, "--yes")
    assert places_of(home, MARKER) == {}
    acme.ok("audit", "verify")


def test_no_argument_of_any_command_leaves_the_project(acme, home, insider):
    done = set()
    with closing(database_of(home)) as database:
        for command in each_marked(filled(acme, accept="")):
            if not run(database, command).refusal:
                done.add(command.words)
    assert {"search", "read", "preview"} <= done
    own = str(acme.ok("--as", "insider", "audit", "search", WALL, "--limit", 1000))
    assert f"{MARKER}searchterms" in own and f"{MARKER}readfind" in own
    assert acme.ok("--as", "geo-lead", "audit", "search", OTHER, "--action", "search")["entries"]
    check_kept_inside_and_erased(acme, home)


async def test_nor_do_mentions_commands_in_words_and_claudes_searches(acme, home, insider, office):
    acme.ok("--as", "quality", "grant", "tech", "member", "acme")
    acme.land("tech", "quality", "policy", "add", "allow", "projects.*", "acme")
    search = Use("projects_search", {"query": [f"{MARKER}tool"]})
    read = Use("projects_read", {"project": OTHER, "path": "log.csv", "find": f"{MARKER}tool"})
    answer = await answered(office, "Any conflict?", search, read, "None.", user=INSIDER, channel=FALCON)
    assert acme.ok("why", answer)["drew_on"] == [OTHER]
    await office.command(INSIDER, FALCON, f"search geo {MARKER}slash")
    await office.slack.mention(INSIDER, FALCON, f"search {OTHER} {MARKER}mention")
    await office.settled()
    for command, name in (("search", "terms"), ("pause", "reason")):
        means = {"command": command, "arguments": {"node": OTHER, name: f"{MARKER}words"}}
        office.claude.script(Use("loadpath_command", {}), json.dumps(means))
        await office.slack.mention(INSIDER, FALCON, f"could you do that one for {MARKER}words")
        await office.settled()
    assert len(acme.log("search")) == 3
    check_kept_inside_and_erased(acme, home, also=["requests.text", "answers.record", "prompts.results"])


async def test_outside_publishes_a_change_but_never_a_refusal(acme, insider, office):
    for words in (f"pause {OTHER} {MARKER}told", "node add project larch --under geo"):
        assert f"outside {WALL}" in (await office.command(INSIDER, FALCON, words)).shown
        await office.command(INSIDER, FALCON, f"{words} --outside")
    await office.command(INSIDER, FALCON, f"pause 26EN999 {MARKER}refused --outside")
    seen = str(acme.ok("--as", "quality", "audit", "search"))
    assert f"{MARKER}refused" in str(acme.ok("audit", "search", WALL))
    assert f"{MARKER}told" in seen and "larch" in seen and f"{MARKER}refused" not in seen


def test_a_draft_that_was_begun_inside_is_asked_about_before_its_line_sees_it(acme, home, insider):
    form = {"name": "Larch letter", "fields": "Client"}
    with closing(database_of(home)) as database:
        assert not run(database, CATALOGUE["task form"].build(form)).refusal
        assert f"outside {WALL}" in run(database, CATALOGUE["task send"].build({})).message.text
        assert run(database, CATALOGUE["task send"].build({"outside": True})).data["proposal"]
