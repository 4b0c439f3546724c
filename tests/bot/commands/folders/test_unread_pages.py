"""The card says what Claude did not read, once, whatever the order of its calls."""

from itertools import permutations

import pytest

from bot.tools.unread_pages import Gaps
from storage.answers import FileRead
from tests.fakes.claude import Use
from tests.support.deliverable_firm import ASKING, cards, deliver
from tests.support.feature_files import drawn
from tests.support.sample_files import zipped
from tests.support.world import HARBOR, TECH


def pages(name, *numbers, of=3):
    return lambda gaps: gaps.add(FileRead(name, "digest", pages=numbers, page_count=of))


def missed(path, why):
    return lambda gaps: gaps.missed(path, why)


def warnings(*steps):
    gaps = Gaps()
    for step in steps:
        step(gaps)
    return " ".join(gaps.warnings())


def test_no_warning_overwrites_or_repeats_another():
    steps = [
        pages("a.pdf", 1),
        pages("a.pdf", 1, 2),
        missed("A.pdf", "There is no room."),
        *[missed("a.pdf copy.xlsx", "a.pdf copy.xlsx is damaged.")] * 2,
    ]
    for order in permutations(steps):
        said = warnings(*order)
        assert [said.count(words) for words in ("read 2 of 3 pages", "no room", "damaged")] == [1, 1, 1]


def test_a_file_that_is_read_to_its_end_needs_no_warning():
    assert warnings(missed("a.pdf", "It is offline."), pages("a.pdf", 3), pages("a.pdf", 1, 2)) == ""


async def test_the_card_and_why_say_which_pages_were_read(office, share):
    (share.harbor / "log.txt").write_text(("x" * 15_000 + "\n") * 33)
    more = [("files_read", {"path": "log.txt", "page": page}) for page in (2, 9)]
    office.claude.script(Use("files_read", {"path": "log.txt"}, also=more))
    answer = await office.ask(TECH, HARBOR, "What is the total?")
    assert answer.shown.count("Claude read 3 of 33 pages of log.txt.") == 1
    assert "read 3 of 33 pages (1–2, 9)" in (await office.click(TECH, answer, "Why?")).shown


async def test_the_card_says_when_a_table_came_only_as_text_or_an_inner_file_was_not_read(
    office, monkeypatch
):
    monkeypatch.setattr("bot.tools.file_access.MAX_UNASKED", 0)
    packed = zipped({"fees.pdf": drawn("40 590 200 30 re S"), "plan.dwg": "x"})
    sent = await office.slack.mention(TECH, HARBOR, "Total?", files=[office.slack.file("job.zip", packed)])
    shown = (await office.reply(HARBOR, sent.ts)).shown
    assert "only the text of 1 page of attached/job.zip" in shown and "plan.dwg could not be read" in shown


@pytest.mark.parametrize(
    ("use", "said"),
    [
        (Use("files_read", {"path": "gauge.csv"}), "6 | 101.5"),
        (Use("files_search", {"query": "112.3"}), "only some lines of gauge.csv"),
    ],
)
async def test_the_card_says_that_rows_of_a_file_were_left_out(office, share, use, said):
    (share.harbor / "gauge.csv").write_text("Test,Dry\n4,112.3\n5,114.7\n6,101.5\n")
    office.claude.script(use, deliver())
    sent = await office.slack.mention(TECH, HARBOR, f"density-report: {ASKING}")
    assert said in (await cards(office, HARBOR, sent.ts))[0].shown


async def test_the_card_quotes_a_files_row_that_was_miscopied(office):
    office.claude.script(deliver(dry_density="114.7"))
    file = office.slack.file("r.csv", b'Test,At,Dry\n4,"13+50, 8 ft R",112.3\n5,"14+50, 5 ft L",114.7\n')
    sent = await office.slack.mention(TECH, HARBOR, "density-report: see file, maximum 115.8", files=[file])
    assert "112.3, in “4 | 13+50, 8 ft R | 112.3”" in (await cards(office, HARBOR, sent.ts))[0].shown
