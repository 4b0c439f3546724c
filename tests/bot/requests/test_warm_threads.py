"""What a follow-up reads from the prompt cache, and what is not given to Claude again."""

import json
from unittest.mock import patch

import pytest

from bot.prompt.cache_breakpoints import LONG, SHORT
from bot.prompt.warm_threads import SentThread, WarmThreads
from bot.requests import earlier_files
from bot.tool_calls.workspace import Workspace
from tests.fakes.claude import Cite, Fail, Use
from tests.support.deliverable_firm import attached, deliver, write_firm
from tests.support.deliverables import office as office
from tests.support.deliverables import scanned as scanned
from tests.support.deliverables import share as share
from tests.support.sample_files import pdf
from tests.support.world import HARBOR, TECH

READ = Use("files_read", {"path": "Lab/spec.txt"})
CLAUSE = "Lifts are at most 8 inches thick."
NOTES = b"The fill came from the north pit, and was damp.\n" * 200


@pytest.fixture
def firm_file(tmp_path, share):
    (share.harbor / "Lab/spec.txt").write_text(f"{CLAUSE}\n" * 80)
    return write_firm(tmp_path, share)


async def opened(office, *replies, files=()):
    office.claude.script(*replies)
    sent = await office.slack.mention(TECH, HARBOR, "What of the lifts?", files=list(files))
    return (await office.reply(HARBOR, sent.ts)).thread


def sent(office):
    return json.dumps(office.claude.requests[-1]["messages"])


def read_all_before(office, at=-1):
    """Whether a call read from the cache all that the call before it had sent."""
    before, usage = office.claude.usages[at - 1], office.claude.usages[at]
    size = before["cache_read_input_tokens"] + before["cache_creation_input_tokens"]
    return usage["cache_read_input_tokens"] == size


async def test_attachments_and_what_was_read_stay_while_the_cache_is_warm(office, clock):
    thread = await opened(office, READ, "Eight inches.", files=[office.slack.file("notes.txt", NOTES)])
    office.claude.script(Use("calculate", {"expression": "8 * 25.4"}), Cite(("203 mm", CLAUSE)))
    card = await office.ask(TECH, HARBOR, "In millimetres?", thread)
    assert read_all_before(office, -2) and "spec.txt" in card.shown
    assert "north pit" in json.dumps(office.claude.requests[-1]["messages"][0])

    await office.ask(TECH, HARBOR, "Sure?", thread)
    assert read_all_before(office) and CLAUSE in sent(office) and "203.2" in sent(office)
    assert "<gap>" not in sent(office)
    await office.settled()
    id = office.cli.sql("SELECT id FROM answers ORDER BY at")[-1][0]
    assert "Lab/spec.txt" in json.dumps(office.cli.ok("why", id))

    clock(301 / 86_400)
    await office.ask(TECH, HARBOR, "And later?", thread)
    assert CLAUSE not in sent(office)
    assert sent(office).count("you opened: Lab/spec.txt (page 1 of 1).\\n</gap>") == 1


async def test_after_a_pause_claude_and_the_card_are_told_what_has_changed_or_gone(office, share, clock):
    for name in ("log", "same"):
        (share.harbor / f"Lab/{name}.txt").write_text("Damp.")
    reads = (Use("files_read", {"path": f"Lab/{name}.txt"}) for name in ("log", "same"))
    thread = await opened(office, READ, *reads, "Eight inches.")
    (share.harbor / "Lab/spec.txt").write_text("Lifts are at most 6 inches thick.")
    (share.harbor / "Lab/log.txt").unlink()
    clock(301 / 86_400)
    office.claude.script("Eight inches.")
    card = (await office.ask(TECH, HARBOR, "How thick again?", thread)).shown
    assert "Changed since you read it: Lab/spec.txt." in sent(office) and "spec.txt has changed" in card
    assert "not readable now: Lab/log.txt." in sent(office) and "log.txt is gone" in card
    assert "same.txt" not in card and "6 inches" not in sent(office)

    office.claude.script(READ, "Six inches.")
    card = (await office.ask(TECH, HARBOR, "Look again.", thread)).shown
    assert read_all_before(office, -2) and "spec.txt has changed" not in card

    clock(301 / 86_400)
    card = (await office.ask(TECH, HARBOR, "Sure?", thread)).shown
    assert sent(office).count("Changed since") == 1 and "spec.txt has changed" not in card

    clock(301 / 86_400)
    with patch.object(earlier_files, "MAX_SECONDS", 0):
        await office.ask(TECH, HARBOR, "On a slow share?", thread)
    assert "Not checked for changes: Lab/spec.txt" in sent(office)


