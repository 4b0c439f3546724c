"""What was queued for a channel or a person is checked again when it is sent, and its loss is told."""

import gzip
import json
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from bot import command_text, gate
from bot.commands.catalogue import CATALOGUE
from bot.commands.context import Caller
from bot.commands.folders.scan_and_read import Read
from bot.commands.slow import Slow
from storage import outbox
from storage.database import Database
from tests.fakes.claude import Use
from tests.support.deliverable_firm import attached, cards
from tests.support.deliverables import firm_file as firm_file
from tests.support.deliverables import office as office
from tests.support.deliverables import scanned as scanned
from tests.support.deliverables import share as share
from tests.support.world import AUDITOR, CHECKER, GUEST, HARBOR, IT, LEAD, OWNER, QUALITY, TECH, database_of
from tree.errors import Refused

RELEASED = Path(__file__).parents[2] / "samples" / "release-0.1.0.db.gz"


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("bot.jobs.outbox.LONGEST_WAIT_SECONDS", 0.05)
    monkeypatch.setattr("bot.jobs.dispatcher.POLL_SECONDS", 0.05)


async def drafted(office):
    office.claude.script(Use("tasks_deliver", {"fields": {"weather": "dry"}, "note": "Noted."}))
    sent = await office.slack.mention(TECH, HARBOR, "A site note for today, please: it was dry.")
    [card] = await cards(office, HARBOR, sent.ts)
    await attached(office, HARBOR, sent.ts)
    return card, office.cli.sql("SELECT id FROM answers")[0][0]


@pytest.mark.parametrize("change", ["restrict", "guest"])
async def test_an_accepted_copy_stays_out_of_a_channel_that_may_no_longer_have_it(office, change):
    card, id = await drafted(office)
    await office.settled()
    if change == "restrict":
        office.cli.ok("--as", "geo-lead", "restrict", "26GT301")
    else:
        await office.slack.join(GUEST, HARBOR)
    shown = card.shown
    assert (await office.run("--as", "geo-lead", "accept", id, "--values", "{seal: S-1}")).status == 0
    told = await office.card(LEAD, "is accepted, but I did not")
    await office.settled()
    assert len(await attached(office, HARBOR, card.thread)) == 1 and card.shown == shown
    assert ("is restricted" if change == "restrict" else "has guests") in told.shown
    counts = [sum("I did not" in m.shown for m in office.slack.private(who)) for who in (LEAD, TECH)]
    assert counts == [1, change == "guest"]
    assert office.cli.sql("SELECT body FROM deliverables")[0][0].count(f'"{told.shown.split()[0]}"')
    assert {entry["details"]["file"] for entry in office.cli.log("withheld")} == {True, False}
    await office.slack.click(LEAD, told, "Send it to me")
    await office.slack.until(lambda: any(message.files for message in office.slack.private(LEAD)))


async def test_a_queued_card_does_not_reach_a_reviewer_who_was_shut_out_meanwhile(office):
    limit = office.slack.fail("chat.postMessage", status=429, when=lambda args: args["channel"] == CHECKER)
    await drafted(office)
    await office.slack.until(lambda: limit.times == 0)
    office.cli.ok("--as", "geo-lead", "deny", "checker", "26GT301")  # while the card waits out the limit
    told = await office.card(LEAD, "was not sent to")
    assert office.slack.private(CHECKER) == [] and "dry" not in told.shown


async def test_a_report_returned_to_an_author_who_was_shut_out_goes_to_the_lead(office):
    _, id = await drafted(office)
    office.cli.ok("--as", "geo-lead", "deny", "tech", "26GT301")
    assert "no longer has access" in office.cli("--as", "checker", "return", id, "It rained.").out
    told = await office.card(LEAD, "It rained.")
    assert "no longer has access" in told.shown and id in str(told.blocks)
    await office.settled()
    assert not any("It rained." in message.shown for message in office.slack.private(TECH))


async def test_somebody_who_only_lost_a_role_is_not_said_to_have_no_access(office):
    office.cli.ok("--as", "geo-lead", "grant", "checker", "lead", "26GT301")
    limit = office.slack.fail("chat.postMessage", status=429, when=lambda args: args["channel"] == CHECKER)
    office.cli.ok("--as", "chemist", "request", "access", "26GT301")
    await office.slack.until(lambda: limit.times == 0)
    office.cli.ok("--as", "geo-lead", "revoke", "checker", "lead", "26GT301")
    assert "no longer has the role" in (await office.card(LEAD, "was not sent to")).shown


