"""A thread stores what its prompts repeat once, gives each prompt back exactly, and erases all of it."""

import random
from contextlib import closing

from pydantic_core import to_json

from storage.records import prompts
from tests.support.records import answered
from tests.support.world import HARBOR, TECH, database_of

LONG = "A sentence that makes the answer long enough to be shared. " * 60


def stored_size(cli):
    [(rows,)] = cli.sql("SELECT sum(length(messages) + length(results)) FROM prompts")
    [(parts,)] = cli.sql("SELECT sum(length(body)) FROM prompt_parts")
    return rows + parts


def parts_holding(cli, words):
    return sum(words in body for (body,) in cli.sql("SELECT body FROM prompt_parts"))


async def thread_of(office, turns, files=()):
    office.claude.script(f"Answer 0. {LONG}")
    first = await office.slack.mention(TECH, HARBOR, "Question 0, about this job", files=files)
    await office.reply(HARBOR, first.ts)
    await office.settled()
    for turn in range(1, turns):
        await answered(office, f"Question {turn}, about this job", f"Answer {turn}. {LONG}", thread=first.ts)
    return [id for (id,) in office.cli.sql("SELECT id FROM answers ORDER BY at")]


async def test_each_prompt_comes_back_as_sent_and_repeats_are_stored_once(office, home):
    notes = " ".join(f"reading-{random.Random(n).random()}" for n in range(400))
    ids = await thread_of(office, 8, [office.slack.file("notes.txt", notes.encode())])
    with closing(database_of(home)) as database, database.transaction(writes=False) as tx:
        kept = [prompts.body_of(tx, "acme", id)["messages"] for id in ids]
    assert kept == [request["messages"] for request in office.claude.requests]
    assert parts_holding(office.cli, notes[:40]) == 1
    assert stored_size(office.cli) < 1.2 * len(to_json(kept[-1]))
    assert office.cli.ok("evidence", ids[-1])["mismatches"] == 0
    office.cli.sql("DELETE FROM prompt_parts WHERE body LIKE '%Answer 6.%'")
    assert "1 part did not match" in office.cli("evidence", "26GT301").out


async def test_a_part_goes_with_the_last_prompt_that_holds_it(office, home):
    ids = await thread_of(office, 4)
    with closing(database_of(home)) as database:
        with database.transaction() as tx:
            prompts.forget(tx, [ids[1], ids[3]])
            assert prompts.body_of(tx, "acme", ids[2])["messages"] == office.claude.requests[2]["messages"]
        assert [parts_holding(office.cli, f"Question {turn}") for turn in range(4)] == [1, 1, 1, 0]
    office.cli.ok("--as", "owner", "erase", "26GT301", "--yes")
    assert office.cli.sql("SELECT * FROM prompt_parts") == []