async def files_of_last_answer(office):
    await office.settled()
    id = office.cli.sql("SELECT id FROM answers ORDER BY at")[-1][0]
    return sorted(file["name"] for file in office.cli.ok("why", id)["files"])


async def test_after_a_pause_a_large_attachment_is_described_until_claude_opens_it(office, clock):
    files = [office.slack.file("notes.txt", NOTES), office.slack.file("small.txt", b"Gauge NG-2.")]
    thread = await opened(office, "Damp.", files=files)
    clock(301 / 86_400)
    await office.ask(TECH, HARBOR, "And later?", thread)
    first = json.dumps(office.claude.requests[-1]["messages"][0])
    assert "north pit" not in sent(office) and "Open it with files_read" in first and "NG-2" in first
    assert await files_of_last_answer(office) == ["attached/small.txt"]

    office.claude.script(Use("files_read", {"path": "attached/notes.txt"}), Cite(("North.", "north pit")))
    card = await office.ask(TECH, HARBOR, "Which pit does notes.txt name?", thread)
    assert read_all_before(office, -2) and "notes.txt" in card.shown
    assert await files_of_last_answer(office) == ["attached/notes.txt", "attached/small.txt"]

    office.claude.script(Use("tasks_start", {"type": "density-report"}), deliver())
    await office.slack.mention(TECH, HARBOR, "Write it up.", thread)
    await attached(office, HARBOR, thread)
    assert "north pit" in json.dumps(office.claude.requests[-1]["messages"][0])


async def test_an_attachment_stays_whole_if_it_is_named_new_or_may_be_cached_elsewhere(office, clock):
    thread = await opened(office, "Damp.", files=[office.slack.file("notes.txt", NOTES)])
    with patch.object(WarmThreads, "warm", return_value=None):
        await office.ask(TECH, HARBOR, "On another replica?", thread)
    assert "north pit" in sent(office)

    clock(301 / 86_400)
    await office.ask(TECH, HARBOR, "What is in Notes.txt?", thread)
    assert "north pit" in sent(office)

    clock(301 / 86_400)
    seen = {message.ts for message in office.slack.replies(HARBOR, thread)}
    again = office.slack.file("notes.txt", NOTES.replace(b"north", b"south"))
    await office.slack.mention(TECH, HARBOR, "And this?", thread, files=[again])
    await office.reply(HARBOR, thread, seen)
    assert "north pit" not in sent(office) and "south pit" in sent(office)


async def test_an_attachment_that_has_changed_or_may_not_be_opened_is_not_described(office, clock):
    thread = await opened(office, "Damp.", files=[office.slack.file("notes.txt", NOTES)])
    clock(301 / 86_400)
    with patch.object(Workspace, "_download", return_value=NOTES.replace(b"north", b"south")):
        for _ in range(2):
            card = await office.ask(TECH, HARBOR, "I edited it. And now?", thread)
            first, *_, last = map(str, office.claude.requests[-1]["messages"])
            assert "south pit" not in first and "is gone" in first and "south pit" in last
            assert "notes.txt has changed since it was sent" in card.shown

    clock(301 / 86_400)
    await office.ask(TECH, HARBOR, "I changed it back.", thread)
    assert "north pit" in sent(office)

    office.cli.land("quality", "owner", "policy", "add", "deny", "files.read", "acme")
    clock(301 / 86_400)
    card = await office.ask(TECH, HARBOR, "And later?", thread)
    assert "Open it with" not in sent(office) and "did not read everything" in card.shown