def test_notices_that_the_last_release_queued_get_their_topics_or_none(tmp_path):
    (tmp_path / "loadpath.db").write_bytes(gzip.decompress(RELEASED.read_bytes()))
    with closing(sqlite3.connect(tmp_path / "loadpath.db")) as old, old:
        [(id, channel, thread)] = old.execute("SELECT id, channel, thread FROM requests ORDER BY at LIMIT 1")
        queued = {
            "card": (id, "", "", "slack:U0CHECKER", "", ""),
            "edit": ("", channel, thread, "", "1.2", ""),
            "file": ("", channel, thread, "", "", "abc"),
            "head": ("", "slack:C0LOBBY", "", "", "", ""),
            "other": ("", "", "", "slack:U0TECH", "", ""),
        }
        old.executemany(
            "INSERT INTO notices (key, subject, channel, thread, reader, posted, blob, org, message, edition, "
            "tries, due) VALUES (?, ?, ?, ?, ?, ?, ?, 'acme', '{}', 1, 0, 5)",
            [(key, *row) for key, row in queued.items()],
        )
    with closing(Database(tmp_path)) as database, database.transaction() as tx:
        found = {notice.key: notice for notice in outbox.due(tx, 10)}
    harbor = (("read", "26GT301"),)
    about = {key: notice.envelope.about for key, notice in found.items()}
    assert about == {"card": harbor, "edit": harbor, "file": harbor, "head": (), "other": None}
    assert all(notice.tries for notice in found.values())


async def test_a_notice_that_does_not_say_what_it_is_about_is_replaced_by_word_of_it(office):
    office.cli.sql(
        "INSERT INTO notices (key, org, subject, channel, thread, reader, message, posted, edition, tries, due, "
        "blob, about, direct, queued, problem, request) VALUES ('N-1', 'acme', '', '', '', 'slack:U0TECH', ?, "
        "'', 1, 1, 5, '', '', FALSE, 5, '', '')",
        json.dumps({"text": "Call the client Party A."}),
    )
    told = await office.card(TECH, "from before an upgrade")
    assert office.slack.private(TECH) == [told] and told.buttons == ["What waits for me"]


async def test_slow_work_for_someone_who_lost_access_meanwhile_is_not_shown(office, monkeypatch):
    def work(_):
        office.cli.ok("--as", "geo-lead", "deny", "tech", "26GT301")
        raise Refused("results.csv is damaged.")

    monkeypatch.setattr(Read, "start", lambda self, _: Slow(self, work))
    told = await office.command(TECH, HARBOR, "read 26GT301 Lab")
    assert "access has changed" in told.shown
    assert "results.csv" not in told.shown


def test_no_command_shows_an_outsider_the_words_of_a_restricted_project(scanned, share, home):
    cli, key, secret = scanned, "26GT399", "Takeover"
    cli.ok("--as", "insider", "grant", "checker", "lead", key)
    cli.land("insider", "checker", "rule", "propose", key, f"Mind the {secret}.", "--reason", secret)
    cli.land("insider", "checker", "policy", "propose", key, "--domains", f"{secret}.example")
    proposal = cli.ok("--as", "insider", "rule", "propose", key, f"Hide the {secret}.", "--reason", secret)
    cli.ok("--as", "insider", "hold", "place", key, f"{secret} claim")
    cli.ok("--as", "insider", "budget", "set", key, "10")
    cli.ok("--as", "insider", "pause", key, f"{secret} talks")
    (share.root / f"2026/26GT399_Falcon {secret}").rename(share.root / f"Falcon {secret}")
    texts = [f"proposal {proposal['proposal']}", "history R-50"]
    texts += [
        f"can {who} {what} {key}" for who in ("me", "insider") for what in ("ask", "files.read", "web.search")
    ]
    for words, command in CATALOGUE.items():
        if command.clickable() and not command.writes:
            texts += [
                words,
                *(f"{words} {node}" for node in (key, "geo", "acme") if "node" in command.arguments()),
            ]
    shown = [cli("--as", "it", "scan").out]
    with closing(database_of(home)) as database:
        for user in (OWNER, IT, QUALITY, AUDITOR, LEAD, TECH):
            caller = Caller(f"slack:{user}", workspace="slack:T0ACME")
            for text in texts:
                with database.transaction() as tx, suppress(Refused):
                    reply = gate.run_phase(
                        tx, command_text.parse(tx, text, caller, time.time()), caller, time.time()
                    )
                    shown.append(f"{user} {text}: {reply}")
    assert [text for text in shown if secret.lower() in text.lower()] == []
    assert f"{secret} talks" in cli("--as", "insider", "can", "me", "ask", key).out
