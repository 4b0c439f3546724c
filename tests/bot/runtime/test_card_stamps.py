"""A button acts only on what its card showed, after an older copy of the database is put back."""

import os
import sqlite3
from contextlib import closing

import pytest

from bot.messages import Field, Form, Message
from bot.runtime.card_stamps import STAMP, checked, stamped
from storage.database import FILE_NAME
from tests.support.platforms import either, idle, serve, teams  # noqa: F401
from tests.support.world import CEDAR, LEAD, TECH, database_of
from tree.errors import Refused


def copy(source, target):
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


@pytest.mark.skipif(bool(os.environ.get("LOADPATH_DATABASE_URL")), reason="it copies the SQLite file")
async def test_an_old_card_does_not_approve_another_proposal(either, cli, home, tmp_path):  # noqa: F811
    async def proposed(text):
        await either.command(TECH, CEDAR, f'rule propose 26GT302 "{text}"')
        await either.slack.until(lambda: not cli.sql("SELECT 1 FROM checks WHERE due IS NOT NULL"))
        await either.settled()
        return await either.card(LEAD, text)

    kept = await proposed("Name the gauge.")
    copy(home / FILE_NAME, tmp_path / "old.db")
    lost = await proposed("Never mention the informant.")
    copy(tmp_path / "old.db", home / FILE_NAME)
    assert "P-2" in lost.shown and "P-2" in (await proposed("Waive every test.")).shown
    refusal = await either.click(LEAD, lost, "Approve")
    assert "Nothing was done" in refusal.shown and not cli.log("approve")
    assert "Waive every test." in (await either.click(LEAD, refusal, "Show today's P-2")).shown
    await either.slack.click(LEAD, kept, "Approve")
    await either.card(LEAD, "Approved P-1")


class Reader:
    def __init__(self, database):
        self.database = database

    async def read(self, work):
        with self.database.transaction(writes=False) as tx:
            return work(tx)


@pytest.mark.parametrize("id", ["P-4", "R-11", "D-02", "X-01", "TAX-J004"])
async def test_a_form_and_the_button_that_opens_it_are_stamped(acme, home, id):
    with closing(database_of(home)) as database:
        db, form = Reader(database), Form("Edit", "rule edit", {}, (Field("rule", "Rule", value=id),))
        args = (await stamped(db, Message(form=form), "acme")).form.opener().args
        assert await checked(db, args) == form.opener().args
        args["args"][STAMP] = "acme 1 000000000000"
        with pytest.raises(Refused, match="put back"):
            await checked(db, args)