async def test_a_turn_of_many_blocks_still_finds_the_thread_in_the_cache(office):
    thread = await opened(office, "Seen.", files=[office.slack.file("notes.txt", NOTES)])
    files = [office.slack.file("log.pdf", pdf(*(f"Lift {n} was rolled four times." for n in range(20))))]
    seen = {message.ts for message in office.slack.replies(HARBOR, thread)}
    await office.slack.mention(TECH, HARBOR, "And these?", thread, files=files)
    await office.reply(HARBOR, thread, seen)
    assert len(office.claude.requests[-1]["messages"][-1]["content"]) > 20 and read_all_before(office)


async def test_a_changed_file_and_a_new_policy_end_the_repeat(office, share):
    thread = await opened(office, READ, "Eight inches.")
    (share.harbor / "Lab/spec.txt").write_text("Lifts are at most 6 inches thick.")
    office.claude.script("Let me see.")
    card = await office.ask(TECH, HARBOR, "I corrected it. And now?", thread)
    assert "Changed since you read it: Lab/spec.txt" in sent(office) and "spec.txt has changed" in card.shown
    assert "inches thick" not in sent(office) and "you opened: Lab/spec.txt" in sent(office)
    await office.settled()
    assert len(office.cli.log("tool")) == 1
    assert office.cli.ok("why", office.cli.sql("SELECT id FROM answers ORDER BY at")[-1][0])["files"] == []

    thread = await opened(office, READ, "Six inches.")
    office.cli.land("quality", "owner", "policy", "add", "deny", "files.read", "acme")
    await office.ask(TECH, HARBOR, "Quote it, please.", thread)
    assert "inches thick" not in sent(office) and "spec.txt" not in sent(office)


async def test_a_file_that_moved_to_a_restricted_project_is_not_repeated(office, share):
    thread = await opened(office, READ, "Eight inches.")
    (share.harbor / "Lab").rename(share.root / "2026/26GT399_Falcon Takeover/Lab")
    await office.ask(TECH, HARBOR, "Quote it, please.", thread)
    assert "inches thick" not in sent(office)


async def test_a_task_type_follows_a_long_thread_and_its_answer_can_be_rehearsed(office):
    thread = await opened(office, READ, "Eight inches.", files=[office.slack.file("notes.txt", NOTES)])
    office.claude.script(Use("tasks_start", {"type": "density-report"}), deliver())
    await office.slack.mention(TECH, HARBOR, "Write it up.", thread)
    await attached(office, HARBOR, thread)
    late = office.claude.requests[-1]["messages"][-1]
    assert read_all_before(office) and late["role"] == "system" and "max_density" in json.dumps(late)
    assert "max_density" not in office.system()
    office.claude.script("Two tests.")
    await office.ask(TECH, HARBOR, "How many tests was that?", thread)
    assert read_all_before(office) and sent(office).count('"role": "system"') == 1
    await office.settled()

    id = office.cli.sql("SELECT id FROM answers ORDER BY at")[-1][0]
    assert (await office.run("--as", "checker", "accept", id)).status == 0
    office.cli.ok("audit", "verify")
    result = await office.run("--as", "geo-lead", "rehearse", "26GT301", "--model", "claude-haiku-4-5")
    assert "1 replayed by Claude" in result.out and "max_density" in office.system()
    assert '"system"' not in sent(office) and CLAUSE in sent(office)


async def test_a_layout_that_the_api_rejects_is_given_up_unnoticed(office):
    thread = await opened(office, READ, "Eight inches.")
    office.claude.script(Fail(400, "invalid_request_error", message="Invalid signature."), "Still eight.")
    card = await office.ask(TECH, HARBOR, "Sure?", thread)
    assert "Still eight." in card.shown and CLAUSE not in sent(office)


@pytest.mark.parametrize(("gap", "lifetime"), [(60, SHORT), (900, LONG), (7_200, SHORT)])
def test_threads_are_cached_for_an_hour_only_where_their_pauses_make_that_pay(gap, lifetime):
    threads = WarmThreads()
    for thread in range(20):
        for turn in range(3):
            threads.note("acme", ("C", str(thread)), SentThread((thread * 3 + turn) * gap, SHORT, 0, 10_000))
    assert (threads.lifetime("acme"), threads.lifetime("other")) == (lifetime, SHORT)
